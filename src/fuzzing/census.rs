//! Counts the nodes, templates and nestings that comparisons reach.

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
}

#[derive(Default)]
struct Counts {
    nodes: FxHashMap<String, u64>,
    pairs: Pairs,
    documents: u64,
    #[cfg(feature = "jit")]
    templates: BTreeMap<Cpu, crate::codegen::tally::Tally>,
}

thread_local! {
    static COUNTS: RefCell<Option<Counts>> = const { RefCell::new(None) };
}

impl Census {
    /// Counts what `run` reaches.
    pub fn of(run: impl FnOnce()) -> Self {
        COUNTS.set(Some(Counts::default()));
        #[cfg(feature = "jit")]
        crate::codegen::tally::replace(Some(Default::default()));
        run();
        let counts = COUNTS.take().unwrap_or_default();
        #[cfg_attr(not(feature = "jit"), allow(unused_mut))]
        let mut templates = BTreeMap::new();
        #[cfg(feature = "jit")]
        {
            crate::codegen::tally::replace(None);
            for (cpu, tally) in counts.templates {
                tally.described().for_each(|(form, count)| *templates.entry((cpu, form)).or_default() += count);
            }
        }
        Self {
            nodes: counts.nodes.into_iter().collect(),
            templates,
            pairs: counts.pairs.described(),
            documents: counts.documents,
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

pub(super) fn count_document() {
    COUNTS.with_borrow_mut(|counts| counts.as_mut().map(|counts| counts.documents += 1));
}

/// Puts the templates that were emitted since the last call down to this level.
#[cfg_attr(not(feature = "jit"), allow(unused_variables))]
pub(super) fn credit(cpu: Cpu) {
    #[cfg(feature = "jit")]
    COUNTS.with_borrow_mut(|counts| {
        counts
            .iter_mut()
            .for_each(|counts| crate::codegen::tally::drain_into(counts.templates.entry(cpu).or_default()));
    });
}
