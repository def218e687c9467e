//! The code of a row: exactly the steps that a selection needs, with values kept in registers from one to the next.

use super::translate::{Knowledge, Translator, reads_of};
use super::translation::{Coordinates, Purpose, Translation, Variant};
use crate::codegen::micro::{Builder, Dialect, Op, RegClass};
use crate::plan::{Cone, Graph};
use crate::runtime::Per;

/// A longer row is cut into several functions, so that the compiler's working memory stays in the cache.
pub(super) const MOST_STEPS_A_FUNCTION: usize = 4096;

/// The functions of a row, to be called in order, which leave the outputs in their slots. All but a very long row has
/// one.
pub(in crate::engine) fn translate(graph: &Graph, cone: &Cone, variant: Variant, dialect: Dialect) -> Translation {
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
        translator.guards = cone.guards.as_ref();
        if part == 0 && variant.coordinates == Coordinates::Cycle {
            let cycle = builder.value(Op::Argument(0), RegClass::Int, &[]);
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
            translator.step(step, |slot| last_read[slot] > part);
        }
        translation.push(Purpose::Row, builder.finish());
    }
    Translation { preparation: knowledge.preparation, ..translation }
}
