//! Float templates, and every operation of one operand.
//!
//! An SSE2 instruction overwrites its first operand, so `two_address` copies that where it must. A constant is a memory
//! operand in the pool.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::condition::Condition;
use super::encoder::{Encoder, RAX, RDX};
use super::pool::Datum;
use crate::arch::Cpu;
use crate::arch::recipes::DIGIT_SPLITS;
use crate::codegen::micro::{FloatOp, Relation, UnaryOp};
use crate::codegen::{Operand, Reg};

pub(super) const SIGN: u64 = 1 << 63;

/// `$mnemonic to, operand`, where a constant is read from the pool.
macro_rules! sse {
    ($encoder:ident, $mnemonic:ident, $to:expr, $operand:expr $(, $immediate:expr)?) => {
        match $operand {
            Operand::Reg(from) => x64!($encoder; $mnemonic Rx($to), Rx(from.number()) $(, $immediate)?),
            Operand::Constant(bits) => {
                let bits = $encoder.datum(Datum::Word(bits));
                x64!($encoder; $mnemonic Rx($to), QWORD [=>bits] $(, $immediate)?);
            }
        }
    };
}

/// `to = a $legacy b`, which with AVX needs no copy.
macro_rules! arithmetic {
    ($encoder:ident, $legacy:ident $vex:ident, $to:expr, $a:expr, $b:expr) => {
        match ($encoder.cpu, $b) {
            (Cpu::Baseline, b) => $encoder.two_address($to, $a, b, |encoder, to| sse!(encoder, $legacy, to, b)),
            (_, Operand::Reg(b)) => {
                let a = $encoder.in_register($a, 15);
                x64!($encoder; $vex Rx($to), Rx(a), Rx(b.number()));
            }
            (_, Operand::Constant(bits)) => {
                let (a, bits) = ($encoder.in_register($a, 15), $encoder.datum(Datum::Word(bits)));
                x64!($encoder; $vex Rx($to), Rx(a), QWORD [=>bits]);
            }
        }
    };
}

/// The immediate of `cmpsd` and `vcmppd`.
pub(super) fn predicate(relation: Relation) -> u8 {
    match relation {
        Relation::FloatEqual => 0,
        Relation::FloatLess => 1,
        Relation::FloatLessOrEqual => 2,
        Relation::FloatNotEqual => 4,
        _ => unreachable!("{relation:?} compares words"),
    }
}

/// The immediate of `roundsd` and its kin, which also silences the precision exception.
pub(super) fn rounding(op: UnaryOp) -> u8 {
    match op {
        UnaryOp::Floor => 9,
        UnaryOp::Ceil => 10,
        UnaryOp::Trunc => 11,
        _ => unreachable!("{op:?} does not round"),
    }
}

fn constant(float: f64) -> Operand {
    Operand::Constant(float.to_bits())
}

fn is(operand: Operand, register: u8) -> bool {
    matches!(operand, Operand::Reg(held) if held.number() == register)
}

impl Encoder {
    pub(super) fn load_float(&mut self, to: u8, from: Operand) {
        match from {
            _ if is(from, to) => {}
            Operand::Reg(from) => x64!(self; movaps Rx(to), Rx(from.number())),
            Operand::Constant(0) => x64!(self; xorps Rx(to), Rx(to)),
            Operand::Constant(_) => sse!(self, movsd, to, from),
        }
    }

    pub(super) fn copy_float(&mut self, to: u8, from: u8) {
        self.load_float(to, Operand::Reg(Reg(from)));
    }

    /// The operand's register, or `scratch` once it holds the constant.
    fn in_register(&mut self, operand: Operand, scratch: u8) -> u8 {
        let register = if let Operand::Reg(register) = operand { register.number() } else { scratch };
        self.load_float(register, operand);
        register
    }

    fn float_bits(&mut self, to: u8, from: Operand) {
        match from {
            Operand::Reg(from) => x64!(self; movq Rq(to), Rx(from.number())),
            Operand::Constant(_) => self.load_word(to, from),
        }
    }

    /// Emits `to = a; to op= b` for an instruction that overwrites its first operand.
    pub(super) fn two_address(&mut self, to: u8, a: Operand, b: Operand, operate: impl FnOnce(&mut Self, u8)) {
        let work = if is(b, to) && !is(a, to) { 15 } else { to };
        self.load_float(work, a);
        operate(self, work);
        self.copy_float(to, work);
    }

    pub(super) fn float(&mut self, op: FloatOp, to: u8, a: u8, b: Operand) {
        let a = Operand::Reg(Reg(a));
        let (a, b) = if is(b, to) && matches!(op, FloatOp::Add | FloatOp::Mul) { (b, a) } else { (a, b) };
        match op {
            FloatOp::Add => arithmetic!(self, addsd vaddsd, to, a, b),
            FloatOp::Sub => arithmetic!(self, subsd vsubsd, to, a, b),
            FloatOp::Mul => arithmetic!(self, mulsd vmulsd, to, a, b),
            FloatOp::Div => arithmetic!(self, divsd vdivsd, to, a, b),
        }
    }

    /// Compares `b` with `a`, since "above" is the one order that is false with a NaN.
    pub(super) fn compare_floats(&mut self, relation: Relation, a: Operand, b: Operand) {
        let b = self.in_register(b, 15);
        sse!(self, ucomisd, b, a);
        if matches!(relation, Relation::FloatEqual | Relation::FloatNotEqual) {
            x64!(self
                ; sete al
                ; setnp dl
                ; test al, dl
            );
        }
    }

