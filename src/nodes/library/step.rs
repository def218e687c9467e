//! The step that a number is rounded to a multiple of.

use super::primitives::Arithmetic;
use super::round_numbers::power_of_ten;
use crate::codegen::micro::{Float, Int, LookupTable};
use crate::nodes::{Body, Carries};
use crate::value::PortType;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Down,
    Up,
    /// A half goes away from zero.
    Nearest,
    TowardsZero,
}

use Direction::*;

impl Direction {
    #[inline]
    pub fn whole(self, x: f64) -> f64 {
        match self {
            Down => x.floor(),
            Up => x.ceil(),
            Nearest => x.round(),
            TowardsZero => x.trunc(),
        }
    }

    fn whole_inline(self, x: Float) -> Float {
        match self {
            Down => x.floor(),
            Up => x.ceil(),
            Nearest => x.round(),
            TowardsZero => x.trunc(),
        }
    }
}

/// Every power of ten up to here is a float.
const MOST_DECIMALS: u64 = 22;

static POWERS: [f64; MOST_DECIMALS as usize + 1] = {
    let (mut powers, mut decimals) = ([1.0; _], 1);
    while decimals <= MOST_DECIMALS as usize {
        powers[decimals] = powers[decimals - 1] * 10.0;
        decimals += 1;
    }
    powers
};

/// A decimal of more digits does not count as short.
const MOST_UNITS: f64 = 1e15;

/// Adding it, and taking it away, rounds a float from 0 to half of it to a whole number.
const SHIFTER: f64 = (1u64 << 52) as f64;

/// Any count of zeros below 16 is a sum of these.
const RUNS_OF_ZEROS: [u64; 4] = [8, 4, 2, 1];

/// The biased exponents between which the decimals of a size are neither none nor the most.
const EXPONENTS: [u64; 2] = [1023 - 30, 1023 + 49];

/// The most decimals that leave the power of two with this biased exponent at most `MOST_UNITS` units, which is
/// `15 - exponent * log10(2)` rounded down.
fn decimals_of<T: Arithmetic>(exponent: T) -> T
where
    u64: std::ops::Sub<T, Output = T>,
{
    const LOG_OF_TWO: u64 = 78_913;
    ((15 << 18) + 1023 * LOG_OF_TWO - exponent * LOG_OF_TWO) >> 18
}

/// From this many steps on, a step is within the last places of the number, which is then left as it is.
const MOST_STEPS: f64 = (1u64 << 50) as f64;

/// A step of `units / scale`. Both are whole, so `count * units / scale` is the float nearest to that multiple.
/// A scale of 1 is a step that needs no such care, or that has no short decimal.
#[derive(Clone, Copy)]
pub(super) struct Step {
    units: f64,
    scale: f64,
}

impl Step {
    /// `size` is finite and above 0. If it is a short decimal, it is also one with as many decimals as are short. So only
    /// that one is tried, and then loses its last zeros.
    #[inline]
    pub fn of(size: f64) -> Self {
        let is_power_of_two = size.to_bits() << 12 == 0;
        if is_power_of_two || size + SHIFTER - SHIFTER == size {
            return Self { units: size, scale: 1.0 };
        }
        let units_at = |decimals: u64| size * POWERS[decimals as usize] + SHIFTER - SHIFTER;
        // Most steps that people write are found sooner.
        for decimals in 1..=3 {
            let (units, scale) = (units_at(decimals), POWERS[decimals as usize]);
            if units < MOST_UNITS && units / scale == size {
                return Self { units, scale };
            }
        }
        let most = decimals_of((size.to_bits() >> 52).clamp(EXPONENTS[0], EXPONENTS[1])).min(MOST_DECIMALS);
        let mut decimals = most.saturating_sub((units_at(most) >= MOST_UNITS).into());
        let mut units = units_at(decimals);
        if decimals == 0 || units / POWERS[decimals as usize] != size {
            return Self { units: size, scale: 1.0 };
        }
        for run in RUNS_OF_ZEROS {
            let power = POWERS[run as usize];
            let shorter = units * power.recip() + SHIFTER - SHIFTER;
            if shorter * power == units && decimals >= run {
                (units, decimals) = (shorter, decimals - run);
            }
        }
        Self { units, scale: POWERS[decimals as usize] }
    }

    /// The step of the last of so many decimals. Past the range of floats it is the nearest that they have.
    pub fn of_digits(digits: f64) -> Self {
        let power = power_of_ten(digits.abs().min(308.0) as usize);
        if digits > 0.0 { Self { units: 1.0, scale: power } } else { Self { units: power, scale: 1.0 } }
    }

    #[inline]
    pub fn round(self, x: f64, direction: Direction) -> f64 {
        if self.scale == 1.0 {
            return direction.whole(x / self.units) * self.units;
        }
        let multiple = |count: f64| count * self.units / self.scale;
        let unless = |holds: bool, step: f64| if holds { step } else { 0.0 };
        // The estimate may fall on either side of a whole number, so the multiple itself decides.
        let signed = if matches!(direction, Down | Up) { x } else { x.abs() };
        let steps = signed * (self.scale / self.units);
        let near = if matches!(direction, Nearest) { steps.floor() } else { (steps + 0.5).floor() };
        let count = near
            + match direction {
                Down | TowardsZero => unless(multiple(near) > signed, -1.0),
                Up => unless(multiple(near) < signed, 1.0),
                Nearest => unless(multiple(near + 0.5) <= signed, 1.0),
            };
        if steps.abs() < MOST_STEPS { multiple(count).copysign(x) } else { x }
    }

