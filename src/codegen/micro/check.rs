//! Checked mode: code that tests each bound that it would otherwise trust, so that a wrong one is an error and not a
//! write past a buffer.
//!
//! | What is trusted | Where it is tested |
//! |---|---|
//! | the range that the simplifier infers for a value, or is told | where the range is recorded |
//! | that an index is inside its table | before the lookup |
//! | that a sink has room, and that a block is copied from inside its buffer | before each append |
//! | that a text is no longer than its bound | once it is written, and where it is read |
//!
//! Scalar code leaves with [`Status::wrong_bound`]. A wide loop cannot leave, so it ORs each test into one value, which
//! it stores in a column. The tests bypass the simplifier, which would remove them all.

use super::bounds::Bounds;
use super::builder::Builder;
use super::function::{Id, RegClass, Stub};
use super::op::{IntOp, Op, Relation};
use crate::runtime::Status;

impl Builder {
    /// Tests that `a` and `b` do not stand in `wrong`.
    #[cold]
    fn forbid(&self, wrong: Relation, a: Id, b: Id) {
        let Some(violations) = self.gathered_violations.get() else {
            return self.leave_if(wrong, [a, b], Stub::new(Status::wrong_bound(self.origin.get())));
        };
        // A wide loop may swap `Above` for a signed comparison where the ranges allow, but leaves this one alone.
        let (wrong, a, b) = match wrong {
            Relation::Above => (Relation::BelowOrEqual, self.unshared(Op::Int(IntOp::Add), &[b, self.word(1)]), a),
            _ => (wrong, a, b),
        };
        let found = self.unshared(Op::Test(wrong), &[a, b]);
        self.gathered_violations.set(Some(self.unshared(Op::Int(IntOp::Or), &[violations, found])));
    }

    /// In checked mode, tests that `value` is at most `greatest`, which is not the greatest word.
    #[inline]
    pub(super) fn check_at_most(&self, value: Id, greatest: Id) {
        if self.dialect.checked {
            self.forbid(Relation::Above, value, greatest);
        }
    }

    #[cold]
    pub(super) fn check_bounds(&self, value: Id, bounds: Bounds) {
        match bounds {
            _ if self.constant(value).is_some() => {}
            Bounds::Unknown | Bounds::AtMost(u64::MAX) => {}
            Bounds::AtMost(greatest) => self.check_at_most(value, self.word(greatest)),
            Bounds::Between(low, high) => {
                self.forbid(Relation::FloatNotEqual, value, value);
                self.forbid(Relation::FloatLess, value, self.float_constant(low));
                self.forbid(Relation::FloatLess, self.float_constant(high), value);
            }
        }
    }

    /// For a wide loop in checked mode: a word that is 0 unless some test so far has found a wrong bound.
    pub fn violations(&self) -> Id {
        self.gathered_violations.get().unwrap_or_else(|| self.word(0))
    }

    fn unshared(&self, op: Op, operands: &[Id]) -> Id {
        self.append(op, RegClass::Int, operands)
    }
}
