//! Turns translations into code for this machine.

use std::sync::Arc;

use super::executable::Executable;
use super::profilers::Profilers;
use super::translation::Translation;
use crate::arch;
use crate::codegen::micro::Dialect;
use crate::codegen::os::Neighbours;
use crate::codegen::{Backend, Witness, os};
use crate::nodes::Need;
use crate::options::Options;
use crate::plan::Graph;

/// Why native code cannot run here, if it cannot.
pub(crate) fn obstacle() -> Option<String> {
    if arch::host(Default::default()).is_none() {
        return Some("native code is emitted only for x86-64 and AArch64 on Linux and macOS".into());
    }
    os::probe().err().map(|error| format!("the system denies executable memory ({error})"))
}

pub(in crate::engine) struct Generator {
    backend: &'static dyn Backend,
    neighbours: Neighbours,
    profilers: Profilers,
    checked: bool,
    witness: Option<Witness>,
}

impl Generator {
    pub fn of_this_machine(options: &Options) -> Option<Self> {
        let is_realtime = options.target.forbids(Need::Allocation).is_some();
        Some(Self {
            backend: arch::host(options.cpu)?,
            neighbours: if is_realtime { Neighbours::Forbidden } else { Neighbours::Allowed },
            profilers: Profilers::new(options),
            checked: options.checked,
            witness: options.witness,
        })
    }

    pub fn backend(&self) -> &'static dyn Backend {
        self.backend
    }

    pub fn dialect(&self) -> Dialect {
        let marks_steps = os::handles_faults() || self.profilers.wants_steps();
        Dialect { marks_steps, checked: self.checked, ..self.backend.dialect() }
    }

    /// Gives nothing if the system refuses memory. `translation` is of `graph`, in this generator's dialect.
    pub fn emit(&self, graph: &Arc<Graph>, translation: Translation) -> Option<Executable> {
        if self.checked {
            for function in &translation.functions {
                function.verify().unwrap_or_else(|fault| panic!("checked mode: a micro-op breaks a rule: {fault}"));
            }
        }
        if let Some(witness) = self.witness {
            witness(self.backend, &translation.functions);
        }
        Executable::new(translation, graph.clone(), self.backend, self.neighbours, &self.profilers).ok()
    }
}
