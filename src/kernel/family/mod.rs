//! The rows of many activations, as one batch.
//!
//! An activation costs a kernel, and most have a row or a few. So here the activations of a `for`, and of each `for` nested
//! in it, are rows of a table: a *generation*. Each generation's consts, cursor and cascaded wires are batches over that
//! table, and its children are the next generation's rows. Whatever is unusual about an activation ends the table before
//! it, and is left to an [`Activation`](super::Activation), which defines what all this must equal.

mod amounts;
mod generation;
mod plan;

use std::fmt;
use std::ops::Range;

pub use amounts::{AtMost, Written};
use generation::{Generation, Kept};

use super::program::Program;
use super::traversal::Traversal;
use crate::engine::{Column, Destination};
use crate::nodes::RowFormat;
use crate::plan::EvalError;

/// Writes the rows of the innermost body of a `for` statement, for many activations at once and at about the speed of
/// [`Selection::write_rows`](crate::Selection::write_rows). It serves every opening of its statement.
///
/// ```
/// use dynadat::{AtMost, RowFormat};
///
/// let source = "for order in 0..3 {\n for line in 0..{order} { key := order * 10 + line }\n}";
/// let program = dynadat::compile(source)?.into_program();
/// let (mut batch, orders) = (program.batch_activations(0, &["key"])?, program.create_kernel()?.traverse(0)?);
/// let mut text = String::new();
/// let done = batch.write_rows(&orders, 0..3, AtMost::rows(1000), RowFormat::Csv, &mut text)?;
/// assert_eq!((done.activations, done.rows, text.as_str()), (3, 3, "10\n20\n21\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ActivationBatch {
    outer: Program,
    statement: usize,
    /// Outermost first, or why each activation must be made by itself.
    generations: Result<Vec<Generation>, String>,
    /// How many activations the next call should try, so that few are worked on and then left for lack of room.
    likely: u64,
}

const MOST_ROWS: u64 = 1 << 16;

impl Program {
    /// Prepares to write these outputs of the innermost body of a `for` statement, which is counted as
    /// [`Kernel::traverse`](crate::Kernel::traverse) counts it.
    ///
    /// # Errors
    /// If there is no such statement, a body in it has several, or the innermost has no such output.
    pub fn batch_activations(&self, statement: usize, names: &[&str]) -> Result<ActivationBatch, EvalError> {
        let generations = plan::generations(self, statement, names)?;
        Ok(ActivationBatch { outer: self.clone(), statement, generations, likely: MOST_ROWS })
    }
}

impl ActivationBatch {
    /// Why it never takes any activation, if that is so.
    pub fn obstacle(&self) -> Option<&str> {
        self.generations.as_ref().err().map(String::as_str)
    }

    /// Appends the rows of as many of `activations` as it can, from the first on. If that is none, make the first with
    /// [`Traversal::activation`]: it has too many rows, fails to start, or passes on a `None`.
    ///
    /// # Errors
    /// If the traversal is of another statement, or a row fails. The rows before it are then written.
    pub fn write_rows(
        &mut self,
        traversal: &Traversal,
        activations: Range<u64>,
        most: AtMost,
        format: RowFormat,
        out: &mut String,
    ) -> Result<Written, EvalError> {
        self.deliver(traversal, activations, most, Destination::Text(format, out))
    }

    /// As [`ActivationBatch::write_rows`], into a column for each output that has room for `most.rows`.
    ///
    /// # Errors
    /// As there, and if the columns do not fit the outputs.
    pub fn fill(
        &mut self,
        traversal: &Traversal,
        activations: Range<u64>,
        most: AtMost,
        columns: &mut [Column],
    ) -> Result<Written, EvalError> {
        self.deliver(traversal, activations, most, Destination::Columns(columns))
    }

    fn deliver(
        &mut self,
        traversal: &Traversal,
        activations: Range<u64>,
        most: AtMost,
        destination: Destination,
    ) -> Result<Written, EvalError> {
        if !traversal.is_of(&self.outer, self.statement) {
            return Err(EvalError::refused("the traversal is not of this batch's statement"));
        }
        let Ok(generations) = &mut self.generations else { return Ok(Written::default()) };
        let most = AtMost { rows: most.rows.min(MOST_ROWS), ..most };
        let wanted = activations.end.min(traversal.len()).saturating_sub(activations.start);
        let tried = wanted.min(self.likely).min(most.rows);

        let mut kept = Kept(tried as u32);
        generations[0].start_from(traversal, activations.start, &mut kept);
        for place in 0..generations.len() {
            let (generation, later) = generations[place..].split_first_mut().expect("the place is in range");
            generation.activate(most, &mut kept);
            if let Some(children) = later.first_mut() {
                generation.beget(children, most.rows as usize, &mut kept);
            }
        }
        let activations = u64::from(kept.0);
        self.likely = if activations < tried { activations + 1 } else { self.likely.max(tried + tried / 4 + 1) };
        let rows = generations.last_mut().expect("there is a body").write(destination)?;
        Ok(Written { activations, rows: rows as u64 })
    }
}

impl fmt::Debug for ActivationBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ActivationBatch(of `for` {})", self.statement)
    }
}
