//! The three uses of a comprehension: producers, traversals, and the projections of tiles.
//!
//! An expression that reads no element is an ordinary term of the block around it. One that does, as a predicate, goes to
//! the comprehension's *formula*: a block of its own, whose inputs are the elements and the names that it reads.

use super::checker::{Checked, Checker, Context, Dialect, Reported};
use super::scope::{Definition, Env, Given, Meaning, Scope, ScopeKind, Slot};
use super::typed::{Reach, Typed};
use super::{BlockId, InputRole, Name, Output, OutputKind, TermId, Tuples};
use crate::diagnostic::{Code, Offset};
use crate::map::{Map, Set};
use crate::nodes::Carries;
use crate::sorting;
use crate::syntax::Parser;
use crate::syntax::ast::{Expr, ExprKind, Word};
use crate::syntax::comprehension::{Base, Clause, Header, MAX_DEPTH, MAX_ELEMENTS, OrderKind};
use crate::traversal::{
    Comprehension, ComprehensionError, Predicate, Producer, Rigour, Shape, Source, check_continuous, check_shape,
};
use crate::value::{PortType, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Producer,
    Traversal,
    /// A tile's `@for`.
    Projection,
    /// The text in a comprehension that version 1 stored. No term can be added to the function around it.
    Stored,
}

/// A comprehension's elements, with what each carries.
pub(super) type Elements<'a> = Vec<(Word<'a>, Carries)>;

pub(super) struct Resolver<'c, 'a> {
    pub checker: &'c mut Checker<'a>,
    pub env: Env<'a>,
    pub usage: Usage,
    /// The elements of the clauses read so far.
    pub elements: Elements<'a>,
    /// Every element of the whole header, and whether one of its sources has a negative integer.
    pub is_signed: Map<&'a str, bool>,
    /// The terms of the enclosing block that opening reads, and whether a source does.
    reads: Map<Name, (TermId, bool)>,
    /// The names that its sources read, which cascade into a body.
    pub source_names: Vec<Word<'a>>,
    /// The formula's scope, and its inputs by their names.
    formula: Option<(usize, Map<&'a str, Typed<'a>>)>,
}

/// The slot and the header of the producer that a scope binds to `name`.
fn producer_in<'a>(scope: &Scope<'a>, name: &str) -> Option<(Slot<'a>, &'a Header<'a>)> {
    let slot = scope.slots[scope.names.get(name)?.bound?.0];
    let Definition::Binding(binding) = slot.definition else { return None };
    let ExprKind::Producer(header) = binding.value.kind else { return None };
    Some((slot, header))
}

impl<'a> Checker<'a> {
    /// Gives the comprehension, its elements, and the names that its sources read.
    pub fn comprehension(
        &mut self,
        header: &'a Header<'a>,
        env: Env<'a>,
        usage: Usage,
    ) -> Checked<(Tuples, Elements<'a>, Vec<Word<'a>>)> {
        let (scopes, mut resolver) = (self.scopes.len(), Resolver::new(self, env, usage));
        let shape = resolver.survey(header, 0).and_then(|()| resolver.header(header));
        let resolved = shape.and_then(|shape| resolver.finish(shape, header.at));
        self.scopes.truncate(scopes);
        resolved
    }

    /// A producer's wire holds only its description. Whoever names it reads its header again.
    pub fn producer(&mut self, header: &'a Header<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        let statement = self.scopes[env.scope].statement;
        if let Some(Word { text, at }) = header.producer() {
            if header.predicate.is_none() && header.order.is_none() {
                return Err(self.fail(
                    Code::Comprehension,
                    at,
                    format!("expected `where` or `order` after the producer `{text}`"),
                ));
            }
            if producer_in(&self.scopes[env.scope], text).is_some_and(|(slot, _)| slot.statement >= statement) {
                return Err(self.fail(
                    Code::Comprehension,
                    at,
                    format!("expected a producer that is bound earlier, found `{text}`"),
                ));
            }
        }
        // It opens after every statement, so it may read an extern that is declared below it.
        self.scopes[env.scope].statement = u32::MAX;
        let resolved = self.comprehension(header, env, Usage::Producer);
        self.scopes[env.scope].statement = statement;
        let Tuples { comprehension, formula, .. } = resolved?.0;
        if let Some(formula) = formula {
            self.program.blocks[formula.index()] = Default::default();
        }
        self.constant(Producer::new(header.to_string(), &comprehension, self.evaluator.purse()).into(), header.at)
    }

