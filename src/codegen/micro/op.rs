//! The table of micro-ops. The enums, the builder's sharing, the printer, the verifier and the choice of what runs in
//! lanes all derive from it, and each back end matches on it with no catch-all arm.
//!
//! Every operation is total: it gives some value for any operands, and never traps. A row reads
//! `Variant = "name" (operands) -> result, role, batch;`.

use super::definition::{Definition, InBatch, Role, Sort, definition, family, ops};

family! { IntOp {
    Add = "add" (Word, Word) -> Word, Wide;
    Sub = "sub" (Word, Word) -> Word, Wide;
    Mul = "mul" (Word, Word) -> Word, Wide;
    /// The high half of the unsigned product.
    MulHigh = "mul_high" (Word, Word) -> Word, Rewritten;
    /// The product of the low 32 bits of each operand. It is only ever wide.
    MulLow32 = "mul_low32" (Word, Word) -> Word, Wide;
    /// The low and the high half of the product of each pair of 16-bit parts. They are only ever wide.
    MulLow16 = "mul_low16" (Word, Word) -> Word, Wide;
    MulHigh16 = "mul_high16" (Word, Word) -> Word, Wide;
    /// The divisor is never 0, but in a sketch, where that gives 0.
    Div = "div" (Word, Word) -> Word, Rewritten;
    Rem = "rem" (Word, Word) -> Word, Rewritten;
    And = "and" (Word, Word) -> Word, Wide;
    Or = "or" (Word, Word) -> Word, Wide;
    Xor = "xor" (Word, Word) -> Word, Wide;
    /// Shifts and rotations take their count modulo 64. That of the last two is a constant.
    Shl = "shl" (Word, Word) -> Word, Wide;
    Shr = "shr" (Word, Word) -> Word, Wide;
    Sar = "sar" (Word, Word) -> Word, Wide;
    RotateLeft = "rotate_left" (Word, Word) -> Word, Wide;
}}

family! { FloatOp {
    Add = "float_add" (Double, Double) -> Double, Wide;
    Sub = "float_sub" (Double, Double) -> Double, Wide;
    Mul = "float_mul" (Double, Double) -> Double, Wide;
    Div = "float_div" (Double, Double) -> Double, Wide;
}}

family! { UnaryOp {
    /// The operand is not 0.
    LeadingZeros = "leading_zeros" (Word) -> Word, Rewritten;
    /// The operand is not 0.
    TrailingZeros = "trailing_zeros" (Word) -> Word, Rewritten;
    SwapBytes = "swap_bytes" (Word) -> Word, Scalar;
    /// A number below 10^4, as four bytes of one decimal digit each, the most significant at the lowest address.
    FourDigits = "four_digits" (Word) -> Word, Wide;
    /// The same for a number below 10^8.
    EightDigits = "eight_digits" (Word) -> Word, Wide;
    Sqrt = "sqrt" (Double) -> Double, Wide;
    Abs = "abs" (Double) -> Double, Wide;
    Floor = "floor" (Double) -> Double, Wide;
    Ceil = "ceil" (Double) -> Double, Wide;
    Trunc = "trunc" (Double) -> Double, Wide;
    UnsignedToFloat = "unsigned_to_float" (Word) -> Double, Wide;
    SignedToFloat = "signed_to_float" (Word) -> Double, Wide;
    /// Truncates and saturates; NaN gives 0.
    FloatToUnsigned = "float_to_unsigned" (Double) -> Word, Wide;
    /// Truncates a float that lies within `i64`; any other gives an unspecified word.
    FloatToSigned = "float_to_signed" (Double) -> Word, Wide;
    FloatBits = "float_bits" (Double) -> Word, Wide;
    FloatFromBits = "float_from_bits" (Word) -> Double, Wide;
    /// Rounds to `f32`, and gives its bits.
    Narrow = "narrow" (Double) -> Word, Scalar;
    /// From the bits of an `f32`.
    Widen = "widen" (Word) -> Double, Scalar;
    LowHalf = "low_half" (Sixteen) -> Word, Never;
    HighHalf = "high_half" (Sixteen) -> Word, Never;
}}

