//! What the batches of closures and of native code share. Both take a chunk of rows through a list of stages, and pass
//! values between them in columns.
//!
//! All stages run ahead of the rows' turn, so none may show. If one finds that a row fails, the chunk is *replayed* a
//! row at a time, which delivers the rows before it and finds the interpreter's failure. A step with an effect cannot be
//! replayed, so it runs only once all that can fail ahead of it has passed.

mod block;
mod closures;
mod ending;
mod step;

#[cfg(feature = "jit")]
pub(super) use block::ColumnBlock;
pub(super) use block::{Scratch, StackRoom};
pub(super) use closures::{ClosureBatch, ClosureRun};
pub(super) use ending::Ending;
#[cfg(feature = "jit")]
pub(super) use step::{ColumnStep, WirePlace};
