//! A world in which runs on one thread are comparable: clocks stand still, chance repeats itself, and lines are kept in
//! place of being delivered.

use std::cell::{Cell, RefCell};

use crate::nodes::{World, drain_emitted_rows};
use crate::value::numeric::mix;

thread_local! {
    /// The random numbers drawn since the start.
    static DRAWS: Cell<u64> = const { Cell::new(0) };
    static LINES: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Forgets the last run, and gives the world for the next.
pub(super) fn start() -> World {
    DRAWS.set(0);
    LINES.take();
    drain_emitted_rows(|_| {});
    World {
        millis: |_| 1,
        draw: || mix(DRAWS.replace(DRAWS.get() + 1)),
        listener: Some(|line| LINES.with_borrow_mut(|lines| lines.push_str(line))),
    }
}

/// The lines since the last call, if there are any.
pub(super) fn take_lines() -> Option<String> {
    Some(LINES.take()).filter(|lines| !lines.is_empty())
}