    /// Replaces the source text in a stored comprehension, and gives the formula that it then needs.
    pub fn written_comprehension(
        &mut self,
        stored: &mut Comprehension,
        reads: &[(Name, PortType)],
    ) -> Checked<Option<BlockId>> {
        let arena = self.arena;
        let word = |name: &str| Word { text: arena.alloc_str(name), at: Offset(0) };
        self.open_block(ScopeKind::Root, &[]);
        for (name, port) in reads {
            self.declare_extern(word(name), Carries::unknown(*port), Value::None, 0, 0)?;
        }
        let elements: Elements =
            stored.elements.iter().map(|(name, port)| (word(name), Carries::unknown(*port))).collect();
        let mut resolver = Resolver::new(self, Env::of(0), Usage::Stored);
        resolver.written_shape(&mut stored.shape, &elements, 0)?;
        Ok(resolver.formula_block())
    }
}

impl<'c, 'a> Resolver<'c, 'a> {
    fn new(checker: &'c mut Checker<'a>, env: Env<'a>, usage: Usage) -> Self {
        let (is_signed, reads) = Default::default();
        Self { checker, env, usage, elements: Vec::new(), is_signed, reads, source_names: Vec::new(), formula: None }
    }

    pub fn fail(&mut self, at: Offset, error: impl Into<ComprehensionError>) -> Reported {
        let ComprehensionError { code, message } = error.into();
        self.checker.fail(code, at, message)
    }

    fn formula_block(&self) -> Option<BlockId> {
        self.formula.as_ref().map(|&(scope, _)| self.checker.scopes[scope].block)
    }

    fn finish(mut self, shape: Shape, at: Offset) -> Checked<(Tuples, Elements<'a>, Vec<Word<'a>>)> {
        let rigour = Rigour { strict: self.checker.options.strict, sampled: self.usage != Usage::Producer };
        check_shape(&shape, rigour).map_err(|error| self.fail(at, error))?;
        let mut reads: Vec<_> = self.reads.iter().map(|(name, &read)| (name.clone(), read)).collect();
        self.reads = Map::default();
        sorting::sort_by(&mut reads, |(a, (_, a_by_source)), (b, (_, b_by_source))| {
            (!a_by_source, a).cmp(&(!b_by_source, b))
        });
        let comprehension = Comprehension {
            elements: self.elements.iter().map(|(name, carries)| (name.text.into(), carries.port())).collect(),
            reads: reads.iter().map(|(name, _)| name.clone()).collect(),
            source_read_count: reads.partition_point(|(_, (_, by_source))| *by_source),
            shape,
            formula: None,
        };
        let reads = reads.into_iter().map(|(_, (term, _))| term).collect();
        let tuples =
            Tuples { comprehension, reads, formula: self.formula_block(), position: self.checker.position(at) };
        Ok((tuples, self.elements, self.source_names))
    }

    fn named_producer(&mut self, name: Word<'a>) -> Checked<&'a Header<'a>> {
        let reach = if self.usage == Usage::Projection { usize::MAX } else { 1 };
        let found =
            self.checker.visible_scopes(self.env.scope).take(reach).find_map(|scope| producer_in(scope, name.text));
        let missing = || format!("expected `NAME in SOURCE` or a producer of this block, found `{}`", name.text);
        found.map(|(_, header)| header).ok_or_else(|| self.fail(name.at, missing()))
    }

    /// Learns the names of the elements before any expression is checked, and counts the header's length and depth.
    fn survey(&mut self, header: &'a Header<'a>, depth: usize) -> Checked<()> {
        if depth > MAX_DEPTH {
            let message = format!("unions and derivations nest deeper than the limit of {MAX_DEPTH}");
            return Err(self.checker.fail(Code::Limit, header.at, message));
        }
        self.checker.spend(1 + header.length / 64, header.at)?;
        match header.base {
            Base::Producer(name) => self.named_producer(name).and_then(|header| self.survey(header, depth + 1)),
            Base::Union(members) => members.iter().try_for_each(|member| self.survey(member, depth + 1)),
            Base::Product(clauses) => {
                for (name, source) in clauses.iter().flat_map(|clause| clause.sources) {
                    *self.is_signed.get_or_insert_with(name.text, Default::default) |= source.has_negative_integer();
                }
                Ok(())
            }
        }
    }

    fn header(&mut self, header: &'a Header<'a>) -> Checked<Shape> {
        let mut shape = match header.base {
            Base::Producer(name) => self.named_producer(name).and_then(|header| self.header(header))?,
            Base::Product([clause]) => self.clause(clause)?,
            Base::Product(clauses) => {
                Shape::Product(clauses.iter().map(|clause| self.clause(clause)).collect::<Checked<_>>()?)
            }
            Base::Union(members) => self.union(members)?,
        };
        if let Some((predicate, _)) = header.predicate {
            shape = Shape::Filter(Box::new(shape), self.predicate(predicate)?);
        }
        let Some((order, _)) = header.order else { return Ok(shape) };
        if order.kind == OrderKind::Extrema {
            for axis in shape.unsampled_axes() {
                check_continuous(axis, true, self.checker.evaluator.purse())
                    .map_err(|error| self.fail(header.at, error))?;
            }
        }
        Ok(shape.ordered(order))
    }

