//! Writes the script of a tile that is not unrolled.
//!
//! The steps of its region belong to no segment: only the script runs them. A harmless one runs where it stands, and
//! any other in a routine, when something needs it. A constant one is folded, and so counts as an outer wire.

use rustc_hash::FxHashMap;

use super::Survey;
use super::render::{Action, Loop, Renderer, Tuples};
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Operation, OperationKind, Projection};
use crate::runtime::{Frame};
use crate::nodes::{Body};
use crate::plan::graph::{Demand, Life, Source};
use crate::plan::set_up::{GraphBuilder, NewStep, Slots};
use crate::value::{PortType, ValueRef};

/// What must be done before a slot is read.
#[derive(Clone, Copy)]
enum Access {
    Nothing,
    Routine(usize),
    /// It is the later operand at this place.
    Ask(u32),
}

/// Where the actions of a region go.
struct Draft {
    actions: Vec<Action>,
    /// The frame offset of the text that they append to.
    out: u32,
    /// Whether every rendering that does not fail reaches what is written now.
    is_certain: bool,
}

struct Scribe<'b, 's> {
    builder: &'b mut GraphBuilder<'s>,
    survey: &'b Survey,
    access: FxHashMap<u32, Access>,
    first_operands: Slots,
    /// Each with whether every rendering asks for it.
    later_operands: Vec<(u32, bool)>,
    routines: Vec<Vec<Action>>,
    loops: Vec<Loop>,
}

impl Draft {
    /// Adds a jump, whose target `land` sets.
    fn jump(&mut self, action: Action) -> usize {
        self.actions.push(action);
        self.actions.len() - 1
    }

    fn land(&mut self, jump: usize) {
        let here = self.actions.len();
        match &mut self.actions[jump] {
            Action::Jump { to } | Action::JumpIfNone { to, .. } => *to = here,
            Action::JumpUnlessTrue { to, .. } | Action::Next { to, .. } => *to = here,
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
    ) -> Result<(), Diagnostic> {
        let operands = self.slots_of(&tile.operands);
        // A step over an operand waits until rendering needs it, even if the operand is constant.
        let constants: Vec<_> =
            operands.iter().copied().filter(|&slot| self.lives[slot as usize] == Life::Constant).collect();
        for &slot in &constants {
            self.lives[slot as usize] = Life::Extern;
        }
        let text = self.add_slot(PortType::Str, Life::Row, Source::Other);
        self.add_slot(PortType::Handle, Life::Row, Source::Other);
        let mut scribe = Scribe {
            builder: self,
            survey,
            access: operands.iter().map(|&slot| (slot, Access::Nothing)).collect(),
            first_operands: operands,
            later_operands: Vec::new(),
            routines: vec![Vec::new()],
            loops: Vec::new(),
        };
        scribe.routines[0] = scribe.tile(tile, region, text, tile.operands.is_empty())?;
        let Scribe { first_operands: mut operands, later_operands, routines, loops, .. } = scribe;
        for &slot in &constants {
            self.lives[slot as usize] = Life::Constant;
        }

        let (later, certain): (Vec<_>, Vec<_>) = later_operands.into_iter().unzip();
        let (evaluator, limits) = (self.setting.evaluator.clone(), self.setting.build.limits);
        let body = Body::driver(Renderer { routines, loops, later_operands: later.len(), evaluator, limits });
        let demand = if later.is_empty() { Demand::All } else { Demand::Asked { certain: certain.into() } };
        operands.extend(later);
        self.wire_slots[tile.results[0].index()] = text;
        let step = NewStep { node: "tile".into(), operands, demand, body, purity: survey.purity() };
        self.bind_step(tile, step, text..text + 1, tile.volatile).map(drop)
    }
}

impl Scribe<'_, '_> {
    fn access(&mut self, slot: u32) -> Access {
        *self.access.entry(slot).or_insert_with(|| {
            if self.builder.traits[slot as usize].is_harmless {
                self.first_operands.push(slot);
                return Access::Nothing;
            }
            self.later_operands.push((slot, false));
            Access::Ask(self.later_operands.len() as u32 - 1)
        })
    }

    /// Adds what makes a slot ready to read, and gives its frame offset.
    fn need(&mut self, slot: u32, draft: &mut Draft) -> u32 {
        match self.access(slot) {
            Access::Nothing => {}
            Access::Routine(routine) => draft.actions.push(Action::Need(routine)),
            Access::Ask(place) => {
                self.later_operands[place as usize].1 |= draft.is_certain;
                draft.actions.push(Action::Ask(place));
            }
        }
        Frame::offset(slot)
    }

    fn add_routine(&mut self, actions: Vec<Action>) -> Access {
        self.routines.push(actions);
        Access::Routine(self.routines.len() - 1)
    }

    fn tile(
        &mut self,
        tile: &Operation,
        region: &Block,
        text: u32,
        is_certain: bool,
    ) -> Result<Vec<Action>, Diagnostic> {
        let out = Frame::offset(text);
        let mut draft = Draft { actions: vec![Action::Begin { out }], out, is_certain };
        let operands = self.builder.slots_of(&tile.operands);
        let operands: Vec<_> = operands.into_iter().map(|slot| self.need(slot, &mut draft)).collect();
        draft.actions.extend(operands.into_iter().map(|operand| Action::Require { out, operand }));
        self.region(region, &mut draft)?;
        Ok(draft.actions)
    }

