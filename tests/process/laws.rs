//! Each numeric draw against its exact law, and pairs of draws against independence, on 10^7 rows. The laws come from the
//! C library's functions, which no draw uses.

use std::f64::consts::SQRT_2;

use dynadat::{Column, Compiler, Engine, Options, Selection};

use crate::child::scaled;

tests![
    continuous_laws,
    uniform_integers_and_coins,
    poisson,
    binomial,
    counts_too_wide_to_list,
    zipf,
    columns_rows_and_seeds_are_independent,
    unique_numbers_are_a_random_permutation,
    every_order_of_a_small_range_is_as_likely,
    bytes_uuids_and_vectors_are_uniform,
];

const ROWS: usize = scaled(10_000_000, 400);

unsafe extern "C" {
    safe fn erfc(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
}

fn selection(call: &str, name: &str, seed: u64, engine: Engine) -> Selection<'static> {
    let mut options = Options::default();
    options.seed = Some(seed);
    let source = format!("input n: u64\n{name} := {call}");
    Compiler::new(&source).options(options).program(engine).unwrap().create_selection(&[name]).unwrap()
}

fn column<T: Clone + Default>(call: &str, name: &str, seed: u64) -> Vec<T>
where
    for<'a> Column<'a>: From<&'a mut [T]>,
{
    let mut values = vec![T::default(); ROWS];
    selection(call, name, seed, Engine::Auto).fill(0, ROWS, &mut [values[..].as_mut().into()]).unwrap();
    values
}

fn floats(call: &str) -> impl Iterator<Item = f64> + use<> {
    column(call, "y", 0).into_iter()
}

fn words(call: &str) -> impl Iterator<Item = u64> + use<> {
    column(call, "y", 0).into_iter()
}

/// Pearson's test of how often each cell came, with neighbours pooled until 50 are expected. Neither the whole nor any one
/// pool may be unlikely, so that a fault in a tail is not drowned.
#[track_caller]
fn assert_law(what: &str, cells: impl IntoIterator<Item = usize>, weights: &[f64]) {
    let mut counts = vec![0.0; weights.len()];
    for cell in cells {
        assert!(weights.get(cell).is_some_and(|&weight| weight > 0.0), "{what} gave the cell {cell}");
        counts[cell] += 1.0;
    }
    let scale = counts.iter().sum::<f64>() / weights.iter().sum::<f64>();
    let (mut pools, mut open) = (Vec::new(), (0.0, 0.0));
    for (count, weight) in counts.into_iter().zip(weights) {
        open = (open.0 + count, open.1 + weight * scale);
        if open.1 >= 50.0 {
            pools.push(std::mem::take(&mut open));
        }
    }
    let last = pools.last_mut().unwrap();
    *last = (last.0 + open.0, last.1 + open.1);
    let mut statistic = 0.0;
    for (place, &(found, expected)) in pools.iter().enumerate() {
        let square = (found - expected).powi(2) / expected;
        assert!(square < 33.0, "{what} gave {found} for {expected} in pool {place} of {}", pools.len());
        statistic += square;
    }
    // Wilson and Hilferty: the cube root is nearly normal. A fit that is too good is no chance either.
    let freedom = (pools.len() as f64 - 1.0).max(1.0);
    let variance = 2.0 / (9.0 * freedom);
    let score = ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt();
    assert!(score.abs() < 4.5, "{what} has a chi-square of {statistic} with {freedom} degrees of freedom");
}

#[track_caller]
fn assert_even(what: &str, cells: impl IntoIterator<Item = u64>, count: usize) {
    assert_law(what, cells.into_iter().map(|cell| cell as usize), &vec![1.0; count]);
}

/// Of shares that should be uniform: in 1024 even cells, and at each end in cells that halve.
#[track_caller]
fn assert_uniform(what: &str, shares: impl Iterator<Item = f64>) {
    let shares: Vec<_> = shares.collect();
    assert_even(what, shares.iter().map(|share| (share * 1024.0) as u64), 1024);
    let halving: Vec<_> = (0..64).map(|power| 2f64.powi(power)).collect();
    let cell = |share: f64| (share.to_bits() >> 52) as usize - (1022 - 63);
    assert_law(what, shares.iter().map(|&share| cell(share)), &halving);
    assert_law(what, shares.iter().map(|&share| cell(1.0 - share)), &halving);
}

