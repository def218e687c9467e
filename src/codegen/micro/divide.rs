//! Division by a constant as a multiplication (Granlund and Montgomery, 1994); and by what is fixed for a batch.

use super::{Builder, Id, IntOp};

/// `m` and `s` such that `x / divisor = (x * m) >> s` for every `x` up to `greatest`, with `s >= least_shift`.
fn reciprocal(divisor: u64, greatest: u64, least_shift: u32) -> (u128, u32) {
    let at = |shift: u32| {
        let power_less_one = u128::MAX >> (128 - shift);
        let multiplier = power_less_one / u128::from(divisor) + 1;
        // Rounding up adds `excess / 2^s` to each unit of x, which must never carry into the quotient.
        let excess = u128::from(divisor - 1) - power_less_one % u128::from(divisor);
        (excess * u128::from(greatest) <= power_less_one).then_some((multiplier, shift))
    };
    let enough = (greatest.ilog2() + divisor.ilog2() + 2).max(least_shift);
    (enough.saturating_sub(3).max(least_shift)..=enough).find_map(at).expect("the last shift is always exact")
}

/// A divisor that is known ahead of a loop, prepared for it.
#[derive(Clone, Copy)]
pub(super) struct Reciprocal {
    is_zero: Id,
    /// 1 in place of 0.
    divisor: Id,
    /// `u64::MAX / divisor`
    multiplier: Id,
}

impl Builder {
    pub(super) fn reciprocal(&self, divisor: Id) -> Reciprocal {
        let is_zero = self.as_int(divisor).eq(0).id;
        let divisor = self.int_op(IntOp::Or, divisor, is_zero);
        Reciprocal { is_zero, divisor, multiplier: self.plain_int(IntOp::Div, self.word(u64::MAX), divisor) }
    }

    /// The multiplier is rounded down, so the estimate is short by at most one.
    pub(super) fn by_fixed(&self, op: IntOp, x: Id, reciprocal: Reciprocal) -> Id {
        let [x, divisor, is_zero] = [x, reciprocal.divisor, reciprocal.is_zero].map(|id| self.as_int(id));
        let estimate = x.mul_high(self.as_int(reciprocal.multiplier));
        let left = x - estimate * divisor;
        match op {
            IntOp::Div => ((estimate + left.ge(divisor)) & (is_zero - 1)).id,
            _ => left.min(left - divisor).id,
        }
    }

    pub(super) fn divide(&self, op: IntOp, x: Id, divisor: u64) -> Id {
        let greatest = self.greatest(x);
        match op {
            _ if divisor == 0 => self.word(0),
            IntOp::Div if greatest < divisor => self.word(0),
            IntOp::Rem if greatest < divisor => x,
            IntOp::Div if divisor.is_power_of_two() => self.int_with(IntOp::Shr, x, divisor.ilog2().into()),
            IntOp::Rem if divisor.is_power_of_two() => self.int_with(IntOp::And, x, divisor - 1),
            _ if self.dialect.is_sketch => {
                self.divide_counter(op, x, divisor).unwrap_or_else(|| self.plain_int(op, x, self.word(divisor)))
            }
            _ => self.wide_divide(op, x, divisor).unwrap_or_else(|| self.by_reciprocal(op, x, divisor)),
        }
    }

    /// In a sketch: `base + small`, which does not wrap in any row that is needed.
    pub fn counter(&self, base: Id, small: Id) -> Id {
        let sum = self.int_op(IntOp::Add, small, base);
        self.counters.borrow_mut().insert(sum, [base, small]);
        sum
    }

    /// (base + small) / d = base / d + (base % d + small) / d, in which only a small number is divided in each row.
    fn divide_counter(&self, op: IntOp, x: Id, divisor: u64) -> Option<Id> {
        let [base, small] = self.counters.borrow().get(&x).copied().filter(|_| divisor < 1 << 30)?;
        let rest = self.int_op(IntOp::Add, small, self.int_with(IntOp::Rem, base, divisor));
        let result = self.int_with(op, rest, divisor);
        Some(if op == IntOp::Div { self.counter(self.int_with(IntOp::Div, base, divisor), result) } else { result })
    }

    fn by_reciprocal(&self, op: IntOp, x: Id, divisor: u64) -> Id {
        let greatest = self.greatest(x);
        match op {
            IntOp::Div => self.limit(self.quotient(x, divisor), greatest / divisor),
            _ => {
                let quotient = self.int_with(IntOp::Div, x, divisor);
                // A sum can overwrite either operand, and so needs no copy of `x`. Lanes multiply 32 bits faster.
                let left = match self.vectors.get() {
                    None => self.int_op(IntOp::Add, self.int_with(IntOp::Mul, quotient, divisor.wrapping_neg()), x),
                    Some(_) => self.what_is_left(x, quotient, divisor, divisor - 1),
                };
                self.limit(left, divisor - 1)
            }
        }
    }

    fn quotient(&self, x: Id, divisor: u64) -> Id {
        let greatest = self.greatest(x);
        let (multiplier, shift) = reciprocal(divisor, greatest, 1);
        if shift < 64 && multiplier.checked_mul(greatest.into()).is_some_and(|product| product >> 64 == 0) {
            return self.int_with(IntOp::Shr, self.int_with(IntOp::Mul, x, multiplier as u64), shift.into());
        }
        let (multiplier, shift) = reciprocal(divisor, greatest, 64);
        let shift = u64::from(shift - 64);
        if multiplier >> 64 == 0 {
            return self.int_with(IntOp::Shr, self.int_with(IntOp::MulHigh, x, multiplier as u64), shift);
        }
        // Taking out the factors of two frees a bit of x, and so one of the multiplier.
        let twos = divisor.trailing_zeros();
        if twos > 0 {
            return self.int_with(IntOp::Div, self.int_with(IntOp::Shr, x, twos.into()), divisor >> twos);
        }
        // The multiplier's 65th bit adds x, halved first so that the sum cannot overflow.
        let high = self.int_with(IntOp::MulHigh, x, multiplier as u64);
        let half = self.int_with(IntOp::Shr, self.int_op(IntOp::Sub, x, high), 1);
        self.int_with(IntOp::Shr, self.int_op(IntOp::Add, half, high), shift - 1)
    }
}
