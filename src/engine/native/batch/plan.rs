//! What a batch does, as a value: the one thing that its code, its executor and `explain` all go by.

use std::fmt;

use crate::codegen::micro::split::Placed;
use crate::engine::batch::ColumnStep;
use crate::nodes::Template;
use crate::plan::Obstacle;
use crate::runtime::{ChunkShape, InputId, OwnColumn, SlotId};
use crate::value::PortType;

/// Code knows that a row's index is below this, and that the cycle does not wrap within a call. So it divides a cycle
/// with a short multiply.
pub(super) const MOST_ROWS_A_CALL: usize = 1 << 13;

/// Where the rows go.
#[derive(Clone, Copy)]
pub(in crate::engine) enum Delivery<'a> {
    /// To a column for each output. That of a text output holds where each row's text ends in its sink.
    Columns,
    /// Through this template, to the first sink.
    Text(&'a Template),
}

/// What an entry of the table of addresses leads to: a word for each row.
#[derive(Clone, Copy)]
pub(in crate::engine::native) enum ColumnRole {
    /// The block of columns that stages pass values in.
    Own,
    /// The host's column for the output at this place.
    Output(usize),
    /// The numbers of an input, or where each of its texts starts.
    Input(InputId),
    /// The lengths of those texts, and the buffer that they lie in.
    Lengths(InputId),
    Buffer(InputId),
    /// The words of a function's argument at this place, or the addresses of its buffers.
    Argument(usize),
    /// The lengths of those buffers. It follows their addresses.
    ArgumentLengths,
    /// A bit for each optional argument of this group, which is set where that is `None`.
    Gaps(usize),
    /// 1 where the output at this place is `None`. It follows that output.
    Mask(usize),
}

/// Each loop has the place of its function.
pub(in crate::engine::native) enum Duty {
    Lanes { function: usize, rows_a_pass: usize, has_vectors: bool },
    Rows { function: usize, draws: bool },
    RareRows { function: usize, flags: OwnColumn },
    Column(ColumnStep),
}

/// The bytes that a sink must have free for a loop to run so many rows.
#[derive(Clone, Copy)]
pub(in crate::engine::native) struct Room {
    pub sink: SlotId,
    pub rows: usize,
    pub bytes: usize,
}

pub(in crate::engine::native) struct BatchStage {
    pub duty: Duty,
    pub writes: Vec<OwnColumn>,
    /// Of the sinks that it appends to.
    pub rooms: Vec<Room>,
}

pub(in crate::engine::native) struct BatchPlan {
    pub stages: Vec<BatchStage>,
    pub placed: Vec<Placed>,
    /// The first is `Own`, and so many after that are those of a function's arguments.
    pub columns: Vec<ColumnRole>,
    pub argument_columns: usize,
    /// After the stages' own columns, it has a spare one for each of `columns`.
    pub chunk: ChunkShape,
    /// The outputs that go to columns of `Value`s, by their places. The last loop of a row a pass leaves each in its slot.
    pub by_value: Vec<(usize, SlotId)>,
    /// How many column calls give text.
    pub texts: usize,
    pub has_sinks: bool,
    pub longest_pass: usize,
    /// Whether it needs no column of its own and no sink, so that a chunk can be as long as a call.
    pub is_one_loop: bool,
}

impl BatchPlan {
    /// Where a mask is, and where a host's column is stood in for.
    pub(super) fn spare_column(&self, place: usize) -> OwnColumn {
        OwnColumn(self.chunk.columns - self.columns.len() + place)
    }
}

/// Why a batch has no stages of its own, and so runs a row at a time.
pub(in crate::engine::native) enum NoLoops {
    Obstacle(Obstacle),
    /// A selection that names a text twice can have more than there are sinks.
    TooManyTexts(usize),
    /// Only Rust may write the text of this type.
    Output(PortType),
    /// Loops take no column of this type.
    Argument(PortType),
}

impl fmt::Display for NoLoops {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Obstacle(obstacle) => write!(f, "a step {obstacle}"),
            Self::TooManyTexts(most) => write!(f, "it has more than {most} columns of text"),
            Self::Argument(port) => write!(f, "it has an argument of type {port}"),
            Self::Output(port) => write!(f, "it has an output of type {port}"),
        }
    }
}
