//! Expressions. A tree of operators is walked with a stack of its own, so its depth does not matter.

use smallvec::{SmallVec, smallvec};

use super::arithmetic::Sum;
use super::checker::{Checked, Checker, Reported};
use super::scope::Env;
use super::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::ir::HAS_TABLES;
use crate::syntax::ast::{Expr, ExprKind, Operator, Word};
use crate::value::Value;

/// What is made of an expression's value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Value,
    /// Only whether it is 0 matters, so a `!` on top of it is logical.
    Condition,
}

enum Task<'a> {
    Visit(&'a Expr<'a>, Use),
    /// The operands of this operator are the newest values.
    Apply(&'a Expr<'a>, Use),
}

fn is_number(expression: &Expr) -> bool {
    matches!(expression.kind, ExprKind::Integer(_) | ExprKind::Float(_))
}

impl<'a> Checker<'a> {
    pub fn expression(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        match expression.kind {
            ExprKind::Negate(_) | ExprKind::Not(_) | ExprKind::Cast(..) | ExprKind::Binary(..) => {
                self.operators(expression, Use::Value, env)
            }
            _ => self.primary(expression, env),
        }
    }

    /// Checks an expression of which only the truth is wanted.
    pub fn condition(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        match expression.kind {
            ExprKind::Not(_) => self.operators(expression, Use::Condition, env),
            _ => self.argument(expression, env),
        }
    }

    /// Checks an argument, a branch or a placeholder. Unlike the operator, a `-` before a number there keeps the sign of 0.
    pub fn argument(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        match expression.kind {
            ExprKind::Negate(number) if is_number(number) => self.negative_literal(number, expression, -0.0),
            ExprKind::List(_) => {
                let hint = "bind the list to a name first; it is the text of its elements";
                Err(self.refuse(Code::Misplaced, expression.at, "expected an argument, found a list", hint))
            }
            _ => self.expression(expression, env),
        }
    }

