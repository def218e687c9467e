//! Rounding to a multiple of a step. The step, and the number, mean the decimals that they are written as.

use super::alias;
use super::selection::identity;
use super::signed::{IntWire, NO_I64};
use super::step::Direction::{self, *};
use super::step::{Step, WiredStep};
use crate::nodes::{Body, Call, Carries, Facts, Node, Word};
use crate::value::PortType;

/// The functions that native code calls where the step changes from row to row.
macro_rules! called {
    ($function:ident, $direction:ident) => {{
        extern "C" fn call(x: f64, step: f64) -> f64 {
            $function(x, step, $direction)
        }
        call
    }};
}

type Called = extern "C" fn(f64, f64) -> f64;

fn is_step(interval: f64) -> bool {
    interval > 0.0 && interval.is_finite()
}

fn to_interval(x: f64, interval: f64, direction: Direction) -> f64 {
    if is_step(interval) { Step::of(interval).round(x, direction) } else { x }
}

fn to_digits(x: f64, digits: f64, direction: Direction) -> f64 {
    Step::of_digits(digits).round(x, direction)
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        interval_node("round_floor", "down", Down, called!(to_interval, Down)),
        interval_node("round_ceiling", "up", Up, called!(to_interval, Up)),
        interval_node("round_nearest", "either way", Nearest, called!(to_interval, Nearest)),
        Node::new("quantize(input: f64, #step: f64 in .. = 1) -> f64", "The nearest multiple of `step`.", |call| {
            match call.f64(0).abs() {
                0.0 => Err("expected a `step` other than 0".into()),
                size => Ok(Step::of(size).body(Nearest)),
            }
        })
        .weighing(20)
        .giving(|facts| Step::of(facts.f64(0).abs()).carries(facts.wires[0])),
        whole_node("floor", "The greatest whole number up to `x`.", Down),
        whole_node("ceil", "The least whole number from `x` up.", Up),
        with_digits(
            whole_node("round", "The nearest whole number; a half goes away from zero.", Nearest),
            Nearest,
            called!(to_digits, Nearest),
        ),
        with_digits(
            whole_node("trunc", "`x` without its fraction.", TowardsZero),
            TowardsZero,
            called!(to_digits, TowardsZero),
        ),
    ]);
    alias(nodes, "ceil", &["ceiling"]);
}

fn interval_node(name: &str, way: &str, direction: Direction, called: Called) -> Node {
    const NO_INTERVAL: &str = "the interval is negative or NaN";
    let fixed = |facts: Facts| facts.wires[1].exact_float().filter(|&size| is_step(size)).map(Step::of);
    let doc =
        format!("`x` rounded {way} to a multiple of `interval`; `x` if that is 0. Fails if it is negative or NaN.");
    let node = Node::new(&format!("{name}(x: f64, interval: f64) -> f64"), &doc, move |call| {
        if let Some(step) = fixed(call.facts()) {
            let body = Body::new(move |x: f64, _: f64| step.round(x, direction));
            return Ok(body.expand(move |e| e.give(step.round_inline(e.float(0), direction))));
        }
        let body = Body::new(move |x: f64, interval: f64| match interval >= 0.0 {
            true => Ok(to_interval(x, interval, direction)),
            false => Err(NO_INTERVAL),
        });
        let body = body.expand(move |e| {
            e.fail_if(e.float(1).ge(0.0).eq(0));
            let (x, interval) = (e.float(0), e.float(1));
            // A row by itself would wait for the whole chain, where the function branches past most of it.
            if !e.is_for_lanes() {
                return e.give(x.call(called, interval));
            }
            let rounded = WiredStep::of(interval).round(x, direction);
            e.give((interval.gt(0.0) & interval.le(f64::MAX)).select_float(rounded, x));
        });
        Ok(body.unfailing_if(call.carries[1].is_within(0.0, f64::INFINITY)))
    });
    node.weighing(56)
        .giving(move |facts| fixed(facts).map_or(Carries::unknown(PortType::F64), |step| step.carries(facts.wires[0])))
}

/// A function of a float, which leaves an integer as it is.
fn whole_node(name: &str, doc: &str, direction: Direction) -> Node {
    let of_integer = |port: PortType| {
        let node = Node::with_body(&format!("{name}(x: {port}) -> {port}"), "`x`.", identity(port));
        node.ours().giving(|facts| facts.wires[0])
    };
    Node::with_body(&format!("{name}(x: f64) -> f64"), doc, Step::of(1.0).body(direction))
        .ours()
        .giving(move |facts| facts.wires[0].through(|x| direction.whole(x)))
        .or(of_integer(PortType::U64))
        .or(of_integer(PortType::I64))
}

fn with_digits(node: Node, direction: Direction, called: Called) -> Node {
    let name = node.name().to_owned();
    let fixed = |facts: Facts| facts.wires[1].exact().map(|digits| Step::of_digits(digits as f64));
    let doc = "The same to `digits` decimals; below 0, to tens, hundreds and so on.";
    let of_float = Node::new(&format!("{name}(x: f64, digits: int) -> f64"), doc, move |call| {
        let (digits, step) = (IntWire::of(call.facts(), 1), fixed(call.facts()));
        // This makes the table of powers, which a row must not.
        Step::of_digits(0.0);
        let body = Body::new(move |x: f64, count: Word| {
            step.unwrap_or_else(|| Step::of_digits(digits.read(count) as f64)).round(x, direction)
        });
        Ok(body.expand(move |e| match step {
            Some(step) => e.give(step.round_inline(e.float(0), direction)),
            None if digits.ends().0 < 0 => e.give(e.float(0).call(called, e.int(1).signed_to_float())),
            None => e.give(e.float(0).call(called, e.int(1).to_float())),
        }))
    });
    let carries =
        move |facts: Facts| fixed(facts).map_or(Carries::unknown(PortType::F64), |step| step.carries(facts.wires[0]));
    let of_integer = |port: PortType| {
        let doc = "The same of an integer. Fails if the result is outside its type.";
        let signature = format!("{name}(x: {port}, digits: int) -> {port}");
        Node::new(&signature, doc, move |call| Ok(integer_to_digits(call, direction))).ours()
    };
    node.or(of_float.ours().giving(carries)).or(of_integer(PortType::U64)).or(of_integer(PortType::I64))
}

fn integer_to_digits(call: &Call, direction: Direction) -> Body {
    let (number, digits) = (IntWire::of(call.facts(), 0), IntWire::of(call.facts(), 1));
    let rounded = move |x: Word, count: Word| {
        let (x, step) = (number.read(x), 10i128.pow((-digits.read(count)).clamp(0, 30) as u32));
        let lead = if matches!(direction, Nearest) { x.signum() * (step / 2) } else { 0 };
        (x + lead) / step * step
    };
    let body = match call.wires()[0] {
        PortType::I64 => Body::new(move |x: Word, count: Word| i64::try_from(rounded(x, count)).map_err(|_| NO_I64)),
        _ => Body::new(move |x: Word, count: Word| {
            u64::try_from(rounded(x, count)).map_err(|_| super::integers::OVERFLOW)
        }),
    };
    body.unfailing_if(matches!(direction, TowardsZero) || number.greatest_magnitude() < 1 << 62)
}
