//! Arithmetic on `u64`.

use super::primitives::{Arithmetic, Divisor, always_failing};
use crate::micro::Int;
use crate::nodes::{Body, Call, Node};
use crate::value::ValueRef;

type Inline = for<'b> fn(Int<'b>, Int<'b>) -> Int<'b>;

const DIVISION_BY_ZERO: &str = "division by zero";

fn binary(body: impl Fn(u64, u64) -> u64 + Send + Sync + 'static, inline: Inline) -> Body {
    Body::new(move |a: u64, b: u64| body(a, b)).expand(move |e| e.give(inline(e.int(0), e.int(1))))
}

fn operator(name: &str, doc: &str, body: impl Fn(u64, u64) -> u64 + Send + Sync + 'static, inline: Inline) -> Node {
    Node::with_body(&format!("{name}(a: u64, b: u64) -> u64"), doc, binary(body, inline))
}

fn reduction(name: &str, doc: &str, start: u64, body: fn(u64, u64) -> u64, inline: Inline) -> Node {
    let body = Body::variadic(move |values, results| {
        results.set(0, ValueRef::U64(values.iter().filter_map(ValueRef::as_u64).fold(start, body)));
    });
    let body = body.expand(move |e| {
        e.give((0..e.wire_count()).map(|wire| e.int(wire)).reduce(inline).unwrap_or(e.word(start)));
    });
    Node::with_body(&format!("{name}(values: u64...) -> u64"), doc, body)
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    add_operators(nodes);
    add_with_constants(nodes);
    nodes.extend([
        Node::with_body(
            "div_wire(input: u64, divisor: u64) -> u64",
            "The quotient. Fails if `divisor` is 0.",
            Body::new(|a: u64, b: u64| a.checked_div(b).ok_or(DIVISION_BY_ZERO)).expand(|e| {
                e.fail_if(e.int(1).eq(0));
                e.give(e.int(0) / e.int(1));
            }),
        ),
        Node::with_body(
            "mod_wire(input: u64, divisor: u64) -> u64",
            "The remainder. Fails if `divisor` is 0.",
            Body::new(|a: u64, b: u64| a.checked_rem(b).ok_or(DIVISION_BY_ZERO)).expand(|e| {
                e.fail_if(e.int(1).eq(0));
                e.give(e.int(0) % e.int(1));
            }),
        ),
        Node::with_body(
            "multiples_at_least(value: u64, multiple: u64) -> u64",
            "`value / multiple`, rounded up; 0 if `multiple` is 0.",
            binary(
                |value, multiple| if multiple == 0 { 0 } else { value.div_ceil(multiple) },
                |value, multiple| value.select((value - 1) / multiple + multiple.ne(0), 0),
            ),
        ),
        Node::with_body(
            "ceil_to_multiple(value: u64, multiple: u64) -> u64",
            "`value` rounded up to a multiple, or the greatest `u64` if that overflows; `value` if `multiple` is 0.",
            binary(
                |value, multiple| if multiple == 0 { value } else { value.div_ceil(multiple).saturating_mul(multiple) },
                |value, multiple| {
                    let rest = value % multiple;
                    let raised = value + rest.select(multiple - rest, 0);
                    raised.lt(value).select(u64::MAX, raised)
                },
            ),
        ),
        reduction("sum", "The wrapping sum; 0 of no wires.", 0, u64::wrapping_add, |a, b| a + b),
        reduction("product", "The wrapping product; 1 of no wires.", 1, u64::wrapping_mul, |a, b| a * b),
        reduction("min", "The least; the greatest `u64` of no wires.", u64::MAX, u64::min, |a, b| a.min(b)),
        reduction("max", "The greatest; 0 of no wires.", 0, u64::max, |a, b| a.max(b)),
    ]);
}

fn add_operators(nodes: &mut Vec<Node>) {
    nodes.extend([
        operator("u64_add", "`a + b`, wrapping.", u64::wrapping_add, |a, b| a + b),
        operator("u64_sub", "`a - b`, wrapping.", u64::wrapping_sub, |a, b| a - b),
        operator("u64_mul", "`a * b`, wrapping.", u64::wrapping_mul, |a, b| a * b),
        operator("u64_div", "`a / b`; 0 if `b` is 0.", |a, b| a.checked_div(b).unwrap_or(0), |a, b| a / b),
        operator("u64_mod", "`a % b`; 0 if `b` is 0.", |a, b| a.checked_rem(b).unwrap_or(0), |a, b| a % b),
        operator("u64_and", "Bitwise and.", |a, b| a & b, |a, b| a & b),
        operator("u64_or", "Bitwise or.", |a, b| a | b, |a, b| a | b),
        operator("u64_xor", "Bitwise exclusive or.", |a, b| a ^ b, |a, b| a ^ b),
        operator("u64_shl", "`a` shifted left by `b % 64`.", |a, b| a << (b % 64), |a, b| a << b),
        operator("u64_shr", "`a` shifted right by `b % 64`.", |a, b| a >> (b % 64), |a, b| a >> b),
        operator("u64_eq", "1 if `a == b`, else 0.", |a, b| (a == b).into(), |a, b| a.eq(b)),
        operator("u64_ne", "1 if `a != b`, else 0.", |a, b| (a != b).into(), |a, b| a.ne(b)),
        operator("u64_lt", "1 if `a < b`, else 0.", |a, b| (a < b).into(), |a, b| a.lt(b)),
        operator("u64_le", "1 if `a <= b`, else 0.", |a, b| (a <= b).into(), |a, b| a.le(b)),
        operator("u64_gt", "1 if `a > b`, else 0.", |a, b| (a > b).into(), |a, b| a.gt(b)),
        operator("u64_ge", "1 if `a >= b`, else 0.", |a, b| (a >= b).into(), |a, b| a.ge(b)),
        operator(
            "checked_add",
            "`a + b`; 0 if that overflows.",
            |a, b| a.checked_add(b).unwrap_or(0),
            |a, b| (a + b).lt(a).select(0, a + b),
        ),
        operator("checked_sub", "`a - b`; 0 if `b` is greater.", u64::saturating_sub, |a, b| a.lt(b).select(0, a - b)),
        operator(
            "checked_mul",
            "`a * b`; 0 if that overflows.",
            |a, b| a.checked_mul(b).unwrap_or(0),
            |a, b| a.mul_high(b).select(0, a * b),
        ),
        operator(
            "interleave",
            "The low 32 bits of `a` in the even places, and those of `b` in the odd ones.",
            interleave,
            |a, b| interleave(a, b),
        ),
        Node::with_body(
            "u64_not(input: u64) -> u64",
            "Every bit flipped.",
            Body::new(|n: u64| !n).expand(|e| e.give(!e.int(0))),
        ),
    ]);
}

