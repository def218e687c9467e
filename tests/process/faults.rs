//! The opt-in handler of hardware faults.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr};

use dynadat::{Compiler, Engine, EvalErrorKind, Node, Options, Value};

use crate::child::{in_child, ok};
use crate::mappings::{named_functions, page_size};

tests!(
    a_fault_in_a_step_names_it_and_stops_only_that_kernel,
    a_column_whose_file_was_cut_short_fails_the_batch,
    a_fault_elsewhere_reaches_the_handler_that_was_there,
    a_fault_elsewhere_still_kills_a_host_with_no_handler,
    without_the_handler_a_fault_in_emitted_code_is_the_hosts,
    a_handler_that_runs_once_does_not_make_a_crash_loop,
    the_handler_runs_on_the_stack_that_the_last_one_asked_for,
    a_late_report_of_bad_memory_has_its_default_effect,
);

fn protect(page: usize, protection: c_int) {
    // SAFETY: each page here belongs to the test or to code that the test means to fault in.
    ok(unsafe { libc::mprotect(page as *mut c_void, page_size(), protection) });
}

fn map(length: usize, protection: c_int, file: c_int) -> *mut u64 {
    let flags = if file < 0 { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS } else { libc::MAP_SHARED };
    // SAFETY: a new mapping disturbs nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), length, protection, flags, file, 0) };
    assert_ne!(start, libc::MAP_FAILED);
    start.cast()
}

/// Runs a row whose code has lost a page in the middle of the binding `middle`.
fn fault_in_the_middle() -> (dynadat::Selection<'static>, dynadat::EvalError) {
    let hashes = (0..page_size() / 12).map(|i| format!("hash(a + {i})")).collect::<Vec<_>>().join(", ");
    let mut options = Options::default();
    options.perf_map = true;
    let source = format!("input n: u64\na := f64_to_u64(sin(n))\nmiddle := sum({hashes})\nz := \"{{middle}}\"");
    let program = Compiler::new(&source).options(options).program(Engine::Native).unwrap();
    let mut selection = program.create_selection(&["z"]).unwrap();
    selection.row(1).unwrap();
    let page = named_functions()[0].0.start + page_size();
    protect(page, libc::PROT_NONE);
    let error = selection.row(1).unwrap_err();
    protect(page, libc::PROT_READ | libc::PROT_EXEC);
    (selection, error)
}

fn a_fault_in_a_step_names_it_and_stops_only_that_kernel() {
    dynadat::install_fault_handler().unwrap();
    dynadat::install_fault_handler().unwrap();
    let (mut selection, error) = fault_in_the_middle();
    assert_eq!((error.kind(), error.binding()), (EvalErrorKind::Fault, Some("middle")));
    assert_eq!(error.position().map(|position| position.line), Some(3));
    let node = error.node().unwrap();
    let text = format!("SIGSEGV in the code for {node} in `middle` of program, so this kernel refuses further work");
    let later = [
        selection.row(2).unwrap_err(),
        selection.write_rows(dynadat::RowFormat::Csv, 0, 50, &mut String::new()).unwrap_err(),
        selection.kernel().pull("a").unwrap_err(),
        selection.kernel().eval().unwrap_err(),
        selection.kernel().fork().pull("a").unwrap_err(),
    ];
    later.iter().chain([&error]).for_each(|error| assert_eq!(error.to_string(), text));
    selection.kernel().program().create_selection(&["z"]).unwrap().row(1).unwrap();
}

fn a_column_whose_file_was_cut_short_fails_the_batch() {
    dynadat::install_fault_handler().unwrap();
    // The first loop is all vector lanes, and the second a row at a time.
    for source in ["y := hash(n)", "y := div_wire(7, n + 1)"] {
        let (file, rows) = (tempfile::tempfile().unwrap(), page_size() / 4);
        file.set_len(8 * rows as u64).unwrap();
        let words = map(8 * rows, libc::PROT_READ | libc::PROT_WRITE, std::os::fd::AsRawFd::as_raw_fd(&file));
        // SAFETY: the mapping is that long, and only emitted code touches it.
        let column = unsafe { std::slice::from_raw_parts_mut(words, rows) };
        file.set_len(4 * rows as u64).unwrap();
        let error = dynadat::compile(source).unwrap().select(&["y"]).unwrap().fill(0, rows, &mut [column.into()]);
        assert!(error.unwrap_err().to_string().starts_with("SIGBUS in the code for "));
    }
}

fn peeking_kernel(address: usize) -> Box<dyn dynadat::Kernel> {
    let mut options = Options::default();
    // SAFETY: the address is mapped, and the fault of reading it is what is tested.
    let peek = move |n: u64| n + unsafe { (address as *const u64).read_volatile() };
    options.registry.register(Node::function("peek(n: u64) -> u64", "", peek)).unwrap();
    Compiler::new("y := peek(n + 4) + 1").options(options).compile_with(Engine::Native).unwrap()
}

