//! What is known at build about a value. It removes clamps and checks, shortens divisions and bounds text.
//!
//! Memory safety rests on this: a bound that is too small drops the clamp of a table's index, or reserves too little
//! room for digits. So each must hold for any operands within their own bounds, wanted or not. Checked mode tests them.

use super::{FloatOp, IntOp, UnaryOp};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Bounds {
    Unknown,
    /// A word that is at most this, read as unsigned.
    AtMost(u64),
    /// A finite float within these bounds.
    Between(f64, f64),
}

/// The least word of the form 2^n - 1 that is at least `word`.
fn ones_over(word: u64) -> u64 {
    u64::MAX.checked_shr(word.leading_zeros()).unwrap_or(0)
}

impl Bounds {
    pub fn greatest(self) -> u64 {
        if let Self::AtMost(greatest) = self { greatest } else { u64::MAX }
    }

    pub fn interval(self) -> Option<(f64, f64)> {
        if let Self::Between(low, high) = self { Some((low, high)) } else { None }
    }

    /// The bounds that holds all of `floats`.
    pub fn spanning(floats: impl IntoIterator<Item = f64>) -> Self {
        let (mut low, mut high, mut finite) = (f64::INFINITY, f64::NEG_INFINITY, true);
        for float in floats {
            (low, high) = (if float < low { float } else { low }, if float > high { float } else { high });
            finite &= float.is_finite();
        }
        if finite && low <= high { Self::Between(low, high) } else { Self::Unknown }
    }

    #[inline(never)]
    pub fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::AtMost(a), Self::AtMost(b)) => Self::AtMost(a.max(b)),
            (Self::Between(a, b), Self::Between(c, d)) => Self::spanning([a, b, c, d]),
            _ => Self::Unknown,
        }
    }

    /// `constant` is the second operand, if that is known.
    pub fn of_int(op: IntOp, a: u64, b: u64, constant: Option<u64>) -> Self {
        let count = constant.map(|count| count % 64);
        Self::AtMost(match op {
            IntOp::Add => a.saturating_add(b),
            IntOp::Mul => a.saturating_mul(b),
            IntOp::MulLow32 => a.min(u32::MAX.into()) * b.min(u32::MAX.into()),
            IntOp::MulHigh => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            IntOp::Div => a / constant.unwrap_or(1).max(1),
            IntOp::Rem => a.min(b.saturating_sub(1)),
            IntOp::And => a.min(b),
            IntOp::Or | IntOp::Xor => ones_over(a | b),
            IntOp::Shl => a.saturating_mul(1 << count.unwrap_or(b.min(63))),
            IntOp::Shr => a >> count.unwrap_or(0),
            IntOp::Sub | IntOp::Sar | IntOp::RotateLeft | IntOp::MulLow16 | IntOp::MulHigh16 => u64::MAX,
        })
    }

    /// Rounding is monotonic, so the rounded results at the corners bound every other.
    pub fn of_float(op: FloatOp, a: Self, b: Self) -> Self {
        let (Self::Between(a, b), Self::Between(c, d)) = (a, b) else { return Self::Unknown };
        match op {
            FloatOp::Add => Self::spanning([a + c, b + d]),
            FloatOp::Sub => Self::spanning([a - d, b - c]),
            FloatOp::Mul => Self::spanning([a * c, a * d, b * c, b * d]),
            FloatOp::Div if c > 0.0 || d < 0.0 => Self::spanning([a / c, a / d, b / c, b / d]),
            FloatOp::Div => Self::Unknown,
        }
    }

    pub fn of_unary(op: UnaryOp, operand: Self) -> Self {
        const SIGNED_END: f64 = (1u64 << 63) as f64;
        match (op, operand.interval()) {
            (UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _) => Self::AtMost(63),
            (UnaryOp::Narrow | UnaryOp::FourDigits, _) => Self::AtMost(u32::MAX.into()),
            (UnaryOp::UnsignedToFloat, _) => Self::Between(0.0, operand.greatest() as f64),
            (UnaryOp::SignedToFloat, _) if operand.greatest() >> 63 == 0 => {
                Self::Between(0.0, operand.greatest() as f64)
            }
            (UnaryOp::SignedToFloat, _) => Self::Between(-SIGNED_END, SIGNED_END),
            (UnaryOp::FloatToUnsigned, Some((_, high))) => Self::AtMost(high as u64),
            (UnaryOp::FloatToSigned, Some((low, high))) if low > -1.0 && high < SIGNED_END => Self::AtMost(high as u64),
            (UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc, Some((low, high))) => {
                Self::Between(low.floor(), high.ceil())
            }
            (UnaryOp::Abs, Some((low, high))) => Self::Between(0.0, low.abs().max(high.abs())),
            _ => Self::Unknown,
        }
    }
}
