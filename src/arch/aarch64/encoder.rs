//! The buffer that templates append to, and the registers that they name.

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

use crate::codegen::Trail;
use crate::codegen::micro::Relation;

pub(super) const FRAME: u8 = 0;
pub(super) const SCRATCH: u8 = 16;
/// Holds an address that no immediate offset reaches.
pub(super) const FAR: u8 = 17;
pub(super) const CURSOR: u8 = 19;
pub(super) const ROW: u8 = 20;
pub(super) const SPILL: u8 = 21;
/// As an operand of `csel`, it reads as 0.
pub(super) const ZERO: u8 = 31;
/// The register allocator knows the flags by this number.
pub(super) const FLAGS: u8 = 31;

pub(in crate::arch) struct Encoder {
    pub(super) code: VecAssembler<Aarch64Relocation>,
    /// Whether the function may be longer than the 1 MiB that a conditional branch reaches.
    pub(super) is_long: bool,
    pub(super) trail: Trail,
    pub(super) kept: KeptInScratch,
    /// The relation of the last link of a chain of comparisons. The flags say that it holds where the chain does.
    pub(super) last_link: Relation,
}

/// What a run of wide templates has left for the next one, so that the copies of a pass share it. No wide micro-op writes a
/// word's register or binds a label, and any other instruction ends the run.
#[derive(Default)]
pub(super) struct KeptInScratch {
    /// The offset at which the run ends.
    pub until: usize,
    /// The register of the column whose current row `x16` points at.
    pub column: Option<u8>,
    /// Whether `v29` holds the factors for digits.
    pub has_factors: bool,
}

/// Whether `add` and `cmp` take the word as an immediate.
pub(super) fn is_small(word: u64) -> bool {
    word < 4096
}

impl Encoder {
    pub(super) fn new() -> Self {
        let code = VecAssembler::new_with_capacity(0, 2048, 0, 0, 0, 0, 32);
        Self {
            code,
            is_long: false,
            trail: Trail::default(),
            kept: KeptInScratch::default(),
            last_link: Relation::Equal,
        }
    }

    #[inline(always)]
    #[cfg_attr(feature = "disasm", track_caller)]
    pub(super) fn note_template(&mut self) {
        self.trail.note(self.code.offset().0);
    }
}
