//! Resolves a header against its block: producers, names, element types and fixed values.

use std::sync::Arc;

use super::check::{self, Rigour};
use super::computed::Computer;
use super::environment::Environment;
use super::source::{self, Deferred};
use super::{Comprehension, ComprehensionError, Evaluator, ExpressionError, Outcome, Producer, Shape, Source};
use crate::diagnostic::Limits;
use crate::syntax::comprehension::{
    Base, Clause, Header, Literal, MAX_DEPTH, MAX_ELEMENTS, Order, OrderKind, RangeText, SourceSyntax, scan,
};
use crate::value::{PortType, Value};

/// The block that a `for` stands in.
pub(crate) trait Scope {
    /// The type of a wire, or `None` if nothing binds the name.
    fn wire_type(&mut self, name: &str) -> Option<PortType>;

    /// The header of a producer that may be named here.
    fn producer(&self, name: &str) -> Option<Header>;

    fn evaluator(&self) -> &dyn Evaluator;

    /// Lowers a projection's expression over wires, and gives a generated name for it and its type.
    fn operand(&mut self, expression: &str) -> Result<(String, PortType), String>;

    fn warn(&mut self, message: String);

    fn limits(&self) -> Limits;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Traversal,
    /// A tile's `@for`.
    Projection,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strictness {
    /// Refuse unbound names and bare words.
    pub names: bool,
    /// Refuse forms that make no sense, such as an empty source.
    pub forms: bool,
}

impl Comprehension {
    pub fn build(header: &Header, usage: Usage, strictness: Strictness, scope: &mut dyn Scope) -> Outcome<Self> {
        let comprehension = resolve(header, usage, strictness, scope)?;
        check::check(&comprehension.shape, Rigour { strict: strictness.forms, sampled: true })?;
        Ok(comprehension)
    }
}

/// Checks a producer or a derivation, and gives the value of its wire.
pub(crate) fn producer_value(header: &Header, strictness: Strictness, scope: &mut dyn Scope) -> Outcome<Value> {
    if let Some(name) = header.producer().filter(|_| header.predicate.is_none() && header.order.is_none()) {
        return Err(format!("expected `where` or `order` after the producer `{name}`").into());
    }
    let comprehension = resolve(header, Usage::Traversal, strictness, scope)?;
    check::check(&comprehension.shape, Rigour { strict: strictness.forms, sampled: false })?;
    Ok(Producer::new(header.to_string()).into())
}

fn resolve(header: &Header, usage: Usage, strictness: Strictness, scope: &mut dyn Scope) -> Outcome<Comprehension> {
    let mut resolver = Resolver {
        scope,
        usage,
        strictness,
        elements: Vec::new(),
        source_reads: Vec::new(),
        predicate_reads: Vec::new(),
        in_producer: false,
    };
    let shape = resolver.header(header, 0)?;
    let Resolver { elements, source_reads: mut reads, mut predicate_reads, .. } = resolver;
    for names in [&mut reads, &mut predicate_reads] {
        names.sort();
        names.dedup();
    }
    predicate_reads.retain(|name| reads.binary_search(name).is_err());
    let source_read_count = reads.len();
    reads.append(&mut predicate_reads);
    Ok(Comprehension { elements, reads, source_read_count, shape })
}

struct Resolver<'a> {
    scope: &'a mut dyn Scope,
    usage: Usage,
    strictness: Strictness,
    /// The elements of the clauses read so far.
    elements: Vec<(Arc<str>, PortType)>,
    source_reads: Vec<Arc<str>>,
    predicate_reads: Vec<Arc<str>>,
    /// Whether the text is a named producer's, whose warnings are given where it is bound.
    in_producer: bool,
}

