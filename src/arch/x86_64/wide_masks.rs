//! Templates for several rows that compare, combine what comparisons give, and choose by it. A mask is a `k` register
//! under AVX-512, and a `ymm` under AVX2.

use dynasmrt::DynamicLabel;

use super::condition::Condition;
use super::encoder::{Encoder, FIRST_MASK, RAX};
use super::float::SIGN;
use super::masks::predicate;
use super::pool::Datum;
use super::vex::*;
use crate::arch::Cpu;
use crate::codegen::micro::{Logic, Relation};
use crate::codegen::{Operand, Reg};

impl Encoder {
    /// The number that instructions give to a mask's register.
    pub(super) fn mask_number(&self, register: u8) -> u8 {
        if self.cpu == Cpu::Avx512 { register - FIRST_MASK } else { register }
    }

    /// The operand's register, or `scratch` once it holds the constant.
    fn in_lanes(&mut self, operand: Operand, scratch: u8) -> u8 {
        let Operand::Constant(word) = operand else { return operand.number() };
        self.wide_constant(scratch, word);
        scratch
    }

    /// Sets `mask` where the relation holds; or, if it gives `false`, in the other lanes.
    fn wide_compare(&mut self, relation: Relation, mask: u8, [a, b]: [Operand; 2], within: Masking) -> bool {
        use Relation::*;
        let is_swapped = relation.is_float() && matches!(a, Operand::Constant(_));
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        let (opcode, predicate) = match relation {
            _ if relation.is_float() => (VCMPPD, Some(predicate(relation, is_swapped))),
            _ if self.cpu != Cpu::Avx512 => return self.compare_under_avx2(relation, mask, a, b),
            Equal => (VPCMPUQ, Some(0)),
            Below => (VPCMPUQ, Some(1)),
            BelowOrEqual => (VPCMPUQ, Some(2)),
            NotEqual => (VPCMPUQ, Some(4)),
            AboveOrEqual => (VPCMPUQ, Some(5)),
            Above => (VPCMPUQ, Some(6)),
            SignedLess => (VPCMPQ, Some(1)),
            SignedLessOrEqual => (VPCMPQ, Some(2)),
            SignedGreaterOrEqual => (VPCMPQ, Some(5)),
            SignedGreater => (VPCMPQ, Some(6)),
            AnyBit => (VPTESTMQ, None),
            NoBit => (VPTESTNMQ, None),
            _ => unreachable!("{relation:?} compares no words"),
        };
        let a = self.in_lanes(a, 14);
        self.encode(opcode, mask, a, b.into(), within, predicate);
        true
    }

    /// AVX2 compares words only for equality, and for which is greater as a signed one.
    fn compare_under_avx2(&mut self, relation: Relation, mask: u8, a: Operand, b: Operand) -> bool {
        use Relation::*;
        match relation {
            Equal | NotEqual => self.vector(VPCMPEQQ, mask, a.number(), b.into()),
            NoBit | AnyBit => {
                self.vector(VPAND, mask, a.number(), b.into());
                self.vector(VPCMPEQQ, mask, mask, RegOrMem::Repeated(0));
            }
            _ => {
                let is_unsigned = matches!(relation, Below | BelowOrEqual | Above | AboveOrEqual);
                let (a, b) = if is_unsigned { (self.as_signed(a, 15), self.as_signed(b, 14)) } else { (a, b) };
                let is_swapped = matches!(relation, Below | AboveOrEqual | SignedLess | SignedGreaterOrEqual);
                let (greater, lesser) = if is_swapped { (b, a) } else { (a, b) };
                let greater = self.in_lanes(greater, 14);
                self.vector(VPCMPGTQ, mask, greater, lesser.into());
            }
        }
        matches!(relation, Equal | NoBit | Below | Above | SignedLess | SignedGreater)
    }

    /// Flipping the sign bits turns an unsigned order into the signed one.
    fn as_signed(&mut self, operand: Operand, scratch: u8) -> Operand {
        if let Operand::Constant(word) = operand {
            return Operand::Constant(word ^ SIGN);
        }
        self.vector(VPXOR, scratch, operand.number(), RegOrMem::Repeated(SIGN));
        Operand::Reg(Reg(scratch))
    }

    /// A mask, and whether it is set where the relation holds or in the other lanes.
    fn wide_condition(&mut self, relation: Relation, [a, b]: [Operand; 2]) -> (u8, bool) {
        if relation.reads_mask() {
            return (self.mask_number(a.number()), relation == Relation::Set);
        }
        let scratch = if self.cpu == Cpu::Avx512 { SCRATCH_MASK } else { 15 };
        (scratch, self.wide_compare(relation, scratch, [a, b], Masking::None))
    }

    pub(super) fn wide_mask(&mut self, relation: Relation, to: u8, operands: [Operand; 2]) {
        if !self.wide_compare(relation, self.mask_number(to), operands, Masking::None) {
            self.vector(VPXOR, to, to, RegOrMem::Repeated(u64::MAX));
        }
    }

