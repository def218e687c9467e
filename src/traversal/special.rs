//! The distribution functions of the normal, gamma and beta laws.
//!
//! Each uses its series wherever that converges within `SERIES_TERMS`, and otherwise a continued fraction.

use std::f64::consts::PI;

const SERIES_TERMS: u32 = 300;

/// The work of a series or a fraction grows as the root of the shape, and so does the error of `log_gamma`.
pub(super) const GREATEST_SHAPE: f64 = 1e8;

/// Enough for `GREATEST_SHAPE`.
const MOST_TERMS: u32 = 200_000;

pub(super) fn normal_probability(x: f64) -> f64 {
    let central = incomplete_gamma(0.5, x * x / 2.0);
    0.5 * if x < 0.0 { 1.0 - central } else { 1.0 + central }
}

/// `b0 + a1 / (b1 + a2 / (b2 + …))` by Lentz's method, where `term(j)` is `(aj, bj)`.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x.abs() < 1e-300 { 1e-300 } else { x };
    let (mut value, mut above, mut below) = (nonzero(first), nonzero(first), 0.0);
    for index in 1..MOST_TERMS {
        let (a, b) = term(index.into());
        below = 1.0 / nonzero(b + a * below);
        above = nonzero(b + a / above);
        value *= above * below;
        if (above * below - 1.0).abs() < 1e-15 {
            break;
        }
    }
    value
}

/// The regularized lower incomplete gamma function.
pub(super) fn incomplete_gamma(a: f64, x: f64) -> f64 {
    if x <= 0.0 {
        return 0.0;
    }
    if x == f64::INFINITY {
        return 1.0;
    }
    let scale = (a * x.ln() - x - log_gamma(a)).exp();
    if x > a + 50.0 {
        return 1.0 - scale / continued_fraction(x + 1.0 - a, |j| (j * (a - j), x + 1.0 - a + 2.0 * j));
    }
    let (mut sum, mut term) = (1.0 / a, 1.0 / a);
    for index in 1..MOST_TERMS {
        term *= x / (a + f64::from(index));
        sum += term;
        if term.abs() < 1e-14 * sum.abs() {
            break;
        }
    }
    scale * sum
}

/// The regularized incomplete beta function, from the side that converges faster.
pub(super) fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    let side = |x: f64, a: f64, b: f64| {
        let scale = log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * x.ln() + b * (1.0 - x).ln();
        let sum = beta_series(x, a, b).unwrap_or_else(|| 1.0 / beta_fraction(x, a, b));
        (scale.exp() * sum / a).clamp(0.0, 1.0)
    };
    match x {
        ..=0.0 => 0.0,
        1.0.. => 1.0,
        _ if x > (a + 1.0) / (a + b + 2.0) => 1.0 - side(1.0 - x, b, a),
        _ => side(x, a, b),
    }
}

fn beta_series(x: f64, a: f64, b: f64) -> Option<f64> {
    let (mut sum, mut term) = (0.0, 1.0);
    for index in (0..SERIES_TERMS).map(f64::from) {
        sum += term;
        term *= x * (a + b + index) / (a + 1.0 + index);
        if f64::abs(term) < 1e-15 * f64::abs(sum) {
            return Some(sum);
        }
    }
    None
}

fn beta_fraction(x: f64, a: f64, b: f64) -> f64 {
    continued_fraction(1.0, |j| {
        let m = (j / 2.0).floor();
        let numerator = if j % 2.0 == 0.0 { m * (b - m) } else { -(a + m) * (a + b + m) };
        (numerator * x / ((a + j - 1.0) * (a + j)), 1.0)
    })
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
