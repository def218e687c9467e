//! Bytes that are only wanted as digits are spelt from the wires that they are made of.

use crate::diagnostic::Diagnostic;
use crate::ir::Operation;
use crate::nodes::Shape;
use crate::plan::graph::{Life, WrittenBy};
use crate::plan::set_up::{GraphBuilder, NewStep};
use crate::runtime::{SlotId, StepId};
use crate::value::PortType;

impl GraphBuilder<'_> {
    /// Replaces a step that encodes its one operand, if that cannot fail.
    pub(super) fn cut_encoder(&mut self, call: &Operation, id: StepId, encoder: &Shape) -> Result<(), Diagnostic> {
        let step = &self.steps[id];
        let Some(spelling) = self.spelling(step.operands[0], encoder).filter(|_| step.is_quiet()) else {
            return Ok(());
        };
        let text = self.add_hidden(call, NewStep { node: step.label.node.clone(), ..spelling }, PortType::Str)?;
        self.replace(id, text);
        self.give(call, text);
        Ok(())
    }

    /// A step that gives the digits of a slot's bytes without them, if there is one.
    pub(super) fn spelling(&self, bytes: SlotId, encoder: &Shape) -> Option<NewStep> {
        let WrittenBy::Step(maker) = self.written_by[bytes] else { return None };
        let maker = &self.steps[maker];
        let body = maker.site.body.shape.as_ref()?.encoded_by(encoder)?;
        let may_cut = self.setting.takes_shortcuts && !maker.is_volatile && maker.life != Life::Constant;
        may_cut.then(|| NewStep::pure(&maker.label.node, maker.operands.clone(), body))
    }
}
