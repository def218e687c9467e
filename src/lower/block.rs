//! A block, which is the program or a `for` body, becomes a function.

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{Frame, Rank};
use super::liveness;
use super::lowerer::{Context, Lowered, Lowerer};
use super::operand::Operand;
use super::scope::{Definition, Given, Pragmas, Scope, ScopeKind, State};
use super::warning::Carries;
use crate::diagnostic::{Code, Diagnostic, EventKind, Fault, Offset, nearest};
use crate::ir::{Function, InputKind, Modifiers, Name, Origin, Output, Wire};
use crate::syntax::ast::{Expr, ExprKind, Statement, Word};
use crate::value::{PortType, Value};

/// Statements with their places.
pub(super) fn numbered<'s, 'a>(statements: &'s [Statement<'a>]) -> impl Iterator<Item = (u32, &'s Statement<'a>)> {
    (0..).zip(statements)
}

impl<'a> Lowerer<'a> {
    pub fn program(&mut self, statements: &'a [Statement<'a>]) {
        self.check_assigned_names(statements);
        if self.sources.line_end(Offset(0)) == "\r" {
            let message =
                "a CR alone ends no line, so a comment runs to the end of the file; save it with LF line ends";
            self.warn(Offset(0), message.into());
        }
        let infers = !statements.iter().any(|statement| matches!(statement, Statement::Input(_)));
        if infers && self.options.strict {
            let fault = Fault::new(Code::Strict, Offset(0), "a strict build expects an `input` statement, found none");
            self.report(fault.hint("declare the coordinates, as in `input cycle: u64`"));
        }
        self.root(statements, infers);
    }

    pub fn root(&mut self, statements: &'a [Statement<'a>], infers_coordinates: bool) {
        let strict = self.options.strict;
        let index = self.open_block("main".into(), statements, Pragmas { strict_values: strict, strict_names: strict });
        self.declare_coordinates(statements);
        self.declare(statements);
        if infers_coordinates {
            self.infer_coordinates(statements);
        }
        self.lower_block(statements);
        self.close_block(index);
    }

    /// Starts a function, and gives its index.
    pub fn open_block(&mut self, name: Name, statements: &'a [Statement<'a>], inherited: Pragmas) -> usize {
        let (region, pragmas) = (self.new_region(), self.pragmas(statements, inherited));
        self.regions[region].reserve(statements.len() * 3);
        self.scopes.push(Scope::new(ScopeKind::Block { frame: self.frames.len() }, region, pragmas, statements.len()));
        self.frames.push(Frame::new(name, self.scopes.len() - 1));
        self.functions.push(Function::default());
        self.functions.len() - 1
    }

    pub fn pragmas(&mut self, statements: &[Statement<'a>], mut pragmas: Pragmas) -> Pragmas {
        for statement in statements {
            let Statement::Pragma(name) = statement else { continue };
            match name.text {
                "strict" => pragmas = Pragmas { strict_values: true, strict_names: true },
                "strict_values" => pragmas.strict_values = true,
                "strict_types" => {}
                other => {
                    let known = "the pragmas are `strict` and `strict_values`";
                    self.warn(name.at, format!("the unknown pragma `{other}` does nothing; {known}"));
                }
            }
        }
        pragmas
    }

    /// Lowers what follows as part of a statement of the block that is not a binding.
    pub fn enter_statement(&mut self, statement: u32, name: &str) {
        let scope = self.block_env().scope;
        let scope = &mut self.scopes[scope];
        scope.statement = statement;
        self.context =
            Context { region: scope.region, binding: name.into(), strict_values: scope.pragmas.strict_values };
    }

    /// Adds an input that statements from `first_reader` on can read.
    pub fn declare_input(
        &mut self,
        name: Word<'a>,
        port: PortType,
        rank: Rank,
        default: Value,
        first_reader: u32,
    ) -> Wire {
        let position = self.position(name.at);
        let input = self.frame().add_input(name.text, port, rank, default, position);
        _ = self.give(self.block_env().scope, name, Given::Input(input, first_reader));
        input.wire
    }

    pub fn declare_coordinate(&mut self, name: Word<'a>, port: PortType) -> Lowered<()> {
        let position = self.position(name.at);
        let input = self.frame().add_input(name.text, PortType::U64, Rank::Coordinate, Value::U64(0), position);
        let mut value = Operand { carries: Carries::Count, ..input };
        if port != PortType::U64 {
            self.enter_statement(0, name.text);
            value = Operand { earlier_types: 0, ..self.convert_dynamically(value, port, name.at)? };
            self.frame().show_newest_input_as(value.wire);
        }
        self.give(self.block_env().scope, name, Given::Input(value, 0))
    }

    fn declare_coordinates(&mut self, statements: &[Statement<'a>]) {
        let mut coordinates = Vec::new();
        let mut places = FxHashMap::default();
        for (statement, declarations) in numbered(statements) {
            let Statement::Input(declarations) = declarations else { continue };
            for declaration in *declarations {
                let place = *places.entry(declaration.name.text).or_insert_with(|| {
                    coordinates.push((declaration.name, PortType::U64, statement));
                    coordinates.len() - 1
                });
                if let Some(declared) = declaration.declared {
                    coordinates[place].1 = self.coordinate_type(declared);
                }
            }
        }
        for (name, port, statement) in coordinates {
            match self.assigned(name, port) {
                Some(value) => {
                    _ = self.declare_input(name, port, Rank::Extern(statement), value.unwrap_or_default(), 0)
                }
                None => _ = self.declare_coordinate(name, port),
            }
        }
    }

    fn coordinate_type(&mut self, declared: Word<'a>) -> PortType {
        declared.port_type().unwrap_or_else(|fault| {
            let fix = fault.hint.unwrap_or_else(|| "write a type keyword".into());
            self.warn(declared.at, format!("`{}` is no type, so this input is a `u64`; {fix}", declared.text));
            PortType::U64
        })
    }

    /// Gives a meaning to every name of the block but its coordinates.
    pub fn declare(&mut self, statements: &'a [Statement<'a>]) {
        let scope = self.block_env().scope;
        for (place, statement) in numbered(statements) {
            match *statement {
                Statement::Extern { name, declared, default } => self.declare_extern(name, declared, default, place),
                Statement::Cursor(cursor) => self.declare_cursor(cursor, place),
                Statement::Module(module) => {
                    if let Some(earlier) = self.frame().modules.insert(module.name.text, module) {
                        let message =
                            format!("a later definition of `{}` replaces this one; remove one", module.name.text);
                        self.warn(earlier.name.at, message);
                    }
                }
                _ => {
                    Definition::of(statement).into_iter().for_each(|definition| self.add_slot(scope, place, definition))
                }
            }
        }
    }

    fn declare_extern(&mut self, name: Word<'a>, port: PortType, default: Option<&'a Expr<'a>>, statement: u32) {
        let default = self.assigned(name, port).or_else(|| Some(self.extern_default(port, default?)));
        if default.is_none() {
            let message = format!("the extern `{}` has no default, so it is None until it is set", name.text);
            self.note(EventKind::ExternWithoutDefault, name.at, message);
        }
        let default = default.and_then(Result::ok).unwrap_or_default();
        self.declare_input(name, port, Rank::Extern(statement), default, statement);
    }

    fn infer_coordinates(&mut self, statements: &[Statement<'a>]) {
        let (names, modules) = (&self.scopes[0].names, &self.frames[0].modules);
        let mut inferred = Vec::new();
        for statement in statements {
            let Statement::Binding(binding) = statement else { continue };
            self.for_each_read(binding.value, |read| {
                if let ExprKind::Name(text) = read.kind
                    && !(names.contains_key(text) || modules.contains_key(text) || matches!(text, "true" | "false"))
                {
                    inferred.push((Word { text, at: read.at }, binding.targets));
                }
            });
        }
        inferred.sort_by_key(|(name, _)| name.text);
        let inferred: Vec<_> = inferred.chunk_by(|(a, _), (b, _)| a.text == b.text).collect();
        for reads in &inferred {
            _ = self.declare_coordinate(reads[0].0, PortType::U64);
        }
        self.warn_of_misspelt_coordinates(&inferred);
    }

    pub fn lower_block(&mut self, statements: &'a [Statement<'a>]) {
        let scope = self.block_env().scope;
        _ = self.lower_slots(scope);
        self.lower_cursors(statements);
        self.scopes[scope].statement = u32::MAX;
        for statement in statements {
            if let Statement::Traversal { header, body } = *statement {
                _ = self.deeper(header.at, |lowerer| lowerer.traversal(header, body));
            }
        }
    }

    /// Finishes the function at `index`, and gives the wires of the enclosing block that cascade into it.
    pub fn close_block(&mut self, index: usize) -> Vec<Wire> {
        let (mut frame, scope) = self.frames.pop().zip(self.scopes.pop()).expect("a block is open");
        frame.function.body.operations = std::mem::take(&mut self.regions[scope.region]);
        let cascaded = frame.order_inputs();
        self.add_outputs(&mut frame.function, &scope);
        self.check_free_running(&frame);
        if index == 0 && !self.options.required_outputs.is_empty() && self.faults.is_empty() {
            self.keep_required_outputs(&mut frame.function);
            frame.has_gaps = true;
        }
        frame.index_inputs();
        if frame.has_gaps && self.faults.is_empty() {
            liveness::renumber(&mut frame.function);
        }
        self.functions[index] = frame.function;
        cascaded
    }

    /// Adds the outputs of bindings and tiles after those of the inputs.
    fn add_outputs(&mut self, function: &mut Function, scope: &Scope<'a>) {
        let outputs = &mut function.outputs;
        let mut places: Option<FxHashMap<Name, usize>> = None;
        let input_count = outputs.len();
        outputs.reserve(scope.slots.len());
        let given = scope.names.iter().filter(|(_, meaning)| meaning.given.is_some());
        let given: FxHashSet<&str> = given.map(|(&name, _)| name).collect();
        for slot in &scope.slots {
            let State::Done(Ok(values)) = slot.state else { continue };
            let (origin, modifiers) = match slot.definition {
                Definition::Binding(binding) => (Origin::Binding, binding.modifiers),
                Definition::Tile(_) => (Origin::Tile, Default::default()),
            };
            let shared = modifiers.shared && !modifiers.volatile;
            let modifiers = Modifiers { constant: modifiers.constant, shared, volatile: modifiers.volatile };
            let statement = slot.statement;
            for (target, value) in slot.definition.targets().iter().zip(values) {
                if let Some(wire) = slot.initial {
                    let name = format!("__init_{}", target.text).into();
                    outputs.push(Output { name, wire, origin, modifiers: Modifiers::default(), statement });
                }
                if shared {
                    continue;
                }
                let output = Output { name: target.text.into(), wire: value.wire, origin, modifiers, statement };
                if !given.contains(target.text) {
                    outputs.push(output);
                    continue;
                }
                let message = format!("every read of `{}` gets the input, not this binding; rename one", target.text);
                self.warn(target.at, message);
                let inputs = &outputs[..input_count];
                let places =
                    places.get_or_insert_with(|| inputs.iter().map(|input| input.name.clone()).zip(0..).collect());
                places.get(target.text).into_iter().for_each(|&place| outputs[place] = output.clone());
            }
        }
    }

    fn check_free_running(&mut self, frame: &Frame<'a>) {
        if frame.free_running.is_empty() {
            return;
        }
        let body = &frame.function.body;
        let meant = liveness::upstream(body, frame.marked.iter().copied().collect());
        let read = liveness::upstream(body, frame.function.outputs.iter().map(|output| output.wire).collect());
        for (_, node) in frame.free_running.iter().filter(|(wire, _)| read.contains(wire) && !meant.contains(wire)) {
            let message = format!(
                "`{}` gives a new value at every pull; bind it with `volatile` to say so, or with `const` to read it once",
                node.text
            );
            _ = self.refuse_or_warn(self.options.strict, node.at, message);
        }
    }

    /// Drops the bindings that the host did not ask for. Inputs stay, but for those of consts that nothing needs.
    fn keep_required_outputs(&mut self, function: &mut Function) {
        let required: FxHashSet<&str> = self.options.required_outputs.iter().map(String::as_str).collect();
        let known = || function.outputs.iter().map(|output| &*output.name);
        let found: FxHashSet<&str> = known().filter(|name| required.contains(name)).collect();
        for name in self.options.required_outputs.iter().filter(|name| !found.contains(name.as_str())) {
            let hint = nearest(name, known()).map(|near| format!("did you mean `{near}`?"));
            let message = format!("expected an output of the program among those required, found `{name}`");
            self.unplaced.push(Diagnostic { hint, ..Diagnostic::new(Code::UnknownName, message) });
        }
        let is_input = |output: &Output| output.origin == Origin::Input || output.modifiers.shared;
        function.outputs.retain(|output| is_input(output) || required.contains(&*output.name));

        let live = liveness::needed(function);
        function.initializers.retain(|initializer| live.contains(&Wire(initializer.input)));
        let is_const_input = |kind| matches!(kind, InputKind::ConstSlot | InputKind::Fallback);
        function.inputs.retain(|input| !is_const_input(input.kind) || live.contains(&input.wire));
        liveness::sweep(&mut function.body, &live);
    }
}
