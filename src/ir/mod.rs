//! Typed SSA: what a program is once it is lowered, before folding and node set-up.

mod bytecode;
mod json;
mod legality;
mod module;
mod numbering;
mod term;
mod text;
mod verified;
mod verify;
mod walk;

pub(crate) use module::*;
pub use verified::{Form, LoadOptions, Module};
