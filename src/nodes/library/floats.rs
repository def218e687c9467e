//! Arithmetic on `f64`, and conversions to and from it.

use super::adapters::always_fits;
use super::primitives::DIVISION_BY_ZERO;
use super::primitives::{limited, scaled_unit, unit, unit_inline};
use super::{alias, our_alias};
use crate::codegen::micro::Float;
use crate::nodes::{Body, Call, Carries, Facts, Node};
use crate::value::PortType;

/// A body and its expansion from one formula, whose operators and methods `f64` and `Float` share.
macro_rules! formula {
    (|$a:ident $(, $b:ident)?| $formula:expr) => {
        Body::new(move |$a: f64 $(, $b: f64)?| $formula).expand(move |e| {
            let $a = e.float(0);
            $(let $b = e.float(1);)?
            e.give($formula);
        })
    };
}

/// The same for a formula that native code calls, because it ends in the maths library.
macro_rules! called {
    (|$a:ident $(, $b:ident)?| $formula:expr) => {{
        extern "C" fn function($a: f64, _second: f64) -> f64 {
            $(let $b = _second;)?
            $formula
        }
        Body::new(|$a: f64 $(, $b: f64)?| $formula)
            .expand(|e| e.give(e.float(0).call(function, e.float(e.wire_count() - 1))))
    }};
}

/// The most work of the platform's `sin`, `pow` and their kin.
const WORK_OF_A_FUNCTION: u16 = 200;

fn unary(name: &str, doc: &str, body: Body) -> Node {
    Node::with_body(&format!("{name}(input: f64) -> f64"), doc, body).working(WORK_OF_A_FUNCTION)
}

fn operator(name: &str, doc: &str, body: Body) -> Node {
    Node::with_body(&format!("{name}(a: f64, b: f64) -> f64"), doc, body)
}

fn division(
    name: &str,
    doc: &str,
    body: impl Fn(f64, f64) -> f64 + Send + Sync + 'static,
    inline: for<'b> fn(Float<'b>, Float<'b>) -> Float<'b>,
) -> Node {
    let body = Body::new(move |a: f64, b: f64| if b == 0.0 { Err(DIVISION_BY_ZERO) } else { Ok(body(a, b)) });
    let body = body.expand(move |e| {
        e.fail_if(e.float(1).eq(0.0));
        e.give(inline(e.float(0), e.float(1)));
    });
    let set_up = move |call: &Call| Ok(body.clone().unfailing_if(call.carries[1].is_never_zero()));
    // A remainder may be found a bit at a time, over all 2098 exponents.
    let work = if name.ends_with("mod") { 10_000 } else { 50 };
    Node::new(&format!("{name}(a: f64, b: f64 @divisor) -> f64"), doc, set_up).working(work)
}

extern "C" fn remainder(a: f64, b: f64) -> f64 {
    a % b
}

/// What a function carries that is a number from `low` to `high` for every finite float.
fn bounded(low: f64, high: f64) -> impl Fn(Facts) -> Carries {
    move |facts| facts.wires[0].finite().map_or(Carries::unknown(PortType::F64), |_| Carries::spanning([low, high]))
}

fn logarithm_carries(facts: Facts) -> Carries {
    if facts.wires[0].is_within(0.0, f64::INFINITY) { Carries::number() } else { Carries::unknown(PortType::F64) }
}

