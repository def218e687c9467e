//! The row writers. Each format is a template over a selection's outputs.

use rustc_hash::FxHashSet;

use super::Selection;
use super::selection::Selected;
use crate::nodes::{Part, Style, Template};
use crate::value::{write_csv_cell, write_json_escaped};

/// How a row is written. Every row ends in one LF.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RowFormat {
    /// Display texts joined by commas, and quoted where they hold a comma, a quote or a line break.
    Csv,
    /// One compact JSON object. A name that is selected twice appears once.
    JsonLines,
    /// `name=` and the display text, joined by spaces. Nothing is quoted.
    Map,
    /// The display texts with nothing between: for one tile, that tile.
    Text,
}

impl RowFormat {
    pub(super) const COUNT: usize = 4;

    /// Appends the header line for these columns, if the format has one.
    #[doc(hidden)]
    pub fn write_header<'a>(self, names: impl IntoIterator<Item = &'a str>, out: &mut String) {
        if self == Self::Csv {
            for (place, name) in names.into_iter().enumerate() {
                out.push_str(if place == 0 { "" } else { "," });
                write_csv_cell(name, out);
            }
            out.push('\n');
        }
    }
}

impl Selected {
    pub fn template(&self, format: RowFormat) -> &Template {
        self.templates[format as usize].get_or_init(|| {
            let (mut template, mut seen) = (Template::default(), FxHashSet::default());
            let (start, between, end, style) = match format {
                RowFormat::Csv => ("", ",", "\n", Style::Cell { alone: self.names.len() == 1 }),
                RowFormat::JsonLines => ("{", ",", "}\n", Style::Json),
                RowFormat::Map => ("", " ", "\n", Style::Display),
                RowFormat::Text => ("", "", "\n", Style::Display),
            };
            template.literal(start);
            for (wire, (name, &port)) in self.names.iter().zip(&self.ports).enumerate() {
                let mut lead = String::from(if wire == 0 { "" } else { between });
                match format {
                    RowFormat::JsonLines if !seen.insert(name) => continue,
                    RowFormat::JsonLines => {
                        lead.push('"');
                        write_json_escaped(name, &mut lead);
                        lead.push_str("\":");
                    }
                    RowFormat::Map => lead.extend([name, "="]),
                    RowFormat::Csv | RowFormat::Text => {}
                }
                template.literal(&lead);
                template.push(Part::Hole { wire, port, style });
            }
            template.literal(end);
            template
        })
    }
}

impl Selection<'_> {
    /// Appends the header line, for a format that has one.
    pub fn write_header(&self, format: RowFormat, out: &mut String) {
        format.write_header(self.names(), out);
    }

    /// Appends the row that was computed last.
    pub fn write_row(&self, format: RowFormat, out: &mut String) {
        self.selected.template(format).render(self.outputs(), out);
    }
}
