//! The built-in nodes, one file a family.

mod hashing;
mod partition;

use super::Node;

pub(super) fn nodes() -> Vec<Node> {
    let mut nodes = Vec::new();
    hashing::add(&mut nodes);
    partition::add(&mut nodes);
    nodes
}

/// Why a node that Polydat has cannot be called here.
pub(super) fn refusal(_name: &str) -> Option<String> {
    None
}
