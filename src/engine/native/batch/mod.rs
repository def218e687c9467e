//! A batch is up to two emitted loops. The *wide* one takes the pure numeric steps through lanes, and leaves columns.
//! The other takes a row at a time through what is left. Either may have nothing to do.
//!
//! `stages` says which step goes where and why, `translate` makes the loops and completes the `plan`, and `run` feeds
//! them the host's columns by that plan.

mod code;
pub(super) mod plan;
pub(in crate::engine) mod run;
mod stages;
pub(super) mod translate;

pub(in crate::engine) use code::Batch;
pub(in crate::engine) use plan::Delivery;
