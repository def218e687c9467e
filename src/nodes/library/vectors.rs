//! Vectors of floats and of integers.

use bytemuck::Pod;
use half::f16;

use super::geometry::{WORK_A_FLOAT_BYTE, signature};
use super::primitives::{GOLDEN_GAMMA, mix, unit};
use crate::nodes::{Bill, Body, Call, Node, Sizes};
use crate::value::ValueRef;

const NO_ELEMENTS: &str = "the vector is empty";

/// The nodes that come for both `vec_i32` and `vec_i64`.
macro_rules! integer_nodes {
    ($nodes:ident, $type:ident) => {
        let node = |name: &str, rest: &str, doc: &str, body: Body| {
            Node::with_body(&signature(&format!("vec_{name}_T{rest}"), stringify!($type)), doc, body)
        };
        let position = |v: &[$type], x: i64| v.iter().position(|&element| i64::from(element) == x);
        $nodes.extend([
            node(
                "min",
                "(v: vec_T) -> i64",
                "The least element. Fails if there is none.",
                Body::new(|v: &[$type]| v.iter().copied().min().map(i64::from).ok_or(NO_ELEMENTS)),
            ),
            node(
                "max",
                "(v: vec_T) -> i64",
                "The greatest element. Fails if there is none.",
                Body::new(|v: &[$type]| v.iter().copied().max().map(i64::from).ok_or(NO_ELEMENTS)),
            ),
            node(
                "contains",
                "(v: vec_T, x: i64) -> u64",
                "1 if `x` is an element, else 0.",
                Body::new(move |v: &[$type], x: i64| u64::from(position(v, x).is_some())),
            ),
            node(
                "position",
                "(v: vec_T, x: i64) -> u64",
                "Where `x` first is; the length if it is nowhere.",
                Body::new(move |v: &[$type], x: i64| position(v, x).unwrap_or(v.len()) as u64),
            ),
            node(
                "count_below",
                "(v: vec_T, x: i64) -> u64",
                "How many elements are below `x`.",
                Body::new(|v: &[$type], x: i64| v.iter().filter(|&&element| i64::from(element) < x).count() as u64),
            ),
            node(
                "intersect_count",
                "(a: vec_T, b: vec_T) -> u64",
                "How many different numbers are in both.",
                of_sets(|a, b| a.iter().filter(|element| b.binary_search(element).is_ok()).count() as u64),
            )
            .costing(of_sorting),
            node(
                "set_eq",
                "(a: vec_T, b: vec_T) -> u64",
                "1 if they hold the same numbers, in any order and however often; else 0.",
                of_sets(|a, b| (a == b).into()),
            )
            .costing(of_sorting),
        ]);
    };
}

/// `vec_len_T` and `vec_at_T`, for an element type and the type that it widens to.
macro_rules! access {
    ($type:ident, $wide:ident) => {{
        let typed = |pattern: &str| signature(pattern, stringify!($type));
        let at = |v: &[$type], i: u64| {
            let element = usize::try_from(i).ok().and_then(|i| v.get(i));
            element.map(|&element| $wide::from(element)).ok_or("the index is past the end of the vector")
        };
        [
            Node::function(&typed("vec_len_T(v: vec_T) -> u64"), "The length.", |v: &[$type]| v.len() as u64),
            Node::function(
                &typed(concat!("vec_at_T(v: vec_T, i: u64) -> ", stringify!($wide))),
                "Element `i`. Fails past the end.",
                at,
            ),
        ]
        .map(Node::of_any_size)
    }};
}

