//! Typed SSA: what a program is once it is lowered, before folding and node set-up.

mod module;

pub(crate) use module::*;
