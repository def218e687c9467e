//! Finds everything in a unit that a target forbids.

use super::{InputKind, OperationKind, Unit};
use crate::diagnostic::{Code, Diagnostic};
use crate::nodes::{Need, Registry};
use crate::options::Target;
use crate::sorting;

pub(super) fn offences(unit: &Unit, registry: &Registry, target: &Target) -> Vec<Diagnostic> {
    let of_node = |name: &str| target.admit(registry.get(name)?).err();
    let of_need =
        |need, what: &str| Some(Diagnostic::new(Code::Forbidden, format!("{what} {}", target.forbids(need)?)));
    let mut offences = Vec::new();
    if let Some(table) = unit.tables.first()
        && let Some(why) = target.lacks("tables")
    {
        offences.push(Diagnostic::new(Code::Unavailable, format!("the table `{}` {why}", table.name)));
    }
    for function in &unit.functions {
        for input in function.inputs.iter().filter(|input| input.kind == InputKind::Shared) {
            let port = function.types[input.wire.index()];
            if port.is_word() {
                continue;
            }
            let offence = of_need(Need::Blocking, &format!("reading the shared {port} `{}`", input.name));
            offences.extend(offence.map(|offence| offence.at(input.position)));
        }
        for operation in function.body.all_operations() {
            let found = match &operation.kind {
                OperationKind::Call { node, .. } => of_node(node),
                OperationKind::For(projection) if !projection.reads.is_empty() => {
                    of_need(Need::Allocation, "a `@for` over a wire")
                }
                _ => continue,
            };
            offences.extend(found.into_iter().map(|offence| offence.at(operation.position)));
        }
    }
    sorting::sort_by_key(&mut offences, |offence| offence.position);
    offences
}
