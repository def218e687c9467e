//! Continuous axes: maps a number from 0 to 1 onto an interval, evenly or by a probability law.

use super::Outcome;
use super::special::{GREATEST_SHAPE, incomplete_beta, incomplete_gamma, normal_probability};
use crate::diagnostic::{Cost, Purse};
use crate::syntax::comprehension::{Continuous, Interval, Law};
use crate::value::numeric::normal_quantile;

pub(super) struct Axis {
    interval: Interval,
    includes_low: bool,
    /// The law, with its probability at each end of the interval.
    measure: Option<(Measure, f64, f64)>,
}

/// A probability this near to another has lost most of its digits to the subtraction.
const LEAST_MASS: f64 = 1e-12;

/// Refuses an axis that cannot be sampled or, if `needs_ends`, one that has an end at infinity.
pub(crate) fn check(continuous: Continuous, needs_ends: bool, purse: &Purse) -> Outcome<()> {
    purse.spend(Cost::of_work(work_of_check(continuous)))?;
    let axis = Axis::new(continuous)?;
    if needs_ends { axis.ends().map(drop) } else { Ok(()) }
}

/// A gamma or a beta quantile is found by bisection, and each of its steps sums a series that grows with the shape.
fn work_of_quantile(law: Law, [a, b]: [f64; 2]) -> f64 {
    let shape = match law {
        Law::Gamma => a,
        Law::Beta => a.max(b),
        _ => return 0.0,
    };
    130.0 * (3000.0 + 100.0 * shape.clamp(0.0, GREATEST_SHAPE).sqrt())
}

/// The most work of checking an axis, which finds the probabilities of its ends.
pub(super) fn work_of_check(continuous: Continuous) -> f64 {
    match continuous {
        Continuous::Interval(_) => 0.0,
        Continuous::Measure { law, parameters, .. } => work_of_quantile(law, parameters) / 16.0,
    }
}

impl Axis {
    pub fn new(continuous: Continuous) -> Outcome<Self> {
        let axis = match continuous {
            Continuous::Interval(interval) => Self { interval, includes_low: true, measure: None },
            Continuous::Measure { law, parameters: [a, b], on } => {
                let measure = Measure { law, a, b, start: 0.0 };
                measure.check().map_err(|expected| format!("expected {expected}, found `{continuous}`"))?;
                let interval = on.unwrap_or(measure.support());
                let measure = measure.beyond(interval.low);
                let ends = (measure, measure.probability(interval.low), measure.probability(interval.high));
                Self { interval, includes_low: on.is_some() || law != Law::LogNormal, measure: Some(ends) }
            }
        };
        let Interval { low, high, .. } = axis.interval;
        if low.is_nan() || high.is_nan() || low > high {
            return Err(format!("the interval `{}` ends before it starts", axis.interval).into());
        }
        match axis.measure {
            Some((measure, least, most)) if low < high && most - least <= LEAST_MASS * measure.error_scale(most) => {
                Err(format!("`{continuous}` has no mass that can be computed on its interval; move or widen it").into())
            }
            _ => Ok(axis),
        }
    }

    pub fn ends(&self) -> Outcome<[f64; 2]> {
        let ends = [self.interval.low, self.interval.high];
        match ends.iter().all(|end| end.is_finite()) {
            true => Ok(ends.map(|end| self.inside(end))),
            false => Err(format!("`extrema` needs finite ends, found `{}`; add `on lo..hi`", self.interval).into()),
        }
    }

    pub fn at(&self, unit: f64) -> f64 {
        let Interval { low, high, .. } = self.interval;
        let x = match self.measure {
            None => low + unit * (high - low),
            Some((measure, least, most)) => {
                Some(measure.quantile(least + unit * (most - least))).filter(|x| !x.is_nan()).unwrap_or(low)
            }
        };
        self.inside(x.clamp(low, high))
    }

    /// The work of [`Axis::at`], beside that of a few logarithms.
    pub fn work(&self) -> f64 {
        self.measure.map_or(0.0, |(Measure { law, a, b, .. }, ..)| work_of_quantile(law, [a, b]))
    }

