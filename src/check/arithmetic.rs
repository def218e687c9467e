//! `+ - * / % **`: which node each becomes for its operands' types.

use bumpalo::collections::Vec;

use super::checker::{Checked, Checker, Dialect};
use super::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Fault, Offset};
use crate::syntax::ast::{Expr, ExprKind, Operator};
use crate::value::{PortType, Value};

/// The value of a tree of `+` and `-`, while more terms may join it.
pub(super) enum Sum<'a> {
    One(Typed<'a>),
    /// Unsigned terms. Only their total must not be below zero, however they are grouped.
    Run(Vec<'a, Addend<'a>>),
    /// Pieces of text, and the place of the last `+`.
    Text(Vec<'a, Typed<'a>>, Offset),
}

#[derive(Clone, Copy)]
pub(super) struct Addend<'a> {
    value: Typed<'a>,
    is_subtracted: bool,
    at: Offset,
}

impl Sum<'_> {
    fn class(&self) -> Class {
        match self {
            Self::One(value) => value.class(),
            Self::Run(_) => Class::Unsigned,
            Self::Text(..) => Class::Text,
        }
    }
}

/// How an operator computes.
#[derive(Clone, Copy)]
enum Arithmetic {
    /// On `u64`s, wrapping.
    Unsigned,
    /// On `i64`s, exactly or not at all.
    Signed,
    /// As the values in each row ask.
    Open,
    Float,
}

impl Arithmetic {
    fn node(self, operator: Operator) -> &'static str {
        let nodes = match operator {
            Operator::Add => ["u64_add", "i64_add", "dyn_add", "f64_add"],
            Operator::Subtract => ["u64_sub", "i64_sub", "dyn_sub", "f64_sub"],
            Operator::Multiply => ["u64_mul", "i64_mul", "dyn_mul", "f64_mul"],
            Operator::Remainder => ["u64_mod", "i64_mod", "dyn_mod", "f64_mod"],
            Operator::Divide => ["u64_div", "f64_div", "f64_div", "f64_div"],
            _ => ["pow"; 4],
        };
        nodes[self as usize]
    }
}

impl<'a> Checker<'a> {
    /// `left` comes with its expression.
    pub fn sum(
        &mut self,
        operator: Operator,
        (left, written): (Sum<'a>, &Expr),
        right: Sum<'a>,
        at: Offset,
    ) -> Checked<Sum<'a>> {
        match (left.class(), right.class()) {
            (Class::Unsigned, Class::Unsigned) => {
                let (mut run, is_subtracted) = (self.addends(left, at)?, operator == Operator::Subtract);
                for addend in self.addends(right, at)? {
                    run.push(Addend { is_subtracted: addend.is_subtracted != is_subtracted, ..addend });
                }
                Ok(Sum::Run(run))
            }
            (first, second) if operator == Operator::Add && (first == Class::Text || second == Class::Text) => {
                if first != Class::Text
                    && matches!(written.kind, ExprKind::Binary(Operator::Add, ..))
                    && !written.is_bracketed
                {
                    let message = "this `+` could add its numbers or join them, since a string follows";
                    let fix = "add brackets to add them, or start with `\"\" +` to join them";
                    return Err(self.refuse(Code::Ambiguous, written.at, message, fix));
                }
                let mut pieces = self.pieces(left)?;
                pieces.extend(self.pieces(right)?);
                Ok(Sum::Text(pieces, at))
            }
            (first, second) => {
                let is_logical = |sum: &Sum| matches!(sum, Sum::One(value) if value.is_logical());
                let is_signed =
                    first == Class::Signed || second == Class::Signed || is_logical(&left) || is_logical(&right);
                let mut total = |sum| match sum {
                    Sum::Run(run) if is_signed && run.iter().any(|addend| addend.is_subtracted) => {
                        self.chain(&run, Arithmetic::Signed)
                    }
                    other => self.total(other),
                };
                let (left, right) = (total(left)?, total(right)?);
                self.arithmetic(operator, left, right, at).map(Sum::One)
            }
        }
    }

    fn addends(&mut self, sum: Sum<'a>, at: Offset) -> Checked<Vec<'a, Addend<'a>>> {
        if let Sum::Run(run) = sum {
            return Ok(run);
        }
        let value = self.total(sum)?;
        let value = self.adapt(value, PortType::U64, at, &|| "a term of this sum".into())?;
        Ok(Vec::from_iter_in([Addend { value, is_subtracted: false, at }], self.arena))
    }

    fn pieces(&mut self, sum: Sum<'a>) -> Checked<Vec<'a, Typed<'a>>> {
        match sum {
            Sum::Text(pieces, _) => Ok(pieces),
            other => Ok(Vec::from_iter_in([self.total(other)?], self.arena)),
        }
    }

