//! The built-in nodes, one file a family.
//!
//! A helper named `*_inline` is the expansion of the function beside it.

mod adapters;
mod bytes;
mod calendar;
mod comparisons;
mod context;
mod diagnostics;
mod dynamic;
mod encodings;
#[cfg(feature = "data-files")]
mod files;
mod floats;
mod hashing;
mod integers;
mod intrinsics;
#[cfg(feature = "json")]
mod json;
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
mod text;
mod vectors;

pub(crate) use adapters::{Reach, cast, conversion, parse_scalar};
pub(super) use adapters::{adapter, all_adapters};
#[cfg(feature = "data-files")]
pub(crate) use files::DataFiles;
pub(super) use selection::is_inline;
pub use sinks::{LogLevel, drain_emitted_rows, set_log_sink};

use super::Node;

pub(super) fn nodes() -> Vec<Node> {
    let families = [
        bytes::add,
        calendar::add,
        comparisons::add,
        context::add,
        super::control::add,
        diagnostics::add,
        dynamic::add,
        encodings::add,
        #[cfg(feature = "data-files")]
        files::add,
        floats::add,
        hashing::add,
        integers::add,
        intrinsics::add,
        #[cfg(feature = "json")]
        json::add,
        magnitudes::add,
        partition::add,
        #[cfg(feature = "regex")]
        patterns::add,
        registers::add,
        round_numbers::add,
        rounding::add,
        sampling::add,
        selection::add,
        signed::add,
        sinks::add,
        spectrum::add,
        text::add,
        vectors::add,
    ];
    let mut nodes = Vec::with_capacity(384);
    families.iter().for_each(|add| add(&mut nodes));
    nodes.iter_mut().for_each(|node| node.feature = feature_of(node.name()));
    nodes
}

/// The Cargo feature that a node belongs to. It is known whether or not the node is compiled in.
fn feature_of(name: &str) -> Option<&'static str> {
    match name {
        "md5" | "sha256" => Some("digests"),
        "regex_match" | "regex_extract" | "regex_replace" | "matches" | "pattern_match" => Some("regex"),
        "file_line_at" | "jsonl_row" | "jsonl_row_count" | "jsonl_field" => Some("data-files"),
        "csv_row" | "csv_row_count" | "csv_field" => Some("data-files"),
        "to_json" | "json_with" | "json_array" | "json_object" | "json_merge" | "json_field" => Some("json"),
        "json_to_str" | "json_to_str_pretty" | "str_to_json" | "body_column_i32" => Some("json"),
        "str_to_vec_i32" | "str_to_vec_i64" | "str_to_vec_f64" => Some("json"),
        _ => adapters::needs_json(name).then_some("json"),
    }
}

/// Why a node that Polydat has cannot be called here.
pub(super) fn refusal(name: &str) -> Option<String> {
    match name {
        "first_names" | "first_names_male" | "full_names" | "state_codes" | "country_names" | "country_codes"
        | "nationalities" => Some(format!(
            "`{name}` reads one of Polydat's lists of names and places, which dynadat does not include; \
                 read a list of your own with `csv_field(ordinal, \"FILE.csv\", \"COLUMN\")`"
        )),
        "euler_circuit" => Some(
            "`euler_circuit` repeats values and ignores its stream; use `cycle_walk(position, range, seed, stream)`"
                .into(),
        ),
        "tile_render" => Some("`tile_render` is internal to Polydat; declare a `tile` instead".into()),
        _ => feature_of(name).map(|feature| format!("`{name}` needs the `{feature}` feature, which this build lacks")),
    }
}

/// Declares `names` as other names of the node `original`, which is already among `nodes`.
fn alias(nodes: &mut Vec<Node>, original: &str, names: &[&str]) {
    for &name in names {
        let mut node = nodes.iter().rfind(|node| node.name() == original).expect("it is declared first").clone();
        node.rename(name);
        nodes.push(node);
    }
}

/// The same for a name that Polydat lacks.
fn our_alias(nodes: &mut Vec<Node>, original: &str, name: &str) {
    alias(nodes, original, &[name]);
    nodes.last_mut().expect("it was just added").ours = true;
}
