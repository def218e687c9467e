//! One program on many threads.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use dynadat::{Compiler, Options, PortType, Program, RowFormat, SharedCell, ValueRef};

use crate::common::{engines, files, kernel, number};

const THREADS: u64 = 8;

/// What each thread gives. They start together, so that they race for whatever is compiled on first use.
fn on_threads<T: Send>(work: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(THREADS as usize);
    let work = |index| {
        start.wait();
        work(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn kernels_of_one_program_give_the_rows_of_one_thread() {
    let rows = |program: &Program, first, count| {
        let (kernel, mut text) = (program.create_kernel().unwrap(), String::new());
        let mut selection = program.create_selection(&kernel.output_names()).unwrap();
        selection.write_rows(RowFormat::JsonLines, first, count, &mut text).unwrap();
        text
    };
    for file in files("benches/workloads", "polydat") {
        let source = std::fs::read_to_string(&file).unwrap();
        let program = |engine| Compiler::new(&source).program(engine).unwrap();
        let expected = rows(&program(engines()[0]), 0, THREADS as usize * 100);
        for program in engines().into_iter().map(program) {
            assert_eq!(on_threads(|index| rows(&program, index * 100, 100)).concat(), expected, "{}", file.display());
        }
    }
}

#[test]
fn activations_of_one_traversal_run_on_any_thread_and_share_a_counter() {
    for engine in engines() {
        let source = "for k in 0..800 { square := k * k\nvolatile ticket := counter() }";
        let traversal = kernel(source, &Options::default(), engine).traverse(0).unwrap();
        let ticket = |index: u64| {
            let mut activation = traversal.activation(index).unwrap();
            assert_eq!(number(activation.cycle(0), "square"), index * index);
            number(activation.kernel(), "ticket")
        };
        let mut tickets = on_threads(|index| (index * 100..index * 100 + 100).map(ticket).collect::<Vec<_>>()).concat();
        tickets.sort_unstable();
        assert!(tickets.into_iter().eq(0..800));
    }
}

#[test]
fn a_cell_is_never_read_torn() {
    let text = |index: u64| index.to_string().repeat(1 + index as usize * 40);
    let source = "input n\nshared s := '0'\ny := \"{s}|{n}|{s}\"";
    let cell = SharedCell::new(PortType::Str);
    on_threads(|index| {
        let engine = engines()[index as usize % engines().len()];
        let mut kernel = Compiler::new(source).compile_with(engine).unwrap();
        kernel.attach_shared_cell("s", cell.clone()).unwrap();
        let mut selection = kernel.select(&["y"]).unwrap();
        for cycle in 0..2000 {
            cell.set(ValueRef::Str(&text(index))).unwrap();
            selection.row(cycle).unwrap();
            let row = selection.str(0).unwrap();
            let whole = text(row[..1].parse().unwrap());
            assert_eq!(row, format!("{whole}|{cycle}|{whole}"));
        }
    });
    assert_eq!(cell.revision(), THREADS * 2000);
}

#[test]
fn a_cell_is_never_read_stale_after_a_completed_write() {
    for engine in engines() {
        let root = kernel("input n\nshared s := 0\ny := s + 0 * n", &Options::default(), engine);
        let forks = std::sync::Mutex::new((0..THREADS).map(|_| root.fork()).collect::<Vec<_>>());
        // The writers take turns, so the cell only rises.
        let (last, completed) = (std::sync::Mutex::new(0u64), AtomicU64::new(0));
        on_threads(|index| {
            let mut kernel = forks.lock().unwrap().pop().unwrap();
            let mut selection = kernel.select(&["y"]).unwrap();
            for cycle in 0..2000 {
                if index % 2 == 0 {
                    let mut last = last.lock().unwrap();
                    *last += 1;
                    selection.kernel().set_input("s", (*last).into()).unwrap();
                    completed.store(*last, Ordering::Release);
                }
                let floor = completed.load(Ordering::Acquire);
                selection.row(cycle).unwrap();
                assert!(selection.u64(0).unwrap() >= floor);
            }
        });
        assert_eq!(number(&mut *root.fork(), "y"), THREADS / 2 * 2000);
    }
}
