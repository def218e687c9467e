//! The micro-op set. Every operation is total: it gives some value for any operands, and never traps.

use std::any::Any;
use std::sync::Arc;

use smallvec::SmallVec;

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
pub(crate) enum Class {
    /// The instruction gives no value.
    Effect,
    Int,
    Float,
    /// The 16 bytes of a register type.
    Lanes,
    /// One 64-bit integer or float for each of several rows.
    Wide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IntOp {
    Add,
    Sub,
    Mul,
    /// The high half of the unsigned product.
    MulHigh,
    /// The product of the low 32 bits of each operand. Only wide.
    MulLow32,
    /// The divisor is never 0.
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// Shifts and rotations take their count modulo 64.
    Shl,
    Shr,
    Sar,
    RotateLeft,
}

impl IntOp {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::MulHigh | Self::MulLow32 | Self::And | Self::Or | Self::Xor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UnaryOp {
    /// The operand is not 0.
    LeadingZeros,
    /// The operand is not 0.
    TrailingZeros,
    /// A number below 10^4, as four bytes of one decimal digit each, the most significant at the lowest address.
    FourDigits,
    /// The same for a number below 10^8.
    EightDigits,
    Sqrt,
    Abs,
    Floor,
    Ceil,
    Trunc,
    UnsignedToFloat,
    SignedToFloat,
    /// Truncates and saturates; NaN gives 0.
    FloatToUnsigned,
    /// Truncates a float that lies within `i64`; any other gives an unspecified word.
    FloatToSigned,
    FloatBits,
    FloatFromBits,
    /// Rounds to `f32`, and gives its bits.
    Narrow,
    /// From the bits of an `f32`.
    Widen,
    LowHalf,
    HighHalf,
}

/// A relation between two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Equal,
    NotEqual,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
    SignedLess,
    SignedGreater,
    FloatEqual,
    /// The one float relation that holds with a NaN.
    FloatNotEqual,
    FloatLess,
    FloatLessOrEqual,
}

impl Relation {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FloatEqual | Self::FloatNotEqual | Self::FloatLess | Self::FloatLessOrEqual)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaneOp {
    Add,
    Sub,
    Mul,
}

/// Offsets named `at` count bytes from the frame; those named `to`, from the text cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A word, or a float's bits. It takes a register only where a template has no immediate form for it.
    Constant(u64),
    /// The function's one argument. It comes first.
    Argument,
    Copy,

    Int(IntOp),
    /// `a, b`: `Add`, `Or` or `Xor` of `a` and `b` shifted. Never wide.
    WithShifted {
        op: IntOp,
        left: bool,
        count: u8,
    },
    /// `a, b, c`: `a * b + c`. Never wide.
    MulAdd,
    Float(FloatOp),
    Unary(UnaryOp),
    /// `a, b`: 1 if the relation holds, else 0.
    Test(Relation),
    /// `a, b, yes, no`
    Select(Relation),
    /// `table, index`: the word at `index + skip`, of a table of `length` words.
    Lookup {
        skip: u32,
        length: u32,
    },
    /// `a, b`: calls `extern "C" fn(f64, f64) -> f64`.
    CallMath(u64),

    /// The low bits of a word, in every lane.
    Splat(Lane),
    /// `low, high`
    Join,
    /// A float lane that is NaN is the positive quiet one.
    Lanewise(LaneOp, Lane),
    /// `bytes, indices`
    ShuffleBytes,

    Load {
        at: u32,
    },
    LoadFlag {
        at: u32,
    },
    Store {
        at: u32,
    },
    StoreFlag {
        at: u32,
    },

    /// `a, b`: if the relation holds, leaves through the failure of this index.
    FailIf(Relation, u32),
    /// `thunk, site`: calls a node's body, and leaves with its status unless that is 0.
    CallStep,

    /// `a, b`: starts a region that runs if the relation holds. A cold one is placed out of line.
    When {
        relation: Relation,
        cold: bool,
    },
    Otherwise,
    EndWhen,
    /// A copy of its operand that `Assign` can change. It keeps its register until the next loop ends.
    Variable,
    Loop,
    /// `variable, value`
    Assign,
    /// `a, b`: goes back to `Loop` if the relation holds.
    RepeatIf(Relation),

