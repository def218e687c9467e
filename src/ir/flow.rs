//! Which wires are computed from which.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Block, Function, Wire};

/// For each wire, the wires that are one step from it.
#[derive(Default)]
pub(super) struct Flow(FxHashMap<Wire, Vec<Wire>>);

impl Flow {
    /// From each wire to those that are computed from it. What a region reads flows to the results of its tile.
    pub fn downstream(function: &Function) -> Self {
        let mut flow = Self::default();
        flow.add_block(&function.body, &[]);
        flow
    }

    pub fn upstream(function: &Function) -> Self {
        let mut flow = Self::default();
        for (from, targets) in Self::downstream(function).0 {
            for to in targets {
                flow.add(to, from);
            }
        }
        flow
    }

    pub fn add(&mut self, from: Wire, to: Wire) {
        self.0.entry(from).or_default().push(to);
    }

    fn add_block(&mut self, block: &Block, enclosing: &[Wire]) {
        for operation in &block.operations {
            let results = if operation.results.is_empty() { enclosing } else { &operation.results };
            for &operand in &operation.operands {
                for &result in results.iter().chain(operation.elements()) {
                    self.add(operand, result);
                }
            }
            for region in operation.regions() {
                self.add_block(region, results);
            }
        }
    }

    /// Every wire that the starts lead to, with the mark of the first start that does.
    pub fn spread<M: Clone>(&self, starts: impl IntoIterator<Item = (Wire, M)>) -> FxHashMap<Wire, M> {
        let mut reached = FxHashMap::default();
        for (start, mark) in starts {
            let mut waiting = vec![start];
            while let Some(wire) = waiting.pop() {
                if let Entry::Vacant(place) = reached.entry(wire) {
                    place.insert(mark.clone());
                    waiting.extend(self.0.get(&wire).into_iter().flatten());
                }
            }
        }
        reached
    }
}
