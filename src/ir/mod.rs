//! Typed SSA: what a program is once it is lowered, before folding and node set-up.

mod adjust;
mod assembler;
mod bytecode;
mod coding;
mod drawing;
mod edit;
mod flow;
mod handing;
mod json;
mod legality;
mod module;
mod numbering;
mod outline;
mod reach;
mod table;
mod term;
mod text;
mod verified;
mod verify;
mod walk;

pub use assembler::{Assembler, WireId};
pub(crate) use coding::Coded;
pub(crate) use handing::Handed;
pub use module::Origin;
pub(crate) use module::*;
pub use outline::{Declaration, Needs, Outline};
pub(crate) use reach::{Secrets, check_grants};
pub(crate) use table::{HAS_TABLES, MOST_GENERATIONS, unfit_table_name};
pub use verified::{Form, LoadOptions, Module};

/// The version of bytecode and of IR text that is written. `migrate` brings each earlier one up to it.
const VERSION: u32 = 2;
