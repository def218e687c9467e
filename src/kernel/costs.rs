//! What a program costs at most, and the budgets that its `for` statements open under.

use super::Program;
use crate::diagnostic::{Budget, Cost, Purse};
use crate::traversal::{Comprehension, Tuples};
use crate::value::ValueRef;

/// What a program costs at most, as [`Limits`](crate::Limits) counts it. It is the same on every engine and machine.
///
/// ```
/// let costs = dynadat::compile("input n: u64\ny := char_buf(n, 'a-z', 1000)")?.into_program().costs();
/// assert!(costs.is_known && costs.row_work < 100_000);
/// # Ok::<(), dynadat::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Costs {
    /// The work that its build was charged.
    pub build_work: u64,
    /// The bytes that it was charged.
    pub program_bytes: u64,
    /// The work of its worst row, with every output written as text.
    pub row_work: u64,
    /// The bytes of its largest kernel.
    pub kernel_bytes: u64,
    /// The most bytes that may be written to an input of text, bytes, a vector or JSON, if it has one that
    /// [`Options::longest_texts`](crate::Options::longest_texts) does not name.
    pub input_bytes: Option<u64>,
    /// Whether no step has to check its operands against the budgets as it runs.
    pub is_known: bool,
}

impl Program {
    /// What this costs at most, with the bodies of its `for` statements and its tables.
    pub fn costs(&self) -> Costs {
        let (mut row, mut is_known, mut waiting) = (Cost::default(), true, vec![self.clone()]);
        while let Some(program) = waiting.pop() {
            row = row.max(program.graph().ceilings.row);
            is_known &= program.graph().ceilings.is_known;
            waiting.extend(program.bodies());
        }
        for (_, part) in self.table_parts() {
            row = row.max(part.program.graph().ceilings.row);
            is_known &= part.program.graph().ceilings.is_known;
        }
        let (built, input_size) = (self.shared.spent, self.graph().ceilings.input_size);
        let [build_work, program_bytes, row_work, kernel_bytes] =
            [built.work, built.bytes, row.work, row.bytes].map(|amount| amount.ceil() as u64);
        let input_bytes = (input_size != usize::MAX).then_some(input_size as u64);
        Costs { build_work, program_bytes, row_work, kernel_bytes, input_bytes, is_known }
    }

    /// Opens the comprehension of one of its `for` statements, which may cost what a row and a kernel may.
    pub(super) fn open(&self, comprehension: &Comprehension, reads: &[(&str, ValueRef)]) -> Result<Tuples, String> {
        let (formula, limits) = (comprehension.formula.and_then(|index| self.formula(index)), &self.options().limits);
        // A formula's last result is paid for after it has run.
        let reserved = formula.map_or(Cost::default(), |formula| formula.costs().worst);
        comprehension.open(reads, formula, limits, &Purse::new(limits.of_row() + reserved * -1.0, Budget::OF_ROW))
    }
}