fn with_both(function: fn(f64, f64) -> f64) -> impl Fn(Facts) -> Carries {
    move |facts| facts.wires[0].with(facts.wires[1], function)
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        operator("f64_add", "`a + b`.", formula!(|a, b| a + b)).giving(with_both(|a, b| a + b)),
        operator("f64_sub", "`a - b`.", formula!(|a, b| a - b)).giving(with_both(|a, b| a - b)),
        operator("f64_mul", "`a * b`.", formula!(|a, b| a * b)).giving(with_both(|a, b| a * b)),
        division("f64_div", "`a / b`. Fails if `b` is zero.", |a, b| a / b, |a, b| a / b).giving(|facts| {
            let (a, b) = (facts.wires[0], facts.wires[1]);
            if b.is_never_zero() { a.with(b, |a, b| a / b) } else { Carries::unknown(PortType::F64) }
        }),
        division(
            "f64_mod",
            "The remainder, with the sign of `a`. Fails if `b` is zero.",
            |a, b| a % b,
            |a, b| a.call(remainder, b),
        )
        .giving(|facts| remainder_carries(facts.wires[0], facts.wires[1])),
        unary("sqrt", "The square root.", formula!(|x| x.sqrt())).giving(|facts| facts.wires[0].through(f64::sqrt)),
        unary("sin", "The sine of an angle in radians.", called!(|x| x.sin())).giving(bounded(-1.0, 1.0)),
        unary("cos", "The cosine of an angle in radians.", called!(|x| x.cos())).giving(bounded(-1.0, 1.0)),
        unary("tan", "The tangent of an angle in radians.", called!(|x| x.tan())),
        unary("asin", "The arcsine, in radians.", called!(|x| x.asin())),
        unary("acos", "The arccosine, in radians.", called!(|x| x.acos())),
        unary("atan", "The arctangent, in radians.", called!(|x| x.atan())),
        unary("exp", "e to the power of the input.", called!(|x| x.exp())).giving(bounded(0.0, f64::INFINITY)),
        unary("ln", "The natural logarithm.", called!(|x| x.ln())).giving(logarithm_carries),
        unary("log10", "The logarithm to base 10.", called!(|x| x.log10())).ours(),
        unary("log2", "The logarithm to base 2.", called!(|x| x.log2())).ours(),
        Node::with_body("atan2(y: f64, x: f64) -> f64", "The angle of the point (x, y).", called!(|y, x| y.atan2(x)))
            .working(WORK_OF_A_FUNCTION),
        // Where a quiet NaN gives 1, C's `pow` gives NaN for a signalling one, and here every NaN is one value.
        Node::with_body(
            "pow(base: f64, exponent: f64) -> f64",
            "`base ** exponent`.",
            called!(|a, b| if a == 1.0 || b == 0.0 { 1.0 } else { a.powf(b) }),
        )
        .working(WORK_OF_A_FUNCTION),
    ]);
    our_alias(nodes, "pow", "power");
    add_ranges(nodes);
    add_conversions(nodes);
}

/// Refuses a range of no width, which would be divided by.
fn apart(call: &Call, [first, second]: [&str; 2]) -> Result<(), String> {
    match call.f64(0) == call.f64(1) {
        true => Err(format!("expected `{first}` and `{second}` to differ, found {:?} for both", call.f64(0))),
        false => Ok(()),
    }
}

fn add_ranges(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::checked(
            "clamp_f64(input: f64, #min: f64 = -1.7976931348623157e308, #max: f64 = 1.7976931348623157e308) -> f64",
            "The nearest float from `min` to `max`; NaN stays.",
            |call| call.in_order(0, 1, ["min", "max"]).map(|()| clamped(call.f64(0), call.f64(1))),
        )
        .giving(|facts| clamped_carries(facts.wires[0], facts.f64(0), facts.f64(1))),
        Node::new("lerp(t: f64 @share, #a: f64 = 0, #b: f64 = 1) -> f64", "`a + t * (b - a)`, for any `t`.", |call| {
            let (start, span) = (call.f64(0), call.f64(1) - call.f64(0));
            Ok(formula!(|t| start + t * span))
        })
        .giving(|facts| {
            let span = Carries::spanning([facts.f64(1) - facts.f64(0)]);
            facts.wires[0].with(span, |t, span| facts.f64(0) + t * span)
        }),
        Node::new(
            "inv_lerp(input: f64, #a: f64 = 0, #b: f64 = 1) -> f64",
            "How far the input lies from `a` towards `b`, held to 0 to 1.",
            |call| {
                apart(call, ["a", "b"])?;
                let (start, scale) = (call.f64(0), 1.0 / (call.f64(1) - call.f64(0)));
                Ok(Body::new(move |x: f64| limited((x - start) * scale, 0.0, 1.0))
                    .expand(move |e| e.give(((e.float(0) - start) * scale).limited(0.0, 1.0))))
            },
        )
        .giving(|facts| {
            let scale = Carries::spanning([1.0 / (facts.f64(1) - facts.f64(0))]);
            clamped_carries(facts.wires[0].through(|x| x - facts.f64(0)).with(scale, |x, scale| x * scale), 0.0, 1.0)
        }),
        Node::new(
            "remap(input: f64, #in_min: f64 = 0, #in_max: f64 = 1, #out_min: f64 = 0, #out_max: f64 = 1) -> f64",
            "The straight line that takes `in_min` to `out_min` and `in_max` to `out_max`.",
            |call| {
                apart(call, ["in_min", "in_max"])?;
                let (from, from_span) = (call.f64(0), call.f64(1) - call.f64(0));
                let (to, to_span) = (call.f64(2), call.f64(3) - call.f64(2));
                Ok(formula!(|x| to + (x - from) / from_span * to_span))
            },
        ),
        Node::new(
            "scale_range(input: u64 @hash, #min: f64 = 0, #max: f64 = 1) -> f64",
            "The whole range of `u64`, scaled to run from `min` to `max`.",
            |call| {
                let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
                Ok(Body::new(move |n: u64| min + unit(n) * span)
                    .expand(move |e| e.give(min + unit_inline(e.int(0)) * span)))
            },
        )
        .giving(|facts| scaled_unit(facts.f64(0), facts.f64(1))),
        Node::new(
            "discretize(input: f64, #range: f64 in 0<.. = 100, #buckets: u64 in 1.. = 10) -> u64",
            "Which of `buckets` equal parts of 0 to `range` holds the input, or is nearest.",
            |call| Ok(discretize(call)),
        )
        .giving(|facts| Carries::unsigned(0, facts.u64(1).saturating_sub(1))),
    ]);
}

