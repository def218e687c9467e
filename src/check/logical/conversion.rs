//! Conversions to and from the logical types.

use super::type_name;
use crate::check::checker::{Checked, Checker, Reported};
use crate::check::conversion::Reader;
use crate::check::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, EventKind, Fault, Offset};
use crate::value::LogicalType::{self, Date, Decimal, Interval, Timestamp};
use crate::value::{HAS_LOGICAL_TYPES, PortType, Type, Value};

impl<'a> Checker<'a> {
    /// `value as to`.
    pub fn cast_to(&mut self, value: Typed<'a>, to: Type, at: Offset) -> Checked<Typed<'a>> {
        match to.logical {
            Some(logical) if HAS_LOGICAL_TYPES => self.cast_to_logical(value, logical, at),
            _ => self.cast(value, to.port, at),
        }
    }

    /// Makes a value fit a reader that takes `to`.
    pub fn adapt_to(&mut self, value: Typed<'a>, to: Type, at: Offset, reader: Reader) -> Checked<Typed<'a>> {
        match to.logical {
            Some(logical) if HAS_LOGICAL_TYPES => self.adapt_to_logical(value, logical, at, reader),
            _ => self.adapt(value, to.port, at, reader),
        }
    }

    /// Gives a type to the integer that stands for a value of it. The row fails if that is outside the type.
    pub fn narrowed(&mut self, stored: Typed<'a>, logical: LogicalType, at: Offset) -> Checked<Typed<'a>> {
        self.rescaled(stored.standing_for(Some(logical)), Some(logical), "round", at)
    }

    /// An integer or a value of a logical type, in another. `None` is a plain integer.
    pub(super) fn rescaled(
        &mut self,
        value: Typed<'a>,
        to: Option<LogicalType>,
        rounding: &str,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let has_same_unit = match (value.logical, to) {
            (Some(Date), Some(Timestamp)) | (Some(Timestamp), Some(Date)) => false,
            (from, to) => from.map_or(0, LogicalType::scale) == to.map_or(0, LogicalType::scale),
        };
        let fits = |(low, high)| to.is_none_or(|to| to.holds(low) && to.holds(high));
        if has_same_unit && value.port == PortType::I64 && self.carries(value).integers().is_some_and(fits) {
            return Ok(Typed::new(value.term, PortType::I64).standing_for(to));
        }
        let constants = vec![type_name(value.logical), type_name(to), rounding.into()];
        Ok(self.on_stored("__logical_as", constants, &[value], at)?.standing_for(to))
    }

    pub(super) fn cast_to_logical(&mut self, value: Typed<'a>, to: LogicalType, at: Offset) -> Checked<Typed<'a>> {
        if value.form == Form::None {
            return Ok(self.constant_of(PortType::I64, Value::None, at)?.standing_for(Some(to)));
        }
        let fraction = self.written_fraction(value).filter(|_| to.is_decimal());
        if let Some(text) = fraction.or_else(|| self.literal_text(value)) {
            return self.found_in(&text, to, LogicalType::read, at);
        }
        let value = self.as_integer(value, at)?;
        let converted = match (value.logical, value.port, to) {
            (Some(from), ..) if from == to => return Ok(value.bound()),
            (Some(Decimal { .. }), _, Decimal { .. }) | (Some(Date), _, Timestamp) => {
                return self.rescaled(value, Some(to), "round", at);
            }
            (Some(Timestamp), _, Date) => return self.rescaled(value, Some(to), "floor", at),
            (Some(_), ..) => return Err(self.no_conversion(value, to.into(), at)),
            (_, PortType::U64 | PortType::I64, _) => return self.rescaled(value, Some(to), "round", at),
            (_, PortType::F64, Decimal { .. }) => {
                self.apply_with("__logical_round", vec![type_name(Some(to))], &[value], at)
            }
            (_, PortType::Str, _) => self.apply_with("__logical_read", vec![type_name(Some(to))], &[value], at),
            _ => {
                let nearer = self.nearer_to_logical(value, to, at)?;
                return self.cast_to_logical(nearer, to, at);
            }
        };
        Ok(converted?.standing_for(Some(to)))
    }

    /// The value as a `u64`, an `i64` or text. A narrow float goes by its text, which has the digits that it means.
    fn nearer_to_logical(&mut self, value: Typed<'a>, to: LogicalType, at: Offset) -> Checked<Typed<'a>> {
        match (value.class(), value.port) {
            (Class::Unsigned, _) => self.cast(value, PortType::U64, at),
            (Class::Signed, _) | (_, PortType::U128 | PortType::I128) => self.cast(value, PortType::I64, at),
            (Class::Float, _) if to.is_decimal() => self.apply("str_concat", &[value], at),
            (_, PortType::Dyn | PortType::Json) if self.options.registry.get("json_text").is_some() => {
                self.apply("json_text", &[value], at)
            }
            (_, PortType::Dyn) => self.apply("str_concat", &[value], at),
            _ => Err(self.no_conversion(value, to.into(), at)),
        }
    }

    /// `value as to`, for a value of the logical type `from`.
    pub fn cast_from_logical(
        &mut self,
        value: Typed<'a>,
        from: LogicalType,
        to: PortType,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let nearer = match (to, from) {
            (PortType::Str, _) => self.logical_text(value, "", at)?,
            (PortType::Json, _) => return self.apply("to_json", &[value], at),
            (PortType::Bool, Decimal { .. }) => value.stored(),
            (PortType::F16 | PortType::F32 | PortType::F64, Decimal { .. }) => {
                self.on_stored("__logical_float", vec![type_name(Some(from))], &[value], at)?
            }
            _ if to <= PortType::I128 => self.rescaled(value, None, "trunc", at)?,
            _ => return Err(self.no_conversion(value, to.into(), at)),
        };
        self.cast(nearer, to, at)
    }

    fn no_conversion(&mut self, value: Typed<'a>, to: Type, at: Offset) -> Reported {
        let message = format!("expected a type that converts to {to}, found {}", value.written_type());
        let hint = match (value.logical, to.logical) {
            (_, Some(Interval)) if value.class() == Class::Float || value.is_decimal() => Some("use `seconds(x)`"),
            (Some(Interval), _) => Some("divide it by a unit, as in `x / seconds(1)`"),
            (Some(Date | Timestamp), _) => Some("`as i64` gives the days, or the microseconds, from 1970"),
            _ => None,
        };
        self.report(Fault { hint: hint.map(String::from), ..Fault::new(Code::Type, at, message) })
    }

    /// Only what loses nothing is implicit: a literal that is exactly such a value, more decimals, and a date as its midnight.
    pub fn adapt_to_logical(
        &mut self,
        value: Typed<'a>,
        to: LogicalType,
        at: Offset,
        reader: Reader,
    ) -> Checked<Typed<'a>> {
        let literal = if to.is_decimal() { self.written_fraction(value) } else { self.literal_text(value) };
        if let Some(text) = literal {
            return self.found_in(&text, to, LogicalType::parse, at);
        }
        let value = self.as_integer(value, at)?;
        let is_implicit = match (value.logical, to) {
            (Some(from @ Decimal { .. }), Decimal { scale, .. }) => from.scale() <= scale,
            (None, Decimal { .. }) => value.class().is_integer(),
            (Some(Date), Timestamp) => true,
            (from, _) => from == Some(to),
        };
        if is_implicit || value.form == Form::None {
            return self.cast_to_logical(value, to, at);
        }
        let message = format!("expected {to} for {}, found {}", reader(), value.written_type());
        let fix = match to {
            Interval => "use `seconds(n)`, `minutes(n)`, `hours(n)` or `days(n)`".into(),
            _ => format!("convert it with `as {to}`"),
        };
        Err(self.refuse(Code::Type, at, message, fix))
    }

    /// Where text is wanted any such value gives its own, and where a float is, a decimal gives the nearest.
    pub fn adapt_from_logical(
        &mut self,
        value: Typed<'a>,
        to: PortType,
        at: Offset,
        reader: Reader,
    ) -> Checked<Typed<'a>> {
        let from = value.written_type();
        let is_implicit = to == PortType::Str || to == PortType::F64 && value.is_decimal();
        if !is_implicit {
            let fix = match value.logical {
                Some(Decimal { .. }) => format!("convert it with `as {to}`"),
                Some(Date) => "`as i64` gives its days from 1970, and `as str` its text".into(),
                _ => "`as i64` gives its microseconds, and `as str` its text".into(),
            };
            return Err(self.refuse(Code::Type, at, format!("expected {to} for {}, found {from}", reader()), fix));
        }
        if self.options.strict {
            let message = format!("a strict build expects {to} for {}, found {from}", reader());
            return Err(self.refuse(Code::Strict, at, message, format!("convert it with `as {to}`")));
        }
        self.note(EventKind::Adapter, at, format!("{from} is converted to {to} for {}", reader()));
        self.cast(value, to, at)
    }
}
