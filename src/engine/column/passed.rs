//! The columns of one call of a function, once they are known to fit its parameters.

use std::ops::Range;

#[cfg(feature = "jit")]
use super::bitmap::{GAPS_A_WORD, Square, transpose};
use super::input::{InputColumn, Staged};
use crate::arch::VectorUnit;
use crate::engine::cell::coerced;
use crate::engine::field::passes;
use crate::engine::signature::{Parameter, Signature};
use crate::plan::EvalError;
use crate::runtime::{ChunkShape, InputId, Slot};
#[cfg(feature = "jit")]
use crate::value::PortType;

/// Emitted code trusts that each word which comes from here is one of its input's type, and that each buffer is the host's.
pub(crate) struct Passed<'a> {
    signature: &'a Signature,
    columns: &'a [InputColumn<'a>],
    unit: VectorUnit,
    pub(in crate::engine) rows: usize,
    /// Whether some row may be `None`.
    pub(in crate::engine) has_gaps: bool,
    /// Whether loops can read every column where it lies.
    pub(in crate::engine) is_in_place: bool,
}

/// Whether loops can take an argument of this type: as a column of words, or one of addresses and one of lengths.
#[cfg(feature = "jit")]
pub(in crate::engine) fn has_words(port: PortType) -> bool {
    port.is_word() || port.is_buffer()
}

#[cold]
fn misfit(parameter: &Parameter, why: std::fmt::Arguments) -> EvalError {
    EvalError::refused(format_args!("the column for `{}` {why}", parameter.name))
}

/// Whether a column is sure to pass `check`, as nearly all are.
#[inline(always)]
fn fits_plainly(parameter: &Parameter, column: &InputColumn, rows: usize) -> bool {
    column.rows == rows
        && column.held.port == parameter.given.port
        && column.values().is_none()
        && column.has_every_bit()
        && (parameter.given.is_optional || !column.has_gaps())
        && parameter.longest.is_none_or(|longest| column.longest <= longest)
}

#[inline(never)]
fn check(parameter: &Parameter, column: &InputColumn, rows: usize) -> Result<(), EvalError> {
    let &Parameter { port, given, .. } = parameter;
    if column.rows != rows {
        return Err(misfit(parameter, format_args!("has {} rows, and the first has {rows}", column.rows)));
    }
    if !column.has_every_bit() {
        return Err(misfit(parameter, format_args!("has a bitmap that is too short for {rows} rows")));
    }
    if column.has_gaps() && !given.is_optional {
        return Err(misfit(parameter, format_args!("can hold None, and that argument is no `Option`")));
    }
    match column.values() {
        Some(values) => {
            for (row, value) in values.iter().enumerate() {
                let refusal = |why| EvalError::refused(format_args!("`{}` {why}", parameter.name)).at_cycle(row as u64);
                coerced(port, value.as_ref()).map_err(refusal)?;
                if port.is_boxed() {
                    parameter.check_size(value.as_ref().size()).map_err(|error| error.at_cycle(row as u64))?;
                }
            }
        }
        None if passes(column.held.port, port) => {}
        None => return Err(misfit(parameter, format_args!("takes {port}, not {}", column.held.port))),
    }
    if parameter.longest.is_some_and(|longest| longest < column.longest) {
        check_lengths(parameter, column)?;
    }
    Ok(())
}

fn check_lengths(parameter: &Parameter, column: &InputColumn) -> Result<(), EvalError> {
    let [mut addresses, mut lengths] = [[0; ChunkShape::FEWEST_ROWS]; 2];
    for start in (0..column.rows).step_by(lengths.len()) {
        let count = lengths.len().min(column.rows - start);
        let staged = Staged { first: &mut addresses[..count], second: &mut lengths[..count], unit: VectorUnit::NONE };
        column.stage(parameter.port, start, staged);
        for (row, &length) in (start..).zip(&lengths[..count]) {
            if let Err(error) = parameter.check_length(length as usize)
                && !column.is_gap(row)
            {
                return Err(error.at_cycle(row as u64));
            }
        }
    }
    Ok(())
}

