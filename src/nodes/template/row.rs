//! The one row writer. Each format is a template over named wires.

use rustc_hash::FxHashSet;

use super::cell::Cell;
use super::{Part, Style, Template};
use crate::value::{CsvDialect, PortType, ValueRef};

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
}

impl RowFormat {
    pub(crate) const COUNT: usize = 4;
    pub(crate) const ALL: [Self; Self::COUNT] = [Self::Csv, Self::JsonLines, Self::Map, Self::Text];

    /// The template of a row whose wires have these names and types.
    pub(crate) fn template(self, columns: &[(&str, PortType)], csv: &CsvDialect) -> Template {
        let (mut template, mut seen) = (Template::default(), FxHashSet::default());
        let csv = if columns.len() == 1 { csv.for_lone_cell() } else { csv.clone() };
        let (start, between, end) = match self {
            Self::Csv => ("", csv.delimiter().to_string(), "\n"),
            Self::JsonLines => ("{", ",".into(), "}\n"),
            Self::Map => ("", " ".into(), "\n"),
            Self::Text => ("", String::new(), "\n"),
        };
        template.literal(start);
        for (wire, &(name, port)) in columns.iter().enumerate() {
            let mut lead = if wire == 0 { String::new() } else { between.clone() };
            let part = match self {
                Self::Csv => Part::Cell(Cell::new(wire, port, csv.clone())),
                Self::JsonLines if !seen.insert(name) => continue,
                Self::JsonLines => {
                    ValueRef::Str(name).write_json(&mut lead);
                    lead.push(':');
                    Part::Hole { wire, port, style: Style::Json }
                }
                Self::Map => {
                    lead.extend([name, "="]);
                    Part::Hole { wire, port, style: Style::Display }
                }
                Self::Text => Part::Hole { wire, port, style: Style::Display },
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
