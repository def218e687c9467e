//! Arithmetic and bodies that several families share.

use std::ops;
use std::sync::Arc;

use crate::codegen::micro::{Float, Int, LookupTable, Rope, Strings};
use crate::diagnostic::Cost;
use crate::nodes::shape::extent_of;
use crate::nodes::{Bill, Body, Call, Carries, Refusal, Shape};
pub(super) use crate::value::numeric::{Arithmetic, GOLDEN_GAMMA, mix};

pub(super) fn mix_inline(n: Int) -> Int {
    finish_inline(n + GOLDEN_GAMMA)
}

pub(super) fn finish_inline(z: Int) -> Int {
    let z = (z ^ (z >> 30)) * 0xBF58_476D_1CE4_E5B9;
    let z = (z ^ (z >> 27)) * 0x94D0_49BB_1331_11EB;
    z ^ (z >> 31)
}

/// XXH3-64 of the word's little-endian bytes.
#[inline]
pub(super) fn xx(n: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes())
}

pub(super) fn xx_inline(n: Int) -> Int {
    super::xxh3::of_ends(n.rotate_left(32), n.constant(8))
}

/// `xx(seed)`, `xx(xx(seed))` and so on.
pub(super) fn xx_chain(mut seed: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        seed = xx(seed);
        seed
    })
}

pub(super) const TWO_TO_64: f64 = u64::MAX as f64;

/// A word as a float from 0 to 1, both included.
#[inline]
pub(super) fn unit(n: u64) -> f64 {
    n as f64 / TWO_TO_64
}

pub(super) fn unit_inline(n: Int) -> Float {
    n.to_float() / TWO_TO_64
}

/// What `min + unit(n) * (max - min)` can be.
pub(super) fn scaled_unit(min: f64, max: f64) -> Carries {
    Carries::spanning([0.0, 1.0]).through(|share| min + share * (max - min))
}

/// As `f64::clamp`, for any bounds.
#[inline]
pub(super) fn limited(x: f64, low: f64, high: f64) -> f64 {
    let raised = if x < low { low } else { x };
    if raised > high { high } else { raised }
}

/// A divisor that is fixed at build, so that a body divides with a multiplication.
#[derive(Clone, Copy)]
pub(super) struct Divisor {
    value: u64,
    reciprocal: u64,
}

impl Divisor {
    pub const ONE: Self = Self { value: 1, reciprocal: u64::MAX };

    /// `None` for 0.
    pub fn new(value: u64) -> Option<Self> {
        Some(Self { value, reciprocal: u64::MAX.checked_div(value)? })
    }

    /// The length of a list, unless it is empty.
    pub fn length_of<T>(items: &[T]) -> Option<Self> {
        Self::new(items.len() as u64)
    }

    pub fn get(self) -> u64 {
        self.value
    }

