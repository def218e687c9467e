//! Expands a module call.
//!
//! A parameter stands for its argument's expression. The argument is built once at the call, as the language asks, and
//! reads share that wire wherever nobody could tell it from a second computation.

use rustc_hash::FxHashMap;

use super::block::numbered;
use super::lowerer::{Lowered, Lowerer, Reported};
use super::operand::{Form, Operand};
use super::scope::{Definition, Env, Given, Pragmas, Scope, ScopeKind};
use crate::diagnostic::{Code, Fault, Offset};
use crate::syntax::ast::{Argument, Declaration, Expr, ExprKind, Modifiers, Module, Statement, TileEncoding, Word};

#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub module: &'a Module<'a>,
    /// Whether it is made from a binding of a module file, whose arguments are matched more loosely.
    pub from_binding: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter<'a> {
    pub argument: &'a Expr<'a>,
    pub env: Env<'a>,
    built: Option<Built>,
}

/// An argument as it was built at the call.
#[derive(Clone, Copy)]
struct Built {
    value: Operand,
    region: usize,
    strict_values: bool,
    is_pure: bool,
}

impl<'a> Callee<'a> {
    pub fn declared(module: &'a Module<'a>) -> Self {
        Self { module, from_binding: false }
    }
}

impl<'a> Lowerer<'a> {
    /// Gives the first `wanted` results of a call of a module.
    pub fn expand(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
        wanted: usize,
    ) -> Lowered<&'a [Operand]> {
        self.check_recursion(call, env.scope)?;
        self.spend(1 + (callee.module.body.len() + callee.module.parameters.len() + arguments.len()) / 4, call.at)?;
        let mut built = Vec::with_capacity(arguments.len());
        for argument in arguments {
            built.push(self.build_argument(argument.value, env)?);
        }
        let parameters = self.match_arguments(callee, call, arguments, &built)?;

