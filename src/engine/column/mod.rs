//! The host's columns. Loops read and write a word a row, so a column of words is used where it lies. Any other layout is
//! converted a chunk at a time, in the first-level cache.

mod bitmap;
mod destination;
mod input;
mod lists;
mod output;
mod passed;

pub(crate) use destination::Destination;
pub(super) use destination::Undelivered;
pub use input::InputColumn;
pub(super) use output::Computed;
pub use output::{Column, TextColumn};
pub(crate) use passed::Passed;
#[cfg(feature = "jit")]
pub(super) use {bitmap::GAPS_A_WORD, passed::has_words};
