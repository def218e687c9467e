//! What an architecture provides. A back end is a pure function from micro-ops to bytes, and builds on any host.

use std::mem::offset_of;
use std::panic::Location;

use super::micro::{Dialect, Id, Instruction, MicroFunction, Op, PassShape, RegClass, Relation};
use crate::runtime::{Header, JUMP_WORDS, StepId, WORDS_IN_REGISTERS};

/// A register: 0 to 31 are the integer ones, and 32 to 63 those for floats and vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reg(pub u8);

impl Reg {
    pub const FIRST_VECTOR: u8 = 32;

    /// The number that the architecture gives it.
    pub fn number(self) -> u8 {
        self.0 % Self::FIRST_VECTOR
    }

    pub fn bit(self) -> u64 {
        1 << self.0
    }

    /// The registers of a set, lowest first.
    pub fn each(set: u64) -> impl Iterator<Item = Reg> {
        let rest = |&set: &u64| Some(set & (set - 1)).filter(|&rest| rest != 0);
        std::iter::successors((set != 0).then_some(set), rest).map(|set| Reg(set.trailing_zeros() as u8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Reg(Reg),
    Constant(u64),
}

impl Operand {
    /// The number of an operand for which the template takes no constant.
    pub fn number(self) -> u8 {
        let Self::Reg(register) = self else { unreachable!("`takes_constant` refused this operand") };
        register.number()
    }
}

/// Sets of registers, one bit each.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    pub allocatable: u64,
    /// These are allocatable too, to wide values.
    pub only_wide: u64,
    /// And these to those of the classes `Mask` and `Flags`. They have the numbers of integer registers that do not exist.
    pub masks: u64,
    pub callee_saved: u64,
    pub fixed: Fixed,
}

/// Registers with one job. All but the first and the scratch pair are callee-saved, and are allocatable in a function
/// that does not need them.
#[derive(Clone, Copy)]
pub(crate) struct Fixed {
    /// Those that bring words, after the frame. Floats come in the first vector registers.
    pub arguments: [Reg; WORDS_IN_REGISTERS],
    /// The vector register that an answer of a float leaves in, if it is not moved to an integer one.
    pub float_answer: Option<Reg>,
    pub cursor: Reg,
    pub row: Reg,
    /// It is never allocatable, since whether it is needed is known only afterwards.
    pub spill_base: Reg,
    /// An integer and a vector register that a store may be given.
    pub scratch: [Reg; 2],
}

/// What a function's entry and exit must do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Linkage {
    /// The callee-saved registers that it uses. They are kept in the jump buffer, in order.
    pub saved: u64,
    /// How much room its spills take.
    pub spill_bytes: u32,
    pub calls: bool,
    /// Whether it has a stub, which leaves with a status.
    pub fails: bool,
    /// Whether it records where a failure lands. If not, a stub jumps straight to the exit.
    pub sets_jump: bool,
    pub wide: bool,
    /// Where its row index is left.
    pub row_at: Option<u32>,
    /// An upper bound on its templates, from which a back end knows how far its branches must reach.
    pub templates: usize,
}

impl Linkage {
    pub const STACK: u32 = offset_of!(Header, jump) as u32;
    pub const RESUME: u32 = Self::STACK + 8;
    pub const JUMP_END: u32 = Self::STACK + 8 * JUMP_WORDS as u32;
    pub const SPILL: u32 = offset_of!(Header, spill) as u32;

    /// Each saved register, and its place in the jump buffer.
    pub fn saves(self) -> impl Iterator<Item = (Reg, u32)> {
        Reg::each(self.saved).zip((Self::RESUME + 8..).step_by(8))
    }
}

/// What the simplifier and the register allocator must know of a processor.
pub(crate) trait Processor {
    fn dialect(&self) -> Dialect;

    /// How a batch runs its pure steps, best first.
    fn shape(&self) -> PassShape;

    fn registers(&self) -> Registers;

    /// Whether the template for `instruction` takes this constant as its operand at `position`, with no register.
    /// `class` is the constant's.
    fn takes_constant(&self, instruction: &Instruction, position: usize, class: RegClass, word: u64) -> bool;

    /// Whether the template that takes this word reads it from memory, so that a spare register would serve better.
    fn reads_from_memory(&self, _op: Op, _class: RegClass, _word: u64) -> bool {
        false
    }
}

/// The templates. A result may share a register with any operand.
pub(crate) trait Templates {
    type Label: Copy;

    fn label(&mut self) -> Self::Label;
    fn bind(&mut self, label: Self::Label);
    fn offset(&self) -> usize;

