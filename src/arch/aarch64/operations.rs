//! The template of each micro-op. A new one does not compile until it has an arm here.

use dynasmrt::DynasmApi;

use super::encoder::{CURSOR, Encoder, FRAME, ROW, ZERO};
use super::memory::Width;
use crate::codegen::Operand;
use crate::codegen::micro::{IntOp, Op, RegClass, structural};

impl Encoder {
    /// `class` is the result's or, for a store, the stored value's.
    pub(super) fn template(&mut self, op: Op, class: RegClass, to: u8, operands: [Operand; 4]) {
        if class == RegClass::Wide {
            return self.wide(op, to, operands);
        }
        let [a, b, c, d] = operands;
        match op {
            Op::Int(IntOp::Sub) if a == Operand::Constant(0) => a64!(self; neg X(to), X(b.number())),
            Op::Int(op) => self.int(op, to, a.number(), b),
            Op::Float(op) => self.float(op, to, a.number(), b.number()),
            Op::Unary(op) => self.unary(op, to, a.number()),
            Op::WithShifted { op, left, count } => {
                self.with_shifted(op, to, a.number(), b.number(), left, count.into())
            }
            Op::MulAdd => a64!(self; madd X(to), X(a.number()), X(b.number()), X(c.number())),
            Op::Test(relation) => {
                self.set_flags(relation, a, b);
                self.set_if(self.condition(relation), to);
            }
            Op::Select(relation) => {
                let [yes, no] = [c, d].map(|arm| if arm == Operand::Constant(0) { ZERO } else { arm.number() });
                self.set_flags(relation, a, b);
                self.select(self.condition(relation), class, to, yes, no);
            }
            Op::Mask(relation) => self.start_chain(relation, a, b),
            Op::Refine { relation, when, otherwise } => self.add_link(relation, [a, b], when, otherwise),
            Op::Combine(_) => unreachable!("one row's comparisons are chained"),
            Op::Lookup { skip, .. } => self.lookup(class, to, a.number(), b, skip),
            Op::Read { bytes, offset } => self.read(bytes, to, a.number(), b, offset),
            Op::CallWords(function) => self.call_words(function, to, operands),
            Op::CallMath(function) => self.call_math(function, to, a, b),
            Op::Broadcast | Op::LookupPairs { .. } | Op::Unpair { .. } => unreachable!("it is only ever wide"),

            Op::Splat(lane) => self.splat(lane, to, a.number()),
            Op::Join => a64!(self
                ; fmov D(to), X(a.number())
                ; ins V(to).D[1], X(b.number())
            ),
            Op::Lanewise(op, lane) => self.lanewise(op, lane, to, a.number(), b.number()),
            Op::ShuffleBytes => a64!(self; tbl V(to).B16, {V(a.number()).B16 * 1}, V(b.number()).B16),

            Op::Load { at } => self.load(class.into(), to, FRAME, at),
            Op::LoadFlag { at } => self.load(Width::Byte, to, FRAME, at),
            Op::Store { at } if matches!(a, Operand::Constant(_)) => self.store_in_frame(Width::Word, a, at),
            Op::Store { at } => self.store_in_frame(class.into(), a, at),
            Op::StoreFlag { at } => self.store_in_frame(Width::Byte, a, at),

            Op::Answer if class == RegClass::Int => self.load_word(1, a),
            Op::Answer => a64!(self; fmov x1, D(a.number())),

            Op::Row => self.add_constant(to, ROW, 0),
            Op::LoadColumn { skip } => self.load_indexed(class, to, a.number(), ROW, skip),
            Op::StoreColumn { skip } => self.store_column(class, a.number(), b.number(), skip),

            Op::SetCursor => self.load_word(CURSOR, a),
            Op::Cursor => a64!(self; mov X(to), x19),
            Op::Advance { by } => self.advance(a, by),
            Op::Put { to, bytes: 1 } => self.store(Width::Byte, a.number(), CURSOR, to),
            Op::Put { to, bytes: 2 | 4 } => self.store(Width::Half, a.number(), CURSOR, to),
            Op::Put { to, .. } => self.store(Width::Word, a.number(), CURSOR, to),
            Op::PutBlock { to, from } => {
                self.load(Width::Quad, 31, a.number(), from);
                self.store(Width::Quad, 31, CURSOR, to);
            }
            Op::PutHex { to, upper } => self.hex(to, a.number(), upper),
            Op::PutUuid { to } => self.uuid(to, a.number(), b.number()),
            Op::CallText => self.call_text(a, b, c),

            structural!() => unreachable!("`codegen::emit` lays out {op:?}"),
        }
    }
}
