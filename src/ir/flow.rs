//! Which wires are computed from which.

use super::{Block, Function, Wire};
use crate::map::Map;

/// For each wire, the wires that are one step from it.
#[derive(Default)]
pub(super) struct Flow(Map<Wire, Vec<Wire>>);

impl Flow {
    /// From each wire to those that are computed from it. What a region reads flows to the results of its tile.
    pub fn downstream(function: &Function) -> Self {
        let mut flow = Self::default();
        flow.add_block(&function.body, &[]);
        flow
    }

    pub fn upstream(function: &Function) -> Self {
        let mut flow = Self::default();
        for (&from, targets) in Self::downstream(function).0.iter() {
            for &to in targets {
                flow.add(to, from);
            }
        }
        flow
    }

    pub fn add(&mut self, from: Wire, to: Wire) {
        self.0.get_or_insert_with(from, Default::default).push(to);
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
    pub fn spread<M: Clone>(&self, starts: impl IntoIterator<Item = (Wire, M)>) -> Map<Wire, M> {
        let mut reached = Map::default();
        for (start, mark) in starts {
            let mut waiting = vec![start];
            while let Some(wire) = waiting.pop() {
                if !reached.contains_key(&wire) {
                    reached.insert(wire, mark.clone());
                    waiting.extend(self.0.get(&wire).into_iter().flatten());
                }
            }
        }
        reached
    }
}
