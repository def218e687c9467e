//! Entry and exit, comparisons and branches, calls, and the choice of each micro-op's template.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::{Assembler, RAX, RDX};
use crate::codegen::{Layout, Operand, Reg, Templates};
use crate::codegen::micro::{Class, IntOp, Op, Relation};

macro_rules! conditions {
    ($($name:ident $jump:ident $set:ident $move:ident, $opposite:ident $jump_not:ident $set_not:ident $move_not:ident;)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Condition { $($name, $opposite,)* }

        impl Condition {
            pub fn opposite(self) -> Self {
                match self { $(Self::$name => Self::$opposite, Self::$opposite => Self::$name,)* }
            }
        }

        conditions! { @templates $($name $jump $set $move $opposite $jump_not $set_not $move_not)* }
    };
    (@templates $($name:ident $jump:ident $set:ident $move:ident)*) => {
        impl Assembler {
            fn jump_if(&mut self, condition: Condition, to: DynamicLabel) {
                match condition { $(Condition::$name => x64!(self; $jump =>to),)* }
            }

            pub(super) fn set_if(&mut self, condition: Condition, to: u8) {
                match condition { $(Condition::$name => x64!(self; $set al; movzx Rd(to), al),)* }
            }

            pub(super) fn move_if(&mut self, condition: Condition, to: u8, from: u8) {
                match condition { $(Condition::$name => x64!(self; $move Rq(to), Rq(from)),)* }
            }
        }
    };
}

conditions! {
    Equal je sete cmove, NotEqual jne setne cmovne;
    Below jb setb cmovb, AboveOrEqual jae setae cmovae;
    Above ja seta cmova, BelowOrEqual jbe setbe cmovbe;
    Less jl setl cmovl, GreaterOrEqual jge setge cmovge;
    Greater jg setg cmovg, LessOrEqual jle setle cmovle;
}

impl From<Relation> for Condition {
    /// What the flags say after `compare` when the relation holds.
    fn from(relation: Relation) -> Self {
        match relation {
            Relation::Equal | Relation::FloatNotEqual => Self::Equal,
            Relation::NotEqual | Relation::FloatEqual => Self::NotEqual,
            Relation::Below => Self::Below,
            Relation::BelowOrEqual => Self::BelowOrEqual,
            Relation::Above | Relation::FloatLess => Self::Above,
            Relation::AboveOrEqual | Relation::FloatLessOrEqual => Self::AboveOrEqual,
            Relation::SignedLess => Self::Less,
            Relation::SignedGreater => Self::Greater,
        }
    }
}

impl Assembler {
    fn call(&mut self, function: u64) {
        x64!(self; mov rax, QWORD function as i64; call rax; mov rdi, [rsp]);
    }

    fn call_math(&mut self, function: u64, result: u8, a: Operand, b: Operand) {
        let second_is_in_the_way = b != a && matches!(b, Operand::Reg(register) if register.number() == 0);
        if second_is_in_the_way {
            self.load_float(15, b);
        }
        self.load_float(0, a);
        self.load_float(1, if second_is_in_the_way { Operand::Reg(Reg(15)) } else { b });
        self.call(function);
        self.load_float(result, Operand::Reg(Reg(0)));
    }

    fn call_text(&mut self, function: Operand, context: Operand, word: Operand) {
        let Operand::Constant(function) = function else { unreachable!("a function's address is a constant") };
        self.load_word(RDX, word);
        self.load_word(6, context);
        x64!(self; mov rcx, rbx);
        self.call(function);
        x64!(self; mov rbx, rax);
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
        self.code.align(32, 0xcc);
    }

    fn enter(&mut self, layout: Layout, resume: DynamicLabel) {
        layout.saves().for_each(|(register, at)| x64!(self; mov [BYTE rdi + at as i8], Rq(register.number())));
        if layout.sets_jump {
            x64!(self; mov [BYTE rdi + Layout::STACK as i8], rsp; lea rax, [=>resume]; mov [BYTE rdi + Layout::RESUME as i8], rax);
        }
        if layout.spills {
            x64!(self; mov rbp, [rdi + Layout::SPILL as i32]);
        }
        if let Some(at) = layout.row_at {
            x64!(self; mov r12, [rdi + at as i32]);
        }
        // This also aligns the stack for the calls.
        if layout.calls {
            x64!(self; push rdi);
        }
    }

    fn leave(&mut self, layout: Layout, resume: DynamicLabel) {
        if layout.calls {
            x64!(self; pop rdi);
        }
        x64!(self; xor eax, eax; =>resume);
        if let Some(at) = layout.row_at {
            x64!(self; mov [rdi + at as i32], r12);
        }
        layout.saves().for_each(|(register, at)| x64!(self; mov Rq(register.number()), [BYTE rdi + at as i8]));
        if layout.wide {
            x64!(self; vzeroupper);
        }
        x64!(self; ret);
    }

