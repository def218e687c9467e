//! A checked program: a graph of typed terms, with no name left to resolve, no module, and no conversion left implicit.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::typed::Reach;
use crate::diagnostic::{Event, Position};
use crate::ir::TableDefinition;
use crate::nodes::{Carries, Node};
use crate::runtime::past_the_end;
use crate::syntax::ast::Modifiers;
use crate::traversal::Comprehension;
use crate::value::{HoleStyle, LogicalType, PortType, Value};

pub(crate) type Name = Arc<str>;

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index_types! {
    /// A term comes after all that it reads.
    TermId
    BlockId
    /// Where a term is computed: once in a block, or once for each tuple of a tile's projection.
    RegionId
}

#[derive(Default)]
pub(crate) struct Program<'a> {
    pub terms: Vec<Term<'a>>,
    pub blocks: Vec<Block>,
    pub root: BlockId,
    pub tables: Vec<Table>,
    pub region_count: usize,
    pub log: Vec<Event>,
}

impl<'a> Index<TermId> for Program<'a> {
    type Output = Term<'a>;

    fn index(&self, id: TermId) -> &Term<'a> {
        self.terms.get(id.index()).unwrap_or_else(|| past_the_end())
    }
}

impl IndexMut<TermId> for Program<'_> {
    fn index_mut(&mut self, id: TermId) -> &mut Self::Output {
        self.terms.get_mut(id.index()).unwrap_or_else(|| past_the_end())
    }
}

#[derive(Clone)]
pub(crate) struct Term<'a> {
    pub kind: TermKind<'a>,
    /// Every term that it may need.
    pub operands: &'a [TermId],
    pub port: PortType,
    pub region: RegionId,
    /// The binding that it is part of.
    pub binding: Name,
    pub position: Option<Position>,
    /// Whether it is the whole value of a `volatile` binding.
    pub volatile: bool,
    pub strict_values: bool,
    /// Whether the program needs it. What only a branch that is never taken reads is not needed.
    pub is_needed: bool,
    /// Whether a name stands for it, so that it may have several readers.
    pub(super) is_named: bool,
    pub(super) reach: Reach,
    pub(super) carries: Carries,
}

#[derive(Clone)]
pub(crate) enum TermKind<'a> {
    /// Its operand, if it has one, is what initialization or an enclosing block writes to it.
    Input,
    /// An element of a tile's projection.
    Element,
    Constant(Value),
    /// The first result of a call.
    Call {
        node: &'a Node,
        constants: Vec<Value>,
    },
    /// A call over children. Its first constant is to be the index of the block's function.
    Fold {
        node: &'a Node,
        constants: Vec<Value>,
        block: BlockId,
    },
    /// A further result of its operand. These follow their call directly.
    Result,
    /// The second operand unless the first is 0, and otherwise the third. Only that one is needed.
    Choice,
    Tile(Vec<Piece<'a>>),
}

#[derive(Clone)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Hole { value: TermId, style: HoleStyle, position: Option<Position> },
    If { condition: TermId, then: Vec<Piece<'a>>, otherwise: Vec<Piece<'a>> },
    For(Box<Projection<'a>>),
}

#[derive(Clone)]
pub(crate) struct Projection<'a> {
    pub tuples: Tuples,
    pub separator: &'a str,
    pub elements: Vec<TermId>,
    pub region: RegionId,
    pub body: Vec<Piece<'a>>,
}

/// A comprehension, and what it needs of the program around it.
#[derive(Clone)]
pub(crate) struct Tuples {
    pub comprehension: Comprehension,
    /// A term for each of its reads.
    pub reads: Vec<TermId>,
    pub formula: Option<BlockId>,
    pub position: Option<Position>,
}

pub(crate) struct Table {
    /// But for the index of its function.
    pub definition: TableDefinition,
    pub block: BlockId,
}

/// The root, a `for` body, a comprehension's formula, a table, or what a fold takes of each child.
#[derive(Default)]
pub(crate) struct Block {
    pub region: RegionId,
    /// In the order that they were met.
    pub inputs: Vec<Input>,
    /// Those of bindings and tiles, in the order of their statements.
    pub outputs: Vec<Output>,
    pub initializers: Vec<Initializer>,
    pub cursors: Vec<Cursor>,
    pub traversals: Vec<(Tuples, BlockId)>,
}

pub(crate) struct Input {
    pub name: Name,
    pub term: TermId,
    pub role: InputRole,
    pub statement: u32,
    pub default: Value,
    /// What the output of its name gives, if it has one.
    pub shown: Option<TermId>,
    pub logical: Option<LogicalType>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InputRole {
    Coordinate,
    Element,
    /// A term of the enclosing block.
    Cascaded,
    Extern,
    Shared,
    /// Where a captured const is kept.
    ConstSlot,
    /// What stands in for the const before it, where that is `None`.
    Fallback,
}

pub(crate) struct Output {
    pub name: Name,
    pub term: TermId,
    pub logical: Option<LogicalType>,
    pub kind: OutputKind,
    pub modifiers: Modifiers,
    pub statement: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OutputKind {
    Binding,
    Tile,
    Param,
}

/// Captures a const, or gives a shared binding its computed start.
pub(crate) struct Initializer {
    pub name: Name,
    pub value: TermId,
    pub input: TermId,
    pub fallback: Option<TermId>,
    /// It follows those of earlier rounds. Within a round, consts go before shared starts.
    pub order: (u32, bool, u32),
}

pub(crate) struct Cursor {
    pub name: Name,
    /// Only a cursor that is not open has one.
    pub start: Option<TermId>,
    pub end: TermId,
    pub over: Option<TermId>,
    pub ordinal: TermId,
}

impl Program<'_> {
    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    /// The terms that opening a comprehension may need.
    pub(super) fn needs_of<'p>(&'p self, tuples: &'p Tuples) -> impl Iterator<Item = TermId> + 'p {
        let outputs = tuples.formula.iter().flat_map(|&formula| &self.block(formula).outputs);
        tuples.reads.iter().copied().chain(outputs.map(|output| output.term))
    }
}
