//! Builds a module from Rust calls, without text.

use super::{
    Function, Input, InputKind, Modifiers, Module, Name, Operation, OperationKind, Origin, Output, Unit, Wire, Wires,
};
use crate::diagnostic::{BuildError, Code, Diagnostic, Event, EventKind, Limits};
use crate::nodes::{Given, Reach, Registry, Role, adapter_name, conversion};
use crate::sorting;
use crate::value::{PortType, Value};

/// A value in the graph that an [`Assembler`] is building. It means nothing to another assembler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WireId(Wire);

/// Builds a graph of inputs, calls and outputs. As in the language, a wire is converted for its reader where there is an
/// implicit conversion, and missing constants take their defaults.
///
/// ```
/// use dynadat::{Assembler, Compiler, Engine, PortType};
///
/// let mut graph = Assembler::new("users");
/// let cycle = graph.coordinate("cycle");
/// let base = graph.external("base", PortType::U64, 1000u64);
/// let seed = graph.call("u64_add", &[cycle, base], &[])?;
/// let hashed = graph.call("hash", &[seed], &[])?;
/// let id = graph.call("mod", &[hashed], &[100u64.into()])?;
/// graph.output("id", id);
/// let mut kernel = Compiler::from_module(graph.finish()?).compile_with(Engine::Auto)?;
/// assert_eq!(kernel.output_names(), ["cycle", "base", "id"]);
/// assert!(kernel.pull("id")?.as_ref().as_u64() < Some(100));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Assembler {
    label: Name,
    registry: Registry,
    limits: Limits,
    strict: bool,
    function: Function,
    /// How many operations have been given the name of an output.
    named: usize,
    log: Vec<Event>,
}

fn refusal(code: Code, message: String) -> BuildError {
    Diagnostic::new(code, message).into()
}

impl Assembler {
    /// An empty graph over the built-in nodes. `label` names the program in failures.
    pub fn new(label: &str) -> Self {
        Self {
            label: label.into(),
            registry: Registry::default(),
            limits: Limits::default(),
            strict: false,
            function: Function { name: "main".into(), ..Function::default() },
            named: 0,
            log: Vec::new(),
        }
    }

    /// Calls the nodes of this registry.
    #[must_use]
    pub fn with_registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Holds the graph to these limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Refuses implicit conversions, as a strict build does.
    #[must_use]
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Adds the next coordinate, a `u64`.
    pub fn coordinate(&mut self, name: &str) -> WireId {
        self.input(name, InputKind::Coordinate, PortType::U64, Value::U64(0))
    }

    /// Adds an extern. Its default may be [`Value::None`].
    pub fn external(&mut self, name: &str, port: PortType, default: impl Into<Value>) -> WireId {
        let default = default.into();
        if default == Value::None {
            self.log.push(Event::new(
                EventKind::ExternWithoutDefault,
                format!("the extern `{name}` has no default"),
                None,
            ));
        }
        self.input(name, InputKind::Extern, port, default)
    }

    /// Adds an input that lives in a shared cell.
    pub fn shared(&mut self, name: &str, port: PortType, start: impl Into<Value>) -> WireId {
        self.input(name, InputKind::Shared, port, start.into())
    }

    /// Adds a constant wire of a type.
    pub fn constant(&mut self, port: PortType, value: impl Into<Value>) -> WireId {
        WireId(self.push(OperationKind::Constant(value.into()), Wires::new(), &[port])[0])
    }

    /// Calls a node, and gives its first result.
    ///
    /// # Errors
    /// If there is no such node, or the wires or constants do not fit it.
    pub fn call(&mut self, node: &str, wires: &[WireId], constants: &[Value]) -> Result<WireId, BuildError> {
        Ok(self.call_for_all(node, wires, constants)?[0])
    }

    /// Calls a node, and gives all its results.
    ///
    /// # Errors
    /// As for [`Assembler::call`].
    pub fn call_for_all(
        &mut self,
        node: &str,
        wires: &[WireId],
        constants: &[Value],
    ) -> Result<Vec<WireId>, BuildError> {
        let registry = self.registry.clone();
        let unknown = || Diagnostic::new(Code::UnknownFunction, format!("expected the name of a node, found `{node}`"));
        let named = registry.get(node).ok_or_else(|| registry.refusal(node).unwrap_or_else(unknown))?;
        let mut given = Vec::new();
        for &wire in wires {
            given.push(Given { label: None, port: self.port(wire)?, known: false });
        }
        let kinds = constants.iter().filter_map(|value| value.as_ref().kind());
        given.extend(kinds.map(|port| Given { label: None, port, known: true }));
        let signature = &named.form_for(&given).signature;

        let misfit = || refusal(Code::Arguments, format!("`{}` cannot take {} wires", signature.text, wires.len()));
        let (mut operands, mut ports) = (Wires::new(), Vec::new());
        for (parameter, &wire) in signature.wire_parameters(wires.len()).ok_or_else(misfit)?.zip(wires) {
            let found = self.port(wire)?;
            let port = match parameter.role {
                Role::Wire(Some(port)) => port,
                _ => parameter.wanted(found).unwrap_or(found),
            };
            let wire = self.adapt(wire, port, &format!("`{}` of `{node}`", parameter.name))?;
            ports.push(self.port(wire)?);
            operands.push(wire.0);
        }

        let (mut given, mut completed) = (constants.iter(), Vec::new());
        for (parameter, constant) in signature.constants() {
            let widened = |value: &Value| match *value {
                Value::U64(number) if constant.port == PortType::F64 => Value::F64(number as f64),
                _ => value.clone(),
            };
            match parameter.variadic {
                true => completed.extend(given.by_ref().map(widened)),
                false => completed.extend(given.next().or(constant.default.as_ref()).map(widened)),
            }
        }
        completed.extend(given.cloned());
        let results = signature.check(&ports, &completed).map_err(|message| refusal(Code::Arguments, message))?;
        let call = OperationKind::Call { node: node.into(), constants: completed };
        Ok(self.push(call, operands, &results).into_iter().map(WireId).collect())
    }

