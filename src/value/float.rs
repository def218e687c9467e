//! The four notations of a float, appended to a string. The text is that of `std` (and of `serde_json` for JSON).
//!
//! The shortest digits of most floats come from `shortest`, and the rest from `zmij`. That differs from `std` only when two candidates are equally close, where it takes
//! the even one and `std` the larger, so those few floats go to `std`.

use std::fmt::{Debug, Display, Write};
use std::mem::MaybeUninit;

use super::append::Spare;
use super::shortest::{self, Binary};
pub(crate) use super::shortest::{Notation, ROOM};
use super::write_decimal;

/// The bits of the one NaN that is ever shown: the positive quiet one. Which NaN an operation gives depends on the
/// processor and on the order of its operands.
pub(crate) const F32_NAN: u32 = 0x7fc0_0000;
pub(crate) const F64_NAN: u64 = 0x7ff8 << 48;

/// `f32` or `f64`.
pub(crate) trait Float: zmij::Float + Binary + Debug + Display + Into<f64> {
    /// Ten to the most digits that a tie can have: one more than the longest shortest form.
    const TIE_BOUND: u128;
    /// `zmij` writes no exponent from 1e-4 up to here.
    const POSITIONAL_BELOW: f64;
}

impl Float for f32 {
    const TIE_BOUND: u128 = 10u128.pow(10);
    const POSITIONAL_BELOW: f64 = 1e12;
}

impl Float for f64 {
    const TIE_BOUND: u128 = 10u128.pow(18);
    const POSITIONAL_BELOW: f64 = 1e16;
}

const fn powers<const N: usize>(base: u64) -> [u64; N] {
    let mut table = [1; N];
    let mut i = 1;
    while i < N {
        table[i] = table[i - 1] * base;
        i += 1;
    }
    table
}

const POWERS_OF_FIVE: [u64; 26] = powers(5);
const POWERS_OF_TEN: [u64; 20] = powers(10);

/// `|x|` as `significand * 2^exponent`.
#[inline]
fn decompose(x: f64) -> (u64, i32) {
    let biased = (x.to_bits() >> 52 & 0x7ff) as i32;
    let fraction = x.to_bits() & ((1 << 52) - 1);
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) }
}

/// Whether `x` can lie halfway between two shortest forms.
///
/// With `x = m / 2^k` and `m` odd, the exact digits of `x` are `m * 5^k`. A tie drops their final 5, so they are at
/// most one longer than a shortest form; and that 5 is within half a unit in the last place, so they are at least
/// `5 * 2^PRECISION`. A whole number never ties, because its dropped 5 would outweigh its lowest bit.
#[inline]
fn may_tie<F: Float>(x: f64) -> bool {
    let (significand, exponent) = decompose(x);
    let zeros = significand.trailing_zeros() & 63;
    let k = -(exponent + zeros as i32);
    POWERS_OF_FIVE.get(k as usize).is_some_and(|&power| {
        let digits = u128::from(significand >> zeros) * u128::from(power);
        (5 << F::PRECISION..F::TIE_BOUND).contains(&digits)
    })
}

#[inline]
fn is_positional<F: Float>(x: f64) -> bool {
    (1e-4..F::POSITIONAL_BELOW).contains(&x.abs()) || x == 0.0
}

/// Appends Rust's `{:?}`: `3.0`, `1e16`, `NaN`.
#[inline(never)]
pub(crate) fn write_debug<F: Float>(x: F, out: &mut String) {
    if !shortest::write(x, Notation::Debug, out) {
        write_rarer_debug(x, out);
    }
}

#[inline(never)]
fn write_rarer_debug<F: Float>(x: F, out: &mut String) {
    let wide = x.into();
    if may_tie::<F>(wide) {
        push_with_std(out, format_args!("{x:?}"));
    } else if is_positional::<F>(wide) {
        out.push_str(zmij::Buffer::new().format_finite(x));
    } else {
        push_rearranged(out, zmij::Buffer::new().format(x), Notation::Debug);
    }
}

