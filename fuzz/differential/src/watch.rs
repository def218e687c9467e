//! Names the seed that crashes or hangs the process.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

/// Processor time, so that a busy machine does not look like a hang.
const SECONDS_FOR_A_PROGRAM: libc::time_t = 30;

static SEED: AtomicU64 = AtomicU64::new(0);

pub fn begin(seed: u64) {
    SEED.store(seed, Ordering::Relaxed);
    let [it_interval, it_value] = [0, SECONDS_FOR_A_PROGRAM].map(|tv_sec| libc::timeval { tv_sec, tv_usec: 0 });
    // SAFETY: the new timer is a valid one, and the old one is not asked for.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &libc::itimerval { it_interval, it_value }, std::ptr::null_mut()) };
}

extern "C" fn stop(signal: libc::c_int) {
    let (mut line, seed) = (std::io::Cursor::new([0; 120]), SEED.load(Ordering::Relaxed));
    let what = if signal == libc::SIGPROF { "hangs" } else { "crashes" };
    _ = writeln!(line, "seed {seed} {what} (signal {signal}); --seed {seed} --programs 1 --show prints it");
    // SAFETY: both calls are signal-safe, and the bytes are those just written.
    unsafe {
        libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize);
        libc::_exit(3);
    }
}

/// Runs the whole of the fuzzing. Broken code can leave values that panic whatever prints them, outside any comparison.
pub fn watching<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    install();
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
    outcome.map_err(|_| format!("seed {} panics; with SHOW_PANICS set it says where", SEED.load(Ordering::Relaxed)))
}

fn install() {
    // A panic is caught and reported as a difference, and shrinking would repeat its message many times.
    std::panic::set_hook(Box::new(|panic| {
        if std::env::var_os("SHOW_PANICS").is_some() {
            eprintln!("{panic}");
        }
    }));
    // SAFETY: the default action is no handler of ours. A reader that has gone then ends the run, with no panic.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGPROF] {
        // SAFETY: zeros are a valid `sigaction`, and `stop` has the type of a handler.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (stop as *const () as usize, libc::SA_ONSTACK);
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}
