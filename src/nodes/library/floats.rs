//! Arithmetic on `f64`, and conversions to and from it.

use super::alias;
use super::primitives::{always_failing, limited, unit, unit_inline};
use crate::micro::Float;
use crate::nodes::{Body, Call, Carries, Node};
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

fn unary(name: &str, doc: &str, body: Body) -> Node {
    Node::with_body(&format!("{name}(input: f64) -> f64"), doc, body)
}

fn operator(name: &str, doc: &str, body: Body) -> Node {
    Node::with_body(&format!("{name}(a: f64, b: f64) -> f64"), doc, body)
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        operator("f64_add", "`a + b`.", formula!(|a, b| a + b)),
        operator("f64_sub", "`a - b`.", formula!(|a, b| a - b)),
        operator("f64_mul", "`a * b`.", formula!(|a, b| a * b)),
        operator(
            "f64_div",
            "`a / b`; 0.0 if `b` is zero.",
            Body::new(|a: f64, b: f64| if b == 0.0 { 0.0 } else { a / b })
                .expand(|e| e.give(e.float(1).eq(0.0).select_float(0.0, e.float(0) / e.float(1)))),
        ),
        operator(
            "f64_mod",
            "The remainder, with the sign of `a`; 0.0 if `b` is zero.",
            called!(|a, b| if b == 0.0 { 0.0 } else { a % b }),
        ),
        unary("abs_f64", "The magnitude.", formula!(|x| x.abs())),
        unary("sqrt", "The square root.", formula!(|x| x.sqrt())),
        unary("sin", "The sine of an angle in radians.", called!(|x| x.sin())),
        unary("cos", "The cosine of an angle in radians.", called!(|x| x.cos())),
        unary("tan", "The tangent of an angle in radians.", called!(|x| x.tan())),
        unary("asin", "The arcsine, in radians.", called!(|x| x.asin())),
        unary("acos", "The arccosine, in radians.", called!(|x| x.acos())),
        unary("atan", "The arctangent, in radians.", called!(|x| x.atan())),
        unary("exp", "e to the power of the input.", called!(|x| x.exp())),
        unary("ln", "The natural logarithm.", called!(|x| x.ln())),
        Node::with_body("atan2(y: f64, x: f64) -> f64", "The angle of the point (x, y).", called!(|y, x| y.atan2(x))),
        // Where a quiet NaN gives 1, C's `pow` gives NaN for a signalling one, and here every NaN is one value.
        Node::with_body(
            "pow(base: f64, exponent: f64) -> f64",
            "`base ** exponent`.",
            called!(|a, b| if a == 1.0 || b == 0.0 { 1.0 } else { a.powf(b) }),
        ),
        to_interval("round_floor", "down", f64::floor, |x| x.floor()),
        to_interval("round_ceiling", "up", f64::ceil, |x| x.ceil()),
        to_interval("round_nearest", "either way", f64::round, |x| x.round()),
    ]);
    add_ranges(nodes);
    add_conversions(nodes);
}

fn to_interval(
    name: &str,
    direction: &str,
    round: impl Fn(f64) -> f64 + Send + Sync + 'static,
    inline: fn(Float) -> Float,
) -> Node {
    let body =
        Body::new(move |x: f64, step: f64| if step > 0.0 && step.is_finite() { round(x / step) * step } else { x });
    let body = body.expand(move |e| {
        let (x, step) = (e.float(0), e.float(1));
        e.give((step.gt(0.0) & step.lt(f64::INFINITY)).select_float(inline(x / step) * step, x));
    });
    let doc = format!("`x` rounded {direction} to a multiple of `interval`, if that is finite and above 0; else `x`.");
    Node::with_body(&format!("{name}(x: f64, interval: f64) -> f64"), &doc, body)
}

