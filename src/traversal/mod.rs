//! Comprehensions: sources and orders over compiled expressions.
//!
//! The checker makes a [`Comprehension`], which is plain data. `rules` says which shapes are legal, and `open` turns one
//! into [`Tuples`], which are worked out on demand wherever the order allows. No expression is evaluated here: one that
//! reads an element, as a predicate does, is an output of an IR function, the comprehension's [`Formula`].

mod computed;
mod environment;
mod generator;
mod geometry;
mod measure;
mod open;
mod order;
mod prices;
mod producer;
mod rules;
mod sampling;
mod source;
mod special;
mod spread;
mod tuples;

use std::sync::Arc;

pub(crate) use computed::{Computer, Leaves};
pub(crate) use measure::check as check_continuous;
pub(crate) use prices::{cost_of_failure, cost_of_partitions};
pub(crate) use producer::Producer;
pub(crate) use rules::{Rigour, check as check_shape};
pub(crate) use source::{integer, item_type};
pub(crate) use tuples::Tuples;

use crate::diagnostic::{Budget, Code, Cost};
use crate::syntax::comprehension::{Continuous, Generator, Order, Range, ZipMode};
use crate::value::{PortType, Value, ValueRef};

/// A comprehension's function, compiled.
pub(crate) trait Formula: Send + Sync {
    /// Each input is named after an element, or a wire that the comprehension reads.
    fn inputs(&self) -> &[Arc<str>];

    /// Whether two openings on the same inputs can differ.
    fn is_volatile(&self) -> bool;

    /// Whether an opening logs or writes something.
    fn has_side_channel(&self) -> bool;

    fn costs(&self) -> FormulaCosts;

    fn start(&self) -> Result<Box<dyn Evaluation>, String>;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FormulaCosts {
    /// The work of starting it.
    pub start: f64,
    /// The work of each result, but for what its meters tally.
    pub each: f64,
    /// The most work of one result, and the most bytes of its kernel.
    pub worst: Cost,
}

/// A formula's inputs and results, for one opening.
pub(crate) trait Evaluation {
    /// Gives whether the value is of the input's type, or why it is too large.
    fn set(&mut self, input: usize, value: ValueRef) -> Result<bool, String>;

    fn output(&mut self, output: u32) -> Result<ValueRef<'_>, String>;
}

/// Why a comprehension does not build or open.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ComprehensionError {
    pub code: Code,
    pub message: String,
}

impl ComprehensionError {
    fn limit(message: String) -> Self {
        Self { code: Code::Limit, message }
    }
}

impl From<Budget> for ComprehensionError {
    #[cold]
    #[inline(never)]
    fn from(budget: Budget) -> Self {
        Self { code: Code::Budget, message: budget.to_string() }
    }
}

impl From<String> for ComprehensionError {
    #[cold]
    #[inline(never)]
    fn from(message: String) -> Self {
        Self { code: Code::Comprehension, message }
    }
}

impl From<&str> for ComprehensionError {
    #[cold]
    #[inline(never)]
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

pub(crate) type Outcome<T> = Result<T, ComprehensionError>;

/// Fails if `count` values or positions are too many to hold.
fn ensure_room(count: u64, limit: usize) -> Outcome<()> {
    if count <= limit as u64 {
        return Ok(());
    }
    Err(ComprehensionError::limit(format!("more values or tuples to hold than the limit `table_entries` of {limit}")))
}

/// A checked comprehension.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comprehension {
    pub elements: Vec<(Arc<str>, PortType)>,
    /// The wires that it reads. Those that sources read come first.
    pub reads: Vec<Arc<str>>,
    pub source_read_count: usize,
    pub shape: Shape,
    /// The index of the function that holds its expressions, if it has any.
    pub formula: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Source(Source),
    Product(Vec<Shape>),
    Zip(ZipMode, Vec<Source>),
    Union(Vec<Shape>),
    /// Keeps the tuples that pass.
    Filter(Box<Shape>, Predicate),
    Order(Box<Shape>, Order),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Predicate {
    /// An output of the formula, a `u64`.
    Output(u32),
    /// Source text, as version 1 of the stored forms has it. Loading compiles it, and the verifier refuses it.
    Written(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Values(Arc<[Value]>),
    Range(Range),
    Continuous(Continuous),
    /// Values that are made when the traversal opens.
    Late(Recipe, Vec<Argument>),
    /// As for `Predicate::Written`.
    Written(String),
}

/// What a late source makes of its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Recipe {
    /// The items of one value. A string's tokens are typed one by one.
    Items,
    /// The same, but a string's tokens stay strings.
    Pieces,
    /// The display text of one value, read as a list.
    Reread,
    /// The arguments themselves.
    List,
    /// Of a low end, a high end and a step.
    Range {
        includes_high: bool,
    },
    Generator(Generator),
    /// Of a spec and an extent.
    Partitions,
    /// Of a partition and a number of parts.
    Subdivide,
    /// Of a partition list, or a spec.
    PartitionsOf,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Argument {
    Value(Value),
    /// An earlier element, or else a wire that the comprehension reads.
    Name(Arc<str>),
    /// An output of the formula.
    Output(u32),
}

impl Comprehension {
    pub fn elements(&self) -> &[(Arc<str>, PortType)] {
        &self.elements
    }

    pub fn reads(&self) -> &[Arc<str>] {
        &self.reads
    }
}

impl Shape {
    /// As [`Tuples::depth`], of the tuples that it opens to.
    pub fn depth(&self) -> usize {
        match self {
            Self::Source(_) | Self::Zip(..) => 1,
            Self::Product(clauses) => clauses.iter().map(|clause| 2 + clause.depth()).sum(),
            Self::Union(members) => 2 + members.iter().map(Self::depth).max().unwrap_or(0),
            Self::Filter(input, _) | Self::Order(input, _) => 2 + input.depth(),
        }
    }
}

impl Source {
    fn arguments(&self) -> &[Argument] {
        if let Self::Late(_, arguments) = self { arguments } else { &[] }
    }

    /// Whether its values are the same at every opening.
    fn is_fixed(&self) -> bool {
        self.arguments().iter().all(|argument| matches!(argument, Argument::Value(_)))
    }
}
