//! Runs a closure batch by its plan.

use std::ops::Range;

use super::plan::{ClosureBatch, Left};
use crate::arch::VectorUnit;
use crate::engine::batch::block::{ColumnBlock, Scratch};
use crate::engine::batch::ending::Ending;
use crate::engine::batch::step::WirePlace;
use crate::engine::column::{Column, Computed, Destination, Undelivered};
use crate::engine::feed::Feeding;
use crate::nodes::{Arguments, Site, Template};
use crate::plan::{Cone, EvalError, Graph};
use crate::runtime::{Frame, Status};
use crate::value::ValueRef;

/// What a batch runs on, and where its rows go.
pub(in crate::engine) struct ClosureRun<'a, 'd, 'c> {
    pub graph: &'a Graph,
    pub cone: &'a Cone,
    /// The frame offset of each output, and for text what writes a row.
    pub offsets: &'a [u32],
    pub template: Option<&'a Template>,
    pub frame: &'a mut Frame,
    pub feeding: Feeding<'a>,
    pub unit: VectorUnit,
    pub destination: &'a mut Destination<'d, 'c>,
}

impl ClosureBatch {
    pub fn reserve(&self, scratch: &mut Scratch) {
        scratch.reserve(self.chunk, self.texts);
    }

    /// Whether no row can be refused after the rows that follow it have drawn.
    pub fn suits(&self, cone: &Cone, destination: &Destination) -> bool {
        let (Destination::Columns(columns), true) = (destination, cone.has_effects && self.tail.is_empty()) else {
            return true;
        };
        let has_gaps = |slot| self.left.iter().any(|left| left.slot == slot && left.place.gaps.is_some());
        cone.outputs
            .iter()
            .zip(&**columns)
            .all(|(&slot, column)| column.takes_none() || cone.computes(slot) && !has_gaps(slot))
    }

    /// Gives the first row that was not delivered, and why. `reserve` has been called on the scratch.
    ///
    /// # Safety
    /// This was made for the run's graph and cone, and the offsets are those of the cone's outputs. The frame is one of
    /// the graph's, in which what the cone settles is current, and is not `None` if this was made for that.
    pub unsafe fn run(&self, mut run: ClosureRun, scratch: &mut Scratch, rows: Range<usize>) -> (usize, Ending) {
        let mut block = scratch.block(self.chunk);
        let longest = rows.len().min(self.chunk.rows);
        for &(slot, WirePlace { words, gaps }) in &self.fixed {
            block.column_mut(words, longest).fill(run.frame[slot].word());
            if let Some(gaps) = gaps {
                block.column_mut(gaps, longest).fill(run.frame[slot].none.into());
            }
        }
        for start in rows.clone().step_by(self.chunk.rows) {
            let chunk = start..rows.end.min(start + self.chunk.rows);
            // SAFETY: the caller's promise.
            if let Err(stopped) = unsafe { self.run_chunk(&mut run, &mut block, chunk) } {
                return stopped;
            }
        }
        (rows.end, Ending::Finished)
    }

    /// # Safety
    /// As for `run`, and the block holds the fixed wires.
    unsafe fn run_chunk(
        &self,
        run: &mut ClosureRun,
        block: &mut ColumnBlock,
        chunk: Range<usize>,
    ) -> Result<(), (usize, Ending)> {
        for &(input, WirePlace { words, gaps }) in &self.inputs {
            run.feeding.fill_from(run.frame, input, chunk.clone(), block.column_mut(words, chunk.len()));
            if let Some(gaps) = gaps {
                run.feeding.fill_gaps(input, chunk.clone(), block.column_mut(gaps, chunk.len()));
            }
        }
        for step in &self.steps {
            // SAFETY: the plan takes only such steps, and each operand's column is filled by now.
            unsafe { step.run(run.graph, run.frame, block, chunk.len()) }
                .map_err(|trouble| (chunk.start, trouble.ending(chunk.end)))?;
        }
        if let (Some(outputs), Destination::Columns(columns)) = (&self.outputs, &mut *run.destination)
            && columns.iter().all(Column::is_of_numbers)
        {
            return copy_out(outputs, columns, block, chunk, run.unit);
        }
        for (place, row) in chunk.clone().enumerate() {
            run.feeding.store(row, run.frame);
            for left in &self.left {
                // SAFETY: a step has just filled these columns.
                unsafe { left.store(block, place, run.frame) };
            }
            // SAFETY: the caller's promise.
            unsafe { self.finish_row(run, row, block.failure) }.map_err(|ending| (row, ending))?;
        }
        Ok(())
    }

