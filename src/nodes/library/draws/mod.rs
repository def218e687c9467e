//! Draws. Each is a pure function of a *word*: 64 random bits that the checker derives from the row and the draw's key.
//!
//! Users store these values, so no formula here may change. `docs/draws.md` has them all.

mod allowed;
mod blocks;
mod choices;
mod continuous;
mod counts;
mod elementary;
#[cfg(feature = "fake")]
pub(super) mod fake;
mod generic;
mod pattern;
mod prose;
mod uniform;
mod unique;
mod words;
mod ziggurat;
mod zipf;

use crate::nodes::Node;

pub(super) fn add(nodes: &mut Vec<Node>) {
    let mut family = Vec::new();
    choices::add(&mut family);
    pattern::add(&mut family);
    prose::add(&mut family);
    words::add(&mut family);
    for add in [uniform::add, continuous::add, counts::add, zipf::add, unique::add, blocks::add] {
        add(&mut family);
    }
    nodes.extend(family.into_iter().map(Node::ours));
}
