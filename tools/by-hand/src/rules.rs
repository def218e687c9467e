//! The rules of `benches/rules`, each as a function that is not inlined, and as a loop over columns in Arrow's layout.

use std::hint::select_unpredictable as select;

#[inline(always)]
fn quote_of(bid: f64, ask: f64, size: u64, risk: f64) -> f64 {
    let skew = (ask - bid) * select(size > 1000, 0.25, 0.1);
    (bid + ask) * 0.5 + skew * risk + size as f64 * 0.0001
}

#[inline(never)]
pub fn quote(bid: f64, ask: f64, size: u64, risk: f64) -> f64 {
    quote_of(bid, ask, size, risk)
}

#[inline(never)]
pub fn quote_columns(bids: &[f64], asks: &[f64], sizes: &[u64], risks: &[f64], quotes: &mut [f64]) {
    for (quote, ((&bid, &ask), (&size, &risk))) in
        quotes.iter_mut().zip(bids.iter().zip(asks).zip(sizes.iter().zip(risks)))
    {
        *quote = quote_of(bid, ask, size, risk);
    }
}

#[inline(always)]
fn review_of(amount: f64, attempts: u32, country: &[u8], path: &[u8]) -> bool {
    let is_home = matches!(country, b"US" | b"CA" | b"GB");
    path.starts_with(b"/pay/") & ((amount > select(is_home, 2000.0, 250.0)) | (attempts >= 3))
}

#[inline(never)]
pub fn review(amount: f64, attempts: u32, country: &str, path: &str) -> bool {
    review_of(amount, attempts, country.as_bytes(), path.as_bytes())
}

/// Texts end to end, between offsets.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub offsets: &'a [i32],
    pub bytes: &'a [u8],
}

impl Texts<'_> {
    #[inline(always)]
    fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }
}

/// The rows are a whole number of bytes of the bitmap.
#[inline(never)]
pub fn review_columns(amounts: &[f64], attempts: &[u32], countries: Texts, paths: Texts, held: &mut [u8]) {
    for (group, (byte, (amounts, attempts))) in
        held.iter_mut().zip(amounts.as_chunks::<8>().0.iter().zip(attempts.as_chunks::<8>().0)).enumerate()
    {
        let mut bits = 0;
        for place in 0..8 {
            let row = 8 * group + place;
            bits |= u8::from(review_of(amounts[place], attempts[place], countries.get(row), paths.get(row))) << place;
        }
        *byte = bits;
    }
}

pub const FIELDS: usize = 30;
pub const WEIGHTS: [f64; 6] = [0.5, -1.25, 2.0, 0.75, -0.5, 1.5];

/// `field` gives the field at a place, or else a default.
#[inline(always)]
fn group_of(group: usize, field: impl Fn(usize, f64) -> f64) -> f64 {
    let term = |place: usize| field(6 * group + place, place as f64 + 1.0) * WEIGHTS[place];
    term(0) + term(1) + term(2) + term(3) + term(4) + term(5)
}

#[inline(always)]
fn score_of([g0, g1, g2, g3, g4]: [f64; 5]) -> f64 {
    g0 + g1 * 0.5 + g2 * 0.25 + select(g3 > g4, g3, g4)
}

#[inline(never)]
pub fn score(fields: &[Option<f64>; FIELDS]) -> f64 {
    let group = |group| group_of(group, |place, default| fields[place].unwrap_or(default));
    score_of([group(0), group(1), group(2), group(3), group(4)])
}

/// The rows are a multiple of 64.
#[inline(never)]
pub fn score_columns(fields: &[&[f64]; FIELDS], validity: &[&[u8]; FIELDS], scores: &mut [f64]) {
    for (block, scores) in scores.as_chunks_mut::<64>().0.iter_mut().enumerate() {
        let mut groups = [[0.0; 64]; 5];
        for (group, sums) in groups.iter_mut().enumerate() {
            let values: [&[f64; 64]; 6] = std::array::from_fn(|place| &fields[6 * group + place].as_chunks().0[block]);
            let bits: [u64; 6] =
                std::array::from_fn(|place| u64::from_le_bytes(validity[6 * group + place].as_chunks().0[block]));
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum = group_of(0, |place, default| select(bits[place] >> row & 1 == 1, values[place][row], default));
            }
        }
        for (row, score) in scores.iter_mut().enumerate() {
            *score = score_of([0, 1, 2, 3, 4].map(|group| groups[group][row]));
        }
    }
}
