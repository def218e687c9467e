//! Templates for one row that compare, combine what comparisons give, and choose by it. `micro::masks` says what a mask is.

use dynasmrt::DynasmLabelApi;

use super::encoder::{Encoder, RAX, RDX};
use super::pool::Datum;
use super::vex::{KMOVB_FROM_WORD, Masking, RegOrMem, SCRATCH_MASK, VBLENDMPD_128};
use crate::arch::Cpu;
use crate::codegen::micro::{IntOp, Logic, RegClass, Relation};
use crate::codegen::{Operand, Reg};

/// `to = a $legacy b` of all 16 bytes, where a constant is read from the pool.
macro_rules! bitwise {
    ($encoder:ident, $legacy:ident $vex:ident, $to:expr, $a:expr, $b:expr) => {
        $encoder.two_address($to, $a, $b, |encoder, to, a| match $b {
            Operand::Reg(b) => sse_binary!(encoder; $legacy $vex to, a, Rx(b.number())),
            Operand::Constant(bits) => {
                let bits = encoder.datum(Datum::Pair(bits, 0));
                sse_binary!(encoder; $legacy $vex to, a, [=>bits])
            }
        })
    };
}

/// The immediate of `cmpsd` and `vcmppd`. Only AVX has those for operands that have been swapped.
pub(super) fn predicate(relation: Relation, is_swapped: bool) -> u8 {
    let (plain, swapped) = match relation {
        Relation::FloatEqual => (0, 0),
        Relation::FloatLess => (1, 14),
        Relation::FloatLessOrEqual => (2, 13),
        Relation::FloatNotEqual => (4, 4),
        Relation::FloatNotLess => (5, 10),
        Relation::FloatNotLessOrEqual => (6, 9),
        _ => unreachable!("{relation:?} compares no floats"),
    };
    if is_swapped { swapped } else { plain }
}

fn is_vector(operand: Operand) -> bool {
    matches!(operand, Operand::Reg(register) if register.0 >= Reg::FIRST_VECTOR)
}

impl Encoder {
    /// Sets the flags that `Condition::from(relation)` tests.
    pub(super) fn set_flags(&mut self, relation: Relation, a: Operand, b: Operand) {
        match relation {
            Relation::Set | Relation::Clear => {
                let word = self.lowest_bit(RAX, a);
                self.test_bits(word, Operand::Constant(1));
            }
            Relation::AnyBit | Relation::NoBit => self.test_bits(a.number(), b),
            Relation::FloatEqual | Relation::FloatNotEqual => {
                self.float_mask(Relation::FloatEqual, 15, a, b);
                self.set_flags(Relation::Set, Operand::Reg(Reg(Reg::FIRST_VECTOR + 15)), b);
            }
            // It compares `b` with `a`, since "above" is the one order that is false with a NaN.
            _ if relation.is_float() => {
                let b = self.in_register(b, 15);
                match a {
                    Operand::Reg(a) => sse!(self; ucomisd vucomisd Rx(b), Rx(a.number())),
                    Operand::Constant(bits) => {
                        let a = self.datum(Datum::Word(bits));
                        sse!(self; ucomisd vucomisd Rx(b), QWORD [=>a]);
                    }
                }
            }
            _ => self.compare_words(a.number(), b),
        }
    }

    /// An integer register whose lowest bit is the mask's: its own, or else `spare`.
    fn lowest_bit(&mut self, spare: u8, mask: Operand) -> u8 {
        if !is_vector(mask) {
            return mask.number();
        }
        sse!(self; movd vmovd Rd(spare), Rx(mask.number()));
        spare
    }

    fn test_bits(&mut self, word: u8, bits: Operand) {
        match bits {
            Operand::Reg(bits) => x64!(self; test Rq(word), Rq(bits.number())),
            Operand::Constant(bits @ ..=0xff) => x64!(self; test Rb(word), bits as i8),
            Operand::Constant(bits @ ..=0xffff_ffff) => x64!(self; test Rd(word), bits as i32),
            Operand::Constant(bits) => {
                let bits = self.datum(Datum::Word(bits));
                x64!(self; test [=>bits], Rq(word));
            }
        }
    }

    fn float_mask(&mut self, relation: Relation, to: u8, a: Operand, b: Operand) {
        let is_swapped = self.has_avx() && matches!(a, Operand::Constant(_));
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        arithmetic!(self, cmpsd vcmpsd, to, a, b, predicate(relation, is_swapped) as i8);
    }

    pub(super) fn test(&mut self, relation: Relation, to: u8, a: Operand, b: Operand) {
        if relation == Relation::Set {
            let word = self.lowest_bit(to, a);
            return self.int(IntOp::And, to, word, Operand::Constant(1));
        }
        self.set_flags(relation, a, b);
        self.set_if(relation.into(), RAX);
        x64!(self; movzx Rd(to), al);
    }

    pub(super) fn mask(&mut self, relation: Relation, class: RegClass, to: u8, a: Operand, b: Operand) {
        match (class, relation) {
            (RegClass::Float, _) => self.float_mask(relation, to, a, b),
            (_, Relation::FloatEqual | Relation::FloatNotEqual) => {
                self.float_mask(relation, 15, a, b);
                sse!(self; movd vmovd Rd(to), xmm15);
            }
            _ => {
                self.set_flags(relation, a, b);
                self.set_if(relation.into(), to);
            }
        }
    }