impl Resolver<'_> {
    fn header(&mut self, header: &Header, depth: usize) -> Outcome<Shape> {
        if depth > MAX_DEPTH {
            let message = format!("unions and derivations nest deeper than the limit of {MAX_DEPTH}");
            return Err(ComprehensionError::limit(message));
        }
        let mut shape = match &header.base {
            Base::Producer(name) => {
                let missing = || format!("expected `NAME in SOURCE` or a producer of this block, found `{name}`");
                let producer = self.scope.producer(name).ok_or_else(missing)?;
                let outer = std::mem::replace(&mut self.in_producer, true);
                let shape = self.header(&producer, depth + 1)?;
                self.in_producer = outer;
                shape
            }
            Base::Product(clauses) if clauses.len() == 1 => self.clause(&clauses[0])?,
            Base::Product(clauses) => {
                Shape::Product(clauses.iter().map(|clause| self.clause(clause)).collect::<Outcome<_>>()?)
            }
            Base::Union(members) => self.union(members, depth)?,
        };
        if let Some(predicate) = &header.predicate {
            self.predicate(predicate)?;
            shape = Shape::Filter(Box::new(shape), predicate.clone());
        }
        if let Some(written) = &header.order {
            for argument in &written.ignored {
                self.warn(format!("`{}` ignores the argument `{argument}`", written.order.kind.keyword()));
            }
            shape = ordered(shape, written.order);
        }
        Ok(shape)
    }

    fn union(&mut self, members: &[Header], depth: usize) -> Outcome<Shape> {
        let names =
            |elements: &[(Arc<str>, PortType)]| elements.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", ");
        let mut first = None;
        let mut shapes = Vec::new();
        for member in members {
            shapes.push(self.header(member, depth + 1)?);
            let elements = std::mem::take(&mut self.elements);
            let found = names(&elements);
            let expected = names(first.get_or_insert(elements));
            if found != expected {
                return Err(
                    format!("expected the names `{expected}` in every member of the union, found `{found}`").into()
                );
            }
        }
        self.elements = first.unwrap_or_default();
        Ok(Shape::Union(shapes))
    }

    fn clause(&mut self, clause: &Clause) -> Outcome<Shape> {
        // The sources of a zip do not see each other's elements.
        let resolved: Vec<_> = clause.sources.iter().map(|(_, syntax)| self.source(syntax)).collect::<Outcome<_>>()?;
        if self.elements.len() + resolved.len() > MAX_ELEMENTS {
            return Err(ComprehensionError::limit(format!("more elements than the limit of {MAX_ELEMENTS}")));
        }
        for ((name, _), (_, element_type)) in clause.sources.iter().zip(&resolved) {
            if self.element_type(name).is_some() {
                return Err(format!("the element `{name}` is named twice").into());
            }
            self.elements.push((name.as_str().into(), *element_type));
        }
        let mut sources: Vec<_> = resolved.into_iter().map(|(source, _)| source).collect();
        Ok(match clause.zip {
            Some(mode) => Shape::Zip(mode, sources),
            None => Shape::Source(sources.remove(0)),
        })
    }

    fn source(&mut self, syntax: &SourceSyntax) -> Outcome<(Source, PortType)> {
        match syntax {
            SourceSyntax::List(literals) => fixed(source::literal_values(literals)),
            SourceSyntax::Range(range) => Ok((Source::Range(*range), PortType::U64)),
            SourceSyntax::Continuous(continuous) => Ok((Source::Continuous(*continuous), PortType::F64)),
            SourceSyntax::Name(text) | SourceSyntax::Placeholder(text) if self.usage == Usage::Projection => {
                self.operand(text)
            }
            SourceSyntax::Name(text) => {
                let wire = text.replace('.', "__");
                let wire_type = self.source_read(&wire)?.unwrap_or(PortType::U64);
                Ok((Source::Items(wire), if wire_type == PortType::Str { PortType::U64 } else { item_type(wire_type) }))
            }
            SourceSyntax::Placeholder(wire) => Ok(match self.source_read(wire)? {
                None | Some(PortType::Str | PortType::Json) => (Source::Reread(wire.clone()), PortType::Str),
                Some(wire_type) => (Source::Items(wire.clone()), item_type(wire_type)),
            }),
            SourceSyntax::Other(text) => self.other_source(text),
        }
    }

    fn other_source(&mut self, text: &str) -> Outcome<(Source, PortType)> {
        let form = Deferred::of(text);
        let has_placeholder = scan::placeholders(text).next().is_some();
        if has_placeholder && self.usage == Usage::Projection {
            return Err(format!("a tile's source cannot hold `{{name}}`, found `{text}`").into());
        }
        let names = source::deferred_names(text);
        let element_type = match form {
            Deferred::Partitions { .. } | Deferred::Subdivide { .. } | Deferred::PartitionsField(_) => PortType::Ext,
            Deferred::Range(_) => PortType::U64,
            Deferred::Generator(generator, _) if has_placeholder => generator.element_type,
            Deferred::Generator(generator, ref arguments)
                if arguments.iter().any(|argument| is_bare_name(argument)) =>
            {
                self.warn(format!(
                    "a generator takes `{{name}}` and not a bare name, so opening it will fail: `{text}`"
                ));
                generator.element_type
            }
            Deferred::List(_) if !has_placeholder && !names.is_empty() => PortType::Str,
            _ if has_placeholder => {
                let rule = "only a range, a generator, `partitions` and `subdivide` may hold `{name}`";
                return Err(format!("{rule}, found `{text}`").into());
            }
            _ => return self.computed(text, &form),
        };
        for name in names {
            self.source_read(&name)?;
        }
        Ok((Source::Deferred(text.into()), element_type))
    }

    fn computed(&mut self, text: &str, form: &Deferred) -> Outcome<(Source, PortType)> {
        let (evaluator, limits) = (self.scope.evaluator(), self.scope.limits());
        let computer = Computer(&Environment::new(&[], evaluator, &limits));
        match form {
            Deferred::Generator(generator, arguments) => {
                Ok((Source::Values(generator.values(arguments, limits.table_entries)?.into()), generator.element_type))
            }
            Deferred::Expression if !Computer::knows(text) && RangeText::split(text).is_none() => {
                match computer.expression(text) {
                    Ok(values) => fixed(values),
                    Err(ExpressionError::ReadsWire(_)) if self.usage == Usage::Projection => self.operand(text),
                    Err(ExpressionError::ReadsWire(why) | ExpressionError::Failed(why)) => {
                        self.warn(format!("the source `{text}` is no constant, so opening it will fail: {why}"));
                        Ok((Source::Deferred(text.into()), PortType::U64))
                    }
                    // With its wires unbound, an expression over them can look ill-typed.
                    Err(ExpressionError::Malformed(_)) if self.usage == Usage::Projection => self.operand(text),
                    Err(error) => Err(error.into()),
                }
            }
            _ => fixed(computer.values(text, 0)?),
        }
    }

    /// A projection's source that is evaluated at each render.
    fn operand(&mut self, expression: &str) -> Outcome<(Source, PortType)> {
        if let Some(name) = scan::bare_names(expression).find(|name| self.element_type(name).is_some()) {
            return Err(format!("a tile's source cannot read `{name}` of its own `@for`; nest a second `@for`").into());
        }
        let (name, wire_type) = self.scope.operand(expression)?;
        self.source_reads.push(name.as_str().into());
        Ok((Source::Pieces(name), item_type(wire_type)))
    }

    fn element_type(&self, name: &str) -> Option<PortType> {
        self.elements.iter().find(|(element, _)| &**element == name).map(|&(_, element_type)| element_type)
    }

    /// Notes that a source reads a name, and gives its type if it is bound.
    fn source_read(&mut self, name: &str) -> Outcome<Option<PortType>> {
        if let Some(element_type) = self.element_type(name) {
            return Ok(Some(element_type));
        }
        let wire_type = self.scope.wire_type(name);
        match wire_type {
            Some(_) => self.source_reads.push(name.into()),
            None => self.doubt(format!("nothing binds `{name}`, so its source has no values"))?,
        }
        Ok(wire_type)
    }

    fn predicate(&mut self, text: &str) -> Outcome<()> {
        if self.strictness.forms && matches!(Literal::parse(text), Some(Literal::Bool(_))) {
            return Err(format!("a strict build refuses the constant predicate `{text}`").into());
        }
        for (_, name) in scan::placeholders(text) {
            if self.element_type(&name).is_some() {
                continue;
            }
            if self.usage == Usage::Projection {
                return Err(
                    format!("a tile's `where` may name only its own elements, found `{name}`; use `@if`").into()
                );
            }
            match self.scope.wire_type(&name) {
                Some(_) => self.predicate_reads.push(name.into()),
                None => self.doubt(format!("nothing binds `{name}`, so a tuple that reaches it is dropped"))?,
            }
        }
        for word in scan::bare_names(text) {
            let message = format!("the bare word `{word}` drops every tuple that reaches it; write `{{{word}}}`");
            if self.usage == Usage::Projection {
                return Err(message.into());
            }
            self.doubt(message)?;
        }
        Ok(())
    }

    /// An error in a strict build, and otherwise a warning.
    fn doubt(&mut self, message: String) -> Outcome<()> {
        if self.strictness.names {
            return Err(message.into());
        }
        self.warn(message);
        Ok(())
    }

    fn warn(&mut self, message: String) {
        if !self.in_producer {
            self.scope.warn(message);
        }
    }
}

