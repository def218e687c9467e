//! The same bodies as the interpreter's, compiled for their types, reading straight from slots.

use crate::nodes::Site;
use crate::plan::{Schedule, Segment};
use crate::runtime::{Header, Status};

/// Runs a segment's steps in turn, up to the first that fails.
///
/// # Safety
/// The segment is one of `schedule`'s, `frame` is one of its graph's, and nothing else borrows it.
#[inline(always)]
pub(super) unsafe fn run(schedule: &Schedule, segment: &Segment, frame: *mut Header) -> Status {
    // SAFETY: the caller's promise.
    for site in unsafe { schedule.sites(segment) } {
        // SAFETY: the caller's promise; the schedule keeps the graph that holds the site.
        let status = unsafe { Site::call(frame, site.as_ref()) };
        if status != Status::OK {
            return status;
        }
    }
    Status::OK
}