    fn region(&mut self, region: &Block, draft: &mut Draft) -> Result<(), Diagnostic> {
        for operation in &region.operations {
            let (operands, out) = (self.builder.slots_of(&operation.operands), draft.out);
            match &operation.kind {
                OperationKind::Constant(value) => self.builder.add_constant(operation, value),
                OperationKind::Call { node, .. } => {
                    let step = self.builder.add_call(operation, node, operands, self.survey.body(operation))?;
                    self.step(step, draft);
                }
                OperationKind::Choose => {
                    let step = self.builder.add_choose(operation)?;
                    self.step(step, draft);
                }
                OperationKind::Tile(inner) => {
                    let text = self.builder.define(operation.results[0], ValueRef::None, Life::Row, Source::Other);
                    let actions = self.tile(operation, inner, text, false)?;
                    let access = self.add_routine(actions);
                    self.access.insert(text, access);
                }
                OperationKind::Append(text) => draft.actions.push(Action::Append { out, text: text.clone() }),
                OperationKind::Hole(style) => {
                    let value = self.need(operands[0], draft);
                    draft.actions.push(Action::Hole { out, value, style: *style });
                }
                OperationKind::If { then, otherwise } => self.branch(operands[0], then, otherwise, draft)?,
                OperationKind::For(projection) => self.projection(projection, &operands, draft)?,
            }
        }
        Ok(())
    }

    fn step(&mut self, index: u32, draft: &mut Draft) {
        let step = &mut self.builder.steps[index as usize];
        if step.life == Life::Constant {
            return;
        }
        // Folding must not reach it, since its operands may be constants that it waits for.
        step.is_unread = false;
        let (operands, results, run) = (step.operands.clone(), step.results.clone(), Box::new(step.site.clone()));
        let (is_harmless, is_choice) = (step.is_harmless(), step.demand == Demand::Chosen);
        let access = if is_harmless && operands.iter().all(|&slot| matches!(self.access(slot), Access::Nothing)) {
            draft.actions.push(Action::Run(run));
            Access::Nothing
        } else {
            let mut routine = Draft { actions: Vec::new(), out: draft.out, is_certain: false };
            if is_choice {
                self.need_chosen(&operands, &mut routine);
            } else {
                for slot in operands {
                    self.need(slot, &mut routine);
                }
            }
            routine.actions.push(Action::Run(run));
            self.add_routine(routine.actions)
        };
        self.access.extend(results.map(|slot| (slot, access)));
    }

    fn need_chosen(&mut self, operands: &[u32], draft: &mut Draft) {
        let condition = self.need(operands[0], draft);
        let past_both = draft.jump(Action::JumpIfNone { value: condition, to: 0 });
        let past_first = draft.jump(Action::JumpUnlessTrue { condition, to: 0 });
        self.need(operands[1], draft);
        let past_second = draft.jump(Action::Jump { to: 0 });
        draft.land(past_first);
        self.need(operands[2], draft);
        draft.land(past_second);
        draft.land(past_both);
    }

    fn branch(&mut self, condition: u32, then: &Block, otherwise: &Block, draft: &mut Draft) -> Result<(), Diagnostic> {
        let condition = self.need(condition, draft);
        let was_certain = std::mem::replace(&mut draft.is_certain, false);
        let past_then = draft.jump(Action::JumpUnlessTrue { condition, to: 0 });
        self.region(then, draft)?;
        let past_otherwise = draft.jump(Action::Jump { to: 0 });
        draft.land(past_then);
        self.region(otherwise, draft)?;
        draft.land(past_otherwise);
        draft.is_certain = was_certain;
        Ok(())
    }

    fn projection(&mut self, projection: &Projection, operands: &[u32], draft: &mut Draft) -> Result<(), Diagnostic> {
        let tuples = self.survey.tuples(projection).clone();
        let was_certain = draft.is_certain;
        let repeats = match &tuples {
            Tuples::Fixed(tuples) if tuples.len() == 0 => return Ok(()),
            Tuples::Fixed(_) => true,
            Tuples::Late(_) => false,
        };
        let offsets: Vec<_> = operands.iter().map(|&slot| self.need(slot, draft)).collect();
        let mut elements = Vec::new();
        for &element in &projection.elements {
            let slot = self.builder.define(element, ValueRef::None, Life::Row, Source::Other);
            self.access.insert(slot, Access::Nothing);
            elements.push(Frame::offset(slot));
        }
        let (index, first_routine) = (self.loops.len(), self.routines.len());
        let (reads, separator) =
            (projection.reads.iter().cloned().zip(offsets).collect(), projection.separator.clone());
        self.loops.push(Loop { tuples, reads, elements, out: draft.out, separator, routines: 0..0 });

        draft.actions.push(Action::Open(index));
        let top = draft.jump(Action::Next { index, to: 0 });
        draft.is_certain &= repeats;
        self.region(&projection.body, draft)?;
        draft.is_certain = was_certain;
        draft.actions.push(Action::Jump { to: top });
        draft.land(top);
        self.loops[index].routines = first_routine..self.routines.len();
        Ok(())
    }
}
