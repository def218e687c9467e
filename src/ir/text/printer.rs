//! Prints a verified unit.

use std::fmt::{self, Display, Write};

use crate::diagnostic::{Diagnostic, Position};
use crate::ir::VERSION;
use crate::ir::numbering::{Numbering, stored};
use crate::ir::term::{Keyword, Term};
use crate::ir::{Block, Function, Name, Operation, OperationKind, Unit, Wire};
use crate::syntax::comprehension::scan::is_identifier;
use crate::value::{Value, write_json_escaped};

/// Appends to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{ let _ = write!($out, $($format)*); }};
}

pub(in crate::ir) fn print(unit: &Unit) -> Result<String, Diagnostic> {
    let mut out = format!("dynadat ir {VERSION}\nlabel {}\n", quoted(&unit.label));
    if unit.strict {
        out.push_str("strict\n");
    }
    for (name, function) in &unit.entry_points {
        put!(out, "entry {} = @{function}\n", quoted(name));
    }
    for table in &unit.tables {
        let names = |names: &[Name]| joined(names.iter().map(|name| quoted(name)));
        put!(out, "table {} = @{}", quoted(&table.name), table.function);
        if let Some(parent) = &table.parent {
            put!(out, " in {}", quoted(parent));
        }
        put!(out, " key({})", names(&table.key));
        for reference in &table.references {
            put!(out, " references {}({})", quoted(&reference.table), names(&reference.columns));
        }
        if !table.wide.is_empty() {
            put!(out, " wide({})", names(&table.wide));
        }
        out.push('\n');
    }
    for event in &unit.log {
        put!(out, "log {} {}{}\n", event.kind.word(), quoted(&event.message), at(event.position));
    }
    for (index, function) in unit.functions.iter().enumerate() {
        put!(out, "\nfunction @{index} {} {{\n", quoted(&function.name));
        Printer { out: &mut out, numbering: Numbering::new(function) }.function(function)?;
        out.push_str("}\n");
    }
    Ok(out)
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    write_json_escaped(text, &mut quoted);
    quoted + "\""
}

fn at(position: Option<Position>) -> String {
    position.map_or_else(String::new, |position| format!(" at {position}"))
}

fn flag(is_set: bool, word: &str) -> &str {
    if is_set { word } else { "" }
}

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::Form(word, arguments) if arguments.is_empty() => f.write_str(word),
            Self::Form(word, arguments) => write!(f, "{word}({})", joined(arguments)),
        }
    }
}

struct Printer<'a> {
    out: &'a mut String,
    numbering: Numbering<'a>,
}

