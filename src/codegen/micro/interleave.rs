//! Runs a pure loop on several rows at once: in vector lanes, in interleaved copies, or both.
//!
//! The loop is built for one row, and then copied. What was built ahead of it stays scalar, and is broadcast. Whatever else
//! is the same in every row goes ahead of the loop too. The rest is cut
//! into *turns*, each ending at a slow instruction, and the copies take each turn in order, so that one copy's multiply
//! is under way while the others start theirs.

use rustc_hash::FxHashMap;

use super::{Builder, Id, Instruction, IntOp, MicroFunction, Op, RegClass, Relation, UnaryOp, Vectors};
use crate::map::Map;
use crate::runtime::StepId;

/// How many rows one pass of a loop covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PassShape {
    pub vectors: Option<Vectors>,
    /// Independent copies of the loop's body, which hide the latency of a chain of multiplies. What they spill
    /// costs less than that, since the ports that load and store are otherwise idle.
    pub copies: u32,
}

const MOST_COPIES: usize = 8;

/// A long body gets fewer copies, so that the loop stays about the size of a processor's cache of decoded instructions.
const LONGEST_COPIED_BODY: usize = 4096;

impl PassShape {
    pub const SCALAR: Self = Self { vectors: None, copies: 2 };

    pub fn lanes(self) -> u32 {
        match self.vectors {
            None => 1,
            Some(Vectors::Neon) => 2,
            Some(Vectors::Avx2) => 4,
            Some(Vectors::Avx512) => 8,
        }
    }

    pub fn rows(self) -> u32 {
        self.lanes() * self.copies
    }

    /// `op` for the copy that starts `rows` on. AVX2 compares only signed words, which `narrow` operands are too.
    fn adapted(self, op: Op, rows: u32, narrow: bool) -> Op {
        let signed = |relation| match relation {
            _ if !narrow || self.vectors != Some(Vectors::Avx2) => relation,
            Relation::Below => Relation::SignedLess,
            Relation::BelowOrEqual => Relation::SignedLessOrEqual,
            Relation::Above => Relation::SignedGreater,
            Relation::AboveOrEqual => Relation::SignedGreaterOrEqual,
            other => other,
        };
        match op {
            Op::LoadColumn { skip } => Op::LoadColumn { skip: skip + rows },
            Op::StoreColumn { skip } => Op::StoreColumn { skip: skip + rows },
            Op::NextRow { at, .. } => Op::NextRow { rows: self.rows(), at },
            Op::Test(relation) => Op::Test(signed(relation)),
            Op::Select(relation) => Op::Select(signed(relation)),
            Op::Mask(relation) => Op::Mask(signed(relation)),
            other => other,
        }
    }
}

/// How a value changes from one row to the next.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Never,
    /// So each copy is the one before plus a constant.
    By(u64),
    Anyhow,
}

fn changes(code: &[Instruction], multiples: &Map<Id, (Id, u64)>) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::with_capacity(code.len());
    for instruction in code {
        let mut changing =
            instruction.operands().iter().map(|id| changes[id.index()]).filter(|&by| by != Change::Never);
        if let Some(&(operand, factor)) = multiples.get(&Id(changes.len() as u32))
            && let Some(&Change::By(step)) = changes.get(operand.index())
        {
            changes.push(Change::By(step.wrapping_mul(factor)));
            continue;
        }
        changes.push(match (instruction.op, changing.next(), changing.next()) {
            // The flags would not outlast a pass.
            _ if instruction.class == RegClass::Flags => Change::Anyhow,
            (Op::Row, ..) => Change::By(1),
            (Op::Int(IntOp::Add), Some(steady @ Change::By(_)), None) => steady,
            (Op::LoadColumn { .. } | Op::StoreColumn { .. }, ..) | (_, Some(_), _) => Change::Anyhow,
            _ => Change::Never,
        });
    }
    changes
}

fn takes_address(op: Op) -> bool {
    matches!(op, Op::Lookup { .. } | Op::LookupPairs { .. } | Op::LoadColumn { .. } | Op::StoreColumn { .. })
}