fn add_with_constants(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new("add(input: u64, #addend: u64) -> u64", "`input + addend`, wrapping.", offset),
        Node::new("epoch_offset(input: u64, #base_epoch_ms: u64 = 0) -> u64", "The wrapping sum.", offset),
        Node::new("mul(input: u64, #factor: u64) -> u64", "`input * factor`, wrapping.", scale),
        Node::new("epoch_scale(input: u64, #factor: u64 = 1) -> u64", "The wrapping product.", scale),
        Node::new("div(input: u64, #divisor: u64) -> u64", "The quotient. Fails if `divisor` is 0.", |call| {
            let Some(by) = Divisor::new(call.u64(0)) else { return Ok(always_failing(DIVISION_BY_ZERO)) };
            Ok(Body::new(move |n: u64| by.divide(n).0).expand(move |e| e.give(e.int(0) / by.get())))
        }),
        Node::new("mod(input: u64, #modulus: u64) -> u64", "The remainder. Fails if `modulus` is 0.", |call| {
            let Some(by) = Divisor::new(call.u64(0)) else { return Ok(always_failing(DIVISION_BY_ZERO)) };
            Ok(Body::new(move |n: u64| by.remainder(n)).expand(move |e| e.give(e.int(0) % by.get())))
        }),
        Node::new(
            "clamp(input: u64, #min: u64, #max: u64) -> u64",
            "The nearest number from `min` to `max`. Fails if `min` is above `max`.",
            |call| {
                let (min, max) = (call.u64(0), call.u64(1));
                if min > max {
                    return Ok(always_failing("`min` is above `max`"));
                }
                Ok(Body::new(move |n: u64| n.max(min).min(max)).expand(move |e| e.give(e.int(0).max(min).min(max))))
            },
        ),
        Node::new(
            "mixed_radix(input: u64 @counter, #radixes: u64...) -> u64...",
            "One digit for each radix, the fastest first. A last radix of 0 takes all that is left.",
            mixed_radix,
        ),
    ]);
}

fn offset(call: &Call) -> Result<Body, String> {
    let addend = call.u64(0);
    Ok(Body::new(move |n: u64| n.wrapping_add(addend)).expand(move |e| e.give(e.int(0) + addend)))
}

fn scale(call: &Call) -> Result<Body, String> {
    let factor = call.u64(0);
    Ok(Body::new(move |n: u64| n.wrapping_mul(factor)).expand(move |e| e.give(e.int(0) * factor)))
}

#[inline]
fn interleave<T: Arithmetic>(a: T, b: T) -> T {
    // Each round moves the upper half of every field up, leaving a gap as wide as that half.
    let spread = |n: T| {
        let widen = |n: T, width: u64| (n | n << width) & (u64::MAX / ((1 << width) + 1));
        [16, 8, 4, 2, 1].into_iter().fold(n & 0xffff_ffff, widen)
    };
    spread(a) | spread(b) << 1
}

fn mixed_radix(call: &Call) -> Result<Body, String> {
    let radixes: Vec<_> = call.u64_constants().map(Divisor::new).collect();
    if radixes.iter().rev().skip(1).any(Option::is_none) {
        return Err("only the last radix may be 0".into());
    }
    let inline = radixes.clone();
    let body = Body::variadic(move |arguments, results| {
        let mut rest = arguments.get(0).as_u64().unwrap_or(0);
        for (place, radix) in radixes.iter().enumerate() {
            let digit;
            (rest, digit) = radix.map_or((0, rest), |radix| radix.divide(rest));
            results.set(place, ValueRef::U64(digit));
        }
    });
    Ok(body.expand(move |e| {
        let mut rest = e.int(0);
        for radix in &inline {
            e.give(radix.map_or(rest, |radix| rest % radix.get()));
            rest = radix.map_or(rest, |radix| rest / radix.get());
        }
    }))
}
