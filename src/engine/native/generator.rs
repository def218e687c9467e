//! Turns translations into code for this machine.

use std::sync::Arc;

use super::executable::Executable;
use super::translation::{Purpose, Translation};
use crate::arch;
use crate::codegen::micro::Dialect;
use crate::codegen::{Backend, Witness, os};
use crate::options::Options;
use crate::plan::Graph;

/// Why native code cannot run here, if it cannot.
pub(crate) fn obstacle() -> Option<String> {
    if arch::host(Default::default()).is_none() {
        return Some("native code is emitted only for x86-64 and AArch64 on Unix".into());
    }
    os::probe().err().map(|error| format!("the system denies executable memory ({error})"))
}

pub(in crate::engine) struct Generator {
    backend: &'static dyn Backend,
    perf_map: bool,
    checked: bool,
    witness: Option<Witness>,
}

impl Generator {
    pub fn of_this_machine(options: &Options) -> Option<Self> {
        Some(Self {
            backend: arch::host(options.cpu)?,
            perf_map: options.perf_map,
            checked: options.checked,
            witness: options.witness,
        })
    }

    pub fn backend(&self) -> &'static dyn Backend {
        self.backend
    }

    pub fn dialect(&self) -> Dialect {
        Dialect { marks_steps: os::handles_faults(), checked: self.checked, ..self.backend.dialect() }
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
        let names: Vec<_> = match self.perf_map {
            true => translation.purposes.iter().map(|&purpose| profiled_name(graph, purpose)).collect(),
            false => Vec::new(),
        };
        let code = Executable::new(translation, graph.clone(), self.backend).ok()?;
        if self.perf_map {
            // A profile with no names is no reason to stop the program.
            _ = os::write_perf_map(code.functions().zip(names));
        }
        Some(code)
    }
}

fn profiled_name(graph: &Graph, purpose: Purpose) -> String {
    let context = &graph.context;
    match purpose {
        Purpose::Pull(slot) => {
            let step = slot.and_then(|slot| graph.writer(slot));
            format!("dynadat {context} pull {}", step.map_or("", |step| &graph.steps[step].label.binding))
        }
        Purpose::Row => format!("dynadat {context} row"),
        Purpose::WideLoop { .. } => format!("dynadat {context} batch lanes"),
        Purpose::RowLoop | Purpose::RareLoop => format!("dynadat {context} batch rows"),
    }
}
