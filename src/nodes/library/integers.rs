//! Arithmetic on `u64`.

use super::primitives::{Arithmetic, DIVISION_BY_ZERO, Divisor};
use super::signed::Operation;
use crate::codegen::micro::Int;
use crate::nodes::{Body, Call, Carries, Expansion, Facts, Node, Refusal};
use crate::value::ValueRef;

type Inline = for<'b> fn(Int<'b>, Int<'b>) -> Int<'b>;

/// What the result of two wires carries.
type Rule = fn(Carries, Carries) -> Carries;

const BELOW_ZERO: &str = "the result is below zero (use `checked_sub` to stop at 0, `as f64`, or `u64_sub` to wrap)";

pub(super) const OVERFLOW: &str = "the result is too great for u64";

fn operator(
    signature: &str,
    doc: &str,
    body: impl Fn(u64, u64) -> u64 + Send + Sync + 'static,
    inline: Inline,
    rule: Rule,
) -> Node {
    let body = Body::new(move |a: u64, b: u64| body(a, b)).expand(move |e| e.give(inline(e.int(0), e.int(1))));
    Node::with_body(signature, doc, body).giving(move |facts| rule(facts.wires[0], facts.wires[1]))
}

/// `body` takes the quotient and the remainder.
fn division(
    signature: &str,
    doc: &str,
    body: impl Fn((u64, u64)) -> u64 + Copy + Send + Sync + 'static,
    inline: Inline,
    rule: Rule,
) -> Node {
    let by_wire = Body::new(move |a: u64, b: u64| {
        a.checked_div(b).map(|quotient| body((quotient, a % b))).ok_or(DIVISION_BY_ZERO)
    });
    let by_wire = by_wire.dividing().expand(move |e| {
        e.fail_if(e.int(1).eq(0));
        e.give(inline(e.int(0), e.int(1)));
    });
    let set_up = move |call: &Call| {
        let (least, greatest) = call.carries[1].words();
        Ok(match Divisor::new(least).filter(|_| least == greatest) {
            Some(by) => Body::new(move |a: u64, _: u64| body(by.divide(a)))
                .expand(move |e| e.give(inline(e.int(0), e.word(least)))),
            None => by_wire.clone().unfailing_if(call.carries[1].is_never_zero()),
        })
    };
    Node::new(signature, doc, set_up).giving(move |facts| rule(facts.wires[0], facts.wires[1]))
}

fn quotient(signature: &str) -> Node {
    division(
        signature,
        "The quotient. Fails if the divisor is 0.",
        |(quotient, _)| quotient,
        |a, b| a / b,
        Carries::over,
    )
}

fn remainder(signature: &str) -> Node {
    division(signature, "The remainder. Fails if the divisor is 0.", |(_, rest)| rest, |a, b| a % b, Carries::modulo)
}

/// `body` gives nothing on overflow, and `greatest` gives nothing if wires that are at most so great could overflow.
fn overflowing(
    signature: &str,
    doc: &str,
    body: impl Fn(u64, u64) -> Option<u64> + Send + Sync + 'static,
    greatest: fn(u64, u64) -> Option<u64>,
    expand: fn(&Expansion),
) -> Node {
    let body = Body::new(move |a: u64, b: u64| body(a, b).ok_or(OVERFLOW)).expand(expand);
    let greatest = move |facts: Facts| greatest(facts.wires[0].greatest(), facts.wires[1].greatest());
    Node::new(signature, doc, move |call| Ok(body.clone().unfailing_if(greatest(call.facts()).is_some())))
}

/// Of no wires it gives `start`, or is refused if that is no value of its own.
pub(super) fn reduction(
    name: &str,
    doc: &str,
    start: Option<u64>,
    body: fn(u64, u64) -> u64,
    inline: Inline,
    rule: Rule,
) -> Node {
    let start_or_zero = start.unwrap_or(0);
    let body = Body::variadic(move |values, results| {
        results.set(0, ValueRef::U64(values.iter().filter_map(ValueRef::as_u64).reduce(body).unwrap_or(start_or_zero)));
    });
    let body = body.expand(move |e| {
        e.give((0..e.wire_count()).map(|wire| e.int(wire)).reduce(inline).unwrap_or(e.word(start_or_zero)));
    });
    let set_up = move |call: &Call| match (call.wires(), start) {
        ([], None) => Err(no_wires()),
        (wires, _) => {
            call.weigh(wires.len() as f32);
            Ok(body.clone())
        }
    };
    Node::checked(&format!("{name}(values: u64...) -> u64"), doc, set_up)
        .giving(move |facts| facts.wires.iter().copied().reduce(rule).unwrap_or(Carries::among(start)))
}

