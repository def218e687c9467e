//! Compiles Polydat programs to native code, closures or an interpreter, with identical values.

mod diagnostic;
mod ir;
mod lower;
mod micro;
mod nodes;
mod syntax;
mod traversal;
mod value;

pub use diagnostic::{BuildError, Class, Code, Diagnostic, Event, EventKind, Limits, Position};
pub use ir::{Assembler, Declaration, Form, LoadOptions, Module, Origin, Outline, WireId};
pub use lower::Options;
pub use nodes::{
    Argument, Arguments, Body, Call, Function, LogLevel, Node, Outcome, Purity, Registry, Results, Returned, Target,
    Writer, drain_emitted_rows, set_log_sink,
};
pub use syntax::scaled_integer;
pub use value::{Extension, Partition, PartitionError, PartitionList, PortType, Value, ValueRef};
