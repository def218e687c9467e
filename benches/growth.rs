//! The instructions of building and running programs of one shape at two sizes, of which one is ten times the other.
//! `tools/count-instructions --check` holds each ratio to about ten.

#![allow(missing_docs, reason = "the harness's macros make public items")]

mod common;

use std::hint::black_box;
use std::path::{Path, PathBuf};

use common::selection;
use dynadat::{Compiler, Engine, Options};
use iai_callgrind::{library_benchmark_group, main};

/// `link` for each number from 1 to `size`, with `#` standing for that number and `@` for the one before.
fn repeated(link: &str, size: usize) -> String {
    // The node library is set up outside what is counted.
    selection("# outputs: y\ny := hash(n) + 1");
    (1..=size)
        .map(|index| link.replace('#', &index.to_string()).replace('@', &(index - 1).to_string()) + "\n")
        .collect()
}

fn volatile_source(size: usize) -> String {
    format!("input n: u64\nvolatile v0 := counter()\n{}", repeated("volatile v# := hash(v@)", size))
}

fn shared_source(size: usize) -> String {
    format!("input n: u64\nshared v0 := 1\n{}", repeated("shared v# := hash(v@)", size))
}

fn choices_source(size: usize) -> String {
    let links = repeated("v# := if n % (# + 1) > 0 { div_wire(v@, n % (# + 1)) } else { hash(v@) }", size);
    format!("# outputs: v{size}\ninput n: u64\nv0 := hash(n)\n{links}")
}

fn cursors_source(size: usize) -> String {
    let cursors =
        repeated("const e# := k + #\ncursor c# = range(0, e#) over \"0..100%\"\ny# := start_of(c#.cursor)", size);
    format!("for k in 1..3 {{\n{cursors}}}\n{}", repeated("cursor r# = range(0, 100) over \"*/2\"", size))
}

fn else_if_source(size: usize) -> String {
    format!("# outputs: y\ninput n: u64\ny := {} {{ 0 }}", repeated("if n < # * 2 { # * 2 - n } else", size))
}

fn interval_seq_source(size: usize) -> String {
    format!("for k in interval_seq(\"{}1:last\") {{ }}", repeated("3:item#,", size).replace('\n', " "))
}

fn membership_source(size: usize) -> String {
    format!("for k in 0..{size} where {{k}} in [{}0] {{ }}", repeated("#1,", size).replace('\n', " "))
}

fn library_source(size: usize) -> String {
    let modules = repeated("m#(a: u64) -> (r: u64) := { r := hash(a + #) }", size);
    std::fs::write(library(), modules).unwrap();
    format!("input n: u64\n{}", repeated("y# := m#(n)", size))
}

fn library() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("growth.polydat")
}

fn build_with_library(source: &str) {
    let mut options = Options::default();
    options.library_paths.extend(library().parent().map(PathBuf::from));
    Compiler::new(source).options(options).program(Engine::Native).unwrap();
}

fn open_traversal(source: &str) {
    black_box(dynadat::compile(source).unwrap().traverse(0).unwrap().len());
}

/// Narrows each cursor of the root, and pulls every output of an activation.
fn run_cursors(source: &str) {
    let mut kernel = dynadat::compile(source).unwrap();
    let names: Vec<_> = kernel.cursor_schemas().iter().map(|cursor| cursor.name.to_owned()).collect();
    for name in names {
        let partitions = kernel.cursor_partitions(&name).unwrap();
        kernel.set_cursor(&name, &partitions[1]).unwrap();
    }
    kernel.traverse(0).unwrap().activation(1).unwrap().cycle(0).eval().unwrap();
}

macro_rules! shapes {
    ($($shape:ident: $source:ident, $run:ident;)*) => {
        $(
            #[iai_callgrind::library_benchmark(setup = $source)]
            #[bench::small(200)]
            #[bench::large(2_000)]
            fn $shape(source: String) -> String {
                $run(&source);
                source
            }
        )*

        library_benchmark_group!(name = growth; benchmarks = $($shape),*);
    };
}

shapes! {
    volatile_chain: volatile_source, selection;
    shared_chain: shared_source, selection;
    choice_chain: choices_source, selection;
    else_if_chain: else_if_source, selection;
    cursors: cursors_source, run_cursors;
    interval_seq: interval_seq_source, open_traversal;
    membership: membership_source, open_traversal;
    library_calls: library_source, build_with_library;
}

fn predicate_source(predicate: &str) -> String {
    repeated("", 0) + &format!("for k in 0..100000 where {predicate} {{ }}")
}

// Both keep one tuple in seven.
#[iai_callgrind::library_benchmark(setup = predicate_source)]
#[bench::comparison("{k} < 14286")]
#[bench::arithmetic("{k} % 7 == 0")]
fn predicate(source: String) -> String {
    open_traversal(&source);
    source
}

library_benchmark_group!(name = predicates; benchmarks = predicate);
main!(library_benchmark_groups = growth, predicates);
