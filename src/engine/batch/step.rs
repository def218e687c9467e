//! Runs one step over a chunk, in Rust: by its column form if it can, and otherwise by its body, row after row.

use std::hint::select_unpredictable;
use std::panic::{AssertUnwindSafe, catch_unwind};

use smallvec::SmallVec;

use super::block::ColumnBlock;
use super::ending::Ending;
use crate::codegen::micro::BORROWED_OVERRUN;
use crate::nodes::{ColumnForm, FAILED, NONE, Site, TextColumns, WireColumn, panic_text};
use crate::plan::{Demand, Graph, Step};
use crate::runtime::{ChunkShape, Frame, OwnColumn, Status, StepId};

static NO_GAPS: [u64; ChunkShape::MOST_ROWS] = [0; ChunkShape::MOST_ROWS];

/// Where a wire lies. It has no column of gaps if it always has a value.
#[derive(Clone, Copy)]
pub(in crate::engine) struct WirePlace {
    pub words: OwnColumn,
    pub gaps: Option<OwnColumn>,
}

pub(in crate::engine) struct ColumnStep {
    pub step: StepId,
    pub operands: Vec<WirePlace>,
    /// Each has gaps if it can have any. Text has two results: each row's address, and its length.
    pub results: Vec<WirePlace>,
    /// Which of the block's buffers holds its text.
    pub text: usize,
    /// Whether a row may not need it. Its failure is then a gap, which counts only if a choice takes it.
    pub is_guarded: bool,
}

pub(in crate::engine) enum Trouble {
    /// Some row fails.
    Fails,
    Declined,
}

impl Trouble {
    /// How it ends the stages, in a chunk that stops before the row `end`.
    pub fn ending(self, end: usize) -> Ending {
        match self {
            Self::Fails => Ending::Replay { until: end },
            Self::Declined => Ending::Declined,
        }
    }
}

type Wires<'a> = SmallVec<[WireColumn<'a>; 6]>;

impl ColumnStep {
    /// # Safety
    /// `frame` is one of `graph`'s, this step's operands and results are numbers or it has a form for text, and each
    /// operand's column holds words of its type wherever it has no gap.
    pub unsafe fn run(
        &self,
        graph: &Graph,
        frame: &mut Frame,
        block: &mut ColumnBlock,
        rows: usize,
    ) -> Result<(), Trouble> {
        let step = &graph.steps[self.step];
        let body = &step.site.body;
        let has_gaps = self.operands.iter().any(|operand| operand.gaps.is_some());
        // Only the library's bodies are known to take the words that lie under a gap.
        let takes_any_words = step.is_inline() || !has_gaps;
        let (wires, words, gaps) = self.borrow(block, rows);
        let mut spare;
        let mut gaps = match gaps {
            None if body.traits.may_be_none || body.traits.fails || body.traits.proved => {
                spare = NO_GAPS;
                Some(&mut spare[..rows])
            }
            gaps => gaps,
        };
        if let Some(gaps) = &mut gaps {
            gaps.fill(0);
        }
        match (&body.column_form, body.typed_columns) {
            (Some(ColumnForm::Text(form)), _) => return self.write_texts(step, &**form, block, rows),
            (Some(ColumnForm::Words(form)), _) => form(&wires, words),
            (Some(ColumnForm::Stateful(form)), _) => {
                form(&mut frame[step.results.end], &wires, words, gaps.as_deref_mut().expect("it can fail"));
            }
            (None, Some(typed)) if takes_any_words => {
                let gaps = gaps.as_deref_mut().unwrap_or(&mut []);
                // SAFETY: it is the site's own, and the caller promises the types. `borrow` gave each operand's column with
                // so many rows, and a body that can give gaps has had room for them since.
                let run = || unsafe { typed(&step.site.placement, &wires, words, gaps, &mut frame.header().cause) };
                catch_unwind(AssertUnwindSafe(run)).map_err(|payload| panic_text(payload, |_| Trouble::Fails))?;
            }
            // SAFETY: the caller's promise.
            (None, _) => return unsafe { self.run_each_row(step, frame, block, rows) },
        }
        let Some(gaps) = gaps else { return Ok(()) };
        if has_gaps {
            self.inherit_gaps(step, &wires, gaps);
        }
        self.judge(gaps)
    }

