//! What a host can learn of a module without compiling it.

use rustc_hash::FxHashSet;

use super::{Function, InputKind, Module, OperationKind, Origin, Output, Traversal, Unit};
use crate::diagnostic::Position;
use crate::value::PortType;

/// The outputs and `for` bodies of the root of a module, or of one body.
#[derive(Clone, Copy, Debug)]
pub struct Outline<'a> {
    unit: &'a Unit,
    function: &'a Function,
    position: Option<Position>,
}

/// One output, as it was declared.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Declaration<'a> {
    /// The name that a host pulls.
    pub name: &'a str,
    /// Its type.
    pub port: PortType,
    /// The kind of statement that made it.
    pub origin: Origin,
    /// Whether it is `const`.
    pub constant: bool,
    /// Whether it is a `const` that reads an input, and so is captured at initialization.
    pub captured: bool,
    /// Whether it is `shared`.
    pub shared: bool,
    /// Whether it is `volatile`.
    pub volatile: bool,
}

impl Module {
    /// The outline of the root.
    #[doc(hidden)]
    pub fn outline(&self) -> Outline<'_> {
        Outline { unit: self.unit(), function: &self.unit().functions[0], position: None }
    }

    /// Whether any of its functions calls this node.
    #[doc(hidden)]
    pub fn calls(&self, name: &str) -> bool {
        let mut operations = self.unit().functions.iter().flat_map(|function| function.body.all_operations());
        operations.any(|operation| matches!(&operation.kind, OperationKind::Call { node, .. } if **node == *name))
    }
}

impl<'a> Outline<'a> {
    /// The outputs, in the order of their statements.
    pub fn outputs(self) -> Vec<Declaration<'a>> {
        let fallbacks = self.function.inputs.iter().filter(|input| input.kind == InputKind::Fallback);
        let captured: FxHashSet<_> = fallbacks.map(|input| &input.name).collect();
        let mut outputs: Vec<_> = self.function.outputs.iter().collect();
        outputs.sort_by_key(|output| output.statement);
        let declaration = |output: &'a Output| Declaration {
            name: &output.name,
            port: self.function.types[output.wire.index()],
            origin: output.origin,
            constant: output.modifiers.constant,
            captured: captured.contains(&output.name),
            shared: output.modifiers.shared,
            volatile: output.modifiers.volatile,
        };
        outputs.into_iter().map(declaration).collect()
    }

    /// The names of the coordinates, in order.
    pub fn coordinates(self) -> impl Iterator<Item = &'a str> {
        self.function.inputs.iter().take_while(|input| input.kind == InputKind::Coordinate).map(|input| &*input.name)
    }

    /// The body of each traversal, in order.
    pub fn bodies(self) -> impl ExactSizeIterator<Item = Outline<'a>> {
        let unit = self.unit;
        let body = move |traversal: &Traversal| Outline {
            unit,
            function: &unit.functions[traversal.body as usize],
            position: traversal.position,
        };
        self.function.traversals.iter().map(body)
    }

    /// For a body, the place of its `for` in the source.
    pub fn position(self) -> Option<Position> {
        self.position
    }

    /// How many operations it has, those of its tiles included and those of its bodies not.
    pub fn operation_count(self) -> usize {
        self.function.body.all_operations().count()
    }
}
