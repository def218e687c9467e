//! Scopes, and what a name means in one.

use super::checker::{Checked, Checker, Context, Reported};
use super::draw::Places;
use super::library::FileId;
use super::table::TableId;
use super::typed::{Form, Reach, Typed};
use super::{BlockId, InputRole, TermId};
use crate::diagnostic::{Code, Fault};
use crate::ir::HAS_TABLES;
use crate::map::Map;
use crate::syntax::ast::{Binding, Declaration, Expr, Module, Statement, Tile, Word};
use crate::value::Value;

/// The names of a block, or of one call of a module.
pub(super) struct Scope<'a> {
    pub kind: ScopeKind<'a>,
    /// The block that its terms belong to.
    pub block: BlockId,
    /// How the terms of its bindings are marked, and where they go.
    pub context: Context,
    pub names: Map<&'a str, Meaning<'a>>,
    pub slots: Vec<Slot<'a>>,
    pub modules: Map<&'a str, &'a Module<'a>>,
    /// The statement being checked, which decides what is declared so far.
    pub statement: u32,
    pub places: Places<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum ScopeKind<'a> {
    Root,
    /// A `for` body, which reads the names of the scope `outer` too.
    Body {
        outer: usize,
    },
    /// A comprehension's expressions, which call the modules of the scope `outer`.
    Formula {
        outer: usize,
    },
    Module {
        module: &'a Module<'a>,
        home: Home,
        caller: usize,
        /// Which of its statement's calls of that module this is.
        place: u32,
    },
    /// The block of a table or of a fold. It has no names of its own.
    Rows,
    /// One row of a table. `parent` is the scope of the row that it is in.
    Row {
        table: TableId,
        number: Typed<'a>,
        parent: Option<usize>,
    },
    /// The count of a table's rows.
    Count {
        table: TableId,
        parent: Option<usize>,
    },
    /// A copy of the program's bindings, for a block that cannot read them where they are.
    Outer,
}

/// Where a module is defined, which is where its body finds the modules that it calls.
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// Its calls mean what they would in the block that calls it.
    Program,
    File(FileId),
    Standard,
}

/// A name may stand for both an input or parameter and a binding, if only that binding reads it.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning<'a> {
    pub given: Option<Given<'a>>,
    /// A slot, and the place among its targets.
    pub bound: Option<(usize, usize)>,
    pub is_read: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    /// An input, and the first statement that may read it.
    Input(Typed<'a>, u32),
    /// The slot of a `shared` binding.
    Shared(usize),
    Parameter(Typed<'a>),
}

/// A statement that binds names.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub statement: u32,
    pub definition: Definition<'a>,
    pub state: State<'a>,
    /// What initialization pulls for a captured const or a computed start.
    pub initial: Option<TermId>,
}

#[derive(Clone, Copy)]
pub(super) enum Definition<'a> {
    Binding(&'a Binding<'a>),
    Tile(&'a Tile<'a>),
    Param(&'a Declaration<'a>, Option<&'a Expr<'a>>),
}

#[derive(Clone, Copy)]
pub(super) enum State<'a> {
    Waiting,
    /// What it reads is being checked first.
    Queued,
    Checking,
    Done(Checked<&'a [Typed<'a>]>),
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
    pub value: Typed<'a>,
    pub outer: Option<&'a Element<'a>>,
}

impl<'a> Env<'a> {
    pub fn of(scope: usize) -> Self {
        Self { scope, elements: None }
    }

    fn elements(self) -> impl Iterator<Item = &'a Element<'a>> {
        std::iter::successors(self.elements, |element| element.outer)
    }

    pub fn element(self, name: &str) -> Option<Typed<'a>> {
        self.elements().find(|element| element.name == name).map(|element| element.value)
    }
}

impl<'a> Definition<'a> {
    pub fn of(statement: &'a Statement<'a>) -> Option<Self> {
        match statement {
            Statement::Binding(binding) => Some(Self::Binding(binding)),
            Statement::Tile(tile) => Some(Self::Tile(tile)),
            Statement::Param { declaration, default } => Some(Self::Param(declaration, *default)),
            _ => None,
        }
    }