    /// The operands, and the words and gaps of the first result. The caller keeps the block while it uses them.
    fn borrow<'b>(&self, block: &mut ColumnBlock, rows: usize) -> (Wires<'b>, &'b mut [u64], Option<&'b mut [u64]>) {
        let columns = |place: &WirePlace| [Some(place.words), place.gaps].into_iter().flatten();
        for written in self.results.iter().flat_map(columns) {
            assert!(block.holds(written, rows) && !self.operands.iter().flat_map(columns).any(|read| read == written));
        }
        let mut wires = Wires::new();
        for place in &self.operands {
            let read = |column| {
                assert!(block.holds(column, rows));
                // SAFETY: the column has so many rows, and is not written meanwhile.
                unsafe { std::slice::from_raw_parts(block.address(column), rows) }
            };
            wires.push(WireColumn { words: read(place.words), gaps: place.gaps.map_or(&NO_GAPS[..rows], read) });
        }
        let result = self.results[0];
        assert_ne!(Some(result.words), result.gaps);
        // SAFETY: these two have so many rows, and are apart from each other and from all those.
        let write = |column| unsafe { std::slice::from_raw_parts_mut(block.address(column), rows) };
        (wires, write(result.words), result.gaps.map(write))
    }

    fn judge(&self, gaps: &[u64]) -> Result<(), Trouble> {
        let any = gaps.iter().fold(0, |any, gap| any | gap);
        if any & FAILED != 0 && !self.is_guarded { Err(Trouble::Fails) } else { Ok(()) }
    }

    /// A body does not run on `None`, unless it takes that; and a step fails if an operand that it needs has.
    fn inherit_gaps(&self, step: &Step, wires: &[WireColumn], gaps: &mut [u64]) {
        for (place, wire) in wires.iter().enumerate() {
            if self.operands[place].gaps.is_some() && step.site.body.traits.optional_wires >> place & 1 == 0 {
                for (gap, &theirs) in gaps.iter_mut().zip(wire.gaps) {
                    *gap = if theirs != 0 { NONE } else { *gap };
                }
            }
        }
        inherit_failures(step, wires, gaps);
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_each_row(
        &self,
        step: &Step,
        frame: &mut Frame,
        block: &mut ColumnBlock,
        rows: usize,
    ) -> Result<(), Trouble> {
        let mut failures = NO_GAPS;
        let wires = self.borrow(block, rows).0;
        inherit_failures(step, &wires, &mut failures[..rows]);
        for (row, &inherited) in failures[..rows].iter().enumerate() {
            for (&slot, wire) in step.operands.iter().zip(&wires) {
                let slot = &mut frame[slot];
                // SAFETY: the caller promises a number, and a word of its type unless it is `None`.
                unsafe { slot.set_word(wire.words[row]) };
                slot.none = wire.gaps[row] != 0;
            }
            // SAFETY: the caller's promise.
            let has_failed = inherited != 0 || unsafe { Site::call(frame.as_ptr(), &step.site) } != Status::OK;
            if has_failed && !self.is_guarded {
                return Err(Trouble::Fails);
            }
            for (slot, place) in step.results.iter().zip(&self.results) {
                let gap = if has_failed { FAILED } else { u64::from(frame[slot].none) };
                // SAFETY: `borrow` found that each result's columns have so many rows, and are no operand's.
                unsafe {
                    block.address(place.words).add(row).write(if gap == 0 { frame[slot].word() } else { 0 });
                    match place.gaps {
                        Some(gaps) => block.address(gaps).add(row).write(gap),
                        None if gap != 0 => return Err(Trouble::Fails),
                        None => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn write_texts(
        &self,
        step: &Step,
        form: &TextColumns,
        block: &mut ColumnBlock,
        rows: usize,
    ) -> Result<(), Trouble> {
        let mut text = std::mem::take(&mut block.texts[self.text]);
        text.clear();
        let (wires, ends, _) = self.borrow(block, rows);
        let outcome = form(&wires, &mut text, ends);
        text.extend(['\0'; BORROWED_OVERRUN]);
        let (longest, mut start) = (step.site.body.traits.extent.longest.unwrap_or(usize::MAX), 0);
        for row in (0..rows).take_while(|_| outcome.is_ok()) {
            let end = block.column(self.results[0].words, rows)[row] as usize;
            // Emitted code trusts the length, and that the text is whole.
            let piece = &text[..text.len() - BORROWED_OVERRUN][start..end];
            assert!(piece.len() <= longest, "`{}` keeps to its extent", step.label.node);
            block.column_mut(self.results[0].words, rows)[row] = piece.as_ptr().expose_provenance() as u64;
            block.column_mut(self.results[1].words, rows)[row] = piece.len() as u64;
            start = end;
        }
        block.texts[self.text] = text;
        outcome.map_err(|_| Trouble::Declined)
    }
}

/// Marks the rows in which an operand that the step needs has failed.
fn inherit_failures(step: &Step, wires: &[WireColumn], gaps: &mut [u64]) {
    let (Demand::Chosen, [condition, first, second]) = (&step.demand, wires) else {
        for wire in wires {
            for (gap, theirs) in gaps.iter_mut().zip(wire.gaps) {
                *gap |= theirs & FAILED;
            }
        }
        return;
    };
    for (row, gap) in gaps.iter_mut().enumerate() {
        let taken = select_unpredictable(condition.words[row] != 0, first.gaps[row], second.gaps[row]);
        *gap |= select_unpredictable(condition.gaps[row] == 0, taken, condition.gaps[row]) & FAILED;
    }
}
