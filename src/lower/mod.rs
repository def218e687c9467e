//! A checked program to IR. Nothing here can fail: the checker has refused what is wrong, and counted what is too large.
//!
//! Each block becomes a function, and each term that the program needs becomes an operation of its region. An operation
//! runs only when something needs its result, so their order says nothing more than what reads what.

mod interface;
mod region;

use crate::check::{BlockId, Program, Table, TermId, Tuples};
use crate::ir::{Function, Name, TableDefinition, Traversal, Unit, Wire};
use crate::map::Map;
use crate::nodes::Node;
use crate::traversal::Comprehension;

pub(crate) fn lower(program: &Program, label: Name, strict: bool) -> Unit {
    let mut regions = vec![Vec::new(); program.region_count];
    regions[program.block(program.root).region.index()].reserve(program.terms.len());
    for (index, term) in program.terms.iter().enumerate().filter(|(_, term)| term.is_needed) {
        regions[term.region.index()].push(TermId(index as u32));
    }
    let mut lowering = Lowering {
        program,
        regions,
        wires: vec![Wire(0); program.terms.len()],
        // Most programs are one function, and keep this list for as long as they live.
        functions: Vec::with_capacity(1),
        bodies: 0,
        node_names: Map::default(),
    };
    lowering.function(program.root, "main".into());
    let mut tables = Vec::new();
    for Table { definition, block } in &program.tables {
        tables.push(TableDefinition {
            function: lowering.function(*block, definition.name.clone()),
            ..definition.clone()
        });
    }
    Unit {
        tables,
        label,
        strict,
        functions: lowering.functions,
        entry_points: vec![("main".into(), 0)],
        log: program.log.clone(),
    }
}

struct Lowering<'p, 'a> {
    program: &'p Program<'a>,
    /// The needed terms of each region, in order.
    regions: Vec<Vec<TermId>>,
    /// For each term that has been lowered, its wire in its own function.
    wires: Vec<Wire>,
    functions: Vec<Function>,
    bodies: usize,
    node_names: Map<*const Node, Name>,
}

impl Lowering<'_, '_> {
    /// Lowers a block and those that it opens, and gives the index of its function.
    pub fn function(&mut self, id: BlockId, name: Name) -> u32 {
        let (index, block) = (self.functions.len(), self.program.block(id));
        self.functions.push(Function::default());
        let mut function = Function { name, ..Function::default() };
        let inputs = self.ordered_inputs(block);
        self.add_inputs(&inputs, &mut function);
        function.body = self.region(block.region, &mut function.types);
        self.add_interface(block, &inputs, &mut function);
        for (tuples, body) in &block.traversals {
            function.traversals.push(self.traversal(tuples, *body));
        }
        self.functions[index] = function;
        index as u32
    }

    fn traversal(&mut self, tuples: &Tuples, body: BlockId) -> Traversal {
        let comprehension = self.comprehension(tuples);
        let reads = comprehension.reads.iter().cloned().zip(tuples.reads.iter().map(|&read| self.wire(read))).collect();
        let cascaded = self.cascaded_into(body);
        self.bodies += 1;
        let body = self.function(body, format!("body{}", self.bodies).into());
        Traversal { comprehension, reads, body, cascaded, position: tuples.position }
    }

    fn comprehension(&mut self, tuples: &Tuples) -> Comprehension {
        let formula =
            tuples.formula.map(|block| self.function(block, format!("formula{}", self.functions.len()).into()));
        Comprehension { formula, ..tuples.comprehension.clone() }
    }

    fn wire(&self, term: TermId) -> Wire {
        self.wires[term.index()]
    }
}
