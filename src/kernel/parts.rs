//! Builds a program together with its formulas, its tables and what its folds read. Each of those is a program of its own.

use std::sync::Arc;

use super::formula::formula_of;
use super::program::{BuiltParts, Constants, Part, Program, Shared};
use super::table::Fold;
use crate::diagnostic::{BuildError, Code, Diagnostic, EventKind};
use crate::engine::Engine;
use crate::ir::{HAS_TABLES, Module};
use crate::value::PortType;

/// A formula has one of so many parts of the budgets of what opens it.
const FORMULA_PARTS: u8 = 4;

/// A child whose cost is not known at build has one of so many parts of the work of its parent's row.
const CHILD_PARTS: u64 = 1024;

/// It has one of so many parts of the bytes of its parent's kernel.
const CHILD_BYTE_PARTS: usize = 32;

/// The bytes of the longest text that a parent hands down. Its children compute a longer one themselves.
const LONGEST_HANDED: usize = 1024;

/// `source` is as for [`Shared::build`].
pub(super) fn build(
    module: Module,
    source: Option<&str>,
    constants: Constants,
    engine: Engine,
) -> Result<Program, BuildError> {
    Shared::build(module, source, constants, engine, parts_of)
}

fn parts_of(module: &Module, constants: &Constants, engine: Engine) -> Result<BuiltParts, BuildError> {
    let (unit, mut parts) = (module.unit(), BuiltParts::default());
    if unit.functions.len() == 1 {
        return Ok(parts);
    }
    parts.formulas.resize(unit.functions.len(), None);
    parts.children.resize(unit.functions.len(), None);
    let mut waiting = vec![&unit.functions[0]];
    while let Some(function) = waiting.pop() {
        waiting.extend(function.traversals.iter().map(|traversal| &unit.functions[traversal.body as usize]));
        for index in function.comprehensions().filter_map(|comprehension| comprehension.formula) {
            // It runs only while a traversal opens, and most are not worth machine code.
            let program =
                build(module.of_formula(index), None, constants.for_formula(FORMULA_PARTS), Engine::Closures)?;
            parts.formulas[index as usize] = Some(formula_of(program));
        }
        if !HAS_TABLES {
            continue;
        }
        for index in function.folded_functions() {
            parts.children[index as usize] = Some(Arc::new(fold(module.of_formula(index), constants, engine)?));
        }
    }
    if !HAS_TABLES {
        return Ok(parts);
    }
    for table in &unit.tables {
        let counts = unit.functions[table.function as usize].coordinate_count();
        let (of_table, coded) = module.of_formula(table.function).with_coding();
        let part = Part { coded: coded.into(), ..part(of_table, counts, constants.for_table(&table.name), engine)? };
        if part.top_rows().is_none() {
            let message = format!("expected a constant as the first count of `{}`", table.name);
            return Err(Diagnostic::new(Code::Table, message).into());
        }
        // A column warns again in each table that reads it.
        for warning in part.program.log().iter().filter(|event| event.kind == EventKind::Warning) {
            if !parts.log.contains(warning) {
                parts.log.push(warning.clone());
            }
        }
        parts.tables.push(part);
    }
    Ok(parts)
}

/// Its outputs from `first_column` on are those of its last generation.
fn part(module: Module, first_column: usize, constants: Constants, engine: Engine) -> Result<Part, BuildError> {
    let (module, handed) = module.with_handing(first_column);
    // An input of any length would raise the part's ceiling to all of its budget.
    let root = &module.unit().functions[0];
    let inputs = handed.iter().map(|each| &root.inputs[each.input as usize]);
    let texts = inputs.filter(|input| root.types[input.wire.index()] == PortType::Str);
    let constants = constants.with_longest_texts(texts.map(|input| (input.name.to_string(), LONGEST_HANDED)).collect());
    Ok(Part { program: build(module, None, constants, engine)?, handed: handed.into(), coded: Arc::default() })
}

fn fold(module: Module, constants: &Constants, engine: Engine) -> Result<Fold, BuildError> {
    let with_parts =
        |work, bytes| part(module.clone(), 0, constants.for_part(constants.build().clone(), work, bytes), engine);
    let whole = with_parts(1, 2)?;
    // Its ceiling is then all that it was given, which would leave its parent one child.
    Ok(Fold(if whole.program.graph().ceilings.is_known { whole } else { with_parts(CHILD_PARTS, CHILD_BYTE_PARTS)? }))
}
