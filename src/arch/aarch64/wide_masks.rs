//! Templates for two rows that compare, combine what comparisons give, and choose by it. A mask has all ones in a lane.

use dynasmrt::DynasmApi;

use super::condition::Condition;
use super::encoder::Encoder;
use crate::codegen::micro::{Logic, Relation};
use crate::codegen::{Operand, Reg};

impl Encoder {
    /// A mask, which is `spare` unless the relation reads one; and whether it is set where the relation holds or in the
    /// other lanes.
    fn wide_condition(&mut self, relation: Relation, spare: u8, [a, b]: [Operand; 2]) -> (u8, bool) {
        use Relation::*;
        if relation.reads_mask() {
            return (a.number(), relation == Set);
        }
        let (mask, a, b) = (spare, a.number(), b.number());
        match relation {
            Equal | NotEqual => a64!(self; cmeq V(mask).D2, V(a).D2, V(b).D2),
            AnyBit | NoBit => a64!(self; cmtst V(mask).D2, V(a).D2, V(b).D2),
            Below => a64!(self; cmhi V(mask).D2, V(b).D2, V(a).D2),
            BelowOrEqual => a64!(self; cmhs V(mask).D2, V(b).D2, V(a).D2),
            Above => a64!(self; cmhi V(mask).D2, V(a).D2, V(b).D2),
            AboveOrEqual => a64!(self; cmhs V(mask).D2, V(a).D2, V(b).D2),
            SignedLess => a64!(self; cmgt V(mask).D2, V(b).D2, V(a).D2),
            SignedLessOrEqual => a64!(self; cmge V(mask).D2, V(b).D2, V(a).D2),
            SignedGreater => a64!(self; cmgt V(mask).D2, V(a).D2, V(b).D2),
            SignedGreaterOrEqual => a64!(self; cmge V(mask).D2, V(a).D2, V(b).D2),
            FloatEqual | FloatNotEqual => a64!(self; fcmeq V(mask).D2, V(a).D2, V(b).D2),
            FloatLess | FloatNotLess => a64!(self; fcmgt V(mask).D2, V(b).D2, V(a).D2),
            FloatLessOrEqual | FloatNotLessOrEqual => a64!(self; fcmge V(mask).D2, V(b).D2, V(a).D2),
            Set | Clear => unreachable!("it compares nothing"),
        }
        (mask, !matches!(relation, NotEqual | NoBit | FloatNotEqual | FloatNotLess | FloatNotLessOrEqual))
    }

    /// Gives the register of a mask that is set where the relation holds: `to`, unless it reads such a one.
    fn holding(&mut self, relation: Relation, to: u8, operands: [Operand; 2]) -> u8 {
        let (mask, holds) = self.wide_condition(relation, to, operands);
        if holds {
            return mask;
        }
        a64!(self; not V(to).B16, V(mask).B16);
        to
    }

    pub(super) fn wide_mask(&mut self, relation: Relation, to: u8, operands: [Operand; 2]) {
        self.holding(relation, to, operands);
    }

    pub(super) fn wide_test(&mut self, relation: Relation, to: u8, operands: [Operand; 2]) {
        let mask = self.holding(relation, to, operands);
        a64!(self; ushr V(to).D2, V(mask).D2, 63);
    }

    pub(super) fn wide_combine(&mut self, logic: Logic, to: u8, a: u8, b: u8) {
        match logic {
            Logic::And => a64!(self; and V(to).B16, V(a).B16, V(b).B16),
            Logic::Or => a64!(self; orr V(to).B16, V(a).B16, V(b).B16),
            Logic::NotAnd => a64!(self; bic V(to).B16, V(b).B16, V(a).B16),
        }
    }

    pub(super) fn wide_select(&mut self, relation: Relation, to: u8, [a, b, yes, no]: [Operand; 4]) {
        let is_arm = |arm: Operand| matches!(arm, Operand::Reg(register) if register.number() == to);
        let (mask, holds) = self.wide_condition(relation, if is_arm(yes) || is_arm(no) { 31 } else { to }, [a, b]);
        match if holds { (yes, no) } else { (no, yes) } {
            // The one constant that it takes is 0.
            (Operand::Constant(_), Operand::Constant(_)) => a64!(self; eor V(to).B16, V(mask).B16, V(mask).B16),
            (set, Operand::Constant(_)) => self.wide_combine(Logic::And, to, mask, set.number()),
            (Operand::Constant(_), clear) => self.wide_combine(Logic::NotAnd, to, mask, clear.number()),
            (set, clear) if is_arm(clear) => a64!(self; bit V(to).B16, V(set.number()).B16, V(mask).B16),
            (set, clear) if is_arm(set) => a64!(self; bif V(to).B16, V(clear.number()).B16, V(mask).B16),
            (set, clear) => {
                self.load_float(to, Operand::Reg(Reg(mask)));
                a64!(self; bsl V(to).B16, V(set.number()).B16, V(clear.number()).B16);
            }
        }
    }

    /// Sets the flags, and gives what they say if the relation holds in either lane.
    pub(super) fn compare_any(&mut self, relation: Relation, operands: [Operand; 2]) -> Condition {
        let (mask, holds) = self.wide_condition(relation, 31, operands);
        a64!(self
            ; xtn v31.S2, V(mask).D2
            ; fmov x16, d31
        );
        if holds {
            a64!(self; cmp x16, 0);
        } else {
            a64!(self; cmn x16, 1);
        }
        Condition::NotEqual
    }
}
