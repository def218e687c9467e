//! Distributions that are read from a table of quantiles, as Polydat's are. Past the table, the law itself is used.

use super::zipf::{ZipfQuantiles, pow};
use super::{pieces, unit_checked};
use crate::codegen::micro::{Float, LookupTable};
use crate::nodes::library::alias;
use crate::nodes::library::primitives::limited;
use crate::nodes::{Body, Call, Carries, Expansion, Node, Refusal};
use crate::runtime::Lazy;
use crate::sorting;
use crate::value::PortType;
use crate::value::numeric::normal_quantile;

const STEPS: u32 = 1000;

fn probabilities() -> impl Iterator<Item = f64> {
    (0..STEPS + 1).map(|step| f64::from(step) / f64::from(STEPS))
}

// These depend on no constant, so each call only scales them.
static STANDARD_NORMAL: Lazy<Vec<f64>> = Lazy::new(|| probabilities().map(normal_quantile).collect());
static STANDARD_EXPONENTIAL: Lazy<Vec<f64>> = Lazy::new(|| probabilities().map(|p| -(1.0 - p).ln()).collect());

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "dist_uniform(input: f64 @unit, #min: f64 in .., #max: f64 in ..) -> f64",
            "A uniform quantile.",
            |call| {
                let (min, span) = (call.f64(0), call.f64(1) - call.f64(0));
                if span.is_infinite() {
                    return Err("expected `min` and `max` to be a finite distance apart".into());
                }
                Ok(Quantiles::new(probabilities().map(|p| min + p * span).collect(), None).body(call))
            },
        )
        .giving(|facts| about(facts.f64(0), facts.f64(1))),
        Law::Normal.node(
            "dist_normal(input: f64 @unit, #mean: f64 in .., #stddev: f64 in 0..) -> f64",
            "A normal quantile: from a table of 1001, and exact in the outer 0.1% at each end.",
        ),
        Law::Exponential.node(
            "dist_exponential(input: f64 @unit, #rate: f64 in 0<..) -> f64",
            "An exponential quantile: from a table of 1001, and exact in the last 0.1%.",
        ),
        Law::Pareto.node(
            "dist_pareto(input: f64 @unit, #scale: f64 in 0<.., #shape: f64 in 0<..) -> f64",
            "A Pareto quantile: from a table of 1001, and exact in the last 0.1%.",
        ),
        Node::new(
            "dist_zipf(input: f64 @unit, #n: u64 in 1..=1e12, #exponent: f64 in 0..) -> f64",
            "The whole rank from 1 to `n` whose share of Zipf's law holds the input.",
            |call| Ok(ZipfQuantiles::new(call.u64(0), call.f64(1)).body(call)),
        )
        .giving(|facts| Carries::spanning([1.0, facts.u64(0) as f64])),
        Node::checked(
            "dist_empirical(input: f64 @unit, #spec: str) -> f64",
            "A quantile of the two or more points in `\"1 2.5 9\"`, joined by straight lines.",
            empirical,
        )
        .giving(|_| Carries::number()),
    ]);
    alias(nodes, "dist_normal", &["icd_normal"]);
    alias(nodes, "dist_exponential", &["icd_exponential"]);
}

/// From one end to the other, with room for the rounding of a value that is read between two points.
fn about(first: f64, last: f64) -> Carries {
    let slack = |end: f64| end.abs() * 1e-9 + f64::MIN_POSITIVE;
    let (low, high) = (first.min(last), first.max(last));
    if low.is_nan() || high.is_nan() {
        return Carries::unknown(PortType::F64);
    }
    Carries::spanning([if low == 0.0 { 0.0 } else { low - slack(low) }, high + slack(high)])
}

/// The share above an input of 1: half the step to the float below. It keeps that quantile finite.
const LAST_SHARE: f64 = f64::EPSILON / 4.0;

extern "C" fn share_above(p: f64, _: f64) -> f64 {
    (1.0 - p).max(LAST_SHARE)
}

extern "C" fn exponential_tail(p: f64, _: f64) -> f64 {
    -share_above(p, p).ln()
}

/// The standard normal quantile, for 3 deviations and more.
extern "C" fn normal_tail(p: f64, _: f64) -> f64 {
    let share = if p < 0.5 { p.max(f64::from_bits(1)) } else { share_above(p, p) };
    // The share beyond `z` is the density times Mills's ratio. Newton's method solves for its logarithm, and two
    // rounds take the estimate's three digits to all of them.
    let mut z = -normal_quantile(share);
    for _ in 0..2 {
        let ratio = 1.0 / (1..=40).rev().fold(z, |rest, term| z + f64::from(term) / rest);
        z += ((ratio / std::f64::consts::TAU.sqrt()).ln() - z * z / 2.0 - share.ln()) * ratio;
    }
    z.copysign(p - 0.5)
}

#[derive(Clone, Copy)]
enum Law {
    Normal,
    Exponential,
    Pareto,
}

impl Law {
    fn node(self, signature: &str, doc: &str) -> Node {
        let node = Node::new(signature, doc, move |call| {
            let (first, second) = (call.f64(0), call.f64(1));
            let points = match self {
                Self::Normal => STANDARD_NORMAL.iter().map(|z| first + second * z).collect(),
                Self::Exponential => STANDARD_EXPONENTIAL.iter().map(|x| x / first).collect(),
                Self::Pareto => probabilities().map(|p| first / (1.0 - p).powf(1.0 / second)).collect(),
            };
            Ok(Quantiles::new(points, Some(Tail { law: self, first, second })).body(call))
        });
        node.giving(move |facts| {
            let (least, greatest) = Tail { law: self, first: facts.f64(0), second: facts.f64(1) }.ends();
            about(least, greatest)
        })
    }
}

