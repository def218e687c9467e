//! The state of one lowering: where operations go, and how faults, limits and the log are kept.

use std::cell::Cell;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::Frame;
use super::library::{self, Library};
use super::operand::{Operand, Reach};
use super::scope::Scope;
use crate::diagnostic::{
    BuildError, Code, Diagnostic, Event, EventKind, Fault, MOST_FAULTS, Offset, Position, Sources,
};
use crate::ir::{Function, Name, Operation, OperationKind, Unit, Wire, Wires};
use crate::options::Options;
use crate::syntax::ast::Word;
use crate::syntax::{Delimiters, Parser};
use crate::traversal::Evaluator;
use crate::value::{PortType, Value};

thread_local! {
    /// The depth that a new lowering starts at. A comprehension's constant expression is lowered apart, through the
    /// evaluator, on top of the stack of the lowering that asked; and it may call the module that it stands in.
    static DEPTH_IN_USE: Cell<usize> = const { Cell::new(0) };
}

/// Restores `DEPTH_IN_USE` when it is dropped.
pub(super) struct LentStack(usize);

impl Drop for LentStack {
    fn drop(&mut self) {
        DEPTH_IN_USE.set(self.0);
    }
}

/// Says that a fault has been recorded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reported;

pub(super) type Lowered<T> = Result<T, Reported>;

/// Where operations go and how they are marked. It changes with each binding.
#[derive(Clone, Default)]
pub(super) struct Context {
    /// An index into `Lowerer::regions`.
    pub region: usize,
    pub binding: Name,
    pub strict_values: bool,
}

pub(super) struct Lowerer<'a> {
    pub arena: &'a Bump,
    pub options: &'a Options,
    pub evaluator: &'a dyn Evaluator,
    pub sources: Sources<'a>,
    pub library: Library<'a>,

    /// The blocks and module bodies that are open. Each is dropped before those under it.
    pub scopes: Vec<Scope<'a>>,
    /// The function of each open block. Operations go to the last.
    pub frames: Vec<Frame<'a>>,
    pub functions: Vec<Function>,
    /// The operations of every function body and projection block so far. A finished one is left empty.
    pub regions: Vec<Vec<Operation>>,
    pub context: Context,
    /// The module calls under way, outermost first.
    pub calls: Vec<Word<'a>>,
    /// The bindings under way, which a circle is named by.
    pub unfinished: Vec<&'a str>,
    /// The result of the newest operation, unless a name or a module's result has been read since.
    pub newest_step: Option<Wire>,
    /// How many steps that are not pure have been made.
    pub impure_steps: usize,
    pub expansions: usize,
    node_names: FxHashMap<&'a str, Name>,

    depth: usize,
    spent: usize,
    pub faults: Vec<Fault>,
    /// Faults that have no place, such as those of the options.
    pub unplaced: Vec<Diagnostic>,
    log: Vec<Event>,
    warned: FxHashSet<(Offset, String)>,
    /// Set at a limit, or once there are enough faults. Nothing more is then built or reported.
    stopped: bool,
}

impl<'a> Lowerer<'a> {
    pub fn new(arena: &'a Bump, options: &'a Options, evaluator: &'a dyn Evaluator) -> Self {
        Self {
            arena,
            options,
            evaluator,
            sources: Sources::default(),
            library: Library::default(),
            scopes: Vec::new(),
            frames: Vec::new(),
            functions: Vec::new(),
            regions: Vec::new(),
            context: Context::default(),
            calls: Vec::new(),
            unfinished: Vec::new(),
            newest_step: None,
            impure_steps: 0,
            expansions: 0,
            node_names: FxHashMap::default(),
            depth: DEPTH_IN_USE.get(),
            spent: 0,
            faults: Vec::new(),
            unplaced: Vec::new(),
            log: Vec::new(),
            warned: FxHashSet::default(),
            stopped: false,
        }
    }