fn above_normal(z: f64) -> f64 {
    erfc(z / SQRT_2) / 2.0
}

fn continuous_laws() {
    let check = |call: &str, share: fn(f64) -> f64| assert_uniform(call, floats(call).map(share));
    check("draw.float(-2.5, 7.5)", |x| (x + 2.5) / 10.0);
    check("draw.normal(170, 9)", |x| above_normal((x - 170.0) / 9.0));
    check("draw.normal(n, n + 1) / (n + 1) - n / (n + 1.0)", above_normal);
    check("draw.lognormal(3, 2.5)", |x| above_normal((x.ln() - 3.0) / 2.5));
    check("draw.exponential(0.25)", |x| (-0.25 * x).exp());
    check("draw.pareto(2, 0.7)", |x| (2.0 / x).powf(0.7));
}

fn uniform_integers_and_coins() {
    assert_even("1 to 50", words("draw.int(1, 50)").map(|n| n - 1), 50);
    assert_even("-3 to 3", column::<i64>("draw.int(-3, 3)", "y", 0).into_iter().map(|n| (n + 3) as u64), 7);
    assert_even("by row", words("draw.int(n, n + 999) - n"), 1000);
    // One word alone would give every third of these numbers twice as often, and a remainder the first third of them.
    const WIDE: &str = "draw.int(0, 0xbfff_ffff_ffff_ffff)";
    assert_even("remainders", words(WIDE).map(|n| n % 81), 81);
    assert_uniform(WIDE, words(WIDE).map(|n| n as f64 / (3u64 << 62) as f64));
    for probability in [0.5, 0.1, 1e-4, 0.0, 1.0] {
        let call = format!("draw.chance({probability:?})");
        let coins = column::<bool>(&call, "y", 0).into_iter().map(usize::from);
        assert_law(&call, coins, &[1.0 - probability, probability]);
    }
}

#[track_caller]
fn assert_counts(call: &str, (mean, variance): (f64, f64), ln_mass: impl Fn(f64) -> f64) {
    let reach = 8.0 * variance.sqrt() + 15.0;
    let (first, last) = ((mean - reach) as u64, (mean + reach) as u64);
    let weights: Vec<_> = (first..=last).map(|count| ln_mass(count as f64).exp()).collect();
    assert_law(call, words(call).map(|count| (count - first) as usize), &weights);
}

fn poisson() {
    // The method changes at a variance of 32.
    for mean in [0.01f64, 0.7, 4.0, 31.99, 32.0, 47.3, 1000.0, 1e6] {
        assert_counts(&format!("draw.poisson({mean})"), (mean, mean), |k| k * mean.ln() - mean - lgamma(k + 1.0));
    }
}

fn binomial() {
    let laws = [(1, 0.3), (20, 0.3), (20, 0.97), (127, 0.5), (128, 0.5), (160, 0.7), (1000, 0.3), (1_000_000, 3e-6)];
    for (trials, p) in laws.into_iter().chain([(1_000_000, 3.3e-5), (10_000_000, 0.999)]) {
        let (n, call) = (f64::from(trials), format!("draw.binomial({trials}, {p})"));
        assert_counts(&call, (n * p, n * p * (1.0 - p)), |k| {
            lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0) + k * f64::ln(p) + (n - k) * f64::ln_1p(-p)
        });
    }
}

/// These are normal to within a part in 10^9, and no float holds their last digits.
fn counts_too_wide_to_list() {
    let laws =
        [("draw.poisson(1e18)", 1e18, 1e9), ("draw.binomial(18446744073709551615, 0.5)", 2f64.powi(63), 2f64.powi(31))];
    for (call, mean, deviation) in laws {
        let excess = |count: u64| count.wrapping_sub(mean as u64) as i64 as f64;
        assert_uniform(call, words(call).map(|count| above_normal(excess(count) / deviation)));
        assert_even(call, words(call).map(|count| count % 1024), 1024);
    }
}