pub(super) fn no_wires() -> Refusal {
    Refusal::new("expected at least one value, found none").fix("give a value")
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    add_operators(nodes);
    add_checked(nodes);
    add_with_constants(nodes);
    nodes.extend([
        reduction("sum", "The wrapping sum; 0 of no wires.", Some(0), u64::wrapping_add, |a, b| a + b, Carries::plus),
        reduction(
            "product",
            "The wrapping product; 1 of no wires.",
            Some(1),
            u64::wrapping_mul,
            |a, b| a * b,
            Carries::times,
        ),
    ]);
}

fn add_operators(nodes: &mut Vec<Node>) {
    let words = |name: &str| format!("{name}(a: u64, b: u64) -> u64");
    let bits = |name: &str| format!("{name}(a: u64 @bits, b: u64 @bits) -> u64");
    let shift = |name: &str| format!("{name}(a: u64, b: u64 @shift) -> u64");
    nodes.extend([
        operator(&words("u64_add"), "`a + b`, wrapping.", u64::wrapping_add, |a, b| a + b, Carries::plus),
        operator(&words("u64_sub"), "`a - b`, wrapping.", u64::wrapping_sub, |a, b| a - b, Carries::minus),
        operator(&words("u64_mul"), "`a * b`, wrapping.", u64::wrapping_mul, |a, b| a * b, Carries::times),
        quotient("u64_div(a: u64, b: u64 @divisor) -> u64"),
        remainder("u64_mod(a: u64, b: u64 @divisor) -> u64"),
        operator(&bits("u64_and"), "Bitwise and.", |a, b| a & b, |a, b| a & b, Carries::and),
        operator(&bits("u64_or"), "Bitwise or.", |a, b| a | b, |a, b| a | b, Carries::or),
        operator(&bits("u64_xor"), "Bitwise exclusive or.", |a, b| a ^ b, |a, b| a ^ b, Carries::xor),
        operator(
            &shift("u64_shl"),
            "`a` shifted left by `b % 64`.",
            |a, b| a << (b % 64),
            |a, b| a << b,
            Carries::shifted_left,
        ),
        operator(
            &shift("u64_shr"),
            "`a` shifted right by `b % 64`.",
            |a, b| a >> (b % 64),
            |a, b| a >> b,
            Carries::shifted_right,
        ),
        operator(
            &words("interleave"),
            "The low 32 bits of `a` in the even places, and those of `b` in the odd ones.",
            interleave,
            |a, b| interleave(a, b),
            Carries::interleaved,
        )
        .weighing(24),
        Node::with_body(
            "u64_not(input: u64) -> u64",
            "Every bit flipped.",
            Body::new(|n: u64| !n).expand(|e| e.give(!e.int(0))),
        )
        .giving(|facts| facts.wires[0].flipped()),
        Node::new(
            "u64_run(#added: u64 in 1.., terms: u64...) -> u64",
            "The first `added` terms less the others, as a run of `+` and `-`. Fails if that is below zero.",
            |call| {
                call.weigh(2.0 * call.wires().len() as f32);
                run(call)
            },
        )
        .ours()
        .giving(run_carries),
    ]);
}

