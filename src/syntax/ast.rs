//! The syntax tree. It lives in an arena, so it is cheap to build and no chain is dropped recursively.

use super::comprehension::Header;
use crate::diagnostic::Offset;
use crate::value::{HoleFormat, Type};

/// A piece of text, and where it starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word<'a> {
    pub text: &'a str,
    pub at: Offset,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement<'a> {
    Input(&'a [Declaration<'a>]),
    Extern { name: Word<'a>, declared: Type, default: Option<&'a Expr<'a>> },
    Param { declaration: Declaration<'a>, default: Option<&'a Expr<'a>> },
    Binding(&'a Binding<'a>),
    Pragma(Word<'a>),
    Module(&'a Module<'a>),
    Cursor(&'a Cursor<'a>),
    Traversal { header: &'a Header<'a>, body: &'a [Statement<'a>] },
    Tile(&'a Tile<'a>),
    Table(&'a Table<'a>),
}

impl Statement<'_> {
    /// Where its first name, or its header, is.
    pub fn at(&self) -> Offset {
        match *self {
            Self::Input(declarations) => declarations[0].name.at,
            Self::Extern { name, .. } | Self::Pragma(name) => name.at,
            Self::Param { declaration, .. } => declaration.name.at,
            Self::Binding(binding) => binding.targets[0].at,
            Self::Module(Module { name, .. }) | Self::Cursor(Cursor { name, .. }) => name.at,
            Self::Tile(Tile { name, .. }) | Self::Table(Table { name, .. }) => name.at,
            Self::Traversal { header, .. } => header.at,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Table<'a> {
    pub name: Word<'a>,
    pub parent: Option<Word<'a>>,
    /// In all or, with a parent, in each row of that.
    pub rows: &'a Expr<'a>,
    pub body: &'a [Statement<'a>],
}

/// `table[row].column`
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell<'a> {
    pub table: Word<'a>,
    pub row: &'a Expr<'a>,
    pub column: Word<'a>,
}

/// An input, or a module's parameter or result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declaration<'a> {
    pub name: Word<'a>,
    pub declared: Option<Type>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Modifiers {
    pub constant: bool,
    pub shared: bool,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding<'a> {
    /// One name, or those of a tuple.
    pub targets: &'a [Word<'a>],
    pub modifiers: Modifiers,
    /// Whether it is part of its table's primary key.
    pub is_key: bool,
    pub declared: Option<Type>,
    pub value: &'a Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Module<'a> {
    pub name: Word<'a>,
    pub parameters: &'a [Declaration<'a>],
    pub results: &'a [Declaration<'a>],
    pub body: &'a [Statement<'a>],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    pub name: Word<'a>,
    pub constructor: &'a Expr<'a>,
    pub over: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Expr<'a> {
    pub kind: ExprKind<'a>,
    /// The operator of an operation, otherwise the first token.
    pub at: Offset,
    /// Whether it stands in parentheses of its own, which settle how it groups.
    pub is_bracketed: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ExprKind<'a> {
    Integer(u64),
    Float(f64),
    /// A string that does not interpolate.
    Text(&'a str),
    Interpolation(&'a Interpolation<'a>),
    Name(&'a str),
    /// A dotted name, with `__` for each dot.
    Path(&'a str),
    Cell(&'a Cell<'a>),
    List(&'a [&'a Expr<'a>]),
    Negate(&'a Expr<'a>),
    Not(&'a Expr<'a>),
    Cast(&'a Expr<'a>, Type),
    Binary(Operator, &'a Expr<'a>, &'a Expr<'a>),
    /// `x in [a, b]`, which only a `where` has.
    Among(&'a Expr<'a>, &'a [&'a Expr<'a>]),
    /// `if c { a } else { b }`. The form `if(c, a, b)` is a call.
    If(&'a Branches<'a>),
    Call(&'a str, &'a [Argument<'a>]),
    Producer(&'a Header<'a>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Branches<'a> {
    pub condition: &'a Expr<'a>,
    pub then: &'a Expr<'a>,
    pub otherwise: Option<&'a Expr<'a>>,
}

/// A string with placeholders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interpolation<'a> {
    pub written: &'a str,
    /// The text as `printf` takes it.
    pub format: &'a str,
    pub values: &'a [&'a Expr<'a>],
    /// The first name of a placeholder such as `{width:100}`, which may as well be plain text. The string then
    /// interpolates only if that name is bound.
    pub doubtful_name: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument<'a> {
    pub label: Option<Word<'a>>,
    pub value: &'a Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Coalesce,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Operator {
    pub fn orders(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual)
    }

    pub fn compares(self) -> bool {
        self.orders() || matches!(self, Self::Equal | Self::NotEqual)
    }

    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        use Operator::*;
        match self {
            Or => 0,
            And => 1,
            Equal | NotEqual => 2,
            Less | LessOrEqual | Greater | GreaterOrEqual => 3,
            Coalesce => 4,
            BitOr => 5,
            BitXor => 6,
            BitAnd => 7,
            ShiftLeft | ShiftRight => 8,
            Add | Subtract => 9,
            Multiply | Divide | Remainder => 10,
            Power => 11,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TileEncoding {
    Text,
    Json,
    Csv,
    Sql,
}

/// A `tile` statement, or a binding to `polytile` or `polytile_json`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile<'a> {
    pub name: Word<'a>,
    pub encoding: TileEncoding,
    pub strict: bool,
    pub in_string: bool,
    pub template: &'a [Part<'a>],
}

/// A part of a template. Two texts may be neighbours.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    Text(&'a str),
    Hole(Hole<'a>),
    If { condition: &'a Expr<'a>, then: &'a [Part<'a>], otherwise: &'a [Part<'a>] },
    For { header: &'a Header<'a>, separator: Option<&'a str>, body: &'a [Part<'a>] },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole<'a> {
    pub value: &'a Expr<'a>,
    pub declared: Option<Type>,
    pub format: Option<(&'a str, HoleFormat)>,
    pub raw: bool,
}
