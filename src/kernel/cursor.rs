//! Resolves and narrows cursors.

use std::fmt;

use super::instance::Instance;
use crate::ir::Cursor;
use crate::plan::{EvalError, EvalErrorKind};
use crate::runtime::InputId;
use crate::value::{Partition, resolve_over};

/// What a program declares of a cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CursorSchema<'a> {
    /// Its name.
    pub name: &'a str,
    /// Whether it has an `over` clause, and so can be narrowed.
    pub has_over: bool,
    /// Whether its constructor is one of the `until_` kind.
    pub open: bool,
}

impl<'a> CursorSchema<'a> {
    pub(super) fn of(cursor: &'a Cursor) -> Self {
        Self { name: &cursor.name, has_over: cursor.over.is_some(), open: cursor.open }
    }
}

fn failed(cursor: &Cursor, why: impl fmt::Display) -> EvalError {
    EvalError::new(EvalErrorKind::Traversal, format_args!("cursor `{}`: {why}", cursor.name))
}

impl Instance {
    fn extent(&mut self, cursor: &Cursor) -> Result<u64, EvalError> {
        let mut bound = |wire| self.pull_wire(wire)?.as_u64().ok_or_else(|| failed(cursor, "its extent is None"));
        let start = cursor.start.map_or(Ok(0), &mut bound)?;
        Ok(bound(cursor.end)?.saturating_sub(start))
    }

    pub(super) fn partitions(&mut self, cursor: &Cursor) -> Result<Vec<Partition>, EvalError> {
        let Some(over) = cursor.over else { return Ok(Vec::new()) };
        let over = self.pull_wire(over)?.to_value();
        let extent = self.extent(cursor)?;
        resolve_over(over.as_ref(), extent, cursor.open, &self.owner.program.options().limits)
            .map_err(|why| failed(cursor, why))
    }

    pub(super) fn narrow(&mut self, cursor: &Cursor, partition: &Partition) -> Result<(), EvalError> {
        if cursor.over.is_none() {
            return Err(EvalError::new(
                EvalErrorKind::Refused,
                format_args!("cursor `{}` has no `over` clause", cursor.name),
            ));
        }
        for (input, value) in (cursor.ordinal + 1..).zip(partition.cursor_fields()) {
            self.write(InputId(input), value.as_ref());
        }
        Ok(())
    }

    /// Narrows an activation's cursor to its one partition, and gives its slice as a start and a length.
    pub(super) fn take_slice(&mut self, cursor: &Cursor) -> Result<(u64, u64), EvalError> {
        if cursor.over.is_none() {
            return Ok((0, self.extent(cursor)?));
        }
        match self.partitions(cursor)?[..] {
            [partition] => self.narrow(cursor, &partition).map(|()| (partition.start, partition.size())),
            ref partitions => {
                Err(failed(cursor, format_args!("expected one partition in a `for` body, found {}", partitions.len())))
            }
        }
    }
}
