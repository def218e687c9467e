//! Entry and exit, comparisons and branches, calls, and the moves of the register allocator.
//!
//! Callee-saved registers are kept in the frame's jump buffer, so a failure restores them as a return does. Only a function
//! that calls, or spills more than the rest of that buffer holds, has a stack frame, and that is always this one:
//!
//! ```text
//! rsp + 24  the return address  ┐ the record that a walk
//! rsp + 16  the caller's rbp    ┘ of frame pointers reads
//! rsp +  8  the spill base
//! rsp       rdi
//! ```
//!
//! So `rsp` is a multiple of 16 exactly while there is a frame. `rbp` is the spill base too, which saves a register: the
//! spill area starts with a copy of the record. During a call `rbp` points at the one on the stack.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::condition::Condition;
use super::encoder::{Encoder, RAX, RBP, RCX, RDI, RDX, RSI};
use super::vex::{KMOVB_LOAD, KMOVB_STORE, RegOrMem, VMOVDQU_LOAD, VMOVDQU_STORE};
use crate::codegen::micro::{Op, RegClass, Relation};
use crate::codegen::{Assembled, Linkage, Operand, Reg, Templates, Trail};

const FRAME_BYTES: i8 = 24;
const RECORD: i8 = 16;
const RECORD_BYTES: u32 = 16;
/// The copy of the record has a line of this size, so that spills keep their alignment. It ends the line, which leaves
/// most of them near; but EVEX counts a short offset in whole vectors, so in a wide function it starts the line.
const SPILL_LINE: u32 = 64;

/// Where the jump buffer has room to spare: past the five callee-saved registers that it may hold.
const NEAR_SPILLS: u32 = (Linkage::RESUME + 8 + 5 * 8).next_multiple_of(16);

fn needs_spill_area(linkage: Linkage) -> bool {
    linkage.spill_bytes > if linkage.wide { 0 } else { Linkage::JUMP_END - NEAR_SPILLS }
}

fn has_frame(linkage: Linkage) -> bool {
    linkage.calls || needs_spill_area(linkage)
}

/// The callee-saved registers but `rbp`, which the stack frame keeps.
fn saves(linkage: Linkage) -> impl Iterator<Item = (Reg, u32)> {
    Linkage { saved: linkage.saved & !Reg(RBP).bit(), ..linkage }.saves()
}

impl Encoder {
    /// `endbr64`, which dynasm lacks. It is a no-op unless the process tracks indirect branches.
    fn landing_pad(&mut self) {
        x64!(self; .bytes [0xf3u8, 0x0f, 0x1e, 0xfa]);
    }

    /// `rbp` changes last, so that it always points at a whole record. No argument comes in `r11`.
    fn enter_spill_area(&mut self) {
        let copy = (SPILL_LINE - self.first_spill) as i8;
        displaced!(x64!(self; mov rax, [rdi]), Linkage::SPILL as i32);
        x64!(self
            ; mov r11, [BYTE rsp + FRAME_BYTES]
            ; mov [BYTE rax + copy], rbp
            ; mov [BYTE rax + copy + 8], r11
            ; lea rbp, [BYTE rax + copy]
        );
    }

    fn call(&mut self, function: u64) {
        if self.spills {
            x64!(self; lea rbp, [BYTE rsp + RECORD]);
        }
        x64!(self
            ; mov rax, QWORD function as i64
            ; call rax
            ; mov rdi, [rsp]
        );
        if self.spills {
            x64!(self; mov rbp, [BYTE rsp + 8]);
        }
    }

    pub(super) fn call_math(&mut self, function: u64, result: u8, a: Operand, b: Operand) {
        let second_is_in_the_way = b != a && matches!(b, Operand::Reg(register) if register.number() == 0);
        if second_is_in_the_way {
            self.load_float(15, b);
        }
        self.load_float(0, a);
        self.load_float(1, if second_is_in_the_way { Operand::Reg(Reg(15)) } else { b });
        self.call(function);
        self.load_float(result, Operand::Reg(Reg(0)));
    }