    pub(super) fn wide_refine(&mut self, relation: Relation, to: u8, operands: [Operand; 2], within: u8) {
        self.wide_compare(relation, self.mask_number(to), operands, Masking::Merging(self.mask_number(within)));
    }

    pub(super) fn wide_combine(&mut self, logic: Logic, to: u8, a: u8, b: u8) {
        let (in_masks, in_vectors) = match logic {
            Logic::And => (KANDB, VPAND),
            Logic::Or => (KORB, VPOR),
            Logic::NotAnd => (KANDNB, VPANDN),
        };
        let [to, a, b] = [to, a, b].map(|register| self.mask_number(register));
        self.vector(if self.cpu == Cpu::Avx512 { in_masks } else { in_vectors }, to, a, RegOrMem::Register(b));
    }

    pub(super) fn wide_branch(&mut self, relation: Relation, operands: [Operand; 2], to: DynamicLabel) {
        let (mask, holds) = self.wide_condition(relation, operands);
        if self.cpu == Cpu::Avx512 {
            // The carry says that every lane is set.
            self.vector(KORTESTB, mask, 0, RegOrMem::Register(mask));
            return self.jump_if(if holds { Condition::NotEqual } else { Condition::AboveOrEqual }, to);
        }
        self.vector(VMOVMSKPD, RAX, 0, RegOrMem::Register(mask));
        self.compare_words(RAX, Operand::Constant(if holds { 0 } else { 0b1111 }));
        self.jump_if(Condition::NotEqual, to);
    }

    pub(super) fn wide_test(&mut self, relation: Relation, to: u8, operands: [Operand; 2]) {
        let one = RegOrMem::Pool(Datum::Word(1));
        match (self.wide_condition(relation, operands), self.cpu) {
            ((mask, true), Cpu::Avx512) => self.masked(VPBROADCASTQ, to, 0, one, Masking::Zeroing(mask)),
            ((mask, false), Cpu::Avx512) => {
                self.vector(KNOTB, SCRATCH_MASK, 0, RegOrMem::Register(mask));
                self.masked(VPBROADCASTQ, to, 0, one, Masking::Zeroing(SCRATCH_MASK));
            }
            ((mask, true), _) => self.vector(VPAND, to, mask, RegOrMem::Repeated(1)),
            ((mask, false), _) => self.vector(VPANDN, to, mask, RegOrMem::Repeated(1)),
        }
    }

    pub(super) fn wide_select(&mut self, relation: Relation, to: u8, [a, b, yes, no]: [Operand; 4]) {
        match (relation, b) {
            (Relation::FloatLess, _) if (yes, no) == (a, b) => self.extreme(VMINPD, to, a, b),
            (Relation::FloatLess, _) if (yes, no) == (b, a) => self.extreme(VMAXPD, to, b, a),
            (Relation::Below, _) if (yes, no) == (a, b) && self.cpu == Cpu::Avx512 => self.extreme(VPMINUQ, to, a, b),
            // A blend looks only at the sign.
            (Relation::AnyBit | Relation::NoBit, Operand::Constant(bit))
                if bit.is_power_of_two() && self.cpu == Cpu::Avx2 =>
            {
                self.vector_with(SHIFT_GROUP, 6, 15, a.into(), bit.leading_zeros() as u8);
                let (set, clear) = if relation == Relation::AnyBit { (yes, no) } else { (no, yes) };
                self.wide_blend_by_sign(to, 15, set, clear);
            }
            _ => match self.wide_condition(relation, [a, b]) {
                (mask, true) => self.wide_blend(to, mask, yes, no),
                (mask, false) => self.wide_blend(to, mask, no, yes),
            },
        }
    }

    fn extreme(&mut self, opcode: Opcode, to: u8, a: Operand, b: Operand) {
        let a = self.in_lanes(a, 14);
        self.vector(opcode, to, a, b.into());
    }

    fn wide_blend(&mut self, to: u8, mask: u8, set: Operand, clear: Operand) {
        match (self.cpu, set, clear) {
            (Cpu::Avx512, Operand::Constant(word), Operand::Constant(0)) => {
                self.masked(VPBROADCASTQ, to, 0, RegOrMem::Pool(Datum::Word(word)), Masking::Zeroing(mask))
            }
            (Cpu::Avx512, _, Operand::Constant(0)) => self.masked(VMOVDQA, to, 0, set.into(), Masking::Zeroing(mask)),
            (Cpu::Avx512, ..) => {
                let clear = self.in_lanes(clear, 14);
                self.masked(VPBLENDMQ, to, clear, set.into(), Masking::Merging(mask));
            }
            (_, _, Operand::Constant(0)) => self.vector(VPAND, to, mask, set.into()),
            (_, Operand::Constant(0), _) => self.vector(VPANDN, to, mask, clear.into()),
            _ => self.wide_blend_by_sign(to, mask, set, clear),
        }
    }

    fn wide_blend_by_sign(&mut self, to: u8, mask: u8, set: Operand, clear: Operand) {
        let clear = self.in_lanes(clear, 14);
        self.vector_with(VBLENDVPD, to, clear, set.into(), mask << 4);
    }
}
