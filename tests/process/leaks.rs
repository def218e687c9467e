//! Compiling and failing leave memory and mappings flat.

use dynadat::{Compiler, Engine, RowFormat};

use crate::child::scaled;
use crate::heap;
use crate::mappings::anonymous_mappings;

tests!(
    compiles_and_drops,
    compiles_and_drops_under_the_fault_handler,
    failures,
    a_selection_is_freed_with_its_last_user,
    a_kernel_or_a_for_compiles_a_selection_once
);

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

fn a_selection_is_freed_with_its_last_user() {
    let names: Vec<_> = (0..20).map(|index| format!("y{index}")).collect();
    let source: String = names.iter().map(|name| format!("{name} := hash(n + {})\n", name.len())).collect();
    let program = Compiler::new(&source).program(Engine::Native).unwrap();
    let select = |round: usize| {
        let pair = [&*names[round % 20], &*names[round / 20]];
        program.create_selection(&pair).unwrap().row(1).unwrap();
        program.create_kernel().unwrap().select(&pair).unwrap().row(1).unwrap();
    };
    select(0);
    let before = heap::live_bytes();
    for round in 1..400 {
        select(round);
    }
    // A few entries of the table that finds selections wait for its next sweep.
    assert!(heap::live_bytes() < before + 8192, "{} bytes stayed", heap::live_bytes() - before);
}

fn a_kernel_or_a_for_compiles_a_selection_once() {
    let mut options = dynadat::Options::default();
    options.perf_map = true;
    let source = "y := hash(cycle)\nfor a in 0..3 {\n for b in 0..3 { z := a + b + cycle }\n}";
    let mut kernel = Compiler::new(source).options(options).compile_with(Engine::Native).unwrap();
    for index in 0..3 {
        kernel.select(&["y"]).unwrap().row(index).unwrap();
        kernel.fork().select(&["y"]).unwrap().row(index).unwrap();
        let inner = kernel.traverse(0).unwrap().activation(index).unwrap().cycle(0).traverse(0).unwrap();
        for index in 0..3 {
            inner.activation(index).unwrap().kernel().select(&["z"]).unwrap().row(0).unwrap();
        }
    }
    let functions = crate::mappings::named_functions();
    // One for `y`, one for `z`, and one that settles `a + b`.
    assert_eq!(functions.iter().filter(|(_, name)| name.ends_with(" row")).count(), 3, "{functions:?}");
}
