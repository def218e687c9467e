//! One row of a batch before it is split, with what its micro-ops do not show.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::codegen::micro::bounds::Bounds;
use crate::codegen::micro::builder::Builder;
use crate::codegen::micro::function::{Id, Instruction, MicroFunction, RegClass};
use crate::codegen::micro::op::Op;

/// Rust that takes a column of each operand, and gives one of each result.
pub(crate) struct ColumnCall {
    /// Each comes from [`Builder::hand`].
    pub operands: Vec<Id>,
    /// Each is a `Received`. There is at least one.
    pub results: Vec<Id>,
    pub can_fail: bool,
    /// Whether it has an effect, and so must wait until no row of the chunk can fail.
    pub draws: bool,
}

pub(crate) struct RowSketch {
    pub(super) function: MicroFunction,
    pub(super) bounds: Vec<Bounds>,
    /// Runs of micro-ops whose serial ones must be in one loop, since they pass a value in a slot.
    pub ties: Vec<Range<usize>>,
    pub calls: Vec<ColumnCall>,
    /// The run from the first call with an effect to the last. It cannot be replayed.
    pub draws: Option<Range<usize>>,
    /// The frame offsets that hold another value in each row. A load of any other is the same throughout a batch.
    pub varying: FxHashSet<u32>,
    /// The address of the columns that the stages pass values in.
    pub(super) own_columns: Id,
}

impl Builder {
    /// In a sketch: `value`, in a column of its own.
    pub fn hand(&self, value: Id) -> Id {
        match self.instruction(value) {
            Instruction { op: Op::Received, .. } => value,
            Instruction { class, .. } => self.append(Op::Hand, class, &[value]),
        }
    }

    /// In a sketch: a result of a column call.
    ///
    /// # Safety
    /// If it is a word, the call leaves none above `greatest` in its column.
    pub unsafe fn received(&self, class: RegClass, greatest: u64) -> Id {
        let bounds = if class == RegClass::Int { Bounds::AtMost(greatest) } else { Bounds::Unknown };
        self.push(Op::Received, class, &[], bounds)
    }

    /// `own_columns` is the same in every row.
    pub fn finish_sketch(self, own_columns: Id) -> RowSketch {
        let bounds = (0..self.length() as u32).map(|index| self.bounds(Id(index))).collect();
        let (ties, calls, varying) = Default::default();
        RowSketch { function: self.finish(), bounds, ties, calls, draws: None, varying, own_columns }
    }
}

impl RowSketch {
    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.function.code.len() as u32).map(Id)
    }

    pub(super) fn instruction(&self, id: Id) -> &Instruction {
        &self.function.code[id.index()]
    }

    pub(super) fn op(&self, id: Id) -> Op {
        self.instruction(id).op
    }

    /// Whether a row can fail here. A test of checked mode ends the kernel, so no order matters for it.
    pub(super) fn is_failure(&self, id: Id) -> bool {
        match self.op(id) {
            Op::FailIf(_, stub) => !self.function.stubs[stub as usize].status.is_fatal(),
            op => op == Op::CallStep,
        }
    }

    /// How many regions are open at each micro-op. One that opens or closes a region counts as inside it.
    pub(super) fn depths(&self) -> Vec<u32> {
        let mut depth = 0;
        let mut depths = Vec::with_capacity(self.function.code.len());
        for instruction in &self.function.code {
            depth += u32::from(matches!(instruction.op, Op::When { .. } | Op::Loop));
            depths.push(depth);
            depth -= u32::from(matches!(instruction.op, Op::EndWhen | Op::RepeatIf(_)));
        }
        depths
    }
}
