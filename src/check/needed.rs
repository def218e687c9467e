//! Which terms a program needs, and the faults that only those can have.

use super::checker::Checker;
use super::{InputRole, Program, TermId};
use crate::diagnostic::{Code, Diagnostic, Fault, nearest};
use crate::map::Set;

impl Program<'_> {
    /// For each term, whether it is one of `roots` or upstream of one.
    fn upstream(&self, roots: impl IntoIterator<Item = TermId>) -> Vec<bool> {
        let mut is_upstream = vec![false; self.terms.len()];
        for root in roots {
            is_upstream[root.index()] = true;
        }
        for (index, term) in self.terms.iter().enumerate().rev() {
            if is_upstream[index] {
                for operand in term.operands {
                    is_upstream[operand.index()] = true;
                }
            }
        }
        is_upstream
    }

    /// What a host or a traversal can ask for.
    fn roots(&self) -> Vec<TermId> {
        let mut roots = Vec::with_capacity(self.terms.len() / 2);
        for block in &self.blocks {
            let kept =
                block.inputs.iter().filter(|input| !matches!(input.role, InputRole::ConstSlot | InputRole::Fallback));
            roots.extend(kept.map(|input| input.shown.unwrap_or(input.term)));
            roots.extend(block.outputs.iter().map(|output| output.term));
            roots.extend(
                block.cursors.iter().flat_map(|cursor| [cursor.start, Some(cursor.end), cursor.over]).flatten(),
            );
            roots.extend(block.traversals.iter().flat_map(|(tuples, _)| &tuples.reads));
        }
        roots
    }
}

impl Checker<'_> {
    pub fn mark_needed(&mut self) {
        if !self.options.required_outputs.is_empty() && self.faults.is_empty() {
            self.keep_required_outputs();
        }
        let roots = self.program.roots();
        if self.options.strict {
            self.refuse_unmarked_free_running(&roots);
        }
        let is_needed = self.program.upstream(roots.into_iter().chain(self.unread.iter().copied()));
        for (term, fault) in std::mem::take(&mut self.deferred) {
            if is_needed[term.index()] {
                self.record(fault);
            }
        }
        for (term, is_needed) in self.program.terms.iter_mut().zip(is_needed) {
            term.is_needed = is_needed;
        }
    }

    fn refuse_unmarked_free_running(&mut self, roots: &[TermId]) {
        let is_read = self.program.upstream(roots.iter().copied());
        let is_meant = self.program.upstream(self.marked.iter().copied());
        for (term, node) in std::mem::take(&mut self.free_running) {
            if is_read[term.index()] && !is_meant[term.index()] {
                let message =
                    format!("`{}` gives a new value at every pull, and a strict build must be told", node.text);
                let hint = "bind it with `volatile` to say so, or with `const` to read it once";
                self.record(Fault::new(Code::Strict, node.at, message).hint(hint));
            }
        }
    }

    /// Drops the bindings that the host did not ask for. Inputs stay, but for those of consts that nothing needs.
    fn keep_required_outputs(&mut self) {
        let (root, required) = (&mut self.program.blocks[0], &self.options.required_outputs);
        let shown_inputs = root.inputs.iter().filter(|input| input.shown.is_some()).map(|input| &*input.name);
        let known: Set<&str> = shown_inputs.chain(root.outputs.iter().map(|output| &*output.name)).collect();
        for name in required.iter().filter(|name| !known.contains(name.as_str())) {
            let hint = nearest(name, known.iter().copied()).map(|near| format!("did you mean `{near}`?"));
            let message = format!("expected an output of the program among those required, found `{name}`");
            self.unplaced.push(Diagnostic { hint, ..Diagnostic::new(Code::UnknownName, message) });
        }
        let required: Set<&str> = required.iter().map(String::as_str).collect();
        root.outputs.retain(|output| required.contains(&*output.name));
        self.unread.clear();
    }
}
