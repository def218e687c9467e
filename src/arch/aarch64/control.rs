//! Entry and exit, comparisons and branches, calls, and the choice of each micro-op's template.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::memory::Width;
use super::{Assembler, FAR, FRAME, ROW, SCRATCH, SPILL};
use crate::codegen::{Layout, Operand, Reg, Templates};
use crate::codegen::micro::{Class, IntOp, Op, Relation};

/// No template is longer than this, so a function of fewer than 2^20 / this needs no long branches.
const LONGEST_TEMPLATE: usize = 256;

macro_rules! conditions {
    ($($name:ident $code:ident, $opposite:ident $code_not:ident;)*) => {
        #[derive(Clone, Copy)]
        enum Condition { $($name, $opposite,)* }

        impl Condition {
            fn opposite(self) -> Self {
                match self { $(Self::$name => Self::$opposite, Self::$opposite => Self::$name,)* }
            }
        }

        conditions! { @templates $($name $code $opposite $code_not)* }
    };
    (@templates $($name:ident $code:ident)*) => {
        impl Assembler {
            fn jump_near_if(&mut self, condition: Condition, to: DynamicLabel) {
                match condition { $(Condition::$name => a64!(self; b.$code =>to),)* }
            }

            fn set_if(&mut self, condition: Condition, to: u8) {
                match condition { $(Condition::$name => a64!(self; cset X(to), $code),)* }
            }

            fn select(&mut self, condition: Condition, class: Class, to: u8, yes: u8, no: u8) {
                match (condition, class) { $(
                    (Condition::$name, Class::Int) => a64!(self; csel X(to), X(yes), X(no), $code),
                    (Condition::$name, _) => a64!(self; fcsel D(to), D(yes), D(no), $code),
                )* }
            }
        }
    };
}

conditions! {
    Equal eq, NotEqual ne;
    Below lo, AboveOrEqual hs;
    Above hi, BelowOrEqual ls;
    Less lt, GreaterOrEqual ge;
    Greater gt, LessOrEqual le;
    Minus mi, Plus pl;
}

impl From<Relation> for Condition {
    /// What the flags say after `compare` when the relation holds. `mi` and `ls` are false with a NaN.
    fn from(relation: Relation) -> Self {
        match relation {
            Relation::Equal | Relation::FloatEqual => Self::Equal,
            Relation::NotEqual | Relation::FloatNotEqual => Self::NotEqual,
            Relation::Below => Self::Below,
            Relation::BelowOrEqual | Relation::FloatLessOrEqual => Self::BelowOrEqual,
            Relation::Above => Self::Above,
            Relation::AboveOrEqual => Self::AboveOrEqual,
            Relation::SignedLess => Self::Less,
            Relation::SignedGreater => Self::Greater,
            Relation::FloatLess => Self::Minus,
        }
    }
}

impl Assembler {
    fn jump_if(&mut self, condition: Condition, to: DynamicLabel) {
        if !self.is_long {
            return self.jump_near_if(condition, to);
        }
        let over = self.label();
        self.jump_near_if(condition.opposite(), over);
        a64!(self; b =>to; =>over);
    }

    /// Leaves the callee's integer result in `x16`, and the frame in `x0` again.
    fn call(&mut self, function: u64) {
        self.load_word(SCRATCH, Operand::Constant(function));
        a64!(self; blr x16; mov x16, x0; ldr x0, [sp]);
    }

    fn call_math(&mut self, function: u64, result: u8, a: Operand, b: Operand) {
        let second_is_in_the_way = b != a && matches!(b, Operand::Reg(register) if register.number() == 0);
        if second_is_in_the_way {
            self.load_float(31, b);
        }
        self.load_float(0, a);
        self.load_float(1, if second_is_in_the_way { Operand::Reg(Reg(31)) } else { b });
        self.call(function);
        self.load_float(result, Operand::Reg(Reg(0)));
    }

    fn call_text(&mut self, function: Operand, context: Operand, word: Operand) {
        let Operand::Constant(function) = function else { unreachable!("a function's address is a constant") };
        self.load_word(2, word);
        self.load_word(1, context);
        a64!(self; mov x3, x19);
        self.call(function);
        a64!(self; mov x19, x16);
    }

    /// The callee-saved registers and, in a function that calls, the return address.
    fn saves(layout: Layout) -> impl Iterator<Item = (Reg, u32)> {
        Layout { saved: layout.saved | if layout.calls { Reg(30).bit() } else { 0 }, ..layout }.saves()
    }
}

impl Templates for Assembler {
    type Label = DynamicLabel;

    fn label(&mut self) -> DynamicLabel {
        self.code.new_dynamic_label()
    }

    fn bind(&mut self, label: DynamicLabel) {
        self.code.dynamic_label(label);
    }

    fn offset(&self) -> usize {
        self.code.offset().0
    }

    fn align(&mut self) {
        self.code.align(16, 0);
    }

