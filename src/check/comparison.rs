//! Comparisons. Each gives a `u64`, 1 or 0. Numbers compare by value whatever their types, and strings by their bytes.

use super::checker::{Checked, Checker, Context, Dialect};
use super::scope::Env;
use super::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::{Expr, Operator};
use crate::value::{PortType, Value};

/// The nodes of a comparison for two `u64`s, for two floats, and for any two values.
fn nodes_of(operator: Operator) -> [&'static str; 3] {
    match operator {
        Operator::Equal => ["u64_eq", "f64_eq", "value_eq"],
        Operator::NotEqual => ["u64_ne", "f64_ne", "value_ne"],
        Operator::Less => ["u64_lt", "f64_lt", "value_lt"],
        Operator::LessOrEqual => ["u64_le", "f64_le", "value_le"],
        Operator::Greater => ["u64_gt", "f64_gt", "value_gt"],
        _ => ["u64_ge", "f64_ge", "value_ge"],
    }
}

impl<'a> Checker<'a> {
    pub fn compare(&mut self, operator: Operator, left: Typed<'a>, right: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if left.form == Form::None || right.form == Form::None {
            let message = "a comparison with `none` is always None";
            return Err(self.refuse(Code::Type, at, message, "write `is_none(x)`"));
        }
        if left.is_logical() || right.is_logical() {
            return self.compare_logical(operator, [left, right], at);
        }
        let mut operands = self.beside(left, right, at)?;
        if self.context.dialect != Dialect::Plain {
            operands = [self.scalar(operands[0], at)?, self.scalar(operands[1], at)?];
            self.refuse_different_kinds(operands, at)?;
        }
        let [unsigned, float, any] = nodes_of(operator);
        let fits_a_float = |value: &Typed| value.class() == Class::Float || self.is_exact_as_float(*value);
        match operands.map(Typed::class) {
            classes if classes.contains(&Class::Text) => self.compare_text(operator, operands, at),
            [Class::Unsigned, Class::Unsigned] => self.apply(unsigned, &operands, at),
            classes if classes.contains(&Class::Other) => {
                let message = format!("expected numbers or strings to compare, found {} and {}", left.port, right.port);
                Err(self.refuse(Code::Type, at, message, "convert them first, with `as` or `json_text(…)`"))
            }
            classes if classes.contains(&Class::Float) && operands.iter().all(fits_a_float) => {
                let widened = [self.widen(operands[0], at)?, self.widen(operands[1], at)?];
                self.apply(float, &widened, at)
            }
            _ => self.apply(any, &operands, at),
        }
    }

    /// Compares a condition with 0.
    pub fn test(&mut self, operator: Operator, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let value = if self.context.dialect == Dialect::Plain { value } else { self.scalar(value, at)? };
        let value = if value.is_decimal() { value.stored() } else { value };
        let [unsigned, float, any] = nodes_of(operator);
        let (node, zero) = match value.class() {
            Class::Unsigned => (unsigned, Value::U64(0)),
            Class::Float => (float, Value::F64(0.0)),
            Class::Signed | Class::Open => (any, Value::U64(0)),
            Class::Text | Class::Other => {
                let message = format!("expected a number or a bool as a condition, found {}", value.written_type());
                return Err(self.refuse(Code::Type, at, message, "compare it with something, as in `s != \"\"`"));
            }
        };
        // The word of a `chance` may be tested, though it is no number.
        if self.carries(value).as_number().is_err() {
            let [zero, one] = [self.constant(zero, at)?, self.constant(Value::U64(1), at)?];
            return if operator == Operator::Equal {
                self.choice(value, zero, one, at)
            } else {
                self.choice(value, one, zero, at)
            };
        }
        let zero = self.constant(zero, at)?;
        self.apply(node, &[value, zero], at)
    }

    fn compare_text(&mut self, operator: Operator, [left, right]: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        let (text, other) = if left.port == PortType::Str { (left, right) } else { (right, left) };
        if operator.orders() && !matches!(other.port, PortType::Str | PortType::Dyn) {
            let message = format!("expected two numbers or two strings to put in order, found str and {}", other.port);
            return Err(self.refuse(Code::Type, at, message, "convert one with `as`"));
        }
        if operator.orders() {
            return self.apply(nodes_of(operator)[2], &[left, right], at);
        }
        self.refuse_impossible_text(text, other, at)?;
        self.apply(if operator == Operator::Equal { "str_eq" } else { "str_ne" }, &[left, right], at)
    }

    /// `==` compares a string with the other side's text. A literal that is the text of no such value is a mistake.
    fn refuse_impossible_text(&mut self, text: Typed<'a>, other: Typed<'a>, at: Offset) -> Checked<()> {
        let can_be_read = other.port.is_numeric() || matches!(other.port, PortType::Bool | PortType::Json);
        let Some(literal) = self.literal(text).filter(|_| can_be_read).cloned() else { return Ok(()) };
        let plain = Context { strict_values: false, ..self.context.clone() };
        let respelt = self.within(plain, |checker| {
            let value = checker.cast(text, other.port, at)?;
            checker.cast(value, PortType::Str, at)
        })?;
        if self.computed(respelt, at).is_ok_and(|respelt| respelt == literal) {
            return Ok(());
        }
        let message = format!("no {} has the text {:?}, so the two are never equal", other.port, literal.to_string());
        let fix = match other.port {
            PortType::Json => "a JSON string's text keeps its quotes; compare `json_text(…)`",
            _ => "remove the quotes",
        };
        Err(self.refuse(Code::Type, at, message, fix))
    }

    /// In a `where`, a JSON scalar counts as its value.
    fn scalar(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if value.port == PortType::Json { self.apply("__json_scalar", &[value], at) } else { Ok(value) }
    }

    fn refuse_different_kinds(&mut self, [left, right]: [Typed<'a>; 2], at: Offset) -> Checked<()> {
        let differs = |value: Typed, other: Typed| match value.port {
            _ if other.port == PortType::Dyn => false,
            PortType::Str => other.port != PortType::Str,
            PortType::Bool => other.port != PortType::Bool && !self.carries(other).is_truth(),
            _ => false,
        };
        if differs(left, right) || differs(right, left) {
            let message = format!("expected values of one kind to compare, found {} and {}", left.port, right.port);
            return Err(self.refuse(
                Code::Type,
                at,
                message,
                "the types differ: add or remove quotes, or convert with `as`",
            ));
        }
        Ok(())
    }

    /// `value in [items]`. The literals among the items are looked up in a table, however many they are.
    pub fn among(
        &mut self,
        value: &'a Expr<'a>,
        items: &'a [&'a Expr<'a>],
        at: Offset,
        env: Env<'a>,
    ) -> Checked<Typed<'a>> {
        let value = self.expression(value, env)?;
        let value = self.scalar(value, at)?;
        let (mut listed, mut others) = (Vec::new(), Vec::new());
        for item in items {
            let mut checked = self.expression(item, env)?;
            if value.is_logical() || checked.is_logical() {
                others.push((checked, item.at));
                continue;
            }
            if value.class() == Class::Signed {
                checked = self.as_integer(checked, item.at)?;
            }
            self.refuse_different_kinds([value, checked], item.at)?;
            match (value.port, self.literal(checked)) {
                (PortType::U64, Some(literal @ Value::U64(_))) | (PortType::Str, Some(literal @ Value::Str(_))) => {
                    listed.push(literal.clone());
                }
                (PortType::I64, Some(&Value::I64(number))) => listed.push(Value::U64(number as u64)),
                (PortType::I64, Some(&Value::U64(number))) if number <= i64::MAX as u64 => {
                    listed.push(Value::U64(number))
                }
                (PortType::F64, Some(&Value::F64(number))) => listed.push(Value::F64(number)),
                (PortType::F64, Some(&Value::U64(number))) if number <= 1 << 53 => {
                    listed.push(Value::F64(number as f64))
                }
                _ => others.push((checked, item.at)),
            }
        }
        let mut found = match listed.first() {
            None => self.constant(Value::U64(0), at)?,
            Some(Value::Str(_)) => self.apply_with("__among_texts", listed, &[value], at)?,
            Some(Value::F64(_)) => self.apply_with("__among_floats", listed, &[value], at)?,
            Some(_) => self.apply_with("__among_words", listed, &[value], at)?,
        };
        for (item, at) in others {
            let equal = self.compare(Operator::Equal, value, item, at)?;
            found = self.logic(Operator::Or, found, equal, at)?;
        }
        Ok(found)
    }
}
