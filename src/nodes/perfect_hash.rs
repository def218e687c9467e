//! Gives each of some words a place of its own in a table.
//!
//! A place is the high bits of a product. For a few words some multiplier keeps those apart. More words are dealt into
//! buckets by a second product, and each bucket has a word of its own to flip its places by, found for the fullest first.

use crate::codegen::micro::{Int, LookupTable};
use crate::sorting;

/// Each try succeeds more often than not, unless two words are the same.
const MOST_TRIES: u64 = 64;

/// Up to so many words are tried with no buckets.
const MOST_WITHOUT_BUCKETS: usize = 16;

#[derive(Clone, Copy)]
struct Scatter {
    multiplier: u64,
    bits: u32,
}

impl Scatter {
    /// Onto at least `places`, of which there are two or more.
    fn new(seed: u64, places: usize) -> Self {
        Self {
            multiplier: xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes()) | 1,
            bits: places.next_power_of_two().ilog2(),
        }
    }

    fn of(self, word: u64) -> usize {
        (word.wrapping_mul(self.multiplier) >> (64 - self.bits)) as usize
    }

    fn inline(self, word: Int) -> Int {
        (word * self.multiplier) >> u64::from(64 - self.bits)
    }
}

pub(super) struct PerfectHash {
    places: Scatter,
    flips: Option<(Scatter, LookupTable<u64>)>,
    /// The index of the word at each place.
    holders: Vec<Option<usize>>,
}

impl PerfectHash {
    /// There is none if two of the words, of which there are at least two, are the same.
    pub fn of(words: &[u64]) -> Option<Self> {
        let few = (0..MOST_TRIES).filter(|_| words.len() <= MOST_WITHOUT_BUCKETS);
        let direct = few.into_iter().find_map(|seed| Self::direct(words, seed));
        direct.or_else(|| (0..MOST_TRIES).find_map(|seed| Self::by_buckets(words, seed)))
    }

    fn direct(words: &[u64], seed: u64) -> Option<Self> {
        let places = Scatter::new(seed, 4 * words.len());
        let mut holders = vec![None; 1 << places.bits];
        for (index, &word) in words.iter().enumerate() {
            if holders[places.of(word)].replace(index).is_some() {
                return None;
            }
        }
        Some(Self { places, flips: None, holders })
    }

    fn by_buckets(words: &[u64], seed: u64) -> Option<Self> {
        let (places, dealer) = (Scatter::new(seed, 2 * words.len()), Scatter::new(!seed, words.len()));
        let mut buckets = vec![Vec::new(); 1 << dealer.bits];
        for (index, &word) in words.iter().enumerate() {
            buckets[dealer.of(word)].push(index);
        }
        buckets.retain(|bucket| !bucket.is_empty());
        sorting::sort_by_key(&mut buckets, |bucket| std::cmp::Reverse(bucket.len()));

        let (mut holders, mut flips) = (vec![None; 1 << places.bits], vec![0; 1 << dealer.bits]);
        for bucket in buckets {
            let place = |index: usize, flip: usize| places.of(words[index]) ^ flip;
            // An odd stride leaves a crowded part of the table at once.
            let mut candidates = (0..holders.len()).map(|step| step.wrapping_mul(0x9E37_79B1) % holders.len());
            let flip = candidates.find(|&flip| bucket.iter().all(|&index| holders[place(index, flip)].is_none()))?;
            for &index in &bucket {
                if holders[place(index, flip)].replace(index).is_some() {
                    return None;
                }
            }
            flips[dealer.of(words[bucket[0]])] = flip as u64;
        }
        Some(Self { places, flips: Some((dealer, flips.into())), holders })
    }

    /// The place of one of the words, and some place for any other.
    pub fn place<'b>(&self, word: Int<'b>) -> Int<'b> {
        match &self.flips {
            Some((dealer, flips)) => self.places.inline(word) ^ flips.at(dealer.inline(word)),
            None => self.places.inline(word),
        }
    }

    /// What `entry` gives of each word's index, at its place. The places that are left repeat the first word's.
    pub fn table(&self, entry: impl Fn(usize) -> u64) -> LookupTable<u64> {
        self.holders.iter().map(|holder| entry(holder.unwrap_or(0))).collect()
    }
}
