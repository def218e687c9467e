//! The shortest digits of a float of ordinary size, from one exact product.
//!
//! Let `x = m / 2^e`, and let `q` be such that `unit = 10^q / 2^e`, a last place of `x * 10^q`, lies between a tenth and
//! one. Whatever is within half a unit of `x * 10^q` reads back as `x`. At most one whole number is, and that is the
//! shortest form; if none is, the nearest tenth is. For `e` from 1 to 89 the unit is exact in 63 binary places, so
//! nothing is estimated. An end of the interval is an odd multiple of half a unit, and so is never a whole number.

use std::hint::select_unpredictable;

use super::append::{ASCII_ZEROS, EIGHT_DIGITS, Spare, append, eight_digits};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Notation {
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
    const DIGITS: usize;
    /// How many fewer a tenth of the least has.
    const MOST_MISSING: usize;

    /// Whether the sign is set, and the other bits.
    fn split(self) -> (bool, u64);
}

impl Binary for f32 {
    const PRECISION: u32 = f32::MANTISSA_DIGITS;
    const WHOLE_EXPONENT: u64 = 150;
    const DIGITS: usize = 8;
    const MOST_MISSING: usize = 2;

    #[inline(always)]
    fn split(self) -> (bool, u64) {
        (self.is_sign_negative(), self.abs().to_bits().into())
    }
}

impl Binary for f64 {
    const PRECISION: u32 = f64::MANTISSA_DIGITS;
    const WHOLE_EXPONENT: u64 = 1075;
    const DIGITS: usize = 16;
    const MOST_MISSING: usize = 1;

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

/// The most bytes that [`put`] touches.
pub(crate) const ROOM: usize = 48;

/// A number of just `DIGITS` digits, and then one more.
struct Digits {
    leading: u64,
    last: u64,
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
    let (rest, goes_up) = fraction.overflowing_add(unit / 2);
    let tenths = u128::from(fraction) * 10 + (1 << 63);
    let tenth = (tenths >> 64) as u64 & !u64::from(ties_to_even && tenths as u64 == 0);
    let mut leading = whole + u64::from(goes_up);
    let mut last = select_unpredictable(rest < unit, 0, tenth);
    let mut point = F::DIGITS as isize - decimals(e) as isize;
    for _ in 0..F::MOST_MISSING {
        let is_short = leading < 10u64.pow(F::DIGITS as u32 - 1);
        leading = select_unpredictable(is_short, leading * 10 + last, leading);
        last = select_unpredictable(is_short, 0, last);
        point -= isize::from(is_short);
    }
    Some(Digits { leading, last, point })
}

/// For each count, a mask of so many bytes.
static MASKS: [u128; 17] = {
    let mut masks = [u128::MAX; 17];
    let mut count = 0;
    while count < 16 {
        masks[count] = (1 << (8 * count)) - 1;
        count += 1;
    }
    masks
};

impl Digits {
    /// Puts the number at `at`, and gives its end. A whole number ends in `.0` if it `has_point`.
    #[inline(always)]
    fn put<F: Binary>(&self, spare: &mut Spare, at: usize, has_point: bool) -> usize {
        const ZEROS: u128 = (ASCII_ZEROS as u128) << 64 | ASCII_ZEROS as u128;
        // A byte a digit, with the first in the lowest.
        let digits = match F::DIGITS {
            8 => eight_digits(self.leading as u32).into(),
            _ => {
                let (high, low) = (self.leading / EIGHT_DIGITS, self.leading % EIGHT_DIGITS);
                u128::from(eight_digits(high as u32)) | u128::from(eight_digits(low as u32)) << 64
            }
        };
        // The digits after the point move up a place to make room for it, which pushes one out.
        let (before, start) = (self.point.clamp(0, 16) as usize, at + (1 - self.point).clamp(0, 14) as usize);
        let parted = (digits & MASKS[before]) | (digits << 8 & !MASKS[before]);
        let pushed_out = (digits >> (8 * (F::DIGITS - 1))) as u16 | (self.last as u16) << 8;
        let point = at + before.max(1);
        spare.put(at, ZEROS.to_le_bytes());
        match F::DIGITS {
            8 => spare.put(start, (parted as u64 | ASCII_ZEROS).to_le_bytes()),
            _ => spare.put(start, (parted | ZEROS).to_le_bytes()),
        }
        spare.put(start + F::DIGITS, (pushed_out | ASCII_ZEROS as u16).to_le_bytes());
        spare.put(point, [b'.']);

        let count = select_unpredictable(self.last == 0, (digits | 1).ilog2() as usize / 8 + 1, F::DIGITS + 1);
        let end = start + 1 + count;
        if has_point { end.max(point + 2) } else { select_unpredictable(count <= before, point, end) }
    }
}

/// Puts `x` as ASCII and gives its length, if it is of ordinary size.
#[inline(always)]
pub(super) fn put<F: Binary>(x: F, notation: Notation, spare: &mut Spare) -> Option<usize> {
    let (is_negative, bits) = x.split();
    let digits = digits::<F>(bits, notation == Notation::Json)?;
    let exponent = digits.point - 1;
    let least_positional = match notation {
        Notation::Debug => -4,
        Notation::Json => -5,
        // One block holds no more zeros.
        Notation::Plain => -14,
    };
    spare.put(0, [b'-']);
    if exponent >= least_positional {
        return Some(digits.put::<F>(spare, is_negative.into(), notation != Notation::Plain));
    }
    if notation == Notation::Plain {
        return None;
    }
    let end = Digits { point: 1, ..digits }.put::<F>(spare, is_negative.into(), false);
    let (tens, ones) = (b'0' + (-exponent / 10) as u8, b'0' + (-exponent % 10) as u8);
    spare.put(end, [b'e', b'-', if tens == b'0' { ones } else { tens }, ones]);
    Some(end + if tens == b'0' { 3 } else { 4 })
}

/// Appends `x`, or gives `false` if it is not of ordinary size.
#[inline(always)]
pub(super) fn write<F: Binary>(x: F, notation: Notation, out: &mut String) -> bool {
    let start = out.len();
    // SAFETY: all that is put is ASCII, and it leaves no gap before its end.
    unsafe {
        append(
            out,
            ROOM,
            #[inline(always)]
            |spare| put(x, notation, spare).unwrap_or(0),
        )
    }
    out.len() > start
}
