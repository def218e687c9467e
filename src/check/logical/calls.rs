//! Calls that are given a decimal, a date or a time, or that take or give one.

use super::type_name;
use crate::check::checker::{Checked, Checker};
use crate::check::typed::{Class, Typed};
use crate::diagnostic::{Code, Offset};
use crate::nodes::{Node, Parameter, Role};
use crate::syntax::ast::{Argument, Operator};
use crate::value::LogicalType::{self, Date, Decimal, Interval, Timestamp};
use crate::value::{PortType, Value};

/// What a node of the library does with a wire that takes any type.
#[derive(Clone, Copy, PartialEq)]
enum Handling {
    /// It gives one of them as it is.
    Passes,
    /// The same, after it has shown that.
    Logs,
    Writes,
    MakesJson,
    AsksIfNone,
}

impl Handling {
    fn of(node: &Node, constants: &[Value]) -> Option<Self> {
        let format = constants.first().and_then(|format| format.as_ref().as_str()).unwrap_or_default();
        Some(match node.name() {
            _ if node.from_host => return None,
            "identity" | "none_at_rate" | "nullif" | "pick" => Self::Passes,
            "inspect" | "log_debug" | "log_info" | "log_warn" | "log_error" => Self::Logs,
            "emit_row" if format.trim().to_ascii_lowercase().starts_with("json") => Self::MakesJson,
            "str_concat" | "concat" | "debug_repr" | "json_text" | "emit_row" => Self::Writes,
            "to_json" | "json_with" | "json_array" => Self::MakesJson,
            "is_none" => Self::AsksIfNone,
            _ => return None,
        })
    }
}

/// The logical type of a call's result, which is the value's integer or its text.
pub(in crate::check) type Restored = Option<LogicalType>;

