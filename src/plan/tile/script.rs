//! Writes the script of a tile that is not unrolled.
//!
//! The steps of its region belong to no segment: only the script runs them. A harmless one runs where it stands, and
//! any other in a routine, when something needs it. A constant one is folded, and so counts as an outer wire.

use super::Survey;
use super::render::{Charge, Command, Loop, Renderer, Tuples};
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Operation, OperationKind, Projection};
use crate::map::Map;
use crate::nodes::{Allowance, Body, Style};
use crate::plan::budget::TileRation;
use crate::plan::graph::{Demand, Life, WrittenBy};
use crate::plan::set_up::{GraphBuilder, NewStep, Slots};
use crate::runtime::{Frame, Ids, SlotId, StepId};
use crate::value::{PortType, ValueRef};

/// What must be done before a slot is read.
#[derive(Clone, Copy)]
enum Access {
    Nothing,
    Routine(usize),
    /// It is the later operand at this place.
    Ask(u32),
}

/// Where the commands of a region go.
struct Routine {
    commands: Vec<Command>,
    /// The frame offset of the text that they append to.
    out: u32,
    /// Whether every rendering that does not fail reaches what is written now.
    is_certain: bool,
}

struct Scribe<'b, 's> {
    builder: &'b mut GraphBuilder<'s>,
    survey: &'b Survey,
    ration: Option<TileRation>,
    access: Map<SlotId, Access>,
    first_operands: Slots,
    /// Each with whether every rendering asks for it.
    later_operands: Vec<(SlotId, bool)>,
    routines: Vec<Vec<Command>>,
    loops: Vec<Loop>,
}

impl Routine {
    /// Adds a jump, whose target `land` sets.
    fn jump(&mut self, command: Command) -> usize {
        self.commands.push(command);
        self.commands.len() - 1
    }

    fn land(&mut self, jump: usize) {
        let here = self.commands.len();
        match &mut self.commands[jump] {
            Command::Jump { to } | Command::JumpIfNone { to, .. } => *to = here,
            Command::JumpUnlessTrue { to, .. } | Command::Next { to, .. } => *to = here,
            _ => unreachable!("`jump` is given only jumps"),
        }
    }
}

impl GraphBuilder<'_> {
    pub(super) fn add_scripted_tile(
        &mut self,
        tile: &Operation,
        region: &Block,
        survey: &Survey,
        ration: Option<TileRation>,
    ) -> Result<(), Diagnostic> {
        let operands = self.slots_of(&tile.operands);
        // A step over an operand waits until rendering needs it, even if the operand is constant.
        let constants: Vec<_> = operands.iter().copied().filter(|&slot| self.lives[slot] == Life::Constant).collect();
        for &slot in &constants {
            self.lives[slot] = Life::Extern;
        }
        let text = self.add_slot(PortType::Str, Life::Row, WrittenBy::Other);
        self.add_slot(PortType::Handle, Life::Row, WrittenBy::Other);
        let allowance =
            ration.as_ref().map(|ration| Allowance { most: ration.most, budgets: ration.budgets, is_tallied: true });
        let mut scribe = Scribe {
            builder: self,
            survey,
            ration,
            access: operands.iter().map(|&slot| (slot, Access::Nothing)).collect(),
            first_operands: operands,
            later_operands: Vec::new(),
            routines: vec![Vec::new()],
            loops: Vec::new(),
        };
        scribe.routines[0] = scribe.tile(tile, region, text, tile.operands.is_empty())?;
        let first_work = scribe.work_of(region);
        let Scribe { first_operands: mut operands, later_operands, routines, loops, .. } = scribe;
        for &slot in &constants {
            self.lives[slot] = Life::Constant;
        }

        let (later, certain): (Vec<_>, Vec<_>) = later_operands.into_iter().unzip();
        let limits = self.setting.build.limits;
        let body =
            Body::driver(Renderer { routines, loops, later_operands: later.len(), limits, allowance, first_work });
        let demand = if later.is_empty() { Demand::All } else { Demand::Asked { certain: certain.into() } };
        operands.extend(later);
        self.wire_slots[tile.results[0].index()] = text;
        let step = NewStep { node: "tile".into(), operands, demand, body, purity: survey.purity() };
        let step = self.bind_step(tile, step, Ids::from(text, 1), tile.volatile)?;
        if allowance.is_none() {
            self.steps[step].outline = self.outline(tile, region, survey).map(Box::new);
        }
        Ok(())
    }
}

