//! The unwind table of emitted code, for the process's own unwinder, which `std::backtrace` uses.
//!
//! Every function has either no stack frame or the one frame of its architecture (`arch/*/control.rs`), and at any instruction
//! the registers tell which. So one rule serves a whole tract, whatever is put there later. A compile writes no table, and an
//! unwinder that searches its tables in turn has few to search.
//!
//! The rule finds the caller's stack pointer, frame pointer and address. It calls the other callee-saved registers unknown,
//! which is enough for a backtrace, and no panic unwinds through emitted code.

use std::ops::Range;

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, Expression, FrameDescriptionEntry,
    FrameTable,
};
use gimli::{AArch64, Encoding, Format, LittleEndian, Register, X86_64};

use crate::runtime::Lazy;

/// Gives `framed` if the word that `test` pushes is not 0, and otherwise `frameless`.
fn choice(
    test: impl Fn(&mut Expression),
    framed: impl Fn(&mut Expression),
    frameless: impl Fn(&mut Expression),
) -> Expression {
    let mut expression = Expression::new();
    test(&mut expression);
    let to_framed = expression.op_bra();
    frameless(&mut expression);
    let to_end = expression.op_skip();
    expression.set_target(to_framed, expression.next_index());
    framed(&mut expression);
    expression.set_target(to_end, expression.next_index());
    expression
}

fn sum(register: Register, offset: i64) -> impl Fn(&mut Expression) {
    move |expression| expression.op_breg(register, offset)
}

fn word_at(register: Register, offset: i64) -> impl Fn(&mut Expression) {
    move |expression| {
        expression.op_breg(register, offset);
        expression.op_deref();
    }
}

/// A call leaves `rsp` 8 past a multiple of 16, and the frame is 24 bytes.
fn x86_64_rule() -> Vec<CallFrameInstruction> {
    let has_frame = |expression: &mut Expression| {
        expression.op_breg(X86_64::RSP, 8);
        expression.op_constu(8);
        expression.op(gimli::DW_OP_and);
    };
    let mut rule = vec![
        CallFrameInstruction::CfaExpression(choice(has_frame, sum(X86_64::RSP, 32), sum(X86_64::RSP, 8))),
        CallFrameInstruction::Offset(X86_64::RA, -8),
        CallFrameInstruction::ValExpression(
            X86_64::RBP,
            choice(has_frame, word_at(X86_64::RSP, 16), sum(X86_64::RBP, 0)),
        ),
    ];
    rule.extend([X86_64::RBX, X86_64::R12, X86_64::R13, X86_64::R14, X86_64::R15].map(CallFrameInstruction::Undefined));
    rule
}

/// Once a function has made a call, `x30` points at the two instructions that follow each of ours. Before that, a frame shows as
/// a record at `sp` that has `x30`, and that either has `x29` or is where `x29` points.
fn aarch64_rule() -> Vec<CallFrameInstruction> {
    const SP: Register = AArch64::SP;
    /// `mov x16, x0`, then `ldr x0, [sp, 16]`. No compiler keeps a result in `x16`.
    const AFTER_A_CALL: u64 = 0xf940_0be0_aa00_03f0;
    let has_frame = |expression: &mut Expression| {
        word_at(AArch64::X30, 0)(expression);
        expression.op_constu(AFTER_A_CALL);
        expression.op(gimli::DW_OP_eq);
        for (register, at) in [(AArch64::X30, 8), (AArch64::X29, 0)] {
            word_at(SP, at)(expression);
            expression.op_breg(register, 0);
            expression.op(gimli::DW_OP_eq);
        }
        expression.op_breg(SP, 0);
        expression.op_breg(AArch64::X29, 0);
        for operation in [gimli::DW_OP_eq, gimli::DW_OP_or, gimli::DW_OP_and, gimli::DW_OP_or] {
            expression.op(operation);
        }
    };
    let mut rule = vec![CallFrameInstruction::CfaExpression(choice(has_frame, sum(SP, 32), sum(SP, 0)))];
    for (register, at) in [(AArch64::X29, 0), (AArch64::X30, 8)] {
        rule.push(CallFrameInstruction::ValExpression(register, choice(has_frame, word_at(SP, at), sum(register, 0))));
    }
    rule.extend((19..=28).map(|number| CallFrameInstruction::Undefined(Register(number))));
    rule
}

