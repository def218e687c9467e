//! Syntax tree to checked program. This is the only place that refuses a program's meaning.
//!
//! A block (the program, or a `for` body) first declares every name, and then checks its bindings, each after those that
//! it reads, so no type depends on the order of statements. Each call of a module checks its body afresh, since what a
//! node accepts depends on the constants and on what the wires carry. Operators, `if` and interpolation name their nodes
//! directly, so no module can stand in for them.
//!
//! A fault is recorded where it is found, and what depends on it fails in silence, so that independent faults are
//! reported together. A fault in a *value*, such as a divisor of 0, waits until the end, and counts only if the program
//! needs that value.

mod arguments;
mod arithmetic;
mod binding;
mod block;
mod call;
mod checker;
mod choice;
mod comparison;
mod comprehension;
mod conversion;
mod coordinates;
mod csv_fields;
mod cursor;
mod default;
mod draw;
mod expression;
mod guard;
mod json_shape;
mod known;
mod library;
mod logical;
mod module;
mod needed;
mod program;
mod reads;
mod scope;
mod source;
mod table;
mod text;
mod tile;
mod typed;

use bumpalo::Bump;
use checker::Checker;
pub(crate) use program::*;

use crate::diagnostic::{BuildError, Code, Diagnostic};
use crate::options::Options;
use crate::syntax::Delimiters;
use crate::traversal::Comprehension;
use crate::value::{PortType, Value};

/// Runs a program that has no input and one output, which a later stage knows how to do.
pub(crate) trait Evaluator {
    fn evaluate(&self, program: &Program) -> Result<Value, Diagnostic>;

    /// What the build pays from.
    fn purse(&self) -> &crate::diagnostic::Purse;
}

/// Checks a program. `evaluator` computes the expressions that must be known at build.
pub(crate) fn check<'a>(
    arena: &'a Bump,
    source: &'a str,
    options: &'a Options,
    evaluator: &'a dyn Evaluator,
) -> Result<Program<'a>, BuildError> {
    let mut checker = Checker::new(arena, options, evaluator);
    match checker.parser(options.label.clone(), source, tile_defaults(options)?)?.program() {
        Ok(statements) => checker.root(statements),
        Err(faults) => checker.faults = faults,
    }
    checker.finish()
}

/// Compiles the source text in a stored comprehension, which reads wires of the types `reads`. The root of the program
/// that it gives is the formula, if one is needed.
pub(crate) fn check_written<'a>(
    arena: &'a Bump,
    comprehension: &mut Comprehension,
    reads: &[(Name, PortType)],
    options: &'a Options,
    evaluator: &'a dyn Evaluator,
) -> Result<Option<Program<'a>>, BuildError> {
    let mut checker = Checker::new(arena, options, evaluator);
    checker.parser(options.label.clone(), "", Delimiters::default())?;
    let formula = checker.written_comprehension(comprehension, reads);
    let program = checker.finish()?;
    Ok(formula.ok().flatten().map(|root| Program { root, ..program }))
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
