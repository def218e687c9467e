//! `char_buf` for many rows at once. Each character of a row waits for the hash before it, so one row leaves the
//! multipliers idle. The chains of a group of rows take their steps together.

use crate::arch::VectorUnit;
use crate::nodes::library::primitives::xx;

const ROWS: usize = 32;
/// So many characters of each row are drawn before any is written.
const STEPS: usize = 64;

/// A set of at most 256 ASCII characters.
pub(super) struct Chains {
    characters: [u8; 256],
    count: u32,
    /// `2^32 % count`, and `2^64 / count` rounded up.
    carry: u32,
    reciprocal: u64,
    vector_unit: VectorUnit,
}

impl Chains {
    pub fn new(set: &[char], vector_unit: VectorUnit) -> Option<Self> {
        let mut characters = [0; 256];
        for (byte, &character) in characters.get_mut(..set.len())?.iter_mut().zip(set) {
            *byte = u8::try_from(character).ok().filter(u8::is_ascii)?;
        }
        let count = set.len() as u64;
        let (carry, reciprocal) = (((1 << 32) % count) as u32, (u64::MAX / count).wrapping_add(1));
        Some(Self { characters, count: count as u32, carry, reciprocal, vector_unit })
    }

    /// `hash % count`, with no high multiply. The halves fold to 41 bits with the same remainder, which is then the
    /// fraction of their quotient, times `count`.
    #[inline(always)]
    fn place(&self, hash: u64) -> u8 {
        let folded = (hash >> 32) * u64::from(self.carry) + (hash & 0xffff_ffff);
        let fraction = folded.wrapping_mul(self.reciprocal) >> 32;
        ((fraction * u64::from(self.count) + u64::from(self.count)) >> 32) as u8
    }

    /// Fills `out`, which is empty, with a text for each seed. `ends` says where each ends.
    pub fn write(&self, seeds: &[u64], ends: &[u64], out: &mut String) {
        let mut bytes = std::mem::take(out).into_bytes();
        bytes.resize(ends.last().map_or(0, |&end| end as usize), 0);
        let (mut start, mut places) = (0, [[0; ROWS]; STEPS]);
        for (seeds, ends) in seeds.chunks(ROWS).zip(ends.chunks(ROWS)) {
            let (mut states, mut unwritten) = ([0; ROWS], [const { 0..0 }; ROWS]);
            states[..seeds.len()].copy_from_slice(seeds);
            for (range, &end) in unwritten.iter_mut().zip(ends) {
                *range = std::mem::replace(&mut start, end as usize)..end as usize;
            }
            while let Some(longest @ 1..) = unwritten.iter().map(|range| range.len()).max() {
                self.draw(&mut states, &mut places[..longest.min(STEPS)]);
                for (row, range) in unwritten.iter_mut().enumerate() {
                    for (byte, step) in bytes[range.clone()].iter_mut().zip(&places) {
                        *byte = self.characters[usize::from(step[row])];
                    }
                    range.start = range.end.min(range.start + STEPS);
                }
            }
        }
        *out = String::from_utf8(bytes).expect("the characters are ASCII");
    }

    fn draw(&self, states: &mut [u64; ROWS], places: &mut [[u8; ROWS]]) {
        self.vector_unit.run(
            #[inline(always)]
            || {
                let mut held = *states;
                for step in places {
                    for (place, state) in step.iter_mut().zip(&mut held) {
                        *state = xx(*state);
                        *place = self.place(*state);
                    }
                }
                *states = held;
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodes::library::primitives::mix;

    #[test]
    fn a_place_is_the_remainder() {
        for count in 1..=256 {
            let chains = Chains::new(&vec!['a'; count], VectorUnit::new(Default::default())).unwrap();
            let edges = (0..600).flat_map(|n| [n, u64::MAX - n, (1 << 32) - n, mix(n)]);
            for hash in edges {
                assert_eq!(u64::from(chains.place(hash)), hash % count as u64);
            }
        }
    }
}
