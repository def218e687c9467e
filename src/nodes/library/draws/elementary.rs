//! The logarithm, the exponential and the normal quantile, with no maths library, no table and no branch.
//!
//! The coefficients are near-minimax fits in relative error, lowest power first.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::generic::{AnyFloat, AnyWord, at_least, at_most, nearest_whole};

const ONE: u64 = 1f64.to_bits();

/// `2 atanh(s) / s` in `s^2`, for `|s|` up to 0.172.
const ATANH: [f64; 7] = [
    2.0000000000000004,
    0.6666666666655153,
    0.4000000006232909,
    0.28571415930221666,
    0.22223440876813774,
    0.18121732013235703,
    0.1684007976429661,
];

/// `r coth(r / 2)` in `r^2`, for `|r|` up to `ln 2 / 2`.
const COTH: [f64; 6] = [
    2.0,
    0.16666666666666574,
    -0.0027777777776882683,
    6.613756295637064e-5,
    -1.6533880399834752e-6,
    4.137468253685237e-8,
];

/// The quantile whose two tails hold `e^-w`, over `w`, is the ratio of these in `sqrt(w + 11/16)`.
const QUANTILE_ABOVE: [f64; 7] = [
    4.136737907040331,
    19.553627518110392,
    83.08571781608649,
    170.4929564945138,
    116.51237140421806,
    23.591673502711632,
    1.0886069686293351,
];
const QUANTILE_BELOW: [f64; 8] = [
    1.0,
    7.6833670354589705,
    33.629939272009956,
    99.08121810334457,
    138.5224489090393,
    83.90060196672687,
    16.6896281070715,
    0.7697061056401034,
];

/// No standard exponential draw is this great.
pub(super) const EXPONENTIAL_REACH: f64 = 44.4;

/// Horner's rule in `x^2` on pairs of terms, which halves the chain that a lane waits for.
#[inline(always)]
fn polynomial<F: AnyFloat, const N: usize>(x: F, terms: &[f64; N]) -> F {
    let (square, mut place) = (x * x, (N - 1) & !1);
    let mut sum = if N % 2 == 1 { x.float(terms[place]) } else { x * terms[place + 1] + terms[place] };
    while place > 0 {
        place -= 2;
        sum = sum * square + (x * terms[place + 1] + terms[place]);
    }
    sum
}

/// `e` and `m` of a positive normal float `2^(e + shift) m`, where `m` is within a factor of √2 of 1.
#[inline(always)]
fn exponent_and_mantissa<F: AnyFloat>(x: F, shift: u64) -> (F, F) {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    const LEAST: u64 = FRAC_1_SQRT_2.to_bits();
    let raised = x.word_of_bits() + (ONE - LEAST);
    let exponent = (raised >> 52 | TWO_TO_52.to_bits()).float_of_bits() - (TWO_TO_52 + (1023 + shift) as f64);
    (exponent, ((raised & (u64::MAX >> 12)) + LEAST).float_of_bits())
}

/// `-ln m = 2 atanh((1 - m) / (1 + m))`
#[inline(always)]
fn minus_ln<F: AnyFloat>(mantissa: F) -> F {
    let s = (mantissa.float(1.0) - mantissa) / (mantissa + 1.0);
    s * polynomial(s * s, &ATANH)
}

/// Of a positive normal float.
#[inline(always)]
pub(super) fn ln<F: AnyFloat>(x: F) -> F {
    let (exponent, mantissa) = exponent_and_mantissa(x, 0);
    exponent * LN_2 - minus_ln(mantissa)
}

/// `ln(1 + x)`. The second term puts back what rounding the sum lost.
#[inline(always)]
pub(super) fn ln_1p<F: AnyFloat>(x: F) -> F {
    let sum = x + 1.0;
    ln(sum) + (x - (sum - 1.0)) / sum
}

/// With `x = k ln 2 + r`: `k` in the place of a float's exponent, and `e^r - 1`.
#[inline(always)]
fn reduced_exp<F: AnyFloat>(x: F) -> (F::Word, F) {
    // The first part is short enough for its product with `k` to be exact.
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 21 << 21);
    const LN_2_LOW: f64 = 1.9082149292705877e-10;
    let (whole, k) = nearest_whole(x * LOG2_E);
    let r = x - k * LN_2_HIGH - k * LN_2_LOW;
    (whole << 52, (r + r) / (polynomial(r * r, &COTH) - r))
}

