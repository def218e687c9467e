//! The five workloads in Rust, tuned as far as it goes without intrinsics: the limit that a JIT aims at.
//!
//! Each has a row and a batch. Both are calls that are not inlined, as emitted code is. Functions that take `LANES` have
//! one form that is best for a row, and one that rustc can vectorize.

mod alias;
mod arithmetic;
#[cfg(any(target_arch = "aarch64", clippy))]
mod estimates;
mod numbers;
mod outputs;
mod quantiles;
pub mod rules;
mod strings;
mod text;

use alias::Alias;
pub use outputs::{BATCH_ROWS, Columns, Row, Text, TextColumn};
use quantiles::{Law, Quantiles};

/// One workload. Its outputs of each type are in the order of its `# outputs:` line.
#[derive(Clone, Copy)]
pub struct Workload {
    /// Computes the row of a cycle.
    pub row: fn(&mut Row, u64, &Tables),
    /// Computes `BATCH_ROWS` rows, from a cycle on.
    pub batch: fn(&mut Columns, u64, &Tables),
}

impl Workload {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "routing" => Self { row: numbers::routing_row, batch: numbers::routing_batch },
            "sensors" => Self { row: numbers::sensors_row, batch: numbers::sensors_batch },
            "sparse" => Self { row: numbers::sparse_row, batch: numbers::sparse_batch },
            "keys" => Self { row: strings::keys_row, batch: strings::keys_batch },
            "document" => Self { row: strings::document_row, batch: strings::document_batch },
            _ => return None,
        })
    }
}

/// What the workloads set up once.
pub struct Tables {
    celsius: Quantiles,
    load: Quantiles,
    total: Quantiles,
    priority: Alias<4>,
    region: Alias<3>,
    state: Alias<3>,
    /// An extern, so not a constant.
    salt: u64,
}

impl Tables {
    /// `points_of` gives a call's values at each thousandth of `p`.
    pub fn new(points_of: fn(&str) -> [f64; 1001]) -> Box<Self> {
        Box::new(Self {
            celsius: Quantiles::new(Law::Normal { mean: 19.0, deviation: 4.5 }, points_of),
            load: Quantiles::new(Law::Exponential { rate: 0.25 }, points_of),
            total: Quantiles::new(Law::Normal { mean: 180.0, deviation: 40.0 }, points_of),
            priority: Alias::new([70.0, 20.0, 9.0, 1.0]),
            region: Alias::new([5.0, 8.0, 3.0]),
            state: Alias::new([80.0, 15.0, 5.0]),
            salt: 7919,
        })
    }

    /// Whether a row has read a distribution's tail since this was last asked.
    pub fn reached_tail(&self) -> bool {
        [&self.celsius, &self.load, &self.total].map(|quantiles| quantiles.reached_tail.take()).contains(&true)
    }
}
