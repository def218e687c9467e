//! Compares and searches the bytes of a [`View`], a word at a time. What is long is left to Rust, out of line.

use super::handle::Int;
use super::op::UnaryOp;
use super::view::{MOST_ZEROS, View};
use crate::value::numeric::little_endian;

/// No longer text is searched inline, and none for a longer part.
const LONGEST_SEARCHED: usize = 64;
const LONGEST_SOUGHT: usize = 16;

const EACH_BYTE: u64 = u64::MAX / 0xff;
const HIGH_BITS: u64 = 0x80 * EACH_BYTE;

/// The second operand of a comparison.
#[derive(Clone, Copy)]
pub(crate) enum Needle<'a, 'b> {
    Known(&'a str),
    Wire(View<'b>),
}

impl<'a, 'b> Needle<'a, 'b> {
    fn if_at_most(self, longest: usize) -> Option<&'a [u8]> {
        match self {
            Self::Known(text) if text.len() <= longest => Some(text.as_bytes()),
            _ => None,
        }
    }

    fn view(self, beside: View<'b>) -> View<'b> {
        match self {
            Self::Known(text) => beside.length().builder.view_of(text),
            Self::Wire(view) => view,
        }
    }
}

/// The high bit of the lowest byte of `word` that is 0, and perhaps of some bytes above that.
fn zero_bytes(word: Int) -> Int {
    (word - EACH_BYTE) & !word & HIGH_BITS
}

impl<'b> View<'b> {
    fn word(self, word: usize) -> Int<'b> {
        self.length().constant(word as u64)
    }

    /// 1 where the two are the same.
    pub fn equals(self, other: Needle<'_, 'b>) -> Int<'b> {
        self.holds_at(other, |length| (self.length().eq(length), self.word(0)))
    }