    /// The quotient and the remainder. The reciprocal is rounded down, so the estimate is short by at most one.
    #[inline]
    pub fn divide(self, n: u64) -> (u64, u64) {
        let estimate = ((u128::from(n) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = n - estimate * self.value;
        (estimate + u64::from(rest >= self.value), rest.min(rest.wrapping_sub(self.value)))
    }

    #[inline]
    pub fn remainder(self, n: u64) -> u64 {
        self.divide(n).1
    }

    /// The remainder, as an index into a list of this length.
    #[inline]
    pub fn index(self, n: u64) -> usize {
        self.remainder(n) as usize
    }
}

/// How many entries of a rising table are below `x`.
#[inline]
pub(super) fn count_below(table: &[f64], x: f64) -> usize {
    table.partition_point(|&entry| entry < x)
}

pub(super) fn count_below_inline<'b>(table: &LookupTable<f64>, x: Float<'b>, zero: Int<'b>) -> Int<'b> {
    if table.len() <= 4 {
        return table.iter().fold(zero, |count, &entry| count + x.gt(entry));
    }
    let (mut base, mut size) = (zero, table.len() as u64);
    while size > 1 {
        let middle = base + size / 2;
        base = table.at(middle).lt(x).select(middle, base);
        size -= size / 2;
    }
    base + table.at(base).lt(x)
}

pub(super) fn constant_word(word: u64) -> Body {
    Body::new(move || word).expand(move |e| e.give(e.word(word)))
}

/// Longer lists of strings are not copied into the tables of native code.
pub(super) const LONGEST_INLINE_LIST: usize = 4096;

/// The string at `input % count`, unless there are none.
pub(super) fn cycled_strings(call: &Call, strings: Strings) -> Option<Body> {
    let count = Divisor::length_of(&strings)?;
    if strings.len() > LONGEST_INLINE_LIST {
        call.copies_at_most(extent_of(&strings).longest?);
        return Some(Body::writer(move |out: &mut String, n: u64| out.push_str(&strings[count.index(n)])));
    }
    let bytes = strings.iter().map(|string| string.len()).sum::<usize>();
    call.tariff.borrow_mut().table_weight += (strings.len() / 8 + bytes / 128) as f32;
    Some(listed(strings, move |n| count.remainder(n), move |n| n % count.get()))
}

/// The one of `strings` at the place that `index` makes of a word.
pub(super) fn listed(
    strings: Strings,
    index: impl Fn(u64) -> u64 + Clone + Send + Sync + 'static,
    index_inline: impl Fn(Int) -> Int + Clone + Send + Sync + 'static,
) -> Body {
    let (held, inline, place, place_inline) = (strings.clone(), strings.clone(), index.clone(), index_inline.clone());
    let index = Body::new(move |n: u64| index(n)).expand(move |e| e.give(index_inline(e.int(0))));
    Body::writer(move |out: &mut String, n: u64| out.push_str(&held[place(n) as usize]))
        .expand(move |e| e.give(Rope::entry(&inline, place_inline(e.int(0)))))
        .of_extent(extent_of(&strings))
        .shaped(Shape::Listed { strings, index })
}

impl Call<'_> {
    /// The body that gives `text`.
    pub(super) fn constant_text(&self, text: &str) -> Result<Body, String> {
        let (text, length) = (Arc::<str>::from(text), text.len() as f64);
        self.spend(Cost::new(1.0, 1.0) * length)?;
        self.cost(move |_| Bill::exactly(length, 1.0));
        let inline = text.clone();
        Ok(Body::writer(move |out: &mut String| out.push_str(&text)).expand(move |e| e.give(Rope::from(&*inline))))
    }

    /// Declares a result of up to so many bytes, which it copies.
    pub(super) fn copies_at_most(&self, longest: usize) {
        self.cost(move |_| Bill::new(longest as f64, longest as f64));
    }

    /// A constant whose declared range starts at 1.
    pub(super) fn divisor(&self, index: usize) -> Divisor {
        Divisor::new(self.u64(index)).unwrap_or(Divisor::ONE)
    }

    /// Refuses a `slice_size` that is above the `image_size` before it, which is the constant at `index`.
    pub(super) fn slice_fits_image(&self, index: usize) -> Result<(), Refusal> {
        let refusal =
            |refusal: Refusal| refusal.fix("the slice is longer than the image; the image's size comes first");
        self.in_order(index + 1, index, ["slice_size", "image_size"]).map_err(refusal)
    }

    /// Refuses two constants of which the first is above the second.
    pub(super) fn in_order(&self, first: usize, second: usize, [low, high]: [&str; 2]) -> Result<(), Refusal> {
        if self.u64(first) <= self.u64(second) && self.f64(first) <= self.f64(second) {
            return Ok(());
        }
        let (first, second) = (&self.constants[first], &self.constants[second]);
        let cause = format!("expected `{low}` to be at most `{high}`, found {first} and {second}");
        Err(Refusal::new(cause).fix("the bounds are reversed; swap them"))
    }

    pub(super) fn u64_constants(&self) -> impl Iterator<Item = u64> {
        (0..self.constants.len()).map(|index| self.u64(index))
    }

    pub(super) fn f64_constants(&self) -> impl Iterator<Item = f64> {
        (0..self.constants.len()).map(|index| self.f64(index))
    }

    pub(super) fn str_constants(&self) -> impl Iterator<Item = &str> {
        (0..self.constants.len()).map(|index| self.str(index))
    }
}

/// The longest string or byte string that a node may build.
#[derive(Clone, Copy)]
pub(super) struct TextLimit {
    most: usize,
    is_json: bool,
    /// The depth and the bytes of a tree that is read from text.
    #[cfg(feature = "json")]
    pub of_tree: (usize, usize),
}

impl TextLimit {
    pub const EXCEEDED: &str = "the size is above the limit `text_bytes`";

