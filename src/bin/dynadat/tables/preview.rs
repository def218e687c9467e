//! `preview`: the first rows of each table, aligned for reading.

use clap::Args;
use dynadat::{LogicalType, RowFormat, Table, TableColumn, Value};

use super::Tables;
use crate::arguments::Tuning;
use crate::report::{Failure, Outcome, print};

/// A longer value is cut short.
const WIDEST: usize = 44;

#[derive(Args)]
pub struct Preview {
    #[command(flatten)]
    tables: Tables,
    /// How many rows of each table to show
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u16))]
    rows: u16,
    #[command(flatten)]
    tuning: Tuning,
}

/// A value's text on one line, with nothing that a terminal would act on.
fn shown(text: &str) -> String {
    let mut shown = String::new();
    for (place, character) in text.chars().enumerate() {
        match character {
            _ if place == WIDEST => return shown + "…",
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// A column's name, and then its first values.
fn cells(table: &Table, column: &TableColumn, rows: usize) -> Outcome<Vec<String>> {
    let mut reader = table.read(&[&column.name], table.top_rows())?;
    let mut values = vec![Value::None; rows];
    let rows = reader.fill(rows, &mut [values[..].as_mut().into()]).map_err(Failure::of_table_row)?;
    reader.restart(table.top_rows())?;
    let mut cells = vec![shown(&column.name)];
    for value in &values[..rows] {
        let mut text = String::new();
        reader.write_rows(RowFormat::Text, 1, &mut text).map_err(Failure::of_table_row)?;
        cells.push(if *value == Value::None { "NULL".into() } else { shown(text.strip_suffix('\n').unwrap_or(&text)) });
    }
    Ok(cells)
}

fn aligned(table: &Table, rows: usize) -> Outcome<String> {
    let mut lines = Vec::new();
    for column in table.columns() {
        let cells = cells(table, column, rows)?;
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let is_number = match column.logical_type {
            Some(logical) => matches!(logical, LogicalType::Decimal { .. }),
            None => column.port <= dynadat::PortType::F64,
        };
        lines.resize(cells.len(), String::new());
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &if is_number { format!("  {cell:>width$}") } else { format!("  {cell:width$}") };
        }
    }
    let size = match table.parent() {
        Some(parent) => format!("in {parent}"),
        None => format!("{} rows", indicatif::HumanCount(table.top_rows().end)),
    };
    Ok(lines.iter().fold(format!("{} ({size})\n", table.name()), |text, line| text + line.trim_end() + "\n"))
}

pub fn preview(arguments: &Preview) -> Outcome {
    let program = arguments.tables.load()?.program(&arguments.tuning)?;
    for (place, table) in arguments.tables.chosen(&program)?.iter().enumerate() {
        print(format!("{}{}", if place == 0 { "" } else { "\n" }, aligned(table, arguments.rows.into())?))?;
    }
    Ok(())
}
