//! Reads bytecode into a unit, which is not yet verified.

use super::container::{Bytes, Decoded, fault, unpack};
use super::{FLOAT, FORM, NEGATIVE, NODE, TEXT, UNSIGNED};
use crate::diagnostic::{Code, Diagnostic, Event, Limits, Position};
use crate::ir::term::{Attribute, Keyword, MAX_TERM_DEPTH, Term};
use crate::ir::{
    Block, Cursor, Function, Initializer, Input, Modifiers, Name, Operation, OperationKind, Output, Projection,
    Reference, TableDefinition, Traversal, Unit, Wire, Wires,
};
use crate::nodes::Registry;
use crate::value::{PortType, Value};

/// An item in memory is far larger than its bytes, so a count reserves room for only this many before they are read.
const MAX_RESERVED: usize = 1024;

enum Opcode {
    Constant,
    Call(Name),
    Choose,
    Tile,
    Append,
    Hole,
    If,
    For,
}

struct Reader<'a> {
    /// The section being read.
    bytes: Bytes<'a>,
    positions: Option<Bytes<'a>>,
    limits: &'a Limits,
    strings: Vec<Name>,
    types: Vec<PortType>,
    /// Each with about the bytes that a copy of it takes.
    constants: Vec<(Term, usize)>,
    opcodes: Vec<Opcode>,
    /// The bytes copied out of the tables so far. A small file could otherwise name one long string very often.
    copied: usize,
    operation_count: usize,
    wire_types: Vec<PortType>,
}

/// Gives the unit, and the offset of each function.
pub(in crate::ir) fn read(
    bytes: &[u8],
    registry: &Registry,
    limits: &Limits,
    compatibility: bool,
) -> Result<(u32, Unit, Vec<usize>), Box<Diagnostic>> {
    if bytes.len() > limits.bytecode_bytes {
        let message = format!("the file is longer than the limit `bytecode_bytes` of {}", limits.bytecode_bytes);
        return Err(fault(Code::Limit, 0, message));
    }
    let (version, strict, [strings, types, constants, operations, program, log, positions, logical_types, tables]) =
        unpack(bytes, compatibility)?;
    let mut reader = Reader {
        bytes: strings,
        positions: Some(positions).filter(|positions| !positions.is_empty()),
        limits,
        strings: Vec::new(),
        types: Vec::new(),
        constants: Vec::new(),
        opcodes: Vec::new(),
        copied: 0,
        operation_count: 0,
        wire_types: Vec::new(),
    };
    reader.strings = reader.string_table()?;
    reader.types = reader.enter(types)?.list(Reader::type_entry)?;
    reader.constants = reader.enter(constants)?.list(|reader| {
        let mut weight = 0;
        Ok((reader.term(0, &mut weight)?, weight))
    })?;
    reader.opcodes = reader.enter(operations)?.list(|reader| reader.opcode(registry))?;

    let label = reader.enter(program)?.name()?;
    let entry_points = reader.list(|reader| Ok((reader.name()?, reader.bytes.number()?)))?;
    let mut offsets = Vec::new();
    let functions = reader.list(|reader| {
        offsets.push(reader.bytes.offset);
        reader.function()
    })?;
    let mut unit = Unit { label, strict, functions, entry_points, tables: Vec::new(), log: Vec::new() };
    reader.enter(logical_types)?.logical_types(&mut unit.functions)?;
    reader.enter(tables)?;
    while !reader.bytes.is_empty() {
        unit.tables.push(reader.table()?);
    }
    reader.enter(log)?;
    while !reader.bytes.is_empty() {
        unit.log.push(Event::new(reader.keyword()?, reader.text()?, reader.position()?));
    }
    reader.positions.iter().try_for_each(Bytes::finish)?;
    Ok((version, unit, offsets))
}

impl<'a> Reader<'a> {
    fn enter(&mut self, section: Bytes<'a>) -> Decoded<&mut Self> {
        self.bytes.finish()?;
        self.bytes = section;
        Ok(self)
    }