fn add_ranges(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "clamp_f64(input: f64, #min: f64 = -1.7976931348623157e308, #max: f64 = 1.7976931348623157e308) -> f64",
            "The nearest float from `min` to `max`; NaN stays. Fails if `min` is above `max`.",
            |call| {
                let (min, max) = (call.f64(0), call.f64(1));
                if min > max {
                    return Ok(always_failing("`min` is above `max`"));
                }
                Ok(Body::new(move |x: f64| limited(x, min, max)).expand(move |e| e.give(e.float(0).limited(min, max))))
            },
        ),
        Node::new("lerp(t: f64, #a: f64 = 0, #b: f64 = 1) -> f64", "`a + t * (b - a)`, for any `t`.", |call| {
            let (start, span) = (call.f64(0), call.f64(1) - call.f64(0));
            Ok(formula!(|t| start + t * span))
        }),
        Node::new(
            "inv_lerp(input: f64, #a: f64 = 0, #b: f64 = 1) -> f64",
            "How far the input lies from `a` towards `b`, held to 0 to 1.",
            |call| {
                let (start, scale) = (call.f64(0), 1.0 / (call.f64(1) - call.f64(0)));
                Ok(Body::new(move |x: f64| limited((x - start) * scale, 0.0, 1.0))
                    .expand(move |e| e.give(((e.float(0) - start) * scale).limited(0.0, 1.0))))
            },
        ),
        Node::new(
            "remap(input: f64, #in_min: f64 = 0, #in_max: f64 = 1, #out_min: f64 = 0, #out_max: f64 = 1) -> f64",
            "The straight line that takes `in_min` to `out_min` and `in_max` to `out_max`.",
            |call| {
                let (from, from_span) = (call.f64(0), call.f64(1) - call.f64(0));
                let (to, to_span) = (call.f64(2), call.f64(3) - call.f64(2));
                Ok(formula!(|x| to + (x - from) / from_span * to_span))
            },
        ),
        Node::new("quantize(input: f64, #step: f64 = 1) -> f64", "The nearest multiple of `step`.", |call| {
            let step = call.f64(0);
            Ok(formula!(|x| (x / step).round() * step))
        }),
        Node::new(
            "scale_range(input: u64 @hash, #min: f64 = 0, #max: f64 = 1) -> f64",
            "The whole range of `u64`, scaled to run from `min` to `max`.",
            |call| {
                let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
                Ok(Body::new(move |n: u64| min + unit(n) * span)
                    .expand(move |e| e.give(min + unit_inline(e.int(0)) * span)))
            },
        ),
        Node::new(
            "discretize(input: f64, #range: f64 = 100, #buckets: u64 = 10) -> u64",
            "Which of `buckets` equal parts of 0 to `range` holds the input, or is nearest.",
            discretize,
        ),
    ]);
}

fn discretize(call: &Call) -> Result<Body, String> {
    let (range, buckets) = (call.f64(0), call.u64(1) as f64);
    if !(range > 0.0 && range.is_finite()) {
        return Err(format!("expected a finite `range` above 0, found {range:?}"));
    }
    let last = call.u64(1).checked_sub(1).ok_or("expected at least one bucket")?;
    Ok(Body::new(move |x: f64| ((limited(x, 0.0, range) / range * buckets) as u64).min(last))
        .expand(move |e| e.give((e.float(0).limited(0.0, range) / range * buckets).to_unsigned().min(last))))
}

/// The nearest float to a `u64`.
pub(super) fn to_f64() -> Body {
    Body::new(|n: u64| n as f64).expand(|e| e.give(e.int(0).to_float()))
}

fn add_conversions(nodes: &mut Vec<Node>) {
    const ALMOST_HALF: f64 = 0.5f64.next_down();
    nodes.extend([
        Node::with_body("to_f64(input: u64) -> f64", "The nearest float.", to_f64()),
        Node::with_body(
            "unit_interval(input: u64 @hash) -> f64",
            "`input / 2^64`: a float from 0 to 1, both included.",
            Body::new(unit).expand(|e| e.give(unit_inline(e.int(0)))),
        ),
        Node::with_body(
            "to_i64(input: u64) -> i64",
            "The same number, signed. Fails from 2^63 up.",
            Body::new(|n: u64| i64::try_from(n).map_err(|_| "the number is too great for i64")).expand(|e| {
                e.fail_if(e.int(0).signed_lt(0));
                e.give(e.int(0));
            }),
        ),
        Node::with_body(
            "f64_to_u64(input: f64) -> u64",
            "Rounds down, and saturates; NaN gives 0.",
            Body::new(|x: f64| x as u64).expand(|e| e.give(e.float(0).to_unsigned())),
        ),
        Node::with_body(
            "round_to_u64(input: f64) -> u64",
            "Rounds to the nearest, halves up, and saturates; NaN gives 0.",
            // Adding the float just below a half carries over exactly the fractions from a half up.
            Body::new(|x: f64| x.round() as u64).expand(|e| e.give((e.float(0) + ALMOST_HALF).to_unsigned())),
        ),
        Node::with_body(
            "ceil_to_u64(input: f64) -> u64",
            "Rounds up, and saturates; NaN gives 0.",
            Body::new(|x: f64| x.ceil() as u64).expand(|e| e.give(e.float(0).ceil().to_unsigned())),
        ),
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
