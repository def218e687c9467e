//! The template of each micro-op. A new one does not compile until it has an arm here.

use super::encoder::{Encoder, R12, RDX};
use crate::codegen::Operand;
use crate::codegen::micro::{IntOp, Op, RegClass, structural};

impl Encoder {
    /// `class` is the result's or, for a store, the stored value's.
    pub(super) fn template(&mut self, op: Op, class: RegClass, to: u8, operands: [Operand; 4]) {
        if matches!(class, RegClass::Wide | RegClass::Mask) {
            return self.wide(op, to, operands);
        }
        let [a, b, c, _] = operands;
        match op {
            Op::Int(IntOp::Sub) if a == Operand::Constant(0) => {
                self.load_word(to, b);
                x64!(self; neg Rq(to));
            }
            Op::Int(op) => self.int(op, to, a.number(), b),
            Op::Float(op) => self.float(op, to, a.number(), b),
            Op::Unary(op) => self.unary(op, to, a.number()),
            Op::WithShifted { op, left, count } => self.with_shifted(op, to, a.number(), b.number(), left, count),
            Op::MulAdd => self.multiply_add(to, a.number(), b, c.number()),
            Op::Test(relation) => self.test(relation, to, a, b),
            Op::Select(relation) if class == RegClass::Int => {
                self.set_flags(relation, a, b);
                self.select_word(relation.into(), to, c, operands[3]);
            }
            Op::Select(relation) => self.select_float(relation, to, operands),
            Op::Mask(relation) => self.mask(relation, class, to, a, b),
            Op::Combine(logic) => self.combine(logic, class, to, a, b),
            Op::Refine { .. } => unreachable!("only AVX-512 compares under a mask"),
            Op::Lookup { skip, .. } => self.lookup(class, to, a.number(), b, skip),
            Op::Read { bytes, offset } => self.read(bytes, to, a.number(), b, offset),
            Op::CallWords(function) => self.call_words(function, to, operands),
            Op::CallMath(function) => self.call_math(function, to, a, b),
            Op::Broadcast | Op::LookupPairs { .. } | Op::Unpair { .. } => unreachable!("it is only ever wide"),

            Op::Splat(lane) => self.splat(lane, to, a.number()),
            Op::Join => self.join(to, a.number(), b.number()),
            Op::Lanewise(op, lane) => self.lanewise(op, lane, to, a.number(), b.number()),
            Op::ShuffleBytes => x64!(self; vpshufb Rx(to), Rx(a.number()), Rx(b.number())),

            Op::Load { at } => self.load(class, to, at as i32),
            Op::LoadFlag { at } => displaced!(x64!(self; movzx Rd(to), BYTE [rdi]), at as i32),
            Op::Store { at } => self.store(class, a, at as i32),
            Op::StoreFlag { at } => self.store_flag(a, at as i32),

            Op::Answer if class == RegClass::Int => self.load_word(RDX, a),
            Op::Answer => self.load_float(0, a),

            Op::Row => x64!(self; mov Rq(to), r12),
            Op::LoadColumn { skip } => self.load_indexed(class, to, a.number(), R12, skip),
            Op::StoreColumn { skip } => self.store_column(class, a.number(), b.number(), skip),

            Op::SetCursor => x64!(self; mov rbx, Rq(a.number())),
            Op::Cursor => x64!(self; mov Rq(to), rbx),
            Op::Advance { by } => self.advance(a, by),
            Op::Put { to, bytes } => self.put(to as i32, bytes, a),
            Op::PutBlock { to, from } => self.put_block(to as i32, a.number(), from as i32),
            Op::PutHex { to, upper } => self.hex(to as i32, a.number(), upper),
            Op::PutUuid { to } => self.uuid(to as i32, a.number(), b.number()),
            Op::CallText => self.call_text(a, b, c),

            structural!() => unreachable!("`codegen::emit` lays out {op:?}"),
        }
    }
}
