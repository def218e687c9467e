//! Every program that the realtime target accepts runs its warm rows without allocating.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::path::Path;

use dynadat::{Compiler, Engine, Options, Target};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work. The default `realloc` goes through `alloc`, and so is counted.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn programs() -> Vec<String> {
    let texts = |folder: &str| {
        let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect::<Vec<_>>()
    };
    let program = |case: &str| case.lines().filter_map(|line| line.strip_prefix("| ")).collect::<Vec<_>>().join("\n");
    let mut programs = texts("benches/workloads");
    programs.extend(texts("tests/conformance/cases").iter().flat_map(|text| text.split("\ncase ")).map(program));
    let lines = include_str!("node_programs.txt").lines().filter_map(|line| line.split_once('\t'));
    programs.extend(lines.map(|(_, program)| program.replace("\\n", "\n")));
    programs
}

#[test]
fn what_realtime_accepts_does_not_allocate() {
    let mut options = Options::default();
    options.target = Target::default().realtime();
    let (mut accepted, mut offenders) = (0, Vec::new());
    for source in programs() {
        for engine in [Engine::Interpreter, Engine::Closures, Engine::Auto] {
            let Ok(mut kernel) = Compiler::new(&source).options(options.clone()).compile_with(engine) else { break };
            let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
            let mut selection = kernel.select(&names.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
            (0..2).for_each(|cycle| drop(selection.row(cycle)));
            let before = ALLOCATIONS.get();
            (2..20).chain([999, 1 << 40, u64::MAX]).for_each(|cycle| drop(selection.row(cycle)));
            if ALLOCATIONS.get() > before {
                offenders.push(format!("on {engine}:\n{source}"));
                break;
            }
            accepted += 1;
        }
    }
    assert!(offenders.is_empty(), "{} programs allocate:\n{}", offenders.len(), offenders.join("\n\n"));
    assert!(accepted > 1000, "only {accepted} were accepted");
}
