//! Float templates, and every operation of one operand.

use dynasmrt::DynasmApi;
use dynasmrt::aarch64::encode_floating_point_immediate;

use super::encoder::{Encoder, SCRATCH};
use crate::arch::recipes::DIGIT_SPLITS;
use crate::codegen::Operand;
use crate::codegen::micro::{FloatOp, UnaryOp};

/// Whether `fmov` takes the float as an immediate.
fn is_immediate(float: f64) -> bool {
    f64::from(float as f32) == float && encode_floating_point_immediate(float as f32).is_some()
}

impl Encoder {
    /// Leaves the flags alone.
    pub(super) fn load_float(&mut self, to: u8, from: Operand) {
        match from {
            Operand::Reg(from) if from.number() == to => {}
            Operand::Reg(from) => a64!(self; mov V(to).B16, V(from.number()).B16),
            Operand::Constant(0) => a64!(self; fmov D(to), xzr),
            Operand::Constant(bits) if is_immediate(f64::from_bits(bits)) => {
                a64!(self; fmov D(to), f64::from_bits(bits) as f32)
            }
            Operand::Constant(_) => {
                self.load_word(SCRATCH, from);
                a64!(self; fmov D(to), x16);
            }
        }
    }

    pub(super) fn float(&mut self, op: FloatOp, to: u8, a: u8, b: u8) {
        match op {
            FloatOp::Add => a64!(self; fadd D(to), D(a), D(b)),
            FloatOp::Sub => a64!(self; fsub D(to), D(a), D(b)),
            FloatOp::Mul => a64!(self; fmul D(to), D(a), D(b)),
            FloatOp::Div => a64!(self; fdiv D(to), D(a), D(b)),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, to: u8, a: u8) {
        match op {
            UnaryOp::LeadingZeros => a64!(self; clz X(to), X(a)),
            UnaryOp::TrailingZeros => a64!(self
                ; rbit X(to), X(a)
                ; clz X(to), X(to)
            ),
            UnaryOp::SwapBytes => a64!(self; rev X(to), X(a)),
            UnaryOp::FourDigits => self.digits(&DIGIT_SPLITS[1..], to, a),
            UnaryOp::EightDigits => self.digits(&DIGIT_SPLITS, to, a),
            UnaryOp::Sqrt => a64!(self; fsqrt D(to), D(a)),
            UnaryOp::Abs => a64!(self; fabs D(to), D(a)),
            UnaryOp::Floor => a64!(self; frintm D(to), D(a)),
            UnaryOp::Ceil => a64!(self; frintp D(to), D(a)),
            UnaryOp::Trunc => a64!(self; frintz D(to), D(a)),
            UnaryOp::UnsignedToFloat => a64!(self; ucvtf D(to), X(a)),
            UnaryOp::SignedToFloat => a64!(self; scvtf D(to), X(a)),
            UnaryOp::FloatToUnsigned => a64!(self; fcvtzu X(to), D(a)),
            UnaryOp::FloatToSigned => a64!(self; fcvtzs X(to), D(a)),
            UnaryOp::FloatBits | UnaryOp::LowHalf => a64!(self; fmov X(to), D(a)),
            UnaryOp::HighHalf => a64!(self; umov X(to), V(a).D[1]),
            UnaryOp::FloatFromBits => a64!(self; fmov D(to), X(a)),
            UnaryOp::Narrow => a64!(self
                ; fcvt s31, D(a)
                ; fmov W(to), s31
            ),
            UnaryOp::Widen => a64!(self
                ; fmov S(to), W(a)
                ; fcvt D(to), S(to)
            ),
        }
    }
}
