//! Nodes that draw values: permutations, coins, weighted choices, distributions and noise.

mod alias_table;
mod coins;
mod distributions;
mod laws;
mod noise;
mod permutations;
mod weighted;
mod zipf;

use crate::nodes::Node;

pub(super) fn add(nodes: &mut Vec<Node>) {
    for add in [coins::add, distributions::add, laws::add, noise::add, permutations::add, weighted::add] {
        add(nodes);
    }
}

/// The trimmed pieces of a spec that are not empty, each with its position among all the pieces.
fn pieces<'a>(spec: &'a str, separators: &'static [char]) -> impl Iterator<Item = (usize, &'a str)> {
    spec.split(separators).map(str::trim).enumerate().filter(|(_, piece)| !piece.is_empty())
}

/// A hash as a float strictly between 0 and 1.
#[inline]
fn open_unit(hash: u64) -> f64 {
    ((hash >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}
