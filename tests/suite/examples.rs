//! Runs what is in `examples/`.

#[path = "../../examples/host_loop.rs"]
mod host_loop;
#[path = "../../examples/host_node.rs"]
mod host_node;
#[path = "../../examples/hot_swap.rs"]
mod hot_swap;
#[path = "../../examples/load_bytecode.rs"]
mod load_bytecode;

use dynadat::Options;

use crate::common::{behaviour, engines, files, kernel};

#[test]
fn each_host_runs_to_its_end() {
    // `tools/test-profilers` runs `profiled.rs`.
    assert_eq!(files("examples", "rs").len(), 5, "add the new example to this test");
    host_loop::main().unwrap();
    host_node::main().unwrap();
    hot_swap::main().unwrap();
    load_bytecode::main().unwrap();
}

#[test]
fn each_program_gives_the_same_rows_on_every_engine() {
    for file in files("examples", "polydat") {
        let source = std::fs::read_to_string(&file).unwrap();
        let run = |engine| behaviour(&mut *kernel(&source, &Options::default(), engine));
        let runs: Vec<_> = engines().into_iter().map(run).collect();
        assert!(runs.iter().all(|run| *run == runs[0] && !run.contains("\"error\"")), "{}", file.display());
    }
}
