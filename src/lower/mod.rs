//! Syntax tree to IR: names, modules, types, adapters and tiles.
//!
//! A block (the program, or a `for` body) first declares every name, and then lowers its bindings, each after those
//! that it reads. A module call does the same for its body, in a scope of its own. A fault is recorded where it is
//! found; what depends on it fails in silence, so that independent faults are reported together.

mod adapt;
mod binding;
mod block;
mod call;
mod cursor;
mod default;
mod frame;
mod library;
mod liveness;
mod lowerer;
mod module;
mod operand;
mod operator;
mod reads;
mod scope;
mod tile;
mod traversal;
mod warning;

use bumpalo::Bump;
use lowerer::Lowerer;

use crate::diagnostic::{BuildError, Code, Diagnostic};
use crate::ir::Unit;
use crate::options::Options;
use crate::syntax::ast::{Binding, Modifiers, Statement, Word};
use crate::syntax::{Delimiters, Parser};
use crate::traversal::{Evaluator, ExpressionError};

/// Lowers a program. `evaluator` computes the constant expressions in the sources of its comprehensions.
pub(crate) fn lower(source: &str, options: &Options, evaluator: &dyn Evaluator) -> Result<Unit, BuildError> {
    let arena = Bump::with_capacity((source.len() * 16).min(1 << 20));
    let mut lowerer = Lowerer::new(&arena, options, evaluator);
    let parser = lowerer.parser(options.label.clone(), source, tile_defaults(options)?)?;
    match parser.program() {
        Ok(statements) => lowerer.program(statements),
        Err(faults) => lowerer.faults = faults,
    }
    lowerer.finish()
}

/// Lowers one expression with no free name to a unit that has no input and one output.
pub(crate) fn lower_expression(
    text: &str,
    options: &Options,
    evaluator: &dyn Evaluator,
) -> Result<Unit, ExpressionError> {
    let options = Options { strict: false, deny_warnings: false, required_outputs: Vec::new(), ..options.clone() };
    let arena = Bump::new();
    let mut lowerer = Lowerer::new(&arena, &options, evaluator);
    let parser = lowerer.parser(options.label.clone(), text, Delimiters::default());
    let mut parser: Parser = parser.map_err(|diagnostic| ExpressionError::Malformed(diagnostic.message))?;
    let value = parser.whole_expression().map_err(|fault| ExpressionError::Malformed(fault.message))?;
    // No name is spelt like this, so the expression cannot read its own binding.
    let targets = arena.alloc([Word { text: "(expression)", at: value.at }]);
    let binding = arena.alloc(Binding { targets, modifiers: Modifiers::default(), declared: None, value });
    lowerer.root(arena.alloc([Statement::Binding(binding)]), false);
    lowerer.finish().map_err(|mut error| {
        let Diagnostic { code, message, .. } = error.diagnostics.swap_remove(0);
        match code {
            Code::UnknownName => ExpressionError::ReadsWire(message),
            Code::Forbidden => ExpressionError::Refused(message),
            _ => ExpressionError::Malformed(message),
        }
    })
}

fn tile_defaults(options: &Options) -> Result<Delimiters<'_>, BuildError> {
    let standard = Delimiters::default();
    let (open, close) = options.tile_delimiters.as_ref().map_or((standard.open, standard.close), |(a, b)| (a, b));
    let sigil = options.tile_sigil.as_deref().unwrap_or(standard.sigil);
    if [open, close, sigil].contains(&"") {
        let message = "expected a tile delimiter or sigil in the options, found an empty string";
        return Err(Diagnostic::new(Code::Template, message).into());
    }
    Ok(Delimiters { open, close, sigil })
}
