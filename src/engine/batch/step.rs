//! Runs one step over a chunk, in Rust: by its column form if it can, and otherwise by its body, row after row.

use std::panic::{AssertUnwindSafe, catch_unwind};

use smallvec::SmallVec;

use super::block::ColumnBlock;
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
        // Only the library's bodies are known to take the words that lie under a gap.
        let takes_any_words = step.is_inline() || self.operands.iter().all(|operand| operand.gaps.is_none());
        let mut spare;
        let (wires, words, gaps) = self.borrow(block, rows);
        let (has_gaps, can_fail) = (self.operands.iter().any(|operand| operand.gaps.is_some()), body.traits.fails);
        let gaps = match gaps {
            Some(gaps) => gaps,
            None if body.traits.may_be_none || can_fail || body.traits.proved || has_gaps => {
                spare = NO_GAPS;
                &mut spare[..rows]
            }
            None => &mut [],
        };
        match (&body.column_form, body.typed_columns) {
            (Some(ColumnForm::Text(form)), _) => return self.write_texts(step, &**form, block, rows),
            (Some(ColumnForm::Words(form)), _) => {
                form(&wires, words);
                gaps.fill(0);
            }
            (None, Some(typed)) if takes_any_words => {
                // SAFETY: it is the site's own, and the caller promises the types.
                let run = || unsafe { typed(&step.site.placement, &wires, words, gaps, &mut frame.header().cause) };
                catch_unwind(AssertUnwindSafe(run)).map_err(|payload| panic_text(payload, |_| Trouble::Fails))?;
            }
            // SAFETY: the caller's promise.
            (None, _) => return unsafe { self.run_each_row(step, frame, block, rows) },
        }
        if has_gaps {
            self.inherit_gaps(step, &wires, gaps);
        }
        self.judge(gaps)
    }

    /// The operands, and the words and gaps of the first result.
    #[allow(clippy::type_complexity)]
    fn borrow<'b>(&self, block: &mut ColumnBlock, rows: usize) -> (Wires<'b>, &'b mut [u64], Option<&'b mut [u64]>) {
        let result = self.results[0];
        let mut address = |column| {
            assert!(block.holds(column, rows));
            block.address(column)
        };
        let written = [Some(result.words), result.gaps];
        let mut read = |column| {
            assert!(!written.contains(&Some(column)));
            // SAFETY: the column has so many rows, and `run` keeps the block while it reads them.
            unsafe { std::slice::from_raw_parts(address(column), rows) }
        };
        let wire = |place: &WirePlace| WireColumn {
            words: read(place.words),
            gaps: place.gaps.map_or(&NO_GAPS[..rows], &mut read),
        };
        let wires = self.operands.iter().map(wire).collect();
        assert_ne!(written[0], written[1]);
        // SAFETY: as for `read`, and these two are apart from each other and from all those.
        let mut write = |column| unsafe { std::slice::from_raw_parts_mut(address(column), rows) };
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
        for (row, gap) in gaps.iter_mut().enumerate() {
            *gap |= inherited_failure(step, |place| (wires[place].words[row], wires[place].gaps[row]));
        }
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
        for row in 0..rows {
            let read = |place: usize| {
                let WirePlace { words, gaps } = self.operands[place];
                (block.column(words, rows)[row], gaps.map_or(0, |gaps| block.column(gaps, rows)[row]))
            };
            let mut failure = inherited_failure(step, read);
            for (place, &slot) in step.operands.iter().enumerate() {
                let (word, gap) = read(place);
                // SAFETY: the caller promises a number, and a word of its type unless it is `None`.
                unsafe { frame[slot].set_word(word) };
                frame[slot].none = gap != 0;
            }
            // SAFETY: the caller's promise.
            if failure == 0 && unsafe { Site::call(frame.as_ptr(), &step.site) } != Status::OK {
                failure = FAILED;
            }
            self.judge(&[failure])?;
            for (slot, place) in step.results.iter().zip(&self.results) {
                let gap = failure | u64::from(frame[slot].none);
                block.column_mut(place.words, rows)[row] = if gap == 0 { frame[slot].word() } else { 0 };
                match place.gaps {
                    Some(gaps) => block.column_mut(gaps, rows)[row] = gap,
                    None if gap != 0 => return Err(Trouble::Fails),
                    None => {}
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

/// `FAILED` if an operand that the step needs has failed. `read` gives an operand's word and gap.
#[inline(always)]
fn inherited_failure(step: &Step, read: impl Fn(usize) -> (u64, u64)) -> u64 {
    let gaps = match step.demand {
        Demand::Chosen => match read(0) {
            (condition, 0) => read(1 + usize::from(condition == 0)).1,
            (_, gap) => gap,
        },
        Demand::All | Demand::Asked { .. } => (0..step.operands.len()).fold(0, |gaps, place| gaps | read(place).1),
    };
    gaps & FAILED
}
