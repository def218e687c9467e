//! Holds the bounds that nodes declare against the values of generated programs. A bound that is too tight would
//! drop a check that can fire.

use super::{Dialect, Workshop};
use crate::engine::Engine;
use crate::ir::{Function, OperationKind};
use crate::kernel::Compiler;
use crate::nodes::{Carries, Registry};
use crate::value::numeric::mix;

fn carried(function: &Function, registry: &Registry) -> Vec<Carries> {
    let mut carried = Vec::from_iter(function.types.iter().map(|&port| Carries::unknown(port)));
    for operation in &function.body.operations {
        let wires = Vec::from_iter(operation.operands.iter().map(|wire| carried[wire.index()]));
        let results = match &operation.kind {
            OperationKind::Constant(value) => {
                vec![Carries::literal_of(function.types[operation.results[0].index()], value.as_ref())]
            }
            OperationKind::Choose => vec![wires[1].join(wires[2])],
            OperationKind::Call { node, constants } => {
                let ports = Vec::from_iter(wires.iter().map(|wire| wire.port()));
                let (form, results) = registry.get(node).unwrap().check(&ports, constants).unwrap();
                let facts = |result| crate::nodes::Facts { wires: &wires, constants, result };
                results.iter().enumerate().map(|(result, &port)| form.carries(facts(result), port)).collect()
            }
            _ => continue,
        };
        for (wire, carries) in operation.results.iter().zip(results) {
            carried[wire.index()] = carries;
        }
    }
    carried
}

#[test]
fn every_value_lies_within_its_wire_s_bounds() {
    let programs = std::env::var("BOUNDED_PROGRAMS").map_or(300, |count| count.parse().unwrap());
    let (workshop, mut bounded) = (Workshop::new().unwrap(), 0);
    for seed in 0..programs {
        let case = workshop.case_from_seed(seed, Dialect::Full);
        let Ok(module) = workshop.lower(&case) else { continue };
        let compiler = Compiler::from_module(module.clone())
            .options(crate::options::Options { world: super::rehearsal::start(), ..workshop.options().clone() });
        let Ok(mut kernel) = compiler.compile_with(Engine::Interpreter) else { continue };
        let function = &module.unit().functions[0];
        let carried = carried(function, module.registry());
        for cycle in [0, 1, 2, 999, 1 << 63, u64::MAX, mix(seed), mix(!seed) >> (seed % 64)] {
            kernel.set_inputs(&[cycle; 4]);
            for output in &function.outputs {
                let (Ok(value), carries) = (kernel.pull(&output.name), carried[output.wire.index()]) else { continue };
                assert!(
                    carries.holds(value.as_ref()),
                    "`{}` is {value:?} at {cycle}, not {carries:?}\n{case}",
                    output.name
                );
                bounded += u64::from(carries != Carries::unknown(carries.port()));
            }
        }
    }
    assert!(bounded > 10 * programs, "only {bounded} values had bounds");
}
