//! A host's own nodes and values, on every engine.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dynadat::{
    Body, Code, Compiler, Engine, EvalErrorKind, EventKind, Extension, Node, Options, PortType, Purity, Registry,
    RowFormat, Value, ValueRef,
};
use half::f16;

use crate::common::{kernel, kernels, number, with_nodes};

#[test]
fn a_body_takes_and_gives_each_kind_of_rust_value() {
    let options = with_nodes([
        Node::function("narrow(n: u64) -> (low: i8, half: f16)", "", |n: u64| (n as i8, f16::from_f32(n as f32))),
        Node::function("wide(a: i8, b: f16) -> i128", "", |a: i8, b: f16| (a as i128) << (b.to_f32() as u32 - 150)),
        Node::function("odd(n: u64) -> u64", "", |n: u64| (n % 2 == 1).then_some(n)),
        Node::function("missing(n: u64) -> bool", "", |n: Option<u64>| n.is_none()),
        Node::function("shout(s: str, x: f64) -> str", "", |s: &str, x: f64| format!("{}{x}", s.to_uppercase())),
        Node::with_body(
            "ramp(n: u64) -> vec_f32",
            "",
            Body::writer(|out: &mut Vec<f32>, n: u64| out.extend([0.5, n as f32])),
        ),
        Node::function("total(v: vec_f32) -> f64", "", |v: &[f32]| f64::from(v.iter().sum::<f32>())),
        Node::with_body(
            "last(values: any...) -> same",
            "",
            Body::variadic(|values, results| results.set(0, values.get(values.len() - 1))),
        ),
    ]);
    let source = r#"input n: u64
        (low, half) := narrow(n)
        big := wide(low, half)
        skipped := hash(odd(n))
        seen := missing(odd(n))
        loud := shout("é{n}", n)
        lanes := ramp(n)
        sum := total(lanes)
        picked := last(1, 2, 3, 4, 5, 6, 7, n)"#;
    let expected: [(&str, Value); 8] = [
        ("low", (-6i64).into()),
        ("big", (-6i128 << 100).into()),
        ("skipped", Value::None),
        ("seen", true.into()),
        ("loud", "É250250".into()),
        ("lanes", vec![0.5f32, 250.0].into()),
        ("sum", 250.5.into()),
        ("picked", 250u64.into()),
    ];
    for mut kernel in kernels(source, &options) {
        kernel.set_inputs(&[250]);
        expected.iter().for_each(|(name, value)| assert_eq!(kernel.pull(name).unwrap(), *value, "{name}"));
        let mut selection = kernel.select(&expected.each_ref().map(|(name, _)| *name)).unwrap();
        [251, 250].into_iter().for_each(|cycle| selection.row(cycle).unwrap());
        (0..).zip(&expected).for_each(|(place, (_, value))| assert_eq!(selection.get(place), value.as_ref()));
    }
}

#[test]
fn set_up_runs_once_a_call_and_checks_its_constants() {
    let set_ups = Arc::new(AtomicU64::new(0));
    let counted = set_ups.clone();
    let options = with_nodes([Node::new("word(n: u64, #list: str, #step: u64 = 1) -> str", "", move |call| {
        counted.fetch_add(1, Ordering::Relaxed);
        let (words, step): (Vec<_>, _) = (call.str(0).split_whitespace().map(String::from).collect(), call.u64(1));
        match words.len() {
            0 => return Err("the list is empty".into()),
            1 => call.warn("every row is the same"),
            _ => {}
        }
        Ok(Body::writer(move |out: &mut String, n: u64| out.push_str(&words[(n * step) as usize % words.len()])))
    })]);
    for first in kernels("input n\na := word(n, 'x y z')\nb := word(n, 'x y z', 2)", &options) {
        let mut second = first.into_program().create_kernel().unwrap();
        second.set_inputs(&[1]);
        assert_eq!(["a", "b"].map(|name| second.pull(name).unwrap()), ["y", "z"].map(Value::from));
        assert_eq!(set_ups.swap(0, Ordering::Relaxed), 2);
    }
    let build = |source| Compiler::new(source).options(options.clone()).program(Engine::Auto);
    let error = build("a := word(n, '')").unwrap_err();
    assert!(error.to_string().starts_with("program:1:6: [V101] `word` in `a`: the list is empty"), "{error}");
    let warned = build("a := word(n, 'x')").unwrap();
    let warning = warned.log().iter().find(|event| event.kind == EventKind::Warning).unwrap();
    assert_eq!(warning.to_string(), "1:6: every row is the same");
}