    pub fn round_inline(self, x: Float, direction: Direction) -> Float {
        if self.scale == 1.0 {
            let whole = |x| direction.whole_inline(x);
            return if self.units == 1.0 { whole(x) } else { whole(x / self.units) * self.units };
        }
        let multiple = |count| if self.units == 1.0 { count / self.scale } else { count * self.units / self.scale };
        round_to_decimal(x, direction, x.constant(self.scale / self.units), multiple)
    }

    pub fn body(self, direction: Direction) -> Body {
        Body::new(move |x: f64| self.round(x, direction))
            .expand(move |e| e.give(self.round_inline(e.float(0), direction)))
    }

    /// A result is within a step of the number, but for an overflow on the way.
    pub fn carries(self, x: Carries) -> Carries {
        let Some((low, high)) = x.finite() else { return Carries::unknown(PortType::F64) };
        let reach = low.abs().max(high.abs());
        if (reach / self.units).is_infinite() {
            return Carries::number();
        }
        let slack = 2.0 * self.units / self.scale + reach * 1e-9;
        Carries::spanning([if low >= 0.0 { 0.0 } else { low - slack }, high + slack])
    }
}

/// The expansion of [`Step::round`] for a scale other than 1.
fn round_to_decimal<'b>(
    x: Float<'b>,
    direction: Direction,
    steps_in_one: Float<'b>,
    multiple: impl Fn(Float<'b>) -> Float<'b>,
) -> Float<'b> {
    let is_positive = x.bounds().is_some_and(|(low, _)| low > 0.0);
    let signed = if matches!(direction, Down | Up) || is_positive { x } else { x.abs() };
    let steps = signed * steps_in_one;
    let near = if matches!(direction, Nearest) { steps.floor() } else { (steps + 0.5).floor() };
    let count = near
        + match direction {
            Down | TowardsZero => multiple(near).gt(signed).select_float(-1.0, 0.0),
            Up => multiple(near).lt(signed).select_float(1.0, 0.0),
            Nearest => multiple(near + 0.5).le(signed).select_float(1.0, 0.0),
        };
    let result = multiple(count);
    let result = if is_positive { result } else { (result.abs().bits() | (x.bits() & (1 << 63))).bits_as_float() };
    steps.abs().lt(MOST_STEPS).select_float(result, x)
}

/// A [`Step`] whose size is on a wire, in micro-ops. They have no branch, and so can run in lanes.
pub(super) struct WiredStep<'b> {
    size: Float<'b>,
    /// Where it is 0, the scale is 1 and the units are the size.
    is_decimal: Int<'b>,
    units: Float<'b>,
    scale: Float<'b>,
}

impl<'b> WiredStep<'b> {
    pub fn of(size: Float<'b>) -> Self {
        let powers = LookupTable::from(POWERS.to_vec());
        let units_at = |decimals| size * powers.at(decimals) + SHIFTER - SHIFTER;
        let most = decimals_of((size.bits() >> 52).max(EXPONENTS[0]).min(EXPONENTS[1])).min(MOST_DECIMALS);
        let mut decimals = most - (units_at(most).ge(MOST_UNITS) & most.ne(0));
        let mut units = units_at(decimals);
        let is_short = (size.bits() << 12).ne(0) & (units / powers.at(decimals)).eq(size);
        for run in RUNS_OF_ZEROS {
            let power = POWERS[run as usize];
            let shorter = units * power.recip() + SHIFTER - SHIFTER;
            let is_exact = (shorter * power).eq(units) & decimals.ge(run);
            (units, decimals) = (is_exact.select_float(shorter, units), is_exact.select(decimals - run, decimals));
        }
        Self { size, is_decimal: is_short & decimals.ne(0), units, scale: powers.at(decimals) }
    }

    pub fn round(self, x: Float<'b>, direction: Direction) -> Float<'b> {
        let Self { size, is_decimal, units, scale } = self;
        let of_decimal = round_to_decimal(x, direction, scale / units, |count| count * units / scale);
        is_decimal.select_float(of_decimal, direction.whole_inline(x / size) * size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodes::library::primitives::mix;

    /// Tries each number of decimals in turn.
    fn searched(size: f64) -> (f64, f64) {
        let scales = POWERS[1..].iter().filter(|_| size.fract() != 0.0 && size.to_bits() << 12 != 0);
        let steps = scales.map(|&scale| ((size * scale).round(), scale));
        steps
            .take_while(|&(units, _)| units < MOST_UNITS)
            .find(|(units, scale)| units / scale == size)
            .unwrap_or((size, 1.0))
    }

    #[test]
    fn a_step_has_the_fewest_decimals_that_give_its_size() {
        for seed in 0..20_000 {
            let digits = 10u64.pow(seed as u32 % 19);
            let whole = [mix(seed) % digits + 1, digits, digits.max(2) - 1][seed as usize % 3];
            let size: f64 = format!("{whole}e{}", (mix(!seed) % 50) as i64 - 40).parse().unwrap();
            for size in [size.next_down(), size, size.next_up(), f64::from_bits(mix(seed) % f64::MAX.to_bits() + 1)] {
                let step = Step::of(size);
                assert_eq!((step.units, step.scale), searched(size), "{size:e}");
            }
        }
    }
}
