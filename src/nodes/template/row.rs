//! The one row writer. Each format is a template over named wires.

use rustc_hash::FxHashSet;

use super::cell::Cell;
use super::insert::identifier;
use super::{Part, Style, Template};
use crate::value::{CsvDialect, Encoding, LogicalType, PortType, ValueRef};

/// How a row is written. Every row ends in one LF.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RowFormat {
    /// Display texts, joined and quoted by the program's [`CsvDialect`].
    Csv,
    /// One compact JSON object. A name that is selected twice appears once.
    JsonLines,
    /// `name=` and the display text, joined by spaces. Nothing is quoted.
    Map,
    /// The display texts with nothing between: for one tile, that tile.
    Text,
    /// One `INSERT INTO "table" ("a", "b") VALUES (…);`, with literals that PostgreSQL, DuckDB and SQLite all read. Dates,
    /// times, bytes and JSON are their text in quotes, and a name that is selected twice appears once. A row that is of no
    /// table goes to one named after the program's file.
    Sql,
}

/// One value of a row.
#[derive(Clone, Copy)]
pub(crate) struct RowColumn<'a> {
    pub name: &'a str,
    pub port: PortType,
    pub logical: Option<LogicalType>,
}

impl RowFormat {
    pub(crate) const COUNT: usize = 5;
    pub(crate) const ALL: [Self; Self::COUNT] = [Self::Csv, Self::JsonLines, Self::Map, Self::Text, Self::Sql];

    /// The template of a row whose wires have these names and types. Only SQL names its `table`.
    pub(crate) fn template(self, columns: &[RowColumn], csv: &CsvDialect, table: &str) -> Template {
        let (mut template, mut seen) = (Template::default(), FxHashSet::default());
        let csv = if columns.len() == 1 { csv.for_lone_cell() } else { csv.clone() };
        let (start, between, end) = match self {
            Self::Csv => ("", csv.delimiter().to_string(), "\n"),
            Self::JsonLines => ("{", ",".into(), "}\n"),
            Self::Map => ("", " ".into(), "\n"),
            Self::Text => ("", String::new(), "\n"),
            Self::Sql if columns.is_empty() => (" DEFAULT VALUES", String::new(), ";\n"),
            Self::Sql => (" VALUES (", ", ".into(), ");\n"),
        };
        if self == Self::Sql {
            template.literal(&insert_into(table, columns));
        }
        template.literal(start);
        for (wire, &RowColumn { name, port, logical }) in columns.iter().enumerate() {
            let hole = |plain, encoding| Part::Hole {
                wire,
                port,
                style: logical.map_or(plain, |logical| Style::logical(logical, encoding)),
            };
            let mut lead = if wire == 0 { String::new() } else { between.clone() };
            let part = match self {
                Self::Csv => Part::Cell(Cell::new(wire, port, logical, csv.clone())),
                Self::JsonLines | Self::Sql if !seen.insert(name) => continue,
                Self::JsonLines => {
                    ValueRef::Str(name).write_json(&mut lead);
                    lead.push(':');
                    hole(Style::Json, Encoding::JsonValue)
                }
                Self::Map => {
                    lead.extend([name, "="]);
                    hole(Style::Display, Encoding::Raw)
                }
                Self::Text => hole(Style::Display, Encoding::Raw),
                Self::Sql => Part::Hole { wire, port, style: Style::Insert(logical) },
            };
            template.literal(&lead);
            template.push(part);
        }
        template.literal(end);
        template
    }

    /// Appends the header line for these columns, if the format has one.
    #[doc(hidden)]
    pub fn write_header<'a>(self, names: impl IntoIterator<Item = &'a str>, csv: &CsvDialect, out: &mut String) {
        if self != Self::Csv {
            return;
        }
        for (place, name) in names.into_iter().enumerate() {
            if place > 0 {
                out.push(csv.delimiter());
            }
            csv.write_cell(name, out);
        }
        out.push('\n');
    }
}

/// All of a statement that comes before its values.
fn insert_into(table: &str, columns: &[RowColumn]) -> String {
    let mut seen = FxHashSet::default();
    let names = columns.iter().filter(|column| seen.insert(column.name)).map(|column| identifier(column.name));
    let names = names.collect::<Vec<_>>().join(", ");
    format!("INSERT INTO {}{}", identifier(table), if names.is_empty() { names } else { format!(" ({names})") })
}
