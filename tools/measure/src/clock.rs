//! Times contenders in alternating rounds, so that a busy moment costs each of them alike.

use std::time::{Duration, Instant};

/// Long enough to dwarf the clock, and short enough that some rounds run undisturbed.
const ROUND: Duration = Duration::from_micros(500);

/// Something to time.
pub struct Contender<'a> {
    run: Box<dyn FnMut(u64, u64) + 'a>,
    rows_a_call: u64,
}

impl<'a> Contender<'a> {
    /// The loop around `body` is compiled with it, so no contender pays for a call of ours.
    pub fn new(body: impl FnMut(u64) + 'a) -> Self {
        Self::of_rows::<1>(body)
    }

    /// `body` is given the first of `ROWS` cycles, and its figure is that of one.
    pub fn of_rows<const ROWS: usize>(mut body: impl FnMut(u64) + 'a) -> Self {
        let run = move |first, count| {
            for call in first..first + count {
                body(call * ROWS as u64);
            }
        };
        Self { run: Box::new(run), rows_a_call: ROWS as u64 }
    }

    /// Says that each call does this many rows, so that the figure is that of one.
    #[must_use]
    pub fn doing(self, rows_a_call: u64) -> Self {
        Self { rows_a_call, ..self }
    }

    pub fn time(&mut self, first: u64, count: u64) -> Duration {
        let start = Instant::now();
        (self.run)(first, count);
        start.elapsed()
    }
}

/// The nanoseconds that a call or a row of each contender takes in its best round. No cycle is run twice.
pub fn race(contenders: &mut [Contender], turns: u32) -> Vec<f64> {
    let calibrate = |contender: &mut Contender| {
        contender.time(0, 1);
        (0..40).map(|power| 1 << power).find(|&count| contender.time(count, count) >= ROUND).unwrap_or(1)
    };
    let counts: Vec<u64> = contenders.iter_mut().map(calibrate).collect();
    let mut best = vec![f64::INFINITY; contenders.len()];
    for turn in 1..=u64::from(turns) {
        for ((contender, &count), best) in contenders.iter_mut().zip(&counts).zip(&mut best) {
            // The first of two rounds finds the caches as the contender before left them.
            for round in [2 * turn, 2 * turn + 1] {
                let nanoseconds = contender.time(round * count, count).as_nanos() as f64;
                *best = best.min(nanoseconds / (count * contender.rows_a_call) as f64);
            }
        }
    }
    best
}

/// The median, 99th and 99.9th percentile of one call of each contender, reading the clock included.
pub fn percentiles(contenders: &mut [Contender]) -> Vec<[f64; 3]> {
    const TURNS: u64 = 100;
    const CALLS_A_TURN: u64 = 2000;
    let mut samples = vec![Vec::with_capacity((TURNS * CALLS_A_TURN) as usize); contenders.len()];
    for first in (0..TURNS).map(|turn| turn * CALLS_A_TURN) {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.extend((first..first + CALLS_A_TURN).map(|cycle| contender.time(cycle, 1)));
        }
    }
    let summary = |mut samples: Vec<Duration>| {
        samples.sort_unstable();
        [500, 990, 999].map(|per_mille| samples[samples.len() * per_mille / 1000].as_nanos() as f64)
    };
    samples.into_iter().map(summary).collect()
}
