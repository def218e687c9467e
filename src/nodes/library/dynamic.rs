//! Arithmetic on values whose types are known only when a row runs. Integers give integers.

use super::adapters::{Number, number_of};
use super::primitives::DIVISION_BY_ZERO;
use super::signed::{Operation, exact_remainder};
use crate::nodes::{Body, Node};
use crate::value::ValueRef;

const TOO_WIDE: &str = "the result is no integer of 64 bits (convert an operand with `as f64`)";

pub(super) fn add(nodes: &mut Vec<Node>) {
    for (name, sign, operation) in [
        ("add", '+', Operation::Add),
        ("sub", '-', Operation::Subtract),
        ("mul", '*', Operation::Multiply),
        ("mod", '%', Operation::Remainder),
    ] {
        let hint = if operation.divides() { " @divisor" } else { "" };
        let doc = format!("`a {sign} b`. Two integers give the exact `u64` or `i64`, or fail; a float gives an `f64`.");
        let node = Node::new(&format!("dyn_{name}(a: any, b: any{hint}) -> dyn"), &doc, move |call| {
            let (first, second) = (call.wires()[0], call.wires()[1]);
            Ok(Body::variadic(move |wires, results| {
                let (a, b) = (number_of(wires.get(0), first)?, number_of(wires.get(1), second)?);
                apply(operation, a, b).map(|result| results.set(0, result))
            }))
        });
        nodes.push(node.ours().working(if operation.divides() { 10_000 } else { 100 }).linear(6.0, 0.0));
    }
}

fn apply(operation: Operation, a: Number, b: Number) -> Result<ValueRef<'static>, &'static str> {
    let (Some(first), Some(second)) = (a.sign_and_magnitude(), b.sign_and_magnitude()) else {
        return of_floats(operation, a, b.to_f64()).map(ValueRef::F64);
    };
    let exact = |(is_negative, magnitude)| match is_negative {
        true => 0i128.checked_sub_unsigned(magnitude).ok_or(TOO_WIDE),
        false => i128::try_from(magnitude).map_err(|_| TOO_WIDE),
    };
    let result = operation.apply(exact(first)?, exact(second)?)?;
    let is_signed = matches!(a, Number::Signed(_)) || matches!(b, Number::Signed(_));
    match (u64::try_from(result), i64::try_from(result)) {
        (_, Ok(signed)) if is_signed || signed < 0 => Ok(ValueRef::I64(signed)),
        (Ok(unsigned), _) => Ok(ValueRef::U64(unsigned)),
        _ => Err(TOO_WIDE),
    }
}

fn of_floats(operation: Operation, a: Number, b: f64) -> Result<f64, &'static str> {
    match (operation, a.sign_and_magnitude()) {
        (Operation::Add, _) => Ok(a.to_f64() + b),
        (Operation::Subtract, _) => Ok(a.to_f64() - b),
        (Operation::Multiply, _) => Ok(a.to_f64() * b),
        _ if b == 0.0 => Err(DIVISION_BY_ZERO),
        (Operation::Divide, _) => Ok(a.to_f64() / b),
        (Operation::Remainder, Some((_, magnitude))) => Ok(exact_remainder(magnitude, b).copysign(a.to_f64())),
        (Operation::Remainder, None) => Ok(a.to_f64() % b),
    }
}
