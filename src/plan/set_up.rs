//! Turns a verified function into a graph: sets up each node behind the target's gate, holds their costs to the budgets,
//! makes the steps, and then folds the constants.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::budget::{Ledger, Rationing, SetUpCall};
use super::graph::{Appearance, Ceilings, Demand, Graph, Label, Life, Step, WrittenBy};
use super::shortcut::Shortcuts;
use super::tile::Survey;
use crate::diagnostic::{Code, Diagnostic, Event, EventKind};
use crate::ir::{Function, InputKind, Name, Operation, OperationKind, Origin, Wire};
use crate::nodes::{
    Body, Build, Call, Carries, Children, Extent, Facts, Need, Node, Pricing, Purity, Registry, Site, choice,
};
use crate::options::Target;
use crate::runtime::{Cause, Ids, Per, Slot, SlotId, StepId};
use crate::traversal::Formula;
use crate::value::{PortType, Value, ValueRef};

/// What a program's functions are set up against.
pub(crate) struct Setting<'a> {
    pub context: &'a Name,
    pub registry: &'a Registry,
    pub target: &'a Target,
    pub build: &'a Build,
    /// Those of the function that is set up.
    pub secrets: Option<&'a crate::ir::Secrets>,
    /// Of the function's inputs of text.
    pub longest_texts: &'a [(String, usize)],
    /// By the index of its function, each formula that a comprehension has.
    pub formulas: &'a [Option<Arc<dyn Formula>>],
    /// The same for the function of each fold.
    pub children: &'a [Option<Arc<dyn Children>>],
    /// Whether steps may be replaced by shorter ways to their results.
    pub takes_shortcuts: bool,
}

pub(super) type Slots = SmallVec<[SlotId; 4]>;

/// A function has a sink for each output of text, and at least these, since a selection may name one twice.
/// One with no text at all needs only the sink that rows are written to.
const FEWEST_SINKS: usize = 8;

/// Emitted code reaches a slot by a 32-bit offset.
const MOST_SLOTS: usize = 1 << 25;

/// What unrolling a tile must know of a slot, before anything is folded.
#[derive(Clone, Copy)]
pub(super) struct SlotTraits {
    /// Whether evaluating it when it is not needed could never show, and costs little.
    pub is_harmless: bool,
    /// Whether a step that reads it [waits](Step::waits).
    pub waits: bool,
}

impl SlotTraits {
    /// An element or an operand of the tile that is being unrolled.
    pub const AT_HAND: Self = Self { is_harmless: true, waits: true };
}

/// A step that has no results yet.
pub(super) struct NewStep {
    pub node: Name,
    pub operands: Slots,
    pub demand: Demand,
    pub body: Body,
    pub purity: Purity,
}

impl NewStep {
    pub fn pure(node: &Name, operands: Slots, body: Body) -> Self {
        Self { node: node.clone(), operands, demand: Demand::All, body, purity: Purity::Pure }
    }
}

pub(super) struct GraphBuilder<'a> {
    pub setting: &'a Setting<'a>,
    pub function: &'a Function,
    pub log: &'a mut Vec<Event>,
    pub steps: Per<StepId, Step>,
    pub slots: Per<SlotId, Slot>,
    pub lives: Per<SlotId, Life>,
    pub traits: Per<SlotId, SlotTraits>,
    pub written_by: Per<SlotId, WrittenBy>,
    pub shortcuts: Shortcuts,
    pub ledger: Ledger<'a>,
    pub rationing: Rationing,
    pub wire_slots: Vec<SlotId>,
    /// For each wire, whether an operation reads it.
    is_read: Vec<bool>,
    /// What each wire carries.
    pub carried: Vec<Carries>,
    /// The steps whose divisor may not fold to 0.
    strict_divisions: Vec<StepId>,
}

/// What the operations of a function's own block were set up to, each list in their order.
#[derive(Default)]
struct SetUps {
    calls: VecDeque<(Body, Purity)>,
    tiles: VecDeque<Survey>,
    /// Each with the place of its operation.
    warnings: VecDeque<(usize, Event)>,
}

impl<'a> GraphBuilder<'a> {
    #[inline(never)]
    pub fn add_slot(&mut self, port: PortType, life: Life, writer: WrittenBy) -> SlotId {
        self.slots.push(Slot::new(port));
        self.lives.push(life);
        self.traits.push(SlotTraits { is_harmless: true, waits: false });
        self.written_by.push(writer)
    }

