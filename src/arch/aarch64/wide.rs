//! Templates for two rows at once, in NEON. What it lacks, `micro::widen` has rewritten or `split::neon` keeps scalar.

use dynasmrt::DynasmApi;

use super::encoder::{Encoder, FAR, KeptInScratch, SCRATCH};
use super::memory::Width;
use crate::codegen::micro::{FloatOp, IntOp, Op, UnaryOp};
use crate::codegen::{Operand, Reg};

impl Encoder {
    pub(super) fn wide_constant(&mut self, to: u8, word: u64) {
        self.load_word(SCRATCH, Operand::Constant(word));
        a64!(self; dup V(to).D2, x16);
    }

    pub(super) fn wide(&mut self, op: Op, to: u8, operands: [Operand; 4]) {
        let [a, b, ..] = operands;
        if self.kept.until != self.code.offset().0 {
            self.kept = KeptInScratch::default();
        }
        match op {
            Op::Int(op) => self.wide_int(op, to, a.number(), b),
            Op::Float(FloatOp::Add) => a64!(self; fadd V(to).D2, V(a.number()).D2, V(b.number()).D2),
            Op::Float(FloatOp::Sub) => a64!(self; fsub V(to).D2, V(a.number()).D2, V(b.number()).D2),
            Op::Float(FloatOp::Mul) => a64!(self; fmul V(to).D2, V(a.number()).D2, V(b.number()).D2),
            Op::Float(FloatOp::Div) => a64!(self; fdiv V(to).D2, V(a.number()).D2, V(b.number()).D2),
            Op::Unary(op) => self.wide_unary(op, to, a.number()),
            Op::Test(relation) => self.wide_test(relation, to, [a, b]),
            Op::Select(relation) => self.wide_select(relation, to, operands),
            Op::Mask(relation) => self.wide_mask(relation, to, [a, b]),
            Op::Combine(logic) => self.wide_combine(logic, to, a.number(), b.number()),
            Op::LookupPairs { skip, odd } => {
                self.kept.column = None;
                a64!(self
                    ; umov x16, V(b.number()).D[u32::from(odd)]
                    ; add x16, X(a.number()), x16, lsl 3
                );
                self.load(Width::Quad, to, SCRATCH, 8 * skip);
            }
            Op::Unpair { second: false } => a64!(self; zip1 V(to).D2, V(a.number()).D2, V(b.number()).D2),
            Op::Unpair { second: true } => a64!(self; zip2 V(to).D2, V(a.number()).D2, V(b.number()).D2),
            Op::Broadcast if a == Operand::Reg(Reg(a.number())) => a64!(self; dup V(to).D2, X(a.number())),
            Op::Broadcast => a64!(self; dup V(to).D2, V(a.number()).D[0]),
            Op::LoadColumn { skip } => {
                self.point_at_row(a.number());
                self.load(Width::Quad, to, SCRATCH, 8 * skip);
            }
            Op::StoreColumn { skip } => {
                self.point_at_row(a.number());
                self.store(Width::Quad, b.number(), SCRATCH, 8 * skip);
            }
            Op::Row => a64!(self
                ; add x17, x20, 1
                ; fmov D(to), x20
                ; ins V(to).D[1], x17
            ),
            _ => unreachable!("`split::neon` keeps {op:?} out of lanes"),
        }
        self.kept.until = self.code.offset().0;
    }

    fn point_at_row(&mut self, column: u8) {
        if self.kept.column.replace(column) != Some(column) {
            a64!(self; add x16, X(column), x20, lsl 3);
        }
    }

