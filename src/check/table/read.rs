//! Reading another row: `customer[n].id`, `orders.id` of a parent, and `draw.row`.

use super::TableId;
use crate::check::checker::{Checked, Checker, Reported};
use crate::check::draw::Draw;
use crate::check::scope::{Env, ScopeKind};
use crate::check::typed::{Class, Typed};
use crate::diagnostic::{Code, Fault, Offset};
use crate::syntax::ast::{Cell, Expr, ExprKind, Word};
use crate::value::{PortType, Value};

impl<'a> Checker<'a> {
    /// The value of a name that a scope binds. What it reads is checked first, so a long chain does not deepen the stack.
    pub(super) fn checked_value(&mut self, scope: usize, name: Word<'a>) -> Checked<Typed<'a>> {
        if let Some(slot) = self.scopes[scope].slot_read_by(name.text) {
            self.deeper(name.at, |checker| checker.check_some_slots(scope, slot..slot + 1))?;
        }
        match self.scopes[scope].names[name.text].bound {
            Some(bound) => self.bound_value(scope, bound, name),
            None => self.read(name, Env::of(scope)),
        }
    }

    /// A column of a row, for a reader that stands in another.
    pub(super) fn column_of(&mut self, row: usize, column: Word<'a>) -> Checked<Typed<'a>> {
        let ScopeKind::Row { table, .. } = self.scopes[row].kind else { unreachable!("it is a row's scope") };
        let (names, table) = (&self.scopes[row].names, self.tables.name(table));
        if !names.contains_key(column.text) {
            let message = format!("expected a column of `{table}`, found `{}`", column.text);
            let fault = Fault::new(Code::UnknownName, column.at, message).suggest(column.text, names.keys().copied());
            return Err(self.report(fault));
        }
        let value = self.checked_value(row, column)?;
        if self.reach(value).volatile {
            let message = format!("`{table}.{}` is volatile, so another row cannot know what it was", column.text);
            return Err(self.refuse(Code::Misplaced, column.at, message, "compute it from draws and the row"));
        }
        if self.reach(value).effect {
            let message = format!("`{table}.{}` has an effect, which reading it here would repeat", column.text);
            return Err(self.refuse(Code::Misplaced, column.at, message, "log a copy, and read the value itself"));
        }
        Ok(value.bound())
    }

    /// A name that a table's own scope lacks: a column of the nearest ancestor that has it, or else the program's.
    pub fn find_around_table(&mut self, name: Word<'a>, scope: usize) -> Option<Checked<Typed<'a>>> {
        let ancestor = self.enclosing_rows(scope).find(|&(row, ..)| self.scopes[row].names.contains_key(name.text));
        match ancestor {
            Some((row, ..)) => Some(self.column_of(row, name)),
            None => self.outer_value(name),
        }
    }

    /// The table and the column that a dotted name is of.
    pub(super) fn split_path(&self, path: &'a str, at: Offset) -> Option<(TableId, Word<'a>)> {
        (1..path.len()).filter(|&end| path[end..].starts_with("__")).find_map(|end| {
            let (table, text) = (*self.tables.by_name.get(&path[..end])?, &path[end + 2..]);
            // A table's name may itself end in `_`, so the longer one goes first.
            let is_longer = text.starts_with('_') && self.tables.by_name.contains_key(&path[..=end]);
            (!is_longer).then_some((table, Word { text, at }))
        })
    }

    /// `table.column`, of the row that the reader stands in or descends from. Nothing, if that is no table.
    pub fn column_by_path(&mut self, path: Word<'a>, env: Env<'a>) -> Option<Checked<Typed<'a>>> {
        if self.tables.is_empty() || self.is_bound(path.text, self.block_env()) {
            return None;
        }
        let Some((table, column)) = self.split_path(path.text, path.at) else {
            let is_in_table = self.enclosing_rows(env.scope).next().is_some();
            let text = path.text.split("__").next().filter(|_| is_in_table && !self.is_bound(path.text, env))?;
            return self.table_named(Word { text, ..path }).err().map(Err);
        };
        let row = self.enclosing_rows(env.scope).find(|&(_, enclosing, _)| enclosing == table);
        Some(match row {
            Some((row, ..)) if row == env.scope && self.scopes[row].names.contains_key(column.text) => {
                self.read(column, Env::of(row))
            }
            Some((row, ..)) => self.column_of(row, column),
            None => Err(self.column_with_no_row(table, column)),
        })
    }

    fn column_with_no_row(&mut self, table: TableId, column: Word<'a>) -> Reported {
        let (name, Word { text, at }) = (self.tables.name(table), column);
        let fix = match self.tables.parent(table) {
            Some(_) => format!("its parent can read `sum({name}.{text})`, `min` and `max`"),
            None => format!("write `{name}[n].{text}`, with `draw.row({name})` or another number as `n`"),
        };
        self.refuse(Code::Misplaced, at, format!("`{name}.{text}` does not say which row of `{name}`"), fix)
    }

    /// A table whose rows have numbers of their own.
    fn top_table(&mut self, name: Word<'a>) -> Checked<TableId> {
        let table = self.table_named(name)?;
        let Some(parent) = self.tables.parent(table).map(|parent| self.tables.name(parent)) else { return Ok(table) };
        let message = format!("the rows of `{}` are numbered only within each row of `{parent}`", name.text);
        let fix = format!("read it through `{parent}`, or give it a count of its own in place of `in {parent}`");
        Err(self.refuse(Code::Misplaced, name.at, message, fix))
    }

    /// `table[n].column`
    pub fn cell(&mut self, cell: &'a Cell<'a>, env: Env<'a>) -> Checked<Typed<'a>> {
        let (table, at) = (self.top_table(cell.table)?, cell.row.at);
        let index = self.argument(cell.row, env).and_then(|index| self.as_integer(index, at))?;
        let is_sure = self.tables.sure_rows.contains(&(table, index.term));
        let number = if is_sure { index } else { self.checked_row(table, index, at)? };
        let row = self.top_row(table, number)?;
        if self.context.region == self.scopes[self.context.block_scope].context.region {
            self.tables.rows_read.push((table, number));
        }
        let value = self.column_of(row, cell.column)?;
        if is_sure {
            return Ok(value);
        }
        // A column that does not read its row must still fail, or be `None`, where that does.
        let term = self.apply("__in_row", &[value.standing_for(None), number], at)?.term;
        Ok(Typed { term, ..value })
    }

    fn checked_row(&mut self, table: TableId, index: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let port = match (index.class(), index.logical) {
            (Class::Unsigned | Class::Open, None) => PortType::U64,
            (Class::Signed, None) => PortType::I64,
            _ => {
                let message = format!("expected an integer as the number of a row of `{}`", self.tables.name(table));
                return Err(self.refuse(Code::Type, at, message, "convert it with `as u64`"));
            }
        };
        let key = (self.context.region, table, index.term);
        if let Some(ScopeKind::Row { number, .. }) =
            self.still_open(self.tables.rows.get(&key)).map(|row| self.scopes[row].kind)
        {
            return Ok(number);
        }
        let operands = [self.cast(index, port, at)?, self.count_of(table, None, at)?];
        let number = self.apply_with("__row_of", vec![self.tables.name(table).into()], &operands, at)?;
        self.top_row(table, number)?;
        let opened = self.tables.rows[&(key.0, table, number.term)];
        self.tables.rows.insert(key, opened);
        Ok(number)
    }

    /// The table that an argument names.
    pub(super) fn table_argument(&mut self, argument: &'a Expr<'a>) -> Checked<Word<'a>> {
        match argument.kind {
            ExprKind::Name(text) => Ok(Word { text, at: argument.at }),
            _ => Err(self.fail(Code::Arguments, argument.at, "expected the name of a table")),
        }
    }

    /// `draw.row(table)`, and with a `skew` the exponent of Zipf's law.
    pub fn drawn_row(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let Word { text, at } = draw.name;
        let (table, skew) = match draw.arguments {
            [_, _, ..] => self
                .intrinsic_arguments(text, ["table", "skew"], draw.arguments, at)
                .map(|[table, skew]| (table, Some(skew)))?,
            _ => (self.intrinsic_arguments(text, ["table"], draw.arguments, at)?[0], None),
        };
        let table = self.table_argument(table).and_then(|name| self.top_table(name))?;
        let (count, word) = (self.count_of(table, None, at)?, self.word_of(draw)?);
        let last = self.apply_with("__last_row", vec![self.tables.name(table).into()], &[count], at)?;
        let row = match skew {
            None => {
                let first = self.constant(Value::U64(0), at)?;
                self.apply("draw.int", &[word, first, last], at)?
            }
            Some(skew) => {
                let (skew, one) = (self.argument(skew, draw.env)?, self.constant(Value::U64(1), at)?);
                let ranks = self.apply("u64_add", &[last, one], at)?;
                let rank = self.apply("draw.zipf", &[word, ranks, skew], at)?;
                self.apply("u64_sub", &[rank, one], at)?
            }
        };
        // Only these can make it `None`.
        if draw.is_of_row() && skew.is_none_or(|skew| matches!(skew.kind, ExprKind::Integer(_) | ExprKind::Float(_))) {
            self.tables.sure_rows.insert((table, row.term));
        }
        Ok(row)
    }
}
