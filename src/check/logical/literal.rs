//! Literals as decimals and dates. A number is read from its digits, and never through a float.

use crate::check::checker::{Checked, Checker, Reported};
use crate::check::typed::{Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::{Argument, Expr, ExprKind};
use crate::syntax::written_number;
use crate::value::{LogicalType, Numeral, Value};

impl<'a> Checker<'a> {
    /// The digits of the literal at `at`, whose value is `magnitude`.
    fn digits_at(&self, at: Offset, magnitude: f64, is_negative: bool) -> String {
        let digits = written_number(self.sources.text_from(at), magnitude).unwrap_or_else(|| format!("{magnitude:e}"));
        if is_negative { format!("-{digits}") } else { digits }
    }

    /// The text of a number that is written with a point or an exponent.
    pub(super) fn written_fraction(&self, value: Typed<'a>) -> Option<String> {
        match (value.form, self.literal(value)) {
            (Form::Fraction(at), Some(&Value::F64(number))) => Some(self.digits_at(at, number.abs(), number < 0.0)),
            _ => None,
        }
    }

    /// A literal as it stands beside a decimal: with the digits that it shows. Any other value stays as it is, and so does a
    /// literal that no decimal holds.
    pub(super) fn read_as_decimal(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let text = self.written_fraction(value).unwrap_or_default();
        let number = Numeral::read(&text).ok().and_then(|number| Some((number, number.shown_type()?)));
        match number.and_then(|(number, logical)| Some((logical, number.units_at(logical.scale())?))) {
            Some((logical, units)) => self.logical_constant(logical, units, at),
            None => self.as_integer(value, at),
        }
    }

    /// The same, where a float would not do.
    pub fn exactly_as_decimal(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let value = self.read_as_decimal(value, at)?;
        let Form::Fraction(at) = value.form else { return Ok(value) };
        let message = "this number is read as a decimal here, and has more than 18 digits";
        Err(self.refuse(Code::Type, at, message, "write fewer digits, or add `as f64` to compute with floats"))
    }

    pub(super) fn literal_text(&self, value: Typed<'a>) -> Option<String> {
        self.literal(value)?.as_ref().as_str().map(String::from)
    }

    pub(super) fn unreadable(&mut self, text: &str, to: LogicalType, why: &str, at: Offset) -> Reported {
        let shown = &text[..text.floor_char_boundary(60)];
        self.refuse(Code::Type, at, format!("expected a value of type {to}, found {shown:?}"), why)
    }

    /// The value that `read` found in the text of a literal.
    pub(super) fn found_in(
        &mut self,
        text: &str,
        to: LogicalType,
        read: fn(LogicalType, &str) -> Result<i64, &'static str>,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let stored = read(to, text).map_err(|why| self.unreadable(text, to, why, at))?;
        self.logical_constant(to, stored, at)
    }

    /// The default of an extern.
    pub fn logical_default(&mut self, to: LogicalType, default: &Expr<'a>) -> Checked<Value> {
        let (is_negative, magnitude) = match default.kind {
            ExprKind::Negate(operand) => (true, operand),
            _ => (false, default),
        };
        let text = match (default.kind, magnitude.kind) {
            (ExprKind::Name("none"), _) => return Ok(Value::None),
            (ExprKind::Text(text), _) => text.into(),
            (ExprKind::Call(name, [Argument { value: Expr { kind: ExprKind::Text(text), .. }, .. }]), _)
                if LogicalType::from_name(name) == Some(to) =>
            {
                (*text).into()
            }
            (_, ExprKind::Integer(number)) if to.is_decimal() => {
                format!("{}{number}", if is_negative { "-" } else { "" })
            }
            (_, ExprKind::Float(number)) if to.is_decimal() => self.digits_at(magnitude.at, number, is_negative),
            _ => {
                let message = format!("expected a literal of type {to}, found something else");
                return Err(self.refuse(Code::Default, default.at, message, "write the value's text in quotes"));
            }
        };
        to.parse(&text).map(Value::I64).map_err(|why| self.unreadable(&text, to, why, default.at))
    }
}
