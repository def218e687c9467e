//! The functions that pulls and rows run.

use rustc_hash::FxHashMap;

use super::translate::{Known, Preparation, Translator};
use crate::micro::{Builder, Class, Dialect, Function, Op};
use crate::plan::{Cone, Graph, Schedule};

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
            let (builder, steps) = (Builder::new(dialect), schedule.steps(segment));
            let mut translator =
                Translator::new(graph, &builder, &mut known, &mut unit.preparation, operands(graph, steps));
            steps.iter().for_each(|&step| translator.step(step, |slot| schedule.escapes[slot as usize]));
            unit.functions.push(builder.finish());
        }
        unit
    }

    /// One function for a whole row, which leaves the outputs in their slots.
    pub fn row(graph: &Graph, cone: &Cone, coordinates: Coordinates, present: bool, dialect: Dialect) -> Self {
        let (mut unit, mut known, builder) = (Self::default(), assumptions(cone, present), Builder::new(dialect));
        let mut translator =
            Translator::new(graph, &builder, &mut known, &mut unit.preparation, operands(graph, &cone.steps));
        if coordinates == Coordinates::Cycle {
            let cycle = builder.value(Op::Argument, Class::Int, &[]);
            for slot in 0..graph.coordinates {
                translator.define(slot, cycle);
                translator.fill(slot);
            }
        }
        let outputs: rustc_hash::FxHashSet<_> = cone.outputs.iter().collect();
        cone.steps.iter().for_each(|&step| translator.step(step, |slot| outputs.contains(&slot)));
        unit.functions.push(builder.finish());
        unit
    }
}
