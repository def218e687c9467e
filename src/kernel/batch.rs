//! A selection's batches. A batch equals its rows in order.

use super::selection::Selection;
use crate::engine::{BatchRows, Column, Destination};
use crate::nodes::RowFormat;
use crate::plan::EvalError;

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
        self.batch(BatchRows::From(first), rows, Destination::Columns(columns))
    }

    /// As [`Selection::fill`], at given coordinates: one slice for each of the program's, all of one length.
    ///
    /// # Errors
    /// As there, and if the slices do not fit. [`EvalError::cycle`] gives the failing row's index.
    pub fn fill_at(&mut self, coordinates: &[&[u64]], columns: &mut [Column]) -> Result<(), EvalError> {
        let rows = coordinates.first().map_or(0, |first| first.len());
        self.batch(BatchRows::At(coordinates), rows, Destination::Columns(columns))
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
        self.batch(BatchRows::From(first), rows, Destination::Text(format, out))
    }

    fn batch(&mut self, rows: BatchRows, count: usize, destination: Destination) -> Result<(), EvalError> {
        self.poll_cells();
        self.session.batch(rows, count, destination)
    }
}