impl<'a> Passed<'a> {
    #[inline(always)]
    pub(in crate::engine) fn new(
        signature: &'a Signature,
        columns: &'a [InputColumn<'a>],
        unit: VectorUnit,
    ) -> Result<Self, EvalError> {
        let expected = signature.parameters.len();
        if columns.len() != expected {
            return Err(EvalError::refused(format_args!(
                "expected {expected} columns of arguments, found {}",
                columns.len()
            )));
        }
        let rows = columns.first().map_or(0, |first| first.rows);
        let (mut has_gaps, mut is_in_place) = (false, true);
        for (parameter, column) in signature.parameters.iter().zip(columns) {
            if !fits_plainly(parameter, column, rows) {
                check(parameter, column, rows)?;
            }
            has_gaps |= column.has_gaps();
            is_in_place &= column.words().is_some();
        }
        Ok(Self { signature, columns, unit, rows, has_gaps, is_in_place })
    }

    pub(in crate::engine) fn place_of(&self, input: InputId) -> Option<usize> {
        self.signature.place_of(input)
    }

    pub(in crate::engine) fn inputs(&self) -> impl Iterator<Item = InputId> {
        self.signature.parameters.iter().map(|parameter| parameter.input)
    }

    /// The words of the argument at a place, if loops can read them where they lie.
    #[inline]
    pub(in crate::engine) fn words(&self, place: usize) -> Option<&'a [u64]> {
        self.columns[place].words()
    }

    /// Gives the parts of that argument from `row` on. A number has no second ones.
    pub(in crate::engine) fn stage(&self, place: usize, row: usize, first: &mut [u64], second: &mut [u64]) {
        let staged = Staged { first, second, unit: self.unit };
        self.columns[place].stage(self.signature.parameters[place].port, row, staged);
    }

    /// Gives 1 for each row in which that argument is `None`, and 0 for each other.
    pub(in crate::engine) fn stage_own_gaps(&self, place: usize, rows: Range<usize>, words: &mut [u64]) {
        let gaps = self.columns[place].gaps(rows);
        for (row, word) in words.iter_mut().enumerate() {
            *word = gaps[row / 64] >> (row % 64) & 1;
        }
    }

    /// Gives each row a word with a bit for each of a group of optional arguments, which is set where that is `None`.
    #[cfg(feature = "jit")]
    pub(in crate::engine) fn stage_gaps(&self, group: usize, rows: Range<usize>, words: &mut [u64]) {
        let mut squares = [Square::default(); ChunkShape::MOST_ROWS / 64];
        let places = self.signature.optional.chunks(GAPS_A_WORD).nth(group).unwrap_or_default();
        for (bit, &place) in (0..GAPS_A_WORD).zip(places) {
            for (square, gaps) in squares.iter_mut().zip(self.columns[place].gaps(rows.clone())) {
                square[bit / 8][bit % 8] = gaps;
            }
        }
        for (square, words) in squares.iter().zip(words.chunks_mut(64)) {
            let spread = |rows: &mut [u64; 64]| {
                self.unit.run(
                    #[inline(always)]
                    move || transpose(square, rows),
                );
            };
            match words.try_into() {
                Ok(whole) => spread(whole),
                Err(_) => {
                    let mut whole = [0; 64];
                    spread(&mut whole);
                    words.copy_from_slice(&whole[..words.len()]);
                }
            }
        }
    }

    /// Writes a row of the argument at a place to its slot.
    ///
    /// # Safety
    /// The slot is that argument's. If it is a buffer's it is lent, and is not read once these columns have gone.
    pub(in crate::engine) unsafe fn write(&self, place: usize, row: usize, slot: &mut Slot) {
        let (port, column) = (self.signature.parameters[place].port, &self.columns[place]);
        if port.is_boxed() {
            assert!(slot.set(column.value(port, row)), "`check` has seen each value");
        } else {
            // SAFETY: the caller's promise. `check` has seen that the parts are of the input's type.
            unsafe { slot.receive(column.parts(port, row)) };
        }
    }
}
