//! Functions of micro-ops that are assembled and mapped together, and what they assume.

use crate::codegen::micro::MicroFunction;
use crate::runtime::SlotId;

#[derive(Default)]
pub(in crate::engine) struct Translation {
    pub functions: Vec<MicroFunction>,
    /// What each function is for.
    pub purposes: Vec<Purpose>,
    pub preparation: Preparation,
}

impl Translation {
    /// Gives the function's place.
    pub fn push(&mut self, purpose: Purpose, function: MicroFunction) -> usize {
        self.purposes.push(purpose);
        self.functions.push(function);
        self.functions.len() - 1
    }
}

#[derive(Clone, Copy)]
pub(in crate::engine) enum Purpose {
    /// A segment, with a slot that its last step writes.
    Pull(Option<SlotId>),
    Row,
    Call,
    WideLoop {
        rows_a_pass: usize,
    },
    RowLoop,
    RareLoop,
}

/// What must be done to a frame before the code runs on it.
#[derive(Default)]
pub(in crate::engine) struct Preparation {
    /// Slots of text or `vec_f32`, and the capacity that each needs.
    pub capacities: Vec<(SlotId, usize)>,
    /// Slots that the code fills and that are never `None`, so it leaves their flags alone.
    pub present: Vec<SlotId>,
}

/// Where a row's coordinates come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Coordinates {
    /// Each is the cycle.
    Cycle,
    /// Each is given by itself.
    Given,
    /// So is each other input that varies. Only a batch has this.
    Gathered,
    /// They, or any other inputs, are a function's arguments. Its columns may have no `None` though it takes some.
    Passed { has_gaps: bool },
}

impl Coordinates {
    /// Those of a function's one call.
    pub const CALL: Self = Self::Passed { has_gaps: true };

    /// A number below 3. A function's outputs have no code but its own, so it shares the places of a selection's.
    pub fn place(self) -> usize {
        match self {
            Self::Cycle | Self::Passed { has_gaps: false } => 0,
            Self::Given | Self::Passed { has_gaps: true } => 1,
            Self::Gathered => 2,
        }
    }
}

/// What a selection's code is compiled for.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Variant {
    pub coordinates: Coordinates,
    /// Whether nothing that the cone reads from externs is `None`. Such code has no masks for them.
    pub all_present: bool,
}

impl Variant {
    pub const COUNT: usize = 6;

    /// A number below `COUNT`.
    pub fn place(self) -> usize {
        2 * self.coordinates.place() + usize::from(self.all_present)
    }
}
