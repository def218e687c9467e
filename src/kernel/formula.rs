//! A comprehension's formula is a program of its own, and each opening runs a kernel of it.

use std::sync::Arc;

use super::program::{Constants, Formulas, Shared};
use super::{Kernel, Program};
use crate::diagnostic::BuildError;
use crate::engine::Engine;
use crate::ir::{InputKind, Module, Name};
use crate::traversal::{Evaluation, Formula};
use crate::value::ValueRef;

struct FormulaProgram {
    program: Program,
    inputs: Vec<Name>,
    coordinates: usize,
}

struct Running {
    kernel: Box<dyn Kernel>,
    coordinates: Vec<u64>,
    has_moved: bool,
}

/// Builds a program together with its formulas.
pub(super) fn build(module: Module, constants: Constants, engine: Engine) -> Result<Program, BuildError> {
    Shared::build(module, constants, engine, formulas_of)
}

/// Closures run a formula on every engine: it runs only while a traversal opens, and most are not worth machine code.
fn formulas_of(module: &Module, constants: &Constants) -> Result<Formulas, BuildError> {
    let unit = module.unit();
    let mut formulas = Formulas::new();
    if unit.functions.len() == 1 {
        return Ok(formulas);
    }
    formulas.resize(unit.functions.len(), None);
    let mut waiting = vec![&unit.functions[0]];
    while let Some(function) = waiting.pop() {
        waiting.extend(function.traversals.iter().map(|traversal| &unit.functions[traversal.body as usize]));
        for index in function.comprehensions().filter_map(|comprehension| comprehension.formula) {
            let program = build(module.of_formula(index), constants.without_target(), Engine::Closures)?;
            let inputs = &unit.functions[index as usize].inputs;
            formulas[index as usize] = Some(Arc::new(FormulaProgram {
                program,
                inputs: inputs.iter().map(|input| input.name.clone()).collect(),
                coordinates: inputs.iter().filter(|input| input.kind == InputKind::Coordinate).count(),
            }));
        }
    }
    Ok(formulas)
}

impl Formula for FormulaProgram {
    fn inputs(&self) -> &[Name] {
        &self.inputs
    }

    fn is_volatile(&self) -> bool {
        self.program.runner().is_volatile()
    }

    fn has_side_channel(&self) -> bool {
        self.program.runner().has_side_channel()
    }

    fn start(&self) -> Result<Box<dyn Evaluation>, String> {
        let kernel = self.program.create_kernel().map_err(|error| error.to_string())?;
        Ok(Box::new(Running { kernel, coordinates: vec![0; self.coordinates], has_moved: false }))
    }
}

impl Evaluation for Running {
    fn set(&mut self, input: usize, value: ValueRef) -> bool {
        match (self.coordinates.get_mut(input), value) {
            (Some(coordinate), ValueRef::U64(number)) => {
                (*coordinate, self.has_moved) = (number, true);
                true
            }
            (Some(_), _) => false,
            (None, _) => self.kernel.set_input_at(input, value).is_ok(),
        }
    }

    fn output(&mut self, output: u32) -> Result<ValueRef<'_>, String> {
        if std::mem::take(&mut self.has_moved) {
            self.kernel.set_inputs(&self.coordinates);
        }
        self.kernel.pull_at(output as usize).map_err(|error| error.to_string())
    }
}