    /// Gives `wire` a new slot that holds `value`, which is of its type.
    pub fn define(&mut self, wire: Wire, value: ValueRef, life: Life, writer: WrittenBy) -> SlotId {
        let slot = self.add_slot(self.function.types[wire.index()], life, writer);
        self.wire_slots[wire.index()] = slot;
        let fits = self.slots[slot].set(value);
        debug_assert!(fits, "the verifier checks constants and defaults");
        slot
    }

    pub fn port(&self, slot: SlotId) -> PortType {
        self.slots[slot].port()
    }

    pub fn extent(&self, slot: SlotId) -> Extent {
        match (self.written_by[slot], self.slots[slot].get()) {
            (WrittenBy::Step(step), _) => self.steps[step].site.body.traits.extent,
            (WrittenBy::Other, ValueRef::Str(text)) => Extent::of(text),
            _ => Extent::default(),
        }
    }

    #[inline]
    pub fn slots_of(&self, wires: &[Wire]) -> Slots {
        let mut slots = Slots::new();
        for wire in wires {
            slots.push(self.wire_slots[wire.index()]);
        }
        slots
    }

    pub fn set_up(&mut self, operation: &Operation, name: &str, constants: &[Value]) -> Result<SetUpCall, Diagnostic> {
        let Setting { registry, target, build, children, .. } = self.setting;
        let refused = |why| Diagnostic::new(Code::NodeSetUp, format!("`{name}` in `{}`: {why}", operation.binding));
        let node = registry.get(name).ok_or_else(|| refused("no such node is registered".to_owned()))?;
        target.admit(node)?;
        let port = |wire: &Wire| self.function.types[wire.index()];
        let (mut wires, mut carries) = (SmallVec::<[PortType; 8]>::new(), SmallVec::<[Carries; 4]>::new());
        for wire in &operation.operands {
            wires.push(port(wire));
            carries.push(self.carried[wire.index()]);
        }
        // The module may have been verified against another registry.
        let (node, results) = node.check(&wires, constants).map_err(refused)?;
        if !operation.results.iter().map(port).eq(results.iter().copied()) {
            return Err(refused(format!("its results are not those of `{}`", node.signature())));
        }
        let table_weight = self.ledger.pay_for_constants(operation, constants)?;
        let (warnings, tariff) = (RefCell::default(), RefCell::new(node.tariff.clone()));
        let call = Call { constants, wires: &wires, carries: &carries, build, children, warnings, tariff };
        let mut body = node.set_up(&call).map_err(|refusal| match build.purse().check() {
            Ok(()) => Diagnostic { hint: refusal.fix, ..refused(refusal.cause) },
            Err(budget) => self.ledger.past_build_budget(budget, Some(operation)),
        })?;
        for (result, wire) in operation.results.iter().enumerate() {
            self.carried[wire.index()] = node.carries(Facts { result, ..call.facts() }, results[result]);
        }
        for message in call.warnings.into_inner() {
            self.log.push(Event::new(EventKind::Warning, message, operation.position));
        }
        let mut tariff = call.tariff.into_inner();
        tariff.table_weight += table_weight;
        if build.is_checked
            && !self.setting.takes_shortcuts
            && !node.from_host
            && results.iter().any(|port| port.is_sized())
        {
            let pricing = Pricing::new(tariff.clone(), &body, wires.iter().copied(), true);
            body = body.audited(pricing);
        }
        Ok(SetUpCall { body, purity: node.purity(), tariff })
    }

