//! Keeps the limits on a JSON value whose tree is not built.
//!
//! A value's *weight* is at least what its tree counts against the limits, and at least the length of its text.

use crate::nodes::{Driver, Extent, Site};
use crate::runtime::{Header, Slot, Status};
use crate::value::{PortType, ValueRef};

/// More than a node of a tree, together with the text of any number and its punctuation.
const NODE: usize = 256;

#[cfg(feature = "json")]
const _: () = assert!(size_of::<serde_json::Value>() <= NODE / 2);

/// No byte takes more than `\u0000`.
pub(super) fn weight_of_text(length: usize) -> usize {
    length.saturating_mul(6).saturating_add(NODE)
}

/// The weight of any value of a wire, if it has a small bound.
pub(super) fn fixed_weight(port: PortType, extent: Extent) -> Option<usize> {
    match port {
        PortType::Str | PortType::Bytes => extent.longest.filter(|&longest| longest <= 1 << 16).map(weight_of_text),
        _ if port.is_register() => Some(17 * NODE),
        _ if port == PortType::Json || port.is_vector() => None,
        _ => Some(NODE),
    }
}

/// The weight of a slot of text, bytes, a vector or JSON. That of a tree deeper than `depth` is the greatest there is.
#[cfg_attr(not(feature = "json"), expect(unused_variables))]
fn weight(slot: &Slot, depth: usize) -> usize {
    match slot.get() {
        ValueRef::None => NODE,
        ValueRef::Str(_) | ValueRef::Bytes(_) => weight_of_text(slot.word() as usize),
        #[cfg(feature = "json")]
        ValueRef::Json(tree) => weight_of_tree(tree, depth),
        _ => NODE.saturating_mul(slot.word() as usize + 1),
    }
}

#[cfg(feature = "json")]
fn weight_of_tree(tree: &serde_json::Value, depth: usize) -> usize {
    use serde_json::Value as Tree;
    let Some(depth) = depth.checked_sub(1) else { return usize::MAX };
    match tree {
        Tree::String(text) => weight_of_text(text.len()),
        Tree::Array(items) => items.iter().map(|item| weight_of_tree(item, depth)).fold(NODE, usize::saturating_add),
        Tree::Object(members) => {
            let each = members.iter().flat_map(|(key, it)| [weight_of_text(key.len()), weight_of_tree(it, depth)]);
            each.fold(NODE, usize::saturating_add)
        }
        _ => NODE,
    }
}

/// A step that fails exactly as some others would. It runs them, if their leaves are heavy enough that one may fail.
pub(super) struct SizeCheck {
    /// The frame offsets of the leaves that have no fixed weight.
    pub leaves: Vec<u32>,
    /// The weight and the depth that those may have.
    pub room: usize,
    pub depth: usize,
    pub sites: Vec<Site>,
}

impl Driver for SizeCheck {
    type State = ();

    unsafe fn drive(&self, frame: *mut Header, (): &mut (), _: Status) -> Status {
        // SAFETY: the offsets are those of slots of this frame, and each is let go before a site runs.
        let leaves = self.leaves.iter().map(|&at| unsafe { &*frame.byte_add(at as usize).cast() });
        if leaves.map(|slot| weight(slot, self.depth)).fold(0, usize::saturating_add) <= self.room {
            return Status::OK;
        }
        for site in &self.sites {
            // SAFETY: the site is bound to this frame's layout, and nothing borrows a slot.
            match unsafe { Site::call(frame, site) } {
                Status::OK => {}
                failed => return failed,
            }
        }
        Status::OK
    }
}