    /// No operand is in `rdi` or `rdx`, and `rax` holds the last while `rsi` and `rcx` may still hold others.
    pub(super) fn call_words(&mut self, function: u64, result: u8, [a, b, c, d]: [Operand; 4]) {
        for (to, from) in [(RDI, a), (RDX, c), (RAX, d), (RSI, b), (RCX, Operand::Reg(Reg(RAX)))] {
            self.load_word(to, from);
        }
        self.call(function);
        self.load_word(result, Operand::Reg(Reg(RAX)));
    }

    pub(super) fn call_text(&mut self, function: Operand, context: Operand, word: Operand) {
        let Operand::Constant(function) = function else { unreachable!("a function's address is a constant") };
        self.load_word(RDX, word);
        self.load_word(RSI, context);
        x64!(self; mov rcx, rbx);
        self.call(function);
        x64!(self; mov rbx, rax);
    }
}

impl Templates for Encoder {
    type Label = DynamicLabel;

    fn label(&mut self) -> DynamicLabel {
        self.code.new_dynamic_label()
    }

    #[inline(never)]
    fn bind(&mut self, label: DynamicLabel) {
        self.code.dynamic_label(label);
        self.bound.resize(self.bound.len().max(label.get_id() + 1), None);
        self.bound[label.get_id()] = Some(self.offset());
    }

    fn offset(&self) -> usize {
        self.code.offset().0
    }

    fn align(&mut self) {
        self.code.align(32, 0xcc);
    }

    fn enter(&mut self, linkage: Linkage, resume: DynamicLabel) {
        self.spills = needs_spill_area(linkage);
        self.first_spill = match (self.spills, linkage.wide) {
            (false, _) => NEAR_SPILLS,
            (true, false) => RECORD_BYTES,
            (true, true) => SPILL_LINE,
        };
        self.landing_pad();
        // The red zone takes `rbp` first, so that one instruction makes the whole frame.
        if has_frame(linkage) {
            x64!(self
                ; mov [BYTE rsp - 8], rbp
                ; sub rsp, BYTE FRAME_BYTES
            );
        }
        if needs_spill_area(linkage) {
            self.enter_spill_area();
        } else if linkage.calls {
            x64!(self; lea rbp, [BYTE rsp + RECORD]);
        }
        if linkage.calls {
            x64!(self; mov [rsp], rdi);
        }
        if linkage.calls && needs_spill_area(linkage) {
            x64!(self; mov [BYTE rsp + 8], rbp);
        }
        for (register, at) in saves(linkage) {
            x64!(self; mov [BYTE rdi + at as i8], Rq(register.number()));
        }
        if linkage.sets_jump {
            x64!(self
                ; mov [BYTE rdi + Linkage::STACK as i8], rsp
                ; lea rax, [=>resume]
                ; mov [BYTE rdi + Linkage::RESUME as i8], rax
            );
        }
        if let Some(at) = linkage.row_at {
            displaced!(x64!(self; mov r12, [rdi]), at as i32);
        }
    }

    fn leave(&mut self, linkage: Linkage, resume: DynamicLabel) {
        x64!(self; xor eax, eax);
        self.bind(resume);
        if linkage.sets_jump {
            self.landing_pad();
        }
        if let Some(at) = linkage.row_at {
            displaced!(x64!(self; mov [rdi], r12), at as i32);
        }
        for (register, at) in saves(linkage) {
            x64!(self; mov Rq(register.number()), [BYTE rdi + at as i8]);
        }
        if has_frame(linkage) {
            x64!(self
                ; mov rbp, [BYTE rsp + RECORD]
                ; add rsp, BYTE FRAME_BYTES
            );
        }
        if linkage.wide {
            x64!(self; vzeroupper);
        }
        x64!(self; ret);
    }

    fn set_status(&mut self, status: u32) {
        x64!(self; mov eax, status as i32);
    }

