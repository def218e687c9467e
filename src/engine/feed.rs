//! What changes from one row of a batch to the next, and where its values come from.

use std::ops::Range;

use super::column::Passed;
use super::gathered::Gathered;
use crate::plan::EvalError;
use crate::runtime::{Frame, Ids, InputId};
use crate::value::ValueRef;

/// Where one row is.
#[derive(Clone, Copy)]
pub(crate) enum At<'a> {
    /// Every coordinate is this.
    Cycle(u64),
    /// The first coordinates are these.
    Coordinates(&'a [u64]),
    /// A place in a slice for each coordinate.
    Place(&'a [&'a [u64]], usize),
    /// A row of a table of inputs.
    Gathered(&'a Gathered, usize),
    /// A row of a function's arguments.
    Passed(&'a Passed<'a>, usize),
}

/// Where a batch's rows are.
#[derive(Clone, Copy)]
pub(crate) enum BatchRows<'a> {
    /// At consecutive cycles.
    From(u64),
    /// In a slice for each coordinate.
    At(&'a [&'a [u64]]),
    Gathered(&'a Gathered),
    Passed(&'a Passed<'a>),
}

impl<'a> BatchRows<'a> {
    pub(super) fn at(self, row: usize) -> At<'a> {
        match self {
            Self::From(first) => At::Cycle(first.wrapping_add(row as u64)),
            Self::At(coordinates) => At::Place(coordinates, row),
            Self::Gathered(inputs) => At::Gathered(inputs, row),
            Self::Passed(arguments) => At::Passed(arguments, row),
        }
    }

    pub(super) fn blame(self, row: usize, error: EvalError) -> EvalError {
        error.at_cycle(if let At::Cycle(cycle) = self.at(row) { cycle } else { row as u64 })
    }
}

/// The values of a batch's inputs that vary.
#[derive(Clone, Copy)]
pub(super) struct Feeding<'a> {
    pub rows: BatchRows<'a>,
    pub coordinates: Ids<InputId>,
    /// The ordinal of the cursor that drives the kernel, with its value at cycle 0. Where coordinates are given it does
    /// not move, and that is its value.
    pub driven: Option<(InputId, u64)>,
}

impl<'a> Feeding<'a> {
    /// The words of an input that comes in a column.
    pub fn column(&self, input: InputId) -> Option<&'a [u64]> {
        match self.rows {
            BatchRows::From(_) | BatchRows::Passed(_) => None,
            BatchRows::At(slices) => slices.get(input.index()).copied(),
            BatchRows::Gathered(inputs) => Some(inputs.column(input).words()),
        }
    }

    /// Gives the words of an input that varies, and is a number.
    fn fill(&self, input: InputId, rows: Range<usize>, words: &mut [u64]) {
        let ordinal = self.driven.filter(|&(ordinal, _)| ordinal == input).map(|(_, start)| start);
        match (self.column(input), self.rows) {
            (Some(column), _) => words.copy_from_slice(&column[rows]),
            (None, BatchRows::From(first)) => {
                for (word, row) in words.iter_mut().zip(rows) {
                    *word = first.wrapping_add(row as u64);
                }
                for word in words.iter_mut().filter(|_| ordinal.is_some()) {
                    *word = word.saturating_add(ordinal.unwrap_or(0));
                }
            }
            (None, _) => words.fill(ordinal.unwrap_or(0)),
        }
    }

    /// As `fill`, where some inputs may be a function's arguments. Its other coordinates stay as the frame has them.
    pub fn fill_from(&self, frame: &Frame, input: InputId, rows: Range<usize>, words: &mut [u64]) {
        let BatchRows::Passed(arguments) = self.rows else { return self.fill(input, rows, words) };
        match arguments.place_of(input) {
            Some(place) => arguments.stage(place, rows.start, words, &mut []),
            None => words.fill(frame[input.slot()].word()),
        }
    }

    /// Gives 1 where an input that varies is `None`, and otherwise 0.
    pub fn fill_gaps(&self, input: InputId, rows: Range<usize>, gaps: &mut [u64]) {
        gaps.fill(0);
        if let BatchRows::Passed(arguments) = self.rows
            && let Some(place) = arguments.place_of(input)
        {
            arguments.stage_own_gaps(place, rows, gaps);
        }
    }

    /// Writes each input that varies, and makes nothing stale.
    pub fn store(&self, row: usize, frame: &mut Frame) {
        if let BatchRows::Passed(arguments) = self.rows {
            for (place, input) in arguments.inputs().enumerate() {
                // SAFETY: only a `Caller` passes columns, and it has set the own slots aside.
                unsafe { arguments.write(place, row, &mut frame[input.slot()]) };
            }
            return;
        }
        if let BatchRows::Gathered(inputs) = self.rows {
            for (input, value) in inputs.row(row) {
                _ = frame[input.slot()].set(value);
            }
            return;
        }
        for input in self.coordinates.iter().chain(self.driven.map(|(ordinal, _)| ordinal)) {
            let mut word = [0];
            self.fill(input, row..row + 1, &mut word);
            _ = frame[input.slot()].set(ValueRef::U64(word[0]));
        }
    }
}
