//! Runs the constant steps that something may need, and settles every step's life.
//!
//! A choice whose condition folds needs one operand only, so lives and values are found together, from the exposed
//! wires upstream. A constant step that only an untaken operand needs is never run, and its results stay `None`.

use smallvec::smallvec;

use super::failure::EvalError;
use super::graph::{Demand, Graph, Life, Source};
use crate::diagnostic::{Code, Diagnostic};
use crate::runtime::{Status};

impl Graph {
    pub(super) fn fold(&mut self) -> Result<(), Diagnostic> {
        let mut entered = vec![false; self.steps.len()];
        let mut open = Vec::new();
        // Starting from each certain step in turn keeps the steps of a program with no choice in their order.
        for (root, is_certain) in (0..).zip(self.certain_steps()) {
            if is_certain && !std::mem::replace(&mut entered[root as usize], true) {
                open.push((root, 0));
            }
            while let Some((step, place)) = open.pop() {
                let Some(operand) = self.operand_to_fold(step, place) else {
                    self.settle(step)?;
                    continue;
                };
                open.push((step, place + 1));
                if let Source::Step(read) = self.sources[operand as usize]
                    && !std::mem::replace(&mut entered[read as usize], true)
                {
                    open.push((read, 0));
                }
            }
        }
        Ok(())
    }

    /// For each step, whether it is folded if it can be, however the choices fold.
    fn certain_steps(&self) -> Vec<bool> {
        let mut certain = vec![false; self.steps.len()];
        let mark = |certain: &mut [bool], slots: &[u32]| {
            for &slot in slots {
                if let Source::Step(step) = self.sources[slot as usize] {
                    certain[step as usize] = true;
                }
            }
        };
        mark(&mut certain, &self.exposed);
        for (index, step) in self.steps.iter().enumerate().rev() {
            certain[index] |= step.is_unread;
            if certain[index] {
                mark(&mut certain, step.first_operands());
            }
        }
        certain
    }

    /// A step's operand at `place`, once those before it are settled. A choice whose condition has folded becomes a
    /// plain step over the chosen operand.
    fn operand_to_fold(&mut self, step: u32, place: usize) -> Option<u32> {
        let step = &mut self.steps[step as usize];
        if let (Demand::Chosen, &[condition, a, b], 1) = (&step.demand, &step.operands[..], place)
            && self.lives[condition as usize] == Life::Constant
        {
            let Some(truth) = self.start.slots()[condition as usize].get().as_u64() else {
                // The result is `None`, whatever the other two hold.
                return None;
            };
            let chosen = if truth != 0 { a } else { b };
            (step.operands, step.demand) = (smallvec![condition, chosen, chosen], Demand::All);
        }
        step.operands.get(place).copied()
    }

    /// Gives a step its life, and runs it if that is constant.
    fn settle(&mut self, index: u32) -> Result<(), Diagnostic> {
        let step = &self.steps[index as usize];
        let life_of = |slot: &u32| self.lives[*slot as usize];
        let mut life = match step.demand {
            _ if step.is_volatile => Life::Volatile,
            Demand::Chosen if life_of(&step.operands[0]) == Life::Constant => Life::Constant,
            _ => step.operands.iter().map(life_of).max().unwrap_or(Life::Constant),
        };
        if life == Life::Constant {
            // SAFETY: the site was bound to the slots that this frame is a copy of.
            match unsafe { step.site.interpret(self.start.as_ptr()) } {
                Status::OK => {}
                _ if step.waits => life = Life::Extern,
                failed => return Err(self.constant_failure(failed)),
            }
        }
        let step = &mut self.steps[index as usize];
        step.life = life;
        self.lives[step.results.start as usize..step.results.end as usize].fill(life);
        Ok(())
    }

    fn constant_failure(&mut self, status: Status) -> Diagnostic {
        let cause = self.start.header().cause;
        let error = EvalError::of_step(self, &self.start, status.step(), cause);
        Diagnostic::new(Code::ConstantFailure, error.to_string()).at(error.position())
    }

    /// Finds the steps whose later operands must wait until they are needed, and the steps that a row may therefore
    /// pass over.
    pub(super) fn find_lazy_steps(&mut self) {
        if self.steps.iter().all(|step| step.demand == Demand::All) {
            return;
        }
        let mut harmless = vec![true; self.sources.len()];
        for step in self.steps.iter_mut().filter(|step| step.life != Life::Constant) {
            let all_harmless = |slots: &[u32]| slots.iter().all(|&slot| harmless[slot as usize]);
            step.is_lazy = !all_harmless(step.later_operands());
            let is_harmless = step.is_harmless() && all_harmless(&step.operands);
            harmless[step.results.start as usize..step.results.end as usize].fill(is_harmless);
        }
        let mut guarded = vec![false; self.sources.len()];
        for step in self.steps.iter_mut().rev() {
            step.is_guarded = step.results.clone().any(|slot| guarded[slot as usize]);
            let passed_over = match (step.is_guarded, step.is_lazy) {
                (true, _) => &step.operands,
                (false, true) => step.later_operands(),
                (false, false) => &[],
            };
            for &slot in passed_over {
                guarded[slot as usize] = true;
            }
        }
    }
}
