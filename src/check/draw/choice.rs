//! `draw.choice` and `draw.weighted`. Their nodes give a place, and the value at that place is found as `if` finds one, so
//! an operand that is not picked does not show. Values that are known at build are looked up in one table.

use super::Draw;
use crate::check::checker::{Checked, Checker};
use crate::check::typed::{Class, Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::sorting;
use crate::syntax::ast::{Argument, Operator};
use crate::value::{PortType, Value};

impl<'a> Checker<'a> {
    pub(super) fn drawn_choice(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        if let Some(label) = draw.arguments.iter().find_map(|argument| argument.label) {
            let message = format!("expected only values for `draw.choice`, found the label `{}`", label.text);
            return Err(self.refuse(Code::Arguments, label.at, message, "for weights use `draw.weighted`"));
        }
        let values = self.values_of_one_type(draw, draw.arguments.iter())?;
        self.picked(draw, vec![Value::U64(values.len() as u64)], &values)
    }

    /// The parser has made two arguments of each `value: weight`.
    pub(super) fn drawn_by_weight(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let values = self.values_of_one_type(draw, draw.arguments.iter().step_by(2))?;
        let mut weights = Vec::new();
        for argument in draw.arguments.iter().skip(1).step_by(2) {
            let (weight, at) = (self.argument(argument.value, draw.env)?, argument.value.at);
            if !self.is_known(weight) {
                let message = "expected a weight that is known at build, found one that is not";
                let fix = "write a literal or a `param`; for a chance that varies use `if draw.chance(p)`";
                return Err(self.refuse(Code::Arguments, at, message, fix));
            }
            let weight = match weight.class() {
                Class::Unsigned | Class::Signed | Class::Float => self.cast(weight, PortType::F64, at)?,
                _ if weight.is_decimal() => self.cast(weight, PortType::F64, at)?,
                _ => weight,
            };
            match self.value_of(weight, at)? {
                weight @ Value::F64(_) => weights.push(weight),
                _ => {
                    let message = "expected a number for a weight";
                    return Err(self.refuse(Code::Type, at, message, "the value comes first, as in `\"a\": 70`"));
                }
            }
        }
        self.picked(draw, weights, &values)
    }

    fn values_of_one_type(
        &mut self,
        draw: Draw<'a>,
        arguments: impl Iterator<Item = &'a Argument<'a>>,
    ) -> Checked<Vec<Typed<'a>>> {
        let mut values = Vec::new();
        for argument in arguments {
            values.push((self.argument(argument.value, draw.env)?, argument.value.at));
        }
        let mut alike: Vec<_> = values.iter().map(|&(value, _)| value).collect();
        self.in_one_logical_type(&mut alike, draw.name.at)?;
        for ((value, _), converted) in values.iter_mut().zip(alike) {
            *value = converted;
        }
        let present = || values.iter().filter(|(value, _)| value.form != Form::None);
        let Some(&(first, _)) = present().next() else {
            let message = format!("expected at least one value other than `none` for `{}`", draw.name.text);
            return Err(self.fail(Code::Arguments, draw.name.at, message));
        };
        let is_unlike = |value: Typed| {
            let classes = [first.class(), value.class()];
            value.port != first.port && (classes.contains(&Class::Text) || classes.contains(&Class::Other))
        };
        if let Some(&(other, at)) = present().find(|(value, _)| is_unlike(*value)) {
            let message = format!("expected values of one type, found {} and {}", first.port, other.port);
            let fix = "convert one with `as`; weights are written `draw.weighted(\"a\": 70, \"b\": 30)`";
            return Err(self.refuse(Code::Type, at, message, fix));
        }
        let is_whole = |value: Typed| value.class().is_integer() || matches!(value.form, Form::Negative(_));
        if present().all(|(value, _)| is_whole(*value)) {
            for (value, at) in &mut values {
                *value = self.as_integer(*value, *at)?;
            }
        }

        // A choice that is decided gives its first branch, in the type that both have. What is no literal goes first,
        // since a literal can take its type.
        let always = self.constant(Value::U64(1), draw.name.at)?;
        let mut in_order = values.clone();
        sorting::sort_by_key(&mut in_order, |&(value, _)| (value.form == Form::None, self.literal(value).is_some()));
        let mut model = in_order[0].0;
        for &(value, at) in &in_order[1..] {
            model = self.join(always, model, value, at)?;
        }
        values.into_iter().map(|(value, at)| self.join(always, value, model, at)).collect()
    }

    fn picked(&mut self, draw: Draw<'a>, constants: Vec<Value>, values: &[Typed<'a>]) -> Checked<Typed<'a>> {
        let (word, at) = (self.word_of(draw)?, draw.name.at);
        let place = self.apply_with(draw.name.text, constants, &[word], at)?;
        let mut runs = Vec::from_iter((0..).zip(self.tabulated(place, values, at)?));
        runs.dedup_by_key(|(_, value)| value.term);
        self.value_at(place, &runs, at)
    }

    /// The values, with one lookup by `place` in place of each that is known at build.
    fn tabulated(&mut self, place: Typed<'a>, values: &[Typed<'a>], at: Offset) -> Checked<Vec<Typed<'a>>> {
        let node = match values[0].port {
            PortType::Str => "fixed_values_str",
            PortType::U64 => "fixed_values_u64",
            PortType::F64 => "fixed_values_f64",
            PortType::I64 => "__listed_i64",
            _ => return Ok(values.to_vec()),
        };
        // One that fails stays in the program, as it would in a branch.
        let known = Vec::from_iter(values.iter().map(|&value| {
            let is_plain = self.is_known(value) && !matches!(value.form, Form::Tile { .. });
            match is_plain.then(|| self.computed(value, at))?.ok()? {
                Value::None => None,
                Value::I64(number) => Some(Value::U64(number as u64)),
                constant => Some(constant),
            }
        }));
        let (Some(filler), 2..) = (known.iter().flatten().next(), known.iter().flatten().count()) else {
            return Ok(values.to_vec());
        };
        let constants = known.iter().map(|constant| constant.as_ref().unwrap_or(filler).clone()).collect();
        let term = self.apply_with(node, constants, &[place], at)?.term;
        let looked_up = |(&value, constant): (&Typed<'a>, &Option<Value>)| match constant {
            Some(_) => Typed { term, form: Form::Plain, ..value },
            None => value,
        };
        Ok(values.iter().zip(&known).map(looked_up).collect())
    }

    /// The value at `place`, where each run has one value from its first place up to the next run's.
    fn value_at(&mut self, place: Typed<'a>, runs: &[(u64, Typed<'a>)], at: Offset) -> Checked<Typed<'a>> {
        if let [(_, only)] = runs {
            return Ok(only.bound());
        }
        let (low, high) = runs.split_at(runs.len() / 2);
        let middle = self.constant(Value::U64(high[0].0), at)?;
        let is_low = self.compare(Operator::Less, place, middle, at)?;
        let (low, high) = (self.value_at(place, low, at)?, self.value_at(place, high, at)?);
        self.choice(is_low, low, high, at)
    }
}