impl Scribe<'_, '_> {
    /// What the tally takes for each turn of a region, whatever its values are.
    fn work_of(&self, region: &Block) -> f64 {
        let work = self.ration.as_ref().and_then(|ration| ration.region_work.get(&std::ptr::from_ref(region)));
        work.copied().unwrap_or(0.0)
    }

    fn access(&mut self, slot: SlotId) -> Access {
        *self.access.get_or_insert_with(slot, || {
            if self.builder.traits[slot].is_harmless {
                self.first_operands.push(slot);
                return Access::Nothing;
            }
            self.later_operands.push((slot, false));
            Access::Ask(self.later_operands.len() as u32 - 1)
        })
    }

    /// Adds what makes a slot ready to read, and gives its frame offset.
    fn need(&mut self, slot: SlotId, routine: &mut Routine) -> u32 {
        match self.access(slot) {
            Access::Nothing => {}
            Access::Routine(needed) => routine.commands.push(Command::Need(needed)),
            Access::Ask(place) => {
                self.later_operands[place as usize].1 |= routine.is_certain;
                routine.commands.push(Command::Ask(place));
            }
        }
        Frame::offset(slot)
    }

    fn add_routine(&mut self, commands: Vec<Command>) -> Access {
        self.routines.push(commands);
        Access::Routine(self.routines.len() - 1)
    }

    fn tile(
        &mut self,
        tile: &Operation,
        region: &Block,
        text: SlotId,
        is_certain: bool,
    ) -> Result<Vec<Command>, Diagnostic> {
        let out = Frame::offset(text);
        let mut routine = Routine { commands: vec![Command::Begin { out }], out, is_certain };
        let operands = self.builder.slots_of(&tile.operands);
        let operands: Vec<_> = operands.into_iter().map(|slot| self.need(slot, &mut routine)).collect();
        routine.commands.extend(operands.into_iter().map(|operand| Command::Require { out, operand }));
        self.region(region, &mut routine)?;
        Ok(routine.commands)
    }

    fn region(&mut self, region: &Block, routine: &mut Routine) -> Result<(), Diagnostic> {
        for operation in &region.operations {
            let (operands, out) = (self.builder.slots_of(&operation.operands), routine.out);
            match &operation.kind {
                OperationKind::Constant(value) => self.builder.add_constant(operation, value),
                OperationKind::Call { node, .. } => {
                    let body = self.builder.body_in_tile(operation, self.survey);
                    let step = self.builder.add_call(operation, node, operands, body)?;
                    self.step(operation, step, routine);
                }
                OperationKind::Choose => {
                    let step = self.builder.add_choose(operation)?;
                    self.step(operation, step, routine);
                }
                OperationKind::Tile(inner) => {
                    let text = self.builder.define(operation.results[0], ValueRef::None, Life::Row, WrittenBy::Other);
                    let commands = self.tile(operation, inner, text, false)?;
                    let access = self.add_routine(commands);
                    self.access.insert(text, access);
                }
                OperationKind::Append(text) => routine.commands.push(Command::Append { out, text: text.clone() }),
                OperationKind::Hole(style) => {
                    let value = self.need(operands[0], routine);
                    if self.ration.is_some() {
                        let rate = Box::new(Style::Tile(*style).rate(self.builder.port(operands[0])));
                        routine.commands.push(Command::ChargeHole { out, value, rate });
                    }
                    routine.commands.push(Command::Hole { out, value, style: *style });
                }
                OperationKind::If { then, otherwise } => self.branch(operands[0], then, otherwise, routine)?,
                OperationKind::For(projection) => self.projection(projection, &operands, routine)?,
            }
        }
        Ok(())
    }

