//! Signals arrive at any instruction, and the library leaves their handling to the host.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::{mem, ptr};

use dynadat::{Compiler, Engine, Options, Program, Selection, Target};

use crate::child::{ok, scaled};
use crate::heap;

tests!(
    rows_are_right_under_a_fast_timer,
    a_realtime_selection_runs_and_fails_inside_a_handler,
    dispositions_and_the_mask_are_untouched,
    no_setjmp_is_imported,
);

/// It fails at every third cycle, calls the maths library, writes text, and has vector lanes in a batch.
const SOURCE: &str = "input n: u64\nh := hash(n)\nx := ln(to_f64(h))\nq := div_wire(h, n % 3)\ntext := \"{q}!\"";

fn program(engine: Engine) -> Program {
    let mut options = Options::default();
    options.target = Target::default().realtime();
    Compiler::new(SOURCE).options(options).program(engine).unwrap()
}

fn hash(n: u64) -> u64 {
    let mix = |z: u64, shift: u32, factor: u64| (z ^ z >> shift).wrapping_mul(factor);
    mix(mix(mix(n.wrapping_add(0x9e37_79b9_7f4a_7c15), 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
}

/// This allocates nothing, so a handler may call it.
fn row_is_right(selection: &mut Selection, n: u64) -> bool {
    match (selection.row(n), hash(n).checked_div(n % 3)) {
        (Err(error), None) => error.binding() == Some("q"),
        (Ok(()), Some(q)) => {
            let written = selection.str(1).and_then(|text| text.strip_suffix('!')?.parse::<u64>().ok());
            (selection.f64(0), written) == (Some((hash(n) as f64).ln()), Some(q))
        }
        _ => false,
    }
}

fn warm_selection(program: &Program) -> Selection<'static> {
    let mut selection = program.create_selection(&["x", "text"]).unwrap();
    assert!((0..3).all(|n| row_is_right(&mut selection, n)));
    selection
}

static SIGNALS: AtomicU64 = AtomicU64::new(0);

/// Calls `handler` ten thousand times a second while `work` runs, and repeats `work` until that was often enough.
fn under_timer(handler: extern "C" fn(c_int), mut work: impl FnMut()) {
    let every = |microseconds| {
        let period = libc::timeval { tv_sec: 0, tv_usec: microseconds };
        let timer = libc::itimerval { it_interval: period, it_value: period };
        // SAFETY: the timer is valid for the call.
        ok(unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &timer, ptr::null::<u8>()) } as c_int);
    };
    SIGNALS.store(0, Relaxed);
    // SAFETY: each handler here is signal-safe.
    unsafe { libc::signal(libc::SIGALRM, handler as *const () as usize) };
    every(100);
    while SIGNALS.load(Relaxed) < 500 {
        work();
    }
    every(0);
}

fn rows_are_right_under_a_fast_timer() {
    extern "C" fn scribble(_: c_int) {
        // Whatever emitted code kept below the stack pointer would be lost here.
        std::hint::black_box([0xa5u8; 2048]);
        SIGNALS.fetch_add(1, Relaxed);
    }
    let program = program(Engine::Native);
    let (mut rows, mut batches) = (warm_selection(&program), program.create_selection(&["h"]).unwrap());
    let mut column = [0u64; 100];
    under_timer(scribble, || {
        for first in (0..scaled(1_000_000, 10) as u64).step_by(100) {
            batches.fill(first, 100, &mut [column[..].as_mut().into()]).unwrap();
            assert!((first..).zip(column).all(|(n, h)| h == hash(n) && row_is_right(&mut rows, n)), "from {first}");
        }
    });
}

fn a_realtime_selection_runs_and_fails_inside_a_handler() {
    static SELECTION: AtomicPtr<Selection> = AtomicPtr::new(ptr::null_mut());
    static WRONG: AtomicU64 = AtomicU64::new(0);
    extern "C" fn run_a_row(_: c_int) {
        let (n, calls) = (SIGNALS.fetch_add(1, Relaxed), heap::calls());
        // An emulated handler may outlast the timer's period, so it stops working to let the test end.
        if n < 500 {
            // SAFETY: only this handler, which does not nest, uses the selection.
            let is_right = row_is_right(unsafe { &mut *SELECTION.load(Relaxed) }, n);
            WRONG.fetch_add(u64::from(!is_right || heap::calls() != calls), Relaxed);
        }
    }
    for engine in [Engine::Interpreter, Engine::Closures, Engine::Native] {
        let program = program(engine);
        let (mut inside, mut outside) = (warm_selection(&program), warm_selection(&program));
        SELECTION.store(&raw mut inside, Relaxed);
        // The handler interrupts the same code, its failure path, the allocator and the program's locks.
        under_timer(run_a_row, || {
            assert!((0..300).all(|n| row_is_right(&mut outside, n)));
            warm_selection(&program);
        });
        assert_eq!(WRONG.load(Relaxed), 0, "on {engine}");
    }
}

fn dispositions_and_the_mask_are_untouched() {
    // SAFETY: zeros are valid for these structures, and the calls only read the state into them.
    let state = || unsafe {
        let (mut mask, mut stack): (libc::sigset_t, libc::stack_t) = mem::zeroed();
        ok(libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &mut mask));
        ok(libc::sigaltstack(ptr::null(), &mut stack));
        let of_signal = |signal| {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            (action.sa_sigaction, action.sa_flags, libc::sigismember(&mask, signal))
        };
        (Vec::from_iter((1..=64).map(of_signal)), stack.ss_sp, stack.ss_size)
    };
    // SAFETY: the set is valid for the calls.
    unsafe {
        let mut blocked = mem::zeroed();
        ok(libc::sigaddset(&mut blocked, libc::SIGUSR1));
        ok(libc::sigprocmask(libc::SIG_BLOCK, &blocked, ptr::null_mut()));
    }
    let before = state();
    let mut selection = warm_selection(&program(Engine::Native));
    selection.kernel().set_inputs(&[0]);
    selection.kernel().pull("q").unwrap_err();
    assert_eq!(state(), before);
    dynadat::install_fault_handler().unwrap();
    assert_ne!(state(), before, "a change would not show");
}

fn no_setjmp_is_imported() {
    let file = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let field =
        |at: usize, bytes: usize| file[at..at + bytes].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    // In ELF64, the section of type 11 holds the dynamic symbols, and links to that of their names.
    let section = |index| field(0x28, 8) + 64 * index;
    let symbols = (0..field(0x3c, 2)).map(section).find(|&at| field(at + 4, 4) == 11).unwrap();
    let names = section(field(symbols + 40, 4));
    let names = String::from_utf8_lossy(&file[field(names + 24, 8)..][..field(names + 32, 8)]);
    assert!(names.split('\0').any(|name| name == "sigaction"), "these are not the imports");
    assert_eq!(names.split('\0').find(|name| name.contains("setjmp") || name.contains("longjmp")), None);
}
