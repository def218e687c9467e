//! Reads a table as a host does, and as the plain loops that this is defined to equal.

use std::ops::Range;

use crate::kernel::{Program, Selection, Table};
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

/// A column that is `None` in one of a table's first rows, although the table says that it cannot be.
pub(super) fn wrongly_required(table: &Table) -> Option<String> {
    let is_pure = !table.program().is_volatile() && !table.program().has_side_channel();
    for column in table.columns().iter().filter(|column| is_pure && !column.is_nullable) {
        let mut values = vec![Value::Bool(true); 40];
        let mut reader = table.read(&[&column.name], 0..table.top_rows().end.min(40)).ok()?;
        _ = reader.fill(values.len(), &mut [values[..].as_mut().into()]);
        if values[..reader.position() as usize].contains(&Value::None) {
            return Some(column.name.clone());
        }
    }
    None
}