    fn enter(&mut self, layout: Layout, resume: DynamicLabel) {
        self.is_long = layout.templates >= (1 << 20) / LONGEST_TEMPLATE;
        Self::saves(layout).for_each(|(register, at)| self.store(Width::Word, register.number(), FRAME, at));
        if layout.sets_jump {
            let near = if self.is_long { self.label() } else { resume };
            a64!(self; mov x16, sp; adr x17, =>near; stp x16, x17, [x0, Layout::STACK as i32]);
            if self.is_long {
                let over = self.label();
                a64!(self; b =>over; =>near; b =>resume; =>over);
            }
        }
        if layout.spills {
            self.load(Width::Word, SPILL, FRAME, Layout::SPILL);
        }
        if let Some(at) = layout.row_at {
            self.load(Width::Word, ROW, FRAME, at);
        }
        if layout.calls {
            a64!(self; str x0, [sp, -16]!);
        }
    }

    fn leave(&mut self, layout: Layout, resume: DynamicLabel) {
        if layout.calls {
            a64!(self; add sp, sp, 16);
        }
        if layout.sets_jump {
            a64!(self; movz w16, 0; =>resume);
        }
        if let Some(at) = layout.row_at {
            self.store(Width::Word, ROW, FRAME, at);
        }
        Self::saves(layout).for_each(|(register, at)| self.load(Width::Word, register.number(), FRAME, at));
        if layout.sets_jump { a64!(self; mov w0, w16; ret) } else { a64!(self; movz w0, 0; ret) }
    }

    fn set_status(&mut self, status: u32) {
        self.load_word(SCRATCH, Operand::Constant(status.into()));
    }

    fn long_jump(&mut self) {
        a64!(self; ldr x17, [x0, Layout::STACK]; mov sp, x17; ldr x17, [x0, Layout::RESUME]; br x17);
    }

    fn jump(&mut self, to: DynamicLabel) {
        a64!(self; b =>to);
    }

    fn compare(&mut self, relation: Relation, a: Operand, b: Operand) {
        let a = a.number();
        match (relation.is_float(), b) {
            (true, Operand::Constant(_)) => a64!(self; fcmp D(a), 0.0),
            (true, Operand::Reg(b)) => a64!(self; fcmp D(a), D(b.number())),
            (false, Operand::Constant(word)) => a64!(self; cmp XSP(a), word as u32),
            (false, Operand::Reg(b)) => a64!(self; cmp X(a), X(b.number())),
        }
    }

    fn branch(&mut self, relation: Relation, holds: bool, to: DynamicLabel) {
        let condition = Condition::from(relation);
        self.jump_if(if holds { condition } else { condition.opposite() }, to);
    }

    fn call_step(&mut self, thunk: u64, site: u64, failed: DynamicLabel) {
        self.load_word(1, Operand::Constant(site));
        self.call(thunk);
        a64!(self; cmp w16, 0);
        self.jump_if(Condition::NotEqual, failed);
    }

    fn next_row(&mut self, rows: u32, end_at: u32, top: DynamicLabel) {
        self.load(Width::Word, FAR, FRAME, end_at);
        a64!(self; add x20, x20, rows; cmp x20, x17);
        self.jump_if(Condition::Below, top);
    }

    fn copy(&mut self, class: Class, to: Reg, from: Reg) {
        self.transfer(class, to.number(), Operand::Reg(from));
    }

    fn constant(&mut self, class: Class, to: Reg, word: u64) {
        self.transfer(class, to.number(), Operand::Constant(word));
    }

    fn spill(&mut self, class: Class, from: Reg, at: u32) {
        self.store(class.into(), from.number(), SPILL, at);
    }

    fn reload(&mut self, class: Class, to: Reg, at: u32) {
        self.load(class.into(), to.number(), SPILL, at);
    }

    fn operation(&mut self, op: Op, class: Class, result: Reg, operands: [Operand; 4]) {
        let (to, [a, b, yes, no]) = (result.number(), operands);
        match op {
            Op::Int(IntOp::Sub) if a == Operand::Constant(0) => a64!(self; neg X(to), X(b.number())),
            Op::Int(op) => self.int(op, to, a.number(), b),
            Op::WithShifted { op, left, count } => {
                self.with_shifted(op, to, a.number(), b.number(), left, count.into())
            }
            Op::MulAdd => a64!(self; madd X(to), X(a.number()), X(b.number()), X(yes.number())),
            Op::Float(op) => self.float(op, to, a.number(), b.number()),
            Op::Unary(op) => self.unary(op, to, a.number()),
            Op::Test(relation) => {
                self.compare(relation, a, b);
                self.set_if(relation.into(), to);
            }
            Op::Select(relation) => {
                self.compare(relation, a, b);
                self.select(relation.into(), class, to, yes.number(), no.number());
            }
            Op::Splat(lane) => self.splat(lane, to, a.number()),
            Op::Join => a64!(self; fmov D(to), X(a.number()); ins V(to).D[1], X(b.number())),
            Op::Lanewise(op, lane) => self.lanewise(op, lane, to, a.number(), b.number()),
            Op::ShuffleBytes => a64!(self; tbl V(to).B16, {V(a.number()).B16 * 1}, V(b.number()).B16),
            Op::CallMath(function) => self.call_math(function, to, a, b),
            Op::CallText => self.call_text(a, b, yes),
            _ => self.memory(op, class, to, a, b),
        }
    }

    fn finish(self) -> Result<Vec<u8>, String> {
        self.code.finalize().map_err(|error| error.to_string())
    }
}
