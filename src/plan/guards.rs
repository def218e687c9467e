//! When a row needs each of its steps, for code that runs the whole row as one function.
//!
//! A *guard* is the condition under which a step is needed: the union, over the step's readers, of the reader's own
//! guard and the arm that it reads the step in. Equal guards are one, so there are at most a few for each operand.
//!
//! An inline step needs no guard. It runs whether it is needed or not, and its failure goes with its value, to count
//! only if a choice takes that. A call or a loop is branched over, and so must come after the conditions in its
//! guard. That can take steps out of the interpreter's order, so a row that fails is replayed by its pulls.

use super::graph::{Demand, Graph, Step};
use crate::map::Map;
use crate::runtime::{SlotId, StepId};

/// A guard's place in [`Guards`]. A guard comes after those that it is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct GuardId(pub u32);

impl GuardId {
    pub const ALWAYS: Self = Self(0);
    /// The step may be needed, and the row cannot tell by then.
    pub const PERHAPS: Self = Self(1);
}

/// What a guard asks of a choice's condition. `None` satisfies none of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arm {
    First,
    Second,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Guard {
    Always,
    Perhaps,
    /// `outer` holds, and the slot `condition` takes this arm.
    Within {
        outer: GuardId,
        condition: SlotId,
        arm: Arm,
    },
    Either(GuardId, GuardId),
}

/// A guard's place in the tree where each implies its parent.
#[derive(Clone, Copy)]
struct Lineage {
    parent: GuardId,
    depth: u32,
    /// An ancestor, at a distance that depends only on the depth, by which any other is reached in logarithmic time.
    leap: GuardId,
}

pub(crate) struct Guards {
    guards: Vec<(Guard, Lineage)>,
    ids: Map<Guard, GuardId>,
    of_slot: Map<SlotId, GuardId>,
}

/// Something that has a place in a row's order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Step(StepId),
    Guard(GuardId),
}

impl Guards {
    /// `steps` are all that `outputs` may need in a row, each after those that it reads.
    pub(super) fn new(graph: &Graph, outputs: &[SlotId], steps: &[StepId]) -> Self {
        let root = Lineage { parent: GuardId::ALWAYS, depth: 0, leap: GuardId::ALWAYS };
        let mut guards = Self {
            guards: vec![(Guard::Always, root), (Guard::Perhaps, root)],
            ids: Map::default(),
            of_slot: outputs.iter().map(|&slot| (slot, GuardId::ALWAYS)).collect(),
        };
        for step in steps.iter().rev().map(|&step| &graph.steps[step]) {
            let mut own = None;
            for slot in step.results.iter() {
                if let Some(&guard) = guards.of_slot.get(&slot) {
                    own = Some(guards.union(own.unwrap_or(guard), guard));
                }
            }
            let own = own.unwrap_or(GuardId::PERHAPS);
            guards.of_slot.extend(step.results.iter().map(|slot| (slot, own)));
            for (place, &slot) in step.operands.iter().enumerate() {
                let here = guards.of_operand(step, own, place);
                let so_far = guards.of_slot.get(&slot).copied().unwrap_or(here);
                let anywhere = guards.union(so_far, here);
                guards.of_slot.insert(slot, anywhere);
            }
        }
        guards
    }

    pub fn get(&self, id: GuardId) -> Guard {
        self.guards[id.0 as usize].0
    }

    /// The guard under which the row needs a slot.
    pub fn of(&self, slot: SlotId) -> GuardId {
        self.of_slot.get(&slot).copied().unwrap_or(GuardId::PERHAPS)
    }

    fn of_operand(&mut self, step: &Step, own: GuardId, place: usize) -> GuardId {
        let later = place.checked_sub(step.first_operands().len());
        match (&step.demand, later) {
            _ if !step.is_lazy || own == GuardId::PERHAPS => own,
            (Demand::All, _) | (_, None) => own,
            (Demand::Chosen, Some(later)) => {
                let arm = if later == 0 { Arm::First } else { Arm::Second };
                self.add(Guard::Within { outer: own, condition: step.operands[0], arm }, own)
            }
            (Demand::Asked { certain }, Some(later)) if certain[later] => own,
            (Demand::Asked { .. }, Some(_)) => GuardId::PERHAPS,
        }
    }

    fn lineage(&self, id: GuardId) -> Lineage {
        self.guards[id.0 as usize].1
    }

    fn add(&mut self, guard: Guard, parent: GuardId) -> GuardId {
        let above = self.lineage(parent);
        let further = self.lineage(above.leap);
        // Two leaps of one length make one of twice that and one more.
        let doubles = above.depth - further.depth == further.depth - self.lineage(further.leap).depth;
        let lineage = Lineage { parent, depth: above.depth + 1, leap: if doubles { further.leap } else { parent } };
        *self.ids.get_or_insert_with(guard, || {
            self.guards.push((guard, lineage));
            GuardId(self.guards.len() as u32 - 1)
        })
    }

