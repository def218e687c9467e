//! Bytecode, version 1. `docs/bytecode.md` has the layout and the compatibility policy.

mod container;
mod reader;
mod writer;

pub(super) use container::MAGIC;
pub(super) use reader::read;
pub(super) use writer::write;

/// The kinds of entry in the table of operations.
const STRUCTURAL: u8 = 0;
const NODE: u8 = 1;

/// The tags of terms.
const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const FLOAT: u8 = 2;
const TEXT: u8 = 3;
const FORM: u8 = 4;
