//! A selection's code as text, for either architecture on any host.

use super::program::Program;
use crate::arch::{Aarch64, X86_64};
#[cfg(feature = "disasm")]
use crate::engine::Listing;
use crate::engine::Subject;
use crate::plan::EvalError;

/// An architecture that code can be emitted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64, at the level of [`Options::cpu`](crate::Options::cpu) whatever this machine has.
    X86_64,
    /// AArch64.
    Aarch64,
}

impl Program {
    fn subject(&self, architecture: Architecture, batch: bool) -> Subject {
        let (cpu, checked) = (self.options().cpu, self.options().checked);
        match architecture {
            Architecture::X86_64 => Subject { backend: X86_64::at(cpu), batch, checked },
            Architecture::Aarch64 => Subject { backend: &Aarch64, batch, checked },
        }
    }

    /// The micro-ops that a selection of `names` runs for a row or, with `batch`, to fill columns, while no extern that
    /// it reads is `None`. The program may be on any engine, but one that was built for the interpreter
    /// lacks the shortcuts that the others take. The text is for people, and may change.
    ///
    /// # Errors
    /// If a name is not an output, or a batch of these outputs has no code of its own.
    pub fn micro_ops(&self, names: &[&str], architecture: Architecture, batch: bool) -> Result<String, EvalError> {
        self.runner()
            .outputs(self.find_outputs(names)?)
            .micro_ops(self.subject(architecture, batch))
            .map_err(EvalError::refused)
    }

    /// The same code as [`Program::micro_ops`] gives, assembled and read back.
    ///
    /// # Errors
    /// As there.
    #[cfg(feature = "disasm")]
    pub fn disassemble(&self, names: &[&str], architecture: Architecture, batch: bool) -> Result<Listing, EvalError> {
        self.runner()
            .outputs(self.find_outputs(names)?)
            .disassemble(self.subject(architecture, batch))
            .map_err(EvalError::refused)
    }

    /// The code of a [`Program::function`] over the program's own types: of a call or, with `batch`, of its columns. An input
    /// whose name is followed by `?` is an `Option`, and no result is one.
    ///
    /// # Errors
    /// As there, and as for [`Program::micro_ops`].
    #[cfg(feature = "disasm")]
    pub fn disassemble_function(
        &self,
        inputs: &[&str],
        outputs: &[&str],
        architecture: Architecture,
        batch: bool,
    ) -> Result<Listing, EvalError> {
        let names: Vec<_> = inputs.iter().map(|name| name.strip_suffix('?').unwrap_or(name)).collect();
        let arguments = self.argument_types(&names, |place| inputs[place].ends_with('?'))?;
        let (signature, places) =
            self.signature(&names, &arguments, outputs, &self.result_types(outputs, |_| false)?)?;
        self.runner()
            .function(signature, &places)
            .disassemble(self.subject(architecture, batch))
            .map_err(EvalError::refused)
    }
}
