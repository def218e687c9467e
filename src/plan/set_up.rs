//! Turns a verified function into a graph: sets up each node behind the target's gate, then folds the constants.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::failure::EvalError;
use super::graph::{Graph, Label, Life, Source, Step};
use crate::diagnostic::{Code, Diagnostic, Event, EventKind};
use crate::ir::{Function, InputKind, Name, Operation, OperationKind, Origin, Wire};
use crate::nodes::{Body, Build, Call, Cause, Frame, Need, Purity, Registry, Site, Status};
use crate::options::Target;
use crate::traversal::Evaluator;
use crate::value::{PortType, Slot, Value, ValueRef};

/// What a program's functions are set up against.
pub(crate) struct Setting<'a> {
    pub context: &'a Name,
    pub registry: &'a Registry,
    pub target: &'a Target,
    pub build: &'a Build,
    pub evaluator: &'a Arc<dyn Evaluator + Send + Sync>,
}

pub(super) type Slots = SmallVec<[u32; 4]>;

/// The most text columns that emitted code fills itself.
const SINKS: u32 = 8;

/// Emitted code reaches a slot by a 32-bit offset.
const MOST_SLOTS: usize = 1 << 25;

pub(super) struct GraphBuilder<'a> {
    pub setting: &'a Setting<'a>,
    pub function: &'a Function,
    pub log: &'a mut Vec<Event>,
    pub steps: Vec<Step>,
    pub slots: Vec<Slot>,
    pub lives: Vec<Life>,
    sources: Vec<Source>,
    pub wire_slots: Vec<u32>,
    /// The steps whose divisor may not fold to 0.
    strict_divisions: Vec<u32>,
}

impl GraphBuilder<'_> {
    pub fn add_slot(&mut self, port: PortType, life: Life, source: Source) -> u32 {
        self.slots.push(Slot::new(port));
        self.lives.push(life);
        self.sources.push(source);
        self.slots.len() as u32 - 1
    }

    /// Gives `wire` a new slot that holds `value`, if that is of its type.
    pub fn define(&mut self, wire: Wire, value: ValueRef, life: Life, source: Source) -> bool {
        let slot = self.add_slot(self.function.types[wire.index()], life, source);
        self.wire_slots[wire.index()] = slot;
        self.slots[slot as usize].set(value)
    }

    pub fn slots_of(&self, wires: &[Wire]) -> Slots {
        wires.iter().map(|wire| self.wire_slots[wire.index()]).collect()
    }

    pub fn set_up(
        &mut self,
        operation: &Operation,
        name: &str,
        constants: &[Value],
    ) -> Result<(Body, Purity), Diagnostic> {
        let Setting { registry, target, build, .. } = self.setting;
        let refused = |why| Diagnostic::new(Code::NodeSetUp, format!("`{name}` in `{}`: {why}", operation.binding));
        let node = registry.get(name).ok_or_else(|| refused("no such node is registered".to_owned()))?;
        target.admit(node)?;
        let ports = |wires: &[Wire]| -> SmallVec<[PortType; 8]> {
            wires.iter().map(|wire| self.function.types[wire.index()]).collect()
        };
        let wires = ports(&operation.operands);
        // The module may have been verified against another registry.
        if node.signature.check(&wires, constants).map_err(refused)? != ports(&operation.results) {
            return Err(refused(format!("its results are not those of `{}`", node.signature())));
        }
        let call = Call { constants, wires: &wires, build, warnings: RefCell::default() };
        let body = (node.set_up)(&call).map_err(refused)?;
        let warning = |message| Event::new(EventKind::Warning, message, operation.position);
        self.log.extend(call.warnings.into_inner().into_iter().map(warning));
        Ok((body, node.purity()))
    }

    /// Adds a step that gives `operation`'s results new slots.
    pub fn add_step(
        &mut self,
        operation: &Operation,
        node: &Name,
        operands: Slots,
        (body, purity): (Body, Purity),
    ) -> Result<u32, Diagnostic> {
        let index = self.steps.len() as u32;
        let life = match operation.volatile || purity == Purity::Nondeterministic {
            true => Life::Volatile,
            false => operands.iter().map(|&slot| self.lives[slot as usize]).max().unwrap_or(Life::Constant),
        };
        let first = self.slots.len() as u32;
        for wire in &operation.results {
            self.wire_slots[wire.index()] = self.add_slot(self.function.types[wire.index()], life, Source::Step(index));
        }
        let results: Range<u32> = first..self.slots.len() as u32;
        if body.traits.stateful {
            self.add_slot(PortType::Handle, life, Source::Other);
        }
        if self.slots.len() > MOST_SLOTS {
            return Err(Diagnostic::new(Code::Limit, format!("a function has more than {MOST_SLOTS} values")));
        }
        let site = Site::bind(body, index, &self.slots, &operands, results.clone()).ok_or_else(|| {
            Diagnostic::new(
                Code::NodeSetUp,
                format!("the Rust types of `{node}`'s body are not those of its signature"),
            )
        })?;
        if operation.strict_values && matches!(&**node, "div_wire" | "mod_wire") {
            self.strict_divisions.push(index);
        }
        let label = Label { node: node.clone(), binding: operation.binding.clone(), position: operation.position };
        self.steps.push(Step { site, operands, results, life, purity, label });
        Ok(index)
    }

    pub fn add_constant(&mut self, operation: &Operation, value: &Value) {
        let fits = self.define(operation.results[0], value.as_ref(), Life::Constant, Source::Other);
        debug_assert!(fits, "the verifier checks constants");
    }

    fn add(&mut self, operation: &Operation) -> Result<(), Diagnostic> {
        match &operation.kind {
            OperationKind::Constant(value) => self.add_constant(operation, value),
            OperationKind::Call { node, constants } => {
                let set_up = self.set_up(operation, node, constants)?;
                self.add_step(operation, node, self.slots_of(&operation.operands), set_up)?;
            }
            OperationKind::Tile(region) => self.add_tile(operation, region)?,
            _ => unreachable!("the verifier keeps the other operations inside tiles"),
        }
        Ok(())
    }
}

