//! What a wire carries, and how wide it can be. Each node declares what its results carry, given its wires.
//!
//! The *bounds* are sound: every value that is not `None` lies within them, so a check that they rule out is dropped.
//! The *kind* and the *usual* size are judgements, which decide only whether a program is refused. In doubt a wire
//! is plain and as wide as its type, and so is taken on trust.

mod arithmetic;

use crate::value::{PortType, Value, ValueRef};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Carries {
    port: PortType,
    kind: Kind,
    bounds: Bounds,
    /// The greatest value of an integer in the first rows of a run.
    usual: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Plain,
    /// It goes up by one from row to row, or more slowly.
    Counter,
    /// All 64 bits look random.
    Hash,
    /// A hash that was turned into a float without being scaled.
    HashAsFloat,
    /// 1 or 0, from a test or a coin.
    Truth,
    /// The bits of 1.0 or of 0.0.
    Chance,
    /// The bits of a float.
    Blend,
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bounds {
    Unknown,
    Unsigned(u64, u64),
    Signed(i64, i64),
    /// Of an `f64` that is never NaN.
    Float(f64, f64),
}

/// How many rows count as the first of a run.
const FIRST_ROWS: u64 = 1 << 16;

/// The least and the greatest value of an integer type of up to 64 bits, or of `bool`.
fn extent(port: PortType) -> Option<(i128, i128)> {
    let signed = |bits: u32| Some((-1 << (bits - 1), (1 << (bits - 1)) - 1));
    match port {
        PortType::Bool | PortType::U8 | PortType::U16 | PortType::U32 | PortType::U64 => {
            Some((0, port.greatest_word().into()))
        }
        PortType::I8 => signed(8),
        PortType::I16 => signed(16),
        PortType::I32 => signed(32),
        PortType::I64 => signed(64),
        _ => None,
    }
}

impl Carries {
    /// Any value of the type: an extern, or the result of a node that declares nothing.
    #[inline(never)]
    pub fn unknown(port: PortType) -> Self {
        match port {
            PortType::U64 => Self::unsigned(0, u64::MAX),
            _ => Self::integer(port, i128::MIN, i128::MAX),
        }
    }

    pub fn coordinate() -> Self {
        Self::counter(PortType::U64)
    }

    /// An ordinal, or an element of a range.
    pub fn counter(port: PortType) -> Self {
        Self::unknown(port).of_kind(Kind::Counter).usually(FIRST_ROWS)
    }

    pub fn literal(value: ValueRef) -> Self {
        match value {
            ValueRef::U64(n) => Self::unsigned(n, n),
            ValueRef::I64(n) => Self::integer(PortType::I64, n.into(), n.into()),
            ValueRef::F64(x) => Self::spanning([x]),
            ValueRef::Bool(truth) => Self::integer(PortType::Bool, truth.into(), truth.into()),
            _ => Self::unknown(value.kind().unwrap_or(PortType::Dyn)),
        }
    }

    /// A literal on a wire whose type may be narrower than the value's kind.
    pub fn literal_of(port: PortType, value: ValueRef) -> Self {
        if value.kind() == Some(port) { Self::literal(value) } else { Self::unknown(port) }
    }

    /// The `u64` that a comparison gives.
    pub fn truth() -> Self {
        Self::unsigned(0, 1).of_kind(Kind::Truth)
    }

    pub(super) fn hash() -> Self {
        Self::unknown(PortType::U64).of_kind(Kind::Hash)
    }

    pub(super) fn unsigned(low: u64, high: u64) -> Self {
        Self { port: PortType::U64, kind: Kind::Plain, bounds: Bounds::Unsigned(low, high), usual: high }
    }

    /// The values of the type from `low` to `high`, for a node that fails on any other.
    #[inline(never)]
    pub(super) fn integer(port: PortType, low: i128, high: i128) -> Self {
        let kind = if port == PortType::Bool { Kind::Truth } else { Kind::Plain };
        let Some((least, greatest)) = extent(port) else {
            return Self { port, kind, bounds: Bounds::Unknown, usual: u64::MAX };
        };
        let (low, high) = (low.clamp(least, greatest), high.clamp(least, greatest));
        let bounds =
            if least < 0 { Bounds::Signed(low as i64, high as i64) } else { Bounds::Unsigned(low as u64, high as u64) };
        Self { port, kind, bounds, usual: high.max(0) as u64 }
    }

    /// An `f64` between the least and the greatest of `ends`, unless one of them is NaN.
    #[inline(never)]
    pub(super) fn spanning(ends: impl IntoIterator<Item = f64>) -> Self {
        let unknown = Self::unknown(PortType::F64);
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for end in ends {
            if end.is_nan() {
                return unknown;
            }
            (low, high) = (low.min(end), high.max(end));
        }
        if low <= high { Self { bounds: Bounds::Float(low, high), ..unknown } } else { unknown }
    }

    /// An `f64` that is anything but NaN.
    pub(super) fn number() -> Self {
        Self::spanning([f64::NEG_INFINITY, f64::INFINITY])
    }

    /// One of these words.
    pub(super) fn among(words: impl IntoIterator<Item = u64>) -> Self {
        let each = words.into_iter().map(|word| Self::unsigned(word, word));
        each.reduce(Self::join).unwrap_or(Self::unknown(PortType::U64))
    }

    pub(super) fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    fn usually(self, greatest: u64) -> Self {
        Self { usual: self.usual.min(greatest), ..self }
    }

    /// Either of two wires of one type.
    #[inline(never)]
    pub fn join(self, other: Self) -> Self {
        let bounds = match (self.bounds, other.bounds) {
            _ if self.port != other.port => return Self::unknown(self.port),
            (Bounds::Unsigned(a, b), Bounds::Unsigned(c, d)) => Bounds::Unsigned(a.min(c), b.max(d)),
            (Bounds::Signed(a, b), Bounds::Signed(c, d)) => Bounds::Signed(a.min(c), b.max(d)),
            (Bounds::Float(a, b), Bounds::Float(c, d)) => Bounds::Float(a.min(c), b.max(d)),
            _ => Bounds::Unknown,
        };
        let kind = match (self.kind, other.kind) {
            (a, b) if a == b => a,
            (Kind::Hash, _) | (_, Kind::Hash) => Kind::Hash,
            (kind, _) if other.exact() == Some(0) => kind,
            (_, kind) if self.exact() == Some(0) => kind,
            _ => Kind::Plain,
        };
        Self { port: self.port, kind, bounds, usual: self.usual.max(other.usual) }
    }

    /// What a conversion gives, where it does not fail.
    #[inline(never)]
    pub fn converted(self, to: PortType) -> Self {
        match (self.integers(), self.floats(), to) {
            _ if self.port == to => self,
            (_, _, PortType::Bool) => Self::unknown(to),
            (Some((low, high)), _, PortType::F64) => {
                let kind = if self.is_hash() { Kind::HashAsFloat } else { Kind::Plain };
                Self::spanning([low as f64, high as f64]).of_kind(kind)
            }
            (Some((low, high)), ..) if extent(to).is_some() => {
                Self::integer(to, low, high).of_kind(self.kind).usually(self.usual)
            }
            (_, Some((low, high)), _) => Self::integer(to, low as i128, high as i128),
            _ => Self::unknown(to),
        }
    }

    pub fn port(self) -> PortType {
        self.port
    }

    pub(super) fn kind(self) -> Kind {
        self.kind
    }

    /// The least and the greatest value of an integer of up to 64 bits, or of a `bool`.
    #[inline(never)]
    pub fn integers(self) -> Option<(i128, i128)> {
        match self.bounds {
            Bounds::Unsigned(low, high) => Some((low.into(), high.into())),
            Bounds::Signed(low, high) => Some((low.into(), high.into())),
            _ => None,
        }
    }

    /// The bounds of a `u64`.
    #[inline(never)]
    pub(super) fn words(self) -> (u64, u64) {
        if let Bounds::Unsigned(low, high) = self.bounds { (low, high) } else { (0, u64::MAX) }
    }

    pub(super) fn greatest(self) -> u64 {
        self.words().1
    }

    /// The bounds of an `f64` that is never NaN.
    #[inline(never)]
    pub(super) fn floats(self) -> Option<(f64, f64)> {
        if let Bounds::Float(low, high) = self.bounds { Some((low, high)) } else { None }
    }

    pub(super) fn finite(self) -> Option<(f64, f64)> {
        self.floats().filter(|(low, high)| low.is_finite() && high.is_finite())
    }

    /// Whether it is a number from `least` to `greatest`.
    #[inline(never)]
    pub(super) fn is_within(self, least: f64, greatest: f64) -> bool {
        self.converted(PortType::F64).floats().is_some_and(|(low, high)| least <= low && high <= greatest)
    }

    /// The integer, if there is only one that it can be.
    #[inline(never)]
    pub(super) fn exact(self) -> Option<i128> {
        self.integers().filter(|(low, high)| low == high).map(|(low, _)| low)
    }

    /// The float, if there is only one that it can be. The sign of a zero is not known.
    pub(super) fn exact_float(self) -> Option<f64> {
        self.floats().filter(|(low, high)| low == high).map(|(low, _)| low)
    }

    #[cfg(all(test, feature = "fuzzing"))]
    pub fn holds(self, value: ValueRef) -> bool {
        match (self.bounds, value) {
            (Bounds::Unknown, _) | (_, ValueRef::None) => true,
            (Bounds::Unsigned(low, high), ValueRef::U64(n)) => (low..=high).contains(&n),
            (Bounds::Unsigned(low, high), ValueRef::Bool(truth)) => (low..=high).contains(&truth.into()),
            (Bounds::Signed(low, high), ValueRef::I64(n)) => (low..=high).contains(&n),
            (Bounds::Float(low, high), ValueRef::F64(x)) => (low..=high).contains(&x),
            _ => false,
        }
    }

    pub(super) fn is_zero(self) -> bool {
        self.integers().map_or(self.floats() == Some((0.0, 0.0)), |bounds| bounds == (0, 0))
    }

    #[inline(never)]
    pub(super) fn is_never_zero(self) -> bool {
        self.converted(PortType::F64).floats().is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    }

    /// Whether it is a hash of full width. A remainder of one is not.
    pub fn is_hash(self) -> bool {
        self.kind == Kind::Hash && self.greatest() >> 63 == 1
    }

    /// Whether it is a `bool`, a comparison or a coin.
    pub fn is_truth(self) -> bool {
        self.kind == Kind::Truth
    }

    /// Whether it is an integer that varies, and whose high bits are zero in a real run.
    pub(super) fn is_small(self) -> bool {
        let Some((low, high)) = self.integers() else { return false };
        low < high && (high < 1 << 56 || self.usual < 1 << 49)
    }
}

/// What is known of a call before it runs. Asking for a constant of another type gives 0 or the empty string.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub wires: &'a [Carries],
    pub constants: &'a [Value],
    /// Which result is asked about.
    pub result: usize,
}

impl<'a> Facts<'a> {
    #[inline(never)]
    pub fn u64(self, index: usize) -> u64 {
        self.constants.get(index).and_then(|value| value.as_ref().as_u64()).unwrap_or(0)
    }

    #[inline(never)]
    pub fn f64(self, index: usize) -> f64 {
        self.constants.get(index).and_then(|value| value.as_ref().as_f64()).unwrap_or(0.0)
    }

    #[inline(never)]
    pub fn str(self, index: usize) -> &'a str {
        self.constants.get(index).and_then(|value| value.as_ref().as_str()).unwrap_or("")
    }

    /// A `u64` constant, as if it were on a wire.
    #[inline(never)]
    pub fn word(self, index: usize) -> Carries {
        Carries::unsigned(self.u64(index), self.u64(index))
    }
}
