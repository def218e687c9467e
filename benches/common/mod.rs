//! What the benchmarks share.

#![allow(dead_code, unused_macros, reason = "each benchmark uses a part")]

use dynadat::{Compiler, Engine, Selection};

/// The rows that a benchmark of rows counts.
pub const ROWS: u64 = 1024;

pub fn workload(name: &str) -> String {
    std::fs::read_to_string(format!("{}/benches/workloads/{name}.polydat", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn outputs(source: &str) -> Vec<&str> {
    source.lines().find_map(|line| line.strip_prefix("# outputs:")).unwrap().split_whitespace().collect()
}

/// A native selection that has run its first row.
pub fn selection(source: &str) -> Selection<'static> {
    let mut selection =
        Compiler::new(source).program(Engine::Native).unwrap().create_selection(&outputs(source)).unwrap();
    selection.row(0).unwrap();
    selection
}

/// This stands apart because entering a closure that is written inside a benchmark turns its counting off.
pub fn rows(selection: &mut Selection) {
    (0..ROWS).for_each(|cycle| selection.row(cycle).unwrap());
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