    pub fn targets(self) -> &'a [Word<'a>] {
        match self {
            Self::Binding(binding) => binding.targets,
            Self::Tile(Tile { name, .. }) | Self::Param(Declaration { name, .. }, _) => std::slice::from_ref(name),
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(kind: ScopeKind<'a>, block: BlockId, context: Context, statements: usize) -> Self {
        let names = Map::with_capacity(statements + 4);
        Self {
            kind,
            block,
            context,
            names,
            slots: Vec::with_capacity(statements),
            modules: Map::default(),
            statement: 0,
            places: Places::default(),
        }
    }

    pub fn is_module(&self) -> bool {
        matches!(self.kind, ScopeKind::Module { .. })
    }

    /// The first name that the statement being checked binds. One that binds none is a header.
    pub fn statement_name(&self) -> &'a str {
        let slot = self.slots.binary_search_by_key(&self.statement, |slot| slot.statement);
        let header = if matches!(self.kind, ScopeKind::Count { .. }) { "rows" } else { "for" };
        slot.map_or(header, |slot| self.slots[slot].definition.targets()[0].text)
    }

    /// The slot that a read of `name` gets its value from, if it is one.
    pub fn slot_read_by(&self, name: &str) -> Option<usize> {
        match self.names.get(name)? {
            Meaning { given: Some(Given::Shared(slot)), .. } | Meaning { given: None, bound: Some((slot, _)), .. } => {
                Some(*slot)
            }
            _ => None,
        }
    }
}

