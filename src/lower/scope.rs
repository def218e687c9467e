//! Scopes, and what a name means in one.

use rustc_hash::FxHashMap;

use super::frame::Rank;
use super::lowerer::{Lowered, Lowerer, Reported};
use super::module::Parameter;
use super::operand::{Form, Operand};
use crate::diagnostic::{Code, Fault};
use crate::ir::Wire;
use crate::syntax::ast::{Binding, Expr, ExprKind, Statement, Tile, Word};
use crate::value::Value;

/// The names of a block, or of one expansion of a module.
pub(super) struct Scope<'a> {
    pub kind: ScopeKind<'a>,
    pub names: FxHashMap<&'a str, Meaning>,
    pub slots: Vec<Slot<'a>>,
    pub parameters: Vec<Parameter<'a>>,
    /// The statement being lowered, which decides what counts as earlier and later.
    pub statement: u32,
    /// Where the operations of its bindings go.
    pub region: usize,
    pub pragmas: Pragmas,
}

#[derive(Clone, Copy)]
pub(super) enum ScopeKind<'a> {
    Block { frame: usize },
    Module { name: &'a str, caller: usize },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pragmas {
    pub strict_values: bool,
    pub strict_names: bool,
}

/// A name may stand for both an input or parameter, which every read gets, and a binding, which is the output.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    pub given: Option<Given>,
    /// A slot, and the place among its targets.
    pub bound: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) enum Given {
    /// An input, and the first statement that may read it.
    Input(Operand, u32),
    /// The slot of a `shared` binding.
    Shared(usize),
    Parameter(usize),
}

/// A statement that binds names.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub statement: u32,
    pub definition: Definition<'a>,
    pub state: State<'a>,
    /// What initialization pulls for a captured const or a computed start.
    pub initial: Option<Wire>,
}

#[derive(Clone, Copy)]
pub(super) enum Definition<'a> {
    Binding(&'a Binding<'a>),
    Tile(&'a Tile<'a>),
}

#[derive(Clone, Copy)]
pub(super) enum State<'a> {
    Waiting,
    /// What it reads is being lowered first.
    Queued,
    Lowering,
    Done(Lowered<&'a [Operand]>),
}

/// Where the names of an expression are looked up.
#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    pub scope: usize,
    pub elements: Option<&'a Element<'a>>,
}

/// An element of a tile's projection, which hides other names.
pub(super) struct Element<'a> {
    pub name: &'a str,
    pub value: Operand,
    pub outer: Option<&'a Element<'a>>,
}

impl<'a> Env<'a> {
    pub fn of(scope: usize) -> Self {
        Self { scope, elements: None }
    }

    fn elements(self) -> impl Iterator<Item = &'a Element<'a>> {
        std::iter::successors(self.elements, |element| element.outer)
    }

    pub fn element(self, name: &str) -> Option<Operand> {
        self.elements().find(|element| element.name == name).map(|element| element.value)
    }
}

impl<'a> Definition<'a> {
    pub fn of(statement: &Statement<'a>) -> Option<Self> {
        match *statement {
            Statement::Binding(binding) => Some(Self::Binding(binding)),
            Statement::Tile(tile) => Some(Self::Tile(tile)),
            _ => None,
        }
    }

