//! Dates and times, from milliseconds since 1970 in UTC, and their formats.

use std::sync::Arc;

use super::primitives::Arithmetic;
use crate::codegen::micro::Int;
use crate::codegen::micro::{Rope, Strings};
use crate::diagnostic::Cost;
use crate::nodes::{Bill, Body, Call, Carries, Node, Refusal, Word};
use crate::value::calendar::{FIRST_DAY, MARCH_TO_1970, MARCH_TO_FIRST_DAY, civil, clock};
use crate::value::{LogicalType, ValueRef, write_decimal};

const DAY: u64 = 86_400_000;

/// The year, month, day, hour, minute, second and millisecond.
#[inline]
fn components<T: Arithmetic>(millis: T) -> [T; 7] {
    let [year, month, day] = civil(millis / DAY + MARCH_TO_1970);
    let time = millis % DAY;
    [year, month, day, time / 3_600_000, time / 60_000 % 60, time / 1000 % 60, time % 1000]
}

/// The numbers that a format can show: the components, the weekday from Sunday, the short year, all the seconds and the
/// microseconds.
#[inline]
fn fields<T: Arithmetic>(millis: T) -> [T; 11] {
    let [year, month, day, hour, minute, second, milli] = components(millis);
    [year, month, day, hour, minute, second, milli, (millis / DAY + 4) % 7, year % 100, millis / 1000, milli * 1000]
}

/// How far a date or a timestamp is from the first of its type.
#[inline]
pub(super) fn since_first(logical: LogicalType, stored: i64) -> u64 {
    logical.held(stored).abs_diff(logical.range().0)
}

pub(super) fn since_first_inline(logical: LogicalType, stored: Int) -> Int {
    let (least, most) = logical.range();
    (stored + least.unsigned_abs()).min(most.abs_diff(least))
}

/// The same of a timestamp that is so many microseconds from the start of the year 1.
#[inline]
fn logical_fields<T: Arithmetic>(since_first: T) -> [T; 11] {
    let (seconds, micros) = (since_first / 1_000_000, since_first % 1_000_000);
    let (days, [hour, minute, second]) = (seconds / 86_400, clock(seconds % 86_400));
    let [year, month, day] = civil(days + MARCH_TO_FIRST_DAY);
    [year, month, day, hour, minute, second, micros / 1000, (days + 1) % 7, year % 100, seconds, micros]
}

/// What the wire of a format holds.
#[derive(Clone, Copy)]
enum Moment {
    Millis,
    Timestamp,
}

impl Moment {
    /// What makes the field of all the seconds count from 1970.
    fn seconds_offset(self) -> u64 {
        match self {
            Self::Millis => 0,
            Self::Timestamp => (FIRST_DAY * 86_400) as u64,
        }
    }
}

/// There is no month 0.
const MONTHS: &str = " January February March April May June July August September October November December";
const WEEKDAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";

enum Part {
    Text(String),
    Number { field: usize, width: u16 },
    Name { field: usize, names: Strings },
    Seconds,
}

fn read_format(format: &str, parts: &mut Vec<Part>) -> Result<(), String> {
    let number = |field, width| Part::Number { field, width };
    let name = |field, names: &str, longest: usize| Part::Name {
        field,
        names: names.split(' ').map(|name| &name[..name.len().min(longest)]).collect(),
    };
    let mut rest = format;
    while let Some((text, after)) = rest.split_once('%') {
        parts.extend((!text.is_empty()).then(|| Part::Text(text.into())));
        let code;
        (code, rest) = after.split_at(after.ceil_char_boundary(1));
        let part = match code {
            "Y" => number(0, 4),
            "m" => number(1, 2),
            "d" => number(2, 2),
            "H" => number(3, 2),
            "M" => number(4, 2),
            "S" => number(5, 2),
            "L" => number(6, 3),
            "y" => number(8, 2),
            "f" => number(10, 6),
            "s" => Part::Seconds,
            "b" => name(1, MONTHS, 3),
            "B" => name(1, MONTHS, usize::MAX),
            "a" => name(7, WEEKDAYS, 3),
            "A" => name(7, WEEKDAYS, usize::MAX),
            "z" => Part::Text("+0000".into()),
            "%" => Part::Text("%".into()),
            "F" | "T" => {
                read_format(if code == "F" { "%Y-%m-%d" } else { "%H:%M:%S" }, parts)?;
                continue;
            }
            _ => return Err(format!("expected one of `YymdHMSLfsbBaAzFT%` after `%`, found `%{code}`")),
        };
        parts.push(part);
    }
    parts.extend((!rest.is_empty()).then(|| Part::Text(rest.into())));
    Ok(())
}

