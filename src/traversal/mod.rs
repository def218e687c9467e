//! Comprehensions: sources, predicates and orders.

/// A resolved comprehension, as plain data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comprehension {}
