//! What a batch does, as a value: the one thing that its code, its executor and `explain` all go by.

use std::fmt;

use crate::nodes::Template;
use crate::runtime::{InputId, SlotId, StepId};
use crate::value::PortType;

/// The most rows that the row loop runs in one call. Their columns stay in the first-level cache.
pub(super) const CHUNK: usize = 128;

/// Text that can be longer is written a row at a time, since room is made for a whole chunk of it.
pub(super) const LONGEST_BATCHED_TEXT: usize = 1 << 14;

/// Where the rows go.
#[derive(Clone, Copy)]
pub(in crate::engine) enum Delivery<'a> {
    /// To a column for each output. That of a text output holds where each row's text ends in its sink.
    Columns,
    /// Through this template, to the first sink.
    Text(&'a Template),
}

/// A column's place in the plan, and in the table of addresses that the code reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine::native) struct ColumnId(pub usize);

/// What a column holds: a word for each row.
#[derive(Clone, Copy)]
pub(in crate::engine::native) enum ColumnRole {
    /// The host's column for the output at this place.
    Output(usize),
    /// The host's slice of a coordinate.
    Coordinate(InputId),
    /// A value that passes from the wide loop to the row loop.
    Handed(SlotId),
    /// 1 where the output at this place is `None`.
    Mask(usize),
    /// In checked mode, 0 unless the wide loop found a wrong bound.
    Violations,
}

#[derive(Clone, Copy)]
pub(in crate::engine::native) struct WideLoop {
    pub function: usize,
    pub rows_a_pass: usize,
}

/// Why a step is in the row loop.
#[derive(Clone, Copy)]
pub(in crate::engine::native) enum NotWide {
    Called,
    Gives(PortType),
    /// It reads a slot that is not a number in the wide loop.
    Reads(SlotId),
    MayFail,
    MayBeNone,
    /// It needs the micro-op of this name.
    Needs(&'static str),
    /// It could be wide, but without vector lanes a second loop does not pay.
    NoVectors,
}

#[derive(Default)]
pub(in crate::engine::native) struct BatchPlan {
    pub wide_steps: Vec<StepId>,
    pub row_steps: Vec<(StepId, NotWide)>,
    pub wide_loop: Option<WideLoop>,
    /// Its function.
    pub row_loop: Option<usize>,
    pub columns: Vec<ColumnRole>,
    /// The room that each sink needs for a chunk.
    pub rooms: Vec<usize>,
}

impl BatchPlan {
    pub(super) fn add_column(&mut self, role: ColumnRole) -> ColumnId {
        self.columns.push(role);
        ColumnId(self.columns.len() - 1)
    }
}

/// Why a batch has no loops of its own, and so runs a row at a time.
pub(in crate::engine::native) enum NoLoops {
    /// A row is not one function either.
    RowsArePulls,
    TooManySteps(usize),
    /// A selection that names a text twice can have more than there are sinks.
    TooManyTexts(usize),
    /// No column holds this type, or only Rust may write its text.
    Output(PortType),
    LongText,
}

impl fmt::Display for NoLoops {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RowsArePulls => f.write_str("a row runs as its pulls"),
            Self::TooManySteps(most) => write!(f, "it has more than {most} steps"),
            Self::TooManyTexts(most) => write!(f, "it has more than {most} columns of text"),
            Self::Output(port) => write!(f, "it has an output of type {port}"),
            Self::LongText => write!(f, "a row's text can be longer than {LONGEST_BATCHED_TEXT} bytes"),
        }
    }
}
