//! Types that the checker and the outputs know, and that the engines see as `i64`.

use std::fmt;

/// What an `i64` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LogicalType {
    /// A count of units of the last decimal: 1250 is 12.50 at a scale of 2.
    Decimal {
        /// The most digits that a value has, from 1 to 18.
        precision: u8,
        /// How many of them follow the point.
        scale: u8,
    },
    /// Days from 1970-01-01, in the years 1 to 9999 of the Gregorian calendar.
    Date,
    /// Microseconds from 1970-01-01 in UTC, in the same years.
    Timestamp,
}

impl LogicalType {
    pub(crate) const MOST_DIGITS: u8 = 18;

    /// `decimal(precision, scale)`, if there is such a type.
    pub(crate) fn decimal(precision: u64, scale: u64) -> Option<Self> {
        let exists = (1..=Self::MOST_DIGITS.into()).contains(&precision) && scale <= precision;
        exists.then_some(Self::Decimal { precision: precision as u8, scale: scale as u8 })
    }
}

/// As the language writes it.
impl fmt::Display for LogicalType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
        }
    }
}
