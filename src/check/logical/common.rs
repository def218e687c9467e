//! The one type of several values: the branches of a choice, or the two sides of a comparison.

use crate::check::checker::{Checked, Checker, Reported};
use crate::check::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::Operator;
use crate::value::LogicalType::{self, Date, Decimal, Timestamp};
use crate::value::{PortType, Value};

impl<'a> Checker<'a> {
    /// The digits before and after the point of a decimal or an integer. A literal has those that it shows.
    pub fn digits_of(&self, value: Typed<'a>) -> Option<(u8, u8)> {
        if let Some(Decimal { precision, scale }) = value.logical {
            return Some((precision - scale, scale));
        }
        let carries = if self.literal(value).is_some() {
            self.carries(value)
        } else {
            crate::nodes::Carries::unknown(value.port)
        };
        let (low, high) = carries.integers().filter(|_| value.class().is_integer())?;
        Some(((high.max(-low).checked_ilog10().unwrap_or(0) as u8 + 1).min(LogicalType::MOST_DIGITS), 0))
    }

    /// If any of the values has a logical type, gives them all one type. That is logical unless some are floats or text.
    pub fn in_one_logical_type(&mut self, values: &mut [Typed<'a>], at: Offset) -> Checked<Option<LogicalType>> {
        let Some(&model @ Typed { logical: Some(first), .. }) = values.iter().find(|value| value.is_logical()) else {
            return Ok(None);
        };
        let (mut common, mut plain) = (first, None);
        for value in values.iter_mut().filter(|value| value.form != Form::None) {
            *value = if first.is_decimal() {
                self.read_as_decimal(*value, at)?
            } else {
                self.read_as_time(*value, first, at)?
            };
            match (common, value.logical, self.digits_of(*value)) {
                (Decimal { precision, scale }, _, Some((whole, decimals))) => {
                    common = LogicalType::decimal_of(whole.max(precision - scale), scale.max(decimals));
                }
                (Decimal { .. }, ..) if value.class() == Class::Float => plain = plain.or(Some(PortType::F64)),
                _ if value.class() == Class::Text => plain = Some(PortType::Str),
                (_, Some(logical), _) if logical == common => {}
                (Date | Timestamp, Some(Date | Timestamp), _) => common = Timestamp,
                _ => return Err(self.unlike([model, *value], "values of one type", at)),
            }
        }
        for value in values {
            *value = self.cast_to(*value, plain.map_or(common.into(), Into::into), at)?;
        }
        Ok(Some(common).filter(|_| plain.is_none()))
    }

    /// A string literal that starts with a digit, as it stands beside a date or a time.
    fn read_as_time(&mut self, value: Typed<'a>, beside: LogicalType, at: Offset) -> Checked<Typed<'a>> {
        let is_meant =
            |text: &String| text.trim_start_matches([' ', '-']).starts_with(|first: char| first.is_ascii_digit());
        let Some(text) = self.literal_text(value).filter(is_meant) else { return Ok(value) };
        let to = if beside == Date && text.contains(':') { Timestamp } else { beside };
        self.found_in(&text, to, LogicalType::parse, at)
    }

    fn unlike(&mut self, values: [Typed<'a>; 2], wanted: &str, at: Offset) -> Reported {
        let [first, second] = values.map(Typed::written_type);
        let fix = match values.map(|value| value.logical) {
            [Some(Date | Timestamp), None] | [None, Some(Date | Timestamp)] => {
                "write a date in quotes, as in `date(\"2025-01-31\")`, or convert one with `as`"
            }
            _ => "convert one with `as`",
        };
        self.refuse(Code::Type, at, format!("expected {wanted}, found {first} and {second}"), fix)
    }

    /// A comparison of which one side at least has a logical type. It cannot fail.
    pub fn compare_logical(&mut self, operator: Operator, written: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        let mut sides = written;
        if !sides.iter().any(|side| side.is_decimal()) {
            if self.in_one_logical_type(&mut sides, at)?.is_none() {
                return Err(self.unlike(written, "values of one type to compare", at));
            }
            return self.compare(operator, sides[0].stored(), sides[1].stored(), at);
        }
        for side in &mut sides {
            *side = self.read_as_decimal(*side, at)?;
        }
        let scales = sides.map(|side| self.digits_of(side).map(|(_, scale)| scale));
        for (side, scale) in sides.iter_mut().zip(scales) {
            *side = match (scales, scale) {
                ([Some(first), Some(second)], Some(scale)) if scale < first.max(second) => {
                    let decimals = Value::U64((first.max(second) - scale).into());
                    self.on_stored("__logical_comparable", vec![decimals], &[*side], at)?
                }
                ([Some(_), Some(_)], _) => side.stored(),
                _ if side.is_decimal() => self.cast(*side, PortType::F64, at)?,
                _ if matches!(side.class(), Class::Float | Class::Open) => *side,
                _ => return Err(self.unlike(written, "two numbers to compare", at)),
            };
        }
        self.compare(operator, sides[0], sides[1], at)
    }
}
