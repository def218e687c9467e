//! Values under construction, with operators, so that an expansion reads like the body beside it.

use std::ops;

use super::bounds::Bounds;
use super::{Builder, FloatOp, Id, IntOp, Lane, LaneOp, Op, RegClass, Relation, UnaryOp};

/// A 64-bit word. Arithmetic wraps, shifts take their count modulo 64, and `/` and `%` by 0 give 0.
/// As a condition it is true unless it is 0; comparisons give 1 or 0.
#[derive(Clone, Copy)]
pub(crate) struct Int<'b> {
    pub(super) builder: &'b Builder,
    pub id: Id,
}

/// An `f64`.
#[derive(Clone, Copy)]
pub(crate) struct Float<'b> {
    pub(super) builder: &'b Builder,
    pub id: Id,
}

/// The 16 bytes of a register or of a 128-bit integer.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<'b> {
    pub(super) builder: &'b Builder,
    pub id: Id,
}

/// A value of type `T`, or a Rust constant that stands for one.
pub(crate) trait OrConstant<T> {
    fn id(self, builder: &Builder) -> Id;
}

impl<'b> OrConstant<Int<'b>> for Int<'b> {
    fn id(self, _: &Builder) -> Id {
        self.id
    }
}

impl OrConstant<Int<'_>> for u64 {
    fn id(self, builder: &Builder) -> Id {
        builder.word(self)
    }
}

impl<'b> OrConstant<Float<'b>> for Float<'b> {
    fn id(self, _: &Builder) -> Id {
        self.id
    }
}

impl OrConstant<Float<'_>> for f64 {
    fn id(self, builder: &Builder) -> Id {
        builder.float_constant(self)
    }
}

impl Builder {
    pub fn as_int(&self, id: Id) -> Int<'_> {
        Int { builder: self, id }
    }

    pub fn as_float(&self, id: Id) -> Float<'_> {
        Float { builder: self, id }
    }

    pub fn as_lanes(&self, id: Id) -> Lanes<'_> {
        Lanes { builder: self, id }
    }
}

macro_rules! operators {
    ($handle:ident, $constant:ty, $build:ident, $($name:ident $method:ident $op:expr,)*) => {$(
        impl<'b, T: OrConstant<$handle<'b>>> ops::$name<T> for $handle<'b> {
            type Output = Self;

            #[inline(never)]
            fn $method(self, other: T) -> Self {
                self.sibling(self.builder.$build($op, self.id, other.id(self.builder)))
            }
        }

        impl<'b> ops::$name<$handle<'b>> for $constant {
            type Output = $handle<'b>;

            #[inline(never)]
            fn $method(self, other: $handle<'b>) -> $handle<'b> {
                ops::$name::$method(other.constant(self), other)
            }
        }
    )*};
}

operators! { Int, u64, int_op,
    Add add IntOp::Add, Sub sub IntOp::Sub, Mul mul IntOp::Mul, Div div IntOp::Div, Rem rem IntOp::Rem,
    BitAnd bitand IntOp::And, BitOr bitor IntOp::Or, BitXor bitxor IntOp::Xor, Shl shl IntOp::Shl, Shr shr IntOp::Shr,
}

operators! { Float, f64, float_op,
    Add add FloatOp::Add, Sub sub FloatOp::Sub, Mul mul FloatOp::Mul, Div div FloatOp::Div,
}

macro_rules! comparisons {
    ($($method:ident $relation:ident $swap:literal,)*) => {$(
        #[inline(never)]
        pub fn $method(self, other: impl OrConstant<Self>) -> Int<'b> {
            let other = other.id(self.builder);
            let (a, b) = if $swap { (other, self.id) } else { (self.id, other) };
            self.builder.as_int(self.builder.test(Relation::$relation, a, b))
        }
    )*};
}

macro_rules! unary {
    ($($(#[$doc:meta])* $method:ident $op:ident -> $result:ident,)*) => {$(
        $(#[$doc])*
        pub fn $method(self) -> $result<'b> {
            $result { builder: self.builder, id: self.builder.unary(UnaryOp::$op, self.id) }
        }
    )*};
}

impl crate::value::numeric::Arithmetic for Int<'_> {}

impl ops::Not for Int<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u64::MAX
    }
}

