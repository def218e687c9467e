//! Rewrites what vector units lack, in terms of what they have.

use super::bounds::Bounds;
use super::{Builder, FloatOp, Id, Instruction, Int, IntOp, Op, RegClass, UnaryOp, Vectors};

const LOW_HALF: u64 = u32::MAX as u64;
/// Adding this to a whole float below 2^51 in magnitude leaves the number in the low bits.
const SHIFTER: f64 = (3u64 << 51) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// Below this a dividend is exact as a float, and so is the whole part of any quotient of it.
const SMALL_DIVIDEND: u64 = 1 << 50;

/// Whether lanes divide a word of at most `greatest` faster than a row at a time does, by a divisor that varies.
#[cfg(feature = "jit")]
pub(super) fn divides(vectors: Vectors, greatest: u64) -> bool {
    vectors != Vectors::Avx2 || greatest < SMALL_DIVIDEND
}

impl Builder {
    pub(super) fn wide_int(&self, op: IntOp, a: Id, b: Id) -> Option<Id> {
        let vectors = self.vectors.get()?;
        let avx2 = vectors == Vectors::Avx2;
        let (x, y) = (self.as_int(a), self.as_int(b));
        let product = |a: Int, b: Int| {
            let b = b.known().map_or(b.id, |word| self.word(word & LOW_HALF));
            self.as_int(self.int_op(IntOp::MulLow32, self.without_low_mask(a.id), self.without_low_mask(b)))
        };
        let result = match (op, y.known()) {
            (IntOp::Mul, _) if x.greatest() | y.greatest() <= LOW_HALF => product(x, y),
            (IntOp::Div | IntOp::Rem, None) => self.by_floats(op, x, y),
            (IntOp::Mul, _) if vectors != Vectors::Avx512 => {
                ((product(x >> 32, y) + product(x, y >> 32)) << 32) + product(x, y)
            }
            (IntOp::MulHigh, _) => {
                let middle = product(x >> 32, y) + (product(x, y) >> 32);
                let carried = product(x, y >> 32) + (middle & LOW_HALF);
                product(x >> 32, y >> 32) + (middle >> 32) + (carried >> 32)
            }
            (IntOp::RotateLeft, Some(count)) if vectors != Vectors::Avx512 => x << count | x >> (64 - count),
            (IntOp::Sar, Some(count)) if avx2 => ((x >> count) ^ (1 << (63 - count))) - (1 << (63 - count)),
            // Vector shifts give 0 for a count above 63.
            (IntOp::Shl | IntOp::Shr, None) if y.greatest() > 63 => self.as_int(self.int_op(op, a, (y & 63).id)),
            _ => return None,
        };
        Some(self.limit(result.id, Bounds::of_int(op, x.greatest(), y.greatest(), y.known()).greatest()))
    }

    /// A word with the same low half, which is all that `MulLow32` reads.
    fn without_low_mask(&self, id: Id) -> Id {
        match self.instruction(id) {
            Instruction { op: Op::Int(IntOp::And), operands: [x, mask, ..], .. }
                if self.constant(mask) == Some(LOW_HALF) =>
            {
                x
            }
            _ => id,
        }
    }

    /// Divides by a word that is not 0, and not known at build.
    fn by_floats<'b>(&self, op: IntOp, x: Int<'b>, divisor: Int<'b>) -> Int<'b> {
        if x.greatest() < SMALL_DIVIDEND {
            let quotient = (x.to_float() / divisor.min(SMALL_DIVIDEND).to_float()).id;
            let quotient = self.as_float(self.assume(quotient, Bounds::Between(0.0, x.greatest() as f64))).to_signed();
            return if op == IntOp::Div { x.sibling(quotient.id) } else { x - x.sibling(quotient.id) * divisor };
        }
        // As in `wide_divide`, twice. The first estimate leaves under `x / 2^49 + divisor`, and so the second under
        // twice the divisor.
        let scale = (1.0 - 0.5f64.powi(50)) / divisor.to_float();
        let first = (x.to_float() * scale).to_unsigned();
        let left = x - first * divisor;
        let second = (left.to_float() * scale).to_signed();
        let left = left - second * divisor;
        if op == IntOp::Div { first + second + left.ge(divisor) } else { left.min(left - divisor) }
    }

