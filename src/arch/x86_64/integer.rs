//! Integer templates.
//!
//! Most instructions overwrite their first operand. The special cases each save the copy that this would need, by `lea`,
//! by a three-operand form, or by swapping the operands.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::condition::Condition;
use super::encoder::{Encoder, RAX, RCX, RDX};
use super::pool::Datum;
use crate::arch::Cpu;
use crate::arch::recipes::DigitSplit;
use crate::codegen::micro::IntOp;
use crate::codegen::{Operand, Reg};

pub(super) fn immediate(word: u64) -> Option<i32> {
    i32::try_from(word as i64).ok()
}

/// `$mnemonic to, operand`, in its shortest form.
macro_rules! alu {
    ($encoder:ident, $mnemonic:ident, $to:expr, $operand:expr) => {
        match $operand {
            Operand::Reg(from) => x64!($encoder; $mnemonic Rq($to), Rq(from.number())),
            Operand::Constant(word) => match immediate(word) {
                Some(small @ -128..=127) => x64!($encoder; $mnemonic Rq($to), BYTE small as _),
                Some(large) => x64!($encoder; $mnemonic Rq($to), DWORD large),
                None => {
                    let word = $encoder.datum(Datum::Word(word));
                    x64!($encoder; $mnemonic Rq($to), [=>word]);
                }
            },
        }
    };
}

impl Encoder {
    /// Leaves the flags alone.
    pub(super) fn load_word(&mut self, to: u8, from: Operand) {
        match from {
            Operand::Reg(from) if from.number() == to => {}
            Operand::Reg(from) => x64!(self; mov Rq(to), Rq(from.number())),
            Operand::Constant(word @ ..=0xffff_ffff) => x64!(self; mov Rd(to), word as i32),
            Operand::Constant(word) => match immediate(word) {
                Some(negative) => x64!(self; mov Rq(to), DWORD negative),
                None => x64!(self; mov Rq(to), QWORD word as i64),
            },
        }
    }

    fn copy_word(&mut self, to: u8, from: u8) {
        self.load_word(to, Operand::Reg(Reg(from)));
    }

    pub(super) fn compare_words(&mut self, a: u8, b: Operand) {
        match b {
            Operand::Constant(0) => x64!(self; test Rq(a), Rq(a)),
            // dynasm gives `cmp` four bytes for any immediate.
            Operand::Constant(word) if i8::try_from(word as i64).is_ok() => {
                x64!(self; .bytes [0x48 | a >> 3, 0x83, 0xf8 | a & 7, word as u8])
            }
            _ => alu!(self, cmp, a, b),
        }
    }

    pub(super) fn select_word(&mut self, condition: Condition, to: u8, yes: Operand, no: Operand) {
        let (condition, yes, no) = match (yes, no) {
            (Operand::Reg(held), _) if held.number() == to => (condition.opposite(), no, yes),
            // The constant is loaded straight into the result.
            (Operand::Constant(_), Operand::Reg(held)) if held.number() != to => (condition.opposite(), no, yes),
            _ => (condition, yes, no),
        };
        self.load_word(to, no);
        self.move_if(condition, to, yes);
    }

    pub(super) fn int(&mut self, op: IntOp, to: u8, a: u8, b: Operand) {
        let small = if let Operand::Constant(word) = b { immediate(word) } else { None };
        match (op, b, small) {
            (IntOp::MulHigh, ..) if self.cpu >= Cpu::Avx2 => {
                self.load_word(RDX, b);
                x64!(self; mulx Rq(to), Rq(to), Rq(a));
            }
            (IntOp::MulHigh, ..) => {
                self.load_word(RAX, b);
                x64!(self
                    ; mul Rq(a)
                    ; mov Rq(to), rdx
                );
            }
            (IntOp::Div | IntOp::Rem, ..) => {
                x64!(self
                    ; mov rax, Rq(a)
                    ; xor edx, edx
                    ; div Rq(b.number())
                );
                self.copy_word(to, if op == IntOp::Div { RAX } else { RDX });
            }
            (IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft, ..) => self.shift(op, to, a, b),
            (IntOp::Mul, _, Some(3)) => x64!(self; lea Rq(to), [Rq(a) + Rq(a) * 2]),
            (IntOp::Mul, _, Some(5)) => x64!(self; lea Rq(to), [Rq(a) + Rq(a) * 4]),
            (IntOp::Mul, _, Some(9)) => x64!(self; lea Rq(to), [Rq(a) + Rq(a) * 8]),
            (IntOp::Mul, _, Some(factor @ -128..=127)) => x64!(self; imul Rq(to), Rq(a), BYTE factor as i8),
            (IntOp::Mul, _, Some(factor)) => x64!(self; imul Rq(to), Rq(a), DWORD factor),
            (IntOp::Add, _, Some(addend)) if to != a => displaced!(x64!(self; lea Rq(to), [Rq(a)]), addend),
            (IntOp::Add, Operand::Reg(b), _) if to != a && to != b.number() => {
                x64!(self; lea Rq(to), [Rq(a) + Rq(b.number())])
            }
            (IntOp::And, Operand::Constant(0xff), _) => x64!(self; movzx Rd(to), Rb(a)),
            (IntOp::And, Operand::Constant(0xffff_ffff), _) => x64!(self; mov Rd(to), Rd(a)),
            (IntOp::Xor, Operand::Constant(u64::MAX), _) => {
                self.copy_word(to, a);
                x64!(self; not Rq(to));
            }
            // a - b = -b + a
            (IntOp::Sub, Operand::Reg(b), _) if to == b.number() && to != a => {
                x64!(self
                    ; neg Rq(to)
                    ; add Rq(to), Rq(a)
                )
            }
            // Every other operation commutes.
            (_, Operand::Reg(held), _) if to == held.number() => self.in_place(op, to, Operand::Reg(Reg(a))),
            // Loading the constant takes the place of the copy.
            (_, Operand::Constant(_), None) if to != a && op.commutes() => {
                self.load_word(to, b);
                self.in_place(op, to, Operand::Reg(Reg(a)));
            }
            _ => {
                self.copy_word(to, a);
                self.in_place(op, to, b);
            }
        }
    }

