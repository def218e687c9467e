//! The three tiers, and all the state that they run on. Everything here is safe to call: each type keeps, in private
//! fields, what the `unsafe` code beside it needs.
//!
//! | Type | Is |
//! |---|---|
//! | [`Runner`] | one function on one engine, shared by every kernel |
//! | [`State`] | one kernel's frame and currency, with its pulls |
//! | [`Outputs`] | what every selection of the same outputs shares, their code included |
//! | [`Session`] | one selection: its rows and batches over a state |
//! | [`Caller`] | one function: a session whose inputs come as arguments |

mod ahead;
mod batch;
mod cell;
mod closures;
mod column;
mod feed;
mod field;
mod function;
mod gathered;
mod interpreter;
#[cfg(feature = "jit")]
mod native;
mod outputs;
mod prepared;
mod runner;
mod selections;
mod session;
mod signature;
mod state;
mod tier;

pub use cell::SharedCell;
pub(crate) use cell::coerced;
pub(crate) use column::Destination;
pub use column::{Column, InputColumn, TextColumn};
pub(crate) use feed::{At, BatchRows};
pub use field::Field;
pub(crate) use field::FieldType;
pub use function::{CallResults, Fields, InputColumns, OutputColumns};
pub(crate) use function::{Caller, PackedCaller, TypedCaller, UntypedCaller};
pub(crate) use gathered::{Gathered, GatheredColumn};
#[cfg(feature = "disasm")]
pub use native::listing::Listing;
#[cfg(feature = "jit")]
pub(crate) use native::listing::Subject;
#[cfg(feature = "jit")]
pub(crate) use native::{obstacle as native_obstacle, start_profiling};
pub(crate) use prepared::{Holder, Hosted};
pub(crate) use runner::Runner;
pub(crate) use selections::UsedSelections;
pub(crate) use session::{Session, Stopped};
pub(crate) use signature::Signature;
pub(crate) use state::State;
pub use tier::Engine;

/// Why native code cannot run here.
#[cfg(not(feature = "jit"))]
pub(crate) fn native_obstacle() -> Option<String> {
    Some("dynadat was built without its `jit` feature".into())
}
