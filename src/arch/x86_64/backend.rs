//! What the builder and the register allocator must know of this architecture, and the way into its templates.

use super::encoder::{Encoder, FIRST_MASK, R12, RAX, RBP, RCX, RDX};
use super::integer::immediate;
use crate::arch::Cpu;
use crate::codegen::micro::{Dialect, Instruction, IntOp, MicroFunction, Op, PassShape, RegClass, Relation, Vectors};
use crate::codegen::{self, Assembled, Backend, Fixed, Processor, Reg, Registers};

pub(crate) struct X86_64(Cpu);

impl X86_64 {
    pub fn at(cpu: Cpu) -> &'static Self {
        match cpu {
            Cpu::Baseline => &Self(Cpu::Baseline),
            Cpu::Avx2 => &Self(Cpu::Avx2),
            Cpu::Avx512 => &Self(Cpu::Avx512),
        }
    }

    pub(in crate::arch) fn encoder(&self) -> Encoder {
        Encoder::new(self.0)
    }
}

/// Whether a select gives one of the two that it compares, as a minimum does.
fn is_extreme(select: &Instruction) -> bool {
    let [a, b, yes, no] = select.operands;
    (yes, no) == (a, b) || (yes, no) == (b, a)
}

impl Processor for X86_64 {
    fn dialect(&self) -> Dialect {
        Dialect { rounds_and_shuffles: self.0 >= Cpu::Avx2, ..Dialect::default() }
    }

    fn shape(&self) -> PassShape {
        match self.0 {
            Cpu::Baseline => PassShape::SCALAR,
            Cpu::Avx2 => PassShape { vectors: Some(Vectors::Avx2), copies: 4 },
            Cpu::Avx512 => PassShape { vectors: Some(Vectors::Avx512), copies: 8 },
        }
    }

    fn registers(&self) -> Registers {
        let set = |numbers: &[u8]| numbers.iter().fold(0, |set, &number| set | Reg(number).bit());
        let shift_count = if self.0 >= Cpu::Avx2 { Reg(RCX).bit() } else { 0 };
        Registers {
            allocatable: set(&[3, 6, 8, 9, 10, 11, R12, 13, 14, 15]) | shift_count | 0x1fff << Reg::FIRST_VECTOR,
            only_wide: if self.0 == Cpu::Avx512 { 0xffff_0000 << Reg::FIRST_VECTOR } else { 0 },
            masks: if self.0 == Cpu::Avx512 { 0b1111_1100 << FIRST_MASK } else { 0 },
            callee_saved: set(&[3, RBP, R12, 13, 14, 15]),
            fixed: Fixed {
                arguments: [6, RDX, RCX, 8, 9].map(Reg),
                float_answer: Some(Reg(Reg::FIRST_VECTOR)),
                cursor: Reg(3),
                row: Reg(R12),
                spill_base: Reg(RBP),
                scratch: [Reg(RAX), Reg(Reg::FIRST_VECTOR + 15)],
            },
        }
    }

    fn takes_constant(&self, instruction: &Instruction, position: usize, class: RegClass, word: u64) -> bool {
        match (class, instruction.op) {
            (_, Op::Int(IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft)) => position == 1,
            // EVEX repeats no word across 16-bit parts.
            (_, Op::Int(IntOp::MulLow16 | IntOp::MulHigh16)) => self.0 == Cpu::Avx2 && position == 1,
            // A wide loop can be short of registers.
            (RegClass::Wide, Op::Int(_) | Op::Float(_)) => position == 1,
            (RegClass::Wide, Op::Select(_)) if is_extreme(instruction) => false,
            (RegClass::Wide, Op::Select(_)) if position > 1 => position == 2 || word == 0,
            (RegClass::Wide, op) if op.relation().is_some() => {
                position == 1 || op.relation().is_some_and(Relation::is_float)
            }
            (RegClass::Wide, _) | (_, Op::Int(IntOp::Div | IntOp::Rem)) => false,
            (_, Op::Int(IntOp::Sub)) if word == 0 => true,
            (_, Op::Int(_) | Op::MulAdd | Op::Float(_)) => position == 1,
            (_, Op::Select(_)) if position > 1 => true,
            (_, op) if op.relation().is_some() => position == 1 || class == RegClass::Float,
            (_, Op::Lookup { .. }) => position == 1 && word < 1 << 24,
            (_, Op::Read { .. }) => position == 1 && word == 0,
            (_, Op::Advance { .. }) => word < 1 << 24,
            (_, Op::Store { .. } | Op::StoreFlag { .. } | Op::Put { .. } | Op::CallMath(_)) => true,
            _ => false,
        }
    }

