//! One case for each template: its operation, and the operands that it may be given.

use crate::codegen::micro::{Dialect, FloatOp, IntOp, Lane, LaneOp, Logic, Op, RegClass, Relation, UnaryOp, Vectors};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// Any value of the class.
    Any(RegClass),
    /// A word, or a wide value's words, from 1 to below this.
    Below(RegClass, u64),
    /// A mask, which is all set or all clear.
    Mask(RegClass),
    /// A count that is always a constant.
    Count,
    /// The address of some words that may be read and written.
    Address,
}

impl Input {
    pub fn class(self) -> RegClass {
        if let Self::Any(class) | Self::Below(class, _) | Self::Mask(class) = self { class } else { RegClass::Int }
    }

    pub fn admits(self, word: u64) -> bool {
        match self {
            Self::Any(_) => true,
            Self::Below(_, end) => (1..end).contains(&word),
            Self::Count => (1..64).contains(&word),
            Self::Address | Self::Mask(_) => false,
        }
    }
}

#[derive(Debug)]
pub struct Case {
    pub op: Op,
    pub result: RegClass,
    pub inputs: Vec<Input>,
    /// Whether it uses the text cursor or the row index.
    pub uses_fixed: bool,
}

const INT: Input = Input::Any(RegClass::Int);
const FLOAT: Input = Input::Any(RegClass::Float);
const LANES: Input = Input::Any(RegClass::Lanes);
const WIDE: Input = Input::Any(RegClass::Wide);
const NOT_ZERO: Input = Input::Below(RegClass::Int, u64::MAX);

const LOGIC: [Logic; 3] = [Logic::And, Logic::Or, Logic::NotAnd];
const FLOAT_OPS: [FloatOp; 4] = [FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div];

fn comparisons() -> impl Iterator<Item = Relation> {
    Relation::ALL.iter().copied().filter(|relation| !relation.reads_mask())
}

#[derive(Default)]
struct Cases {
    cases: Vec<Case>,
    uses_fixed: bool,
}

impl Cases {
    fn add(&mut self, ops: impl IntoIterator<Item = Op>, inputs: &[Input], result: RegClass) {
        let uses_fixed = self.uses_fixed;
        self.cases.extend(ops.into_iter().map(|op| Case { op, result, inputs: inputs.to_vec(), uses_fixed }));
    }

    /// What reads masks of a class, with `words` for the class of a test. The constant beside a mask is ignored.
    fn add_readers(&mut self, class: RegClass, words: RegClass, arms: &[RegClass]) {
        let (mask, relations) = (Input::Mask(class), [Relation::Set, Relation::Clear]);
        self.add(LOGIC.map(Op::Combine), &[mask, mask], class);
        self.add(relations.map(Op::Test), &[mask, Input::Count], words);
        for &arm in arms {
            self.add(relations.map(Op::Select), &[mask, Input::Count, Input::Any(arm), Input::Any(arm)], arm);
        }
    }
}

