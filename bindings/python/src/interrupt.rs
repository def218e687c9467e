//! Ctrl-C for a stream, which other libraries read on threads of their choice while no Python code runs.
//!
//! Only the main thread can run Python's handlers, so there the stream runs them now and then. No other thread may wait for
//! the GIL, since the main thread could hold it while it waits for that thread. Those watch a count of signals.

use std::ffi::{c_int, c_ulong, c_void};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Taking the GIL from a busy thread takes 5 ms.
const PERIOD: Duration = Duration::from_millis(100);

pub struct Watch {
    main_thread: c_ulong,
    handlers_ran: Instant,
    /// If not, the application has its own plans for the signal.
    has_default_handler: bool,
    /// When the first batch was asked for, or Python last saw them all.
    signals: Option<usize>,
}

impl Watch {
    /// As in Python, Ctrl-C is not meant for the application's other threads. A library's own threads work for the main one.
    pub fn for_this_thread(py: Python<'_>) -> PyResult<Option<Self>> {
        let (threading, signal) = (py.import("threading")?, py.import("signal")?);
        let (this, main) = (threading.call_method0("current_thread")?, threading.call_method0("main_thread")?);
        if !this.is(&main) && this.get_type().name()? != "_DummyThread" {
            return Ok(None);
        }
        let main_thread = main.getattr("ident")?.extract()?;
        let handler = signal.call_method1("getsignal", (signal.getattr("SIGINT")?,))?;
        let has_default_handler = handler.is(signal.getattr("default_int_handler")?);
        if has_default_handler {
            signals::start_counting();
        }
        Ok(Some(Self { main_thread, handlers_ran: Instant::now(), has_default_handler, signals: None }))
    }

    pub fn is_interrupted(&mut self) -> bool {
        let signals = signals::count();
        let has_signal = *self.signals.get_or_insert(signals) != signals;
        // SAFETY: it needs no GIL.
        if unsafe { pyo3::ffi::PyThread_get_thread_ident() } != self.main_thread {
            return has_signal && self.has_default_handler;
        }
        if !has_signal && self.handlers_ran.elapsed() < PERIOD {
            return false;
        }
        let raised = Python::try_attach(|py| py.check_signals().map_err(raise_later).is_err());
        (self.signals, self.handlers_ran) = (Some(signals), Instant::now());
        raised.unwrap_or(false)
    }
}

/// A stream can give its reader only a message, so the exception is raised when Python code next runs.
fn raise_later(exception: PyErr) {
    extern "C" fn raise(exception: *mut c_void) -> c_int {
        // SAFETY: it is the box that was made below, and Python makes each pending call once.
        let exception = unsafe { Box::from_raw(exception.cast::<PyErr>()) };
        Python::attach(|py| exception.restore(py));
        -1
    }
    // SAFETY: `raise` takes this argument. If the queue is full the box leaks, and the reader's own error still ends the read.
    unsafe { pyo3::ffi::Py_AddPendingCall(Some(raise), Box::into_raw(Box::new(exception)).cast()) };
}

#[cfg(unix)]
mod signals {
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
    use std::{mem, ptr};

    use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGINT, sigaction, siginfo_t};

    static COUNT: AtomicUsize = AtomicUsize::new(0);
    /// The action that ours took the place of. None is ever freed, since a handler may be reading it.
    static DISPLACED: AtomicPtr<sigaction> = AtomicPtr::new(ptr::null_mut());
    static IS_PASSING_ON: AtomicBool = AtomicBool::new(false);

    type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

    pub fn count() -> usize {
        COUNT.load(SeqCst)
    }

    extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        if IS_PASSING_ON.swap(true, SeqCst) {
            // Another library's handler had displaced ours, and passes signals back. Python's is the one that is left out.
            // SAFETY: Python allows this call in a signal handler.
            return unsafe { pyo3::ffi::PyErr_SetInterrupt() };
        }
        COUNT.fetch_add(1, SeqCst);
        // SAFETY: `DISPLACED` is set before this handler is, to an action with a function whose type its flags give.
        unsafe {
            let displaced = &*DISPLACED.load(SeqCst);
            match displaced.sa_flags & SA_SIGINFO {
                0 => mem::transmute::<usize, extern "C" fn(c_int)>(displaced.sa_sigaction)(signal),
                _ => mem::transmute::<usize, Handler>(displaced.sa_sigaction)(signal, info, context),
            }
        }
        IS_PASSING_ON.store(false, SeqCst);
    }

    /// Puts our handler before the present one. Each call of `signal.signal` removes it, and a notebook makes one for each cell.
    pub fn start_counting() {
        let ours = handle as Handler as usize;
        // SAFETY: zeros are a valid action, the pointers are valid, and `handle` has the type that `SA_SIGINFO` asks for.
        unsafe {
            let mut present: sigaction = mem::zeroed();
            if sigaction(SIGINT, ptr::null(), &mut present) != 0
                || [ours, SIG_DFL, SIG_IGN].contains(&present.sa_sigaction)
            {
                return;
            }
            DISPLACED.store(Box::into_raw(Box::new(present)), SeqCst);
            (present.sa_sigaction, present.sa_flags) = (ours, present.sa_flags | SA_SIGINFO);
            sigaction(SIGINT, &present, ptr::null_mut());
        }
    }
}

/// Here only a read on the main thread is stopped.
#[cfg(not(unix))]
mod signals {
    pub fn count() -> usize {
        0
    }

    pub fn start_counting() {}
}
