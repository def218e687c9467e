//! The opt-in handler that turns a hardware fault in emitted code into the failure path's jump.
//!
//! It is signal-safe: it takes no lock and allocates nothing. It claims a fault only if the
//! faulting instruction lies in a registered range, and passes any other signal to the handler that was there before.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::{io, mem, ptr};

use crate::codegen::Assembled;
use crate::runtime::{Header, Locked, Once, Status, StepId};

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const NAMES: [&str; 4] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"];

/// What handled a signal before.
struct Previous {
    action: libc::sigaction,
    /// Whether it asked, with `SA_RESETHAND`, to run only once, and has.
    is_spent: AtomicBool,
}

/// Set before the handler is installed, and never freed, since the handler may be running.
static PREVIOUS: AtomicPtr<[Previous; 4]> = AtomicPtr::new(ptr::null_mut());
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// What the handler must know of some code, by offsets into it.
struct Origins {
    /// Where the code of each step starts, and that of no step, in order.
    steps: Vec<(usize, Option<StepId>)>,
    /// Where the jump buffer is filled, in order. A fault elsewhere, such as a full stack at an entry, is the host's.
    catching: Vec<Range<usize>>,
}

/// A range of code, or none while `end` is 0.
#[derive(Default)]
struct CodeRange {
    start: AtomicUsize,
    end: AtomicUsize,
    origins: AtomicPtr<Origins>,
}

/// Block `n` holds `64 << n` spans. Blocks are never freed, so the handler can read them with no lock.
static BLOCKS: [Once<Box<[CodeRange]>>; 24] = [const { Once::new() }; 24];
static VACANT: Locked<Vec<&'static CodeRange>> = Locked::new(Vec::new());

pub(super) struct Registration {
    span: &'static CodeRange,
    _origins: Arc<Origins>,
}

/// Gives nothing for code that does not catch faults.
pub(super) fn register(code: Range<*const u8>, assembled: &Assembled) -> Option<Registration> {
    if assembled.catching.is_empty() {
        return None;
    }
    let span = VACANT.with(|vacant| {
        if vacant.is_empty() {
            let index = BLOCKS.iter().take_while(|block| block.get().is_some()).count();
            vacant.extend(
                BLOCKS[index].get_or_init(|| std::iter::repeat_with(CodeRange::default).take(64 << index).collect()),
            );
        }
        vacant.pop().expect("a block was just added")
    });
    let origins = Arc::new(Origins { steps: assembled.origins.clone(), catching: assembled.catching.clone() });
    span.origins.store(Arc::as_ptr(&origins).cast_mut(), SeqCst);
    span.start.store(code.start.addr(), SeqCst);
    span.end.store(code.end.addr(), SeqCst);
    Some(Registration { span, _origins: origins })
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.span.end.store(0, SeqCst);
        VACANT.with(|vacant| vacant.push(self.span));
    }
}

fn span_of(address: usize) -> Option<&'static CodeRange> {
    // Reading `start` on both sides of `end` refuses a span that is being given to other code.
    let holds = |span: &&CodeRange| {
        let start = span.start.load(SeqCst);
        (start..span.end.load(SeqCst)).contains(&address) && span.start.load(SeqCst) == start
    };
    BLOCKS.iter().map_while(Once::get).flatten().find(holds)
}

pub(super) fn is_installed() -> bool {
    IS_INSTALLED.load(SeqCst)
}

/// Turns a hardware fault inside emitted code into an [`EvalError`](crate::EvalError) of kind `Fault`, which names the
/// signal and the step. That kernel then refuses further work. It covers the code that is emitted after this call.
///
/// This installs a handler for `SIGSEGV`, `SIGBUS`, `SIGILL` and `SIGFPE`, which passes every other occurrence to the
/// handler that was there before, on the stack and as often as that one asked. The library installs none unless this is called. A second call does nothing.
///
/// # Errors
/// If the system refuses a handler. All four signals are then as they were.
pub fn install_fault_handler() -> io::Result<()> {
    // The lock lets one thread in at a time.
    VACANT.with(|_| install())
}

