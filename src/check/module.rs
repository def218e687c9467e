//! A call of a module: each argument is checked once, in the caller's scope, and takes its parameter's type.

use super::arguments::{Parameters, count};
use super::block::numbered;
use super::checker::{Checked, Checker, Context, Dialect, Reported};
use super::scope::{Definition, Env, Given, Home, Meaning, Scope, ScopeKind, State};
use super::typed::{Form, Typed};
use crate::diagnostic::{Code, Fault};
use crate::syntax::ast::{Argument, Declaration, ExprKind, Module, Statement, TileEncoding, Word};

#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub module: &'a Module<'a>,
    pub home: Home,
    /// Whether it is made from a binding of a module file, whose parameters are the names that it leaves free.
    pub from_binding: bool,
}

impl<'a> Checker<'a> {
    /// Gives the first `wanted` results.
    pub fn call_module(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
        wanted: usize,
    ) -> Checked<&'a [Typed<'a>]> {
        let (module, place) = (callee.module, self.next_place(call.text, env));
        self.check_recursion(module, call, env.scope)?;
        self.spend(1 + (module.body.len() + module.parameters.len() + arguments.len()) / 4, call.at)?;
        let mut values = bumpalo::collections::Vec::with_capacity_in(arguments.len(), self.arena);
        for argument in arguments {
            values.push(self.argument(argument.value, env)?);
        }
        let parameters = self.parameter_values(callee, call, arguments, &values, env)?;
        if wanted > module.results.len() {
            return Err(self.too_many_targets(call, module.results.len(), wanted));
        }

        self.calls.push(call);
        let scope = self.scopes.len();
        let outcome = self.open_module(callee, env.scope, place, parameters).and_then(|()| self.check_slots(scope));
        let results = outcome.and_then(|()| self.module_results(module, scope, wanted));
        self.keep_unread(scope);
        self.scopes.truncate(scope);
        self.calls.pop();
        results
    }

    fn check_recursion(&mut self, callee: &'a Module<'a>, call: Word<'a>, mut scope: usize) -> Checked<()> {
        let mut circle = Vec::new();
        loop {
            let (module, caller) = match self.scopes[scope].kind {
                ScopeKind::Module { module, caller, .. } => (Some(module), caller),
                ScopeKind::Formula { outer } => (None, outer),
                _ => return Ok(()),
            };
            circle.extend(module.map(|module| module.name.text));
            if module.is_some_and(|module| module.name.at == callee.name.at) {
                circle.reverse();
                let message = format!("the module `{0}` calls itself: {1} -> {0}", call.text, circle.join(" -> "));
                let hint = "a call is expanded at build, so a module cannot be recursive";
                return Err(self.refuse(Code::Cycle, call.at, message, hint));
            }
            scope = caller;
        }
    }

    fn parameter_values(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        arguments: &'a [Argument<'a>],
        values: &[Typed<'a>],
        env: Env<'a>,
    ) -> Checked<&'a [Typed<'a>]> {
        self.require_labels(callee, call, arguments)?;
        let declared = callee.module.parameters;
        let names = self.arena.alloc_slice_fill_iter(declared.iter().map(|parameter| parameter.name.text));
        let (skips_labelled, signature) = (callee.from_binding, &|| head(callee.module));
        let parameters = Parameters { call, names, variadic: None, skips_labelled, signature };
        let mut given = vec![None; declared.len()];
        for (index, place) in self.places(&parameters, arguments)?.into_iter().enumerate() {
            given[place] = Some(index);
        }
        let mut typed = bumpalo::collections::Vec::with_capacity_in(declared.len(), self.arena);
        for (place, &Declaration { name, declared }) in declared.iter().enumerate() {
            let (mut value, at) = match given[place] {
                Some(index) => (self.as_passed(values[index], &arguments[index], env), arguments[index].value.at),
                // This is how a binding that is used as a module gets `cycle`.
                None if callee.from_binding && !self.options.strict => {
                    (self.read(Word { at: call.at, ..name }, self.block_env())?, call.at)
                }
                None => return Err(self.missing_argument(&parameters, place)),
            };
            if let Some(declared) = declared {
                value = self.as_declared(value, declared, at, &|| format!("`{}` of `{}`", name.text, call.text))?;
            }
            self.program[value.term].is_named = true;
            typed.push(value);
        }
        Ok(typed.into_bump_slice())
    }

    /// An earlier tile nests in a module's tile as it would in the caller's.
    fn as_passed(&self, value: Typed<'a>, argument: &Argument<'a>, env: Env<'a>) -> Typed<'a> {
        match (argument.value.kind, value.form) {
            (ExprKind::Name(name), Form::Tile { encoding, .. })
                if self.earlier_tile(name, env, self.scopes[env.scope].statement).is_some() =>
            {
                value.in_form(Form::Tile { encoding, nests: true })
            }
            _ => value,
        }
    }

    fn require_labels(&mut self, callee: Callee<'a>, call: Word<'a>, arguments: &[Argument<'a>]) -> Checked<()> {
        let Some(first) = arguments.iter().find(|argument| argument.label.is_none()) else { return Ok(()) };
        if self.options.strict {
            let message = format!("a strict build expects a label on each argument of `{}`, found none", call.text);
            return Err(self.fail(Code::Strict, first.value.at, message));
        }
        let labelled = arguments.iter().filter(|argument| argument.label.is_some()).count();
        let unlabelled = callee.module.parameters.len().saturating_sub(labelled);
        if callee.from_binding && unlabelled > 1 {
            let message =
                format!("`{}` is a binding, which gives its {} no order", call.text, count(unlabelled, "parameter"));
            let hint = format!("label the arguments; it is `{}`", head(callee.module));
            return Err(self.refuse(Code::Arguments, first.value.at, message, hint));
        }
        Ok(())
    }

    fn open_module(&mut self, callee: Callee<'a>, caller: usize, place: u32, parameters: &[Typed<'a>]) -> Checked<()> {
        let (Callee { module, home, .. }, scope) = (callee, self.scopes.len());
        let strict_values = self.has_strict_pragma(module.body) || self.options.strict;
        let context = Context { strict_values, dialect: Dialect::Plain, ..self.context.clone() };
        let block = self.scopes[context.block_scope].block;
        self.scopes.push(Scope::new(
            ScopeKind::Module { module, home, caller, place },
            block,
            context,
            module.body.len(),
        ));
        for (parameter, &value) in module.parameters.iter().zip(parameters) {
            let value = if matches!(value.form, Form::Negative(_) | Form::Fraction(_)) && parameter.declared.is_some() {
                value.bound()
            } else {
                value
            };
            self.give(scope, parameter.name, Given::Parameter(value))?;
        }
        for (place, statement) in numbered(module.body) {
            let (at, found) = match *statement {
                Statement::Traversal { header, .. } => (header.at, "a `for` body"),
                Statement::Extern { name, .. } => (name.at, "an `extern`"),
                Statement::Cursor(cursor) => (cursor.name.at, "a cursor"),
                Statement::Table(table) => (table.name.at, "a table"),
                Statement::Module(inner) => (inner.name.at, "another module"),
                Statement::Binding(binding) if binding.modifiers.shared => {
                    (binding.targets[0].at, "a `shared` binding")
                }
                _ => {
                    if let Some(definition) = Definition::of(statement) {
                        self.add_slot(scope, place, definition);
                    }
                    continue;
                }
            };
            let message = format!("expected a binding or a tile in a module, found {found}");
            return Err(self.refuse(Code::Misplaced, at, message, "move it out to the top level"));
        }
        Ok(())
    }

    fn module_results(&mut self, module: &'a Module<'a>, scope: usize, wanted: usize) -> Checked<&'a [Typed<'a>]> {
        let mut values = bumpalo::collections::Vec::with_capacity_in(wanted, self.arena);
        for &Declaration { name, declared } in &module.results[..wanted] {
            let Some(&mut Meaning { bound: Some(bound), ref mut is_read, .. }) =
                self.scopes[scope].names.get_mut(name.text)
            else {
                return Err(self.unbound_result(name, scope));
            };
            *is_read = true;
            let mut value = Typed { earlier_types: 0, ..self.bound_value(scope, bound, name)? };
            if matches!(self.scopes[scope].slots[bound.0].definition, Definition::Tile(tile) if tile.encoding == TileEncoding::Json)
            {
                value.form = Form::Tile { encoding: TileEncoding::Json, nests: true };
            }
            if let Some(declared) = declared {
                value = self.as_declared(value, declared, name.at, &|| format!("the result `{}`", name.text))?;
            }
            values.push(value);
        }
        Ok(values.into_bump_slice())
    }

    /// What a module never reads is still built, so that a mistake in it shows.
    fn keep_unread(&mut self, scope: usize) {
        let Some(scope) = self.scopes.get(scope).filter(|_| !self.context.is_untaken) else { return };
        for meaning in scope.names.values().filter(|meaning| !meaning.is_read) {
            if let Some(Given::Parameter(value)) = meaning.given {
                self.unread.push(value.term);
            }
            if let Some((slot, index)) = meaning.bound
                && let State::Done(Ok(values)) = scope.slots[slot].state
            {
                self.unread.push(values[index].term);
            }
        }
    }

    fn unbound_result(&mut self, name: Word<'a>, scope: usize) -> Reported {
        let message = format!("expected the module's body to bind its result `{}`, found no such binding", name.text);
        let locals = self.scopes[scope].names.iter().filter(|(_, meaning)| meaning.bound.is_some());
        let fault = Fault::new(Code::UnknownName, name.at, message).suggest(name.text, locals.map(|(&local, _)| local));
        self.report(fault)
    }
}

/// The module's name and parameters, for a message.
fn head(module: &Module) -> String {
    let names: Vec<_> = module.parameters.iter().take(16).map(|parameter| parameter.name.text).collect();
    let more = if names.len() < module.parameters.len() { ", …" } else { "" };
    format!("{}({}{more})", module.name.text, names.join(", "))
}