    /// Moves a point off a finite end that the interval excludes.
    fn inside(&self, x: f64) -> f64 {
        let Interval { low, high, includes_high } = self.interval;
        match x {
            _ if !x.is_finite() => x,
            _ if x == high && !includes_high => x.next_down().max(low),
            _ if x == low && !self.includes_low => x.next_up().min(high),
            _ => x,
        }
    }
}

#[derive(Clone, Copy)]
struct Measure {
    law: Law,
    a: f64,
    b: f64,
    /// Where an exponential law starts.
    start: f64,
}

impl Measure {
    /// Gives what was expected of the parameters.
    fn check(self) -> Result<(), &'static str> {
        let Self { a, b, .. } = self;
        match self.law {
            Law::Normal | Law::LogNormal if b < 0.0 => Err("a deviation that is not negative"),
            Law::Exponential if a <= 0.0 => Err("a rate above 0"),
            Law::Pareto | Law::Gamma | Law::Beta if a <= 0.0 || b <= 0.0 => Err("parameters above 0"),
            Law::Gamma if a > GREATEST_SHAPE => Err("a shape of at most 1e8"),
            Law::Beta if a.max(b) > GREATEST_SHAPE => Err("shapes of at most 1e8"),
            _ => Ok(()),
        }
    }

    /// A law that is this one from `low` on. Far out in a tail, probabilities near 1 have no digits left; but an
    /// exponential or Pareto tail is the same law, started afresh.
    fn beyond(self, low: f64) -> Self {
        let is_far_out = low.is_finite() && self.probability(low) > 1.0 - 1e-6;
        match self.law {
            Law::Exponential if is_far_out => Self { start: low, ..self },
            Law::Pareto if is_far_out => Self { a: low, ..self },
            _ => self,
        }
    }

    /// What the rounding error of a probability is in proportion to.
    fn error_scale(self, probability: f64) -> f64 {
        if matches!(self.law, Law::Gamma | Law::Beta | Law::Uniform) { probability } else { 1.0 }
    }

    fn support(self) -> Interval {
        let (low, high) = match self.law {
            Law::Uniform | Law::Beta => (0.0, 1.0),
            Law::Normal => (f64::NEG_INFINITY, f64::INFINITY),
            Law::LogNormal | Law::Exponential | Law::Gamma => (0.0, f64::INFINITY),
            Law::Pareto => (self.a, f64::INFINITY),
        };
        Interval { low, high, includes_high: high.is_finite() }
    }

    fn probability(self, x: f64) -> f64 {
        let Self { a, b, .. } = self;
        match self.law {
            _ if x <= self.support().low => 0.0,
            Law::Uniform => x.min(1.0),
            Law::Normal => normal_probability((x - a) / b),
            Law::LogNormal => normal_probability((x.ln() - a) / b),
            Law::Exponential => 1.0 - (-a * (x - self.start)).exp(),
            Law::Pareto => 1.0 - (a / x).powf(b),
            Law::Gamma => incomplete_gamma(a, x / b),
            Law::Beta => incomplete_beta(x, a, b),
        }
    }

    fn quantile(self, p: f64) -> f64 {
        let Self { a, b, .. } = self;
        match self.law {
            Law::Uniform => p.clamp(0.0, 1.0),
            Law::Normal => a + b * normal_quantile(p),
            Law::LogNormal => (a + b * normal_quantile(p)).exp(),
            Law::Exponential if self.start > 0.0 => self.start - (1.0 - p).ln() / a,
            Law::Exponential => -(1.0 - p).ln() / a,
            Law::Pareto => a / (1.0 - p).powf(1.0 / b),
            Law::Gamma | Law::Beta if p <= 0.0 => 0.0,
            Law::Gamma | Law::Beta if p >= 1.0 => self.support().high,
            Law::Gamma => {
                let mut high = a.max(1.0);
                while high.is_finite() && incomplete_gamma(a, high) < p {
                    high *= 2.0;
                }
                b * bisect(|x| incomplete_gamma(a, x), p, high)
            }
            Law::Beta => bisect(|x| incomplete_beta(x, a, b), p, 1.0),
        }
    }
}

fn bisect(function: impl Fn(f64) -> f64, target: f64, mut high: f64) -> f64 {
    let mut low = 0.0;
    for _ in 0..100 {
        let middle = (low + high) / 2.0;
        *if function(middle) < target { &mut low } else { &mut high } = middle;
    }
    (low + high) / 2.0
}
