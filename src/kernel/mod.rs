//! What a host holds: programs, kernels, cursors, activations, selections and functions. These are handles over an engine's
//! safe interface, and know nothing of its insides.
//!
//! `interface` holds the trait `Kernel`, and each method of an earlier handle that gives one. Only `function` comes after it.

#![deny(unsafe_code)]

mod batch;
mod compiler;
mod costs;
mod cursor;
mod family;
mod formula;
mod function;
mod instance;
mod interface;
#[cfg(feature = "jit")]
mod listing;
mod names;
mod parameters;
mod parts;
mod program;
mod report;
mod selection;
mod stages;
mod table;
mod traversal;

pub use compiler::{Compiler, compile};
pub use costs::Costs;
pub use cursor::CursorSchema;
pub use family::{ActivationBatch, AtMost, Written};
pub use function::{PackedFunction, TypedFunction, UntypedFunction};
pub use interface::{Extern, Kernel};
#[cfg(feature = "jit")]
pub use listing::Architecture;
pub(crate) use program::Constants;
pub use program::Program;
pub use report::{Execution, Plan, PlannedStep};
pub use selection::Selection;
pub use table::{ForeignKey, Table, TableColumn, TableReader};
pub use traversal::{Activation, Traversal};
