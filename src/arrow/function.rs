//! A program as a function from one record batch to another.

use std::fmt;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt64Array, new_empty_array};
use arrow_schema::{ArrowError, Schema, SchemaRef};

use super::arguments::{borrowed, converted, in_column};
use super::results::{BatchMaker, Wanted};
use crate::diagnostic::nearest;
use crate::kernel::{Program, UntypedFunction};
use crate::plan::EvalError;
use crate::value::{LogicalType, PortType, Value};

/// Any other coordinate may be a name that was mistyped, and so needs a column.
const COUNTED: [&str; 2] = ["cycle", "row"];

#[derive(Clone)]
struct Fed {
    name: String,
    port: PortType,
    logical_type: Option<LogicalType>,
    /// If not, it is the number of the row.
    has_column: bool,
}

/// Some of a program's outputs, as a function of the columns that have the names of its inputs.
///
/// A column of another type than its input's is converted if no value changes, and is otherwise refused. An extern with no
/// column keeps its default, and a coordinate named `cycle` or `row` counts the rows of all calls, from 0. It is `Send`.
///
/// ```
/// use std::sync::Arc;
///
/// use dynadat::arrow::BatchFunction;
/// use dynadat::arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
///
/// let program = dynadat::compile("extern count: u64\ntotal := count * 2.5")?.into_program();
/// let orders = RecordBatch::try_from_iter([("count", Arc::new(Int64Array::from(vec![2, 4])) as ArrayRef)])?;
/// let totals = BatchFunction::new(&program, orders.schema_ref(), &["total"])?.call(&orders)?;
/// assert_eq!(totals["total"].as_ref(), &Float64Array::from(vec![5.0, 10.0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct BatchFunction {
    function: UntypedFunction,
    inputs: Vec<Fed>,
    maker: BatchMaker,
    rows: u64,
}

fn column_of(schema: &Schema, name: &str) -> Result<usize, ArrowError> {
    let names = || schema.fields().iter().map(|field| field.name().as_str());
    let mut places = names().enumerate().filter(|&(_, found)| found == name);
    let message = match (places.next(), places.next(), nearest(name, names())) {
        (Some((place, _)), None, _) => return Ok(place),
        (Some(_), Some(_), _) => format!("two columns are named `{name}`"),
        (None, _, Some(near)) => format!("the input `{name}` has no column; is it `{near}`?"),
        (None, _, None) => format!("the input `{name}` has no column; add one, or give the input a default"),
    };
    Err(ArrowError::SchemaError(message))
}

impl BatchFunction {
    /// For batches that have these columns.
    ///
    /// # Errors
    /// If an output is unknown, a column's type does not fit its input, or an extern has neither a column nor a default.
    pub fn new(program: &Program, columns: &Schema, outputs: &[&str]) -> Result<Self, ArrowError> {
        let kernel = program.create_kernel()?;
        // A column that differs only in letter case is meant, and a default must not hide that.
        let is_meant = |name: &str| columns.fields().iter().any(|field| field.name().eq_ignore_ascii_case(name));
        let fed = |name: &str, port, has_column| {
            let logical_type = kernel.output_logical_type(name);
            Fed { name: name.into(), port, logical_type, has_column }
        };
        let coordinates = program.module().outline().coordinates();
        let mut inputs: Vec<_> =
            coordinates.map(|name| fed(name, PortType::U64, is_meant(name) || !COUNTED.contains(&name))).collect();
        for each in kernel.externs() {
            if is_meant(each.name) || *each.default == Value::None {
                inputs.push(fed(each.name, each.port, true));
            }
        }
        if inputs.is_empty() {
            return Err(ArrowError::SchemaError("no column has the name of an input".into()));
        }
        for input in inputs.iter().filter(|input| input.has_column) {
            input.argument(&new_empty_array(columns.field(column_of(columns, &input.name)?).data_type()), 0)?;
        }
        let names: Vec<_> = inputs.iter().map(|input| &*input.name).collect();
        let function = program.untyped_function(&names, outputs)?;
        let results = outputs.iter().zip(function.output_types());
        let wanted = results.map(|(name, port)| Wanted::new(name, port, kernel.output_logical_type(name))).collect();
        Ok(Self { function, inputs, maker: BatchMaker::new(wanted), rows: 0 })
    }

    /// That of its results.
    pub fn schema(&self) -> SchemaRef {
        self.maker.schema.clone()
    }

    /// Computes the outputs for each row.
    ///
    /// # Errors
    /// If a column is missing, or holds a value that its input cannot. A row that fails gives an
    /// [`ArrowError::ExternalError`] that holds the [`EvalError`], whose cycle counts the rows of all calls.
    pub fn call(&mut self, batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
        let (first_row, rows) = (self.rows, batch.num_rows());
        self.rows += rows as u64;
        let numbers = || Arc::new(UInt64Array::from_iter_values(first_row..first_row + rows as u64)) as ArrayRef;
        let mut arrays = Vec::new();
        for input in &self.inputs {
            arrays.push(match input.has_column {
                true => input.argument(batch.column(column_of(batch.schema_ref(), &input.name)?), first_row)?,
                false => numbers(),
            });
        }
        let mut arguments = Vec::new();
        for (input, array) in self.inputs.iter().zip(&arrays) {
            arguments.push(borrowed(array).map_err(|why| in_column(&input.name, &why))?);
        }
        let among_all = |error: EvalError| match error.cycle() {
            Some(row) => error.at_cycle(first_row + row),
            None => error,
        };
        self.maker.batch(rows, |results| {
            Ok(self.function.call_columns(&arguments[..], results).map(|()| rows).map_err(among_all)?)
        })
    }
}

impl Fed {
    fn argument(&self, array: &ArrayRef, first_row: u64) -> Result<ArrayRef, ArrowError> {
        converted(array, self.port, self.logical_type, first_row).map_err(|why| in_column(&self.name, &why))
    }
}

impl fmt::Debug for BatchFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchFunction").field(&self.function).finish()
    }
}