    /// The flags say nothing to a float register, so the choice is made between the two floats' bits.
    pub(super) fn select_float_by_flags(&mut self, condition: Condition, to: u8, yes: Operand, no: Operand) {
        self.float_bits(RAX, no);
        self.float_bits(RDX, yes);
        self.move_if(condition, RAX, RDX);
        x64!(self; movq Rx(to), rax);
    }

    /// `minsd a, b` is `a < b ? a : b`, NaNs and zeros included. Any other choice blends by the comparison's mask.
    pub(super) fn select_float(&mut self, relation: Relation, to: u8, [a, b, yes, no]: [Operand; 4]) {
        if relation == Relation::FloatLess && (yes, no) == (a, b) {
            return arithmetic!(self, minsd vminsd, to, a, b);
        }
        if relation == Relation::FloatLess && (yes, no) == (b, a) {
            return arithmetic!(self, maxsd vmaxsd, to, b, a);
        }
        self.load_float(15, a);
        let b = self.in_register(b, 14);
        x64!(self; cmpsd xmm15, Rx(b), predicate(relation) as i8);
        let (yes, no) = (self.in_register(yes, 14), self.in_register(no, 13));
        if self.cpu >= Cpu::Avx2 {
            return x64!(self; vblendvpd Rx(to), Rx(no), Rx(yes), xmm15);
        }
        self.copy_float(14, yes);
        x64!(self
            ; andpd xmm14, xmm15
            ; andnpd xmm15, Rx(no)
            ; orpd xmm15, xmm14
            ; movaps Rx(to), xmm15
        );
    }

    pub(super) fn unary(&mut self, op: UnaryOp, to: u8, a: u8) {
        match op {
            UnaryOp::LeadingZeros if self.cpu >= Cpu::Avx2 => x64!(self; lzcnt Rq(to), Rq(a)),
            UnaryOp::LeadingZeros => x64!(self
                ; bsr Rq(to), Rq(a)
                ; xor Rd(to), BYTE 63
            ),
            // With no BMI1 this runs as `bsf`, which gives the same for a word that is not 0.
            UnaryOp::TrailingZeros => x64!(self; tzcnt Rq(to), Rq(a)),
            UnaryOp::SwapBytes => {
                self.load_word(to, Operand::Reg(Reg(a)));
                x64!(self; bswap Rq(to));
            }
            UnaryOp::FourDigits => self.digits(&DIGIT_SPLITS[1..], to, a),
            UnaryOp::EightDigits => self.digits(&DIGIT_SPLITS, to, a),
            // These write half of a register, so copying first keeps them from waiting on its old value.
            UnaryOp::Sqrt => {
                self.copy_float(to, a);
                x64!(self; sqrtsd Rx(to), Rx(to));
            }
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc => {
                x64!(self; vroundsd Rx(to), Rx(a), Rx(a), rounding(op) as i8)
            }
            UnaryOp::Abs => {
                let mask = self.datum(Datum::Pair(!SIGN, 0));
                self.copy_float(to, a);
                x64!(self; andpd Rx(to), [=>mask]);
            }
            UnaryOp::SignedToFloat => x64!(self
                ; xorps Rx(to), Rx(to)
                ; cvtsi2sd Rx(to), Rq(a)
            ),
            UnaryOp::UnsignedToFloat if self.cpu == Cpu::Avx512 => {
                x64!(self; xorps Rx(to), Rx(to));
                self.convert_unsigned(to, a);
            }
            UnaryOp::UnsignedToFloat => {
                // The halves become the low bits of 2^52 and 2^84. Taking those away is exact, and the sum rounds once.
                let exponents = self.datum(Datum::Pair(0x4530_0000_4330_0000, 0));
                let powers = self.datum(Datum::Pair(0x4330 << 48, 0x4530 << 48));
                x64!(self
                    ; movq xmm15, Rq(a)
                    ; punpckldq xmm15, [=>exponents]
                    ; subpd xmm15, [=>powers]
                    ; pshufd Rx(to), xmm15, 0x0e
                    ; addsd Rx(to), xmm15
                );
            }
            UnaryOp::FloatToSigned => x64!(self; cvttsd2si Rq(to), Rx(a)),
            UnaryOp::FloatToUnsigned => {
                // From 2^63 on the conversion gives only the sign bit, and that of `a - 2^63` gives the rest.
                x64!(self
                    ; xorps xmm15, xmm15
                    ; movaps xmm14, Rx(a)
                    ; maxsd xmm14, xmm15
                    ; cvttsd2si rax, xmm14
                );
                sse!(self, subsd, 14, constant(SIGN as f64));
                x64!(self
                    ; cvttsd2si rdx, xmm14
                    ; mov Rq(to), rax
                    ; sar rax, 63
                    ; and rax, rdx
                    ; or Rq(to), rax
                    ; mov rax, -1
                );
                sse!(self, ucomisd, 14, constant(SIGN as f64));
                x64!(self; cmovae Rq(to), rax);
            }
            UnaryOp::FloatBits | UnaryOp::LowHalf => x64!(self; movq Rq(to), Rx(a)),
            UnaryOp::HighHalf => x64!(self
                ; pshufd xmm15, Rx(a), 0x0e
                ; movq Rq(to), xmm15
            ),
            UnaryOp::FloatFromBits => x64!(self; movq Rx(to), Rq(a)),
            UnaryOp::Narrow => x64!(self
                ; xorps xmm15, xmm15
                ; cvtsd2ss xmm15, Rx(a)
                ; movd Rd(to), xmm15
            ),
            UnaryOp::Widen => x64!(self
                ; movd Rx(to), Rd(a)
                ; cvtss2sd Rx(to), Rx(to)
            ),
        }
    }
}