    fn wide_int(&mut self, op: IntOp, to: u8, a: u8, b: Operand) {
        let b = match (op, b) {
            (_, Operand::Reg(b)) => b.number(),
            (IntOp::Shl, Operand::Constant(count)) => return a64!(self; shl V(to).D2, V(a).D2, count as u32),
            (IntOp::Shr | IntOp::Sar, Operand::Constant(0)) => return self.load_float(to, Operand::Reg(Reg(a))),
            (IntOp::Shr, Operand::Constant(count)) => return a64!(self; ushr V(to).D2, V(a).D2, count as u32),
            (IntOp::Sar, Operand::Constant(count)) => return a64!(self; sshr V(to).D2, V(a).D2, count as u32),
            _ => unreachable!("{op:?} takes no constant"),
        };
        match op {
            IntOp::Add => a64!(self; add V(to).D2, V(a).D2, V(b).D2),
            IntOp::Sub => a64!(self; sub V(to).D2, V(a).D2, V(b).D2),
            IntOp::MulLow32 => a64!(self
                ; xtn v31.S2, V(a).D2
                ; xtn v30.S2, V(b).D2
                ; umull V(to).D2, v31.S2, v30.S2
            ),
            IntOp::MulLow16 => a64!(self; mul V(to).H8, V(a).H8, V(b).H8),
            IntOp::MulHigh16 => a64!(self
                ; umull v31.S4, V(a).H4, V(b).H4
                ; umull2 v30.S4, V(a).H8, V(b).H8
                ; uzp2 V(to).H8, v31.H8, v30.H8
            ),
            IntOp::And => a64!(self; and V(to).B16, V(a).B16, V(b).B16),
            IntOp::Or => a64!(self; orr V(to).B16, V(a).B16, V(b).B16),
            IntOp::Xor => a64!(self; eor V(to).B16, V(a).B16, V(b).B16),
            IntOp::Shl => a64!(self; ushl V(to).D2, V(a).D2, V(b).D2),
            // A negative count shifts right.
            IntOp::Shr => a64!(self
                ; neg v31.D2, V(b).D2
                ; ushl V(to).D2, V(a).D2, v31.D2
            ),
            _ => unreachable!("`micro::widen` rewrites {op:?}"),
        }
    }

    fn wide_unary(&mut self, op: UnaryOp, to: u8, a: u8) {
        match op {
            UnaryOp::Sqrt => a64!(self; fsqrt V(to).D2, V(a).D2),
            UnaryOp::Abs => a64!(self; fabs V(to).D2, V(a).D2),
            UnaryOp::Floor => a64!(self; frintm V(to).D2, V(a).D2),
            UnaryOp::Ceil => a64!(self; frintp V(to).D2, V(a).D2),
            UnaryOp::Trunc => a64!(self; frintz V(to).D2, V(a).D2),
            UnaryOp::FloatBits | UnaryOp::FloatFromBits => self.load_float(to, Operand::Reg(Reg(a))),
            UnaryOp::UnsignedToFloat => a64!(self; ucvtf V(to).D2, V(a).D2),
            UnaryOp::SignedToFloat => a64!(self; scvtf V(to).D2, V(a).D2),
            UnaryOp::FloatToUnsigned => a64!(self; fcvtzu V(to).D2, V(a).D2),
            UnaryOp::FloatToSigned => a64!(self; fcvtzs V(to).D2, V(a).D2),
            UnaryOp::FourDigits => {
                self.load_digit_factors();
                a64!(self; mov v31.B16, V(a).B16);
                self.spread_fours(to);
            }
            UnaryOp::EightDigits => {
                self.load_digit_factors();
                a64!(self
                    ; xtn v31.S2, V(a).D2
                    ; sqdmulh v30.S2, v31.S2, v29.S[0]
                    ; ushr v30.S2, v30.S2, 13
                    ; mls v31.S2, v30.S2, v29.S[1]
                    ; zip1 v31.S4, v30.S4, v31.S4
                );
                self.spread_fours(to);
            }
            _ => unreachable!("the table of micro-ops keeps {op:?} out of lanes"),
        }
    }

    /// Each divisor follows its reciprocal, rounded up. `sqdmulh` drops 31 bits of a product.
    fn load_digit_factors(&mut self) {
        if std::mem::replace(&mut self.kept.has_factors, true) {
            return;
        }
        let pair = |bits: u32, divisor: u64| Operand::Constant((1u64 << bits).div_ceil(divisor) | divisor << 32);
        self.load_word(FAR, pair(31 + 13, 10_000));
        a64!(self; fmov d29, x17);
        self.load_word(FAR, pair(31, 100));
        a64!(self; ins v29.D[1], x17);
    }

    /// Turns each 32 bits of `v31`, which are below 10^4, into four digits.
    fn spread_fours(&mut self, to: u8) {
        a64!(self
            ; sqdmulh v30.S4, v31.S4, v29.S[2]
            ; mls v31.S4, v30.S4, v29.S[3]
            ; sli v30.S4, v31.S4, 16
            ; movi v31.H8, 103
            ; mul V(to).H8, v30.H8, v31.H8
            ; ushr V(to).H8, V(to).H8, 10
            ; movi v31.H8, 10
            ; mls v30.H8, V(to).H8, v31.H8
            ; sli V(to).H8, v30.H8, 8
        );
    }
}
