//! Ways through the operations of a function.

use super::{Block, Operation, OperationKind, Wire};

impl Operation {
    /// The node's name for a call, and otherwise the word that IR text and bytecode know the operation by.
    pub fn name(&self) -> &str {
        match &self.kind {
            OperationKind::Constant(_) => "constant",
            OperationKind::Call { node, .. } => node,
            OperationKind::Choose => "choose",
            OperationKind::Tile(_) => "tile",
            OperationKind::Append(_) => "append",
            OperationKind::Hole(_) => "hole",
            OperationKind::If { .. } => "if",
            OperationKind::For(_) => "for",
        }
    }

    pub fn regions(&self) -> impl DoubleEndedIterator<Item = &Block> {
        let (first, second) = match &self.kind {
            OperationKind::Tile(body) => (Some(body), None),
            OperationKind::For(projection) => (Some(&projection.body), None),
            OperationKind::If { then, otherwise } => (Some(then), Some(otherwise)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The wires that a projection defines for its region.
    pub fn elements(&self) -> &[Wire] {
        if let OperationKind::For(projection) = &self.kind { &projection.elements } else { &[] }
    }
}

impl Block {
    /// Every operation, each before those of its regions.
    pub fn all_operations(&self) -> impl Iterator<Item = &Operation> {
        let mut open = vec![self.operations.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(operation) = open.last_mut()?.next() else {
                    open.pop();
                    continue;
                };
                open.extend(operation.regions().rev().map(|region| region.operations.iter()));
                return Some(operation);
            }
        })
    }

    /// Edits every operation, in no set order.
    pub fn edit_operations(&mut self, mut edit: impl FnMut(&mut Operation)) {
        let mut blocks = vec![self];
        while let Some(block) = blocks.pop() {
            for operation in &mut block.operations {
                edit(operation);
                match &mut operation.kind {
                    OperationKind::Tile(body) => blocks.push(body),
                    OperationKind::For(projection) => blocks.push(&mut projection.body),
                    OperationKind::If { then, otherwise } => blocks.extend([then, otherwise]),
                    _ => {}
                }
            }
        }
    }
}
