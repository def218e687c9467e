//! Bitmaps as Arrow has them: row `n` is bit `n % 8` of byte `n / 8`.

use std::ops::Range;

use crate::runtime::ChunkShape;

/// A bit for each row of the longest chunk.
pub(super) type ChunkBits = [u64; ChunkShape::MOST_ROWS / 64];

/// So many arguments share a column of gaps, a bit each.
pub(in crate::engine) const GAPS_A_WORD: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bitmap<'a> {
    pub bytes: &'a [u8],
    /// The bit of row 0.
    pub first: usize,
}

impl Bitmap<'_> {
    pub fn holds(self, rows: usize) -> bool {
        self.first.checked_add(rows).is_some_and(|end| end.div_ceil(8) <= self.bytes.len())
    }

    #[inline]
    pub fn get(self, row: usize) -> bool {
        self.bytes[(self.first + row) / 8] >> ((self.first + row) % 8) & 1 == 1
    }

    /// The bits from a row on, and zeros past the end.
    #[inline(always)]
    pub fn chunk(self, row: usize) -> ChunkBits {
        const BYTES: usize = size_of::<ChunkBits>();
        let (rest, shift) = (&self.bytes[(self.first + row) / 8..], (self.first + row) % 8);
        if let (Some(whole), 0) = (rest.first_chunk::<BYTES>(), shift) {
            return bytemuck::cast::<_, ChunkBits>(*whole).map(u64::from_le);
        }
        let (mut padded, length) = ([0; BYTES + 1], rest.len().min(BYTES + 1));
        padded[..length].copy_from_slice(&rest[..length]);
        let word = |byte: usize| u64::from_le_bytes(bytemuck::pod_read_unaligned(&padded[byte..byte + 8]));
        std::array::from_fn(|place| word(8 * place) >> shift | word(8 * place + 1) << (8 - shift))
    }
}

#[inline(always)]
pub(super) fn set(bitmap: &mut [u8], row: usize, is_set: bool) {
    bitmap[row / 8] = bitmap[row / 8] & !(1 << (row % 8)) | u8::from(is_set) << (row % 8);
}

pub(super) fn set_all(bitmap: &mut [u8], rows: Range<usize>) {
    let first_whole = rows.start.next_multiple_of(8).min(rows.end);
    let whole_bytes = (rows.end - first_whole) / 8;
    bitmap[first_whole / 8..][..whole_bytes].fill(u8::MAX);
    for row in (rows.start..first_whole).chain(first_whole + 8 * whole_bytes..rows.end) {
        set(bitmap, row, true);
    }
}

/// Sets the bits from `first` on to whether each word `is_set`, and leaves the others.
#[inline(always)]
pub(super) fn pack(bitmap: &mut [u8], first: usize, words: &[u64], is_set: impl Fn(u64) -> bool) {
    let (head, rest) = words.split_at((first.wrapping_neg() % 8).min(words.len()));
    let (groups, tail) = rest.as_chunks::<64>();
    for (bytes, group) in bitmap[(first + head.len()) / 8..].as_chunks_mut().0.iter_mut().zip(groups) {
        let mut bits = 0;
        for (place, &word) in group.iter().enumerate() {
            bits |= u64::from(is_set(word)) << place;
        }
        *bytes = bits.to_le_bytes();
    }
    let tail_rows = first + words.len() - tail.len()..;
    for (row, &word) in (first..).zip(head).chain(tail_rows.zip(tail)) {
        set(bitmap, row, is_set(word));
    }
}

/// Exchanges the two off-diagonal quarters of each square of `2 * SIDE` bits.
#[inline(always)]
fn exchange<const SIDE: usize>(bitmaps: &mut [ChunkBits; GAPS_A_WORD]) {
    let low_bits = u64::MAX / ((1 << SIDE) + 1);
    for pair in bitmaps.chunks_exact_mut(2 * SIDE) {
        let (upper, lower) = pair.split_at_mut(SIDE);
        for (upper, lower) in upper.as_flattened_mut().iter_mut().zip(lower.as_flattened_mut()) {
            let difference = (*upper >> SIDE ^ *lower) & low_bits;
            (*upper, *lower) = (*upper ^ difference << SIDE, *lower ^ difference);
        }
    }
}

/// Gives each row a word, whose bit `n` is that row's in bitmap `n`.
#[inline(always)]
pub(super) fn transpose(bitmaps: &mut [ChunkBits; GAPS_A_WORD], words: &mut [u64; ChunkShape::MOST_ROWS]) {
    exchange::<16>(bitmaps);
    exchange::<8>(bitmaps);
    exchange::<4>(bitmaps);
    exchange::<2>(bitmaps);
    exchange::<1>(bitmaps);
    // Each half of a word is now one row's bits, and the halves are 32 rows apart.
    for (row, bits) in bitmaps.iter().enumerate() {
        for (group, &halves) in bits.iter().enumerate() {
            (words[64 * group + row], words[64 * group + 32 + row]) = (halves & u64::from(u32::MAX), halves >> 32);
        }
    }
}
