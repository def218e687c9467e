//! Text to syntax trees: statements, expressions, tiles and comprehensions.

pub(crate) mod comprehension;
