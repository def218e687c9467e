//! A selection's outputs as rows of text.

use super::Selection;
use super::selection::Selected;
pub use crate::nodes::RowFormat;
use crate::nodes::Template;

impl Selected {
    pub fn template(&self, format: RowFormat) -> &Template {
        self.templates[format as usize].get_or_init(|| {
            let columns: Vec<_> = self.names.iter().zip(&self.ports).map(|(name, &port)| (&**name, port)).collect();
            format.template(&columns, &self.csv)
        })
    }
}

impl Selection<'_> {
    /// Appends the header line, for a format that has one.
    pub fn write_header(&self, format: RowFormat, out: &mut String) {
        format.write_header(self.names(), &self.selected.csv, out);
    }

    /// Appends the row that was computed last.
    pub fn write_row(&self, format: RowFormat, out: &mut String) {
        self.selected.template(format).render(self.outputs(), out);
    }
}
