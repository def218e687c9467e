//! A draw's *label*, which its key is the hash of. It names the binding and the draw's place in it, and nothing of any
//! other binding: `price/draw.int#0`, or `price/taxed#1/rate/draw.int#0` in the second call of the module `taxed`.
//! In a table it starts with the table's name, and a count is the binding `rows`.

use crate::check::checker::Checker;
use crate::check::scope::{Env, ScopeKind};
use crate::map::Map;
use crate::syntax::ast::Word;

/// How often each statement of a scope has called each name so far.
#[derive(Default)]
pub(in crate::check) struct Places<'a>(Map<(u32, &'a str), u32>);

impl<'a> Checker<'a> {
    /// The scope whose statement a call is written in.
    fn written_in(&self, mut scope: usize) -> usize {
        while let ScopeKind::Formula { outer } = self.scopes[scope].kind {
            scope = outer;
        }
        scope
    }

    /// Counts a call, ahead of its arguments, and gives its place among its statement's calls of that name.
    pub fn next_place(&mut self, name: &'a str, env: Env<'a>) -> u32 {
        let scope = self.written_in(env.scope);
        let scope = &mut self.scopes[scope];
        let count = scope.places.0.get_or_insert_with((scope.statement, name), Default::default);
        *count += 1;
        *count - 1
    }

    /// With `per`, the label starts at the module that the draw is written in, so that all its calls agree.
    pub(super) fn label_of(&mut self, name: Word<'a>, env: Env<'a>, has_per: bool) -> String {
        let mut steps = vec![format!("{}#{}", name.text, self.next_place(name.text, env))];
        let mut scope = env.scope;
        loop {
            let current = &self.scopes[self.written_in(scope)];
            steps.push(current.statement_name().into());
            match current.kind {
                ScopeKind::Module { module, .. } if has_per => steps.push(module.name.text.into()),
                ScopeKind::Module { module, caller, place, .. } => {
                    steps.push(format!("{}#{place}", module.name.text));
                    scope = caller;
                    continue;
                }
                ScopeKind::Row { table, .. } | ScopeKind::Count { table, .. } => {
                    steps.push(self.tables.name(table).into())
                }
                ScopeKind::Root
                | ScopeKind::Body { .. }
                | ScopeKind::Formula { .. }
                | ScopeKind::Rows
                | ScopeKind::Outer => {}
            }
            steps.reverse();
            return steps.join("/");
        }
    }
}