    fn long_jump(&mut self) {
        x64!(self
            ; mov rsp, [BYTE rdi + Linkage::STACK as i8]
            ; jmp QWORD [BYTE rdi + Linkage::RESUME as i8]
        );
    }

    fn jump(&mut self, to: DynamicLabel) {
        if self.is_near(to) { x64!(self; jmp BYTE =>to) } else { x64!(self; jmp =>to) }
    }

    fn compare(&mut self, relation: Relation, a: Operand, b: Operand) {
        self.set_flags(relation, a, b);
    }

    fn branch(&mut self, relation: Relation, holds: bool, to: DynamicLabel) {
        let condition = Condition::from(relation);
        self.jump_if(if holds { condition } else { condition.opposite() }, to);
    }

    fn branch_if_any(&mut self, relation: Relation, a: Operand, b: Operand, to: DynamicLabel) {
        self.wide_branch(relation, [a, b], to);
    }

    fn call_step(&mut self, thunk: u64, site: u64, failed: DynamicLabel) {
        x64!(self; mov rsi, QWORD site as i64);
        self.call(thunk);
        x64!(self; test eax, eax);
        self.jump_if(Condition::NotEqual, failed);
    }

    fn next_row(&mut self, rows: u32, end_at: u32, top: DynamicLabel) {
        x64!(self; add r12, BYTE rows as i8);
        displaced!(x64!(self; cmp r12, [rdi]), end_at as i32);
        self.jump_if(Condition::Below, top);
    }

    fn copy(&mut self, class: RegClass, to: Reg, from: Reg) {
        match class {
            RegClass::Int => self.load_word(to.number(), Operand::Reg(from)),
            RegClass::Wide => self.wide_copy(to.number(), from.number()),
            _ => self.load_float(to.number(), Operand::Reg(from)),
        }
    }

    fn constant(&mut self, class: RegClass, to: Reg, word: u64) {
        match class {
            RegClass::Int => self.load_word(to.number(), Operand::Constant(word)),
            RegClass::Wide => self.wide_constant(to.number(), word),
            _ => self.load_float(to.number(), Operand::Constant(word)),
        }
    }

    fn spill(&mut self, class: RegClass, from: Reg, at: u32) {
        let (from, at) = (from.number(), (at + self.first_spill) as i32);
        match class {
            _ if !self.spills => self.store(class, Operand::Reg(Reg(from)), at),
            RegClass::Int => displaced!(x64!(self; mov [rbp], Rq(from)), at),
            RegClass::Wide => self.vector(VMOVDQU_STORE, from, 0, RegOrMem::At(RBP, at)),
            RegClass::Mask => self.vector(KMOVB_STORE, self.mask_number(from), 0, RegOrMem::At(RBP, at)),
            _ => displaced!(sse!(self; movaps vmovaps [rbp], Rx(from)), at),
        }
    }

    fn reload(&mut self, class: RegClass, to: Reg, at: u32) {
        let (to, at) = (to.number(), (at + self.first_spill) as i32);
        match class {
            _ if !self.spills => self.load(class, to, at),
            RegClass::Int => displaced!(x64!(self; mov Rq(to), [rbp]), at),
            RegClass::Wide => self.vector(VMOVDQU_LOAD, to, 0, RegOrMem::At(RBP, at)),
            RegClass::Mask => self.vector(KMOVB_LOAD, self.mask_number(to), 0, RegOrMem::At(RBP, at)),
            _ => displaced!(sse!(self; movaps vmovaps Rx(to), [rbp]), at),
        }
    }

    fn operation(&mut self, op: Op, class: RegClass, result: Reg, operands: [Operand; 4]) {
        self.template(op, class, result.number(), operands);
    }

    fn trail(&mut self) -> &mut Trail {
        &mut self.trail
    }

    fn finish(self, assembled: &mut Assembled) -> Result<(), String> {
        if assembled.spill_bytes > 0 {
            assembled.spill_bytes += SPILL_LINE as usize;
        }
        assembled.templates = self.trail.into_marks();
        self.pool.append_to(self.code.0, assembled)
    }
}
