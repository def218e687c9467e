//! How much a batch of activations may write, and has written.

/// The most that one call of an [`ActivationBatch`](super::ActivationBatch) may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AtMost {
    /// Rows in all. No more than 65,536 are taken.
    pub rows: u64,
    /// Cycles of each activation. Later ones are left out.
    pub cycles: u64,
}

impl AtMost {
    /// So many rows, with every cycle.
    pub fn rows(rows: u64) -> Self {
        Self { rows, cycles: u64::MAX }
    }
}

/// What one call of an [`ActivationBatch`](super::ActivationBatch) has written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// How many activations, from the first that was asked for. Each is whole.
    pub activations: u64,
    /// Their rows.
    pub rows: u64,
}
