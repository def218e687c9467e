//! Decimals, dates and times. The checker picks these nodes, and names the types of their wires in their constants.
//!
//! No node trusts a wire to lie within its type, since stored IR can claim any. A check is dropped only where what the wire
//! carries rules it out.

mod arithmetic;
mod conversion;
mod dates;
mod exact;
mod floats;

use crate::nodes::Node;

pub(super) fn add(nodes: &mut Vec<Node>) {
    let mut family = Vec::new();
    for add in [arithmetic::add, conversion::add, dates::add, floats::add] {
        add(&mut family);
    }
    nodes.extend(family.into_iter().map(Node::ours));
}
