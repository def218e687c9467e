//! Bindings: the order they are checked in, and their modifiers.

use std::ops::Range;

use super::checker::{Checked, Checker, Context, Reported};
use super::scope::{Definition, Env, ScopeKind, Slot, State};
use super::typed::{Form, Reach, Typed};
use super::{Initializer, InputRole, TermKind};
use crate::diagnostic::Code;
use crate::nodes::Carries;
use crate::syntax::ast::{Binding, ExprKind, Modifiers, Word};
use crate::value::{PortType, Value};

enum Visit {
    Enter(usize),
    Leave(usize),
}

impl<'a> Checker<'a> {
    /// Checks every slot of a scope. What a slot mentions goes before it, so a chain of later bindings, however long,
    /// does not deepen the stack.
    pub fn check_slots(&mut self, scope: usize) -> Checked<()> {
        self.check_some_slots(scope, 0..self.scopes[scope].slots.len())
    }

    pub fn check_some_slots(&mut self, scope: usize, slots: Range<usize>) -> Checked<()> {
        let mut visits: Vec<_> = slots.rev().map(Visit::Enter).collect();
        let mut outcome = Ok(());
        while let Some(visit) = visits.pop() {
            match visit {
                Visit::Enter(slot) => self.queue(scope, slot, &mut visits),
                Visit::Leave(slot) => outcome = self.slot_values(scope, slot).and(outcome),
            }
        }
        outcome
    }

    fn queue(&mut self, scope: usize, slot: usize, visits: &mut Vec<Visit>) {
        let Slot { definition, state: state @ State::Waiting, .. } = &mut self.scopes[scope].slots[slot] else {
            return;
        };
        *state = State::Queued;
        visits.push(Visit::Leave(slot));
        let (definition, env, scope) = (*definition, Env::of(scope), &self.scopes[scope]);
        self.for_each_read_of(definition, env, |read| {
            if let ExprKind::Name(name) | ExprKind::Path(name) = read.kind {
                let waiting =
                    scope.slot_read_by(name).filter(|&slot| matches!(scope.slots[slot].state, State::Waiting));
                visits.extend(waiting.map(Visit::Enter));
            }
        });
    }

    /// The value of one target of a slot, for a read of `name`.
    pub fn bound_value(&mut self, scope: usize, (slot, index): (usize, usize), name: Word<'a>) -> Checked<Typed<'a>> {
        let values = match self.scopes[scope].slots[slot].state {
            State::Done(values) => values,
            State::Checking => Err(self.circle(self.qualified(scope, name))),
            // A queued slot leads here, so at the limit the circle is merely too long to walk round.
            State::Queued if self.is_at_depth_limit() => Err(self.circle(name)),
            _ => self.deeper(name.at, |checker| checker.slot_values(scope, slot)),
        };
        Ok(values?[index])
    }

    pub fn circle(&mut self, name: Word<'a>) -> Reported {
        const LONGEST_NAMED: usize = 12;
        let start = self.unfinished.iter().rposition(|&unfinished| unfinished == name.text);
        let way = match start.map(|start| &self.unfinished[start..]) {
            Some(names) if names.len() <= LONGEST_NAMED => format!(": {} -> {}", names.join(" -> "), name.text),
            _ => " through other bindings".into(),
        };
        self.fail(Code::Cycle, name.at, format!("`{}` depends on itself{way}", name.text))
    }

    fn slot_values(&mut self, scope: usize, slot: usize) -> Checked<&'a [Typed<'a>]> {
        let Slot { statement, definition, state, .. } = self.scopes[scope].slots[slot];
        if let State::Done(values) = state {
            return values;
        }
        // Each row of a table has a scope of its own, so a circle can lead through several.
        let name = self.qualified(scope, definition.targets()[0]);
        if matches!(self.scopes[scope].kind, ScopeKind::Row { .. }) && self.unfinished.contains(&name.text) {
            return Err(self.circle(name));
        }
        let context = self.context_of(scope, definition, name);
        let outer_context = std::mem::replace(&mut self.context, context);
        let outer_statement = std::mem::replace(&mut self.scopes[scope].statement, statement);
        self.scopes[scope].slots[slot].state = State::Checking;
        self.unfinished.push(name.text);
        let values = match definition {
            Definition::Binding(binding) if binding.targets.len() > 1 => self.tuple(binding, Env::of(scope)),
            Definition::Binding(binding) => self.binding(scope, slot, binding).map(|value| self.named(&[value])),
            Definition::Tile(tile) => self.tile(scope, tile).map(|value| self.named(&[value])),
            Definition::Param(declaration, default) => {
                self.param(scope, *declaration, default).map(|value| self.named(&[value]))
            }
        };
        self.unfinished.pop();
        self.scopes[scope].slots[slot].state = State::Done(values);
        (self.context, self.scopes[scope].statement) = (outer_context, outer_statement);
        values
    }

