//! Folds and rewrites each pure micro-op as it is built. Float arithmetic is never reordered or contracted.

use super::bounds::Bounds;
use super::definition::Sort;
use super::{Builder, FloatOp, Id, Instruction, IntOp, Op, RegClass, Relation, UnaryOp};

fn fold_int(op: IntOp, a: u64, b: u64) -> u64 {
    match op {
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::MulHigh => ((u128::from(a) * u128::from(b)) >> 64) as u64,
        IntOp::MulLow32 => u64::from(a as u32) * u64::from(b as u32),
        IntOp::MulLow16 | IntOp::MulHigh16 => {
            let half = if op == IntOp::MulHigh16 { 16 } else { 0 };
            let part = |at: u64| ((((a >> at) & 0xffff) * ((b >> at) & 0xffff)) >> half & 0xffff) << at;
            part(0) | part(16) | part(32) | part(48)
        }
        IntOp::Div => a.checked_div(b).unwrap_or(0),
        IntOp::Rem => a.checked_rem(b).unwrap_or(0),
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::Shl => a << (b % 64),
        IntOp::Shr => a >> (b % 64),
        IntOp::Sar => ((a as i64) >> (b % 64)) as u64,
        IntOp::RotateLeft => a.rotate_left(b as u32 % 64),
    }
}

/// The relation that holds of `b, a` when this one holds of `a, b`.
fn mirrored(relation: Relation) -> Relation {
    match relation {
        Relation::Below => Relation::Above,
        Relation::BelowOrEqual => Relation::AboveOrEqual,
        Relation::Above => Relation::Below,
        Relation::AboveOrEqual => Relation::BelowOrEqual,
        Relation::SignedLess => Relation::SignedGreater,
        Relation::SignedGreater => Relation::SignedLess,
        Relation::SignedLessOrEqual => Relation::SignedGreaterOrEqual,
        Relation::SignedGreaterOrEqual => Relation::SignedLessOrEqual,
        symmetric => symmetric,
    }
}

/// Whether `a < b`, or `a <= b`, holds of every pair or of none from two intervals.
fn ordered<T: PartialOrd>(a: (T, T), b: (T, T), or_equal: bool) -> Option<bool> {
    let holds = |a: &T, b: &T| if or_equal { a <= b } else { a < b };
    if holds(&a.1, &b.0) { Some(true) } else { (!holds(&a.0, &b.1)).then_some(false) }
}

extern "C" fn floor(x: f64, _: f64) -> f64 {
    x.floor()
}

extern "C" fn ceil(x: f64, _: f64) -> f64 {
    x.ceil()
}

extern "C" fn trunc(x: f64, _: f64) -> f64 {
    x.trunc()
}

impl Builder {
    /// A division or remainder by 0 gives 0.
    pub fn int_op(&self, op: IntOp, a: Id, b: Id) -> Id {
        match (self.constant(a), self.constant(b)) {
            (Some(a), Some(b)) => self.word(fold_int(op, a, b)),
            (Some(_), None) if op.commutes() => self.int_op(op, b, a),
            (_, Some(constant)) => self.with_constant(op, a, b, constant),
            _ if matches!(op, IntOp::Div | IntOp::Rem) && self.nonzero.get() != Some(b) && !self.dialect.is_sketch => {
                // x / 0 = 0, and x % 0 = x % 1
                let zero = self.test(Relation::Equal, b, self.word(0));
                let result = self.plain_int(op, a, self.int_op(IntOp::Or, b, zero));
                if op == IntOp::Div { self.select(zero, self.word(0), result) } else { result }
            }
            // x & x = x | x = x
            _ if a == b && matches!(op, IntOp::And | IntOp::Or) => a,
            _ if matches!(op, IntOp::And | IntOp::Or) && self.greatest(a) | self.greatest(b) == 1 => {
                self.combined(op, a, b).unwrap_or_else(|| self.plain_int(op, a, b))
            }
            _ => self.plain_int(op, a, b),
        }
    }

    pub(super) fn plain_int(&self, op: IntOp, a: Id, b: Id) -> Id {
        let bounds = Bounds::of_int(op, self.greatest(a), self.greatest(b), self.constant(b));
        match bounds.greatest() {
            0 => self.word(0),
            _ if self.dialect.is_sketch => self.push(Op::Int(op), RegClass::Int, &[a, b], bounds),
            _ if self.vectors.get().is_some() => {
                let wide =
                    self.wide_int(op, a, b).unwrap_or_else(|| self.push(Op::Int(op), RegClass::Int, &[a, b], bounds));
                if let (IntOp::Mul, Some(factor)) = (op, self.constant(b)) {
                    self.multiples.borrow_mut().insert(wide, (a, factor));
                }
                wide
            }
            _ => {
                if matches!(op, IntOp::Add | IntOp::Or | IntOp::Xor)
                    && self.constant(b).is_none()
                    && let Some(fused) = self.fused(op, a, b, bounds).or_else(|| self.fused(op, b, a, bounds))
                {
                    return fused;
                }
                self.push(Op::Int(op), RegClass::Int, &[a, b], bounds)
            }
        }
    }