/// `vec_eq_T` for each element type.
macro_rules! equalities {
    ($($type:ident)*) => {
        [$(Node::function(
            &signature("vec_eq_T(a: vec_T, b: vec_T) -> bool", stringify!($type)),
            "Whether they have the same bits.",
            |a: &[$type], b: &[$type]| same_bits(a, b),
        )),*]
    };
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([access!(i32, i64), access!(i64, i64)].into_iter().flatten());
    let later = [access!(i8, i64), access!(i16, i64), access!(f16, f64), access!(f32, f64), access!(f64, f64)];
    nodes.extend(later.into_iter().flatten().map(Node::of_later_polydat));
    integer_nodes!(nodes, i32);
    integer_nodes!(nodes, i64);
    nodes.extend(equalities!(i8 i16 i32 i64 f16 f32 f64));
    nodes.extend([
        Node::new(
            "hash_vec(seed: u64 @counter, dim: u64) -> vec_f32",
            "`dim` floats from -1 to 1, by SplitMix64.",
            |call| Ok(generator(call, |seed, index| mix(seed.wrapping_add(index.wrapping_mul(GOLDEN_GAMMA))))),
        ),
        Node::new("xxhash3_vec(seed: u64 @counter, dim: u64) -> vec_f32", "As `hash_vec`, by XXH3.", |call| {
            Ok(generator(call, |seed, index| {
                xxhash_rust::xxh3::xxh3_64([seed.to_le_bytes(), index.to_le_bytes()].as_flattened())
            }))
        }),
        Node::function(
            "lid_mle(distances: vec_f32, k: f64) -> f64",
            "The likeliest local intrinsic dimension, from the first `k` of the rising distances to neighbours. \
             Fails if `k` is negative or NaN.",
            |distances: &[f32], k: f64| {
                if k >= 0.0 { Ok(intrinsic_dimension(distances, k)) } else { Err("`k` is negative or NaN") }
            },
        )
        .linear(WORK_A_FLOAT_BYTE, 0.0),
        Node::new(
            "is_stable(samples: vec_f64, #margin: f64 = 0.05, #min_samples: u64 = 8) \
             -> (stable_value: f64, stable: u64)",
            "The median; and 1 if there are enough samples and their deviation is within `margin` of it, else 0.",
            |call| Ok(is_stable(call.f64(0), call.u64(1))),
        )
        .costing(|sizes| Bill::of_work(WORK_A_FLOAT_BYTE * sizes.total()).with_scratch(2.0 * sizes.total())),
    ]);
}

/// Each element is widened and sorted, with up to 26 comparisons.
fn of_sorting(sizes: Sizes) -> Bill {
    Bill::of_work(25.0 * sizes.total()).with_scratch(4.0 * sizes.total())
}

fn same_bits<T: Pod>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

fn generator(call: &Call, hash: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Body {
    let (most, vector_unit) = (call.limits().vector_elements as u64, call.build.vector_unit);
    call.cost(move |sizes| Bill::exactly(4.0 * sizes.of(1).min(most as f64), 2.0));
    Body::writer(move |out: &mut Vec<f32>, seed: u64, dim: u64| {
        if dim > most {
            return Err("`dim` is above the limit `vector_elements`");
        }
        out.try_reserve(dim as usize).map_err(|_| "there is no memory for the vector")?;
        out.resize(dim as usize, 0.0);
        vector_unit.run(
            #[inline(always)]
            || (0..).zip(out).for_each(|(index, x)| *x = (unit(hash(seed, index)) * 2.0 - 1.0) as f32),
        );
        Ok(())
    })
}

fn intrinsic_dimension(distances: &[f32], k: f64) -> f64 {
    let Some((&furthest, nearer)) = distances[..distances.len().min(k as usize)].split_last() else { return 0.0 };
    let edge = f64::from(furthest).ln();
    let positive = nearer.iter().filter(|&&distance| distance > 0.0);
    let (sum, count) = positive.fold((0.0, 0.0), |(sum, count), &d| (sum + (edge - f64::from(d).ln()), count + 1.0));
    if furthest <= 0.0 || sum <= 0.0 { 0.0 } else { count / sum }
}

fn is_stable(margin: f64, fewest: u64) -> Body {
    Body::with_scratch(move |sorted: &mut Vec<f64>, arguments, results| {
        let ValueRef::VecF64(samples) = arguments.get(0) else { return };
        samples.clone_into(sorted);
        let (median, count) = (median(sorted), samples.len() as f64);
        let mean = samples.iter().sum::<f64>() / count;
        let deviation = (samples.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / count).sqrt();
        let is_stable = samples.len() as u64 >= fewest && deviation <= margin * median.abs().max(1.0);
        results.set(0, ValueRef::F64(median));
        results.set(1, ValueRef::U64(is_stable.into()));
    })
}

fn median(samples: &mut [f64]) -> f64 {
    let count = samples.len();
    if count == 0 {
        return 0.0;
    }
    let (lower, &mut middle, _) = samples.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        return middle;
    }
    0.5 * (lower.iter().copied().filter(|x| !x.is_nan()).max_by(f64::total_cmp).unwrap_or(f64::NEG_INFINITY) + middle)
}

/// A body over the different elements, in order, of two integer vectors.
fn of_sets(measure: fn(&[i64], &[i64]) -> u64) -> Body {
    Body::with_scratch(move |sets: &mut [Vec<i64>; 2], arguments, results| {
        for (set, vector) in sets.iter_mut().zip(arguments.iter()) {
            set.clear();
            match vector {
                ValueRef::VecI32(elements) => set.extend(elements.iter().map(|&element| i64::from(element))),
                ValueRef::VecI64(elements) => set.extend(elements),
                _ => {}
            }
            set.sort_unstable();
            set.dedup();
        }
        results.set(0, ValueRef::U64(measure(&sets[0], &sets[1])));
    })
}
