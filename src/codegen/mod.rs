//! From steps to executable code: translation to micro-ops, register allocation, the back-end interface, executable
//! memory and the failure path.

mod allocate;
mod backend;
mod batch;
mod emit;
#[cfg(target_os = "linux")]
pub(crate) mod fault;
mod functions;
mod guard;
mod memory;
#[cfg(feature = "fuzzing")]
pub(crate) mod tally;
mod translate;
mod uses;

pub(crate) use backend::{Assembled, Backend, Fixed, Layout, Machine, Operand, Reg, Registers, Templates};
pub(crate) use batch::{BatchPlan, CHUNK, Delivery, Feed};
pub(crate) use emit::assemble;
pub(crate) use functions::{Coordinates, Unit};
pub(crate) use memory::{Code, Entry, SpillLine, is_guarded, probe};
