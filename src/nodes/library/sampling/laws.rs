//! Samplers that compute their laws, and need no table.
//!
//! Each hashes its input with a salt of its own, so two of them on one input are independent.

use std::f64::consts::TAU;

use super::open_unit;
use super::zipf::{Zipf, pow};
use crate::codegen::micro::{Float, Int};
use crate::nodes::library::primitives::{mix, mix_inline};
use crate::nodes::{Bill, Body, Carries, Node};

const NORMAL: u64 = u64::from_be_bytes(*b"normal  ");
const LOG_NORMAL: u64 = u64::from_be_bytes(*b"lognorm ");
const EXPONENTIAL: u64 = u64::from_be_bytes(*b"exponent");
const PARETO: u64 = u64::from_be_bytes(*b"pareto  ");
const ZIPF: u64 = u64::from_be_bytes(*b"zipf    ");

pub(super) fn add(nodes: &mut Vec<Node>) {
    let samplers = [
        Node::new(
            "sample_normal(input: u64 @counter, #mean: f64 in .. = 0, #stddev: f64 in 0.. = 1) -> f64",
            "A draw from the normal law, with tails out to 8.5 deviations.",
            |call| {
                let (mean, deviation) = (call.f64(0), call.f64(1));
                Ok(Body::new(move |n: u64| mean + deviation * standard_normal(n ^ NORMAL))
                    .expand(move |e| e.give(mean + deviation * standard_normal_inline(e.int(0) ^ NORMAL))))
            },
        )
        .giving(|facts| Carries::spanning([-9.0, 9.0].map(|z| facts.f64(0) + facts.f64(1) * z))),
        Node::new(
            "sample_lognormal(input: u64 @counter, #mu: f64 in .. = 0, #sigma: f64 in 0.. = 1) -> f64",
            "A draw whose logarithm is normal, with mean `mu` and deviation `sigma`. The median is `exp(mu)`.",
            |call| {
                let (mu, sigma) = (call.f64(0), call.f64(1));
                Ok(Body::new(move |n: u64| (mu + sigma * standard_normal(n ^ LOG_NORMAL)).exp()).expand(move |e| {
                    let logarithm = mu + sigma * standard_normal_inline(e.int(0) ^ LOG_NORMAL);
                    e.give(logarithm.call(exp, logarithm));
                }))
            },
        )
        .giving(|_| Carries::spanning([0.0, f64::INFINITY])),
        Node::new(
            "sample_exponential(input: u64 @counter, #rate: f64 in 0<.. = 1) -> f64",
            "A draw from the exponential law, whose mean is `1 / rate`.",
            |call| {
                let scale = -1.0 / call.f64(0);
                Ok(Body::new(move |n: u64| open_unit(mix(n ^ EXPONENTIAL)).ln() * scale).expand(move |e| {
                    let share = open_unit_inline(mix_inline(e.int(0) ^ EXPONENTIAL));
                    e.give(share.call(ln, share) * scale);
                }))
            },
        )
        .giving(|facts| Carries::spanning([0.0, 40.0 * (1.0 / facts.f64(0))])),
        Node::new(
            "sample_pareto(input: u64 @counter, #scale: f64 in 0<.., #shape: f64 in 0<..) -> f64",
            "A draw from the Pareto law: it is above `x` with probability `(scale / x) ** shape`.",
            |call| {
                let (scale, power) = (call.f64(0), -1.0 / call.f64(1));
                Ok(Body::new(move |n: u64| open_unit(mix(n ^ PARETO)).powf(power) * scale)
                    .expand(move |e| e.give(open_unit_inline(mix_inline(e.int(0) ^ PARETO)).call(pow, power) * scale)))
            },
        )
        .giving(|_| Carries::spanning([0.0, f64::INFINITY])),
        Node::new(
            "sample_zipf(input: u64 @counter, #n: u64 in 1..=1e12, #exponent: f64 in 0.. = 1) -> u64",
            "A whole rank from 1 to `n`, as often as `1 / rank ** exponent`. Nothing is tabulated.",
            |call| {
                let zipf = Zipf::new(call.u64(0), call.f64(1));
                Ok(Body::new(move |n: u64| zipf.rank(mix(n ^ ZIPF))))
            },
        )
        .costing(|_| Bill::of_work(4000.0))
        .giving(|facts| Carries::unsigned(1, facts.u64(0).max(1))),
    ];
    nodes.extend(samplers.map(|node| node.ours().weighing(50).working(300)));
}

extern "C" fn exp(x: f64, _: f64) -> f64 {
    x.exp()
}

extern "C" fn ln(x: f64, _: f64) -> f64 {
    x.ln()
}

/// The Box-Muller transform of two uniform draws.
extern "C" fn box_muller(radial: f64, angular: f64) -> f64 {
    (-2.0 * radial.ln()).sqrt() * (TAU * angular).cos()
}

fn open_unit_inline(hash: Int) -> Float {
    ((hash >> 12).to_float() + 0.5) / (1u64 << 52) as f64
}

#[inline]
fn standard_normal(seed: u64) -> f64 {
    box_muller(open_unit(mix(seed)), open_unit(mix(mix(seed))))
}

fn standard_normal_inline(seed: Int) -> Float {
    open_unit_inline(mix_inline(seed)).call(box_muller, open_unit_inline(mix_inline(mix_inline(seed))))
}
