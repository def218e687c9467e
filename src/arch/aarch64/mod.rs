//! AArch64, under the AAPCS64.
//!
//! | Register | Job |
//! |---|---|
//! | `x0` | the frame; a function that calls keeps a copy on the stack, and `x30` in the jump buffer |
//! | `x16`, `x17`, `v29`-`v31` | scratch; `w16` carries a failure's status |
//! | `x19`, `x20`, `x21` | the text cursor, the row index and the spill area, where a function has them |
//! | `x1`-`x15`, `x22`-`x28`, `v0`-`v7`, `v16`-`v28` | values |
//!
//! `x18` belongs to the platform, and only half of each of `v8`-`v15` survives a call, so neither is used. Constants
//! are built by moves, so no literal's reach limits a function's size. NEON has no 64-bit multiply, which every hash
//! needs, so a batch interleaves two scalar rows instead.

/// Appends instructions. dynasm's `.arch` lasts one invocation, so every template goes through this.
macro_rules! a64 {
    ($assembler:expr; $($code:tt)*) => {
        dynasm::dynasm!($assembler.code; .arch aarch64; $($code)*)
    };
}

mod control;
mod float;
mod integer;
mod lanes;
mod memory;

use dynasmrt::VecAssembler;
use dynasmrt::aarch64::{Aarch64Relocation, encode_logical_immediate_64bit};

use crate::codegen::{self, Assembled, Backend, Fixed, Machine, Reg, Registers};
use crate::codegen::micro::{Class, Dialect, Function, Instruction, IntOp, Op, Shape};

const FRAME: u8 = 0;
const SCRATCH: u8 = 16;
/// Holds an address that no immediate offset reaches.
const FAR: u8 = 17;
const CURSOR: u8 = 19;
const ROW: u8 = 20;
const SPILL: u8 = 21;

pub(crate) struct Aarch64;

pub(super) struct Assembler {
    code: VecAssembler<Aarch64Relocation>,
    /// Whether the function may be longer than the 1 MiB that a conditional branch reaches.
    is_long: bool,
}

/// Whether `add` and `cmp` take the word as an immediate.
fn is_small(word: u64) -> bool {
    word < 4096
}

impl Aarch64 {
    pub(super) fn assembler(&self) -> Assembler {
        Assembler { code: VecAssembler::new_with_capacity(0, 2048, 0, 0, 0, 0, 32), is_long: false }
    }
}

impl Machine for Aarch64 {
    fn dialect(&self) -> Dialect {
        Dialect { rounds_and_shuffles: true, vectors: None, for_listing: false, marks_steps: false }
    }

    fn shape(&self) -> Shape {
        Shape { vectors: None, copies: 2 }
    }

    fn registers(&self) -> Registers {
        let span = |first: u8, last: u8| (first..=last).fold(0, |set, number| set | Reg(number).bit());
        let vectors = (span(0, 7) | span(16, 28)) << Reg::FIRST_VECTOR;
        Registers {
            allocatable: span(1, 15) | span(CURSOR, ROW) | span(22, 28) | vectors,
            only_wide: 0,
            callee_saved: span(19, 28),
            fixed: Fixed {
                argument: Reg(1),
                cursor: Reg(CURSOR),
                row: Reg(ROW),
                spill_base: Reg(SPILL),
                scratch: [Reg(SCRATCH), Reg(Reg::FIRST_VECTOR + 31)],
            },
        }
    }

    fn takes_constant(&self, instruction: &Instruction, position: usize, class: Class, word: u64) -> bool {
        match (instruction.op, position) {
            (Op::Int(IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft), 1) => true,
            (Op::Int(IntOp::Sub), 0) => word == 0,
            (Op::Int(IntOp::Add), 1) => is_small(word) || is_small(word.wrapping_neg()),
            (Op::Int(IntOp::And | IntOp::Or | IntOp::Xor), 1) => encode_logical_immediate_64bit(word).is_some(),
            (Op::Test(_) | Op::Select(_) | Op::FailIf(..) | Op::When { .. } | Op::RepeatIf(_), 1) => {
                if class == Class::Int { is_small(word) } else { word == 0 }
            }
            (Op::Lookup { .. }, 1) | (Op::Advance { .. }, _) => word < 1 << 24,
            (Op::Store { .. } | Op::StoreFlag { .. } | Op::CallMath(_), _) => true,
            _ => false,
        }
    }
}

impl Backend for Aarch64 {
    fn assemble(&self, functions: &[Function], guarded: bool) -> Result<Assembled, String> {
        jit::assemble(self, self.assembler(), functions, guarded)
    }

    #[cfg(feature = "disasm")]
    fn disassemble(&self, code: &[u8]) -> Vec<(usize, String)> {
        use yaxpeax_arch::{Decoder, U8Reader};
        let decoder = yaxpeax_arm::armv8::a64::InstDecoder::default();
        let text =
            |word| decoder.decode(&mut U8Reader::new(word)).map_or_else(|_| "(bad)".into(), |known| known.to_string());
        (0..).step_by(4).zip(code.chunks(4).map(text)).collect()
    }
}
