//! What the exact operations share: operands that are brought to one scale, and a result that must lie in its type.

use std::fmt;

use crate::codegen::micro::Int;
use crate::nodes::library::signed::IntWire;
use crate::nodes::{Body, Carries, Expansion, Facts, Word};
use crate::value::{LogicalType, PortType};

/// What a wire stands for: a logical type, or `None` for a plain integer.
pub(super) type Standing = Option<LogicalType>;

/// The types that the first constants name. `int` is a plain integer.
pub(super) fn standings<const N: usize>(facts: Facts) -> Result<[Standing; N], String> {
    let mut standings = [None; N];
    for (index, standing) in standings.iter_mut().enumerate() {
        let name = facts.str(index);
        *standing = LogicalType::from_name(name);
        if standing.is_none() && name != "int" {
            return Err(format!("expected `int` or a logical type such as `decimal(15, 2)`, found {name:?}"));
        }
    }
    Ok(standings)
}

/// The logical type that the first constant names.
pub(super) fn logical_type(facts: Facts) -> Result<LogicalType, String> {
    let [standing] = standings(facts)?;
    standing.ok_or_else(|| "expected a logical type, found `int`".into())
}

pub(super) fn scale_of(standing: Standing) -> u8 {
    standing.map_or(0, LogicalType::scale)
}

/// 10^`zeros`, for up to 18 of them.
pub(super) fn power(zeros: u8) -> i64 {
    10i64.pow(zeros.into())
}

/// Why a result is not of its type.
#[derive(Clone, Copy)]
pub(super) enum Inexact {
    Outside(Standing),
    Because(&'static str),
}

impl fmt::Display for Inexact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Outside(Some(decimal @ LogicalType::Decimal { .. })) => {
                write!(f, "the result has too many digits for {decimal}")
            }
            Self::Outside(Some(LogicalType::Interval)) => f.write_str("the interval is longer than 9999 years"),
            Self::Outside(Some(_)) => f.write_str("the result is outside the years 1 to 9999"),
            Self::Outside(None) => f.write_str("the result is too large"),
            Self::Because(cause) => f.write_str(cause),
        }
    }
}

/// Two numbers up to this add up within an `i64`. No logical type holds a quarter of it, so no operand of such a type can
/// bring a greater one back into range.
pub(super) const ROOMY: i64 = (1 << 62) - 1;

/// An integer wire times a constant. Past `ROOMY` it makes the step fail.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    index: usize,
    pub wire: IntWire,
    pub factor: i64,
}

impl Scaled {
    pub fn of(facts: Facts, index: usize, factor: i64) -> Self {
        Self { index, wire: IntWire::of(facts, index), factor }
    }

    pub fn is_roomy(self) -> bool {
        self.wire.greatest_magnitude() <= (ROOMY / self.factor).into()
    }

    /// Those of the values that do not fail.
    pub fn ends(self) -> (i128, i128) {
        let held = |end: i128| (end * i128::from(self.factor)).clamp((-ROOMY).into(), ROOMY.into());
        (held(self.wire.ends().0), held(self.wire.ends().1))
    }

    #[inline]
    pub fn read(self, word: Word) -> Option<i64> {
        let product = i64::try_from(self.wire.read(word)).ok()?.checked_mul(self.factor)?;
        (-ROOMY..=ROOMY).contains(&product).then_some(product)
    }

    pub fn inline<'b>(self, e: &Expansion<'b>) -> Int<'b> {
        if !self.is_roomy() {
            e.fail_if(self.wire.magnitude(e).gt((ROOMY / self.factor) as u64));
        }
        e.int(self.index) * self.factor as u64
    }
}

/// A result's type, and the ends of its exact value.
#[derive(Clone, Copy)]
pub(super) struct Exact {
    pub to: Standing,
    low: i128,
    high: i128,
    least: i64,
    most: i64,
}

impl Exact {
    pub fn new(to: Standing, (low, high): (i128, i128)) -> Self {
        let (least, most) = to.map_or((i64::MIN, i64::MAX), LogicalType::range);
        Self { to, low, high, least, most }
    }

    pub fn always_fits(self) -> bool {
        self.low >= self.least.into() && self.high <= self.most.into()
    }

    /// Those of the results that do not fail.
    pub fn ends(self) -> (i128, i128) {
        let held = |end: i128| end.clamp(self.least.into(), self.most.into());
        (held(self.low), held(self.high))
    }

    pub fn carries(self) -> Carries {
        Carries::integer(PortType::I64, self.ends().0, self.ends().1)
    }

    /// `None` stands for a result that is far too large.
    #[inline]
    pub fn checked(self, result: Option<i64>) -> Result<i64, Inexact> {
        result.filter(|result| (self.least..=self.most).contains(result)).ok_or(Inexact::Outside(self.to))
    }

    /// `result` is exact as an `i64`, or the step has failed already.
    pub fn give<'b>(self, e: &Expansion<'b>, result: Int<'b>) {
        if !self.always_fits() {
            e.fail_if((result + self.least.unsigned_abs()).gt(self.most.abs_diff(self.least)));
        }
        // The mask changes no row that is needed, and tells the writer of its text that it has no sign and few digits.
        let (low, high) = self.ends();
        e.give(if low >= 0 { result & (u64::MAX >> (high as u64 | 1).leading_zeros()) } else { result });
    }
}

/// What a node gives whose plan may not be made of its constants.
pub(super) fn carries_of(exact: Result<Exact, String>) -> Carries {
    exact.map_or(Carries::unknown(PortType::I64), Exact::carries)
}

impl Body {
    /// Says what its first wires stand for, so that a failure shows them as that.
    pub(in crate::nodes) fn showing(mut self, wires: [Option<LogicalType>; 2]) -> Self {
        self.traits.logical_wires = wires;
        self
    }
}
