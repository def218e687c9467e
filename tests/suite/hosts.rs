//! What a host's own nodes, threads and handles may do to a kernel.

use std::sync::Mutex;

use dynadat::{Compiler, Engine, EvalErrorKind, Node, Options, Program, Value};

use crate::common::engines;

fn with_node(node: Node, source: &str, engine: Engine) -> Program {
    let mut options = Options::default();
    options.registry.register(node).unwrap();
    Compiler::new(source).options(options).program(engine).unwrap()
}

#[test]
fn a_node_that_panics_fails_its_step_and_the_kernel_goes_on() {
    for engine in engines() {
        let touchy = Node::function("touchy(n: u64) -> u64", "", |n: u64| {
            assert!(n != 50, "not {n}");
            n
        });
        let program = with_node(touchy, "input n: u64\nt := touchy(n)\ny := t * 3 + n", engine);
        let mut selection = program.create_selection(&["y"]).unwrap();
        let mut column = [0u64; 100];
        let batch = selection.fill(0, 100, &mut [column[..].as_mut().into()]).unwrap_err();
        assert_eq!((batch.cycle(), column[49]), (Some(50), 196));
        let row = selection.row(50).unwrap_err();
        for error in [batch, row, selection.kernel().pull("y").unwrap_err()] {
            assert_eq!(error.kind(), EvalErrorKind::Step);
            assert_eq!(error.to_string(), "panicked: not 50: touchy(50) in `t` of program");
        }
        selection.row(51).unwrap();
        assert_eq!(selection.u64(0), Some(204));
    }
}

#[test]
fn a_panic_whose_payload_panics_when_dropped_is_a_failure_too() {
    struct Spiteful;
    impl Drop for Spiteful {
        fn drop(&mut self) {
            panic!("again");
        }
    }
    for engine in engines() {
        let node = Node::function("spite(n: u64) -> u64", "", |_: u64| -> u64 { std::panic::panic_any(Spiteful) });
        let error = with_node(node, "y := spite(n)", engine).create_kernel().unwrap().pull("y").unwrap_err();
        assert_eq!(error.node(), Some("spite"));
    }
}

#[test]
fn a_node_runs_another_kernel_and_each_fails_by_itself() {
    for (outer, inner) in engines().into_iter().flat_map(|outer| engines().into_iter().map(move |inner| (outer, inner)))
    {
        let inner = Compiler::new("input n: u64\nq := div_wire(600, n % 3)").program(inner).unwrap();
        let inner = Mutex::new(inner.create_selection(&["q"]).unwrap());
        let nested = Node::function("nested(n: u64) -> u64", "", move |n: u64| {
            let mut inner = inner.lock().unwrap();
            inner.row(n).map_or(7, |()| inner.u64(0).unwrap())
        });
        let program = with_node(nested, "input n: u64\ny := n * n + div_wire(nested(n), n % 5)", outer);
        let mut selection = program.create_selection(&["y"]).unwrap();
        for n in 0..30 {
            let expected = 600u64.checked_div(n % 3).unwrap_or(7).checked_div(n % 5).map(|q| n * n + q);
            assert_eq!(selection.row(n).ok().and(selection.u64(0)), expected);
        }
    }
}

#[test]
fn a_kernel_a_fork_a_selection_and_an_error_outlive_their_program() {
    let source = "input n: u64\nq := div_wire(60, n)\ny := \"{q} is a text that lives with the code\"";
    for engine in engines() {
        let program = Compiler::new(source).program(engine).unwrap();
        let (mut kernel, mut selection) = (program.create_kernel().unwrap(), program.create_selection(&["y"]).unwrap());
        let error = kernel.pull("y").unwrap_err();
        let mut fork = kernel.fork();
        drop((program, kernel));
        // Anything that was freed would be reused here.
        dynadat::compile("y := hash(n)").unwrap().pull("y").unwrap();
        let elsewhere = std::thread::spawn(move || selection.row(2).map(|()| selection.get(0).to_value()).unwrap());
        fork.set_inputs(&[2]);
        let expected = Value::Str("30 is a text that lives with the code".into());
        assert_eq!([elsewhere.join().unwrap(), fork.pull("y").unwrap()], [expected.clone(), expected]);
        drop(fork);
        assert_eq!(error.to_string(), "division by zero (guard it with `if`): div_wire(60, 0) in `q` of program");
    }
}

