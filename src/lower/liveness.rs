//! Which wires are needed, and dropping the operations that are not.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Function, Initializer, Operation, OperationKind, Wire, Wires};
use crate::nodes::{Purity, Registry};

/// A set of wires, 64 neighbours to an entry: small for a whole function, and for one tile among many.
#[derive(Default)]
pub(super) struct Live(FxHashMap<u32, u64>);

impl Live {
    pub fn contains(&self, wire: &Wire) -> bool {
        self.0.get(&(wire.0 / 64)).is_some_and(|bits| bits >> (wire.0 % 64) & 1 == 1)
    }

    /// Gives whether the wire is new.
    fn insert(&mut self, wire: Wire) -> bool {
        let (bits, bit) = (self.0.entry(wire.0 / 64).or_default(), 1 << (wire.0 % 64));
        std::mem::replace(bits, *bits | bit) & bit == 0
    }

    fn extend<'a>(&mut self, wires: impl IntoIterator<Item = &'a Wire>) {
        wires.into_iter().for_each(|&wire| _ = self.insert(wire));
    }
}

impl FromIterator<Wire> for Live {
    fn from_iter<I: IntoIterator<Item = Wire>>(wires: I) -> Self {
        let mut live = Self::default();
        wires.into_iter().for_each(|wire| _ = live.insert(wire));
        live
    }
}

fn regions_mut(kind: &mut OperationKind) -> impl Iterator<Item = &mut Block> {
    match kind {
        OperationKind::Tile(block) => [Some(block), None],
        OperationKind::If { then, otherwise } => [Some(then), Some(otherwise)],
        OperationKind::For(projection) => [Some(&mut projection.body), None],
        _ => [None, None],
    }
    .into_iter()
    .flatten()
}

/// An operation with no result writes a tile's text.
fn is_live(operation: &Operation, live: &Live) -> bool {
    operation.results.is_empty() || operation.results.iter().any(|result| live.contains(result))
}

/// The wires in `live` and every wire that they, or the text that the block writes, depend on.
pub(super) fn upstream(block: &Block, mut live: Live) -> Live {
    fn mark(block: &Block, live: &mut Live) {
        for operation in block.operations.iter().rev() {
            if is_live(operation, live) {
                operation.regions().for_each(|region| mark(region, live));
                live.extend(&operation.operands);
            }
        }
    }
    mark(block, &mut live);
    live
}

/// The wires that outputs, cursors and traversals need, through initializers too, whose inputs are still wires.
pub(super) fn needed(function: &Function) -> Live {
    let mut feeds = vec![&[][..]; function.types.len()];
    for operation in &function.body.operations {
        operation.results.iter().skip(1).for_each(|result| feeds[result.index()] = &operation.results[..1]);
        feeds[operation.results[0].index()] = &operation.operands;
    }
    let sources = |initializer: &Initializer| [initializer.value, initializer.fallback.map_or(initializer.value, Wire)];
    let sources: Vec<_> = function.initializers.iter().map(sources).collect();
    for (initializer, sources) in function.initializers.iter().zip(&sources) {
        feeds[initializer.input as usize] = sources;
    }
    let mut waiting: Vec<_> = function.outputs.iter().map(|output| output.wire).collect();
    waiting.extend(function.cursors.iter().flat_map(|cursor| [cursor.start, Some(cursor.end), cursor.over]).flatten());
    for traversal in &function.traversals {
        waiting.extend(traversal.reads.iter().map(|(_, wire)| wire).chain(&traversal.cascaded));
    }
    let mut live = Live::default();
    while let Some(wire) = waiting.pop() {
        if live.insert(wire) {
            waiting.extend(feeds[wire.index()]);
        }
    }
    upstream(&function.body, live)
}

/// The wires of a tile's region that come from its own literals alone, and so are computed at build.
pub(super) fn folded(region: &Block, registry: &Registry) -> Live {
    fn visit(block: &Block, registry: &Registry, folded: &mut Live) {
        for operation in &block.operations {
            let is_fixed = match &operation.kind {
                OperationKind::Call { node, .. } => {
                    registry.get(node).is_some_and(|node| node.purity() != Purity::Nondeterministic)
                }
                kind => matches!(kind, OperationKind::Constant(_)),
            };
            if is_fixed && operation.operands.iter().all(|wire| folded.contains(wire)) {
                folded.extend(&operation.results);
            }
            operation.regions().for_each(|region| visit(region, registry, folded));
        }
    }
    let mut folded = Live::default();
    visit(region, registry, &mut folded);
    folded
}

pub(super) fn sweep(block: &mut Block, live: &Live) {
    block.operations.retain(|operation| is_live(operation, live));
    for operation in &mut block.operations {
        regions_mut(&mut operation.kind).for_each(|region| sweep(region, live));
    }
}

/// The wires that a tile's region reads and does not define, in the order that it first reads them, and then
/// the rest of `others`.
pub(super) fn outer_wires(region: &Block, others: &[Wire]) -> Wires {
    fn visit(block: &Block, seen: &mut Live, outer: &mut Wires) {
        for operation in &block.operations {
            outer.extend(operation.operands.iter().copied().filter(|&wire| seen.insert(wire)));
            seen.extend(&operation.results);
            seen.extend(operation.elements());
            if !matches!(operation.kind, OperationKind::Tile(_)) {
                operation.regions().for_each(|region| visit(region, seen, outer));
            }
        }
    }
    let (mut seen, mut outer) = (Live::default(), Wires::new());
    visit(region, &mut seen, &mut outer);
    outer.extend(others.iter().copied().filter(|&wire| seen.insert(wire)));
    outer
}

/// Numbers the wires afresh, leaving out those that nothing mentions.
pub(super) fn renumber(function: &mut Function) {
    fn visit(block: &mut Block, renew: &mut impl FnMut(&mut Wire)) {
        for operation in &mut block.operations {
            operation.operands.iter_mut().for_each(&mut *renew);
            if let OperationKind::For(projection) = &mut operation.kind {
                projection.elements.iter_mut().for_each(&mut *renew);
            }
            regions_mut(&mut operation.kind).for_each(|region| visit(region, renew));
            operation.results.iter_mut().for_each(&mut *renew);
        }
    }
    let old_types = std::mem::take(&mut function.types);
    let mut numbers = vec![None; old_types.len()];
    let mut renew = |wire: &mut Wire| {
        *wire = *numbers[wire.index()].get_or_insert_with(|| {
            function.types.push(old_types[wire.index()]);
            Wire(function.types.len() as u32 - 1)
        });
    };
    function.inputs.iter_mut().for_each(|input| renew(&mut input.wire));
    visit(&mut function.body, &mut renew);
    function.outputs.iter_mut().for_each(|output| renew(&mut output.wire));
    function.initializers.iter_mut().for_each(|initializer| renew(&mut initializer.value));
    for cursor in &mut function.cursors {
        cursor.start.iter_mut().chain([&mut cursor.end]).chain(&mut cursor.over).for_each(&mut renew);
    }
    for traversal in &mut function.traversals {
        traversal.reads.iter_mut().map(|(_, wire)| wire).chain(&mut traversal.cascaded).for_each(&mut renew);
    }
}
