//! The one error of a running kernel, and its one message.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::graph::{Graph, Label, Step};
use crate::diagnostic::Position;
use crate::ir::Name;
use crate::nodes::widened;
use crate::nodes::{Site, panic_text};
use crate::runtime::{Cause, Frame, ShortText, Status};
use crate::value::ValueRef;

/// What kind of call went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EvalErrorKind {
    /// A step of the program failed. The kernel stays usable.
    Step,
    /// No input, output, cursor or traversal has that name or index.
    Unknown,
    /// A value, cell or column does not fit where it was given, or the input cannot be written.
    Refused,
    /// A cursor did not resolve, a traversal did not open, or an activation could not be made.
    Traversal,
    /// Emitted code hit a hardware fault or, in checked mode, a wrong bound. The kernel refuses further work.
    Fault,
}

const SHOWN_OPERANDS: usize = 6;

/// Why a call on a kernel failed.
///
/// A step's failure has a fixed size and its own cut-short copy of the operands, so making one allocates nothing, and
/// it outlives the row. Its text is the same on every engine.
#[derive(Clone)]
pub struct EvalError {
    kind: EvalErrorKind,
    cycle: Option<u64>,
    /// The const or shared binding that was being initialized.
    initializing: Option<Name>,
    /// Which row of which table it was.
    table_row: Option<Name>,
    detail: Detail,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "boxing would allocate on the failure path")]
enum Detail {
    Step { label: Label, context: Name, cause: Cause, operands: [ShortText<30>; SHOWN_OPERANDS], count: u32 },
    Fault { label: Option<Label>, context: Name, signal: Cause },
    Named { name: Name, why: Cause },
    Message(Arc<str>),
}

/// A value as messages show it. Nothing here allocates.
pub(super) struct Shown<'a>(pub ValueRef<'a>);

/// Drops what does not fit, since `serde_json` allocates to report an error.
#[cfg(feature = "json")]
struct Unfailing<'a, 'b>(&'a mut fmt::Formatter<'b>);

#[cfg(feature = "json")]
impl fmt::Write for Unfailing<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_str(text).or(Ok(()))
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ValueRef::None => f.write_str("None"),
            ValueRef::U64(n) => f.write_str(itoa::Buffer::new().format(n)),
            ValueRef::I64(n) => n.fmt(f),
            ValueRef::F64(x) => write!(f, "{x:?}"),
            ValueRef::Bool(truth) => truth.fmt(f),
            ValueRef::Str(text) => write!(f, "{text:?}"),
            #[cfg(feature = "json")]
            ValueRef::Json(tree) => fmt::write(&mut Unfailing(f), format_args!("{tree}")),
            // The failure that is being described may be that this panics.
            ValueRef::Ext(value) => catch_unwind(AssertUnwindSafe(|| value.fmt(f)))
                .unwrap_or_else(|payload| panic_text(payload, |_| f.write_str("…"))),
            other => write!(f, "{other:?}"),
        }
    }
}

fn failed_step(graph: &Graph, status: Status) -> &Step {
    &graph.steps[status.step().expect("the status is a step's failure")]
}

impl EvalError {
    fn with(kind: EvalErrorKind, detail: Detail) -> Self {
        Self { kind, cycle: None, initializing: None, table_row: None, detail }
    }

    #[cold]
    pub(crate) fn new(kind: EvalErrorKind, message: impl fmt::Display) -> Self {
        Self::with(kind, Detail::Message(message.to_string().into()))
    }

    #[cold]
    pub(crate) fn refused(why: impl fmt::Display) -> Self {
        Self::new(EvalErrorKind::Refused, why)
    }

    #[cold]
    pub(crate) fn unknown(kind: &str, name: impl fmt::Display) -> Self {
        Self::new(EvalErrorKind::Unknown, format_args!("the program has no {kind} `{name}`"))
    }

    /// Refuses the value of an input or an output. It allocates nothing.
    #[cold]
    pub(crate) fn about(name: &Name, message: &dyn fmt::Display) -> Self {
        let mut why = Cause::EMPTY;
        why.set(message);
        Self::with(EvalErrorKind::Refused, Detail::Named { name: name.clone(), why })
    }

    pub(crate) fn absent(output: &Name) -> Self {
        Self::about(output, &"is None, and that result is no `Option`")
    }

    pub(super) fn of_step(graph: &Graph, frame: &Frame, status: Status, cause: Cause) -> Self {
        let step = failed_step(graph, status);
        let mut operands = [ShortText::EMPTY; SHOWN_OPERANDS];
        for (text, &slot) in operands.iter_mut().zip(step.first_operands()) {
            match frame[slot].as_str().filter(|_| graph.json_texts.binary_search(&slot).is_ok()) {
                Some(json) => text.set(&json),
                None => text.set(&Shown(widened(frame[slot].port(), frame[slot].get()))),
            }
        }
        for ((text, &slot), logical) in
            operands.iter_mut().zip(step.first_operands()).zip(step.site.body.traits.logical_wires)
        {
            if let (Some(logical), ValueRef::I64(stored)) = (logical, frame[slot].get()) {
                text.set(&logical.display(stored));
            }
        }
        let (label, context, count) = (step.label.clone(), graph.context.clone(), step.first_operands().len() as u32);
        Self::with(EvalErrorKind::Step, Detail::Step { label, context, cause, operands, count })
    }