    /// # Safety
    /// As for `run`.
    unsafe fn finish_row(
        &self,
        run: &mut ClosureRun,
        row: usize,
        failure: &mut Option<EvalError>,
    ) -> Result<(), Ending> {
        for &step in &self.tail {
            // SAFETY: the caller's promise.
            match unsafe { Site::call(run.frame.as_ptr(), &run.graph.steps[step].site) } {
                Status::OK => {}
                _ if run.cone.replays_failures() => {
                    return Err(Ending::Replay { until: row + 1 });
                }
                status => {
                    // SAFETY: the caller's promise.
                    *failure = Some(unsafe { EvalError::from_status(run.graph, run.frame, status) });
                    return Err(Ending::Failed);
                }
            }
        }
        // SAFETY: the caller's promise; the frame is not written meanwhile.
        let outputs = unsafe { Arguments::new(run.frame.as_ptr(), run.offsets) };
        run.destination.deliver(row, outputs, run.template).map_err(|undelivered| match undelivered {
            Undelivered::Unmasked { place } => Ending::Unmasked { place },
            Undelivered::Failed(error) => {
                *failure = Some(error);
                Ending::Failed
            }
        })
    }
}

impl Left {
    /// # Safety
    /// The columns hold what their step gave for the row at this place of the chunk.
    #[inline(always)]
    unsafe fn store(self, block: &ColumnBlock, place: usize, frame: &mut Frame) {
        let (read, slot) = (|column| block.column(column, place + 1)[place], &mut frame[self.slot]);
        let word = read(self.place.words);
        // SAFETY: a number is of its slot's type unless it has a gap, and text is a piece of the block's buffer.
        unsafe {
            let Some(lengths) = self.lengths else {
                slot.set_word(word);
                slot.none = self.place.gaps.is_some_and(|gaps| read(gaps) != 0);
                return;
            };
            let bytes =
                std::slice::from_raw_parts(std::ptr::with_exposed_provenance(word as usize), read(lengths) as usize);
            _ = slot.set(ValueRef::Str(std::str::from_utf8_unchecked(bytes)));
        }
    }
}

fn copy_out(
    outputs: &[WirePlace],
    columns: &mut [Column],
    block: &mut ColumnBlock,
    chunk: Range<usize>,
    unit: VectorUnit,
) -> Result<(), (usize, Ending)> {
    let mut first_unmasked = None;
    for (place, (output, column)) in outputs.iter().zip(columns).enumerate() {
        if let Some(gaps) = output.gaps {
            let [words, gaps] = block.two_columns([output.words, gaps], chunk.len());
            for (word, &gap) in words.iter_mut().zip(&*gaps) {
                *word = if gap == 0 { *word } else { 0 };
            }
        }
        let gaps = output.gaps.map(|gaps| block.column(gaps, chunk.len()));
        let computed = Computed { words: block.column(output.words, chunk.len()), gaps, unit };
        if let Some(row) = column.take(chunk.clone(), computed) {
            first_unmasked = Some(first_unmasked.map_or((row, place), |first: (_, _)| first.min((row, place))));
        }
    }
    first_unmasked.map_or(Ok(()), |(row, place)| Err((row, Ending::Unmasked { place })))
}
