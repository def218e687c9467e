//! The instructions of any one program: `tools/count-instructions --program FILE` names it in `DYNADAT_PROGRAM`.

#![allow(missing_docs, reason = "the harness's macros make public items")]

mod common;

use common::{Batches, Pulls, selection};
use dynadat::{Engine, Selection};
use iai_callgrind::{LibraryBenchmarkConfig, library_benchmark, library_benchmark_group, main};

fn source() -> String {
    std::env::var("DYNADAT_PROGRAM")
        .map_or_else(|_| common::workload("routing"), |file| std::fs::read_to_string(file).unwrap())
}

/// Compiling once beforehand sets up the node library.
fn warm_source() -> String {
    selection(&source());
    source()
}

fn pulls(engine: Engine) -> Pulls {
    Pulls::new(&source(), engine)
}

#[library_benchmark]
#[bench::own(warm_source())]
fn compile(source: String) -> (Selection<'static>, String) {
    (selection(&source), source)
}

#[library_benchmark(setup = pulls)]
#[bench::interpreter(Engine::Interpreter)]
#[bench::closures(Engine::Closures)]
#[bench::native(Engine::Native)]
fn pull(warm: Pulls) -> Pulls {
    warm.run()
}

#[library_benchmark]
#[bench::own(Batches::new(&source()))]
fn row(warm: Batches) -> Batches {
    warm.rows()
}

#[library_benchmark]
#[bench::own(Batches::new(&source()))]
fn batch(warm: Batches) -> Batches {
    warm.fill()
}

#[library_benchmark]
#[bench::own(Batches::new(&source()))]
fn csv(warm: Batches) -> Batches {
    warm.write()
}

library_benchmark_group!(name = own; benchmarks = compile, pull, row, batch, csv);
main!(config = LibraryBenchmarkConfig::default().pass_through_env("DYNADAT_PROGRAM"); library_benchmark_groups = own);
