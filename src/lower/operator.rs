//! Expressions. A tree of operators is walked with a stack of its own, so its depth does not matter.

use smallvec::{SmallVec, smallvec};

use super::lowerer::{Lowered, Lowerer, Reported};
use super::operand::Operand;
use super::scope::Env;
use crate::diagnostic::{Code, Fault, Offset};
use crate::syntax::ast::{Expr, ExprKind, Operator, Word};
use crate::value::{PortType, Value, float};

enum Task<'a> {
    Visit(&'a Expr<'a>),
    /// The operands of this operator are the newest values.
    Apply(&'a Expr<'a>),
    /// That many leaves of this tree of `+` are the newest values.
    Sum(&'a Expr<'a>, usize),
}

type Tasks<'a> = SmallVec<[Task<'a>; 6]>;
type Values = SmallVec<[Operand; 4]>;

/// Walks a tree of `+` backwards from its end in postfix order, and gives each `+` and each leaf.
fn sum_backwards<'a>(root: &'a Expr<'a>) -> impl Iterator<Item = &'a Expr<'a>> {
    let mut waiting: SmallVec<[_; 8]> = smallvec![root];
    std::iter::from_fn(move || {
        let next = waiting.pop()?;
        if let ExprKind::Binary(Operator::Add, left, right) = next.kind {
            waiting.extend([left, right]);
        }
        Some(next)
    })
}

fn is_sum(expression: &Expr) -> bool {
    matches!(expression.kind, ExprKind::Binary(Operator::Add, ..))
}

/// The nodes of an operator for `u64`, `f64` and `str` operands, where it has them.
fn nodes_of(operator: Operator) -> [Option<&'static str>; 3] {
    use Operator::*;
    let numeric = |integer, float| [Some(integer), Some(float), None];
    let integer = |name| [Some(name), None, None];
    match operator {
        Add => numeric("u64_add", "f64_add"),
        Subtract => numeric("u64_sub", "f64_sub"),
        Multiply => numeric("u64_mul", "f64_mul"),
        Divide => numeric("u64_div", "f64_div"),
        Remainder => numeric("u64_mod", "f64_mod"),
        Power => [None, Some("pow"), None],
        BitAnd | And => integer("u64_and"),
        BitOr | Or => integer("u64_or"),
        BitXor => integer("u64_xor"),
        ShiftLeft => integer("u64_shl"),
        ShiftRight => integer("u64_shr"),
        Equal => [Some("u64_eq"), Some("f64_eq"), Some("str_eq")],
        NotEqual => [Some("u64_ne"), Some("f64_ne"), Some("str_ne")],
        Less => numeric("u64_lt", "f64_lt"),
        LessOrEqual => numeric("u64_le", "f64_le"),
        Greater => numeric("u64_gt", "f64_gt"),
        GreaterOrEqual => numeric("u64_ge", "f64_ge"),
    }
}

