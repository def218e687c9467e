//! What the names in a source or a predicate stand for while a traversal opens.

use std::fmt::Write;
use std::sync::Arc;

use super::Evaluator;
use crate::diagnostic::Limits;
use crate::syntax::comprehension::scan;
use crate::value::{PortType, Value, ValueRef};

#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
    wires: &'a [(&'a str, ValueRef<'a>)],
    elements: &'a [(Arc<str>, PortType)],
    /// The values of the leading elements.
    tuple: &'a [Value],
    pub evaluator: &'a dyn Evaluator,
    pub limits: &'a Limits,
}

impl<'a> Environment<'a> {
    pub fn new(wires: &'a [(&'a str, ValueRef<'a>)], evaluator: &'a dyn Evaluator, limits: &'a Limits) -> Self {
        Self { wires, elements: &[], tuple: &[], evaluator, limits }
    }

    pub fn with_elements(self, elements: &'a [(Arc<str>, PortType)]) -> Self {
        Self { elements, ..self }
    }

    pub fn with_tuple(self, tuple: &'a [Value]) -> Self {
        Self { tuple, ..self }
    }

    /// Whether the name is one of the first `count` elements.
    pub fn is_element(&self, name: &str, count: usize) -> bool {
        self.elements.iter().take(count).any(|(element, _)| &**element == name)
    }

    /// An element, else a wire. There is no value for an unbound name or for `None`.
    pub fn value(&self, name: &str) -> Option<ValueRef<'a>> {
        let element = self.elements.iter().zip(self.tuple).find(|((element, _), _)| &**element == name);
        let wire = || self.wires.iter().find(|(wire, _)| *wire == name).map(|&(_, value)| value);
        element.map(|(_, value)| value.as_ref()).or_else(wire).filter(|value| !value.is_none())
    }

    /// The text with each `{name}` replaced by its display text, if all have values.
    pub fn substituted(&self, text: &str) -> Option<String> {
        let (mut result, mut copied) = (String::new(), 0);
        for (place, name) in scan::placeholders(text) {
            write!(result, "{}{}", &text[copied..place.start], self.value(&name)?).ok()?;
            copied = place.end;
        }
        Some(result + &text[copied..])
    }
}
