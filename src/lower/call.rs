//! Calls: finding what a name calls, `if`, and matching arguments to a node's wires and constants.

use smallvec::SmallVec;

use super::lowerer::{Lowered, Lowerer, Reported};
use super::module::Callee;
use super::operand::{Form, Operand, Reach};
use super::scope::Env;
use super::warning::Carries;
use crate::diagnostic::{Code, Fault, Offset};
use crate::ir::{OperationKind, Wire, Wires};
use crate::nodes::{Node, Parameter, Purity, Role};
use crate::syntax::ast::{Argument, Expr, ExprKind, Word};
use crate::value::{PortType, Value};

/// A wire of a call, with the argument that it comes from.
#[derive(Clone, Copy)]
struct Given<'a> {
    value: Operand,
    at: Offset,
    label: Option<Word<'a>>,
}

/// The arguments of a node's call, sorted.
#[derive(Default)]
struct Sorted<'a> {
    wires: Vec<Given<'a>>,
    /// Each with the place of its literal, and its label.
    constants: Vec<(Value, Offset, Option<Word<'a>>)>,
    /// The first argument that stands where a constant does but is no literal, and whether a module passed it on.
    computed_constant: Option<(usize, Offset, bool)>,
}

/// Whether a literal at this place of a call is a wire.
fn takes_wire(node: &Node, place: usize) -> bool {
    let mut up_to_place = node.signature.parameters.iter().take(place + 1).enumerate();
    up_to_place.any(|(index, each)| matches!(each.role, Role::Wire(_)) && (each.variadic || index == place))
}

/// Whether a string at this place of a call is taken as written, braces and all.
pub(super) fn is_verbatim(node: &Node, place: usize) -> bool {
    node.verbatim && !takes_wire(node, place)
}