    /// Each round splits every field in two, as the scalar templates do, but with a product for each field.
    fn wide_digits(&self, op: UnaryOp, number: Int) -> Id {
        let each_half = |word: u64| word << 32 | word;
        let each_quarter = |word: u64| each_half(word << 16 | word);
        let times = |op, a: Int, word: u64| self.as_int(self.int_with(op, a.id, word));
        let mut fours = self.as_int(number.id);
        if op == UnaryOp::EightDigits {
            // x / 10^4 = x * 109951163 >> 40, below 10^8
            let high = times(IntOp::MulLow32, fours, 109_951_163) >> 40;
            fours = high | (fours - times(IntOp::MulLow32, high, 10_000)) << 32;
        }
        // x / 100 = x * 5243 >> 19, below 10^4
        let high = (times(IntOp::MulHigh16, fours, each_half(5243)) >> 3) & each_half(0x7f);
        let twos = high | (fours - times(IntOp::MulLow16, high, each_half(100))) << 16;
        // x / 10 = x * 6554 >> 16, below 100
        let high = times(IntOp::MulHigh16, twos, each_quarter(6554));
        ((twos << 8) - times(IntOp::MulLow16, high, each_quarter((10 << 8) - 1))).id
    }

    /// A gather is slower than loading each lane by itself, which also gives the next entry for nothing.
    #[cfg(feature = "jit")]
    pub(super) fn lookup(&self, skip: u32, length: u32, class: RegClass, [table, index]: [Id; 2]) -> Id {
        let is_permuted = self.vectors.get() == Some(Vectors::Avx512) && (length <= 8 || length <= 16 && skip == 0);
        if self.vectors.get().is_none() || is_permuted {
            return self.value(Op::Lookup { skip, length }, class, &[table, index]);
        }
        let pairs = [false, true]
            .map(|odd| self.value(Op::LookupPairs { skip: skip & !1, odd }, RegClass::Int, &[table, index]));
        self.value(Op::Unpair { second: skip & 1 == 1 }, class, &pairs)
    }

