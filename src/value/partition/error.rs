//! Why a partition cannot be made.

use std::fmt;

/// Why a partition spec is malformed or does not resolve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionError(pub(crate) &'static str);

pub(super) const TOO_MANY: PartitionError = PartitionError("the list would be longer than the limit `partitions`");

impl PartitionError {
    pub(crate) fn is_too_many(&self) -> bool {
        self.0 == TOO_MANY.0
    }
}

impl fmt::Display for PartitionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for PartitionError {}
