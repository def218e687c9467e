//! Entry and exit, comparisons and branches, calls, and the moves of the register allocator.
//!
//! Callee-saved registers are kept in the frame's jump buffer, so a failure restores them as a return does. Only a function
//! that calls has a stack frame, and that is always this one:
//!
//! ```text
//! sp + 16  x0
//! sp +  8  the return address  ┐ the record that a walk
//! sp       the caller's x29    ┘ of frame pointers reads
//! ```

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::condition::Condition;
use super::encoder::{Encoder, FAR, FRAME, ROW, SCRATCH, SPILL};
use super::memory::Width;
use crate::codegen::micro::{Op, RegClass, Relation};
use crate::codegen::{Assembled, Linkage, Operand, Reg, Templates, Trail};

/// No template is longer than this, so a function of fewer than 2^20 / this needs no long branches.
const LONGEST_TEMPLATE: usize = 256;

impl Encoder {
    fn jump_if(&mut self, condition: Condition, to: DynamicLabel) {
        if !self.is_long {
            return self.jump_near_if(condition, to);
        }
        let over = self.label();
        self.jump_near_if(condition.opposite(), over);
        a64!(self
            ; b =>to
            ; =>over
        );
    }

    /// Leaves the callee's integer result in `x16`, and the frame in `x0` again. The unwind rule knows a return address
    /// of ours by the two instructions after the call.
    fn call(&mut self, function: u64) {
        self.load_word(SCRATCH, Operand::Constant(function));
        a64!(self
            ; blr x16
            ; mov x16, x0
            ; ldr x0, [sp, 16]
        );
    }

    pub(super) fn call_math(&mut self, function: u64, result: u8, a: Operand, b: Operand) {
        let second_is_in_the_way = b != a && matches!(b, Operand::Reg(register) if register.number() == 0);
        if second_is_in_the_way {
            self.load_float(31, b);
        }
        self.load_float(0, a);
        self.load_float(1, if second_is_in_the_way { Operand::Reg(Reg(31)) } else { b });
        self.call(function);
        self.load_float(result, Operand::Reg(Reg(0)));
    }

    /// No operand is in `x0`, and the scratch pair holds two while `x1` to `x3` may still hold others.
    pub(super) fn call_words(&mut self, function: u64, result: u8, [a, b, c, d]: [Operand; 4]) {
        let [scratch, far] = [SCRATCH, FAR].map(|number| Operand::Reg(Reg(number)));
        for (to, from) in [(0, a), (SCRATCH, b), (FAR, c), (3, d), (1, scratch), (2, far)] {
            self.load_word(to, from);
        }
        self.call(function);
        self.load_word(result, scratch);
    }

    pub(super) fn call_text(&mut self, function: Operand, context: Operand, word: Operand) {
        let Operand::Constant(function) = function else { unreachable!("a function's address is a constant") };
        self.load_word(2, word);
        self.load_word(1, context);
        a64!(self; mov x3, x19);
        self.call(function);
        a64!(self; mov x19, x16);
    }

    /// `bti c`, which takes a call, or a jump through `x16` or `x17`. It is a no-op except in a guarded page.
    fn landing_pad(&mut self) {
        a64!(self; hint 34);
    }
}

impl Templates for Encoder {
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

    fn enter(&mut self, linkage: Linkage, resume: DynamicLabel) {
        self.is_long = linkage.templates >= (1 << 20) / LONGEST_TEMPLATE;
        self.landing_pad();
        if linkage.calls {
            a64!(self
                ; stp x29, x30, [sp, -32]!
                ; mov x29, sp
                ; str x0, [sp, 16]
            );
        }
        for (register, at) in linkage.saves() {
            self.store(Width::Word, register.number(), FRAME, at);
        }
        if linkage.sets_jump {
            let near = if self.is_long { self.label() } else { resume };
            a64!(self
                ; mov x16, sp
                ; adr x17, =>near
                ; stp x16, x17, [x0, Linkage::STACK as i32]
            );
            if self.is_long {
                let over = self.label();
                a64!(self
                    ; b =>over
                    ; =>near
                );
                self.landing_pad();
                a64!(self
                    ; b =>resume
                    ; =>over
                );
            }
        }
        if linkage.spill_bytes > 0 {
            self.load(Width::Word, SPILL, FRAME, Linkage::SPILL);
        }
        if let Some(at) = linkage.row_at {
            self.load(Width::Word, ROW, FRAME, at);
        }
    }

