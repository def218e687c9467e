//! The arithmetic that Rust's numbers and micro-ops share, so that a draw's formula is written once for its body and
//! its expansion. Each operation is exact or correctly rounded, so both give the same bits on every machine.

use std::hint::select_unpredictable;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use super::words::{further, further_inline};
use crate::codegen::micro::{Float, Int};

/// A `u64` whose arithmetic wraps, as that of [`Int`] does.
#[derive(Clone, Copy)]
pub(super) struct Wrapped(pub u64);

macro_rules! wrapping {
    ($($name:ident $method:ident |$a:ident, $b:ident| $value:expr,)*) => {$(
        impl $name<u64> for Wrapped {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: u64) -> Self {
                let $a = self.0;
                Self($value)
            }
        }

        impl $name for Wrapped {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.$method(other.0)
            }
        }
    )*};
}

wrapping! {
    Add add |a, b| a.wrapping_add(b),
    Sub sub |a, b| a.wrapping_sub(b),
    Mul mul |a, b| a.wrapping_mul(b),
    BitAnd bitand |a, b| a & b,
    BitOr bitor |a, b| a | b,
    BitXor bitxor |a, b| a ^ b,
    Shl shl |a, b| a.wrapping_shl(b as u32),
    Shr shr |a, b| a.wrapping_shr(b as u32),
}

/// Declares a trait, with each method's meaning for Rust's number and then for micro-ops.
macro_rules! shared {
    (
        $(#[$doc:meta])* $name:ident: [$($bounds:tt)*] for $plain:ty, $inline:ty;
        type $other:ident: [$($other_bounds:tt)*] = $other_plain:ty, $other_inline:ty;
        $($(#[$method_doc:meta])*
        fn $method:ident($this:ident $(, $operand:ident: $type:ty)*) -> $result:ty = $in_rust:expr, $in_ops:expr;)*
    ) => {
        $(#[$doc])*
        pub(super) trait $name: Copy + $($bounds)* {
            type $other: $($other_bounds)*;
            $($(#[$method_doc])* fn $method($this $(, $operand: $type)*) -> $result;)*
        }

        impl $name for $plain {
            type $other = $other_plain;
            $(#[inline(always)] fn $method($this $(, $operand: $type)*) -> $result { $in_rust })*
        }

        impl<'b> $name for $inline {
            type $other = $other_inline;
            $(fn $method($this $(, $operand: $type)*) -> $result { $in_ops })*
        }
    };
}

pub(super) trait RingOps<T>: Add<T, Output = Self> + Sub<T, Output = Self> + Mul<T, Output = Self> {}

impl<T, N: Add<T, Output = N> + Sub<T, Output = N> + Mul<T, Output = N>> RingOps<T> for N {}

pub(super) trait BitOps<T>:
    BitAnd<T, Output = Self> + BitOr<T, Output = Self> + BitXor<T, Output = Self>
{
}

impl<T, N: BitAnd<T, Output = N> + BitOr<T, Output = N> + BitXor<T, Output = N>> BitOps<T> for N {}

pub(super) trait ShiftOps<T>: Shl<T, Output = Self> + Shr<T, Output = Self> {}

impl<T, N: Shl<T, Output = N> + Shr<T, Output = N>> ShiftOps<T> for N {}

shared! {
    /// A word. A comparison gives 1 or 0.
    AnyWord: [RingOps<Self> + RingOps<u64> + BitOps<Self> + BitOps<u64> + ShiftOps<Self> + ShiftOps<u64>]
        for Wrapped, Int<'b>;
    type Float: [AnyFloat<Word = Self>] = f64, Float<'b>;

    /// A constant of the same kind.
    fn word(self, word: u64) -> Self = Wrapped(word), self.constant(word);
    /// False only if it is at most `bound`, so that work can be left out.
    fn may_exceed(self, bound: u64) -> bool = self.0 > bound, self.greatest() > bound;
    fn below(self, other: Self) -> Self = Wrapped((self.0 < other.0).into()), self.lt(other);
    fn is_zero(self) -> Self = Wrapped((self.0 == 0).into()), self.eq(0);
    fn lesser(self, other: Self) -> Self = Wrapped(self.0.min(other.0)), self.min(other);
    fn greater(self, other: Self) -> Self = Wrapped(self.0.max(other.0)), self.max(other);
    fn choose(self, yes: Self, no: Self) -> Self = select_unpredictable(self.0 != 0, yes, no), self.select(yes, no);
    fn choose_float(self, yes: Self::Float, no: Self::Float) -> Self::Float =
        select_unpredictable(self.0 != 0, yes, no), self.select_float(yes, no);
    fn high_product(self, other: Self) -> Self =
        Wrapped(((u128::from(self.0) * u128::from(other.0)) >> 64) as u64), self.mul_high(other);
    /// Those of `self | 1`.
    fn zeros_above(self) -> Self = Wrapped((self.0 | 1).leading_zeros().into()), self.leading_zeros();
    fn nearest_float(self) -> Self::Float = self.0 as f64, self.to_float();
    fn float_of_bits(self) -> Self::Float = f64::from_bits(self.0), self.bits_as_float();
    fn further(self, index: u64) -> Self = Wrapped(further(self.0, index)), further_inline(self, index);
}

shared! {
    /// An `f64`.
    AnyFloat: [RingOps<Self> + RingOps<f64> + Div<Output = Self>] for f64, Float<'b>;
    type Word: [AnyWord<Float = Self>] = Wrapped, Int<'b>;

    /// A constant of the same kind.
    fn float(self, float: f64) -> Self = float, self.constant(float);
    fn is_below(self, other: Self) -> Self::Word = Wrapped((self < other).into()), self.lt(other);
    fn root(self) -> Self = self.sqrt(), self.sqrt();
    /// As `as u64`.
    fn truncated(self) -> Self::Word = Wrapped(self as u64), self.to_unsigned();
    fn word_of_bits(self) -> Self::Word = Wrapped(self.to_bits()), self.bits();
}

#[inline(always)]
pub(super) fn at_most<F: AnyFloat>(x: F, greatest: f64) -> F {
    x.float(greatest).is_below(x).choose_float(x.float(greatest), x)
}

#[inline(always)]
pub(super) fn at_least<F: AnyFloat>(x: F, least: f64) -> F {
    x.is_below(x.float(least)).choose_float(x.float(least), x)
}

/// The whole number that is nearest to a float below 2^51 in size: in two's complement, and as a float.
#[inline(always)]
pub(super) fn nearest_whole<F: AnyFloat>(x: F) -> (F::Word, F) {
    // The sum has no bits for a fraction.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let shifted = x + SHIFTER;
    (shifted.word_of_bits() - SHIFTER.to_bits(), shifted - SHIFTER)
}

/// One of the 2^53 even steps from 0 up to, but not including, 1.
#[inline(always)]
pub(super) fn share<W: AnyWord>(word: W) -> W::Float {
    (word >> 11).nearest_float() * (1.0 / (1u64 << 53) as f64)
}

/// A float from 2^-64 to 1, whose small values keep all the word's bits but the lowest. A tail is made of those.
#[inline(always)]
pub(super) fn tail_share<W: AnyWord>(word: W) -> W::Float {
    (word | 1).nearest_float() * (0.5 / (1u64 << 63) as f64)
}