    /// Starts a loop over the rows of a batch. Its index starts as the word at `at`, and is left there on any exit.
    RowLoop {
        at: u32,
    },
    /// The row's index. If wide, each lane's.
    Row,
    /// `column`: the word of the row's index plus `skip`.
    LoadColumn {
        skip: u32,
    },
    /// `column, value`
    StoreColumn {
        skip: u32,
    },
    /// Adds `rows` to the index, and repeats while it is below the word at `at`.
    NextRow {
        rows: u32,
        at: u32,
    },

    /// Sets the text cursor.
    SetCursor,
    Cursor,
    /// Adds the operand and `by` to the cursor.
    Advance {
        by: u32,
    },
    /// Writes the low `bytes` (1, 2, 4 or 8) of a word.
    Put {
        to: u32,
        bytes: u8,
    },
    /// `source`: copies 16 bytes.
    PutBlock {
        to: u32,
        from: u32,
    },
    /// Writes a word as 16 hex digits.
    PutHex {
        to: u32,
        upper: bool,
    },
    /// `low, high`: writes 16 little-endian bytes as the 36 characters of a UUID.
    PutUuid {
        to: u32,
    },
    /// `function, context, word`: calls `extern "C" fn(frame, context, word, cursor) -> cursor`.
    CallText,
}

impl Op {
    /// Whether this may be shared, dropped or run early.
    #[inline(always)]
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Op::Constant(_)
                | Op::Int(_)
                | Op::WithShifted { .. }
                | Op::MulAdd
                | Op::Float(_)
                | Op::Unary(_)
                | Op::Test(_)
                | Op::Select(_)
                | Op::Lookup { .. }
                | Op::CallMath(_)
                | Op::Splat(_)
                | Op::Join
                | Op::Lanewise(..)
                | Op::ShuffleBytes
        )
    }

    /// Whether this overwrites the caller-saved registers.
    pub fn is_call(self) -> bool {
        matches!(self, Op::CallMath(_) | Op::CallStep | Op::CallText)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instruction {
    pub op: Op,
    pub class: Class,
    pub operands: [Id; 4],
}

impl Instruction {
    #[inline(always)]
    pub fn new(op: Op, class: Class, operands: &[Id]) -> Self {
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Id::ABSENT));
        Self { op, class, operands }
    }

    #[inline(always)]
    pub fn operands(&self) -> &[Id] {
        &self.operands[..self.operands.iter().filter(|&&id| id != Id::ABSENT).count()]
    }
}

/// What the cold stub of a `FailIf` does before it leaves.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    /// What the function returns. It is not 0.
    pub status: u32,
    /// The failing step's operands, and where in the frame each goes.
    pub words: SmallVec<[(u32, Id); 2]>,
    /// Their `None` flags.
    pub flags: SmallVec<[(u32, Id); 2]>,
}

/// One function, ready for register allocation.
#[derive(Clone, Default)]
pub(crate) struct Function {
    pub code: Vec<Instruction>,
    pub failures: Vec<Failure>,
    /// `(first instruction, origin)`, in order, for listings.
    pub origins: Vec<(u32, u32)>,
    /// What the addresses in the code point into.
    pub keep: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Function {
    /// Calls `visit` with each value that an instruction reads, those of its cold stub included.
    #[inline(always)]
    pub fn each_use(&self, instruction: &Instruction, mut visit: impl FnMut(Id)) {
        instruction.operands.iter().take_while(|&&id| id != Id::ABSENT).for_each(|&id| visit(id));
        if let Op::FailIf(_, index) = instruction.op {
            let failure = &self.failures[index as usize];
            failure.words.iter().chain(&failure.flags).for_each(|&(_, id)| visit(id));
        }
    }

    /// Which instructions have an effect or lead to one.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.code.len()];
        for (index, instruction) in self.code.iter().enumerate().rev() {
            live[index] |= instruction.class == Class::Effect;
            if live[index] {
                self.each_use(instruction, |id| live[id.index()] = true);
            }
        }
        live
    }
}
