//! Opens stored IR of any released version. Each version keeps its meaning: it is rewritten as the next says the same.

mod comprehensions;
mod operations;

use crate::diagnostic::{BuildError, Limits};
use crate::ir::{LoadOptions, Module, Unit};

impl Module {
    /// Parses and verifies IR text.
    ///
    /// # Errors
    /// The first fault of syntax, or else every broken rule, each with its line and column in `text`.
    pub fn from_text(text: &str, options: &LoadOptions) -> Result<Self, BuildError> {
        let (version, module) =
            Self::read_text(text, options, &|version, unit| before_verifying(version, unit, options))?;
        after_verifying(version, module, options)
    }

    /// Decodes and verifies bytecode.
    ///
    /// # Errors
    /// If the bytes are malformed, of a newer version, or name something unknown, or if the module breaks a rule.
    /// Each diagnostic has a byte offset.
    pub fn from_bytecode(bytes: &[u8], options: &LoadOptions) -> Result<Self, BuildError> {
        let (version, module) =
            Self::read_bytecode(bytes, options, &|version, unit| before_verifying(version, unit, options))?;
        after_verifying(version, module, options)
    }
}

/// Only adds functions at the end, so that the verifier's faults keep their places in the file.
fn before_verifying(version: u32, unit: &mut Unit, options: &LoadOptions) {
    if version == 1 {
        comprehensions::compile_source_text(unit, options);
    }
}

fn after_verifying(version: u32, module: Module, options: &LoadOptions) -> Result<Module, BuildError> {
    if version > 1 {
        return Ok(module);
    }
    let mut unit = module.unit().clone();
    for function in &mut unit.functions {
        operations::keep_total(function);
    }
    // What version 1 held within the limit must not be refused for the guards that it has gained.
    let limits = Limits { operations: usize::MAX, ..options.limits };
    Module::verified(unit, &options.registry, &limits)
}
