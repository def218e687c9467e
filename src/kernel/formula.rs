//! A comprehension's formula is a program of its own, and each opening runs a kernel of it.

use std::sync::Arc;

use super::{Kernel, Program};
use crate::ir::Name;
use crate::runtime::InputId;
use crate::traversal::{Evaluation, Formula, FormulaCosts};
use crate::value::ValueRef;

struct FormulaProgram {
    program: Program,
    inputs: Vec<Name>,
    coordinates: usize,
    costs: FormulaCosts,
}

fn costs_of(program: &Program) -> FormulaCosts {
    /// To create a kernel, and for each of its slots; and to write its coordinates and pull.
    const KERNEL: f64 = 1500.0;
    const SLOT: f64 = 40.0;
    const PULL: f64 = 40.0;
    let (graph, slots) = (program.graph(), &program.graph().start);
    let bytes = slots.iter().map(|slot| slot.get().size()).sum::<usize>();
    let start = KERNEL + SLOT * slots.len() as f64 + bytes as f64 + graph.ceilings.unmetered_work;
    FormulaCosts { start, each: PULL + graph.ceilings.unmetered_work, worst: graph.ceilings.row }
}

struct Running {
    program: Program,
    kernel: Box<dyn Kernel>,
    coordinates: Vec<u64>,
    has_moved: bool,
}

/// `program` is that of a formula's function.
pub(super) fn formula_of(program: Program) -> Arc<dyn Formula> {
    let function = program.ir();
    Arc::new(FormulaProgram {
        costs: costs_of(&program),
        inputs: function.inputs.iter().map(|input| input.name.clone()).collect(),
        coordinates: function.coordinate_count(),
        program,
    })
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

    fn costs(&self) -> FormulaCosts {
        self.costs
    }

    fn start(&self) -> Result<Box<dyn Evaluation>, String> {
        let kernel = self.program.create_kernel().map_err(|error| error.to_string())?;
        let (program, coordinates) = (self.program.clone(), vec![0; self.coordinates]);
        Ok(Box::new(Running { program, kernel, coordinates, has_moved: false }))
    }
}

impl Evaluation for Running {
    fn set(&mut self, input: usize, value: ValueRef) -> Result<bool, String> {
        let admitted = self.program.graph().admit(InputId(input as u32), value);
        admitted.map_err(|why| format!("`{}` {why}", self.program.ir().inputs[input].name))?;
        Ok(match (self.coordinates.get_mut(input), value) {
            (Some(coordinate), ValueRef::U64(number)) => {
                (*coordinate, self.has_moved) = (number, true);
                true
            }
            (Some(_), _) => false,
            (None, _) => self.kernel.set_input_at(input, value).is_ok(),
        })
    }

    fn output(&mut self, output: u32) -> Result<ValueRef<'_>, String> {
        if std::mem::take(&mut self.has_moved) {
            self.kernel.set_inputs(&self.coordinates);
        }
        self.kernel.pull_at(output as usize).map_err(|error| error.to_string())
    }
}