fn timestamp(call: &Call, format: &str, moment: Moment) -> Result<Body, String> {
    /// No field has more digits or letters.
    const LONGEST_FIELD: usize = 17;
    let mut parts = Vec::new();
    call.spend(Cost::new(1500.0, 600.0) * format.matches('%').count() as f64)?;
    read_format(format, &mut parts)?;
    let longest = |part: &Part| if let Part::Text(text) = part { text.len() } else { LONGEST_FIELD };
    let longest = parts.iter().map(longest).sum::<usize>() as f64;
    call.weigh(60.0 + 12.0 * parts.len() as f32);
    call.cost(move |_| Bill::new(longest, longest));
    let parts = Arc::<[Part]>::from(parts);
    let inline = parts.clone();
    let body = Body::writer(move |out: &mut String, Word(word): Word| {
        let fields = match moment {
            Moment::Millis => fields(word),
            Moment::Timestamp => logical_fields(since_first(LogicalType::Timestamp, word as i64)),
        };
        for part in &*parts {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Number { field, width } => write_decimal(fields[*field], (*width).into(), out),
                Part::Name { field, names } => out.push_str(&names[fields[*field] as usize]),
                Part::Seconds => {
                    ValueRef::I64(fields[9].wrapping_add(moment.seconds_offset()) as i64).write_display(out)
                }
            }
        }
    });
    Ok(body.expand(move |e| {
        let fields = match moment {
            Moment::Millis => fields(e.int(0)),
            Moment::Timestamp => logical_fields(since_first_inline(LogicalType::Timestamp, e.int(0))),
        };
        e.give(inline.iter().fold(Rope::default(), |rope, part| match part {
            Part::Text(text) => rope + text.as_str(),
            Part::Number { field, width } => rope + Rope::decimal(fields[*field], *width),
            Part::Name { field, names } => rope + Rope::entry(names, fields[*field]),
            Part::Seconds => rope + Rope::signed_decimal(fields[9] + moment.seconds_offset()),
        }));
    }))
}

fn formatted(call: &Call, moment: Moment) -> Result<Body, Refusal> {
    match call.str(0) {
        format if format.contains('%') => Ok(timestamp(call, format, moment)?),
        _ => Err(Refusal::new("expected a format with a `%`, found none").fix("write `%F` for `yyyy-MM-dd`")),
    }
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let split = Body::variadic(|arguments, results| {
        for (index, component) in components(arguments.get(0).as_u64().unwrap_or(0)).into_iter().enumerate() {
            results.set(index, ValueRef::U64(component));
        }
    });
    nodes.extend([
        Node::with_body(
            "date_components(input: u64) -> \
             (year: u64, month: u64, day: u64, hour: u64, minute: u64, second: u64, millisecond: u64)",
            "The date and time in UTC, `input` milliseconds after the start of 1970.",
            split.expand(|e| components(e.int(0)).into_iter().for_each(|component| e.give(component))),
        )
        .weighing(80)
        .giving(|facts| {
            let (least, greatest) =
                [(1970, 1 << 30), (1, 12), (1, 31), (0, 23), (0, 59), (0, 59), (0, 999)][facts.result];
            Carries::unsigned(least, greatest)
        }),
        Node::new(
            "to_timestamp(input: u64) -> str",
            "Milliseconds since 1970 as `2025-06-15T15:06:40.000Z`.",
            |call| timestamp(call, "%FT%T.%LZ", Moment::Millis),
        ),
        Node::checked(
            "format_timestamp(input: u64, #format: str) -> str",
            "Milliseconds since 1970, in UTC, by `strftime`'s `%Y %y %m %d %H %M %S %s %b %B %a %A %z %F %T %%` \
             and `%L` or `%f` for milliseconds or microseconds. It also takes what `format_date` does.",
            |call| formatted(call, Moment::Millis),
        )
        .ours(),
        Node::checked(
            "format_date(input: timestamp, #format: str) -> str",
            "A date or a timestamp, in UTC, by the formats of `format_timestamp`.",
            |call| formatted(call, Moment::Timestamp),
        )
        .ours(),
    ]);
}