#[test]
fn a_nondeterministic_node_runs_once_in_each_pull_or_row_that_reaches_it() {
    let ticket = Node::new("ticket() -> u64", "", |_| {
        let next = AtomicU64::new(0);
        Ok(Body::new(move || next.fetch_add(1, Ordering::Relaxed)))
    });
    let options = with_nodes([ticket.with_purity(Purity::Nondeterministic)]);
    for mut kernel in kernels("input n\nvolatile t := ticket()\ntwice := t + t\nh := hash(n)", &options) {
        assert_eq!(["t", "twice", "t"].map(|name| number(&mut *kernel, name)), [0, 2, 2]);
        kernel.pull("h").unwrap();
        let mut text = String::new();
        kernel.select(&["t", "twice"]).unwrap().write_rows(RowFormat::Csv, 0, 2, &mut text).unwrap();
        assert_eq!(text, "3,6\n4,8\n");
    }
}

#[test]
fn an_error_or_a_panic_fails_one_pull_with_the_same_words_everywhere() {
    let options = with_nodes([
        Node::function("even(n: u64) -> u64", "", |n: u64| if n & 1 == 0 { Ok(n) } else { Err(format!("{n} is odd")) }),
        Node::function("brittle(n: u64) -> u64", "", |n: u64| if n == 3 { panic!("broke at {n}") } else { n }),
        Node::with_body(
            "spill(n: u64) -> str",
            "",
            Body::writer(|out: &mut String, n: u64| {
                write!(out, "{n:100}").unwrap();
                if n == 3 {
                    std::panic::resume_unwind(Box::new(()));
                }
            }),
        ),
        Node::function("liar(n: u64) -> u64", "", |n: u64| if n == 3 { Value::from("three") } else { n.into() }),
    ]);
    for (node, cause) in [
        ("even", "3 is odd"),
        ("brittle", "panicked: broke at 3"),
        ("spill", "panicked: no message"),
        ("liar", "the node gave a value that is not of its declared type"),
    ] {
        for mut kernel in kernels(&format!("input n\nh := n + 1\ny := \"<{{{node}(n)}}>\""), &options) {
            kernel.set_inputs(&[3]);
            let error = kernel.pull("y").unwrap_err();
            assert_eq!(error.to_string(), format!("{cause}: {node}(3) in `y` of program"));
            assert_eq!((error.kind(), error.node(), error.binding()), (EvalErrorKind::Step, Some(node), Some("y")));
            assert_eq!((error.position().unwrap().line, number(&mut *kernel, "h")), (3, 4));

            let (mut selection, mut text) = (kernel.select(&["h", "y"]).unwrap(), String::new());
            let in_batch = selection.write_rows(RowFormat::Csv, 2, 9, &mut text).unwrap_err();
            assert_eq!((in_batch.cycle(), in_batch.to_string()), (Some(3), error.to_string()));
            selection.write_rows(RowFormat::Csv, 4, 1, &mut text).unwrap();
            assert_eq!(text.replace(' ', ""), "3,<2>\n5,<4>\n");
        }
    }
}

#[test]
fn a_panic_while_folding_is_a_build_error() {
    let options = with_nodes([Node::function("brittle(n: u64) -> u64", "", |n: u64| [7u64][n as usize])]);
    let error = Compiler::new("y := brittle(1)").options(options).program(Engine::Auto).unwrap_err();
    assert_eq!(error.diagnostics()[0].code, Code::ConstantFailure);
}

#[derive(Debug, PartialEq)]
struct Point(u64, u64);

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {})", self.0, self.1)
    }
}

impl Extension for Point {}

#[test]
fn extension_values_pass_through_inputs_nodes_and_outputs_and_are_dropped() {
    let options = with_nodes([Node::function("shift(p: ext, by: u64) -> ext", "", |p: &dyn Extension, by: u64| {
        let Point(x, y) = p.downcast_ref().ok_or("expected a point")?;
        Ok::<Arc<dyn Extension>, &str>(Arc::new(Point(x + by, *y)))
    })]);
    let origin: Arc<dyn Extension> = Arc::new(Point(1, 2));
    for mut kernel in kernels("input n\nextern p: ext\nq := shift(identity(p), n)\ns := \"at {q}\"", &options) {
        assert_eq!(kernel.pull("s").unwrap(), Value::None);
        kernel.set_input("p", Value::Ext(origin.clone())).unwrap();
        kernel.set_inputs(&[4]);
        let Value::Ext(moved) = kernel.pull("q").unwrap() else { panic!("`q` is an extension value") };
        assert_eq!((moved.downcast_ref(), kernel.fork().pull("s").unwrap()), (Some(&Point(5, 2)), "at (5, 2)".into()));
        let mut text = String::new();
        kernel.select(&["q"]).unwrap().write_rows(RowFormat::JsonLines, 0, 1, &mut text).unwrap();
        assert_eq!(text, "{\"q\":\"(1, 2)\"}\n");
    }
    assert_eq!(Arc::strong_count(&origin), 1);
}