    /// A column's name with its table's.
    fn qualified(&self, scope: usize, name: Word<'a>) -> Word<'a> {
        let ScopeKind::Row { table, .. } = self.scopes[scope].kind else { return name };
        Word { text: self.arena.alloc_str(&format!("{}.{}", self.tables.name(table), name.text)), ..name }
    }

    fn context_of(&self, scope: usize, definition: Definition<'a>, name: Word<'a>) -> Context {
        let scope = &self.scopes[scope];
        let binding = match definition.targets() {
            // A module's locals are part of the binding that calls it.
            _ if scope.is_module() => return scope.context.clone(),
            [_] => name.text.into(),
            targets => targets.iter().map(|target| target.text).collect::<Vec<_>>().join(", ").into(),
        };
        Context { binding, ..scope.context }
    }

    fn named(&mut self, values: &[Typed<'a>]) -> &'a [Typed<'a>] {
        for value in values {
            self.program[value.term].is_named = true;
        }
        self.arena.alloc_slice_fill_iter(values.iter().map(|value| value.bound()))
    }

    fn binding(&mut self, scope: usize, slot: usize, binding: &'a Binding<'a>) -> Checked<Typed<'a>> {
        match binding.modifiers {
            Modifiers { shared: true, .. } => self.shared(scope, slot, binding),
            Modifiers { constant: true, .. } => self.constant_binding(scope, slot, binding),
            Modifiers { volatile: true, .. } => self.volatile(scope, binding),
            _ => match self.whole_value(binding, scope)? {
                Typed { form: Form::Negative(_), .. } if self.options.strict => {
                    let message = "a strict build does not turn a negated integer into a float";
                    Err(self.refuse(Code::Strict, binding.value.at, message, "write it with a point, or add `as i64`"))
                }
                value => Ok(value),
            },
        }
    }

    fn tuple(&mut self, binding: &'a Binding<'a>, env: Env<'a>) -> Checked<&'a [Typed<'a>]> {
        let ExprKind::Call(text, arguments) = binding.value.kind else {
            let message = format!("expected a call with {} results, found one value", binding.targets.len());
            return Err(self.refuse(Code::Arguments, binding.value.at, message, "bind each name by itself"));
        };
        let values = self.call(Word { text, at: binding.value.at }, arguments, env, binding.targets.len())?;
        Ok(self.named(values))
    }

    fn whole_value(&mut self, binding: &'a Binding<'a>, scope: usize) -> Checked<Typed<'a>> {
        let env = Env::of(scope);
        match binding.value.kind {
            ExprKind::Producer(header) => self.producer(header, env),
            ExprKind::Name(_) | ExprKind::Path(_) => {
                let value = self.expression(binding.value, env)?;
                Ok(if value.port == PortType::U64 { value } else { Typed { earlier_types: 0, ..value } })
            }
            _ => self.expression(binding.value, env),
        }
    }

    fn volatile(&mut self, scope: usize, binding: &'a Binding<'a>) -> Checked<Typed<'a>> {
        let mut value = self.whole_value(binding, scope)?;
        let term = &self.program[value.term];
        if term.is_named || !matches!(term.kind, TermKind::Call { .. } | TermKind::Choice | TermKind::Tile(_)) {
            value.term = self.apply("identity", &[value.stored()], binding.value.at)?.term;
        }
        value.form = if value.form == Form::List { Form::Plain } else { value.form };
        let term = &mut self.program[value.term];
        term.volatile = true;
        if term.reach.is_constant() {
            // Nothing may be concluded at build from its value.
            term.carries = Carries::unknown(term.port);
        }
        term.reach |= Reach { volatile: true, ..Reach::UNKNOWN };
        self.marked.push(value.term);
        Ok(value)
    }

    fn constant_binding(&mut self, scope: usize, slot: usize, binding: &'a Binding<'a>) -> Checked<Typed<'a>> {
        let value = self.whole_value(binding, scope)?;
        if self.reach(value).is_constant() {
            return Ok(value);
        }
        if self.scopes[scope].is_module() {
            // No const could hold what changes with the row, so there the word has never changed a value.
            if self.reach(value).coordinate && !self.reach(value).volatile {
                return Ok(value);
            }
            let name = binding.targets[0];
            let message = format!("a module cannot capture the const `{}`, whose value can change", name.text);
            let hint = "move it out of the module and pass it in, or drop `const`";
            return Err(self.refuse(Code::Misplaced, name.at, message, hint));
        }
        self.marked.push(value.term);
        self.initialized_input(scope, slot, binding, value)
    }

