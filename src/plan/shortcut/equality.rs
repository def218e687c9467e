//! A text is compared with a short literal inline.

use smallvec::smallvec;

use crate::diagnostic::Diagnostic;
use crate::ir::Operation;
use crate::nodes::equality_body;
use crate::plan::graph::Appearance;
use crate::plan::set_up::{GraphBuilder, NewStep};
use crate::runtime::StepId;
use crate::value::PortType;

impl GraphBuilder<'_> {
    /// Replaces a step that tests whether it `is_equal` that its two texts are the same, unless a table has.
    pub(super) fn cut_equality(&mut self, call: &Operation, id: StepId, is_equal: bool) -> Result<(), Diagnostic> {
        let step = &self.steps[id];
        let (a, b) = (step.operands[0], step.operands[1]);
        let (text, literal) = if self.is_literal(a) { (b, a) } else { (a, b) };
        let is_open = step.appearance == Appearance::Written && self.is_literal(literal);
        let constant = self.slots[literal].as_str().filter(|_| is_open);
        let Some(body) = constant.and_then(|constant| equality_body(constant, is_equal)) else { return Ok(()) };
        let truth = self.add_hidden(call, NewStep::pure(&step.label.node, smallvec![text], body), PortType::U64)?;
        self.replace(id, truth);
        self.give(call, truth);
        Ok(())
    }
}