/// For `x` from -708 to 709.78.
#[inline(always)]
pub(super) fn exp<F: AnyFloat>(x: F) -> F {
    let (exponent, rest) = reduced_exp(x);
    ((rest + 1.0).word_of_bits() + exponent).float_of_bits()
}

/// For any `x`. It stops just short of the least and the greatest normal float.
#[inline(always)]
pub(super) fn saturating_exp<F: AnyFloat>(x: F) -> F {
    exp(at_most(at_least(x, -708.0), 709.78))
}

/// `e^x - 1`, for `x` from -708 to 709.
#[inline(always)]
pub(super) fn exp_m1<F: AnyFloat>(x: F) -> F {
    let (exponent, rest) = reduced_exp(x);
    let power = (exponent + ONE).float_of_bits();
    power * rest + (power - 1.0)
}

/// `0 - ln(tail_share(word))`, to the bit, in two steps fewer.
#[inline(always)]
pub(super) fn standard_exponential<W: AnyWord>(word: W) -> W::Float {
    let (exponent, mantissa) = exponent_and_mantissa((word | 1).nearest_float(), 64);
    exponent * -LN_2 + minus_ln(mantissa)
}

/// A standard normal draw that rises with its share, and needs no table.
///
/// The lowest bit is the sign, and the others are the share of the law that lies further out.
#[inline(always)]
pub(super) fn inverted_normal<W: AnyWord>(word: W) -> W::Float {
    let w = standard_exponential(word);
    let s = (w + 0.6875).root();
    let size = w * polynomial(s, &QUANTILE_ABOVE) / polynomial(s, &QUANTILE_BELOW);
    (size.word_of_bits() ^ word << 63).float_of_bits()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodes::library::draws::generic::{Wrapped, tail_share};
    use crate::nodes::library::primitives::{mix, unit};

    fn assert_close(found: f64, wanted: f64, error: f64, x: f64) {
        assert!((found - wanted).abs() <= error * wanted.abs(), "{found:e} for {wanted:e} at {x:e}");
    }

    #[test]
    fn logarithms_and_powers_are_within_a_few_steps_of_the_platforms() {
        for round in 0..20_000 {
            let any = f64::from_bits(mix(round) % (0x7fe << 52) + (1 << 52));
            let small = (2.0 * unit(mix(round)) - 1.0) / 2f64.powi(round as i32 % 70);
            for x in [any, 1.0 + small] {
                assert_close(ln(x), x.ln(), 1e-15, x);
            }
            assert_close(ln_1p(small), small.ln_1p(), 1e-15, small);
            assert_close(exp(708.0 * small), (708.0 * small).exp(), 1e-15, small);
            assert_close(exp_m1(100.0 * small), (100.0 * small).exp_m1(), 1e-15, small);
        }
        assert_eq!((ln(1.0), exp(0.0)), (0.0, 1.0));
        assert!([f64::MIN, f64::MAX].map(saturating_exp).iter().all(|power| power.is_normal()));
    }

    /// The share beyond `z` on both sides, by a series near the middle and by Mills's ratio further out.
    fn two_tails(z: f64) -> f64 {
        let density = 2.0 * (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt();
        if z < 2.0 {
            return 1.0
                - density * z * (1..60).rev().fold(1.0, |rest, term| 1.0 + rest * z * z / f64::from(2 * term + 1));
        }
        density / (1..=300).rev().fold(z, |rest, term| z + f64::from(term) / rest)
    }

    #[test]
    fn the_normal_quantile_inverts_its_law_out_to_the_last_word() {
        for word in (0..6400).map(|round| mix(round) >> (round % 64) & !1).chain([0, u64::MAX - 1]) {
            let z = inverted_normal(Wrapped(word));
            assert!(z < 9.16 && standard_exponential(Wrapped(word)) < EXPONENTIAL_REACH);
            assert_eq!(inverted_normal(Wrapped(word | 1)), -z);
            assert_eq!(standard_exponential(Wrapped(word)), -ln(tail_share(Wrapped(word))));
            // An error of 5e-13 in `z` is this much in the share.
            assert_close(two_tails(z), tail_share(Wrapped(word)), 5e-13 * (1.0 + z * z), z);
        }
    }
}
