//! Functions: a selection whose rows differ in any inputs, which a host passes as arguments or as columns.

mod caller;
mod entry;
mod fields;
mod packed;
mod typed;
mod untyped;

pub(crate) use caller::Caller;
pub use fields::{Fields, InputColumns, OutputColumns};
pub(crate) use packed::PackedCaller;
pub(crate) use typed::TypedCaller;
pub use untyped::CallResults;
pub(crate) use untyped::UntypedCaller;
