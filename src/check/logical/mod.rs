//! Decimals, dates and times. Each operation on one becomes a call on its `i64`, and the result is given its type here.
//!
//! Every other part of the checker sees such a value as one of `Class::Other`, and a node gets its bare integer only through
//! this module. So what is not provided for is refused.

mod arithmetic;
mod calls;
mod common;
mod conversion;
mod literal;
mod text;

use super::checker::{Checked, Checker};
use super::typed::Typed;
use crate::diagnostic::Offset;
use crate::value::{LogicalType, Value};

/// What a wire stands for, as a node's constant says it.
fn type_name(logical: Option<LogicalType>) -> Value {
    logical.map_or("int".into(), |logical| logical.to_string().into())
}

impl<'a> Checker<'a> {
    /// Calls a node on the integers of `values`.
    fn on_stored(&mut self, node: &str, constants: Vec<Value>, values: &[Typed<'a>], at: Offset) -> Checked<Typed<'a>> {
        let stored: Vec<_> = values.iter().map(|value| value.stored()).collect();
        self.apply_with(node, constants, &stored, at)
    }

    fn logical_constant(&mut self, logical: LogicalType, stored: i64, at: Offset) -> Checked<Typed<'a>> {
        Ok(self.constant(Value::I64(stored), at)?.standing_for(Some(logical)))
    }
}
