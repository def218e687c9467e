//! All that emitted code and Rust must agree on: a kernel's frame, its slots, its jump buffer, and the status that
//! running steps ends with. Also the locks that are safe across a `fork`.

mod chunk;
#[cfg(all(feature = "jit", unix))]
mod fork;
mod frame;
mod index;
mod short_text;
mod slot;
mod status;
mod sync;

pub(crate) use chunk::{ChunkShape, OwnColumn};
#[cfg(feature = "jit")]
pub(crate) use frame::JUMP_WORDS;
pub(crate) use frame::{Dialogue, FLOATS_IN_REGISTERS, Frame, Header, WORDS_IN_REGISTERS, Watch};
pub(crate) use index::{Ids, InputId, Per, SegmentId, SlotId, StepId, past_the_end};
pub(crate) use short_text::{Cause, ShortText};
pub(crate) use slot::Slot;
pub(crate) use status::Status;
pub(crate) use sync::{Lazy, Locked, Once};
