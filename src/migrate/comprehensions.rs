//! Version 1 kept predicates and late sources as source text. Version 2 has them compiled, in formulas.

use bumpalo::Bump;

use crate::check::check_written;
use crate::ir::{Block, Function, LoadOptions, Name, Operation, OperationKind, Origin, Output, Unit, Wire, Wires};
use crate::kernel::Constants;
use crate::lower::lower;
use crate::options::Options;
use crate::traversal::{Argument, Comprehension, Predicate, Recipe, Shape, Source};
use crate::value::PortType;

struct Migration {
    constants: Constants,
    /// The number of functions that the unit had.
    first: usize,
    formulas: Vec<Function>,
}

/// The unit is not verified yet, so nothing in it can be relied on.
pub(super) fn compile_source_text(unit: &mut Unit, load: &LoadOptions) {
    let options = Options {
        label: unit.label.clone(),
        registry: load.registry.clone(),
        limits: load.limits,
        ..Options::default()
    };
    let mut migration =
        Migration { constants: Constants::new(options), first: unit.functions.len(), formulas: Vec::new() };
    for Function { types, body, traversals, .. } in &mut unit.functions {
        let typed = |(name, wire): (&Name, &Wire)| Some((name.clone(), *types.get(wire.index())?));
        body.edit_operations(|operation| {
            if let OperationKind::For(projection) = &mut operation.kind {
                let reads: Vec<_> = projection.reads.iter().zip(&operation.operands).filter_map(typed).collect();
                migration.compile(&mut projection.comprehension, &reads);
            }
        });
        for traversal in traversals {
            let reads: Vec<_> = traversal.reads.iter().map(|(name, wire)| (name, wire)).filter_map(typed).collect();
            migration.compile(&mut traversal.comprehension, &reads);
        }
    }
    unit.functions.append(&mut migration.formulas);
}

impl Migration {
    fn compile(&mut self, comprehension: &mut Comprehension, reads: &[(Name, PortType)]) {
        let (sources, predicates) = comprehension.shape.leaves();
        if predicates.is_empty() && !sources.iter().any(|source| matches!(source, Source::Written(_))) {
            return;
        }
        let (arena, options) = (Bump::new(), self.constants.options());
        let mut compiled = comprehension.clone();
        let functions = match check_written(&arena, &mut compiled, reads, options, &self.constants) {
            Ok(formula) => {
                *comprehension = compiled;
                formula.map_or_else(Vec::new, |formula| lower(&formula, options.label.clone(), false).functions)
            }
            Err(refusal) => {
                replace_source_text(&mut comprehension.shape);
                vec![refusing_formula(&refusal.diagnostics()[0].message)]
            }
        };
        let first = (self.first + self.formulas.len()) as u32;
        comprehension.formula = (!functions.is_empty()).then_some(first);
        for (index, mut function) in (first..).zip(functions) {
            function.name = format!("formula{index}").into();
            function.renumber_formulas(|inner| first + inner);
            self.formulas.push(function);
        }
    }
}

/// Text that source would now refuse still opens. Its formula is one call, which is refused when it is built.
fn refusing_formula(why: &str) -> Function {
    let call = Operation {
        kind: OperationKind::Call { node: "__refused".into(), constants: vec![why.into()] },
        operands: Wires::new(),
        results: Wires::from_slice(&[Wire(0)]),
        binding: "for".into(),
        volatile: false,
        strict_values: false,
        position: None,
    };
    let output = Output {
        name: "#0".into(),
        wire: Wire(0),
        logical: None,
        origin: Origin::Binding,
        modifiers: Default::default(),
        statement: 0,
    };
    Function {
        types: vec![PortType::U64],
        body: Block { operations: vec![call] },
        outputs: vec![output],
        ..Function::default()
    }
}

/// Makes each text read the one output of a refusing formula.
fn replace_source_text(shape: &mut Shape) {
    let sources = match shape {
        Shape::Source(source) => std::slice::from_mut(source),
        Shape::Zip(_, sources) => sources,
        Shape::Product(parts) | Shape::Union(parts) => {
            for part in parts {
                replace_source_text(part);
            }
            return;
        }
        Shape::Order(input, _) => return replace_source_text(input),
        Shape::Filter(input, predicate) => {
            *predicate = Predicate::Output(0);
            return replace_source_text(input);
        }
    };
    for source in sources.iter_mut().filter(|source| matches!(source, Source::Written(_))) {
        // Any fixed source keeps the shape legal, and it is never opened.
        *source = Source::Late(Recipe::List, vec![Argument::Value(0u64.into())]);
    }
}
