//! What a host can learn of a module without compiling it.

use std::ops::Range;

use super::flow::Flow;
use super::{Cursor, Function, Input, InputKind, Module, OperationKind, Origin, Output, Traversal, Unit, Wire};
use crate::diagnostic::Position;
use crate::map::Set;
use crate::sorting;
use crate::value::{LogicalType, PortType, Value};

/// The outputs and `for` bodies of the root of a module, or of one body.
#[derive(Clone, Copy, Debug)]
pub struct Outline<'a> {
    unit: &'a Unit,
    function: &'a Function,
    position: Option<Position>,
    /// How many of its first inputs a traversal writes.
    passed: usize,
}

/// What is computed and read on the way to some wires of one block. Captured consts count as given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Needs<'a> {
    /// The node and the constants of each call.
    pub calls: Vec<(&'a str, &'a [Value])>,
    /// Whether the first coordinate is read.
    pub first_coordinate: bool,
    /// The cursors whose ordinal is read, and starts at 0.
    pub ordinals: Vec<&'a str>,
    /// The cursors whose partition is read.
    pub partitions: Vec<&'a str>,
}

/// One output, as it was declared.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Declaration<'a> {
    /// The name that a host pulls.
    pub name: &'a str,
    /// Its type.
    pub port: PortType,
    /// What it stands for, if it is a decimal, a date or a time.
    pub logical: Option<LogicalType>,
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
        Outline { unit: self.unit(), function: &self.unit().functions[0], position: None, passed: 0 }
    }
}

impl<'a> Outline<'a> {
    /// The outputs, in the order of their statements.
    pub fn outputs(self) -> Vec<Declaration<'a>> {
        let fallbacks = self.function.inputs.iter().filter(|input| input.kind == InputKind::Fallback);
        let captured: Set<_> = fallbacks.map(|input| &input.name).collect();
        let mut outputs: Vec<_> = self.function.outputs.iter().collect();
        sorting::sort_by_key(&mut outputs, |output| output.statement);
        let declaration = |output: &'a Output| Declaration {
            name: &output.name,
            port: self.function.types[output.wire.index()],
            logical: output.logical,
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

    /// How many tables the program has.
    pub fn table_count(self) -> usize {
        self.unit.tables.len()
    }

    /// The body of each traversal, in order.
    pub fn bodies(self) -> impl ExactSizeIterator<Item = Outline<'a>> {
        let unit = self.unit;
        let body = move |traversal: &Traversal| Outline {
            unit,
            function: &unit.functions[traversal.body as usize],
            position: traversal.position,
            passed: 1 + traversal.comprehension.elements().len() + traversal.cascaded.len(),
        };
        self.function.traversals.iter().map(body)
    }

    /// What these outputs need.
    pub fn needs(self, outputs: &[&str]) -> Needs<'a> {
        let names: Set<_> = outputs.iter().copied().collect();
        let named = self.function.outputs.iter().filter(|output| names.contains(&*output.name));
        self.needs_of(named.map(|output| output.wire))
    }

    /// What opening its traversals needs.
    pub fn needs_of_bodies(self) -> Needs<'a> {
        let read = |traversal: &'a Traversal| traversal.source_wires().chain(traversal.cascaded.iter().copied());
        self.needs_of(self.function.traversals.iter().flat_map(read))
    }

    fn needs_of(self, wires: impl Iterator<Item = Wire>) -> Needs<'a> {
        let Function { inputs, cursors, body, .. } = self.function;
        let reached = Flow::upstream(self.function).spread(wires.map(|wire| (wire, ())));
        let is_read = |input: &Input| reached.contains_key(&input.wire);
        let first_coordinate =
            inputs.first().is_some_and(|first| first.kind == InputKind::Coordinate && is_read(first));
        let mut needs = Needs { first_coordinate, ..Needs::default() };
        for operation in body.all_operations() {
            if let OperationKind::Call { node, constants } = &operation.kind
                && operation.results.iter().any(|result| reached.contains_key(result))
            {
                needs.calls.push((node, constants));
            }
        }
        for cursor in cursors {
            let [ordinal, partition @ ..] = &inputs[cursor.inputs()] else { continue };
            if is_read(ordinal) && ordinal.default == Value::U64(0) {
                needs.ordinals.push(&cursor.name);
            }
            if partition.iter().any(is_read) {
                needs.partitions.push(&cursor.name);
            }
        }
        needs
    }

    /// The outputs that a call leads to, of a node whose name passes the test.
    pub fn outputs_computed_from(self, is_node: fn(&str) -> bool) -> Vec<&'a str> {
        let calls = self.function.body.all_operations().filter(|operation| is_node(operation.name()));
        let results = calls.flat_map(|call| &call.results).map(|&wire| (wire, ()));
        let reached = Flow::downstream(self.function).spread(results);
        let outputs = self.function.outputs.iter().filter(|output| reached.contains_key(&output.wire));
        outputs.map(|output| &*output.name).collect()
    }

    /// The externs that it declares and that start as `None`.
    pub fn unset_externs(self) -> Vec<&'a str> {
        let of_cursors: Set<_> = self.function.cursors.iter().flat_map(Cursor::inputs).collect();
        let own = self.function.inputs.iter().enumerate().skip(self.passed);
        let declared = own.filter(|(index, input)| input.kind == InputKind::Extern && !of_cursors.contains(index));
        declared.filter(|(_, input)| input.default == Value::None).map(|(_, input)| &*input.name).collect()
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

impl Cursor {
    /// Its ordinal, and then the seven fields of any partition.
    fn inputs(&self) -> Range<usize> {
        let first = self.ordinal as usize;
        first..first + if self.over.is_some() { 8 } else { 1 }
    }
}