impl<'a> Lowerer<'a> {
    pub fn expression(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Lowered<Operand> {
        match expression.kind {
            ExprKind::Negate(_) | ExprKind::Not(_) | ExprKind::Cast(..) | ExprKind::Binary(..) => {
                self.operators(expression, env)
            }
            _ => self.primary(expression, env),
        }
    }

    fn primary(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Lowered<Operand> {
        let at = expression.at;
        let (text, arguments) = match expression.kind {
            ExprKind::Name(text) => return self.read(Word { text, at }, env),
            ExprKind::Path(text) => return self.read(Word { text, at }, self.block_env()),
            ExprKind::Call(name, arguments) => (name, arguments),
            ExprKind::Interpolation(text, arguments) => {
                self.warn_of_line_ends(text, at);
                ("printf", arguments)
            }
            _ => return self.written_value(expression, env),
        };
        Ok(self.call(Word { text, at }, arguments, env, 1)?[0])
    }

    fn written_value(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Lowered<Operand> {
        let value = match expression.kind {
            ExprKind::Integer(number) => number.into(),
            ExprKind::Float(number) => number.into(),
            ExprKind::Text(text) => {
                self.warn_of_line_ends(text, expression.at);
                self.warn_of_plain_braces(text, expression.at, env, false);
                text.into()
            }
            ExprKind::List(elements) => self.list_text(elements, env).into(),
            _ => {
                let message = "expected a value, found a producer, which must be the whole right side of a binding";
                return Err(self.fail(Code::Misplaced, expression.at, message));
            }
        };
        self.constant(value, expression.at)
    }

    fn list_text(&mut self, elements: &[&'a Expr<'a>], env: Env<'a>) -> String {
        let mut text = String::new();
        for (index, element) in elements.iter().enumerate() {
            text.push_str(if index == 0 { "" } else { ", " });
            let (mut element, mut env) = self.substituted(element, env);
            while let ExprKind::Negate(operand) = element.kind {
                text.push('-');
                (element, env) = self.substituted(operand, env);
            }
            match element.kind {
                ExprKind::Integer(number) => text.push_str(itoa::Buffer::new().format(number)),
                ExprKind::Float(number) if number.fract() == 0.0 => text += &format!("{number:.1}"),
                ExprKind::Float(number) => float::write_plain(number, &mut text),
                ExprKind::Text(word) | ExprKind::Name(word) => text.push_str(word),
                _ => {
                    let message =
                        "a list does not evaluate its elements, so this one becomes `?`; interpolate a string";
                    self.warn(element.at, message.into());
                    text.push('?');
                }
            }
        }
        text
    }

    fn operators(&mut self, root: &'a Expr<'a>, env: Env<'a>) -> Lowered<Operand> {
        let (mut tasks, mut values): (Tasks, _) = (smallvec![Task::Visit(root)], Values::new());
        while let Some(task) = tasks.pop() {
            let value = match task {
                Task::Visit(expression) if plan(expression, &mut tasks) => continue,
                Task::Visit(expression) => self.primary(expression, env),
                Task::Apply(expression) => self.apply_operator(expression, &mut values),
                Task::Sum(expression, leaves) => self.sum(expression, env, leaves, &mut values),
            };
            values.push(value?);
        }
        Ok(values[0])
    }

    fn apply_operator(&mut self, expression: &'a Expr<'a>, values: &mut Values) -> Lowered<Operand> {
        let mut operand = || values.pop().expect("the operands were visited");
        let (last, at) = (operand(), expression.at);
        self.warn_of_operator(expression, last);
        match expression.kind {
            ExprKind::Binary(operator, ..) => self.binary(operator, operand(), last, at),
            ExprKind::Cast(_, to) => self.spend(1, at).and_then(|()| self.cast(last, to, at)),
            ExprKind::Not(_) => self.apply("u64_not", &[last], at),
            _ => {
                let zero = self.constant(Value::F64(0.0), at)?;
                self.apply("f64_sub", &[zero, last], at)
            }
        }
    }

    /// A tree of `+` joins all its leaves if any is a string, and otherwise adds them as they are grouped.
    fn sum(&mut self, root: &'a Expr<'a>, env: Env<'a>, count: usize, values: &mut Values) -> Lowered<Operand> {
        let leaves: Values = values.drain(values.len() - count..).collect();
        let postfix: SmallVec<[_; 8]> = sum_backwards(root).collect();
        if leaves.iter().any(|leaf| leaf.port == PortType::Str) {
            let mut pieces = Vec::new();
            self.pieces_of_text(&postfix, &leaves, env, &mut pieces)?;
            return self.apply("str_concat", &pieces, root.at);
        }
        let mut leaves = leaves.into_iter();
        for expression in postfix.into_iter().rev() {
            let value = if is_sum(expression) { Some(self.apply_operator(expression, values)?) } else { leaves.next() };
            values.extend(value);
        }
        values.pop().ok_or(Reported)
    }

    /// Collects the leaves to join. A parameter whose argument is a sum of numbers gives that sum's leaves.
    fn pieces_of_text(
        &mut self,
        backwards: &[&'a Expr<'a>],
        leaves: &[Operand],
        env: Env<'a>,
        pieces: &mut Vec<Operand>,
    ) -> Lowered<()> {
        let (mut leaves, mut is_text) = (leaves.iter(), SmallVec::<[bool; 8]>::new());
        for &expression in backwards.iter().rev() {
            let Some(&leaf) = (!is_sum(expression)).then(|| leaves.next()).flatten() else {
                let joins_text = is_text.drain(is_text.len() - 2..).any(|is_text| is_text);
                is_text.push(joins_text);
                if !joins_text {
                    let message = "beside a string this `+` joins its numbers as text; bind their sum to a name first";
                    self.warn(expression.at, message.into());
                }
                continue;
            };
            is_text.push(leaf.port == PortType::Str);
            match self.substituted(expression, env) {
                (argument, env) if is_sum(argument) && leaf.port != PortType::Str => {
                    self.deeper(expression.at, |lowerer| {
                        let backwards: Vec<_> = sum_backwards(argument).collect();
                        let leaves = backwards.iter().rev().filter(|each| !is_sum(each));
                        let leaves: Vec<_> =
                            leaves.map(|leaf| lowerer.expression(leaf, env)).collect::<Lowered<_>>()?;
                        lowerer.pieces_of_text(&backwards, &leaves, env, pieces)
                    })?;
                }
                _ => pieces.push(leaf),
            }
        }
        Ok(())
    }

    fn binary(&mut self, operator: Operator, left: Operand, right: Operand, at: Offset) -> Lowered<Operand> {
        let (left, right) = match operator {
            Operator::And | Operator::Or => (self.truth(left, at)?, self.truth(right, at)?),
            _ => (left, right),
        };
        let types = [left.operator_type(), right.operator_type()];
        let [integer, float, text] = nodes_of(operator);
        let takes_floats = match operator.compares() {
            true => types.contains(&PortType::F64),
            false => types != [PortType::U64; 2] || integer.is_none(),
        };
        let node = if operator.compares() && types.contains(&PortType::Str) {
            text
        } else if let Some(float) = float.filter(|_| takes_floats) {
            let widened = [self.widen(left, at)?, self.widen(right, at)?];
            return self.apply(float, &widened, at);
        } else {
            integer
        };
        let Some(node) = node else {
            let fault = Fault::new(Code::Type, at, "expected numbers to put in order, found a string");
            return Err(self.report(fault.hint("strings are compared only with `==` and `!=`")));
        };
        self.apply(node, &[left, right], at)
    }

    fn truth(&mut self, value: Operand, at: Offset) -> Lowered<Operand> {
        if value.port == PortType::Str {
            self.warn(at, "every string but \"0\" counts as true here, the empty one too; compare it with `!=`".into());
        }
        let zero = self.constant(Value::U64(0), at)?;
        self.binary(Operator::NotEqual, value, zero, at)
    }

    pub fn widen(&mut self, value: Operand, at: Offset) -> Lowered<Operand> {
        if value.operator_type() == PortType::U64 { self.apply("to_f64", &[value], at) } else { Ok(value) }
    }
}

/// Schedules an operator after its operands. Tells whether the expression is one.
fn plan<'a>(expression: &'a Expr<'a>, tasks: &mut Tasks<'a>) -> bool {
    match expression.kind {
        ExprKind::Binary(Operator::Add, ..) => {
            let first = tasks.len();
            tasks.push(Task::Sum(expression, 0));
            tasks.extend(sum_backwards(expression).filter(|each| !is_sum(each)).map(Task::Visit));
            tasks[first] = Task::Sum(expression, tasks.len() - first - 1);
        }
        ExprKind::Binary(_, left, right) => {
            tasks.extend([Task::Apply(expression), Task::Visit(right), Task::Visit(left)])
        }
        ExprKind::Negate(operand) | ExprKind::Not(operand) | ExprKind::Cast(operand, _) => {
            tasks.extend([Task::Apply(expression), Task::Visit(operand)]);
        }
        _ => return false,
    }
    true
}
