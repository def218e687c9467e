//! What a table reads of the program around it. A table's function has no inputs but its rows, so it computes those
//! bindings for itself.

use crate::check::checker::{Checked, Checker};
use crate::check::draw::RowStart;
use crate::check::scope::{Definition, Env, ScopeKind};
use crate::check::typed::Typed;
use crate::diagnostic::Code;
use crate::syntax::ast::Word;

impl<'a> Checker<'a> {
    /// The value of a name of the program's, unless it has none.
    pub(super) fn outer_value(&mut self, name: Word<'a>) -> Option<Checked<Typed<'a>>> {
        let is_given = self.scopes[0].names.get(name.text)?.given.is_some();
        let value = if is_given { None } else { self.find(name, Env::of(0)) };
        Some(match value {
            Some(Ok(value)) if !self.reach(value).input => self.copy_of(name, value),
            Some(Err(reported)) => Err(reported),
            _ => {
                let message = format!("a table depends only on its rows, and `{}` depends on an input", name.text);
                Err(self.refuse(Code::ReadsCoordinate, name.at, message, "make it a `param`, or bind it in the table"))
            }
        })
    }

    fn copy_of(&mut self, name: Word<'a>, value: Typed<'a>) -> Checked<Typed<'a>> {
        if self.context.block_scope == 0 {
            return Ok(value);
        }
        if let Some(literal) = self.literal(value).cloned() {
            return Ok(Typed { term: self.constant_of(value.port, literal, name.at)?.term, ..value });
        }
        let scope = self.outer_scope(name)?;
        self.checked_value(scope, name)
    }

    /// The current block's copy of the program's bindings and tiles.
    fn outer_scope(&mut self, reader: Word<'a>) -> Checked<usize> {
        let block = self.scopes[self.context.block_scope].context.clone();
        let region = block.region;
        if let Some(scope) = self.still_open(self.tables.outer.get(&region)) {
            return Ok(scope);
        }
        self.spend(1 + self.scopes[0].slots.len() / 4, reader.at)?;
        let opened = self.within(block, |checker| checker.open_scope(ScopeKind::Outer, RowStart::Absent, Vec::new()));
        for slot in self.scopes[0].slots.clone() {
            let is_input = matches!(slot.definition, Definition::Binding(binding) if binding.modifiers.shared);
            if !is_input && !matches!(slot.definition, Definition::Param(..)) {
                self.add_slot(opened.scope, slot.statement, slot.definition);
            }
        }
        self.tables.outer.insert(region, opened);
        Ok(opened.scope)
    }
}