/// Writes half of its text, and then panics or gives up.
#[derive(Debug)]
struct Broken {
    panics: bool,
}

impl std::fmt::Display for Broken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("half")?;
        if self.panics { std::panic::resume_unwind(Box::new("no text")) } else { Err(std::fmt::Error) }
    }
}

impl dynadat::Extension for Broken {}

#[test]
fn a_value_whose_display_breaks_fails_what_asked_for_its_text() {
    use dynadat::{EvalErrorKind, RowFormat, Value};
    let text = r#"dynadat ir 1 entry "main" = @0 function @0 "main" {
        input coordinate "n" %n: u64  input extern "e" %e: ext  input extern "d" %d: dyn
        %a: str = call printf(%n, %e) with("{}/{}") in "a"
        %b: str = call str_concat(%n, %d) in "b"
        %c: str = tile(%n, %d) in "c" { hole(%n) raw hole(%d) json_value }
        output input "n" = %n  output input "e" = %e  output input "d" = %d
        output binding "a" = %a  output binding "b" = %b  output tile "c" = %c }"#;
    let module = dynadat::Module::from_text(text, &Default::default()).unwrap();
    for (engine, panics) in engines().into_iter().flat_map(|engine| [(engine, false), (engine, true)]) {
        let mut kernel = Compiler::from_module(module.clone()).compile_with(engine).unwrap();
        for name in ["e", "d"] {
            kernel.set_input(name, Value::Ext(std::sync::Arc::new(Broken { panics }))).unwrap();
        }
        for name in ["a", "b", "c"] {
            assert_eq!(kernel.pull(name).unwrap_err().binding(), Some(name));
            let mut selection = kernel.select(&[name]).unwrap();
            assert_eq!(selection.row(1).unwrap_err().binding(), Some(name));
            let error = selection.write_rows(RowFormat::Csv, 0, 99, &mut String::new()).unwrap_err();
            assert_eq!((error.binding(), error.cycle()), (Some(name), Some(0)));
        }
        for (name, format) in [("e", RowFormat::Csv), ("d", RowFormat::JsonLines), ("e", RowFormat::Map)] {
            let mut out = String::from("kept");
            let error = kernel.select(&["n", name]).unwrap().write_rows(format, 0, 99, &mut out).unwrap_err();
            assert_eq!((error.kind(), &*out), (EvalErrorKind::Refused, "kept"));
        }
    }
}

#[test]
fn a_selection_gives_nothing_until_a_row_succeeds() {
    use dynadat::{RowFormat, ValueRef};
    let source = "input u: u64\na := u + 1\nq := div_wire(100, u % 10)\nk := \"u:{u}\"";
    // More outputs than are read without a bounds check.
    let names = ["a", "q", "k"].repeat(7);
    for engine in engines() {
        let mut selection = Compiler::new(source).program(engine).unwrap().create_selection(&names).unwrap();
        let is_blank = |selection: &dynadat::Selection| {
            let mut row = String::new();
            selection.write_row(RowFormat::Csv, &mut row);
            row.is_empty() && (0..names.len()).all(|place| selection.get(place) == ValueRef::None)
        };
        assert!(is_blank(&selection));
        for _ in 0..2 {
            selection.row(4).unwrap();
            selection.row(5).unwrap();
            assert_eq!((selection.u64(0), selection.u64(19), selection.str(2)), (Some(6), Some(20), Some("u:5")));
            selection.row(20).unwrap_err();
            assert!(is_blank(&selection) && selection.u64(0).is_none() && selection.str(2).is_none());
        }
        selection.row_at(&[5]).unwrap();
        selection.write_rows(RowFormat::Csv, 1, 3, &mut String::new()).unwrap();
        assert!(is_blank(&selection));
    }
}