    /// Adds a step that writes `results`. A stateful one has the slot after those too.
    pub fn bind_step(
        &mut self,
        operation: &Operation,
        NewStep { node, operands, demand, mut body, purity }: NewStep,
        results: Ids<SlotId>,
        is_volatile: bool,
    ) -> Result<StepId, Diagnostic> {
        if self.slots.len() > MOST_SLOTS {
            return Err(Diagnostic::new(Code::Limit, format!("a function has more than {MOST_SLOTS} values")));
        }
        let index = self.steps.next_id();
        body.measure(operands.iter().map(|&slot| self.extent(slot)));
        let Some(site) = Site::bind(body, index, &self.slots, &operands, results) else {
            let message = format!("the Rust types of `{node}`'s body are not those of its signature");
            return Err(Diagnostic::new(Code::NodeSetUp, message));
        };
        let (mut life, mut is_harmless, mut waits) = (Life::Constant, true, false);
        for &slot in &operands {
            life = life.max(self.lives[slot]);
            is_harmless &= self.traits[slot].is_harmless;
            waits |= self.traits[slot].waits;
        }
        let is_volatile =
            is_volatile || purity == Purity::Nondeterministic || site.body.traits.each_row && life < Life::Row;
        let life = if is_volatile { Life::Volatile } else { life };
        let secret = self.setting.secrets.and_then(|secrets| secrets.get(operation.results.first()?)).cloned();
        let label = Label { node, binding: operation.binding.clone(), position: operation.position, secret };
        let (is_lazy, is_guarded) = (false, false);
        let is_unread = !operation.results.iter().any(|wire| self.is_read[wire.index()]);
        let step = Step {
            site,
            operands,
            results,
            life,
            purity,
            label,
            demand,
            is_lazy,
            is_guarded,
            is_volatile,
            waits,
            is_unread,
            appearance: Appearance::Written,
            outline: None,
        };
        is_harmless &= step.is_harmless() || step.is_quiet() && life == Life::Constant;
        for slot in step.results.iter() {
            self.lives[slot] = life;
            self.traits[slot] = SlotTraits { is_harmless, waits };
            self.written_by[slot] = WrittenBy::Step(index);
        }
        self.steps.push(step);
        Ok(index)
    }

    /// Adds the step of an operation, and gives its results new slots.
    #[inline(always)]
    fn add_step(&mut self, operation: &Operation, step: NewStep) -> Result<StepId, Diagnostic> {
        let start = self.slots.next_id();
        for &wire in &operation.results {
            self.wire_slots[wire.index()] =
                self.add_slot(self.function.types[wire.index()], Life::Row, WrittenBy::Other);
        }
        let results = Ids { start, end: self.slots.next_id() };
        if step.body.traits.stateful {
            self.add_slot(PortType::Handle, Life::Row, WrittenBy::Other);
        }
        self.bind_step(operation, step, results, operation.volatile)
    }

    #[inline]
    pub fn add_call(
        &mut self,
        call: &Operation,
        node: &Name,
        operands: Slots,
        (body, purity): (Body, Purity),
    ) -> Result<StepId, Diagnostic> {
        let step = self.add_step(call, NewStep { node: node.clone(), operands, demand: Demand::All, body, purity })?;
        if call.strict_values && self.setting.registry.get(node).is_some_and(Node::divides_by_wire) {
            self.strict_divisions.push(step);
        }
        Ok(step)
    }

    fn choice_of(&self, operands: Slots) -> NewStep {
        let body = choice(self.port(operands[1]));
        NewStep { node: "choose".into(), operands, demand: Demand::Chosen, body, purity: Purity::Pure }
    }

    pub fn add_choose(&mut self, choose: &Operation) -> Result<StepId, Diagnostic> {
        self.add_step(choose, self.choice_of(self.slots_of(&choose.operands)))
    }

    /// Adds a choice of texts that is part of `tile`, and gives the slot of its result.
    pub fn add_choice(&mut self, tile: &Operation, operands: Slots) -> Result<SlotId, Diagnostic> {
        self.add_part(tile, self.choice_of(operands), PortType::Str)
    }

    /// Adds a pure step that is part of `tile`, and gives the slot of its result.
    pub fn add_helper(
        &mut self,
        tile: &Operation,
        operands: Slots,
        body: Body,
        port: PortType,
    ) -> Result<SlotId, Diagnostic> {
        self.add_part(tile, NewStep::pure(&"tile".into(), operands, body), port)
    }

    /// Adds one of the steps that an operation becomes, and gives the slot of its result.
    pub fn add_part(&mut self, operation: &Operation, step: NewStep, port: PortType) -> Result<SlotId, Diagnostic> {
        let result = self.add_slot(port, Life::Row, WrittenBy::Other);
        if step.body.traits.stateful {
            self.add_slot(PortType::Handle, Life::Row, WrittenBy::Other);
        }
        let step = self.bind_step(operation, step, Ids::from(result, 1), false)?;
        self.steps[step].is_unread = false;
        Ok(result)
    }

    /// Makes the step that writes `slot`, which nothing reads yet, stale at every pull.
    pub fn make_volatile(&mut self, slot: SlotId) {
        if let WrittenBy::Step(step) = self.written_by[slot] {
            let step = &mut self.steps[step];
            (step.is_volatile, step.life, self.lives[slot]) = (true, Life::Volatile, Life::Volatile);
        }
    }

    /// Has the step that writes `slot` folded if no operation reads `tile`.
    pub fn mark_if_unread(&mut self, tile: &Operation, slot: SlotId) {
        if let WrittenBy::Step(step) = self.written_by[slot] {
            self.steps[step].is_unread = !self.is_read[tile.results[0].index()];
        }
    }