    pub const JSON_EXCEEDED: &str = "the JSON is larger than the limit `json_bytes`";

    pub fn of(call: &Call) -> Self {
        Self {
            most: call.limits().text_bytes,
            is_json: false,
            #[cfg(feature = "json")]
            of_tree: (call.limits().nesting, call.limits().json_bytes),
        }
    }

    /// The limit on the text of the call's first wire.
    pub fn of_wire(call: &Call) -> Self {
        let is_json = call.wires().first() == Some(&crate::value::PortType::Json)
            && call.limits().json_bytes < call.limits().text_bytes;
        let mut limit = Self::of(call);
        if is_json {
            (limit.most, limit.is_json) = (call.limits().json_bytes, true);
        }
        limit
    }

    pub fn most(self) -> usize {
        self.most
    }

    #[inline]
    pub fn size(self, size: u64) -> Result<usize, &'static str> {
        usize::try_from(size).ok().filter(|&size| size <= self.most).ok_or(Self::EXCEEDED)
    }

    #[inline]
    pub fn check(self, length: usize) -> Result<(), &'static str> {
        if length <= self.most { Ok(()) } else { Err(if self.is_json { Self::JSON_EXCEEDED } else { Self::EXCEEDED }) }
    }

    /// Makes room for what `escape`, which treats each character by itself, makes of a long `text`; or fails if that is
    /// too long. It counts a piece at a time, so that a refusal holds no long text.
    #[inline]
    pub fn reserve_escaped(
        self,
        out: &mut String,
        mut text: &str,
        escape: fn(&str, &mut String),
    ) -> Result<(), &'static str> {
        const PIECE: usize = 1 << 16;
        if text.len() <= PIECE.max(self.most / 24) {
            return Ok(());
        }
        let (mut escaped, mut length) = (String::new(), 0);
        while !text.is_empty() {
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(PIECE));
            escaped.clear();
            escape(piece, &mut escaped);
            length += escaped.len();
            self.check(length)?;
        }
        crate::value::reserve_long(out, length);
        Ok(())
    }
}

/// The range of `wanted` items, out of `length`, that `position` chooses.
#[inline]
pub(super) fn window(length: usize, position: u64, wanted: u64) -> ops::Range<usize> {
    let wanted = wanted.min(length as u64) as usize;
    let start = (position % (length - wanted + 1) as u64) as usize;
    start..start + wanted
}

pub(super) const DIVISION_BY_ZERO: &str = "division by zero (guard it with `if`)";

/// The only item, if there is exactly one.
pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_divisor_divides_as_the_operators_do() {
        let edges = || (0..64).flat_map(|bit| [u64::MAX >> bit, 1 << bit, (1 << bit) + 1, mix(bit) >> bit]);
        for divisor in edges().filter_map(Divisor::new) {
            let last_multiple = u64::MAX - u64::MAX % divisor.value;
            for n in edges().chain([0, last_multiple, last_multiple - 1]) {
                assert_eq!(divisor.divide(n), (n / divisor.value, n % divisor.value));
            }
        }
    }
}
