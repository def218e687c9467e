//! A batch's plan, with the code that was emitted for it.

use std::sync::Arc;

use super::plan::{BatchPlan, Delivery};
use super::translate::translate;
use crate::engine::native::executable::Executable;
use crate::engine::native::generator::Generator;
use crate::engine::native::translation::Variant;
use crate::plan::{Cone, Graph};

pub(in crate::engine) struct Batch {
    pub(super) plan: BatchPlan,
    pub(super) code: Executable,
}

impl Batch {
    /// Gives nothing if the batch has no loops of its own, as `explain` says, or if the system refuses memory.
    pub fn emit(
        graph: &Arc<Graph>,
        cone: &Cone,
        delivery: Delivery,
        variant: Variant,
        generator: &Generator,
    ) -> Option<Self> {
        let (translation, plan) =
            translate(graph, cone, delivery, variant, generator.backend(), generator.dialect()).ok()?;
        Some(Self { plan, code: generator.emit(graph, translation)? })
    }
}