        self.expansions += 1;
        self.calls.push(call);
        let scope = self.scopes.len();
        let outcome = self.open_module(callee, call, env.scope, parameters).and_then(|()| self.lower_slots(scope));
        let results = outcome.and_then(|()| self.module_results(callee, call, scope, wanted));
        self.scopes.truncate(scope);
        self.calls.pop();
        self.newest_step = None;
        results
    }

    fn check_recursion(&mut self, call: Word<'a>, mut scope: usize) -> Lowered<()> {
        let mut circle = Vec::new();
        while let ScopeKind::Module { name, caller } = self.scopes[scope].kind {
            circle.push(name);
            if name == call.text {
                circle.reverse();
                let message = format!("the module `{name}` calls itself: {} -> {name}", circle.join(" -> "));
                let hint = "a call is expanded at build, so a module cannot be recursive";
                return Err(self.report(Fault::new(Code::Cycle, call.at, message).hint(hint)));
            }
            scope = caller;
        }
        Ok(())
    }

    fn build_argument(&mut self, argument: &'a Expr<'a>, env: Env<'a>) -> Lowered<Parameter<'a>> {
        let is_simple = |kind| matches!(kind, ExprKind::Integer(_) | ExprKind::Float(_));
        let needs_no_build = match argument.kind {
            ExprKind::Name(_) | ExprKind::Text(_) => true,
            ExprKind::Negate(operand) => is_simple(self.substituted(operand, env).0.kind),
            kind => is_simple(kind),
        };
        if needs_no_build {
            return Ok(Parameter { argument, env, built: None });
        }
        let impure_steps = self.impure_steps;
        let value = self.argument(argument, env)?;
        let (region, strict_values) = (self.context.region, self.context.strict_values);
        let built = Built { value, region, strict_values, is_pure: impure_steps == self.impure_steps };
        Ok(Parameter { argument, env, built: Some(built) })
    }

    pub fn read_parameter(&mut self, scope: usize, index: usize, at: Offset) -> Lowered<Operand> {
        let parameter = &mut self.scopes[scope].parameters[index];
        let context = &self.context;
        let fits = |built: &Built| built.region == context.region && (built.strict_values || !context.strict_values);
        if let Some(built) = parameter.built.filter(fits) {
            parameter.built = built.is_pure.then_some(built);
            self.impure_steps += usize::from(!built.is_pure);
            return Ok(built.value);
        }
        let Parameter { argument, env, .. } = *parameter;
        self.deeper(at, |lowerer| lowerer.expression(argument, env))
    }

    fn match_arguments(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        arguments: &'a [Argument<'a>],
        built: &[Parameter<'a>],
    ) -> Lowered<Vec<Parameter<'a>>> {
        let declared = callee.module.parameters;
        let names = || declared.iter().map(|parameter| parameter.name.text);
        let mut matched = vec![None; declared.len()];
        let mut places: Option<FxHashMap<&str, usize>> = None;
        let mut unlabelled = 0..;
        for (argument, &parameter) in arguments.iter().zip(built) {
            let at = argument.label.map_or(argument.value.at, |label| label.at);
            let place = match argument.label {
                Some(label) => places.get_or_insert_with(|| names().zip(0..).collect()).get(label.text).copied(),
                None if self.options.strict => {
                    let message =
                        format!("a strict build expects a label on each argument of `{}`, found none", call.text);
                    return Err(self.fail(Code::Strict, at, message));
                }
                None => unlabelled.next().filter(|&place| place < declared.len()),
            };
            match (place, argument.label) {
                (Some(place), _) => {
                    if matched[place].replace(parameter).is_some() {
                        let name = declared[place].name.text;
                        self.warn(at, format!("this replaces an earlier argument for `{name}`; label every argument"));
                    }
                }
                (None, Some(label)) if !callee.from_binding => {
                    let message = format!("expected a parameter of `{}`, found the label `{}`", call.text, label.text);
                    let fault =
                        Fault::new(Code::Arguments, at, message).hint(format!("it is `{}`", head(callee.module)));
                    return Err(self.report(fault.suggest(label.text, names())));
                }
                (None, _) => {
                    self.warn(at, format!("this argument is dropped, since the module is `{}`", head(callee.module)));
                }
            }
        }
        declared.iter().zip(matched).map(|(declared, given)| self.parameter(callee, call, declared, given)).collect()
    }

    fn parameter(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        declaration: &Declaration<'a>,
        given: Option<Parameter<'a>>,
    ) -> Lowered<Parameter<'a>> {
        let name = declaration.name.text;
        let Some(parameter) = given else {
            if callee.from_binding && !self.options.strict {
                let argument = self.arena.alloc(Expr { kind: ExprKind::Name(name), at: call.at });
                return Ok(Parameter { argument, env: self.block_env(), built: None });
            }
            let message = format!("expected an argument for `{name}` of `{}`, found none", call.text);
            let hint = format!("it is `{}`", head(callee.module));
            return Err(self.report(Fault::new(Code::Arguments, call.at, message).hint(hint)));
        };
        let argument = self.substituted(parameter.argument, parameter.env).0;
        let (found, fitting): (_, &[_]) = match argument.kind {
            ExprKind::Integer(_) => ("an integer", &["u64", "f64"]),
            ExprKind::Float(_) => ("a float", &["f64"]),
            ExprKind::Text(_) => ("a string", &["str", "Str", "String"]),
            _ => return Ok(parameter),
        };
        match declaration.declared {
            Some(declared) if !fitting.contains(&declared.text) => {
                let message = format!("expected {} for `{name}` of `{}`, found {found}", declared.text, call.text);
                Err(self.fail(Code::Type, argument.at, message))
            }
            _ => Ok(parameter),
        }
    }

    fn open_module(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        caller: usize,
        parameters: Vec<Parameter<'a>>,
    ) -> Lowered<()> {
        let (module, strict, scope) = (callee.module, self.options.strict, self.scopes.len());
        let pragmas = self.pragmas(module.body, Pragmas { strict_values: strict, strict_names: strict });
        let kind = ScopeKind::Module { name: call.text, caller };
        self.scopes.push(Scope { parameters, ..Scope::new(kind, self.context.region, pragmas, module.body.len()) });
        for (index, parameter) in module.parameters.iter().enumerate() {
            self.give(scope, parameter.name, Given::Parameter(index))?;
        }
        for (place, statement) in numbered(module.body) {
            let ignored = match *statement {
                Statement::Traversal { header, .. } => {
                    return Err(self.fail(
                        Code::Misplaced,
                        header.at,
                        "expected a binding in a module, found a `for` body",
                    ));
                }
                Statement::Input(declarations) => Some((declarations[0].name.at, "an `input` statement")),
                Statement::Extern { name, .. } => Some((name.at, "an `extern`")),
                Statement::Cursor(cursor) => Some((cursor.name.at, "a cursor")),
                Statement::Module(inner) => Some((inner.name.at, "another module")),
                Statement::Binding(binding) if binding.modifiers != Modifiers::default() && !callee.from_binding => {
                    Some((binding.targets[0].at, "a modifier"))
                }
                _ => None,
            };
            if let Some((at, what)) = ignored {
                self.warn(at, format!("{what} is ignored inside a module; move it to the top level"));
            }
            Definition::of(statement).into_iter().for_each(|definition| self.add_slot(scope, place, definition));
        }
        Ok(())
    }

    fn module_results(
        &mut self,
        callee: Callee<'a>,
        call: Word<'a>,
        scope: usize,
        wanted: usize,
    ) -> Lowered<&'a [Operand]> {
        let results = callee.module.results;
        if wanted > results.len() && !callee.from_binding {
            return Err(self.too_many_targets(call, results.len(), wanted));
        }
        let mut values = bumpalo::collections::Vec::with_capacity_in(wanted, self.arena);
        for &Declaration { name, .. } in results.iter().cycle().take(wanted) {
            let Some(bound) = self.scopes[scope].names.get(name.text).and_then(|meaning| meaning.bound) else {
                return Err(self.unbound_result(name, scope));
            };
            let form = match self.scopes[scope].slots[bound.0].definition {
                Definition::Tile(tile) if tile.encoding == TileEncoding::Json => Form::JsonTileCall,
                _ => Form::LateCall,
            };
            values.push(Operand { form, earlier_types: 0, ..self.bound_value(scope, bound, name)? });
        }
        Ok(values.into_bump_slice())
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
