//! The shortest digits of a float of ordinary size, from one exact product.
//!
//! Let `x = m / 2^e`, and let `q` be such that `unit = 10^q / 2^e`, a last place of `x * 10^q`, lies between a tenth and
//! 1. Whatever is within half a unit of `x * 10^q` reads back as `x`. At most one whole number is, and that is the
//! shortest form; if none is, the nearest tenth is. For `e` from 1 to 89 the unit is exact in 63 binary places, so
//! nothing is estimated. An end of the interval is an odd multiple of half a unit, and so is never a whole number.

use std::hint::select_unpredictable;

use super::append::{ASCII_ZEROS, EIGHT_DIGITS, Spare, append, eight_digits};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    Debug,
    Plain,
    Json,
}

/// `f32` or `f64`.
pub(crate) trait Binary: Copy {
    /// Bits in the significand, the implicit one included.
    const PRECISION: u32;
    /// The biased exponent at which a last place is 1.
    const WHOLE_EXPONENT: u64;
    /// Enough digits for any significand.
    const DIGITS: isize;

    /// Whether the sign is set, and the other bits.
    fn split(self) -> (bool, u64);
}

impl Binary for f32 {
    const PRECISION: u32 = f32::MANTISSA_DIGITS;
    const WHOLE_EXPONENT: u64 = 150;
    const DIGITS: isize = 8;

    #[inline(always)]
    fn split(self) -> (bool, u64) {
        (self.is_sign_negative(), self.abs().to_bits().into())
    }
}

impl Binary for f64 {
    const PRECISION: u32 = f64::MANTISSA_DIGITS;
    const WHOLE_EXPONENT: u64 = 1075;
    const DIGITS: isize = 16;

    #[inline(always)]
    fn split(self) -> (bool, u64) {
        (self.is_sign_negative(), self.abs().to_bits())
    }
}

/// `q`, which is `e * log10(2)` rounded down.
const fn decimals(e: u64) -> u64 {
    (e * 1233) >> 12
}

/// The unit for each `e` from 1 on, in 64 binary places.
static UNITS: [u64; 89] = {
    let mut units = [0; 89];
    let mut e = 1;
    while e <= units.len() as u64 {
        units[e as usize - 1] = 5u64.pow(decimals(e) as u32) << (64 - (e - decimals(e)));
        e += 1;
    }
    units
};

/// Sixteen or eight digits, a byte each with the first in the lowest, and then one more.
struct Digits {
    whole: u128,
    tenth: u8,
    /// How many of them stand before the point. It is below 0 if zeros stand between the point and them.
    point: isize,
}

#[inline(always)]
fn digits<F: Binary>(bits: u64, ties_to_even: bool) -> Option<Digits> {
    let implicit = 1 << (F::PRECISION - 1);
    let (m, e) = (bits % implicit + implicit, F::WHOLE_EXPONENT.wrapping_sub(bits / implicit));
    let unit = *UNITS.get(usize::try_from(e.wrapping_sub(1)).ok()?)?;
    let product = u128::from(m) * u128::from(unit);
    let (whole, fraction) = ((product >> 64) as u64, product as u64);
    // The float below a power of two is only half a place away.
    if m == implicit && fraction != 0 {
        return None;
    }
    let (goes_down, goes_up) = (fraction < unit / 2, fraction.overflowing_add(unit / 2).1);
    let tenths = u128::from(fraction) * 10 + (1 << 63);
    let tenth = (tenths >> 64) as u8 & !u8::from(ties_to_even && tenths as u64 == 0);
    let whole = whole + u64::from(goes_up);
    let whole = match F::DIGITS {
        8 => eight_digits(whole as u32).into(),
        _ => {
            let [high, low] = [whole / EIGHT_DIGITS, whole % EIGHT_DIGITS].map(|half| eight_digits(half as u32));
            u128::from(high) | u128::from(low) << 64
        }
    };
    let tenth = select_unpredictable(goes_down | goes_up, 0, tenth);
    Some(Digits { whole, tenth, point: F::DIGITS - decimals(e) as isize })
}

impl Digits {
    /// Only two can be zeros, since a significand times a tenth is that long.
    #[inline(always)]
    fn leading_zeros(&self) -> isize {
        ((self.whole as u64).trailing_zeros() / 8) as isize
    }

    /// Puts the number at `at`, and gives its end. A whole number ends in `.0` if it `has_point`.
    #[inline(always)]
    fn put<F: Binary>(&self, spare: &mut Spare, at: usize, has_point: bool) -> usize {
        const ZEROS: u128 = (ASCII_ZEROS as u128) << 64 | ASCII_ZEROS as u128;
        let from = |place: isize| match F::DIGITS {
            8 => (self.whole as u64 | ASCII_ZEROS).wrapping_shr(8 * place as u32).into(),
            _ => (self.whole | ZEROS).wrapping_shr(8 * place as u32),
        };
        let before = self.point - self.leading_zeros();
        let point = at + before.max(1) as usize;
        // What is put too far is covered by what is put next.
        spare.put(at, select_unpredictable(before > 0, from(self.leading_zeros()), ZEROS).to_le_bytes());
        spare.put(point + 1 + (-self.point).max(0) as usize, from(self.point.max(0)).to_le_bytes());
        spare.put(point + 1 + (F::DIGITS - self.point) as usize, [b'0' + self.tenth]);
        spare.put(point, [b'.']);

        let end_of_whole = 16 - (self.whole.leading_zeros() / 8) as isize;
        let decimals = select_unpredictable(self.tenth == 0, end_of_whole, F::DIGITS + 1) - self.point;
        if decimals <= 0 && !has_point { point } else { point + 1 + decimals.max(1) as usize }
    }
}

/// Appends `x`, or gives `false` if it is not of ordinary size.
#[inline(always)]
pub(super) fn write<F: Binary>(x: F, notation: Notation, out: &mut String) -> bool {
    let (is_negative, bits) = x.split();
    let Some(mut digits) = digits::<F>(bits, notation == Notation::Json) else { return false };
    let exponent = digits.point - digits.leading_zeros() - 1;
    let is_positional = match notation {
        Notation::Debug => exponent >= -4,
        Notation::Json => exponent >= -5,
        // One block holds no more zeros.
        Notation::Plain if exponent < -14 => return false,
        Notation::Plain => true,
    };
    if !is_positional {
        digits.point -= exponent;
    }
    // SAFETY: all that is put is ASCII, and `Digits::put` leaves no gap before the end that it gives.
    unsafe {
        append(out, 48, |spare| {
            spare.put(0, [b'-']);
            digits.put::<F>(spare, is_negative.into(), is_positional && notation != Notation::Plain)
        });
    }
    if !is_positional {
        write_exponent(exponent, out);
    }
    true
}

fn write_exponent(exponent: isize, out: &mut String) {
    out.push('e');
    super::append::write_signed(exponent as i64, out);
}
