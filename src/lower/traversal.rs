//! The three uses of a comprehension: producers, traversals, and the sources of a tile's projections.

use super::frame::Rank;
use super::lowerer::{Lowered, Lowerer, Reported};
use super::operand::Operand;
use super::scope::{Definition, Env, Scope, Slot};
use crate::diagnostic::{Code, Fault, Limits};
use crate::ir::{Name, Traversal};
use crate::syntax::ast::{ExprKind, Statement, Word};
use crate::syntax::comprehension::Header;
use crate::syntax::{Delimiters, Parser};
use crate::traversal::{self, Comprehension, ComprehensionError, Evaluator, Strictness, Usage, producer_value};
use crate::value::{PortType, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Producer,
    Traversal,
    Projection,
}

/// Answers a comprehension's questions about the place that it stands in.
struct Surroundings<'l, 'a> {
    lowerer: &'l mut Lowerer<'a>,
    header: Word<'a>,
    env: Env<'a>,
    purpose: Purpose,
    reads: Vec<(String, Operand)>,
    /// Whether a fault is already recorded, which makes the comprehension's own complaint an echo.
    outcome: Lowered<()>,
}

/// The slot and the text of the producer that a scope binds to `name`.
fn producer_in<'a>(scope: &Scope<'a>, name: &str) -> Option<(Slot<'a>, Word<'a>)> {
    let slot = scope.slots[scope.names.get(name)?.bound.filter(|&(_, target)| target == 0)?.0];
    let Definition::Binding(binding) = slot.definition else { return None };
    let ExprKind::Producer(text) = binding.value.kind else { return None };
    Some((slot, Word { text, at: binding.value.at }))
}

impl traversal::Scope for Surroundings<'_, '_> {
    fn wire_type(&mut self, name: &str) -> Option<PortType> {
        // A producer only spells its comprehension, so it reads nothing.
        if self.purpose == Purpose::Producer {
            return self.lowerer.is_bound(name, self.env).then_some(PortType::U64);
        }
        let word = Word { text: self.lowerer.arena.alloc_str(name), at: self.header.at };
        let value = self.lowerer.find(word, self.env)?;
        Some(self.keep(name.into(), value).unwrap_or(PortType::U64))
    }

    fn producer(&self, name: &str) -> Option<Header> {
        let reach = if self.purpose == Purpose::Projection { usize::MAX } else { 1 };
        let mut scopes = self.lowerer.visible_scopes(self.env.scope).take(reach);
        scopes.find_map(|scope| producer_in(scope, name))?.1.comprehension().ok()
    }

    fn evaluator(&self) -> &dyn Evaluator {
        self.lowerer.evaluator
    }

    fn operand(&mut self, expression: &str) -> Result<(String, PortType), String> {
        let (arena, nesting) = (self.lowerer.arena, self.limits().nesting);
        let mut parser =
            Parser::new(arena, arena.alloc_str(expression), self.header.at, Delimiters::default(), nesting)
                .at_depth(self.lowerer.depth());
        let value = self.lowerer.expression(parser.whole_expression().map_err(|fault| fault.message)?, self.env);
        let name = format!("__source{}", self.reads.len());
        self.keep(name.clone(), value).map(|port| (name, port)).map_err(|Reported| String::new())
    }

    fn warn(&mut self, message: String) {
        self.lowerer.warn(self.header.at, message);
    }

    fn limits(&self) -> Limits {
        self.lowerer.options.limits
    }
}

impl<'l, 'a> Surroundings<'l, 'a> {
    fn new(lowerer: &'l mut Lowerer<'a>, header: Word<'a>, env: Env<'a>, purpose: Purpose) -> Self {
        Self { lowerer, header, env, purpose, reads: Vec::new(), outcome: Ok(()) }
    }

    fn keep(&mut self, name: String, value: Lowered<Operand>) -> Lowered<PortType> {
        self.outcome = self.outcome.and(value.map(drop));
        self.reads.push((name, value?));
        Ok(value?.port)
    }

