//! Disassembly, for either architecture on any host.

use std::fmt;

use super::Program;
use crate::arch::{Aarch64, X86_64};
use crate::codegen::{Backend, Coordinates, Delivery, Feed, Unit};
use crate::codegen::micro::Dialect;
use crate::plan::{EvalError, EvalErrorKind};

/// An architecture that code can be emitted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64, at the level of [`Options::cpu`](crate::Options::cpu) whatever this machine has.
    X86_64,
    /// AArch64.
    Aarch64,
}

/// A selection's native code. `Display` prints it under the binding and node that each part came from. Addresses are
/// placeholders, so the same program always gives the same text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The number of instructions, cold ones included.
    pub instructions: usize,
    /// The size of the code, without its constants.
    pub bytes: usize,
    text: String,
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{} instructions, {} bytes", self.text, self.instructions, self.bytes)
    }
}

impl Program {
    /// The code that a selection of `names` runs for a row or, with `batch`, to fill columns, while no extern that it
    /// reads is `None`. The program may be on any engine.
    ///
    /// # Errors
    /// If a name is not an output, or a batch of these outputs has no code of its own.
    pub fn disassemble(&self, names: &[&str], architecture: Architecture, batch: bool) -> Result<Listing, EvalError> {
        let refused = |why: &str| EvalError::new(EvalErrorKind::Refused, why);
        let backend: &dyn Backend = match architecture {
            Architecture::X86_64 => X86_64::at(self.options().cpu),
            Architecture::Aarch64 => &Aarch64,
        };
        let (graph, selected) = (self.graph(), self.selected(names)?);
        let (cone, dialect) = (&selected.cone, Dialect { for_listing: true, marks_steps: true, ..backend.dialect() });
        let feed = Feed { coordinates: Coordinates::Cycle, delivery: Delivery::Columns, present: true };
        let (unit, titles) = match (batch, cone.fuses) {
            (false, true) => {
                let unit = Unit::row(graph, cone, Coordinates::Cycle, true, dialect);
                let titles =
                    (0..unit.functions.len()).map(|part| if part == 0 { "row" } else { "row, continued" }.into());
                let titles = titles.collect::<Vec<String>>();
                (unit, titles)
            }
            (false, false) => {
                let schedule = crate::plan::Schedule::new(graph, crate::plan::Fusion::Early);
                let titles = (0..schedule.segments.len()).map(|segment| format!("segment {segment} of the pulls"));
                (Unit::segments(graph, &schedule, dialect), titles.collect())
            }
            (true, fuses) => {
                let batch = fuses.then(|| Unit::batch(graph, cone, feed, backend, dialect)).flatten();
                let (unit, plan) = batch.ok_or_else(|| refused("a batch of these outputs runs a row at a time"))?;
                let wide = plan.wide.map(|(_, rows)| format!("batch, {rows} rows a pass"));
                (unit, wide.into_iter().chain(plan.looping.map(|_| "batch, a row a pass".into())).collect())
            }
        };
        let assembled = backend.assemble(&unit.functions, false).map_err(|why| refused(&why))?;
        let mut listing = Listing { instructions: 0, bytes: 0, text: String::new() };
        let (mut origins, mut shown) = (assembled.origins.iter().peekable(), None);
        let code = backend.disassemble(&assembled.bytes[..assembled.functions.last().map_or(0, |last| last.end)]);
        for (title, range) in titles.iter().zip(&assembled.functions) {
            listing.text += &format!("{title}:\n");
            let place = |offset| code.partition_point(|&(start, _)| start < offset);
            for (offset, text) in &code[place(range.start)..place(range.end)] {
                let origin = std::iter::from_fn(|| origins.next_if(|(start, _)| start <= offset)).last();
                if let Some(&(_, step)) = origin.filter(|&&(_, step)| shown.replace(step) != Some(step)) {
                    listing.text += &match graph.steps.get(step as usize).map(|step| &step.label) {
                        Some(label) => format!("  ; {}: {}\n", label.binding.escape_debug(), label.node),
                        None => "  ; entry, outputs and exit\n".into(),
                    };
                }
                listing.text += &format!("  {offset:5x}  {text}\n");
                listing.instructions += 1;
            }
            listing.bytes += range.len();
        }
        Ok(listing)
    }
}