    pub fn starts_with(self, part: Needle<'_, 'b>) -> Int<'b> {
        self.holds_at(part, |length| (self.length().ge(length), self.word(0)))
    }

    pub fn ends_with(self, part: Needle<'_, 'b>) -> Int<'b> {
        self.holds_at(part, |length| (self.length().ge(length), self.length() - length))
    }

    /// From the length of `part`, `place` gives a condition under which the view has so many bytes, and where they are.
    fn holds_at(self, part: Needle<'_, 'b>, place: impl Fn(Int<'b>) -> (Int<'b>, Int<'b>)) -> Int<'b> {
        let Some(bytes) = part.if_at_most(MOST_ZEROS) else {
            let part = part.view(self);
            let (fits, at) = place(part.length());
            // SAFETY: it is read only where the part fits.
            let compared = unsafe { self.part_unchecked(at, part.length()) };
            return fits.then_or_zero(|| compared.call_with("the comparison of two texts", part, |a, b| a == b));
        };
        let (fits, at) = place(self.word(bytes.len()));
        // SAFETY: where the part fits the view has those bytes, and what stands in has as many.
        let is_same = unsafe { self.part_or_zeros(fits, at, bytes.len()).is_at(self.word(0), bytes) };
        // The zeros that stand in differ from any other part.
        if bytes.iter().all(|&byte| byte == 0) { is_same & fits } else { is_same }
    }

    /// 1 where the bytes from `at` on start with `bytes`.
    ///
    /// # Safety
    /// The view has as many there.
    unsafe fn is_at(self, at: Int<'b>, bytes: &[u8]) -> Int<'b> {
        if bytes.len() <= 8 {
            // SAFETY: the caller's promise.
            return unsafe { self.number_at(at, bytes.len()) }.eq(little_endian(bytes));
        }
        let mut difference = self.word(0);
        for offset in (0..bytes.len()).step_by(8).map(|offset| offset.min(bytes.len() - 8)) {
            // SAFETY: the caller's promise.
            let word = unsafe { self.read(at + offset as u64, 8) };
            difference = difference | (word ^ little_endian(&bytes[offset..offset + 8]));
        }
        difference.eq(0)
    }

    /// The little-endian number in up to 8 bytes.
    ///
    /// # Safety
    /// The view has `count` bytes from `at` on.
    unsafe fn number_at(self, at: Int<'b>, count: usize) -> Int<'b> {
        let Some(width) = count.checked_ilog2().map(|power| 1 << power) else { return self.word(0) };
        let rest = count as u64 - u64::from(width);
        // SAFETY: the caller's promise.
        unsafe { self.read(at, width) | self.read(at + rest, width) << (8 * rest) }
    }

    /// The number in its bytes if it has just `count` of them, which is at most 8, and otherwise 0.
    pub fn number_if_of(self, count: usize) -> Int<'b> {
        let (fits, start) = (self.length().eq(count as u64), self.word(0));
        // SAFETY: either has that many bytes.
        unsafe { self.part_or_zeros(fits, start, count).number_at(start, count) }
    }

    /// The little-endian number in the first seven bytes of a view that has no more, and otherwise some word.
    fn short_number(self) -> Int<'b> {
        let length = self.length();
        // SAFETY: each arm reads only what its condition says that there is.
        let in_place = |at: Int<'b>, bytes| unsafe { self.read(at, bytes) << (at << 3) };
        self.has(4).then_else(
            || in_place(self.word(0), 4) | in_place(length - 4, 4),
            || length.then_or_zero(|| in_place(self.word(0), 1) | in_place(length >> 1, 1) | in_place(length - 1, 1)),
        )
    }

    /// Words that, with the length, tell apart any two views of up to `8 * count` bytes. [`key_words`] gives the same.
    pub fn key_words(self, count: usize) -> Vec<Int<'b>> {
        // SAFETY: the arm runs where there are eight bytes.
        let first = self.has(8).then_else(|| unsafe { self.read(self.word(0), 8) }, || self.short_number());
        let long = self.at_least(8);
        // SAFETY: that has eight bytes, and no read starts after its last eight.
        let rest = (1..count).map(|place| unsafe { long.read((long.length() - 8).min(8 * place as u64), 8) });
        [first].into_iter().chain(rest).collect()
    }

    /// A word that is 0 where each byte is ASCII.
    pub fn high_bits(self) -> Int<'b> {
        let (last, start) = (self.length() - 8, self.word(0));
        // SAFETY: this runs where there are eight bytes, and no read starts after the last eight.
        let of_words = || unsafe {
            let start = [self.read(last, 8), start];
            Int::repeat(start, |[all, at]| ([all | self.read(at, 8), at + 8], (at + 8).lt(last)))[0]
        };
        self.has(8).then_else(of_words, || self.short_number()) & HIGH_BITS
    }

    /// 1 where `part` stands anywhere in it.
    ///
    /// # Safety
    /// Both are UTF-8.
    pub unsafe fn contains(self, part: Needle<'_, 'b>) -> Int<'b> {
        let in_rust = || {
            // SAFETY: the caller's promise.
            self.call_with("the search of a text", part.view(self), |text, part| unsafe {
                str::from_utf8_unchecked(text).contains(str::from_utf8_unchecked(part))
            })
        };
        match part.if_at_most(LONGEST_SOUGHT) {
            None => in_rust(),
            Some([]) => self.word(1),
            Some(bytes) => self.has(LONGEST_SEARCHED + 1).then_rarely_else(in_rust, || self.search(bytes)),
        }
    }

    /// Tries each place in turn, from the first that may match.
    fn search(self, bytes: &[u8]) -> Int<'b> {
        let count = bytes.len() as u64;
        // SAFETY: the arm runs where there are eight places.
        let first = self.has(bytes.len() + 7).then_or_zero(|| unsafe { self.first_candidate(bytes) });
        let fits = |at: Int<'b>| (at + count).le(self.length());
        fits(first).then_or_zero(|| {
            let [found, _] = Int::repeat([self.word(0), first], |[_, at]| {
                // SAFETY: each round starts only at a place where the part fits.
                let found = unsafe { self.is_at(at, bytes) };
                ([found, at + 1], fits(found.select(self.length(), at + 1)))
            });
            found & 1
        })
    }

    /// The first place that has the first and the last of `bytes`, of eight places a round; or else the length.
    ///
    /// # Safety
    /// The view has at least seven bytes more than `bytes`, of which there are some.
    unsafe fn first_candidate(self, bytes: &[u8]) -> Int<'b> {
        let last_round = self.length() - (bytes.len() as u64 + 7);
        let [candidates, next] = Int::repeat([self.word(0), self.word(0)], |[_, next]| {
            let at = next.min(last_round);
            // SAFETY: the caller's promise; the last round ends with the view.
            let differences =
                |place: usize| unsafe { self.read(at + place as u64, 8) } ^ (EACH_BYTE * u64::from(bytes[place]));
            let candidates = zero_bytes(differences(0) | differences(bytes.len() - 1));
            ([candidates, at + 8], candidates.select(last_round, at).lt(last_round))
        });
        let bit = next.sibling(next.builder.unary(UnaryOp::TrailingZeros, (candidates | 1 << 63).id));
        candidates.select(next + (bit >> 3) - 8, self.length())
    }
}

/// What [`View::key_words`] gives of these bytes.
pub(crate) fn key_words(bytes: &[u8], count: usize) -> Vec<u64> {
    let word = |place: usize| match bytes.len().checked_sub(8) {
        Some(last) => little_endian(&bytes[last.min(8 * place)..][..8]),
        None if place == 0 => little_endian(bytes),
        None => 0,
    };
    (0..count).map(word).collect()
}
