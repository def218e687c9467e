//! Rounding to powers, to one significant digit and to Fibonacci numbers.

use super::primitives::count_below;
use crate::codegen::micro::{Float, Int, LookupTable};
use crate::nodes::{Body, Carries, Node};
use crate::runtime::Lazy;

/// The numbers that a family rounds to.
struct Ladder {
    /// Rising, from 0 to infinity.
    rungs: LookupTable<f64>,
    /// For each rung, the least float that is closer to it than to the one below.
    closest_from: LookupTable<f64>,
    /// For each octave, how many rungs lie below it.
    below_octave: LookupTable<u64>,
    most_in_an_octave: u64,
}

/// Scales the least float up to the least normal one.
const SUBNORMAL_SCALE: f64 = (1u64 << 52) as f64;

/// The number of the power of two at or below `x`, counted from 1 at the least float. It is 0 for 0.
#[inline]
fn octave(x: f64) -> u64 {
    if x < f64::MIN_POSITIVE { (x * SUBNORMAL_SCALE).to_bits() >> 52 } else { (x.to_bits() >> 52) + 52 }
}

fn octave_inline(x: Float) -> Int {
    x.lt(f64::MIN_POSITIVE).select((x * SUBNORMAL_SCALE).bits() >> 52, (x.bits() >> 52) + 52)
}

fn powers_of_two() -> impl Iterator<Item = f64> {
    std::iter::successors(Some(f64::from_bits(1)), |power| Some(power * 2.0)).take_while(|power| power.is_finite())
}

/// The float nearest to `digits * 10^exponent`.
fn decimal(digits: u32, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().expect("it is a float")
}

const EXPONENTS: std::ops::RangeInclusive<i32> = -324..=308;

/// For an exponent of at most 308.
pub(super) fn power_of_ten(exponent: usize) -> f64 {
    static POWERS: Lazy<Vec<f64>> = Lazy::new(|| (0..=308).map(|exponent| decimal(1, exponent)).collect());
    POWERS[exponent]
}

// A tie goes down, except between numbers of one digit.
static TENS: Lazy<Ladder> =
    Lazy::new(|| Ladder::new(EXPONENTS.map(|power| (decimal(1, power), decimal(55, power - 2).next_up())).collect()));
static DIGITS: Lazy<Ladder> = Lazy::new(|| {
    let rungs = |power| (2..=10).map(move |digit| (decimal(digit, power), decimal(10 * digit - 5, power - 1)));
    Ladder::new(EXPONENTS.flat_map(rungs).collect())
});
static TWOS: Lazy<Ladder> = Lazy::new(|| Ladder::with_halfway_points(powers_of_two()));
static FIBONACCI: Lazy<Ladder> = Lazy::new(|| {
    let pairs = std::iter::successors(Some((1.0f64, 2.0)), |&(a, b)| a.is_finite().then_some((b, a + b)));
    Ladder::with_halfway_points(pairs.map(|(a, _)| a))
});

#[derive(Clone, Copy)]
enum Direction {
    Down,
    Up,
    Closest,
}

impl Ladder {
    /// From each rung and the float from which it is the closest.
    fn new(mut steps: Vec<(f64, f64)>) -> Self {
        steps.insert(0, (0.0, 0.0));
        steps.push((f64::INFINITY, f64::INFINITY));
        steps.dedup_by_key(|&mut (rung, _)| rung);
        let rungs: LookupTable<f64> = steps.iter().map(|&(rung, _)| rung).collect();
        let starts = [0.0].into_iter().chain(powers_of_two()).chain([f64::INFINITY]);
        let below_octave: LookupTable<u64> = starts.map(|start| count_below(&rungs, start) as u64).collect();
        Self {
            closest_from: steps.iter().map(|&(rung, from)| from.min(rung)).collect(),
            most_in_an_octave: below_octave.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0),
            rungs,
            below_octave,
        }
    }

    fn with_halfway_points(rungs: impl Iterator<Item = f64>) -> Self {
        let mut last = 0.0;
        let steps = rungs.map(|high| {
            let low = std::mem::replace(&mut last, high);
            let middle = low + (high - low) / 2.0;
            (high, if high - middle < middle - low { middle } else { middle.next_up() })
        });
        Self::new(steps.collect())
    }

    /// For an `x` that is at least 0.
    fn round(&self, x: f64, direction: Direction) -> f64 {
        let first = self.below_octave[octave(x) as usize] as usize;
        let above = first + self.rungs[first..].iter().take_while(|&&rung| rung < x).count();
        let goes_down = match direction {
            Direction::Down => x < self.rungs[above],
            Direction::Up => false,
            Direction::Closest => x < self.closest_from[above],
        };
        self.rungs[above - usize::from(goes_down)]
    }

    fn round_inline<'b>(&self, x: Float<'b>, direction: Direction) -> Float<'b> {
        let first = self.below_octave.at(octave_inline(x));
        let above = (0..self.most_in_an_octave).fold(first, |count, step| count + self.rungs.at(first + step).lt(x));
        self.rungs.at(match direction {
            Direction::Down => above - x.lt(self.rungs.at(above)),
            Direction::Up => above,
            Direction::Closest => above - x.lt(self.closest_from.at(above)),
        })
    }
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    const NO_SIZE: &str = "the number is negative, infinite or NaN";
    for (suffix, what, ladder) in [
        ("base10", "power of ten", &TENS),
        ("binomial", "power of two", &TWOS),
        ("decade", "number of one significant digit", &DIGITS),
        ("fibonacci", "Fibonacci number", &FIBONACCI),
    ] {
        for (prefix, side, direction) in [
            ("floor", "at or below", Direction::Down),
            ("ceiling", "at or above", Direction::Up),
            ("closest", "on either side of", Direction::Closest),
        ] {
            let doc = format!("The nearest {what} {side} `x`; 0 stays 0. Fails unless `x` is finite and at least 0.");
            let node = Node::new(&format!("{prefix}_{suffix}(x: f64) -> f64"), &doc, move |call| {
                let ladder: &Ladder = ladder;
                let body = Body::new(move |x: f64| match (0.0..=f64::MAX).contains(&x) {
                    true => Ok(ladder.round(x.abs(), direction)),
                    false => Err(NO_SIZE),
                });
                let body = body.expand(move |e| {
                    e.fail_if((e.float(0).ge(0.0) & e.float(0).le(f64::MAX)).eq(0));
                    e.give(ladder.round_inline(e.float(0).abs(), direction));
                });
                Ok(body.unfailing_if(call.carries[0].is_within(0.0, f64::MAX)))
            });
            nodes.push(node.weighing(120).giving(|_| Carries::spanning([0.0, f64::INFINITY])));
        }
    }
}
