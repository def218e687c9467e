//! `if`, `&&`, `||` and `??`. Each is a choice, which needs only the operand that it takes.

use super::TermKind;
use super::checker::{Checked, Checker, Reported};
use super::scope::Env;
use super::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::nodes::{Carries, Reach, conversion};
use crate::syntax::ast::{Argument, Branches, Expr, ExprKind, Operator};
use crate::value::{PortType, Value};

impl<'a> Checker<'a> {
    /// Whether a condition holds, if that is known at build.
    pub fn decided(&mut self, condition: Typed<'a>, at: Offset) -> Option<bool> {
        if !self.is_known(condition) || condition.class() != Class::Unsigned {
            return None;
        }
        // A condition that fails stays in the program, and fails the build there if it is needed.
        match self.computed(condition, at) {
            Ok(Value::U64(number)) => Some(number != 0),
            Ok(Value::Bool(truth)) => Some(truth),
            _ => None,
        }
    }

    /// `condition` is a `u64`, and the others are of one type.
    pub fn choice(
        &mut self,
        condition: Typed<'a>,
        then: Typed<'a>,
        otherwise: Typed<'a>,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let form = match (then.form, otherwise.form) {
            (form @ Form::Tile { .. }, _) | (_, form @ Form::Tile { .. }) if then.form == otherwise.form => form,
            (Form::Tile { encoding, .. }, _) | (_, Form::Tile { encoding, .. }) => {
                Form::Tile { encoding, nests: false }
            }
            _ => Form::Plain,
        };
        let mut chosen = match self.decided(condition, at) {
            Some(truth) => {
                if truth {
                    then
                } else {
                    otherwise
                }
            }
            None => {
                // `None` is no number, so it leaves what the other branch carries as it is.
                let carries = match [then, otherwise].map(|value| self.literal(value) == Some(&Value::None)) {
                    [true, false] => self.carries(otherwise),
                    [false, true] => self.carries(then),
                    _ => self.carries(then).join(self.carries(otherwise)),
                };
                self.add_operation(TermKind::Choice, &[condition.term, then.term, otherwise.term], carries, at)?
            }
        };
        if chosen.port == PortType::Str {
            chosen.earlier_types = condition.types_so_far() | then.types_so_far() | otherwise.types_so_far();
        }
        Ok(chosen.in_form(form).standing_for(then.logical.or(otherwise.logical)))
    }

    /// A condition as a `u64` that is 1 or 0.
    pub fn truth(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if value.port == PortType::U64 && self.carries(value).is_truth() {
            return Ok(value);
        }
        self.test(Operator::NotEqual, value, at)
    }

    pub fn logic(&mut self, operator: Operator, left: Typed<'a>, right: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let (left, right) = (self.truth(left, at)?, self.truth(right, at)?);
        let decided = self.constant(Value::U64(u64::from(operator == Operator::Or)), at)?;
        self.program[decided.term].carries = Carries::truth();
        let result = match operator {
            Operator::Or => self.choice(left, decided, right, at)?,
            _ => self.choice(left, right, decided, at)?,
        };
        if matches!(self.program[result.term].kind, TermKind::Choice) {
            self.program[result.term].carries = Carries::truth();
        }
        Ok(result)
    }

    /// `value ?? fallback`, which has the type of `value`.
    pub fn fallback(&mut self, value: Typed<'a>, fallback: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if value.form == Form::None {
            return Ok(fallback);
        }
        let mut both = [value, fallback];
        self.in_one_logical_type(&mut both, at)?;
        let [value, fallback] = both;
        let converts = [value.port, fallback.port].contains(&PortType::Dyn)
            || value.port == fallback.port
            || conversion(fallback.port, value.port) == Some(Reach::Implicit);
        let fallback = match self.fitted_literal(fallback, value.port, at)? {
            Some(fitted) => fitted,
            None if fallback.logical.is_some() => fallback,
            None if converts => self.convert(fallback, value.port, at)?,
            None => {
                let message = format!("expected a fallback that converts to {}, found {}", value.port, fallback.port);
                return Err(self.refuse(Code::Type, at, message, "convert one side with `as`"));
            }
        };
        let is_none = self.apply("is_none", &[value], at)?;
        let is_none = self.convert(is_none, PortType::U64, at)?;
        self.choice(is_none, fallback, value, at)
    }

    /// `default_or(value, fallback)`, and `coalesce` of any number of values.
    pub fn first_present(
        &mut self,
        name: &str,
        arguments: &'a [Argument<'a>],
        at: Offset,
        env: Env<'a>,
    ) -> Checked<Typed<'a>> {
        let expressions = match name {
            "default_or" => self.intrinsic_arguments(name, ["value", "fallback"], arguments, at)?.to_vec(),
            _ if arguments.is_empty() || arguments.iter().any(|argument| argument.label.is_some()) => {
                return Err(self.fail(
                    Code::Arguments,
                    at,
                    format!("expected one value or more for `{name}`, with no labels"),
                ));
            }
            _ => arguments.iter().map(|argument| argument.value).collect(),
        };
        let mut present = self.argument(expressions[0], env)?;
        for expression in &expressions[1..] {
            let fallback = self.argument(expression, env)?;
            present = self.fallback(present, fallback, expression.at)?;
        }
        Ok(present)
    }

    /// The parts of either form of `if`, if the expression is one.
    fn as_branches(&mut self, expression: &'a Expr<'a>) -> Checked<Option<Branches<'a>>> {
        match expression.kind {
            ExprKind::If(branches) => Ok(Some(*branches)),
            ExprKind::Call("if", arguments) => self.called_branches(arguments, expression.at).map(Some),
            _ => Ok(None),
        }
    }

    fn called_branches(&mut self, arguments: &'a [Argument<'a>], at: Offset) -> Checked<Branches<'a>> {
        let [condition, then, otherwise] = self.intrinsic_arguments("if", ["cond", "then", "else"], arguments, at)?;
        Ok(Branches { condition, then, otherwise: Some(otherwise) })
    }

    /// Checks an `if` and, in a loop, those that follow it as `else if`.
    pub fn branches(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        let outside = (self.context.is_untaken, self.context.guards);
        let mut arms = Vec::new();
        let last = self.arms(expression, env, &mut arms);
        (self.context.is_untaken, self.context.guards) = outside;
        let mut chosen = last?;
        while let Some((at, condition, then)) = arms.pop() {
            chosen = self.join(condition, then, chosen, at)?;
        }
        Ok(chosen)
    }

    /// Collects each condition with its branch, and gives the last `else`.
    fn arms(
        &mut self,
        mut expression: &'a Expr<'a>,
        env: Env<'a>,
        arms: &mut Vec<(Offset, Typed<'a>, Typed<'a>)>,
    ) -> Checked<Typed<'a>> {
        while let Some(Branches { condition, then, otherwise }) = self.as_branches(expression)? {
            let (checked, was_untaken) = (self.condition(condition, env)?, self.context.is_untaken);
            let checked = self.branch_condition(checked, condition.at)?;
            let decided = self.decided(checked, condition.at);
            let guards = self.context.guards;
            self.context.is_untaken = was_untaken || decided == Some(false);
            self.context.guards = guards.with(checked.term, true);
            arms.push((expression.at, checked, self.argument(then, env)?));
            self.context.is_untaken = was_untaken || decided == Some(true);
            self.context.guards = guards.with(checked.term, false);
            match otherwise {
                Some(next) => expression = next,
                None => return Ok(self.constant(Value::None, expression.at)?.in_form(Form::None)),
            }
        }
        self.argument(expression, env)
    }

    fn branch_condition(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        match value.class() {
            Class::Signed => self.truth(value, at),
            _ if value.is_logical() => self.truth(value, at),
            _ => self.adapt(value, PortType::U64, at, &|| "the condition of `if`".into()),
        }
    }

    /// Gives both branches one type, and chooses between them.
    pub fn join(
        &mut self,
        condition: Typed<'a>,
        then: Typed<'a>,
        otherwise: Typed<'a>,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let mut branches = [then, otherwise];
        if self.in_one_logical_type(&mut branches, at)?.is_some() {
            return self.choice(condition, branches[0], branches[1], at);
        }
        let mut branches = self.beside(branches[0], branches[1], at)?;
        let has_literal = branches.iter().any(|&value| self.literal(value).is_some());
        let port =
            common_type(branches.map(|value| value.port)).ok_or_else(|| self.different_branches(branches, at))?;
        // Two truth values give 1 or 0, as a comparison does, unless `true`, `false` or `none` asks for a `bool`.
        let port = if port == PortType::Bool && !has_literal { PortType::U64 } else { port };
        for value in &mut branches {
            *value = match (value.class(), port) {
                (Class::Unsigned, PortType::F64) if value.port == PortType::U64 => self.widen(*value, at)?,
                (Class::Unsigned, PortType::I64) => self.cast(*value, port, at)?,
                _ => self.adapt(*value, port, at, &|| "a branch of `if`".into())?,
            };
        }
        self.choice(condition, branches[0], branches[1], at)
    }

    fn different_branches(&mut self, [then, otherwise]: [Typed<'a>; 2], at: Offset) -> Reported {
        let message = format!("expected branches of one type, found {} and {}", then.port, otherwise.port);
        self.refuse(Code::Type, at, message, "convert one with `as`")
    }
}

fn common_type(ports @ [first, second]: [PortType; 2]) -> Option<PortType> {
    let classes = ports.map(Class::of);
    let converts = |from, to| from == PortType::Dyn || conversion(from, to) == Some(Reach::Implicit);
    match classes {
        _ if first == second => Some(first),
        _ if classes.contains(&Class::Text) => Some(PortType::Str),
        _ if classes.contains(&Class::Float) => Some(PortType::F64),
        _ if classes.contains(&Class::Other) => None,
        [Class::Unsigned, Class::Unsigned] => Some(PortType::U64),
        [Class::Unsigned | Class::Signed, Class::Unsigned | Class::Signed] => Some(PortType::I64),
        _ if converts(first, second) => Some(second),
        _ => converts(second, first).then_some(first),
    }
}
