//! The values of a comprehension's names and expressions while it opens.

use std::sync::Arc;

use super::{Argument, Evaluation, Formula, Outcome, Predicate, Tuples, prices};
use crate::diagnostic::{Cost, Limits, Purse, tallied};
use crate::map::Map;
use crate::value::{PortType, Value, ValueRef};

pub(super) struct Environment<'a> {
    wires: &'a [(&'a str, ValueRef<'a>)],
    elements: &'a [(Arc<str>, PortType)],
    /// The leading elements, for a source that reads them.
    prefix: Vec<Value>,
    evaluation: Option<Box<dyn Evaluation>>,
    /// For each element, the input of the formula that takes it.
    element_inputs: Vec<Option<usize>>,
    /// The work of each of the formula's results, but for what its meters tally.
    pub formula_work: f64,
    pub limits: &'a Limits,
    pub purse: &'a Purse,
}

const NO_FORMULA: &str = "the comprehension has no formula for its expressions";

impl<'a> Environment<'a> {
    pub fn new(
        elements: &'a [(Arc<str>, PortType)],
        wires: &'a [(&'a str, ValueRef<'a>)],
        formula: Option<&dyn Formula>,
        limits: &'a Limits,
        purse: &'a Purse,
    ) -> Outcome<Self> {
        let costs = formula.map(Formula::costs).unwrap_or_default();
        let bytes = wires.iter().map(|(_, value)| value.size()).sum::<usize>() as f64;
        let names = Cost::of_work(prices::NAME * (wires.len() * elements.len()) as f64);
        purse.spend(prices::OPENING * (1 + wires.len() + elements.len()) as f64 + prices::BYTE * bytes + names)?;
        purse.spend(Cost::of_work(costs.start))?;
        let (prefix, element_inputs, formula_work) = (Vec::new(), Vec::new(), costs.each);
        let mut environment =
            Self { wires, elements, prefix, evaluation: None, element_inputs, formula_work, limits, purse };
        let Some(formula) = formula else { return Ok(environment) };
        let mut evaluation = formula.start()?;
        let inputs: Map<&str, usize> = formula.inputs().iter().map(|name| &**name).zip(0..).collect();
        for (name, value) in wires.iter().filter(|(name, _)| elements.iter().all(|(element, _)| &**element != *name)) {
            if let Some(&input) = inputs.get(name)
                && !evaluation.set(input, *value)?
            {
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
        let (mut misfit, mut bytes) = (None, 0);
        visit(&mut |element, value| {
            let Some(input) = self.element_inputs[element] else { return };
            let (name, port) = &self.elements[element];
            bytes += value.size();
            match evaluation.set(input, value) {
                Ok(true) => {}
                Ok(false) => misfit = Some(format!("expected {port} for the element `{name}`, found `{value}`")),
                Err(why) => misfit = Some(why),
            }
        });
        self.purse.spend(Cost::of_work(prices::BYTE.work * bytes as f64))?;
        misfit.map_or(Ok(()), |why| Err(why.into()))
    }

    /// Makes one of `prefixes` the leading elements, or with `None` makes them unknown again.
    pub fn set_prefix(&mut self, prefix: Option<(&Tuples, u64)>) -> Outcome<()> {
        self.prefix.clear();
        let Some((prefixes, position)) = prefix else { return Ok(()) };
        self.prefix.resize(prefixes.width, Value::None);
        prefixes.copy(position, &mut self.prefix);
        self.purse.spend(Cost::of_work(prices::of_values(&self.prefix).work))?;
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
            Argument::Output(output) => {
                self.purse.spend(Cost::of_work(self.formula_work))?;
                let evaluation = self.evaluation.as_mut().ok_or(NO_FORMULA)?;
                let (value, metered) = tallied(|| evaluation.output(*output));
                self.purse.spend(Cost::of_work(metered.work))?;
                value?
            }
        };
        let names = prices::NAME * (self.elements.len() + self.wires.len()) as f64;
        self.purse.spend(Cost::of_work(names) + prices::BYTE * value.size() as f64)?;
        if value.is_none() { Err(self.unset("a source")) } else { Ok(value.to_value()) }
    }

    /// Whether the tuple that `visit` gives passes. The caller has paid `formula_work`.
    pub fn passes(
        &mut self,
        predicate: &Predicate,
        visit: impl FnOnce(&mut dyn FnMut(usize, ValueRef)),
    ) -> Outcome<bool> {
        self.write(visit)?;
        let (Predicate::Output(output), Some(evaluation)) = (predicate, &mut self.evaluation) else {
            return Err(NO_FORMULA.into());
        };
        let (truth, metered) = tallied(|| evaluation.output(*output));
        self.purse.spend(Cost::of_work(metered.work))?;
        match truth {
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
