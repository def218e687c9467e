//! Rows that are computed each time that they are read, and the results of a rule, which are kept.

use std::ops::Range;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use dynadat::arrow::schema::SchemaRef;
use dynadat::arrow::{BatchFunction, Batches};
use dynadat::{EvalError, RowFormat, Table};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::doubling::Doubling;
use crate::program::Program;
use crate::{errors, stream};

/// Ctrl-C is looked for after so many parents have had their children counted, or so many rows have gone through a rule.
const COUNTED_AT_ONCE: u64 = 1 << 22;
const APPLIED_AT_ONCE: usize = 1 << 16;

fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

/// Some columns of a range of a table's top rows or, with no table, of a program's cycles.
#[pyclass(frozen, module = "dynadat._native")]
pub struct Rows {
    program: dynadat::Program,
    table: Option<Table>,
    columns: Vec<String>,
    first: u64,
    count: u64,
    has_dictionaries: bool,
}

impl Rows {
    fn top_rows(&self) -> Range<u64> {
        self.first..self.first.saturating_add(self.count)
    }

    fn batches(&self) -> Result<Batches, EvalError> {
        let columns = borrowed(&self.columns);
        let Some(table) = &self.table else {
            return Ok(Batches::of_selection(self.program.create_selection(&columns)?, self.first, self.count));
        };
        let batches = Batches::of_table(table, &columns, self.top_rows())?;
        if self.has_dictionaries { batches.with_dictionaries() } else { Ok(batches) }
    }

    fn write_head(&self, rows: usize, text: &mut String) -> Result<(), EvalError> {
        let columns = borrowed(&self.columns);
        if let Some(table) = &self.table {
            return table.read(&columns, self.top_rows())?.write_rows(RowFormat::Csv, rows, text).map(drop);
        }
        let rows = self.count.min(rows as u64) as usize;
        self.program.create_selection(&columns)?.write_rows(RowFormat::Csv, self.first, rows, text)
    }
}

#[pymethods]
impl Rows {
    #[new]
    fn new(
        program: &Program,
        table: Option<&str>,
        columns: Vec<String>,
        first: u64,
        count: u64,
        has_dictionaries: bool,
    ) -> PyResult<Self> {
        let table = table.map(|name| program.0.table(name)).transpose().map_err(errors::of_eval)?;
        Ok(Self { program: program.0.clone(), table, columns, first, count, has_dictionaries })
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export(py, Doubling::new(py.detach(|| self.batches()).map_err(errors::of_eval)?))
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export_schema(py, &py.detach(|| self.batches()).map_err(errors::of_eval)?.schema())
    }

    /// The first rows, as CSV.
    fn head(&self, py: Python<'_>, rows: usize) -> PyResult<String> {
        let mut text = String::new();
        py.detach(|| self.write_head(rows, &mut text)).map_err(errors::of_eval)?;
        Ok(text)
    }

    fn count(&self, py: Python<'_>) -> PyResult<u128> {
        let Some(table) = self.table.as_ref().filter(|table| table.parent().is_some()) else {
            return Ok(self.count.into());
        };
        let (mut left, mut rows) = (self.top_rows(), 0);
        while !left.is_empty() {
            let part = left.start..left.end.min(left.start.saturating_add(COUNTED_AT_ONCE));
            left.start = part.end;
            rows += u128::from(py.detach(|| table.count_rows(part)).map_err(errors::of_eval)?);
            py.check_signals()?;
        }
        Ok(rows)
    }
}

#[pyclass(frozen, module = "dynadat._native")]
pub struct Results {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

#[pymethods]
impl Results {
    /// Computes some outputs for each row of a stream.
    #[new]
    fn new(py: Python<'_>, program: &Program, frame: &Bound<'_, PyCapsule>, outputs: Vec<String>) -> PyResult<Self> {
        let mut frame = stream::import(frame)?;
        let (program, columns) = (&program.0, frame.schema());
        let mut function =
            py.detach(|| BatchFunction::new(program, &columns, &borrowed(&outputs))).map_err(errors::of_arrow)?;
        let mut batches = Vec::new();
        while let Some(batch) = py.detach(|| frame.next()) {
            let batch = batch.map_err(errors::of_arrow)?;
            for start in (0..batch.num_rows()).step_by(APPLIED_AT_ONCE) {
                let part = batch.slice(start, APPLIED_AT_ONCE.min(batch.num_rows() - start));
                batches.push(py.detach(|| function.call(&part)).map_err(errors::of_arrow)?);
                py.check_signals()?;
            }
        }
        Ok(Self { schema: function.schema(), batches })
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export(py, RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone()))
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export_schema(py, &self.schema)
    }

    fn count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}
