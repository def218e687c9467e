//! Templates for several rows at once: eight in a `zmm` under AVX-512, or four in a `ymm` under AVX2. What a level
//! lacks, `micro::widen` has already rewritten.

use super::encoder::{Encoder, R12, RAX, RDX};
use super::float::{SIGN, rounding};
use super::pool::Datum;
use super::vex::*;
use crate::arch::Cpu;
use crate::codegen::micro::{FloatOp, IntOp, Op, UnaryOp};
use crate::codegen::{Operand, Reg};

impl Encoder {
    pub(super) fn wide_copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.vector(VMOVDQA, to, 0, RegOrMem::Register(from));
        }
    }

    pub(super) fn wide_constant(&mut self, to: u8, word: u64) {
        self.vector(VPBROADCASTQ, to, 0, RegOrMem::Pool(Datum::Word(word)));
    }

    pub(super) fn wide(&mut self, op: Op, to: u8, operands: [Operand; 4]) {
        let [a, b, c, _] = operands;
        let column = |skip: u32| RegOrMem::Indexed(a.number(), R12, 8 * skip as i32);
        match op {
            Op::Int(op) => self.wide_int(op, to, a.number(), b),
            Op::Float(FloatOp::Add) => self.vector(VADDPD, to, a.number(), b.into()),
            Op::Float(FloatOp::Sub) => self.vector(VSUBPD, to, a.number(), b.into()),
            Op::Float(FloatOp::Mul) => self.vector(VMULPD, to, a.number(), b.into()),
            Op::Float(FloatOp::Div) => self.vector(VDIVPD, to, a.number(), b.into()),
            Op::Unary(op) => self.wide_unary(op, to, a.number()),
            Op::Test(relation) => self.wide_test(relation, to, [a, b]),
            Op::Select(relation) => self.wide_select(relation, to, operands),
            Op::Mask(relation) => self.wide_mask(relation, to, [a, b]),
            Op::Combine(logic) => self.wide_combine(logic, to, a.number(), b.number()),
            Op::Refine { relation, when: true, otherwise: false } => self.wide_refine(relation, to, [a, b], c.number()),
            Op::Lookup { skip, length } => self.wide_lookup(to, a.number(), b.number(), skip, length),
            Op::LookupPairs { skip, odd } => self.lookup_pairs(to, a.number(), b.number(), skip, odd),
            Op::Unpair { second: false } => self.vector(VPUNPCKLQDQ, to, a.number(), b.into()),
            Op::Unpair { second: true } => self.vector(VPUNPCKHQDQ, to, a.number(), b.into()),
            Op::Broadcast => self.broadcast(to, a),
            Op::LoadColumn { skip } => self.vector(VMOVDQU_LOAD, to, 0, column(skip)),
            Op::StoreColumn { skip } => self.vector(VMOVDQU_STORE, b.number(), 0, column(skip)),
            Op::Row => {
                self.broadcast(to, Operand::Reg(Reg(R12)));
                self.vector(VPADDQ, to, to, RegOrMem::Pool(Datum::Counting));
            }
            _ => unreachable!("the table of micro-ops keeps {op:?} out of lanes"),
        }
    }

    fn broadcast(&mut self, to: u8, single: Operand) {
        let mut from = single.number();
        if single == Operand::Reg(Reg(from)) {
            x64!(self; vmovq xmm15, Rq(from));
            from = 15;
        }
        self.vector(VPBROADCASTQ, to, 0, RegOrMem::Register(from));
    }

    fn wide_int(&mut self, op: IntOp, to: u8, a: u8, b: Operand) {
        // A shift by a constant has its kind where the others have their result.
        let (group, kind, count) = match (op, b) {
            (IntOp::Shl, Operand::Constant(count)) => (SHIFT_GROUP, 6, count),
            (IntOp::Shr, Operand::Constant(count)) => (SHIFT_GROUP, 2, count),
            (IntOp::Sar, Operand::Constant(count)) => (ROTATE_GROUP, 4, count),
            (IntOp::RotateLeft, Operand::Constant(count)) => (ROTATE_GROUP, 1, count),
            _ => {
                let opcode = match op {
                    IntOp::Add => VPADDQ,
                    IntOp::Sub => VPSUBQ,
                    IntOp::Mul => VPMULLQ,
                    IntOp::MulLow32 => VPMULUDQ,
                    IntOp::MulLow16 => VPMULLW,
                    IntOp::MulHigh16 => VPMULHUW,
                    IntOp::And => VPAND,
                    IntOp::Or => VPOR,
                    IntOp::Xor => VPXOR,
                    IntOp::Shl => VPSLLVQ,
                    IntOp::Shr => VPSRLVQ,
                    _ => unreachable!("`micro::widen` rewrites or refuses {op:?}"),
                };
                // On Intel cores since Golden Cove, this multiply waits for the old value of its result.
                if op == IntOp::Mul && to != a && !matches!(b, Operand::Reg(b) if b.number() == to) {
                    self.vector(VPXOR, to, to, RegOrMem::Register(to));
                }
                return self.vector(opcode, to, a, b.into());
            }
        };
        self.vector_with(group, kind, to, RegOrMem::Register(a), count as u8);
    }

    fn wide_unary(&mut self, op: UnaryOp, to: u8, a: u8) {
        let from = RegOrMem::Register(a);
        match op {
            UnaryOp::Sqrt => self.vector(VSQRTPD, to, 0, from),
            UnaryOp::Abs => self.vector(VPAND, to, a, RegOrMem::Repeated(!SIGN)),
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc => self.vector_with(VROUNDPD, to, 0, from, rounding(op)),
            UnaryOp::FloatBits | UnaryOp::FloatFromBits => self.wide_copy(to, a),
            UnaryOp::UnsignedToFloat => self.vector(VCVTUQQ2PD, to, 0, from),
            UnaryOp::SignedToFloat => self.vector(VCVTQQ2PD, to, 0, from),
            UnaryOp::FloatToSigned => self.vector(VCVTTPD2QQ, to, 0, from),
            // The maximum turns a NaN into 0, and the conversion saturates upwards by itself.
            UnaryOp::FloatToUnsigned => {
                self.vector(VMAXPD, to, a, RegOrMem::Repeated(0));
                self.vector(VCVTTPD2UQQ, to, 0, RegOrMem::Register(to));
            }
            _ => unreachable!("the table of micro-ops keeps {op:?} out of lanes"),
        }
    }

    /// AVX-512 permutes one register of entries, or two.
    fn wide_lookup(&mut self, to: u8, table: u8, index: u8, skip: u32, length: u32) {
        if length <= 8 {
            return self.vector(VPERMQ, to, index, RegOrMem::At(table, 8 * skip as i32));
        }
        let work = if to == index { 15 } else { to };
        self.vector(VMOVDQU_LOAD, work, 0, RegOrMem::At(table, 0));
        self.vector(VPERMT2Q, work, index, RegOrMem::At(table, 64));
        self.wide_copy(to, work);
    }

    /// The indices pass through an aligned line of the 128 bytes below the stack pointer, which signals leave alone.
    fn lookup_pairs(&mut self, to: u8, table: u8, index: u8, skip: u32, odd: bool) {
        x64!(self
            ; lea rdx, [BYTE rsp - 64]
            ; and rdx, BYTE -64
        );
        self.vector(VMOVDQU_STORE, index, 0, RegOrMem::At(RDX, 0));
        self.vector(VPXOR, to, to, RegOrMem::Register(to));
        for pair in 0..if self.cpu == Cpu::Avx512 { 4 } else { 2 } {
            x64!(self; mov eax, [BYTE rdx + 16 * pair + 8 * i8::from(odd)]);
            self.vector_with(VINSERTI, to, to, RegOrMem::Indexed(table, RAX, 8 * skip as i32), pair as u8);
        }
    }
}