    fn union(&mut self, members: &'a [Header<'a>]) -> Checked<Shape> {
        let names = |elements: &Elements| elements.iter().map(|(name, _)| name.text).collect::<Vec<_>>().join(", ");
        let (mut first, mut shapes) = (None::<Elements>, Vec::new());
        for member in members {
            shapes.push(self.header(member)?);
            let elements = std::mem::take(&mut self.elements);
            let first = first.get_or_insert_with(|| elements.clone());
            let (expected, found) = (names(first), names(&elements));
            if found != expected {
                let message = format!("expected the names `{expected}` in every member of the union, found `{found}`");
                return Err(self.fail(member.at, message));
            }
            for ((_, carries), (_, other)) in first.iter_mut().zip(elements) {
                *carries = carries.join(other);
            }
        }
        self.elements = first.unwrap_or_default();
        Ok(Shape::Union(shapes))
    }

    fn clause(&mut self, clause: &'a Clause<'a>) -> Checked<Shape> {
        // The sources of a zip do not see each other's elements.
        let resolved = clause.sources.iter().map(|(name, source)| self.source(source, self.is_signed[name.text]));
        let (mut sources, carried): (Vec<_>, Vec<_>) = resolved.collect::<Checked<Vec<_>>>()?.into_iter().unzip();
        for (&(name, _), carries) in clause.sources.iter().zip(carried) {
            if self.elements.len() == MAX_ELEMENTS {
                return Err(self.checker.fail(
                    Code::Limit,
                    name.at,
                    format!("more elements than the limit of {MAX_ELEMENTS}"),
                ));
            }
            if self.element(name.text).is_some() {
                return Err(self.fail(name.at, format!("the element `{}` is named twice", name.text)));
            }
            self.elements.push((name, carries));
        }
        Ok(match clause.zip {
            Some(mode) => Shape::Zip(mode, sources),
            None => Shape::Source(sources.remove(0)),
        })
    }

    pub fn element(&self, name: &str) -> Option<Carries> {
        self.elements.iter().find(|(element, _)| element.text == name).map(|&(_, carries)| carries)
    }

    /// The names that an expression reads, but for `true`, `false` and `none`.
    pub fn names_in(&self, expression: &'a Expr<'a>) -> Vec<Word<'a>> {
        let (mut names, mut seen) = (Vec::new(), Set::default());
        self.checker.for_each_read(expression, self.env, |read| {
            if let ExprKind::Name(text) | ExprKind::Path(text) = read.kind
                && (!matches!(text, "true" | "false" | "none") || self.checker.is_bound(text, self.env))
                && seen.insert(text)
            {
                names.push(Word { text, at: read.at });
            }
        });
        names
    }

    /// Makes opening read a term of the enclosing block, and gives the name that it goes by.
    pub fn add_read(&mut self, name: Option<&str>, term: TermId, by_source: bool) -> Name {
        let name: Name = match name {
            Some(name) if !self.is_signed.contains_key(name) => name.into(),
            Some(name) => format!("__outer_{name}").into(),
            None => format!("__source{}", self.reads.keys_seen()).into(),
        };
        self.reads.get_or_insert_with(name.clone(), || (term, false)).1 |= by_source;
        name
    }

    fn predicate(&mut self, predicate: &'a Expr<'a>) -> Checked<Predicate> {
        if let (true, ExprKind::Name(text @ ("true" | "false"))) = (self.checker.options.strict, predicate.kind) {
            return Err(self.fail(predicate.at, format!("a strict build refuses the constant predicate `{text}`")));
        }
        let is_outer = |name: &Word| self.element(name.text).is_none() && !self.checker.is_param(name.text, self.env);
        if let Some(name) =
            self.names_in(predicate).into_iter().find(is_outer).filter(|_| self.usage == Usage::Projection)
        {
            let message = format!("a tile's `where` may name only its own elements and params, found `{}`", name.text);
            return Err(self.checker.refuse(Code::Comprehension, name.at, message, "use `@if`"));
        }
        let dialect = if self.usage == Usage::Stored { Dialect::StoredPredicate } else { Dialect::Predicate };
        let (output, _) = self.formula_output(predicate, dialect, |checker, env| {
            let value = checker.condition(predicate, env)?;
            checker.truth(value, predicate.at)
        })?;
        Ok(Predicate::Output(output))
    }

    /// Checks an expression in the formula, and gives its number among the outputs.
    pub fn formula_output(
        &mut self,
        expression: &'a Expr<'a>,
        dialect: Dialect,
        check: impl FnOnce(&mut Checker<'a>, Env<'a>) -> Checked<Typed<'a>>,
    ) -> Checked<(u32, Typed<'a>)> {
        let scope = self.formula_scope();
        let context = Context { dialect, ..self.checker.scopes[scope].context.clone() };
        for name in self.names_in(expression) {
            let given = Given::Input(self.formula_input(name, &context, dialect == Dialect::Plain)?, 0);
            self.checker.scopes[scope].names.insert(name.text, Meaning { given: Some(given), ..Meaning::default() });
        }
        self.checker.within(context, |checker| {
            let value = checker.deeper(expression.at, |checker| check(checker, Env::of(scope)))?;
            let outputs = &mut checker.block().outputs;
            let (index, modifiers) = (outputs.len() as u32, Default::default());
            outputs.push(Output {
                name: format!("#{index}").into(),
                term: value.term,
                logical: None,
                kind: OutputKind::Binding,
                modifiers,
                statement: index,
            });
            Ok((index, value))
        })
    }

    fn formula_scope(&mut self) -> usize {
        if self.formula.is_none() {
            let outer = self.checker.context.clone();
            self.checker.open_block(ScopeKind::Formula { outer: self.env.scope }, &[]);
            self.checker.context = outer;
        }
        self.formula.get_or_insert((self.checker.scopes.len() - 1, Map::default())).0
    }

    /// What a name stands for in the formula.
    fn formula_input(&mut self, name: Word<'a>, context: &Context, by_source: bool) -> Checked<Typed<'a>> {
        let mut logical = None;
        let (text, carries, role) = match self.element(name.text) {
            // A coordinate is the quickest input to write.
            Some(carries) if carries.port() == PortType::U64 => (name.text, carries, InputRole::Coordinate),
            Some(carries) => (name.text, carries, InputRole::Element),
            None => {
                let outer = self.checker.read(name, self.env)?;
                logical = outer.logical;
                if let Some(value) = self.checker.literal(outer).cloned() {
                    return self
                        .checker
                        .within(context.clone(), |checker| checker.constant_of(outer.port, value, name.at))
                        .map(|copy| copy.standing_for(logical));
                }
                let read = self.add_read(Some(name.text), outer.term, by_source);
                (&*self.checker.arena.alloc_str(&read), self.checker.carries(outer), InputRole::Cascaded)
            }
        };
        let (_, inputs) = self.formula.as_mut().expect("the formula is open");
        let input = *inputs.get_or_insert_with(text, || {
            let default = if role == InputRole::Coordinate { Value::U64(0) } else { Value::None };
            self.checker.within(context.clone(), |checker| {
                let input = checker.add_input(Word { text, ..name }, carries, role, 0, default);
                checker.program[input.term].reach = Reach::UNKNOWN;
                checker.block().inputs.last_mut().expect("it was just added").shown = None;
                input
            })
        });
        // One input serves every member of a union, so it may hold more than the first of them gave it.
        let term = &mut self.checker.program[input.term];
        term.carries = if term.port == carries.port() { carries } else { term.carries };
        Ok(input.standing_for(logical))
    }

    /// `first` is the number of the shape's first element.
    fn written_shape(&mut self, shape: &mut Shape, elements: &[(Word<'a>, Carries)], first: usize) -> Checked<()> {
        let sources = match shape {
            Shape::Source(source) => std::slice::from_mut(source),
            Shape::Zip(_, sources) => sources,
            Shape::Order(input, _) => return self.written_shape(input, elements, 0),
            Shape::Union(members) => {
                return members.iter_mut().try_for_each(|member| self.written_shape(member, elements, 0));
            }
            Shape::Product(clauses) => {
                let mut first = 0;
                for clause in clauses {
                    self.written_shape(clause, elements, first)?;
                    first += if let Shape::Zip(_, sources) = clause { sources.len() } else { 1 };
                }
                return Ok(());
            }
            Shape::Filter(input, predicate) => {
                self.written_shape(input, elements, 0)?;
                let Predicate::Written(text) = predicate else { return Ok(()) };
                let expression =
                    self.parser_of(text)?.whole_predicate().map_err(|fault| self.checker.report(*fault))?;
                self.elements = elements.to_vec();
                *predicate = self.predicate(expression)?;
                return Ok(());
            }
        };
        self.elements = elements.iter().copied().take(first).collect();
        for source in sources {
            let Source::Written(text) = source else { continue };
            let written = self.parser_of(text)?.whole_source().map_err(|fault| self.checker.report(*fault))?;
            *source = self.source(self.checker.arena.alloc(written), false)?.0;
        }
        Ok(())
    }

    fn parser_of(&mut self, text: &str) -> Checked<Parser<'a>> {
        let (label, text) = (self.checker.options.label.clone(), self.checker.arena.alloc_str(text));
        self.checker.parser(label, text, Default::default()).map_err(|diagnostic| {
            self.checker.unplaced.push(diagnostic);
            Reported
        })
    }
}