static ABSOLUTE: Lazy<Vec<u8>> = Lazy::new(|| write_section(gimli::DW_EH_PE_absptr));

/// An `.eh_frame` section for the code at these addresses: one common entry, one description and the zero that ends them.
pub(super) fn eh_frame(code: &Range<usize>) -> Vec<u8> {
    let (mut section, field) = (ABSOLUTE.clone(), description_offset(&ABSOLUTE) + RANGE_IN_DESCRIPTION);
    let fields = [code.start, code.len()].map(|value| (value as u64).to_le_bytes());
    section[field..field + 16].copy_from_slice(fields.as_flattened());
    section
}

/// The same, but it may be moved together with its code. A copy covers nothing until it is given to `cover`.
#[cfg(target_os = "linux")]
pub(super) static RELATIVE: Lazy<Vec<u8>> = Lazy::new(|| write_section(gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4));

/// The start and the length of the code follow the description's own length and its link to the common entry.
const RANGE_IN_DESCRIPTION: usize = 8;

/// Has a relative section, which will lie at the address `at`, cover a part of its code.
#[cfg(target_os = "linux")]
pub(super) fn cover(section: &mut [u8], at: usize, part: &Range<usize>) {
    let field = description_offset(section) + RANGE_IN_DESCRIPTION;
    let fields = [part.start.wrapping_sub(at + field), part.len()].map(|value| (value as u32).to_le_bytes());
    section[field..field + 8].copy_from_slice(fields.as_flattened());
}

/// Where the description is in such a section: after the common entry, which starts with its length.
pub(super) fn description_offset(section: &[u8]) -> usize {
    4 + u32::from_le_bytes(*section.first_chunk().expect("a section has a common entry")) as usize
}

fn write_section(addresses: gimli::DwEhPe) -> Vec<u8> {
    let (rule, return_address) = match cfg!(target_arch = "aarch64") {
        true => (aarch64_rule(), AArch64::X30),
        false => (x86_64_rule(), X86_64::RA),
    };
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let mut description = FrameDescriptionEntry::new(Address::Constant(0), 0);
    for instruction in rule {
        description.add_instruction(0, instruction);
    }
    let mut common = CommonInformationEntry::new(encoding, 1, -8, return_address);
    common.fde_address_encoding = addresses;
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    table.add_fde(common, description);
    let mut section = EhFrame(EndianVec::new(LittleEndian));
    table.write_eh_frame(&mut section).expect("the rule refers to no other section");
    let mut bytes = section.0.into_vec();
    bytes.extend([0; 4]);
    bytes
}

unsafe extern "C" {
    fn __register_frame(description: *const u8);
    fn __deregister_frame(description: *const u8);
}

/// A table that the unwinder knows of while this lives.
pub(super) struct RegisteredTable {
    /// They are words, for their alignment.
    words: Vec<u64>,
}

impl RegisteredTable {
    pub fn new(code: Range<usize>) -> Self {
        let bytes = eh_frame(&code);
        let mut table = Self { words: vec![0; bytes.len().div_ceil(8)] };
        bytemuck::cast_slice_mut(&mut table.words)[..bytes.len()].copy_from_slice(&bytes);
        // SAFETY: the table is well formed, and stays where it is until `drop` takes it back.
        unsafe { __register_frame(table.description()) };
        table
    }

    /// GCC's unwinder takes a list of entries, and LLVM's one description. A description that is last suits both.
    fn description(&self) -> *const u8 {
        let section = bytemuck::cast_slice(&self.words);
        section[description_offset(section)..].as_ptr()
    }
}

impl Drop for RegisteredTable {
    fn drop(&mut self) {
        // SAFETY: `new` registered it.
        unsafe { __deregister_frame(self.description()) };
    }
}
