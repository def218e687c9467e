//! x86-64, under the System V ABI.
//!
//! | Register | Job |
//! |---|---|
//! | `rdi` | the frame; a function that calls keeps a copy on the stack |
//! | `rax`, `rdx`, `xmm13`-`xmm15`, `k1` | scratch; `rcx` too without BMI2, for shifts |
//! | `rbx`, `r12`, `rbp` | the text cursor, the row index and the spill area, where a function has them |
//! | `rsi`, `rcx`, `r8`-`r11`, `r13`-`r15`, `xmm0`-`xmm12`; `zmm16`-`zmm31` | values |
//!
//! Constants that fit no immediate are memory operands, in a pool after the code.

/// Appends instructions. dynasm's `.arch` lasts one invocation, so every template goes through this.
macro_rules! x64 {
    ($assembler:expr; $($code:tt)*) => {
        dynasm::dynasm!($assembler.code; .arch x64; $($code)*)
    };
}

mod control;
mod float;
mod integer;
mod lanes;
mod memory;
mod pool;
mod vex;
mod wide;

use dynasmrt::VecAssembler;
use dynasmrt::x64::X64Relocation;

use crate::codegen::{self, Assembled, Backend, Fixed, Machine, Reg, Registers};
use crate::codegen::micro::{Class, Dialect, Function, Instruction, IntOp, Op, Shape, Vectors};
use crate::options::Cpu;

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const RBP: u8 = 5;
const RDI: u8 = 7;
const R12: u8 = 12;

pub(crate) struct X86_64(Cpu);

pub(super) struct Assembler {
    code: VecAssembler<X64Relocation>,
    cpu: Cpu,
    pool: pool::Pool,
}

/// The newest level that this processor and its operating system support.
pub(super) fn detect() -> Cpu {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
            return if has!("avx512f") && has!("avx512dq") && has!("avx512vl") { Cpu::Avx512 } else { Cpu::Avx2 };
        }
    }
    Cpu::Baseline
}

impl X86_64 {
    pub fn at(cpu: Cpu) -> &'static Self {
        match cpu {
            Cpu::Baseline => &Self(Cpu::Baseline),
            Cpu::Avx2 => &Self(Cpu::Avx2),
            Cpu::Avx512 => &Self(Cpu::Avx512),
        }
    }

    pub(super) fn assembler(&self) -> Assembler {
        Assembler {
            code: VecAssembler::new_with_capacity(0, 2048, 0, 0, 0, 0, 32),
            cpu: self.0,
            pool: Default::default(),
        }
    }
}

impl Machine for X86_64 {
    fn dialect(&self) -> Dialect {
        Dialect { rounds_and_shuffles: self.0 >= Cpu::Avx2, vectors: None, for_listing: false, marks_steps: false }
    }

    fn shape(&self) -> Shape {
        match self.0 {
            Cpu::Baseline => Shape { vectors: None, copies: 2 },
            Cpu::Avx2 => Shape { vectors: Some(Vectors::Avx2), copies: 4 },
            Cpu::Avx512 => Shape { vectors: Some(Vectors::Avx512), copies: 8 },
        }
    }

    fn registers(&self) -> Registers {
        let set = |numbers: &[u8]| numbers.iter().fold(0, |set, &number| set | Reg(number).bit());
        let shift_count = if self.0 >= Cpu::Avx2 { Reg(RCX).bit() } else { 0 };
        Registers {
            allocatable: set(&[3, 6, 8, 9, 10, 11, R12, 13, 14, 15]) | shift_count | 0x1fff << Reg::FIRST_VECTOR,
            only_wide: if self.0 == Cpu::Avx512 { 0xffff_0000 << Reg::FIRST_VECTOR } else { 0 },
            callee_saved: set(&[3, RBP, R12, 13, 14, 15]),
            fixed: Fixed {
                argument: Reg(6),
                cursor: Reg(3),
                row: Reg(R12),
                spill_base: Reg(RBP),
                scratch: [Reg(RAX), Reg(Reg::FIRST_VECTOR + 15)],
            },
        }
    }

    fn takes_constant(&self, instruction: &Instruction, position: usize, class: Class, word: u64) -> bool {
        match (class, instruction.op) {
            (_, Op::Int(IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft)) => position == 1,
            // A wide loop is short of registers, and its load ports are idle.
            (Class::Wide, Op::Int(_) | Op::Float(_)) => position == 1,
            (Class::Wide, _) | (_, Op::Int(IntOp::Div | IntOp::Rem)) => false,
            (_, Op::Int(IntOp::Sub)) if word == 0 => true,
            (_, Op::Int(_) | Op::MulAdd | Op::Float(_)) => position == 1,
            (_, Op::Select(_)) if position > 1 => true,
            (_, Op::Test(_) | Op::Select(_) | Op::FailIf(..) | Op::When { .. } | Op::RepeatIf(_)) => {
                position == 1 || class == Class::Float
            }
            (_, Op::Lookup { .. }) => position == 1 && word < 1 << 24,
            (_, Op::Advance { .. }) => word < 1 << 24,
            (_, Op::Store { .. } | Op::StoreFlag { .. } | Op::Put { .. } | Op::CallMath(_)) => true,
            _ => false,
        }
    }

    fn reads_from_memory(&self, op: Op, word: u64) -> bool {
        let is_plain =
            matches!(op, Op::Int(IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor) | Op::MulAdd);
        is_plain && word > u32::MAX.into() && integer::immediate(word).is_none()
    }
}

impl Backend for X86_64 {
    fn assemble(&self, functions: &[Function], guarded: bool) -> Result<Assembled, String> {
        jit::assemble(self, self.assembler(), functions, guarded)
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
            let mut text = String::new();
            formatter.format(&instruction, &mut text);
            (instruction.ip() as usize, text)
        };
        Decoder::new(64, code, DecoderOptions::NONE).into_iter().map(line).collect()
    }
}
