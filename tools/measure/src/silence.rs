//! Some nodes print.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Failure;

/// Sends both standard streams nowhere while it lives.
pub struct Silence([OwnedFd; 2]);

fn redirect(to: [&OwnedFd; 2]) {
    for (stream, to) in [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().zip(to) {
        // SAFETY: both descriptors are open, and the standard streams stay open.
        unsafe { libc::dup2(to.as_raw_fd(), stream) };
    }
}

impl Silence {
    /// Does `work` in silence. A row that fails while it is timed panics, which this turns into an error.
    pub fn during<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        let saved = [std::io::stdout().as_fd().try_clone_to_owned()?, std::io::stderr().as_fd().try_clone_to_owned()?];
        let _silence = Self(saved);
        let nowhere = File::create("/dev/null")?.into();
        redirect([&nowhere, &nowhere]);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        dynadat::drain_emitted_rows(|_| {});
        outcome.unwrap_or_else(|panic| Err(panic.downcast_ref::<String>().map_or("a panic", |text| text).into()))
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        redirect(self.0.each_ref());
    }
}
