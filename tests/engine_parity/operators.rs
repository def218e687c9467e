//! The nodes of signed and mixed operators at the edges of their types, against 128-bit arithmetic. Each operand is
//! given on a wire and as a constant, which set-up treats differently.

use std::cmp::Ordering;

use dynadat::{Assembler, Compiler, Engine, PortType, Value};

fn integers() -> Vec<Value> {
    let unsigned = [0, 1, 7, (1 << 32) + 1, (1 << 53) + 1, (1 << 63) - 1, 1 << 63, (1 << 63) + 1, u64::MAX];
    let signed = [0, 1, -1, -7, -(1 << 32), -(1 << 53) - 1, i64::MAX, i64::MIN + 1, i64::MIN];
    unsigned.map(Value::U64).into_iter().chain(signed.map(Value::I64)).collect()
}

fn floats(floats: &[f64]) -> Vec<Value> {
    floats.iter().flat_map(|&x| [Value::F64(x), Value::F64(-x)]).collect()
}

fn exact(value: &Value) -> i128 {
    match *value {
        Value::U64(n) => n.into(),
        Value::I64(n) => n.into(),
        _ => panic!("{value:?} is no integer"),
    }
}

fn port(value: &Value) -> PortType {
    value.as_ref().kind().unwrap()
}

/// `expected` gives nothing where the step must fail.
fn check(node: &str, constants: &[Value], sides: [&[Value]; 2], expected: impl Fn(&Value, &Value) -> Option<Value>) {
    let mut graph = Assembler::new("operators");
    let ports = [PortType::U64, PortType::I64, PortType::F64];
    let wires = ["a", "b"].map(|side| ports.map(|port| graph.external(&format!("{side}_{port}"), port, Value::None)));
    let wire = |side: usize, value: &Value| wires[side][ports.iter().position(|&each| each == port(value)).unwrap()];
    let mut pulls = Vec::new();
    for (a, b) in sides[0].iter().flat_map(|a| sides[1].iter().map(move |b| (a, b))) {
        let (first, second) = (graph.constant(port(a), a.clone()), graph.constant(port(b), b.clone()));
        for operands in [[wire(0, a), wire(1, b)], [first, wire(1, b)], [wire(0, a), second]] {
            let (name, result) = (format!("y{}", pulls.len()), graph.call(node, &operands, constants).unwrap());
            graph.output(&name, result);
            pulls.push((name, a, b));
        }
    }
    let module = graph.finish().unwrap();
    for engine in [Engine::Interpreter, Engine::Auto] {
        let mut kernel = Compiler::from_module(module.clone()).compile_with(engine).unwrap();
        for (name, a, b) in &pulls {
            kernel.set_input(&format!("a_{}", port(a)), (*a).clone()).unwrap();
            kernel.set_input(&format!("b_{}", port(b)), (*b).clone()).unwrap();
            assert_eq!(kernel.pull(name).ok(), expected(a, b), "{node}({a:?}, {b:?}) as `{name}` on {engine}");
        }
    }
}

#[test]
fn signed_arithmetic_is_exact_or_fails() {
    type Operation = fn(i128, i128) -> Option<i128>;
    let operations: [(&str, Operation); 4] = [
        ("i64_add", i128::checked_add),
        ("i64_sub", i128::checked_sub),
        ("i64_mul", i128::checked_mul),
        ("i64_mod", i128::checked_rem),
    ];
    let (all, signed) = (integers(), Vec::from_iter(integers().into_iter().filter(|n| port(n) == PortType::I64)));
    let as_i64 = |result: Option<i128>| result?.try_into().ok().map(Value::I64);
    for (node, operation) in operations {
        check(node, &[], [&all, &all], |a, b| as_i64(operation(exact(a), exact(b))));
    }
    for sides in [[&all[..], &signed], [&signed, &all]] {
        check("div", &[], sides, |a, b| as_i64(exact(a).checked_div(exact(b))));
        check("min", &[], sides, |a, b| as_i64(Some(exact(a).min(exact(b)))));
        check("max", &[], sides, |a, b| as_i64(Some(exact(a).max(exact(b)))));
    }
}

#[test]
fn a_run_fails_below_zero() {
    let unsigned = Vec::from_iter(integers().into_iter().filter(|n| port(n) == PortType::U64));
    check("u64_run", &[1u64.into()], [&unsigned, &unsigned], |a, b| {
        (exact(a) - exact(b)).try_into().ok().map(Value::U64)
    });
}

#[test]
fn numbers_compare_by_value() {
    // Twice each of these is a whole number that 128 bits hold.
    let sizes = [0.0, 0.5, 7.0, 9007199254740992.0, 9007199254740994.0, 2f64.powi(63), 2f64.powi(64), 1e30, f64::NAN];
    let numbers = [integers(), floats(&sizes)].concat();
    let doubled = |value: &Value| match *value {
        Value::F64(x) if x.is_nan() => None,
        Value::F64(x) => Some((2.0 * x) as i128),
        _ => Some(2 * exact(value)),
    };
    type Holds = fn(Ordering) -> bool;
    let relations: [(&str, Holds); 6] = [
        ("value_eq", Ordering::is_eq),
        ("value_ne", Ordering::is_ne),
        ("value_lt", Ordering::is_lt),
        ("value_le", Ordering::is_le),
        ("value_gt", Ordering::is_gt),
        ("value_ge", Ordering::is_ge),
    ];
    for (node, holds) in relations {
        check(node, &[], [&numbers, &numbers], |a, b| {
            let order = doubled(a).zip(doubled(b)).map(|(a, b)| a.cmp(&b));
            Some(Value::U64(order.map_or(node == "value_ne", holds).into()))
        });
    }
}

#[test]
fn the_remainder_by_a_float_is_exact() {
    // Each of these is a whole number of 2^-56.
    const SCALE: f64 = (1u64 << 56) as f64;
    let divisors = floats(&[0.0, 0.1, 0.75, 1.0, 1e6, 1234.5678, 2f64.powi(63), 2f64.powi(65)]);
    check("int_mod_f64", &[], [&integers(), &divisors], |a, b| {
        let rest = (exact(a) << 56).checked_rem((b.as_ref().as_f64().unwrap() * SCALE) as i128)?;
        Some(Value::F64((rest as f64 / SCALE).copysign(exact(a) as f64)))
    });
}

#[test]
fn a_stored_default_or_converts_its_fallback() {
    let mut graph = Assembler::new("stored");
    let [value, fallback] = [("value", PortType::U64), ("fallback", PortType::F64)]
        .map(|(name, port)| graph.external(name, port, Value::None));
    let result = graph.call("default_or", &[value, fallback], &[]).unwrap();
    graph.output("y", result);
    let mut kernel = Compiler::from_module(graph.finish().unwrap()).compile_with(Engine::Auto).unwrap();
    for (name, given, expected) in [("fallback", Value::F64(2.7), 2), ("value", Value::U64(9), 9)] {
        kernel.set_input(name, given).unwrap();
        assert_eq!(kernel.pull("y").unwrap(), Value::U64(expected));
    }
}
