//! Reads decimals, dates and times as people type them. What could mean two things is refused.

use super::LogicalType;
use super::calendar::{DAY, SECOND, day_of};

/// Why a text is no value of a type.
pub(crate) type Unreadable = &'static str;

const NO_NUMBER: Unreadable = "it is no number such as `-12.50`";
const NO_DATE: Unreadable = "a date is written `YYYY-MM-DD`, with its whole year first";
const NO_TIME: Unreadable = "a time is written `HH:MM` or `HH:MM:SS.ffffff`";
const NO_ZONE: Unreadable = "after the time only `Z`, `UTC` or an offset such as `+05:30` may follow";

/// A number as it is written: `[sign]digits[.digits][e[sign]digits]`.
#[derive(Clone, Copy)]
pub(crate) struct Numeral<'t> {
    is_negative: bool,
    whole: &'t str,
    fraction: &'t str,
    exponent: i64,
}

fn signed(text: &str) -> (bool, &str) {
    text.strip_prefix('-').map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest))
}

impl<'t> Numeral<'t> {
    pub fn read(text: &'t str) -> Result<Self, Unreadable> {
        let (is_negative, text) = signed(text.trim());
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let exponent = exponent.parse::<i32>().map_err(|_| NO_NUMBER)?.into();
        let numeral = Self { is_negative, whole, fraction, exponent };
        let is_number = whole.len() + fraction.len() > 0 && numeral.digits().all(|digit| digit < 10);
        if is_number { Ok(numeral) } else { Err(NO_NUMBER) }
    }

    fn digits(self) -> impl Iterator<Item = u8> + Clone {
        self.whole.bytes().chain(self.fraction.bytes()).map(|byte| byte.wrapping_sub(b'0'))
    }

    /// How many of its digits stand before the point of a decimal that is so many places to the right.
    fn kept_at(self, scale: u8) -> i64 {
        self.whole.len() as i64 + self.exponent + i64::from(scale)
    }

    pub fn is_exact_at(self, scale: u8) -> bool {
        self.digits().skip(self.kept_at(scale).max(0) as usize).all(|digit| digit == 0)
    }

    /// The units of the last of `scale` decimals, with a half rounded away from zero, if they are an `i64`.
    pub fn units_at(self, scale: u8) -> Option<i64> {
        let Ok(mut kept) = u64::try_from(self.kept_at(scale)) else { return Some(0) };
        let (mut digits, mut units) = (self.digits(), 0i64);
        while kept > 0
            && let Some(digit) = digits.next()
        {
            (units, kept) = (units.checked_mul(10)?.checked_add(digit.into())?, kept - 1);
        }
        if units != 0 {
            units = units.checked_mul(10i64.checked_pow(kept.try_into().ok()?)?)?;
        }
        let units = units.checked_add(digits.next().is_some_and(|digit| digit >= 5).into())?;
        Some(if self.is_negative { -units } else { units })
    }

    /// The decimal with the digits that it shows, if there is one.
    pub fn shown_type(self) -> Option<LogicalType> {
        let scale = u8::try_from((self.fraction.len() as i64 - self.exponent).max(0)).ok()?;
        let digits = self.units_at(scale)?.unsigned_abs().checked_ilog10().map_or(0, |log| log as u8 + 1);
        // The 0 of `0.5` counts, where there is room for it.
        (digits.max(scale) <= LogicalType::MOST_DIGITS)
            .then(|| LogicalType::decimal_of(digits.saturating_sub(scale).max(1), scale))
    }
}

/// What is left of a text.
struct Unread<'t>(&'t str);

impl<'t> Unread<'t> {
    fn take(&mut self, marks: &[char]) -> Option<char> {
        let first = self.0.chars().next().filter(|first| marks.contains(first))?;
        self.0 = &self.0[first.len_utf8()..];
        Some(first)
    }

