//! The functions that pulls and rows run.

use rustc_hash::FxHashMap;

use super::translate::{Known, Preparation, Translator};
use crate::codegen::micro::{Builder, Class, Dialect, Function, Op};
use crate::plan::{Cone, Graph, Schedule};

/// A longer row is cut into several functions, so that the compiler's working memory stays in the cache.
pub(super) const MOST_STEPS_A_FUNCTION: usize = 4096;

/// Functions that are assembled and mapped together.
#[derive(Default)]
pub(crate) struct Unit {
    pub functions: Vec<Function>,
    pub preparation: Preparation,
}

/// Where a row's coordinates come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Coordinates {
    /// Each is the cycle.
    Cycle,
    /// Each is given by itself.
    Given,
}

/// What a selection's code may take for granted: with `present`, that nothing it reads from externs is `None`.
pub(super) fn assumptions(cone: &Cone, present: bool) -> FxHashMap<u32, Known> {
    cone.externs.iter().chain(&cone.settled).filter(|_| present).map(|&slot| (slot, Known::PRESENT)).collect()
}

pub(super) fn operands<'a>(graph: &'a Graph, steps: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    steps.iter().flat_map(|&step| graph.steps[step as usize].operands.iter().copied())
}

impl Unit {
    /// A function for each segment.
    pub fn segments(graph: &Graph, schedule: &Schedule, dialect: Dialect) -> Self {
        let (mut unit, mut known) = (Self::default(), FxHashMap::default());
        for segment in 0..schedule.segments.len() as u32 {
            let steps = schedule.steps(segment);
            let builder = Builder::new(dialect, steps.len());
            let mut translator =
                Translator::new(graph, &builder, &mut known, &mut unit.preparation, operands(graph, steps));
            steps.iter().for_each(|&step| translator.step(step, |slot| schedule.escapes[slot as usize]));
            unit.functions.push(builder.finish());
        }
        unit
    }

    /// The functions of a row, to be called in order, which leave the outputs in their slots. All but a very long row
    /// has one.
    pub fn row(graph: &Graph, cone: &Cone, coordinates: Coordinates, present: bool, dialect: Dialect) -> Self {
        let (mut unit, mut known) = (Self::default(), assumptions(cone, present));
        // Guards and taints are in registers, and so cannot pass from one function to the next.
        let most_steps = if cone.guards.is_some() { usize::MAX } else { MOST_STEPS_A_FUNCTION };
        let parts: Vec<_> = cone.steps.chunks(most_steps).chain(cone.steps.is_empty().then_some(&[][..])).collect();
        // For each slot, the last part that reads it. The host reads after them all.
        let mut last_read = vec![0; graph.sources.len()];
        for (part, steps) in (0..).zip(&parts).skip(1) {
            operands(graph, steps).for_each(|slot| last_read[slot as usize] = part);
        }
        cone.outputs.iter().for_each(|&slot| last_read[slot as usize] = u32::MAX);
        for (part, steps) in (0..).zip(parts) {
            let builder = Builder::new(dialect, steps.len());
            let mut translator =
                Translator::new(graph, &builder, &mut known, &mut unit.preparation, operands(graph, steps));
            translator.guards = cone.guards.as_ref();
            if part == 0 && coordinates == Coordinates::Cycle {
                let cycle = builder.value(Op::Argument, Class::Int, &[]);
                for slot in 0..graph.coordinates {
                    translator.define(slot, cycle);
                    translator.fill(slot);
                }
            }
            steps.iter().for_each(|&step| translator.step(step, |slot| last_read[slot as usize] > part));
            unit.functions.push(builder.finish());
        }
        unit
    }
}
