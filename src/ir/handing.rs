//! Lets a child be *handed* a costly value that only its ancestors decide, so that this is computed once for each of them.
//!
//! Each such wire `x` gets an extern `h`, and the descendants that read `x` read `h ?? x`. Where `h` is given, `x` is not
//! needed and so does not run. Where it is left `None`, the function is what it was. So handing cannot show.

use super::{Function, Input, InputKind, Module, Name, Operation, OperationKind, Origin, Output, Wire};
use crate::map::Map;
use crate::nodes::{Purity, Registry};
use crate::value::{PortType, Value};

/// Up to about so many micro-ops, lanes compute a value again faster than it can be copied.
const CHEAP: f32 = 128.0;

/// A value that can be handed down.
#[derive(Clone, Copy)]
pub(crate) struct Handed {
    /// How many coordinates decide it.
    pub generation: usize,
    /// The index of the extern that takes it.
    pub input: u32,
    /// The index of the output that computes it. The next output gives it as descendants see it.
    pub output: usize,
}

#[derive(Clone, Copy, Default)]
struct Descent {
    generation: usize,
    /// Of all that it needs which is of its own generation.
    weight: f32,
}

fn reads(operation: &Operation) -> impl Iterator<Item = Wire> {
    let inner = operation.regions().flat_map(|region| region.all_operations());
    std::iter::once(operation).chain(inner).flat_map(|each| each.operands.iter().copied())
}

/// The descent of each wire outside the regions. What is volatile or has an effect belongs to the last generation.
fn descents(function: &Function, registry: &Registry) -> Vec<Descent> {
    let (mut descents, last) = (vec![Descent::default(); function.types.len()], function.coordinate_count());
    for (place, input) in function.inputs.iter().enumerate() {
        descents[input.wire.index()].generation = place + 1;
    }
    for operation in &function.body.operations {
        let (mut generation, mut weight) = (0, 0.0);
        for each in std::iter::once(operation).chain(operation.regions().flat_map(|region| region.all_operations())) {
            let node = if let OperationKind::Call { node, .. } = &each.kind { registry.get(node) } else { None };
            weight += node.map_or(4.0, |node| node.tariff.weight + node.tariff.work);
            let is_sized =
                each.operands.iter().chain(&each.results).any(|wire| function.types[wire.index()].is_sized());
            if node.is_some_and(|node| node.from_host || node.tariff.has_rule() && is_sized) {
                weight += CHEAP;
            }
            if each.volatile || node.is_some_and(|node| node.purity() != Purity::Pure) {
                generation = last;
            }
        }
        let read = || reads(operation).map(|wire| descents[wire.index()]);
        generation = read().fold(generation, |latest, operand| latest.max(operand.generation));
        weight += read().filter(|operand| operand.generation == generation).map(|operand| operand.weight).sum::<f32>();
        for result in &operation.results {
            descents[result.index()] = Descent { generation, weight: weight.min(2.0 * CHEAP) };
        }
    }
    descents
}

impl Function {
    fn add_wire(&mut self, port: PortType) -> Wire {
        self.types.push(port);
        Wire(self.types.len() as u32 - 1)
    }

    pub(super) fn add_hidden_output(&mut self, wire: Wire) {
        let statement = self.outputs.len() as u32;
        let (name, modifiers) = (format!("#{statement}").into(), Default::default());
        self.outputs.push(Output { name, wire, logical: None, origin: Origin::Input, modifiers, statement });
    }

    /// Adds `h ?? wire` after the operations so far, and gives its wire.
    fn add_handing(&mut self, wire: Wire, generation: usize, binding: &Name) -> (Wire, Handed) {
        let port = self.types[wire.index()];
        let [given, is_none, condition, chosen] =
            [port, PortType::Bool, PortType::U64, port].map(|port| self.add_wire(port));
        let handed = Handed { generation, input: self.inputs.len() as u32, output: self.outputs.len() };
        let name = format!("#{}", handed.input).into();
        self.inputs.push(Input { name, kind: InputKind::Extern, wire: given, default: Value::None, position: None });
        let call = |node: &str| OperationKind::Call { node: node.into(), constants: Vec::new() };
        let steps = [
            (call("is_none"), &[given][..], is_none),
            (call("__bool_to_u64"), &[is_none], condition),
            (OperationKind::Choose, &[condition, wire, given], chosen),
        ];
        for (kind, operands, result) in steps {
            self.body.operations.push(Operation {
                kind,
                operands: operands.into(),
                results: [result][..].into(),
                binding: binding.clone(),
                volatile: false,
                strict_values: false,
                position: None,
            });
        }
        self.add_hidden_output(wire);
        self.add_hidden_output(chosen);
        (chosen, handed)
    }
}

impl Module {
    /// Changes the root, which is a table's or a fold's function. Its outputs from `first_column` on are of the last generation.
    pub(crate) fn with_handing(mut self, first_column: usize) -> (Self, Vec<Handed>) {
        let descents = descents(&self.unit().functions[0], self.registry());
        let function = &mut self.unit_mut().functions[0];
        let (last, columns) = (function.coordinate_count(), first_column..function.outputs.len());
        let (mut handed, mut chosen) = (Vec::new(), Map::default());
        // What a reader of this generation reads in place of a wire.
        let mut seen_from = |function: &mut Function, wire: Wire, reader: usize, binding: &Name| {
            let Descent { generation, weight } = descents[wire.index()];
            if !(1..reader).contains(&generation) || weight <= CHEAP || !function.types[wire.index()].has_column() {
                return wire;
            }
            *chosen.get_or_insert_with(wire, || {
                let (chosen, handing) = function.add_handing(wire, generation, binding);
                handed.push(handing);
                chosen
            })
        };
        for operation in std::mem::take(&mut function.body.operations) {
            let reader = operation.results.first().map_or(0, |result| descents[result.index()].generation);
            let mut alone = super::Block { operations: vec![operation] };
            alone.edit_operations(|each| {
                for operand in &mut each.operands {
                    *operand = seen_from(function, *operand, reader, &each.binding);
                }
            });
            function.body.operations.append(&mut alone.operations);
        }
        for place in columns {
            let Output { wire, name, .. } = function.outputs[place].clone();
            function.outputs[place].wire = seen_from(function, wire, last, &name);
        }
        (self, handed)
    }
}