    fn resolve<T>(
        &mut self,
        build: impl FnOnce(&Header, Strictness, &mut Self) -> Result<T, ComprehensionError>,
    ) -> Lowered<T> {
        self.lowerer.spend(1 + self.header.text.len() / 8, self.header.at)?;
        let header = self.header.comprehension().map_err(|fault| self.lowerer.report(fault))?;
        let scope = &self.lowerer.scopes[self.env.scope];
        if let (Purpose::Producer, Some(base)) = (self.purpose, header.producer())
            && producer_in(scope, base).is_some_and(|(slot, _)| slot.statement >= scope.statement)
        {
            let message = format!("expected a producer that is bound earlier, found `{base}`");
            return Err(self.lowerer.fail(Code::Comprehension, self.header.at, message));
        }
        let strictness = Strictness { names: scope.pragmas.strict_names, forms: self.lowerer.options.strict };
        let stack = self.lowerer.lend_stack();
        let built = build(&header, strictness, self);
        drop(stack);
        self.outcome?;
        built.map_err(|ComprehensionError { code, message }| self.lowerer.fail(code, self.header.at, message))
    }

    /// The comprehension, and the wire of each name that it reads.
    fn comprehension(mut self, usage: Usage) -> Lowered<(Comprehension, Vec<Operand>)> {
        let comprehension =
            self.resolve(|header, strictness, scope| Comprehension::build(header, usage, strictness, scope))?;
        self.reads.sort_by(|(a, _), (b, _)| a.cmp(b));
        let value = |name: &Name| self.reads[self.reads.partition_point(|(read, _)| **read < **name)].1;
        let values = comprehension.reads().iter().map(value).collect();
        Ok((comprehension, values))
    }
}

impl<'a> Lowerer<'a> {
    pub fn producer(&mut self, header: Word<'a>, env: Env<'a>) -> Lowered<Operand> {
        let mut surroundings = Surroundings::new(self, header, env, Purpose::Producer);
        let value = surroundings.resolve(|header, strictness, scope| producer_value(header, strictness, scope))?;
        self.constant(value, header.at)
    }

    pub fn projection_source(&mut self, header: Word<'a>, env: Env<'a>) -> Lowered<(Comprehension, Vec<Operand>)> {
        Surroundings::new(self, header, env, Purpose::Projection).comprehension(Usage::Projection)
    }

    pub fn traversal(&mut self, header: Word<'a>, body: &'a [Statement<'a>]) -> Lowered<()> {
        let index = self.open_body(header, body)?;
        self.lower_block(body);
        let cascaded = self.close_block(index);
        self.frame().function.traversals.last_mut().into_iter().for_each(|opened| opened.cascaded.extend(&cascaded));
        Ok(())
    }

    /// Adds the traversal to the current function, and starts that of its body, whose index it gives.
    fn open_body(&mut self, header: Word<'a>, body: &'a [Statement<'a>]) -> Lowered<usize> {
        let env = self.block_env();
        let (comprehension, values) =
            Surroundings::new(self, header, env, Purpose::Traversal).comprehension(Usage::Traversal)?;
        if comprehension.elements().iter().any(|(name, _)| &**name == "cycle") {
            let message = "expected another name for the element, found `cycle`, which is the body's own coordinate";
            return Err(self.fail(Code::Duplicate, header.at, message));
        }
        let outer = self.frames.len() - 1;
        let name = format!("body{}", self.functions.len()).into();
        let index = self.open_block(name, body, self.scopes[env.scope].pragmas);

        let arena = self.arena;
        let word = |name: &str| Word { text: arena.alloc_str(name), at: header.at };
        _ = self.declare_coordinate(word("cycle"), PortType::U64);
        for (name, port) in comprehension.elements() {
            self.declare_input(word(name), *port, Rank::Element, Value::None, 0);
        }
        self.check_body_inputs(body);
        self.declare(body);
        for name in comprehension.source_reads() {
            let env = self.block_env();
            if !self.scopes[env.scope].names.contains_key(&**name) {
                self.find(word(name), env);
            }
        }

        let reads = comprehension.reads().iter().cloned().zip(values.iter().map(|value| value.wire)).collect();
        let position = self.position(header.at);
        let traversal = Traversal { comprehension, reads, body: index as u32, cascaded: Vec::new(), position };
        self.frames[outer].function.traversals.push(traversal);
        Ok(index)
    }

    fn check_body_inputs(&mut self, body: &[Statement<'a>]) {
        for statement in body {
            let Statement::Input(declarations) = statement else { continue };
            for name in declarations.iter().map(|each| each.name).filter(|name| name.text != "cycle") {
                let message = format!("expected `cycle`, the only coordinate of a `for` body, found `{}`", name.text);
                self.report(Fault::new(Code::Misplaced, name.at, message).hint("declare it as an `extern`"));
            }
        }
    }
}
