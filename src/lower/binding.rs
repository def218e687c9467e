//! Bindings: the order they are lowered in, and their modifiers.

use super::frame::{InitializerRank, Rank};
use super::lowerer::{Context, Lowered, Lowerer, Reported};
use super::operand::{Form, Operand, Reach};
use super::scope::{Definition, Env, Slot, State};
use crate::diagnostic::{Code, Fault};
use crate::ir::Name;
use crate::syntax::ast::{Binding, ExprKind, Word};
use crate::value::{PortType, Value};

enum Visit {
    Enter(usize),
    Leave(usize),
}

impl<'a> Lowerer<'a> {
    /// Lowers every slot of a scope. What a slot mentions goes before it, so a chain of later bindings, however long,
    /// does not deepen the stack.
    pub fn lower_slots(&mut self, scope: usize) -> Lowered<()> {
        let mut visits: Vec<_> = (0..self.scopes[scope].slots.len()).rev().map(Visit::Enter).collect();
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
        let (definition, scope) = (*definition, &self.scopes[scope]);
        self.for_each_read_of(definition, |read| {
            if let ExprKind::Name(name) | ExprKind::Path(name) = read.kind {
                let waiting =
                    scope.slot_read_by(name).filter(|&slot| matches!(scope.slots[slot].state, State::Waiting));
                visits.extend(waiting.map(Visit::Enter));
            }
        });
    }

    /// The value of one target of a slot, for a read of `name`.
    pub fn bound_value(&mut self, scope: usize, (slot, index): (usize, usize), name: Word<'a>) -> Lowered<Operand> {
        let values = match self.scopes[scope].slots[slot].state {
            State::Done(values) => values,
            State::Lowering => Err(self.circle(name)),
            // A queued slot leads here, so at the limit the circle is merely too long to walk round.
            State::Queued if self.is_at_depth_limit() => Err(self.circle(name)),
            _ => self.deeper(name.at, |lowerer| lowerer.slot_values(scope, slot)),
        };
        values?.get(index).copied().ok_or_else(|| {
            let message = format!("`{}` gets no value: only a call gives several results", name.text);
            self.fail(Code::UnknownName, name.at, message)
        })
    }

    fn circle(&mut self, name: Word<'a>) -> Reported {
        const LONGEST_NAMED: usize = 12;
        let start = self.unfinished.iter().rposition(|&unfinished| unfinished == name.text);
        let way = match start.map(|start| &self.unfinished[start..]) {
            Some(names) if names.len() <= LONGEST_NAMED => format!(": {} -> {}", names.join(" -> "), name.text),
            _ => " through other bindings".into(),
        };
        self.fail(Code::Cycle, name.at, format!("`{}` depends on itself{way}", name.text))
    }

