//! What one selection needs.

use std::fmt;

use super::graph::{Graph, Life, Step};
use super::guards::{GuardId, Guards};
use crate::nodes::Purity;
use crate::runtime::{Per, SlotId, StepId};

/// What about a step keeps a row from being one function, so that it runs as its pulls.
#[derive(Clone, Copy)]
pub(crate) enum Obstacle {
    /// A draw must be made exactly when the interpreter makes it.
    Volatile,
    /// It must stay current for later pulls.
    SideChannel,
    /// No order of the steps puts this call after its guard.
    Unguardable,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Volatile => "is volatile",
            Self::SideChannel => "is a side channel",
            Self::Unguardable => "is a call that only a later condition, or a tile's loop, shows to be needed",
        })
    }
}

fn obstacle(step: &Step) -> Option<Obstacle> {
    match step.purity {
        _ if step.life == Life::Volatile => Some(Obstacle::Volatile),
        Purity::Pure => None,
        _ => Some(Obstacle::SideChannel),
    }
}

pub(crate) struct Cone {
    /// The selected slots, in order.
    pub outputs: Vec<SlotId>,
    /// The steps that a coordinate reaches, in the order that pulling each output in turn runs them or, with guards,
    /// in one that they allow.
    pub steps: Vec<StepId>,
    /// What those and the outputs read that only externs reach. It is not computed again for each row.
    pub settled: Vec<SlotId>,
    /// The externs that they read directly.
    pub externs: Vec<SlotId>,
    pub obstacle: Option<(StepId, Obstacle)>,
    /// If any of the steps is lazy, when each is needed.
    pub guards: Option<Guards>,
    /// Whether the settled values can be brought up to date out of turn, ahead of a row.
    pub settles_quietly: bool,
}

impl Cone {
    pub fn new(graph: &Graph, outputs: Vec<SlotId>) -> Self {
        let (steps, settled, externs) = Default::default();
        let mut cone = Self { outputs, steps, settled, externs, obstacle: None, guards: None, settles_quietly: true };
        let mut entered = Per::like(&graph.steps, false);
        cone.gather(graph, &mut entered);
        cone.obstacle = cone.steps.iter().find_map(|&step| Some((step, obstacle(&graph.steps[step])?)));
        if cone.obstacle.is_none() && cone.steps.iter().any(|&step| graph.steps[step].is_lazy) {
            let guards = cone.guards.insert(Guards::new(graph, &cone.outputs, &cone.steps));
            match guards.order(graph, &cone.steps) {
                Ok(order) => cone.steps = order,
                Err(call) => cone.obstacle = Some((call, Obstacle::Unguardable)),
            }
        }
        cone.judge_settled(graph, &mut entered);
        cone
    }

    fn gather(&mut self, graph: &Graph, entered: &mut Per<StepId, bool>) {
        let mut seen = Per::like(&graph.lives, false);
        for &output in &self.outputs {
            let enter = |slot: SlotId, writer: Option<StepId>| {
                let is_first_read = seen.insert(slot);
                match (graph.lives[slot], writer) {
                    (Life::Extern, Some(_)) if is_first_read => self.settled.push(slot),
                    (Life::Extern, None) if is_first_read => self.externs.push(slot),
                    (Life::Row | Life::Volatile, Some(step)) => return entered.insert(step),
                    _ => {}
                }
                false
            };
            graph.walk(output, enter, |step| self.steps.push(step));
        }
    }

    /// Settling must have no effect, and must make no call that the row may not need.
    fn judge_settled(&mut self, graph: &Graph, entered: &mut Per<StepId, bool>) {
        let may_be_unneeded = |slot| self.guards.as_ref().is_some_and(|guards| guards.of(slot) != GuardId::ALWAYS);
        // What is certainly needed comes first, so that what it reads does not count as guarded.
        self.settled.sort_by_key(|&slot| may_be_unneeded(slot));
        for &slot in &self.settled {
            let enter = |_, writer: Option<StepId>| writer.is_some_and(|step| entered.insert(step));
            graph.walk(slot, enter, |step| {
                let step = &graph.steps[step];
                let is_wasteful = step.is_branched_over() && may_be_unneeded(slot);
                self.settles_quietly &= obstacle(step).is_none() && !is_wasteful;
            });
        }
    }

    #[cfg(feature = "jit")]
    pub fn reads_externs(&self) -> bool {
        !self.externs.is_empty() || !self.settled.is_empty()
    }

    /// The steps that compute the settled values.
    #[cfg(feature = "disasm")]
    pub fn settled_steps(&self, graph: &Graph) -> Vec<StepId> {
        let (mut entered, mut steps) = (Per::like(&graph.steps, false), Vec::new());
        for &slot in &self.settled {
            graph.walk(slot, |_, writer| writer.is_some_and(|step| entered.insert(step)), |step| steps.push(step));
        }
        steps
    }
}