    /// `a op b` as one micro-op with the shift or product that `b` is. That needs no register of its own, and on
    /// AArch64 no instruction.
    fn fused(&self, op: IntOp, a: Id, b: Id, bounds: Bounds) -> Option<Id> {
        match self.instruction(b) {
            _ if self.is_read(b) => None,
            Instruction { op: Op::Int(shift @ (IntOp::Shl | IntOp::Shr)), operands: [x, count, ..], .. } => {
                let (left, count) = (shift == IntOp::Shl, self.constant(count)? as u8);
                Some(self.push(Op::WithShifted { op, left, count }, RegClass::Int, &[a, x], bounds))
            }
            Instruction { op: Op::Int(IntOp::Mul), operands: [x, y, ..], .. } if op == IntOp::Add => {
                Some(self.push(Op::MulAdd, RegClass::Int, &[x, y, a], bounds))
            }
            _ => None,
        }
    }

    pub(super) fn int_with(&self, op: IntOp, a: Id, constant: u64) -> Id {
        self.int_op(op, a, self.word(constant))
    }

    fn with_constant(&self, op: IntOp, a: Id, b: Id, k: u64) -> Id {
        let greatest = self.greatest(a);
        match op {
            IntOp::Add | IntOp::Or | IntOp::Xor if k == 0 => a,
            // (x R y) ^ 1 = (x !R y)
            IntOp::Xor if k == 1 && matches!(self.instruction(a).op, Op::Test(_)) => {
                self.test(Relation::Equal, a, self.word(0))
            }
            // x | 1 = 1, where x is 0 or 1
            IntOp::Or if k == 1 && greatest <= 1 => b,
            // x - k = x + -k
            IntOp::Sub => self.int_with(IntOp::Add, a, k.wrapping_neg()),
            IntOp::Add => match self.instruction(a) {
                // (x + j) + k = x + (j + k)
                Instruction { op: Op::Int(IntOp::Add), operands: [x, j, ..], .. } if self.constant(j).is_some() => {
                    self.int_op(op, x, self.int_op(op, j, b))
                }
                _ => self.plain_int(op, a, b),
            },
            // x * 2^n = x << n
            IntOp::Mul if k.is_power_of_two() => self.int_with(IntOp::Shl, a, k.ilog2().into()),
            // x & k = x, where k covers every bit that x can have
            IntOp::And if k.trailing_ones() >= 64 - greatest.leading_zeros() => a,
            IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft => match k % 64 {
                0 => a,
                count => self.plain_int(op, a, self.word(count)),
            },
            IntOp::Div | IntOp::Rem => self.divide(op, a, k),
            _ => self.plain_int(op, a, b),
        }
    }

    pub fn float_op(&self, op: FloatOp, a: Id, b: Id) -> Id {
        let known = |id| self.constant(id).map(f64::from_bits);
        match (op, known(a), known(b)) {
            (_, Some(a), Some(b)) => self.float_constant(match op {
                FloatOp::Add => a + b,
                FloatOp::Sub => a - b,
                FloatOp::Mul => a * b,
                FloatOp::Div => a / b,
            }),
            (FloatOp::Add | FloatOp::Mul, Some(k), None) if !k.is_nan() => self.float_op(op, b, a),
            // (n * 2^-j) * k = n * (2^-j * k) for a whole n, since no product but the last is rounded
            (FloatOp::Mul, _, Some(k)) if self.scaled_whole(a).is_some_and(|(_, power)| (power * k).is_normal()) => {
                let (whole, power) = self.scaled_whole(a).expect("it was just found");
                self.float_op(op, whole, self.float_constant(power * k))
            }
            // x / 2^n = x * 2^-n, which is the same real number before it is rounded
            (FloatOp::Div, _, Some(k)) if k.to_bits() << 12 == 0 && k.is_normal() && k.recip().is_normal() => {
                self.float_op(FloatOp::Mul, a, self.float_constant(k.recip()))
            }
            _ => {
                self.push(Op::Float(op), RegClass::Float, &[a, b], Bounds::of_float(op, self.bounds(a), self.bounds(b)))
            }
        }
    }

