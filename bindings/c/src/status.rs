//! How a call ends: a status, and a message that its thread keeps.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use library::{BuildError, EvalError, EvalErrorKind};

/// How a call has ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum dynadat_status {
    /// It has done what it says.
    DYNADAT_OK,
    /// The program was refused.
    DYNADAT_NOT_BUILT,
    /// A row has failed. A function stays usable, and a reader gives that failure from then on.
    DYNADAT_ROW_FAILED,
    /// A pointer, a handle, a name, a type or a value does not fit.
    DYNADAT_MISUSED,
    /// A fault of dynadat's own. The function or the reader can only be freed.
    DYNADAT_BROKEN,
}

use dynadat_status::*;

thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());

/// A status whose message has been kept. It is small, so that success costs nothing.
pub struct Failure(dynadat_status);

pub type Outcome<T = ()> = Result<T, Failure>;

#[cold]
#[inline(never)]
fn failure(status: dynadat_status, message: &dyn Display) -> Failure {
    let message = CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending has nowhere to keep it.
    _ = MESSAGE.try_with(|kept| kept.replace(message));
    Failure(status)
}

#[cold]
pub fn misuse(message: impl Display) -> Failure {
    failure(DYNADAT_MISUSED, &message)
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        failure(DYNADAT_NOT_BUILT, &error)
    }
}

impl From<EvalError> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: EvalError) -> Self {
        let status = match error.kind() {
            EvalErrorKind::Unknown | EvalErrorKind::Refused => DYNADAT_MISUSED,
            EvalErrorKind::Fault => DYNADAT_BROKEN,
            _ => DYNADAT_ROW_FAILED,
        };
        let place = error.position().map_or_else(String::new, |position| format!(":{position}"));
        failure(status, &format_args!("{error}{place}"))
    }
}

/// Runs the body of an exported function. No panic leaves it.
#[inline(always)]
pub fn guarded(body: impl FnOnce() -> Outcome) -> dynadat_status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => DYNADAT_OK,
        Ok(Err(Failure(status))) => status,
        Err(payload) => panicked(payload),
    }
}

/// Out of line, so that a call saves no registers for it.
#[cold]
#[inline(never)]
fn panicked(payload: Box<dyn Any + Send>) -> dynadat_status {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
    failure(DYNADAT_BROKEN, &format_args!("dynadat has panicked: {text}")).0
}

/// Why this thread's last call failed, in UTF-8. It is never null, and lasts until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn dynadat_error() -> *const c_char {
    MESSAGE.try_with(|kept| kept.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
