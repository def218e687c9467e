//! A selection's code for people: as micro-ops, or disassembled, for either architecture on any host. Addresses are
//! placeholders, so the same program always gives the same text, and the code is never run.

#[cfg(feature = "disasm")]
use std::fmt;
use std::fmt::Write;

use super::translation::{Purpose, Translation};
use super::{batch, pull, report};
use crate::codegen::Backend;
use crate::codegen::micro::Dialect;
#[cfg(feature = "disasm")]
use crate::codegen::{Annotation, Assembled};
use crate::engine::outputs::Outputs;
use crate::plan::{Fusion, Schedule};
#[cfg(feature = "disasm")]
use crate::runtime::StepId;

/// What a listing is of.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub backend: &'static dyn Backend,
    /// The loops that fill columns, in place of a row.
    pub batch: bool,
    pub checked: bool,
}

fn title(place: usize, purpose: Purpose) -> String {
    match purpose {
        Purpose::Pull(_) => format!("segment {place} of the pulls"),
        Purpose::Row if place == 0 => "row".into(),
        Purpose::Row => "row, continued".into(),
        Purpose::Call => "call".into(),
        Purpose::WideLoop { rows_a_pass } => format!("batch, {rows_a_pass} rows a pass"),
        Purpose::RowLoop => "batch, a row a pass".into(),
        Purpose::RareLoop => "batch, the rare rows".into(),
    }
}

impl Outputs {
    /// For a batch it gives the plan too, since the code does not show its column calls.
    fn translate(&self, Subject { backend, batch, checked }: Subject) -> Result<(Translation, String), String> {
        let (graph, cone) = (&self.graph, &self.cone);
        let dialect = Dialect { for_listing: true, marks_steps: true, checked, ..backend.dialect() };
        let mut plan_text = String::new();
        let translation = if batch {
            let loops = batch::translate::translate(self.request(None, self.usual_variant()), backend, dialect);
            let (translation, plan) =
                loops.map_err(|why| format!("a batch of these outputs runs a row at a time, since {why}"))?;
            plan_text = format!("batch: {}", report::batch(self, &plan));
            translation
        } else if cone.obstacle.is_none() {
            self.translate_row(self.usual_variant(), dialect)
        } else {
            pull::translate(&Schedule::new(graph.clone(), Fusion::Early), dialect)
        };
        for function in &translation.functions {
            function.verify().map_err(|fault| format!("internal error: a micro-op breaks a rule: {fault}"))?;
        }
        Ok((translation, plan_text))
    }

    pub fn micro_ops(&self, subject: Subject) -> Result<String, String> {
        let (Translation { functions, purposes, .. }, mut text) = self.translate(subject)?;
        for (place, (function, purpose)) in functions.iter().zip(purposes).enumerate() {
            _ = write!(text, "{}:\n{}", title(place, purpose), function.text(|step| self.graph.heading(step)));
        }
        Ok(text)
    }
}

/// A selection's native code. `Display` prints it under the binding and node that each part came from. Addresses are
/// placeholders, so the same program always gives the same text.
#[cfg(feature = "disasm")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The number of instructions, cold ones included.
    pub instructions: usize,
    /// The size of the code, without its constants.
    pub bytes: usize,
    plain: String,
    annotated: String,
}

#[cfg(feature = "disasm")]
impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{} instructions, {} bytes", self.plain, self.instructions, self.bytes)
    }
}

#[cfg(feature = "disasm")]
impl Listing {
    /// The same code for an engine's author. Each instruction stands under its micro-op, beside the line of the
    /// template that emitted it, and each call says what it calls. Then come each step's count of instructions, the
    /// constant pool, and the steps that only externs reach.
    pub fn annotated(&self) -> String {
        format!("{}{} instructions, {} bytes\n", self.annotated, self.instructions, self.bytes)
    }

    fn line(&mut self, line: fmt::Arguments) {
        _ = writeln!(self.plain, "{line}");
        _ = writeln!(self.annotated, "{line}");
    }
}

