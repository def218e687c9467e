//! A partition and a list of them, as values.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::error::{PartitionError, TOO_MANY};
use crate::value::{Extension, Value, ValueRef};

/// A half-open interval of ordinals, with its place among the partitions it was made with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partition {
    /// Its number, in the order the partitions were made.
    pub idx: u64,
    /// How many partitions were made with it.
    pub count: u64,
    /// The first ordinal.
    pub start: u64,
    /// One past the last ordinal.
    pub end: u64,
    /// The extent that it was resolved against.
    pub base: u64,
    /// `start` as a percentage of `base`.
    pub start_pct: f64,
    /// `end` as a percentage of `base`.
    pub end_pct: f64,
}

/// Partitions in visiting order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionList(pub(crate) Vec<Partition>);

/// A length as a whole number of ordinals.
pub(super) fn rounded(length: f64) -> u64 {
    length.round() as u64
}

/// The `parts` intervals of nearly equal size that cover `start..end`.
pub(super) fn even_split(start: u64, end: u64, parts: u64) -> impl Iterator<Item = (u64, u64)> {
    let (size, divisor) = (u128::from(end - start), u128::from(parts));
    let boundary = move |index: u64| start + ((u128::from(index) * size + divisor / 2) / divisor) as u64;
    (0..parts).map(move |index| (boundary(index), boundary(index + 1)))
}

impl Partition {
    /// How many ordinals it holds.
    pub fn size(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// The same share of another extent.
    pub(super) fn rescaled(self, extent: u64) -> Self {
        let ordinal = |percentage: f64| rounded(percentage / 100.0 * extent as f64).min(extent);
        Self { start: ordinal(self.start_pct), end: ordinal(self.end_pct), base: extent, ..self }
    }

    /// Splits it evenly, into at most `limit` parts.
    pub(crate) fn subdivide(&self, parts: u64, limit: usize) -> Result<PartitionList, PartitionError> {
        if parts == 0 || parts > self.size() {
            return Err(PartitionError("the number of parts must be from 1 to the partition's size"));
        }
        if parts > limit as u64 {
            return Err(TOO_MANY);
        }
        let percentage = |ordinal: u64| {
            self.start_pct + (ordinal - self.start) as f64 / self.size() as f64 * (self.end_pct - self.start_pct)
        };
        let part = |((start, end), idx)| Partition {
            idx,
            count: parts,
            start,
            end,
            base: self.base,
            start_pct: percentage(start),
            end_pct: percentage(end),
        };
        Ok(PartitionList(even_split(self.start, self.end, parts).zip(0..).map(part).collect()))
    }

    /// The values of the seven externs that follow a cursor's ordinal.
    pub(crate) fn cursor_fields(&self) -> [Value; 7] {
        [
            (*self).into(),
            self.idx.into(),
            self.count.into(),
            self.start_pct.into(),
            self.end_pct.into(),
            self.start.into(),
            self.end.into(),
        ]
    }
}

impl<'a> ValueRef<'a> {
    /// The partition, if this is one.
    pub fn as_partition(self) -> Option<&'a Partition> {
        if let Self::Ext(extension) = self { extension.downcast_ref() } else { None }
    }

    /// The list, if this is a partition list.
    pub fn as_partition_list(self) -> Option<&'a PartitionList> {
        if let Self::Ext(extension) = self { extension.downcast_ref() } else { None }
    }
}

impl From<Partition> for Value {
    fn from(partition: Partition) -> Self {
        Value::Ext(Arc::new(partition))
    }
}

impl From<PartitionList> for Value {
    fn from(list: PartitionList) -> Self {
        Value::Ext(Arc::new(list))
    }
}

impl Deref for PartitionList {
    type Target = [Partition];

    fn deref(&self) -> &[Partition] {
        &self.0
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { idx, count, start, end, start_pct, end_pct, .. } = self;
        write!(f, "Partition({idx}/{count} [{start}..{end}) [{start_pct:.2}%..{end_pct:.2}%))")
    }
}

impl fmt::Display for PartitionList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PartitionList[{}]=", self.len())?;
        for (index, partition) in self.iter().enumerate() {
            write!(f, "{}[{}..{})", if index == 0 { "" } else { "," }, partition.start, partition.end)?;
        }
        Ok(())
    }
}

impl Extension for Partition {
    #[cfg(feature = "json")]
    fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "idx": self.idx,
            "count": self.count,
            "start_ord": self.start,
            "end_ord": self.end,
            "start_pct": self.start_pct,
            "end_pct": self.end_pct,
            "base_extent": self.base,
            "cardinality": self.size(),
        })
    }
}

impl Extension for PartitionList {
    fn counted_bytes(&self) -> usize {
        crate::value::OPAQUE_SIZE * self.len()
    }

    #[cfg(feature = "json")]
    fn to_json(&self) -> serde_json::Value {
        self.iter().map(Partition::to_json).collect()
    }
}
