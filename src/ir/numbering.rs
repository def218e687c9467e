//! What the two writers share.

use super::term::{Attribute, Term};
use super::{Function, Wire};
use crate::diagnostic::{Code, Diagnostic, Position};
use crate::value::PortType;

/// Numbers a function's wires in the order they are defined, so that equal graphs are stored alike.
pub(super) struct Numbering<'a> {
    types: &'a [PortType],
    numbers: Vec<u32>,
    defined: u32,
}

impl<'a> Numbering<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self { types: &function.types, numbers: vec![0; function.types.len()], defined: 0 }
    }

    /// Gives the wire the next number, and tells its type.
    pub fn define(&mut self, wire: Wire) -> PortType {
        self.numbers[wire.index()] = self.defined;
        self.defined += 1;
        self.types[wire.index()]
    }

    pub fn number(&self, wire: Wire) -> u32 {
        self.numbers[wire.index()]
    }
}

/// The term of an attribute of `owner`, or why it cannot be stored.
pub(super) fn stored(attribute: &impl Attribute, owner: &str, position: Option<Position>) -> Result<Term, Diagnostic> {
    attribute.to_term().map_err(|culprit| {
        let message = format!("expected plain data in `{owner}`, found {culprit}, which cannot be stored");
        Diagnostic::new(Code::Unstorable, message).at(position)
    })
}