impl Printer<'_> {
    fn wire(&self, wire: Wire) -> String {
        format!("%{}", self.numbering.number(wire))
    }

    fn wires(&self, wires: &[Wire]) -> String {
        joined(wires.iter().map(|&wire| self.wire(wire)))
    }

    fn named_wires<'n>(&self, reads: impl Iterator<Item = (&'n Name, &'n Wire)>) -> String {
        joined(reads.map(|(name, &wire)| format!("{} = {}", quoted(name), self.wire(wire))))
    }

    fn definitions(&mut self, wires: &[Wire]) -> String {
        joined(wires.iter().map(|&wire| {
            let port = self.numbering.define(wire);
            format!("{}: {port}", self.wire(wire))
        }))
    }

    fn function(&mut self, function: &Function) -> Result<(), Diagnostic> {
        for input in &function.inputs {
            let definition = self.definitions(&[input.wire]);
            put!(self.out, "  input {} {} {definition}", input.kind.word(), quoted(&input.name));
            if input.default != Value::None {
                put!(self.out, " = {}", stored(&input.default, &input.name, input.position)?);
            }
            put!(self.out, "{}\n", at(input.position));
        }
        self.block(&function.body, 1)?;
        for output in &function.outputs {
            let (origin, name, wire) = (output.origin.word(), quoted(&output.name), self.wire(output.wire));
            let logical = output.logical.map_or_else(String::new, |logical| format!(" as {logical}"));
            let modifiers = output.modifiers;
            let flags =
                [(modifiers.constant, " const"), (modifiers.shared, " shared"), (modifiers.volatile, " volatile")];
            let flags = flags.map(|(is_set, word)| flag(is_set, word)).concat();
            put!(self.out, "  output {origin} {name} = {wire}{logical}{flags} statement {}\n", output.statement);
        }
        for initializer in &function.initializers {
            let (name, wire) = (quoted(&initializer.name), self.wire(initializer.value));
            let fallback = initializer.fallback.map_or_else(String::new, |input| format!(" fallback {input}"));
            put!(self.out, "  initializer {name} = {wire} into {}{fallback}\n", initializer.input);
        }
        for cursor in &function.cursors {
            let clause =
                |word, wire: Option<Wire>| wire.map_or_else(String::new, |wire| format!(" {word} {}", self.wire(wire)));
            let wires =
                [clause("from", cursor.start), clause("to", Some(cursor.end)), clause("over", cursor.over)].concat();
            let (name, open) = (quoted(&cursor.name), flag(cursor.open, " open"));
            put!(self.out, "  cursor {name}{wires}{open} ordinal {}\n", cursor.ordinal);
        }
        for traversal in &function.traversals {
            let reads = self.named_wires(traversal.reads.iter().map(|(name, wire)| (name, wire)));
            let (body, cascaded, place) = (traversal.body, self.wires(&traversal.cascaded), at(traversal.position));
            let tuples = stored(&traversal.comprehension, "for", traversal.position)?;
            put!(self.out, "  traversal @{body} reads({reads}) cascades({cascaded}) {tuples}{place}\n");
        }
        Ok(())
    }

    fn block(&mut self, block: &Block, depth: usize) -> Result<(), Diagnostic> {
        for operation in &block.operations {
            self.out.push_str(&"  ".repeat(depth));
            self.head(operation)?;
            match &operation.kind {
                OperationKind::Tile(body) => self.region(body, depth)?,
                OperationKind::For(projection) => self.region(&projection.body, depth)?,
                OperationKind::If { then, otherwise } => {
                    self.region(then, depth)?;
                    if !otherwise.operations.is_empty() {
                        self.out.push_str(" else");
                        self.region(otherwise, depth)?;
                    }
                }
                _ => {}
            }
            self.out.push('\n');
        }
        Ok(())
    }

    fn region(&mut self, block: &Block, depth: usize) -> Result<(), Diagnostic> {
        self.out.push_str(" {\n");
        self.block(block, depth + 1)?;
        self.out.push_str(&"  ".repeat(depth));
        self.out.push('}');
        Ok(())
    }

    /// All of an operation that comes before its regions.
    fn head(&mut self, operation: &Operation) -> Result<(), Diagnostic> {
        let Operation { binding, position, .. } = operation;
        let operands = self.wires(&operation.operands);
        if !operation.results.is_empty() {
            let results = self.definitions(&operation.results);
            put!(self.out, "{results} = ");
        }
        match &operation.kind {
            OperationKind::Constant(value) => put!(self.out, "constant {}", stored(value, binding, *position)?),
            OperationKind::Call { node, constants } => {
                let name = if is_identifier(node) { node.to_string() } else { quoted(node) };
                put!(self.out, "call {name}({operands})");
                if !constants.is_empty() {
                    let terms = constants.iter().map(|constant| stored(constant, binding, *position));
                    put!(self.out, " with({})", joined(terms.collect::<Result<Vec<_>, _>>()?));
                }
            }
            OperationKind::Choose => put!(self.out, "choose({operands})"),
            OperationKind::Tile(_) => put!(self.out, "tile({operands})"),
            OperationKind::Append(text) => put!(self.out, "append {}", quoted(text)),
            OperationKind::Hole(style) => put!(self.out, "hole({operands}) {}", stored(style, binding, *position)?),
            OperationKind::If { .. } => put!(self.out, "if({operands})"),
            OperationKind::For(projection) => {
                let reads = self.named_wires(projection.reads.iter().zip(&operation.operands));
                let (elements, separator) = (self.definitions(&projection.elements), quoted(&projection.separator));
                let tuples = stored(&projection.comprehension, binding, *position)?;
                put!(self.out, "for({elements}) reads({reads}) {tuples} separator {separator}");
            }
        }
        if !binding.is_empty() {
            put!(self.out, " in {}", quoted(binding));
        }
        let flags = [flag(operation.volatile, " volatile"), flag(operation.strict_values, " strict_values")].concat();
        put!(self.out, "{flags}{}", at(*position));
        Ok(())
    }
}
