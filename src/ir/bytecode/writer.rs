//! Writes a verified unit as bytecode. Tables are in the order of first use, so the bytes depend on nothing else.

use rustc_hash::FxHashMap;

use super::container::{pack, put, put_wide};
use super::{FLOAT, FORM, NEGATIVE, NODE, STRUCTURAL, TEXT, UNSIGNED};
use crate::diagnostic::{Diagnostic, Position};
use crate::ir::numbering::{Numbering, stored};
use crate::ir::term::{Attribute, Keyword, Term};
use crate::ir::{Block, Function, Name, Operation, OperationKind, TableDefinition, Unit, Wire};

type Written = Result<(), Diagnostic>;

/// Distinct entries, each already encoded.
#[derive(Default)]
struct Table {
    indices: FxHashMap<Vec<u8>, usize>,
    entries: Vec<u8>,
}

impl Table {
    fn intern(&mut self, entry: Vec<u8>) -> usize {
        let next = self.indices.len();
        *self.indices.entry(entry).or_insert_with_key(|entry| {
            self.entries.extend(entry);
            next
        })
    }

    fn section(&self) -> Vec<u8> {
        let mut section = Vec::new();
        put(&mut section, self.indices.len());
        section.extend(&self.entries);
        section
    }
}

#[derive(Default)]
struct Writer {
    strings: Table,
    types: Table,
    constants: Table,
    operations: Table,
    /// The section being written.
    out: Vec<u8>,
    positions: Vec<u8>,
}

pub(in crate::ir) fn write(unit: &Unit) -> Result<Vec<u8>, Diagnostic> {
    let mut writer = Writer::default();
    writer.string(&unit.label);
    writer.number(unit.entry_points.len());
    for (name, function) in &unit.entry_points {
        writer.string(name);
        writer.number(*function as usize);
    }
    writer.number(unit.functions.len());
    unit.functions.iter().try_for_each(|function| writer.function(function))?;
    let program = std::mem::take(&mut writer.out);
    writer.logical_types(unit)?;
    let logical_types = std::mem::take(&mut writer.out);
    for table in &unit.tables {
        writer.table(table);
    }
    let tables = std::mem::take(&mut writer.out);
    for event in &unit.log {
        writer.number(event.kind.place());
        writer.string(&event.message);
        writer.position(event.position);
    }
    let Writer { strings, types, constants, operations, out: log, positions } = &writer;
    let [strings, types, constants, operations] = [strings, types, constants, operations].map(Table::section);
    let positions = if positions.iter().any(|&byte| byte != 0) { &positions[..] } else { &[] };
    Ok(pack(
        unit.strict,
        [&strings, &types, &constants, &operations, &program, log, positions, &logical_types, &tables],
    ))
}

impl Writer {
    fn number(&mut self, number: usize) {
        put(&mut self.out, number);
    }

    fn optional(&mut self, number: Option<u32>) {
        self.number(number.map_or(0, |number| number as usize + 1));
    }

    fn flags<const N: usize>(&mut self, flags: [bool; N]) {
        self.number(flags.into_iter().rev().fold(0, |bits, is_set| bits << 1 | usize::from(is_set)));
    }

    /// Appends a string's index to `entry`.
    fn with_string(&mut self, mut entry: Vec<u8>, text: &str) -> Vec<u8> {
        let mut string = Vec::new();
        put(&mut string, text.len());
        string.extend(text.as_bytes());
        put(&mut entry, self.strings.intern(string));
        entry
    }

    fn string(&mut self, text: &str) {
        let out = std::mem::take(&mut self.out);
        self.out = self.with_string(out, text);
    }

    fn position(&mut self, position: Option<Position>) {
        match position {
            Some(Position { line, column }) => {
                for part in [line, column] {
                    put(&mut self.positions, part as usize);
                }
            }
            None => self.positions.push(0),
        }
    }

    fn with_term(&mut self, mut entry: Vec<u8>, term: &Term) -> Vec<u8> {
        match term {
            Term::Integer(number) => {
                entry.push(if *number < 0 { NEGATIVE } else { UNSIGNED });
                put_wide(&mut entry, number.unsigned_abs());
                entry
            }
            Term::Float(number) => {
                entry.push(FLOAT);
                entry.extend(number.to_le_bytes());
                entry
            }
            Term::Text(text) => {
                entry.push(TEXT);
                self.with_string(entry, text)
            }
            Term::Form(word, arguments) => {
                entry.push(FORM);
                entry = self.with_string(entry, word);
                put(&mut entry, arguments.len());
                arguments.iter().fold(entry, |entry, argument| self.with_term(entry, argument))
            }
        }
    }

    fn attribute(&mut self, attribute: &impl Attribute, owner: &str, position: Option<Position>) -> Written {
        let entry = self.with_term(Vec::new(), &stored(attribute, owner, position)?);
        put(&mut self.out, self.constants.intern(entry));
        Ok(())
    }

    fn define(&mut self, numbering: &mut Numbering, wire: Wire) {
        let entry = self.with_string(Vec::new(), numbering.define(wire).keyword());
        put(&mut self.out, self.types.intern(entry));
    }

