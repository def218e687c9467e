//! Compiles Polydat programs to native code, closures or an interpreter, with identical values.

mod diagnostic;
mod ir;
mod syntax;
mod traversal;
mod value;

pub use diagnostic::{BuildError, Class, Code, Diagnostic, Event, EventKind, Limits, Position};
pub use value::{Extension, Partition, PartitionError, PartitionList, PortType, Value, ValueRef};