/// Appends Rust's `{}`: `3`, `10000000000000000`, `NaN`.
#[inline(never)]
pub(crate) fn write_plain<F: Float>(x: F, out: &mut String) {
    if !shortest::write(x, Notation::Plain, out) {
        write_rarer_plain(x, out);
    }
}

#[inline(never)]
fn write_rarer_plain<F: Float>(x: F, out: &mut String) {
    let wide = x.into();
    let mut buffer = zmij::Buffer::new();
    if may_tie::<F>(wide) {
        push_with_std(out, format_args!("{x}"));
    } else if is_positional::<F>(wide) {
        let text = buffer.format_finite(x);
        out.push_str(text.strip_suffix(".0").unwrap_or(text));
    } else {
        push_rearranged(out, buffer.format(x), Notation::Plain);
    }
}

/// Appends the JSON number, or `null` if `x` is not finite.
#[inline(never)]
pub(crate) fn write_json(x: f64, out: &mut String) {
    if !shortest::write(x, Notation::Json, out) {
        write_rarer_json(x, out);
    }
}

#[inline(never)]
fn write_rarer_json(x: f64, out: &mut String) {
    let mut buffer = zmij::Buffer::new();
    out.push_str(if x.is_finite() { buffer.format_finite(x) } else { "null" });
}

/// Puts the shortest digits of `x` as ASCII and gives their length, if it is of ordinary size.
#[inline(always)]
pub(crate) fn put_ordinary<F: Float>(x: F, notation: Notation, room: &mut [MaybeUninit<u8>; ROOM]) -> Option<usize> {
    shortest::put(x, notation, &mut Spare(room))
}

/// The most decimals that `std` formats.
pub(crate) const MAX_PRECISION: usize = u16::MAX as usize;

/// Appends Rust's `{:.precision}`: the exact value, rounded half to even. Callers refuse a precision above
/// [`MAX_PRECISION`].
#[inline(never)]
pub(crate) fn write_fixed(x: f64, precision: usize, out: &mut String) {
    let precision = precision.min(MAX_PRECISION);
    let (significand, exponent) = decompose(x);
    let (Some(&scale), ..0) = (POWERS_OF_TEN.get(precision), exponent) else {
        return push_with_std(out, format_args!("{x:.precision$}"));
    };
    // The scaled fraction stays below 2^117, so every longer shift rounds to zero as this one does.
    let shift = exponent.unsigned_abs().min(120);
    let whole = significand.checked_shr(shift).unwrap_or(0);
    let scaled = u128::from(significand - whole.checked_shl(shift).unwrap_or(0)) * u128::from(scale);
    let last_kept = if precision == 0 { whole } else { (scaled >> shift) as u64 };
    let decimals = ((scaled + (1 << (shift - 1)) - 1 + u128::from(last_kept & 1)) >> shift) as u64;
    let (whole, decimals) = if decimals == scale { (whole + 1, 0) } else { (whole, decimals) };

    if x.is_sign_negative() {
        out.push('-');
    }
    write_decimal(whole, 0, out);
    if precision > 0 {
        out.push('.');
        write_decimal(decimals, precision, out);
    }
}

#[cold]
fn push_with_std(out: &mut String, text: std::fmt::Arguments<'_>) {
    // Writing to a `String` cannot fail.
    let _ = out.write_fmt(text);
}

fn push_zeros(out: &mut String, count: usize) {
    out.extend(std::iter::repeat_n('0', count));
}

