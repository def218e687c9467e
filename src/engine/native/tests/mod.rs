//! Tests that need a node of the crate's own kind, with an expansion.

mod bounds;
mod views;
