//! How many rows a table has, or has in one row of its parent.

use super::TableId;
use crate::check::checker::{Checked, Checker, Context};
use crate::check::draw::RowStart;
use crate::check::scope::{Env, ScopeKind};
use crate::check::typed::{Class, Typed};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::Word;
use crate::value::{LogicalType, PortType, Value};

impl<'a> Checker<'a> {
    /// `parent` is the scope of a child's parent, and `at` the place that asks.
    pub(super) fn count_of(&mut self, table: TableId, parent: Option<usize>, at: Offset) -> Checked<Typed<'a>> {
        let around = self.scopes[parent.unwrap_or(self.context.block_scope)].context.clone();
        let key = (around.row, table);
        if let Some(&count) = self.tables.counts.get(&key) {
            return count;
        }
        let name: &str = self.arena.alloc_str(&format!("rows({})", self.tables.name(table)));
        if self.unfinished.contains(&name) {
            return Err(self.circle(Word { text: name, at }));
        }
        self.unfinished.push(name);
        let count = self.within(Context { binding: name.into(), ..around }, |checker| {
            let start = if parent.is_some() { RowStart::Within(checker.context.row) } else { RowStart::Absent };
            let scope = checker.open_scope(ScopeKind::Count { table, parent }, start, Vec::new()).scope;
            checker.context = checker.scopes[scope].context.clone();
            checker.deeper(at, |checker| checker.written_count(table, Env::of(scope)))
        });
        self.unfinished.pop();
        self.tables.counts.insert(key, count);
        count
    }

    fn written_count(&mut self, table: TableId, env: Env<'a>) -> Checked<Typed<'a>> {
        let (written, name) = (self.tables.declared[table.0].written.rows, self.tables.name(table));
        let (value, at) = (self.argument(written, env)?, written.at);
        let port = match (value.class(), value.logical) {
            (_, Some(LogicalType::Decimal { .. })) | (Class::Float | Class::Open, None) => PortType::F64,
            (Class::Unsigned, None) => PortType::U64,
            (Class::Signed, None) => PortType::I64,
            _ => return Err(self.fail(Code::Type, at, format!("expected a number for the rows of `{name}`"))),
        };
        if self.reach(value).volatile || self.reach(value).effect {
            let message = format!(
                "the rows of `{name}` are counted many times, so their count cannot be volatile or have an effect"
            );
            return Err(self.refuse(Code::Misplaced, at, message, "use a draw, such as `draw.int(1, 7)`"));
        }
        let value = self.cast(value, port, at)?;
        let (count, zero) = (self.apply("__row_count", &[value], at)?, self.constant(Value::U64(0), at)?);
        let mut count = self.fallback(count, zero, at)?;
        if self.is_known(count) {
            let known = self.value_of(count, at)?;
            count = self.constant(known, at)?;
        }
        self.program[count.term].is_named = true;
        Ok(count)
    }
}
