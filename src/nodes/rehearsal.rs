//! A rehearsal makes runs on one thread comparable: clocks stand still, chance repeats itself, and log lines are kept
//! in place of being delivered. Only the `fuzzing` feature starts one.

use std::cell::{Cell, RefCell};

thread_local! {
    /// The random numbers drawn so far, during a rehearsal.
    static DRAWS: Cell<Option<u64>> = const { Cell::new(None) };
    static LINES: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Ends the rehearsal when it is dropped.
pub(crate) struct Rehearsal(());

impl Drop for Rehearsal {
    fn drop(&mut self) {
        DRAWS.set(None);
    }
}

pub(crate) fn start() -> Rehearsal {
    DRAWS.set(Some(0));
    LINES.take();
    super::drain_emitted_rows(|_| {});
    Rehearsal(())
}

#[inline]
pub(super) fn is_on() -> bool {
    cfg!(feature = "fuzzing") && DRAWS.get().is_some()
}

/// The number of the next draw, during a rehearsal.
#[inline]
pub(super) fn draw() -> Option<u64> {
    is_on().then(|| DRAWS.replace(DRAWS.get().map(|draws| draws + 1))).flatten()
}

pub(super) fn keep_line(line: &str) {
    LINES.with_borrow_mut(|lines| lines.push_str(line));
}

/// The lines since the last call, if there are any.
pub(crate) fn take_lines() -> Option<String> {
    Some(LINES.take()).filter(|lines| !lines.is_empty())
}
