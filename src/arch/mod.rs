//! A dynasm template for each micro-op, on each architecture. The two folders mirror each other, and both build on
//! any host: only running their bytes depends on the machine.
//!
//! In each, `encoder` holds the registers and the buffer, `operations` picks a micro-op's template, and `backend` tells
//! the register allocator which registers it has and which constants need none. A template may find its result in the
//! same register as any operand, and may overwrite only that and the scratch registers.

#![allow(clippy::useless_conversion, reason = "dynasm converts each register number")]

#[cfg(feature = "jit")]
mod aarch64;
mod cpu;
#[cfg(feature = "jit")]
mod recipes;
#[cfg(all(test, feature = "disasm", target_os = "linux"))]
mod tests;
mod vector_unit;
#[cfg(feature = "jit")]
mod x86_64;

#[cfg(feature = "jit")]
pub(crate) use aarch64::Aarch64;
pub use cpu::Cpu;
pub(crate) use vector_unit::VectorUnit;
#[cfg(feature = "jit")]
pub(crate) use x86_64::X86_64;

/// The back end of this machine, if it has one, using no instructions newer than `cap`.
#[cfg(feature = "jit")]
pub(crate) fn host(cap: Cpu) -> Option<&'static dyn crate::codegen::Backend> {
    match crate::codegen::os::IS_LISTED_SYSTEM && cfg!(all(target_endian = "little", target_pointer_width = "64")) {
        true if cfg!(target_arch = "x86_64") => Some(X86_64::at(cap.min(Cpu::detect()))),
        true if cfg!(target_arch = "aarch64") => Some(&Aarch64),
        _ => None,
    }
}