pub(super) fn clamped(min: f64, max: f64) -> Body {
    Body::new(move |x: f64| limited(x, min, max)).expand(move |e| e.give(e.float(0).limited(min, max)))
}

pub(super) fn clamped_carries(x: Carries, min: f64, max: f64) -> Carries {
    x.floats().map_or(x, |(low, high)| Carries::spanning([limited(low, min, max), limited(high, min, max)]))
}

fn discretize(call: &Call) -> Body {
    let (range, buckets, last) = (call.f64(0), call.u64(1) as f64, call.u64(1) - 1);
    Body::new(move |x: f64| ((limited(x, 0.0, range) / range * buckets) as u64).min(last))
        .expand(move |e| e.give((e.float(0).limited(0.0, range) / range * buckets).to_unsigned().min(last)))
}

/// The nearest float to a `u64`.
pub(super) fn to_f64() -> Body {
    Body::new(|n: u64| n as f64).expand(|e| e.give(e.int(0).to_float()))
}

/// `inline` need only be right once its result is truncated.
fn to_word(
    name: &str,
    way: &str,
    round: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static,
    inline: fn(Float) -> Float,
) -> Node {
    let body = Body::new(move |x: f64| if x.is_nan() { Err("NaN is no number") } else { Ok(round(x) as u64) });
    let body = body.expand(move |e| {
        e.fail_if(e.float(0).ne(e.float(0)));
        e.give(inline(e.float(0)).to_unsigned());
    });
    let doc = format!("Rounds {way}. Out of range it gives the nearest `u64`, and on NaN it fails.");
    let set_up = move |call: &Call| Ok(body.clone().unfailing_if(call.carries[0].floats().is_some()));
    Node::new(&format!("{name}(input: f64) -> u64"), &doc, set_up).giving(move |facts| match facts.wires[0].floats() {
        Some((low, high)) => Carries::unsigned(round(low) as u64, round(high) as u64),
        None => Carries::unknown(PortType::U64),
    })
}

fn add_conversions(nodes: &mut Vec<Node>) {
    const ALMOST_HALF: f64 = 0.5f64.next_down();
    nodes.extend([
        Node::with_body("to_f64(input: u64) -> f64", "The nearest float.", to_f64())
            .giving(|facts| facts.wires[0].converted(PortType::F64)),
        Node::with_body(
            "unit_interval(input: u64 @hash) -> f64",
            "`input / 2^64`: a float from 0 to 1, both included.",
            Body::new(unit).expand(|e| e.give(unit_inline(e.int(0)))),
        )
        .giving(|_| Carries::spanning([0.0, 1.0])),
        Node::new("to_i64(input: u64) -> i64", "The same number, signed. Fails from 2^63 up.", |call| {
            let body =
                Body::new(|n: u64| i64::try_from(n).map_err(|_| "the number is too great for i64")).expand(|e| {
                    e.fail_if(e.int(0).signed_lt(0));
                    e.give(e.int(0));
                });
            Ok(body.unfailing_if(always_fits(call.carries[0], PortType::I64)))
        })
        .giving(|facts| facts.wires[0].converted(PortType::I64)),
        to_word("f64_to_u64", "down", |x| x, |x| x),
        // Adding the float just below a half carries over exactly the fractions from a half up.
        to_word("round_to_u64", "to the nearest, halves up", f64::round, |x| x + ALMOST_HALF),
        to_word("ceil_to_u64", "up", f64::ceil, |x| x.ceil()),
    ]);
    alias(nodes, "f64_to_u64", &["trunc_u64", "floor_to_u64"]);
    alias(nodes, "round_to_u64", &["round_u64"]);
}

/// What `a % b` can be, where `b` is not zero.
pub(super) fn remainder_carries(a: Carries, b: Carries) -> Carries {
    let (Some((low, high)), Some((least, greatest))) = (a.finite(), b.floats()) else {
        return Carries::unknown(PortType::F64);
    };
    let size = least.abs().max(greatest.abs());
    Carries::spanning([low.clamp(-size, 0.0), high.clamp(0.0, size)])
}
