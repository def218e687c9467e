//! The scope of one row of a table.

use super::{Opened, TableId};
use crate::check::checker::{Checked, Checker, Context};
use crate::check::draw::RowStart;
use crate::check::scope::{Given, Scope, ScopeKind};
use crate::check::typed::Typed;
use crate::check::{BlockId, InputRole};
use crate::nodes::Carries;
use crate::syntax::ast::Word;
use crate::value::Value;

impl<'a> Checker<'a> {
    /// Adds a scope whose terms go where terms now do.
    pub(super) fn open_scope(&mut self, kind: ScopeKind<'a>, start: RowStart, parts: Vec<Typed<'a>>) -> Opened {
        let Context { block_scope, region, ref binding, .. } = self.context;
        let (binding, strict_values) = (binding.clone(), self.scopes[0].context.strict_values);
        let row = self.add_row(region, start, parts);
        let context = Context { block_scope, region, row, binding, strict_values, ..Context::default() };
        self.scopes.push(Scope::new(kind, self.scopes[block_scope].block, context, 0));
        Opened { scope: self.scopes.len() - 1, row }
    }

    pub(super) fn still_open(&self, opened: Option<&Opened>) -> Option<usize> {
        let &Opened { scope, row } = opened?;
        self.scopes.get(scope).is_some_and(|scope| scope.context.row == row).then_some(scope)
    }

    /// The scope of a top table's row, given a number that is one of its rows.
    pub(super) fn top_row(&mut self, table: TableId, number: Typed<'a>) -> Checked<usize> {
        let key = (self.context.region, table, number.term);
        match self.still_open(self.tables.rows.get(&key)) {
            Some(scope) => Ok(scope),
            None => {
                let opened = self.open_row(table, number, None)?;
                self.tables.rows.insert(key, opened);
                Ok(opened.scope)
            }
        }
    }

    fn open_row(&mut self, table: TableId, number: Typed<'a>, parent: Option<usize>) -> Checked<Opened> {
        let declared = self.tables.declared[table.0];
        let at = declared.written.name.at;
        self.spend(1 + declared.definitions.len() / 4, at)?;
        self.program[number.term].is_named = true;
        let start = parent.map_or(RowStart::Empty, |parent| RowStart::Within(self.scopes[parent].context.row));
        let opened = self.open_scope(ScopeKind::Row { table, number, parent }, start, vec![number]);
        self.give(opened.scope, Word { text: "row", at }, Given::Parameter(number))?;
        for &(statement, definition) in declared.definitions {
            self.add_slot(opened.scope, statement, definition);
        }
        Ok(opened)
    }

    /// Runs a step in a new block whose coordinates are a row of `table` and its ancestors. The step is given the scope of
    /// that row, and the count of each generation.
    pub(super) fn in_rows_of<T>(
        &mut self,
        table: TableId,
        step: impl FnOnce(&mut Self, usize, &[Typed<'a>]) -> Checked<T>,
    ) -> Checked<(BlockId, T)> {
        let (outer_context, first_scope) = (self.context.clone(), self.scopes.len());
        self.open_block(ScopeKind::Rows, &[]);
        let block = self.scopes[first_scope].block;
        let outcome = self.open_lineage(table).and_then(|(row, counts)| step(self, row, &counts));
        self.scopes.truncate(first_scope);
        self.context = outer_context;
        Ok((block, outcome?))
    }

    fn open_lineage(&mut self, table: TableId) -> Checked<(usize, Vec<Typed<'a>>)> {
        let (mut parent, mut counts) = (None, Vec::new());
        for table in self.tables.lineage(table) {
            let name = self.tables.declared[table.0].written.name;
            self.context.binding = name.text.into();
            let coordinate = self.add_input(name, Carries::coordinate(), InputRole::Coordinate, 0, Value::U64(0));
            self.block().inputs.last_mut().expect("it was just added").shown = None;
            let count = self.count_of(table, parent, name.at)?;
            // A bound takes checks and digits out of all that reads the row. It is never so tight that a program would be
            // refused at a small scale, as for dividing by a `row` that is always 0.
            let last = self.greatest(count).saturating_sub(1).max(99);
            let number = self.apply_with("__row_up_to", vec![last.into()], &[coordinate], name.at)?;
            counts.push(count);
            parent = Some(match parent {
                Some(_) => self.open_row(table, number, parent)?.scope,
                None => {
                    self.tables.sure_rows.insert((table, number.term));
                    self.top_row(table, number)?
                }
            });
        }
        Ok((parent.expect("a lineage has its table"), counts))
    }

    /// The rows that a scope stands in, the nearest first: each one's scope, table and number.
    pub(super) fn enclosing_rows(&self, scope: usize) -> impl Iterator<Item = (usize, TableId, Typed<'a>)> {
        let nearest = match self.scopes[scope].kind {
            ScopeKind::Count { parent, .. } => parent,
            _ => Some(scope),
        };
        let row = |scope: Option<usize>| match self.scopes[scope?].kind {
            ScopeKind::Row { table, number, parent } => Some((scope?, table, number, parent)),
            _ => None,
        };
        std::iter::successors(row(nearest), move |&(.., parent)| row(parent))
            .map(|(scope, table, number, _)| (scope, table, number))
    }
}
