//! Runs the constant steps that something may need, and settles every step's life.
//!
//! A choice whose condition folds needs one operand only, so lives and values are found together, from the exposed
//! wires upstream. A constant step that only an untaken operand needs is never run, and its results stay `None`.

use smallvec::smallvec;

use super::failure::EvalError;
use super::graph::{Demand, Graph, Label, Life, WrittenBy};
use crate::diagnostic::{Code, Diagnostic, tallied};
use crate::nodes::Build;
use crate::nodes::Site;
use crate::runtime::{Frame, Per, SlotId, Status, StepId};

impl Graph {
    pub(super) fn fold(&mut self, build: &Build) -> Result<(), Diagnostic> {
        let mut entered = Per::like(&self.steps, false);
        let (mut frame, mut open) = (Frame::new(&self.start), Vec::new());
        // Starting from each certain step in turn keeps the steps of a program with no choice in their order.
        for (root, &is_certain) in self.certain_steps().enumerated() {
            if is_certain && entered.insert(root) {
                open.push((root, 0));
            }
            while let Some((step, place)) = open.pop() {
                let Some(operand) = self.operand_to_fold(step, place, &frame) else {
                    self.settle(step, &mut frame, build)?;
                    continue;
                };
                open.push((step, place + 1));
                if let WrittenBy::Step(read) = self.written_by[operand]
                    && entered.insert(read)
                {
                    open.push((read, 0));
                }
            }
        }
        self.start.swap_with_slice(frame.slots_mut());
        Ok(())
    }

    /// For each step, whether it is folded if it can be, however the choices fold.
    fn certain_steps(&self) -> Per<StepId, bool> {
        let mut certain = Per::like(&self.steps, false);
        let mark = |certain: &mut Per<StepId, bool>, slots: &[SlotId]| {
            for &slot in slots {
                if let WrittenBy::Step(step) = self.written_by[slot] {
                    certain[step] = true;
                }
            }
        };
        mark(&mut certain, &self.exposed);
        for (index, step) in self.steps.enumerated().rev() {
            certain[index] |= step.is_unread;
            if certain[index] {
                mark(&mut certain, step.first_operands());
            }
        }
        certain
    }

    /// A step's operand at `place`, once those before it are settled. A choice whose condition has folded becomes a
    /// plain step over the chosen operand.
    fn operand_to_fold(&mut self, step: StepId, place: usize, frame: &Frame) -> Option<SlotId> {
        let step = &mut self.steps[step];
        if let (Demand::Chosen, &[condition, a, b], 1) = (&step.demand, &step.operands[..], place)
            && self.lives[condition] == Life::Constant
        {
            let Some(truth) = frame[condition].get().as_u64() else {
                // The result is `None`, whatever the other two hold.
                return None;
            };
            let chosen = if truth != 0 { a } else { b };
            (step.operands, step.demand) = (smallvec![condition, chosen, chosen], Demand::All);
        }
        step.operands.get(place).copied()
    }

    /// Gives a step its life, and runs it if that is constant.
    fn settle(&mut self, index: StepId, frame: &mut Frame, build: &Build) -> Result<(), Diagnostic> {
        let step = &self.steps[index];
        let life_of = |slot: &SlotId| self.lives[*slot];
        let mut life = match step.demand {
            _ if step.is_volatile => Life::Volatile,
            Demand::Chosen if life_of(&step.operands[0]) == Life::Constant => Life::Constant,
            _ => step.operands.iter().map(life_of).max().unwrap_or(Life::Constant),
        };
        if life == Life::Constant {
            // SAFETY: the site was bound to the slots that this frame is a copy of.
            let (status, metered) = tallied(|| unsafe { Site::call(frame.as_ptr(), &step.site) });
            // What has no meter has been paid for.
            if let Err(budget) = build.purse().spend(metered) {
                let Label { node, binding, position, .. } = &step.label;
                let part = format_args!("the program, as far as `{node}` in `{binding}`,");
                return Err(budget.refusal(part, &build.limits).at(*position));
            }
            match status {
                Status::OK => {}
                _ if step.waits => life = Life::Extern,
                failed => return Err(self.constant_failure(frame, failed)),
            }
        }
        let step = &mut self.steps[index];
        step.life = life;
        for slot in step.results.iter() {
            self.lives[slot] = life;
        }
        Ok(())
    }

    fn constant_failure(&self, frame: &mut Frame, status: Status) -> Diagnostic {
        let cause = frame.header().cause;
        let error = EvalError::of_step(self, frame, status, cause);
        Diagnostic::new(Code::ConstantFailure, error.to_string()).at(error.position())
    }

    /// Finds the steps whose later operands must wait until they are needed, and the steps that a row may therefore
    /// pass over.
    pub(super) fn find_lazy_steps(&mut self) {
        if self.steps.iter().all(|step| step.demand == Demand::All) {
            return;
        }
        let mut harmless = Per::like(&self.lives, true);
        for step in self.steps.iter_mut().filter(|step| step.life != Life::Constant) {
            let all_harmless = |slots: &[SlotId]| slots.iter().all(|&slot| harmless[slot]);
            step.is_lazy = !all_harmless(step.later_operands());
            let is_harmless = step.is_harmless() && all_harmless(&step.operands);
            for slot in step.results.iter() {
                harmless[slot] = is_harmless;
            }
        }
        let mut guarded = Per::like(&self.lives, false);
        for step in self.steps.iter_mut().rev() {
            step.is_guarded = step.results.iter().any(|slot| guarded[slot]);
            let passed_over = match (step.is_guarded, step.is_lazy) {
                (true, _) => &step.operands,
                (false, true) => step.later_operands(),
                (false, false) => &[],
            };
            for &slot in passed_over {
                guarded[slot] = true;
            }
        }
    }
}