fn add_checked(nodes: &mut Vec<Node>) {
    nodes.extend([
        quotient("div_wire(input: u64, divisor: u64 @divisor) -> u64"),
        remainder("mod_wire(input: u64, divisor: u64 @divisor) -> u64"),
        division(
            "multiples_at_least(value: u64, multiple: u64 @divisor) -> u64",
            "`value / multiple`, rounded up. Fails if `multiple` is 0.",
            |(quotient, rest)| quotient + u64::from(rest != 0),
            |value, multiple| value.select((value - 1) / multiple + 1, 0),
            |value, multiple| value.over(multiple).plus(Carries::unsigned(0, 1)),
        ),
        overflowing(
            "ceil_to_multiple(value: u64, multiple: u64) -> u64",
            "`value` rounded up to a multiple; `value` if `multiple` is 0. Fails if that overflows.",
            |value, multiple| value.checked_next_multiple_of(multiple.max(1)),
            u64::checked_add,
            |e| {
                let rest = e.int(0) % e.int(1);
                let raised = e.int(0) + rest.select(e.int(1) - rest, 0);
                e.fail_if(raised.lt(e.int(0)));
                e.give(raised);
            },
        )
        .giving(|facts| facts.wires[0].plus(facts.wires[1].join(Carries::unsigned(0, 0)))),
        overflowing(
            "checked_add(a: u64, b: u64) -> u64",
            "`a + b`. Fails if that overflows.",
            u64::checked_add,
            u64::checked_add,
            |e| {
                e.fail_if((e.int(0) + e.int(1)).lt(e.int(0)));
                e.give(e.int(0) + e.int(1));
            },
        )
        .giving(|facts| facts.wires[0].plus(facts.wires[1])),
        overflowing(
            "checked_mul(a: u64, b: u64) -> u64",
            "`a * b`. Fails if that overflows.",
            u64::checked_mul,
            u64::checked_mul,
            |e| {
                e.fail_if(e.int(0).mul_high(e.int(1)).ne(0));
                e.give(e.int(0) * e.int(1));
            },
        )
        .giving(|facts| facts.wires[0].times(facts.wires[1])),
        operator(
            "checked_sub(a: u64, b: u64) -> u64",
            "`a - b`; 0 if `b` is greater.",
            u64::saturating_sub,
            |a, b| a.lt(b).select(0, a - b),
            |a, b| a.minus(b).summing_to(a.words().0.saturating_sub(b.greatest()).into(), a.greatest().into()),
        ),
    ]);
}

fn add_with_constants(nodes: &mut Vec<Node>) {
    let plus = |facts: Facts| facts.wires[0].plus(facts.word(0));
    let times = |facts: Facts| facts.wires[0].times(facts.word(0));
    nodes.extend([
        Node::new("add(input: u64, #addend: u64) -> u64", "`input + addend`, wrapping.", offset).giving(plus),
        Node::new("epoch_offset(input: u64, #base_epoch_ms: u64 = 0) -> u64", "The wrapping sum.", offset).giving(plus),
        Node::new("mul(input: u64, #factor: u64) -> u64", "`input * factor`, wrapping.", scale).giving(times),
        Node::new("epoch_scale(input: u64, #factor: u64 = 1) -> u64", "The wrapping product.", scale).giving(times),
        Node::new("div(input: u64, #divisor: u64 in 1..) -> u64", "The quotient.", |call| {
            let by = call.divisor(0);
            Ok(Body::new(move |n: u64| by.divide(n).0).expand(move |e| e.give(e.int(0) / by.get())))
        })
        .with_fix("correct the divisor")
        .giving(|facts| facts.wires[0].over(facts.word(0)))
        .or(quotient("div(input: u64, divisor: u64 @divisor) -> u64").ours())
        .or(Operation::Divide.node("div", "The quotient, rounded towards zero. Fails if `b` is 0.")),
        Node::new("mod(input: u64, #modulus: u64 in 1..) -> u64", "The remainder.", |call| {
            let by = call.divisor(0);
            Ok(Body::new(move |n: u64| by.remainder(n)).expand(move |e| e.give(e.int(0) % by.get())))
        })
        .with_fix("correct the divisor")
        .giving(|facts| facts.wires[0].modulo(facts.word(0)))
        .or(remainder("mod(input: u64, modulus: u64 @divisor) -> u64").ours())
        .or(Operation::Remainder.node("mod", "The remainder, with the sign of `a`. Fails if `b` is 0.")),
        Node::checked(
            "clamp(input: u64, #min: u64, #max: u64) -> u64",
            "The nearest number from `min` to `max`.",
            |call| {
                let (min, max) = (call.u64(0), call.u64(1));
                call.in_order(0, 1, ["min", "max"])?;
                Ok(Body::new(move |n: u64| n.max(min).min(max)).expand(move |e| e.give(e.int(0).max(min).min(max))))
            },
        )
        .giving(|facts| facts.wires[0].greatest_of(facts.word(0)).least_of(facts.word(1))),
        Node::new(
            "mixed_radix(input: u64 @counter, #radixes: u64...) -> u64...",
            "One digit for each radix, the fastest first. A last radix of 0 takes all that is left.",
            mixed_radix,
        )
        .giving(digit_carries),
    ]);
}