impl<'b> Int<'b> {
    pub(super) fn sibling(self, id: Id) -> Self {
        Self { id, ..self }
    }

    /// A constant in the same function.
    pub fn constant(self, word: u64) -> Self {
        self.sibling(self.builder.word(word))
    }

    /// The value, if it is known at build.
    #[inline(never)]
    pub fn known(self) -> Option<u64> {
        self.builder.constant(self.id)
    }

    /// An upper bound that is known at build.
    #[inline(never)]
    pub fn greatest(self) -> u64 {
        self.builder.greatest(self.id)
    }

    /// The same value, with a bound that may be wrong.
    #[cfg(test)]
    pub fn claimed_to_be_at_most(self, greatest: u64) -> Self {
        self.sibling(self.builder.limit(self.id, greatest))
    }

    comparisons! {
        eq Equal false, ne NotEqual false, lt Below false, le BelowOrEqual false, gt Above false, ge AboveOrEqual false,
        signed_lt SignedLess false,
    }

    unary! {
        swap_bytes SwapBytes -> Int,
        /// The nearest float to the word read as unsigned.
        to_float UnsignedToFloat -> Float,
        signed_to_float SignedToFloat -> Float,
        /// The float with these bits.
        bits_as_float FloatFromBits -> Float,
        /// The `f32` with these bits, widened.
        widen_f32 Widen -> Float,
    }

    #[inline(never)]
    fn with(self, op: IntOp, other: impl OrConstant<Self>) -> Self {
        self.sibling(self.builder.int_op(op, self.id, other.id(self.builder)))
    }

    /// The high half of the unsigned product.
    pub fn mul_high(self, other: impl OrConstant<Self>) -> Self {
        self.with(IntOp::MulHigh, other)
    }

    pub fn rotate_left(self, count: u32) -> Self {
        self.with(IntOp::RotateLeft, u64::from(count))
    }

    pub fn signed_shr(self, count: u32) -> Self {
        self.with(IntOp::Sar, u64::from(count))
    }

    /// The leading zeros of `self | 1`.
    pub fn leading_zeros(self) -> Self {
        self.sibling(self.builder.unary(UnaryOp::LeadingZeros, (self | 1).id))
    }

    #[inline(never)]
    pub fn min(self, other: impl OrConstant<Self>) -> Self {
        self.sibling(self.builder.minimum(self.id, other.id(self.builder)))
    }

    #[inline(never)]
    pub fn max(self, other: impl OrConstant<Self>) -> Self {
        let other = self.sibling(other.id(self.builder));
        self.gt(other).select(self, other)
    }

    /// `yes` unless this is 0, with no branch.
    #[inline(never)]
    pub fn select(self, yes: impl OrConstant<Self>, no: impl OrConstant<Self>) -> Self {
        self.sibling(self.builder.select(self.id, yes.id(self.builder), no.id(self.builder)))
    }

    /// `yes` unless this is 0, with no branch.
    #[inline(never)]
    pub fn select_float(self, yes: impl OrConstant<Float<'b>>, no: impl OrConstant<Float<'b>>) -> Float<'b> {
        self.builder.as_float(self.builder.select(self.id, yes.id(self.builder), no.id(self.builder)))
    }

    /// The low bits in every lane. A float lane takes that float's bits.
    pub fn splat(self, lane: Lane) -> Lanes<'b> {
        self.builder.as_lanes(self.builder.value(Op::Splat(lane), RegClass::Lanes, &[self.id]))
    }

    /// Sixteen bytes, of which this is the low half.
    pub fn join(self, high: Self) -> Lanes<'b> {
        self.builder.as_lanes(self.builder.value(Op::Join, RegClass::Lanes, &[self.id, high.id]))
    }
}

impl<'b> Float<'b> {
    fn sibling(self, id: Id) -> Self {
        Self { id, ..self }
    }

    /// A constant in the same function.
    pub fn constant(self, float: f64) -> Self {
        self.sibling(self.builder.float_constant(float))
    }

