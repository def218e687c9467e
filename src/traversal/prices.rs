//! What opening a comprehension costs. Every engine opens one with this code, so it pays as it goes.

use crate::diagnostic::{Cost, Limits};
use crate::value::Value;

/// To open a comprehension, and each source: at once, or for each tuple that it depends on.
pub(super) const OPENING: Cost = Cost::new(300.0, 64.0);
pub(super) const SOURCE: Cost = Cost::new(400.0, 0.0);

/// To compare one name with another.
pub(super) const NAME: f64 = 6.0;

/// To make a value and keep it in a list; to tell it from others by its text; and for each byte of its size.
pub(super) const VALUE: Cost = Cost::new(60.0, 64.0);
pub(super) const IDENTITY: Cost = Cost::new(400.0, 0.0);
pub(super) const BYTE: Cost = Cost::new(2.0, 1.0);

/// To split off an item of a value, and to read a byte of text as a list.
pub(super) const ITEM: Cost = Cost::new(60.0, 64.0);
pub(super) const REREAD_BYTE: Cost = Cost::new(200.0, 128.0);

/// To find the place of a value in a list that is spread by ratios.
pub(super) const SPREADING: Cost = Cost::new(200.0, 0.0);

/// To make a partition.
pub(super) const PARTITION: Cost = Cost::new(250.0, 200.0);

/// To find an element of a tuple, or to pass one layout on the way to it.
pub(super) const VISIT: f64 = 30.0;

/// To keep a tuple's position, and a clause that was opened for one tuple.
pub(super) const POSITION: Cost = Cost::new(10.0, 16.0);
pub(super) const MEMBER: Cost = Cost::new(100.0, 256.0);

/// To draw one coordinate of a sample, which may have to be drawn eight times; and to invert a distribution at it.
pub(super) const DRAW: Cost = Cost::new(100.0, 16.0);
pub(super) const LOW_DISCREPANCY_DRAW: Cost = Cost::new(1200.0, 32.0);
pub(super) const QUANTILE: Cost = Cost::new(300.0, 64.0);

/// That of resolving a spec to so many, which are not kept.
pub(crate) fn cost_of_partitions(count: usize) -> Cost {
    Cost::of_work(PARTITION.work * count as f64)
}

/// A list is paid for once it is made, so an opening that fails may leave this much unpaid.
pub(crate) fn cost_of_failure(limits: &Limits) -> Cost {
    Cost::of_work((VALUE.work * limits.table_entries as f64).max(PARTITION.work * limits.partitions as f64))
}

pub(super) fn of_values(values: &[Value]) -> Cost {
    VALUE * values.len() as f64 + BYTE * values.iter().map(|value| value.as_ref().size()).sum::<usize>() as f64
}