    fn slot_values(&mut self, scope: usize, slot: usize) -> Lowered<&'a [Operand]> {
        let Slot { statement, definition, state, .. } = self.scopes[scope].slots[slot];
        if let State::Done(values) = state {
            return values;
        }
        let context = self.context_of(scope, definition);
        let outer_context = std::mem::replace(&mut self.context, context);
        let outer_statement = std::mem::replace(&mut self.scopes[scope].statement, statement);
        self.scopes[scope].slots[slot].state = State::Lowering;
        self.unfinished.push(definition.targets()[0].text);
        let values = match definition {
            Definition::Binding(binding) => self.binding(scope, slot, binding),
            Definition::Tile(tile) => self.tile(scope, tile).map(|value| self.settled(&[value])),
        };
        self.unfinished.pop();
        self.scopes[scope].slots[slot].state = State::Done(values);
        (self.context, self.scopes[scope].statement) = (outer_context, outer_statement);
        values
    }

    fn context_of(&self, scope: usize, definition: Definition<'a>) -> Context {
        let scope = &self.scopes[scope];
        let binding: Name = match definition.targets() {
            // A module's locals are part of the binding that calls it.
            _ if !scope.is_block() => self.context.binding.clone(),
            [target] => target.text.into(),
            targets => targets.iter().map(|target| target.text).collect::<Vec<_>>().join(", ").into(),
        };
        Context { region: scope.region, binding, strict_values: scope.pragmas.strict_values }
    }

    /// The values as their names give them: how they were written no longer matters.
    fn settled(&self, values: &[Operand]) -> &'a [Operand] {
        self.arena.alloc_slice_fill_iter(values.iter().map(|&value| Operand { form: Form::Plain, ..value }))
    }

    fn binding(&mut self, scope: usize, slot: usize, binding: &'a Binding<'a>) -> Lowered<&'a [Operand]> {
        if binding.targets.len() > 1 {
            return self.tuple(binding, Env::of(scope));
        }
        let value = match binding.modifiers {
            _ if !self.scopes[scope].is_block() => self.whole_value(binding, scope),
            _ if self.is_cell(scope, binding) => self.shared(scope, slot, binding),
            modifiers if modifiers.constant => self.constant_binding(scope, slot, binding),
            modifiers if modifiers.volatile => self.volatile(scope, binding),
            _ => self.whole_value(binding, scope),
        };
        Ok(self.settled(&[value?]))
    }

    fn tuple(&mut self, binding: &'a Binding<'a>, env: Env<'a>) -> Lowered<&'a [Operand]> {
        let (value, value_env) = self.substituted(binding.value, env);
        let (name, arguments) = match value.kind {
            ExprKind::Call(name, arguments) => (name, arguments),
            ExprKind::Interpolation(_, arguments) => ("printf", arguments),
            _ => {
                let message = "only the first name is bound, since the value is not a call; bind each name by itself";
                self.warn(binding.targets[1].at, message.into());
                return self.whole_value(binding, env.scope).map(|value| self.settled(&[value]));
            }
        };
        let values = self.call(Word { text: name, at: value.at }, arguments, value_env, binding.targets.len())?;
        Ok(self.settled(values))
    }

    fn whole_value(&mut self, binding: &'a Binding<'a>, scope: usize) -> Lowered<Operand> {
        let (env, at) = (Env::of(scope), binding.value.at);
        if let ExprKind::Producer(text) = binding.value.kind {
            return self.producer(Word { text, at }, env);
        }
        let value = self.expression(binding.value, env)?;
        let mut value = self.adapt_later_name(value, at)?;
        let is_alias = matches!(self.substituted(binding.value, env).0.kind, ExprKind::Name(_) | ExprKind::Path(_));
        if is_alias && value.port != PortType::U64 {
            value.earlier_types = 0;
        }
        Ok(value)
    }

    fn volatile(&mut self, scope: usize, binding: &'a Binding<'a>) -> Lowered<Operand> {
        let name = binding.targets[0];
        if binding.modifiers.shared {
            self.warn(
                name.at,
                format!("`shared` does nothing beside `volatile`, so `{}` is no input; drop one", name.text),
            );
        }
        let mut value = self.whole_value(binding, scope)?;
        if self.newest_step != Some(value.wire) {
            let alias = self.apply("identity", &[Operand { form: Form::Plain, ..value }], binding.value.at)?;
            value.wire = alias.wire;
        }
        self.regions[self.context.region].last_mut().into_iter().for_each(|step| step.volatile = true);
        self.frame().marked.push(value.wire);
        value.reach.volatile = true;
        Ok(value)
    }

    fn constant_binding(&mut self, scope: usize, slot: usize, binding: &'a Binding<'a>) -> Lowered<Operand> {
        let value = self.whole_value(binding, scope)?;
        if value.reach.is_constant() {
            return Ok(value);
        }
        self.frame().marked.push(value.wire);
        self.initialized_input(scope, slot, binding, value)
    }

    fn shared(&mut self, scope: usize, slot: usize, binding: &'a Binding<'a>) -> Lowered<Operand> {
        let name = binding.targets[0];
        let declared = binding.declared.map(Word::port_type).transpose().map_err(|fault| self.report(fault))?;
        let literal = match binding.value.kind {
            ExprKind::Integer(number) if declared == Some(PortType::F64) => Some(Value::F64(number as f64)),
            kind => super::default::literal(kind),
        };
        let input = match literal.and_then(|value| Some((value.as_ref().kind()?, value))) {
            Some((port, value)) => {
                let (rank, position) = (Rank::Shared(self.scopes[scope].statement), self.position(name.at));
                self.frame().add_input(name.text, port, rank, value, position)
            }
            None => {
                let start = self.whole_value(binding, scope)?;
                self.initialized_input(scope, slot, binding, start)?
            }
        };
        match declared {
            Some(declared) if declared != input.port => {
                let message = format!("expected a start of type {declared} for `{}`, found {}", name.text, input.port);
                Err(self.fail(Code::Type, binding.value.at, message))
            }
            _ => Ok(input),
        }
    }

    /// The input that initialization writes `value` to: a captured const's slot, or a shared binding's cell.
    fn initialized_input(
        &mut self,
        scope: usize,
        slot: usize,
        binding: &Binding<'a>,
        value: Operand,
    ) -> Lowered<Operand> {
        let (name, is_shared) = (binding.targets[0], binding.modifiers.shared);
        if value.reach.coordinate {
            let what = if is_shared { "the start of the shared binding" } else { "the const" };
            let message = format!("{what} `{}` is computed once, but depends on a coordinate", name.text);
            let hint = "read an extern instead, or make this a plain binding";
            return Err(self.report(Fault::new(Code::ReadsCoordinate, name.at, message).hint(hint)));
        }
        let (slot_name, output_name) = (format!("__const_{}", name.text), format!("__init_{}", name.text));
        let names = &self.scopes[scope].names;
        if let Some(taken) = [&slot_name, &output_name].into_iter().find(|name| names.contains_key(name.as_str())) {
            return Err(self.fail(Code::Duplicate, name.at, format!("`{}` needs the name `{taken}`", name.text)));
        }
        let has_fallback = value.reach.input && names[name.text].given.is_none();
        let (statement, position) = (self.scopes[scope].statement, self.position(name.at));
        let rank = InitializerRank { round: value.reach.round + 1, is_shared, statement };
        self.scopes[scope].slots[slot].initial = Some(value.wire);

        let frame = self.frame();
        let mut add = |name, rank| frame.add_input(name, value.port, rank, Value::None, position);
        let input = match is_shared {
            true => add(name.text, Rank::Shared(statement)),
            false => add(&slot_name, Rank::ConstSlot(statement)),
        };
        let fallback = has_fallback.then(|| add(name.text, Rank::Fallback(statement)).wire);
        frame.add_initializer(rank, name.text.into(), value.wire, input.wire, fallback);
        Ok(Operand { reach: Reach { round: rank.round, ..Reach::INPUT }, ..input })
    }
}