/// `at` is the frame offset of the words that `Input::Address` points to.
pub fn scalar(dialect: Dialect, at: u32) -> Vec<Case> {
    use {Input::Address, IntOp::*, RegClass::*, UnaryOp::*};
    let mut all = Cases::default();
    all.add([Add, Sub, Mul, MulHigh, And, Or, Xor].map(Op::Int), &[INT, INT], Int);
    for (left, count) in [(true, 1), (true, 2), (true, 3), (true, 63), (false, 1), (false, 32)] {
        all.add([Add, Or, Xor].map(|op| Op::WithShifted { op, left, count }), &[INT, INT], Int);
    }
    all.add([Op::MulAdd], &[INT, INT, INT], Int);
    all.add([Div, Rem].map(Op::Int), &[INT, NOT_ZERO], Int);
    all.add([Shl, Shr].map(Op::Int), &[INT, Input::Below(Int, 64)], Int);
    all.add([Sar, RotateLeft].map(Op::Int), &[INT, Input::Count], Int);
    all.add(FLOAT_OPS.map(Op::Float), &[FLOAT, FLOAT], Float);
    all.add([LeadingZeros, TrailingZeros].map(Op::Unary), &[NOT_ZERO], Int);
    all.add([Op::Unary(SwapBytes)], &[INT], Int);
    all.add([FourDigits, EightDigits].map(Op::Unary), &[Input::Below(Int, 10_000)], Int);
    all.add([Sqrt, Abs].map(Op::Unary), &[FLOAT], Float);
    all.add([UnsignedToFloat, SignedToFloat, FloatFromBits, Widen].map(Op::Unary), &[INT], Float);
    all.add([FloatToUnsigned, FloatToSigned, FloatBits, Narrow].map(Op::Unary), &[FLOAT], Int);
    all.add([LowHalf, HighHalf].map(Op::Unary), &[LANES], Int);
    for relation in comparisons() {
        let compared = if relation.is_float() { FLOAT } else { INT };
        all.add([Op::Test(relation)], &[compared, compared], Int);
        all.add([Op::Select(relation)], &[compared, compared, INT, INT], Int);
        all.add([Op::Select(relation)], &[compared, compared, FLOAT, FLOAT], Float);
    }
    // The flags cannot be set or read by themselves, so `tests/suite/conditions.rs` has the chains.
    if !dialect.chains_comparisons {
        all.add(comparisons().filter(|relation| !relation.is_float()).map(Op::Mask), &[INT, INT], Int);
        for class in [Int, Float] {
            all.add(comparisons().filter(|relation| relation.is_float()).map(Op::Mask), &[FLOAT, FLOAT], class);
            all.add_readers(class, Int, &[Int, Float]);
        }
    }
    let lanes = [Lane::I8, Lane::I16, Lane::I32, Lane::I64, Lane::F32, Lane::F64];
    all.add(lanes.map(Op::Splat), &[INT], Lanes);
    all.add([Op::Join], &[INT, INT], Lanes);
    let lanewise =
        [LaneOp::Add, LaneOp::Sub, LaneOp::Mul].into_iter().flat_map(|op| lanes.map(|it| Op::Lanewise(op, it)));
    all.add(lanewise.filter(|&op| op != Op::Lanewise(LaneOp::Mul, Lane::I64)), &[LANES, LANES], Lanes);
    if dialect.rounds_and_shuffles {
        all.add([Floor, Ceil, Trunc].map(Op::Unary), &[FLOAT], Float);
        all.add([Op::ShuffleBytes], &[LANES, Input::Below(Lanes, 16)], Lanes);
    }
    for class in [Int, Float, Lanes] {
        all.add([Op::Load { at }], &[], class);
        all.add([Op::Store { at }], &[Input::Any(class)], Effect);
    }
    all.add([Op::LoadFlag { at }], &[], Int);
    all.add([Op::StoreFlag { at }], &[Input::Below(Int, 2)], Effect);
    for class in [Int, Float] {
        all.add([0, 1].map(|skip| Op::Lookup { skip, length: 8 }), &[Address, Input::Below(Int, 7)], class);
    }
    for offset in [0, -1, 9] {
        all.add([1, 2, 4, 8].map(|bytes| Op::Read { bytes, offset }), &[Address, Input::Below(Int, 64)], Int);
    }

    all.uses_fixed = true;
    for class in [Int, Float] {
        all.add([0, 1, 40].map(|skip| Op::LoadColumn { skip }), &[Address], class);
        all.add([0, 1, 40].map(|skip| Op::StoreColumn { skip }), &[Address, Input::Any(class)], Effect);
    }
    all.add([Op::Row, Op::Cursor], &[], Int);
    all.add([Op::SetCursor], &[Address], Effect);
    all.add([0, 5, 5000].map(|by| Op::Advance { by }), &[Input::Below(Int, 1 << 24)], Effect);
    for bytes in [1, 2, 4, 8] {
        all.add([Op::Put { to: 3, bytes }], &[Input::Below(Int, u64::MAX >> (64 - 8 * bytes))], Effect);
    }
    all.add([Op::PutBlock { to: 3, from: 5 }], &[Address], Effect);
    all.add([false, true].map(|upper| Op::PutHex { to: 3, upper }), &[INT], Effect);
    all.add([Op::PutUuid { to: 3 }], &[INT, INT], Effect);
    all.cases
}

