//! Micro-ops: the architecture-neutral operations that a node's expansion is made of, and their simplifier.
//!
//! An expansion computes with [`Int`], [`Float`] and [`Lanes`], whose operators append to a [`Builder`], and
//! describes text as a [`Rope`]. Those cannot reach memory, or claim a bound, but through [`LookupTable`] and [`View`]. The builder's own
//! methods can, and only `Expansion` and the native tier are given it.
//!
//! | Files | Their job |
//! |---|---|
//! | `op`, `definition`, `function` | the table of micro-ops, and a function of them |
//! | `print`, `verify`, `check` | for people; what the allocator assumes; checked mode |
//! | `builder`, `simplify`, `bounds`, `divide`, `masks`, `widen` | appending, sharing and rewriting |
//! | `handle`, `branches`, `table`, `rope`, `fuse`, `text`, `logical` | what an expansion computes with |
//! | `view`, `search` | how it reads the bytes of a text |
//! | `split`, `interleave` | a batch's row as stages; a loop's body for several rows at once |

// Expansions are declared beside their bodies on every build, but only native code runs them.
#![cfg_attr(not(feature = "jit"), allow(unused_imports))]

mod bounds;
mod branches;
mod builder;
mod check;
mod definition;
mod divide;
mod function;
mod fuse;
mod handle;
mod interleave;
mod logical;
mod masks;
mod op;
mod print;
mod rope;
mod search;
mod simplify;
#[cfg(feature = "jit")]
pub(crate) mod split;
mod table;
mod text;
mod verify;
mod view;
mod widen;

pub(crate) use builder::{Builder, Dialect, Vectors};
#[cfg(test)]
pub(crate) use definition::{InBatch, Role};
pub(crate) use function::{Id, Instruction, MicroFunction, RegClass, Stub};
pub(crate) use handle::{Float, Int, Lanes};
pub(crate) use interleave::PassShape;
pub(crate) use op::*;
pub(crate) use rope::{Appender, HoleSource, Piece, Rope};
pub(crate) use search::{Needle, key_words};
pub(crate) use table::{BORROWED_OVERRUN, Excerpts, LookupTable, Strings};
pub(crate) use text::{LONGEST_BLOCK_COPY, Sink, TEXT_OVERRUN, USUAL_TEXT};
pub(crate) use view::View;
