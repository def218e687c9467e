//! Hex, base32 and base64, and their expansions for bytes that are known as words.

use super::primitives::TextLimit;
use crate::codegen::micro::{Int, Piece, Rope};
use crate::nodes::Radix;
use crate::nodes::{Bill, Body, Extent, Node, Shape};
use crate::value::{write_base32, write_base64, write_hex};

/// Longer byte strings are not spelt out inline.
const MOST_INLINE: usize = 128;

const ONES: u64 = u64::from_le_bytes([1; 8]);

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        encoder("to_hex", "Lower-case hex.", Radix::Hex),
        encoder("to_base64", "Standard base64, padded.", Radix::Base64),
        encoder("to_base32", "Standard base32, padded.", Radix::Base32),
    ]);
}

impl Radix {
    fn length(self, bytes: usize) -> usize {
        match self {
            Self::Hex => bytes.saturating_mul(2),
            Self::Base32 => bytes.div_ceil(5).saturating_mul(8),
            Self::Base64 => bytes.div_ceil(3).saturating_mul(4),
        }
    }

    #[inline]
    fn write(self, bytes: &[u8], out: &mut String) {
        match self {
            Self::Hex => write_hex(bytes, out),
            Self::Base32 => write_base32(bytes, out),
            Self::Base64 => write_base64(bytes, out),
        }
    }

    /// The text of the first `size` little-endian bytes of `words`.
    fn rope(self, words: &[Int], size: usize) -> Rope {
        let bits = Bits { words: words.iter().map(|&word| with_bytes_reversed(word)).collect(), count: 8 * size };
        // Each run of digits, by its first value and its first character.
        let (width, runs): (_, &[_]) = match self {
            Self::Hex => return bits.hex(),
            Self::Base32 => (5, &[(0, b'A'), (26, b'2')]),
            Self::Base64 => (6, &[(0, b'A'), (26, b'a'), (52, b'0'), (62, b'+'), (63, b'/')]),
        };
        let (count, mut rope) = (bits.count.div_ceil(width), Rope::default());
        for first in (0..count).step_by(8) {
            let word = characters(spread(bits.take(first * width, 8 * width), width as u64), runs);
            rope = rope + Rope::from(Piece::Digits { word: word.id, length: (count - first).min(8) as u8 });
        }
        rope + "=".repeat(self.length(size) - count).as_str()
    }
}

fn encoder(name: &str, doc: &str, radix: Radix) -> Node {
    Node::new(&format!("{name}(input: bytes) -> str"), doc, move |call| {
        let limit = TextLimit::of(call);
        let body = Body::writer(move |out: &mut String, bytes: &[u8]| {
            // No encoding takes more than eight digits for a byte.
            if bytes.len() > limit.most() / 8 {
                limit.check(radix.length(bytes.len()))?;
            }
            radix.write(bytes, out);
            Ok::<_, &str>(())
        });
        Ok(body.shaped(Shape::Encoder(radix)).measuring_within(limit.most(), move |wires| {
            let longest = wires[0].longest.filter(|&longest| longest <= limit.most());
            Extent { longest: longest.map(|longest| radix.length(longest)), plain: true }
        }))
    })
    // Its code is that of the bytes that it reads, once for each reader.
    .weighing(MOST_INLINE as u16)
    .costing(|sizes| Bill::new(4.0 * sizes.of(0), 2.0 * sizes.of(0) + 8.0))
}

/// The micro-ops that spell so many bytes of `bytes_of_words` inline.
pub(super) fn inline_weight(size: usize) -> f32 {
    if size > MOST_INLINE { 0.0 } else { 12.0 * size as f32 }
}

