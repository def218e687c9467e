//! `+ - * / % **` where an operand has a logical type.

use super::type_name;
use crate::check::checker::{Checked, Checker, Reported};
use crate::check::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::Operator::{self, Add, Divide, Multiply, Power, Remainder, Subtract};
use crate::value::LogicalType::{self, Date, Interval, Timestamp};
use crate::value::calendar::SECOND;
use crate::value::{PortType, Value};

/// How arithmetic on dates and times sees an operand.
#[derive(Clone, Copy, PartialEq)]
enum TimeOperand {
    Day,
    Moment,
    Span,
    Whole,
    Fractional,
    Unfit,
}

impl TimeOperand {
    fn of(value: Typed) -> Self {
        match value.logical {
            Some(Date) => Self::Day,
            Some(Timestamp) => Self::Moment,
            Some(Interval) => Self::Span,
            _ if value.class().is_integer() => Self::Whole,
            _ if value.class() == Class::Float || value.is_decimal() => Self::Fractional,
            _ => Self::Unfit,
        }
    }
}

fn symbol(operator: Operator) -> &'static str {
    match operator {
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        Remainder => "%",
        _ => "**",
    }
}

impl<'a> Checker<'a> {
    pub fn logical_arithmetic(
        &mut self,
        operator: Operator,
        mut operands: [Typed<'a>; 2],
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let is_of_times = operands.iter().any(|value| value.logical.is_some() && !value.is_decimal());
        let adds_interval = matches!(operator, Add | Subtract)
            && operands.iter().any(|value| matches!(value.logical, Some(Timestamp | Interval)));
        for value in &mut operands {
            *value = match operator {
                _ if value.form == Form::None => {
                    self.constant_of(PortType::I64, Value::None, at)?.standing_for(adds_interval.then_some(Interval))
                }
                _ if is_of_times => self.as_integer(*value, at)?,
                Power => *value,
                Divide => self.read_as_decimal(*value, at)?,
                _ => self.exactly_as_decimal(*value, at)?,
            };
        }
        if is_of_times {
            self.time_arithmetic(operator, operands, at)
        } else {
            self.decimal_arithmetic(operator, operands, at)
        }
    }

    fn decimal_arithmetic(&mut self, operator: Operator, operands: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        let ([Some((whole_a, scale_a)), Some((whole_b, scale_b))], false) =
            (operands.map(|value| self.digits_of(value)), operator == Power)
        else {
            return self.as_floats(operator, operands, at);
        };
        let (whole, scale) = match operator {
            Divide => return self.quotient(operands, at),
            Multiply => (whole_a + whole_b, scale_a + scale_b),
            Remainder => (whole_a.min(whole_b), scale_a.max(scale_b)),
            _ => (whole_a.max(whole_b) + 1, scale_a.max(scale_b)),
        };
        if scale > LogicalType::MOST_DIGITS {
            let message = format!("this product would have {scale} decimals, and a decimal has at most 18 digits");
            return Err(self.refuse(Code::Type, at, message, "round a factor first, as in `round(x, 4)`"));
        }
        self.exactly(operator, operands, Some(LogicalType::decimal_of(whole, scale)), at)
    }

    fn as_floats(&mut self, operator: Operator, written: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        let mut operands = written;
        for value in &mut operands {
            match value.class() {
                _ if value.is_decimal() => *value = self.cast(*value, PortType::F64, at)?,
                Class::Text | Class::Other => return Err(self.no_arithmetic(operator, written, at)),
                _ => {}
            }
        }
        self.arithmetic(operator, operands[0], operands[1], at)
    }

    fn exactly(
        &mut self,
        operator: Operator,
        operands: [Typed<'a>; 2],
        result: Option<LogicalType>,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let node = match operator {
            Add => "__logical_add",
            Subtract => "__logical_sub",
            Multiply => "__logical_mul",
            _ => "__logical_mod",
        };
        let types = [operands[0].logical, operands[1].logical, result].map(type_name);
        Ok(self.on_stored(node, types.into(), &operands, at)?.standing_for(result))
    }

    fn quotient(&mut self, operands: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        self.on_stored("__logical_div", operands.map(|value| type_name(value.logical)).into(), &operands, at)
    }

    fn time_arithmetic(&mut self, operator: Operator, mut operands: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        use TimeOperand::*;
        let [left, right] = operands.map(TimeOperand::of);
        let result = match (left, operator, right) {
            (Day, Add | Subtract, Whole) | (Whole, Add, Day) => {
                return self.exactly(operator, operands, Some(Date), at);
            }
            (Day, Subtract, Day) => return self.exactly(operator, operands, None, at),
            (Day | Moment, Subtract, Day | Moment) => Interval,
            (Day | Moment, Add | Subtract, Span) | (Span, Add, Day | Moment) => Timestamp,
            (Span, Add | Subtract | Remainder, Span) | (Span, Multiply, Whole) | (Whole, Multiply, Span) => Interval,
            (Span, Divide, Span) => return self.quotient(operands, at),
            (Span, Multiply | Divide, Whole | Fractional) => {
                return self.stretched(operands[0], operator, operands[1], at);
            }
            (Fractional, Multiply, Span) => return self.stretched(operands[1], operator, operands[0], at),
            _ => return Err(self.no_arithmetic(operator, operands, at)),
        };
        for value in operands.iter_mut().filter(|value| value.logical == Some(Date)) {
            *value = self.cast_to_logical(*value, Timestamp, at)?;
        }
        self.exactly(operator, operands, Some(result), at)
    }

    /// An interval times a number, or divided by one, to the nearest microsecond.
    fn stretched(&mut self, span: Typed<'a>, operator: Operator, number: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let second = self.logical_constant(Interval, SECOND, at)?;
        let (seconds, number) = (self.quotient([span, second], at)?, self.cast(number, PortType::F64, at)?);
        let seconds = self.arithmetic(operator, seconds, number, at)?;
        Ok(self
            .apply_with("__logical_round", vec![type_name(Some(Interval))], &[seconds], at)?
            .standing_for(Some(Interval)))
    }

    fn no_arithmetic(&mut self, operator: Operator, operands: [Typed<'a>; 2], at: Offset) -> Reported {
        use TimeOperand::*;
        let [left, right] = operands.map(Typed::written_type);
        let fix = match (operands.map(TimeOperand::of), operator) {
            ([Moment | Span, Whole | Fractional] | [Whole | Fractional, Moment | Span], Add | Subtract) => {
                "give the number a unit: `seconds(n)`, `minutes(n)`, `hours(n)` or `days(n)`"
            }
            ([Day, Fractional] | [Fractional, Day], Add | Subtract) => {
                "add whole days, with `as i64`, or `days(x)` for a timestamp"
            }
            ([Day | Moment, Day | Moment], _) => "two dates or timestamps can only be subtracted and compared",
            _ => "convert it with `as` first",
        };
        self.refuse(Code::Type, at, format!("there is no `{left} {} {right}`", symbol(operator)), fix)
    }

    pub fn negate_logical(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if matches!(value.logical, Some(Date | Timestamp)) {
            let message = format!("expected a number or an interval after `-`, found {}", value.written_type());
            return Err(self.fail(Code::Type, at, message));
        }
        Ok(self.on_stored("i64_neg", Vec::new(), &[value], at)?.standing_for(value.logical))
    }
}
