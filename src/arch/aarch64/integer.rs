//! Integer templates.
//!
//! dynasm panics on an immediate that does not encode, so `takes_constant` lets through only those that do.

use dynasmrt::DynasmApi;
use dynasmrt::aarch64::encode_logical_immediate_64bit;

use super::encoder::{Encoder, FAR, SCRATCH, is_small};
use crate::arch::recipes::DigitSplit;
use crate::codegen::Operand;
use crate::codegen::micro::{IntOp, RegClass};

impl Encoder {
    pub(super) fn transfer(&mut self, class: RegClass, to: u8, from: Operand) {
        match (class, from) {
            (RegClass::Int, _) => self.load_word(to, from),
            (RegClass::Wide, Operand::Constant(word)) => self.wide_constant(to, word),
            _ => self.load_float(to, from),
        }
    }

    /// Leaves the flags alone.
    pub(super) fn load_word(&mut self, to: u8, from: Operand) {
        let word = match from {
            Operand::Reg(from) if from.number() == to => return,
            Operand::Reg(from) => return a64!(self; mov X(to), X(from.number())),
            Operand::Constant(word) => word,
        };
        let parts = [0, 16, 32, 48].map(|shift| ((word >> shift) as u32 & 0xffff, shift));
        let count = |filler| parts.iter().filter(|&&(part, _)| part != filler).count();
        // The first move fills the other parts with zeros or ones, whichever leaves less to do.
        let filler = if count(0xffff) < count(0) { 0xffff } else { 0 };
        if count(filler) > 1 && encode_logical_immediate_64bit(word).is_some() {
            return a64!(self; orr XSP(to), xzr, word);
        }
        let mut needed = parts.into_iter().filter(|&(part, _)| part != filler);
        match (needed.next().unwrap_or((filler, 0)), filler) {
            ((part, shift), 0) => a64!(self; movz X(to), part, lsl shift),
            ((part, shift), _) => a64!(self; movn X(to), !part & 0xffff, lsl shift),
        }
        for (part, shift) in needed {
            a64!(self; movk X(to), part, lsl shift);
        }
    }

    /// `to = a + addend`, for any addend. A large one goes through `x17`.
    pub(super) fn add_constant(&mut self, to: u8, a: u8, addend: u64) {
        if is_small(addend) {
            a64!(self; add XSP(to), XSP(a), addend as u32);
        } else if is_small(addend.wrapping_neg()) {
            a64!(self; sub XSP(to), XSP(a), addend.wrapping_neg() as u32);
        } else {
            self.load_word(FAR, Operand::Constant(addend));
            a64!(self; add X(to), X(a), x17);
        }
    }

    pub(super) fn int(&mut self, op: IntOp, to: u8, a: u8, b: Operand) {
        let b = match (op, b) {
            (_, Operand::Reg(b)) => b.number(),
            (IntOp::Add, Operand::Constant(addend)) => return self.add_constant(to, a, addend),
            (IntOp::And, Operand::Constant(mask)) => return a64!(self; and XSP(to), X(a), mask),
            (IntOp::Or, Operand::Constant(mask)) => return a64!(self; orr XSP(to), X(a), mask),
            (IntOp::Xor, Operand::Constant(mask)) => return a64!(self; eor XSP(to), X(a), mask),
            (IntOp::Shl, Operand::Constant(count)) => return a64!(self; lsl X(to), X(a), count as u32),
            (IntOp::Shr, Operand::Constant(count)) => return a64!(self; lsr X(to), X(a), count as u32),
            (IntOp::Sar, Operand::Constant(count)) => return a64!(self; asr X(to), X(a), count as u32),
            (IntOp::RotateLeft, Operand::Constant(count)) => {
                return a64!(self; extr X(to), X(a), X(a), 64 - count as u32);
            }
            _ => unreachable!("{op:?} takes no constant"),
        };
        match op {
            IntOp::Add => a64!(self; add X(to), X(a), X(b)),
            IntOp::Sub => a64!(self; sub X(to), X(a), X(b)),
            IntOp::Mul => a64!(self; mul X(to), X(a), X(b)),
            IntOp::MulHigh => a64!(self; umulh X(to), X(a), X(b)),
            IntOp::Div => a64!(self; udiv X(to), X(a), X(b)),
            IntOp::Rem => a64!(self
                ; udiv x16, X(a), X(b)
                ; msub X(to), x16, X(b), X(a)
            ),
            IntOp::And => a64!(self; and X(to), X(a), X(b)),
            IntOp::Or => a64!(self; orr X(to), X(a), X(b)),
            IntOp::Xor => a64!(self; eor X(to), X(a), X(b)),
            IntOp::Shl => a64!(self; lsl X(to), X(a), X(b)),
            IntOp::Shr => a64!(self; lsr X(to), X(a), X(b)),
            IntOp::Sar | IntOp::RotateLeft => unreachable!("{op:?} takes a constant count"),
            IntOp::MulLow32 | IntOp::MulLow16 | IntOp::MulHigh16 => unreachable!("it is only ever wide"),
        }
    }

    pub(super) fn with_shifted(&mut self, op: IntOp, to: u8, a: u8, b: u8, left: bool, count: u32) {
        match (op, left) {
            (IntOp::Add, true) => a64!(self; add X(to), X(a), X(b), lsl count),
            (IntOp::Add, false) => a64!(self; add X(to), X(a), X(b), lsr count),
            (IntOp::Or, true) => a64!(self; orr X(to), X(a), X(b), lsl count),
            (IntOp::Or, false) => a64!(self; orr X(to), X(a), X(b), lsr count),
            (IntOp::Xor, true) => a64!(self; eor X(to), X(a), X(b), lsl count),
            (IntOp::Xor, false) => a64!(self; eor X(to), X(a), X(b), lsr count),
            _ => unreachable!("the builder fuses no shift into {op:?}"),
        }
    }

    pub(super) fn digits(&mut self, splits: &[DigitSplit], to: u8, mut from: u8) {
        for split in splits {
            self.load_word(SCRATCH, Operand::Constant(split.multiplier as u64));
            a64!(self
                ; mul x16, X(from), x16
                ; lsr x16, x16, split.shift
            );
            if let Some(mask) = split.mask {
                a64!(self; and x16, x16, mask);
            }
            self.load_word(FAR, Operand::Constant(split.divisor));
            a64!(self
                ; msub X(to), x16, x17, X(from)
                ; orr X(to), x16, X(to), lsl split.half_width
            );
            from = to;
        }
    }
}
