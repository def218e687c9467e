//! What the builder and the register allocator must know of this architecture, and the way into its templates.

use dynasmrt::aarch64::encode_logical_immediate_64bit;

use super::encoder::{CURSOR, Encoder, FLAGS, ROW, SCRATCH, SPILL, is_small};
use crate::codegen::micro::{Dialect, Instruction, IntOp, MicroFunction, Op, PassShape, RegClass, Relation, Vectors};
use crate::codegen::{self, Assembled, Backend, Fixed, Processor, Reg, Registers};

pub(crate) struct Aarch64;

impl Aarch64 {
    pub(in crate::arch) fn encoder(&self) -> Encoder {
        Encoder::new()
    }
}

impl Processor for Aarch64 {
    fn dialect(&self) -> Dialect {
        Dialect { rounds_and_shuffles: true, chains_comparisons: true, ..Dialect::default() }
    }

    fn shape(&self) -> PassShape {
        PassShape { vectors: Some(Vectors::Neon), copies: 4 }
    }

    fn registers(&self) -> Registers {
        let span = |first: u8, last: u8| (first..=last).fold(0, |set, number| set | Reg(number).bit());
        let vectors = (span(0, 7) | span(16, 28)) << Reg::FIRST_VECTOR;
        Registers {
            allocatable: span(1, 15) | span(CURSOR, ROW) | span(22, 28) | vectors,
            only_wide: 0,
            masks: Reg(FLAGS).bit(),
            callee_saved: span(19, 28),
            fixed: Fixed {
                arguments: [1, 2, 3, 4, 5].map(Reg),
                float_answer: None,
                cursor: Reg(CURSOR),
                row: Reg(ROW),
                spill_base: Reg(SPILL),
                scratch: [Reg(SCRATCH), Reg(Reg::FIRST_VECTOR + 31)],
            },
        }
    }

    fn takes_constant(&self, instruction: &Instruction, position: usize, class: RegClass, word: u64) -> bool {
        match (instruction.op, position) {
            (Op::Int(IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateLeft), 1) => true,
            (Op::Select(_), 2 | 3) => class != RegClass::Float && word == 0,
            _ if class == RegClass::Wide => false,
            (Op::Int(IntOp::Sub), 0) => word == 0,
            (Op::Int(IntOp::Add), 1) => is_small(word) || is_small(word.wrapping_neg()),
            (Op::Int(IntOp::And | IntOp::Or | IntOp::Xor), 1) => encode_logical_immediate_64bit(word).is_some(),
            (Op::Refine { .. }, 1) => class == RegClass::Int && word < 32,
            (op, 1) if op.relation().is_some() => match op.relation() {
                _ if class != RegClass::Int => word == 0,
                Some(Relation::AnyBit | Relation::NoBit) => encode_logical_immediate_64bit(word).is_some(),
                _ => is_small(word) || is_small(word.wrapping_neg()),
            },
            (Op::Lookup { .. }, 1) | (Op::Advance { .. }, _) => word < 1 << 24,
            (Op::Read { .. }, 1) => word == 0,
            (Op::Store { .. } | Op::StoreFlag { .. } | Op::CallMath(_), _) => true,
            _ => false,
        }
    }
}

impl Backend for Aarch64 {
    fn assemble(&self, functions: &[MicroFunction], catches_faults: bool) -> Result<Assembled, String> {
        codegen::assemble(self, self.encoder(), functions, catches_faults)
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
