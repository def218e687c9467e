//! Decides which steps of a batch run in its wide loop. Each is tried by itself, to see what it expands to.

use rustc_hash::FxHashSet;

use super::plan::NotWide;
use crate::codegen::micro::{Builder, Dialect, Op, PassShape};
use crate::engine::native::translate::{Knowledge, Translator};
use crate::engine::native::translation::Variant;
use crate::plan::{Cone, Graph, Life};
use crate::runtime::{SlotId, StepId};

pub(super) struct Stages<'a> {
    graph: &'a Graph,
    variant: Variant,
    pub wide_steps: Vec<StepId>,
    pub row_steps: Vec<(StepId, NotWide)>,
    /// What the wide steps write.
    pub wide_slots: FxHashSet<SlotId>,
}

impl<'a> Stages<'a> {
    pub fn new(graph: &'a Graph, cone: &Cone, variant: Variant, shape: PassShape, dialect: Dialect) -> Self {
        let mut stages =
            Self { graph, variant, wide_steps: vec![], row_steps: vec![], wide_slots: FxHashSet::default() };
        for &step in &cone.steps {
            match stages.try_wide(step, shape, Dialect { checked: false, ..dialect }) {
                Ok(()) => {
                    stages.wide_steps.push(step);
                    stages.wide_slots.extend(graph.steps[step].results.iter());
                }
                Err(why) => stages.row_steps.push((step, why)),
            }
        }
        stages
    }

    /// Whether a slot is a number that is never `None` and that no step of the row writes.
    pub fn is_given_word(&self, slot: SlotId) -> bool {
        let is_present = match self.graph.lives[slot] {
            Life::Constant => !self.graph.start[slot].none,
            Life::Extern => self.variant.all_present,
            Life::Row | Life::Volatile => self.graph.is_coordinate(slot),
        };
        is_present && self.graph.port(slot).is_word()
    }

    /// Whether the wide loop has a slot's value.
    pub fn is_wide(&self, slot: SlotId) -> bool {
        self.wide_slots.contains(&slot) || self.is_given_word(slot)
    }

    fn try_wide(&self, id: StepId, shape: PassShape, dialect: Dialect) -> Result<(), NotWide> {
        let step = &self.graph.steps[id];
        if !step.is_inline() {
            return Err(NotWide::Called);
        }
        if let Some(port) = step.results.iter().map(|slot| self.graph.port(slot)).find(|port| !port.is_word()) {
            return Err(NotWide::Gives(port));
        }
        if let Some(&slot) = step.operands.iter().find(|&&slot| !self.is_wide(slot)) {
            return Err(NotWide::Reads(slot));
        }
        let (builder, mut knowledge) = (Builder::new(dialect, 1), Knowledge::present(step.operands.iter().copied()));
        let mut translator = Translator::new(self.graph, &builder, &mut knowledge, std::iter::empty());
        translator.step(id, |_| false);
        let result = translator.read(step.results.start);
        if !translator.is_never_none(&result) {
            return Err(NotWide::MayBeNone);
        }
        match builder.finish().code.iter().find(|instruction| !shape.supports(instruction)).map(|found| found.op) {
            Some(Op::FailIf(..)) => Err(NotWide::MayFail),
            Some(op) => Err(NotWide::Needs(op.definition().name)),
            None => Ok(()),
        }
    }

    /// Moves every step to the row loop.
    pub fn give_up_lanes(&mut self, cone: &Cone) {
        let mut others = std::mem::take(&mut self.row_steps).into_iter().peekable();
        let with_reason = |&step| others.next_if(|&(other, _)| other == step).unwrap_or((step, NotWide::NoVectors));
        self.row_steps = cone.steps.iter().map(with_reason).collect();
        self.wide_steps.clear();
        self.wide_slots.clear();
    }
}
