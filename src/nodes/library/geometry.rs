//! Sums, lengths and distances of vectors, each written once for `f32` and `f64`.

use std::ops::{Add, Mul, Sub};

use super::nan::{one_nan, one_wide_nan};
use crate::nodes::{Bill, Body, Node, Sizes};

/// `pattern` with the element type for each `T`.
#[inline(never)]
pub(super) fn signature(pattern: &str, element: &str) -> String {
    pattern.replace('T', element)
}

/// A product of subnormal floats is many times slower than others.
pub(super) const WORK_A_FLOAT_BYTE: f64 = 12.0;

const UNKNOWN_METRIC: &str = "expected `EUCLIDEAN`, `COSINE`, `DOT_PRODUCT` or `MANHATTAN` for `metric`";

type Outcome<T> = Result<T, &'static str>;

trait Real: Copy + Default + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn nearest(x: f64) -> Self;

    fn with_one_nan(self) -> Self;
}

impl Real for f32 {
    fn nearest(x: f64) -> Self {
        x as f32
    }

    #[inline]
    fn with_one_nan(self) -> Self {
        one_nan(self)
    }
}

impl Real for f64 {
    fn nearest(x: f64) -> Self {
        x
    }

    #[inline]
    fn with_one_nan(self) -> Self {
        one_wide_nan(self)
    }
}

/// The nodes of one element type, with `$suffix` after each name.
macro_rules! nodes_of {
    ($type:ident) => {
        |suffix: &str| {
            let node = |name: &str, rest: &str, doc: &str, body: Body| {
                Node::with_body(&signature(&format!("vec_{name}{suffix}{rest}"), stringify!($type)), doc, body)
            };
            let of_vector = |sizes: Sizes| Bill::new(WORK_A_FLOAT_BYTE * sizes.total(), sizes.largest());
            [
                node(
                    "add",
                    "(a: vec_T, b: vec_T) -> vec_T",
                    "The sums of the elements. Fails if the lengths differ.",
                    Body::writer(write_sums::<$type>),
                )
                .costing(of_vector),
                node(
                    "scale",
                    "(a: vec_T, k: f64) -> vec_T",
                    "Each element times `k`.",
                    Body::writer(write_scaled::<$type>),
                )
                .costing(of_vector),
                node(
                    "norm",
                    "(a: vec_T) -> vec_T",
                    "The vector scaled to length 1; a zero vector stays.",
                    Body::writer(write_unit::<$type>),
                )
                .costing(of_vector),
                node(
                    "dot",
                    "(a: vec_T, b: vec_T) -> f64",
                    "The dot product. Fails if the lengths differ.",
                    Body::new(|a: &[$type], b: &[$type]| same_length(a, b).map(|()| dot(a, b))),
                )
                .linear(WORK_A_FLOAT_BYTE, 0.0),
                node(
                    "l2",
                    "(a: vec_T, b: vec_T) -> f64",
                    "The Euclidean distance. Fails if the lengths differ.",
                    Body::new(euclidean::<$type>),
                )
                .linear(WORK_A_FLOAT_BYTE, 0.0),
                node(
                    "cosine",
                    "(a: vec_T, b: vec_T) -> f64",
                    "The cosine of the angle between them; 0 with a zero vector. Fails if the lengths differ.",
                    Body::new(|a: &[$type], b: &[$type]| same_length(a, b).map(|()| cosine(a, b, dot))),
                )
                .linear(WORK_A_FLOAT_BYTE, 0.0),
            ]
        }
    };
}

macro_rules! distance_of {
    ($type:ident) => { |suffix: &str| {
        Node::function(
            &signature(&format!("vec_distance{suffix}(metric: str, a: vec_T, b: vec_T) -> f64"), stringify!($type)),
            "By `EUCLIDEAN` (squared), `COSINE` (1 minus it), `DOT_PRODUCT` (negated) or `MANHATTAN`, summed in `f64`. \
             Fails on another metric, or if the lengths differ.",
            distance::<$type>,
        )
        .linear(3.0 * WORK_A_FLOAT_BYTE, 0.0)
        .of_later_polydat()
    }};
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let [of_singles, of_doubles]: [fn(&str) -> _; 2] = [nodes_of!(f32), nodes_of!(f64)];
    nodes.extend(of_singles(""));
    nodes.extend(of_singles("_f32").map(Node::of_later_polydat));
    nodes.extend(of_doubles("_f64").map(Node::of_later_polydat));
    let [between_singles, between_doubles]: [fn(&str) -> _; 2] = [distance_of!(f32), distance_of!(f64)];
    nodes.extend([between_singles("").or(between_doubles("")), between_singles("_f32"), between_doubles("_f64")]);
}

fn same_length<T>(a: &[T], b: &[T]) -> Outcome<()> {
    if a.len() == b.len() { Ok(()) } else { Err("the vectors differ in length") }
}

fn write_sums<T: Real>(out: &mut Vec<T>, a: &[T], b: &[T]) -> Outcome<()> {
    same_length(a, b).map(|()| out.extend(a.iter().zip(b).map(|(&a, &b)| (a + b).with_one_nan())))
}

fn write_scaled<T: Real>(out: &mut Vec<T>, vector: &[T], factor: f64) {
    out.extend(vector.iter().map(|&element| (element * T::nearest(factor)).with_one_nan()));
}

fn write_unit<T: Real>(out: &mut Vec<T>, vector: &[T]) {
    match dot(vector, vector).sqrt() {
        0.0 => out.extend_from_slice(vector),
        length => write_scaled(out, vector, 1.0 / length),
    }
}

/// Sums in four lanes, as Polydat's native code does for `f32`. The order decides the last bits.
#[inline]
fn sum<T: Copy, S: Real>(a: &[T], b: &[T], term: impl Fn(T, T) -> S) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let lanes = (a_blocks.iter().zip(b_blocks))
        .fold([S::default(); 4], |lanes, (a, b)| std::array::from_fn(|lane| lanes[lane] + term(a[lane], b[lane])));
    let blocks = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    a_rest.iter().zip(b_rest).fold(blocks, |sum, (&a, &b)| sum + term(a, b)).into()
}

#[inline]
fn wide_sum<T: Real>(a: &[T], b: &[T], term: impl Fn(f64, f64) -> f64) -> f64 {
    sum(a, b, |a, b| term(a.into(), b.into()))
}

fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    sum(a, b, |a, b| a * b)
}

fn wide_dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    wide_sum(a, b, |a, b| a * b)
}

fn euclidean<T: Real>(a: &[T], b: &[T]) -> Outcome<f64> {
    same_length(a, b).map(|()| sum(a, b, |a, b| (a - b) * (a - b)).sqrt())
}

#[inline]
fn cosine<T>(a: &[T], b: &[T], dot: impl Fn(&[T], &[T]) -> f64) -> f64 {
    match (dot(a, a).sqrt(), dot(b, b).sqrt()) {
        (0.0, _) | (_, 0.0) => 0.0,
        (first, second) => dot(a, b) / (first * second),
    }
}

/// Less is closer, under every metric.
fn distance<T: Real>(metric: &str, a: &[T], b: &[T]) -> Outcome<f64> {
    same_length(a, b)?;
    match metric {
        "EUCLIDEAN" => Ok(wide_sum(a, b, |a, b| (a - b) * (a - b))),
        "COSINE" => Ok(1.0 - cosine(a, b, wide_dot)),
        "DOT_PRODUCT" => Ok(-wide_dot(a, b)),
        "MANHATTAN" => Ok(wide_sum(a, b, |a, b| (a - b).abs())),
        _ => Err(UNKNOWN_METRIC),
    }
}