    fn negative_literal(&mut self, number: &Expr, whole: &Expr, zero: f64) -> Checked<Typed<'a>> {
        let (magnitude, form) = match number.kind {
            ExprKind::Integer(magnitude) => (magnitude as f64, Form::Negative(magnitude)),
            ExprKind::Float(magnitude) => (magnitude, Form::Fraction(number.at)),
            _ => unreachable!("the caller found a number"),
        };
        Ok(self.constant(Value::F64(zero - magnitude), whole.at)?.in_form(form))
    }

    fn primary(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        let at = expression.at;
        match expression.kind {
            ExprKind::Name(text) => self.read(Word { text, at }, env),
            ExprKind::Path(text) => {
                let column = self.column_by_path(Word { text, at }, env);
                column.unwrap_or_else(|| self.read(Word { text, at }, self.block_env()))
            }
            ExprKind::Cell(_) if !HAS_TABLES => Err(self.lacks_tables(at)),
            ExprKind::Cell(cell) => self.deeper(at, |checker| checker.cell(cell, env)),
            ExprKind::Call(text, arguments) => Ok(self.call(Word { text, at }, arguments, env, 1)?[0]),
            ExprKind::If(_) => self.deeper(at, |checker| checker.branches(expression, env)),
            ExprKind::Interpolation(string) => self.deeper(at, |checker| checker.interpolation(string, at, env)),
            ExprKind::Among(value, items) => self.deeper(at, |checker| checker.among(value, items, at, env)),
            _ => self.written_value(expression, env),
        }
    }

    fn written_value(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        let at = expression.at;
        match expression.kind {
            ExprKind::Integer(number) => self.constant(number.into(), at),
            ExprKind::Float(number) => Ok(self.constant(number.into(), at)?.in_form(Form::Fraction(at))),
            ExprKind::Text(text) => self.plain_string(text, at, env),
            ExprKind::List(items) => self.list(items, at, env),
            _ => {
                let message = "expected a value, found a producer, which must be the whole right side of a binding";
                Err(self.fail(Code::Misplaced, at, message))
            }
        }
    }

    fn operators(&mut self, root: &'a Expr<'a>, root_use: Use, env: Env<'a>) -> Checked<Typed<'a>> {
        let mut tasks: SmallVec<[_; 6]> = smallvec![Task::Visit(root, root_use)];
        let mut values = SmallVec::<[Sum<'a>; 3]>::new();
        while let Some(task) = tasks.pop() {
            let value = match task {
                Task::Visit(expression, used) if plan(expression, used, &mut tasks) => continue,
                Task::Visit(whole @ Expr { kind: ExprKind::Negate(number), .. }, _) => {
                    self.negative_literal(number, whole, 0.0).map(Sum::One)
                }
                Task::Visit(expression, _) => self.primary(expression, env).map(Sum::One),
                Task::Apply(expression, used) => self.apply_operator(expression, used, &mut values),
            };
            values.push(value?);
        }
        self.total(values.pop().ok_or(Reported)?)
    }

    fn apply_operator(
        &mut self,
        expression: &'a Expr<'a>,
        used: Use,
        values: &mut SmallVec<[Sum<'a>; 3]>,
    ) -> Checked<Sum<'a>> {
        let mut operand = || values.pop().expect("the operands were visited");
        let (last, at) = (operand(), expression.at);
        let value = match expression.kind {
            ExprKind::Binary(operator @ (Operator::Add | Operator::Subtract), left, _) => {
                return self.sum(operator, (operand(), left), last, at);
            }
            ExprKind::Binary(operator, left, right) => {
                self.refuse_misleading(expression, operator, left, right)?;
                let (left, right) = (self.total(operand())?, self.total(last)?);
                self.binary(operator, left, right, at)
            }
            ExprKind::Cast(_, to) => {
                self.spend(1, at)?;
                self.total(last).and_then(|value| self.cast_to(value, to, at))
            }
            ExprKind::Not(_) => self.total(last).and_then(|value| self.not(value, used, expression)),
            _ => self.total(last).and_then(|value| self.negate(value, at)),
        };
        value.map(Sum::One)
    }

    fn binary(&mut self, operator: Operator, left: Typed<'a>, right: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let bitwise = match operator {
            Operator::And | Operator::Or => return self.logic(operator, left, right, at),
            Operator::Coalesce => return self.fallback(left, right, at),
            _ if operator.compares() => return self.compare(operator, left, right, at),
            Operator::BitAnd => "u64_and",
            Operator::BitOr => "u64_or",
            Operator::BitXor => "u64_xor",
            Operator::ShiftLeft => "u64_shl",
            Operator::ShiftRight => "u64_shr",
            _ => return self.arithmetic(operator, left, right, at),
        };
        self.apply(bitwise, &[left, right], at)
    }

    /// `!` is logical of a truth value and as a condition. Elsewhere it flips every bit.
    fn not(&mut self, value: Typed<'a>, used: Use, expression: &Expr) -> Checked<Typed<'a>> {
        if used == Use::Condition || self.carries(value).is_truth() {
            return self.test(Operator::Equal, value, expression.at);
        }
        self.apply("u64_not", &[value], expression.at)
    }

    fn negate(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if value.is_logical() {
            return self.negate_logical(value, at);
        }
        if value.class() == Class::Signed {
            return self.apply("i64_neg", &[value], at);
        }
        let zero = self.constant(Value::F64(0.0), at)?;
        self.apply("f64_sub", &[zero, value], at)
    }

    /// Refuses spellings that mean something else in mathematics or in speech.
    fn refuse_misleading(&mut self, whole: &Expr, operator: Operator, left: &Expr, right: &Expr) -> Checked<()> {
        let is_decimal = |operand: &Expr| {
            matches!(operand.kind, ExprKind::Integer(_)) && !self.sources.text_from(operand.at).starts_with("0x")
        };
        let is_signed_number = |operand: &Expr| match operand.kind {
            ExprKind::Negate(number) => is_number(number),
            _ => is_number(operand),
        };
        let (message, fix) = match (operator, left.kind) {
            (_, ExprKind::Binary(first, ..))
                if first.compares() && first.precedence() == operator.precedence() && !left.is_bracketed =>
            {
                ("this would compare the 1 or 0 of the comparison before it", "write `a < b && b < c`")
            }
            (Operator::And | Operator::Or, _) if is_signed_number(left) || is_signed_number(right) => {
                ("expected a condition on each side, found a number", "write each test out, as in `n == 1 || n == 2`")
            }
            (Operator::Power, ExprKind::Negate(_)) if !left.is_bracketed => {
                ("the `-` could belong to the base or to the power", "write `(-x) ** 2` or `-(x ** 2)`")
            }
            (Operator::BitXor, ExprKind::Integer(2 | 10)) if is_decimal(left) && is_decimal(right) => {
                ("`^` is an exclusive or, and no power", "write `**` for a power, or the numbers in hex for xor")
            }
            _ => return Ok(()),
        };
        Err(self.refuse(Code::Ambiguous, whole.at, message, fix))
    }
}

/// Schedules an operator after its operands. Tells whether the expression is one; a negative literal is not.
fn plan<'a>(expression: &'a Expr<'a>, used: Use, tasks: &mut SmallVec<[Task<'a>; 6]>) -> bool {
    let apply = Task::Apply(expression, used);
    match expression.kind {
        ExprKind::Binary(operator, left, right) => {
            let used = if matches!(operator, Operator::And | Operator::Or) { Use::Condition } else { Use::Value };
            for task in [apply, Task::Visit(right, used), Task::Visit(left, used)] {
                tasks.push(task);
            }
        }
        ExprKind::Not(operand) => tasks.extend([apply, Task::Visit(operand, used)]),
        ExprKind::Negate(number) if is_number(number) => return false,
        ExprKind::Negate(operand) | ExprKind::Cast(operand, _) => {
            tasks.extend([apply, Task::Visit(operand, Use::Value)])
        }
        _ => return false,
    }
    true
}
