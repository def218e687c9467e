//! Calls: finding what a name calls, and holding the arguments of a node against its declaration.

use smallvec::SmallVec;

use super::TermKind;
use super::arguments::{Parameters, count};
use super::checker::{Checked, Checker, Reported};
use super::conversion::whole_number;
use super::library::Callable;
use super::scope::Env;
use super::typed::{Class, Form, Reach, Typed};
use crate::diagnostic::{Code, Fault, Offset, lacking};
use crate::ir::HAS_TABLES;
use crate::nodes::{Carries, Facts, Given, Node, Parameter, Purity, Refusal, Role};
use crate::syntax::ast::{Argument, Expr, ExprKind, Word};
use crate::value::{HAS_LOGICAL_TYPES, PortType, Value};

/// Values, each with its place in the source.
type Placed<'a> = SmallVec<[(Typed<'a>, Offset); 4]>;

impl<'a> Checker<'a> {
    /// Gives the first `wanted` results of a call.
    pub fn call(
        &mut self,
        name: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
        wanted: usize,
    ) -> Checked<&'a [Typed<'a>]> {
        let results = self.deeper(name.at, |checker| {
            if name.text.contains('.') {
                return match cfg!(feature = "draws") {
                    true => checker.call_draw(name, arguments, env),
                    false => Err(checker.lacks_draws(name)),
                };
            }
            if HAS_TABLES && checker.is_aggregate(name.text, arguments) {
                return checker.call_aggregate(name, arguments, env);
            }
            match checker.callable(name, env)? {
                Callable::Module(callee) => checker.call_module(callee, name, arguments, env, wanted),
                Callable::Node(node) => checker.call_node(node, name.at, &[], arguments, env),
                Callable::Intrinsic => checker.call_intrinsic(name, arguments, env),
            }
        })?;
        results.get(..wanted).ok_or_else(|| self.too_many_targets(name, results.len(), wanted))
    }

    fn call_aggregate(
        &mut self,
        name: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
    ) -> Checked<&'a [Typed<'a>]> {
        let total = self.aggregate(name, arguments, env)?;
        Ok(self.arena.alloc([total]))
    }

    fn call_intrinsic(
        &mut self,
        name: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
    ) -> Checked<&'a [Typed<'a>]> {
        let value = match name.text {
            "if" => {
                let kind = ExprKind::Call(name.text, arguments);
                self.branches(self.arena.alloc(Expr { kind, at: name.at, is_bracketed: false }), env)?
            }
            _ => self.first_present(name.text, arguments, name.at, env)?,
        };
        Ok(self.arena.alloc([value]))
    }

    pub fn too_many_targets(&mut self, name: Word<'a>, results: usize, wanted: usize) -> Reported {
        let message = format!("expected {} from `{}`, found {results}", count(wanted, "result"), name.text);
        self.fail(Code::Arguments, name.at, message)
    }

    /// `supplied` are a draw's leading wires.
    pub fn call_node(
        &mut self,
        node: &'a Node,
        at: Offset,
        supplied: &[Typed<'a>],
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
    ) -> Checked<&'a [Typed<'a>]> {
        let values = self.arena.alloc_slice_try_fill_with(arguments.len(), |place| {
            let argument = &arguments[place];
            let at = argument.value.at;
            match argument.value.kind {
                ExprKind::Text(written) if node.is_verbatim(place, argument) => self.constant(written.into(), at),
                ExprKind::Interpolation(string) if node.is_verbatim(place, argument) => {
                    self.constant(string.written.into(), at)
                }
                ExprKind::List(items) if node.takes_lists() => self.list(items, at, env),
                _ => self.argument(argument.value, env),
            }
        })?;
        self.call_checked(node, at, supplied, arguments, values)
    }

    /// It is a function of its own so that nested calls do not hold its frame.
    #[inline(never)]
    fn call_checked(
        &mut self,
        node: &'a Node,
        at: Offset,
        supplied: &[Typed<'a>],
        arguments: &'a [Argument<'a>],
        values: &mut [Typed<'a>],
    ) -> Checked<&'a [Typed<'a>]> {
        if HAS_LOGICAL_TYPES && let Some(result) = self.logical_function(node, at, arguments, values)? {
            return Ok(self.arena.alloc([result]));
        }
        if supplied.is_empty() {
            return self.call_with_values(node, at, arguments, values);
        }
        let value = self.arena.alloc(Expr { kind: ExprKind::Name(""), at, is_bracketed: false });
        let arguments = [&vec![Argument { label: None, value }; supplied.len()], arguments].concat();
        self.call_with_values(node, at, self.arena.alloc_slice_copy(&arguments), &mut [supplied, values].concat())
    }

    /// Sorts checked arguments into wires and constants.
    pub fn call_with_values(
        &mut self,
        node: &'a Node,
        at: Offset,
        arguments: &'a [Argument<'a>],
        values: &mut [Typed<'a>],
    ) -> Checked<&'a [Typed<'a>]> {
        if is_plain(node, arguments, values) {
            let mut wires = Placed::new();
            for (argument, &value) in arguments.iter().zip(&*values) {
                wires.push((value, argument.value.at));
            }
            return self.add_call(node, &mut wires, Vec::new(), at);
        }
        let node = self.form_of(node, arguments, values)?;
        let (supplied, declared) = node.signature.parameters.split_at(node.signature.supplied.count());
        let (values, mut wires) =
            (&values[supplied.len()..], Placed::from_iter(values[..supplied.len()].iter().map(|&value| (value, at))));
        let arguments = &arguments[supplied.len()..];
        let names = self.arena.alloc_slice_fill_iter(declared.iter().map(|parameter| &*parameter.name));
        let variadic = declared.iter().position(|parameter| parameter.variadic);
        let signature = &|| node.signature().to_owned();
        let parameters =
            Parameters { call: Word { text: node.name(), at }, names, variadic, skips_labelled: true, signature };
        let places = self.places(&parameters, arguments)?;

        let (mut constants, mut failures) = (Vec::new(), Vec::new());
        for (place, parameter) in declared.iter().enumerate() {
            let mut is_given = false;
            for ((argument, &value), _) in arguments.iter().zip(values).zip(&places).filter(|&(_, &at)| at == place) {
                is_given = true;
                match &parameter.role {
                    Role::Wire(_) => {
                        wires.push((self.wire_argument(node, parameter, value, argument.value.at)?, argument.value.at))
                    }
                    Role::Constant(constant) => {
                        let given = (value, argument.value);
                        constants.push(self.constant_argument(node, parameter, constant.port, given, &mut failures)?);
                    }
                }
            }
            match &parameter.role {
                _ if is_given || parameter.variadic => {}
                Role::Constant(constant) if constant.default.is_some() => constants.extend(constant.default.clone()),
                _ => return Err(self.missing_argument(&parameters, place)),
            }
        }
        self.refuse_changing_weights(node, &wires)?;
        let results = self.add_call(node, &mut wires, constants, at)?;
        for fault in failures {
            self.defer(results[0].term, fault);
        }
        Ok(results)
    }

    /// The form of an overloaded node that suits the arguments.
    fn form_of(&mut self, node: &'a Node, arguments: &[Argument<'a>], values: &mut [Typed<'a>]) -> Checked<&'a Node> {
        if node.forms().nth(1).is_none() {
            return Ok(node);
        }
        let has_signed = values.iter().any(|value| value.class() == Class::Signed);
        for (place, (argument, value)) in arguments.iter().zip(&mut *values).enumerate() {
            if has_signed || node.wants_integer_at(place) {
                *value = self.as_integer(*value, argument.value.at)?;
            }
        }
        let given = |(argument, &value): (&Argument<'a>, &Typed<'a>)| Given {
            label: argument.label.map(|label| label.text),
            // A decimal can stand for a float, and a date or a time for its text.
            port: value
                .logical
                .map_or(value.port, |logical| if logical.is_decimal() { PortType::F64 } else { PortType::Str }),
            known: self.is_known(value),
        };
        Ok(node.form_for(self.arena.alloc_slice_fill_iter(arguments.iter().zip(&*values).map(given))))
    }

    fn wire_argument(
        &mut self,
        node: &Node,
        parameter: &Parameter,
        value: Typed<'a>,
        at: Offset,
    ) -> Checked<Typed<'a>> {
        match value.form {
            Form::List if node.takes_lists() => {
                let items = self.value_of(value, at)?;
                self.constant(format!("[{items}]").into(), at)
            }
            Form::Negative(_) if parameter.wants_integer() => self.as_integer(value, at),
            _ => Ok(value),
        }
    }

    /// The value of a constant. If computing it fails, that goes to `failures`, since the call may never be needed.
    fn constant_argument(
        &mut self,
        node: &Node,
        parameter: &Parameter,
        port: PortType,
        (value, written): (Typed<'a>, &Expr),
        failures: &mut Vec<Fault>,
    ) -> Checked<Value> {
        let (at, reader) = (written.at, || format!("`{}` of `{}`", parameter.name, node.name()));
        if let (Form::Interpolated(text), true) = (value.form, node.verbatim) {
            return Ok(text.into());
        }
        if !self.is_known(value) {
            let message = format!("expected a value that is known at build for {}, found one that is not", reader());
            let hint = "write a literal or a `param`; for arithmetic on wires use an operator, as in `hash(a) % b`";
            return Err(self.refuse(Code::Arguments, at, message, hint));
        }
        if matches!(written.kind, ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Text(_)) {
            self.refund_literal();
        }
        let value = if value.is_logical() {
            self.adapt(value, if port == PortType::Str { port } else { PortType::F64 }, at, &reader)?
        } else if matches!(value.port, PortType::F16 | PortType::F32) {
            self.convert(value, PortType::F64, at)?
        } else {
            value
        };
        let found = match self.computed(value, at) {
            Ok(found) => found,
            Err(fault) => {
                failures.push(fault);
                return Ok(match port {
                    PortType::U64 => Value::U64(1),
                    PortType::F64 => Value::F64(1.0),
                    _ => "".into(),
                });
            }
        };
        constant_of_type(port, &found).ok_or_else(|| {
            let expected = match port {
                PortType::U64 => "a whole number that is not negative",
                PortType::F64 => "a number",
                _ => "a string",
            };
            let shown = if let Value::Str(text) = &found { format!("{text:?}") } else { format!("{found}") };
            let fault = Fault::new(Code::Type, at, format!("expected {expected} for {}, found {shown}", reader()));
            self.report(Fault { hint: parameter.fix_for_kind(&found), ..fault })
        })
    }

    /// A strict build wants the table of a weighted choice made once.
    fn refuse_changing_weights(&mut self, node: &Node, wires: &Placed<'a>) -> Checked<()> {
        match wires.last() {
            Some(&(weights, at))
                if self.options.strict && node.has_table_wire() && !self.reach(weights).is_constant() =>
            {
                let message = "a strict build expects weights that are known at build, found some that can change";
                Err(self.fail(Code::Strict, at, message))
            }
            _ => Ok(()),
        }
    }

    /// Calls a node that takes no constants, for an operator or a conversion.
    #[inline(never)]
    pub fn apply(&mut self, name: &str, values: &[Typed<'a>], at: Offset) -> Checked<Typed<'a>> {
        self.apply_with(name, Vec::new(), values, at)
    }

    pub fn apply_with(
        &mut self,
        name: &str,
        constants: Vec<Value>,
        values: &[Typed<'a>],
        at: Offset,
    ) -> Checked<Typed<'a>> {
        let registry = &self.options.registry;
        let Some(mut node) = registry.get(name) else {
            let message =
                registry.refusal(name).map_or_else(|| format!("this build lacks `{name}`"), |why| why.message);
            return Err(self.fail(Code::Unavailable, at, message));
        };
        if constants.is_empty() && node.forms().nth(1).is_some() {
            let given = values.iter().map(|value| Given { label: None, port: value.port, known: false });
            node = node.form_for(self.arena.alloc_slice_fill_iter(given));
        }
        let mut wires = Placed::new();
        for &value in values {
            wires.push((value, at));
        }
        Ok(self.add_call(node, &mut wires, constants, at)?[0])
    }

    /// Adapts the wires, adds the call, and works out what is known of its results.
    fn add_call(
        &mut self,
        node: &'a Node,
        wires: &mut [(Typed<'a>, Offset)],
        mut constants: Vec<Value>,
        at: Offset,
    ) -> Checked<&'a [Typed<'a>]> {
        let name = node.name();
        let is_logical = node.signature.has_logical || wires.iter().any(|(value, _)| value.is_logical());
        if is_logical && !HAS_LOGICAL_TYPES {
            return Err(self.fail(Code::Unavailable, at, lacking(&format!("`{name}`"), "sql")));
        }
        let restored = if is_logical { self.stored_wires(node, wires, &mut constants, at)? } else { None };
        let Some(parameters) = node.signature.wire_parameters(wires.len()) else {
            let message =
                format!("expected runs of arguments of one length for `{name}`, found {} in all", wires.len());
            return Err(self.refuse(Code::Arguments, at, message, format!("it is `{}`", node.signature())));
        };
        let (mut types, mut operands) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 4]>::new());
        let mut carried = SmallVec::<[Carries; 4]>::new();
        for (parameter, (value, at)) in parameters.zip(&mut *wires) {
            let declared = if let Role::Wire(Some(port)) = parameter.role { port } else { PortType::I64 };
            let wanted = parameter.wanted(value.port).unwrap_or(declared);
            let mut carrier = value.term;
            if wanted != value.port {
                // A literal that takes the wanted type was never of another.
                let is_fitted = matches!(value.form, Form::None | Form::Negative(_));
                *value = self.adapt(*value, wanted, *at, &|| format!("`{}` of `{name}`", parameter.name))?;
                if is_fitted {
                    carrier = value.term;
                }
            }
            carried.push(self.program[carrier].carries);
            operands.push(value.term);
            types.push(value.port);
        }
        let ports = node.signature.check(&types, &constants).map_err(|why| self.fail(Code::Arguments, at, why))?;
        if let (true, [(value, _)]) = (node.is_conversion(), &*wires) {
            self.check_round_trip(*value, ports[0], at)?;
        }

        let table = wires.last().filter(|_| node.has_table_wire()).and_then(|&(last, _)| self.literal(last));
        let accepted = node.accepts(&carried, table.map_or(&constants, std::slice::from_ref));
        for (carried, &operand) in carried.iter_mut().zip(&operands) {
            *carried = self.program[operand].carries;
        }
        let mut carries = SmallVec::<[Carries; 2]>::new();
        for (result, &port) in ports.iter().enumerate() {
            carries.push(node.carries(Facts { wires: &carried, constants: &constants, result }, port));
        }
        let mut first = self.add_operation(TermKind::Call { node, constants }, &operands, carries[0], at)?;
        if let Err((wire, refusal)) = accepted {
            self.defer(first.term, Self::refusal(Code::Type, wire.map_or(at, |wire| wires[wire].1), refusal));
        }
        let volatile = node.purity() == Purity::Nondeterministic;
        // A host's node that the target lacks is not even set up.
        let unknown = !node.is_foldable() || node.from_host && self.options.target.admit(node).is_err();
        self.program[first.term].reach |=
            Reach { volatile, effect: node.purity() == Purity::SideChannel, unknown, ..Reach::default() };
        if volatile && wires.is_empty() {
            self.free_running.push((first.term, Word { text: name, at }));
        }
        if node.renders() {
            first.earlier_types = wires.iter().fold(0, |types, (value, _)| types | value.types_so_far());
        }
        if let Some(logical) = restored {
            first = self.restored(first, logical, at)?;
        }
        if ports.len() == 1 {
            return Ok(self.arena.alloc([first]));
        }
        let results = self.arena.alloc_slice_fill_copy(ports.len(), first);
        for (result, &carries) in results.iter_mut().zip(&carries).skip(1) {
            *result = self.add_term(TermKind::Result, &[first.term], carries, at);
        }
        Ok(results)
    }

    pub fn refusal(code: Code, at: Offset, Refusal { cause, fix }: Refusal) -> Fault {
        Fault { code, at, message: cause, hint: fix }
    }
}

/// Whether a call gives its node's first form just its wires, in order and in their types, so that nothing needs sorting.
fn is_plain(node: &Node, arguments: &[Argument], values: &[Typed]) -> bool {
    let parameters = &node.signature.parameters;
    let fits = |((parameter, argument), value): ((&Parameter, &Argument), &Typed)| {
        matches!(parameter.role, Role::Wire(Some(port)) if port == value.port)
            && !parameter.variadic
            && argument.label.is_none()
            && matches!(value.form, Form::Plain | Form::Fraction(_))
            && value.logical.is_none()
    };
    parameters.len() == values.len() && parameters.iter().zip(arguments).zip(values).all(fits) && !node.has_table_wire()
}

/// A constant as its parameter takes it: any number as a float, and a whole one or a `bool` as an integer.
fn constant_of_type(port: PortType, value: &Value) -> Option<Value> {
    match (port, value) {
        (PortType::U64, &Value::I64(number)) => u64::try_from(number).ok().map(Value::U64),
        (PortType::U64, &Value::Bool(truth)) => Some(Value::U64(truth.into())),
        (PortType::U64, Value::F64(_)) => constant_of_type(port, &whole_number(value)?),
        (PortType::F64, &Value::U64(number)) => Some(Value::F64(number as f64)),
        (PortType::F64, &Value::I64(number)) => Some(Value::F64(number as f64)),
        _ => (value.as_ref().kind() == Some(port)).then(|| value.clone()),
    }
}