    /// Pads to where a function or a hot loop should start.
    fn align(&mut self);
    /// A landing pad, and the stack frame and the emitted `setjmp` where `linkage` asks for them. Only this and `leave`
    /// move the stack pointer, and the one unwind rule of all code (`os/unwind.rs`) rests on how they do.
    fn enter(&mut self, linkage: Linkage, resume: Self::Label);
    /// Returns 0, or, from `resume`, the status.
    fn leave(&mut self, linkage: Linkage, resume: Self::Label);
    fn set_status(&mut self, status: u32);
    /// The emitted `longjmp`.
    fn long_jump(&mut self);

    fn jump(&mut self, to: Self::Label);
    /// Sets the flags, which the four transfers below leave alone.
    fn compare(&mut self, relation: Relation, a: Operand, b: Operand);
    /// Jumps if the compared relation is `holds`.
    fn branch(&mut self, relation: Relation, holds: bool, to: Self::Label);
    /// Compares two wide values, and jumps if the relation holds in any lane.
    fn branch_if_any(&mut self, relation: Relation, a: Operand, b: Operand, to: Self::Label);
    /// Calls a step, and jumps to `failed` with its status unless that is 0.
    fn call_step(&mut self, thunk: u64, site: u64, failed: Self::Label);
    fn next_row(&mut self, rows: u32, end_at: u32, top: Self::Label);

    fn copy(&mut self, class: RegClass, to: Reg, from: Reg);
    fn constant(&mut self, class: RegClass, to: Reg, word: u64);
    fn spill(&mut self, class: RegClass, from: Reg, at: u32);
    fn reload(&mut self, class: RegClass, to: Reg, at: u32);

    /// Any micro-op but those of control flow. `class` is the result's or, for a store, the stored value's.
    fn operation(&mut self, op: Op, class: RegClass, result: Reg, operands: [Operand; 4]);

    fn trail(&mut self) -> &mut Trail;

    /// Gives `assembled` its bytes, its pool and its templates.
    fn finish(self, assembled: &mut Assembled) -> Result<(), String>;
}

/// For a listing: the line of the template that emitted each instruction.
#[derive(Default)]
pub(crate) struct Trail(Option<Vec<(usize, &'static Location<'static>)>>);

impl Trail {
    pub fn start(&mut self) {
        self.0 = Some(Vec::new());
    }

    /// Notes that the caller emits what follows `offset`.
    #[inline(always)]
    #[cfg_attr(feature = "disasm", track_caller)]
    pub fn note(&mut self, offset: usize) {
        if let (true, Some(marks)) = (cfg!(feature = "disasm"), &mut self.0) {
            marks.push((offset, Location::caller()));
        }
    }

    pub fn into_marks(self) -> Vec<(usize, &'static Location<'static>)> {
        self.0.unwrap_or_default()
    }
}

/// What a run of instructions in a listing stands for.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "disasm"), allow(dead_code))]
pub(crate) enum Annotation {
    Entry,
    /// With the spills and reloads that it needs.
    MicroOp(Id),
    Exit,
    Stub(Id),
}

/// Functions as position-independent bytes, followed by any constants that they read.
#[derive(Default)]
pub(crate) struct Assembled {
    pub bytes: Vec<u8>,
    /// Where each function lies among the bytes.
    pub functions: Vec<std::ops::Range<usize>>,
    /// If it catches faults: the part of each that runs with its jump buffer filled.
    pub catching: Vec<std::ops::Range<usize>>,
    pub spill_bytes: usize,
    /// Where the code of each step starts, and that of no step, if the functions mark steps.
    pub origins: Vec<(usize, Option<StepId>)>,
    /// Only for a listing, and each by its offset: what the instructions stand for, their templates, and the constants.
    pub annotations: Vec<(usize, Annotation)>,
    pub templates: Vec<(usize, &'static Location<'static>)>,
    pub pool: Vec<(usize, Vec<u64>)>,
}

/// Is shown what a back end is about to assemble.
pub(crate) type Witness = fn(&dyn Backend, &[MicroFunction]);

pub(crate) trait Backend: Processor + Send + Sync {
    /// With `catches_faults`, every function records where a hardware fault lands.
    fn assemble(&self, functions: &[MicroFunction], catches_faults: bool) -> Result<Assembled, String>;

    /// Each instruction's offset and text, from a decoder that shares nothing with the templates.
    #[cfg(feature = "disasm")]
    fn disassemble(&self, code: &[u8]) -> Vec<(usize, String)>;
}
