//! What a host holds: programs, kernels, cursors, activations and selections. These are handles over an engine's
//! safe interface, and know nothing of its insides.
//!
//! `interface` comes last: it holds the trait `Kernel`, and each method of another handle that gives one.

#![forbid(unsafe_code)]

mod batch;
mod compiler;
mod cursor;
mod family;
mod formula;
mod instance;
mod interface;
#[cfg(feature = "jit")]
mod listing;
mod program;
mod report;
mod selection;
mod stages;
mod traversal;

pub use compiler::{Compiler, compile};
pub use cursor::CursorSchema;
pub use family::{ActivationBatch, AtMost, Written};
pub use interface::{Extern, Kernel};
#[cfg(feature = "jit")]
pub use listing::Architecture;
pub(crate) use program::Constants;
pub use program::Program;
pub use report::{Execution, Plan, PlannedStep};
pub use selection::Selection;
pub use traversal::{Activation, Traversal};
