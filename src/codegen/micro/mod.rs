//! Micro-ops: the architecture-neutral operations that a node's expansion is made of, and their simplifier.
//!
//! An expansion computes with [`Int`], [`Float`] and [`Lanes`], whose operators append to a [`Builder`], and
//! describes text as a [`Rope`].

// Expansions are declared beside their bodies on every build, but only native code runs them.
#![cfg_attr(not(feature = "jit"), allow(unused_imports))]

mod builder;
mod divide;
mod handle;
mod interleave;
mod op;
mod range;
mod rope;
mod simplify;
mod table;
mod text;
mod widen;

pub(crate) use builder::{Builder, Dialect};
pub(crate) use handle::{Float, Int, Lanes};
pub(crate) use interleave::{Shape, Vectors};
pub(crate) use op::*;
pub(crate) use rope::{Appender, Piece, Rope};
pub(crate) use table::{Strings, Table};
pub(crate) use text::{Sink, TEXT_OVERRUN};