    fn definitions(&mut self, numbering: &mut Numbering, wires: &[Wire]) {
        self.number(wires.len());
        for &wire in wires {
            self.define(numbering, wire);
        }
    }

    fn wire(&mut self, numbering: &Numbering, wire: Wire) {
        self.number(numbering.number(wire) as usize);
    }

    fn wires(&mut self, numbering: &Numbering, wires: &[Wire]) {
        self.number(wires.len());
        for &wire in wires {
            self.wire(numbering, wire);
        }
    }

    /// A function, one of its outputs and a type, for each output that has one.
    fn logical_types(&mut self, unit: &Unit) -> Written {
        for (index, function) in unit.functions.iter().enumerate() {
            for (place, output) in function.outputs.iter().enumerate() {
                let Some(logical) = output.logical else { continue };
                self.number(index);
                self.number(place);
                self.attribute(&logical, &output.name, None)?;
            }
        }
        Ok(())
    }

    fn names(&mut self, names: &[Name]) {
        self.number(names.len());
        for name in names {
            self.string(name);
        }
    }

    fn table(&mut self, table: &TableDefinition) {
        self.string(&table.name);
        self.number(table.function as usize);
        self.flags([table.parent.is_some()]);
        if let Some(parent) = &table.parent {
            self.string(parent);
        }
        self.names(&table.key);
        self.number(table.references.len());
        for reference in &table.references {
            self.string(&reference.table);
            self.names(&reference.columns);
        }
        self.names(&table.wide);
    }

    fn function(&mut self, function: &Function) -> Written {
        let numbering = &mut Numbering::new(function);
        self.string(&function.name);
        self.number(function.inputs.len());
        for input in &function.inputs {
            self.string(&input.name);
            self.number(input.kind.place());
            self.define(numbering, input.wire);
            self.attribute(&input.default, &input.name, input.position)?;
            self.position(input.position);
        }
        self.block(numbering, &function.body)?;
        self.number(function.outputs.len());
        for output in &function.outputs {
            self.string(&output.name);
            self.wire(numbering, output.wire);
            self.number(output.origin.place());
            self.flags([output.modifiers.constant, output.modifiers.shared, output.modifiers.volatile]);
            self.number(output.statement as usize);
        }
        self.number(function.initializers.len());
        for initializer in &function.initializers {
            self.string(&initializer.name);
            self.wire(numbering, initializer.value);
            self.number(initializer.input as usize);
            self.optional(initializer.fallback);
        }
        self.number(function.cursors.len());
        for cursor in &function.cursors {
            self.string(&cursor.name);
            self.optional(cursor.start.map(|wire| numbering.number(wire)));
            self.wire(numbering, cursor.end);
            self.optional(cursor.over.map(|wire| numbering.number(wire)));
            self.flags([cursor.open]);
            self.number(cursor.ordinal as usize);
        }
        self.number(function.traversals.len());
        for traversal in &function.traversals {
            self.attribute(&traversal.comprehension, "for", traversal.position)?;
            self.number(traversal.reads.len());
            for (name, wire) in &traversal.reads {
                self.string(name);
                self.wire(numbering, *wire);
            }
            self.number(traversal.body as usize);
            self.wires(numbering, &traversal.cascaded);
            self.position(traversal.position);
        }
        Ok(())
    }

    fn block(&mut self, numbering: &mut Numbering, block: &Block) -> Written {
        self.number(block.operations.len());
        for operation in &block.operations {
            self.head(numbering, operation)?;
            operation.regions().try_for_each(|region| self.block(numbering, region))?;
        }
        Ok(())
    }

    /// All of an operation that comes before its regions.
    fn head(&mut self, numbering: &mut Numbering, operation: &Operation) -> Written {
        let Operation { binding, position, .. } = operation;
        let class = if matches!(operation.kind, OperationKind::Call { .. }) { NODE } else { STRUCTURAL };
        let entry = self.with_string(vec![class], operation.name());
        put(&mut self.out, self.operations.intern(entry));
        self.flags([operation.volatile, operation.strict_values]);
        self.string(binding);
        self.position(*position);
        self.wires(numbering, &operation.operands);
        self.definitions(numbering, &operation.results);
        match &operation.kind {
            OperationKind::Constant(value) => self.attribute(value, binding, *position)?,
            OperationKind::Call { constants, .. } => {
                self.number(constants.len());
                constants.iter().try_for_each(|constant| self.attribute(constant, binding, *position))?;
            }
            OperationKind::Append(text) => self.string(text),
            OperationKind::Hole(style) => self.attribute(style, binding, *position)?,
            OperationKind::For(projection) => {
                self.attribute(&projection.comprehension, binding, *position)?;
                self.names(&projection.reads);
                self.string(&projection.separator);
                self.definitions(numbering, &projection.elements);
            }
            OperationKind::Choose | OperationKind::Tile(_) | OperationKind::If { .. } => {}
        }
        Ok(())
    }
}
