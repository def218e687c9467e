//! What the ledger keeps of a wire, of a cost that only a row knows, and of a tile.

use super::prices::CAPACITY;
use crate::diagnostic::Cost;
use crate::ir::{Block, Operation, Wires};
use crate::map::Map;
use crate::nodes::{BOUNDLESS, Bill, Pricing};

/// Whether the build runs a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Folding {
    /// No row does.
    Always,
    /// Either may, so it is charged to both: it lies in a tile, or behind a choice whose condition folds.
    Maybe,
    Never,
}

/// What is known of a wire's size, or of its value if that is an integer.
#[derive(Clone, Copy)]
pub(super) struct SizeRange {
    pub least: f64,
    pub most: f64,
    /// Whether `most` depends on the level.
    pub is_open: bool,
    pub folding: Folding,
}

impl SizeRange {
    pub const UNKNOWN: Self = Self { least: 0.0, most: BOUNDLESS, is_open: false, folding: Folding::Never };
}

/// How often an operation counts.
#[derive(Clone, Copy)]
pub(super) struct Times {
    /// In one row. A projection whose tuples are not at hand counts once, since its tile keeps a tally.
    pub runs: f64,
    /// In the graph, where its tile is unrolled.
    pub copies: f64,
}

impl Times {
    pub const ONCE: Self = Self { runs: 1.0, copies: 1.0 };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EntryKind {
    /// A call, which a meter can hold to an allowance.
    Call,
    /// A tile's text, or the tuples of a late projection, which the tile's script can.
    Text,
    Tuples,
    /// A choice or an output. It costs in proportion to what it reads, which is bounded elsewhere.
    Copy,
}

pub(super) struct LedgerEntry<'a> {
    pub kind: EntryKind,
    pub operation: Option<&'a Operation>,
    pub pricing: Pricing,
    pub operands: Wires,
    /// Those whose values differ in size.
    pub results: Wires,
    pub times: Times,
    pub folding: Folding,
    /// The tile whose work it is a part of.
    pub tile: Option<usize>,
    /// Whether a meter would take it out of native code. Then inputs are shortened first.
    pub is_spared: bool,
    /// Whether a batch holds a chunk of its texts at once.
    pub has_text_columns: bool,
    pub floor: Bill,
    pub ceiling: Bill,
    /// What its meter allows, if it has one.
    pub most: Option<Cost>,
}

impl LedgerEntry<'_> {
    pub fn size(&self) -> f64 {
        self.ceiling.size.min(self.most.map_or(BOUNDLESS, |most| most.bytes))
    }

    pub fn work(&self) -> f64 {
        self.ceiling.work.min(self.most.map_or(f64::MAX, |most| most.work))
    }

    /// The bytes of a kernel for one copy of it.
    pub fn held(&self) -> f64 {
        let results = self.results.len();
        let allowed = self.most.map_or(f64::MAX, |most| CAPACITY * most.bytes * results.max(1) as f64);
        held(self.ceiling, results).min(allowed)
    }
}

pub(super) fn held(bill: Bill, results: usize) -> f64 {
    CAPACITY * bill.size * results as f64 + bill.scratch
}

/// A tile counts as one step, since its script can keep a tally of its own: that depends only on what the tile reads.
pub(super) struct TileAccount<'a> {
    pub operation: &'a Operation,
    pub has_late_tuples: bool,
    /// The work of a script's rendering, but for its entries; and the same for one turn of each of its regions.
    pub fixed_work: f64,
    pub region_work: Map<*const Block, f64>,
    pub floor: f64,
    pub ceiling: f64,
    /// What its tally allows, if it keeps one.
    pub most_work: Option<f64>,
}

impl TileAccount<'_> {
    pub fn work(&self) -> f64 {
        self.ceiling.min(self.most_work.unwrap_or(f64::MAX))
    }
}