    fn step(&mut self, operation: &Operation, index: StepId, routine: &mut Routine) {
        let step = &mut self.builder.steps[index];
        if step.life == Life::Constant {
            return;
        }
        // Folding must not reach it, since its operands may be constants that it waits for.
        step.is_unread = false;
        let (operands, results, run) = (step.operands.clone(), step.results, Box::new(step.site.clone()));
        let (is_harmless, is_choice) = (step.is_harmless(), step.demand == Demand::Chosen);
        let pricing = self.ration.as_mut().and_then(|ration| ration.pricings.remove(&std::ptr::from_ref(operation)));
        let offsets = operands.iter().map(|&slot| Frame::offset(slot));
        let charge = pricing.map(|pricing| Command::Charge(Box::new(Charge { pricing, operands: offsets.collect() })));
        let run = charge.into_iter().chain([Command::Run(run)]);
        let access = if is_harmless && operands.iter().all(|&slot| matches!(self.access(slot), Access::Nothing)) {
            routine.commands.extend(run);
            Access::Nothing
        } else {
            let mut own = Routine { commands: Vec::new(), out: routine.out, is_certain: false };
            if is_choice {
                self.need_chosen(&operands, &mut own);
            } else {
                for slot in operands {
                    self.need(slot, &mut own);
                }
            }
            own.commands.extend(run);
            self.add_routine(own.commands)
        };
        self.access.extend(results.iter().map(|slot| (slot, access)));
    }

    fn need_chosen(&mut self, operands: &[SlotId], routine: &mut Routine) {
        let condition = self.need(operands[0], routine);
        let past_both = routine.jump(Command::JumpIfNone { value: condition, to: 0 });
        let past_first = routine.jump(Command::JumpUnlessTrue { condition, to: 0 });
        self.need(operands[1], routine);
        let past_second = routine.jump(Command::Jump { to: 0 });
        routine.land(past_first);
        self.need(operands[2], routine);
        routine.land(past_second);
        routine.land(past_both);
    }

    fn branch(
        &mut self,
        condition: SlotId,
        then: &Block,
        otherwise: &Block,
        routine: &mut Routine,
    ) -> Result<(), Diagnostic> {
        let condition = self.need(condition, routine);
        let was_certain = std::mem::replace(&mut routine.is_certain, false);
        let past_then = routine.jump(Command::JumpUnlessTrue { condition, to: 0 });
        self.region(then, routine)?;
        let past_otherwise = routine.jump(Command::Jump { to: 0 });
        routine.land(past_then);
        self.region(otherwise, routine)?;
        routine.land(past_otherwise);
        routine.is_certain = was_certain;
        Ok(())
    }

    fn projection(
        &mut self,
        projection: &Projection,
        operands: &[SlotId],
        routine: &mut Routine,
    ) -> Result<(), Diagnostic> {
        let tuples = self.survey.tuples(projection).clone();
        let was_certain = routine.is_certain;
        let repeats = match &tuples {
            Tuples::Fixed(tuples) if tuples.len() == 0 => return Ok(()),
            Tuples::Fixed(_) => true,
            Tuples::Late(..) => false,
        };
        let offsets: Vec<_> = operands.iter().map(|&slot| self.need(slot, routine)).collect();
        let mut elements = Vec::new();
        for &element in &projection.elements {
            let slot = self.builder.define(element, ValueRef::None, Life::Row, WrittenBy::Other);
            self.access.insert(slot, Access::Nothing);
            elements.push(Frame::offset(slot));
        }
        let (index, first_routine) = (self.loops.len(), self.routines.len());
        let (reads, separator) =
            (projection.reads.iter().cloned().zip(offsets).collect(), projection.separator.clone());
        let work = self.work_of(&projection.body);
        self.loops.push(Loop { tuples, reads, elements, out: routine.out, separator, routines: 0..0, work });

        routine.commands.push(Command::Open(index));
        let top = routine.jump(Command::Next { index, to: 0 });
        routine.is_certain &= repeats;
        self.region(&projection.body, routine)?;
        routine.is_certain = was_certain;
        routine.commands.push(Command::Jump { to: top });
        routine.land(top);
        self.loops[index].routines = first_routine..self.routines.len();
        Ok(())
    }
}
