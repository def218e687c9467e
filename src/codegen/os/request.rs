//! What the engine says of code that it wants mapped, on any system.

use std::ops::Range;

use smallvec::SmallVec;

use crate::runtime::{Header, Status};

/// An emitted function. Only a row's reads its second argument.
pub(crate) type Entry = unsafe extern "C" fn(*mut Header, u64) -> Status;

/// Whether other code may be put in the same pages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Neighbours {
    Allowed,
    /// Then nothing changes those pages' mapping while the code lives, so a thread that runs it never waits for the kernel.
    Forbidden,
}

/// Code that has symbols is followed by so many unused bytes, where a profiler can be told that its unwind table lies.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub(super) const SPARE_BYTES: usize = 512;

/// A run of instructions that a profiler or a debugger shows under one name.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Symbol {
    pub name: String,
    /// Within the assembled bytes.
    pub offsets: Range<usize>,
    /// The offset at which each source line's instructions start, in order, and that line.
    pub lines: SmallVec<[(usize, u32); 2]>,
}
