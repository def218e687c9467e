//! The state of one check: where terms go, and how faults, limits and the log are kept.

use bumpalo::Bump;

use super::draw::{RowId, RowParts};
use super::guard::Guards;
use super::library::{self, Library};
use super::scope::Scope;
use super::table::Tables;
use super::typed::{Reach, Typed};
use super::{Block, BlockId, Evaluator, Name, Program, RegionId, Term, TermId, TermKind};
use crate::diagnostic::{
    Budget, BuildError, Code, Cost, Diagnostic, Event, EventKind, Fault, MOST_FAULTS, Offset, Position, Sources,
};
use crate::map::Map;
use crate::nodes::Carries;
use crate::options::Options;
use crate::sorting;
use crate::syntax::ast::Word;
use crate::syntax::{Delimiters, Parser, with_plain_line_ends};
use crate::value::{PortType, Value};

/// Says that a fault has been recorded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reported;

pub(super) type Checked<T> = Result<T, Reported>;

/// Where terms go and how they are marked. It changes with each binding. A call is checked once for each way to it, so
/// the binding, `Checker::calls` and the call's place identify it.
#[derive(Clone, Default)]
pub(super) struct Context {
    /// The scope of the block that the terms belong to.
    pub block_scope: usize,
    pub region: RegionId,
    pub row: RowId,
    pub binding: Name,
    pub strict_values: bool,
    pub dialect: Dialect,
    /// Whether this is a branch that is known never to be taken.
    pub is_untaken: bool,
    pub guards: Guards,
}

/// The few ways in which a `where` differs from any other expression.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    #[default]
    Plain,
    /// Subtraction is signed, and values of different kinds are not compared.
    Predicate,
    /// A predicate that version 1 stored, whose subtraction wraps.
    StoredPredicate,
}

pub(super) struct Checker<'a> {
    pub arena: &'a Bump,
    pub options: &'a Options,
    pub evaluator: &'a dyn Evaluator,
    pub sources: Sources<'a>,
    pub library: Library<'a>,
    pub program: Program<'a>,

    /// The blocks and module bodies that are open. Each is dropped before those under it.
    pub scopes: Vec<Scope<'a>>,
    pub context: Context,
    /// The module calls under way, outermost first.
    pub calls: Vec<Word<'a>>,
    /// The bindings under way, which a circle is named by.
    pub unfinished: Vec<&'a str>,
    /// What each row that a draw may depend on is made of.
    pub rows: Vec<RowParts<'a>>,
    pub tables: Tables<'a>,
    /// The terms that have been computed.
    pub values: Map<TermId, Result<Value, Diagnostic>>,
    /// A module's locals and arguments that nothing reads. They are built all the same.
    pub unread: Vec<TermId>,
    /// Calls of nondeterministic nodes that have no wires.
    pub free_running: Vec<(TermId, Word<'a>)>,
    /// The values of `volatile` and `const` bindings, which say that such a call is meant.
    pub marked: Vec<TermId>,

    depth: usize,
    spent: usize,
    pub faults: Vec<Fault>,
    /// Faults that count only if their term is needed.
    pub deferred: Vec<(TermId, Fault)>,
    /// Faults that have no place, such as those of the options.
    pub unplaced: Vec<Diagnostic>,
    /// Set at a limit, or once there are enough faults. Nothing more is then built or reported.
    stopped: bool,
}

impl<'a> Checker<'a> {
    pub fn new(arena: &'a Bump, options: &'a Options, evaluator: &'a dyn Evaluator) -> Self {
        Self {
            arena,
            options,
            evaluator,
            sources: Sources::default(),
            library: Library::default(),
            program: Program::default(),
            scopes: Vec::new(),
            context: Context::default(),
            calls: Vec::new(),
            unfinished: Vec::new(),
            rows: Vec::new(),
            tables: Tables::default(),
            values: Map::default(),
            unread: Vec::new(),
            free_running: Vec::new(),
            marked: Vec::new(),
            depth: 0,
            spent: 0,
            faults: Vec::new(),
            deferred: Vec::new(),
            unplaced: Vec::new(),
            stopped: false,
        }
    }

