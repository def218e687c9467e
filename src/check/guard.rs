//! What the conditions around a branch prove, so that `if a > b { a - b }` needs no check.

use super::checker::Checker;
use super::{TermId, TermKind};
use crate::value::Value;

/// The innermost conditions around a branch, each with whether it holds there. Few are kept, so that a long chain of
/// `else if` is checked in linear time.
#[derive(Clone, Copy, Default)]
pub(super) struct Guards([Option<(TermId, bool)>; 4]);

impl Guards {
    pub fn with(mut self, condition: TermId, holds: bool) -> Self {
        self.0.rotate_right(1);
        self.0[0] = Some((condition, holds));
        self
    }
}

/// `larger` is at least `smaller + gap`.
struct Order {
    larger: TermId,
    smaller: TermId,
    gap: u64,
}

impl Checker<'_> {
    /// Whether the guards prove that one `u64` is at least another.
    pub fn is_at_least(&self, larger: TermId, smaller: TermId) -> bool {
        let mut guards = self.context.guards.0.into_iter().flatten();
        guards.any(|(condition, holds)| {
            let Some(order) = self.order(condition, holds).filter(|order| order.larger == larger) else { return false };
            let least = self.program[order.smaller].carries.integers().map_or(0, |(least, _)| least);
            let most = self.program[smaller].carries.integers().map(|(_, most)| most);
            order.smaller == smaller || most.is_some_and(|most| most <= least.saturating_add(order.gap.into()))
        })
    }

    fn order(&self, condition: TermId, holds: bool) -> Option<Order> {
        let term = &self.program[condition];
        let (TermKind::Call { node, .. }, &[left, right]) = (&term.kind, term.operands) else { return None };
        let is_zero = matches!(self.program[right].kind, TermKind::Constant(Value::U64(0)));
        let (larger, smaller, gap) = match (node.name(), holds) {
            ("u64_gt", true) | ("u64_le", false) => (left, right, 1),
            ("u64_ge", true) | ("u64_lt", false) => (left, right, 0),
            ("u64_lt", true) | ("u64_ge", false) => (right, left, 1),
            ("u64_le", true) | ("u64_gt", false) => (right, left, 0),
            ("u64_ne", true) | ("u64_eq", false) if is_zero => (left, right, 1),
            _ => return None,
        };
        Some(Order { larger, smaller, gap })
    }
}
