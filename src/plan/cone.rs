//! What one selection needs.

use std::fmt;

use super::graph::{Graph, Life, Step, WrittenBy};
use super::guards::{GuardId, Guards};
use super::schedule::Schedule;
use crate::map::Set;
use crate::nodes::Purity;
use crate::runtime::{InputId, Per, SlotId, StepId};
use crate::sorting;

/// What about a step keeps a row from being one function, so that it runs as its pulls.
#[derive(Clone, Copy)]
pub(crate) enum Obstacle {
    /// A draw must be made exactly when the interpreter makes it. Guards reorder steps, and have a failed row replayed.
    DrawsAmongGuards,
    /// It must stay current for later pulls.
    SideChannel,
    /// No order of the steps puts this call after its guard.
    Unguardable,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DrawsAmongGuards => "has an effect, and lazy choices could change when it runs",
            Self::SideChannel => "is a side channel",
            Self::Unguardable => "is a call that only a later condition, or a tile's loop, shows to be needed",
        })
    }
}

pub(crate) struct Cone {
    /// The selected slots, in order.
    pub outputs: Vec<SlotId>,
    /// The inputs besides the coordinates that change with each row.
    pub varying: Vec<InputId>,
    /// The steps that those or a coordinate reach, in the order that pulling each output in turn runs them or, with guards,
    /// in one that they allow.
    pub steps: Vec<StepId>,
    /// What those and the outputs read that only externs reach. It is not computed again for each row.
    pub settled: Vec<SlotId>,
    /// The externs that they read directly.
    pub externs: Vec<SlotId>,
    /// What the steps write.
    computed: Per<SlotId, bool>,
    /// What keeps a row from being one function, and what keeps a batch from having stages.
    pub obstacle: Option<(StepId, Obstacle)>,
    pub batch_obstacle: Option<(StepId, Obstacle)>,
    /// Whether any step is not pure, and whether any is a side channel.
    pub has_effects: bool,
    pub has_side_channel: bool,
    /// If any of the steps is lazy, when each is needed.
    pub guards: Option<Box<Guards>>,
    /// Whether the settled values can be brought up to date out of turn, ahead of a row.
    pub settles_quietly: bool,
    /// Whether any step that they need is not pure.
    pub settles_with_effects: bool,
}

/// The inputs' slots, and those of each segment that they reach. A segment counts whole, since only what leaves one is
/// sure to be in its slot.
fn reached(schedule: &Schedule, inputs: &[InputId]) -> Set<SlotId> {
    let mut slots: Set<_> = inputs.iter().map(|input| input.slot()).collect();
    let mut pending: Vec<_> = inputs.iter().flat_map(|&input| schedule.readers_of_input(input)).copied().collect();
    let mut seen = Set::default();
    while let Some(segment) = pending.pop() {
        if seen.insert(segment) {
            slots.extend(schedule.steps(segment).iter().flat_map(|&step| schedule.graph().steps[step].results.iter()));
            pending.extend(schedule.readers_of_segment(segment));
        }
    }
    slots
}

impl Cone {
    pub fn new(schedule: &Schedule, outputs: Vec<SlotId>, varying: Vec<InputId>) -> Self {
        let graph = &**schedule.graph();
        let (steps, settled, externs, obstacle, batch_obstacle, guards) = Default::default();
        let (computed, has_effects, has_side_channel) = (Per::like(&graph.lives, false), false, false);
        let mut cone = Self {
            outputs,
            varying,
            steps,
            settled,
            externs,
            computed,
            obstacle,
            batch_obstacle,
            has_effects,
            has_side_channel,
            guards,
            settles_quietly: true,
            settles_with_effects: false,
        };
        let mut entered = Per::like(&graph.steps, false);
        cone.gather(schedule, &mut entered);
        let effect = cone.find(graph, |step| step.purity != Purity::Pure);
        let side_channel = effect.and_then(|_| cone.find(graph, |step| step.purity == Purity::SideChannel));
        (cone.has_effects, cone.has_side_channel) = (effect.is_some(), side_channel.is_some());
        if cone.find(graph, |step| step.is_lazy).is_some() {
            cone.guard(graph, effect);
        }
        if let Some(step) = side_channel {
            cone.obstacle = Some((step, Obstacle::SideChannel));
            // A batch's last row runs as its pulls, which is enough unless an earlier one fails. Any call may panic.
            let mut later = cone.steps.iter().skip_while(|&&other| other != step).skip(1);
            if later.any(|&step| !graph.steps[step].is_inline())
                || cone.find(graph, |step| step.site.body.traits.fails).is_some()
            {
                cone.batch_obstacle = cone.obstacle;
            }
        }
        cone.judge_settled(graph, &mut entered);
        cone
    }

    fn find(&self, graph: &Graph, is_wanted: impl Fn(&Step) -> bool) -> Option<StepId> {
        self.steps.iter().copied().find(|&step| is_wanted(&graph.steps[step]))
    }

