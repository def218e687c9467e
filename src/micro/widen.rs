//! Runs a pure function on several rows at once: in vector lanes, in interleaved copies, or both.

use super::range::Range;
use super::{Builder, Class, FloatOp, Function, Id, Instruction, IntOp, Op, Relation, UnaryOp};

/// The vector instructions that a function is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vectors {
    Avx2,
    Avx512,
}

/// How many rows one pass of a loop covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub vectors: Option<Vectors>,
    /// Independent copies of each instruction, which hide the latency of a chain of multiplies.
    pub copies: u32,
}

impl Shape {
    pub fn lanes(self) -> u32 {
        match self.vectors {
            None => 1,
            Some(Vectors::Avx2) => 4,
            Some(Vectors::Avx512) => 8,
        }
    }

    pub fn rows(self) -> u32 {
        self.lanes() * self.copies
    }

    /// Whether there is a template for `instruction` in this shape.
    pub fn supports(self, instruction: &Instruction) -> bool {
        use UnaryOp::*;
        match instruction.op {
            _ if instruction.class == Class::Lanes => false,
            Op::Int(IntOp::Div | IntOp::Rem) | Op::Unary(LeadingZeros | TrailingZeros | Narrow | Widen) => {
                self.vectors.is_none()
            }
            Op::Unary(FourDigits | EightDigits | LowHalf | HighHalf) | Op::CallMath(_) => false,
            op => op.is_pure() || matches!(op, Op::Load { .. }),
        }
    }
}

const LOW_HALF: u64 = u32::MAX as u64;
/// Adding this to a whole float below 2^51 in magnitude leaves the number in the low bits.
const SHIFTER: f64 = (3u64 << 51) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;

/// Rewrites of what vector units lack, in terms of what they have.
impl Builder {
    pub(super) fn wide_int(&self, op: IntOp, a: Id, b: Id) -> Option<Id> {
        let avx2 = self.dialect.vectors? == Vectors::Avx2;
        let (x, y) = (self.as_int(a), self.as_int(b));
        let product = |a: super::Int, b: super::Int| {
            let b = b.known().map_or(b.id, |word| self.word(word & LOW_HALF));
            self.as_int(self.int_op(IntOp::MulLow32, a.id, b))
        };
        let result = match (op, y.known()) {
            (IntOp::Mul, _) if x.greatest() | y.greatest() <= LOW_HALF => product(x, y),
            (IntOp::Mul, _) if avx2 => ((product(x >> 32, y) + product(x, y >> 32)) << 32) + product(x, y),
            (IntOp::MulHigh, _) => {
                let middle = product(x >> 32, y) + (product(x, y) >> 32);
                let carried = product(x, y >> 32) + (middle & LOW_HALF);
                product(x >> 32, y >> 32) + (middle >> 32) + (carried >> 32)
            }
            (IntOp::RotateLeft, Some(count)) if avx2 => x << count | x >> (64 - count),
            (IntOp::Sar, Some(count)) if avx2 => ((x >> count) ^ (1 << (63 - count))) - (1 << (63 - count)),
            // Vector shifts give 0 for a count above 63.
            (IntOp::Shl | IntOp::Shr, None) if y.greatest() > 63 => self.as_int(self.int_op(op, a, (y & 63).id)),
            _ => return None,
        };
        Some(self.limit(result.id, Range::of_int(op, x.greatest(), y.greatest(), y.known()).greatest()))
    }

    /// With no high multiply, a float estimate is the cheapest quotient. It is made to fall short, by less than
    /// `x / 2^49 + divisor`, so that what is left is small and is divided exactly.
    pub(super) fn wide_divide(&self, op: IntOp, x: Id, divisor: u64) -> Option<Id> {
        let x = self.as_int(x);
        if self.dialect.vectors? != Vectors::Avx512 || x.greatest() >> 31 == 0 {
            return None;
        }
        let estimate = (x.to_float() * ((1.0 - 0.5f64.powi(50)) / divisor as f64)).to_unsigned();
        let shortfall = (x.greatest() >> 49) + 1;
        let left = self.as_int(self.limit((x - estimate * divisor).id, divisor.saturating_add(shortfall)));
        let result = match op {
            IntOp::Div if shortfall < divisor => estimate + left.ge(divisor),
            IntOp::Div => estimate + left / divisor,
            _ if shortfall < divisor => left.min(left - divisor),
            _ => left % divisor,
        };
        Some(self.limit(result.id, Range::of_int(op, x.greatest(), divisor, Some(divisor)).greatest()))
    }

