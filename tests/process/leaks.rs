//! Compiling and failing leave memory and mappings flat.

use dynadat::{Compiler, Engine, RowFormat};

use crate::child::scaled;
use crate::heap;
use crate::mappings::anonymous_mappings;

tests!(compiles_and_drops, compiles_and_drops_under_the_fault_handler, failures);

const SOURCE: &str =
    "input n: u64\nq := div_wire(9, n)\ny := \"{q} of \" + one_of(n, \"a\", \"b\")\nz := __str_to_u64(y)";

/// Runs `work` once, for what is set up on first use, and then `count` times.
fn assert_flat(count: usize, mut work: impl FnMut(usize)) {
    let code_bytes = || -> usize {
        anonymous_mappings().iter().filter(|(_, permissions)| permissions.contains('x')).map(|it| it.0.len()).sum()
    };
    let all_bytes = || anonymous_mappings().iter().map(|(range, _)| range.len()).sum::<usize>();
    (0..4).for_each(&mut work);
    let (before, mapped) = ((heap::live_bytes(), code_bytes()), all_bytes());
    (0..count).for_each(work);
    assert_eq!((heap::live_bytes(), code_bytes()), before);
    assert!(all_bytes() <= mapped + (1 << 20), "mappings grew from {mapped} to {} bytes", all_bytes());
}

fn compile(round: usize) {
    let mut kernel = Compiler::new(SOURCE).compile_with(Engine::Native).unwrap();
    kernel.set_inputs(&[1]);
    match round % 4 {
        0 => drop(kernel.pull("y").unwrap()),
        1 => kernel.select(&["y"]).unwrap().row(1).unwrap(),
        2 => kernel.select(&["y"]).unwrap().write_rows(RowFormat::Csv, 1, 40, &mut String::new()).unwrap(),
        _ => drop(dynadat::compile(&format!("{SOURCE} +")).unwrap_err()),
    }
}

fn compiles_and_drops() {
    assert_flat(scaled(100_000, 250), compile);
}

fn compiles_and_drops_under_the_fault_handler() {
    dynadat::install_fault_handler().unwrap();
    assert_flat(scaled(10_000, 25), compile);
}

fn failures() {
    for engine in [Engine::Interpreter, Engine::Closures, Engine::Native] {
        let mut selection = Compiler::new(SOURCE).program(engine).unwrap().create_selection(&["z"]).unwrap();
        // One fails in line, and the other in a call.
        assert_flat(scaled(1_000_000, 250), |round| {
            assert_eq!(selection.row(round as u64 % 2).unwrap_err().binding(), Some(["q", "z"][round % 2]));
        });
    }
}
