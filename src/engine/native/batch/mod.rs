//! A batch in native code: stages of emitted loops, and of calls that take a column at a time.
//!
//! `sketch` translates one row, `translate` has that split into stages and makes the `plan`, and `run` takes the host's
//! rows through them, a chunk at a time. `in_place` is a shorter way for the simplest.

mod code;
pub(in crate::engine) mod in_place;
pub(super) mod plan;
pub(in crate::engine) mod run;
mod sketch;
pub(super) mod translate;

pub(in crate::engine) use code::Batch;
pub(in crate::engine) use plan::Delivery;
pub(in crate::engine) use sketch::Request;
