//! The rows of a table, of a selection or of `for` statements, as record batches.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader, StringArray};
use arrow_schema::{ArrowError, SchemaRef};

use super::activations::{Activations, columns_of};
use super::results::{BatchMaker, Wanted, bytes_of};
use crate::kernel::{Program, Selection, Table, TableReader, Traversal};
use crate::plan::EvalError;
use crate::value::PortType;

/// A batch has at most so many rows, and fewer if they would take more than about so many bytes.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 4 << 20;

/// Nothing is known yet of the size of these.
pub(super) const FIRST_ROWS: usize = 64;

#[allow(clippy::large_enum_variant, reason = "there is one for a whole table")]
enum Supply {
    Table(Table, Range<u64>, TableReader),
    /// With the next cycle, and how many are left.
    Selection(Selection<'static>, u64, u64),
    Activations(Activations),
}

/// A [`RecordBatchReader`] whose buffers the engine fills. It is `Send`, and its memory does not grow with the rows.
///
/// A row that fails ends it with an [`ArrowError::ExternalError`] that holds the [`EvalError`].
///
/// ```
/// use dynadat::arrow::Batches;
///
/// let source = r#"table item rows 1000 { key id := row + 1  mode := draw.choice("air", "sea") }"#;
/// let item = dynadat::compile(source)?.into_program().table("item")?;
/// let mut rows = 0;
/// for batch in Batches::of_table(&item, &["id", "mode"], item.top_rows())? {
///     rows += batch?.num_rows();
/// }
/// assert_eq!(rows, 1000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Batches {
    supply: Supply,
    pub(super) maker: BatchMaker,
    /// Of the next batch.
    rows: usize,
    is_sized_by_host: bool,
    has_ended: bool,
}

/// How many rows a batch should have, if they are like these.
pub(super) fn rows_like(batch: &RecordBatch) -> usize {
    let fitting = BATCH_BYTES * batch.num_rows() / bytes_of(batch).max(1);
    1 << fitting.clamp(1, BATCH_ROWS).ilog2()
}

impl Batches {
    fn new(supply: Supply, wanted: Vec<Wanted>) -> Self {
        Self { supply, maker: BatchMaker::new(wanted), rows: FIRST_ROWS, is_sized_by_host: false, has_ended: false }
    }

    /// Some columns of the rows that descend from a range of [`Table::top_rows`].
    ///
    /// # Errors
    /// As for [`Table::read`].
    pub fn of_table(table: &Table, columns: &[&str], top_rows: Range<u64>) -> Result<Self, EvalError> {
        let reader = table.read(columns, top_rows.clone())?;
        let mut wanted = Vec::with_capacity(columns.len());
        for name in columns {
            let column = table.column(name)?;
            wanted.push(Wanted {
                is_nullable: column.is_nullable,
                fits_i64: column.port == PortType::U64 && !column.may_pass_i64,
                ..Wanted::new(name, column.port, column.logical_type)
            });
        }
        Ok(Self::new(Supply::Table(table.clone(), top_rows, reader), wanted))
    }

    /// `rows` rows of a selection, from the cycle `first` on (wrapping).
    pub fn of_selection(selection: Selection<'static>, first: u64, rows: u64) -> Self {
        let outputs = selection.names().zip(selection.types()).enumerate();
        let wanted = outputs.map(|(place, (name, &port))| Wanted::new(name, port, selection.logical_type(place)));
        let wanted = wanted.collect();
        Self::new(Supply::Selection(selection, first, rows), wanted)
    }

