//! The opt-in handler that turns a hardware fault in emitted code into the failure path's jump.
//!
//! It is signal-safe: it takes no lock and allocates nothing. It claims a fault only if the
//! faulting instruction lies in a registered range, and passes any other signal to the handler that was there before.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::{io, mem, ptr};

use parking_lot::Mutex;

use crate::nodes::{Header, Status};

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const NAMES: [&str; 4] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"];

static PREVIOUS: OnceLock<[libc::sigaction; 4]> = OnceLock::new();

/// `(offset, step)`: where the code of each step starts, in order.
type Origins = Vec<(usize, u32)>;

/// A range of code, or none while `end` is 0.
#[derive(Default)]
struct Span {
    start: AtomicUsize,
    end: AtomicUsize,
    origins: AtomicPtr<Origins>,
}

/// Block `n` holds `64 << n` spans. Blocks are never freed, so the handler can read them with no lock.
static BLOCKS: [OnceLock<Box<[Span]>>; 24] = [const { OnceLock::new() }; 24];
static VACANT: Mutex<Vec<&'static Span>> = Mutex::new(Vec::new());

pub(super) struct Registration {
    span: &'static Span,
    _origins: Arc<Origins>,
}

pub(super) fn register(code: Range<*const u8>, origins: Origins) -> Registration {
    let mut vacant = VACANT.lock();
    if vacant.is_empty() {
        let index = BLOCKS.iter().take_while(|block| block.get().is_some()).count();
        vacant.extend(BLOCKS[index].get_or_init(|| std::iter::repeat_with(Span::default).take(64 << index).collect()));
    }
    let span = vacant.pop().expect("a block was just added");
    let origins = Arc::new(origins);
    span.origins.store(Arc::as_ptr(&origins).cast_mut(), SeqCst);
    span.start.store(code.start.addr(), SeqCst);
    span.end.store(code.end.addr(), SeqCst);
    Registration { span, _origins: origins }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.span.end.store(0, SeqCst);
        VACANT.lock().push(self.span);
    }
}

fn span_of(address: usize) -> Option<&'static Span> {
    // Reading `start` on both sides of `end` refuses a span that is being given to other code.
    let holds = |span: &&Span| {
        let start = span.start.load(SeqCst);
        (start..span.end.load(SeqCst)).contains(&address) && span.start.load(SeqCst) == start
    };
    BLOCKS.iter().map_while(OnceLock::get).flatten().find(holds)
}

pub(super) fn is_installed() -> bool {
    PREVIOUS.get().is_some()
}

/// Turns a hardware fault inside emitted code into an [`EvalError`](crate::EvalError) of kind `Fault`, which names the
/// signal and the step. That kernel then refuses further work. It covers the code that is emitted after this call.
///
/// This installs a handler for `SIGSEGV`, `SIGBUS`, `SIGILL` and `SIGFPE`, which passes every other occurrence to the
/// handler that was there before. The library installs none unless this is called. A second call does nothing.
///
/// # Errors
/// If the system refuses a handler.
pub fn install_fault_handler() -> io::Result<()> {
    let _one_at_a_time = VACANT.lock();
    if is_installed() {
        return Ok(());
    }
    let exchange = |signal, new: *const libc::sigaction| {
        // SAFETY: zeros are a valid `sigaction`, and `new` is null or points to one whose handler is signal-safe.
        unsafe {
            let mut old = mem::zeroed();
            if libc::sigaction(signal, new, &mut old) == 0 { Ok(old) } else { Err(io::Error::last_os_error()) }
        }
    };
    let [a, b, c, d] = SIGNALS.map(|signal| exchange(signal, ptr::null()));
    // The old handlers are recorded first, so that ours never runs without them.
    let previous = [a?, b?, c?, d?];
    PREVIOUS.get_or_init(|| previous);
    SIGNALS.into_iter().zip(previous).try_for_each(|(signal, mut action)| {
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = action.sa_flags & (libc::SA_RESTART | libc::SA_NODEFER) | libc::SA_SIGINFO | libc::SA_ONSTACK;
        exchange(signal, &action).map(drop)
    })
}

/// The program counter, the stack pointer, the pinned frame register and the status register.
fn registers(context: &mut libc::ucontext_t) -> Option<[*mut u64; 4]> {
    let machine = &mut context.uc_mcontext;
    #[cfg(target_arch = "x86_64")]
    return Some(
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RDI, libc::REG_RAX]
            .map(|index| (&raw mut machine.gregs[index as usize]).cast()),
    );
    #[cfg(target_arch = "aarch64")]
    return Some(
        [&raw mut machine.pc, &raw mut machine.sp, &raw mut machine.regs[0], &raw mut machine.regs[16]]
            .map(|p| p.cast()),
    );
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return Some(machine).and(None);
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(place) = SIGNALS.iter().position(|&known| known == signal) else { return };
    // SAFETY: the kernel passes a valid `info` and `context`. In registered code the frame register is the frame's
    // address, and the function's entry has filled its jump buffer. This thread is running that code, so its
    // registration lives.
    unsafe {
        // A signal that a process sent is no fault, wherever it arrives.
        let from_hardware = (*info).si_code > 0;
        if let Some([counter, stack, frame, status]) = registers(&mut *context.cast())
            && from_hardware
            && let Some(span) = span_of(*counter as usize)
        {
            let (origins, offset) = (&*span.origins.load(SeqCst), *counter as usize - span.start.load(SeqCst));
            let origin = origins[..origins.partition_point(|&(start, _)| start <= offset)].last();
            let header = &mut *ptr::with_exposed_provenance_mut::<Header>(*frame as usize);
            header.faulted_step = origin.map_or(u32::MAX, |&(_, step)| step);
            header.cause.set(&NAMES[place]);
            (*stack, *counter, *status) = (header.jump[0], header.jump[1], Status::FAULT.0.into());
            return;
        }
        let Some(previous) = PREVIOUS.get().map(|all| &all[place]) else { return };
        match previous.sa_sigaction {
            libc::SIG_IGN if !from_hardware => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault recurs when its instruction runs again, and then meets the old disposition.
                libc::sigaction(signal, previous, ptr::null_mut());
                if !from_hardware {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(handler)(
                    signal, info, context,
                );
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
