//! Conversions among the numeric types and `bool`.

use half::f16;

use crate::nodes::Carries;
pub(super) use crate::nodes::conversion::{IntegerType, width};
use crate::nodes::library::nan::narrow;
use crate::value::{PortType, ValueRef};

/// When a float is held to an integer type's range.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Check {
    /// After truncating, so that -0.9 is a `u8`.
    Truncated,
    /// The same, with the greatest value first rounded to `f32`.
    TruncatedSingle,
    BeforeTruncating,
}

impl Check {
    pub fn between(from: PortType, to: PortType) -> Self {
        use PortType::*;
        match (from, to) {
            (F64, _) => Self::Truncated,
            (F32, U32 | U64 | I32 | I64) => Self::TruncatedSingle,
            _ => Self::BeforeTruncating,
        }
    }
}

impl IntegerType {
    /// The least and the greatest float that convert.
    #[inline]
    pub(super) fn float_range(self, check: Check) -> (f64, f64) {
        let power = f64::from_bits(u64::from(1023 + self.bits) << 52);
        let (least, greatest) = (if self.signed { -power } else { 0.0 }, power - 1.0);
        let greatest = match check {
            Check::BeforeTruncating => return (least, greatest),
            Check::Truncated => greatest,
            Check::TruncatedSingle => (greatest as f32).into(),
        };
        ((least - 1.0).next_up().min(least), (greatest + 1.0).next_down().max(greatest))
    }

    /// The value whose two's complement is `bits`.
    #[inline]
    pub fn value(self, bits: u128) -> ValueRef<'static> {
        match (self.signed, self.bits > 64) {
            (false, false) => ValueRef::U64(bits as u64),
            (true, false) => ValueRef::I64(bits as i64),
            (false, true) => ValueRef::U128(bits),
            (true, true) => ValueRef::I128(bits as i128),
        }
    }
}

pub(super) const OUT_OF_RANGE: &str = "the number is outside the range of the target type";

/// A number of any type. A `bool` is 1 or 0, and an `f16` or `f32` is widened, which is exact.
#[derive(Clone, Copy)]
pub(in crate::nodes::library) enum Number {
    Unsigned(u64),
    Signed(i64),
    WideUnsigned(u128),
    WideSigned(i128),
    Float(f64),
}

macro_rules! cast {
    ($number:expr, $to:ty) => {
        match $number {
            Number::Unsigned(n) => n as $to,
            Number::Signed(n) => n as $to,
            Number::WideUnsigned(n) => n as $to,
            Number::WideSigned(n) => n as $to,
            Number::Float(x) => x as $to,
        }
    };
}

/// The word that a slot holds for a value of up to 64 bits.
#[inline]
pub(super) fn word_of(value: ValueRef) -> u64 {
    match value {
        ValueRef::U64(word) => word,
        ValueRef::I64(word) => word as u64,
        ValueRef::F64(x) => x.to_bits(),
        ValueRef::Bool(truth) => truth.into(),
        _ => 0,
    }
}

impl Number {
    /// The number whose slot, of a type of up to 64 bits, holds `word`.
    #[inline]
    pub fn from_word(word: u64, port: PortType) -> Self {
        match port {
            PortType::F16 => Self::Float(f16::from_bits(word as u16).to_f32().into()),
            PortType::F32 => Self::Float(f32::from_bits(word as u32).into()),
            PortType::F64 => Self::Float(f64::from_bits(word)),
            PortType::I8 | PortType::I16 | PortType::I32 | PortType::I64 => Self::Signed(word as i64),
            _ => Self::Unsigned(word),
        }
    }

    /// The number on a wire of a numeric or boolean type.
    #[inline]
    pub fn read(value: ValueRef, port: PortType) -> Self {
        match value {
            ValueRef::U128(n) => Self::WideUnsigned(n),
            ValueRef::I128(n) => Self::WideSigned(n),
            _ => Self::from_word(word_of(value), port),
        }
    }

