//! A function of micro-ops: a list of instructions in SSA form, with structured control flow.

use std::any::Any;
use std::sync::Arc;

use smallvec::SmallVec;

use super::op::Op;
use crate::runtime::{Status, StepId};

/// The instruction that defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(pub u32);

impl Id {
    pub const ABSENT: Id = Id(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What kind of register a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RegClass {
    /// The instruction gives no value.
    Effect,
    Int,
    Float,
    /// The 16 bytes of a register type.
    Lanes,
    /// One 64-bit integer or float for each of several rows.
    Wide,
    /// One bit for each of several rows.
    Mask,
    /// The processor's flags. Only the next instruction reads them.
    Flags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instruction {
    pub op: Op,
    pub class: RegClass,
    pub operands: [Id; 4],
}

impl Instruction {
    #[inline(always)]
    pub fn new(op: Op, class: RegClass, operands: &[Id]) -> Self {
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Id::ABSENT));
        Self { op, class, operands }
    }

    #[inline(always)]
    pub fn operands(&self) -> &[Id] {
        &self.operands[..self.operands.iter().filter(|&&id| id != Id::ABSENT).count()]
    }
}

/// What a `FailIf` does, out of line, before it leaves the function.
#[derive(Clone, Debug)]
pub(crate) struct Stub {
    /// What the function returns. It is not `OK`.
    pub status: Status,
    /// The failing step's operands, and where in the frame each goes.
    pub words: SmallVec<[(u32, Id); 2]>,
    /// Their `None` flags.
    pub flags: SmallVec<[(u32, Id); 2]>,
}

impl Stub {
    /// One that stores nothing.
    pub fn new(status: Status) -> Self {
        Self { status, words: SmallVec::new(), flags: SmallVec::new() }
    }
}

/// One function, ready for register allocation.
#[derive(Clone, Default)]
pub(crate) struct MicroFunction {
    pub code: Vec<Instruction>,
    pub stubs: Vec<Stub>,
    /// The first instruction of each run that comes from one step, or from none, in order. Only a dialect that marks
    /// steps has these.
    pub origins: Vec<(Id, Option<StepId>)>,
    /// Only in a function for a listing: what its calls call.
    pub callees: Option<Vec<(Id, &'static str)>>,
    /// What the addresses in the code point into.
    pub keep: Vec<Arc<dyn Any + Send + Sync>>,
}

impl MicroFunction {
    /// Calls `visit` with each value that an instruction reads, those of its stub included.
    #[inline(always)]
    pub fn each_use(&self, instruction: &Instruction, mut visit: impl FnMut(Id)) {
        for &id in instruction.operands.iter().take_while(|&&id| id != Id::ABSENT) {
            visit(id);
        }
        if let Op::FailIf(_, index) = instruction.op {
            let stub = &self.stubs[index as usize];
            for &(_, id) in stub.words.iter().chain(&stub.flags) {
                visit(id);
            }
        }
    }

    /// Which instructions have an effect or lead to one.
    pub fn live(&self) -> Vec<bool> {
        self.live_with([])
    }

    /// As `live`, and those that lead to one of `wanted`.
    pub fn live_with(&self, wanted: impl IntoIterator<Item = Id>) -> Vec<bool> {
        let mut live = vec![false; self.code.len()];
        for id in wanted {
            live[id.index()] = true;
        }
        for (index, instruction) in self.code.iter().enumerate().rev() {
            live[index] |= instruction.class == RegClass::Effect;
            if live[index] {
                self.each_use(instruction, |id| live[id.index()] = true);
            }
        }
        live
    }

    /// The step that an instruction comes from.
    pub fn origin(&self, id: Id) -> Option<StepId> {
        self.origins[..self.origins.partition_point(|&(first, _)| first <= id)].last()?.1
    }
}