fn is_bare_name(text: &str) -> bool {
    Literal::parse(text).is_none() && scan::wire_name(text).is_some()
}

/// The type of the items of a wire of this type.
fn item_type(wire_type: PortType) -> PortType {
    match wire_type {
        PortType::VecF16 | PortType::VecF32 | PortType::VecF64 => PortType::F64,
        vector if vector.is_vector() => PortType::I64,
        other => other,
    }
}

/// A list of values of one type. Integers among floats become floats.
fn fixed(mut values: Vec<Value>) -> Outcome<(Source, PortType)> {
    if values.iter().any(|value| matches!(value, Value::F64(_))) {
        for value in &mut values {
            if let Value::U64(number) = *value {
                *value = Value::F64(number as f64);
            }
        }
    }
    let mut kinds = values.iter().map(|value| value.as_ref().kind());
    let first = kinds.next().flatten().ok_or("expected at least one value in the source, found none")?;
    match kinds.find(|&kind| kind != Some(first)) {
        Some(other) => {
            let other = other.map_or("None", PortType::keyword);
            Err(format!("expected values of one type in the source, found `{first}` and `{other}`").into())
        }
        None => Ok((Source::Values(values.into()), first)),
    }
}

/// Puts an order over a shape. Most orders rank by coordinates, so a mere rearrangement under them is dropped.
fn ordered(shape: Shape, order: Order) -> Shape {
    fn without_rearrangement(mut shape: Shape) -> Shape {
        while let Shape::Order(inner, Order { count: None, .. }) = shape {
            shape = *inner;
        }
        shape
    }
    let input = match order.kind {
        OrderKind::Lex | OrderKind::ReverseLex | OrderKind::Shuffle => shape,
        _ => match without_rearrangement(shape) {
            Shape::Filter(inner, predicate) => Shape::Filter(Box::new(without_rearrangement(*inner)), predicate),
            other => other,
        },
    };
    Shape::Order(Box::new(input), order)
}