// Offsets named `at` count bytes from the frame; those named `to`, from the text cursor.
ops! {
    families {
        Int(IntOp),
        Float(FloatOp),
        Unary(UnaryOp),
    }
    templates {
        /// `Add`, `Or` or `Xor` of the first operand and the second shifted.
        WithShifted { op: IntOp, left: bool, count: u8 } = "with_shifted" (Word, Word) -> Word, Pure, Scalar;
        /// `a * b + c`
        MulAdd = "mul_add" (Word, Word, Word) -> Word, Pure, Scalar;
        /// 1 if the relation holds, else 0.
        Test(relation: Relation) = "test" (Compared, Compared) -> Word, Pure, Wide;
        /// The third operand if the relation holds, else the fourth.
        Select(relation: Relation) = "select" (Compared, Compared, T, T) -> T, Pure, Wide;
        /// Set where the relation holds. `masks.rs` says what each machine holds that in.
        Mask(relation: Relation) = "mask" (Compared, Compared) -> Mask, Pure, Wide;
        /// AArch64 has it only for lanes.
        Combine(logic: Logic) = "combine" (Mask, Mask) -> Mask, Pure, Wide;
        /// Where the last operand is `when`, whether the relation holds; elsewhere, `otherwise`. Only AArch64 has it for
        /// one row, and only AVX-512 for lanes, as an `and`.
        Refine { relation: Relation, when: bool, otherwise: bool } = "refine" (Compared, Compared, Mask) -> Mask, Pure, Wide;
        /// The word or float at an index plus `skip`, in a table of `length`. It is wide only with AVX-512, for a
        /// table of up to 16 entries.
        Lookup { skip: u32, length: u32 } = "lookup" (Address, Word) -> T, Pure, Wide;
        /// The number in 1, 2, 4 or 8 `bytes` at the sum of the operands and `offset`. They may be readable only in the
        /// region that this stands in.
        Read { bytes: u8, offset: i8 } = "read" (Address, Word) -> Word, Pure, Never;
        /// Calls an `extern "C"` function of four words, which gives one and changes nothing.
        CallWords(function: u64) = "call_words" (Word, Word, Word, Word) -> Word, PureCall, Never;
        /// Calls `extern "C" fn(f64, f64) -> f64`.
        CallMath(function: u64) = "call_math" (Double, Double) -> Double, PureCall, Never;

        /// The operand for each of several rows. It is only ever wide.
        Broadcast = "broadcast" (Single) -> T, Pure, Wide;

        /// For each even lane, or each odd one, the two words from its index on. It is only ever wide.
        LookupPairs { skip: u32, odd: bool } = "lookup_pairs" (Address, Word) -> Word, Pure, Wide;
        /// The first or the second word of each pair, from each operand in turn. It is only ever wide.
        Unpair { second: bool } = "unpair" (Word, Word) -> T, Pure, Wide;

        /// The low bits of a word, in every lane.
        Splat(lane: Lane) = "splat" (Word) -> Sixteen, Pure, Never;
        /// The low half, and the high one.
        Join = "join" (Word, Word) -> Sixteen, Pure, Never;
        /// A float lane that is NaN is the positive quiet one.
        Lanewise(op: LaneOp, lane: Lane) = "lanewise" (Sixteen, Sixteen) -> Sixteen, Pure, Never;
        /// The bytes of the first operand, at the indices in the second.
        ShuffleBytes = "shuffle_bytes" (Sixteen, Sixteen) -> Sixteen, Pure, Never;

        Load { at: u32 } = "load" () -> T, Access, Never;
        LoadFlag { at: u32 } = "load_flag" () -> Word, Access, Never;
        Store { at: u32 } = "store" (T) -> Nothing, Access, Never;
        StoreFlag { at: u32 } = "store_flag" (Word) -> Nothing, Access, Never;

        /// Returns a value beside the status, as C returns a struct of the two. It comes last.
        Answer = "answer" (Single) -> Nothing, Access, Never;

        /// The row's index. If wide, each lane's.
        Row = "row" () -> Word, Access, Wide;
        /// What a column holds at the row's index plus `skip`.
        LoadColumn { skip: u32 } = "load_column" (Address) -> T, Access, Wide;
        StoreColumn { skip: u32 } = "store_column" (Address, T) -> Nothing, Access, Wide;

        SetCursor = "set_cursor" (Address) -> Nothing, Access, Never;
        Cursor = "cursor" () -> Address, Access, Never;
        /// Adds the operand and `by` to the cursor.
        Advance { by: u32 } = "advance" (Word) -> Nothing, Access, Never;
        /// Writes the low `bytes` (1, 2, 4 or 8) of a word. For 2 it may write 4.
        Put { to: u32, bytes: u8 } = "put" (Word) -> Nothing, Access, Never;
        /// Copies 16 bytes.
        PutBlock { to: u32, from: u32 } = "put_block" (Address) -> Nothing, Access, Never;
        /// Writes a word as 16 hex digits.
        PutHex { to: u32, upper: bool } = "put_hex" (Word) -> Nothing, Access, Never;
        /// Writes the 16 little-endian bytes of a low and a high half as the 36 characters of a UUID.
        PutUuid { to: u32 } = "put_uuid" (Word, Word) -> Nothing, Access, Never;
        /// Calls `extern "C" fn(frame, context, word, cursor) -> cursor`, given the function, the context and the word.
        CallText = "call_text" (Address, Address, Word) -> Nothing, Call, Never;
    }
    structure {
        /// A word, or a float's bits. It takes a register only where a template has no immediate form for it.
        Constant(bits: u64) = "constant" () -> T, Pure, Wide;
        /// What the caller has put in the register at this place among those for words, or for floats. Arguments come first.
        Argument(place: u8) = "argument" () -> Single, Structure, Never;
        Copy = "copy" (T) -> T, Structure, Never;

        /// Only in a sketch: the operand, which is also in a column; and a result of a column call.
        Hand = "hand" (T) -> T, Structure, Never;
        Received = "received" () -> T, Structure, Never;

        /// If the relation holds, in any lane, leaves through the stub of this index.
        FailIf(relation: Relation, stub: u32) = "fail_if" (Compared, Compared) -> Nothing, Structure, Wide;
        /// Calls a step's body, given the thunk and the site, and leaves with its status unless that is 0.
        CallStep = "call_step" (Address, Address) -> Nothing, Call, Never;

        /// Starts a region that runs if the relation holds. A cold one is placed out of line.
        When { relation: Relation, cold: bool } = "when" (Compared, Compared) -> Nothing, Structure, Never;
        Otherwise = "otherwise" () -> Nothing, Structure, Never;
        EndWhen = "end_when" () -> Nothing, Structure, Never;

        /// A copy of its operand that `Assign` can change. It keeps its register until the next loop ends.
        Variable = "variable" (T) -> T, Structure, Never;
        Loop = "loop" () -> Nothing, Structure, Never;
        /// Gives a value to a variable, or to a `Copy` that was made just before the region that it stands in.
        Assign = "assign" (T, T) -> Nothing, Structure, Never;
        /// Goes back to `Loop` if the relation holds.
        RepeatIf(relation: Relation) = "repeat_if" (Compared, Compared) -> Nothing, Structure, Never;

        /// Starts a loop over the rows of a batch. Its index starts as the word at `at`, and is left there on any exit.
        RowLoop { at: u32 } = "row_loop" () -> Nothing, Structure, Wide;
        /// Adds `rows` to the index, and repeats while it is below the word at `at`.
        NextRow { rows: u32, at: u32 } = "next_row" () -> Nothing, Structure, Wide;
    }
}