fn is_conversion(node: &str) -> bool {
    node.starts_with("__") || node == "json_to_str"
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl<'a> Lowerer<'a> {
    /// Gives the first `wanted` results of a call.
    pub fn call(
        &mut self,
        name: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
        wanted: usize,
    ) -> Lowered<&'a [Operand]> {
        let results = self.deeper(name.at, |lowerer| {
            if name.text == "if" {
                return lowerer.branches(name.at, arguments, env);
            }
            match (lowerer.program_module(name.text), lowerer.options.registry.get(name.text)) {
                (Some(module), _) => lowerer.expand(module, name, arguments, env, wanted),
                (None, Some(node)) => lowerer.call_node(node, name.at, arguments, env),
                (None, None) => {
                    let module = lowerer.library_module(name)?;
                    lowerer.expand(module, name, arguments, env, wanted)
                }
            }
        })?;
        results.get(..wanted).ok_or_else(|| self.too_many_targets(name, results.len(), wanted))
    }

    pub fn too_many_targets(&mut self, name: Word<'a>, results: usize, wanted: usize) -> Reported {
        let message = format!("expected {} from `{}`, found {results}", count(wanted, "result"), name.text);
        self.fail(Code::Arguments, name.at, message)
    }

    fn program_module(&self, name: &str) -> Option<Callee<'a>> {
        self.frames.iter().rev().find_map(|frame| frame.modules.get(name)).map(|module| Callee::declared(module))
    }

    /// The value of a number, a plain string or a negated number, and its place.
    fn literal(&self, expression: &'a Expr<'a>, env: Env<'a>) -> Option<(Value, Offset)> {
        let (expression, env) = self.substituted(expression, env);
        let value = match expression.kind {
            ExprKind::Integer(number) => number.into(),
            ExprKind::Float(number) => number.into(),
            ExprKind::Text(text) => text.into(),
            ExprKind::Negate(operand) => match self.substituted(operand, env).0.kind {
                ExprKind::Integer(number) => Value::F64(-(number as f64)),
                ExprKind::Float(number) => Value::F64(-number),
                _ => return None,
            },
            _ => return None,
        };
        Some((value, expression.at))
    }

    /// Lowers an argument as a wire. Unlike the operator, a call's `-` before a number keeps the sign of zero.
    pub fn argument(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Lowered<Operand> {
        match self.substituted(expression, env).0.kind {
            ExprKind::Negate(_) => self.negated_argument(expression, env),
            ExprKind::List(_) => Err(self.list_as_argument(expression.at)),
            _ => self.expression(expression, env),
        }
    }

    fn negated_argument(&mut self, expression: &'a Expr<'a>, env: Env<'a>) -> Lowered<Operand> {
        match self.literal(expression, env) {
            Some((value, at)) => self.constant(value, at),
            None => self.expression(expression, env),
        }
    }

    fn list_as_argument(&mut self, at: Offset) -> Reported {
        let fault = Fault::new(Code::Misplaced, at, "expected an argument, found a list");
        self.report(fault.hint("bind the list to a name first; it is the text of its elements"))
    }

    /// Lowers an `if` and, in a loop, those that follow it as `else if`.
    fn branches(&mut self, mut at: Offset, mut arguments: &'a [Argument<'a>], env: Env<'a>) -> Lowered<&'a [Operand]> {
        let mut arms = Vec::new();
        let mut chosen = loop {
            let [condition, then, otherwise] = arguments else {
                return Err(self.not_three_arguments(at, arguments.len()));
            };
            arms.push((at, arguments, [self.argument(condition.value, env)?, self.argument(then.value, env)?]));
            let ExprKind::Call("if", next) = otherwise.value.kind else { break self.argument(otherwise.value, env)? };
            (at, arguments) = (otherwise.value.at, next);
        };
        while let Some((at, arguments, [condition, then])) = arms.pop() {
            chosen = self.select(at, arguments, env, [condition, then, chosen])?;
        }
        Ok(self.arena.alloc([chosen]))
    }

    fn not_three_arguments(&mut self, at: Offset, found: usize) -> Reported {
        self.fail(
            Code::Arguments,
            at,
            format!("expected a condition and two branches for `if`, found {found} arguments"),
        )
    }

    fn select(
        &mut self,
        at: Offset,
        arguments: &[Argument<'a>],
        env: Env<'a>,
        mut values: [Operand; 3],
    ) -> Lowered<Operand> {
        let types = [values[1].port, values[2].port];
        let node = match (types.contains(&PortType::Str), types.contains(&PortType::F64)) {
            (true, _) => "select_str",
            (false, true) => "select_f64",
            (false, false) => "select_u64",
        };
        if let Some(module) = self.program_module(node) {
            let unlabelled = self.arena.alloc_slice_fill_iter(arguments.iter().map(|each| each.value.into()));
            return Ok(self.expand(module, Word { text: node, at }, unlabelled, env, 1)?[0]);
        }
        self.warn_of_branch_labels(arguments);
        values[0] = self.adapt(values[0], PortType::U64, arguments[0].value.at, &|| "the condition of `if`".into())?;
        if node == "select_f64" {
            (values[1], values[2]) = (self.widen(values[1], at)?, self.widen(values[2], at)?);
        }
        self.apply(node, &values, at)
    }

    fn call_node(
        &mut self,
        node: &'a Node,
        at: Offset,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
    ) -> Lowered<&'a [Operand]> {
        let mut sorted = Sorted::default();
        for (place, argument) in arguments.iter().enumerate() {
            if !self.sort_constant(node, place, argument, env, &mut sorted) {
                let value = self.argument(argument.value, env)?;
                sorted.wires.push(Given { value, at: argument.value.at, label: argument.label });
            }
        }
        self.finish_call(node, at, sorted)
    }

    /// Takes the argument as a constant, if it is one.
    fn sort_constant(
        &self,
        node: &Node,
        place: usize,
        argument: &Argument<'a>,
        env: Env<'a>,
        sorted: &mut Sorted<'a>,
    ) -> bool {
        if takes_wire(node, place) {
            return false;
        }
        let written = self.substituted(argument.value, env).0;
        let constant = match written.kind {
            ExprKind::Interpolation(text, _) if node.verbatim => Some((text.into(), written.at)),
            _ => self.literal(argument.value, env),
        };
        let Some((value, at)) = constant else {
            sorted.computed_constant.get_or_insert((place, written.at, written.at != argument.value.at));
            return false;
        };
        sorted.constants.push((value, at, argument.label));
        true
    }

    fn finish_call(&mut self, node: &'a Node, at: Offset, sorted: Sorted<'a>) -> Lowered<&'a [Operand]> {
        let Some(parameters) = node.signature.wire_parameters(sorted.wires.len()) else {
            return Err(self.wrong_wire_count(node, at, &sorted));
        };
        for (parameter, given) in parameters.zip(&sorted.wires) {
            self.warn_of_label(node, parameter, given.label);
            self.warn_of_input(node, parameter, given.value, given.at);
        }
        if let ("dynamic_weighted_select", true, [_, weights]) = (node.name(), self.options.strict, &sorted.wires[..])
            && !weights.value.reach.is_constant()
        {
            let message = "a strict build expects weights that are known at build, found some that can change";
            return Err(self.fail(Code::Strict, weights.at, message));
        }
        let constants = self.constants(node, at, sorted.constants)?;
        self.emit_call(node, sorted.wires.iter().map(|given| (given.value, given.at)), constants, at)
    }

    fn wrong_wire_count(&mut self, node: &Node, at: Offset, sorted: &Sorted<'a>) -> Reported {
        let (name, parameters) = (node.name(), &node.signature.parameters);
        let wires = node.signature.wires().count();
        if let Some((place, at, passed_on)) = sorted.computed_constant.filter(|_| sorted.wires.len() > wires)
            && let Some(parameter) = parameters.get(place).or(parameters.last().filter(|last| last.variadic))
        {
            let message = format!("expected a literal for `{}` of `{name}`, found a computed value", parameter.name);
            let hint = match name {
                _ if passed_on => "the module passes this argument to that node, so write a number or a plain string",
                "add" => "write `a + b`",
                "mul" => "write `a * b`",
                "div" => "write `a / b` or `div_wire(a, b)`",
                "mod" => "write `a % b` or `mod_wire(a, b)`",
                "hash_range" => "write `hash(a) % b`",
                _ => "write the number or the plain string here; a name is no literal, even a `const` one",
            };
            return self.report(Fault::new(Code::Arguments, at, message).hint(hint));
        }
        let expected = match node.signature.wires().filter(|wire| wire.variadic).count() {
            0 => count(wires, "wire"),
            1 => format!("at least {}", count(wires - 1, "wire")),
            _ => "runs of wires of one length".into(),
        };
        let message = format!("expected {expected} for `{name}`, found {}", sorted.wires.len());
        self.report(Fault::new(Code::Arguments, at, message).hint(format!("it is `{}`", node.signature())))
    }

    /// One value for each constant parameter: defaults are filled in, and what is left over is dropped.
    fn constants(
        &mut self,
        node: &Node,
        at: Offset,
        given: Vec<(Value, Offset, Option<Word<'a>>)>,
    ) -> Lowered<Vec<Value>> {
        let mut constants = Vec::with_capacity(given.len());
        let mut given = given.into_iter();
        for (parameter, constant) in node.signature.constants() {
            let filled = constants.len();
            for (value, at, label) in given.by_ref().take(if parameter.variadic { usize::MAX } else { 1 }) {
                self.warn_of_label(node, parameter, label);
                constants.push(self.read_as(constant.port, value, node, parameter, at));
            }
            if constants.len() == filled && !parameter.variadic {
                constants.push(constant.default.clone().ok_or_else(|| {
                    let message =
                        format!("expected a literal for `{}` of `{}`, found none", parameter.name, node.name());
                    self.report(Fault::new(Code::Arguments, at, message).hint(format!("it is `{}`", node.signature())))
                })?);
            }
        }
        if let Some((_, at, _)) = given.next() {
            self.warn(at, format!("this argument is dropped, since the node is `{}`; remove it", node.signature()));
        }
        Ok(constants)
    }

    fn read_as(&mut self, port: PortType, value: Value, node: &Node, parameter: &Parameter, at: Offset) -> Value {
        let (empty, shown, wanted) = match (port, value) {
            (PortType::F64, Value::U64(number)) => return Value::F64(number as f64),
            (_, value) if value.as_ref().kind() == Some(port) => return value,
            (PortType::U64, _) => (Value::U64(0), "0", "a whole number with no sign or point"),
            (PortType::F64, _) => (Value::F64(0.0), "0.0", "a number"),
            _ => ("".into(), "\"\"", "a string"),
        };
        self.warn(at, format!("this is read as {shown}; write {wanted} for `{}` of `{}`", parameter.name, node.name()));
        empty
    }

    /// Calls a node that takes no constants, for an operator or a conversion.
    pub fn apply(&mut self, name: &str, values: &[Operand], at: Offset) -> Lowered<Operand> {
        let registry = &self.options.registry;
        let Some(node) = registry.get(name) else {
            let message =
                registry.refusal(name).map_or_else(|| format!("this build lacks `{name}`"), |why| why.message);
            return Err(self.fail(Code::Unavailable, at, message));
        };
        let result = self.emit_call(node, values.iter().map(|&value| (value, at)), Vec::new(), at)?[0];
        Ok(Operand { form: Form::Plain, ..result })
    }

    /// Adapts the wires, adds the call, and works out what is known of its results.
    fn emit_call(
        &mut self,
        node: &'a Node,
        wires: impl ExactSizeIterator<Item = (Operand, Offset)>,
        constants: Vec<Value>,
        at: Offset,
    ) -> Lowered<&'a [Operand]> {
        let name = node.name();
        let mut values = SmallVec::<[Operand; 4]>::new();
        for (parameter, (value, at)) in node.signature.wire_parameters(wires.len()).into_iter().flatten().zip(wires) {
            values.push(match parameter.role {
                Role::Wire(Some(port)) => {
                    self.adapt(value, port, at, &|| format!("`{}` of `{name}`", parameter.name))?
                }
                _ if parameter.variadic || is_conversion(name) => value,
                _ => self.adapt_later_name(value, at)?,
            });
        }
        let types: SmallVec<[_; 8]> = values.iter().map(|value| value.port).collect();
        let results = node.signature.check(&types, &constants).map_err(|why| self.fail(Code::Arguments, at, why))?;

        let mut reach = Reach { volatile: node.purity() == Purity::Nondeterministic, ..Reach::default() };
        values.iter().for_each(|value| reach |= value.reach);
        if let (true, [value]) = (is_conversion(name), &values[..]) {
            self.check_round_trip(*value, results[0], at)?;
        }
        let only_renders = is_conversion(name) || matches!(name, "printf" | "str_concat" | "select_str" | "identity");
        let earlier_types = values.iter().filter(|_| only_renders).fold(0, |types, value| types | value.types_so_far());
        let form = if node.signature.is_late() { Form::LateCall } else { Form::Plain };
        let carries = Carries::after(name, &values, &constants);

        let kind = OperationKind::Call { node: self.node_name(name), constants };
        let first = self.emit(kind, values.iter().map(|value| value.wire).collect::<Wires>(), &results, at)?;
        self.impure_steps += usize::from(node.purity() != Purity::Pure);
        if reach.volatile && values.is_empty() {
            self.frame().free_running.push((first, Word { text: name, at }));
        }
        let result =
            |(index, &port)| Operand { wire: Wire(first.0 + index as u32), port, reach, earlier_types, form, carries };
        Ok(self.arena.alloc_slice_fill_iter(results.iter().enumerate().map(result)))
    }
}