/// The least and the greatest exact value of a run.
fn run_ends(facts: Facts) -> (i128, i128) {
    let (mut low, mut high) = (0, 0);
    for (place, term) in (0..).zip(facts.wires) {
        let (least, greatest) = (i128::from(term.words().0), i128::from(term.greatest()));
        (low, high) =
            if place < facts.u64(0) { (low + least, high + greatest) } else { (low - greatest, high - least) };
    }
    (low, high)
}

fn run_carries(facts: Facts) -> Carries {
    let mut sum = Carries::unsigned(0, 0);
    for (place, &term) in (0..).zip(facts.wires) {
        sum = if place < facts.u64(0) { sum.plus(term) } else { sum.minus(term) };
    }
    let (low, high) = run_ends(facts);
    sum.summing_to(low, high)
}

fn run(call: &Call) -> Result<Body, String> {
    let count = call.wires().len();
    let Some(added) = usize::try_from(call.u64(0)).ok().filter(|&added| added <= count) else {
        return Err(format!("expected at least {} terms, found {count}", call.u64(0)));
    };
    let body = match (added, count) {
        (1, 2) => Body::new(|a: u64, b: u64| a.checked_sub(b).ok_or(BELOW_ZERO)),
        _ => Body::variadic(move |wires, results| {
            let mut terms = wires.iter().filter_map(ValueRef::as_u64).map(u128::from);
            let plus: u128 = terms.by_ref().take(added).sum();
            let difference = plus.checked_sub(terms.sum()).ok_or(BELOW_ZERO);
            difference.map(|difference| results.set(0, ValueRef::U64(difference as u64)))
        }),
    };
    let greatest: Vec<_> = call.carries.iter().map(|term| term.greatest()).collect();
    let body = body.expand(move |e| {
        let (plus, plus_high) = wide_sum(e, 0..added, &greatest);
        let (minus, minus_high) = wide_sum(e, added..count, &greatest);
        e.fail_if(plus_high.eq(minus_high).select(plus.lt(minus), plus_high.lt(minus_high)));
        e.give(plus - minus);
    });
    Ok(body.unfailing_if(run_ends(call.facts()).0 >= 0))
}

/// The low and the high word of the sum of some wires. A carry is looked for only where there can be one.
fn wide_sum<'b>(e: &Expansion<'b>, mut wires: std::ops::Range<usize>, greatest: &[u64]) -> (Int<'b>, Int<'b>) {
    let Some(first) = wires.next() else { return (e.word(0), e.word(0)) };
    let (mut low, mut high, mut most) = (e.int(first), e.word(0), u128::from(greatest[first]));
    for wire in wires {
        (low, most) = (low + e.int(wire), most + u128::from(greatest[wire]));
        if most >> 64 != 0 {
            high = high + low.lt(e.int(wire));
        }
    }
    (low, high)
}

fn digit_carries(facts: Facts) -> Carries {
    // Dividing by each radix in turn is dividing by their product, which is at least this.
    let below = (0..facts.result.min(64)).fold(1, |product: u64, place| product.saturating_mul(facts.u64(place)));
    let rest = facts.wires[0].over(Carries::unsigned(below, below));
    let rest = rest.join(Carries::unsigned(0, 0));
    if facts.u64(facts.result) == 0 { rest } else { rest.modulo(facts.word(facts.result)) }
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
    call.weigh(8.0 * radixes.len() as f32);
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