impl<'a> Checker<'a> {
    /// The scope of the block being checked.
    pub fn block_env(&self) -> Env<'a> {
        Env::of(self.context.block_scope)
    }

    /// The scope itself and, for a body, the blocks around it.
    pub fn visible_scopes(&self, scope: usize) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(&self.scopes[scope]), |scope| match scope.kind {
            ScopeKind::Body { outer } => Some(&self.scopes[outer]),
            ScopeKind::Row { parent, .. } | ScopeKind::Count { parent, .. } => Some(&self.scopes[parent.unwrap_or(0)]),
            ScopeKind::Outer => Some(&self.scopes[0]),
            _ => None,
        })
    }

    pub fn is_bound(&self, name: &str, env: Env<'a>) -> bool {
        env.element(name).is_some() || self.visible_scopes(env.scope).any(|scope| scope.names.contains_key(name))
    }

    pub fn is_param(&self, name: &str, env: Env<'a>) -> bool {
        let scope = self.visible_scopes(env.scope).find(|scope| scope.names.contains_key(name));
        let definition = scope.and_then(|scope| Some(scope.slots[scope.slot_read_by(name)?].definition));
        env.element(name).is_none() && matches!(definition, Some(Definition::Param(..)))
    }

    /// Makes `name` stand for an input or a parameter.
    pub fn give(&mut self, scope: usize, name: Word<'a>, given: Given<'a>) -> Checked<()> {
        let meaning = self.scopes[scope].names.get_or_insert_with(name.text, Default::default);
        if meaning.given.is_some() {
            let kind = if matches!(given, Given::Parameter(_)) { "a parameter" } else { "an input" };
            return Err(self.fail(Code::Duplicate, name.at, format!("`{}` is already the name of {kind}", name.text)));
        }
        meaning.given = Some(given);
        Ok(())
    }

    /// Makes room for a binding, a tile or a param, and binds its names.
    pub fn add_slot(&mut self, scope: usize, statement: u32, definition: Definition<'a>) {
        if let Definition::Binding(Binding { is_key: true, targets, .. }) = definition
            && !matches!(self.scopes[scope].kind, ScopeKind::Row { .. })
        {
            self.refuse(Code::Misplaced, targets[0].at, "expected a `key` only in a table", "drop the word `key`");
        }
        let slot = self.scopes[scope].slots.len();
        self.scopes[scope].slots.push(Slot { statement, definition, state: State::Waiting, initial: None });
        if matches!(definition, Definition::Binding(binding) if binding.modifiers.shared) {
            if self.give(scope, definition.targets()[0], Given::Shared(slot)).is_err() {
                self.scopes[scope].slots[slot].state = State::Done(Err(Reported));
            }
            return;
        }
        for (index, target) in definition.targets().iter().enumerate() {
            let meaning = self.scopes[scope].names.get_or_insert_with(target.text, Default::default);
            let (first, first_index) = *meaning.bound.get_or_insert((slot, index));
            if (first, first_index) != (slot, index) {
                let first = self.sources.position(self.scopes[scope].slots[first].definition.targets()[first_index].at);
                let hint = format!("it is first bound at {first}; a name is bound once");
                self.refuse(Code::Duplicate, target.at, format!("`{}` is bound twice", target.text), hint);
            }
        }
    }

    pub fn read(&mut self, name: Word<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        match (self.find(name, env), name.text) {
            (Some(value), _) => value,
            (None, "true" | "false") => self.constant(Value::Bool(name.text == "true"), name.at),
            (None, "none") => Ok(self.constant(Value::None, name.at)?.in_form(Form::None)),
            (None, _) => Err(self.unknown_name(name, env)),
        }
    }

    /// The value of a name, unless nothing binds it.
    pub fn find(&mut self, name: Word<'a>, env: Env<'a>) -> Option<Checked<Typed<'a>>> {
        if let Some(value) = env.element(name.text) {
            return Some(Ok(value));
        }
        let scope = &mut self.scopes[env.scope];
        let Some(meaning) = scope.names.get_mut(name.text) else {
            return match scope.kind {
                ScopeKind::Row { .. } | ScopeKind::Count { .. } | ScopeKind::Outer if HAS_TABLES => {
                    self.find_around_table(name, env.scope)
                }
                _ => self.cascade(name, env.scope),
            };
        };
        meaning.is_read = true;
        let (Meaning { given, bound, .. }, reader) = (*meaning, scope.statement);
        Some(match (given, bound) {
            (Some(_), Some((slot, index))) if scope.slots[slot].statement != reader => {
                let binding = scope.slots[slot].definition.targets()[index];
                Err(self.ambiguous_read(name, binding, env))
            }
            (Some(Given::Parameter(value)), _) => Ok(value),
            (Some(Given::Input(value, first)), _) if reader >= first => Ok(value),
            (Some(Given::Shared(slot)), _) if reader >= scope.slots[slot].statement => {
                self.bound_value(env.scope, (slot, 0), name)
            }
            (Some(Given::Input(..) | Given::Shared(_)), _) => Err(self.read_too_early(name)),
            (None, bound) => self.bound_value(env.scope, bound?, name),
        })
    }

    /// Brings a name of an enclosing block into a body, as an input of each block on the way.
    fn cascade(&mut self, name: Word<'a>, scope: usize) -> Option<Checked<Typed<'a>>> {
        let (mut outer, mut bodies) = (scope, Vec::new());
        while !self.scopes[outer].names.contains_key(name.text) {
            let ScopeKind::Body { outer: next } = self.scopes[outer].kind else { return None };
            bodies.push(outer);
            outer = next;
        }
        let Ok(mut value) = self.find(name, Env::of(outer))? else { return Some(Err(Reported)) };
        if let Some(literal) = self.literal(value).filter(|_| self.is_param(name.text, Env::of(outer))) {
            return Some(
                self.constant_of(value.port, literal.clone(), name.at).map(|copy| copy.standing_for(value.logical)),
            );
        }
        for &body in bodies.iter().rev() {
            value = self.within(self.scopes[body].context.clone(), |checker| checker.cascaded_input(name, value));
            _ = self.give(body, name, Given::Input(value, 0));
        }
        Some(self.spend(bodies.len(), name.at).map(|()| value))
    }

    /// An input of the current block that takes a value of the block around it.
    pub fn cascaded_input(&mut self, name: Word<'a>, outer: Typed<'a>) -> Typed<'a> {
        let unknown = self.reach(outer).unknown;
        let input = self.add_input(name, self.carries(outer), InputRole::Cascaded, 0, Value::None);
        let term = &mut self.program[input.term];
        (term.operands, term.reach) = (self.arena.alloc([outer.term]), Reach { unknown, ..Reach::INPUT });
        term.position = None;
        self.input_standing_for(Typed { term: input.term, earlier_types: 0, ..outer }, outer.logical)
    }

    fn ambiguous_read(&mut self, name: Word<'a>, binding: Word<'a>, env: Env<'a>) -> Reported {
        let given = if self.scopes[env.scope].is_module() { "parameter" } else { "input" };
        let place = self.sources.position(binding.at);
        let message = format!("`{}` could be the {given} of that name, or the binding at {place}", name.text);
        self.refuse(Code::Duplicate, name.at, message, "rename the binding")
    }

    fn read_too_early(&mut self, name: Word<'a>) -> Reported {
        let message = format!("`{}` is read before it is declared", name.text);
        self.refuse(Code::UnknownName, name.at, message, "move its `extern` or `shared` statement above this one")
    }

    fn unknown_name(&mut self, name: Word<'a>, env: Env<'a>) -> Reported {
        if self.has_stopped() {
            return Reported;
        }
        let text = name.text;
        let fault = Fault::new(Code::UnknownName, name.at, format!("expected a bound name, found `{text}`"));
        let fault = if self.scopes[env.scope].is_module() && self.is_bound(text, self.block_env()) {
            fault.hint("a module sees only its parameters and its own bindings; pass this as an argument")
        } else if self.tables.has(text) {
            fault.hint(format!("a table is read as `{text}[n].COLUMN`, and `rows({text})` counts its rows"))
        } else if self.is_bound(&format!("{text}__ordinal"), self.block_env()) {
            fault.hint(format!("a cursor is read through its fields, such as `{text}.ordinal`"))
        } else {
            let names = self.visible_scopes(env.scope).flat_map(|scope| scope.names.keys().copied());
            fault.suggest(text, names.chain(env.elements().map(|element| element.name)))
        };
        self.report(fault)
    }
}
