//! Guards in a row's function: their values, and the failures that wait for a choice.
//!
//! A value's *taint* is 1 where some step that it needs has failed. A step's taint is that of its operands or its own
//! failure, and a choice's is that of its condition or of the operand that it takes. A step that is certainly needed
//! tests its taint and leaves, so its results have none.

use super::translate::Translator;
use crate::codegen::micro::{Id, Int, Stub};
use crate::nodes::Product;
use crate::plan::{Arm, Demand, Guard, GuardId};
use crate::runtime::{SlotId, Status, StepId};

impl<'a> Translator<'a> {
    /// Deals with an inline step's own `failure`, and with its operands' taint.
    pub(super) fn taint_or_leave(&mut self, index: StepId, guard: GuardId, failure: Id) {
        let taint = self.inherited_taint(index) | self.builder.as_int(failure).ne(0);
        if guard == GuardId::ALWAYS {
            self.leave_if(taint, index);
        } else {
            self.taints.extend(self.graph.steps[index].results.iter().map(|slot| (slot, taint.id)));
        }
    }

    /// 1 where a call is needed. If its operands are then tainted, the function leaves first.
    pub(super) fn must_call(&mut self, index: StepId, guard: GuardId) -> Int<'a> {
        let is_needed = self.guard_value(guard);
        let taint = self.inherited_taint(index);
        self.leave_if(is_needed & taint, index);
        is_needed
    }

    /// 1 where a guarded value may be needed, and has not failed. Text that may be long is written only then.
    pub(super) fn is_wanted(&mut self, slot: SlotId, guard: GuardId) -> Int<'a> {
        self.guard_value(guard) & self.taint_of(slot).eq(0)
    }

    pub(super) fn taint_of(&self, slot: SlotId) -> Int<'a> {
        self.builder.as_int(self.taints.get(&slot).copied().unwrap_or_else(|| self.builder.word(0)))
    }

    /// A choice's condition, and the mask of its being `None`.
    fn condition(&mut self, slot: SlotId) -> (Int<'a>, Int<'a>) {
        let held = self.read(slot);
        let Product::Register(value) = held.value else { unreachable!("the verifier makes a condition a `u64`") };
        (self.builder.as_int(value), self.builder.as_int(held.none))
    }

    /// The taint that a step takes from its operands.
    pub(super) fn inherited_taint(&mut self, index: StepId) -> Int<'a> {
        let step = &self.graph.steps[index];
        if let (Demand::Chosen, &[condition, a, b]) = (&step.demand, &step.operands[..]) {
            let (truth, none) = self.condition(condition);
            return self.taint_of(condition) | none.select(0, truth.select(self.taint_of(a), self.taint_of(b)));
        }
        let clean = self.builder.as_int(self.builder.word(0));
        step.operands.iter().fold(clean, |taint, &slot| taint | self.taint_of(slot))
    }

    /// Leaves the function unless `condition` is 0. The replay finds which step fails, and on what.
    fn leave_if(&self, condition: Int, index: StepId) {
        if condition.known() != Some(0) {
            self.builder.fail_if(condition.id, Stub::new(Status::failed(index)));
        }
    }

    /// 1 where a guard holds, and for one that is not known.
    pub(super) fn guard_value(&mut self, wanted: GuardId) -> Int<'a> {
        let guards = self.guards.expect("only a row with guards asks");
        let mut pending = vec![wanted];
        while let Some(&id) = pending.last() {
            match self.combine(id, guards.get(id)) {
                Ok(value) => {
                    self.guard_values.insert(id, value);
                    pending.pop();
                }
                Err(part) => pending.push(part),
            }
        }
        self.builder.as_int(self.guard_values[&wanted])
    }

    /// A guard's value from those of its parts, or else a part that has none yet.
    fn combine(&mut self, id: GuardId, guard: Guard) -> Result<Id, GuardId> {
        let builder = self.builder;
        let value_of = |id| self.guard_values.get(&id).map(|&value| builder.as_int(value)).ok_or(id);
        if let Ok(known) = value_of(id) {
            return Ok(known.id);
        }
        Ok(match guard {
            Guard::Always | Guard::Perhaps => builder.word(1),
            Guard::Either(a, b) => (value_of(a)? | value_of(b)?).id,
            Guard::Within { outer, condition, arm } => {
                let outer = value_of(outer)?;
                let (truth, none) = self.condition(condition);
                let is_sound = (none | self.taint_of(condition)).eq(0);
                match arm {
                    Arm::First => (outer & is_sound & truth.ne(0)).id,
                    Arm::Second => (outer & is_sound & truth.eq(0)).id,
                    Arm::Both => (outer & is_sound).id,
                }
            }
        })
    }
}
