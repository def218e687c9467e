//! The buffer that templates append to, and the registers that they name.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, VecAssembler};

use super::pool::{Datum, Pool};
use crate::arch::Cpu;
use crate::codegen::Trail;

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
pub(super) const RBP: u8 = 5;
pub(super) const RSI: u8 = 6;
pub(super) const RDI: u8 = 7;
pub(super) const R12: u8 = 12;

pub(in crate::arch) struct Encoder {
    pub(super) code: VecAssembler<X64Relocation>,
    pub(super) cpu: Cpu,
    pub(super) pool: Pool,
    pub(super) trail: Trail,
    /// Whether `rbp` is the spill base in this function.
    pub(super) spills: bool,
}

impl Encoder {
    pub(super) fn new(cpu: Cpu) -> Self {
        let code = VecAssembler::new_with_capacity(0, 2048, 0, 0, 0, 0, 32);
        Self { code, cpu, pool: Pool::default(), trail: Trail::default(), spills: false }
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
