//! What the checker knows of an expression.

use std::ops::BitOrAssign;

use super::TermId;
use crate::diagnostic::Offset;
use crate::syntax::ast::TileEncoding;
use crate::value::{HAS_LOGICAL_TYPES, LogicalType, PortType, Type};

/// A checked expression. `port` is the type that engines see, and `form` is what only the checker tells apart.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    pub term: TermId,
    pub port: PortType,
    /// What an `i64` stands for, if it is no plain integer.
    pub logical: Option<LogicalType>,
    pub form: Form<'a>,
    /// One bit for each type that the value had upstream, back through steps that only convert or render it.
    pub earlier_types: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form<'a> {
    Plain,
    /// `-5`: a float, but an `i64` wherever an integer is wanted. It holds the magnitude.
    Negative(u64),
    /// `0.5` or `-0.5`: a float, but beside a decimal it is read from its digits, which start here.
    Fraction(Offset),
    /// `none`, which takes the type that is wanted.
    None,
    /// A list, which is the text of its items.
    List,
    /// A string with placeholders, and its text as written, which is what a pattern takes.
    Interpolated(&'a str),
    /// The text of a tile. If it `nests`, a hole of its encoding takes it as it is.
    Tile {
        encoding: TileEncoding,
        nests: bool,
    },
    /// An exact difference of unsigned integers in a `where`, which still divides as they do.
    Difference,
}

/// How an operator sees a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Of at most 64 bits, or a `bool`.
    Unsigned,
    Signed,
    Float,
    /// A `dyn`, or an integer of 128 bits: arithmetic finds out in each row what it holds.
    Open,
    Text,
    /// Any other type, the logical ones included.
    Other,
}

impl Class {
    pub fn of(port: PortType) -> Self {
        use PortType::*;
        match port {
            U8 | U16 | U32 | U64 | Bool => Self::Unsigned,
            I8 | I16 | I32 | I64 => Self::Signed,
            F16 | F32 | F64 => Self::Float,
            U128 | I128 | Dyn => Self::Open,
            Str => Self::Text,
            _ => Self::Other,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Unsigned | Self::Signed)
    }
}

impl<'a> Typed<'a> {
    pub fn new(term: TermId, port: PortType) -> Self {
        Self { term, port, logical: None, form: Form::Plain, earlier_types: 0 }
    }

    pub fn in_form(self, form: Form<'a>) -> Self {
        Self { form, ..self }
    }

    pub fn standing_for(self, logical: Option<LogicalType>) -> Self {
        Self { logical, ..self }
    }

    pub fn class(self) -> Class {
        if self.is_logical() { Class::Other } else { Class::of(self.port) }
    }

    /// The bare integer of a value of a logical type.
    pub fn stored(self) -> Self {
        self.standing_for(None)
    }

    #[inline]
    pub fn is_logical(self) -> bool {
        HAS_LOGICAL_TYPES && self.logical.is_some()
    }

    pub fn is_decimal(self) -> bool {
        self.logical.is_some_and(LogicalType::is_decimal)
    }

    /// Its type, as a program would write it.
    pub fn written_type(self) -> Type {
        Type { port: self.port, logical: self.logical }
    }

    /// The value as a name gives it: how it was spelt no longer matters.
    pub fn bound(self) -> Self {
        self.in_form(match self.form {
            Form::List => self.form,
            Form::Tile { encoding, .. } => Form::Tile { encoding, nests: false },
            _ => Form::Plain,
        })
    }

    /// `earlier_types` of a step that only converts or renders this value.
    pub fn types_so_far(self) -> u64 {
        self.earlier_types | 1 << self.port as u8
    }

    pub fn once_was(self, port: PortType) -> bool {
        self.earlier_types & 1 << port as u8 != 0
    }
}

/// What lies upstream of a term.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub coordinate: bool,
    /// Any input, a coordinate included.
    pub input: bool,
    pub volatile: bool,
    /// A side channel.
    pub effect: bool,
    /// Anything that the checker cannot compute: most inputs, an element, an effect, a file or a variable.
    pub unknown: bool,
    /// The last round of initialization that writes one of those inputs. Rounds count from 1.
    pub round: u32,
}

impl Reach {
    pub const UNKNOWN: Self =
        Self { coordinate: false, input: false, volatile: false, effect: false, unknown: true, round: 0 };
    pub const INPUT: Self = Self { input: true, ..Self::UNKNOWN };

    /// Whether it is folded when the program is built.
    pub fn is_constant(self) -> bool {
        !self.input && !self.volatile
    }
}

impl BitOrAssign for Reach {
    fn bitor_assign(&mut self, other: Self) {
        self.coordinate |= other.coordinate;
        self.input |= other.input;
        self.volatile |= other.volatile;
        self.effect |= other.effect;
        self.unknown |= other.unknown;
        self.round = self.round.max(other.round);
    }
}
