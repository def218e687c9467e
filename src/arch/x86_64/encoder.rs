//! The buffer that templates append to, and the registers that they name.

use dynasmrt::{DynamicLabel, DynasmApi, VecAssembler};

use super::code::CodeBuffer;
use super::pool::{Datum, Pool};
use crate::arch::Cpu;
use crate::codegen::Trail;

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
pub(super) const RBX: u8 = 3;
pub(super) const RSP: u8 = 4;
pub(super) const RBP: u8 = 5;
pub(super) const RSI: u8 = 6;
pub(super) const RDI: u8 = 7;
pub(super) const R12: u8 = 12;
/// The register allocator knows `k0` by this number, which is past those of the integer registers.
pub(super) const FIRST_MASK: u8 = 16;

pub(in crate::arch) struct Encoder {
    pub(super) code: CodeBuffer,
    pub(super) cpu: Cpu,
    pub(super) pool: Pool,
    pub(super) trail: Trail,
    /// Whether `rbp` is the spill base in this function.
    pub(super) spills: bool,
    /// How far past `rbp`, or else past the frame, the spills start.
    pub(super) first_spill: u32,
    /// Where each label that has been bound is, by its number.
    pub(super) bound: Vec<Option<usize>>,
}

impl Encoder {
    pub(super) fn new(cpu: Cpu) -> Self {
        let code = CodeBuffer(VecAssembler::new_with_capacity(0, 2048, 0, 0, 0, 0, 32));
        Self {
            code,
            cpu,
            pool: Pool::default(),
            trail: Trail::default(),
            spills: false,
            first_spill: 0,
            bound: Vec::new(),
        }
    }

    /// Whether the processor has AVX, and with it BMI.
    pub(super) fn has_avx(&self) -> bool {
        self.cpu >= Cpu::Avx2
    }

    /// Whether a jump of two bytes reaches a label. That is known only of one that lies behind it.
    pub(super) fn is_near(&self, label: DynamicLabel) -> bool {
        matches!(self.bound.get(label.get_id()), Some(Some(at)) if self.code.offset().0 + 2 - at <= 128)
    }

    /// The label of a constant in the pool.
    pub(super) fn datum(&mut self, datum: Datum) -> DynamicLabel {
        self.pool.label(datum, &mut self.code)
    }

    #[inline(always)]
    #[cfg_attr(feature = "disasm", track_caller)]
    pub(super) fn note_template(&mut self) {
        self.trail.note(self.code.offset().0);
    }
}
