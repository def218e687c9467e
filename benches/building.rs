//! The instructions of compiling to a first native row, of lowering source, and of loading the same as bytecode. Each
//! is done once beforehand, so that the node library is set up.

#![allow(missing_docs, reason = "the harness's macros make public items")]

#[macro_use]
mod common;

use common::{selection, workload};
use dynadat::{Compiler, LoadOptions, Module, Selection};
use iai_callgrind::{library_benchmark, library_benchmark_group, main};

struct Stored {
    source: String,
    bytecode: Vec<u8>,
}

impl Stored {
    fn new(source: String) -> Self {
        selection("# outputs: y\ny := hash(n) + 1");
        let bytecode = Compiler::new(&source).lower().unwrap().to_bytecode().unwrap();
        Self { source, bytecode }
    }

    fn workload(name: &str) -> Self {
        Self::new(workload(name))
    }

    fn chain(bindings: usize) -> Self {
        let lines: String = (0..bindings).map(|i| format!("v{} := hash(v{i} + {i})\n", i + 1)).collect();
        Self::new(format!("# outputs: v{bindings}\ninput v0: u64\n{lines}"))
    }

    fn compile(self) -> (Selection<'static>, Self) {
        (selection(&self.source), self)
    }

    fn lower(self) -> (Module, Self) {
        (Compiler::new(&self.source).lower().unwrap(), self)
    }

    fn load(self) -> (Module, Self) {
        (Module::from_bytecode(&self.bytecode, &LoadOptions::default()).unwrap(), self)
    }
}

macro_rules! measures {
    ($($measure:ident $of_chain:ident -> $result:ty),*) => {
        $(
            on_each_workload!(Stored::workload, fn $measure(stored: Stored) -> ($result, Stored) { stored.$measure() });

            #[library_benchmark(setup = Stored::chain)]
            #[bench::small(1_000)]
            #[bench::large(10_000)]
            fn $of_chain(stored: Stored) -> ($result, Stored) {
                stored.$measure()
            }
        )*

        library_benchmark_group!(name = building; benchmarks = $($measure, $of_chain),*);
    };
}

measures!(compile compile_chain -> Selection<'static>, lower lower_chain -> Module, load load_chain -> Module);
main!(library_benchmark_groups = building);
