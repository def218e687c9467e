//! A range of a table's rows, as columns or as text.

use std::fmt;
use std::ops::Range;

use super::description::Table;
use super::rows::{ROWS_A_BATCH, RowBatcher};
use super::walk::Walk;
use crate::engine::{BatchRows, Column, Destination};
use crate::nodes::RowFormat;
use crate::plan::EvalError;

/// Goes through some columns of a [`Table`]'s rows, in order. It is `Send`, and its memory does not grow with the table.
///
/// After an error, every call gives that error until [`TableReader::restart`].
pub struct TableReader {
    table: Table,
    batcher: RowBatcher,
    walk: Walk,
    coordinates: Vec<Vec<u64>>,
    position: u64,
    failure: Option<EvalError>,
}

impl Table {
    /// Starts to read these columns of the rows that descend from a range of [`Table::top_rows`]. No other column is computed.
    ///
    /// # Errors
    /// If there is no such column, or the range goes past the last row.
    pub fn read(&self, columns: &[&str], top_rows: Range<u64>) -> Result<TableReader, EvalError> {
        self.read_outputs(columns, |output| output, top_rows)
    }

    /// As [`Table::read`], but a column that has [`choices`](crate::TableColumn::choices) gives a `u64`: the place of its
    /// string among them.
    ///
    /// # Errors
    /// As there.
    pub fn read_coded(&self, columns: &[&str], top_rows: Range<u64>) -> Result<TableReader, EvalError> {
        let twin = |output| self.part().coded_at(output).map_or(output, |coded| coded.outputs[1]);
        self.read_outputs(columns, twin, top_rows)
    }

    fn read_outputs(
        &self,
        columns: &[&str],
        output_for: impl Fn(usize) -> usize,
        top_rows: Range<u64>,
    ) -> Result<TableReader, EvalError> {
        let (part, generations) = (self.part(), self.part().generations());
        let places = columns.iter().map(|name| Ok(output_for(generations + self.place_of(name)?)));
        let mut reader = TableReader {
            table: self.clone(),
            batcher: RowBatcher::new(part, places.collect::<Result<_, EvalError>>()?, generations),
            walk: Walk::new(part),
            coordinates: vec![Vec::new(); generations],
            position: 0,
            failure: None,
        };
        reader.restart(top_rows)?;
        Ok(reader)
    }

    /// How many rows descend from a range of [`Table::top_rows`]. For a child, this takes a pass over its parents.
    ///
    /// # Errors
    /// If the range goes past the last row, or a count of children fails.
    pub fn count_rows(&self, top_rows: Range<u64>) -> Result<u64, EvalError> {
        match self.read(&[], top_rows)?.skip(u64::MAX)? {
            u64::MAX => Err(EvalError::refused(format_args!("`{}` has more rows than a `u64` counts", self.name()))),
            rows => Ok(rows),
        }
    }
}

impl TableReader {
    /// Starts again, on any range of [`Table::top_rows`].
    ///
    /// # Errors
    /// If it goes past the last row.
    pub fn restart(&mut self, top_rows: Range<u64>) -> Result<(), EvalError> {
        let (rows, top) = (self.table.top_rows().end, &self.table.part().program.ir().inputs[0].name);
        if top_rows.start > top_rows.end || top_rows.end > rows {
            return Err(EvalError::refused(format_args!(
                "expected rows of `{top}` within 0..{rows}, found {top_rows:?}"
            )));
        }
        self.walk.start(top_rows);
        (self.position, self.failure) = (0, None);
        Ok(())
    }

    /// How many rows have been delivered or skipped since the start of the range.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Whether there is no row left.
    ///
    /// # Errors
    /// If a count of children fails.
    pub fn is_at_end(&mut self) -> Result<bool, EvalError> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.walk.is_at_end().inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Passes over up to `rows` rows without computing them, and gives how many there were.
    ///
    /// # Errors
    /// If a count of children fails.
    pub fn skip(&mut self, rows: u64) -> Result<u64, EvalError> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let mut left = rows;
        self.failure = self.walk.skip(&mut left).err();
        self.position = self.position.saturating_add(rows - left);
        self.failure.clone().map_or(Ok(rows - left), Err)
    }

    /// Fills a [`Column`] for each of its columns with the next `rows` rows, and gives how many there were.
    ///
    /// # Errors
    /// If the columns do not fit, or a row fails. The rows before it are delivered, and [`TableReader::position`] counts them.
    pub fn fill(&mut self, rows: usize, columns: &mut [Column]) -> Result<usize, EvalError> {
        self.deliver(rows, Destination::Columns(columns))
    }

    /// Appends the header line, for a format that has one.
    pub fn write_header(&self, format: RowFormat, out: &mut String) {
        let outputs = self.batcher.session.outputs();
        format.write_header(outputs.names.iter().map(|name| &**name), &outputs.csv, out);
    }

    /// Appends the next `rows` rows, and gives how many there were.
    ///
    /// # Errors
    /// If a row fails. The rows before it are written.
    pub fn write_rows(&mut self, format: RowFormat, rows: usize, out: &mut String) -> Result<usize, EvalError> {
        let mut written = 0;
        while written < rows {
            match self.deliver((rows - written).min(ROWS_A_BATCH), Destination::Text(format, out))? {
                0 => break,
                more => written += more,
            }
        }
        Ok(written)
    }

    fn deliver(&mut self, most: usize, destination: Destination) -> Result<usize, EvalError> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let (mut rows, failure) = if self.coordinates.len() == 1 {
            self.deliver_top_rows(most, destination)
        } else {
            self.failure = self.walk.take(most, &mut self.coordinates).err();
            (self.coordinates[0].len(), self.batcher.deliver(&self.coordinates, destination).err())
        };
        if let Some(error) = failure {
            rows = error.cycle().unwrap_or(0) as usize;
            self.failure = Some(self.batcher.blame(error, &self.coordinates));
        }
        self.position += rows as u64;
        self.failure.clone().map_or(Ok(rows), Err)
    }

    /// These need no column of coordinates, but to say which of them has failed.
    fn deliver_top_rows(&mut self, most: usize, destination: Destination) -> (usize, Option<EvalError>) {
        let Range { start, end } = self.walk.top;
        let rows = (end - start).min(most as u64);
        self.walk.top.start += rows;
        let failure = self.batcher.session.batch(BatchRows::From(start), rows as usize, destination).err();
        let by_place = |error: EvalError| match error.cycle() {
            Some(row) => {
                self.coordinates[0] = (start..=row).collect();
                error.at_cycle(row - start)
            }
            None => error,
        };
        (rows as usize, failure.map(by_place))
    }
}

impl fmt::Debug for TableReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TableReader({} at {})", self.table.name(), self.position)
    }
}
