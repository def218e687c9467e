//! Comprehensions: sources, predicates and orders.
//!
//! `build` resolves a header into a [`Comprehension`], `check` holds the rules of its shape, and `open` turns it into
//! [`Tuples`], which are worked out on demand wherever the order allows.

mod build;
mod check;
mod computed;
mod environment;
mod generator;
mod geometry;
mod measure;
mod open;
mod order;
mod predicate;
mod sampling;
mod source;
mod tuples;

use std::fmt;
use std::sync::Arc;

pub(crate) use build::{Scope, Strictness, Usage, producer_value};
pub(crate) use tuples::Tuples;

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::comprehension::{Continuous, Order, Range, ZipMode, scan};
use crate::value::{Extension, PortType, Value};

/// Evaluates constant expressions of the language, which a later stage knows how to do.
pub(crate) trait Evaluator {
    fn evaluate(&self, expression: &str) -> Result<Value, ExpressionError>;
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ExpressionError {
    /// It is no expression: bad syntax, an unknown function, or types that do not fit.
    Malformed(String),
    /// It has a free name.
    ReadsWire(String),
    /// It is well formed, and failed when it ran.
    Failed(String),
    /// The target forbids one of its nodes.
    Refused(String),
}

impl ExpressionError {
    fn into_message(self) -> String {
        let (Self::Malformed(message) | Self::ReadsWire(message) | Self::Failed(message) | Self::Refused(message)) =
            self;
        message
    }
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

impl From<String> for ComprehensionError {
    fn from(message: String) -> Self {
        Self { code: Code::Comprehension, message }
    }
}

impl From<&str> for ComprehensionError {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<ExpressionError> for ComprehensionError {
    fn from(error: ExpressionError) -> Self {
        let code = if matches!(error, ExpressionError::Refused(_)) { Code::Forbidden } else { Code::Comprehension };
        Self { code, message: error.into_message() }
    }
}

impl From<ComprehensionError> for Diagnostic {
    fn from(error: ComprehensionError) -> Self {
        Diagnostic::new(error.code, error.message)
    }
}

type Outcome<T> = Result<T, ComprehensionError>;

/// Fails if `count` values or positions are too many to hold.
fn ensure_room(count: u64, limit: usize) -> Outcome<()> {
    if count <= limit as u64 {
        return Ok(());
    }
    Err(ComprehensionError::limit(format!("more values or tuples to hold than the limit `table_entries` of {limit}")))
}

/// A resolved comprehension, as plain data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comprehension {
    pub elements: Vec<(Arc<str>, PortType)>,
    /// The bound wires that it reads. Those that sources read come first.
    pub reads: Vec<Arc<str>>,
    pub source_read_count: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Source(Source),
    Product(Vec<Shape>),
    Zip(ZipMode, Vec<Source>),
    Union(Vec<Shape>),
    /// Keeps the tuples that pass a predicate, which is read when the traversal opens.
    Filter(Box<Shape>, String),
    Order(Box<Shape>, Order),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Values(Arc<[Value]>),
    Range(Range),
    Continuous(Continuous),
    /// The items of a wire or an earlier element. A string's tokens are typed one by one.
    Items(String),
    /// The same, but a string's tokens stay strings, as a tile takes them.
    Pieces(String),
    /// The display text of a wire or an earlier element, read as a computed source.
    Reread(String),
    /// Text that is read when the traversal opens, because it names something or can fail only then.
    Deferred(String),
}

impl Comprehension {
    pub fn elements(&self) -> &[(Arc<str>, PortType)] {
        &self.elements
    }

    pub fn reads(&self) -> &[Arc<str>] {
        &self.reads
    }

    /// The wires that its sources read, which cascade into a body.
    pub fn source_reads(&self) -> &[Arc<str>] {
        &self.reads[..self.source_read_count]
    }

    /// The functions that are called in the text that it evaluates when it opens.
    pub fn calls(&self) -> Vec<&str> {
        let (mut texts, mut shapes) = (Vec::new(), vec![&self.shape]);
        while let Some(shape) = shapes.pop() {
            match shape {
                Shape::Source(source) => texts.extend(source::evaluated_text(source)),
                Shape::Zip(_, sources) => texts.extend(sources.iter().filter_map(source::evaluated_text)),
                Shape::Product(parts) | Shape::Union(parts) => shapes.extend(parts.iter().rev()),
                Shape::Order(input, _) => shapes.push(input),
                Shape::Filter(input, predicate) => {
                    texts.push(predicate);
                    shapes.push(input);
                }
            }
        }
        texts
            .into_iter()
            .flat_map(scan::words)
            .filter(|(_, after)| after.starts_with('('))
            .map(|(name, _)| name)
            .collect()
    }
}

/// The value of a producer's wire, which is all display text.
#[derive(Debug)]
pub(crate) struct Producer(String);

impl Producer {
    pub fn new(display_text: impl Into<String>) -> Self {
        Self(display_text.into())
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Extension for Producer {}

impl From<Producer> for Value {
    fn from(producer: Producer) -> Self {
        Value::Ext(Arc::new(producer))
    }
}
