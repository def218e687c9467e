//! What splitting gives for each stage.

use crate::codegen::micro::function::MicroFunction;
use crate::runtime::OwnColumn;

pub(crate) enum Work {
    /// A loop of pure micro-ops, over several rows a pass. It may leave, if some row of a pass fails.
    Lanes { function: MicroFunction, rows_a_pass: usize, has_vectors: bool },
    /// A loop of a row a pass.
    Rows { function: MicroFunction, draws: bool },
    /// The same, to be run only on the rows where a column is not 0.
    RareRows { function: MicroFunction, flags: OwnColumn },
    /// The sketch's column call at this place, with a column for each of its operands and results.
    Call { place: usize, operands: Vec<OwnColumn>, results: Vec<OwnColumn> },
}

pub(crate) struct SplitStage {
    pub work: Work,
    pub writes: Vec<OwnColumn>,
}
