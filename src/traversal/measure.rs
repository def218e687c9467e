//! Continuous axes: maps a number from 0 to 1 onto an interval, evenly or by a probability law.

use std::f64::consts::PI;

use super::Outcome;
use crate::syntax::comprehension::{Continuous, Interval, Law};
use crate::value::numeric::normal_quantile;

pub(super) struct Axis {
    interval: Interval,
    includes_low: bool,
    /// The law, with its probability at each end of the interval.
    measure: Option<(Measure, f64, f64)>,
}

impl Axis {
    pub fn new(continuous: Continuous) -> Outcome<Self> {
        let axis = match continuous {
            Continuous::Interval(interval) => Self { interval, includes_low: true, measure: None },
            Continuous::Measure { law, parameters: [a, b], on } => {
                let measure = Measure { law, a, b };
                let interval = on.unwrap_or(measure.support());
                let ends = (measure, measure.probability(interval.low), measure.probability(interval.high));
                Self { interval, includes_low: on.is_some() || law != Law::LogNormal, measure: Some(ends) }
            }
        };
        match axis.interval.low <= axis.interval.high {
            true => Ok(axis),
            false => Err(format!("the interval `{}` ends before it starts", axis.interval).into()),
        }
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.interval.low, self.interval.high].map(|end| self.inside(end))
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
}

impl Measure {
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
            Law::Exponential => 1.0 - (-a * x).exp(),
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

fn normal_probability(x: f64) -> f64 {
    let central = incomplete_gamma(0.5, x * x / 2.0);
    0.5 * if x < 0.0 { 1.0 - central } else { 1.0 + central }
}

/// The regularized lower incomplete gamma function, by its series.
fn incomplete_gamma(a: f64, x: f64) -> f64 {
    if x <= 0.0 {
        return 0.0;
    }
    if x > a + 50.0 {
        return 1.0;
    }
    let (mut sum, mut term) = (1.0 / a, 1.0 / a);
    for index in 1..300 {
        term *= x / (a + f64::from(index));
        sum += term;
        if term.abs() < 1e-14 * sum.abs() {
            break;
        }
    }
    (a * x.ln() - x - log_gamma(a)).exp() * sum
}

/// The regularized incomplete beta function, by the series of the side that converges faster.
fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    let series = |x: f64, a: f64, b: f64| {
        let (mut sum, mut term) = (0.0, 1.0);
        for index in (0..300).map(f64::from) {
            sum += term;
            term *= x * (a + b + index) / (a + 1.0 + index);
            if f64::abs(term) < 1e-15 * f64::abs(sum) {
                break;
            }
        }
        let scale = log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * x.ln() + b * (1.0 - x).ln();
        (scale.exp() * sum / a).clamp(0.0, 1.0)
    };
    match x {
        ..=0.0 => 0.0,
        1.0.. => 1.0,
        _ if x > (a + 1.0) / (a + b + 2.0) => 1.0 - series(1.0 - x, b, a),
        _ => series(x, a, b),
    }
}

/// By the Lanczos approximation.
fn log_gamma(x: f64) -> f64 {
    const LANCZOS: [f64; 8] = [
        676.5203681218851,
        -1259.1392167224028,
        771.3234287776531,
        -176.6150291621406,
        12.507343278686905,
        -0.13857109526572012,
        9.984369578019572e-6,
        1.5056327351493116e-7,
    ];
    if x < 0.5 {
        return (PI / (PI * x).sin()).ln() - log_gamma(1.0 - x);
    }
    let y = x - 1.0;
    let t = y + 7.0 + 0.5;
    let sum = LANCZOS.iter().zip(0..).fold(0.9999999999998099, |sum, (c, j)| sum + c / (y + f64::from(j) + 1.0));
    0.5 * (2.0 * PI).ln() + t.ln() * (y + 0.5) - t + f64::ln(sum)
}
