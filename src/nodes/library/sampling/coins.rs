//! Coins, and choices in which each outcome is as likely as the next.

use crate::micro::{Int, Rope, Strings};
use crate::nodes::library::context::random_word;
use crate::nodes::library::primitives::{
    Divisor, GOLDEN_GAMMA, TWO_TO_64, always_failing, limited, mix, mix_inline, unit,
};
use crate::nodes::library::selection::{NO_VALUES, is_inline};
use crate::nodes::{Body, Call, Node, Purity};
use crate::value::ValueRef;

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::with_body(
            "fair_coin(input: u64 @counter) -> u64",
            "1 or 0, each half the time.",
            Body::new(|n: u64| mix(n) & 1).expand(|e| e.give(mix_inline(e.int(0)) & 1)),
        ),
        Node::new("unfair_coin(input: u64 @counter, #p: f64) -> u64", "1 with probability `p`, else 0.", |call| {
            coin(call, 1)
        }),
        Node::new(
            "chance(input: u64 @counter, #p: f64) -> u64",
            "The bits of 1.0, as an integer, with probability `p`; else 0.",
            |call| coin(call, 1f64.to_bits()),
        ),
        Node::new(
            "coin_flip(input: u64 @hash, #probability: f64 = 0.5) -> bool",
            "Whether the input lies in the lowest `probability` of the range of `u64`.",
            |call| {
                let bound = flip_bound(call.f64(0));
                Ok(Body::new(move |hash: u64| hash < bound).expand(move |e| e.give(e.int(0).lt(bound))))
            },
        )
        .doubting(doubt_probability),
        Node::new(
            "n_of(input: u64 @counter, #n: u64, #m: u64) -> u64",
            "1 for exactly `n` of each `m` consecutive inputs from a multiple of `m`, else 0. `m` is at most 65536.",
            n_of,
        ),
        Node::new("one_of(input: u64 @counter, #values: str...) -> str", "One of the values, each as often.", |call| {
            let values: Strings = call.str_constants().collect();
            let Some(count) = Divisor::length_of(&values) else { return Ok(always_failing(NO_VALUES)) };
            let inline = values.clone();
            Ok(Body::writer(move |out: &mut String, n: u64| out.push_str(&values[count.index(mix(n))]))
                .expand(move |e| e.give(Rope::entry(&inline, mix_inline(e.int(0)) % count.get()))))
        }),
        Node::new(
            "blend(a: u64, b: u64, #mix: f64) -> u64",
            "The bits of `a * (1 - mix) + b * mix`, where `a` and `b` are the bits of floats.",
            blend,
        ),
        Node::new(
            "none_at_rate(value: any, input: u64 @counter, #rate: f64) -> same",
            "`None` for the share `rate` of inputs, else `value`. Other nodes draw independently of it.",
            none_at_rate,
        )
        .ours(),
    ]);
    let random = [
        Node::new(
            "random_range(#min: u64 = 0, #max: u64 = 100) -> u64",
            "A fresh number from `min` up to but not including `max`; `min` if there is none.",
            |call| {
                let (min, span) = (call.u64(0), Divisor::new(call.u64(1).saturating_sub(call.u64(0))));
                Ok(Body::new(move || min + span.map_or(0, |span| span.remainder(random_word()))))
            },
        )
        .doubting(|call| {
            (call.u64(1) < call.u64(0)).then(|| "`min` is above `max`, so every value is `min`; swap them".into())
        }),
        Node::new("random_f64(#min: f64 = 0, #max: f64 = 1) -> f64", "A fresh float from `min` to `max`.", |call| {
            let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
            Ok(Body::new(move || min + unit(random_word()) * span))
        }),
        Node::new("random_bool(#probability: f64 = 0.5) -> bool", "A fresh toss, true that often.", |call| {
            let bound = flip_bound(call.f64(0));
            Ok(Body::new(move || random_word() < bound))
        })
        .doubting(doubt_probability),
    ];
    nodes.extend(random.map(|node| node.with_purity(Purity::Nondeterministic)));
}

fn probability(call: &Call, name: &str) -> Result<f64, String> {
    let p = call.f64(0);
    if (0.0..=1.0).contains(&p) { Ok(p) } else { Err(format!("expected `{name}` from 0 to 1, found {p:?}")) }
}

fn doubt_probability(call: &Call) -> Option<String> {
    probability(call, "probability").err().map(|why| format!("{why}, so every toss is the same; write 30% as 0.3"))
}

fn flip_bound(probability: f64) -> u64 {
    (limited(probability, 0.0, 1.0) * TWO_TO_64) as u64
}

fn coin(call: &Call, heads: u64) -> Result<Body, String> {
    let p = probability(call, "p")?;
    // The least word whose `unit` is not below `p`, found a bit at a time, so that a toss needs no float.
    let raise = |bound: u64, bit: u32| if unit(bound + ((1 << bit) - 1)) < p { bound + (1 << bit) } else { bound };
    let bound = (0..64).rev().fold(0, raise);
    Ok(Body::new(move |n: u64| u64::from(mix(n) < bound) * heads)
        .expand(move |e| e.give(mix_inline(e.int(0)).lt(bound).select(heads, 0))))
}

fn none_at_rate(call: &Call) -> Result<Body, String> {
    const SALT: u64 = u64::from_be_bytes(*b"nonerate");
    let bound = (probability(call, "rate")? * (1u64 << 63) as f64) as u64;
    let body = Body::variadic(move |arguments, results| {
        if matches!(arguments.get(1), ValueRef::U64(n) if mix(n ^ SALT) >> 1 >= bound) {
            results.set(0, arguments.get(0));
        }
    });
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
    let window =
        Divisor::new(m).filter(|_| m <= 65536).ok_or_else(|| format!("expected `m` from 1 to 65536, found {m}"))?;
    if n > m {
        return Err(format!("expected `n` to be at most `m`, found {n} and {m}"));
    }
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
    let share = probability(call, "mix")?;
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