/// Lays out the digits of `zmij`'s `text`, for a number other than zero, as `std` would.
fn push_rearranged(out: &mut String, text: &str, notation: Notation) {
    let magnitude = text.trim_start_matches('-');
    if !magnitude.starts_with(|c: char| c.is_ascii_digit()) {
        return out.push_str(text);
    }
    out.push_str(&text[..text.len() - magnitude.len()]);
    let (mantissa, power) = magnitude.split_once('e').unwrap_or((magnitude, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut joined = [b'0'; 32];
    joined[..whole.len()].copy_from_slice(whole.as_bytes());
    joined[whole.len()..][..fraction.len()].copy_from_slice(fraction.as_bytes());
    let joined = str::from_utf8(&joined).unwrap_or_default().trim_end_matches('0');
    let digits = joined.trim_start_matches('0');
    // How many of the digits stand before the decimal point.
    let point = power.parse::<isize>().unwrap_or(0) + whole.len() as isize - (joined.len() - digits.len()) as isize;

    let push_split = |out: &mut String, at: usize| {
        out.push_str(&digits[..at]);
        if at < digits.len() {
            out.push('.');
            out.push_str(&digits[at..]);
        }
    };
    if notation == Notation::Debug && !(-3..=16).contains(&point) {
        push_split(out, 1);
        out.push('e');
        out.push_str(itoa::Buffer::new().format(point - 1));
    } else if point <= 0 {
        out.push_str("0.");
        push_zeros(out, point.unsigned_abs());
        out.push_str(digits);
    } else if let Some(zeros) = point.unsigned_abs().checked_sub(digits.len()) {
        out.push_str(digits);
        push_zeros(out, zeros);
        if notation == Notation::Debug {
            out.push_str(".0");
        }
    } else {
        push_split(out, point.unsigned_abs());
    }
}

#[cfg(test)]
mod tests {
    use quickcheck::{Arbitrary, Gen};

    use super::*;

    fn text(push: impl FnOnce(&mut String)) -> String {
        let mut out = String::new();
        push(&mut out);
        out
    }

    fn assert_shortest<F: Float>(x: F) {
        assert_eq!(text(|out| write_debug(x, out)), format!("{x:?}"));
        assert_eq!(text(|out| write_plain(x, out)), format!("{x}"));
    }

    /// Any bit pattern, short binary fractions (where ties live), short decimals, and every power with its neighbours.
    fn samples() -> Vec<f64> {
        let mut source = Gen::from_size_and_seed(100, 1);
        let mut all = vec![0.0, f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE, 5e-324];
        for _ in 0..10_000 {
            let [bits, shape] = [(); 2].map(|()| u64::arbitrary(&mut source));
            let short = (bits >> (11 + shape % 53)) as f64;
            all.push(f64::from_bits(bits));
            all.push(f64::from_bits(bits >> 12 | (980 + shape % 100) << 52));
            all.push(f32::from_bits((bits >> 41 | (55 + shape % 100) << 23) as u32).into());
            all.push(short / 2f64.powi((shape >> 8) as i32 & 31));
            all.push(short / 10f64.powi((shape >> 16) as i32 & 15));
        }
        let powers = (-1074..1024).map(|e| 2f64.powf(e.into())).chain((-323..309).map(|e| 10f64.powf(e.into())));
        all.extend(powers.flat_map(|x| [x.next_down(), x, x.next_up()]));
        all.iter().enumerate().map(|(i, &x)| if i % 5 == 4 { -x } else { x }).chain([-0.0, f64::NEG_INFINITY]).collect()
    }

    #[test]
    fn shortest_notations_equal_std() {
        for x in samples() {
            assert_shortest(x);
            assert_shortest(x as f32);
        }
    }

    #[test]
    fn a_tie_goes_up_except_in_json() {
        let tie = 2f64.powi(-25);
        assert_eq!(text(|out| write_debug(tie, out)), "2.9802322387695313e-8");
        assert_eq!(text(|out| write_json(tie, out)), "2.9802322387695312e-8");
    }

    #[test]
    fn json_notation_equals_serde_json() {
        for x in samples() {
            assert_eq!(text(|out| write_json(x, out)), serde_json::to_string(&x).unwrap());
        }
    }

    #[test]
    fn fixed_equals_std() {
        let halves = (0..2048).flat_map(|n| (0..12).map(move |precision| (f64::from(n) / 1024.0, precision)));
        for (x, precision) in samples().into_iter().zip((0..23).cycle()).chain(halves).chain([(0.1, MAX_PRECISION)]) {
            assert_eq!(text(|out| write_fixed(x, precision, out)), format!("{x:.precision$}"));
        }
    }
}