fn zipf() {
    let laws = [(2, 1.0), (10, 0.0), (100, 0.5), (1000, 3.0), (50, 9.0), (1_000_000, 0.99), (1_000_000, 1.0)];
    let wide = [(1 << 40, 1.000000001), (1 << 53, 0.0), (1 << 53, 1.2), (u64::MAX, 0.9), (u64::MAX, 2.0)];
    for (ranks, exponent) in laws.into_iter().chain(wide) {
        // A cell for each of the first ranks, and then one for each eighth more, which the integral weighs well enough.
        let next =
            |&end: &u64| (end < ranks).then(|| end.saturating_add(if end < 2000 { 1 } else { end / 8 }).min(ranks));
        let ends: Vec<_> = std::iter::successors(Some(0), next).collect();
        let weight = |pair: &[u64]| {
            let (start, rise) = (pair[0] as f64 + 0.5, 1.0 - exponent);
            let span = ((pair[1] as f64 + 0.5) / start).ln();
            match pair[1] {
                ..=2000 => (pair[1] as f64).powf(-exponent),
                _ if rise == 0.0 => span,
                _ => start.powf(rise) * (rise * span).exp_m1() / rise,
            }
        };
        let call = format!("draw.zipf({ranks}, {exponent:?})");
        let cells = words(&call).map(|rank| ends.partition_point(|&end| end < rank).wrapping_sub(1));
        assert_law(&call, cells, &Vec::from_iter(ends.windows(2).map(weight)));
    }
    for call in ["draw.zipf(18446744073709551615, 0.5)", "draw.zipf(9007199254740992, 0.0)"] {
        assert_even(call, words(call).map(|rank| rank % 1024), 1024);
        assert_even(call, words(call).map(|rank| (rank >> 20) % 1024), 1024);
    }
}

/// Of two columns of uniform words: each five bits of one, beside the same of the other.
#[track_caller]
fn assert_independent(what: &str, first: &[u64], second: &[u64]) {
    for shift in (0..60).step_by(15 / scaled(3, 3)).chain([59]) {
        let cell = |(a, b): (&u64, &u64)| (a >> shift & 31) << 5 | b >> shift & 31;
        assert_even(&format!("{what}, from bit {shift}"), first.iter().zip(second).map(cell), 1024);
    }
}

fn columns_rows_and_seeds_are_independent() {
    const WORD: &str = "draw.int(0, 18446744073709551615)";
    let first = column(WORD, "a", 0);
    assert_independent("two columns", &first, &column(WORD, "b", 0));
    assert_independent("two draws of a binding", &first, &column(&format!("{WORD} * 0 + {WORD}"), "a", 0));
    for lag in [1, 2, 4096] {
        assert_independent(&format!("rows {lag} apart"), &first, &first[lag..]);
    }
    let reseeded = column(WORD, "a", 1);
    assert_independent("seeds 0 and 1", &first, &reseeded);
    assert_independent("the next row of the seed before", &first[1..], &reseeded);
    assert_independent("seeds 1 and 2", &reseeded, &column(WORD, "a", 2));

    let pairs = column::<f64>("draw.normal(0, 1)", "a", 0).into_iter().zip(column::<f64>("draw.normal(0, 1)", "b", 0));
    let cell = |z: f64| (above_normal(z) * 32.0) as u64;
    assert_even("two normal columns", pairs.map(|(a, b)| cell(a) << 5 | cell(b)), 1024);
}

fn unique_numbers_are_a_random_permutation() {
    let mut seen = vec![false; ROWS];
    for number in words(&format!("draw.unique(1, {ROWS})")) {
        assert!(!std::mem::replace(&mut seen[number as usize - 1], true), "{number} came twice");
    }
    let all = column("draw.unique(0, 18446744073709551615)", "y", 0);
    assert_independent("neighbouring rows", &all, &all[1..]);
    assert_independent("two seeds", &all, &column("draw.unique(0, 18446744073709551615)", "y", 1));
    for size in [1_000_000_007u64, 1 << 33, 1_000_000_000_000_000] {
        let numbers: Vec<_> = words(&format!("draw.unique(0, {size} - 1)")).collect();
        // The second lag keeps the low half of the row's number as it is.
        for lag in [1, 1 << 14] {
            let pairs = || numbers.iter().zip(&numbers[lag..]);
            assert_even(&format!("{size}, high"), pairs().map(|(a, b)| a * 32 / size * 32 + b * 32 / size), 1024);
            assert_even(&format!("{size}, low"), pairs().map(|(a, b)| a % 32 * 32 + b % 32), 1024);
        }
    }
}

