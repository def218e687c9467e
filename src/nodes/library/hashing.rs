//! Hashes of one word.

use super::alias;
use super::primitives::{Divisor, mix, mix_inline, unit, unit_inline, xx, xx_inline};
use crate::nodes::{Body, Call, Node};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::with_body(
            "hash(input: u64 @counter) -> u64",
            "The SplitMix64 hash. No two inputs have the same one.",
            Body::new(mix).expand(|e| e.give(mix_inline(e.int(0)))),
        ),
        Node::with_body(
            "xxh3(input: u64 @counter) -> u64",
            "The XXH3-64 hash of the input's eight little-endian bytes.",
            Body::new(xx).expand(|e| e.give(xx_inline(e.int(0)))),
        ),
        Node::new(
            "hash_range(input: u64 @counter, #max: u64) -> u64",
            "`hash(input) % max`; 0 if `max` is 0.",
            |call| {
                let max = Divisor::new(call.u64(0)).unwrap_or(Divisor::ONE);
                Ok(Body::new(move |n: u64| max.remainder(mix(n)))
                    .expand(move |e| e.give(mix_inline(e.int(0)) % max.get())))
            },
        ),
        Node::new(
            "hash_range_i64(input: u64 @counter, #min: f64, #max: f64) -> i64",
            "A uniform signed integer from `min` up to but not including `max`. Both are whole and within ±2^53.",
            hash_range_i64,
        )
        .ours(),
        Node::new(
            "hash_interval(input: u64 @counter, #min: f64, #max: f64) -> f64",
            "A uniform float from `min` to `max`.",
            |call| {
                let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
                Ok(Body::new(move |n: u64| min + unit(mix(n)) * span)
                    .expand(move |e| e.give(min + unit_inline(mix_inline(e.int(0))) * span)))
            },
        ),
    ]);
    alias(nodes, "hash", &["splitmix64", "scatter"]);
    alias(nodes, "xxh3", &["xxhash3"]);
}

fn hash_range_i64(call: &Call) -> Result<Body, String> {
    // A negative literal is a float, and only these floats are sure to be the integers that were written.
    let whole = |x: f64| match x.fract() == 0.0 && x.abs() <= (1u64 << 53) as f64 {
        true => Ok(x as i64),
        false => Err(format!("expected a whole number within ±2^53, found {x:?}")),
    };
    let (min, max) = (whole(call.f64(0))?, whole(call.f64(1))?);
    let span = u64::try_from(max - min).ok().and_then(Divisor::new);
    let span = span.ok_or_else(|| format!("expected `min` below `max`, found {min} and {max}"))?;
    Ok(Body::new(move |n: u64| min + span.remainder(mix(n)) as i64)
        .expand(move |e| e.give(mix_inline(e.int(0)) % span.get() + min as u64)))
}
