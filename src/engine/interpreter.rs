//! The oracle: one step at a time, each by its plain Rust body, with nothing fused or run early.

use crate::nodes::Site;
use crate::plan::{Schedule, Segment};
use crate::runtime::{Header, Status};

/// Runs a segment, which on the interpreter is one step.
///
/// # Safety
/// The segment is one of `schedule`'s but the first, `frame` is one of its graph's, and nothing else borrows it.
#[inline(always)]
pub(super) unsafe fn run(schedule: &Schedule, segment: &Segment, frame: *mut Header) -> Status {
    // SAFETY: the caller's promise. Only the first segment is empty.
    unsafe { Site::call(frame, schedule.sites(segment).get_unchecked(0).as_ref()) }
}
