//! Executable memory: how it is mapped and named, and what happens where it is denied.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use dynadat::{Code, Compiler, Engine, EventKind, Kernel, Options, Value};

tests!(
    a_refused_mapping_falls_back_to_closures,
    memory_deny_write_execute_falls_back_to_closures,
    a_refusal_after_the_build_changes_no_value,
    no_page_is_both_writable_and_executable,
    the_perf_map_names_each_function_on_one_line,
    the_perf_map_follows_no_link,
);

const SOURCE: &str = "input n: u64\ny := div_wire(n * n + 1, n)";

static DENIED: AtomicBool = AtomicBool::new(false);

/// Stands in for the C library's, so that execution can be denied on any kernel and under an emulator.
#[unsafe(no_mangle)]
unsafe extern "C" fn mprotect(start: *mut c_void, length: usize, protection: c_int) -> c_int {
    // SAFETY: the caller's promise, and `errno` is this thread's.
    unsafe {
        if protection & libc::PROT_EXEC != 0 && DENIED.load(Relaxed) {
            *libc::__errno_location() = libc::EACCES;
            return -1;
        }
        libc::syscall(libc::SYS_mprotect, start, length, protection) as c_int
    }
}

pub fn page_size() -> usize {
    // SAFETY: this only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn hex(text: &str) -> usize {
    usize::from_str_radix(text, 16).unwrap()
}

/// Each mapping that has no file, with its permissions.
pub fn anonymous_mappings() -> Vec<(Range<usize>, String)> {
    let mapping = |line: &str| {
        let [range, permissions, _, _, _] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        range.split_once('-').map(|(start, end)| (hex(start)..hex(end), permissions.into()))
    };
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().filter_map(mapping).collect()
}

fn perf_map() -> String {
    format!("/tmp/perf-{}.map", std::process::id())
}

/// Reads the perf map, and removes it.
pub fn named_functions() -> Vec<(Range<usize>, String)> {
    let text = std::fs::read_to_string(perf_map()).unwrap();
    std::fs::remove_file(perf_map()).unwrap();
    let function = |line: &str| {
        let [start, size, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        (hex(start)..hex(start) + hex(size), name.into())
    };
    text.lines().map(function).collect()
}

/// Makes the kernel run a pull, a row and a batch, and fail.
fn assert_works(kernel: &mut dyn Kernel) {
    kernel.set_inputs(&[1]);
    assert_eq!(kernel.pull("y").unwrap(), Value::U64(2));
    let (mut selection, mut column) = (kernel.select(&["y"]).unwrap(), [0u64; 64]);
    assert_eq!(selection.row(0).unwrap_err().binding(), Some("y"));
    selection.fill(2, 64, &mut [column[..].as_mut().into()]).unwrap();
    assert_eq!(column, std::array::from_fn(|row| row as u64 + 2));
}

fn assert_falls_back() {
    let mut kernel = dynadat::compile(SOURCE).unwrap();
    assert_eq!(kernel.engine(), Engine::Closures);
    let said = kernel.program().log().iter().find(|event| event.kind == EventKind::Fallback).unwrap();
    assert!(said.message.contains("denies executable memory"), "{said}");
    assert_works(&mut *kernel);
    let error = Compiler::new(SOURCE).compile_with(Engine::Native).unwrap_err();
    assert_eq!(error.diagnostics()[0].code, Code::EngineUnavailable);
}

fn a_refused_mapping_falls_back_to_closures() {
    DENIED.store(true, Relaxed);
    assert_falls_back();
    DENIED.store(false, Relaxed);
    assert_eq!(dynadat::compile(SOURCE).unwrap().engine(), Engine::Native);
}

fn memory_deny_write_execute_falls_back_to_closures() {
    const PR_SET_MDWE: c_int = 65;
    // SAFETY: this only restricts the process.
    match unsafe { libc::prctl(PR_SET_MDWE, 1usize, 0usize, 0usize, 0usize) } {
        0 => assert_falls_back(),
        _ => println!("not tested, since this system has no PR_SET_MDWE:"),
    }
}

fn a_refusal_after_the_build_changes_no_value() {
    let mut kernel = Compiler::new(SOURCE).compile_with(Engine::Native).unwrap();
    DENIED.store(true, Relaxed);
    assert_works(&mut *kernel);
}

fn no_page_is_both_writable_and_executable() {
    let before = anonymous_mappings();
    let mut kernel = Compiler::new(SOURCE).compile_with(Engine::Native).unwrap();
    assert_works(&mut *kernel);
    let mut code = anonymous_mappings();
    code.retain(|mapping| mapping.1.contains('x') && !before.contains(mapping));
    assert!(!code.is_empty() && code.iter().all(|(_, permissions)| permissions == "r-xp"), "{code:x?}");
}

fn named_kernel() -> Box<dyn Kernel> {
    let mut options = Options::default();
    (options.perf_map, options.label) = (true, "two\nlines".into());
    Compiler::new(SOURCE).options(options).compile_with(Engine::Native).unwrap()
}

fn the_perf_map_names_each_function_on_one_line() {
    _ = std::fs::remove_file(perf_map());
    assert_works(&mut *dynadat::compile(SOURCE).unwrap());
    assert!(!std::fs::exists(perf_map()).unwrap(), "nobody asked for a map");
    let mut kernel = named_kernel();
    assert_works(&mut *kernel);
    let (functions, mappings) = (named_functions(), anonymous_mappings());
    for kind in ["pull y", "row", "batch lanes"] {
        assert!(functions.iter().any(|(_, name)| *name == format!("dynadat two\\nlines {kind}")), "{functions:x?}");
    }
    for (code, name) in &functions {
        let holds = |(range, permissions): &(Range<usize>, String)| {
            permissions.contains('x') && range.contains(&code.start) && code.end <= range.end
        };
        let overlaps = functions.iter().filter(|(other, _)| other.contains(&code.start)).count();
        assert!(mappings.iter().any(holds) && overlaps == 1, "{name} is at {code:x?}");
    }
}

fn the_perf_map_follows_no_link() {
    let other = tempfile::NamedTempFile::new().unwrap();
    _ = std::fs::remove_file(perf_map());
    std::os::unix::fs::symlink(other.path(), perf_map()).unwrap();
    assert_works(&mut *named_kernel());
    assert!(!named_functions().is_empty() && other.as_file().metadata().unwrap().len() == 0);
}
