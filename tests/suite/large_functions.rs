//! Functions that outgrow a branch's reach, an offset's width or a small stack.

use std::fmt::Write;

use dynadat::{Arguments, Body, Compiler, Cpu, Engine, Node, Options, Program, Results, Value, ValueRef};

use crate::common::lowered;
use crate::machines::{LEVELS, built};

const ROWS: usize = 65;

fn on_a_small_stack(run: impl FnOnce() + Send) {
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join().unwrap());
}

/// Emits and runs the code for a pull, a row and a batch of `total`, all on a small stack.
fn assert_total(program: &Program, expected: impl Fn(u64) -> u64 + Sync) {
    on_a_small_stack(|| {
        let mut selection = program.create_selection(&["total"]).unwrap();
        selection.row(5).unwrap();
        assert_eq!(selection.u64(0), Some(expected(5)));
        let mut column = [0u64; ROWS];
        selection.fill(0, ROWS, &mut [column[..].as_mut().into()]).unwrap();
        assert_eq!(column, std::array::from_fn(|row| expected(row as u64)));
        selection.kernel().set_inputs(&[6]);
        assert_eq!(selection.kernel().pull("total").unwrap(), Value::U64(expected(6)));
    });
}

fn list(count: u64, item: impl Fn(u64) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// Every operand of `sum` is computed before the first addition.
fn assert_live_words(count: u64, levels: &[Cpu]) {
    let module = lowered(&format!("input n: u64\ntotal := sum({})", list(count, |i| format!("n ^ {}", 7 * i + 1))));
    for &cpu in levels {
        assert_total(&built(&module, Engine::Auto, cpu), |n| (0..count).map(|i| n ^ (7 * i + 1)).sum());
    }
}

#[test]
fn words_are_live_by_the_thousand() {
    [511, 512, 513].into_iter().for_each(|count| assert_live_words(count, LEVELS));
    [4095, 4096, 4097].into_iter().for_each(|count| assert_live_words(count, &LEVELS[..1]));
}

#[test]
fn seventy_thousand_words_are_live() {
    assert_live_words(70_000, &LEVELS[..1]);
}

#[test]
fn floats_are_live_by_the_hundred_across_a_call() {
    const COUNT: u64 = 513;
    let mut source = String::from("input n: u64\nx0 := to_f64(n)\n");
    (0..COUNT).for_each(|i| writeln!(source, "x{} := x{i} + 0.5", i + 1).unwrap());
    let terms: String = (0..COUNT).map(|i| format!(" + x{i}")).collect();
    let module = lowered(&format!("{source}total := f64_to_u64(f64_mod(x{COUNT}, 7.0){terms})"));
    for &cpu in LEVELS {
        assert_total(&built(&module, Engine::Auto, cpu), |n| {
            let x = |i| n as f64 + 0.5 * i as f64;
            (0..COUNT).map(x).fold(x(COUNT) % 7.0, |sum, term| sum + term) as u64
        });
    }
}

#[test]
fn a_call_has_a_thousand_arguments() {
    let weighted = Body::variadic(|arguments: Arguments, results: &mut Results| {
        let terms = arguments.iter().zip(1..).map(|(value, weight)| value.as_u64().unwrap() * weight);
        results.set(0, ValueRef::U64(terms.sum()));
    });
    let mut options = Options::default();
    options.registry.register(Node::with_body("weighted(values: u64...) -> u64", "", weighted)).unwrap();
    let source = format!("input n: u64\ntotal := weighted({})", list(1000, |i| format!("n ^ {i}")));
    for engine in crate::common::engines() {
        let program = Compiler::new(&source).options(options.clone()).program(engine).unwrap();
        assert_total(&program, |n| (0..1000).map(|i| (n ^ i) * (i + 1)).sum());
    }
}

/// Its first step fails at cycle 1, the call after that at 2, and its last step at 3.
fn long_program() -> dynadat::Module {
    let mut source = String::from("input n: u64\nfirst := div_wire(n + 99, n ^ 1)\n");
    source += "v0 := __str_to_u64(select_str(n == 2, \"two\", \"{first}\"))\n";
    // Noise is the most code for a step, and only so many steps go in one function.
    let noise = |i| format!("f64_to_u64(1e9 * abs_f64(fractal_noise_2d(v{i}, n, 7, 0.013, 8)))");
    (0..520).for_each(|i| writeln!(source, "v{} := {}", i + 1, noise(i)).unwrap());
    lowered(&(source + "last := div_wire(v520, n ^ 3)"))
}

#[test]
fn the_first_and_last_steps_of_a_long_function_fail() {
    let module = long_program();
    let [mut oracle, mut selection] = [Engine::Interpreter, Engine::Auto]
        .map(|engine| built(&module, engine, Cpu::default()).create_selection(&["last"]).unwrap());
    for (cycle, failing) in [(0, None), (1, Some("first")), (2, Some("v0")), (3, Some("last")), (4, None)] {
        let [expected, found] = [&mut oracle, &mut selection].map(|selection| {
            let row = selection.row(cycle);
            assert_eq!(row.as_ref().err().and_then(|error| error.binding()), failing);
            row.map(|()| selection.u64(0)).map_err(|error| error.to_string())
        });
        assert_eq!(found, expected);
    }
    // The loop's own branch spans the function too.
    let mut column = [0u64; 3];
    selection.fill_at(&[&[0, 4, 3]], &mut [column[..].as_mut().into()]).unwrap_err();
    assert_eq!(Some(column[1]), oracle.u64(0));
}

#[test]
#[cfg(feature = "disasm")]
fn the_long_function_is_past_the_reach_of_a_conditional_branch() {
    let program = built(&long_program(), Engine::Interpreter, Cpu::default());
    let listing = program.disassemble(&["last"], dynadat::Architecture::Aarch64, false).unwrap();
    assert!(listing.bytes > 1 << 20 && !listing.to_string().contains("row, continued"));
}