impl Op {
    /// Whether this may be shared, dropped or run early.
    #[inline(always)]
    pub fn is_pure(self) -> bool {
        matches!(self.role(), Role::Pure | Role::PureCall)
    }

    /// Whether this overwrites the caller-saved registers.
    #[inline(always)]
    pub fn is_call(self) -> bool {
        matches!(self.role(), Role::PureCall | Role::Call)
    }

    /// The relation that its `Compared` operands stand in.
    pub fn relation(self) -> Option<Relation> {
        match self {
            Self::Test(relation) | Self::Select(relation) | Self::RepeatIf(relation) => Some(relation),
            Self::Mask(relation) | Self::Refine { relation, .. } => Some(relation),
            Self::FailIf(relation, _) | Self::When { relation, .. } => Some(relation),
            _ => None,
        }
    }
}

impl IntOp {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::MulHigh | Self::MulLow32 | Self::And | Self::Or | Self::Xor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Logic {
    And,
    Or,
    /// The second and not the first.
    NotAnd,
}

/// Declares [`Relation`] from pairs, of which each holds just where the other does not.
macro_rules! relations {
    ($($(#[$doc:meta])* $relation:ident $opposite:ident,)*) => {
        /// A relation between two operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Relation { $($(#[$doc])* $relation, $opposite,)* }

        impl Relation {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$relation, Self::$opposite),*];

            pub fn negated(self) -> Self {
                match self { $(Self::$relation => Self::$opposite, Self::$opposite => Self::$relation,)* }
            }
        }
    };
}

relations! {
    Equal NotEqual,
    Below AboveOrEqual,
    Above BelowOrEqual,
    SignedLess SignedGreaterOrEqual,
    SignedGreater SignedLessOrEqual,
    /// The two words have a bit in common.
    AnyBit NoBit,
    /// Of each pair for floats, the second holds with a NaN.
    FloatEqual FloatNotEqual,
    FloatLess FloatNotLess,
    FloatLessOrEqual FloatNotLessOrEqual,
    /// Of the first operand, which is a mask. The second is 0.
    Set Clear,
}

impl Relation {
    pub fn is_float(self) -> bool {
        use Relation::*;
        matches!(self, FloatEqual | FloatNotEqual | FloatLess | FloatNotLess | FloatLessOrEqual | FloatNotLessOrEqual)
    }

    pub fn reads_mask(self) -> bool {
        matches!(self, Self::Set | Self::Clear)
    }

    /// Whether it is about which of two numbers is greater, if either is.
    pub fn is_order(self) -> bool {
        !matches!(self, Self::AnyBit | Self::NoBit | Self::Set | Self::Clear)
    }
}

/// The type of the parts of a 16-byte register.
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
