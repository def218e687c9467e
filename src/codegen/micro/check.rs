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
//! The code leaves with [`Status::wrong_bound`]. The tests bypass the simplifier, which would remove them all. A sketch's
//! ranges are tested in its stages.

use super::bounds::Bounds;
use super::builder::Builder;
use super::function::{Id, Stub};
use super::op::Relation;
use crate::runtime::Status;

impl Builder {
    /// Tests that `a` and `b` do not stand in `wrong`.
    #[cold]
    fn forbid(&self, wrong: Relation, a: Id, b: Id) {
        self.leave_if(wrong, [a, b], Stub::new(Status::wrong_bound(self.origin.get())));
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
            _ if self.constant(value).is_some() || self.dialect.is_sketch => {}
            Bounds::Unknown | Bounds::AtMost(u64::MAX) => {}
            Bounds::AtMost(greatest) => self.check_at_most(value, self.word(greatest)),
            Bounds::Between(low, high) => {
                self.forbid(Relation::FloatNotEqual, value, value);
                self.forbid(Relation::FloatLess, value, self.float_constant(low));
                self.forbid(Relation::FloatLess, self.float_constant(high), value);
            }
        }
    }
}
