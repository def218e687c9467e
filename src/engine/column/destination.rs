//! Where a batch's rows go: to the host's columns, or to text.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::output::Column;
use crate::nodes::{Arguments, RowFormat, Template, panic_text};
use crate::plan::EvalError;

/// Where a batch's rows go.
pub(crate) enum Destination<'a, 'c> {
    Columns(&'a mut [Column<'c>]),
    Text(RowFormat, &'a mut String),
}

#[allow(clippy::large_enum_variant, reason = "boxing would allocate on the failure path")]
pub(in crate::engine) enum Undelivered {
    /// The output at this place is `None`, and its column has no mask to say so.
    Unmasked {
        place: usize,
    },
    Failed(EvalError),
}

impl Destination<'_, '_> {
    pub(in crate::engine) fn format(&self) -> Option<RowFormat> {
        if let Self::Text(format, _) = self { Some(*format) } else { None }
    }

    /// Drops the rows from `row` on, in the columns that grow.
    pub(in crate::engine) fn truncate(&mut self, row: usize) {
        let Self::Columns(columns) = self else { return };
        for column in columns.iter_mut() {
            column.truncate(row);
        }
    }

    /// Delivers the next row from its slots, whole or not at all. `template` is that of the format.
    pub(in crate::engine) fn deliver(
        &mut self,
        row: usize,
        outputs: Arguments,
        template: Option<&Template>,
    ) -> Result<(), Undelivered> {
        match self {
            Self::Text(_, out) => {
                // A host's value writes its own text, and may panic.
                let (start, template) = (out.len(), template.expect("text has a template"));
                catch_unwind(AssertUnwindSafe(|| template.render(outputs, out))).map_err(|payload| {
                    out.truncate(start);
                    let refused = |text: &str| EvalError::refused(format_args!("writing a row panicked: {text}"));
                    Undelivered::Failed(panic_text(payload, refused))
                })
            }
            Self::Columns(columns) => {
                let slots = || (0..).map_while(|place| outputs.slot(place));
                if let Some(place) =
                    slots().zip(&**columns).position(|(slot, column)| slot.none && !column.takes_none())
                {
                    return Err(Undelivered::Unmasked { place });
                }
                for (slot, column) in slots().zip(&mut **columns) {
                    column.put(row, slot);
                }
                Ok(())
            }
        }
    }
}