    /// The rows of the innermost bodies of some activations, of `for` statements that kernels of `program` have opened. Each
    /// activation runs at most `most_cycles` cycles.
    ///
    /// ```
    /// use dynadat::arrow::Batches;
    ///
    /// let mut kernel = dynadat::compile("for order in 0..4 {\n for line in 0..{order} { key := order * 10 + line }\n}")?;
    /// let orders = vec![(kernel.traverse(0)?.into(), 0..4)];
    /// let mut batches = Batches::of_traversals(kernel.program(), orders, &["key"], u64::MAX)?;
    /// assert_eq!(batches.next().unwrap()?.num_rows(), 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Unless each name is an output of one type in all innermost bodies of the program.
    pub fn of_traversals(
        program: &Program,
        traversals: Vec<(Arc<Traversal>, Range<u64>)>,
        names: &[&str],
        most_cycles: u64,
    ) -> Result<Self, EvalError> {
        let wanted = columns_of(program, names)?;
        Ok(Self::new(Supply::Activations(Activations::new(program, traversals, names, most_cycles)), wanted))
    }

    /// Makes a dictionary of each column of a table that [chooses among constant strings](crate::TableColumn::choices). No
    /// text is then written for it, and all batches share one dictionary.
    ///
    /// # Errors
    /// If a count of children fails among the rows that were read already.
    pub fn with_dictionaries(mut self) -> Result<Self, EvalError> {
        let Supply::Table(table, top_rows, reader) = &mut self.supply else { return Ok(self) };
        let mut wanted = self.maker.wanted;
        for wanted in &mut wanted {
            let choices = table.column(&wanted.name)?.choices.as_deref();
            wanted.dictionary = choices.map(|choices| Arc::new(StringArray::from_iter_values(choices)) as ArrayRef);
        }
        let (names, position) = (Vec::from_iter(wanted.iter().map(|wanted| &*wanted.name)), reader.position());
        *reader = table.read_coded(&names, top_rows.clone())?;
        reader.skip(position)?;
        self.maker = BatchMaker::new(wanted);
        Ok(self)
    }

    /// Gives each batch but the last so many rows, from 1 to 2^24. Otherwise the first has 64, and the others 8,192 or
    /// about 4 MiB.
    #[must_use]
    pub fn with_batch_rows(self, rows: usize) -> Self {
        Self { rows: rows.clamp(1, 1 << 24), is_sized_by_host: true, ..self }
    }

    /// Passes over some rows without computing them.
    pub(super) fn skip_rows(&mut self, rows: u64) -> Result<(), EvalError> {
        match &mut self.supply {
            Supply::Table(_, _, reader) => _ = reader.skip(rows)?,
            Supply::Selection(_, next, left) => (*next, *left) = (next.wrapping_add(rows), left.saturating_sub(rows)),
            Supply::Activations(activations) => activations.skip(rows)?,
        }
        Ok(())
    }

    /// The next rows, unless there are none.
    pub(super) fn take_rows(&mut self, most: usize) -> Result<Option<RecordBatch>, ArrowError> {
        let batch = match &mut self.supply {
            Supply::Table(_, _, reader) => {
                if reader.is_at_end()? {
                    return Ok(None);
                }
                self.maker.batch(most, |columns| Ok(reader.fill(most, columns)?))
            }
            Supply::Activations(activations) => match activations.take(most)? {
                (0, _) => return Ok(None),
                (rows, values) => self.maker.batch_of_values(values, rows),
            },
            Supply::Selection(_, _, 0) => return Ok(None),
            Supply::Selection(selection, next, left) => {
                let (first, rows) = (*next, (*left).min(most as u64));
                (*next, *left) = (first.wrapping_add(rows), *left - rows);
                let rows = rows as usize;
                self.maker.batch(rows, |columns| Ok(selection.fill(first, rows, columns).map(|()| rows)?))
            }
        };
        batch.map(Some)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = if self.has_ended { None } else { self.take_rows(self.rows).transpose() };
        match &batch {
            Some(Ok(_)) if self.is_sized_by_host => {}
            Some(Ok(batch)) => self.rows = rows_like(batch),
            _ => self.has_ended = true,
        }
        batch
    }
}

impl RecordBatchReader for Batches {
    fn schema(&self) -> SchemaRef {
        self.maker.schema.clone()
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batches").field(&self.maker.schema).finish()
    }
}
