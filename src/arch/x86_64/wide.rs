//! Templates for several rows at once: eight in a `zmm` under AVX-512, or four in a `ymm` under AVX2. What a level
//! lacks, `micro::widen` has already rewritten.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::encoder::{Encoder, R12, RAX, RBP, RDX};
use super::float::{SIGN, predicate, rounding};
use super::pool::Datum;
use super::vex::*;
use crate::arch::Cpu;
use crate::codegen::micro::{FloatOp, IntOp, Op, Relation, UnaryOp};
use crate::codegen::{Operand, Reg};

fn source(operand: Operand) -> RegOrMem {
    match operand {
        Operand::Reg(register) => RegOrMem::Register(register.number()),
        Operand::Constant(word) => RegOrMem::Repeated(word),
    }
}

impl Encoder {
    pub(super) fn wide_copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.vector(VMOVDQA, to, 0, RegOrMem::Register(from));
        }
    }

    pub(super) fn wide_constant(&mut self, to: u8, word: u64) {
        self.vector(VPBROADCASTQ, to, 0, RegOrMem::Pool(Datum::Word(word)));
    }

    pub(super) fn wide_spill(&mut self, from: u8, at: u32) {
        self.vector(VMOVDQU_STORE, from, 0, RegOrMem::At(RBP, at as i32));
    }

    pub(super) fn wide_reload(&mut self, to: u8, at: u32) {
        self.vector(VMOVDQU_LOAD, to, 0, RegOrMem::At(RBP, at as i32));
    }

    pub(super) fn wide(&mut self, op: Op, to: u8, operands: [Operand; 4]) {
        let [a, b, ..] = operands;
        let column = |skip: u32| RegOrMem::Indexed(a.number(), R12, 8 * skip as i32);
        match op {
            Op::Int(op) => self.wide_int(op, to, a.number(), b),
            Op::Float(FloatOp::Add) => self.vector(VADDPD, to, a.number(), source(b)),
            Op::Float(FloatOp::Sub) => self.vector(VSUBPD, to, a.number(), source(b)),
            Op::Float(FloatOp::Mul) => self.vector(VMULPD, to, a.number(), source(b)),
            Op::Float(FloatOp::Div) => self.vector(VDIVPD, to, a.number(), source(b)),
            Op::Unary(op) => self.wide_unary(op, to, a.number()),
            Op::Test(relation) => self.wide_test(relation, to, a.number(), b.number()),
            Op::Select(relation) => self.wide_select(relation, to, operands.map(Operand::number)),
            Op::Lookup { skip, length } => self.wide_lookup(to, a.number(), b.number(), skip, length),
            Op::LookupPairs { skip, odd } => self.lookup_pairs(to, a.number(), b.number(), skip, odd),
            Op::Unpair { second: false } => self.vector(VPUNPCKLQDQ, to, a.number(), source(b)),
            Op::Unpair { second: true } => self.vector(VPUNPCKHQDQ, to, a.number(), source(b)),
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

    pub(super) fn wide_branch(&mut self, relation: Relation, a: u8, b: u8, to: DynamicLabel) {
        match (self.wide_compare(relation, a, b), self.cpu) {
            (_, Cpu::Avx512) => {
                const KORTESTB_K1_K1: [u8; 4] = [0xc5, 0xf9, 0x98, 0xc9];
                self.note_template();
                self.code.extend(KORTESTB_K1_K1);
            }
            (holds, _) => {
                self.vector(VMOVMSKPD, RAX, 0, RegOrMem::Register(15));
                x64!(self; cmp eax, if holds { 0 } else { 0b1111 });
            }
        }
        x64!(self; jne =>to);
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
                if op == IntOp::Mul && to != a && !matches!(source(b), RegOrMem::Register(b) if b == to) {
                    self.vector(VPXOR, to, to, RegOrMem::Register(to));
                }
                return self.vector(opcode, to, a, source(b));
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

    /// Leaves the lanes where the relation holds in `k1` or in `ymm15`; or, if it gives `false`, the other lanes.
    fn wide_compare(&mut self, relation: Relation, a: u8, b: u8) -> bool {
        use Relation::*;
        if relation.is_float() {
            self.vector_with(
                VCMPPD,
                if self.cpu == Cpu::Avx512 { 1 } else { 15 },
                a,
                RegOrMem::Register(b),
                predicate(relation),
            );
            return true;
        }
        if self.cpu == Cpu::Avx512 {
            let predicate = match relation {
                Equal => 0,
                Below | SignedLess => 1,
                BelowOrEqual => 2,
                NotEqual => 4,
                AboveOrEqual => 5,
                Above | SignedGreater => 6,
                FloatEqual | FloatNotEqual | FloatLess | FloatLessOrEqual => unreachable!("floats are compared above"),
            };
            let opcode = if matches!(relation, SignedLess | SignedGreater) { VPCMPQ } else { VPCMPUQ };
            self.vector_with(opcode, 1, a, RegOrMem::Register(b), predicate);
            return true;
        }
        let (mut greater, mut lesser) =
            if matches!(relation, Below | AboveOrEqual | SignedLess) { (b, a) } else { (a, b) };
        // Flipping the sign bits turns an unsigned order into the signed one.
        if matches!(relation, Below | BelowOrEqual | Above | AboveOrEqual) {
            self.vector(VPXOR, 15, greater, RegOrMem::Repeated(SIGN));
            self.vector(VPXOR, 14, lesser, RegOrMem::Repeated(SIGN));
            (greater, lesser) = (15, 14);
        }
        self.vector(
            if matches!(relation, Equal | NotEqual) { VPCMPEQQ } else { VPCMPGTQ },
            15,
            greater,
            RegOrMem::Register(lesser),
        );
        !matches!(relation, NotEqual | BelowOrEqual | AboveOrEqual)
    }

    fn wide_test(&mut self, relation: Relation, to: u8, a: u8, b: u8) {
        match (self.wide_compare(relation, a, b), self.cpu) {
            (_, Cpu::Avx512) => self.masked(VPBROADCASTQ, to, 0, RegOrMem::Pool(Datum::Word(1)), Mask::Zeroing),
            (true, _) => self.vector(VPAND, to, 15, RegOrMem::Repeated(1)),
            (false, _) => self.vector(VPADDQ, to, 15, RegOrMem::Repeated(1)),
        }
    }

    fn wide_select(&mut self, relation: Relation, to: u8, [a, b, yes, no]: [u8; 4]) {
        match relation {
            Relation::FloatLess if (yes, no) == (a, b) => self.vector(VMINPD, to, a, RegOrMem::Register(b)),
            Relation::FloatLess if (yes, no) == (b, a) => self.vector(VMAXPD, to, b, RegOrMem::Register(a)),
            Relation::Below if (yes, no) == (a, b) && self.cpu == Cpu::Avx512 => {
                self.vector(VPMINUQ, to, a, RegOrMem::Register(b))
            }
            _ => match (self.wide_compare(relation, a, b), self.cpu) {
                (_, Cpu::Avx512) => self.masked(VPBLENDMQ, to, no, RegOrMem::Register(yes), Mask::Merging),
                (true, _) => self.vector_with(VBLENDVPD, to, no, RegOrMem::Register(yes), 15 << 4),
                (false, _) => self.vector_with(VBLENDVPD, to, yes, RegOrMem::Register(no), 15 << 4),
            },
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