fn every_order_of_a_small_range_is_as_likely() {
    let seeds = || 0..scaled(30_000, 100) as u64;
    let numbers = |size: u64, seed: u64, rows: [u64; 3]| {
        let mut selection = selection(&format!("draw.unique(0, {})", size - 1), "y", seed, Engine::Interpreter);
        rows.map(|row| selection.row(row).map(|()| selection.u64(0).unwrap()).unwrap())
    };
    let is_order = |cell: usize| cell / 16 != cell / 4 % 4 && cell / 16 != cell % 4 && cell / 4 % 4 != cell % 4;
    let orders = seeds().map(|seed| numbers(4, seed, [0, 1, 2])).map(|[a, b, c]| (16 * a + 4 * b + c) as usize);
    assert_law("orders of 4", orders, &Vec::from_iter((0..64).map(|cell| f64::from(u8::from(is_order(cell))))));
    // Rows that share a half are what a Feistel network tells apart last.
    for size in [256, 1000] {
        let triples: Vec<_> = seeds().map(|seed| numbers(size, seed, [0, 1, 32])).collect();
        for other in [1, 2] {
            let steps = triples.iter().map(|triple| (triple[other] + size - triple[0]) % size - 1);
            assert_even(&format!("steps among {size}"), steps, size as usize - 1);
        }
    }
}

fn bytes_uuids_and_vectors_are_uniform() {
    fn elements<E: dynadat::Field + std::fmt::Debug>(call: &str, rows: usize) -> Vec<E>
    where
        for<'a> &'a [E]: dynadat::Field,
    {
        let (mut offsets, mut elements) = (Vec::<i64>::new(), Vec::new());
        selection(call, "y", 0, Engine::Auto).fill(0, rows, &mut [Column::lists(&mut offsets, &mut elements)]).unwrap();
        elements
    }
    for length in [3, 1024] {
        let bytes: Vec<u8> = elements(&format!("draw.bytes({length})"), ROWS / length);
        for lag in [1, 8, length] {
            let pairs = bytes.iter().zip(&bytes[lag..]).map(|(&a, &b)| u64::from(a) << 4 | u64::from(b >> 4));
            assert_even(&format!("{length} bytes, {lag} apart"), pairs, 4096);
        }
    }
    let (mut uuids, mut digits) = (selection("draw.uuid()", "y", 0, Engine::Auto), Vec::new());
    for row in 0..ROWS as u64 / 32 {
        uuids.row(row).unwrap();
        let free = uuids.str(0).unwrap().char_indices().filter(|(place, _)| ![8, 13, 14, 18, 19, 23].contains(place));
        digits.extend(free.zip(0..).map(|((_, digit), place)| 16 * place + u64::from(digit.to_digit(16).unwrap())));
    }
    assert_even("the digits of UUIDs", digits, 30 * 16);
    // On a sphere in three dimensions each coordinate is uniform, as Archimedes found.
    let points: Vec<f32> = elements("draw.vector(3)", ROWS / 3);
    assert_even("a sphere", points.iter().map(|&x| (((f64::from(x) + 1.0) * 512.0) as u64).min(1023)), 1024);
    // In many, the share of the length's square that one pair has is above `s` with the chance `(1 - s)^(n / 2 - 1)`.
    let points: Vec<f32> = elements("draw.vector(768)", ROWS / 768);
    let share = |pair: &[f32]| (1.0 - f64::from(pair[0]).powi(2) - f64::from(pair[1]).powi(2)).powi(383);
    assert_uniform("768 dimensions", points.chunks(2).map(share));
}