/// Whether a result takes so long that the other copies should run meanwhile.
fn is_slow(op: Op) -> bool {
    use IntOp::*;
    matches!(
        op,
        Op::Int(Mul | MulHigh | MulLow32 | MulLow16 | MulHigh16 | Div | Rem)
            | Op::MulAdd
            | Op::Float(_)
            | Op::Unary(_)
            | Op::Lookup { .. }
            | Op::Unpair { .. }
    )
}

/// How many copies of a body fit the registers together. A chain of products is worth more copies than that, but other
/// work is quick enough for the processor to overlap one pass with the next.
fn fitting_copies(code: &[Instruction], body: &[usize], vectors: Vectors) -> u32 {
    const MASK_REGISTERS: u32 = 6;
    let registers = match vectors {
        Vectors::Avx2 => 13,
        Vectors::Avx512 => 29,
        Vectors::Neon => 21,
    };
    let multiplies = |op| match op {
        Op::Int(_) => is_slow(op),
        _ => matches!(op, Op::Unary(UnaryOp::FourDigits | UnaryOp::EightDigits)),
    };
    if body.iter().any(|&index| multiplies(code[index].op)) {
        return u32::MAX;
    }
    let mut is_in_body = vec![false; code.len()];
    for &index in body {
        is_in_body[index] = true;
    }
    // How many vectors, and how many masks, one copy holds while the others take their turn.
    let (mut is_live, mut live, mut most) = (vec![false; code.len()], [0, 0], [1, 0]);
    let bank = |index: usize| usize::from(code[index].class == RegClass::Mask);
    for &index in body.iter().rev() {
        if is_slow(code[index].op) {
            most = [0, 1].map(|bank| most[bank].max(live[bank]));
        }
        live[bank(index)] -= u32::from(is_live[index]);
        for operand in code[index].operands().iter().map(|id| id.index()).filter(|&operand| is_in_body[operand]) {
            live[bank(operand)] += u32::from(!std::mem::replace(&mut is_live[operand], true));
        }
    }
    (registers / most[0]).min(MASK_REGISTERS.checked_div(most[1]).unwrap_or(u32::MAX))
}

struct Copier {
    shape: PassShape,
    old: Vec<Instruction>,
    old_origins: Vec<(Id, Option<StepId>)>,
    changes: Vec<Change>,
    /// Whether each value is known to be below 2^63.
    narrow: Vec<bool>,
    /// What each value has become in each copy, and as one word or float.
    copies: Vec<[Id; MOST_COPIES]>,
    singles: Vec<Id>,
    /// By a value's change from one row to the next, that from one copy to the next.
    strides: FxHashMap<u64, Id>,
    new: MicroFunction,
}

impl Copier {
    fn push(&mut self, op: Op, class: RegClass, operands: [Id; 4]) -> Id {
        let is_widened = self.shape.vectors.is_some() && !matches!(class, RegClass::Effect | RegClass::Mask);
        let class = if is_widened { RegClass::Wide } else { class };
        self.new.code.push(Instruction { op, class, operands });
        Id(self.new.code.len() as u32 - 1)
    }

    /// Copies a constant, or what was built ahead of the loop. `is_read` says whether the loop needs it for each row.
    fn copy_single(&mut self, index: usize, is_read: bool) {
        let instruction = self.old[index];
        let operands = instruction.operands.map(|id| self.singles.get(id.index()).copied().unwrap_or(id));
        self.new.code.push(Instruction { operands, ..instruction });
        let single = Id(self.new.code.len() as u32 - 1);
        self.singles[index] = single;
        self.copies[index] = [match instruction.op {
            _ if !is_read || self.shape.vectors.is_none() => single,
            Op::Constant(_) => self.push(instruction.op, instruction.class, instruction.operands),
            _ => self.push(Op::Broadcast, instruction.class, [single, Id::ABSENT, Id::ABSENT, Id::ABSENT]),
        }; MOST_COPIES];
    }