    /// If a float is an unsigned word times a power of two that leaves it normal: the word as a float, and the power.
    fn scaled_whole(&self, id: Id) -> Option<(Id, f64)> {
        let Instruction { op: Op::Float(FloatOp::Mul), operands: [whole, power, ..], .. } = self.instruction(id) else {
            return None;
        };
        let power = f64::from_bits(self.constant(power).filter(|bits| bits << 12 == 0)?);
        let is_whole = self.instruction(whole).op == Op::Unary(UnaryOp::UnsignedToFloat);
        (is_whole && power.is_normal() && power.abs() < 1.0).then_some((whole, power))
    }

    pub fn math(&self, function: extern "C" fn(f64, f64) -> f64, a: Id, b: Id) -> Id {
        self.call(Op::CallMath(self.address_word(function as *const ())), RegClass::Float, &[a, b], "a maths function")
    }

    pub fn unary(&self, op: UnaryOp, a: Id) -> Id {
        let bounds = self.bounds(a);
        let defined_by = self.instruction(a);
        match (op, self.constant(a)) {
            (UnaryOp::UnsignedToFloat, Some(word)) => return self.float_constant(word as f64),
            (UnaryOp::SignedToFloat, Some(word)) => return self.float_constant(word as i64 as f64),
            (UnaryOp::FloatFromBits, Some(bits)) => return self.float_constant(f64::from_bits(bits)),
            (UnaryOp::FloatBits, Some(bits)) => return self.word(bits),
            (UnaryOp::FloatToUnsigned, Some(bits)) => return self.word(f64::from_bits(bits) as u64),
            (UnaryOp::Sqrt, Some(bits)) => return self.float_constant(f64::from_bits(bits).sqrt()),
            (UnaryOp::LeadingZeros, Some(word)) => return self.word((word | 1).leading_zeros().into()),
            (UnaryOp::FloatBits, _) if defined_by.op == Op::Unary(UnaryOp::FloatFromBits) => {
                return defined_by.operands[0];
            }
            (UnaryOp::LowHalf, _) if defined_by.op == Op::Join => return defined_by.operands[0],
            (UnaryOp::HighHalf, _) if defined_by.op == Op::Join => return defined_by.operands[1],
            // The signed conversions are single instructions everywhere.
            (UnaryOp::UnsignedToFloat, _) if bounds.greatest() >> 63 == 0 => {
                return self.unary(UnaryOp::SignedToFloat, a);
            }
            (UnaryOp::FloatToUnsigned, _) if bounds.interval().is_some_and(|(low, high)| low > -1.0 && high < 9e18) => {
                return self.unary(UnaryOp::FloatToSigned, a);
            }
            (UnaryOp::Floor, _) if !self.dialect.rounds_and_shuffles => return self.math(floor, a, a),
            (UnaryOp::Ceil, _) if !self.dialect.rounds_and_shuffles => return self.math(ceil, a, a),
            (UnaryOp::Trunc, _) if !self.dialect.rounds_and_shuffles => return self.math(trunc, a, a),
            _ => {}
        }
        let class = if op.definition().result == Sort::Double { RegClass::Float } else { RegClass::Int };
        self.wide_unary(op, a).unwrap_or_else(|| self.push(Op::Unary(op), class, &[a], Bounds::of_unary(op, bounds)))
    }

    /// What the ranges of the operands say about a relation.
    fn decided(&self, relation: Relation, a: Id, b: Id) -> Option<bool> {
        let words = |id| (self.constant(id).unwrap_or(0), self.greatest(id));
        let floats = |id| self.bounds(id).interval();
        match relation {
            Relation::Below | Relation::BelowOrEqual => ordered(words(a), words(b), relation != Relation::Below),
            Relation::Above | Relation::AboveOrEqual => self.decided(mirrored(relation), b, a),
            Relation::Equal if a == b => Some(true),
            Relation::Equal => (words(a).1 < words(b).0 || words(b).1 < words(a).0).then_some(false),
            Relation::SignedLess | Relation::SignedGreater if (words(a).1 | words(b).1) >> 63 != 0 => None,
            Relation::SignedLess => self.decided(Relation::Below, a, b),
            Relation::SignedGreater => self.decided(Relation::Above, a, b),
            Relation::FloatLess => ordered(floats(a)?, floats(b)?, false),
            Relation::FloatLessOrEqual => ordered(floats(a)?, floats(b)?, true),
            Relation::FloatEqual if a == b => floats(a).map(|_| true),
            Relation::FloatEqual => (floats(a)?.1 < floats(b)?.0 || floats(b)?.1 < floats(a)?.0).then_some(false),
            Relation::AnyBit => Some(self.constant(a)? & self.constant(b)? != 0),
            Relation::Set | Relation::Clear => None,
            Relation::NotEqual
            | Relation::SignedLessOrEqual
            | Relation::SignedGreaterOrEqual
            | Relation::NoBit
            | Relation::FloatNotEqual
            | Relation::FloatNotLess
            | Relation::FloatNotLessOrEqual => self.decided(relation.negated(), a, b).map(|holds| !holds),
        }
    }

