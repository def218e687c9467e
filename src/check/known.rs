//! Values that are known at build: a node's constants, a `param`, a fixed source, a condition.
//!
//! The checker computes nothing itself. It hands the term's cone to the evaluator as a program of its own, so such a
//! value is the one that any engine would give.

use super::checker::{Checked, Checker};
use super::typed::Typed;
use super::{Block, Output, OutputKind, Piece, Program, RegionId, Term, TermId, TermKind};
use crate::diagnostic::{Diagnostic, Fault, Offset};
use crate::map::Map;
use crate::sorting;
use crate::value::Value;

impl<'a> Checker<'a> {
    pub fn is_known(&self, value: Typed) -> bool {
        !self.reach(value).unknown
    }

    /// The value of a literal, or of a name for one.
    #[inline(never)]
    pub fn literal(&self, value: Typed) -> Option<&Value> {
        if let TermKind::Constant(literal) = &self.program[value.term].kind { Some(literal) } else { None }
    }

    /// The value of a known expression, or the fault of computing it.
    pub fn computed(&mut self, value: Typed, at: Offset) -> Result<Value, Fault> {
        if let Some(literal) = self.literal(value) {
            return Ok(literal.clone());
        }
        // Each name upstream is computed by itself and kept, so that no chain of bindings is walked twice.
        for (term, _) in self.cone(value.term) {
            if term == value.term || self.program[term].is_named {
                self.compute(term);
            }
        }
        let fault = |Diagnostic { code, message, hint, .. }| Fault { code, at, message, hint };
        self.values[&value.term].clone().map_err(fault)
    }

    /// As `computed`, with the fault reported.
    pub fn value_of(&mut self, value: Typed, at: Offset) -> Checked<Value> {
        self.computed(value, at).map_err(|fault| self.report(fault))
    }

    /// `root` and what it reads, as far back as what is already computed; and for each, whether it must be run.
    fn cone(&self, root: TermId) -> Vec<(TermId, bool)> {
        let (mut cone, mut waiting) = (Map::default(), vec![(root, false)]);
        while let Some((term, for_another_result)) = waiting.pop() {
            let must_run = for_another_result || !self.values.contains_key(&term);
            let is_run = cone.get_or_insert_with(term, || false);
            if must_run && !std::mem::replace(is_run, true) {
                let Term { kind, operands, .. } = &self.program[term];
                waiting.extend(operands.iter().map(|&operand| (operand, matches!(kind, TermKind::Result))));
            }
        }
        let mut cone = Vec::from_iter(cone.iter().map(|(&term, &must_run)| (term, must_run)));
        sorting::sort(&mut cone);
        cone
    }

    fn compute(&mut self, root: TermId) {
        if self.values.contains_key(&root) {
            return;
        }
        let value = match (&self.program[root].kind, self.program[root].operands) {
            (TermKind::Constant(literal), _) => Ok(literal.clone()),
            // An input is known only if it is cascaded from a name that is.
            (TermKind::Input, [outer]) => self.values[outer].clone(),
            _ => self.extract(root).and_then(|program| self.evaluator.evaluate(&program)),
        };
        self.values.insert(root, value);
    }

    /// A program whose one output is `root`.
    fn extract(&self, root: TermId) -> Result<Program<'a>, Diagnostic> {
        let (mut terms, mut copies) = (Vec::new(), Map::default());
        for (id, must_run) in self.cone(root) {
            let original = &self.program[id];
            let mut term = Term { region: RegionId(0), is_needed: true, position: None, ..original.clone() };
            let mut copy_id = TermId(terms.len() as u32);
            match (self.values.get(&id).filter(|_| !must_run), &mut term.kind) {
                (Some(value), _) => (term.kind, term.operands) = (TermKind::Constant(value.clone()?), &[]),
                (None, TermKind::Result) => continue,
                (None, TermKind::Tile(pieces)) => renumber(pieces, &copies),
                _ => {}
            }
            term.operands = self.arena.alloc_slice_fill_iter(term.operands.iter().map(|operand| copies[operand]));
            let is_call = matches!(term.kind, TermKind::Call { .. });
            terms.push(term);
            copies.insert(id, copy_id);
            for (result, term) in self.program.further_results(id).filter(|_| is_call) {
                copy_id.0 += 1;
                terms.push(Term { operands: &[], ..term.clone() });
                copies.insert(result, copy_id);
            }
        }
        let name = self.program[root].binding.clone();
        let output = Output {
            name,
            term: copies[&root],
            logical: None,
            kind: OutputKind::Binding,
            modifiers: Default::default(),
            statement: 0,
        };
        let block = Block { outputs: vec![output], ..Block::default() };
        Ok(Program { terms, blocks: vec![block], region_count: 1, ..Program::default() })
    }
}

impl<'a> Program<'a> {
    /// The results of a call after its first.
    pub fn further_results(&self, call: TermId) -> impl Iterator<Item = (TermId, &Term<'a>)> {
        let following = (call.0 + 1..).map(TermId).zip(&self.terms[call.index() + 1..]);
        following.take_while(|(_, term)| matches!(term.kind, TermKind::Result))
    }
}

/// A tile with a projection is never known, so there is none here.
fn renumber(pieces: &mut [Piece], copies: &Map<TermId, TermId>) {
    for piece in pieces {
        match piece {
            Piece::Hole { value, .. } => *value = copies[value],
            Piece::If { condition, then, otherwise } => {
                *condition = copies[condition];
                renumber(then, copies);
                renumber(otherwise, copies);
            }
            Piece::Text(_) | Piece::For(_) => {}
        }
    }
}
