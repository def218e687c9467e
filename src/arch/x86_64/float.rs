//! Float templates, and every operation of one operand.
//!
//! A constant is a memory operand in the pool.

use dynasmrt::DynasmLabelApi;

use super::encoder::Encoder;
use super::pool::Datum;
use super::vex::{RegOrMem, VCVTTSD2USI, VCVTUSI2SD};
use crate::arch::Cpu;
use crate::arch::recipes::DIGIT_SPLITS;
use crate::codegen::micro::{FloatOp, UnaryOp};
use crate::codegen::{Operand, Reg};

pub(super) const SIGN: u64 = 1 << 63;

/// The immediate of `roundsd` and its kin, which also silences the precision exception.
pub(super) fn rounding(op: UnaryOp) -> u8 {
    match op {
        UnaryOp::Floor => 9,
        UnaryOp::Ceil => 10,
        UnaryOp::Trunc => 11,
        _ => unreachable!("{op:?} does not round"),
    }
}

fn is(operand: Operand, register: u8) -> bool {
    matches!(operand, Operand::Reg(held) if held.number() == register)
}

impl Encoder {
    pub(super) fn load_float(&mut self, to: u8, from: Operand) {
        match from {
            _ if is(from, to) => {}
            Operand::Reg(from) => sse!(self; movaps vmovaps Rx(to), Rx(from.number())),
            Operand::Constant(0) => sse_binary!(self; xorps vxorps to, to, Rx(to)),
            Operand::Constant(bits) => {
                let bits = self.datum(Datum::Word(bits));
                sse!(self; movsd vmovsd Rx(to), QWORD [=>bits]);
            }
        }
    }

    #[inline(never)]
    pub(super) fn copy_float(&mut self, to: u8, from: u8) {
        self.load_float(to, Operand::Reg(Reg(from)));
    }

    /// The operand's register, or `scratch` once it holds the constant.
    pub(super) fn in_register(&mut self, operand: Operand, scratch: u8) -> u8 {
        let register = if let Operand::Reg(register) = operand { register.number() } else { scratch };
        self.load_float(register, operand);
        register
    }

    pub(super) fn float_bits(&mut self, to: u8, from: Operand) {
        match from {
            Operand::Reg(from) => sse!(self; movq vmovq Rq(to), Rx(from.number())),
            Operand::Constant(_) => self.load_word(to, from),
        }
    }

    /// Has `operate` emit `to = a op b`, given registers for the first two. SSE2 overwrites its first operand, so there
    /// they are one, which is not `b`'s.
    pub(super) fn two_address(&mut self, to: u8, a: Operand, b: Operand, operate: impl FnOnce(&mut Self, u8, u8)) {
        if self.has_avx() {
            let a = self.in_register(a, 15);
            return operate(self, to, a);
        }
        let work = if is(b, to) && !is(a, to) { 15 } else { to };
        self.load_float(work, a);
        operate(self, work, work);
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
            // These write half of a register, so they take the other from what they wait for anyway, or from zeros.
            UnaryOp::Sqrt => sse_binary!(self; sqrtsd vsqrtsd to, a, Rx(a)),
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc => {
                x64!(self; vroundsd Rx(to), Rx(a), Rx(a), rounding(op) as i8)
            }
            UnaryOp::SignedToFloat => {
                self.load_float(to, Operand::Constant(0));
                sse_binary!(self; cvtsi2sd vcvtsi2sd to, to, Rq(a));
            }
            UnaryOp::UnsignedToFloat if self.cpu == Cpu::Avx512 => {
                self.load_float(to, Operand::Constant(0));
                self.vector(VCVTUSI2SD, to, to, RegOrMem::Register(a));
            }
            UnaryOp::UnsignedToFloat => self.unsigned_to_float(to, a),
            UnaryOp::Abs => {
                let mask = self.datum(Datum::Pair(!SIGN, 0));
                sse_binary!(self; andps vandps to, a, [=>mask]);
            }
            UnaryOp::FloatToSigned => sse!(self; cvttsd2si vcvttsd2si Rq(to), Rx(a)),
            UnaryOp::FloatToUnsigned => self.float_to_unsigned(to, a),
            UnaryOp::FloatBits | UnaryOp::LowHalf => sse!(self; movq vmovq Rq(to), Rx(a)),
            UnaryOp::HighHalf => {
                sse!(self; pshufd vpshufd xmm15, Rx(a), 0x0e);
                sse!(self; movq vmovq Rq(to), xmm15);
            }
            UnaryOp::FloatFromBits => sse!(self; movq vmovq Rx(to), Rq(a)),
            UnaryOp::Narrow => {
                sse_binary!(self; cvtsd2ss vcvtsd2ss 15, a, Rx(a));
                sse!(self; movd vmovd Rd(to), xmm15);
            }
            UnaryOp::Widen => {
                sse!(self; movd vmovd Rx(to), Rd(a));
                sse_binary!(self; cvtss2sd vcvtss2sd to, to, Rx(to));
            }
        }
    }

    /// The halves become the low bits of 2^52 and 2^84. Taking those away is exact, and the sum rounds once.
    fn unsigned_to_float(&mut self, to: u8, a: u8) {
        let exponents = self.datum(Datum::Pair(0x4530_0000_4330_0000, 0));
        let powers = self.datum(Datum::Pair(0x4330 << 48, 0x4530 << 48));
        sse!(self; movq vmovq xmm15, Rq(a));
        sse_binary!(self; punpckldq vpunpckldq 15, 15, [=>exponents]);
        sse_binary!(self; subpd vsubpd 15, 15, [=>powers]);
        sse!(self; pshufd vpshufd Rx(to), xmm15, 0x0e);
        sse_binary!(self; addsd vaddsd to, to, xmm15);
    }

    /// The maximum turns a NaN into 0. AVX-512 then saturates upwards by itself. Without it, from 2^63 on the conversion
    /// gives only the sign bit, and that of `a - 2^63` gives the rest.
    fn float_to_unsigned(&mut self, to: u8, a: u8) {
        self.load_float(15, Operand::Constant(0));
        sse_binary!(self; maxsd vmaxsd 14, a, xmm15);
        if self.cpu == Cpu::Avx512 {
            return self.vector(VCVTTSD2USI, to, 0, RegOrMem::Register(14));
        }
        let half_way = self.datum(Datum::Word((SIGN as f64).to_bits()));
        sse!(self; cvttsd2si vcvttsd2si rax, xmm14);
        sse_binary!(self; subsd vsubsd 14, 14, QWORD [=>half_way]);
        sse!(self; cvttsd2si vcvttsd2si rdx, xmm14);
        x64!(self
            ; mov Rq(to), rax
            ; sar rax, 63
            ; and rax, rdx
            ; or Rq(to), rax
            ; mov rax, -1
        );
        sse!(self; ucomisd vucomisd xmm14, QWORD [=>half_way]);
        x64!(self; cmovae Rq(to), rax);
    }
}