/// A law with its constants.
#[derive(Clone, Copy)]
struct Tail {
    law: Law,
    first: f64,
    second: f64,
}

impl Tail {
    fn at(self, p: f64) -> f64 {
        match self.law {
            Law::Normal => self.first + self.second * normal_tail(p, p),
            Law::Exponential => exponential_tail(p, p) / self.first,
            Law::Pareto => self.first / pow(share_above(p, p), 1.0 / self.second),
        }
    }

    fn at_inline(self, p: Float) -> Float {
        match self.law {
            Law::Normal => self.first + self.second * p.call(normal_tail, p),
            Law::Exponential => p.call(exponential_tail, p) / self.first,
            Law::Pareto => self.first / p.call(share_above, p).call(pow, 1.0 / self.second),
        }
    }

    /// Finite bounds on every quantile.
    fn ends(self) -> (f64, f64) {
        let (least, greatest) = match self.law {
            Law::Normal => (self.first - self.second * 39.0, self.first + self.second * 9.0),
            Law::Exponential => (0.0, 38.0 / self.first),
            Law::Pareto => (self.first, self.at(1.0)),
        };
        (least.max(f64::MIN), greatest.min(f64::MAX))
    }
}

/// Two or more quantiles at even steps, joined by straight lines.
#[derive(Clone)]
struct Quantiles {
    /// The last point comes twice, so that an input of 1 has a step too.
    points: LookupTable<f64>,
    steps: f64,
    /// The steps from `first` up to but not including `end` join two finite points. The others lie in a tail.
    first: u64,
    end: u64,
    tail: Option<Tail>,
}

impl Quantiles {
    fn new(mut points: Vec<f64>, tail: Option<Tail>) -> Self {
        let first = points.iter().position(|x| x.is_finite()).unwrap_or(0);
        let end = points.iter().rposition(|x| x.is_finite()).unwrap_or(0);
        let (lowest, highest) = (points[first], points[end]);
        points[..first].fill(lowest);
        points[end..].fill(highest);
        let steps = (points.len() - 1) as f64;
        points.push(highest);
        Self { points: points.into(), steps, first: first as u64, end: end as u64, tail }
    }

    /// A tail starts where the table stops, so that the quantiles never fall.
    fn at(&self, p: f64) -> f64 {
        let place = p * self.steps;
        let step = place as u64;
        let (low, high) = (self.points[step as usize], self.points[step as usize + 1]);
        let Some(tail) = self.tail.filter(|_| !(self.first..self.end).contains(&step)) else {
            let share = place - step as f64;
            return low * (1.0 - share) + high * share;
        };
        let (least, greatest) = tail.ends();
        let quantile = tail.at(p);
        let is_past = if step < self.first { quantile < low } else { quantile > low };
        limited(if is_past { quantile } else { low }, least, greatest)
    }

    fn at_inline<'b>(&self, e: &Expansion<'b>) -> Float<'b> {
        let p = e.float(0).limited(0.0, 1.0);
        let place = p * self.steps;
        let step = place.to_signed().min(self.steps as u64);
        let (share, (low, high)) = (place - step.to_float(), self.points.pair_at(step));
        let between = low * (1.0 - share) + high * share;
        let Some(tail) = self.tail else { return between };
        between.unless_rarely((step - self.first).ge(self.end - self.first), tail.ends(), || {
            let quantile = tail.at_inline(p);
            let (is_lower, lowest, highest) = (step.lt(self.first), self.points[0], self.points[self.end as usize]);
            let upper = quantile.gt(highest).select_float(quantile, highest);
            let lower = quantile.lt(lowest).select_float(quantile, lowest);
            if self.first == 0 { upper } else { is_lower.select_float(lower, upper) }
        })
    }

    fn body(self, call: &Call) -> Body {
        let inline = self.clone();
        unit_checked(call, move |p| self.at(p), move |e| inline.at_inline(e))
    }
}

fn empirical(call: &Call) -> Result<Body, Refusal> {
    let spec = call.str(0);
    let is_group = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b',', b'0', b'0'..=b'9']);
    if spec.as_bytes().windows(4).any(is_group) {
        let cause = "expected a point after each comma, found digits that start with 0";
        return Err(Refusal::new(cause).fix("a comma parts two points, so write `1000` for `1,000`"));
    }
    let point = |piece: &str| {
        let number = piece.parse::<f64>().ok().filter(|x| x.is_finite());
        number.ok_or_else(|| format!("expected a finite number, found `{piece}`"))
    };
    let mut points = pieces(spec, &[' ', ';', ',']).map(point).collect::<Result<Vec<_>, _>>()?;
    if points.len() < 2 {
        return Err(format!("expected at least two points, found {}", points.len()).into());
    }
    if points.len() > call.limits().table_entries {
        return Err("there are more points than the limit `table_entries`".into());
    }
    // Adding zero makes the two zeros equal, so that they keep their order.
    sorting::sort_by(&mut points, |a, b| (a + 0.0).total_cmp(&(b + 0.0)));
    Ok(Quantiles::new(points, None).body(call))
}
