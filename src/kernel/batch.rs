//! Batches. A batch equals its rows in order, and where no emitted loop can run it, that is how it runs.

use std::fmt;

use super::selection::At;
use super::{Column, RowFormat, Selection};
use crate::plan::{EvalError, EvalErrorKind};

/// Where a batch's rows are.
#[derive(Clone, Copy)]
pub(super) enum Rows<'a> {
    From(u64),
    At(&'a [&'a [u64]]),
}

impl<'a> Rows<'a> {
    pub fn at(self, row: usize) -> At<'a> {
        match self {
            Self::From(first) => At::Cycle(first.wrapping_add(row as u64)),
            Self::At(coordinates) => At::Place(coordinates, row),
        }
    }

    pub fn blame(self, row: usize, error: EvalError) -> EvalError {
        error.at_cycle(if let At::Cycle(cycle) = self.at(row) { cycle } else { row as u64 })
    }
}

/// Where a batch's rows go.
pub(super) enum Destination<'a, 'c> {
    Columns(&'a mut [Column<'c>]),
    Text(RowFormat, &'a mut String),
}

fn refused(why: fmt::Arguments) -> EvalError {
    EvalError::new(EvalErrorKind::Refused, why)
}

impl Selection<'_> {
    /// Fills a column for each output with `rows` rows, from the cycle `first` on (wrapping). Cells are read once, at
    /// the start. On the native engine the loop is emitted code, and pure steps run in vector lanes.
    ///
    /// ```
    /// let mut kernel = dynadat::compile("input cycle: u64\nshard := hash(cycle) % 48\nhalf := cycle * 0.5")?;
    /// let (mut shards, mut halves) = ([0u64; 1024], [0f64; 1024]);
    /// kernel.select(&["shard", "half"])?.fill(0, 1024, &mut [shards[..].as_mut().into(), halves[..].as_mut().into()])?;
    /// assert_eq!((shards[7], halves[7]), (39, 3.5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the columns do not fit the outputs, or a row fails. [`EvalError::cycle`] then says which; the rows before it
    /// are delivered, and what the columns hold from it on is unspecified.
    pub fn fill(&mut self, first: u64, rows: usize, columns: &mut [Column]) -> Result<(), EvalError> {
        self.fill_columns(Rows::From(first), rows, columns)
    }

    /// As [`Selection::fill`], at given coordinates: one slice for each of the program's, all of one length.
    ///
    /// # Errors
    /// As there, and if the slices do not fit. [`EvalError::cycle`] gives the failing row's index.
    pub fn fill_at(&mut self, coordinates: &[&[u64]], columns: &mut [Column]) -> Result<(), EvalError> {
        let expected = self.machine.get().program.graph().coordinates as usize;
        let rows = coordinates.first().map_or(0, |first| first.len());
        if coordinates.len() != expected || coordinates.iter().any(|slice| slice.len() != rows) {
            return Err(refused(format_args!("expected {expected} slices of coordinates, all of one length")));
        }
        self.fill_columns(Rows::At(coordinates), rows, columns)
    }

    /// Appends `rows` rows, from the cycle `first` on (wrapping).
    ///
    /// ```
    /// use dynadat::RowFormat;
    ///
    /// let mut kernel = dynadat::compile("input cycle: u64\nname := \"user, {cycle}\"")?;
    /// let mut text = String::new();
    /// kernel.select(&["cycle", "name"])?.write_rows(RowFormat::Csv, 1, 2, &mut text)?;
    /// assert_eq!(text, "1,\"user, 1\"\n2,\"user, 2\"\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a row fails. [`EvalError::cycle`] then says which, and the rows before it are written.
    pub fn write_rows(
        &mut self,
        format: RowFormat,
        first: u64,
        rows: usize,
        out: &mut String,
    ) -> Result<(), EvalError> {
        self.batch(Rows::From(first), rows, &mut Destination::Text(format, out))
    }

    fn fill_columns(&mut self, rows: Rows, count: usize, columns: &mut [Column]) -> Result<(), EvalError> {
        if columns.len() != self.types().len() {
            return Err(refused(format_args!("expected {} columns, found {}", self.types().len(), columns.len())));
        }
        for ((column, &port), name) in columns.iter_mut().zip(self.types()).zip(self.names()) {
            if !column.takes(port, count) {
                return Err(refused(format_args!("expected a column with room for {count} of {port} for `{name}`")));
            }
            column.truncate(0);
        }
        self.batch(rows, count, &mut Destination::Columns(columns))
    }

    fn batch(&mut self, rows: Rows, count: usize, destination: &mut Destination) -> Result<(), EvalError> {
        self.poll_cells();
        let mut row = 0;
        while row < count {
            // What stopped the emitted loop before the first row may be gone after it.
            #[cfg(feature = "jit")]
            if row < 2 && self.batch_fused(rows, row..count, destination)? {
                return Ok(());
            }
            self.run(rows.at(row))
                .and_then(|()| self.deliver(row, destination))
                .map_err(|error| rows.blame(row, error))?;
            row += 1;
        }
        Ok(())
    }

    pub(super) fn deliver(&self, row: usize, destination: &mut Destination) -> Result<(), EvalError> {
        match destination {
            Destination::Text(format, out) => self.write_row(*format, out),
            Destination::Columns(columns) => {
                let slots = || (0..).map(|place| self.slot(place));
                if let Some(place) =
                    slots().zip(&**columns).position(|(slot, column)| slot.none && !column.takes_none())
                {
                    return Err(self.unmasked(place));
                }
                slots().zip(columns.iter_mut()).for_each(|(slot, column)| column.put(row, slot));
            }
        }
        Ok(())
    }

    pub(super) fn unmasked(&self, place: usize) -> EvalError {
        refused(format_args!("`{}` is None, and its column has no validity mask", self.selected.names[place]))
    }
}
