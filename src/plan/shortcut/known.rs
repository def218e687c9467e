//! What the shortcuts of one function know of its slots.

use rustc_hash::FxHashMap;

use crate::codegen::micro::Strings;
use crate::runtime::SlotId;

/// How many entries the shortcuts of one function may work through, which keeps its set-up linear.
const MOST_WORK: usize = 1 << 17;

/// A text that is the one of `strings` at `index`, and is `None` where that is.
pub(super) struct Listed {
    pub index: SlotId,
    pub strings: Strings,
}

#[derive(Default)]
pub(in crate::plan) struct Shortcuts {
    pub(super) listings: FxHashMap<SlotId, Listed>,
    work: usize,
}

impl Shortcuts {
    /// Takes on `work` more, if there is room for it.
    pub(super) fn afford(&mut self, work: usize) -> bool {
        let fits = self.work + work <= MOST_WORK;
        if fits {
            self.work += work;
        }
        fits
    }
}
