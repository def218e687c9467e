//! Bitmaps as Arrow has them: row `n` is bit `n % 8` of byte `n / 8`.

use std::hint::black_box;
use std::ops::Range;

use crate::runtime::ChunkShape;

/// A bit for each row of the longest chunk.
pub(super) type ChunkBits = [u64; ChunkShape::MOST_ROWS / 64];

/// So many arguments share a column of gaps, a bit each.
pub(in crate::engine) const GAPS_A_WORD: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bitmap<'a> {
    pub bytes: &'a [u8],
    /// The bit of row 0.
    pub first: usize,
}

impl Bitmap<'_> {
    #[inline]
    pub fn holds(self, rows: usize) -> bool {
        self.first.checked_add(rows).is_some_and(|end| end.div_ceil(8) <= self.bytes.len())
    }

    #[inline]
    pub fn get(self, row: usize) -> bool {
        self.bytes[(self.first + row) / 8] >> ((self.first + row) % 8) & 1 == 1
    }

    /// The bits from a row on, and zeros past the end.
    #[inline(always)]
    pub fn chunk(self, row: usize) -> ChunkBits {
        const BYTES: usize = size_of::<ChunkBits>();
        let (rest, shift) = (&self.bytes[(self.first + row) / 8..], (self.first + row) % 8);
        if let (Some(whole), 0) = (rest.first_chunk::<BYTES>(), shift) {
            return bytemuck::cast::<_, ChunkBits>(*whole).map(u64::from_le);
        }
        Self::shifted(rest, shift)
    }

    #[inline(never)]
    fn shifted(bytes: &[u8], shift: usize) -> ChunkBits {
        let mut padded = [0; size_of::<ChunkBits>() + 1];
        let whole = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        let word = |byte: usize| u64::from_le_bytes(bytemuck::pod_read_unaligned(&whole[byte..byte + 8]));
        std::array::from_fn(|place| word(8 * place) >> shift | word(8 * place + 1) << (8 - shift))
    }
}

#[inline(always)]
pub(super) fn set(bitmap: &mut [u8], row: usize, is_set: bool) {
    bitmap[row / 8] = bitmap[row / 8] & !(1 << (row % 8)) | u8::from(is_set) << (row % 8);
}

pub(super) fn set_all(bitmap: &mut [u8], rows: Range<usize>) {
    let first_whole = rows.start.next_multiple_of(8).min(rows.end);
    let whole_bytes = (rows.end - first_whole) / 8;
    bitmap[first_whole / 8..][..whole_bytes].fill(u8::MAX);
    for row in (rows.start..first_whole).chain(first_whole + 8 * whole_bytes..rows.end) {
        set(bitmap, row, true);
    }
}

/// Sets the bits from `first` on to whether each word `is_set`, and leaves the others.
#[inline(always)]
pub(super) fn pack(bitmap: &mut [u8], first: usize, words: &[u64], is_set: impl Fn(u64) -> bool) {
    let (head, rest) = words.split_at((first.wrapping_neg() % 8).min(words.len()));
    let (groups, tail) = rest.as_chunks::<64>();
    for (bytes, group) in bitmap[(first + head.len()) / 8..].as_chunks_mut().0.iter_mut().zip(groups) {
        let mut bits = 0;
        for (place, &word) in group.iter().enumerate() {
            bits |= u64::from(is_set(word)) << place;
        }
        *bytes = bits.to_le_bytes();
    }
    let tail_rows = first + words.len() - tail.len()..;
    for (row, &word) in (first..).zip(head).chain(tail_rows.zip(tail)) {
        set(bitmap, row, is_set(word));
    }
}

/// For each of a group of arguments, its bits in 64 rows, in vectors of eight.
pub(super) type Square = [[u64; 8]; GAPS_A_WORD / 8];

/// Exchanges the two off-diagonal quarters of each square of `2 * SIDE` bits. Every word does the same to its partner, so
/// this is a shuffle, a rotation and a choice of bits in each vector.
#[inline(always)]
fn exchange<const SIDE: usize>(square: Square) -> Square {
    #[inline(always)]
    fn vector<const SIDE: usize>(square: &Square, place: usize) -> [u64; 8] {
        let (own, partners, low_bits) = (square[place], square[place ^ (SIDE / 8)], u64::MAX / ((1 << SIDE) + 1));
        std::array::from_fn(|lane| {
            let (kept, count) = if (8 * place + lane) & SIDE == 0 { (low_bits, SIDE) } else { (!low_bits, 64 - SIDE) };
            own[lane] & kept | partners[lane ^ (SIDE % 8)].rotate_left(count as u32) & !kept
        })
    }
    // Where it sees several rounds at once, rustc mixes their lanes and makes four times the code.
    black_box([
        vector::<SIDE>(&square, 0),
        vector::<SIDE>(&square, 1),
        vector::<SIDE>(&square, 2),
        vector::<SIDE>(&square, 3),
    ])
}

/// Gives each of 64 rows a word, whose bit `n` is that row's in word `n`. Its bits from `GAPS_A_WORD` on mean nothing.
#[inline(always)]
pub(super) fn transpose(square: &Square, rows: &mut [u64; 64]) {
    // Each half of a word is then one row's bits, and the halves are 32 rows apart.
    let halves = exchange::<1>(exchange::<2>(exchange::<4>(exchange::<8>(exchange::<16>(*square)))));
    rows[..32].copy_from_slice(halves.as_flattened());
    for (row, halves) in rows[32..].iter_mut().zip(halves.as_flattened()) {
        *row = halves >> 32;
    }
}
