//! Distributions that are read from a table of quantiles, as Polydat's are.

use std::sync::LazyLock;

use super::pieces;
use crate::micro::Table;
use crate::nodes::library::alias;
use crate::nodes::library::primitives::limited;
use crate::nodes::{Body, Call, Node};
use crate::value::numeric::normal_quantile;

const STEPS: u32 = 1000;

fn probabilities() -> impl Iterator<Item = f64> {
    (0..STEPS + 1).map(|step| f64::from(step) / f64::from(STEPS))
}

// These depend on no constant, so each call only scales them.
static STANDARD_NORMAL: LazyLock<Vec<f64>> = LazyLock::new(|| probabilities().map(normal_quantile).collect());
static STANDARD_EXPONENTIAL: LazyLock<Vec<f64>> = LazyLock::new(|| probabilities().map(|p| -(1.0 - p).ln()).collect());

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new("dist_uniform(input: f64 @unit, #min: f64, #max: f64) -> f64", "A uniform quantile.", |call| {
            let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
            Ok(interpolated(probabilities().map(|p| min + p * span).collect()))
        }),
        Node::new(
            "dist_normal(input: f64 @unit, #mean: f64, #stddev: f64) -> f64",
            "A normal quantile from a table of 1001, which ends at 3.09 deviations. See `sample_normal`.",
            |call| {
                let (mean, deviation) = (call.f64(0), call.f64(1));
                Ok(interpolated(STANDARD_NORMAL.iter().map(|z| mean + deviation * z).collect()))
            },
        ),
        Node::new(
            "dist_exponential(input: f64 @unit, #rate: f64) -> f64",
            "An exponential quantile from a table that ends at the 99.9th percentile. See `sample_exponential`.",
            |call| {
                let rate = call.f64(0);
                Ok(interpolated(STANDARD_EXPONENTIAL.iter().map(|x| x / rate).collect()))
            },
        )
        .doubting(|call| doubt_sign(call, 0, "rate")),
        Node::new(
            "dist_pareto(input: f64 @unit, #scale: f64, #shape: f64) -> f64",
            "A Pareto quantile from a table that ends at the 99.9th percentile. See `sample_pareto`.",
            |call| {
                let (scale, exponent) = (call.f64(0), 1.0 / call.f64(1));
                Ok(interpolated(probabilities().map(|p| scale / (1.0 - p).powf(exponent)).collect()))
            },
        )
        .doubting(|call| doubt_sign(call, 1, "shape")),
        Node::new(
            "dist_zipf(input: f64 @unit, #n: u64, #exponent: f64) -> f64",
            "A fractional Zipf rank from 0 to `n`, from a table whose set-up visits every rank. See `sample_zipf`.",
            |call| zipf_quantiles(call.u64(0), call.f64(1), call.limits().table_entries).map(interpolated),
        ),
        Node::new(
            "dist_empirical(input: f64 @unit, #spec: str) -> f64",
            "A quantile of the two or more points in `\"1 2.5 9\"`, joined by straight lines.",
            empirical,
        ),
    ]);
    alias(nodes, "dist_normal", &["icd_normal"]);
    alias(nodes, "dist_exponential", &["icd_exponential"]);
}

fn doubt_sign(call: &Call, index: usize, name: &str) -> Option<String> {
    (call.f64(index) <= 0.0)
        .then(|| format!("this law has no such `{name}`, so the values mean nothing; write one above 0"))
}

/// Reads between two or more quantiles, once each that is not finite has taken the value of a neighbour.
fn interpolated(mut quantiles: Vec<f64>) -> Body {
    let mut latest = quantiles.iter().copied().find(|x| x.is_finite()).unwrap_or(0.0);
    for quantile in &mut quantiles {
        if quantile.is_finite() { latest = *quantile } else { *quantile = latest }
    }
    let (steps, last) = ((quantiles.len() - 1) as f64, (quantiles.len() - 2) as u32);
    let table = Table::from(quantiles);
    let inline = table.clone();
    let body = Body::new(move |p: f64| {
        let place = limited(p, 0.0, 1.0) * steps;
        let step = (place as u32).min(last);
        let share = place - f64::from(step);
        table[step as usize] * (1.0 - share) + table[step as usize + 1] * share
    });
    body.expand(move |e| {
        let place = e.float(0).limited(0.0, 1.0) * steps;
        let step = place.to_signed().min(u64::from(last));
        let (share, (low, high)) = (place - step.to_float(), inline.pair_at(step));
        e.give(low * (1.0 - share) + high * share);
    })
}

fn zipf_quantiles(ranks: u64, exponent: f64, table_entries: usize) -> Result<Vec<f64>, String> {
    // The ranks are visited and not kept, so there may be more than a table holds.
    let most = (table_entries as u64).saturating_mul(256);
    if ranks > most {
        let limit = format!("{most} ranks (256 times the limit `table_entries`)");
        return Err(format!("expected at most {limit}, found {ranks}; `sample_zipf` takes up to 10^12"));
    }
    let weight = |rank: u64| 1.0 / (rank as f64).powf(exponent);
    let sum: f64 = (1..=ranks).map(weight).sum();
    let mut quantiles = Vec::with_capacity(STEPS as usize + 1);
    let mut wanted = probabilities().peekable();
    let mut below = 0.0;
    for rank in 1..=ranks {
        let through = below + weight(rank) / sum;
        if through.is_nan() {
            return Err(format!("the exponent {exponent:?} gives weights that are not finite"));
        }
        while let Some(p) = wanted.next_if(|&p| p < through) {
            quantiles.push((rank - u64::from(p == below)) as f64);
        }
        below = through;
    }
    quantiles.extend(wanted.map(|_| ranks as f64));
    Ok(quantiles)
}

fn empirical(call: &Call) -> Result<Body, String> {
    let point = |(_, piece): (usize, &str)| {
        piece.parse::<f64>().ok().filter(|x| !x.is_nan()).ok_or_else(|| format!("expected a number, found `{piece}`"))
    };
    let mut points = pieces(call.str(0), &[' ', ';', ',']).map(point).collect::<Result<Vec<_>, _>>()?;
    if points.len() < 2 {
        return Err(format!("expected at least two points, found {}", points.len()));
    }
    if points.len() > call.limits().table_entries {
        return Err("there are more points than the limit `table_entries`".into());
    }
    // Adding zero makes the two zeros equal, so that they keep their order.
    points.sort_by(|a, b| (a + 0.0).total_cmp(&(b + 0.0)));
    Ok(interpolated(points))
}