/// The last of `marks` at or before `offset`. They are in order of offset.
#[cfg(feature = "disasm")]
fn mark_at<T: Copy>(marks: &[(usize, T)], offset: usize) -> Option<(usize, T)> {
    marks[..marks.partition_point(|&(start, _)| start <= offset)].last().copied()
}

#[cfg(feature = "disasm")]
impl Outputs {
    pub fn disassemble(&self, subject: Subject) -> Result<Listing, String> {
        let (translation, _) = self.translate(subject)?;
        let assembled = subject.backend.assemble(&translation.functions, false)?;
        let Assembled { bytes, functions, origins, annotations, templates, .. } = &assembled;
        let code = subject.backend.disassemble(&bytes[..functions.last().map_or(0, |last| last.end)]);
        let (mut listing, mut shown_step, mut shown_annotation) = (Listing::default(), None, None);
        let mut counts = std::collections::BTreeMap::<Option<StepId>, usize>::new();
        for (place, range) in functions.iter().enumerate() {
            listing.line(format_args!("{}:", title(place, translation.purposes[place])));
            let first_at = |offset| code.partition_point(|&(start, _)| start < offset);
            for (offset, instruction) in &code[first_at(range.start)..first_at(range.end)] {
                let step = mark_at(origins, *offset).and_then(|(_, step)| step);
                if shown_step.replace(step) != Some(step) {
                    listing.line(format_args!("  ; {}", self.graph.heading(step)));
                }
                if let Some((start, annotation)) = mark_at(annotations, *offset)
                    && shown_annotation.replace(start) != Some(start)
                {
                    _ = writeln!(listing.annotated, "    ; {}", self.annotation(&translation, place, annotation));
                }
                let template =
                    mark_at(templates, *offset).map_or(String::new(), |(_, at)| format!("{}:{}", at.file(), at.line()));
                _ = writeln!(listing.plain, "  {offset:5x}  {instruction}");
                _ = writeln!(listing.annotated, "  {offset:5x}  {instruction:48} {template}");
                *counts.entry(step).or_default() += 1;
                listing.instructions += 1;
            }
            listing.bytes += range.len();
        }
        listing.annotated += "instructions of each step:\n";
        for (step, count) in counts {
            _ = writeln!(listing.annotated, "  {count:5}  {}", self.graph.heading(step));
        }
        listing.annotated += &self.appendix(&assembled);
        Ok(listing)
    }

    fn annotation(&self, translation: &Translation, function: usize, annotation: Annotation) -> String {
        let function = &translation.functions[function];
        match annotation {
            Annotation::Entry => "entry".into(),
            Annotation::Exit => "exit".into(),
            Annotation::Stub(id) => format!("the stub of {}", function.instruction_text(id)),
            Annotation::MicroOp(id) => {
                let callee =
                    function.callees.iter().flatten().find(|&&(call, _)| call == id).map(|&(_, callee)| callee);
                let node = function.origin(id).map_or("the outputs", |step| &self.graph.steps[step].label.node);
                let callee = callee.map_or(String::new(), |callee| format!(" (calls {callee}, for {node})"));
                function.instruction_text(id) + &callee
            }
        }
    }

    /// The constant pool, and the steps that are settled ahead of the code.
    fn appendix(&self, assembled: &Assembled) -> String {
        let mut text = String::new();
        if !assembled.pool.is_empty() {
            text += "constant pool:\n";
        }
        for (offset, words) in &assembled.pool {
            let words: Vec<_> = words.iter().map(|word| format!("{word:#018x}")).collect();
            _ = writeln!(text, "  {offset:5x}  {}", words.join(" "));
        }
        let settled = self.cone.upstream(&self.graph).steps;
        if !settled.is_empty() {
            text += "run when an extern is written, and not in this code:\n";
        }
        for step in settled {
            _ = writeln!(text, "         {}", self.graph.heading(Some(step)));
        }
        text
    }
}
