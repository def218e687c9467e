//! Terms to operations.

use super::Lowering;
use crate::check::{self, Piece, RegionId, Term, TermId, TermKind};
use crate::diagnostic::Position;
use crate::ir::{Block, Operation, OperationKind, Projection, Wire, Wires};
use crate::value::PortType;

impl<'a> Lowering<'_, 'a> {
    /// Gives a term the next wire of its function, whose wires have `types`.
    pub fn define(&mut self, term: TermId, types: &mut Vec<PortType>) -> Wire {
        self.wires[term.index()] = Wire(types.len() as u32);
        types.push(self.program[term].port);
        self.wire(term)
    }

    pub fn region(&mut self, region: RegionId, types: &mut Vec<PortType>) -> Block {
        let (program, terms) = (self.program, std::mem::take(&mut self.regions[region.index()]));
        let mut operations = Vec::with_capacity(terms.len());
        types.reserve(terms.len());
        for id in terms {
            let term = &program[id];
            let (kind, operands) = match &term.kind {
                TermKind::Input | TermKind::Element | TermKind::Result => continue,
                TermKind::Constant(value) => (OperationKind::Constant(value.clone()), term.operands),
                TermKind::Choice => (OperationKind::Choose, term.operands),
                TermKind::Call { node, constants } => {
                    let node = self.node_names.get_or_insert_with(*node, || node.name().into()).clone();
                    (OperationKind::Call { node, constants: constants.clone() }, term.operands)
                }
                TermKind::Fold { node, constants, block } => {
                    let mut constants = constants.clone();
                    constants[0] =
                        u64::from(self.function(*block, format!("fold{}", self.functions.len()).into())).into();
                    (OperationKind::Call { node: node.name().into(), constants }, term.operands)
                }
                // Its region reads what it needs when rendering gets there.
                TermKind::Tile(pieces) => {
                    (OperationKind::Tile(self.pieces(pieces, Block::default(), term, types)), &[][..])
                }
            };
            let mut operation = self.operation(kind, operands, term, term.position);
            operation.volatile = term.volatile;
            operation.results.push(self.define(id, types));
            for (result, _) in program.further_results(id) {
                operation.results.push(self.define(result, types));
            }
            operations.push(operation);
        }
        Block { operations }
    }

    /// An operation with no results yet, which is `owner` or part of it.
    #[inline(always)]
    fn operation(
        &self,
        kind: OperationKind,
        operands: &[TermId],
        owner: &Term,
        position: Option<Position>,
    ) -> Operation {
        let mut wires = Wires::new();
        for &operand in operands {
            wires.push(self.wire(operand));
        }
        Operation {
            kind,
            operands: wires,
            results: Wires::new(),
            binding: owner.binding.clone(),
            volatile: false,
            strict_values: owner.strict_values,
            position,
        }
    }

    /// Adds the pieces of `tile` to a block.
    fn pieces(&mut self, pieces: &[Piece<'a>], mut block: Block, tile: &Term, types: &mut Vec<PortType>) -> Block {
        block.operations.reserve(pieces.len());
        for piece in pieces {
            let operation = match piece {
                Piece::Text(text) => match block.operations.last_mut() {
                    Some(Operation { kind: OperationKind::Append(before), .. }) => {
                        before.push_str(text);
                        continue;
                    }
                    _ => self.operation(OperationKind::Append((*text).into()), &[], tile, tile.position),
                },
                Piece::Hole { value, style, position } => {
                    self.operation(OperationKind::Hole(*style), &[*value], tile, *position)
                }
                Piece::If { condition, then, otherwise } => {
                    let [then, otherwise] =
                        [then, otherwise].map(|arm| self.pieces(arm, Block::default(), tile, types));
                    self.operation(OperationKind::If { then, otherwise }, &[*condition], tile, tile.position)
                }
                Piece::For(projection) => {
                    let kind = OperationKind::For(self.projection(projection, tile, types));
                    self.operation(kind, &projection.tuples.reads, tile, projection.tuples.position)
                }
            };
            block.operations.push(operation);
        }
        block
    }

    fn projection(
        &mut self,
        projection: &check::Projection<'a>,
        tile: &Term,
        types: &mut Vec<PortType>,
    ) -> Box<Projection> {
        let comprehension = self.comprehension(&projection.tuples);
        let elements = projection.elements.iter().map(|&element| self.define(element, types)).collect();
        let steps = self.region(projection.region, types);
        let body = self.pieces(&projection.body, steps, tile, types);
        let (reads, separator) = (comprehension.reads.clone(), projection.separator.into());
        Box::new(Projection { comprehension, reads, separator, elements, body })
    }
}
