//! What the results of arithmetic carry.

use super::{Bounds, Carries, Kind};
use crate::value::PortType;

/// The least word of the form 2^n - 1 that is at least `word`.
fn ones_over(word: u64) -> u64 {
    u64::MAX.checked_shr(word.leading_zeros()).unwrap_or(0)
}

/// The arithmetic of `u64`, which wraps.
impl Carries {
    /// A `u64` that wraps if it leaves its type.
    fn wrapping(low: i128, high: i128) -> Self {
        if low < 0 || high > u64::MAX.into() {
            Self::unknown(PortType::U64)
        } else {
            Self::unsigned(low as u64, high as u64)
        }
    }

    /// A hash stays one when anything is added or mixed in, and a counter when a constant is added.
    fn mixed_with(self, other: Self) -> Kind {
        match (self.kind, other.kind) {
            _ if self.is_hash() || other.is_hash() => Kind::Hash,
            (Kind::Counter, _) if other.exact().is_some() => Kind::Counter,
            (_, Kind::Counter) if self.exact().is_some() => Kind::Counter,
            _ => Kind::Plain,
        }
    }

    fn combined_bits_with(self, other: Self) -> Kind {
        match self.kind {
            Kind::Truth | Kind::Chance if other.kind == self.kind => self.kind,
            _ if self.is_hash() || other.is_hash() => Kind::Hash,
            _ => Kind::Plain,
        }
    }

    fn if_counter(self) -> Kind {
        if self.kind == Kind::Counter { Kind::Counter } else { Kind::Plain }
    }

    fn wide(self) -> (i128, i128) {
        (self.words().0.into(), self.words().1.into())
    }

    pub(in crate::nodes) fn plus(self, other: Self) -> Self {
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        Self::wrapping(a + c, b + d).of_kind(self.mixed_with(other)).usually(self.usual.saturating_add(other.usual))
    }

    pub(in crate::nodes) fn minus(self, other: Self) -> Self {
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        Self::wrapping(a - d, b - c).of_kind(self.mixed_with(other)).usually(self.usual.max(other.usual))
    }

    /// The same judgements, with the bounds of a sum that fails below zero.
    pub(in crate::nodes) fn summing_to(self, low: i128, high: i128) -> Self {
        Self::wrapping(low.max(0), high.max(0)).of_kind(self.kind).usually(self.usual)
    }

    pub(in crate::nodes) fn times(self, other: Self) -> Self {
        // A product with a long odd constant is itself a multiplicative hash.
        let scatters = |factor: Self| factor.is_hash() || factor.exact().is_some_and(|k| k >> 60 > 0 && k % 2 == 1);
        let kind = if scatters(self) || scatters(other) { Kind::Hash } else { Kind::Plain };
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        let product = Self::wrapping(a.saturating_mul(c), b.saturating_mul(d));
        product.of_kind(kind).usually(self.usual.saturating_mul(other.usual))
    }

    pub(in crate::nodes) fn over(self, divisor: Self) -> Self {
        let ((a, b), (c, d)) = (self.words(), divisor.words());
        Self::unsigned(a / d.max(1), b / c.max(1)).of_kind(self.if_counter()).usually(self.usual / c.max(1))
    }

    pub(in crate::nodes) fn modulo(self, divisor: Self) -> Self {
        let ((a, b), (c, d)) = (self.words(), divisor.words());
        let rest = match a.checked_rem(c) {
            Some(rest) if a == b && c == d => Self::unsigned(rest, rest),
            _ => Self::unsigned(0, b.min(d.saturating_sub(1))),
        };
        rest.of_kind(self.if_counter()).usually(self.usual.min(divisor.usual))
    }

    pub(in crate::nodes) fn and(self, other: Self) -> Self {
        let keeps_width = |mask: Self| mask.is_hash() || mask.exact().is_some();
        let kind = match self.combined_bits_with(other) {
            Kind::Hash if !(keeps_width(self) && keeps_width(other)) => Kind::Plain,
            kind => kind,
        };
        Self::unsigned(0, self.greatest().min(other.greatest())).of_kind(kind).usually(self.usual.min(other.usual))
    }

    pub(in crate::nodes) fn or(self, other: Self) -> Self {
        let mixed = self.xor(other);
        Self { bounds: Bounds::Unsigned(self.words().0.max(other.words().0), mixed.greatest()), ..mixed }
    }

    pub(in crate::nodes) fn xor(self, other: Self) -> Self {
        let mixed = Self::unsigned(0, ones_over(self.greatest() | other.greatest()));
        mixed.of_kind(self.combined_bits_with(other)).usually(ones_over(self.usual | other.usual))
    }

    pub(in crate::nodes) fn flipped(self) -> Self {
        let kind = if self.is_hash() { Kind::Hash } else { Kind::Plain };
        Self::unsigned(!self.words().1, !self.words().0).of_kind(kind)
    }

    /// The power of two that a shift by this count multiplies or divides by.
    fn as_power(self) -> Self {
        match self.words() {
            (low, high @ ..64) => Self::unsigned(1 << low, 1 << high),
            _ => Self::unsigned(1, 1 << 63),
        }
    }

    pub(in crate::nodes) fn shifted_left(self, count: Self) -> Self {
        self.times(count.as_power())
    }

    pub(in crate::nodes) fn shifted_right(self, count: Self) -> Self {
        self.over(count.as_power())
    }

    pub(in crate::nodes) fn interleaved(self, other: Self) -> Self {
        let spread = |greatest: u64| u64::MAX.checked_shr(2 * greatest.leading_zeros().saturating_sub(32)).unwrap_or(0);
        let kind = if self.is_hash() && other.is_hash() { Kind::Hash } else { Kind::Plain };
        let word = Self::unsigned(0, spread(self.greatest() | other.greatest()));
        word.of_kind(kind).usually(spread(self.usual | other.usual))
    }

    pub(in crate::nodes) fn least_of(self, other: Self) -> Self {
        let ((a, b), (c, d)) = (self.words(), other.words());
        let kind = if self.is_hash() && other.is_hash() { Kind::Hash } else { Kind::Plain };
        Self::unsigned(a.min(c), b.min(d)).of_kind(kind).usually(self.usual.min(other.usual))
    }

    pub(in crate::nodes) fn greatest_of(self, other: Self) -> Self {
        let either = self.join(other);
        Self { bounds: Bounds::Unsigned(self.words().0.max(other.words().0), either.greatest()), ..either }
    }
}

/// The arithmetic of `f64`. Rounding is monotonic, so the results at the ends bound every other.
impl Carries {
    /// What a function gives that only rises or only falls, and is NaN nowhere unless it is at an end.
    pub(in crate::nodes) fn through(self, function: impl Fn(f64) -> f64) -> Self {
        match self.finite() {
            Some((low, high)) => Self::spanning([function(low), function(high)]),
            None => Self::unknown(PortType::F64),
        }
    }

    /// The same for a function of two floats.
    pub(in crate::nodes) fn with(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        match (self.finite(), other.finite()) {
            (Some((a, b)), Some((c, d))) => {
                Self::spanning([function(a, c), function(a, d), function(b, c), function(b, d)])
            }
            _ => Self::unknown(PortType::F64),
        }
    }
}