    pub fn add_constant(&mut self, operation: &Operation, value: &Value) {
        self.define(operation.results[0], value.as_ref(), Life::Constant, WrittenBy::Other);
    }

    pub fn carry_choice(&mut self, operation: &Operation) {
        let [a, b] = [1, 2].map(|arm| self.carried[operation.operands[arm].index()]);
        self.carried[operation.results[0].index()] = a.join(b);
    }

    /// Sets up an operation, and books its cost.
    #[inline]
    fn prepare(&mut self, operation: &'a Operation, set_ups: &mut SetUps) -> Result<(), Diagnostic> {
        match &operation.kind {
            OperationKind::Constant(value) => self.ledger.book_constant(operation, value),
            OperationKind::Call { node, constants } => {
                let call = self.set_up(operation, node, constants)?;
                self.ledger.book_call(operation, &call, &self.carried);
                set_ups.calls.push_back((call.body, call.purity));
            }
            OperationKind::Choose => {
                self.carry_choice(operation);
                self.ledger.book_choice(operation);
            }
            OperationKind::Tile(region) => {
                let survey = self.survey_tile(region)?;
                self.ledger.book_tile(operation, region, &survey, &self.carried);
                self.ledger.pay(Some(operation))?;
                set_ups.tiles.push_back(survey);
            }
            _ => unreachable!("the verifier keeps the others inside tiles"),
        }
        Ok(())
    }

    /// Makes the steps of all operations. None is made before the cost of all is known, since that decides their meters.
    fn add_all(&mut self) -> Result<Ceilings, Diagnostic> {
        let operations = &self.function.body.operations;
        let placed = |error: Diagnostic, operation: &Operation| {
            let position = error.position.or(operation.position);
            error.at(position)
        };
        let (mut set_ups, logged) = (SetUps::default(), self.log.len());
        set_ups.calls.reserve(operations.len());
        for (place, operation) in operations.iter().enumerate() {
            self.prepare(operation, &mut set_ups).map_err(|error| placed(error, operation))?;
            if self.log.len() > logged {
                set_ups.warnings.extend(self.log.drain(logged..).map(|warning| (place, warning)));
            }
        }
        self.ledger.book_outputs();
        let ceilings;
        (self.rationing, ceilings) = self.ledger.ration()?;
        for (place, operation) in operations.iter().enumerate() {
            while let Some((_, warning)) = set_ups.warnings.pop_front_if(|(of, _)| *of == place) {
                self.log.push(warning);
            }
            self.add(operation, &mut set_ups).map_err(|error| placed(error, operation))?;
        }
        Ok(ceilings)
    }

    #[inline]
    fn add(&mut self, operation: &Operation, set_ups: &mut SetUps) -> Result<(), Diagnostic> {
        const PREPARED: &str = "each operation has been prepared";
        match &operation.kind {
            OperationKind::Constant(value) => self.add_constant(operation, value),
            OperationKind::Call { node, .. } => {
                let mut call = set_ups.calls.pop_front().expect(PREPARED);
                self.rationing.apply(operation, &mut call.0);
                self.add_call_or_shortcut(operation, node, call)?;
            }
            OperationKind::Choose => self.add_choose_or_shortcut(operation)?,
            OperationKind::Tile(region) => {
                self.add_tile(operation, region, set_ups.tiles.pop_front().expect(PREPARED))?
            }
            OperationKind::Append(_) | OperationKind::Hole(_) | OperationKind::If { .. } | OperationKind::For(_) => {
                unreachable!("the verifier keeps these inside tiles")
            }
        }
        Ok(())
    }
}