    pub(super) fn with_shifted(&mut self, op: IntOp, to: u8, a: u8, b: u8, left: bool, count: u8) {
        match (op, left, count) {
            (IntOp::Add, true, 1) => x64!(self; lea Rq(to), [Rq(a) + Rq(b) * 2]),
            (IntOp::Add, true, 2) => x64!(self; lea Rq(to), [Rq(a) + Rq(b) * 4]),
            (IntOp::Add, true, 3) => x64!(self; lea Rq(to), [Rq(a) + Rq(b) * 8]),
            _ => {
                let work = if to == a { RAX } else { to };
                self.shift(if left { IntOp::Shl } else { IntOp::Shr }, work, b, Operand::Constant(count.into()));
                self.in_place(op, to, Operand::Reg(Reg(if to == a { RAX } else { a })));
            }
        }
    }

    pub(super) fn multiply_add(&mut self, to: u8, a: u8, b: Operand, addend: u8) {
        self.int(IntOp::Mul, if to == addend { RAX } else { to }, a, b);
        x64!(self; add Rq(to), Rq(if to == addend { RAX } else { addend }));
    }

    fn in_place(&mut self, op: IntOp, to: u8, b: Operand) {
        match (op, b) {
            (IntOp::Add, _) => alu!(self, add, to, b),
            (IntOp::Sub, _) => alu!(self, sub, to, b),
            (IntOp::And, _) => alu!(self, and, to, b),
            (IntOp::Or, _) => alu!(self, or, to, b),
            (IntOp::Xor, _) => alu!(self, xor, to, b),
            (IntOp::Mul, Operand::Reg(b)) => x64!(self; imul Rq(to), Rq(b.number())),
            (IntOp::Mul, Operand::Constant(word)) => {
                let word = self.datum(Datum::Word(word));
                x64!(self; imul Rq(to), [=>word]);
            }
            (IntOp::MulLow32 | IntOp::MulLow16 | IntOp::MulHigh16, _) => unreachable!("it is only ever wide"),
            (
                IntOp::MulHigh | IntOp::Div | IntOp::Rem | IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft,
                _,
            ) => {
                unreachable!("{op:?} has a template of its own")
            }
        }
    }

    fn shift(&mut self, op: IntOp, to: u8, a: u8, count: Operand) {
        match (op, count, self.cpu >= Cpu::Avx2) {
            (IntOp::RotateLeft, Operand::Constant(count), true) => x64!(self; rorx Rq(to), Rq(a), (64 - count) as i8),
            (IntOp::Shl, Operand::Constant(1), _) => x64!(self; lea Rq(to), [Rq(a) + Rq(a)]),
            (_, Operand::Constant(count), _) => {
                self.copy_word(to, a);
                match op {
                    IntOp::Shl => x64!(self; shl Rq(to), count as i8),
                    IntOp::Shr => x64!(self; shr Rq(to), count as i8),
                    IntOp::Sar => x64!(self; sar Rq(to), count as i8),
                    _ => x64!(self; rol Rq(to), count as i8),
                }
            }
            (IntOp::Shl, _, true) => x64!(self; shlx Rq(to), Rq(a), Rq(count.number())),
            (IntOp::Shr, _, true) => x64!(self; shrx Rq(to), Rq(a), Rq(count.number())),
            (IntOp::Shl | IntOp::Shr, _, false) => {
                self.load_word(RCX, count);
                self.copy_word(to, a);
                if op == IntOp::Shl { x64!(self; shl Rq(to), cl) } else { x64!(self; shr Rq(to), cl) }
            }
            _ => unreachable!("{op:?} takes a constant count"),
        }
    }

    pub(super) fn digits(&mut self, splits: &[DigitSplit], to: u8, mut from: u8) {
        for split in splits {
            self.int(IntOp::Mul, RAX, from, Operand::Constant(split.multiplier as u64));
            x64!(self; shr rax, split.shift as i8);
            if let Some(mask) = split.mask {
                self.int(IntOp::And, RAX, RAX, Operand::Constant(mask));
            }
            // quotient | remainder << w = (lane << w) + quotient * (1 - (divisor << w))
            self.int(IntOp::Mul, RAX, RAX, Operand::Constant(1u64.wrapping_sub(split.divisor << split.half_width)));
            self.copy_word(to, from);
            x64!(self
                ; shl Rq(to), split.half_width as i8
                ; add Rq(to), rax
            );
            from = to;
        }
    }
}