    fn set_status(&mut self, status: u32) {
        x64!(self; mov eax, status as i32);
    }

    fn long_jump(&mut self) {
        x64!(self; mov rsp, [BYTE rdi + Layout::STACK as i8]; jmp QWORD [BYTE rdi + Layout::RESUME as i8]);
    }

    fn jump(&mut self, to: DynamicLabel) {
        x64!(self; jmp =>to);
    }

    fn compare(&mut self, relation: Relation, a: Operand, b: Operand) {
        if relation.is_float() { self.compare_floats(relation, a, b) } else { self.compare_words(a.number(), b) }
    }

    fn branch(&mut self, relation: Relation, holds: bool, to: DynamicLabel) {
        let condition = Condition::from(relation);
        self.jump_if(if holds { condition } else { condition.opposite() }, to);
    }

    fn call_step(&mut self, thunk: u64, site: u64, failed: DynamicLabel) {
        x64!(self; mov rsi, QWORD site as i64);
        self.call(thunk);
        x64!(self; test eax, eax; jnz =>failed);
    }

    fn next_row(&mut self, rows: u32, end_at: u32, top: DynamicLabel) {
        x64!(self; add r12, BYTE rows as i8; cmp r12, [rdi + end_at as i32]; jb =>top);
    }

    fn copy(&mut self, class: Class, to: Reg, from: Reg) {
        match class {
            Class::Int => self.load_word(to.number(), Operand::Reg(from)),
            Class::Wide => self.wide_copy(to.number(), from.number()),
            _ => self.load_float(to.number(), Operand::Reg(from)),
        }
    }

    fn constant(&mut self, class: Class, to: Reg, word: u64) {
        match class {
            Class::Int => self.load_word(to.number(), Operand::Constant(word)),
            Class::Wide => self.wide_constant(to.number(), word),
            _ => self.load_float(to.number(), Operand::Constant(word)),
        }
    }

    fn spill(&mut self, class: Class, from: Reg, at: u32) {
        match class {
            Class::Int => x64!(self; mov [rbp + at as i32], Rq(from.number())),
            Class::Wide => self.wide_spill(from.number(), at),
            _ => x64!(self; movaps [rbp + at as i32], Rx(from.number())),
        }
    }

    fn reload(&mut self, class: Class, to: Reg, at: u32) {
        match class {
            Class::Int => x64!(self; mov Rq(to.number()), [rbp + at as i32]),
            Class::Wide => self.wide_reload(to.number(), at),
            _ => x64!(self; movaps Rx(to.number()), [rbp + at as i32]),
        }
    }

    fn operation(&mut self, op: Op, class: Class, result: Reg, operands: [Operand; 4]) {
        let (to, [a, b, yes, no]) = (result.number(), operands);
        match op {
            _ if class == Class::Wide => self.wide(op, to, operands),
            Op::Int(IntOp::Sub) if a == Operand::Constant(0) => {
                self.load_word(to, b);
                x64!(self; neg Rq(to));
            }
            Op::Int(op) => self.int(op, to, a.number(), b),
            Op::WithShifted { op, left, count } => self.with_shifted(op, to, a.number(), b.number(), left, count),
            Op::MulAdd => self.multiply_add(to, a.number(), b, yes.number()),
            Op::Float(op) => self.float(op, to, a.number(), b),
            Op::Unary(op) => self.unary(op, to, a.number()),
            Op::Test(relation) => {
                self.compare(relation, a, b);
                self.set_if(relation.into(), to);
            }
            Op::Select(relation) if class == Class::Int => {
                self.compare(relation, a, b);
                self.select_word(relation.into(), to, yes, no);
            }
            Op::Select(relation) if relation.is_float() => self.select_float(relation, to, operands),
            Op::Select(relation) => {
                self.compare(relation, a, b);
                self.float_bits(RAX, no);
                self.float_bits(RDX, yes);
                self.move_if(relation.into(), RAX, RDX);
                x64!(self; movq Rx(to), rax);
            }
            Op::Splat(lane) => self.splat(lane, to, a.number()),
            Op::Join => x64!(self; movq Rx(to), Rq(a.number()); movq xmm15, Rq(b.number()); punpcklqdq Rx(to), xmm15),
            Op::Lanewise(op, lane) => self.lanewise(op, lane, to, a.number(), b.number()),
            Op::ShuffleBytes => x64!(self; vpshufb Rx(to), Rx(a.number()), Rx(b.number())),
            Op::CallMath(function) => self.call_math(function, to, a, b),
            Op::CallText => self.call_text(a, b, yes),
            _ => self.memory(op, class, to, a, b),
        }
    }

    fn finish(self) -> Result<Vec<u8>, String> {
        self.finish_with_pool()
    }
}