/// What each wire carries, as far as that is known before any node is set up.
fn carried_by_literals(function: &Function) -> Vec<Carries> {
    let mut carried: Vec<_> = function.types.iter().map(|&port| Carries::unknown(port)).collect();
    for operation in function.body.all_operations() {
        if let OperationKind::Constant(value) = &operation.kind {
            let wire = operation.results[0].index();
            carried[wire] = Carries::literal_of(function.types[wire], value.as_ref());
        }
    }
    carried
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
        let mut is_read = vec![false; wires];
        for operation in function.body.all_operations() {
            for wire in &operation.operands {
                is_read[wire.index()] = true;
            }
        }
        let is_step = |operation: &&Operation| !matches!(operation.kind, OperationKind::Constant(_));
        let mut builder = GraphBuilder {
            setting,
            function,
            log,
            steps: Per::with_capacity(function.body.operations.iter().filter(is_step).count()),
            slots: Per::with_capacity(wires + FEWEST_SINKS),
            lives: Per::with_capacity(wires + FEWEST_SINKS),
            traits: Per::with_capacity(wires + FEWEST_SINKS),
            written_by: Per::with_capacity(wires + FEWEST_SINKS),
            wire_slots: vec![SlotId::default(); wires],
            shortcuts: Shortcuts::default(),
            ledger: Ledger::new(function, setting.build, setting.longest_texts),
            rationing: Rationing::default(),
            is_read,
            carried: carried_by_literals(function),
            strict_divisions: Vec::new(),
        };
        for input in &function.inputs {
            let life = if input.kind == InputKind::Coordinate { Life::Row } else { Life::Extern };
            builder.define(input.wire, input.default.as_ref(), life, WrittenBy::Input);
        }
        let ceilings = builder.add_all()?;
        builder.end_chains();
        let output_texts = builder.add_output_texts()?;
        let texts = function.outputs.iter().filter(|output| function.types[output.wire.index()] == PortType::Str);
        let fewest_sinks = if builder.slots.iter().any(|slot| slot.port() == PortType::Str) { FEWEST_SINKS } else { 1 };
        let sinks = Ids::from(builder.slots.next_id(), texts.count().max(fewest_sinks));
        for _ in sinks.iter() {
            builder.add_slot(PortType::Str, Life::Constant, WrittenBy::Other);
        }
        let coordinates = function.inputs.iter().filter(|input| input.kind == InputKind::Coordinate);
        let GraphBuilder {
            steps, slots, lives, written_by, wire_slots, strict_divisions, shortcuts, mut ledger, ..
        } = builder;
        let mut graph = Self {
            context: setting.context.clone(),
            steps,
            start: slots,
            written_by,
            lives,
            inputs: Ids::first(function.inputs.len()),
            coordinates: Ids::first(coordinates.count()),
            longest_inputs: Vec::new(),
            ceilings,
            exposed: exposed_wires(function).map(|wire| wire_slots[wire.index()]).collect(),
            sinks,
            wire_slots,
            json_texts: shortcuts.json_texts,
            output_texts,
        };
        graph.steps.shrink_to_fit();
        graph.start.shrink_to_fit();
        graph.exposed.extend(graph.output_texts.iter().map(|&(_, text)| text));
        graph.bound_inputs(function, setting.longest_texts)?;
        graph.fold(setting.build)?;
        if let Some(row) = ledger.refined(|wire| graph.start[graph.slot(wire)].get().size()) {
            graph.ceilings.row = row;
        }
        graph.find_lazy_steps();
        strict_divisions.into_iter().try_for_each(|step| graph.check_divisor(&graph.steps[step]))?;
        if setting.target.forbids(Need::Allocation).is_some() {
            graph.reserve_buffers(setting.registry)?;
        }
        graph.log_folded(function, log);
        Ok(graph)
    }

    fn check_divisor(&self, step: &Step) -> Result<(), Diagnostic> {
        let is_zero = |&slot: &SlotId| self.lives[slot] == Life::Constant && self.start[slot].get() == ValueRef::U64(0);
        if step.waits || !step.operands.get(1).is_some_and(is_zero) {
            return Ok(());
        }
        let Label { node, binding, position, .. } = &step.label;
        let message = format!("the divisor of `{node}` in `{binding}` is always 0, which `strict_values` refuses");
        Err(Diagnostic::new(Code::ConstantFailure, message).at(*position))
    }

    fn log_folded(&self, function: &Function, log: &mut Vec<Event>) {
        for output in function.outputs.iter().filter(|output| output.origin != Origin::Input) {
            let slot = self.slot(output.wire);
            if let (WrittenBy::Step(step), None) = (self.written_by[slot], self.writer(slot)) {
                let mut value = Cause::EMPTY;
                match (&self.steps[step].label.secret, output.logical, self.start[slot].get()) {
                    (Some(secret), ..) => value.set(&format_args!("a value from {secret}")),
                    (_, Some(logical), ValueRef::I64(stored)) => value.set(&logical.display(stored)),
                    (.., folded) => value.set(&super::failure::Shown(folded)),
                }
                let message = format!("`{}` is folded to {value}", output.name);
                log.push(Event::new(EventKind::Folded, message, self.steps[step].label.position));
            }
        }
    }
}
