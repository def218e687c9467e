//! Compiles Polydat programs to native code, closures or an interpreter, with identical values.

#[cfg(feature = "jit")]
mod arch;
mod diagnostic;
mod engine;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod ir;
#[cfg(feature = "jit")]
mod jit;
mod kernel;
mod lower;
mod micro;
mod nodes;
mod plan;
mod syntax;
mod traversal;
mod value;

pub use diagnostic::{BuildError, Class, Code, Diagnostic, Event, EventKind, Limits, Position};
pub use engine::Engine;
pub use ir::{Assembler, Declaration, Form, LoadOptions, Module, Origin, Outline, WireId};
#[cfg(all(feature = "jit", target_os = "linux"))]
pub use jit::fault::install_fault_handler;
pub use kernel::{
    Activation, Column, Compiler, CursorSchema, Execution, Extern, Kernel, Plan, PlannedStep, Program, RowFormat,
    Selection, SharedCell, TextColumn, Traversal, compile,
};
#[cfg(feature = "disasm")]
pub use kernel::{Architecture, Listing};
pub use lower::{Cpu, Options, Provenance};
pub use nodes::{
    Argument, Arguments, Body, Call, Function, LogLevel, Node, Outcome, Purity, Registry, Results, Returned, Target,
    Writer, drain_emitted_rows, set_log_sink,
};
pub use plan::{EvalError, EvalErrorKind};
pub use syntax::scaled_integer;
pub use value::{Extension, Partition, PartitionError, PartitionList, PortType, Value, ValueRef};