    /// Adds a text to the sources, and gives its parser.
    pub fn parser(&mut self, name: Name, text: &'a str, delimiters: Delimiters<'a>) -> Result<Parser<'a>, Diagnostic> {
        let limits = &self.options.limits;
        let too_long = || {
            let fault = Fault::limit(Offset(0), "the text is too long", "source_bytes", limits.source_bytes);
            Diagnostic { file: Some(name.clone()), ..Diagnostic::new(fault.code, fault.message) }
        };
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        if text.len() > limits.source_bytes {
            return Err(too_long());
        }
        let text = match with_plain_line_ends(text) {
            std::borrow::Cow::Borrowed(text) => text,
            rewritten => self.arena.alloc_str(&rewritten),
        };
        let start = self.sources.add(name.clone(), text).ok_or_else(too_long)?;
        Ok(Parser::new(self.arena, text, start, delimiters, limits.nesting).at_depth(self.depth))
    }

    pub fn finish(mut self) -> Result<Program<'a>, BuildError> {
        self.mark_needed();
        if self.faults.is_empty() && self.unplaced.is_empty() {
            return Ok(self.program);
        }
        sorting::sort_by_key(&mut self.faults, |fault| fault.at);
        let placed = self.faults.into_iter().map(|fault| self.sources.diagnostic(fault));
        Err(BuildError { diagnostics: placed.chain(self.unplaced).collect() })
    }

    /// The block that terms now go to.
    pub fn block(&mut self) -> &mut Block {
        let id = self.scopes[self.context.block_scope].block;
        &mut self.program.blocks[id.index()]
    }

    pub fn new_region(&mut self) -> RegionId {
        self.program.region_count += 1;
        RegionId(self.program.region_count as u32 - 1)
    }

    pub fn new_block(&mut self) -> BlockId {
        let region = self.new_region();
        self.program.blocks.push(Block { region, ..Block::default() });
        BlockId(self.program.blocks.len() as u32 - 1)
    }

    /// Runs a step in another context.
    pub fn within<T>(&mut self, context: Context, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = step(self);
        self.context = outer;
        result
    }

    /// The place in the program's own text: `at`, or the call that leads to it.
    pub fn position(&self, at: Offset) -> Option<Position> {
        let mut places = std::iter::once(at).chain(self.calls.iter().rev().map(|call| call.at));
        places.find(|&place| self.sources.is_main(place)).map(|place| self.sources.position(place))
    }

    pub fn next_term(&self) -> TermId {
        TermId(self.program.terms.len() as u32)
    }

    /// Adds a term, which reaches what its operands do.
    pub fn add_term(&mut self, kind: TermKind<'a>, operands: &[TermId], carries: Carries, at: Offset) -> Typed<'a> {
        let mut reach = Reach::default();
        for &operand in operands {
            reach |= self.program[operand].reach;
        }
        let (id, port) = (self.next_term(), carries.port());
        self.program.terms.push(Term {
            kind,
            operands: self.arena.alloc_slice_copy(operands),
            port,
            region: self.context.region,
            binding: self.context.binding.clone(),
            position: self.position(at),
            volatile: false,
            strict_values: self.context.strict_values,
            is_needed: false,
            is_named: false,
            reach,
            carries,
        });
        Typed::new(id, port)
    }

    /// Adds a term that becomes an operation, and counts it. Long texts and argument lists are charged too, so that
    /// modules cannot multiply them without bound.
    pub fn add_operation(
        &mut self,
        kind: TermKind<'a>,
        operands: &[TermId],
        carries: Carries,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let text = |value: &Value| value.as_ref().as_str().map_or(0, str::len);
        let bytes = match &kind {
            TermKind::Constant(value) => text(value),
            TermKind::Call { constants, .. } => constants.iter().map(|value| size_of::<Value>() + text(value)).sum(),
            _ => 0,
        };
        self.spend(1 + (bytes + operands.len() * 32) / 256, at)?;
        Ok(self.add_term(kind, operands, carries, at))
    }

    #[inline(never)]
    pub fn constant(&mut self, value: Value, at: Offset) -> Checked<Typed<'a>> {
        self.constant_of(value.as_ref().kind().unwrap_or(PortType::Dyn), value, at)
    }

    pub fn constant_of(&mut self, port: PortType, value: Value, at: Offset) -> Checked<Typed<'a>> {
        let carries = Carries::literal_of(port, value.as_ref());
        self.add_operation(TermKind::Constant(value), &[], carries, at)
    }

    pub fn reach(&self, value: Typed) -> Reach {
        self.program[value.term].reach
    }

    pub fn carries(&self, value: Typed) -> Carries {
        self.program[value.term].carries
    }

    /// Counts work against the limit on operations.
    pub fn spend(&mut self, operations: usize, at: Offset) -> Checked<()> {
        self.spent += operations;
        let limit = self.options.limits.operations;
        if self.spent > limit || self.stopped {
            let at = self.calls.first().map_or(at, |outermost| outermost.at);
            let what = "the program has too many operations, with its modules and tiles expanded";
            return Err(self.report(Fault::limit(at, what, "operations", limit)));
        }
        self.evaluator.purse().check().map_err(|budget| self.past_budget(budget, at))
    }

    /// Pays for work that no operation stands for.
    pub fn pay(&mut self, cost: Cost, at: Offset) -> Checked<()> {
        self.evaluator.purse().spend(cost).map_err(|budget| self.past_budget(budget, at))
    }

    #[cold]
    fn past_budget(&mut self, budget: Budget, at: Offset) -> Reported {
        let Diagnostic { code, message, hint, .. } =
            budget.refusal("the program, as far as here,", &self.options.limits);
        self.report(Fault { code, at, message, hint })
    }

    /// Takes back the count of a literal that turns out to be a node's constant, and so no operation.
    pub fn refund_literal(&mut self) {
        self.spent -= 1;
    }

    pub fn is_at_depth_limit(&self) -> bool {
        self.depth > self.options.limits.nesting
    }

    /// Runs a step that may come back to itself. Every recursion of the checker passes through here.
    pub fn deeper<T>(&mut self, at: Offset, step: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.is_at_depth_limit() {
            return Err(self.too_deep(at));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&mut self, at: Offset) -> Reported {
        let what = "this is nested too deeply, with its modules and tiles expanded";
        self.report(Fault::limit(at, what, "nesting", self.options.limits.nesting))
    }

    #[cold]
    #[inline(never)]
    pub fn fail(&mut self, code: Code, at: Offset, message: impl Into<String>) -> Reported {
        self.report(Fault::new(code, at, message))
    }

    /// Reports a fault, and how to mend it.
    #[cold]
    #[inline(never)]
    pub fn refuse(&mut self, code: Code, at: Offset, message: impl Into<String>, fix: impl Into<String>) -> Reported {
        self.report(Fault::new(code, at, message).hint(fix))
    }

    #[cold]
    #[inline(never)]
    pub fn report(&mut self, fault: Fault) -> Reported {
        let fault = self.seen_from_call(fault);
        self.record(fault);
        Reported
    }

    /// Reports a fault if the program turns out to need `term`.
    pub fn defer(&mut self, term: TermId, fault: Fault) {
        let fault = self.seen_from_call(fault);
        self.deferred.push((term, fault));
    }

    /// Moves a fault in the standard library to the user's call, and names the call of a fault in any other module.
    fn seen_from_call(&self, mut fault: Fault) -> Fault {
        let is_standard = |at| &**self.sources.name(at) == library::STANDARD_NAME;
        if is_standard(fault.at)
            && let Some(call) = self.calls.iter().rfind(|call| !is_standard(call.at))
        {
            (fault.at, fault.message) = (call.at, format!("in `{}`: {}", call.text, fault.message));
        }
        if let Some(call) = self.calls.last().filter(|call| call.at != fault.at && !is_standard(call.at))
            && self.sources.position(call.at).line != self.sources.position(fault.at).line
        {
            let (file, position) = (self.sources.name(call.at), self.sources.position(call.at));
            let fix = fault.hint.map_or(String::new(), |fix| fix + "; ");
            fault.hint = Some(format!("{fix}`{}` is called at {file}:{position}", call.text));
        }
        fault
    }

    pub fn record(&mut self, fault: Fault) {
        // A module's body gives the same fault at each call.
        let is_new = !self.faults.iter().any(|known| known.at == fault.at && known.message == fault.message);
        if is_new && !self.stopped {
            self.stopped = matches!(fault.code, Code::Limit | Code::Budget) || self.faults.len() + 1 == MOST_FAULTS;
            self.faults.push(fault);
        }
    }

    /// Whether more faults would go unreported, so that wording them is wasted work.
    pub fn has_stopped(&self) -> bool {
        self.stopped
    }

    pub fn note(&mut self, kind: EventKind, at: Offset, message: String) {
        let event = Event::new(kind, message, self.position(at));
        self.program.log.push(event);
    }
}
