//! The files and variables that a module names, the gate that they pass before any node is set up, and the wires that
//! may hold a variable's value.

use std::path::PathBuf;

use super::flow::Flow;
use super::{Module, Name, Operation, OperationKind, Wire};
use crate::access::real_path;
use crate::diagnostic::{BuildError, Code, Cost, Diagnostic, Limits};
use crate::map::Map;
use crate::nodes::{Need, Outside, TEMPORARY_FOLDER};
use crate::value::Value;

/// A call of a node that reads a variable, or reads or writes a file.
pub(crate) struct OutsideCall<'a> {
    function: usize,
    operation: &'a Operation,
    pub need: Need,
    pub node: &'a str,
    pub constants: &'a [Value],
}

/// For each wire of a function that is computed from the environment, the call that messages show in place of its value.
pub(crate) type Secrets = Map<Wire, Name>;

impl<'a> OutsideCall<'a> {
    /// The file or variable.
    fn name(&self) -> &'a str {
        self.constants.first().and_then(|name| name.as_ref().as_str()).unwrap_or(TEMPORARY_FOLDER)
    }

    fn shown(&self) -> Name {
        match self.constants {
            [] => format!("{}()", self.node).into(),
            _ => format!("{}({:?})", self.node, self.name()).into(),
        }
    }
}

/// The regular files that the calls so far use, each with the first such call.
type Claims<'a> = Map<PathBuf, &'a OutsideCall<'a>>;

fn admit<'a>(call: &'a OutsideCall<'a>, outside: &Outside, claims: &mut Claims<'a>) -> Result<(), Diagnostic> {
    let access = &outside.access;
    let path = match call.need {
        Need::Environment => return access.admit_variable(call.name()),
        Need::Writing => access.file_to_write(call.name())?,
        _ => access.file_to_read(call.name())?,
    };
    #[cfg(feature = "data-files")]
    outside.data_files.announce(&path, call.node, call.constants);
    let Some(real) = real_path(&path).filter(|real| real.is_file() || !real.exists()) else { return Ok(()) };
    match claims.insert(real, call) {
        Some(other) if other.need == Need::Writing || call.need == Need::Writing => {
            let (name, binding) = (call.name(), &other.operation.binding);
            let message = format!("`{name}` is written, and `{}` in `{binding}` uses it too", other.node);
            Err(Diagnostic::new(Code::NodeSetUp, message).with_hint("give each call a file of its own"))
        }
        _ => Ok(()),
    }
}

impl Module {
    pub(crate) fn outside_calls(&self) -> Vec<OutsideCall<'_>> {
        let mut calls = Vec::new();
        if !self.has_needs {
            return calls;
        }
        for (index, function) in self.unit().functions.iter().enumerate() {
            for operation in function.body.all_operations() {
                let OperationKind::Call { node, constants } = &operation.kind else { continue };
                let needs = self.registry().get(node).map_or(&[][..], |node| &node.needs);
                let is_named = |need: &&Need| matches!(need, Need::Files | Need::Writing | Need::Environment);
                if let Some(&need) = needs.iter().find(is_named) {
                    calls.push(OutsideCall { function: index, operation, need, node, constants });
                }
            }
        }
        calls
    }

    /// The name of each file that it reads or writes, as it is spelt.
    #[doc(hidden)]
    pub fn file_names(&self) -> Vec<&str> {
        self.outside_calls().iter().filter(|call| call.need != Need::Environment).map(OutsideCall::name).collect()
    }

    /// The secrets of each function. It is empty if the module reads no variable.
    pub(crate) fn secrets(&self, calls: &[OutsideCall]) -> Vec<Secrets> {
        let readings = || calls.iter().filter(|call| call.need == Need::Environment);
        if readings().next().is_none() {
            return Vec::new();
        }
        let functions = &self.unit().functions;
        let mut starts = vec![Vec::new(); functions.len()];
        for call in readings() {
            starts[call.function].push((call.operation.results[0], call.shown()));
        }
        let mut all = Vec::new();
        // A body comes after the function that opens it.
        for (index, function) in functions.iter().enumerate() {
            let mut flow = Flow::downstream(function);
            for initializer in &function.initializers {
                flow.add(initializer.value, function.inputs[initializer.input as usize].wire);
            }
            let secrets = flow.spread(std::mem::take(&mut starts[index]));
            for traversal in &function.traversals {
                let of_elements = traversal.source_wires().find_map(|wire| secrets.get(&wire));
                let elements = std::iter::repeat_n(of_elements, traversal.comprehension.elements().len());
                let passed = elements.chain(traversal.cascaded.iter().map(|wire| secrets.get(wire)));
                for (input, secret) in functions[traversal.body as usize].inputs[1..].iter().zip(passed) {
                    starts[traversal.body as usize].extend(secret.map(|secret| (input.wire, secret.clone())));
                }
            }
            all.push(secrets);
        }
        all
    }
}

impl super::Traversal {
    /// The wires that decide its tuples.
    pub(super) fn source_wires(&self) -> impl Iterator<Item = Wire> {
        self.reads.iter().map(|&(_, wire)| wire)
    }
}

/// Refuses each call that reaches what is not granted, or that writes a file which another call uses. The readers
/// of each data file are announced, so that it is parsed once.
pub(crate) fn check_grants(calls: &[OutsideCall], outside: &Outside, limits: &Limits) -> Result<(), BuildError> {
    let (mut claims, mut diagnostics) = (Claims::default(), Vec::new());
    for call in calls {
        // Finding a file takes a system call for each part of its path.
        if let Err(budget) = outside.purse.spend(Cost::of_work(100_000.0)) {
            let part = format_args!("the program, as far as `{}` in `{}`,", call.node, call.operation.binding);
            return Err(budget.refusal(part, limits).at(call.operation.position).into());
        }
        if let Err(refusal) = admit(call, outside, &mut claims) {
            let message = format!("`{}` in `{}`: {}", call.node, call.operation.binding, refusal.message);
            diagnostics.push(Diagnostic { message, ..refusal }.at(call.operation.position));
        }
    }
    if diagnostics.is_empty() { Ok(()) } else { Err(BuildError { diagnostics }) }
}
