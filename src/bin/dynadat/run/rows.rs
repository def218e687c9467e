//! The rows of one kernel, and of the activations of a traversal.

use std::fmt::Write;
use std::ops::Range;

use dynadat::{RowFormat, Selection, Traversal, drain_emitted_rows};

use super::columns::Block;
use super::schedule::Stream;
use crate::report::{Failure, Outcome};

#[derive(Clone, Copy)]
pub struct RowWriter {
    /// There is none without `--emit`.
    pub format: Option<RowFormat>,
    /// Whether the program calls `emit_row`, whose rows must be collected cycle by cycle.
    pub has_own_rows: bool,
    /// The most cycles that an activation runs.
    pub most_cycles: u64,
}

pub fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

impl RowWriter {
    pub fn header(self, names: &[String], text: &mut String) {
        self.format.iter().for_each(|format| format.write_header(borrowed(names), text));
    }

    /// Drops what `emit_row` gave outside any cycle.
    pub fn drop_own_rows(self) {
        if self.has_own_rows {
            drain_emitted_rows(|_| ());
        }
    }

    /// Runs `count` cycles from `first`, wrapping, and appends their rows if there is a format.
    pub fn cycles(self, selection: &mut Selection, first: u64, count: u64, text: &mut String) -> Outcome {
        if let (Some(format), false) = (self.format, self.has_own_rows) {
            return Ok(selection.write_rows(format, first, count as usize, text)?);
        }
        for cycle in (0..count).map(|offset| first.wrapping_add(offset)) {
            selection.row(cycle).map_err(|error| Failure::of_row(&error, Some(cycle)))?;
            match self.format {
                Some(format) => {
                    drain_emitted_rows(|row| text.extend([row, "\n"]));
                    selection.write_row(format, text);
                }
                None => self.drop_own_rows(),
            }
        }
        Ok(())
    }

    /// Appends the rows of some activations. `path` leads each row that has no format, and names the traversal.
    pub fn activations(
        self,
        traversal: &Traversal,
        body: &Block,
        indices: Range<u64>,
        path: &str,
        stream: &mut Stream,
    ) -> Outcome {
        let names = if let Block::Rows(names) = body { borrowed(names) } else { Vec::new() };
        for index in indices {
            let mut activation = traversal.activation(index)?;
            self.drop_own_rows();
            let cycles = 0..activation.cycle_count().min(self.most_cycles);
            let Block::Bodies(bodies) = body else {
                let mut selection = activation.kernel().select(&names)?;
                stream.rows(cycles, |mut cycles, text| match self.format {
                    Some(_) => self.cycles(&mut selection, cycles.start, cycles.end - cycles.start, text),
                    None => cycles.try_for_each(|cycle| {
                        self.cycles(&mut selection, cycle, 1, text)?;
                        let _ = write!(text, "{path}/{index}/{cycle} ");
                        selection.write_row(RowFormat::Map, text);
                        Ok(())
                    }),
                })?;
                continue;
            };
            for cycle in cycles {
                for (number, inner_body) in bodies.iter().enumerate() {
                    let inner = activation.cycle(cycle).traverse(number)?;
                    // A lone body's header has been written further out.
                    if let Some(names) = inner_body.only_columns().filter(|_| bodies.len() > 1 && !inner.is_empty()) {
                        self.header(names, &mut stream.text);
                    }
                    self.activations(
                        &inner,
                        inner_body,
                        0..inner.len(),
                        &format!("{path}/{index}/{cycle}/{number}"),
                        stream,
                    )?;
                }
            }
        }
        Ok(())
    }
}
