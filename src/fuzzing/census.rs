//! Counts the nodes, templates, nestings and batches that comparisons reach.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::nesting::Pairs;
use crate::ir::Module;
use crate::options::Cpu;

/// What the comparisons on one thread have reached.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Census {
    /// How often each node, or other operation of the IR, stood in a program that built.
    pub nodes: BTreeMap<String, u64>,
    /// How often each template was emitted at each CPU level: its micro-op, class of register and kinds of operands.
    pub templates: BTreeMap<(Cpu, String), u64>,
    /// Each way in which one construct can lie within another, and whether a workshop's program that ran had it.
    pub pairs: Vec<(String, bool)>,
    /// How many texts of `json` tiles were held to be valid JSON.
    pub documents: u64,
    /// Each kind of batch, and how often one was held to the interpreter's.
    pub batches: Vec<(&'static str, u64)>,
}

/// What one batch turned out to be.
pub(super) struct Batch {
    pub rows: usize,
    /// The rows before the first that failed.
    pub delivered: usize,
    pub columns: usize,
    pub is_masked: bool,
    pub has_none: bool,
    pub is_volatile: bool,
}

type BatchKind = (&'static str, fn(&Batch) -> bool);

const BATCH_KINDS: [BatchKind; 8] = [
    ("of one row", |batch| batch.delivered == 1 && batch.rows == 1),
    ("of over 1,000 rows", |batch| batch.delivered > 1000),
    ("of over 8 columns", |batch| batch.columns > 8 && batch.delivered > 64),
    ("with no masks", |batch| !batch.is_masked && batch.delivered > 64),
    ("with `None` under a mask", |batch| batch.has_none && batch.delivered > 64),
    ("of a volatile program", |batch| batch.is_volatile && batch.delivered > 64),
    ("that fail within 64 rows", |batch| (1..batch.rows.min(64)).contains(&batch.delivered)),
    ("that fail later", |batch| (64..batch.rows).contains(&batch.delivered)),
];

#[derive(Default)]
struct Counts {
    nodes: FxHashMap<String, u64>,
    pairs: Pairs,
    documents: u64,
    batches: [u64; BATCH_KINDS.len()],
    activation_batches: u64,
    #[cfg(feature = "jit")]
    templates: BTreeMap<Cpu, super::tally::Tally>,
}

thread_local! {
    static COUNTS: RefCell<Option<Counts>> = const { RefCell::new(None) };
}

impl Census {
    /// Counts what `run` reaches.
    pub fn of(run: impl FnOnce()) -> Self {
        COUNTS.set(Some(Counts::default()));
        #[cfg(feature = "jit")]
        super::tally::replace(Some(Default::default()));
        run();
        let counts = COUNTS.take().unwrap_or_default();
        #[cfg_attr(not(feature = "jit"), allow(unused_mut))]
        let mut templates = BTreeMap::new();
        #[cfg(feature = "jit")]
        {
            super::tally::replace(None);
            for (cpu, tally) in counts.templates {
                tally.described().for_each(|(form, count)| *templates.entry((cpu, form)).or_default() += count);
            }
        }
        Self {
            nodes: counts.nodes.into_iter().collect(),
            templates,
            pairs: counts.pairs.described(),
            documents: counts.documents,
            batches: BATCH_KINDS
                .iter()
                .map(|&(kind, _)| kind)
                .zip(counts.batches)
                .chain([("of several activations", counts.activation_batches)])
                .collect(),
        }
    }
}

pub(super) fn count_nodes(module: &Module) {
    COUNTS.with_borrow_mut(|counts| {
        let Some(Counts { nodes, .. }) = counts else { return };
        for operation in module.unit().functions.iter().flat_map(|function| function.body.all_operations()) {
            *nodes.entry(operation.name().into()).or_default() += 1;
        }
    });
}

pub(super) fn count_pairs(pairs: &Pairs) {
    COUNTS.with_borrow_mut(|counts| counts.as_mut().map(|counts| counts.pairs.add(pairs)));
}

pub(super) fn count_batch(batch: &Batch) {
    COUNTS.with_borrow_mut(|counts| {
        let Some(Counts { batches, .. }) = counts else { return };
        for (count, (_, is_of_kind)) in batches.iter_mut().zip(BATCH_KINDS) {
            *count += u64::from(is_of_kind(batch));
        }
    });
}

pub(super) fn count_activations(taken: u64) {
    COUNTS.with_borrow_mut(|counts| counts.as_mut().map(|counts| counts.activation_batches += u64::from(taken > 1)));
}

pub(super) fn count_document() {
    COUNTS.with_borrow_mut(|counts| counts.as_mut().map(|counts| counts.documents += 1));
}

/// Puts the templates that were emitted since the last call down to this level.
#[cfg_attr(not(feature = "jit"), allow(unused_variables))]
pub(super) fn credit(cpu: Cpu) {
    #[cfg(feature = "jit")]
    COUNTS.with_borrow_mut(|counts| {
        counts.iter_mut().for_each(|counts| super::tally::drain_into(counts.templates.entry(cpu).or_default()));
    });
}
