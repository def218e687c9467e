//! Reads a table as a host does, and as the plain loops that this is defined to equal.

use std::ops::Range;

use crate::kernel::{Program, Selection, Table, TableReader};
use crate::nodes::RowFormat;
use crate::plan::EvalError;
use crate::value::Value;

/// A call reads no more rows, and no more rows of any one ancestor.
const MOST_ROWS: usize = 3000;

/// The selection of each generation's count, and last that of the columns.
struct Loops<'a> {
    selections: Vec<Selection<'static>>,
    coordinates: Vec<u64>,
    format: RowFormat,
    left: usize,
    out: &'a mut String,
}

impl Loops<'_> {
    fn write(&mut self, generation: usize, rows: Range<u64>) -> Result<(), EvalError> {
        for row in rows {
            if self.left == 0 {
                break;
            }
            self.coordinates[generation] = row;
            let selection = &mut self.selections[generation];
            selection.row_at(&self.coordinates).map_err(|error| {
                let table = selection.kernel().program().module().outline().coordinates();
                error.in_table_row(table.zip(self.coordinates[..=generation].iter().copied()))
            })?;
            if generation + 1 < self.coordinates.len() {
                let count = selection.u64(0).unwrap_or(0);
                self.write(generation + 1, 0..count)?;
            } else {
                selection.write_row(self.format, self.out);
                self.left -= 1;
            }
        }
        Ok(())
    }
}

fn by_loops(
    table: &Table,
    names: &[&str],
    top: Range<u64>,
    format: RowFormat,
    out: &mut String,
) -> Result<(), EvalError> {
    let (program, mut selections) = (table.program(), Vec::new());
    let outline = program.module().outline();
    let generations = outline.coordinates().count();
    for count in &outline.outputs()[1..generations] {
        selections.push(program.create_selection(&[count.name])?);
    }
    selections.push(program.create_selection(names)?);
    Loops { selections, coordinates: vec![0; generations], format, left: MOST_ROWS, out }.write(0, top)
}

/// Writes the rows that descend from some of a table's top rows. With no `rows_a_call`, it is the oracle.
pub(super) fn write(
    program: &Program,
    (table, names): (&str, &[&str]),
    (first, count): (u64, u64),
    (format, rows_a_call): (RowFormat, Option<usize>),
    out: &mut String,
) -> Result<(), EvalError> {
    let table = program.table(table)?;
    let first = first % table.top_rows().end.max(1);
    let top = first..first.saturating_add(count.min(MOST_ROWS as u64)).min(table.top_rows().end);
    let mut reader = table.read(names, top.clone())?;
    let Some(rows_a_call) = rows_a_call else { return by_loops(&table, names, top, format, out) };
    loop {
        let rows = rows_a_call.max(1).min(MOST_ROWS - reader.position() as usize);
        if reader.write_rows(format, rows, out)? == 0 {
            return Ok(());
        }
    }
}

/// So many rows are held against what a table says of its columns.
const SAMPLED_ROWS: usize = 40;

/// The first values of a reader's one column, as far as any that fails.
fn sample(mut reader: TableReader) -> Vec<Value> {
    let mut values = vec![Value::Bool(true); SAMPLED_ROWS];
    _ = reader.fill(SAMPLED_ROWS, &mut [values[..].as_mut().into()]);
    values.truncate(reader.position() as usize);
    values
}

/// What is untrue of a column, in a table's first rows: that it is never `None`, or that its codes stand for its strings.
pub(super) fn wrong_description(table: &Table) -> Option<String> {
    let is_pure = !table.program().is_volatile() && !table.program().has_side_channel();
    let top = 0..table.top_rows().end.min(SAMPLED_ROWS as u64);
    for column in table.columns().iter().filter(|column| is_pure && (!column.is_nullable || column.choices.is_some())) {
        let values = sample(table.read(&[&column.name], top.clone()).ok()?);
        if !column.is_nullable && values.contains(&Value::None) {
            return Some(format!("`{}` has a None", column.name));
        }
        let Some(choices) = &column.choices else { continue };
        let string_of = |code: &Value| match code.as_ref().as_u64().and_then(|place| choices.get(place as usize)) {
            Some(string) => Value::from(&**string),
            None => code.clone(),
        };
        if !sample(table.read_coded(&[&column.name], top.clone()).ok()?).iter().map(string_of).eq(values) {
            return Some(format!("the codes of `{}` are not its strings", column.name));
        }
    }
    None
}