    /// AVX2 converts no 64-bit integer, so each half goes through a float's own low bits.
    pub(super) fn wide_unary(&self, op: UnaryOp, a: Id) -> Option<Id> {
        if self.dialect.vectors? != Vectors::Avx2 {
            return None;
        }
        let (int, float) = (self.as_int(a), self.as_float(a));
        let to_float = |small: super::Int| {
            let shifted = self.int_with(IntOp::Add, small.id, SHIFTER.to_bits());
            self.as_int(shifted).bits_as_float() - SHIFTER
        };
        let to_int = |whole: super::Float| (self.as_float(whole.id) + SHIFTER).bits() - SHIFTER.to_bits();
        let by_halves = |whole: super::Float| {
            let high = (self.as_float(whole.id) * TWO_TO_32.recip()).floor();
            (to_int(high) << 32) + to_int(self.as_float(self.float_op(FloatOp::Sub, whole.id, (high * TWO_TO_32).id)))
        };
        let result = match op {
            UnaryOp::SignedToFloat if int.greatest() >> 51 == 0 => to_float(int).id,
            UnaryOp::SignedToFloat => (to_float(int.signed_shr(32)) * TWO_TO_32 + to_float(int & LOW_HALF)).id,
            UnaryOp::UnsignedToFloat => (to_float(int >> 32) * TWO_TO_32 + to_float(int & LOW_HALF)).id,
            UnaryOp::FloatToSigned if float.bounds().is_some_and(|(low, high)| -low < 1e15 && high < 1e15) => {
                to_int(float.trunc()).id
            }
            UnaryOp::FloatToSigned => by_halves(float.trunc()).id,
            UnaryOp::FloatToUnsigned => {
                let inside = by_halves(float.gt(0.0).select_float(float, 0.0).trunc());
                float.ge(TWO_TO_32 * TWO_TO_32).select(u64::MAX, inside).id
            }
            _ => return None,
        };
        Some(self.assume(result, Range::of_unary(op, self.range(a))))
    }

    /// Finishes a function whose loop over rows has only what `shape` supports, besides its columns.
    pub fn finish_wide(self, shape: Shape) -> Function {
        let signed = |id: Id| self.greatest(id) >> 63 == 0;
        let narrow: Vec<_> = (0..self.length() as u32).map(|index| signed(Id(index))).collect();
        let mut function = self.finish();
        let (live, old) = (function.live(), std::mem::take(&mut function.code));
        let mut origins = std::mem::take(&mut function.origins).into_iter().peekable();
        let mut copies: Vec<[Id; 8]> = Vec::with_capacity(old.len());
        let mut addresses = vec![Id::ABSENT; old.len()];
        let mut in_loop = false;
        let is_address = |op: Op| matches!(op, Op::Lookup { .. } | Op::LoadColumn { .. } | Op::StoreColumn { .. });
        // An address stays one word. It is a constant, or is loaded ahead of the loop by a chain of lookups.
        let mut stays = vec![false; old.len()];
        for (index, instruction) in old.iter().enumerate().rev() {
            let count = if stays[index] { 2 } else { usize::from(is_address(instruction.op)) };
            instruction.operands().iter().take(count).for_each(|id| stays[id.index()] = true);
        }
        for (index, instruction) in old.iter().enumerate() {
            while let Some((_, origin)) = origins.next_if(|&(first, _)| first as usize <= index) {
                function.origins.push((function.code.len() as u32, origin));
            }
            let mut push = |instruction| {
                function.code.push(instruction);
                Id(function.code.len() as u32 - 1)
            };
            if stays[index] {
                let operands = instruction.operands.map(|id| addresses.get(id.index()).copied().unwrap_or(id));
                addresses[index] = push(Instruction { operands, ..*instruction });
            }
            let mut ids = [Id::ABSENT; 8];
            let varies = in_loop && !matches!(instruction.op, Op::Constant(_) | Op::NextRow { .. });
            let wanted = live[index] && (!stays[index] || matches!(instruction.op, Op::Constant(_)));
            for copy in 0..if varies { shape.copies } else { 1 } * u32::from(wanted) {
                let mut operands =
                    instruction.operands.map(|id| copies.get(id.index()).map_or(id, |ids| ids[copy as usize]));
                if is_address(instruction.op) {
                    operands[0] = addresses[instruction.operands[0].index()];
                }
                let is_narrow = instruction.operands().iter().take(2).all(|id| narrow[id.index()]);
                let op = widened(instruction.op, shape, copy * shape.lanes(), is_narrow);
                let wide = shape.vectors.is_some() && instruction.class != Class::Effect;
                let id = push(Instruction { op, class: if wide { Class::Wide } else { instruction.class }, operands });
                ids[copy as usize..].fill(id);
            }
            in_loop |= matches!(instruction.op, Op::RowLoop { .. });
            copies.push(ids);
        }
        function
    }
}

/// `op` for the copy that starts `skip` rows on. AVX2 compares only signed words, which `narrow` operands are too.
fn widened(op: Op, shape: Shape, skip: u32, narrow: bool) -> Op {
    let signed = |relation| match relation {
        _ if !narrow || shape.vectors != Some(Vectors::Avx2) => relation,
        Relation::Below => Relation::SignedLess,
        Relation::Above => Relation::SignedGreater,
        other => other,
    };
    match op {
        Op::Row { .. } => Op::Row { skip },
        Op::LoadColumn { .. } => Op::LoadColumn { skip },
        Op::StoreColumn { .. } => Op::StoreColumn { skip },
        Op::NextRow { at, .. } => Op::NextRow { rows: shape.rows(), at },
        Op::Test(relation) => Op::Test(signed(relation)),
        Op::Select(relation) => Op::Select(signed(relation)),
        other => other,
    }
}
