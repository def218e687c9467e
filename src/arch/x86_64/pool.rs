//! The constants that code reads from memory. They follow the code, widest first, so that each is aligned.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rustc_hash::FxHashMap;

use super::Assembler;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Datum {
    Word(u64),
    Pair(u64, u64),
    /// Four times the word.
    Quad(u64),
    /// The words 0 to 7.
    Counting,
}

impl Datum {
    /// Sixteen times the byte.
    pub fn bytes(byte: u8) -> Self {
        Self::Pair(u64::from_le_bytes([byte; 8]), u64::from_le_bytes([byte; 8]))
    }

    fn words(self) -> impl ExactSizeIterator<Item = u64> {
        let (count, first, step) = match self {
            Self::Word(word) => (1, word, 0),
            Self::Pair(low, high) => (2, low, high.wrapping_sub(low)),
            Self::Quad(word) => (4, word, 0),
            Self::Counting => (8u32, 0, 1),
        };
        (0..count).map(move |index| first.wrapping_add(step.wrapping_mul(index.into())))
    }
}

#[derive(Default)]
pub(super) struct Pool {
    data: Vec<(Datum, DynamicLabel)>,
    labels: FxHashMap<Datum, DynamicLabel>,
    /// For instructions that dynasm did not encode: where a displacement is, where its instruction ends, and its datum.
    pub patches: Vec<(usize, usize, DynamicLabel)>,
}

impl Assembler {
    pub(super) fn datum(&mut self, datum: Datum) -> DynamicLabel {
        *self.pool.labels.entry(datum).or_insert_with(|| {
            let label = self.code.new_dynamic_label();
            self.pool.data.push((datum, label));
            label
        })
    }

    pub(super) fn finish_with_pool(mut self) -> Result<Vec<u8>, String> {
        self.pool.data.sort_by_key(|(datum, _)| std::cmp::Reverse(datum.words().len()));
        if let Some((widest, _)) = self.pool.data.first() {
            self.code.align(8 * widest.words().len(), 0xcc);
        }
        let mut offsets = FxHashMap::default();
        for (datum, label) in self.pool.data {
            self.code.dynamic_label(label);
            offsets.extend((!self.pool.patches.is_empty()).then_some((label, self.code.offset().0)));
            datum.words().for_each(|word| self.code.push_u64(word));
        }
        let mut bytes = self.code.finalize().map_err(|error| error.to_string())?;
        for (at, end, label) in self.pool.patches {
            let distance = i32::try_from(offsets[&label] - end).map_err(|error| error.to_string())?;
            bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
        }
        Ok(bytes)
    }
}
