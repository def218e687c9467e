//! Cursors: their externs, their extents, and seeding at build.

use super::block::numbered;
use super::checker::{Checked, Checker};
use super::scope::Given;
use super::typed::Typed;
use crate::diagnostic::{Code, Fault};
use crate::nodes::Carries;
use crate::syntax::ast::{Argument, Cursor, Expr, ExprKind, Statement, Word};
use crate::traversal::cost_of_partitions;
use crate::value::partition::resolve_over;
use crate::value::{PortType, Value, ValueRef};

/// Each constructor, and how many arguments it needs. All but `range` make open cursors.
const CONSTRUCTORS: [(&str, usize); 6] = [
    ("range", 2),
    ("until_elapsed", 2),
    ("until_passes", 2),
    ("until_count", 2),
    ("until_elapsed_and_passes", 3),
    ("until_elapsed_or_passes", 3),
];

/// The externs of a cursor with `over`, after its ordinal, and what they hold before it is narrowed.
const PARTITION_FIELDS: [(&str, PortType, Value); 7] = [
    ("cursor", PortType::Ext, Value::None),
    ("cursor__idx", PortType::U64, Value::U64(0)),
    ("cursor__partition_count", PortType::U64, Value::U64(1)),
    ("cursor__start_pct", PortType::F64, Value::F64(0.0)),
    ("cursor__end_pct", PortType::F64, Value::F64(100.0)),
    ("cursor__start_ordinal", PortType::U64, Value::U64(0)),
    ("cursor__end_ordinal", PortType::U64, Value::U64(0)),
];

impl<'a> Checker<'a> {
    fn field(&self, cursor: &Cursor<'a>, field: &str) -> Word<'a> {
        Word { text: self.arena.alloc_str(&format!("{}__{field}", cursor.name.text)), at: cursor.name.at }
    }

    pub fn declare_cursor(&mut self, cursor: &Cursor<'a>, statement: u32) {
        let (ordinal, carries) = (self.field(cursor, "ordinal"), Carries::counter(PortType::U64));
        if self.declare_extern(ordinal, carries, Value::U64(0), statement, 0).is_err() || cursor.over.is_none() {
            return;
        }
        let mut seed = self.seed(cursor).into_iter().flatten();
        for (field, port, unset) in PARTITION_FIELDS {
            let default = seed.next().unwrap_or(unset);
            _ = self.declare_extern(self.field(cursor, field), Carries::unknown(port), default, statement, 0);
        }
    }

    /// The fields of the one partition that a literal spec gives of a literal extent.
    fn seed(&mut self, cursor: &Cursor<'a>) -> Option<[Value; 7]> {
        let (&Expr { kind: ExprKind::Text(spec), at, .. }, ExprKind::Call(name, arguments)) =
            (cursor.over?, cursor.constructor.kind)
        else {
            return None;
        };
        let integer = |place: usize| match arguments.get(place)?.value.kind {
            ExprKind::Integer(number) => Some(number),
            _ => None,
        };
        let open = CONSTRUCTORS.iter().position(|&(known, _)| known == name)? > 0;
        let extent = if open { integer(0)? } else { integer(1)?.saturating_sub(integer(0)?) };
        self.spend(0, at).ok()?;
        let partitions = resolve_over(ValueRef::Str(spec), extent, open, &self.options.limits);
        self.pay(cost_of_partitions(partitions.as_ref().map_or(0, Vec::len)), at).ok()?;
        match partitions.map_err(|why| self.fail(Code::Cursor, at, why)).ok()?[..] {
            [only] => Some(only.cursor_fields()),
            _ => None,
        }
    }

    pub fn check_cursors(&mut self, statements: &'a [Statement<'a>]) {
        for (place, statement) in numbered(statements) {
            if let Statement::Cursor(cursor) = statement {
                self.enter_statement(place, cursor.name.text);
                _ = self.cursor(cursor);
            }
        }
    }

