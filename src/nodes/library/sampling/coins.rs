//! Coins, and choices in which each outcome is as likely as the next.

use crate::codegen::micro::{Int, Strings};
use crate::nodes::carries::Kind;
use crate::nodes::control::is_inline;
use crate::nodes::library::primitives::{Divisor, GOLDEN_GAMMA, TWO_TO_64, listed, mix, mix_inline, scaled_unit, unit};
use crate::nodes::library::selection::no_values;
use crate::nodes::{Body, Call, Carries, Node, Purity, Word};
use crate::value::PortType;

const PROBABILITY: &str = "a probability is from 0 to 1, so write 30% as 0.3";

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::with_body(
            "fair_coin(input: u64 @counter) -> u64",
            "1 or 0, each half the time.",
            Body::new(|n: u64| mix(n) & 1).expand(|e| e.give(mix_inline(e.int(0)) & 1)),
        )
        .giving(|_| Carries::truth()),
        Node::new(
            "unfair_coin(input: u64 @counter, #p: f64 in 0..=1) -> u64",
            "1 with probability `p`, else 0.",
            |call| Ok(coin(call.f64(0), 1)),
        )
        .with_fix(PROBABILITY)
        .giving(|_| Carries::truth()),
        Node::new(
            "chance(input: u64 @counter, #p: f64 in 0..=1) -> u64",
            "The bits of 1.0 with probability `p`, else 0. Only a condition or `blend` takes them.",
            |call| Ok(coin(call.f64(0), 1f64.to_bits())),
        )
        .with_fix(PROBABILITY)
        .giving(|_| Carries::unsigned(0, 1f64.to_bits()).of_kind(Kind::Chance)),
        Node::new(
            "coin_flip(input: u64 @hash, #probability: f64 in 0..=1 = 0.5) -> bool",
            "Whether the input lies in the lowest `probability` of the range of `u64`.",
            |call| {
                let (bound, is_sure) = (flip_bound(call.f64(0)), call.f64(0) == 1.0);
                Ok(Body::new(move |hash: u64| hash < bound || is_sure)
                    .expand(move |e| e.give(if is_sure { e.word(1) } else { e.int(0).lt(bound) })))
            },
        )
        .with_fix(PROBABILITY),
        Node::new(
            "n_of(input: u64 @counter, #n: u64, #m: u64 in 1..=65536) -> u64",
            "1 for exactly `n` of each `m` consecutive inputs from a multiple of `m`, else 0.",
            n_of,
        )
        .giving(|_| Carries::truth()),
        Node::checked(
            "one_of(input: u64 @counter, #values: str...) -> str",
            "One of the values, each as often.",
            |call| {
                let values: Strings = call.str_constants().collect();
                let count = Divisor::length_of(&values).ok_or_else(no_values)?;
                Ok(listed(values, move |n| count.remainder(mix(n)), move |n| mix_inline(n) % count.get()))
            },
        )
        .weighing(24),
        Node::new(
            "blend(a: u64 @chance, b: u64 @chance, #mix: f64 in 0..=1) -> u64",
            "The bits of `a * (1 - mix) + b * mix`, where `a` and `b` come from `chance` or `blend`.",
            blend,
        )
        .weighing(24)
        .working(200)
        .giving(|_| Carries::unknown(PortType::U64).of_kind(Kind::Blend)),
        Node::new(
            "none_at_rate(value: any, input: u64 @counter, #rate: f64 in 0..=1) -> same",
            "`None` for the share `rate` of inputs, else `value`. Other nodes draw independently of it.",
            none_at_rate,
        )
        .weighing(20)
        .passing_on()
        .ours()
        .with_fix(PROBABILITY)
        .giving(|facts| facts.wires[0]),
    ]);
    let random = [
        Node::checked(
            "random_range(#min: u64 = 0, #max: u64 = 100) -> u64",
            "A fresh number from `min` up to but not including `max`; `min` if they are equal.",
            |call| {
                call.in_order(0, 1, ["min", "max"])?;
                let (min, span) = (call.u64(0), Divisor::new(call.u64(1) - call.u64(0)));
                let draw = call.world().draw;
                Ok(Body::new(move || min + span.map_or(0, |span| span.remainder(draw()))))
            },
        )
        .giving(|facts| Carries::unsigned(facts.u64(0), facts.u64(1).saturating_sub(1).max(facts.u64(0)))),
        Node::new("random_f64(#min: f64 = 0, #max: f64 = 1) -> f64", "A fresh float from `min` to `max`.", |call| {
            let (min, span, draw) = (call.f64(0), call.f64(1) - call.f64(0), call.world().draw);
            Ok(Body::new(move || min + unit(draw()) * span))
        })
        .giving(|facts| scaled_unit(facts.f64(0), facts.f64(1))),
        Node::new("random_bool(#probability: f64 in 0..=1 = 0.5) -> bool", "A fresh toss, true that often.", |call| {
            let (bound, is_sure) = (flip_bound(call.f64(0)), call.f64(0) == 1.0);
            let draw = call.world().draw;
            Ok(Body::new(move || draw() < bound || is_sure))
        })
        .with_fix(PROBABILITY),
    ];
    nodes.extend(random.map(|node| node.with_purity(Purity::Nondeterministic)));
}