    fn common_ancestor(&self, mut a: GuardId, mut b: GuardId) -> GuardId {
        while a != b {
            if self.lineage(a).depth < self.lineage(b).depth {
                (a, b) = (b, a);
            }
            let (deep, other) = (self.lineage(a), self.lineage(b));
            if deep.depth > other.depth {
                a = if self.lineage(deep.leap).depth >= other.depth { deep.leap } else { deep.parent };
            } else if deep.leap != other.leap {
                (a, b) = (deep.leap, other.leap);
            } else {
                (a, b) = (deep.parent, other.parent);
            }
        }
        a
    }

    fn union(&mut self, a: GuardId, b: GuardId) -> GuardId {
        let (a, b) = (a.min(b), a.max(b));
        if a == b || a == GuardId::ALWAYS || a == GuardId::PERHAPS {
            return a;
        }
        let common = self.common_ancestor(a, b);
        match (self.get(a), self.get(b)) {
            _ if common == a => a,
            (Guard::Within { outer, condition, .. }, Guard::Within { outer: other, condition: same, .. })
                if (outer, condition) == (other, same) =>
            {
                self.add(Guard::Within { outer, condition, arm: Arm::Both }, outer)
            }
            _ => self.add(Guard::Either(a, b), common),
        }
    }

    /// What must come before a task: a step's operands and, if it is branched over, its guard; a guard's parts.
    fn prerequisites(&self, graph: &Graph, computed: &[bool], task: Task) -> Vec<Task> {
        let writer = |slot: SlotId| graph.writer(slot).filter(|_| computed[slot.index()]).map(Task::Step);
        match task {
            Task::Step(step) => {
                let step = &graph.steps[step];
                let guard = step.is_branched_over().then(|| Task::Guard(self.of(step.results.start)));
                step.operands.iter().filter_map(|&slot| writer(slot)).chain(guard).collect()
            }
            Task::Guard(id) => match self.get(id) {
                Guard::Always | Guard::Perhaps => Vec::new(),
                Guard::Within { outer, condition, .. } => {
                    [Task::Guard(outer)].into_iter().chain(writer(condition)).collect()
                }
                Guard::Either(a, b) => vec![Task::Guard(a), Task::Guard(b)],
            },
        }
    }

    /// The steps in an order where each call follows its guard, or else a call that no order can guard: one that its
    /// own guard reads, or that only a tile's loop can decide on. The guard of an inline step becomes `PERHAPS` if it
    /// is not known by then. `computed` says which slots the steps write.
    pub(super) fn order(&mut self, graph: &Graph, steps: &[StepId], computed: &[bool]) -> Result<Vec<StepId>, StepId> {
        let mut order = Vec::with_capacity(steps.len());
        // `false` while a task waits for its prerequisites.
        let mut is_placed = Map::default();
        let mut open = Vec::new();
        for &root in steps {
            let mut next = Some(Task::Step(root));
            loop {
                match next.map(|task| (task, is_placed.get(&task))) {
                    Some((Task::Guard(GuardId::PERHAPS), _) | (_, Some(false))) => return Err(root),
                    Some((task, None)) => {
                        is_placed.insert(task, false);
                        open.push((task, self.prerequisites(graph, computed, task).into_iter()));
                    }
                    Some((_, Some(true))) | None => {}
                }
                let Some((task, prerequisites)) = open.last_mut() else { break };
                next = prerequisites.next();
                if next.is_none() {
                    is_placed.insert(*task, true);
                    if let Task::Step(step) = *task {
                        order.push(step);
                    }
                    open.pop();
                }
            }
        }
        self.drop_late_guards(graph, &order);
        Ok(order)
    }

    fn drop_late_guards(&mut self, graph: &Graph, order: &[StepId]) {
        let steps_up_to: Map<StepId, usize> = order.iter().copied().zip(1..).collect();
        // For each guard, how many steps must have run before it is known.
        let mut known_after = Vec::<usize>::with_capacity(self.guards.len());
        for &(guard, _) in &self.guards {
            known_after.push(match guard {
                Guard::Always | Guard::Perhaps => 0,
                Guard::Within { outer, condition, .. } => {
                    let written = graph.writer(condition).and_then(|step| steps_up_to.get(&step).copied());
                    known_after[outer.0 as usize].max(written.unwrap_or(0))
                }
                Guard::Either(a, b) => known_after[a.0 as usize].max(known_after[b.0 as usize]),
            });
        }
        for (before, &step) in order.iter().enumerate() {
            let slot = graph.steps[step].results.start;
            if known_after[self.of(slot).0 as usize] > before {
                self.of_slot.insert(slot, GuardId::PERHAPS);
            }
        }
    }
}