    fn copy(&mut self, index: usize, copy: usize) {
        let marked = self.old_origins.partition_point(|&(first, _)| first.index() <= index);
        let origin = self.old_origins[..marked].last().and_then(|&(_, origin)| origin);
        if !self.old_origins.is_empty() && self.new.origins.last().is_none_or(|&(_, last)| last != origin) {
            self.new.origins.push((Id(self.new.code.len() as u32), origin));
        }
        let (instruction, skip) = (self.old[index], copy as u32 * self.shape.lanes());
        let id = if let (1.., Change::By(step)) = (copy, self.changes[index]) {
            let (before, stride) = (self.copies[index][copy - 1], self.strides[&step]);
            self.push(Op::Int(IntOp::Add), RegClass::Int, [before, stride, Id::ABSENT, Id::ABSENT])
        } else {
            let mut operands = instruction.operands.map(|id| self.copies.get(id.index()).map_or(id, |ids| ids[copy]));
            if self.shape.vectors.is_some() && takes_address(instruction.op) {
                operands[0] = self.singles[instruction.operands[0].index()];
            }
            let narrow = instruction.operands().iter().take(2).all(|id| self.narrow[id.index()]);
            self.push(self.shape.adapted(instruction.op, skip, narrow), instruction.class, operands)
        };
        self.copies[index][copy..].fill(id);
    }
}

impl Builder {
    /// Finishes a function that is one loop over rows, with only what `shape` supports inside it. Gives the
    /// rows that a pass covers, too.
    pub fn finish_wide(self, mut shape: PassShape) -> (MicroFunction, usize) {
        let narrow = (0..self.length() as u32).map(|index| self.greatest(Id(index)) >> 63 == 0).collect();
        let multiples = self.multiples.take();
        let mut new = self.finish();
        let (live, old, old_origins) = (new.live(), std::mem::take(&mut new.code), std::mem::take(&mut new.origins));
        let changes = changes(&old, &multiples);
        let start =
            old.iter().position(|instruction| matches!(instruction.op, Op::RowLoop { .. })).expect("it is a loop");
        let end = old.len() - 1;
        let is_single = |&index: &usize| index < start || matches!(old[index].op, Op::Constant(_));
        let (singles, inside): (Vec<_>, Vec<_>) =
            (0..end).filter(|&index| live[index] && index != start).partition(is_single);
        let mut is_read = vec![false; old.len()];
        for instruction in inside.iter().map(|&index| &old[index]) {
            let addresses = usize::from(shape.vectors.is_some() && takes_address(instruction.op));
            for operand in &instruction.operands()[addresses..] {
                is_read[operand.index()] = true;
            }
        }
        let (invariant, body): (Vec<_>, Vec<_>) =
            inside.into_iter().partition(|&index| changes[index] == Change::Never);
        let fitting = shape.vectors.map_or(u32::MAX, |vectors| fitting_copies(&old, &body, vectors));
        while shape.copies > 1 && (shape.copies > fitting || body.len() * shape.copies as usize > LONGEST_COPIED_BODY) {
            shape.copies /= 2;
        }
        let turns: Vec<_> = body.split_inclusive(|&index| is_slow(old[index].op)).collect();
        let (copies, absent) = (vec![[Id::ABSENT; MOST_COPIES]; old.len()], vec![Id::ABSENT; old.len()]);
        let mut copier = Copier {
            shape,
            old,
            old_origins,
            changes,
            narrow,
            copies,
            singles: absent,
            strides: FxHashMap::default(),
            new,
        };
        for &index in &body {
            if let Change::By(step) = copier.changes[index]
                && !copier.strides.contains_key(&step)
            {
                let stride = Op::Constant(step.wrapping_mul(shape.lanes().into()));
                let stride = copier.push(stride, RegClass::Int, [Id::ABSENT; 4]);
                copier.strides.insert(step, stride);
            }
        }
        for index in singles {
            copier.copy_single(index, is_read[index]);
        }
        for index in invariant.into_iter().chain([start]) {
            copier.copy(index, 0);
        }
        for turn in turns {
            for copy in 0..shape.copies as usize {
                for &index in turn {
                    copier.copy(index, copy);
                }
            }
        }
        copier.copy(end, 0);
        (copier.new, shape.rows() as usize)
    }
}
