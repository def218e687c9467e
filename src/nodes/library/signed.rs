//! Exact arithmetic on integers of either sign. An `int` wire is a `u64` or an `i64`, and is read as what it is.

use super::primitives::DIVISION_BY_ZERO;
use super::primitives::TWO_TO_64;
use crate::codegen::micro::{Float, Int};
use crate::nodes::{Body, Call, Carries, Expansion, Facts, Node, Word};
use crate::value::{PortType, ValueRef};

pub(super) const NO_I64: &str = "the result is outside the range of i64 (convert an operand with `as f64`)";

/// The value of an `int` wire.
pub(super) fn int_of(value: ValueRef) -> Option<i128> {
    if let ValueRef::I64(n) = value { Some(n.into()) } else { value.as_u64().map(i128::from) }
}

/// What set-up knows of an `int` wire.
#[derive(Clone, Copy)]
pub(super) struct IntWire {
    index: usize,
    low: i128,
    high: i128,
}

impl IntWire {
    #[inline(never)]
    pub fn of(facts: Facts, index: usize) -> Self {
        let (low, high) = facts.wires[index].integers().unwrap_or((i64::MIN.into(), u64::MAX.into()));
        Self { index, low, high }
    }

    #[inline]
    pub fn read(self, word: Word) -> i128 {
        if self.low < 0 { (word.0 as i64).into() } else { word.0.into() }
    }

    pub fn ends(self) -> (i128, i128) {
        (self.low, self.high)
    }

    pub fn fits_i64(self) -> bool {
        self.high <= i64::MAX.into()
    }

    pub fn greatest_magnitude(self) -> i128 {
        self.high.max(-self.low)
    }

    /// All ones where the number is negative, which is the high word of its 128 bits.
    pub fn sign<'b>(self, e: &Expansion<'b>) -> Int<'b> {
        if self.low < 0 { e.int(self.index).signed_shr(63) } else { e.word(0) }
    }

    pub fn to_float<'b>(self, e: &Expansion<'b>) -> Float<'b> {
        if self.fits_i64() { e.int(self.index).signed_to_float() } else { e.int(self.index).to_float() }
    }

    pub fn magnitude<'b>(self, e: &Expansion<'b>) -> Int<'b> {
        let magnitude = with_sign(e.int(self.index), self.sign(e));
        // The mask changes no row that is needed, and shortens a division.
        let unused_bits = (self.greatest_magnitude() as u64 | 1).leading_zeros();
        if self.low < 0 && unused_bits > 0 { magnitude & (u64::MAX >> unused_bits) } else { magnitude }
    }
}

/// `n`, negated where `sign` is all ones.
pub(super) fn with_sign<'b>(n: Int<'b>, sign: Int<'b>) -> Int<'b> {
    (n ^ sign) - sign
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operation {
    pub fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }

    /// A result past 128 bits saturates, which leaves it outside every narrower type.
    #[inline]
    pub fn apply(self, a: i128, b: i128) -> Result<i128, &'static str> {
        match self {
            Self::Add => Ok(a.saturating_add(b)),
            Self::Subtract => Ok(a.saturating_sub(b)),
            Self::Multiply => Ok(a.saturating_mul(b)),
            _ if b == 0 => Err(DIVISION_BY_ZERO),
            Self::Divide => Ok(a.saturating_div(b)),
            Self::Remainder => Ok(a.wrapping_rem(b)),
        }
    }

    /// The least and the greatest exact result.
    pub fn ends(self, first: (i128, i128), second: (i128, i128)) -> (i128, i128) {
        let [a, b] = [first, second].map(|(low, high)| IntWire { index: 0, low, high });
        match self {
            Self::Divide if b.low > 0 => (a.low.min(0) / b.low, a.high.max(0) / b.low),
            Self::Divide => (-a.greatest_magnitude(), a.greatest_magnitude()),
            Self::Remainder => {
                let most = (b.greatest_magnitude() - 1).max(0);
                (a.low.clamp(-most, 0), a.high.clamp(0, most))
            }
            Self::Add | Self::Subtract | Self::Multiply => {
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                let results = corners.into_iter().filter_map(|(a, b)| self.apply(a, b).ok());
                results.fold((i128::MAX, i128::MIN), |(low, high), result| (low.min(result), high.max(result)))
            }
        }
    }

    /// The low word of the result, and whether the result is no `i64`.
    fn inline<'b>(self, e: &Expansion<'b>, first: IntWire, second: IntWire) -> (Int<'b>, Int<'b>) {
        let (a, b, a_sign, b_sign) = (e.int(0), e.int(1), first.sign(e), second.sign(e));
        let both_signed = first.fits_i64() && second.fits_i64();
        // 128 bits are an `i64` if the high word repeats the sign of the low one.
        let from_words = |low: Int<'b>, high: Int<'b>| (low, high.ne(low.signed_shr(63)));
        match self {
            Self::Add if both_signed => (a + b, ((a ^ (a + b)) & (b ^ (a + b))).signed_lt(0)),
            Self::Add => from_words(a + b, a_sign + b_sign + (a + b).lt(a)),
            Self::Subtract if both_signed => (a - b, ((a ^ b) & (a ^ (a - b))).signed_lt(0)),
            Self::Subtract => from_words(a - b, a_sign - b_sign - a.lt(b)),
            Self::Multiply if first.low >= 0 && second.low >= 0 => (a * b, (a.mul_high(b) | (a * b) >> 63).ne(0)),
            Self::Multiply => from_words(a * b, a.mul_high(b) - (a_sign & b) - (b_sign & a)),
            Self::Divide | Self::Remainder => {
                let (dividend, divisor) = (first.magnitude(e), second.magnitude(e));
                let (size, sign) = match self {
                    Self::Divide => (dividend / divisor, a_sign ^ b_sign),
                    _ => (dividend % divisor, a_sign),
                };
                (with_sign(size, sign), b.eq(0) | size.gt(i64::MAX as u64 - sign))
            }
        }
    }

    pub fn node(self, name: &str, doc: &str) -> Node {
        let hint = if self.divides() { " @divisor" } else { "" };
        let node = Node::new(&format!("{name}(a: int, b: int{hint}) -> i64"), doc, move |call| Ok(self.body(call)))
            .weighing(22);
        node.ours().giving(move |facts| {
            let (low, high) = self.ends(IntWire::of(facts, 0).ends(), IntWire::of(facts, 1).ends());
            Carries::integer(PortType::I64, low, high)
        })
    }

    fn body(self, call: &Call) -> Body {
        let (first, second) = (IntWire::of(call.facts(), 0), IntWire::of(call.facts(), 1));
        let (low, high) = self.ends(first.ends(), second.ends());
        let fits = i64::try_from(low).is_ok() && i64::try_from(high).is_ok();
        let body = Body::new(move |a: Word, b: Word| {
            i64::try_from(self.apply(first.read(a), second.read(b))?).map_err(|_| NO_I64)
        });
        let body = body.expand(move |e| {
            let (result, fails) = self.inline(e, first, second);
            e.fail_if(fails);
            e.give(result);
        });
        body.unfailing_if(fits && (!self.divides() || call.carries[1].is_never_zero()))
    }
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Operation::Add.node("i64_add", "`a + b`. Fails unless that is an `i64`."),
        Operation::Subtract.node("i64_sub", "`a - b`. Fails unless that is an `i64`."),
        Operation::Multiply.node("i64_mul", "`a * b`. Fails unless that is an `i64`."),
        Operation::Remainder.node("i64_mod", "The remainder, with the sign of `a`. Fails if `b` is 0."),
        Node::new("i64_neg(input: int) -> i64", "`-input`. Fails unless that is an `i64`.", |call| Ok(negation(call)))
            .ours()
            .giving(|facts| {
                let (low, high) = IntWire::of(facts, 0).ends();
                Carries::integer(PortType::I64, -high, -low)
            }),
        Node::new(
            "int_mod_f64(a: int, b: f64 @divisor) -> f64",
            "The exact remainder of an integer by a float, with the sign of `a`. Fails if `b` is zero.",
            |call| Ok(remainder_by_float(call)),
        )
        .working(10_000)
        .ours()
        .giving(|facts| super::floats::remainder_carries(facts.wires[0].converted(PortType::F64), facts.wires[1])),
    ]);
}