    #[cold]
    fn over_limit(&self, what: &str, name: &str, limit: usize) -> Box<Diagnostic> {
        fault(Code::Limit, self.bytes.offset, format!("{what} exceed the limit `{name}` of {limit}"))
    }

    #[inline]
    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        let count = self.bytes.count()?;
        let mut items = Vec::with_capacity(count.min(MAX_RESERVED));
        for _ in 0..count {
            items.push(read(self)?);
        }
        Ok(items)
    }

    /// A length below 128 is ASCII, so one check of UTF-8 covers a whole run of short strings.
    fn string_table(&mut self) -> Decoded<Vec<Name>> {
        let (mut run, mut run_start) = ("", 0);
        self.list(|reader| {
            let length = reader.bytes.count()?;
            let start = reader.bytes.offset;
            if start + length > run_start + run.len() {
                (run, run_start) = (reader.bytes.leading_text(), start);
            }
            reader.bytes.offset += length;
            let not_text = || fault(Code::Malformed, start, "expected UTF-8 in a string, found other bytes".into());
            run.get(start - run_start..start - run_start + length).map(Name::from).ok_or_else(not_text)
        })
    }

    fn type_entry(&mut self) -> Decoded<PortType> {
        let (start, keyword) = (self.bytes.offset, self.name()?);
        let unknown = || fault(Code::UnknownRequiredField, start, format!("expected a known type, found {keyword:?}"));
        PortType::from_keyword(&keyword).ok_or_else(unknown)
    }

    fn opcode(&mut self, registry: &Registry) -> Decoded<Opcode> {
        let start = self.bytes.offset;
        let is_call = self.bytes.below(2, "a class of operation")? == usize::from(NODE);
        let name = self.name()?;
        Ok(match (is_call, &*name) {
            (true, node) if registry.get(node).is_some() => Opcode::Call(name),
            (false, "constant") => Opcode::Constant,
            (false, "choose") => Opcode::Choose,
            (false, "tile") => Opcode::Tile,
            (false, "append") => Opcode::Append,
            (false, "hole") => Opcode::Hole,
            (false, "if") => Opcode::If,
            (false, "for") => Opcode::For,
            _ => {
                let mut unknown =
                    fault(Code::UnknownOperation, start, format!("expected a known operation, found {name:?}"));
                let of_host = is_call.then(|| crate::ir::verify::HOST_NODE_HINT.into());
                unknown.hint = registry.refusal(&name).map(|refusal| refusal.message).or(of_host);
                return Err(unknown);
            }
        })
    }

    fn term(&mut self, depth: usize, weight: &mut usize) -> Decoded<Term> {
        if depth > MAX_TERM_DEPTH {
            let message = format!("a constant nests deeper than the limit of {MAX_TERM_DEPTH}");
            return Err(fault(Code::Limit, self.bytes.offset, message));
        }
        let term = match self.bytes.below(usize::from(FORM) + 1, "the tag of a constant")? as u8 {
            UNSIGNED => Term::Integer(self.bytes.wide(65)? as i128),
            NEGATIVE => Term::Integer(-(self.bytes.wide(65)? as i128)),
            FLOAT => Term::Float(f64::from_le_bytes(self.bytes.array()?)),
            TEXT => Term::Text(self.name()?),
            _ => Term::Form(self.name()?, self.list(|reader| reader.term(depth + 1, weight))?),
        };
        *weight = weight.saturating_add(size_of::<Term>() + if let Term::Text(text) = &term { text.len() } else { 0 });
        Ok(term)
    }

    #[inline(always)]
    fn name(&mut self) -> Decoded<Name> {
        self.bytes.entry(&self.strings, "a string's index").cloned()
    }

    #[inline]
    fn copy(&mut self, bytes: usize) -> Decoded<()> {
        self.copied = self.copied.saturating_add(bytes);
        let limit = self.limits.bytecode_bytes;
        if self.copied <= limit {
            Ok(())
        } else {
            Err(self.over_limit("the constants in use", "bytecode_bytes", limit))
        }
    }

    fn text(&mut self) -> Decoded<String> {
        let index = self.bytes.below(self.strings.len(), "a string's index")?;
        self.copy(self.strings[index].len())?;
        Ok(String::from(&*self.strings[index]))
    }

    fn attribute<T: Attribute>(&mut self) -> Decoded<T> {
        let (start, index) = (self.bytes.offset, self.bytes.below(self.constants.len(), "a constant's index")?);
        self.copy(self.constants[index].1)?;
        let unfit = || fault(Code::Malformed, start, format!("expected {}, found constant {index}", T::EXPECTED));
        T::from_term(&self.constants[index].0).ok_or_else(unfit)
    }

    /// Most calls have none.
    #[inline(always)]
    fn call_constants(&mut self) -> Decoded<Vec<Value>> {
        if self.bytes.skip(0) { Ok(Vec::new()) } else { self.list(Self::attribute) }
    }

    fn keyword<K: Keyword>(&mut self) -> Decoded<K> {
        Ok(self.bytes.entry(K::WORDS, "a kind")?.0)
    }

    #[inline(always)]
    fn flags<const N: usize>(&mut self) -> Decoded<[bool; N]> {
        let bits = self.bytes.below(1 << N, "flags")?;
        Ok(std::array::from_fn(|bit| bits >> bit & 1 == 1))
    }

    fn optional(&mut self) -> Decoded<Option<u32>> {
        Ok(self.bytes.number()?.checked_sub(1))
    }

    #[inline(always)]
    fn position(&mut self) -> Decoded<Option<Position>> {
        let Some(positions) = &mut self.positions else { return Ok(None) };
        match positions.number()? {
            0 => Ok(None),
            line => match positions.number()? {
                0 => Err(positions.malformed("expected a column from 1, found 0".into())),
                column => Ok(Some(Position { line, column })),
            },
        }
    }

    #[inline(always)]
    fn wire(&mut self) -> Decoded<Wire> {
        self.bytes.number().map(Wire)
    }

    #[inline(always)]
    fn definition(&mut self) -> Decoded<Wire> {
        self.wire_types.push(*self.bytes.entry(&self.types, "a type's index")?);
        Ok(Wire(self.wire_types.len() as u32 - 1))
    }

    #[inline(always)]
    fn wires(&mut self, read: impl Fn(&mut Self) -> Decoded<Wire>) -> Decoded<Wires> {
        let (count, mut few) = (self.bytes.count()?, [Wire(0); 4]);
        let Some(places) = few.get_mut(..count) else {
            return (0..count).map(|_| read(self)).collect();
        };
        for place in places {
            *place = read(self)?;
        }
        Ok(Wires::from_buf_and_len(few, count))
    }

    fn function(&mut self) -> Decoded<Function> {
        Ok(Function {
            name: self.name()?,
            inputs: self.list(Self::input)?,
            body: self.block(0)?,
            outputs: self.list(Self::output)?,
            initializers: self.list(Self::initializer)?,
            cursors: self.list(Self::cursor)?,
            traversals: self.list(Self::traversal)?,
            types: std::mem::take(&mut self.wire_types),
        })
    }

    fn input(&mut self) -> Decoded<Input> {
        Ok(Input {
            name: self.name()?,
            kind: self.keyword()?,
            wire: self.definition()?,
            default: self.attribute()?,
            position: self.position()?,
        })
    }

    fn output(&mut self) -> Decoded<Output> {
        Ok(Output {
            name: self.name()?,
            wire: self.wire()?,
            logical: None,
            origin: self.keyword()?,
            modifiers: self.flags().map(|[constant, shared, volatile]| Modifiers { constant, shared, volatile })?,
            statement: self.bytes.number()?,
        })
    }

    fn logical_types(&mut self, functions: &mut [Function]) -> Decoded<()> {
        let mut last = None;
        while !self.bytes.is_empty() {
            let function = self.bytes.below(functions.len(), "a function's index")?;
            let output = self.bytes.below(functions[function].outputs.len(), "an output's index")?;
            if last.replace((function, output)) >= Some((function, output)) {
                return Err(self.bytes.malformed("expected the logical types in the order of their outputs".into()));
            }
            functions[function].outputs[output].logical = Some(self.attribute()?);
        }
        Ok(())
    }

    fn table(&mut self) -> Decoded<TableDefinition> {
        Ok(TableDefinition {
            name: self.name()?,
            function: self.bytes.number()?,
            parent: if self.flags()? == [true] { Some(self.name()?) } else { None },
            key: self.list(Self::name)?,
            references: self
                .list(|reader| Ok(Reference { table: reader.name()?, columns: reader.list(Self::name)? }))?,
            wide: self.list(Self::name)?,
        })
    }

    fn initializer(&mut self) -> Decoded<Initializer> {
        Ok(Initializer {
            name: self.name()?,
            value: self.wire()?,
            input: self.bytes.number()?,
            fallback: self.optional()?,
        })
    }

    fn cursor(&mut self) -> Decoded<Cursor> {
        Ok(Cursor {
            name: self.name()?,
            start: self.optional()?.map(Wire),
            end: self.wire()?,
            over: self.optional()?.map(Wire),
            open: self.flags()? == [true],
            ordinal: self.bytes.number()?,
        })
    }

    fn traversal(&mut self) -> Decoded<Traversal> {
        Ok(Traversal {
            comprehension: self.attribute()?,
            reads: self.list(|reader| Ok((reader.name()?, reader.wire()?)))?,
            body: self.bytes.number()?,
            cascaded: self.list(Self::wire)?,
            position: self.position()?,
        })
    }

    fn block(&mut self, depth: usize) -> Decoded<Block> {
        if depth > self.limits.nesting + 1 {
            return Err(self.over_limit("nested regions", "nesting", self.limits.nesting));
        }
        let count = self.bytes.count()?;
        self.operation_count += count;
        if self.operation_count > self.limits.operations {
            return Err(self.over_limit("the operations", "operations", self.limits.operations));
        }
        let mut operations = Vec::with_capacity(count.min(MAX_RESERVED));
        self.wire_types.reserve(count);
        for _ in 0..count {
            self.head(&mut operations)?;
            match operations.last_mut().map(|operation| &mut operation.kind) {
                Some(OperationKind::Tile(body)) => *body = self.block(depth + 1)?,
                Some(OperationKind::For(projection)) => projection.body = self.block(depth + 1)?,
                Some(OperationKind::If { then, otherwise }) => {
                    (*then, *otherwise) = (self.block(depth + 1)?, self.block(depth + 1)?)
                }
                _ => {}
            }
        }
        Ok(Block { operations })
    }

    /// Adds an operation whose regions are still empty. It is apart from `block` to keep that recursion's frames small.
    fn head(&mut self, operations: &mut Vec<Operation>) -> Decoded<()> {
        let opcode = self.bytes.below(self.opcodes.len(), "an operation's index")?;
        let [volatile, strict_values] = self.flags()?;
        let (binding, position) = (self.name()?, self.position()?);
        let (operands, results) = (self.wires(Self::wire)?, self.wires(Self::definition)?);
        let kind = match &self.opcodes[opcode] {
            Opcode::Constant => OperationKind::Constant(self.attribute()?),
            Opcode::Call(node) => OperationKind::Call { node: node.clone(), constants: self.call_constants()? },
            Opcode::Choose => OperationKind::Choose,
            Opcode::Tile => OperationKind::Tile(Block::default()),
            Opcode::Append => OperationKind::Append(self.text()?),
            Opcode::Hole => OperationKind::Hole(self.attribute()?),
            Opcode::If => OperationKind::If { then: Block::default(), otherwise: Block::default() },
            Opcode::For => OperationKind::For(Box::new(Projection {
                comprehension: self.attribute()?,
                reads: self.list(Self::name)?,
                separator: self.text()?,
                elements: self.list(Self::definition)?,
                body: Block::default(),
            })),
        };
        operations.push(Operation { kind, operands, results, binding, volatile, strict_values, position });
        Ok(())
    }
}
