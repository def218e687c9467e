//! What a kernel is inside: an engine's state, with its program.

use super::program::Program;
use crate::engine::{Hosted, State, UsedSelections, coerced};
use crate::ir::{Initializer, InputKind, Wire};
use crate::plan::EvalError;
use crate::runtime::InputId;
use crate::value::ValueRef;

/// The one implementation of `Kernel`.
pub(super) type Instance = Hosted<Belongings>;

#[derive(Clone)]
pub(super) struct Belongings {
    pub program: Program,
    pub used: UsedSelections,
}

impl Instance {
    /// An instance that is not yet initialized.
    pub(super) fn new(program: Program) -> Self {
        let state = State::new(program.runner().clone());
        Self { state, owner: Belongings { program, used: UsedSelections::default() } }
    }

    pub(super) fn initialized(program: Program) -> Result<Box<Self>, EvalError> {
        let mut instance = Box::new(Self::new(program));
        instance.initialize_all()?;
        Ok(instance)
    }

    /// Pulls a wire that the graph exposes, with the cells as they were last polled.
    pub(super) fn pull_wire(&mut self, wire: Wire) -> Result<ValueRef<'_>, EvalError> {
        self.state.pull(self.owner.program.graph().slot(wire))
    }

    /// Writes an input with a value that the verifier has shown to be of its type.
    pub(super) fn write(&mut self, input: InputId, value: ValueRef) {
        let fits = self.state.write(input, value);
        debug_assert!(fits, "the verifier checks the types of what initializers, cursors and traversals write");
    }

    /// Writes an input for the host.
    #[inline(never)]
    pub(super) fn set(&mut self, index: usize, value: ValueRef) -> Result<(), EvalError> {
        let program = &self.owner.program;
        let declared = program.ir().inputs.get(index).ok_or_else(|| EvalError::unknown("input", index))?;
        let refused = |why: &str| EvalError::refused(format_args!("`{}` {why}", declared.name));
        let input = InputId(index as u32);
        let value = match declared.kind {
            InputKind::Coordinate => return Err(refused("is a coordinate, which only `set_inputs` writes")),
            InputKind::ConstSlot => return Err(refused("is a const's slot, which only initialization writes")),
            _ => coerced(self.state.input(input).port(), value).map_err(|why| refused(&why))?,
        };
        if self.state.input(input).port().is_sized() {
            program.graph().admit(input, value).map_err(|why| EvalError::about(&declared.name, &why))?;
        }
        match self.state.cell(input) {
            Some(cell) => cell.set(value)?,
            None => self.write(input, value),
        }
        Ok(())
    }

    pub(super) fn initialize_all(&mut self) -> Result<(), EvalError> {
        if self.owner.program.ir().initializers.is_empty() {
            return Ok(());
        }
        let program = self.owner.program.clone();
        self.state.poll_cells();
        program.ir().initializers.iter().try_for_each(|initializer| self.initialize(initializer))
    }

    /// Runs an initializer, with the cells as they were last polled. It takes up only the cell that it starts, since
    /// polling them all for each would be quadratic.
    pub(super) fn initialize(&mut self, initializer: &Initializer) -> Result<(), EvalError> {
        let input = InputId(initializer.input);
        if self.state.cell(input).is_some_and(|cell| cell.revision() != 0) {
            return Ok(());
        }
        let value = self.pull_wire(initializer.value).map_err(|error| error.while_initializing(&initializer.name))?;
        let value = match (value, initializer.fallback) {
            (ValueRef::None, Some(fallback)) => self.state.input(InputId(fallback)).get().to_value(),
            (value, _) => value.to_value(),
        };
        let too_large = |why| EvalError::about(&initializer.name, &why);
        self.owner.program.graph().admit(input, value.as_ref()).map_err(too_large)?;
        match self.state.cell(input) {
            Some(cell) => {
                cell.start(value.as_ref());
                self.state.poll_cell_of(input);
            }
            None => self.write(input, value.as_ref()),
        }
        Ok(())
    }
}