fn exposed_wires(function: &Function) -> impl Iterator<Item = Wire> {
    let cursors = function.cursors.iter().flat_map(|cursor| [cursor.start, Some(cursor.end), cursor.over]).flatten();
    let traversals = function.traversals.iter();
    (function.outputs.iter().map(|output| output.wire))
        .chain(function.initializers.iter().map(|initializer| initializer.value))
        .chain(cursors)
        .chain(traversals.flat_map(|t| t.reads.iter().map(|&(_, wire)| wire).chain(t.cascaded.iter().copied())))
}

impl Graph {
    pub fn new(function: &Function, setting: &Setting, log: &mut Vec<Event>) -> Result<Self, Diagnostic> {
        let wires = function.types.len();
        let mut builder = GraphBuilder {
            setting,
            function,
            log,
            steps: Vec::with_capacity(function.body.operations.len()),
            slots: Vec::with_capacity(wires + SINKS as usize),
            lives: Vec::with_capacity(wires + SINKS as usize),
            sources: Vec::with_capacity(wires + SINKS as usize),
            wire_slots: vec![0; wires],
            strict_divisions: Vec::new(),
        };
        for input in &function.inputs {
            let life = if input.kind == InputKind::Coordinate { Life::Row } else { Life::Extern };
            let fits = builder.define(input.wire, input.default.as_ref(), life, Source::Input);
            debug_assert!(fits, "the verifier checks defaults");
        }
        for operation in &function.body.operations {
            builder.add(operation).map_err(|error| {
                let position = error.position.or(operation.position);
                error.at(position)
            })?;
        }
        let sinks = builder.slots.len() as u32..builder.slots.len() as u32 + SINKS;
        sinks.clone().for_each(|_| _ = builder.add_slot(PortType::Str, Life::Constant, Source::Other));
        let GraphBuilder { steps, slots, lives, sources, wire_slots, strict_divisions, .. } = builder;
        let mut graph = Self {
            context: setting.context.clone(),
            steps,
            start: Frame::new(&slots),
            sources,
            lives,
            inputs: function.inputs.len() as u32,
            coordinates: function.inputs.iter().filter(|input| input.kind == InputKind::Coordinate).count() as u32,
            exposed: exposed_wires(function).map(|wire| wire_slots[wire.index()]).collect(),
            sinks,
            wire_slots,
        };
        graph.fold()?;
        strict_divisions.into_iter().try_for_each(|step| graph.check_divisor(&graph.steps[step as usize]))?;
        if setting.target.forbids(Need::Allocation).is_some() {
            graph.reserve_buffers()?;
        }
        graph.log_folded(function, log);
        Ok(graph)
    }

    fn fold(&mut self) -> Result<(), Diagnostic> {
        for index in 0..self.steps.len() {
            if self.steps[index].life != Life::Constant {
                continue;
            }
            // SAFETY: the site was bound to the slots that this frame is a copy of.
            let status = unsafe { self.steps[index].site.interpret(self.start.as_ptr()) };
            if status != Status::OK {
                let cause = self.start.header().cause;
                let error = EvalError::of_step(self, &self.start, status.step(), cause);
                return Err(Diagnostic::new(Code::ConstantFailure, error.to_string()).at(error.position()));
            }
        }
        Ok(())
    }

    fn check_divisor(&self, step: &Step) -> Result<(), Diagnostic> {
        let is_zero = |&slot: &u32| {
            self.lives[slot as usize] == Life::Constant && self.start_slot(slot).get() == ValueRef::U64(0)
        };
        if !step.operands.get(1).is_some_and(is_zero) {
            return Ok(());
        }
        let Label { node, binding, position } = &step.label;
        let message = format!("the divisor of `{node}` in `{binding}` is always 0, which `strict_values` refuses");
        Err(Diagnostic::new(Code::ConstantFailure, message).at(*position))
    }

    fn log_folded(&self, function: &Function, log: &mut Vec<Event>) {
        for output in function.outputs.iter().filter(|output| output.origin != Origin::Input) {
            let slot = self.slot(output.wire);
            if let (Source::Step(step), None) = (self.sources[slot as usize], self.writer(slot)) {
                let mut value = Cause::EMPTY;
                value.set(&super::failure::Shown(self.start_slot(slot).get()));
                let message = format!("`{}` is folded to {value}", output.name);
                log.push(Event::new(EventKind::Folded, message, self.steps[step as usize].label.position));
            }
        }
    }
}