    fn digits(&mut self) -> &'t str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    /// A run of from `least` to `most` digits.
    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        Some(self.digits()).filter(|digits| (least..=most).contains(&digits.len()))?.parse().ok()
    }

    fn date_parts(&mut self) -> Option<[i64; 3]> {
        let (year, mark) = (self.number(4, 6)?, self.take(&['-', '/'])?);
        let month = self.number(1, 2)?;
        self.take(&[mark])?;
        Some([year, month, self.number(1, 2)?])
    }

    fn date(&mut self) -> Result<i64, Unreadable> {
        day_of(self.date_parts().ok_or(NO_DATE)?.map(i128::from))
    }

    /// The hours, which have up to `most` digits, and the microseconds of the rest.
    fn time(&mut self, most: usize) -> Result<(i64, i64), Unreadable> {
        let hours = self.number(1, most).ok_or(NO_TIME)?;
        let minutes = self.take(&[':']).and_then(|_| self.number(2, 2)).ok_or(NO_TIME)?;
        let (mut seconds, mut fraction) = (0, "");
        if self.take(&[':']).is_some() {
            seconds = self.number(2, 2).ok_or(NO_TIME)?;
            if self.take(&['.']).is_some() {
                fraction = Some(self.digits()).filter(|digits| !digits.is_empty()).ok_or(NO_TIME)?;
            }
        }
        if minutes > 59 || seconds > 59 {
            return Err("minutes and seconds run from 0 to 59");
        }
        let micros = Numeral { is_negative: false, whole: "", fraction, exponent: 0 }.units_at(6).ok_or(NO_TIME)?;
        Ok((hours, (minutes * 60 + seconds) * SECOND + micros))
    }

    /// The minutes that the zone, which is all that is left, is ahead of UTC.
    fn offset(mut self) -> Option<i64> {
        self.0 = self.0.trim_start();
        if ["", "Z", "UTC"].iter().any(|zone| zone.eq_ignore_ascii_case(self.0)) {
            return Some(0);
        }
        let sign = if self.take(&['+', '-'])? == '+' { 1 } else { -1 };
        let digits = self.digits();
        let (hours, minutes) = match (digits.len(), digits.parse::<i64>().ok()?) {
            (4, both) => (both / 100, both % 100),
            (1 | 2, hours) if self.take(&[':']).is_some() => (hours, self.number(2, 2)?),
            (1 | 2, hours) => (hours, 0),
            _ => return None,
        };
        (self.0.is_empty() && hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes))
    }
}

const HOUR: i64 = 3600 * SECOND;

fn read_date(mut text: Unread) -> Result<i64, Unreadable> {
    let day = text.date()?;
    match text.0.chars().next() {
        None => Ok(day),
        Some('T' | 't' | ' ') => Err("a date has no time of day; read it as a timestamp first"),
        Some(_) => Err(NO_DATE),
    }
}

fn read_timestamp(mut text: Unread) -> Result<i64, Unreadable> {
    let midnight = text.date()? * DAY;
    if text.0.is_empty() {
        return Ok(midnight);
    }
    text.take(&['T', 't', ' ']).ok_or("a `T` or a space stands between the date and the time")?;
    let (hours, rest) = text.time(2)?;
    if hours > 23 {
        return Err("the hours run from 0 to 23");
    }
    Ok(midnight + hours * HOUR + rest - text.offset().ok_or(NO_ZONE)? * 60 * SECOND)
}

fn read_interval(text: &str) -> Result<i64, Unreadable> {
    let (is_negative, rest) = signed(text);
    let mut text = Unread(rest);
    let (hours, rest) = text.time(9)?;
    let size = hours * HOUR + rest;
    if text.0.is_empty() { Ok(if is_negative { -size } else { size }) } else { Err(NO_TIME) }
}

impl LogicalType {
    /// As `text as T`, which rounds what has too many decimals.
    pub(crate) fn read(self, text: &str) -> Result<i64, Unreadable> {
        let text = text.trim();
        let (stored, outside) = match self {
            Self::Decimal { scale, .. } => (Numeral::read(text)?.units_at(scale), "it has too many digits"),
            Self::Date => return read_date(Unread(text)),
            Self::Timestamp => (Some(read_timestamp(Unread(text))?), "in UTC it is outside the years 1 to 9999"),
            Self::Interval => (Some(read_interval(text)?), "it is longer than 9999 years"),
        };
        stored.filter(|&stored| self.holds(stored.into())).ok_or(outside)
    }
}