pub fn wide(vectors: Vectors) -> Vec<Case> {
    use {Input::Address, IntOp::*, RegClass::*, UnaryOp::*};
    let mut all = Cases { cases: Vec::new(), uses_fixed: true };
    all.add([Add, Sub, MulLow32, MulLow16, MulHigh16, And, Or, Xor].map(Op::Int), &[WIDE, WIDE], Wide);
    all.add([Shl, Shr].map(Op::Int), &[WIDE, Input::Below(Wide, 64)], Wide);
    all.add(FLOAT_OPS.map(Op::Float), &[WIDE, WIDE], Wide);
    all.add([Sqrt, Abs, Floor, Ceil, Trunc, FloatBits, FloatFromBits].map(Op::Unary), &[WIDE], Wide);
    all.add(comparisons().map(Op::Test), &[WIDE, WIDE], Wide);
    all.add(comparisons().map(Op::Select), &[WIDE; 4], Wide);
    let masks = if vectors == Vectors::Avx512 { Mask } else { Wide };
    all.add(comparisons().map(Op::Mask), &[WIDE, WIDE], masks);
    all.add_readers(masks, Wide, &[Wide]);
    for skip in [0, 8] {
        all.add([false, true].map(|odd| Op::LookupPairs { skip, odd }), &[Address, Input::Below(Wide, 8)], Wide);
        all.add([Op::LoadColumn { skip }], &[Address], Wide);
        all.add([Op::StoreColumn { skip }], &[Address, WIDE], Effect);
    }
    all.add([Op::Row], &[], Wide);
    all.add([false, true].map(|second| Op::Unpair { second }), &[WIDE, WIDE], Wide);
    all.add([Op::Broadcast], &[INT], Wide);
    all.add([Op::Broadcast], &[FLOAT], Wide);
    if vectors == Vectors::Avx512 {
        let lookups = [(0, 8), (1, 8), (0, 16)].map(|(skip, length)| Op::Lookup { skip, length });
        all.add(lookups, &[Address, Input::Below(Wide, 8)], Wide);
        let refine = |relation| Op::Refine { relation, when: true, otherwise: false };
        all.add(comparisons().map(refine), &[WIDE, WIDE, Input::Mask(Mask)], Mask);
        all.add([Op::Int(Mul)], &[WIDE, WIDE], Wide);
        all.add([Op::Int(RotateLeft)], &[WIDE, Input::Count], Wide);
    }
    if vectors == Vectors::Neon {
        all.add([FourDigits, EightDigits].map(Op::Unary), &[Input::Below(Wide, 10_000)], Wide);
    }
    if vectors != Vectors::Avx2 {
        all.add([Op::Int(Sar)], &[WIDE, Input::Count], Wide);
        all.add([UnsignedToFloat, SignedToFloat, FloatToSigned, FloatToUnsigned].map(Op::Unary), &[WIDE], Wide);
    }
    all.cases
}

#[test]
fn each_row_of_the_table_has_a_case_in_each_form_that_it_claims() {
    use crate::codegen::micro::{InBatch, Role};
    const ONLY_WIDE: [&str; 7] =
        ["refine", "lookup_pairs", "unpair", "mul_low32", "mul_low16", "mul_high16", "broadcast"];
    let names = |cases: Vec<Case>| cases.iter().map(|case| case.op.definition().name).collect::<Vec<_>>();
    let scalar = names(scalar(Dialect { rounds_and_shuffles: true, ..Dialect::default() }, 0));
    let wide = [Vectors::Avx512, Vectors::Neon].map(wide).map(names).concat();
    // The test of the ABI has the calls and the answer, and a constant is no instruction of its own.
    let rows = Op::rows().into_iter().filter(|row| !["constant", "answer"].contains(&row.name));
    for row in rows.filter(|row| matches!(row.role, Role::Pure | Role::Access)) {
        assert!(scalar.contains(&row.name) || ONLY_WIDE.contains(&row.name), "`{}` has no case", row.name);
        assert_eq!(wide.contains(&row.name), row.in_batch == InBatch::Wide, "the wide case of `{}`", row.name);
    }
}
