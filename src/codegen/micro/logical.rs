//! The text of a decimal, a date or a time, as `value/logical/write.rs` has it.
//!
//! All of it but the appends is pure and has no branch, so a batch finds the digits in lanes. A date or a time of day is one
//! conversion of eight digits, whose gaps an `or` turns into punctuation.

use super::{Int, Piece, Rope, UnaryOp};
use crate::value::calendar::{DAY, MARCH_TO_FIRST_DAY, SECOND, civil, clock};
use crate::value::{LogicalType, Spelling};

/// One digit a byte, of a number below 10^8.
fn eight_digits(number: Int) -> Int {
    number.sibling(number.builder.unary(UnaryOp::EightDigits, number.id))
}

/// `pattern`, with the digit in each byte of `digits` added to its `0`. Its other bytes have none.
fn filled(pattern: &str, digits: Int) -> Rope {
    let word = digits | crate::value::numeric::little_endian(pattern.as_bytes());
    Piece::Digits { word: word.id, length: pattern.len() as u8 }.into()
}

/// With `after`, of at most one byte, behind it.
fn date(since_first_day: Int, after: &str) -> Rope {
    let [year, month, day] = civil(since_first_day + MARCH_TO_FIRST_DAY);
    let digits = eight_digits(year * 10_000 + month * 100 + day);
    let up_to_month = (digits & 0xffff_ffff) | (digits & 0xffff_0000_0000) << 8;
    filled("0000-00-", up_to_month) + filled(&format!("00{after}"), digits >> 48)
}

fn timestamp(since_first_day: Int, spelling: Spelling) -> Rope {
    let (between, zone) = spelling.marks();
    let micros = since_first_day % DAY as u64;
    let [hour, minute, second] = clock(micros / SECOND as u64);
    let time = filled("00:00:00", eight_digits(hour * 1_000_000 + minute * 1000 + second));
    let fraction = filled(&format!(".000000{}", &zone[..1]), eight_digits(micros % SECOND as u64 * 10));
    date(since_first_day / DAY as u64, between) + time + fraction + &zone[1..]
}

fn interval(size: Int) -> Rope {
    let [hours, minute, second] = clock(size / SECOND as u64);
    let rest = filled(":00:00", eight_digits(minute * 100_000 + second * 100));
    Rope::decimal(hours, 2) + rest + "." + Rope::decimal(size % SECOND as u64, 6)
}

impl Rope {
    /// The text of the value that `stored` stands for, once that is held to the range of its type.
    pub fn logical(logical: LogicalType, stored: Int, spelling: Spelling) -> Self {
        if let Some(known) = stored.known() {
            let mut text = String::new();
            logical.write(known as i64, spelling, &mut text);
            return text.as_str().into();
        }
        let (least, most) = logical.range();
        let since_least = || (stored + least.unsigned_abs()).min(most.abs_diff(least));
        let is_negative = stored.signed_lt(0);
        let sign = || Self::choice(is_negative, "-".into(), Self::default());
        let size = || is_negative.select(0 - stored, stored).min(most as u64);
        match logical {
            LogicalType::Date => date(since_least(), ""),
            LogicalType::Timestamp => timestamp(since_least(), spelling),
            LogicalType::Interval => sign() + interval(size()),
            LogicalType::Decimal { scale: 0, .. } => sign() + Self::decimal(size(), 0),
            LogicalType::Decimal { scale, .. } => {
                let size = size();
                sign() + Self::from(Piece::Pointed { value: size.id, greatest: size.greatest(), decimals: scale })
            }
        }
    }
}
