//! The code of a row: exactly the steps that a selection needs, with values kept in registers from one to the next.

use super::translate::{Knowledge, Translator, reads_of};
use super::translation::{Coordinates, Purpose, Translation, Variant};
use crate::codegen::micro::{Builder, Dialect, Op, RegClass};
use crate::nodes::Purity;
use crate::plan::{Cone, Graph, Schedule, Step};
use crate::runtime::Per;

/// A longer row is cut into several functions, so that the compiler's working memory stays in the cache.
pub(super) const MOST_STEPS_A_FUNCTION: usize = 4096;

/// The functions of a row, to be called in order, which leave the outputs in their slots. All but a very long row has
/// one. `watched` are the places of the cells that it needs.
pub(in crate::engine) fn translate(
    graph: &Graph,
    cone: &Cone,
    watched: &[u32],
    variant: Variant,
    dialect: Dialect,
) -> Translation {
    // Guards and taints are in registers, and so cannot pass from one function to the next.
    let parts: Vec<_> = match cone.guards.is_some() || cone.steps.len() <= MOST_STEPS_A_FUNCTION {
        true => vec![&cone.steps[..]],
        false => cone.steps.chunks(MOST_STEPS_A_FUNCTION).collect(),
    };
    // For each slot, the last part that reads it. The host reads after them all.
    let mut last_read = Per::like(&graph.lives, 0);
    for (part, steps) in (0..).zip(&parts).skip(1) {
        for slot in reads_of(graph, steps) {
            last_read[slot] = part;
        }
    }
    for &slot in &cone.outputs {
        last_read[slot] = u32::MAX;
    }

    let (mut translation, mut knowledge) = (Translation::default(), Knowledge::of(cone, variant));
    for (part, steps) in (0..).zip(parts) {
        let builder = Builder::new(dialect, steps.len());
        let mut translator = Translator::new(graph, &builder, &mut knowledge, reads_of(graph, steps));
        translator.guards = cone.guards.as_deref();
        if part == 0 && variant.coordinates == Coordinates::Cycle {
            let cycle = builder.value(Op::Argument(0), RegClass::Int, &[]);
            translator.watch(watched);
            for coordinate in graph.coordinates.iter() {
                translator.define(coordinate.slot(), cycle);
                translator.fill(coordinate.slot());
            }
            for ordinal in &cone.varying {
                translator.define(ordinal.slot(), translator.ordinal_at(cycle));
                translator.fill(ordinal.slot());
            }
        }
        for &step in steps {
            translator.step(step, &|slot| last_read[slot] > part);
        }
        translation.push(Purpose::Row, builder.finish());
    }
    Translation { preparation: knowledge.preparation, ..translation }
}

/// One function that leaves in their slots all the values that a cone settles, whatever the externs hold. There is none
/// unless their steps are few and cheap, since it runs them all after any write.
pub(in crate::engine) fn translate_settled(schedule: &Schedule, cone: &Cone, dialect: Dialect) -> Option<Translation> {
    const MOST_STEPS: usize = 256;
    let graph = &**schedule.graph();
    let is_cheap = |step: &Step| {
        step.purity == Purity::Pure
            && !step.is_branched_over()
            && step.results.iter().all(|slot| graph.port(slot).is_word())
    };
    let upstream = cone.upstream(graph);
    if !(1..=MOST_STEPS).contains(&upstream.steps.len())
        || !upstream.steps.iter().all(|&step| is_cheap(&graph.steps[step]))
    {
        return None;
    }
    let settling = Cone::new(schedule, cone.settled.clone(), upstream.inputs);
    let variant = Variant { coordinates: Coordinates::Given, all_present: false };
    (settling.obstacle.is_none() && settling.settled.is_empty())
        .then(|| translate(graph, &settling, &[], variant, dialect))
}
