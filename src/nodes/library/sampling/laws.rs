//! Samplers that follow their laws into the tails, where a table of quantiles stops.
//!
//! Each hashes its input with a salt of its own, so two of them on one input are independent.

use std::f64::consts::TAU;

use super::open_unit;
use super::zipf::{MAX_RANKS, Zipf};
use crate::micro::{Float, Int};
use crate::nodes::library::primitives::{mix, mix_inline};
use crate::nodes::{Body, Call, Node};

const NORMAL: u64 = u64::from_be_bytes(*b"normal  ");
const LOG_NORMAL: u64 = u64::from_be_bytes(*b"lognorm ");
const EXPONENTIAL: u64 = u64::from_be_bytes(*b"exponent");
const PARETO: u64 = u64::from_be_bytes(*b"pareto  ");
const ZIPF: u64 = u64::from_be_bytes(*b"zipf    ");

pub(super) fn add(nodes: &mut Vec<Node>) {
    let samplers = [
        Node::new(
            "sample_normal(input: u64 @counter, #mean: f64 = 0, #stddev: f64 = 1) -> f64",
            "A draw from the normal law, with tails out to 8.5 deviations.",
            |call| {
                let (mean, deviation) = (finite(call, 0, "mean")?, not_negative(call, 1, "stddev")?);
                Ok(Body::new(move |n: u64| mean + deviation * standard_normal(n ^ NORMAL))
                    .expand(move |e| e.give(mean + deviation * standard_normal_inline(e.int(0) ^ NORMAL))))
            },
        ),
        Node::new(
            "sample_lognormal(input: u64 @counter, #mu: f64 = 0, #sigma: f64 = 1) -> f64",
            "A draw whose logarithm is normal, with mean `mu` and deviation `sigma`. The median is `exp(mu)`.",
            |call| {
                let (mu, sigma) = (finite(call, 0, "mu")?, not_negative(call, 1, "sigma")?);
                Ok(Body::new(move |n: u64| (mu + sigma * standard_normal(n ^ LOG_NORMAL)).exp()).expand(move |e| {
                    let logarithm = mu + sigma * standard_normal_inline(e.int(0) ^ LOG_NORMAL);
                    e.give(logarithm.call(exp, logarithm));
                }))
            },
        ),
        Node::new(
            "sample_exponential(input: u64 @counter, #rate: f64 = 1) -> f64",
            "A draw from the exponential law, whose mean is `1 / rate`.",
            |call| {
                let scale = -1.0 / positive(call, 0, "rate")?;
                Ok(Body::new(move |n: u64| open_unit(mix(n ^ EXPONENTIAL)).ln() * scale).expand(move |e| {
                    let share = open_unit_inline(mix_inline(e.int(0) ^ EXPONENTIAL));
                    e.give(share.call(ln, share) * scale);
                }))
            },
        ),
        Node::new(
            "sample_pareto(input: u64 @counter, #scale: f64, #shape: f64) -> f64",
            "A draw from the Pareto law: it is above `x` with probability `(scale / x) ** shape`.",
            |call| {
                let (scale, power) = (positive(call, 0, "scale")?, -1.0 / positive(call, 1, "shape")?);
                Ok(Body::new(move |n: u64| open_unit(mix(n ^ PARETO)).powf(power) * scale)
                    .expand(move |e| e.give(open_unit_inline(mix_inline(e.int(0) ^ PARETO)).call(pow, power) * scale)))
            },
        ),
        Node::new(
            "sample_zipf(input: u64 @counter, #n: u64, #exponent: f64 = 1) -> u64",
            "A whole rank from 1 to `n`, as often as `1 / rank ** exponent`. `n` may be 10^12: nothing is tabulated.",
            |call| {
                let ranks = call.u64(0);
                if !(1..=MAX_RANKS).contains(&ranks) {
                    return Err(format!("expected `n` from 1 to 10^12, found {ranks}"));
                }
                let zipf = Zipf::new(ranks, not_negative(call, 1, "exponent")?);
                Ok(Body::new(move |n: u64| zipf.rank(mix(n ^ ZIPF))))
            },
        ),
    ];
    nodes.extend(samplers.map(Node::ours));
}

fn checked(value: f64, name: &str, expected: &str, holds: bool) -> Result<f64, String> {
    if holds && value.is_finite() {
        Ok(value)
    } else {
        Err(format!("expected `{name}` to be {expected}, found {value:?}"))
    }
}

fn finite(call: &Call, index: usize, name: &str) -> Result<f64, String> {
    checked(call.f64(index), name, "finite", true)
}

fn not_negative(call: &Call, index: usize, name: &str) -> Result<f64, String> {
    checked(call.f64(index), name, "finite and at least 0", call.f64(index) >= 0.0)
}

fn positive(call: &Call, index: usize, name: &str) -> Result<f64, String> {
    checked(call.f64(index), name, "finite and above 0", call.f64(index) > 0.0)
}

extern "C" fn exp(x: f64, _: f64) -> f64 {
    x.exp()
}

extern "C" fn ln(x: f64, _: f64) -> f64 {
    x.ln()
}

extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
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
