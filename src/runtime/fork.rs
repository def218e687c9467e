//! Keeps a `fork` from falling inside work that holds a lock.
//!
//! The gate is one counter, and a thread that waits at it sleeps. A lock with a queue would not do: the child would have to
//! wake threads that it does not have.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// The number of threads inside, plus `FORK` for each fork that is under way.
static GATE: AtomicU64 = AtomicU64::new(0);
const FORK: u64 = 1 << 32;

static HAS_HANDLERS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// No other thread's `fork` happens during `work`.
#[inline]
pub(super) fn without_forks<R>(work: impl FnOnce() -> R) -> R {
    let _passage = Passage::enter();
    work()
}

struct Passage;

impl Passage {
    /// Gives nothing to a thread that is inside already.
    #[inline(never)]
    fn enter() -> Option<Self> {
        if IS_INSIDE.replace(true) {
            return None;
        }
        // Two threads may both do this. Handlers that run twice have the same effect.
        if !HAS_HANDLERS.load(SeqCst) {
            // SAFETY: the handlers are functions of this crate. The C library forgets them if that is unloaded.
            let result = unsafe { libc::pthread_atfork(Some(close), Some(reopen), Some(reset)) };
            HAS_HANDLERS.store(result == 0, SeqCst);
        }
        while GATE.fetch_add(1, SeqCst) >= FORK {
            GATE.fetch_sub(1, SeqCst);
            wait_while(|gate| gate >= FORK);
        }
        Some(Self)
    }
}

impl Drop for Passage {
    #[inline(never)]
    fn drop(&mut self) {
        GATE.fetch_sub(1, SeqCst);
        IS_INSIDE.set(false);
    }
}

fn wait_while(holds: impl Fn(u64) -> bool) {
    while holds(GATE.load(SeqCst)) {
        std::thread::sleep(Duration::from_micros(50));
    }
}

extern "C" fn close() {
    GATE.fetch_add(FORK, SeqCst);
    // A signal's handler may fork from inside, and the others may be waiting for what it interrupted.
    if !IS_INSIDE.get() {
        wait_while(|gate| gate % FORK != 0);
    }
}

extern "C" fn reopen() {
    GATE.fetch_sub(FORK, SeqCst);
}

extern "C" fn reset() {
    GATE.store(IS_INSIDE.get().into(), SeqCst);
}
