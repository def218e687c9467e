//! From micro-ops to executable code. Nothing here knows of nodes, steps or kernels.
//!
//! ```text
//! micro ─▶ registers ─▶ emit ─▶ a back end's templates (arch) ─▶ os
//! ```

#[cfg(feature = "jit")]
mod backend;
#[cfg(feature = "jit")]
mod emit;
pub(crate) mod micro;
#[cfg(feature = "jit")]
pub(crate) mod os;
#[cfg(feature = "jit")]
mod registers;

#[cfg(feature = "disasm")]
pub(crate) use backend::Annotation;
#[cfg(feature = "jit")]
pub(crate) use backend::{
    Assembled, Backend, Fixed, Linkage, Operand, Processor, Reg, Registers, Templates, Trail, Witness,
};
#[cfg(feature = "jit")]
pub(crate) use emit::assemble;
#[cfg(all(feature = "jit", feature = "fuzzing"))]
pub(crate) use registers::{Action, allocate};