    /// What the steps and the host read, each slot as often as they do.
    pub fn reads<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = SlotId> + 'a {
        self.steps.iter().flat_map(|&step| &graph.steps[step].operands).chain(&self.outputs).copied()
    }

    /// Code with guards does not know which failure comes first, or even that there is one, so its row is replayed.
    /// If it has an effect too, its one way to fail is a call's panic.
    pub fn replays_failures(&self) -> bool {
        self.guards.is_some() && !self.has_effects
    }

    /// Whether one of the steps writes this slot.
    pub fn computes(&self, slot: SlotId) -> bool {
        self.computed[slot]
    }

    /// Whether this slot may hold another value in each row.
    pub fn varies(&self, graph: &Graph, slot: SlotId) -> bool {
        self.computes(slot) || graph.is_coordinate(slot) || self.varying.binary_search(&InputId(slot.0)).is_ok()
    }

    fn gather(&mut self, schedule: &Schedule, entered: &mut Per<StepId, bool>) {
        let graph = schedule.graph();
        let (mut seen, reached) = (Per::like(&graph.lives, false), reached(schedule, &self.varying));
        for &output in &self.outputs {
            let enter = |slot: SlotId, writer: Option<StepId>| {
                let is_first_read = seen.insert(slot);
                let is_reached = reached.contains(&slot);
                match (if is_reached { Life::Row } else { graph.lives[slot] }, writer) {
                    (Life::Extern, Some(_)) if is_first_read => self.settled.push(slot),
                    (Life::Extern, None) if is_first_read => self.externs.push(slot),
                    (Life::Row | Life::Volatile, Some(step)) => return entered.insert(step),
                    _ => {}
                }
                false
            };
            graph.walk(output, enter, |step| self.steps.push(step));
        }
        for slot in self.steps.iter().flat_map(|&step| graph.steps[step].results.iter()) {
            self.computed[slot] = true;
        }
    }

    /// Finds the guards, and an order that they allow.
    fn guard(&mut self, graph: &Graph, effect: Option<StepId>) {
        let guards = self.guards.insert(Box::new(Guards::new(graph, &self.outputs, &self.steps)));
        let order = match guards.order(graph, &self.steps, &self.computed) {
            Ok(order) => order,
            Err(call) => {
                self.obstacle = Some((call, Obstacle::Unguardable));
                self.batch_obstacle = self.obstacle;
                return;
            }
        };
        let before = std::mem::replace(&mut self.steps, order);
        let Some(effect) = effect else { return };
        // A call that a choice may pass over runs at its first need, which only the interpreter's order finds.
        let calls =
            |steps: &[StepId]| Vec::from_iter(steps.iter().copied().filter(|&step| !graph.steps[step].is_inline()));
        let (old, new) = (calls(&before), calls(&self.steps));
        let obstacle = Some((effect, Obstacle::DrawsAmongGuards));
        if new.len() > 1 && (old != new || new.iter().any(|&call| graph.steps[call].is_guarded)) {
            (self.obstacle, self.batch_obstacle) = (obstacle, obstacle);
        } else if self.find(graph, |step| step.site.body.traits.fails).is_some() {
            self.obstacle = obstacle;
        }
    }

    /// Settling must have no effect, and must make no call that the row may not need.
    fn judge_settled(&mut self, graph: &Graph, entered: &mut Per<StepId, bool>) {
        let may_be_unneeded = |slot| self.guards.as_ref().is_some_and(|guards| guards.of(slot) != GuardId::ALWAYS);
        // What is certainly needed comes first, so that what it reads does not count as guarded.
        sorting::sort_by_key(&mut self.settled, |&slot| may_be_unneeded(slot));
        for &slot in &self.settled {
            let enter = |_, writer: Option<StepId>| writer.is_some_and(|step| entered.insert(step));
            graph.walk(slot, enter, |step| {
                let step = &graph.steps[step];
                let is_wasteful = step.is_branched_over() && may_be_unneeded(slot);
                self.settles_with_effects |= step.purity != Purity::Pure;
                self.settles_quietly &= step.purity == Purity::Pure && !is_wasteful;
            });
        }
    }

    pub fn reads_externs(&self) -> bool {
        !self.externs.is_empty() || !self.settled.is_empty()
    }

    /// What the externs that it reads, and the settled values, come from.
    pub fn upstream(&self, graph: &Graph) -> Upstream {
        let (mut entered, mut upstream) = (Per::like(&graph.steps, false), Upstream::default());
        for &slot in self.externs.iter().chain(&self.settled) {
            let enter = |slot: SlotId, writer: Option<StepId>| {
                if graph.written_by[slot] == WrittenBy::Input {
                    upstream.inputs.push(InputId(slot.0));
                }
                writer.is_some_and(|step| entered.insert(step))
            };
            graph.walk(slot, enter, |step| upstream.steps.push(step));
        }
        sorting::sort(&mut upstream.inputs);
        upstream.inputs.dedup();
        upstream
    }
}

#[derive(Default)]
pub(crate) struct Upstream {
    pub steps: Vec<StepId>,
    /// In order.
    pub inputs: Vec<InputId>,
}