#[test]
fn every_type_goes_in_and_comes_out_borrowed() {
    let sample = |port: PortType| -> Option<Value> {
        Some(match port.keyword() {
            "u8" | "u16" | "u32" | "u64" | "f16" | "f32" => 200u64.into(),
            "i8" | "i16" | "i32" | "i64" => (-100i64).into(),
            "u128" => u128::MAX.into(),
            "i128" => i128::MIN.into(),
            "f64" => (-0.0).into(),
            "bool" => true.into(),
            "str" | "dyn" => "é".into(),
            "bytes" => vec![0u8, 255].into(),
            #[cfg(feature = "json")]
            "json" => Arc::new(serde_json::json!({"a": [1]})).into(),
            #[cfg(not(feature = "json"))]
            "json" => return None,
            "vec_i8" => vec![-1i8].into(),
            "vec_i16" => vec![-1i16].into(),
            "vec_i32" => vec![-1i32].into(),
            "vec_i64" => vec![-1i64].into(),
            "vec_f16" => vec![f16::ONE].into(),
            "vec_f32" => vec![0.1f32].into(),
            "vec_f64" => vec![0.1f64].into(),
            "ext" => Value::Ext(Arc::new(Point(1, 2))),
            "handle" => Value::Handle(Arc::new(7)),
            _ => Value::Reg(port, [0x3C; 16]),
        })
    };
    for (port, value) in PortType::ALL.iter().filter_map(|&port| Some((port, sample(port)?))) {
        for mut kernel in kernels(&format!("extern e: {port}\ny := identity(e)"), &Options::default()) {
            let (input, output) = (kernel.input_index("e").unwrap(), kernel.output_index("y").unwrap());
            for value in [value.as_ref(), ValueRef::None, value.as_ref()] {
                kernel.set_input_at(input, value).unwrap();
                assert_eq!(kernel.pull_at(output).unwrap(), value, "{port}");
            }
            assert_eq!((kernel.output_type("y"), kernel.input_value("e").as_ref()), (Some(port), Some(&value)));
        }
    }
}

#[test]
fn a_declaration_that_does_not_hold_together_is_refused() {
    let (mut registry, double) = (Registry::default(), |n: u64| n * 2);
    for signature in ["", "f", "f(n) -> u64", "f(n: u65) -> u64", "f(n: u64)", "f(#n: bytes) -> u64"] {
        assert!(registry.register(Node::function(signature, "", double)).is_err(), "{signature}");
    }
    registry.register(Node::function("f(n: u64) -> u64", "", double)).unwrap();
    assert!(registry.register(Node::function("f(n: u64) -> u64", "", double)).is_err());

    let options = with_nodes([Node::function("f(s: str) -> u64", "", double)]);
    let error = Compiler::new("y := f(\"{n}\")").options(options).program(Engine::Auto).unwrap_err();
    assert!(error.to_string().contains("the Rust types of `f`'s body are not those of its signature"), "{error}");
}

#[test]
fn a_host_s_node_hides_the_library_s() {
    let options = with_nodes([Node::function("hash(n: u64) -> u64", "", |n: u64| n + 1)]);
    assert_eq!(number(&mut *kernel("y := hash(n)", &options, Engine::Auto), "y"), 1);
}

#[test]
fn a_text_that_breaks_its_declared_bound_fails_and_the_kernel_goes_on() {
    // It also swaps its buffer for one with no room to spare.
    let writer = Body::writer(|out: &mut String, n: u64| *out = "é".repeat(n as usize));
    let variadic = Body::with_scratch(|_: &mut u8, wires, results| {
        results.set(0, ValueRef::Str(&"é".repeat(wires.get(0).as_u64().unwrap() as usize)));
    });
    for body in [writer, variadic] {
        let options = with_nodes([Node::with_body("accents(n: u64) -> str", "", body.with_longest_text(6))]);
        let source = "input n: u64\ns := accents(n)\ny := if n == 9 { \"unused\" } else { \"<{s}>\" }";
        for mut kernel in kernels(source, &options) {
            let mut selection = kernel.select(&["y"]).unwrap();
            let message = "its text has 8 bytes, and it declares at most 6: accents(4) in `s`";
            assert!(selection.row(4).unwrap_err().to_string().starts_with(message));
            for (n, text) in [(9, "unused"), (3, "<ééé>"), (0, "<>")] {
                selection.row(n).unwrap();
                assert_eq!(selection.str(0), Some(text));
            }
            let mut rows = String::new();
            let error = selection.write_rows(RowFormat::Text, 1, 100, &mut rows).unwrap_err();
            assert!(error.to_string().starts_with(message), "{error}");
            assert_eq!(rows, "<é>\n<éé>\n<ééé>\n");
        }
    }
}