    fn leave(&mut self, linkage: Linkage, resume: DynamicLabel) {
        let has_status = linkage.fails || linkage.sets_jump;
        if has_status {
            a64!(self
                ; movz w16, 0
                ; =>resume
            );
        }
        if linkage.sets_jump {
            self.landing_pad();
        }
        if let Some(at) = linkage.row_at {
            self.store(Width::Word, ROW, FRAME, at);
        }
        for (register, at) in linkage.saves() {
            self.load(Width::Word, register.number(), FRAME, at);
        }
        if linkage.calls {
            a64!(self; ldp x29, x30, [sp], 32);
        }
        if has_status {
            a64!(self; mov w0, w16);
        } else {
            a64!(self; movz w0, 0);
        }
        a64!(self; ret);
    }

    fn set_status(&mut self, status: u32) {
        self.load_word(SCRATCH, Operand::Constant(status.into()));
    }

    fn long_jump(&mut self) {
        a64!(self
            ; ldr x17, [x0, Linkage::STACK]
            ; mov sp, x17
            ; ldr x17, [x0, Linkage::RESUME]
            ; br x17
        );
    }

    fn jump(&mut self, to: DynamicLabel) {
        a64!(self; b =>to);
    }

    fn compare(&mut self, relation: Relation, a: Operand, b: Operand) {
        self.set_flags(relation, a, b);
    }

    fn branch(&mut self, relation: Relation, holds: bool, to: DynamicLabel) {
        let condition = self.condition(relation);
        self.jump_if(if holds { condition } else { condition.opposite() }, to);
    }

    fn branch_if_any(&mut self, relation: Relation, a: Operand, b: Operand, to: DynamicLabel) {
        let condition = self.compare_any(relation, [a, b]);
        self.jump_if(condition, to);
    }

    fn call_step(&mut self, thunk: u64, site: u64, failed: DynamicLabel) {
        self.load_word(1, Operand::Constant(site));
        self.call(thunk);
        a64!(self; cmp w16, 0);
        self.jump_if(Condition::NotEqual, failed);
    }

    fn next_row(&mut self, rows: u32, end_at: u32, top: DynamicLabel) {
        self.load(Width::Word, FAR, FRAME, end_at);
        a64!(self
            ; add x20, x20, rows
            ; cmp x20, x17
        );
        self.jump_if(Condition::Below, top);
    }

    fn copy(&mut self, class: RegClass, to: Reg, from: Reg) {
        self.transfer(class, to.number(), Operand::Reg(from));
    }

    fn constant(&mut self, class: RegClass, to: Reg, word: u64) {
        self.transfer(class, to.number(), Operand::Constant(word));
    }

    fn spill(&mut self, class: RegClass, from: Reg, at: u32) {
        self.store(class.into(), from.number(), SPILL, at);
    }

    fn reload(&mut self, class: RegClass, to: Reg, at: u32) {
        self.load(class.into(), to.number(), SPILL, at);
    }

    fn operation(&mut self, op: Op, class: RegClass, result: Reg, operands: [Operand; 4]) {
        self.template(op, class, result.number(), operands);
    }

    fn trail(&mut self) -> &mut Trail {
        &mut self.trail
    }

    fn finish(self, assembled: &mut Assembled) -> Result<(), String> {
        assembled.templates = self.trail.into_marks();
        assembled.bytes = self.code.finalize().map_err(|error| error.to_string())?;
        Ok(())
    }
}