    pub(super) fn combine(&mut self, logic: Logic, class: RegClass, to: u8, a: Operand, b: Operand) {
        let (a, b) = if logic != Logic::NotAnd && b.number() == to { (b, a) } else { (a, b) };
        match (logic, class) {
            (Logic::And, RegClass::Float) => bitwise!(self, andps vandps, to, a, b),
            (Logic::Or, RegClass::Float) => bitwise!(self, orps vorps, to, a, b),
            (Logic::NotAnd, RegClass::Float) => bitwise!(self, andnps vandnps, to, a, b),
            (Logic::And, _) => self.int(IntOp::And, to, a.number(), b),
            (Logic::Or, _) => self.int(IntOp::Or, to, a.number(), b),
            (Logic::NotAnd, _) if self.has_avx() => x64!(self; andn Rq(to), Rq(a.number()), Rq(b.number())),
            (Logic::NotAnd, _) => {
                self.load_word(RAX, a);
                x64!(self; not rax);
                self.int(IntOp::And, to, RAX, b);
            }
        }
    }

    /// `minsd a, b` is `a < b ? a : b`, NaNs and zeros included. Any other choice of floats blends by a mask.
    pub(super) fn select_float(&mut self, relation: Relation, to: u8, [a, b, yes, no]: [Operand; 4]) {
        match (relation, yes, no) {
            (Relation::FloatLess, ..) if (yes, no) == (a, b) => arithmetic!(self, minsd vminsd, to, a, b),
            (Relation::FloatLess, ..) if (yes, no) == (b, a) => arithmetic!(self, maxsd vmaxsd, to, b, a),
            (Relation::Clear, ..) => self.select_float(Relation::Set, to, [a, b, no, yes]),
            (Relation::Set, ..) if is_vector(a) => self.blend(to, a, yes, no),
            // Only the first arm of a blend can be in memory.
            (_, Operand::Reg(_), Operand::Constant(1..)) if relation != Relation::Set && self.has_avx() => {
                self.select_float(relation.negated(), to, [a, b, no, yes])
            }
            _ if relation.is_float() => {
                self.float_mask(relation, 15, a, b);
                self.blend(to, Operand::Reg(Reg(15)), yes, no);
            }
            (Relation::Set, ..) if self.cpu == Cpu::Avx512 => self.blend_by_bit(to, a.number(), yes, no),
            (_, Operand::Constant(_), Operand::Constant(_)) => self.select_bits(relation, to, [a, b, yes, no]),
            _ if !self.has_avx() => self.select_bits(relation, to, [a, b, yes, no]),
            (Relation::Set, ..) => self.blend_by_bit(to, a.number(), yes, no),
            _ => {
                self.set_flags(relation, a, b);
                self.set_if(relation.into(), RAX);
                self.blend_by_bit(to, RAX, yes, no);
            }
        }
    }

    /// Chooses between the two floats' bits, in integer registers.
    fn select_bits(&mut self, relation: Relation, to: u8, [a, b, yes, no]: [Operand; 4]) {
        self.set_flags(relation, a, b);
        self.float_bits(RAX, no);
        if let Operand::Reg(_) = yes {
            self.float_bits(RDX, yes);
            self.move_if(relation.into(), RAX, Operand::Reg(Reg(RDX)));
        } else {
            self.move_if(relation.into(), RAX, yes);
        }
        sse!(self; movq vmovq Rx(to), rax);
    }

    /// By the lowest bit of a word, which leaves the floats in their own registers.
    fn blend_by_bit(&mut self, to: u8, word: u8, yes: Operand, no: Operand) {
        if self.cpu != Cpu::Avx512 {
            x64!(self
                ; vmovd xmm15, Rd(word)
                ; vpsllq xmm15, xmm15, 63
            );
            return self.blend_by_sign(to, 15, yes, no);
        }
        self.vector(KMOVB_FROM_WORD, SCRATCH_MASK, 0, RegOrMem::Register(word));
        let no = self.in_register(no, 13);
        self.masked(VBLENDMPD_128, to, no, yes.into(), Masking::Merging(SCRATCH_MASK));
    }

    fn blend_by_sign(&mut self, to: u8, mask: u8, yes: Operand, no: Operand) {
        let no = self.in_register(no, 13);
        match yes {
            Operand::Reg(yes) => x64!(self; vblendvpd Rx(to), Rx(no), Rx(yes.number()), Rx(mask)),
            Operand::Constant(bits) => {
                let yes = self.datum(Datum::Pair(bits, 0));
                x64!(self; vblendvpd Rx(to), Rx(no), [=>yes], Rx(mask));
            }
        }
    }

    fn blend(&mut self, to: u8, mask: Operand, yes: Operand, no: Operand) {
        match (yes, no) {
            (_, Operand::Constant(0)) => bitwise!(self, andps vandps, to, mask, yes),
            (Operand::Constant(0), _) => bitwise!(self, andnps vandnps, to, mask, no),
            _ if self.has_avx() => self.blend_by_sign(to, mask.number(), yes, no),
            _ => {
                bitwise!(self, andps vandps, 14, mask, yes);
                bitwise!(self, andnps vandnps, to, mask, no);
                x64!(self; orps Rx(to), xmm14);
            }
        }
    }
}
