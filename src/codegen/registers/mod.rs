//! Register allocation: `uses` finds where each value is still needed, once, and `allocate` follows it.

mod allocate;
mod uses;

pub(super) use allocate::{Action, Allocation, Home, allocate};
