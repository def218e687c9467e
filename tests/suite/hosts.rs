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
        assert_eq!(error.to_string(), "division by zero: div_wire(60, 0) in `q` of program");
    }
}
