//! Applies the options of lowering to a module that is already lowered, or refuses them.

use std::sync::Arc;

use super::{InputKind, Module, OperationKind, Origin, Unit};
use crate::diagnostic::{BuildError, Code, Diagnostic, EventKind, Limits};
use crate::nodes::KEY_NODE;
use crate::options::{Options, assigned_value};
use crate::value::{PortType, Type};

impl Module {
    /// The module as [`Compiler::from_module`](crate::Compiler::from_module) builds it under these options, but for
    /// its label.
    ///
    /// # Errors
    /// If a name is unknown, a value does not fit, a denied warning is in the log, a limit is passed, or an option asks
    /// for what only lowering can do.
    pub fn adjusted(self, options: &Options) -> Result<Self, BuildError> {
        let refuse = |diagnostics| Err(BuildError { diagnostics }.located(&self.unit().label, None));
        let mut faults = self.unmet(options);
        if !faults.is_empty() {
            return refuse(faults);
        }
        let is_assigned = self.applied.as_ref().is_some_and(|applied| applied.assignments == options.assignments);
        let assignments = if is_assigned { &[] } else { &options.assignments[..] };
        let is_pruned = options.required_outputs.is_empty()
            || self.applied.as_ref().is_some_and(|applied| applied.required_outputs == options.required_outputs);
        if assignments.is_empty() && is_pruned && options.seed.is_none() && options.limits == Limits::default() {
            return Ok(self);
        }
        let mut unit = self.unit().clone();
        for (index, (name, text)) in assignments.iter().enumerate() {
            if assignments[index + 1..].iter().all(|(later, _)| later != name) {
                faults.extend(assign(&mut unit, name, text).err());
            }
        }
        if let Some(seed) = options.seed {
            reseed(&mut unit, seed);
        }
        faults.extend(keep_outputs(&mut unit, &options.required_outputs).err());
        if !faults.is_empty() {
            return refuse(faults);
        }
        match Self::verified(unit, self.registry(), &options.limits) {
            Ok(module) => Ok(module.shaped_by(options)),
            Err(error) => refuse(error.diagnostics),
        }
    }

    /// Notes the options that it was lowered or adjusted under, so that a later build may be given the same ones.
    pub(crate) fn shaped_by(mut self, options: &Options) -> Self {
        let has_syntax = options.tile_delimiters.is_some() || options.tile_sigil.is_some();
        if has_syntax || !options.assignments.is_empty() || !options.required_outputs.is_empty() {
            self.applied = Some(Arc::new(options.clone()));
        }
        self
    }

    fn unmet(&self, options: &Options) -> Vec<Diagnostic> {
        let warnings = self.log().iter().filter(|event| options.deny_warnings && event.kind == EventKind::Warning);
        let mut faults: Vec<_> =
            warnings.map(|event| Diagnostic::new(Code::Warning, &event.message).at(event.position)).collect();
        if options.strict && !self.unit().strict {
            faults.push(Diagnostic::new(Code::Strict, "expected a module from a strict build, found one that is not"));
        }
        let has_syntax = |applied: &Arc<Options>| {
            (&applied.tile_delimiters, &applied.tile_sigil) == (&options.tile_delimiters, &options.tile_sigil)
        };
        if (options.tile_delimiters.is_some() || options.tile_sigil.is_some()) && !self.applied.iter().any(has_syntax) {
            let message = "expected source for `tile_delimiters` and `tile_sigil` to act on, found a module";
            let hint = Some("give them to the build that lowers the source, and not to this one".into());
            faults.push(Diagnostic { hint, ..Diagnostic::new(Code::Misplaced, message) });
        }
        faults
    }
}

fn assign(unit: &mut Unit, name: &str, text: &str) -> Result<(), Diagnostic> {
    // A body's leading inputs are written by its traversal, and all those of a formula by its comprehension.
    let mut first_own: Vec<_> = unit.functions.iter().map(|function| function.inputs.len()).collect();
    first_own[0] = 0;
    for traversal in unit.functions.iter().flat_map(|function| &function.traversals) {
        first_own[traversal.body as usize] = 1 + traversal.comprehension.elements().len() + traversal.cascaded.len();
    }
    let mut is_declared = false;
    for (function, first_own) in unit.functions.iter_mut().zip(first_own) {
        let inputs = &mut function.inputs[first_own..];
        let coordinates = inputs.iter().take_while(|input| input.kind == InputKind::Coordinate).count();
        let is_assignable = |kind| matches!(kind, InputKind::Coordinate | InputKind::Extern);
        let Some(index) = inputs.iter().position(|input| &*input.name == name && is_assignable(input.kind)) else {
            continue;
        };
        let shown = function.outputs.iter().find(|output| &*output.name == name && output.origin == Origin::Input);
        let port = function.types[inputs[index].wire.index()];
        let declared =
            Type { port, logical: shown.and_then(|output| output.logical).filter(|_| port == PortType::I64) };
        let unfit = || {
            Diagnostic::new(
                Code::Default,
                format!("expected a value of type {declared} to assign to `{name}`, found {text:?}"),
            )
        };
        inputs[index].default = assigned_value(text, declared).ok_or_else(unfit)?;
        inputs[index].kind = InputKind::Extern;
        if index < coordinates {
            inputs[index..coordinates].rotate_left(1);
        }
        is_declared = true;
    }
    let unknown = || Diagnostic {
        hint: Some("a `param` is fixed when its source is lowered".into()),
        ..Diagnostic::new(Code::Default, format!("expected an extern or an input to assign to, found `{name}`"))
    };
    is_declared.then_some(()).ok_or_else(unknown)
}

fn reseed(unit: &mut Unit, seed: u64) {
    for function in &mut unit.functions {
        function.body.edit_operations(|operation| {
            if let OperationKind::Call { node, constants } = &mut operation.kind
                && &**node == KEY_NODE
                && let Some(first) = constants.first_mut()
            {
                *first = seed.into();
            }
        });
    }
}

fn keep_outputs(unit: &mut Unit, names: &[String]) -> Result<(), Diagnostic> {
    let outputs = &mut unit.functions[0].outputs;
    if let Some(name) = names.iter().find(|name| !outputs.iter().any(|output| *output.name == **name)) {
        return Err(Diagnostic::new(Code::UnknownName, format!("expected the name of an output, found `{name}`")));
    }
    outputs.retain(|output| {
        names.is_empty() || output.origin == Origin::Input || names.iter().any(|name| *output.name == *name)
    });
    Ok(())
}
