//! What an engine does with each step, for people.

use std::fmt;

use super::program::Program;
use crate::engine::Engine;
use crate::plan::{Appearance, EvalError, Life};

/// How a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Execution {
    /// Once, at build.
    Folded,
    /// As machine code in the function of its neighbours.
    Inlined,
    /// As a direct call of its Rust body, from native code or from the closure tier.
    Called,
    /// Through its Rust body, over values.
    Interpreted,
}

/// One step of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedStep {
    /// Its node.
    pub node: String,
    /// The binding that it defines or is part of.
    pub binding: String,
    /// How it runs.
    pub execution: Execution,
}

/// What an engine does with a program. `Display` gives a one-line summary.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The engine.
    pub engine: Engine,
    /// Every step, after those that it reads.
    pub steps: Vec<PlannedStep>,
    /// The number of groups of steps that a pull runs as a whole.
    pub segments: usize,
}

impl Plan {
    /// The number of steps that run in one way.
    pub fn count(&self, execution: Execution) -> usize {
        self.steps.iter().filter(|step| step.execution == execution).count()
    }
}

impl Program {
    /// What the engine does with each step.
    pub fn plan(&self) -> Plan {
        let (engine, schedule) = (self.engine(), self.runner().schedule());
        let steps = self.graph().steps.enumerated().filter(|(_, step)| step.appearance != Appearance::Hidden).map(
            |(id, step)| PlannedStep {
                node: step.label.node.to_string(),
                binding: step.label.binding.to_string(),
                execution: match engine {
                    _ if step.life == Life::Constant => Execution::Folded,
                    Engine::Native
                        if step.is_inline() && (schedule.runs(id) || step.appearance == Appearance::Shortcut) =>
                    {
                        Execution::Inlined
                    }
                    Engine::Interpreter => Execution::Interpreted,
                    _ => Execution::Called,
                },
            },
        );
        Plan { engine, steps: steps.collect(), segments: schedule.segments().len() - 1 }
    }

    /// How a selection of `names` runs its rows and batches, for people: which steps run in vector lanes, why each
    /// other does not, and what would make it fall back to something slower. The wording may change.
    ///
    /// # Errors
    /// If a name is not an output.
    pub fn explain_selection(&self, names: &[&str]) -> Result<String, EvalError> {
        Ok(self.runner().explain(&self.runner().outputs(self.find_outputs(names)?)))
    }
}

impl fmt::Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Folded => "folded",
            Self::Inlined => "inlined",
            Self::Called => "called",
            Self::Interpreted => "interpreted",
        })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} steps in {} segments", self.engine, self.steps.len(), self.segments)?;
        let kinds = [Execution::Inlined, Execution::Called, Execution::Interpreted, Execution::Folded];
        kinds
            .into_iter()
            .filter(|&kind| self.count(kind) > 0)
            .try_for_each(|kind| write!(f, ", {} {kind}", self.count(kind)))
    }
}
