//! Finds foreign keys: columns that together copy the whole key of a row that the table reads.

use super::TableId;
use crate::check::checker::{Checked, Checker};
use crate::check::scope::Definition;
use crate::check::{TermId, TermKind};
use crate::ir::Reference;
use crate::sorting;
use crate::value::Value;

/// Two terms that are not found to be the same within so many steps are taken to differ.
const MOST_COMPARED: usize = 1000;

impl<'a> Checker<'a> {
    /// `own` is the scope of the table's row.
    pub(super) fn foreign_keys(&mut self, own: usize, columns: &[(&'a str, TermId)]) -> Checked<Vec<Reference>> {
        let mut rows: Vec<_> = self.enclosing_rows(own).skip(1).map(|(row, table, _)| (row, table)).collect();
        for (table, number) in std::mem::take(&mut self.tables.rows_read) {
            if self.program[number.term].region == self.context.region {
                rows.push((self.top_row(table, number)?, table));
            }
        }
        rows.retain(|&(row, _)| row != own);
        sorting::sort_by_key(&mut rows, |&(row, _)| row);
        rows.dedup();
        let mut found = Vec::new();
        for (row, table) in rows {
            for places in self.copies_of_key(row, table, columns)? {
                found.push((places, self.tables.name(table)));
            }
        }
        sorting::sort(&mut found);
        found.dedup();
        let reference = |(places, table): (Vec<usize>, &str)| Reference {
            columns: places.into_iter().map(|place| columns[place].0.into()).collect(),
            table: table.into(),
        };
        Ok(found.into_iter().map(reference).collect())
    }

    /// Each list of places among `columns` that copies the key of a row.
    fn copies_of_key(&mut self, row: usize, table: TableId, columns: &[(&'a str, TermId)]) -> Checked<Vec<Vec<usize>>> {
        let mut copies: Vec<Vec<usize>> = Vec::new();
        for &(_, definition) in self.tables.declared[table.0].definitions {
            if let Definition::Binding(binding) = definition
                && binding.is_key
            {
                self.spend(1 + columns.len() / 16, binding.targets[0].at)?;
                let key = self.checked_value(row, binding.targets[0])?.term;
                copies.push((0..columns.len()).filter(|&place| self.is_copy(columns[place].1, key)).collect());
            }
        }
        Ok(match &copies[..] {
            [] => Vec::new(),
            [of_only_key] => of_only_key.iter().map(|&place| vec![place]).collect(),
            _ => {
                let mut places = Vec::new();
                for of_key in &copies {
                    places.extend(of_key.iter().copied().find(|place| !places.contains(place)));
                }
                Vec::from_iter((places.len() == copies.len()).then_some(places))
            }
        })
    }

    /// Whether a column is the key wherever it is not `None`.
    fn is_copy(&self, mut column: TermId, key: TermId) -> bool {
        let is_none = |term: TermId| matches!(self.program[term].kind, TermKind::Constant(Value::None));
        while !self.is_same_value(column, key) {
            column = match (&self.program[column].kind, self.program[column].operands) {
                (TermKind::Call { node, .. }, &[value, _]) if node.name() == "__in_row" => value,
                (TermKind::Choice, &[_, value, other]) if is_none(other) => value,
                (TermKind::Choice, &[_, other, value]) if is_none(other) => value,
                _ => return false,
            };
        }
        true
    }

    /// Whether two terms are computed alike, as where `t[row % 5]` is written twice.
    fn is_same_value(&self, a: TermId, b: TermId) -> bool {
        let mut waiting = vec![(a, b)];
        for _ in 0..MOST_COMPARED {
            let Some((a, b)) = waiting.pop() else { return true };
            let (first, second) = (&self.program[a], &self.program[b]);
            let is_alike = match (&first.kind, &second.kind) {
                _ if a == b => continue,
                (TermKind::Constant(x), TermKind::Constant(y)) => x == y,
                (TermKind::Call { node, constants }, TermKind::Call { node: other, constants: others }) => {
                    std::ptr::eq(*node, *other) && constants == others
                }
                (TermKind::Choice, TermKind::Choice) => true,
                _ => false,
            };
            if !is_alike
                || first.reach.volatile
                || (first.port, first.operands.len()) != (second.port, second.operands.len())
            {
                return false;
            }
            waiting.extend(first.operands.iter().copied().zip(second.operands.iter().copied()));
        }
        false
    }
}
