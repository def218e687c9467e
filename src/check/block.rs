//! Blocks: the program, and each `for` body.

use super::checker::{Checked, Checker, Context};
use super::comprehension::Usage;
use super::draw::RowStart;
use super::scope::{Definition, Given, Scope, ScopeKind, Slot, State};
use super::typed::{Reach, Typed};
use super::{Input, InputRole, Output, OutputKind, TermKind};
use crate::diagnostic::{Code, EventKind, Fault, Offset};
use crate::ir::HAS_TABLES;
use crate::nodes::Carries;
use crate::syntax::ast::{Expr, Modifiers, Module, Statement, Word};
use crate::syntax::comprehension::Header;
use crate::value::{HAS_LOGICAL_TYPES, LogicalType, PortType, Type, Value};

/// Statements with their places.
pub(super) fn numbered<'a>(statements: &'a [Statement<'a>]) -> impl Iterator<Item = (u32, &'a Statement<'a>)> {
    (0..).zip(statements)
}

impl<'a> Checker<'a> {
    pub fn root(&mut self, statements: &'a [Statement<'a>]) {
        self.check_assigned_names(statements);
        self.program.terms.reserve(statements.len() * 4);
        self.context.strict_values = self.options.strict;
        self.open_block(ScopeKind::Root, statements);
        self.declare_coordinates(statements);
        self.declare(statements);
        self.declare_tables(statements);
        self.infer_coordinates(statements);
        self.check_block(statements);
        if HAS_TABLES {
            self.check_tables();
        }
    }

    /// Starts a block, and makes it the current one.
    pub fn open_block(&mut self, kind: ScopeKind<'a>, statements: &'a [Statement<'a>]) {
        let block = self.new_block();
        let region = self.program.block(block).region;
        self.context = Context {
            block_scope: self.scopes.len(),
            region,
            row: self.add_row(region, RowStart::Block, Vec::new()),
            strict_values: self.has_strict_pragma(statements) || self.context.strict_values,
            binding: self.context.binding.clone(),
            ..Context::default()
        };
        self.scopes.push(Scope::new(kind, block, self.context.clone(), statements.len()));
    }

    pub fn has_strict_pragma(&mut self, statements: &[Statement<'a>]) -> bool {
        let mut is_strict = false;
        for statement in statements {
            match statement {
                Statement::Pragma(Word { text: "strict" | "strict_values", .. }) => is_strict = true,
                Statement::Pragma(Word { text, at }) => {
                    let message = format!("expected the pragma `strict` or `strict_values`, found `{text}`");
                    let fault = Fault::new(Code::UnknownName, *at, message).hint("no other pragma does anything");
                    self.report(fault.suggest(text, ["strict", "strict_values"]));
                }
                _ => {}
            }
        }
        is_strict
    }

    /// Checks what follows as part of a statement of the block that is not a binding.
    pub fn enter_statement(&mut self, statement: u32, name: &str) {
        self.scopes[self.context.block_scope].statement = statement;
        self.context.binding = name.into();
    }

    /// Adds an input to the current block.
    pub fn add_input(
        &mut self,
        name: Word<'a>,
        carries: Carries,
        role: InputRole,
        statement: u32,
        default: Value,
    ) -> Typed<'a> {
        let input = self.add_term(TermKind::Input, &[], carries, name.at);
        let term = &mut self.program[input.term];
        (term.reach, term.is_named) = (Reach { coordinate: role == InputRole::Coordinate, ..Reach::INPUT }, true);
        let shown = (!matches!(role, InputRole::ConstSlot | InputRole::Fallback)).then_some(input.term);
        let (name, term) = (name.text.into(), input.term);
        self.block().inputs.push(Input { name, term, role, statement, default, shown, logical: None });
        input
    }

    /// Gives a logical type to the input that was added last.
    pub fn input_standing_for(&mut self, input: Typed<'a>, logical: Option<LogicalType>) -> Typed<'a> {
        if let Some(added) = self.block().inputs.last_mut() {
            added.logical = logical;
        }
        input.standing_for(logical)
    }

    /// Adds an extern that statements from `first_reader` on can read.
    pub fn declare_extern(
        &mut self,
        name: Word<'a>,
        carries: Carries,
        default: Value,
        statement: u32,
        first_reader: u32,
    ) -> Checked<Typed<'a>> {
        let input = self.add_input(name, carries, InputRole::Extern, statement, default);
        self.give(self.context.block_scope, name, Given::Input(input, first_reader)).map(|()| input)
    }

    /// Gives a meaning to every name of the block but its coordinates.
    fn declare(&mut self, statements: &'a [Statement<'a>]) {
        let scope = self.context.block_scope;
        for (place, statement) in numbered(statements) {
            match *statement {
                Statement::Extern { name, declared, default } => self.extern_statement(name, declared, default, place),
                Statement::Cursor(cursor) => self.declare_cursor(cursor, place),
                Statement::Module(module) => self.declare_module(module),
                Statement::Table(table) if scope != 0 => {
                    let message = "expected a table only at the top level, found one inside a body";
                    self.refuse(Code::Misplaced, table.name.at, message, "move it out");
                }
                _ => {}
            }
            if let Some(definition) = Definition::of(statement) {
                self.add_slot(scope, place, definition);
            }
        }
    }

    fn declare_module(&mut self, module: &'a Module<'a>) {
        if let Some(earlier) = self.scopes[self.context.block_scope].modules.insert(module.name.text, module) {
            let message = format!("the module `{}` is defined twice", module.name.text);
            let hint = format!("it is first defined at {}; remove one", self.sources.position(earlier.name.at));
            self.refuse(Code::Duplicate, module.name.at, message, hint);
        }
    }

    fn extern_statement(&mut self, name: Word<'a>, declared: Type, default: Option<&'a Expr<'a>>, statement: u32) {
        let default = self.assigned(name, declared).or_else(|| Some(self.extern_default(declared, default?)));
        if default.is_none() {
            let message = format!("the extern `{}` has no default, so it is None until it is set", name.text);
            self.note(EventKind::ExternWithoutDefault, name.at, message);
        }
        let default = default.and_then(Result::ok).unwrap_or_default();
        _ = match declared.logical {
            Some(logical) if HAS_LOGICAL_TYPES => self.declare_logical_extern(name, logical, default, statement),
            _ => self.declare_extern(name, Carries::unknown(declared.port), default, statement, statement).map(drop),
        };
    }

    /// A host can write any `i64` to it, so the program reads it through a check.
    fn declare_logical_extern(
        &mut self,
        name: Word<'a>,
        logical: LogicalType,
        default: Value,
        statement: u32,
    ) -> Checked<()> {
        let input = self.add_input(name, Carries::unknown(PortType::I64), InputRole::Extern, statement, default);
        self.enter_statement(statement, name.text);
        let checked = self.narrowed(input, logical, name.at)?;
        self.program[checked.term].is_named = true;
        self.block().inputs.last_mut().expect("it was just added").shown = Some(checked.term);
        let checked = self.input_standing_for(checked, Some(logical));
        self.give(self.context.block_scope, name, Given::Input(checked, statement))
    }

    fn check_block(&mut self, statements: &'a [Statement<'a>]) {
        let scope = self.context.block_scope;
        _ = self.check_slots(scope);
        self.check_cursors(statements);
        for statement in statements {
            if let Statement::Traversal { header, body } = *statement {
                self.enter_statement(u32::MAX, "for");
                _ = self.deeper(header.at, |checker| checker.traversal(header, body));
            }
        }
        self.block().outputs.reserve(statements.len());
        for slot in 0..self.scopes[scope].slots.len() {
            self.add_outputs(self.scopes[scope].slots[slot]);
        }
    }

    fn add_outputs(&mut self, slot: Slot<'a>) {
        let Slot { state: State::Done(Ok(values)), definition, statement, initial } = slot else { return };
        let (kind, modifiers) = match definition {
            Definition::Binding(binding) => (OutputKind::Binding, binding.modifiers),
            Definition::Tile(_) => (OutputKind::Tile, Modifiers::default()),
            Definition::Param(..) => (OutputKind::Param, Modifiers { constant: true, ..Modifiers::default() }),
        };
        for (target, value) in definition.targets().iter().zip(values) {
            if let Some(term) = initial {
                let (name, modifiers) = (format!("__init_{}", target.text).into(), Modifiers::default());
                self.block().outputs.push(Output { name, term, logical: value.logical, kind, modifiers, statement });
            }
            // Stored IR knows an extern's logical type by the output of its name.
            if let Some(Given::Input(Typed { logical: Some(logical), .. }, _)) =
                self.scopes[self.context.block_scope].names[target.text].given
            {
                let message = format!("`{}` is already the name of an extern of type {logical}", target.text);
                self.refuse(Code::Duplicate, target.at, message, "rename the binding");
            }
            // A column that nothing else reads is there for its number.
            if let Err(refusal) = self.carries(*value).as_number()
                && !self.scopes[self.context.block_scope].names[target.text].is_read
            {
                self.defer(value.term, Self::refusal(Code::Type, target.at, refusal));
            }
            if !modifiers.shared {
                self.block().outputs.push(Output {
                    name: target.text.into(),
                    term: value.term,
                    logical: value.logical,
                    kind,
                    modifiers,
                    statement,
                });
            }
        }
    }

    fn traversal(&mut self, header: &'a Header<'a>, body: &'a [Statement<'a>]) -> Checked<()> {
        let (outer, context) = (self.context.block_scope, self.context.clone());
        let (tuples, elements, source_names) = self.comprehension(header, self.block_env(), Usage::Traversal)?;
        self.open_block(ScopeKind::Body { outer }, body);
        let scope = self.context.block_scope;
        self.declare_body_inputs(header.at, &elements, body);
        self.declare(body);
        for name in source_names {
            if !self.scopes[scope].names.contains_key(name.text) {
                self.find(name, self.block_env());
            }
        }
        self.check_block(body);
        self.refuse_idle_cursor(body);
        let block = self.scopes[scope].block;
        self.scopes.truncate(scope);
        self.context = context;
        self.block().traversals.push((tuples, block));
        Ok(())
    }

    fn declare_body_inputs(&mut self, at: Offset, elements: &[(Word<'a>, Carries)], body: &[Statement<'a>]) {
        _ = self.declare_coordinate(Word { text: "cycle", at }, PortType::U64);
        for &(name, carries) in elements {
            if name.text == "cycle" {
                let message =
                    "expected another name for the element, found `cycle`, which is the body's own coordinate";
                self.fail(Code::Duplicate, name.at, message);
                continue;
            }
            let input = self.add_input(name, carries, InputRole::Element, 0, Value::None);
            _ = self.give(self.context.block_scope, name, Given::Input(input, 0));
            // The elements go before `cycle`.
            let parts = self.row_parts();
            parts.insert(parts.len() - 1, input);
        }
        for statement in body {
            let Statement::Input(declarations) = statement else { continue };
            for name in declarations.iter().map(|each| each.name).filter(|name| name.text != "cycle") {
                let message = format!("expected `cycle`, the only coordinate of a `for` body, found `{}`", name.text);
                self.refuse(Code::Misplaced, name.at, message, "declare it as an `extern`");
            }
        }
    }
}
