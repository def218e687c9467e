//! What follows `for`: its tree, and its respelling as a producer's display text.

/// Declares an enum whose variants are spelt by keywords.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($variant,)* }

        impl $name {
            pub const KEYWORDS: &[&str] = &[$($keyword,)*];

            pub fn keyword(self) -> &'static str {
                Self::KEYWORDS[self as usize]
            }

            pub fn from_keyword(word: &str) -> Option<Self> {
                match word {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

mod continuous;
mod order;
mod reader;
pub(crate) mod scan;
mod source;

use std::fmt;

pub(crate) use continuous::{Continuous, Interval, Law, parse as parse_continuous};
pub(crate) use order::{Order, OrderKind, parse as parse_order};
pub(crate) use source::{Generator, Item, List, ListOperator, Literal, Range, RangeOf, Source, SourceKind};

use super::ast::{Expr, Word};
use crate::diagnostic::Offset;

/// How deep unions, derivations and computed sources may nest.
pub(crate) const MAX_DEPTH: usize = 32;

/// How many elements a tuple may have.
pub(crate) const MAX_ELEMENTS: usize = 256;

/// All that follows a `for`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header<'a> {
    pub at: Offset,
    /// The bytes that it is written in.
    pub length: usize,
    pub base: Base<'a>,
    /// With its text.
    pub predicate: Option<(&'a Expr<'a>, &'a str)>,
    /// With its text.
    pub order: Option<(Order, &'a str)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Base<'a> {
    Producer(Word<'a>),
    Product(&'a [Clause<'a>]),
    Union(&'a [Header<'a>]),
}

/// `NAME in SOURCE`, or a zip of several.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clause<'a> {
    pub zip: Option<ZipMode>,
    pub sources: &'a [(Word<'a>, Source<'a>)],
}

keywords! {
    /// What a zip does with sources of different lengths.
    ZipMode {
        Exact "",
        Truncate "zip_truncate",
        Cycle "zip_cycle",
    }
}

impl<'a> Clause<'a> {
    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.sources.iter().map(|(name, _)| name.text)
    }
}

impl<'a> Header<'a> {
    /// The producer that it names in place of clauses.
    pub fn producer(&self) -> Option<Word<'a>> {
        if let Base::Producer(name) = self.base { Some(name) } else { None }
    }
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Clause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, sources) = (joined(self.names()), joined(self.sources.iter().map(|(_, source)| source)));
        match self.zip {
            Some(mode) => write!(f, "({names}) in {}({sources})", mode.keyword()),
            None => write!(f, "{names} in {sources}"),
        }
    }
}

impl fmt::Display for Header<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.base {
            Base::Producer(name) => write!(f, "for {}", name.text)?,
            Base::Product(clauses) => write!(f, "for {}", joined(clauses))?,
            Base::Union(members) => write!(f, "for [ {} ]", joined(members))?,
        }
        if let Some((_, text)) = self.predicate {
            write!(f, " where {text}")?;
        }
        match self.order {
            Some((_, text)) if self.producer().is_some() => write!(f, " order {text}"),
            Some((order, _)) => write!(f, " order {order}"),
            None => Ok(()),
        }
    }
}
