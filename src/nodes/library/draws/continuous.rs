//! The continuous laws. Each is a standard normal or a standard exponential draw, scaled or raised to a power.

use super::allowed::{Allowed, accept};
use super::elementary::{EXPONENTIAL_REACH, saturating_exp, standard_exponential};
use super::generic::{AnyFloat, Wrapped, at_most};
use super::ziggurat::{self, NORMAL_REACH, standard_normal, standard_normal_inline};
use crate::codegen::micro::{Float, Int};
use crate::nodes::{Body, Call, Carries, Node};

// These ends keep every product finite.
const fn location(expected: &'static str) -> Allowed {
    Allowed { wire: 1, ends: (-1e300, 1e300), expected, fix: "pass a finite number" }
}

const fn spread(expected: &'static str) -> Allowed {
    Allowed { wire: 2, ends: (0.0, 1e300), expected, fix: "a deviation is a distance, and comes second" }
}

const fn positive(wire: usize, expected: &'static str) -> Allowed {
    Allowed { wire, ends: (1e-300, 1e300), expected, fix: "pass a number above 0" }
}

static NORMAL: [Allowed; 2] = [location("a `mean` from -1e300 to 1e300"), spread("a `stddev` from 0 to 1e300")];
static LOG_NORMAL: [Allowed; 2] = [location("a `mu` from -1e300 to 1e300"), spread("a `sigma` from 0 to 1e300")];
static EXPONENTIAL: [Allowed; 1] = [positive(1, "a `rate` from 1e-300 to 1e300")];
static PARETO: [Allowed; 2] =
    [positive(1, "a `scale` from 1e-300 to 1e300"), positive(2, "a `shape` from 1e-300 to 1e300")];

#[inline(always)]
fn normal<F: AnyFloat>(standard: F, mean: F, deviation: F) -> F {
    mean + deviation * standard
}

#[inline(always)]
fn log_normal<F: AnyFloat>(standard: F, mu: F, sigma: F) -> F {
    saturating_exp(normal(standard, mu, sigma))
}

#[inline(always)]
fn exponential<F: AnyFloat>(standard: F, rate: F) -> F {
    standard * (rate.float(1.0) / rate)
}

#[inline(always)]
fn pareto<F: AnyFloat>(standard: F, scale: F, shape: F) -> F {
    at_most(scale * saturating_exp(exponential(standard, shape)), f64::MAX)
}

#[derive(Clone, Copy)]
enum Standard {
    Normal,
    Exponential,
}

impl Standard {
    fn prepare(self, call: &Call) {
        if let Self::Normal = self {
            call.work(400.0);
            ziggurat::prepare(call);
        }
    }

    #[inline(always)]
    fn draw(self, word: u64) -> f64 {
        match self {
            Self::Normal => standard_normal(word),
            Self::Exponential => standard_exponential(Wrapped(word)),
        }
    }

    fn draw_inline(self, word: Int) -> Float {
        match self {
            Self::Normal => standard_normal_inline(word),
            Self::Exponential => standard_exponential(word),
        }
    }
}

/// The node of a formula of a standard draw and some floats, each of which is given with its wire.
macro_rules! law {
    ($signature:literal, $doc:literal, $allowed:ident, $formula:ident($standard:path, $($float:ident $wire:literal),*)) => {
        Node::new($signature, $doc, |call| {
            $standard.prepare(call);
            let body = Body::new(|word: u64, $($float: f64),*| {
                Ok::<_, &Allowed>($formula($standard.draw(word), $($allowed[$wire - 1].check($float)?),*))
            });
            Ok(body.expand_allowing(call, &$allowed, |e| {
                e.give($formula($standard.draw_inline(e.int(0)), $(e.float($wire)),*));
            }))
        })
        .accepting(|facts| accept(&$allowed, facts))
    };
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        law!(
            "draw.normal(word: u64, mean: f64, stddev: f64) -> f64",
            "The normal law.",
            NORMAL,
            normal(Standard::Normal, mean 1, deviation 2)
        )
        .weighing(40)
        .giving(|facts| {
            let ((low, high), reach) = (NORMAL[0].bounds(facts), NORMAL[1].bounds(facts).1 * NORMAL_REACH);
            Carries::spanning([low - reach, high + reach])
        }),
        law!(
            "draw.lognormal(word: u64, mu: f64, sigma: f64) -> f64",
            "A float whose logarithm is normal, with mean `mu` and deviation `sigma`. The median is `exp(mu)`.",
            LOG_NORMAL,
            log_normal(Standard::Normal, mu 1, sigma 2)
        )
        .weighing(75)
        .giving(|_| Carries::spanning([f64::MIN_POSITIVE, f64::MAX])),
        law!(
            "draw.exponential(word: u64, rate: f64) -> f64",
            "The exponential law, whose mean is `1 / rate`.",
            EXPONENTIAL,
            exponential(Standard::Exponential, rate 1)
        )
        .weighing(40)
        .giving(|facts| Carries::spanning([0.0, EXPONENTIAL_REACH / EXPONENTIAL[0].bounds(facts).0])),
        law!(
            "draw.pareto(word: u64, scale: f64, shape: f64) -> f64",
            "The Pareto law: it is above `x` with probability `(scale / x) ** shape`.",
            PARETO,
            pareto(Standard::Exponential, scale 1, shape 2)
        )
        .weighing(75)
        .giving(|facts| Carries::spanning([PARETO[0].bounds(facts).0, f64::MAX])),
    ]);
}
