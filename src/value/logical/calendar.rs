//! The Gregorian calendar, in formulas that serve both Rust and micro-ops.
//!
//! They count years from 1 March of the year 0, which puts each leap day last.

use crate::value::numeric::Arithmetic;

/// In microseconds.
pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// 0001-01-01, a Monday, and 9999-12-31, in days from 1970.
pub(crate) const FIRST_DAY: i64 = -719_162;
pub(crate) const LAST_DAY: i64 = 2_932_896;

/// The days from 1 March of the year 0 to 1970, and to `FIRST_DAY`.
pub(crate) const MARCH_TO_1970: u64 = 719_468;
pub(crate) const MARCH_TO_FIRST_DAY: u64 = 306;

/// The year, month and day, so many days from 1 March of the year 0. The method is that of Neri and Schneider (2022).
#[inline]
pub(crate) fn civil<T: Arithmetic>(days: T) -> [T; 3] {
    let quarter_days = days * 4 + 3;
    let in_century = (quarter_days % 146_097) | 3;
    let packed = in_century % 1461 / 4 * 2141 + 197_913;
    let (month, day) = (packed >> 16, (packed & 0xffff) / 2141 + 1);
    let year = quarter_days / 146_097 * 100 + in_century / 1461 + month / 13;
    [year, (month + 11) % 12 + 1, day]
}

/// The inverse of `civil`, for a year and a day from 1 and below 2^14. A day past its month's end runs into the next.
#[inline]
pub(crate) fn days_from_march<T: Arithmetic>([year, month, day]: [T; 3]) -> T {
    // The masks change nothing, and keep the bounds that a subtraction loses.
    let from_march = (month + 9) % 12;
    let year = (year - from_march / 10) & 0x3fff;
    let past_it = year * 365 + year / 4 + year / 400 + (from_march * 153 + 2) / 5 + day;
    (past_it - (year / 100 + 1)) & 0x7f_ffff
}

/// The hour, minute and second, so many seconds from midnight. The hours go on past 23.
#[inline]
pub(crate) fn clock<T: Arithmetic>(seconds: T) -> [T; 3] {
    [seconds / 3600, seconds / 60 % 60, seconds % 60]
}

/// The days from 1970 of a date, or why there is no such date.
pub(crate) fn day_of([year, month, day]: [i128; 3]) -> Result<i64, &'static str> {
    if !(1..=9999).contains(&year) {
        return Err("the years run from 1 to 9999");
    }
    if !(1..=12).contains(&month) {
        return Err("the months run from 1 to 12");
    }
    let parts = [year, month, day.clamp(1, 31)].map(|part| part as u64);
    let days = days_from_march(parts);
    match i128::from(civil(days)[2]) == day {
        true => Ok(days as i64 - MARCH_TO_1970 as i64),
        false => Err("that month has no such day"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formulas_agree_with_counting_the_days() {
        let mut days = FIRST_DAY;
        for year in 1..=9999 {
            let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
            for (month, length) in (1..).zip([31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
                for day in [1, length] {
                    let found = day_of([year, month, day].map(i128::from));
                    assert_eq!(found, Ok(days + day as i64 - 1));
                    assert_eq!(civil((found.unwrap() + MARCH_TO_1970 as i64) as u64), [year, month, day]);
                }
                assert!(day_of([year, month, length + 1].map(i128::from)).is_err());
                days += length as i64;
            }
        }
        assert_eq!((days - 1, day_of([1970, 1, 1])), (LAST_DAY, Ok(0)));
    }
}
