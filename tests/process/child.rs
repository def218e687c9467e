//! Runs each test in a child process.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use libtest_mimic::{Arguments, Failed, Trial};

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
    wait_for(start(run))
}

pub fn start(run: impl FnOnce()) -> libc::pid_t {
    // SAFETY: this process has one thread, unless a fork among threads is what is tested.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let failed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).is_err();
        std::process::exit(failed.into());
    }
    child
}

pub fn wait_for(child: libc::pid_t) -> ExitStatus {
    let mut status = 0;
    // SAFETY: `status` is valid for the call.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    ExitStatus::from_raw(status)
}

fn check(test: fn()) -> Result<(), Failed> {
    // The child would write what is buffered once more.
    std::io::stdout().flush()?;
    let status = in_child(|| {
        cap(libc::RLIMIT_CORE as _, 0);
        cap(libc::RLIMIT_CPU as _, MOST_SECONDS);
        test();
    });
    if status.success() { Ok(()) } else { Err(status.into()) }
}

pub fn run_all(tests: &[(&str, fn())]) {
    let mut arguments = Arguments::from_args();
    // The harness then starts no thread, which a fork needs.
    arguments.test_threads = Some(1);
    let trial = |&(name, test): &(&str, fn())| Trial::test(name.trim_start_matches("process::"), move || check(test));
    libtest_mimic::run(&arguments, tests.iter().map(trial).collect()).exit();
}