fn a_fault_elsewhere_reaches_the_handler_that_was_there() {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    static SENT: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn open_the_page(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`.
        ADDRESS.store(unsafe { (*info).si_addr() }.addr(), SeqCst);
        protect(ADDRESS.load(SeqCst), libc::PROT_READ);
    }
    extern "C" fn count(_: c_int) {
        SENT.fetch_add(1, SeqCst);
    }
    // SAFETY: both handlers are signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (open_the_page as *const () as usize, libc::SA_SIGINFO);
        ok(libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut()));
        libc::signal(libc::SIGFPE, count as *const () as usize);
        libc::signal(libc::SIGILL, libc::SIG_IGN);
    }
    dynadat::install_fault_handler().unwrap();
    let page = map(page_size(), libc::PROT_NONE, -1).expose_provenance();
    assert_eq!(peeking_kernel(page).pull("y").unwrap(), Value::U64(5));
    // SAFETY: one signal is handled and the other ignored.
    [libc::SIGFPE, libc::SIGILL].into_iter().for_each(|signal| ok(unsafe { libc::raise(signal) }));
    assert_eq!((ADDRESS.load(SeqCst), SENT.load(SeqCst)), (page, 1));
}

fn a_fault_elsewhere_still_kills_a_host_with_no_handler() {
    // SAFETY: this only takes away the standard library's report of a stack overflow.
    unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
    dynadat::install_fault_handler().unwrap();
    let page = map(page_size(), libc::PROT_NONE, -1).expose_provenance();
    assert_eq!(in_child(|| drop(peeking_kernel(page).pull("y"))).signal(), Some(libc::SIGSEGV));
    // SAFETY: the child is meant to die.
    assert_eq!(in_child(|| ok(unsafe { libc::raise(libc::SIGFPE) })).signal(), Some(libc::SIGFPE));
}

fn without_the_handler_a_fault_in_emitted_code_is_the_hosts() {
    assert_eq!(in_child(|| drop(fault_in_the_middle())).signal(), Some(libc::SIGSEGV));
}

fn set_handler(signal: c_int, handler: extern "C" fn(c_int), flags: c_int) {
    // SAFETY: each handler here is signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as usize, flags);
        ok(libc::sigaction(signal, &action, ptr::null_mut()));
    }
}

/// As a crash reporter does: it notes the fault and returns, so that the fault recurs and kills the process.
extern "C" fn report_once(_: c_int) {
    static REPORTS: AtomicUsize = AtomicUsize::new(0);
    if REPORTS.fetch_add(1, SeqCst) > 0 {
        // SAFETY: this is signal-safe.
        unsafe { libc::_exit(3) };
    }
}

fn a_handler_that_runs_once_does_not_make_a_crash_loop() {
    set_handler(libc::SIGSEGV, report_once, libc::SA_RESETHAND);
    dynadat::install_fault_handler().unwrap();
    let page = map(page_size(), libc::PROT_NONE, -1).expose_provenance();
    assert_eq!(in_child(|| drop(peeking_kernel(page).pull("y"))).signal(), Some(libc::SIGSEGV));
}

fn the_handler_runs_on_the_stack_that_the_last_one_asked_for() {
    set_handler(libc::SIGSEGV, report_once, 0);
    set_handler(libc::SIGBUS, report_once, libc::SA_ONSTACK);
    dynadat::install_fault_handler().unwrap();
    // SAFETY: this only reads how a signal is handled.
    let is_on_stack = |signal| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        ok(libc::sigaction(signal, ptr::null(), &mut action));
        action.sa_flags & libc::SA_ONSTACK != 0
    };
    assert_eq!([libc::SIGSEGV, libc::SIGBUS].map(is_on_stack), [false, true]);
}

fn a_late_report_of_bad_memory_has_its_default_effect() {
    if std::env::var_os("DYNADAT_EMULATED").is_some() {
        return println!("not tested, since QEMU takes this signal for a fault of its own");
    }
    // SAFETY: this only takes away the standard library's report of a stack overflow.
    unsafe { libc::signal(libc::SIGBUS, libc::SIG_DFL) };
    dynadat::install_fault_handler().unwrap();
    // SAFETY: the child sends itself the signal, with the code that the kernel would give it, and is meant to die.
    let report = || unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        (info.si_signo, info.si_code) = (libc::SIGBUS, libc::BUS_MCEERR_AO);
        ok(libc::syscall(libc::SYS_rt_tgsigqueueinfo, libc::getpid(), libc::gettid(), libc::SIGBUS, &info) as c_int);
    };
    assert_eq!(in_child(report).signal(), Some(libc::SIGBUS));
}
