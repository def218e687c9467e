//! The instructions of 1024 warm rows of each workload: pulled on each engine, selected, and in batches. Valgrind hides
//! AVX-512, so a batch is counted at AVX2.

#![allow(missing_docs, reason = "the harness's macros make public items")]

#[macro_use]
mod common;

use std::hint::black_box;

use common::{ROWS, outputs, selection, workload};
use dynadat::{Column, Compiler, Engine, Kernel, PortType, RowFormat, Selection, TextColumn};
use iai_callgrind::{library_benchmark, library_benchmark_group, main};

struct Pulls {
    kernel: Box<dyn Kernel>,
    outputs: Vec<usize>,
}

impl Pulls {
    fn new(source: &str, engine: Engine) -> Self {
        let kernel = Compiler::new(source).compile_with(engine).unwrap();
        let outputs = outputs(source).iter().map(|name| kernel.output_index(name).unwrap()).collect();
        Self { kernel, outputs }.run()
    }

    fn run(mut self) -> Self {
        for cycle in 0..ROWS {
            self.kernel.set_inputs(&[cycle]);
            self.outputs.iter().for_each(|&output| _ = black_box(&self.kernel.pull_at(output)));
        }
        self
    }
}

struct Batches {
    selection: Selection<'static>,
    buffers: Vec<(PortType, Vec<u64>, TextColumn)>,
    text: String,
}

impl Batches {
    fn new(name: &str) -> Self {
        let selection = selection(&workload(name));
        let buffers = selection.types().iter().map(|&port| (port, vec![0; ROWS as usize], TextColumn::default()));
        Self { buffers: buffers.collect(), selection, text: String::new() }.fill().write()
    }

    fn fill(mut self) -> Self {
        let columns = self.buffers.iter_mut().map(|(port, words, text)| match port {
            PortType::Str => Column::from(text),
            PortType::F64 => Column::from(bytemuck::cast_slice_mut::<_, f64>(words)),
            _ => Column::from(&mut words[..]),
        });
        self.selection.fill(0, ROWS as usize, &mut columns.collect::<Vec<_>>()).unwrap();
        self
    }

    fn write(mut self) -> Self {
        self.text.clear();
        self.selection.write_rows(RowFormat::Csv, 0, ROWS as usize, &mut self.text).unwrap();
        self
    }
}

fn interpreted(name: &str) -> Pulls {
    Pulls::new(&workload(name), Engine::Interpreter)
}

fn on_closures(name: &str) -> Pulls {
    Pulls::new(&workload(name), Engine::Closures)
}

fn native(name: &str) -> Pulls {
    Pulls::new(&workload(name), Engine::Native)
}

fn always_failing(engine: Engine) -> Pulls {
    Pulls::new("# outputs: q\ninput n: u64\nq := div_wire(hash(n), n >> 32)", engine)
}

on_each_workload!(
    interpreted,
    fn interpreter(pulls: Pulls) -> Pulls {
        pulls.run()
    }
);
on_each_workload!(
    on_closures,
    fn closures(pulls: Pulls) -> Pulls {
        pulls.run()
    }
);
on_each_workload!(
    native,
    fn pull(pulls: Pulls) -> Pulls {
        pulls.run()
    }
);
on_each_workload!(
    Batches::new,
    fn batch(batches: Batches) -> Batches {
        batches.fill()
    }
);
on_each_workload!(
    Batches::new,
    fn csv(batches: Batches) -> Batches {
        batches.write()
    }
);
on_each_workload!(
    Batches::new,
    fn row(mut batches: Batches) -> Batches {
        common::rows(&mut batches.selection);
        batches
    }
);

#[library_benchmark(setup = always_failing)]
#[bench::interpreter(Engine::Interpreter)]
#[bench::closures(Engine::Closures)]
#[bench::native(Engine::Native)]
fn failing_pull(pulls: Pulls) -> Pulls {
    pulls.run()
}

library_benchmark_group!(name = engines; benchmarks = interpreter, closures, pull, row, batch, csv, failing_pull);
main!(library_benchmark_groups = engines);
