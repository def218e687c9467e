//! The values of a comprehension's names and expressions while it opens.

use std::sync::Arc;

use super::{Argument, Evaluation, Formula, Outcome, Predicate, Tuples};
use crate::diagnostic::Limits;
use crate::value::{PortType, Value, ValueRef};

pub(super) struct Environment<'a> {
    wires: &'a [(&'a str, ValueRef<'a>)],
    elements: &'a [(Arc<str>, PortType)],
    /// The leading elements, for a source that reads them.
    prefix: Vec<Value>,
    evaluation: Option<Box<dyn Evaluation>>,
    /// For each element, the input of the formula that takes it.
    element_inputs: Vec<Option<usize>>,
    pub limits: &'a Limits,
}

const NO_FORMULA: &str = "the comprehension has no formula for its expressions";

impl<'a> Environment<'a> {
    pub fn new(
        elements: &'a [(Arc<str>, PortType)],
        wires: &'a [(&'a str, ValueRef<'a>)],
        formula: Option<&dyn Formula>,
        limits: &'a Limits,
    ) -> Outcome<Self> {
        let mut environment =
            Self { wires, elements, prefix: Vec::new(), evaluation: None, element_inputs: Vec::new(), limits };
        let Some(formula) = formula else { return Ok(environment) };
        let mut evaluation = formula.start()?;
        let inputs: rustc_hash::FxHashMap<&str, usize> = formula.inputs().iter().map(|name| &**name).zip(0..).collect();
        for (name, value) in wires.iter().filter(|(name, _)| elements.iter().all(|(element, _)| &**element != *name)) {
            if inputs.get(name).is_some_and(|&input| !evaluation.set(input, *value)) {
                return Err(format!("`{name}` is not of the type that the comprehension takes").into());
            }
        }
        environment.element_inputs = elements.iter().map(|(name, _)| inputs.get(&**name).copied()).collect();
        environment.evaluation = Some(evaluation);
        Ok(environment)
    }

    pub fn element_type(&self, element: usize) -> PortType {
        self.elements[element].1
    }

    /// Whether an argument may change with the first `count` elements.
    pub fn depends_on_elements(&self, argument: &Argument, count: usize) -> bool {
        match argument {
            Argument::Value(_) => false,
            Argument::Name(name) => self.elements[..count].iter().any(|(element, _)| element == name),
            Argument::Output(_) => count > 0,
        }
    }

    /// Gives a tuple's elements to the formula.
    fn write(&mut self, visit: impl FnOnce(&mut dyn FnMut(usize, ValueRef))) -> Outcome<()> {
        let Some(evaluation) = &mut self.evaluation else { return Ok(()) };
        let mut misfit = None;
        visit(&mut |element, value| {
            if self.element_inputs[element].is_some_and(|input| !evaluation.set(input, value)) {
                let (name, port) = &self.elements[element];
                misfit = Some(format!("expected {port} for the element `{name}`, found `{value}`"));
            }
        });
        misfit.map_or(Ok(()), |why| Err(why.into()))
    }

    /// Makes one of `prefixes` the leading elements, or with `None` makes them unknown again.
    pub fn set_prefix(&mut self, prefix: Option<(&Tuples, u64)>) -> Outcome<()> {
        self.prefix.clear();
        let Some((prefixes, position)) = prefix else { return Ok(()) };
        self.prefix.resize(prefixes.width, Value::None);
        prefixes.copy(position, &mut self.prefix);
        self.write(|each| prefixes.visit(position, 0, each))
    }

    /// An argument's value, which is never `None`.
    pub fn value(&mut self, argument: &Argument) -> Outcome<Value> {
        let value = match argument {
            Argument::Value(value) => value.as_ref(),
            Argument::Name(name) => {
                let element = self.elements.iter().zip(&self.prefix).find(|((element, _), _)| element == name);
                let wire = || self.wires.iter().find(|(wire, _)| *wire == &**name).map(|&(_, value)| value);
                element.map(|(_, value)| value.as_ref()).or_else(wire).unwrap_or(ValueRef::None)
            }
            Argument::Output(output) => self.evaluation.as_mut().ok_or(NO_FORMULA)?.output(*output)?,
        };
        if value.is_none() { Err(self.unset("a source")) } else { Ok(value.to_value()) }
    }

    /// Whether the tuple that `visit` gives passes.
    pub fn passes(
        &mut self,
        predicate: &Predicate,
        visit: impl FnOnce(&mut dyn FnMut(usize, ValueRef)),
    ) -> Outcome<bool> {
        self.write(visit)?;
        let (Predicate::Output(output), Some(evaluation)) = (predicate, &mut self.evaluation) else {
            return Err(NO_FORMULA.into());
        };
        match evaluation.output(*output) {
            Ok(ValueRef::None) => Err(self.unset("`where`")),
            Ok(truth) => Ok(truth != ValueRef::U64(0)),
            Err(why) => Err(format!("in `where`: {why}").into()),
        }
    }

    fn unset(&self, reader: &str) -> super::ComprehensionError {
        let mut unset = self.wires.iter().filter(|(name, value)| value.is_none() && !name.starts_with("__"));
        match unset.next() {
            Some((name, _)) => format!("{reader} reads `{name}`, which is None; set `{name}`").into(),
            None => {
                format!("{reader} reads None; set the extern that it comes from, or give a fallback with `??`").into()
            }
        }
    }
}
