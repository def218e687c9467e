//! What the benchmarks share. Their loops stand here because entering a closure that is written inside a benchmark turns
//! its counting off.

#![allow(dead_code, unused_macros, reason = "each benchmark uses a part")]

#[path = "../../src/fuzzing/buffer.rs"]
mod buffer;

use std::hint::black_box;

use buffer::Buffer;
use dynadat::{Column, Compiler, Engine, Kernel, PortType, RowFormat, Selection, TextColumn, Value, ValueRef};

/// The rows that a benchmark of rows counts.
pub const ROWS: u64 = 1024;

pub fn workload(name: &str) -> String {
    std::fs::read_to_string(format!("{}/benches/workloads/{name}.polydat", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The names on a line that starts with `# outputs:`, or else every output but the hidden ones.
fn outputs(source: &str, all: impl FnOnce() -> Vec<String>) -> Vec<String> {
    match source.lines().find_map(|line| line.strip_prefix("# outputs:")) {
        Some(names) => names.split_whitespace().map(String::from).collect(),
        None => all().into_iter().filter(|name| !name.starts_with("__")).collect(),
    }
}

fn names_of(kernel: &dyn Kernel) -> Vec<String> {
    kernel.output_names().into_iter().map(String::from).collect()
}

/// A native selection that has run its first row.
pub fn selection(source: &str) -> Selection<'static> {
    let program = Compiler::new(source).program(Engine::Native).unwrap();
    let names = outputs(source, || names_of(&*program.create_kernel().unwrap()));
    let mut selection = program.create_selection(&names.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    selection.row(0).unwrap();
    selection
}

pub fn rows(selection: &mut Selection) {
    for cycle in 0..ROWS {
        selection.row(cycle).unwrap();
    }
}

pub struct Pulls {
    kernel: Box<dyn Kernel>,
    outputs: Vec<usize>,
}

impl Pulls {
    pub fn new(source: &str, engine: Engine) -> Self {
        let kernel = Compiler::new(source).compile_with(engine).unwrap();
        let names = outputs(source, || names_of(&*kernel));
        let outputs = names.iter().map(|name| kernel.output_index(name).unwrap()).collect();
        Self { kernel, outputs }.run()
    }

    pub fn run(mut self) -> Self {
        for cycle in 0..ROWS {
            self.kernel.set_inputs(&[cycle]);
            for &output in &self.outputs {
                black_box(&self.kernel.pull_at(output));
            }
        }
        self
    }
}

/// A selection whose row, columns and CSV are all warm.
pub struct Batches {
    selection: Selection<'static>,
    buffers: Vec<Buffer>,
    /// A mask for each column, once one has turned out to need it.
    masks: Vec<Vec<bool>>,
    text: String,
}

impl Batches {
    pub fn new(source: &str) -> Self {
        let selection = selection(source);
        let buffers: Vec<_> = selection.types().iter().map(|&port| Buffer::new(port, ROWS as usize)).collect();
        let mut batches = Self { buffers, masks: Vec::new(), selection, text: String::new() };
        if batches.try_fill().is_err() {
            batches.masks = vec![vec![false; ROWS as usize]; batches.buffers.len()];
        }
        let mut batches = batches.fill().write();
        batches.selection.row(0).unwrap();
        batches
    }

    fn try_fill(&mut self) -> Result<(), dynadat::EvalError> {
        let mut masks = self.masks.iter_mut();
        let columns = self.buffers.iter_mut().map(|buffer| match masks.next() {
            Some(mask) => buffer.column().with_validity(mask),
            None => buffer.column(),
        });
        self.selection.fill(0, ROWS as usize, &mut columns.collect::<Vec<_>>())
    }

    pub fn fill(mut self) -> Self {
        self.try_fill().unwrap();
        self
    }

    pub fn write(mut self) -> Self {
        self.text.clear();
        self.selection.write_rows(RowFormat::Csv, 0, ROWS as usize, &mut self.text).unwrap();
        self
    }

    pub fn rows(mut self) -> Self {
        rows(&mut self.selection);
        self
    }
}

/// Makes a function a benchmark of each workload. `$setup` is given its name, and is not counted.
macro_rules! on_each_workload {
    ($($setup:ident)::+, $($function:tt)*) => {
        #[iai_callgrind::library_benchmark(setup = $($setup)::+)]
        #[bench::routing("routing")]
        #[bench::sensors("sensors")]
        #[bench::sparse("sparse")]
        #[bench::keys("keys")]
        #[bench::document("document")]
        $($function)*
    };
}
