//! Recipes: named families of weights, such as `zipf:1.1,8`.

use std::iter::successors;

use super::error::{PartitionError, TOO_MANY};

/// The recipe's weights, as percentages of their sum.
pub(super) fn percentages(name: &str, arguments: &str, limit: usize) -> Result<Vec<f64>, PartitionError> {
    let mut weights = weights(name, &arguments.split(',').collect::<Vec<_>>(), limit)?;
    let sum: f64 = weights.iter().sum();
    if !(sum > 0.0 && weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0)) {
        return Err(PartitionError("a recipe's weights must be finite, not negative and not all 0"));
    }
    weights.iter_mut().for_each(|weight| *weight = *weight / sum * 100.0);
    Ok(weights)
}

fn weights(name: &str, arguments: &[&str], limit: usize) -> Result<Vec<f64>, PartitionError> {
    let count = |text: &str| match text.parse::<u64>() {
        Ok(0) | Err(_) => Err(PartitionError("expected a whole count of at least 1 in the recipe")),
        Ok(count) if count > limit as u64 => Err(TOO_MANY),
        Ok(count) => Ok(count as usize),
    };
    let ranks = |text: &str| count(text).map(|count| (1..=count).map(|rank| rank as f64));
    let float = |text: &str| text.parse::<f64>().map_err(|_| PartitionError("expected a number in the recipe"));
    let positive = |text: &str| match float(text)? {
        number if number > 0.0 => Ok(number),
        _ => Err(PartitionError("expected a number above 0 in the recipe")),
    };
    Ok(match (name, arguments) {
        ("linear", [n]) => vec![1.0; count(n)?],
        ("ratios", ratios) => ratios.iter().map(|ratio| float(ratio)).collect::<Result<_, _>>()?,
        ("front_heavy", [n]) => ranks(n)?.rev().collect(),
        ("back_heavy", [n]) => ranks(n)?.collect(),
        ("fib", [n]) => {
            let pairs = successors(Some((1u64, 2u64)), |&(a, b)| Some((b, a.saturating_add(b))));
            pairs.take(count(n)?).map(|(term, _)| term as f64).collect()
        }
        ("bin", [n]) => {
            let n = count(n)?;
            let next = |&(k, weight): &(usize, f64)| (k < n).then(|| (k + 1, weight * (n - k) as f64 / k as f64));
            successors(Some((1, 1.0)), next).map(|(_, weight)| weight).collect()
        }
        ("ln", [n]) => ranks(n)?.map(|rank| (1.0 + rank).ln()).collect(),
        ("geom", [n, ratio]) => {
            let ratio = positive(ratio)?;
            successors(Some(1.0), |weight| Some(weight * ratio)).take(count(n)?).collect()
        }
        ("zipf", [exponent, n]) => {
            let exponent = positive(exponent)?;
            ranks(n)?.map(|rank| 1.0 / rank.powf(exponent)).collect()
        }
        ("pareto", [shape, n]) => {
            let shape = positive(shape)?;
            ranks(n)?.map(|rank| (1.0 / rank).powf(shape)).collect()
        }
        ("mul", [ratio]) => multiples(1.0, positive(ratio)?),
        ("mul", [start, ratio]) => multiples(positive(start)?, positive(ratio)?),
        _ => {
            return Err(PartitionError(
                "expected a recipe: linear:N, ratios:a,b.., front_heavy:N, back_heavy:N, fib:N, bin:N, ln:N, \
                 geom:N,r, zipf:s,N, pareto:a,N or mul:s,r",
            ));
        }
    })
}

/// Multiplies until the weight has moved a thousandfold, 64 times at most.
fn multiples(start: f64, ratio: f64) -> Vec<f64> {
    let mut weights = Vec::new();
    let mut weight = start;
    while weights.len() < 64 && weight.is_finite() && weight > 0.0 {
        weights.push(weight);
        if ratio < 1.0 && weight < start * 0.001 {
            break;
        }
        weight *= ratio;
        if ratio >= 1.0 && weight >= start * 1000.0 {
            weights.extend(weight.is_finite().then_some(weight));
            break;
        }
    }
    weights
}
