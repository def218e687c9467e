//! Conversions: which are implicit, and inserting them.

use super::checker::{Checked, Checker};
use super::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, EventKind, Fault, Offset};
use crate::nodes::{Carries, Reach, cast, conversion};
use crate::value::{HAS_LOGICAL_TYPES, PortType, Type, Value};

/// Words what takes a value, for a message.
pub(super) type Reader<'r> = &'r dyn Fn() -> String;

impl<'a> Checker<'a> {
    /// Makes a value fit a reader that takes `to`.
    pub fn adapt(&mut self, value: Typed<'a>, to: PortType, at: Offset, reader: Reader) -> Checked<Typed<'a>> {
        if value.is_logical() {
            return self.adapt_from_logical(value, to, at, reader);
        }
        let from = value.port;
        if from == to {
            return Ok(value);
        }
        let is_implicit = from == PortType::Dyn || conversion(from, to) == Some(Reach::Implicit);
        if (!is_implicit || value.form == Form::None)
            && let Some(fitted) = self.fitted_argument(value, to, at)?
        {
            return Ok(fitted);
        }
        if !is_implicit {
            let fault = Fault::new(Code::Type, at, format!("expected {to} for {}, found {from}", reader()));
            return Err(self.report(Fault { hint: conversion_hint(from, to), ..fault }));
        }
        if from != PortType::Dyn && self.options.strict {
            let message = format!("a strict build expects {to} for {}, found {from}", reader());
            return Err(self.refuse(Code::Strict, at, message, format!("convert it with `as {to}`")));
        }
        self.note(EventKind::Adapter, at, format!("{from} is converted to {to} for {}", reader()));
        self.convert(value, to, at)
    }

    /// Gives a value the type that a module or a param declares. `dyn` takes any value as it is.
    pub fn as_declared(&mut self, value: Typed<'a>, to: Type, at: Offset, reader: Reader) -> Checked<Typed<'a>> {
        if to.logical.is_some() || value.is_logical() && to.port != PortType::Dyn {
            return self.adapt_to(value, to, at, reader);
        }
        let (from, to) = (value.port, to.port);
        if from == to || to == PortType::Dyn {
            return Ok(value);
        }
        if let Some(fitted) = self.fitted_argument(value, to, at)? {
            return Ok(fitted);
        }
        let is_number_literal = self.literal(value).is_some() && from.is_numeric();
        if is_number_literal || (from != PortType::Dyn && conversion(from, to) != Some(Reach::Implicit)) {
            let message = format!("expected {to} for {}, found {from}", reader());
            return Err(self.refuse(Code::Type, at, message, "convert it with `as`, or correct the declared type"));
        }
        let widened = if to == PortType::F64 { self.widen(value, at)? } else { value };
        self.adapt(widened, to, at, reader)
    }

    /// `-5` as an `i64`. Any other value stays as it is.
    #[inline(never)]
    pub fn as_integer(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let Form::Negative(magnitude) = value.form else { return Ok(value) };
        match 0i64.checked_sub_unsigned(magnitude) {
            Some(number) => self.constant(Value::I64(number), at),
            None => self.constant(Value::I128(-i128::from(magnitude)), at),
        }
    }

    /// As `fitted_literal`, but a narrow unsigned type must be asked for with `as`.
    fn fitted_argument(&mut self, value: Typed<'a>, to: PortType, at: Offset) -> Checked<Option<Typed<'a>>> {
        let is_wanted = value.form == Form::None || to == PortType::F64 || Class::of(to) == Class::Signed;
        if is_wanted { self.fitted_literal(value, to, at) } else { Ok(None) }
    }

    /// `none` as any type, or a number literal as a type of number that holds it.
    pub fn fitted_literal(&mut self, value: Typed<'a>, to: PortType, at: Offset) -> Checked<Option<Typed<'a>>> {
        if value.form == Form::None {
            return self.constant_of(to, Value::None, at).map(Some);
        }
        if !to.is_numeric() || !value.port.is_numeric() || value.is_logical() || self.literal(value).is_none() {
            return Ok(None);
        }
        if Class::of(to) == Class::Float {
            return self.convert(value, to, at).map(Some);
        }
        let integer = self.as_integer(value, at)?;
        let holds = |(number, _): (i128, i128)| match Carries::unknown(to).integers() {
            Some((least, most)) => (least..=most).contains(&number),
            None => to == PortType::I128 || number >= 0,
        };
        match self.carries(integer).integers().is_some_and(holds) {
            true => self.convert(integer, to, at).map(Some),
            false => Ok(None),
        }
    }

    /// `value as to`.
    pub fn cast(&mut self, value: Typed<'a>, to: PortType, at: Offset) -> Checked<Typed<'a>> {
        if value.form == Form::None {
            return self.constant_of(to, Value::None, at);
        }
        if HAS_LOGICAL_TYPES && let Some(from) = value.logical {
            return self.cast_from_logical(value, from, to, at);
        }
        let value = if Class::of(to) == Class::Float { value } else { self.as_integer(value, at)? };
        if value.port == to {
            return Ok(Typed::new(value.term, to));
        }
        self.convert(value, to, at)
    }

    /// Converts by any conversion there is.
    pub fn convert(&mut self, mut value: Typed<'a>, to: PortType, at: Offset) -> Checked<Typed<'a>> {
        match (self.literal(value), value.port, to) {
            _ if value.is_logical() => return self.cast(value, to, at),
            (Some(&Value::U64(number)), PortType::U64, PortType::F64) => {
                return self.constant(Value::F64(number as f64), at);
            }
            (Some(&Value::U64(number)), PortType::U64, PortType::I64) if number <= i64::MAX as u64 => {
                return self.constant(Value::I64(number as i64), at);
            }
            _ => {}
        }
        let Some(nodes) = cast(value.port, to) else {
            return Err(self.fail(
                Code::Type,
                at,
                format!("expected a type that converts to {to}, found {}", value.port),
            ));
        };
        for node in nodes {
            value = self.apply(&node, &[value], at)?;
        }
        Ok(value)
    }

    /// Under `strict_values`, refuses a conversion back to a type that the value has only just left. Another view of a
    /// register loses nothing.
    pub fn check_round_trip(&mut self, value: Typed<'a>, to: PortType, at: Offset) -> Checked<()> {
        if !self.context.strict_values || value.port == PortType::Json || to.is_register() || !value.once_was(to) {
            return Ok(());
        }
        let message = format!("this turns {} back into the {to} that it was made from", value.port);
        Err(self.refuse(Code::Strict, at, message, "use the original"))
    }
}

/// A float with no fraction, as the integer that it is.
pub(super) fn whole_number(value: &Value) -> Option<Value> {
    let number = value.as_ref().as_f64().filter(|number| number.fract() == 0.0)? as i128;
    u64::try_from(number).map(Value::U64).or(i64::try_from(number).map(Value::I64)).ok()
}

fn conversion_hint(from: PortType, to: PortType) -> Option<String> {
    match (from, to) {
        (PortType::F64, PortType::U64) => {
            Some("use `as u64`, `round_to_u64` or `floor_to_u64`; `-x`, `**` and mixed arithmetic give an f64".into())
        }
        _ => cast(from, to).map(|_| format!("convert it with `as {to}`")),
    }
}