    /// Adds a text to the sources, and gives its parser.
    pub fn parser(&mut self, name: Name, text: &'a str, delimiters: Delimiters<'a>) -> Result<Parser<'a>, Diagnostic> {
        let limits = &self.options.limits;
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        match (text.len() <= limits.source_bytes).then(|| self.sources.add(name.clone(), text)).flatten() {
            Some(start) => Ok(Parser::new(self.arena, text, start, delimiters, limits.nesting).at_depth(self.depth)),
            None => {
                let fault = Fault::limit(Offset(0), "the text is too long", "source_bytes", limits.source_bytes);
                Err(Diagnostic { file: Some(name), ..Diagnostic::new(fault.code, fault.message) })
            }
        }
    }

    pub fn finish(mut self) -> Result<Unit, BuildError> {
        if self.faults.is_empty() && self.unplaced.is_empty() {
            let (label, strict) = (self.options.label.clone(), self.options.strict);
            let entry_points = vec![(self.functions[0].name.clone(), 0)];
            return Ok(Unit { label, strict, functions: self.functions, entry_points, log: self.log });
        }
        self.faults.sort_by_key(|fault| fault.at);
        let placed = self.faults.into_iter().map(|fault| self.sources.diagnostic(fault));
        Err(BuildError { diagnostics: placed.chain(self.unplaced).collect() })
    }

    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a block is open")
    }

    pub fn new_region(&mut self) -> usize {
        self.regions.push(Vec::new());
        self.regions.len() - 1
    }

    pub fn node_name(&mut self, name: &'a str) -> Name {
        self.node_names.entry(name).or_insert_with(|| name.into()).clone()
    }

    /// The place in the program's own text: `at`, or the call that leads to it.
    pub fn position(&self, at: Offset) -> Option<Position> {
        let mut places = std::iter::once(at).chain(self.calls.iter().rev().map(|call| call.at));
        places.find(|&place| self.sources.is_main(place)).map(|place| self.sources.position(place))
    }

    pub fn operation(&mut self, kind: OperationKind, operands: Wires, at: Offset) -> Lowered<Operation> {
        // Long texts and argument lists are charged too, so that expanding modules cannot multiply them without bound.
        let text = |value: &Value| value.as_ref().as_str().map_or(0, str::len);
        let bytes = match &kind {
            OperationKind::Constant(value) => text(value),
            OperationKind::Call { constants, .. } => {
                constants.iter().map(|value| size_of::<Value>() + text(value)).sum()
            }
            OperationKind::Append(text) => text.len(),
            _ => 0,
        };
        self.spend(1 + (bytes + operands.len() * 32) / 256, at)?;
        let Context { binding, strict_values, .. } = self.context.clone();
        let position = self.position(at);
        Ok(Operation { kind, operands, results: Wires::new(), binding, volatile: false, strict_values, position })
    }

    /// Adds an operation to the current region, and gives its first result. The others follow that one.
    pub fn emit(&mut self, kind: OperationKind, operands: Wires, results: &[PortType], at: Offset) -> Lowered<Wire> {
        let mut operation = self.operation(kind, operands, at)?;
        let frame = self.frame();
        operation.results = results.iter().map(|&port| frame.new_wire(port)).collect();
        let first = operation.results[0];
        self.newest_step = (!matches!(operation.kind, OperationKind::Constant(_))).then_some(first);
        self.regions[self.context.region].push(operation);
        Ok(first)
    }

    pub fn constant(&mut self, value: Value, at: Offset) -> Lowered<Operand> {
        let port = value.as_ref().kind().unwrap_or(PortType::Dyn);
        let wire = self.emit(OperationKind::Constant(value), Wires::new(), &[port], at)?;
        Ok(Operand::new(wire, port, Reach::default()))
    }

    /// Counts work against the limit on operations.
    pub fn spend(&mut self, operations: usize, at: Offset) -> Lowered<()> {
        self.spent += operations;
        let limit = self.options.limits.operations;
        if self.spent > limit || self.stopped {
            let at = self.calls.first().map_or(at, |outermost| outermost.at);
            let what = "the program has too many operations, with its modules and tiles expanded";
            return Err(self.report(Fault::limit(at, what, "operations", limit)));
        }
        Ok(())
    }

    /// Makes lowerings that start while the result lives count this one's depth as their own.
    pub fn lend_stack(&self) -> LentStack {
        // A quarter of the limit is charged for each, which also keeps the work of a circle small.
        LentStack(DEPTH_IN_USE.replace(self.depth.max(DEPTH_IN_USE.get() + self.options.limits.nesting / 4)))
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn is_at_depth_limit(&self) -> bool {
        self.depth > self.options.limits.nesting
    }

    /// Runs a step that may come back to itself. Every recursion of the lowering passes through here.
    pub fn deeper<T>(&mut self, at: Offset, step: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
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

    pub fn fail(&mut self, code: Code, at: Offset, message: impl Into<String>) -> Reported {
        self.report(Fault::new(code, at, message))
    }

    pub fn report(&mut self, mut fault: Fault) -> Reported {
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
        // A module's body gives the same fault at each call.
        let is_new = !self.faults.iter().any(|known| known.at == fault.at && known.message == fault.message);
        if is_new && !self.stopped {
            self.stopped = fault.code == Code::Limit || self.faults.len() + 1 == MOST_FAULTS;
            self.faults.push(fault);
        }
        Reported
    }

    /// Whether more faults would go unreported, so that wording them is wasted work.
    pub fn has_stopped(&self) -> bool {
        self.stopped
    }

    pub fn note(&mut self, kind: EventKind, at: Offset, message: String) {
        self.log.push(Event::new(kind, message, self.position(at)));
    }

    /// Says that the program builds, but probably does not mean what it says.
    pub fn warn(&mut self, at: Offset, message: String) {
        if !self.warned.insert((at, message.clone())) {
            return;
        }
        if self.options.deny_warnings {
            self.fail(Code::Warning, at, message);
        } else if self.sources.is_main(at) || &**self.sources.name(at) == library::STANDARD_NAME {
            self.note(EventKind::Warning, at, message);
        } else {
            let (file, position) = (self.sources.name(at), self.sources.position(at));
            self.note(EventKind::Warning, at, format!("in {file}:{position}: {message}"));
        }
    }

    /// An error if `refused`, and otherwise a warning.
    pub fn refuse_or_warn(&mut self, refused: bool, at: Offset, message: String) -> Lowered<()> {
        if refused {
            return Err(self.fail(Code::Strict, at, message));
        }
        self.warn(at, message);
        Ok(())
    }
}