impl<'a> Checker<'a> {
    /// Makes the wires of a call what the node itself takes.
    pub fn stored_wires(
        &mut self,
        node: &Node,
        wires: &mut [(Typed<'a>, Offset)],
        constants: &mut [Value],
        at: Offset,
    ) -> Checked<Restored> {
        if let ("printf", false, [format]) = (node.name(), node.from_host, &mut *constants) {
            *format = self.printed(&format.to_string(), wires)?.into();
            return Ok(None);
        }
        // The caller refuses a wrong number of them.
        let Some(parameters) = node.signature.wire_parameters(wires.len()) else { return Ok(None) };
        let (handling, mut restored, mut passed) = (Handling::of(node, constants), node.signature.logical, Vec::new());
        for (parameter, (value, at)) in parameters.zip(wires) {
            let handling = handling.filter(|_| matches!(parameter.role, Role::Wire(None)));
            *value = match (handling, value.logical) {
                (Some(Handling::Passes), _) => {
                    passed.push(value);
                    continue;
                }
                (Some(Handling::Logs), logical @ Some(_)) => {
                    restored = logical;
                    self.logical_text(*value, "", *at)?
                }
                (Some(Handling::Writes), Some(_)) => self.logical_text(*value, "", *at)?,
                (Some(Handling::MakesJson), Some(_)) => self.for_json(*value, *at)?,
                (Some(Handling::AsksIfNone), _) => value.stored(),
                _ => self.typed_wire(node, parameter, *value, *at)?,
            };
        }
        let mut values: Vec<_> = passed.iter().map(|value| **value).collect();
        restored = restored.or(self.in_one_logical_type(&mut values, at)?);
        for (place, value) in passed.into_iter().zip(values) {
            *place = value.stored();
        }
        Ok(restored)
    }

    fn typed_wire(&mut self, node: &Node, parameter: &Parameter, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let reader = &|| format!("`{}` of `{}`", parameter.name, node.name());
        match (value.logical, parameter.logical, &parameter.role) {
            // A timestamp has a year too.
            (Some(Timestamp), Some(Date), _) if !node.from_host => {
                self.cast_to_logical(value, Date, at).map(Typed::stored)
            }
            (_, Some(logical), _) => self.adapt_to_logical(value, logical, at, reader).map(Typed::stored),
            (None, ..) => Ok(value),
            (_, _, &Role::Wire(Some(port))) => self.adapt_from_logical(value, port, at, reader),
            (Some(logical), ..) => {
                let message = format!("expected a plain value for {}, found {logical}", reader());
                Err(self.refuse(Code::Type, at, message, "convert it with `as`, or use an operator"))
            }
        }
    }

    pub fn restored(&mut self, result: Typed<'a>, logical: LogicalType, at: Offset) -> Checked<Typed<'a>> {
        match result.port {
            PortType::Str => self.cast_to_logical(result, logical, at),
            _ => self.narrowed(result, logical, at),
        }
    }

    /// The result of a function of the library that means something of its own for these arguments, if this is one. It may
    /// also convert them for the usual call.
    pub fn logical_function(
        &mut self,
        node: &'a Node,
        at: Offset,
        arguments: &'a [Argument<'a>],
        values: &mut [Typed<'a>],
    ) -> Checked<Option<Typed<'a>>> {
        let name = node.name();
        let is_conversion = matches!(name, "date" | "timestamp") && values.len() == 1;
        if node.from_host || !is_conversion && values.iter().all(|value| value.logical.is_none()) {
            return Ok(None);
        }
        let has_sign = |value: &Typed| matches!(value.logical, Some(Decimal { .. } | Interval));
        let result = match (name, &*values) {
            ("date" | "timestamp", &[value]) => return self.date_or_timestamp(name, value, arguments[0].value.at),
            ("min" | "max", _) => {
                let Some(logical) = self.in_one_logical_type(values, at)? else { return Ok(None) };
                self.on_stored(name, Vec::new(), values, at)?.standing_for(Some(logical))
            }
            ("abs", [value]) if has_sign(value) => {
                self.on_stored(name, Vec::new(), values, at)?.standing_for(value.logical)
            }
            ("sign", [value]) if has_sign(value) => self.on_stored(name, Vec::new(), values, at)?,
            ("round" | "trunc" | "floor" | "ceil", &[value]) if value.is_decimal() => {
                self.rounded(value, 0, name, at)?
            }
            ("ceiling", &[value]) if value.is_decimal() => self.rounded(value, 0, "ceil", at)?,
            ("round" | "trunc", [_, _]) => {
                let [value, digits] = self.in_order(name, ["x", "digits"], arguments, values, at)?;
                let true = value.is_decimal() else { return Ok(None) };
                let digits = self.known_digits(name, digits, at)?;
                self.rounded(value, digits, name, at)?
            }
            ("mod", [_, _]) => {
                let operands = self.in_order(name, ["a", "b"], arguments, values, at)?;
                self.logical_arithmetic(Operator::Remainder, operands, at)?
            }
            ("to_f64", &[value]) => self.cast(value, PortType::F64, at)?,
            ("hash" | "xxh3", &[value]) => {
                values[0] = self.logical_text(value, "", at)?;
                return Ok(None);
            }
            ("type_of", [value]) => self.constant(type_name(value.logical), at)?,
            ("format_timestamp", _) => {
                let Some(node) = self.options.registry.get("format_date") else { return Ok(None) };
                self.call_with_values(node, at, arguments, values)?[0]
            }
            _ => return Ok(None),
        };
        Ok(Some(result))
    }

    fn in_order<const N: usize>(
        &mut self,
        name: &str,
        parameters: [&str; N],
        arguments: &[Argument<'a>],
        values: &[Typed<'a>],
        at: Offset,
    ) -> Checked<[Typed<'a>; N]> {
        let place = |written| arguments.iter().position(|argument| std::ptr::eq(argument.value, written));
        Ok(self
            .intrinsic_arguments(name, parameters, arguments, at)?
            .map(|written| values[place(written).unwrap_or(0)]))
    }

    /// Text that is no literal is left to the node. A number is refused, since `date(2025-01-01)` would be one.
    fn date_or_timestamp(&mut self, name: &str, value: Typed<'a>, at: Offset) -> Checked<Option<Typed<'a>>> {
        let (to, unit) = if name == "date" { (Date, "days") } else { (Timestamp, "microseconds") };
        match value.class() {
            Class::Text if self.literal(value).is_none() => Ok(None),
            Class::Unsigned | Class::Signed | Class::Float => {
                let fix = format!("put the {name} in quotes, or write `n as {name}` for {unit} from 1970");
                Err(self.refuse(Code::Type, at, format!("expected the text of a {name}, found a number"), fix))
            }
            _ => self.cast_to_logical(value, to, at).map(Some),
        }
    }

    /// The type of a rounded decimal depends on its digits.
    fn known_digits(&mut self, name: &str, digits: Typed<'a>, at: Offset) -> Checked<i64> {
        let digits = self.as_integer(digits, at)?;
        if self.is_known(digits) && digits.class().is_integer() {
            match self.value_of(digits, at)? {
                Value::U64(count) => return Ok(count.min(64) as i64),
                Value::I64(count) => return Ok(count.max(-64)),
                _ => {}
            }
        }
        let message = format!("expected an integer that is known at build for the `digits` of a decimal in `{name}`");
        Err(self.refuse(Code::Arguments, at, message, "write a literal or a `param`, or convert it with `as f64`"))
    }

    /// A decimal with at most so many decimals. Below 0 they count tens, hundreds and so on.
    pub(super) fn rounded(&mut self, value: Typed<'a>, digits: i64, rounding: &str, at: Offset) -> Checked<Typed<'a>> {
        let Some((whole, scale)) = self.digits_of(value).filter(|&(_, scale)| digits < scale.into()) else {
            return Ok(value.bound());
        };
        let to = LogicalType::decimal_of(whole + u8::from(rounding != "trunc"), digits.max(0) as u8);
        if digits >= 0 {
            return self.rescaled(value, Some(to), rounding, at);
        }
        // The point moves left, the number is rounded there, and zeros take the place of what was dropped.
        let (moved, step) = match LogicalType::decimal(18, (i64::from(scale) - digits) as u64) {
            Some(moved) => {
                (self.rescaled(value.standing_for(Some(moved)), None, rounding, at)?, 10u64.pow(-digits as u32))
            }
            None => (value.stored(), 0),
        };
        let step = self.constant(Value::U64(step), at)?;
        let types = [None, None, Some(to)].map(type_name);
        Ok(self.on_stored("__logical_mul", types.into(), &[moved, step], at)?.standing_for(Some(to)))
    }
}
