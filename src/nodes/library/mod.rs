//! The built-in nodes, one file a family.
//!
//! A helper named `*_inline` is the expansion of the function beside it.

mod absent;
mod adapters;
mod aliases;
mod bills;
mod bytes;
mod calendar;
mod comparisons;
mod context;
mod diagnostics;
#[cfg(feature = "draws")]
mod draws;
mod dynamic;
mod encodings;
#[cfg(feature = "data-files")]
mod files;
mod floats;
mod geometry;
mod hashing;
mod integers;
mod intrinsics;
#[cfg(feature = "json")]
mod json;
#[cfg(feature = "sql")]
mod logical;
mod magnitudes;
mod nan;
mod partition;
#[cfg(feature = "regex")]
mod patterns;
mod primitives;
mod registers;
mod round_numbers;
mod rounding;
mod sampling;
mod selection;
mod signed;
mod sinks;
mod spectrum;
mod step;
#[cfg(feature = "tables")]
mod tables;
mod text;
mod vectors;
mod xxh3;

pub(crate) use absent::lacks_sql_function;
pub(super) use absent::refusal;
pub(crate) use adapters::parse_scalar;
pub(super) use adapters::{adapter, all_adapters};
use aliases::{alias, our_alias};
#[cfg(feature = "data-files")]
pub(crate) use files::DataFiles;
pub use sinks::{LogLevel, drain_emitted_rows, set_log_sink};

use super::Node;

/// The node of a draw whose first constant is the seed.
pub(crate) const KEY_NODE: &str = "__draw_key";

pub(super) fn nodes() -> Vec<Node> {
    let families = [
        bytes::add,
        calendar::add,
        comparisons::add,
        context::add,
        diagnostics::add,
        #[cfg(feature = "draws")]
        |nodes: &mut _| add_of_feature(nodes, draws::add, "draws"),
        dynamic::add,
        encodings::add,
        #[cfg(feature = "data-files")]
        |nodes: &mut _| add_of_feature(nodes, files::add, "data-files"),
        #[cfg(feature = "fake")]
        |nodes: &mut _| add_of_feature(nodes, draws::fake::add, "fake"),
        floats::add,
        geometry::add,
        hashing::add,
        integers::add,
        intrinsics::add,
        #[cfg(feature = "json")]
        |nodes: &mut _| add_of_feature(nodes, json::add, "json"),
        #[cfg(feature = "sql")]
        |nodes: &mut _| add_of_feature(nodes, logical::add, "sql"),
        magnitudes::add,
        partition::add,
        #[cfg(feature = "regex")]
        |nodes: &mut _| add_of_feature(nodes, patterns::add, "regex"),
        registers::add,
        round_numbers::add,
        rounding::add,
        sampling::add,
        selection::add,
        signed::add,
        sinks::add,
        spectrum::add,
        #[cfg(feature = "tables")]
        |nodes: &mut _| add_of_feature(nodes, tables::add, "tables"),
        text::add,
        vectors::add,
    ];
    let mut nodes = Vec::with_capacity(384);
    for add in families {
        add(&mut nodes);
    }
    nodes
}

/// Adds the nodes of a family that a Cargo feature can compile out.
#[cfg(any(feature = "json", feature = "regex", feature = "sql"))]
fn add_of_feature(nodes: &mut Vec<Node>, add: fn(&mut Vec<Node>), feature: &'static str) {
    let mut family = Vec::new();
    add(&mut family);
    nodes.extend(family.into_iter().map(|node| node.of_feature(feature)));
}
