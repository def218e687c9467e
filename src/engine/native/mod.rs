//! The native tier. Steps are translated to micro-ops, for one of four uses:
//!
//! | Use | Functions | Who calls them |
//! |---|---|---|
//! | `pull` | one for each segment | `State` |
//! | `row` | one for all the steps of a selection | `PreparedRows` |
//! | `call` | the same, of arguments | `Caller` |
//! | `batch` | up to two loops over rows | `PreparedBatch` |
//!
//! Each of those holds a `Prepared`, and keeps true what its code assumes. Nothing else calls emitted code.

pub(super) mod batch;
pub(super) mod call;
pub(super) mod executable;
pub(super) mod generator;
mod guard;
pub(super) mod listing;
mod profilers;
pub(super) mod pull;
pub(super) mod report;
pub(super) mod row;
#[cfg(all(test, any(target_os = "linux", target_os = "macos"), any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests;
mod tile;
mod translate;
pub(super) mod translation;

pub(crate) use generator::obstacle;
pub(crate) use profilers::start_profiling;
