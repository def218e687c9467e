//! What changes from one row of a batch to the next, and where its values come from.

use std::ops::Range;

use crate::plan::EvalError;
use crate::runtime::{Frame, Ids, InputId, SlotId};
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
}

/// Where a batch's rows are.
#[derive(Clone, Copy)]
pub(crate) enum BatchRows<'a> {
    /// At consecutive cycles.
    From(u64),
    /// In a slice for each coordinate.
    At(&'a [&'a [u64]]),
}

impl<'a> BatchRows<'a> {
    pub(super) fn at(self, row: usize) -> At<'a> {
        match self {
            Self::From(first) => At::Cycle(first.wrapping_add(row as u64)),
            Self::At(coordinates) => At::Place(coordinates, row),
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

impl Feeding<'_> {
    fn word(&self, slot: SlotId, row: usize) -> u64 {
        match (self.rows, self.driven.filter(|(ordinal, _)| ordinal.slot() == slot)) {
            (BatchRows::From(first), None) => first.wrapping_add(row as u64),
            (BatchRows::From(first), Some((_, start))) => start.saturating_add(first.wrapping_add(row as u64)),
            (BatchRows::At(slices), None) => slices[slot.index()][row],
            (BatchRows::At(_), Some((_, ordinal))) => ordinal,
        }
    }

    /// Gives the words of an input that varies.
    pub fn fill(&self, slot: SlotId, rows: Range<usize>, words: &mut [u64]) {
        for (word, row) in words.iter_mut().zip(rows) {
            *word = self.word(slot, row);
        }
    }

    /// Writes each input that varies, and makes nothing stale.
    pub fn store(&self, row: usize, frame: &mut Frame) {
        for input in self.coordinates.iter().chain(self.driven.map(|(ordinal, _)| ordinal)) {
            _ = frame[input.slot()].set(ValueRef::U64(self.word(input.slot(), row)));
        }
    }
}
