//! `count`, `sum`, `min` and `max` of a row's descendants, and `rows` of a table. Each but a plain count is a *fold*: a
//! call whose function gives one value for each child.

use super::TableId;
use crate::check::TermKind;
use crate::check::checker::{Checked, Checker};
use crate::check::scope::Env;
use crate::check::typed::{Class, Typed};
use crate::diagnostic::{Code, Offset};
use crate::nodes::FOLD_PREFIX;
use crate::syntax::ast::{Argument, ExprKind, Word};
use crate::value::{LogicalType, PortType, Value};

/// One call, such as `sum(lineitem.price)`.
#[derive(Clone, Copy)]
struct Aggregate<'a> {
    function: Word<'a>,
    table: TableId,
    column: Option<Word<'a>>,
}

impl<'a> Checker<'a> {
    /// Whether a call is of one of these functions. In a program with no table, none is.
    pub fn is_aggregate(&self, name: &str, arguments: &[Argument<'a>]) -> bool {
        let ([Argument { label: None, value }], false) = (arguments, self.tables.is_empty()) else { return false };
        let is_table = match value.kind {
            ExprKind::Name(text) => self.tables.by_name.contains_key(text),
            ExprKind::Path(path) => self.split_path(path, value.at).is_some(),
            _ => return false,
        };
        let is_taken = || self.scopes[0].modules.contains_key(name) || self.options.registry.get(name).is_some();
        match name {
            "min" | "max" => matches!(value.kind, ExprKind::Path(_)),
            "rows" | "count" | "sum" => is_table || !is_taken(),
            _ => false,
        }
    }

    pub fn aggregate(&mut self, function: Word<'a>, arguments: &'a [Argument<'a>], env: Env<'a>) -> Checked<Typed<'a>> {
        let argument = arguments[0].value;
        let (table, column) = match argument.kind {
            ExprKind::Path(path) => match self.split_path(path, argument.at) {
                Some((table, column)) => (table, Some(column)),
                None => {
                    (self.table_named(Word { text: path.split("__").next().unwrap_or(path), at: argument.at })?, None)
                }
            },
            _ => (self.table_argument(argument).and_then(|name| self.table_named(name))?, None),
        };
        let (aggregate, name) = (Aggregate { function, table, column }, self.tables.name(table));
        match (function.text, column) {
            ("rows", None) => return self.over_descendants(aggregate, None),
            ("rows", Some(_)) => {
                return Err(self.fail(Code::Arguments, argument.at, "expected a table, found a column"));
            }
            ("sum", None) => {
                let fix = format!("write `sum({name}.COLUMN)`, or `count({name})`");
                return Err(self.refuse(Code::Arguments, argument.at, "expected a column, found a table", fix));
            }
            _ => {}
        }
        let lineage = self.tables.lineage(table);
        let ancestor = self.enclosing_rows(env.scope).find(|&(_, each, _)| each != table && lineage.contains(&each));
        let Some((row, ..)) = ancestor else {
            let message =
                format!("`{}` reads the children of a row, and `{name}` is not `in` this table", function.text);
            return Err(self.refuse(
                Code::Misplaced,
                function.at,
                message,
                format!("`rows({name})` counts all its rows"),
            ));
        };
        self.over_descendants(aggregate, Some(row))
    }

    /// The aggregate over what descends from a row or, with none, over the whole table.
    fn over_descendants(&mut self, aggregate: Aggregate<'a>, row: Option<usize>) -> Checked<Typed<'a>> {
        let Aggregate { function: Word { text, at }, table, column } = aggregate;
        let mut parent: Vec<_> =
            row.into_iter().flat_map(|row| self.enclosing_rows(row)).map(|(.., number)| number).collect();
        parent.reverse();
        let child = self.tables.lineage(table)[parent.len()];
        let count = self.count_of(child, row, at)?;
        if child == table && column.is_none() {
            return Ok(count);
        }
        let (block, value) = self.in_rows_of(child, |checker, row, _| {
            let value = match column.filter(|_| child == table) {
                Some(column) => {
                    checker.column_of(row, column).and_then(|value| checker.folded_value(text, value, column.at))?
                }
                None => checker.deeper(at, |checker| checker.over_descendants(aggregate, Some(row)))?,
            };
            checker.add_plain_output("value", value);
            Ok(value)
        })?;

        let reduction = if matches!(text, "min" | "max") { text } else { "sum" };
        let (logical, most) = match value.logical {
            Some(LogicalType::Decimal { scale, .. }) if reduction == "sum" => {
                (Some(LogicalType::decimal_of(18, scale)), 10u64.pow(18) - 1)
            }
            None if value.port == PortType::U64 => {
                (None, self.greatest(value).saturating_mul(if reduction == "sum" { self.greatest(count) } else { 1 }))
            }
            logical => (logical, u64::MAX),
        };
        let constants = vec![Value::U64(0), reduction.into(), most.into()];
        parent.insert(0, count);
        let total = self.apply_with(&format!("{FOLD_PREFIX}{}", value.port), constants, &parent, at)?;
        let term = &mut self.program[total.term];
        if let TermKind::Call { node, constants } = &mut term.kind {
            term.kind = TermKind::Fold { node, constants: std::mem::take(constants), block };
        }
        term.reach.unknown = true;
        match logical {
            Some(LogicalType::Interval) => self.narrowed(total, LogicalType::Interval, at),
            _ => Ok(total.standing_for(logical)),
        }
    }

    /// A child's value as a fold takes it.
    fn folded_value(&mut self, function: &str, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if function == "count" {
            let is_none = self.apply("is_none", &[value.standing_for(None)], at)?;
            let (is_none, one) = (self.convert(is_none, PortType::U64, at)?, self.constant(Value::U64(1), at)?);
            return self.apply("u64_xor", &[is_none, one], at);
        }
        let is_ordered_only = matches!(value.logical, Some(LogicalType::Date | LogicalType::Timestamp));
        let port = match value.class() {
            _ if function == "sum" && (is_ordered_only || value.port == PortType::Str) => None,
            _ if value.logical.is_some() => return Ok(value),
            Class::Unsigned => Some(PortType::U64),
            Class::Signed => Some(PortType::I64),
            Class::Float => Some(PortType::F64),
            Class::Text => Some(PortType::Str),
            Class::Open | Class::Other => None,
        };
        let Some(port) = port else {
            let found = value.logical.map_or(value.port.to_string(), |logical| logical.to_string());
            let message = format!("expected a column that has a `{function}`, found one of type {found}");
            return Err(self.refuse(
                Code::Type,
                at,
                message,
                "convert it with `as`, in a binding whose name starts with `_`",
            ));
        };
        self.cast(value, port, at)
    }
}
