//! Partitions: labelled intervals of ordinals, which cursors are narrowed to.

mod error;
mod interval;
mod recipe;
mod resolve;
mod spec;

pub use error::PartitionError;
pub use interval::{Partition, PartitionList};

use super::ValueRef;
use crate::diagnostic::Limits;

impl PartitionList {
    /// Resolves a spec against an extent. It fails if the spec is malformed or does not fit.
    ///
    /// ```
    /// let list = dynadat::PartitionList::resolve("25%,*", 200)?;
    /// assert_eq!(list.to_string(), "PartitionList[2]=[0..50),[50..200)");
    /// # Ok::<(), dynadat::PartitionError>(())
    /// ```
    pub fn resolve(spec: &str, extent: u64) -> Result<Self, PartitionError> {
        Self::resolve_within(spec, extent, Limits::default().partitions)
    }

    pub(crate) fn resolve_within(spec: &str, extent: u64, limit: usize) -> Result<Self, PartitionError> {
        resolve::resolve(&spec::parse(spec, limit)?, extent, limit).map(Self)
    }
}

/// The partitions that the value of a cursor's `over` clause stands for.
pub(crate) fn resolve_over(
    value: ValueRef,
    extent: u64,
    open: bool,
    limits: &Limits,
) -> Result<Vec<Partition>, String> {
    let partitions = match (value, value.as_partition(), value.as_partition_list()) {
        (ValueRef::None, ..) => &[],
        (ValueRef::Str(_), ..) if open => return Err("an open cursor takes partitions, not a spec".into()),
        (ValueRef::Str(spec), ..) => {
            let list = PartitionList::resolve_within(spec, extent, limits.partitions);
            return list.map(|list| list.0).map_err(|error| format!("{spec:?} of {extent}: {error}"));
        }
        (_, Some(partition), _) => std::slice::from_ref(partition),
        (_, _, Some(list)) => list,
        _ => return Err("expected a spec, a partition or a partition list after `over`".into()),
    };
    let keeps = |partition: &Partition| open || extent == 0 || partition.base == extent;
    Ok(partitions
        .iter()
        .map(|&partition| if keeps(&partition) { partition } else { partition.rescaled(extent) })
        .collect())
}
