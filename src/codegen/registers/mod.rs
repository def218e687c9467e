//! Register allocation: `uses` finds where each value is still needed, once, and `allocate` follows it.

mod allocate;
mod uses;

pub(crate) use allocate::{Action, allocate};
pub(super) use allocate::{Allocation, Home};