    pub fn test(&self, relation: Relation, a: Id, b: Id) -> Id {
        if let Some(holds) = self.decided(relation, a, b) {
            return self.word(holds.into());
        }
        match (relation, self.constant(a), self.constant(b)) {
            (_, Some(_), None) if !relation.is_float() => return self.test(mirrored(relation), b, a),
            // (x != 0) = (x == 1) = x, where x is 0 or 1
            (Relation::NotEqual, _, Some(0)) | (Relation::Equal, _, Some(1)) if self.greatest(a) == 1 => return a,
            _ => {}
        }
        // ((x R y) == 0) = (x !R y)
        let (relation, operands) = self.looked_through(relation, [a, b]);
        self.push(Op::Test(relation), RegClass::Int, &operands, Bounds::AtMost(1))
    }

    /// `yes` unless `condition` is 0.
    pub fn select(&self, condition: Id, yes: Id, no: Id) -> Id {
        let class = self.instruction(yes).class;
        // (c ? x : c) = (c ? x : 0)
        let no = if no == condition { self.word(0) } else { no };
        match (self.constant(condition), self.constant(yes), self.constant(no)) {
            (Some(known), ..) => return if known != 0 { yes } else { no },
            _ if yes == no => return yes,
            // (c ? x : 0) = c && x, and so on, where x is 0 or 1
            (_, yes_is, no_is) if class == RegClass::Int && self.greatest(yes) | self.greatest(no) == 1 => {
                let truth = |relation| self.test(relation, condition, self.word(0));
                match (yes_is, no_is) {
                    (_, Some(0)) => return self.int_op(IntOp::And, truth(Relation::NotEqual), yes),
                    (Some(0), _) => return self.int_op(IntOp::And, truth(Relation::Equal), no),
                    (Some(_), _) => return self.int_op(IntOp::Or, truth(Relation::NotEqual), no),
                    (_, Some(_)) => return self.int_op(IntOp::Or, truth(Relation::Equal), yes),
                    (None, None) => {}
                }
            }
            _ => {}
        }
        // (c ? x * a : x * b) = x * (c ? a : b), and so on, unless something else has needed one of the two
        if let [Instruction { op: Op::Float(op), operands: [x, a, ..], .. }, other] =
            [yes, no].map(|id| self.instruction(id))
            && (other.op, other.operands[0]) == (Op::Float(op), x)
            && [a, other.operands[1]].iter().all(|&id| self.constant(id).is_some())
            && !(self.is_read(yes) || self.is_read(no))
        {
            return self.float_op(op, x, self.select(condition, a, other.operands[1]));
        }
        let (relation, [a, b]) = self.relation(condition);
        let is_bit = || self.constant(b) == Some(0) && self.greatest(a) == 1 && self.has_bit_masks();
        let (relation, yes, no) = match relation {
            // A mask chooses between floats with no comparison.
            Relation::NotEqual if class == RegClass::Float && is_bit() => (Relation::Set, yes, no),
            Relation::Equal if class == RegClass::Float && is_bit() => (Relation::Set, no, yes),
            Relation::Clear | Relation::FloatNotLess | Relation::FloatNotLessOrEqual => (relation.negated(), no, yes),
            _ => (relation, yes, no),
        };
        let bounds = match (relation, self.bounds(a).interval(), self.bounds(b).interval()) {
            // A minimum is at most either operand.
            (Relation::Below | Relation::BelowOrEqual, ..) if (yes, no) == (a, b) => {
                Bounds::AtMost(self.greatest(a).min(self.greatest(b)))
            }
            (Relation::Above | Relation::AboveOrEqual, ..) if (yes, no) == (b, a) => {
                Bounds::AtMost(self.greatest(a).min(self.greatest(b)))
            }
            (Relation::FloatLess, Some(x), Some(y)) if (yes, no) == (a, b) => {
                Bounds::Between(x.0.min(y.0), x.1.min(y.1))
            }
            (Relation::FloatLess, Some(x), Some(y)) if (yes, no) == (b, a) => {
                Bounds::Between(x.0.max(y.0), x.1.max(y.1))
            }
            _ => self.bounds(yes).either(self.bounds(no)),
        };
        self.push(Op::Select(relation), class, &[a, b, yes, no], bounds)
    }

    #[inline(never)]
    pub fn minimum(&self, a: Id, b: Id) -> Id {
        match self.decided(Relation::BelowOrEqual, a, b) {
            Some(true) => a,
            _ => self.select(self.test(Relation::Below, a, b), a, b),
        }
    }
}
