//! Draws of many words: UUIDs, bytes and vectors.

use std::fmt;

use super::allowed::{Allowed, accept};
use super::words::{further, further_inline};
use super::ziggurat::{self, standard_normals};
use crate::arch::VectorUnit;
use crate::nodes::library::encodings::{bytes_of_words, inline_weight};
use crate::nodes::library::primitives::{GOLDEN_GAMMA, TextLimit, finish_inline};
use crate::nodes::library::text::uuid_of_halves;
use crate::nodes::{Bill, Body, Call, Extent, Node};
use crate::value::numeric::finish;

/// Longer byte strings are made in vector registers.
const MOST_SCALAR_BYTES: usize = 128;

/// The word of some bytes at `place`, which is the draw's word plus the index.
#[inline(always)]
fn word_at(place: u64) -> u64 {
    finish(place.wrapping_mul(GOLDEN_GAMMA))
}

/// SplitMix64's outputs from `state` on.
fn stream(words: &mut [[u8; 8]], mut state: u64, spelt: impl Fn(u64) -> [u8; 8], vector_unit: VectorUnit) {
    vector_unit.run_from_avx2(
        #[inline(always)]
        move || {
            for word in words {
                *word = spelt(finish(state));
                state = state.wrapping_add(GOLDEN_GAMMA);
            }
        },
    );
}

fn fill(out: &mut Vec<u8>, word: u64, length: usize, vector_unit: VectorUnit) {
    out.resize(length.next_multiple_of(8), 0);
    stream(out.as_chunks_mut().0, word.wrapping_mul(GOLDEN_GAMMA), u64::to_le_bytes, vector_unit);
    out.truncate(length);
}

fn known_bytes(call: &Call) -> Result<Body, String> {
    let (length, vector_unit) = (TextLimit::of(call).size(call.u64(0))?, call.build.vector_unit);
    call.weigh(inline_weight(length));
    call.cost(move |_| Bill::exactly(length as f64, 1.0));
    if length <= MOST_SCALAR_BYTES {
        return Ok(bytes_of_words(length, word_at, |place| finish_inline(place * GOLDEN_GAMMA)));
    }
    let body = Body::writer(move |out: &mut Vec<u8>, word: u64| fill(out, word, length, vector_unit));
    Ok(body.of_extent(Extent::at_most(length)))
}

fn bytes(call: &Call) -> Body {
    let (limit, vector_unit) = (TextLimit::of(call), call.build.vector_unit);
    call.cost(move |sizes| Bill::exactly(sizes.of(1).min(limit.most() as f64), 1.0));
    let body = Body::writer(move |out: &mut Vec<u8>, word: u64, length: u64| {
        limit.size(length).map(|length| fill(out, word, length, vector_unit))
    });
    match limit.size(call.carries[1].greatest()) {
        Ok(longest) => body.of_extent(Extent::at_most(longest)).unfailing_if(true),
        Err(_) => body,
    }
}

/// The squares are added in this many sums, so that their order is the same for any width of vector.
const SUMS: usize = 8;

/// A standard normal draw from each further word.
fn fill_normally(components: &mut [f32], word: u64, vector_unit: VectorUnit) {
    const GROUP: usize = 128;
    let (mut words, mut draws, mut state) = ([0; GROUP], [0; GROUP], word.wrapping_add(GOLDEN_GAMMA));
    for components in components.chunks_mut(GROUP) {
        let (words, draws) = (&mut words[..components.len()], &mut draws[..components.len()]);
        stream(bytemuck::cast_slice_mut(words), state, u64::to_ne_bytes, vector_unit);
        state = state.wrapping_add(GOLDEN_GAMMA.wrapping_mul(GROUP as u64));
        vector_unit.up_to_avx2().run_from_avx2(
            #[inline(always)]
            || {
                standard_normals(words, draws);
                for (component, &draw) in components.iter_mut().zip(&*draws) {
                    *component = f64::from_bits(draw) as f32;
                }
            },
        );
    }
}

/// Normal components, scaled to length 1, point in a uniform direction.
#[inline(always)]
fn scale_to_unit(components: &mut [f32]) {
    let (mut sums, (groups, rest)) = ([0.0; SUMS], components.as_chunks::<SUMS>());
    let square = |component: f32| f64::from(component) * f64::from(component);
    for group in groups {
        for lane in 0..SUMS {
            sums[lane] += square(group[lane]);
        }
    }
    for (sum, &component) in sums.iter_mut().zip(rest) {
        *sum += square(component);
    }
    let length = sums.iter().sum::<f64>().sqrt();
    if length == 0.0 {
        components[0] = 1.0;
        return;
    }
    let scale = 1.0 / length;
    for component in components {
        *component = (f64::from(*component) * scale) as f32;
    }
}

static DIMENSIONS: [Allowed; 1] = [Allowed {
    wire: 1,
    ends: (1.0, f64::MAX),
    expected: "at least 1 dimension",
    fix: "a vector of length 1 needs a component",
}];

enum NoVector {
    Empty(&'static Allowed),
    TooLong,
    NoMemory,
}

impl fmt::Display for NoVector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty(allowed) => allowed.fmt(f),
            Self::TooLong => f.write_str("`dimensions` is above the limit `vector_elements`"),
            Self::NoMemory => f.write_str("there is no memory for the vector"),
        }
    }
}

fn vector(call: &Call) -> Result<Body, String> {
    let (most, vector_unit) = (call.limits().vector_elements as u64, call.build.vector_unit);
    let (least, greatest) = call.carries[1].words();
    if least > most {
        return Err(NoVector::TooLong.to_string());
    }
    ziggurat::prepare(call);
    call.cost(move |sizes| Bill::exactly(4.0 * sizes.of(1).min(most as f64), 10.0));
    let body = Body::writer(move |out: &mut Vec<f32>, word: u64, dimensions: u64| {
        DIMENSIONS[0].check(dimensions as f64).map_err(NoVector::Empty)?;
        if dimensions > most {
            return Err(NoVector::TooLong);
        }
        out.try_reserve(dimensions as usize).map_err(|_| NoVector::NoMemory)?;
        out.resize(dimensions as usize, 0.0);
        fill_normally(out, word, vector_unit);
        vector_unit.run_from_avx2(
            #[inline(always)]
            || scale_to_unit(out),
        );
        Ok(())
    });
    Ok(body.unfailing_if(least > 0 && greatest <= most))
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    const BYTES: &str = "So many uniform bytes, which do not compress.";
    let uuid = uuid_of_halves(|word| [word, further(word, 1)], |word| [word, further_inline(word, 1)]);
    nodes.extend([
        Node::with_body("draw.uuid(word: u64) -> str", "A version 4 UUID.", uuid).weighing(30).giving_bytes(36),
        Node::new("draw.bytes(word: u64, #length: u64) -> bytes", BYTES, known_bytes).or(Node::new(
            "draw.bytes(word: u64, length: u64) -> bytes",
            BYTES,
            |call| Ok(bytes(call)),
        )
        .ours()),
        Node::new(
            "draw.vector(word: u64, dimensions: u64) -> vec_f32",
            "A vector of length 1, in a uniform direction.",
            vector,
        )
        .accepting(|facts| accept(&DIMENSIONS, facts)),
    ]);
}