    pub fn total(&mut self, sum: Sum<'a>) -> Checked<Typed<'a>> {
        let run = match sum {
            Sum::One(value) => return Ok(value),
            Sum::Text(pieces, at) => return self.apply("str_concat", &pieces, at),
            Sum::Run(run) => run,
        };
        // Hash mixing relies on wrapping.
        let wraps = || run.iter().any(|addend| self.carries(addend.value).is_hash());
        match (run.iter().rfind(|addend| addend.is_subtracted), self.context.dialect) {
            (None, _) | (_, Dialect::StoredPredicate) => self.chain(&run, Arithmetic::Unsigned),
            _ if wraps() => self.chain(&run, Arithmetic::Unsigned),
            (_, Dialect::Predicate) => Ok(self.chain(&run, Arithmetic::Open)?.in_form(Form::Difference)),
            (Some(last), Dialect::Plain) => self.checked_run(&run, last.at),
        }
    }

    /// Adds a run up from the left.
    fn chain(&mut self, run: &[Addend<'a>], arithmetic: Arithmetic) -> Checked<Typed<'a>> {
        let mut total = run[0].value;
        for &Addend { value, is_subtracted, at } in &run[1..] {
            let operator = if is_subtracted { Operator::Subtract } else { Operator::Add };
            total = self.apply(arithmetic.node(operator), &[total, value], at)?;
        }
        Ok(total)
    }

    fn checked_run(&mut self, run: &[Addend<'a>], at: Offset) -> Checked<Typed<'a>> {
        let side = |is_subtracted| run.iter().filter(move |addend| addend.is_subtracted == is_subtracted);
        let terms = Vec::from_iter_in(side(false).chain(side(true)).map(|addend| addend.value), self.arena);
        let total = self.apply_with("u64_run", vec![Value::U64(side(false).count() as u64)], &terms, at)?;
        let literal = |addend: &Addend| self.literal(addend.value)?.as_ref().as_u64().map(u128::from);
        let sums = [false, true].map(|is_subtracted| side(is_subtracted).map(literal).sum::<Option<u128>>());
        if matches!(sums, [Some(added), Some(subtracted)] if added < subtracted) {
            let fault = Fault::new(Code::ConstantFailure, at, "this difference of unsigned numbers is below zero");
            self.defer(total.term, fault.hint("write `!0` for all ones, or a negative number such as `-1`"));
        } else if let [first, second] = run
            && self.is_at_least(first.value.term, second.value.term)
        {
            let unchecked = self.apply("u64_sub", &terms, at)?;
            self.program[unchecked.term].carries = self.carries(total);
            return Ok(unchecked);
        }
        Ok(total)
    }

    /// Gives `-5` and `none` the types that suit the other operand.
    pub fn beside(&mut self, left: Typed<'a>, right: Typed<'a>, at: Offset) -> Checked<[Typed<'a>; 2]> {
        let mut suited = |value: Typed<'a>, other: Typed<'a>| match (value.form, other.class()) {
            (Form::Negative(_), Class::Signed | Class::Open) if other.form != Form::None => self.as_integer(value, at),
            (Form::None, _) => self.constant_of(other.port, Value::None, at),
            _ => Ok(value),
        };
        Ok([suited(left, right)?, suited(right, left)?])
    }

    pub fn arithmetic(
        &mut self,
        operator: Operator,
        left: Typed<'a>,
        right: Typed<'a>,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        if left.is_logical() || right.is_logical() {
            return self.logical_arithmetic(operator, [left, right], at);
        }
        let operands @ [left, right] = self.beside(left, right, at)?;
        let classes = operands.map(Typed::class);
        let is_whole = |value: &Typed| value.class() == Class::Unsigned || value.form == Form::Difference;
        let gives_float = matches!(operator, Operator::Divide | Operator::Power);
        match classes {
            [Class::Unsigned, Class::Unsigned] if operator != Operator::Power => {
                if operator == Operator::Divide && operands.iter().any(|value| value.port != PortType::U64) {
                    let message =
                        format!("dividing {} by {} could give a whole number or a fraction", left.port, right.port);
                    return Err(self.refuse(Code::Ambiguous, at, message, "convert it: write `as u64` or `as f64`"));
                }
                self.apply(Arithmetic::Unsigned.node(operator), &operands, at)
            }
            _ if operator == Operator::Divide && operands.iter().all(is_whole) => {
                let signed = [self.cast(left, PortType::I64, at)?, self.cast(right, PortType::I64, at)?];
                self.apply("div", &signed, at)
            }
            [first, second] if first.is_integer() && second.is_integer() && !gives_float => {
                self.apply(Arithmetic::Signed.node(operator), &operands, at)
            }
            _ if classes.iter().all(|&class| class.is_integer() || class == Class::Open) && !gives_float => {
                let form = if operands.iter().all(is_whole) { Form::Difference } else { Form::Plain };
                Ok(self.apply(Arithmetic::Open.node(operator), &operands, at)?.in_form(form))
            }
            [first, Class::Float]
                if first.is_integer() && operator == Operator::Remainder && !self.is_exact_as_float(left) =>
            {
                self.apply("int_mod_f64", &operands, at)
            }
            _ => {
                let widened = [self.widen(left, at)?, self.widen(right, at)?];
                self.apply(Arithmetic::Float.node(operator), &widened, at)
            }
        }
    }

    /// Whether every value that an integer can have is a float too.
    pub fn is_exact_as_float(&self, value: Typed) -> bool {
        const GREATEST: i128 = 1 << 53;
        self.carries(value).integers().is_some_and(|(low, high)| low >= -GREATEST && high <= GREATEST)
    }

    /// A `u64` beside a float becomes one. Even a strict build allows that.
    pub fn widen(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        match self.literal(value) {
            _ if value.port != PortType::U64 => Ok(value),
            Some(&Value::U64(number)) => self.constant(Value::F64(number as f64), at),
            _ => self.apply("to_f64", &[value], at),
        }
    }
}