    fn reads_from_memory(&self, op: Op, class: RegClass, word: u64) -> bool {
        // A loop over the host's columns is bound by its loads, and only AVX-512 has registers to spare.
        if class == RegClass::Wide {
            let is_count = matches!(op, Op::Int(IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft));
            return self.0 == Cpu::Avx512 && word != 0 && !is_count;
        }
        let is_plain =
            matches!(op, Op::Int(IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor) | Op::MulAdd);
        is_plain && word > u32::MAX.into() && immediate(word).is_none()
    }
}

impl Backend for X86_64 {
    fn assemble(&self, functions: &[MicroFunction], catches_faults: bool) -> Result<Assembled, String> {
        codegen::assemble(self, self.encoder(), functions, catches_faults)
    }

    #[cfg(feature = "disasm")]
    fn disassemble(&self, code: &[u8]) -> Vec<(usize, String)> {
        use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions};
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_space_after_operand_separator(true);
        options.set_branch_leading_zeros(false);
        options.set_show_branch_size(false);
        options.set_memory_size_options(MemorySizeOptions::Minimal);
        let line = |instruction: iced_x86::Instruction| {
            let mut text = String::from(wider_than_needed(&instruction));
            formatter.format(&instruction, &mut text);
            (instruction.ip() as usize, text)
        };
        Decoder::new(64, code, DecoderOptions::NONE).into_iter().map(line).collect()
    }
}

/// Marks an instruction that has four bytes where one would do, as the GNU assembler does. A jump forwards is not marked:
/// its distance is not known when it is emitted.
#[cfg(feature = "disasm")]
fn wider_than_needed(instruction: &iced_x86::Instruction) -> &'static str {
    use iced_x86::{Mnemonic::*, OpKind};
    let fits = |number: i64| i8::try_from(number).is_ok();
    let kinds = || (0..instruction.op_count()).map(|place| instruction.op_kind(place));
    // Only EVEX names a `zmm`, and it counts a short offset in operands.
    let is_evex = (0..instruction.op_count())
        .any(|place| (iced_x86::Register::ZMM0..=iced_x86::Register::ZMM31).contains(&instruction.op_register(place)));
    let unit = match instruction.mnemonic() {
        _ if !is_evex => 1,
        Vpbroadcastq => 8,
        Vinserti64x2 => 16,
        _ => 64,
    };
    let offset = instruction.memory_displacement64() as i64;
    let has_far_offset = instruction.memory_displ_size() >= 4 && !instruction.is_ip_rel_memory_operand();
    let leap = instruction.near_branch_target() as i64 - (instruction.ip() as i64 + 2);
    let is_far_jump = kinds().any(|kind| kind == OpKind::NearBranch64) && instruction.len() > 2;
    if has_far_offset && offset % unit == 0 && fits(offset / unit) || is_far_jump && leap < 0 && fits(leap) {
        return "{disp32} ";
    }
    let has_short_form = matches!(instruction.mnemonic(), Add | Adc | And | Cmp | Imul | Or | Sbb | Sub | Xor);
    let has_long = kinds().any(|kind| matches!(kind, OpKind::Immediate32 | OpKind::Immediate32to64));
    if has_short_form && has_long && fits((instruction.immediate32() as i32).into()) { "{imm32} " } else { "" }
}