    /// Converts a wire by the adapter between two types, even one that is never implicit.
    ///
    /// # Errors
    /// If there is no such adapter.
    pub fn convert(&mut self, wire: WireId, to: PortType) -> Result<WireId, BuildError> {
        let from = self.port(wire)?;
        let adapter = adapter_name(from, to);
        match self.registry.get(&adapter) {
            _ if from == to => Ok(wire),
            Some(_) => self.call(&adapter, &[wire], &[]),
            None => Err(refusal(Code::Type, format!("expected a type that converts to {to}, found {from}"))),
        }
    }

    /// A copy of a wire that is never current, as a `volatile` binding is.
    ///
    /// # Errors
    /// If the wire is not of this assembler.
    pub fn volatile(&mut self, wire: WireId) -> Result<WireId, BuildError> {
        let copy = self.call("identity", &[wire], &[])?;
        if let Some(operation) = self.function.body.operations.last_mut() {
            operation.volatile = true;
        }
        Ok(copy)
    }

    /// The type of a wire.
    ///
    /// # Errors
    /// If the wire is not of this assembler.
    pub fn port(&self, wire: WireId) -> Result<PortType, BuildError> {
        let foreign = || refusal(Code::UndefinedWire, "expected a wire of this assembler, found another's".into());
        self.function.types.get(wire.0.index()).copied().ok_or_else(foreign)
    }

    /// Makes a wire an output. Failures of the calls made since the previous output are reported under this name.
    pub fn output(&mut self, name: &str, wire: WireId) {
        let name = Name::from(name);
        let operations = &mut self.function.body.operations;
        let unnamed = &mut operations[self.named..];
        for operation in &mut *unnamed {
            operation.binding = name.clone();
        }
        let volatile = unnamed.iter().any(|operation| operation.volatile && operation.results[0] == wire.0);
        self.named = operations.len();
        let modifiers = Modifiers { volatile, ..Modifiers::default() };
        self.function.outputs.push(Output {
            name,
            wire: wire.0,
            logical: None,
            origin: Origin::Binding,
            modifiers,
            statement: 0,
        });
    }

    /// Verifies the graph. Its inputs become outputs too, ahead of the others.
    ///
    /// # Errors
    /// If a name is used twice, a value does not fit its type, or a limit is exceeded.
    pub fn finish(self) -> Result<Module, BuildError> {
        let Self { label, registry, limits, strict, mut function, log, .. } = self;
        sorting::sort_by_key(&mut function.inputs, |input| input.kind != InputKind::Coordinate);
        let of_input = |input: &Input| {
            let shared = input.kind == InputKind::Shared;
            let (origin, modifiers) =
                (if shared { Origin::Binding } else { Origin::Input }, Modifiers { shared, ..Modifiers::default() });
            Output { name: input.name.clone(), wire: input.wire, logical: None, origin, modifiers, statement: 0 }
        };
        function.outputs.splice(..0, function.inputs.iter().map(of_input));
        for (output, statement) in function.outputs.iter_mut().zip(0..) {
            output.statement = statement;
        }
        let unit = Unit {
            label: label.clone(),
            strict,
            functions: vec![function],
            tables: Vec::new(),
            entry_points: vec![("main".into(), 0)],
            log,
        };
        Module::verified(unit, &registry, &limits).map_err(|error| error.located(&label, None))
    }

    fn adapt(&mut self, wire: WireId, to: PortType, reader: &str) -> Result<WireId, BuildError> {
        let from = self.port(wire)?;
        if from == to {
            return Ok(wire);
        }
        let code = if conversion(from, to) == Some(Reach::Implicit) {
            self.strict.then_some(Code::Strict)
        } else {
            Some(Code::Type)
        };
        if let Some(code) = code.filter(|_| from != PortType::Dyn) {
            return Err(refusal(code, format!("expected {to} for {reader}, found {from}")));
        }
        self.log.push(Event::new(EventKind::Adapter, format!("{from} is converted to {to} for {reader}"), None));
        // The adapter's own wire is not adapted again, so this cannot recurse.
        let call = OperationKind::Call { node: adapter_name(from, to).into(), constants: Vec::new() };
        Ok(WireId(self.push(call, Wires::from_elem(wire.0, 1), &[to])[0]))
    }

    fn wire(&mut self, port: PortType) -> Wire {
        self.function.types.push(port);
        Wire(self.function.types.len() as u32 - 1)
    }

    fn input(&mut self, name: &str, kind: InputKind, port: PortType, default: Value) -> WireId {
        let wire = self.wire(port);
        self.function.inputs.push(Input { name: name.into(), kind, wire, default, position: None });
        WireId(wire)
    }

    fn push(&mut self, kind: OperationKind, operands: Wires, ports: &[PortType]) -> Wires {
        let results: Wires = ports.iter().map(|&port| self.wire(port)).collect();
        self.function.body.operations.push(Operation {
            kind,
            operands,
            results: results.clone(),
            binding: Name::default(),
            volatile: false,
            strict_values: false,
            position: None,
        });
        results
    }
}
