//! The rows of one kernel, and of the activations of a traversal.

use std::fmt::Write;
use std::ops::Range;

use dynadat::{RowFormat, Selection, Traversal, drain_emitted_rows};

use super::columns::{Block, Columns, Shown};
use super::schedule::Stream;
use crate::report::{Failure, Outcome};

impl Columns {
    /// Runs the cycles at these offsets from `start`, and appends their rows. `path` leads a numbered row.
    pub fn write(
        &self,
        selection: &mut Selection,
        start: u64,
        offsets: Range<u64>,
        path: &str,
        text: &mut String,
    ) -> Outcome {
        if let (Shown::As(format), false) = (self.shown, self.has_own_rows) {
            let count = (offsets.end - offsets.start) as usize;
            return Ok(selection.write_rows(format, start + offsets.start, count, text)?);
        }
        // What a const or an outer block gave belongs to no cycle.
        drain_emitted_rows(|_| ());
        for cycle in offsets.map(|offset| start + offset) {
            selection.row(cycle).map_err(|error| Failure::of_row(&error, Some(cycle)))?;
            if self.has_own_rows {
                drain_emitted_rows(|row| text.extend([row, "\n"]));
            }
            match self.shown {
                Shown::Not => {}
                Shown::As(format) => selection.write_row(format, text),
                Shown::Numbered => {
                    _ = write!(text, "{path}/{cycle} ");
                    selection.write_row(RowFormat::Map, text);
                }
            }
        }
        Ok(())
    }
}

/// Appends the rows of some activations, each of which runs at most `most_cycles`. `path` names the traversal.
pub fn write_activations(
    traversal: &Traversal,
    indices: Range<u64>,
    body: &Block,
    most_cycles: u64,
    path: &str,
    stream: &mut Stream,
) -> Outcome {
    let names = if let Block::Rows(columns) = body { columns.names() } else { Vec::new() };
    let mut inner_path = String::new();
    for index in indices {
        let mut activation = traversal.activation(index)?;
        drain_emitted_rows(|_| ());
        let cycles = 0..activation.cycle_count().min(most_cycles);
        match body {
            Block::Rows(columns) => {
                if columns.shown == Shown::Numbered {
                    inner_path = format!("{path}/{index}");
                }
                let mut selection = activation.kernel().select(&names)?;
                stream.rows(cycles, |cycles, text| columns.write(&mut selection, 0, cycles, &inner_path, text))?;
            }
            Block::Bodies(bodies) => {
                for cycle in cycles {
                    for (number, body) in bodies.iter().enumerate() {
                        let inner = activation.cycle(cycle).traverse(number)?;
                        let path = format!("{path}/{index}/{cycle}/{number}");
                        write_activations(&inner, 0..inner.len(), body, most_cycles, &path, stream)?;
                    }
                }
            }
        }
    }
    Ok(())
}
