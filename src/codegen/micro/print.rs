//! Prints micro-ops for people. Constants stand where they are used, and what is not live is left out.

use std::fmt::Write;

use super::function::{Id, MicroFunction, RegClass};
use super::op::Op;
use crate::runtime::StepId;

impl MicroFunction {
    fn operand_text(&self, id: Id) -> String {
        let instruction = self.code[id.index()];
        match (instruction.op, instruction.class) {
            (Op::Constant(bits), RegClass::Float) => format!("{:?}", f64::from_bits(bits)),
            (Op::Constant(word @ ..0x1_0000), _) => word.to_string(),
            (Op::Constant(word), _) => format!("{word:#x}"),
            _ => format!("v{}", id.0),
        }
    }

    /// One instruction, such as `v7: int = add v3, 1`.
    pub fn instruction_text(&self, id: Id) -> String {
        let instruction = &self.code[id.index()];
        let result = match instruction.class {
            RegClass::Effect => String::new(),
            class => format!("v{}: {} = ", id.0, format!("{class:?}").to_lowercase()),
        };
        let operands: Vec<_> = instruction.operands().iter().map(|&operand| self.operand_text(operand)).collect();
        format!("{result}{} {}", instruction.op, operands.join(", ")).trim_end().into()
    }

    /// The whole function, with each run of instructions under the heading of its step.
    pub fn text(&self, heading: impl Fn(Option<StepId>) -> String) -> String {
        let (mut text, mut depth, mut shown) = (String::new(), 1, None);
        for ((id, instruction), is_live) in (0..).map(Id).zip(&self.code).zip(self.live()) {
            if !is_live || matches!(instruction.op, Op::Constant(_)) {
                continue;
            }
            if matches!(instruction.op, Op::Otherwise | Op::EndWhen | Op::RepeatIf(_) | Op::NextRow { .. }) {
                depth -= 1;
            }
            let (origin, indent) = (self.origin(id), "  ".repeat(depth));
            if shown.replace(origin) != Some(origin) {
                _ = writeln!(text, "{indent}; {}", heading(origin));
            }
            _ = writeln!(text, "{indent}{}", self.instruction_text(id));
            if matches!(instruction.op, Op::When { .. } | Op::Otherwise | Op::Loop | Op::RowLoop { .. }) {
                depth += 1;
            }
        }
        text
    }
}
