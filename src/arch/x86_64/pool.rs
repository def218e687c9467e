//! The constants that code reads from memory. They follow the code, widest first, so that each is aligned.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use rustc_hash::FxHashMap;

use crate::codegen::Assembled;
use crate::sorting;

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

impl Pool {
    pub fn label(&mut self, datum: Datum, code: &mut VecAssembler<X64Relocation>) -> DynamicLabel {
        *self.labels.entry(datum).or_insert_with(|| {
            let label = code.new_dynamic_label();
            self.data.push((datum, label));
            label
        })
    }

    /// Gives `assembled` the code, with the pool after it.
    pub fn append_to(mut self, mut code: VecAssembler<X64Relocation>, assembled: &mut Assembled) -> Result<(), String> {
        sorting::sort_by_key(&mut self.data, |(datum, _)| std::cmp::Reverse(datum.words().len()));
        if let Some((widest, _)) = self.data.first() {
            code.align(8 * widest.words().len(), 0xcc);
        }
        let mut offsets = FxHashMap::default();
        for (datum, label) in self.data {
            code.dynamic_label(label);
            if !self.patches.is_empty() {
                offsets.insert(label, code.offset().0);
            }
            if !assembled.annotations.is_empty() {
                assembled.pool.push((code.offset().0, datum.words().collect()));
            }
            for word in datum.words() {
                code.push_u64(word);
            }
        }
        assembled.bytes = code.finalize().map_err(|error| error.to_string())?;
        for (at, end, label) in self.patches {
            let distance = i32::try_from(offsets[&label] - end).map_err(|error| error.to_string())?;
            assembled.bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
        }
        Ok(())
    }
}
