//! What the shortcuts of one function know of its slots.

use std::sync::Arc;

use crate::codegen::micro::Strings;
use crate::map::Map;
use crate::runtime::{SlotId, StepId};

/// How many entries the shortcuts of one function may work through, which keeps its set-up linear.
pub(super) const MOST_WORK: usize = 1 << 17;

/// A text that is the one of `strings` at `index`, and is `None` where that is.
pub(super) struct Listed {
    pub index: SlotId,
    pub strings: Strings,
}

/// The form of a JSON value.
#[derive(Clone)]
pub(super) enum JsonForm {
    /// The JSON form of a slot's value.
    Leaf(SlotId),
    Array(Arc<[JsonForm]>),
    Object(Arc<[(Arc<str>, JsonForm)]>),
}

/// A JSON value of a known form. It is never `None`.
pub(super) struct Built {
    pub step: StepId,
    pub form: JsonForm,
    /// Without the leaves whose weight has no bound.
    pub weight: usize,
    /// How many steps and leaves it is made of, and the most steps on the way to one leaf.
    pub size: usize,
    pub depth: usize,
    /// The result of the check that stands for its step, once there is one.
    pub check: Option<SlotId>,
}

/// Comparisons of one wire with literals: all by `==` and joined by `||`, or else all by `!=` and joined by `&&`.
pub(super) struct Chain {
    /// The last choice so far.
    pub link: StepId,
    pub subject: SlotId,
    pub is_equal: bool,
    pub members: Vec<SlotId>,
}

#[derive(Default)]
pub(in crate::plan) struct Shortcuts {
    pub(super) listings: Map<SlotId, Listed>,
    pub(super) trees: Map<SlotId, Built>,
    /// By the slot of its result, each chain that no other has taken up.
    pub(super) chains: Map<SlotId, Chain>,
    /// The texts that templates read in place of trees, in order.
    pub json_texts: Vec<SlotId>,
    pub(super) work: usize,
}