    /// The place of a word's highest bit, if the bit below that is clear. No rounding can then reach the exponent.
    fn highest_bit<'b>(word: Int<'b>) -> Int<'b> {
        ((word.to_float().bits() >> 52) - 1023) & 63
    }

    /// `x - quotient * divisor`, which is at most `greatest`. If that fits 32 bits, so need the product.
    pub(super) fn what_is_left(&self, x: Id, quotient: Id, divisor: u64, greatest: u64) -> Id {
        let (x, quotient) = (self.as_int(x), self.as_int(quotient));
        let left = match quotient.greatest() > LOW_HALF && greatest.max(divisor) <= LOW_HALF {
            true => (x - self.as_int(self.int_with(IntOp::MulLow32, quotient.id, divisor))) & LOW_HALF,
            false => x - quotient * divisor,
        };
        self.limit(left.id, greatest)
    }

    /// `high * 2^32 + low` folds to 47 bits with the same remainder. Times `2^64 / divisor`, rounded up, that wraps to
    /// the fraction `remainder / divisor`, too great by under 2^-17.
    fn remainder_by_fraction(&self, x: Int, divisor: u64) -> Id {
        let x = self.as_int(x.id);
        let folded = if x.greatest() >> 47 == 0 { x } else { (x >> 32) * ((1 << 32) % divisor) + (x & LOW_HALF) };
        let fraction = (folded * (u64::MAX / divisor + 1)) >> 32;
        self.limit(((fraction * divisor + divisor) >> 32).id, divisor - 1)
    }

    /// With no high multiply, a float estimate is the cheapest quotient. It is made to fall short, by less than
    /// `x / 2^49 + divisor`, so that what is left is small and is divided exactly.
    pub(super) fn wide_divide(&self, op: IntOp, x: Id, divisor: u64) -> Option<Id> {
        let x = self.as_int(x);
        let vectors = self.vectors.get()?;
        match op {
            _ if x.greatest() >> 31 == 0 => return None,
            IntOp::Rem if divisor <= 1 << 14 => return Some(self.remainder_by_fraction(x, divisor)),
            _ if vectors != Vectors::Avx512 => return None,
            // The product is above the quotient by less than `x / divisor / 2^50`, which carries into no whole part.
            IntOp::Div if x.greatest() >> 49 == 0 => {
                let quotient = (x.to_float() * ((1.0 + 0.5f64.powi(51)) / divisor as f64)).to_unsigned();
                return Some(self.limit(quotient.id, x.greatest() / divisor));
            }
            _ if x.greatest() >> 49 == 0 => return None,
            _ => {}
        }
        let estimate = (x.to_float() * ((1.0 - 0.5f64.powi(50)) / divisor as f64)).to_unsigned();
        let shortfall = (x.greatest() >> 49) + 1;
        let left = self.as_int(self.what_is_left(x.id, estimate.id, divisor, divisor.saturating_add(shortfall)));
        let result = match op {
            IntOp::Div if shortfall < divisor => estimate + left.ge(divisor),
            IntOp::Div => estimate + left / divisor,
            _ if shortfall < divisor => left.min(left - divisor),
            _ => left % divisor,
        };
        Some(self.limit(result.id, Bounds::of_int(op, x.greatest(), divisor, Some(divisor)).greatest()))
    }

    /// AVX2 converts no 64-bit integer, so each half goes through a float's own low bits.
    pub(super) fn wide_unary(&self, op: UnaryOp, a: Id) -> Option<Id> {
        match (op, self.vectors.get()?) {
            (UnaryOp::FourDigits | UnaryOp::EightDigits, Vectors::Neon) => return None,
            (UnaryOp::FourDigits | UnaryOp::EightDigits, _) => return Some(self.wide_digits(op, self.as_int(a))),
            (UnaryOp::LeadingZeros, _) => {
                let word = self.as_int(a);
                return Some((Self::highest_bit(word & !(word >> 1)) ^ 63).id);
            }
            (UnaryOp::TrailingZeros, _) => return Some(Self::highest_bit(self.as_int(a) & (0 - self.as_int(a))).id),
            (_, Vectors::Avx2) => {}
            _ => return None,
        }
        let (int, float) = (self.as_int(a), self.as_float(a));
        let to_float = |small: Int| {
            let shifted = self.int_with(IntOp::Add, small.id, SHIFTER.to_bits());
            self.as_int(shifted).bits_as_float() - SHIFTER
        };
        let to_int = |whole: super::Float| (self.as_float(whole.id) + SHIFTER).bits() - SHIFTER.to_bits();
        let by_halves = |whole: super::Float| {
            let high = (self.as_float(whole.id) * TWO_TO_32.recip()).floor();
            (to_int(high) << 32) + to_int(self.as_float(self.float_op(FloatOp::Sub, whole.id, (high * TWO_TO_32).id)))
        };
        let result = match op {
            UnaryOp::SignedToFloat if int.greatest() >> 51 == 0 => to_float(int).id,
            UnaryOp::SignedToFloat if int.greatest() >> 63 == 0 => return self.wide_unary(UnaryOp::UnsignedToFloat, a),
            UnaryOp::SignedToFloat => (to_float(int.signed_shr(32)) * TWO_TO_32 + to_float(int & LOW_HALF)).id,
            // The halves are the low bits of 2^84 and of 2^52. Only the last sum is rounded.
            UnaryOp::UnsignedToFloat => {
                let (high, low) = (TWO_TO_52 * TWO_TO_32, TWO_TO_52);
                let upper = (int >> 32 | high.to_bits()).bits_as_float() - (high + low);
                (upper + (int & LOW_HALF | low.to_bits()).bits_as_float()).id
            }
            UnaryOp::FloatToSigned if float.bounds().is_some_and(|(low, high)| -low < 1e15 && high < 1e15) => {
                to_int(float.trunc()).id
            }
            UnaryOp::FloatToSigned => by_halves(float.trunc()).id,
            UnaryOp::FloatToUnsigned => {
                let inside = by_halves(float.gt(0.0).select_float(float, 0.0).trunc());
                float.ge(TWO_TO_32 * TWO_TO_32).select(u64::MAX, inside).id
            }
            _ => return None,
        };
        Some(self.assume(result, Bounds::of_unary(op, self.bounds(a))))
    }
}
