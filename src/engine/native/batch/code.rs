//! A batch's plan, with the code that was emitted for it.

use std::sync::Arc;

use super::plan::BatchPlan;
use super::sketch::Request;
use super::translate::translate;
use crate::engine::batch::Scratch;
use crate::engine::native::executable::Executable;
use crate::engine::native::generator::Generator;
use crate::plan::Graph;
use crate::runtime::Frame;

pub(in crate::engine) struct Batch {
    pub(super) plan: BatchPlan,
    pub(super) code: Executable,
}

impl Batch {
    /// Gives nothing if the batch has no loops of its own, as `explain` says, or if the system refuses memory.
    pub fn emit(graph: &Arc<Graph>, request: Request, generator: &Generator) -> Option<Self> {
        let (translation, plan) = translate(request, generator.backend(), generator.dialect()).ok()?;
        Some(Self { plan, code: generator.emit(graph, translation)? })
    }

    /// Gives a frame of its graph, and a scratch, the room that it needs.
    pub fn reserve(&self, frame: &mut Frame, scratch: &mut Scratch) {
        self.code.reserve(frame);
        self.reserve_columns(scratch);
    }

    #[inline]
    pub(super) fn reserve_columns(&self, scratch: &mut Scratch) {
        scratch.reserve(self.plan.chunk, self.plan.texts);
        if scratch.addresses.len() < self.plan.columns.len() {
            scratch.addresses.resize(self.plan.columns.len(), std::ptr::null_mut());
        }
    }
}
