//! Runs each test in a child process.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// A hang ends at this much processor time, which a busy machine does not use up.
const MOST_SECONDS: u64 = 300;

/// `count`, or in a debug build that much less.
pub const fn scaled(count: usize, divisor: usize) -> usize {
    if cfg!(debug_assertions) { count / divisor } else { count }
}

/// Panics unless a call of the C library gave 0.
#[track_caller]
pub fn ok(result: libc::c_int) {
    assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
}

pub fn cap(resource: libc::c_int, most: u64) {
    // SAFETY: the limit is valid for the call.
    ok(unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: most, rlim_max: most }) });
}

pub fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the call.
    ok(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) });
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn in_child(run: impl FnOnce()) -> ExitStatus {
    // SAFETY: this process has one thread.
    let (child, mut status) = (unsafe { libc::fork() }, 0);
    if child == 0 {
        let failed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).is_err();
        std::process::exit(failed.into());
    }
    // SAFETY: `status` is valid for the call.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    ExitStatus::from_raw(status)
}

/// Takes those of the usual harness's arguments that choose tests.
pub fn run_all(tests: &[(&str, fn())]) {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let (mut wanted, mut skipped, mut rest) = (Vec::new(), Vec::new(), arguments.iter());
    while let Some(argument) = rest.next() {
        match &**argument {
            "--skip" => skipped.extend(rest.next()),
            "--format" | "--test-threads" | "--color" => _ = rest.next(),
            filter => wanted.extend((!filter.starts_with('-')).then_some(argument)),
        }
    }
    let (mut passed, mut failed) = (0, 0);
    for &(name, test) in tests.iter().filter(|_| !has("--ignored")) {
        let name = name.trim_start_matches("process::");
        let is_among = |filters: &[&String]| filters.iter().any(|filter| name.contains(*filter));
        if is_among(&skipped) || !(wanted.is_empty() || is_among(&wanted)) {
            continue;
        }
        if has("--list") {
            println!("{name}: test");
            continue;
        }
        let status = in_child(|| {
            cap(libc::RLIMIT_CORE as _, 0);
            cap(libc::RLIMIT_CPU as _, MOST_SECONDS);
            test();
        });
        println!("test {name} ... {}", if status.success() { "ok".into() } else { format!("FAILED ({status})") });
        *(if status.success() { &mut passed } else { &mut failed }) += 1;
    }
    if !has("--list") {
        println!("{passed} passed, {failed} failed");
    }
    std::process::exit((failed > 0).into());
}