    pub fn targets(self) -> &'a [Word<'a>] {
        match self {
            Self::Binding(binding) => binding.targets,
            Self::Tile(tile) => std::slice::from_ref(&tile.name),
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(kind: ScopeKind<'a>, region: usize, pragmas: Pragmas, statements: usize) -> Self {
        let names = FxHashMap::with_capacity_and_hasher(statements + 4, Default::default());
        Self {
            kind,
            names,
            slots: Vec::with_capacity(statements),
            parameters: Vec::new(),
            statement: 0,
            region,
            pragmas,
        }
    }

    pub fn is_block(&self) -> bool {
        matches!(self.kind, ScopeKind::Block { .. })
    }

    /// The slot that a read of `name` gets its value from, if it is one.
    pub fn slot_read_by(&self, name: &str) -> Option<usize> {
        match self.names.get(name)? {
            Meaning { given: Some(Given::Shared(slot)), .. } | Meaning { given: None, bound: Some((slot, _)) } => {
                Some(*slot)
            }
            _ => None,
        }
    }
}

impl<'a> Lowerer<'a> {
    /// The scope of the block being lowered.
    pub fn block_env(&self) -> Env<'a> {
        Env::of(self.frames.last().map_or(0, |frame| frame.scope))
    }

    /// The scope itself and, for a block, the blocks around it.
    pub fn visible_scopes(&self, scope: usize) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(scope), |&scope| self.enclosing_block(scope)).map(|scope| &self.scopes[scope])
    }

    fn enclosing_block(&self, scope: usize) -> Option<usize> {
        let ScopeKind::Block { frame } = self.scopes[scope].kind else { return None };
        Some(self.frames[frame.checked_sub(1)?].scope)
    }

    pub fn is_bound(&self, name: &str, env: Env<'a>) -> bool {
        env.element(name).is_some() || self.visible_scopes(env.scope).any(|scope| scope.names.contains_key(name))
    }

    /// What an expression stands for once parameters are replaced by their arguments.
    pub fn substituted(&self, mut expression: &'a Expr<'a>, mut env: Env<'a>) -> (&'a Expr<'a>, Env<'a>) {
        while let ExprKind::Name(name) = expression.kind
            && let scope = &self.scopes[env.scope]
            && !scope.is_block()
            && env.element(name).is_none()
            && let Some(Meaning { given: Some(Given::Parameter(index)), .. }) = scope.names.get(name)
        {
            (expression, env) = (scope.parameters[*index].argument, scope.parameters[*index].env);
        }
        (expression, env)
    }

    /// Makes `name` stand for an input or a parameter.
    pub fn give(&mut self, scope: usize, name: Word<'a>, given: Given) -> Lowered<()> {
        let meaning = self.scopes[scope].names.entry(name.text).or_default();
        if meaning.given.is_some() {
            let kind = if matches!(given, Given::Parameter(_)) { "a parameter" } else { "an input" };
            return Err(self.fail(Code::Duplicate, name.at, format!("`{}` is already the name of {kind}", name.text)));
        }
        meaning.given = Some(given);
        Ok(())
    }

    /// Makes room for a binding or tile, and binds its names.
    pub fn add_slot(&mut self, scope: usize, statement: u32, definition: Definition<'a>) {
        let slot = self.scopes[scope].slots.len();
        self.scopes[scope].slots.push(Slot { statement, definition, state: State::Waiting, initial: None });
        if matches!(definition, Definition::Binding(binding) if self.is_cell(scope, binding)) {
            if self.give(scope, definition.targets()[0], Given::Shared(slot)).is_err() {
                self.scopes[scope].slots[slot].state = State::Done(Err(Reported));
            }
            return;
        }
        for (index, target) in definition.targets().iter().enumerate() {
            let meaning = self.scopes[scope].names.entry(target.text).or_default();
            let (first, first_index) = *meaning.bound.get_or_insert((slot, index));
            if (first, first_index) != (slot, index) {
                let first = self.sources.position(self.scopes[scope].slots[first].definition.targets()[first_index].at);
                let fault = Fault::new(Code::Duplicate, target.at, format!("`{}` is bound twice", target.text));
                self.report(fault.hint(format!("it is first bound at {first}; a name is bound once")));
            }
        }
    }

    /// Whether the binding declares an input that lives in a cell.
    pub fn is_cell(&self, scope: usize, binding: &Binding) -> bool {
        binding.modifiers.shared && !binding.modifiers.volatile && self.scopes[scope].is_block()
    }

    pub fn read(&mut self, name: Word<'a>, env: Env<'a>) -> Lowered<Operand> {
        let value = match self.find(name, env) {
            Some(value) => value,
            None => Err(self.unknown_name(name, env)),
        };
        self.newest_step = None;
        value
    }

    /// The value of a name, unless nothing binds it.
    pub fn find(&mut self, name: Word<'a>, env: Env<'a>) -> Option<Lowered<Operand>> {
        if let Some(value) = env.element(name.text) {
            return Some(Ok(value));
        }
        let scope = &self.scopes[env.scope];
        let is_later = |slot: usize| scope.slots[slot].statement > scope.statement;
        let Some(&Meaning { given, bound }) = scope.names.get(name.text) else { return self.cascade(name, env.scope) };
        Some(match (given, bound) {
            (Some(Given::Input(value, first)), _) if scope.statement >= first => Ok(value),
            (Some(Given::Shared(slot)), _) if !is_later(slot) => self.bound_value(env.scope, (slot, 0), name),
            (Some(Given::Input(..) | Given::Shared(_)), _) => Err(self.read_too_early(name)),
            (Some(Given::Parameter(index)), _) => self.read_parameter(env.scope, index, name.at),
            (None, bound) => {
                let form = if is_later(bound?.0) { Form::LaterName } else { Form::Plain };
                self.bound_value(env.scope, bound?, name).map(|value| Operand { form, ..value })
            }
        })
    }

    /// Brings a wire of an enclosing block into this one, as an extern of each block on the way.
    fn cascade(&mut self, name: Word<'a>, scope: usize) -> Option<Lowered<Operand>> {
        let ScopeKind::Block { frame: last } = self.scopes[scope].kind else { return None };
        let binds = |frame: &usize| self.scopes[self.frames[*frame].scope].names.contains_key(name.text);
        let first = (0..last).rfind(binds)?;
        let Ok(mut value) = self.find(name, Env::of(self.frames[first].scope))? else { return Some(Err(Reported)) };
        for frame in &mut self.frames[first + 1..=last] {
            let input = frame.add_input(name.text, value.port, Rank::Cascaded(value.wire), Value::None, None);
            value = Operand { carries: value.carries, ..input };
            self.scopes[frame.scope]
                .names
                .insert(name.text, Meaning { given: Some(Given::Input(value, 0)), bound: None });
        }
        Some(self.spend(last - first, name.at).map(|()| value))
    }

    fn read_too_early(&mut self, name: Word<'a>) -> Reported {
        let fault = Fault::new(Code::UnknownName, name.at, format!("`{}` is read before it is declared", name.text));
        self.report(fault.hint("move its `extern` or `shared` statement above this one"))
    }

    fn unknown_name(&mut self, name: Word<'a>, env: Env<'a>) -> Reported {
        if self.has_stopped() {
            return Reported;
        }
        let text = name.text;
        let fault = Fault::new(Code::UnknownName, name.at, format!("expected a bound name, found `{text}`"));
        let in_module = !self.scopes[env.scope].is_block();
        let fault = if matches!(text, "true" | "false") {
            fault.hint("`true` and `false` are only defaults; in an expression write `1`, `0` or `const_bool(1)`")
        } else if in_module && self.is_bound(text, self.block_env()) {
            fault.hint("a module sees only its parameters and its own bindings; pass this as an argument")
        } else if self.is_bound(&format!("{text}__ordinal"), self.block_env()) {
            fault.hint(format!("a cursor is read through its fields, such as `{text}.ordinal`"))
        } else {
            let names = self.visible_scopes(env.scope).flat_map(|scope| scope.names.keys().copied());
            fault.suggest(text, names.chain(env.elements().map(|element| element.name)))
        };
        self.report(fault)
    }
}
