//! The data of the IR. Nothing here is verified: `verify` says what holds of a module that an engine sees.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::diagnostic::{Event, Position};
use crate::traversal::Comprehension;
use crate::value::{LogicalType, PortType, Value};

pub(crate) type Name = Arc<str>;
pub(crate) type Wires = SmallVec<[Wire; 4]>;

/// An SSA value of one function: an index into `Function::types`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Wire(pub u32);

impl Wire {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A whole program.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unit {
    /// The context label that failures and diagnostics name: usually the source file.
    pub label: Name,
    pub strict: bool,
    /// The root comes first. A `for` body comes after the function that opens it.
    pub functions: Vec<Function>,
    /// Names for functions that a host can start from. `main` is the root.
    pub entry_points: Vec<(Name, u32)>,
    pub tables: Vec<TableDefinition>,
    /// The log of the lowering.
    pub log: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TableDefinition {
    pub name: Name,
    pub function: u32,
    /// The table that it is `in`.
    pub parent: Option<Name>,
    pub key: Vec<Name>,
    pub references: Vec<Reference>,
    /// The `u64` columns that may pass 2^63 - 1. It is for schemas, and no engine trusts it.
    pub wide: Vec<Name>,
}

/// Columns that copy a table's key, in the order of that.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reference {
    pub columns: Vec<Name>,
    pub table: Name,
}

/// The root, or one `for` body.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Function {
    pub name: Name,
    /// The type of each wire, those of regions included.
    pub types: Vec<PortType>,
    /// In the order that a host sees. Coordinates come first.
    pub inputs: Vec<Input>,
    /// Every operand is defined before its use.
    pub body: Block,
    /// In the order that a host sees. Several may share a wire, and an input's wire may be one.
    pub outputs: Vec<Output>,
    /// In the order that initialization runs them.
    pub initializers: Vec<Initializer>,
    pub cursors: Vec<Cursor>,
    pub traversals: Vec<Traversal>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Input {
    pub name: Name,
    pub kind: InputKind,
    /// A coordinate's wire is always `u64`. One declared otherwise is converted by an operation.
    pub wire: Wire,
    /// What the input starts as: 0 for a coordinate, and `None` where there is no default.
    pub default: Value,
    pub position: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputKind {
    Coordinate,
    /// An extern, a cursor field, or a body's element or cascaded wire.
    Extern,
    Shared,
    /// `__const_K`, which only initialization writes.
    ConstSlot,
    /// The input `K` of a captured const.
    Fallback,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Output {
    pub name: Name,
    pub wire: Wire,
    /// What its value stands for. Only an `i64` has one.
    pub logical: Option<LogicalType>,
    pub origin: Origin,
    pub modifiers: Modifiers,
    /// The place of its statement among those of the function, which the command line's default selection follows.
    pub statement: u32,
}

/// What made an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A declared or inferred coordinate, an extern or a cursor field, or a body's element or cascaded wire.
    Input,
    /// A binding, with any modifiers, or an `__init_` output.
    Binding,
    /// A tile.
    Tile,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Modifiers {
    pub constant: bool,
    pub shared: bool,
    pub volatile: bool,
}

/// Captures a const, or gives a shared binding its computed start.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Initializer {
    /// The binding, for the failure's message.
    pub name: Name,
    pub value: Wire,
    /// The index of a `ConstSlot` or `Shared` input.
    pub input: u32,
    /// The index of the `Fallback` input that stands in for `None`.
    pub fallback: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cursor {
    pub name: Name,
    /// The extent is `end - start`, or 0 if that is negative. Both are `u64`.
    pub start: Option<Wire>,
    pub end: Wire,
    /// Whether the constructor is one of the `until_` kind.
    pub open: bool,
    /// A `str` or `ext` wire.
    pub over: Option<Wire>,
    /// The index of the input `q__ordinal`. With `over`, the seven inputs of its partition follow that one.
    pub ordinal: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Traversal {
    pub comprehension: Comprehension,
    /// What its sources and predicates read. A name that nothing binds is left out.
    pub reads: Vec<(Name, Wire)>,
    /// The index of the body. Its inputs are `cycle`, the elements, one for each of `cascaded`, and then its own.
    pub body: u32,
    pub cascaded: Vec<Wire>,
    pub position: Option<Position>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Block {
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operation {
    pub kind: OperationKind,
    pub operands: Wires,
    /// A call has one for each output of its node, used or not.
    pub results: Wires,
    /// The binding that this defines or is part of, for failures and listings. A tuple's names are joined by `, `.
    pub binding: Name,
    /// Whether this is the outermost step of a `volatile` binding. Only a call, a choice or a tile can be: a bare
    /// literal or name is passed through `identity`.
    pub volatile: bool,
    /// Whether `pragma strict_values` holds here, which refuses a divisor that folds to 0.
    pub strict_values: bool,
    pub position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum OperationKind {
    /// One result and no operands.
    Constant(Value),
    /// The operands have exactly the types that the node's wires take. The constants are complete (defaults filled
    /// in, surplus dropped) and each is a `U64`, `F64` or `Str`, as its parameter says.
    Call { node: Name, constants: Vec<Value> },
    /// `condition, a, b`: gives `a` unless the `u64` condition is 0, and then `b`; `None` if the condition is. Only the
    /// operand that it gives is needed.
    Choose,
    /// Renders its region in order, and gives the text that was appended as one `str` result. The operands are
    /// evaluated first, and if one is `None`, so is the result. Any other wire, outer or of the region, is needed only
    /// when rendering reaches a `hole`, an `if` or a `for` that needs it.
    Tile(Block),
    /// Only in a tile: appends this text.
    Append(String),
    /// Only in a tile: appends its one operand.
    Hole(HoleStyle),
    /// Only in a tile: runs one region, by the truth of its one operand.
    If { then: Block, otherwise: Block },
    /// Only in a tile: runs its region for each tuple. The operands are the wires that `reads` names.
    For(Box<Projection>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Projection {
    pub comprehension: Comprehension,
    pub reads: Vec<Name>,
    pub separator: String,
    /// The region's parameters: one wire for each element.
    pub elements: Vec<Wire>,
    pub body: Block,
}

pub(crate) use crate::value::{Encoding, HoleFormat, HoleStyle};
