//! The rows of one kernel, and of the activations of a traversal.

use std::fmt::Write;
use std::ops::Range;

use dynadat::{ActivationBatch, AtMost, Program, RowFormat, Selection, Traversal, drain_emitted_rows};

use super::columns::{Block, Columns, Shown};
use crate::report::{Failure, Outcome};
use crate::schedule::Stream;

impl Columns {
    /// Runs the cycles at these offsets from `start`, and appends their rows. `path` leads a numbered row.
    pub fn write(
        &self,
        selection: &mut Selection,
        start: u64,
        offsets: Range<u64>,
        path: &str,
        text: &mut String,
    ) -> Outcome {
        if let (Shown::As(format), false) = (self.shown, self.has_own_rows) {
            let count = (offsets.end - offsets.start) as usize;
            return Ok(selection.write_rows(format, start + offsets.start, count, text)?);
        }
        // What a const or an outer block gave belongs to no cycle.
        drain_emitted_rows(|_| ());
        for cycle in offsets.map(|offset| start + offset) {
            selection.row(cycle).map_err(|error| Failure::of_row(&error, Some(cycle)))?;
            if self.has_own_rows {
                drain_emitted_rows(|row| text.extend([row, "\n"]));
            }
            match self.shown {
                Shown::Not | Shown::InColumns(_) => {}
                Shown::As(format) => selection.write_row(format, text),
                Shown::Numbered => {
                    _ = write!(text, "{path}/{cycle} ");
                    selection.write_row(RowFormat::Map, text);
                }
            }
        }
        Ok(())
    }
}

/// What one thread keeps for a `for` statement, and for each that is nested in it.
pub struct Walker<'a> {
    body: &'a Block,
    /// For a statement with one innermost body, whose rows are written in a format.
    batch: Option<(ActivationBatch, RowFormat)>,
    inner: Vec<Walker<'a>>,
}

impl<'a> Walker<'a> {
    /// One for each statement of `program`.
    pub fn each_of(program: &Program, bodies: &'a [Block]) -> Vec<Self> {
        let mut walkers = Vec::new();
        for (statement, (body, block)) in program.bodies().zip(bodies).enumerate() {
            let batch = match block.leaves()[..] {
                [columns @ &Columns { shown: Shown::As(format), has_own_rows: false, .. }] => {
                    program.batch_activations(statement, &columns.names()).ok().zip(Some(format))
                }
                _ => None,
            };
            let inner = if let Block::Bodies(inner) = block { Self::each_of(&body, inner) } else { Vec::new() };
            walkers.push(Self { body: block, batch, inner });
        }
        walkers
    }

    /// Appends the rows of some activations, each of which runs at most `most_cycles`. `path` names the traversal.
    pub fn write(
        &mut self,
        traversal: &Traversal,
        mut indices: Range<u64>,
        most_cycles: u64,
        path: &str,
        stream: &mut Stream,
    ) -> Outcome {
        while !indices.is_empty() {
            let first = indices.start;
            if let Some((batch, format)) = &mut self.batch {
                stream.some_rows(|most_rows, text| {
                    let mut most = AtMost::rows(most_rows);
                    most.cycles = most_cycles;
                    let written = batch.write_rows(traversal, indices.clone(), most, *format, text)?;
                    indices.start += written.activations;
                    Ok(written.rows)
                })?;
            }
            if indices.start == first {
                self.write_one(traversal, first, most_cycles, path, stream)?;
                indices.start += 1;
            }
        }
        Ok(())
    }

    fn write_one(
        &mut self,
        traversal: &Traversal,
        index: u64,
        most_cycles: u64,
        path: &str,
        stream: &mut Stream,
    ) -> Outcome {
        let mut activation = traversal.activation(index)?;
        drain_emitted_rows(|_| ());
        let cycles = 0..activation.cycle_count().min(most_cycles);
        if let Block::Rows(columns) = self.body {
            let path = if columns.shown == Shown::Numbered { format!("{path}/{index}") } else { String::new() };
            let mut selection = activation.kernel().select(&columns.names())?;
            return stream.rows(cycles, |cycles, text| columns.write(&mut selection, 0, cycles, &path, text));
        }
        for cycle in cycles {
            for (number, walker) in self.inner.iter_mut().enumerate() {
                let inner = activation.cycle(cycle).traverse(number)?;
                walker.write(
                    &inner,
                    0..inner.len(),
                    most_cycles,
                    &format!("{path}/{index}/{cycle}/{number}"),
                    stream,
                )?;
            }
        }
        Ok(())
    }
}