/// The first `size` little-endian bytes of the words that `word` makes of a wire plus 0, plus 1 and so on.
pub(super) fn bytes_of_words(
    size: usize,
    word: impl Fn(u64) -> u64 + Copy + Send + Sync + 'static,
    word_inline: fn(Int) -> Int,
) -> Body {
    let body = Body::writer(move |out: &mut Vec<u8>, n: u64| fill(out, n, size, word)).of_extent(Extent::at_most(size));
    if size > MOST_INLINE {
        return body;
    }
    let encoded = move |radix: Radix| {
        let body = Body::writer(move |out: &mut String, n: u64| {
            let mut bytes = [0; MOST_INLINE];
            put_words(&mut bytes[..size.next_multiple_of(8)], n, word);
            radix.write(&bytes[..size], out);
        });
        body.of_extent(Extent::plain(radix.length(size))).expand(move |e| {
            let words: Vec<_> = (0..size.div_ceil(8) as u64).map(|index| word_inline(e.int(0) + index)).collect();
            e.give(radix.rope(&words, size));
        })
    };
    body.shaped(Shape::Encodable(Box::new(encoded)))
}

/// Gives an empty buffer those bytes.
#[inline]
pub(super) fn fill(out: &mut Vec<u8>, first: u64, size: usize, word: impl Fn(u64) -> u64) {
    out.resize(size.next_multiple_of(8), 0);
    put_words(out, first, word);
    out.truncate(size);
}

#[inline]
fn put_words(bytes: &mut [u8], first: u64, word: impl Fn(u64) -> u64) {
    for (place, index) in bytes.as_chunks_mut().0.iter_mut().zip(0..) {
        *place = word(first.wrapping_add(index)).to_le_bytes();
    }
}

fn with_bytes_reversed(word: Int) -> Int {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    const EVEN_PAIRS: u64 = 0x0000_ffff_0000_ffff;
    let word = ((word >> 8) & EVEN_BYTES) | (word & EVEN_BYTES) << 8;
    (((word >> 16) & EVEN_PAIRS) | (word & EVEN_PAIRS) << 16).rotate_left(32)
}

/// The first `count` bits of some words, from the highest of the first on.
struct Bits<'b> {
    words: Vec<Int<'b>>,
    count: usize,
}

impl<'b> Bits<'b> {
    /// `length` bits from `start` on, as a number. Past the last they are zeros.
    fn take(&self, start: usize, length: usize) -> Int<'b> {
        let (skipped, present) = (start % 64, length.min(self.count - start));
        let mut window = self.words[start / 64] << skipped as u64;
        if skipped + present > 64 {
            window = window | self.words[start / 64 + 1] >> (64 - skipped) as u64;
        }
        (window >> (64 - present) as u64) << (length - present) as u64
    }

    fn hex(&self) -> Rope {
        let digits = |start: usize| {
            let length = (self.count - start).min(64);
            Rope::hex(self.take(start, length), length as u16 / 4, false)
        };
        (0..self.count).step_by(64).map(digits).fold(Rope::default(), |rope, more| rope + more)
    }
}

/// Eight numbers of `width` bits as a byte each, with the highest in the lowest. Each step halves the lanes.
fn spread(group: Int, width: u64) -> Int {
    let halved = |word, bits: u64, lanes: u64, distance: u64| {
        let (word, mask): (Int, _) = (word, ((1 << bits) - 1) * lanes);
        ((word >> bits) & mask) | (word & mask) << distance
    };
    halved(halved(halved(group, 4 * width, 1, 32), 2 * width, 1 << 32 | 1, 16), width, 0x0001_0001_0001_0001, 8)
}

/// The character of the digit in each byte. A byte ends below 128, so whatever it borrows on the way it pays back.
fn characters<'b>(digits: Int<'b>, runs: &[(u8, u8)]) -> Int<'b> {
    let offset = |(value, character): (u8, u8)| u64::from(character).wrapping_sub(value.into());
    let mut word = digits + ONES * offset(runs[0]);
    for pair in runs.windows(2) {
        let is_reached = ((digits + ONES * u64::from(128 - pair[1].0)) >> 7) & ONES;
        word = word + is_reached * offset(pair[1]).wrapping_sub(offset(pair[0]));
    }
    word
}
