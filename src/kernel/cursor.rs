//! Resolves and narrows cursors.

use std::fmt;

use super::machine::{Machine, unknown};
use crate::ir::{Cursor, Function, Wire};
use crate::plan::{EvalError, EvalErrorKind, Graph};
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

/// For each initializer, the first cursor whose extent or clause reads it, or else the number of cursors. An
/// activation captures its consts after it narrows its cursors, but for those.
pub(super) fn initializer_stages(function: &Function, graph: &Graph) -> Vec<usize> {
    let mut stages = vec![function.cursors.len(); function.initializers.len()];
    if stages.is_empty() || function.cursors.is_empty() {
        return stages;
    }
    let mut initializer_of = vec![None; graph.inputs as usize];
    (function.initializers.iter().enumerate())
        .for_each(|(index, first)| initializer_of[first.input as usize] = Some(index));
    let mut seen = vec![false; graph.sources.len()];
    for (stage, cursor) in function.cursors.iter().enumerate() {
        let mut pending: Vec<Wire> = [cursor.start, Some(cursor.end), cursor.over].into_iter().flatten().collect();
        while let Some(wire) = pending.pop() {
            let enter = |slot: u32, _| {
                let first_read = !std::mem::replace(&mut seen[slot as usize], true);
                if let (true, Some(&Some(index))) = (first_read, initializer_of.get(slot as usize)) {
                    stages[index] = stage;
                    pending.push(function.initializers[index].value);
                }
                first_read
            };
            graph.walk(graph.slot(wire), enter, |_| {});
        }
    }
    stages
}

impl Machine {
    pub(super) fn find_cursor(&self, name: &str) -> Result<Cursor, EvalError> {
        let found = self.program.function().cursors.iter().find(|cursor| &*cursor.name == name);
        found.cloned().ok_or_else(|| unknown("cursor", name))
    }

    fn extent(&mut self, cursor: &Cursor) -> Result<u64, EvalError> {
        let mut bound = |wire| self.pull_wire(wire)?.as_u64().ok_or_else(|| failed(cursor, "its extent is None"));
        let start = cursor.start.map_or(Ok(0), &mut bound)?;
        Ok(bound(cursor.end)?.saturating_sub(start))
    }

    pub(super) fn partitions(&mut self, cursor: &Cursor) -> Result<Vec<Partition>, EvalError> {
        let Some(over) = cursor.over else { return Ok(Vec::new()) };
        let over = self.pull_wire(over)?.to_value();
        let extent = self.extent(cursor)?;
        resolve_over(over.as_ref(), extent, cursor.open, &self.program.options().limits)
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
            self.write(input, value.as_ref());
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
