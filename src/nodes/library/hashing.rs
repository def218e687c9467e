//! Hashes.

use xxhash_rust::xxh3::xxh3_64;

use super::primitives::{Divisor, mix, mix_inline, scaled_unit, unit, unit_inline, xx, xx_inline};
use super::selection::identity;
use super::{alias, xxh3};
use crate::arch::{Cpu, VectorUnit};
use crate::nodes::{Body, Call, Carries, Node};
use crate::value::PortType;

/// The body of a hash. Its 64-bit products are faster in vectors only with AVX-512.
fn in_vectors(hash: impl Fn(u64) -> u64 + Copy + Send + Sync + 'static) -> Body {
    let vector_unit = VectorUnit::new(Cpu::default());
    Body::new(move |word: u64| hash(word)).by_columns(move |wires, hashes| {
        vector_unit.run(
            #[inline(always)]
            || {
                for (result, &word) in hashes.iter_mut().zip(wires[0].words) {
                    *result = hash(word);
                }
            },
        );
    })
}

/// A hash of a word, with forms for text and bytes.
fn hash_node(name: &str, doc: &str, of_word: Body) -> Node {
    const DOC: &str = "The XXH3-64 hash of the bytes.";
    let hashing = |node: Node| node.giving(|_| Carries::hash());
    let of = |port: &str, body: Body| {
        let body = body.scanning(|e| e.give(e.is_wanted().then_or_zero(|| xxh3::of_view(e.view(0)))));
        Node::with_body(&format!("{name}(input: {port}) -> u64"), DOC, body).weighing(120).linear(0.5, 0.0)
    };
    let of_text = of("str", Body::new(|text: &str| xxh3_64(text.as_bytes())));
    let of_bytes = of("bytes", Body::new(|bytes: &[u8]| xxh3_64(bytes)));
    hashing(Node::with_body(&format!("{name}(input: u64 @counter) -> u64"), doc, of_word).weighing(16))
        .or(hashing(of_text).ours())
        .or(hashing(of_bytes).ours())
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        hash_node(
            "hash",
            "The SplitMix64 hash. No two inputs have the same one.",
            in_vectors(mix).expand(|e| e.give(mix_inline(e.int(0)))),
        ),
        hash_node(
            "xxh3",
            "The XXH3-64 hash of the input's eight little-endian bytes.",
            in_vectors(xx).expand(|e| e.give(xx_inline(e.int(0)))),
        ),
        Node::with_body(
            "already_hashed(input: u64) -> u64",
            "The input, which a node that needs a hash then takes on trust.",
            identity(PortType::U64),
        )
        .ours()
        .giving(|_| Carries::hash()),
        Node::new("hash_range(input: u64 @counter, #max: u64 in 1..) -> u64", "`hash(input) % max`.", |call| {
            let max = call.divisor(0);
            Ok(Body::new(move |n: u64| max.remainder(mix(n))).expand(move |e| e.give(mix_inline(e.int(0)) % max.get())))
        })
        .with_fix("the range is empty, since it ends before `max`")
        .giving(|facts| Carries::hash().modulo(facts.word(0))),
        Node::new(
            "hash_range_i64(input: u64 @counter, #min: f64, #max: f64) -> i64",
            "A uniform signed integer from `min` up to but not including `max`. Both are whole and within ±2^53.",
            hash_range_i64,
        )
        .ours()
        .giving(|facts| Carries::integer(PortType::I64, facts.f64(0) as i128, facts.f64(1).max(facts.f64(0)) as i128)),
        Node::new(
            "hash_interval(input: u64 @counter, #min: f64, #max: f64) -> f64",
            "A uniform float from `min` to `max`.",
            |call| {
                let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
                Ok(Body::new(move |n: u64| min + unit(mix(n)) * span)
                    .expand(move |e| e.give(min + unit_inline(mix_inline(e.int(0))) * span)))
            },
        )
        .giving(|facts| scaled_unit(facts.f64(0), facts.f64(1))),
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
