//! The text of a value of a logical type. `codegen/micro/logical.rs` says the same in micro-ops.

use std::fmt;

use super::LogicalType;
use super::calendar::{DAY, FIRST_DAY, MARCH_TO_FIRST_DAY, SECOND, civil, clock};

/// How a timestamp is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    Iso,
    /// Inside a literal of standard SQL.
    Sql,
}

impl Spelling {
    /// What stands between the date and the time, and what follows the time.
    pub fn marks(self) -> (&'static str, &'static str) {
        match self {
            Self::Iso => ("T", "Z"),
            Self::Sql => (" ", "+00:00"),
        }
    }
}

/// A short ASCII text on the stack, so that a failure can show a value and allocate nothing.
#[derive(Default)]
pub(crate) struct LogicalText {
    bytes: [u8; Self::LONGEST],
    length: usize,
}

impl LogicalText {
    /// The length of a timestamp in SQL.
    pub const LONGEST: usize = 32;

    pub fn of(logical: LogicalType, stored: i64, spelling: Spelling) -> Self {
        let (mut text, size) = (Self::default(), stored.unsigned_abs());
        match logical {
            LogicalType::Date if logical.holds(stored.into()) => text.date((stored - FIRST_DAY) as u64),
            LogicalType::Timestamp if logical.holds(stored.into()) => {
                let (since, (between, zone)) = ((stored - FIRST_DAY * DAY) as u64, spelling.marks());
                text.date(since / DAY as u64);
                text.push(between);
                text.time(since % DAY as u64);
                text.push(zone);
            }
            LogicalType::Interval => {
                text.push(if stored < 0 { "-" } else { "" });
                text.time(size);
            }
            _ => {
                let (scale, unit) = (logical.scale().into(), 10u64.pow(logical.scale().into()));
                text.push(if stored < 0 { "-" } else { "" });
                text.digits(size / unit, 1);
                if scale > 0 {
                    text.push(".");
                    text.digits(size % unit, scale);
                }
            }
        }
        text
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).expect("it is made of whole texts")
    }

    fn push(&mut self, text: &str) {
        self.bytes[self.length..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
    }

    fn digits(&mut self, mut number: u64, width: usize) {
        let count = width.max(number.checked_ilog10().unwrap_or(0) as usize + 1);
        for byte in self.bytes[self.length..][..count].iter_mut().rev() {
            (*byte, number) = (b'0' + (number % 10) as u8, number / 10);
        }
        self.length += count;
    }

    fn date(&mut self, since_first_day: u64) {
        let [year, month, day] = civil(since_first_day + MARCH_TO_FIRST_DAY);
        self.digits(year, 4);
        for part in [month, day] {
            self.push("-");
            self.digits(part, 2);
        }
    }

    fn time(&mut self, micros: u64) {
        let [hour, minute, second] = clock(micros / SECOND as u64);
        self.digits(hour, 2);
        for (mark, part, width) in [(":", minute, 2), (":", second, 2), (".", micros % SECOND as u64, 6)] {
            self.push(mark);
            self.digits(part, width);
        }
    }
}

impl fmt::Display for LogicalText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Write for LogicalText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.length + text.len() > Self::LONGEST {
            return Err(fmt::Error);
        }
        self.push(text);
        Ok(())
    }
}

impl LogicalType {
    /// A number within the range. The checker lets no other through, but stored IR can claim any type for any wire, and
    /// the room for a row's text rests on the range.
    pub(crate) fn held(self, stored: i64) -> i64 {
        let (least, most) = self.range();
        match self {
            Self::Date | Self::Timestamp if stored < least => most,
            _ => stored.clamp(least, most),
        }
    }

    pub(crate) fn write(self, stored: i64, spelling: Spelling, out: &mut String) {
        out.push_str(LogicalText::of(self, self.held(stored), spelling).as_str());
    }
}