    /// The bounds, if the value is known at build to be finite.
    pub fn bounds(self) -> Option<(f64, f64)> {
        self.builder.bounds(self.id).interval()
    }

    comparisons! {
        eq FloatEqual false, ne FloatNotEqual false,
        lt FloatLess false, le FloatLessOrEqual false, gt FloatLess true, ge FloatLessOrEqual true,
    }

    unary! {
        sqrt Sqrt -> Float,
        abs Abs -> Float,
        floor Floor -> Float,
        ceil Ceil -> Float,
        trunc Trunc -> Float,
        /// As `as u64`.
        to_unsigned FloatToUnsigned -> Int,
        /// As `as i64` for a float within `i64`; any other gives an unspecified word.
        to_signed FloatToSigned -> Int,
        bits FloatBits -> Int,
        /// The bits of `self as f32`.
        narrow_to_f32 Narrow -> Int,
    }

    /// As `f64::round`: adding the float just below a half cannot carry a smaller fraction over.
    pub fn round(self) -> Self {
        let almost_half = 0.5f64.next_down();
        match self.bounds() {
            Some((low, _)) if low > 0.0 => (self + almost_half).trunc(),
            _ => (self + ((self.bits() & (1 << 63)) | almost_half.to_bits()).bits_as_float()).trunc(),
        }
    }

    /// `low` if this is below it, else `high` if this is above it, else this; `low <= high`.
    pub fn limited(self, low: f64, high: f64) -> Self {
        let raised = self.lt(low).select_float(low, self);
        raised.gt(high).select_float(high, raised)
    }

    /// This, or where `condition` is not 0 what `rare` gives, held to the ends. Only those rows run it, out of line.
    pub fn unless_rarely(self, condition: Int<'b>, (low, high): (f64, f64), rare: impl Fn() -> Self) -> Self {
        let builder = self.builder;
        let bounds = builder.bounds(self.id).either(Bounds::spanning([low, high]));
        self.sibling(builder.unless_rarely(self.id, condition.id, bounds, &|| {
            let value = rare();
            let raised = value.ge(low).select_float(value, low);
            raised.gt(high).select_float(high, raised).id
        }))
    }

    /// Calls a function of the maths library. One of one argument ignores its second.
    pub fn call(self, function: extern "C" fn(f64, f64) -> f64, second: impl OrConstant<Self>) -> Self {
        self.sibling(self.builder.math(function, self.id, second.id(self.builder)))
    }
}

impl<'b> Lanes<'b> {
    unary! {
        low_half LowHalf -> Int,
        high_half HighHalf -> Int,
    }

    pub fn lanewise(self, op: LaneOp, lane: Lane, other: Self) -> Self {
        // Neither SSE2 nor NEON multiplies 64-bit lanes.
        if (op, lane) == (LaneOp::Mul, Lane::I64) {
            return (self.low_half() * other.low_half()).join(self.high_half() * other.high_half());
        }
        self.builder.as_lanes(self.builder.value(Op::Lanewise(op, lane), RegClass::Lanes, &[self.id, other.id]))
    }

    /// Byte `i` of the result is byte `indices[i] % 16` of this.
    pub fn shuffle_bytes(self, indices: [u8; 16]) -> Self {
        let (builder, indices) = (self.builder, indices.map(|index| index % 16));
        let word = |word| builder.as_int(builder.word(word));
        if builder.dialect.rounds_and_shuffles {
            let [low, high]: [u64; 2] = bytemuck::cast(indices);
            let indices = word(low).join(word(high));
            return builder.as_lanes(builder.value(Op::ShuffleBytes, RegClass::Lanes, &[self.id, indices.id]));
        }
        let halves = [self.low_half(), self.high_half()];
        let byte = |index: u8| (halves[usize::from(index / 8)] >> u64::from(index % 8 * 8)) & 0xff;
        let half = |indices: &[u8]| indices.iter().rev().fold(word(0), |half, &index| half << 8 | byte(index));
        half(&indices[..8]).join(half(&indices[8..]))
    }
}
