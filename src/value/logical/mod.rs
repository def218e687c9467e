//! Types that the checker and the outputs know, and that the engines see as `i64`.

pub(crate) mod calendar;
mod read;
mod write;

use std::fmt;

pub(crate) use read::Numeral;
#[cfg(feature = "sql")]
pub(crate) use read::Unreadable;
pub(crate) use write::{LogicalText, Spelling};

use super::PortType;

/// What only checks logical types, or writes them inline, stands behind a test of this, so that a build without them links none of it.
pub(crate) const HAS_LOGICAL_TYPES: bool = cfg!(feature = "sql");

/// What an `i64` stands for.
///
/// ```
/// use dynadat::{LogicalType, Value};
///
/// let mut kernel = dynadat::compile("extern start: date = \"1969-07-16\"\nlanded := start + 4")?;
/// let logical = kernel.output_logical_type("landed").unwrap();
/// assert_eq!((logical, kernel.pull("landed")?), (LogicalType::Date, Value::I64(-165)));
/// assert_eq!(logical.display(-165).to_string(), "1969-07-20");
/// kernel.set_input("start", Value::I64(logical.parse("2024-02-25")?))?;
/// assert_eq!(kernel.pull("landed")?, Value::I64(logical.parse("2024-02-29")?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
    /// Microseconds from one timestamp to another.
    Interval,
}

impl LogicalType {
    pub(crate) const MOST_DIGITS: u8 = 18;

    /// `decimal(precision, scale)`, if there is such a type.
    pub(crate) fn decimal(precision: u64, scale: u64) -> Option<Self> {
        let exists = (1..=Self::MOST_DIGITS.into()).contains(&precision) && scale <= precision;
        exists.then_some(Self::Decimal { precision: precision as u8, scale: scale as u8 })
    }

    /// The decimal with so many digits before and after its point, but no more than there can be.
    pub(crate) fn decimal_of(whole_digits: u8, scale: u8) -> Self {
        Self::Decimal { precision: (whole_digits + scale).clamp(1, Self::MOST_DIGITS), scale }
    }

    /// The type that is written so, as in `date` or `decimal(15, 2)`. `decimal(15)` has no decimals.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name {
            "date" => return Some(Self::Date),
            "timestamp" => return Some(Self::Timestamp),
            "interval" => return Some(Self::Interval),
            _ => {}
        }
        let numbers = name.strip_prefix("decimal")?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        let (precision, scale) = numbers.split_once(',').unwrap_or((numbers, "0"));
        Self::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
    }

    pub(crate) fn is_decimal(self) -> bool {
        matches!(self, Self::Decimal { .. })
    }

    /// The decimals of a decimal, and otherwise 0.
    pub(crate) fn scale(self) -> u8 {
        if let Self::Decimal { scale, .. } = self { scale.min(Self::MOST_DIGITS) } else { 0 }
    }

    /// The least and the greatest `i64` that stands for a value.
    pub(crate) fn range(self) -> (i64, i64) {
        use calendar::{DAY, FIRST_DAY, LAST_DAY};
        let (first, last) = (FIRST_DAY * DAY, (LAST_DAY + 1) * DAY - 1);
        match self {
            Self::Decimal { precision, .. } => {
                let most = 10i64.pow(precision.min(Self::MOST_DIGITS).into()) - 1;
                (-most, most)
            }
            Self::Date => (FIRST_DAY, LAST_DAY),
            Self::Timestamp => (first, last),
            Self::Interval => (first - last, last - first),
        }
    }

    pub(crate) fn holds(self, stored: i128) -> bool {
        let (least, most) = self.range();
        (least.into()..=most.into()).contains(&stored)
    }

    /// The text of the value that `stored` stands for. That of a date or a timestamp outside its years is the bare number.
    pub fn display(self, stored: i64) -> impl fmt::Display {
        LogicalText::of(self, stored, Spelling::Iso)
    }

    /// The `i64` that stands for the value with this text.
    ///
    /// # Errors
    /// Says why, if the text is not exactly a value of this type.
    pub fn parse(self, text: &str) -> Result<i64, &'static str> {
        let has_too_many = |number: Numeral| !number.is_exact_at(self.scale());
        match self.is_decimal() && Numeral::read(text).is_ok_and(has_too_many) {
            true => Err("it has more decimals than the type"),
            false => self.read(text),
        }
    }
}

/// As the language writes it.
impl fmt::Display for LogicalType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::Interval => f.write_str("interval"),
        }
    }
}

/// A type as a program writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub port: PortType,
    pub logical: Option<LogicalType>,
}

impl From<PortType> for Type {
    fn from(port: PortType) -> Self {
        Self { port, logical: None }
    }
}

impl From<LogicalType> for Type {
    fn from(logical: LogicalType) -> Self {
        Self { port: PortType::I64, logical: Some(logical) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.logical {
            Some(logical) => logical.fmt(f),
            None => self.port.fmt(f),
        }
    }
}