    fn shared(&mut self, scope: usize, slot: usize, binding: &'a Binding<'a>) -> Checked<Typed<'a>> {
        let name = binding.targets[0];
        let mut start = self.whole_value(binding, scope)?;
        let is_written = match binding.value.kind {
            ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Text(_) => true,
            ExprKind::Name(word) => !self.is_bound(word, Env::of(scope)),
            _ => false,
        };
        if let Some(logical) = binding.declared.and_then(|declared| declared.logical).or(start.logical) {
            let message = format!("a shared binding cannot be of type {logical}, since its cell takes any `i64`");
            return Err(self.refuse(
                Code::Type,
                name.at,
                message,
                "share its text or an integer, or make it an `extern`",
            ));
        }
        if let Some(declared) =
            binding.declared.map(|declared| declared.port).filter(|&declared| declared != start.port)
        {
            let Some(fitted) = self.fitted_literal(start, declared, binding.value.at)? else {
                let message = format!("expected a start of type {declared} for `{}`, found {}", name.text, start.port);
                return Err(self.fail(Code::Type, binding.value.at, message));
            };
            start = fitted;
        }
        match self.literal(start).filter(|_| is_written) {
            Some(default) => {
                let (default, statement) = (default.clone(), self.scopes[scope].statement);
                Ok(self.add_input(name, Carries::unknown(start.port), InputRole::Shared, statement, default))
            }
            None => self.initialized_input(scope, slot, binding, start),
        }
    }

    /// The input that initialization writes `value` to: a captured const's slot, or a shared binding's cell.
    fn initialized_input(
        &mut self,
        scope: usize,
        slot: usize,
        binding: &Binding<'a>,
        value: Typed<'a>,
    ) -> Checked<Typed<'a>> {
        let (name, is_shared, reach) = (binding.targets[0], binding.modifiers.shared, self.reach(value));
        if reach.coordinate {
            let what = if is_shared { "the start of the shared binding" } else { "the const" };
            let message = format!("{what} `{}` is computed once, but depends on a coordinate", name.text);
            let hint = "read an extern instead, or make this a plain binding";
            return Err(self.refuse(Code::ReadsCoordinate, name.at, message, hint));
        }
        let slot_name = Word { text: self.arena.alloc_str(&format!("__const_{}", name.text)), ..name };
        let (names, output_name) = (&self.scopes[scope].names, format!("__init_{}", name.text));
        if let Some(taken) = [slot_name.text, &output_name].into_iter().find(|name| names.contains_key(name)) {
            return Err(self.fail(Code::Duplicate, name.at, format!("`{}` needs the name `{taken}`", name.text)));
        }
        let has_fallback = reach.input && names[name.text].given.is_none();
        let (statement, round) = (self.scopes[scope].statement, reach.round + 1);
        self.scopes[scope].slots[slot].initial = Some(value.term);

        // A const holds what its value did, a hash for one; a cell holds whatever is written to it.
        let carries = if is_shared { Carries::unknown(value.port) } else { self.carries(value) };
        let fallback =
            has_fallback.then(|| self.add_input(name, carries, InputRole::Fallback, statement, Value::None).term);
        let (input_name, role) = if is_shared { (name, InputRole::Shared) } else { (slot_name, InputRole::ConstSlot) };
        let input = self.add_input(input_name, carries, role, statement, Value::None);
        let input = self.input_standing_for(input, value.logical);
        let feeds: Vec<_> = fallback.into_iter().chain([value.term]).collect();
        let term = &mut self.program[input.term];
        (term.operands, term.reach.round) = (self.arena.alloc_slice_copy(&feeds), round);
        let (name, order) = (name.text.into(), (round, is_shared, statement));
        self.block().initializers.push(Initializer { name, value: value.term, input: input.term, fallback, order });
        Ok(input)
    }
}
