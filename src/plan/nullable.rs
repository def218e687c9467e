//! Which slots can be `None`, for a table's `NOT NULL`. In doubt, a slot can.

use super::graph::{Demand, Graph, Life, Step};
use crate::runtime::{Per, SlotId};

impl Graph {
    /// For each slot, whether some row can leave it `None`.
    pub fn nullable_slots(&self) -> Per<SlotId, bool> {
        let mut nullable = Per::like(&self.lives, false);
        for (slot, start) in self.start.enumerated() {
            nullable[slot] = start.none && !self.is_coordinate(slot) && self.writer(slot).is_none();
        }
        for step in self.steps.iter().filter(|step| step.life != Life::Constant) {
            let can_be_none = self.can_give_none(step, &nullable);
            for slot in step.results.iter() {
                nullable[slot] = can_be_none;
            }
        }
        nullable
    }

    fn can_give_none(&self, step: &Step, nullable: &Per<SlotId, bool>) -> bool {
        let traits = step.site.body.traits;
        match (&*step.label.node, &step.operands[..]) {
            ("choose", &[condition, a, b]) if step.is_inline() || step.demand == Demand::Chosen => {
                let is_tested = step.demand == Demand::Chosen && self.tested_for_none(condition) == Some(b);
                nullable[condition] || nullable[a] || nullable[b] && !is_tested
            }
            ("is_none", _) if step.is_inline() => false,
            (_, operands) => {
                traits.may_be_none || !traits.typed && !step.is_inline() || operands.iter().any(|&slot| nullable[slot])
            }
        }
    }

    /// The slot that is `None` just where a condition holds, as in `??`.
    fn tested_for_none(&self, condition: SlotId) -> Option<SlotId> {
        let mut step = &self.steps[self.writer(condition)?];
        if &*step.label.node == "__bool_to_u64" {
            step = &self.steps[self.writer(step.operands[0])?];
        }
        (&*step.label.node == "is_none" && step.is_inline()).then(|| step.operands[0])
    }
}
