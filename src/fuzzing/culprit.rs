//! Finds the step at which a difference starts.
//!
//! Fused code keeps no value of an inner step. So each step in turn is made an output, and the script is run again with
//! that output in place of those it named. Operands come before their readers, so the first to differ got right operands.

use std::fmt;

use super::compare::Comparison;
use super::{CompareError, Difference, HostCall};
use crate::diagnostic::Position;
use crate::ir::{Module, OperationKind, Origin, Output, Wire};
use crate::options::Options;

const PROBE: &str = "__probe";

/// The first step of a program that differs when it is read alone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Culprit {
    /// Its node, or `choose` or `tile`.
    pub node: String,
    /// The binding that it is part of.
    pub binding: String,
    /// Its place in the source.
    pub position: Option<Position>,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` in `{}`", self.node, self.binding)?;
        self.position.map_or(Ok(()), |position| write!(f, ", at {position}"))
    }
}

fn with_probe(module: &Module, function: usize, wire: Wire, options: &Options) -> Option<Module> {
    let mut unit = module.unit().clone();
    let outputs = &mut unit.functions[function].outputs;
    let statement = outputs.last().map_or(0, |last| last.statement);
    outputs.push(Output {
        name: PROBE.into(),
        wire,
        logical: None,
        origin: Origin::Binding,
        modifiers: Default::default(),
        statement,
    });
    Module::verified(unit, module.registry(), &options.limits).ok()
}

impl Difference {
    /// Finds the first step that differs, given what this difference was found with. It builds the program twice for each
    /// step that it tries. There is none if the build differed, or if only several outputs together show the difference.
    pub fn culprit(&self, module: &Module, options: &Options, calls: &[HostCall]) -> Option<Culprit> {
        let setup = self.setup.filter(|_| self.call.is_some())?;
        let probing = |call: &HostCall| match call {
            HostCall::Pull(_) => HostCall::Pull(vec![PROBE.into()]),
            HostCall::Function(inputs, _) => HostCall::Function(inputs.clone(), vec![format!("{PROBE}?")]),
            HostCall::Select(_) => HostCall::Select(vec![PROBE.into()]),
            other => other.clone(),
        };
        // These would show the program's own outputs.
        let calls: Vec<_> = calls.iter().filter(|call| **call != HostCall::Eval).map(probing).collect();
        let comparison = Comparison { options, calls: &calls, output: None, documents: &[] };
        for (index, function) in module.unit().functions.iter().enumerate() {
            let steps = function.body.operations.iter().filter(|step| !matches!(step.kind, OperationKind::Constant(_)));
            for step in steps {
                let mut probes = step.results.iter().filter_map(|&wire| with_probe(module, index, wire, options));
                if probes.any(|probe| matches!(comparison.run(&probe, &[setup]), Err(CompareError::Differs(_)))) {
                    let (node, binding) = (step.name().into(), step.binding.to_string());
                    return Some(Culprit { node, binding, position: step.position });
                }
            }
        }
        None
    }
}