fn negation(call: &Call) -> Body {
    let wire = IntWire::of(call.facts(), 0);
    let body = Body::new(move |n: Word| i64::try_from(-wire.read(n)).map_err(|_| NO_I64)).expand(move |e| {
        e.fail_if(if wire.low < 0 { e.int(0).eq(1 << 63) } else { e.int(0).gt(1 << 63) });
        e.give(0 - e.int(0));
    });
    body.unfailing_if(wire.low > i64::MIN.into() && wire.high <= 1 << 63)
}

/// `n % divisor`, rounded once. `n` is not first rounded to a float, which would lose its low digits.
pub(super) fn exact_remainder(n: u128, divisor: f64) -> f64 {
    let size = divisor.abs();
    if n >> 53 == 0 || size == 0.0 || size.is_nan() || size >= TWO_TO_64 * TWO_TO_64 {
        return n as f64 % size;
    }
    if size.fract() == 0.0 {
        return (n % size as u128) as f64;
    }
    // With the divisor as `units * 2^-places`, the remainder is `(n * 2^places % units) * 2^-places`.
    let last_place = size.next_up() - size;
    let units = (size / last_place) as u128;
    let mut places = 1075 - (size.to_bits() >> 52).max(1);
    let mut rest = n % units;
    while places > 0 {
        let step = places.min(64);
        (rest, places) = ((rest << step) % units, places - step);
    }
    rest as f64 * last_place
}

/// The magnitude comes as the bits of the first float.
extern "C" fn remainder_of_bits(magnitude: f64, divisor: f64) -> f64 {
    exact_remainder(magnitude.to_bits().into(), divisor)
}

fn remainder_by_float(call: &Call) -> Body {
    let wire = IntWire::of(call.facts(), 0);
    let body = Body::new(move |a: Word, b: f64| {
        let rest = exact_remainder(wire.read(a).unsigned_abs(), b);
        if b == 0.0 { Err(DIVISION_BY_ZERO) } else { Ok(if wire.read(a) < 0 { -rest } else { rest }) }
    });
    let whole = call.carries[1].exact_float().map(f64::abs).filter(|&size| size.fract() == 0.0 && size < TWO_TO_64);
    let body = body.expand(move |e| {
        let rest = match whole {
            Some(divisor) => (wire.magnitude(e) % divisor as u64).to_float(),
            None => wire.magnitude(e).bits_as_float().call(remainder_of_bits, e.float(1)),
        };
        e.fail_if(e.float(1).eq(0.0));
        e.give(if wire.low < 0 { (rest.bits() ^ wire.sign(e) << 63).bits_as_float() } else { rest });
    });
    body.unfailing_if(call.carries[1].is_never_zero())
}