fn flip_bound(probability: f64) -> u64 {
    (probability * TWO_TO_64) as u64
}

fn coin(p: f64, heads: u64) -> Body {
    if p == 1.0 {
        return Body::new(move |_: u64| heads).expand(move |e| e.give(e.word(heads)));
    }
    // The least word whose `unit` is not below `p`, found a bit at a time, so that a toss needs no float.
    let raise = |bound: u64, bit: u32| if unit(bound + ((1 << bit) - 1)) < p { bound + (1 << bit) } else { bound };
    let bound = (0..64).rev().fold(0, raise);
    Body::new(move |n: u64| u64::from(mix(n) < bound) * heads)
        .expand(move |e| e.give(mix_inline(e.int(0)).lt(bound).select(heads, 0)))
}

fn none_at_rate(call: &Call) -> Result<Body, String> {
    const SALT: u64 = u64::from_be_bytes(*b"nonerate");
    let bound = (call.f64(0) * (1u64 << 63) as f64) as u64;
    let is_kept = move |n: u64| mix(n ^ SALT) >> 1 >= bound;
    let body = match call.wires()[0].is_word() {
        true => Body::new(move |value: Word, n: u64| is_kept(n).then_some(value)),
        false => Body::variadic(move |arguments, results| {
            if arguments.get(1).as_u64().is_some_and(is_kept) {
                results.set(0, arguments.get(0));
            }
        }),
    };
    if !is_inline(call.wires()[0]) {
        return Ok(body.giving_none());
    }
    Ok(body.giving_none().expand(move |e| {
        e.none_if((mix_inline(e.int(1) ^ SALT) >> 1).lt(bound));
        e.give(e.wire(0));
    }))
}

fn n_of(call: &Call) -> Result<Body, String> {
    const WINDOW_SALT: u64 = 0x517C_C1B7_2722_0A95;
    const LONGEST_UNROLLED: u64 = 8;
    let (n, m) = (call.u64(0), call.u64(1));
    let window = call.divisor(1);
    if n > m {
        return Err(format!("expected `n` to be at most `m`, found {n} and {m}"));
    }
    call.weigh(30.0 + 14.0 * if m <= LONGEST_UNROLLED { m as f32 } else { 2.0 });
    call.work(3.0 * m as f64);
    let body = Body::new(move |input: u64| {
        let (number, place) = window.divide(input);
        let key = |place: u64| mix(number.wrapping_mul(WINDOW_SALT) ^ place.wrapping_mul(GOLDEN_GAMMA));
        let own = key(place);
        u64::from((0..m).map(|place| u64::from(key(place) < own)).sum::<u64>() < n)
    });
    let body = body.expand(move |e| {
        let salt = e.int(0) / m * WINDOW_SALT;
        let own = mix_inline(salt ^ (e.int(0) % m * GOLDEN_GAMMA));
        let below = if m <= LONGEST_UNROLLED {
            (0..m).fold(e.word(0), |below, place| below + mix_inline(salt ^ place.wrapping_mul(GOLDEN_GAMMA)).lt(own))
        } else {
            e.repeat([e.word(0); 2], |[below, spread]| {
                let next = spread + GOLDEN_GAMMA;
                ([below + mix_inline(salt ^ spread).lt(own), next], next.ne(m.wrapping_mul(GOLDEN_GAMMA)))
            })[0]
        };
        e.give(below.lt(n));
    });
    Ok(if m <= LONGEST_UNROLLED { body } else { body.looping() })
}

// `blend` shows the bits of a NaN, so it makes them as x86-64 does on every processor.
const QUIET: u64 = 1 << 51;
const FRESH_NAN: u64 = 0xFFF8 << 48;

fn blend(call: &Call) -> Result<Body, String> {
    let share = call.f64(0);
    let body = Body::new(move |a: u64, b: u64| {
        let (first, second) = (f64::from_bits(a) * (1.0 - share), f64::from_bits(b) * share);
        let nan_from = |bits: u64| if f64::from_bits(bits).is_nan() { bits | QUIET } else { FRESH_NAN };
        match first + second {
            sum if !sum.is_nan() => sum.to_bits(),
            _ => nan_from(if second.is_nan() { b } else { a }),
        }
    });
    Ok(body.expand(move |e| {
        let (first, second) = (e.int(0).bits_as_float() * (1.0 - share), e.int(1).bits_as_float() * share);
        let (sum, source): (_, Int) = (first + second, second.ne(second).select(e.int(1), e.int(0)));
        let nan = (source << 1).gt(f64::INFINITY.to_bits() << 1).select(source | QUIET, FRESH_NAN);
        e.give(sum.ne(sum).select(nan, sum.bits()));
    }))
}
