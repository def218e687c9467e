//! Compiles Polydat programs to native code, closures or an interpreter, with identical values.

mod diagnostic;
mod ir;
mod micro;
mod nodes;
mod lower;
mod syntax;
mod traversal;
mod value;

pub use diagnostic::{BuildError, Class, Code, Diagnostic, Event, EventKind, Limits, Position};
pub use ir::{Declaration, Form, LoadOptions, Module, Origin, Outline};
pub use nodes::{
    Argument, Arguments, Body, Call, Function, Node, Outcome, Purity, Registry, Results, Returned, Target, Writer,
};
pub use lower::Options;
pub use value::{Extension, Partition, PartitionError, PartitionList, PortType, Value, ValueRef};