    /// The error that a status stands for.
    ///
    /// # Safety
    /// `frame` is one of `graph`'s.
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn from_status(graph: &Graph, frame: &mut Frame, status: Status) -> Self {
        if status.is_fatal() {
            if status != Status::FAULT {
                frame.header().record_fault(status.step(), "a wrong bound");
            }
            let label = frame.header().faulted_step().map(|step| graph.steps[step].label.clone());
            let detail = Detail::Fault { label, context: graph.context.clone(), signal: frame.header().cause };
            return Self::with(EvalErrorKind::Fault, detail);
        }
        // Inline code only detects a failure. Its cause is written once, in the body.
        let site = &failed_step(graph, status).site;
        // SAFETY: the caller's promise.
        if status.is_unexplained() && unsafe { Site::call(frame.as_ptr(), site) } == Status::OK {
            frame.header().cause.set(&"internal error: native code failed where the node's body does not");
        }
        let cause = frame.header().cause;
        Self::of_step(graph, frame, status, cause)
    }

    pub(crate) fn at_cycle(self, cycle: u64) -> Self {
        Self { cycle: Some(cycle), ..self }
    }

    pub(crate) fn while_initializing(self, binding: &Name) -> Self {
        Self { initializing: Some(binding.clone()), ..self }
    }

    /// `rows` has each table of a lineage with its row, the top one first.
    pub(crate) fn in_table_row<'t>(self, rows: impl Iterator<Item = (&'t str, u64)>) -> Self {
        let rows: Vec<_> = rows.collect();
        let names: Vec<_> = rows.iter().rev().map(|(table, row)| format!("row {row} of `{table}`")).collect();
        Self { cycle: rows.first().map(|&(_, row)| row), table_row: Some(names.join(" in ").into()), ..self }
    }

    /// The cause and the binding, for the message of a step that this failure has made fail.
    pub(crate) fn brief(&self) -> String {
        match &self.detail {
            Detail::Step { label, cause, .. } => format!("{cause}, in `{}`", label.binding),
            _ => self.to_string(),
        }
    }

    /// What kind of call went wrong.
    pub fn kind(&self) -> EvalErrorKind {
        self.kind
    }

    /// The row of a batch that failed: its cycle, or its index where the batch was given coordinates or arguments. In a
    /// table, it is the row of the top ancestor.
    pub fn cycle(&self) -> Option<u64> {
        self.cycle
    }

    fn label(&self) -> Option<&Label> {
        match &self.detail {
            Detail::Step { label, .. } => Some(label),
            Detail::Fault { label, .. } => label.as_ref(),
            Detail::Named { .. } | Detail::Message(_) => None,
        }
    }

    /// The node that failed.
    pub fn node(&self) -> Option<&str> {
        self.label().map(|label| &*label.node)
    }

    /// The binding that the failed step defines or is part of.
    pub fn binding(&self) -> Option<&str> {
        self.label().map(|label| &*label.binding)
    }

    /// The failed step's place in the writer, if the program has positions. It is not part of the message.
    pub fn position(&self) -> Option<Position> {
        self.label()?.position
    }
}

impl fmt::Display for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.initializing.iter().try_for_each(|binding| write!(f, "initializing `{binding}`: "))?;
        self.table_row.iter().try_for_each(|row| write!(f, "{row}: "))?;
        match &self.detail {
            Detail::Fault { label, context, signal } => {
                write!(f, "{signal} in the code for ")?;
                match label {
                    Some(label) => write!(f, "{} in `{}`", label.node, label.binding)?,
                    None => f.write_str("the inputs and outputs")?,
                }
                write!(f, " of {context}, so this kernel refuses further work")
            }
            Detail::Named { name, why } => write!(f, "`{name}` {why}"),
            Detail::Message(text) => f.write_str(text),
            Detail::Step { label: Label { node, binding, secret: Some(secret), .. }, context, cause, .. } => {
                write!(f, "{cause}: {node} of a value from {secret} in `{binding}` of {context}")
            }
            Detail::Step { label, context, cause, operands, count } => {
                write!(f, "{cause}: {}(", label.node)?;
                for (index, operand) in operands.iter().take(*count as usize).enumerate() {
                    write!(f, "{}{operand}", if index == 0 { "" } else { ", " })?;
                }
                f.write_str(if *count as usize > SHOWN_OPERANDS { ", …" } else { "" })?;
                write!(f, ") in `{}` of {context}", label.binding)
            }
        }
    }
}

impl fmt::Debug for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EvalError({:?}: {self})", self.kind)
    }
}

impl std::error::Error for EvalError {}
