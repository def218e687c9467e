//! Templates for the 16-byte register types.

use dynasmrt::DynasmApi;

use super::encoder::{Encoder, SCRATCH};
use crate::arch::recipes::quiet_nans;
use crate::codegen::Operand;
use crate::codegen::micro::{Lane, LaneOp};

impl Encoder {
    pub(super) fn splat(&mut self, lane: Lane, to: u8, word: u8) {
        match lane {
            Lane::I8 => a64!(self; dup V(to).B16, W(word)),
            Lane::I16 => a64!(self; dup V(to).H8, W(word)),
            Lane::I32 | Lane::F32 => a64!(self; dup V(to).S4, W(word)),
            Lane::I64 | Lane::F64 => a64!(self; dup V(to).D2, X(word)),
        }
    }

    pub(super) fn lanewise(&mut self, op: LaneOp, lane: Lane, to: u8, a: u8, b: u8) {
        macro_rules! neon {
            ($mnemonic:ident $lanes:ident) => {
                a64!(self; $mnemonic V(to).$lanes, V(a).$lanes, V(b).$lanes)
            };
        }
        match (op, lane) {
            (LaneOp::Add, Lane::I8) => neon!(add B16),
            (LaneOp::Add, Lane::I16) => neon!(add H8),
            (LaneOp::Add, Lane::I32) => neon!(add S4),
            (LaneOp::Add, Lane::I64) => neon!(add D2),
            (LaneOp::Add, Lane::F32) => neon!(fadd S4),
            (LaneOp::Add, Lane::F64) => neon!(fadd D2),
            (LaneOp::Sub, Lane::I8) => neon!(sub B16),
            (LaneOp::Sub, Lane::I16) => neon!(sub H8),
            (LaneOp::Sub, Lane::I32) => neon!(sub S4),
            (LaneOp::Sub, Lane::I64) => neon!(sub D2),
            (LaneOp::Sub, Lane::F32) => neon!(fsub S4),
            (LaneOp::Sub, Lane::F64) => neon!(fsub D2),
            (LaneOp::Mul, Lane::I8) => neon!(mul B16),
            (LaneOp::Mul, Lane::I16) => neon!(mul H8),
            (LaneOp::Mul, Lane::I32) => neon!(mul S4),
            (LaneOp::Mul, Lane::I64) => unreachable!("the builder multiplies the two halves"),
            (LaneOp::Mul, Lane::F32) => neon!(fmul S4),
            (LaneOp::Mul, Lane::F64) => neon!(fmul D2),
        }
        let Some(nans) = quiet_nans(lane) else { return };
        self.load_word(SCRATCH, Operand::Constant(nans));
        if lane == Lane::F32 {
            a64!(self; fcmeq v30.S4, V(to).S4, V(to).S4)
        } else {
            a64!(self; fcmeq v30.D2, V(to).D2, V(to).D2)
        }
        a64!(self
            ; dup v31.D2, x16
            ; bif V(to).B16, v31.B16, v30.B16
        );
    }
}
