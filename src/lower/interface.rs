//! A function's inputs, outputs, initializers and cursors, in the order that hosts see.

use super::Lowering;
use crate::check::{self, Block, BlockId, InputRole, OutputKind, TermId};
use crate::ir::{Cursor, Function, Initializer, Input, InputKind, Modifiers, Origin, Output, Wire};
use crate::map::Map;
use crate::sorting;

impl<'p> Lowering<'p, '_> {
    /// Coordinates, elements, cascaded names in byte order, the block's own inputs by statement, and those of its consts.
    pub fn ordered_inputs(&self, block: &'p Block) -> Vec<&'p check::Input> {
        let mut inputs: Vec<_> = block.inputs.iter().filter(|input| self.program[input.term].is_needed).collect();
        sorting::sort_by_key(&mut inputs, |input| match input.role {
            InputRole::Coordinate => (0, 0, ""),
            InputRole::Element => (1, 0, ""),
            InputRole::Cascaded => (2, 0, &*input.name),
            InputRole::Extern | InputRole::Shared => (3, input.statement, ""),
            InputRole::ConstSlot => (4, input.statement, ""),
            InputRole::Fallback => (5, input.statement, ""),
        });
        inputs
    }

    /// The wires of the enclosing function that a body's cascaded inputs take.
    pub fn cascaded_into(&self, body: BlockId) -> Vec<Wire> {
        let inputs = self.ordered_inputs(self.program.block(body));
        let cascaded = inputs.iter().filter(|input| input.role == InputRole::Cascaded);
        cascaded.flat_map(|input| self.program[input.term].operands).map(|&outer| self.wire(outer)).collect()
    }

    /// These are the first wires, so an input's wire has the number of its index.
    pub fn add_inputs(&mut self, inputs: &[&check::Input], function: &mut Function) {
        function.inputs.reserve_exact(inputs.len());
        for input in inputs {
            let kind = match input.role {
                InputRole::Coordinate => InputKind::Coordinate,
                InputRole::Element | InputRole::Cascaded | InputRole::Extern => InputKind::Extern,
                InputRole::Shared => InputKind::Shared,
                InputRole::ConstSlot => InputKind::ConstSlot,
                InputRole::Fallback => InputKind::Fallback,
            };
            let (wire, position) = (self.define(input.term, &mut function.types), self.program[input.term].position);
            function.inputs.push(Input {
                name: input.name.clone(),
                kind,
                wire,
                default: input.default.clone(),
                position,
            });
        }
    }

    pub fn add_interface(&self, block: &Block, inputs: &[&check::Input], function: &mut Function) {
        function.outputs = self.outputs(block, inputs);
        let input_index = |input: TermId| self.wire(input).0;
        let mut initializers: Vec<_> =
            block.initializers.iter().filter(|each| self.program[each.input].is_needed).collect();
        sorting::sort_by_key(&mut initializers, |initializer| initializer.order);
        for check::Initializer { name, value, input, fallback, .. } in initializers {
            let (value, input, fallback) = (self.wire(*value), input_index(*input), fallback.map(input_index));
            function.initializers.push(Initializer { name: name.clone(), value, input, fallback });
        }
        for cursor in &block.cursors {
            function.cursors.push(Cursor {
                name: cursor.name.clone(),
                start: cursor.start.map(|start| self.wire(start)),
                end: self.wire(cursor.end),
                open: cursor.start.is_none(),
                over: cursor.over.map(|over| self.wire(over)),
                ordinal: input_index(cursor.ordinal),
            });
        }
    }

    /// Those of the inputs, and then those of the bindings. A binding that is named like an input takes its place.
    fn outputs(&self, block: &Block, inputs: &[&check::Input]) -> Vec<Output> {
        let mut outputs = Vec::with_capacity(inputs.len() + block.outputs.len());
        let mut places = Map::default();
        for input in inputs {
            let Some(shown) = input.shown else { continue };
            let shared = input.role == InputRole::Shared;
            let origin = if shared { Origin::Binding } else { Origin::Input };
            let modifiers = Modifiers { shared, ..Modifiers::default() };
            places.insert(&input.name, outputs.len());
            outputs.push(Output {
                name: input.name.clone(),
                wire: self.wire(shown),
                logical: input.logical,
                origin,
                modifiers,
                statement: input.statement,
            });
        }
        for &check::Output { ref name, term, logical, kind, modifiers, statement } in &block.outputs {
            let origin = match kind {
                OutputKind::Binding => Origin::Binding,
                OutputKind::Tile => Origin::Tile,
                // Like an extern, it can be read, but is no column unless it is asked for.
                OutputKind::Param => Origin::Input,
            };
            let modifiers = Modifiers { constant: modifiers.constant, shared: false, volatile: modifiers.volatile };
            let output = Output { name: name.clone(), wire: self.wire(term), logical, origin, modifiers, statement };
            match places.get(name) {
                Some(&place) => outputs[place] = output,
                None => outputs.push(output),
            }
        }
        outputs
    }
}
