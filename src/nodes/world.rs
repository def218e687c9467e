//! Where a program's clocks and chance come from, and where its lines go.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

use crate::value::numeric::{GOLDEN_GAMMA, mix};

/// A node takes what it needs of this when it is set up. Runs are comparable in a world that repeats itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct World {
    /// A clock's reading as a program sees it.
    pub millis: fn(Duration) -> u64,
    /// A fresh uniform word.
    pub draw: fn() -> u64,
    /// Takes the lines that would go to standard error or the log sink, and those that a dry run would drop.
    pub listener: Option<fn(&str)>,
}

impl World {
    pub const REAL: Self = Self { millis: |time| time.as_millis() as u64, draw: random_word, listener: None };
}

/// WebAssembly with no system under it. `std` panics there when it is asked the time.
const IS_BARE: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

pub(crate) fn read_clocks() -> Option<(SystemTime, Instant)> {
    if IS_BARE { None } else { Some((SystemTime::now(), Instant::now())) }
}

thread_local! {
    static RANDOM_STATE: Cell<u64> = Cell::new(RandomState::new().hash_one(0));
}

/// A word that differs from call to call, thread to thread and run to run.
fn random_word() -> u64 {
    mix(RANDOM_STATE.with(|state| state.replace(state.get().wrapping_add(GOLDEN_GAMMA))))
}