    /// The same number in 64 bits if it fits, where converting it to a float is one instruction.
    #[inline]
    pub fn narrowed(self) -> Self {
        match self {
            Self::WideUnsigned(n) => n.try_into().map_or(self, Self::Unsigned),
            Self::WideSigned(n) => n.try_into().map_or(self, Self::Signed),
            other => other,
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        cast!(self, f64)
    }

    /// An integer as whether it is negative, and its magnitude.
    #[inline]
    pub fn sign_and_magnitude(self) -> Option<(bool, u128)> {
        match self {
            Self::Unsigned(n) => Some((false, n.into())),
            Self::Signed(n) => Some((n < 0, n.unsigned_abs().into())),
            Self::WideUnsigned(n) => Some((false, n)),
            Self::WideSigned(n) => Some((n < 0, n.unsigned_abs())),
            Self::Float(_) => None,
        }
    }

    #[inline]
    fn to_f32(self) -> f32 {
        if let Self::Float(x) = self { narrow(x) } else { cast!(self, f32) }
    }

    /// The bits of a narrow float, unless only the narrowing made it infinite.
    #[inline]
    fn unless_overflowed(self, is_infinite: bool, bits: u64) -> Result<ValueRef<'static>, &'static str> {
        if is_infinite && self.to_f64().is_finite() { Err(OUT_OF_RANGE) } else { Ok(ValueRef::U64(bits)) }
    }

    /// The number as a value of the numeric or boolean type `to`.
    #[inline(always)]
    pub(super) fn convert(self, to: PortType, check: Check) -> Result<ValueRef<'static>, &'static str> {
        Ok(match (IntegerType::of(to), to) {
            (Some(integer), _) => integer.value(self.to_integer(integer, check).ok_or(OUT_OF_RANGE)?),
            (_, PortType::F16) => {
                let half = half_of(self.to_f32());
                self.unless_overflowed(half.is_infinite(), half.to_bits().into())?
            }
            (_, PortType::F32) => {
                self.unless_overflowed(self.to_f32().is_infinite(), self.to_f32().to_bits().into())?
            }
            (_, PortType::Bool) => ValueRef::Bool(cast!(self, f64).abs() > 0.0),
            _ => ValueRef::F64(cast!(self, f64)),
        })
    }

    #[inline(always)]
    pub(super) fn to_integer(self, to: IntegerType, check: Check) -> Option<u128> {
        let unsigned = |n: u128| (n <= to.greatest()).then_some(n);
        // Neither this nor the floats below branch on the sign, which data often has at random.
        let greatest_signed = to.greatest().min(i128::MAX as u128) as i128;
        let signed = |n: i128| ((n >= to.least()) & (n <= greatest_signed)).then_some(n as u128);
        match self {
            Self::Unsigned(n) => unsigned(n.into()),
            Self::Signed(n) => signed(n.into()),
            Self::WideUnsigned(n) => unsigned(n),
            Self::WideSigned(n) => signed(n),
            Self::Float(x) => {
                let (least, greatest) = to.float_range(check);
                ((x >= least) & (x <= greatest)).then(|| match to.bits {
                    ..64 => (x as i64).min(to.greatest() as i64) as u128,
                    64 => (x as u64).into(),
                    // Converting to 128 bits is a call, which most floats can do without.
                    _ if x.abs() < i64::MAX as f64 => x as i64 as u128,
                    _ if to.signed => x as i128 as u128,
                    _ => x as u128,
                })
            }
        }
    }
}

/// Whether every number that the wire can carry is in the range of the numeric type `to`.
pub(in crate::nodes::library) fn always_fits(wire: Carries, to: PortType) -> bool {
    match (IntegerType::of(to), wire.integers()) {
        (Some(target), Some((low, high))) => low >= target.least() && high.max(0) as u128 <= target.greatest(),
        (Some(target), None) => {
            let (least, greatest) = target.float_range(Check::Truncated);
            wire.is_within(least, greatest)
        }
        (None, _) if to == PortType::F16 => wire.is_within(half::f16::MIN.into(), half::f16::MAX.into()),
        (None, _) if to == PortType::F32 => {
            wire.port() == PortType::F16 || wire.is_within(f32::MIN.into(), f32::MAX.into())
        }
        (None, _) => false,
    }
}

/// Out of line, since it asks which instructions the processor has.
#[inline(never)]
fn half_of(single: f32) -> f16 {
    f16::from_f32(single)
}
