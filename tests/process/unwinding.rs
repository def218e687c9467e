//! Walking the stack through emitted code, by its unwind table and by frame pointers.

use std::backtrace::Backtrace;
use std::sync::Mutex;

use dynadat::{Compiler, Engine, Kernel, Node, Options, RowFormat};

tests!(
    a_backtrace_from_a_host_node_reaches_the_host,
    #[cfg(target_arch = "x86_64")]
    each_instruction::has_a_backtrace_and_a_frame_pointer,
);

/// So many live values that some are spilled.
fn spilling(operand: &str) -> String {
    let bindings: String = (0..40).map(|index| format!("h{index} := hash(n + {index})\n")).collect();
    let all = Vec::from_iter((0..40).map(|index| format!("h{index}")));
    format!("{bindings}first := {}\ny := {operand} ^ {}", all.join(" + "), all.join(" ^ "))
}

fn kernel(bindings: &str, look: fn(u64) -> u64) -> Box<dyn Kernel> {
    let mut options = Options::default();
    options.registry.register(Node::function("look(n: u64) -> u64", "", look)).unwrap();
    Compiler::new(&format!("input n: u64\n{bindings}")).options(options).compile_with(Engine::Native).unwrap()
}

/// Runs a pull, a row and a batch, each of which may fail.
#[inline(never)]
fn the_host_s_own_function(kernel: &mut dyn Kernel, n: u64) {
    kernel.set_inputs(&[n]);
    _ = kernel.pull("y");
    let mut selection = kernel.select(&["y"]).unwrap();
    _ = selection.row(n);
    _ = selection.write_rows(RowFormat::Csv, n, 2, &mut String::new());
}

fn a_backtrace_from_a_host_node_reaches_the_host() {
    static TRACES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    fn look(n: u64) -> u64 {
        TRACES.lock().unwrap().push(Backtrace::force_capture().to_string());
        n
    }
    for bindings in ["y := look(n) + 1", &spilling("look(first)")] {
        the_host_s_own_function(&mut *kernel(bindings, look), 1);
        let traces = std::mem::take(&mut *TRACES.lock().unwrap());
        let mut through_emitted_code = 0;
        for trace in &traces {
            let (callees, callers) = trace.split_once("the_host_s_own_function").unwrap_or_else(|| panic!("{trace}"));
            assert!(callers.contains("process::main"), "{trace}");
            through_emitted_code += usize::from(callees.contains("<unknown>"));
        }
        // The pull and the row. A batch may call the node from Rust.
        assert!(through_emitted_code >= 2, "{traces:#?}");
    }
}

/// A profiler's signal can come at any instruction. The trap flag gives one at each.
#[cfg(target_arch = "x86_64")]
mod each_instruction {
    use std::arch::asm;
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use super::{kernel, spilling};
    use crate::child::ok;
    use crate::mappings::anonymous_mappings;

    const TRAP_FLAG: i64 = 0x100;
    const RBP: c_int = 6;

    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, state: *mut c_void) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
        fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
    }

    static CODE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    /// The address, the stack pointer and `rbp` that the running function must return to, or zeros outside one.
    static CALLER: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    static FRAMED: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn visit(context: *mut c_void, found: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its context, and the flag that `check` gave it.
        unsafe {
            if _Unwind_GetIP(context) == CALLER[0].load(Relaxed) {
                let registers = [_Unwind_GetCFA(context), _Unwind_GetGR(context, RBP)];
                *found.cast() = registers == [CALLER[1].load(Relaxed), CALLER[2].load(Relaxed)];
            }
        }
        0
    }

    unsafe extern "C" fn check(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the kernel passes a valid context. A function's stack, and any record that `rbp` points at, can be read.
        unsafe {
            let registers = &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
            let [rip, rsp, rbp] =
                [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|at| registers[at as usize] as usize);
            if rip == CALLER[0].load(Relaxed) {
                CALLER[0].store(0, Relaxed);
            }
            if !(CODE[0].load(Relaxed)..CODE[1].load(Relaxed)).contains(&rip) {
                return;
            }
            if CALLER[0].load(Relaxed) == 0 {
                assert_eq!(*(rip as *const [u8; 4]), [0xf3, 0x0f, 0x1e, 0xfa], "a function starts with `endbr64`");
                for (place, word) in CALLER.iter().zip([*(rsp as *const usize), rsp + 8, rbp]) {
                    place.store(word, Relaxed);
                }
            }
            let mut found = false;
            _Unwind_Backtrace(visit, (&raw mut found).cast());
            assert!(found, "the caller is lost at {rip:#x}");
            if rbp != CALLER[2].load(Relaxed) {
                assert_eq!(*(rbp as *const [usize; 2]), [CALLER[2].load(Relaxed), CALLER[0].load(Relaxed)]);
                FRAMED.fetch_add(1, Relaxed);
            }
            SEEN.fetch_add(1, Relaxed);
        }
    }

    #[inline(never)]
    fn set_flags(keep: i64, add: i64) {
        // SAFETY: the trap flag only raises the signal that `check` handles.
        unsafe { asm!("pushfq", "and [rsp], {}", "or [rsp], {}", "popfq", in(reg) keep, in(reg) add) };
    }

    pub fn has_a_backtrace_and_a_frame_pointer() {
        // SAFETY: the handler interrupts only this test's rows, which hold no lock.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (check as *const () as usize, libc::SA_SIGINFO);
            ok(libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut()));
        }
        let programs = [
            ("y := hash(n)", false),
            ("y := 7 / n", false),
            ("y := 7 / look(n)", true),
            (&spilling("first / n"), true),
            (&spilling("look(first) / n"), true),
        ];
        for (bindings, has_frame) in programs {
            let mut kernel = kernel(bindings, |n| n);
            let mut selection = kernel.select(&["y"]).unwrap();
            selection.row(1).unwrap();
            let code = Vec::from_iter(anonymous_mappings().into_iter().filter(|(_, rights)| rights.contains('x')));
            CODE[0].store(code[0].0.start, Relaxed);
            CODE[1].store(code[code.len() - 1].0.end, Relaxed);
            set_flags(!0, TRAP_FLAG);
            let outcomes = [selection.row(1).is_ok(), selection.row(0).is_ok()];
            set_flags(!TRAP_FLAG, 0);
            assert_eq!(outcomes, [true, !bindings.contains('/')]);
            assert!(SEEN.swap(0, Relaxed) > 10);
            assert_eq!(FRAMED.swap(0, Relaxed) > 0, has_frame, "{bindings}");
        }
    }
}
