//! What is known of a tile before any of its steps is made.

use super::render::Tuples;
use crate::ir::{Operation, Projection};
use crate::map::Map;
use crate::nodes::Purity;
use crate::plan::budget::SetUpCall;

/// What is set up once for a tile and the tiles inside it, however often their regions are unrolled.
#[derive(Default)]
pub(in crate::plan) struct Survey {
    pub is_unrolled: bool,
    pub(super) calls: Map<*const Operation, SetUpCall>,
    pub(super) tuples: Map<*const Projection, Tuples>,
    /// Whether a step has an effect, or a projection's tuples are not at hand.
    pub(super) needs_loop: bool,
    /// The number of operations, as they are written.
    pub(super) written: u64,
    pub(super) is_volatile: bool,
    pub(super) has_side_channel: bool,
}

impl Survey {
    pub fn call(&self, call: &Operation) -> &SetUpCall {
        &self.calls[&std::ptr::from_ref(call)]
    }

    pub fn tuples(&self, projection: &Projection) -> &Tuples {
        &self.tuples[&std::ptr::from_ref(projection)]
    }

    pub(super) fn purity(&self) -> Purity {
        match (self.is_volatile, self.has_side_channel) {
            (true, _) => Purity::Nondeterministic,
            (false, true) => Purity::SideChannel,
            (false, false) => Purity::Pure,
        }
    }
}
