//! Ways through the operations of a function.

use super::{Block, Function, Operation, OperationKind, Unit, Wire};
use crate::traversal::Comprehension;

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
        let (mut current, mut waiting) = (self.operations.iter(), Vec::new());
        std::iter::from_fn(move || {
            loop {
                let Some(operation) = current.next() else {
                    current = waiting.pop()?;
                    continue;
                };
                for region in operation.regions().rev() {
                    waiting.push(std::mem::replace(&mut current, region.operations.iter()));
                }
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

impl Function {
    pub fn comprehensions(&self) -> impl Iterator<Item = &Comprehension> {
        let projections = self.body.all_operations().filter_map(|operation| match &operation.kind {
            OperationKind::For(projection) => Some(&projection.comprehension),
            _ => None,
        });
        projections.chain(self.traversals.iter().map(|traversal| &traversal.comprehension))
    }

    /// Gives another index to each formula that its tiles name, and to each function that it folds.
    pub fn renumber_formulas(&mut self, mut renumber: impl FnMut(u32) -> u32) {
        self.body.edit_operations(|operation| {
            if let OperationKind::For(projection) = &mut operation.kind {
                projection.comprehension.formula = projection.comprehension.formula.map(&mut renumber);
            }
            if let (Some(function), OperationKind::Call { constants, .. }) =
                (operation.folded_function(), &mut operation.kind)
            {
                constants[0] = u64::from(renumber(function)).into();
            }
        });
    }
}

impl Unit {
    /// For each function, whether it is built as a program of its own, as all but the root and the bodies are.
    pub fn formula_flags(&self) -> Vec<bool> {
        let mut flags = vec![true; self.functions.len()];
        for index in self.functions.iter().flat_map(|function| &function.traversals).map(|each| each.body).chain([0]) {
            flags[index as usize] = false;
        }
        flags
    }

    /// A unit whose root is one of those.
    pub fn of_formula(&self, formula: u32) -> Self {
        let (mut originals, mut functions) = (vec![formula], Vec::new());
        while let Some(&original) = originals.get(functions.len()) {
            let mut function = self.functions[original as usize].clone();
            function.renumber_formulas(|inner| {
                originals.push(inner);
                originals.len() as u32 - 1
            });
            functions.push(function);
        }
        Self {
            label: self.label.clone(),
            strict: self.strict,
            functions,
            entry_points: vec![("main".into(), 0)],
            tables: Vec::new(),
            log: Vec::new(),
        }
    }
}