    fn cursor(&mut self, cursor: &'a Cursor<'a>) -> Checked<()> {
        let (open, arguments) = self.constructor(cursor.constructor)?;
        let bounds = arguments.iter().map(|argument| self.extent_argument(argument)).collect::<Checked<Vec<_>>>()?;
        let (start, end) = if open { (None, bounds[0]) } else { (Some(bounds[0]), bounds[1]) };
        if let Some(start) = start {
            self.require_zero(start, arguments[0].value)?;
        }
        let over = cursor.over.map(|over| self.over(over)).transpose()?.map(|over| over.term);
        let ordinal = self.scopes[self.context.block_scope].names[self.field(cursor, "ordinal").text].given;
        if let Some(Given::Input(ordinal, _)) = ordinal {
            let (name, start) = (cursor.name.text.into(), start.map(|start| start.term));
            self.block().cursors.push(super::Cursor { name, start, end: end.term, over, ordinal: ordinal.term });
        }
        Ok(())
    }

    /// Ordinals count from 0 whatever the range's start, so no other start means what it says.
    fn require_zero(&mut self, start: Typed<'a>, written: &Expr) -> Checked<()> {
        if self.is_known(start) && self.value_of(start, written.at)? == Value::U64(0) {
            return Ok(());
        }
        let message = "expected 0 as the start of a cursor's range, since its ordinals count from 0";
        Err(self.refuse(Code::Cursor, written.at, message, "write `range(0, COUNT)`, and add the start to the ordinal"))
    }

    /// Only one cursor drives an activation, so a second one's ordinal would stay at 0.
    pub fn refuse_idle_cursor(&mut self, body: &[Statement<'a>]) {
        let names = &self.scopes[self.context.block_scope].names;
        let mut read = body.iter().filter_map(|statement| match statement {
            Statement::Cursor(cursor) if names[self.field(cursor, "ordinal").text].is_read => Some(cursor.name),
            _ => None,
        });
        if let (Some(first), Some(second)) = (read.next(), read.next()) {
            let message = format!(
                "the ordinals of both `{}` and `{}` are read, but only one cursor of a body moves",
                first.text, second.text
            );
            self.refuse(Code::Cursor, second.at, message, "nest the traversals, with a cursor in each");
        }
    }

    /// Whether the cursor is open, and the arguments that count.
    fn constructor(&mut self, constructor: &'a Expr<'a>) -> Checked<(bool, &'a [Argument<'a>])> {
        let at = constructor.at;
        let (name, arguments) = match constructor.kind {
            ExprKind::Call(name, arguments) => (name, arguments),
            _ => {
                return Err(self.fail(
                    Code::Cursor,
                    at,
                    "expected a constructor such as `range(0, 100)`, found no call",
                ));
            }
        };
        let Some(&(_, needed)) = CONSTRUCTORS.iter().find(|&&(known, _)| known == name) else {
            let message = format!("expected `range` or one of the `until_` constructors, found `{name}`");
            let known = CONSTRUCTORS.map(|(known, _)| known);
            return Err(self.report(Fault::new(Code::Cursor, at, message).suggest(name, known)));
        };
        let open = name != "range";
        if arguments.len() < needed || open && arguments.len() > needed + 1 {
            let message = format!("expected {needed} arguments for `{name}`, found {}", arguments.len());
            return Err(self.fail(Code::Cursor, at, message));
        }
        if let Some(label) = arguments.iter().find_map(|argument| argument.label) {
            let message = format!("expected an argument with no label, found `{}:`", label.text);
            return Err(self.fail(Code::Cursor, label.at, message));
        }
        if let Some(surplus) = arguments.get(needed).filter(|_| !open) {
            let message = "expected a start and an end for `range`, found a step too";
            return Err(self.refuse(Code::Cursor, surplus.value.at, message, "remove it, and multiply the ordinal"));
        }
        Ok((open, arguments))
    }

    fn extent_argument(&mut self, argument: &Argument<'a>) -> Checked<Typed<'a>> {
        let value = self.expression(argument.value, self.block_env())?;
        self.adapt(value, PortType::U64, argument.value.at, &|| "a cursor's extent".into())
    }

    fn over(&mut self, over: &'a Expr<'a>) -> Checked<Typed<'a>> {
        match self.expression(over, self.block_env())? {
            value @ Typed { port: PortType::Str | PortType::Ext, .. } => Ok(value),
            value => Err(self.fail(
                Code::Type,
                over.at,
                format!("expected a spec string or partitions after `over`, found {}", value.written_type()),
            )),
        }
    }
}