fn install() -> io::Result<()> {
    if is_installed() {
        return Ok(());
    }
    let [a, b, c, d] = SIGNALS.map(|signal| exchange(signal, None));
    let previous = [a?, b?, c?, d?];
    // The old handlers are recorded first, so that ours never runs without them.
    let record = previous.map(|action| Previous { action, is_spent: AtomicBool::new(false) });
    PREVIOUS.store(Box::into_raw(Box::new(record)), SeqCst);
    for (place, (signal, mut action)) in SIGNALS.into_iter().zip(previous).enumerate() {
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = action.sa_flags & (libc::SA_RESTART | libc::SA_NODEFER | libc::SA_ONSTACK) | libc::SA_SIGINFO;
        if let Err(error) = exchange(signal, Some(&action)) {
            for (&signal, action) in SIGNALS[..place].iter().zip(&previous) {
                // The system has just let this signal be changed.
                _ = exchange(signal, Some(action));
            }
            return Err(error);
        }
    }
    IS_INSTALLED.store(true, SeqCst);
    Ok(())
}

/// Gives how a signal is handled, and changes that if there is a `new` way.
fn exchange(signal: c_int, new: Option<&libc::sigaction>) -> io::Result<libc::sigaction> {
    // SAFETY: zeros are a valid `sigaction`, and each new handler is ours, the default or one that was there.
    unsafe {
        let mut old = mem::zeroed();
        match libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old) {
            0 => Ok(old),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Whether the instruction that was running caused the signal, so that it recurs when that runs again. A signal that
/// a process sent does not, and nor does the report of bad memory or of a bad tag that is found later.
fn is_synchronous(signal: c_int, code: c_int) -> bool {
    const SEGV_MTEAERR: c_int = 8;
    code > 0 && !matches!((signal, code), (libc::SIGBUS, libc::BUS_MCEERR_AO) | (libc::SIGSEGV, SEGV_MTEAERR))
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
    // address, and the jump buffer is filled where it catches. This thread is running that code, so its
    // registration lives.
    unsafe {
        if let Some([counter, stack, frame, status]) = registers(&mut *context.cast())
            && is_synchronous(signal, (*info).si_code)
            && let Some(span) = span_of(*counter as usize)
            && let Origins { steps, catching } = &*span.origins.load(SeqCst)
            && let offset = *counter as usize - span.start.load(SeqCst)
            && catching.iter().any(|range| range.contains(&offset))
        {
            let origin = steps[..steps.partition_point(|&(start, _)| start <= offset)].last();
            let header = &mut *ptr::with_exposed_provenance_mut::<Header>(*frame as usize);
            header.record_fault(origin.and_then(|&(_, step)| step), NAMES[place]);
            (*stack, *counter, *status) = (header.jump[0], header.jump[1], Status::FAULT.0.into());
            return;
        }
        pass_on(&(*PREVIOUS.load(SeqCst))[place], signal, info, context);
    }
}

/// Does what the system would have done without our handler.
///
/// # Safety
/// `info` and `context` are those that the handler was given.
unsafe fn pass_on(previous: &Previous, signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let libc::sigaction { sa_sigaction: handler, sa_flags: flags, .. } = previous.action;
    let runs_once = flags & libc::SA_RESETHAND != 0 && handler != libc::SIG_IGN;
    let handler = if runs_once && previous.is_spent.swap(true, SeqCst) { libc::SIG_DFL } else { handler };
    // SAFETY: the caller's promise. A handler has the signature that its flags say.
    unsafe {
        let recurs = is_synchronous(signal, (*info).si_code);
        match handler {
            libc::SIG_IGN if !recurs => {}
            // A fault cannot be ignored. It meets the default when its instruction runs again.
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if !recurs {
                    libc::raise(signal);
                }
            }
            _ if flags & libc::SA_SIGINFO != 0 => {
                let handler: unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) = mem::transmute(handler);
                handler(signal, info, context);
            }
            _ => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
