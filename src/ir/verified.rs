//! The public face of the IR: a module that has been verified.

use std::sync::Arc;

use super::verify::{Findings, Place, verify};
use super::{Unit, bytecode, legality, text};
use crate::diagnostic::{BuildError, Diagnostic, Event, Limits};
use crate::nodes::Registry;
use crate::options::Options;
use crate::options::Target;
use crate::sorting;

/// A verified program, before folding and node set-up. It can be stored as text or bytecode, and compiled for any
/// engine. Cloning is cheap.
///
/// Every way to make one runs the verifier, and a module keeps the registry that it was verified against.
///
/// ```
/// use dynadat::{LoadOptions, Module};
///
/// let text = r#"dynadat ir 2
///     entry "main" = @root
///     function @root "main" {
///       input coordinate "cycle" %cycle: u64
///       %h: u64 = call hash(%cycle)
///       output binding "h" = %h
///     }"#;
/// let module = Module::from_text(text, &LoadOptions::default())?;
/// let loaded = Module::from_bytecode(&module.to_bytecode()?, &LoadOptions::default())?;
/// assert_eq!(loaded.to_text()?, module.to_text()?);
/// # Ok::<(), dynadat::BuildError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Module {
    unit: Arc<Unit>,
    registry: Registry,
    /// The options that shaped it, if this process applied them. They are not stored.
    pub(super) applied: Option<Arc<Options>>,
    /// If not, it reads no file or variable, and nothing need look for those.
    pub(super) has_needs: bool,
}

/// How IR text and bytecode are read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The nodes that the module may call.
    pub registry: Registry,
    /// The sizes past which it is refused.
    pub limits: Limits,
    /// Whether to pass over optional parts of bytecode that this release does not know.
    pub compatibility: bool,
}

/// The forms that a program is stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// The language.
    Source,
    /// IR text.
    Text,
    /// Bytecode.
    Bytecode,
}

impl Form {
    /// Tells the form from the first bytes.
    pub fn of(contents: &[u8]) -> Self {
        match contents.utf8_chunks().next() {
            _ if contents.first() == bytecode::MAGIC.first() => Self::Bytecode,
            Some(chunk) if text::is_ir_text(chunk.valid()) => Self::Text,
            _ => Self::Source,
        }
    }
}

type Upgrade<'a> = &'a dyn Fn(u32, &mut Unit);

impl Module {
    pub(crate) fn verified(unit: Unit, registry: &Registry, limits: &Limits) -> Result<Self, BuildError> {
        Self::verified_with(unit, registry, limits, |_, diagnostic| diagnostic)
    }

    /// `locate` gives a fault its place in the stored form.
    fn verified_with(
        unit: Unit,
        registry: &Registry,
        limits: &Limits,
        locate: impl Fn(Place, Diagnostic) -> Diagnostic,
    ) -> Result<Self, BuildError> {
        let Findings { faults, has_needs } = verify(&unit, registry, limits);
        if faults.is_empty() {
            return Ok(Self { unit: Arc::new(unit), registry: registry.clone(), applied: None, has_needs });
        }
        Err(BuildError { diagnostics: faults.into_iter().map(|(place, fault)| locate(place, fault)).collect() })
    }

    /// Gives the version of the text too. `upgrade` sees it and the unit before the verifier does.
    pub(crate) fn read_text(text: &str, options: &LoadOptions, upgrade: Upgrade) -> Result<(u32, Self), BuildError> {
        let parsed =
            text::parse(text, &options.limits).map_err(BuildError::from).and_then(|(version, mut unit, places)| {
                upgrade(version, &mut unit);
                let module = Self::verified_with(unit, &options.registry, &options.limits, |place, fault| {
                    fault.at(places.iter().find(|(known, _)| *known == place).map(|&(_, position)| position))
                });
                Ok((version, module?))
            });
        parsed.map_err(|mut error| {
            sorting::sort_by_key(&mut error.diagnostics, |diagnostic| diagnostic.position);
            error.located(&"<ir>".into(), Some(text))
        })
    }

    /// As `read_text`.
    pub(crate) fn read_bytecode(
        bytes: &[u8],
        options: &LoadOptions,
        upgrade: Upgrade,
    ) -> Result<(u32, Self), BuildError> {
        let LoadOptions { registry, limits, compatibility } = options;
        let (version, mut unit, offsets) =
            bytecode::read(bytes, registry, limits, *compatibility).map_err(|fault| *fault)?;
        upgrade(version, &mut unit);
        let module = Self::verified_with(unit, registry, limits, |place, fault| {
            let offset = offsets.get(place.function).copied().unwrap_or(0) as u64;
            Diagnostic { offset: Some(offset), ..fault.at(None) }
        });
        Ok((version, module?))
    }

    /// One of its formulas, tables or folded functions, as a module of its own.
    pub(crate) fn of_formula(&self, formula: u32) -> Self {
        Self { unit: Arc::new(self.unit.of_formula(formula)), applied: None, ..self.clone() }
    }

    /// Leaves each function only its interface. The result breaks the rules, so no host may be given it.
    pub(crate) fn without_operations(mut self) -> Self {
        for function in &mut self.unit_mut().functions {
            function.body = Default::default();
        }
        self
    }

    /// The module as IR text.
    ///
    /// # Errors
    /// If it holds a value that is not plain data, such as a host's extension value.
    pub fn to_text(&self) -> Result<String, BuildError> {
        text::print(&self.unit).map_err(|fault| self.error(vec![fault]))
    }

    /// The module as bytecode. The same module gives the same bytes on every machine.
    ///
    /// # Errors
    /// As for [`Module::to_text`].
    pub fn to_bytecode(&self) -> Result<Vec<u8>, BuildError> {
        bytecode::write(&self.unit).map_err(|fault| self.error(vec![fault]))
    }

    /// Checks, without setting up any node, that the module is legal on a target.
    ///
    /// # Errors
    /// One diagnostic for each offending operation, with its place in the source.
    pub fn check_target(&self, target: &Target) -> Result<(), BuildError> {
        let offences = legality::offences(&self.unit, &self.registry, target);
        if offences.is_empty() { Ok(()) } else { Err(self.error(offences)) }
    }

    /// The name of the program in failures and diagnostics: usually its source file.
    pub fn label(&self) -> &str {
        &self.unit.label
    }

    /// The log of its lowering.
    pub fn log(&self) -> &[Event] {
        &self.unit.log
    }

    pub(crate) fn unit(&self) -> &Unit {
        &self.unit
    }

    /// For changes that keep every rule.
    pub(super) fn unit_mut(&mut self) -> &mut Unit {
        Arc::make_mut(&mut self.unit)
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.registry
    }

    fn error(&self, diagnostics: Vec<Diagnostic>) -> BuildError {
        BuildError { diagnostics }.located(&self.unit.label, None)
    }
}
