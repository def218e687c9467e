//! Cursors: their externs, their extents, and seeding at build.

use super::block::numbered;
use super::frame::Rank;
use super::lowerer::{Lowered, Lowerer};
use super::operand::Operand;
use super::scope::Given;
use super::warning::Carries;
use crate::diagnostic::{Code, Fault};
use crate::ir::{self, Wire};
use crate::syntax::ast::{Argument, Cursor, Expr, ExprKind, Statement, Word};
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

impl<'a> Lowerer<'a> {
    fn field(&self, cursor: &Cursor<'a>, field: &str) -> Word<'a> {
        Word { text: self.arena.alloc_str(&format!("{}__{field}", cursor.name.text)), at: cursor.name.at }
    }

    pub fn declare_cursor(&mut self, cursor: &Cursor<'a>, statement: u32) {
        let (ordinal, rank) = (self.field(cursor, "ordinal"), Rank::Extern(statement));
        let position = self.position(ordinal.at);
        let input = self.frame().add_input(ordinal.text, PortType::U64, rank, Value::U64(0), position);
        let given = Given::Input(Operand { carries: Carries::Count, ..input }, 0);
        if self.give(self.block_env().scope, ordinal, given).is_err() || cursor.over.is_none() {
            return;
        }
        let mut seed = self.seed(cursor).into_iter().flatten();
        for (field, port, unset) in PARTITION_FIELDS {
            self.declare_input(self.field(cursor, field), port, rank, seed.next().unwrap_or(unset), 0);
        }
    }

    /// The fields of the one partition that a literal spec gives of a literal extent.
    fn seed(&mut self, cursor: &Cursor<'a>) -> Option<[Value; 7]> {
        let (&Expr { kind: ExprKind::Text(spec), at }, ExprKind::Call(name, arguments)) =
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
        let partitions = resolve_over(ValueRef::Str(spec), extent, open, &self.options.limits);
        match partitions.map_err(|why| self.fail(Code::Cursor, at, why)).ok()?[..] {
            [only] => Some(only.cursor_fields()),
            _ => None,
        }
    }

    pub fn lower_cursors(&mut self, statements: &'a [Statement<'a>]) {
        for (place, statement) in numbered(statements) {
            if let Statement::Cursor(cursor) = statement {
                self.enter_statement(place, cursor.name.text);
                _ = self.cursor(cursor);
            }
        }
    }

    fn cursor(&mut self, cursor: &'a Cursor<'a>) -> Lowered<()> {
        let (open, arguments) = self.constructor(cursor.constructor)?;
        let wires = arguments.iter().map(|argument| self.extent_argument(argument)).collect::<Lowered<Vec<_>>>()?;
        let (start, end) = if open { (None, wires[0]) } else { (Some(wires[0]), wires[1]) };
        let over = cursor.over.map(|over| self.over(over)).transpose()?;
        let ordinal = self.read(self.field(cursor, "ordinal"), self.block_env())?.wire.0;
        self.frame().function.cursors.push(ir::Cursor {
            name: cursor.name.text.into(),
            start,
            end,
            open,
            over,
            ordinal,
        });
        Ok(())
    }

    /// Whether the cursor is open, and the arguments that count.
    fn constructor(&mut self, constructor: &'a Expr<'a>) -> Lowered<(bool, &'a [Argument<'a>])> {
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
            self.warn(surplus.value.at, "`range` has no step, so this argument is ignored; remove it".into());
        }
        Ok((open, if open { arguments } else { &arguments[..needed] }))
    }

    fn extent_argument(&mut self, argument: &Argument<'a>) -> Lowered<Wire> {
        let value = self.expression(argument.value, self.block_env())?;
        Ok(self.adapt(value, PortType::U64, argument.value.at, &|| "a cursor's extent".into())?.wire)
    }

    fn over(&mut self, over: &'a Expr<'a>) -> Lowered<Wire> {
        match self.expression(over, self.block_env())? {
            Operand { wire, port: PortType::Str | PortType::Ext, .. } => Ok(wire),
            Operand { port, .. } => Err(self.fail(
                Code::Type,
                over.at,
                format!("expected a spec string or partitions after `over`, found {port}"),
            )),
        }
    }
}
