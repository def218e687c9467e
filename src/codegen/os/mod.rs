//! What emitted code needs of the operating system.
//!
//! | File | Its job |
//! |---|---|
//! | `memory` | owns one piece of mapped code |
//! | `tracts` | shares pages out among those pieces |
//! | `pages` | writes code into pages, by each system's rules |
//! | `unwind`, `debugger`, `elf` | tell the process's unwinder, and `gdb`, how to walk through them |
//! | `perf_map`, `jitdump`, `perf_tables` | describe code for `perf` |
//! | `fault` | turns a hardware fault into a failure |

#[cfg(all(feature = "unwind", target_os = "linux"))]
mod debugger;
#[cfg(all(feature = "unwind", target_os = "linux"))]
mod elf;
#[cfg(target_os = "linux")]
mod fault;
#[cfg(target_os = "linux")]
mod jitdump;
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "unlisted.rs")]
mod memory;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod pages;
mod perf_map;
#[cfg(all(feature = "unwind", target_os = "linux"))]
mod perf_tables;
mod request;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod tracts;
#[cfg(all(feature = "unwind", any(target_os = "linux", target_os = "macos")))]
mod unwind;

#[cfg(target_os = "linux")]
pub use fault::install_fault_handler;
#[cfg(target_os = "linux")]
pub(crate) use jitdump::{open_jitdump, write_jitdump};
pub(crate) use memory::{Mapping, handles_faults, probe};
pub(crate) use perf_map::write_perf_map;
pub(crate) use request::{Entry, Neighbours, Symbol};

#[cfg(not(target_os = "linux"))]
pub(crate) fn open_jitdump(_: &std::path::Path) -> std::io::Result<()> {
    Err(std::io::Error::other("only Linux has `perf`"))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn write_jitdump(folder: &std::path::Path, _: &str, _: &[u8], _: &[Symbol]) -> std::io::Result<()> {
    open_jitdump(folder)
}

/// Whether this is one of the systems whose rules for executable memory `pages` follows. Another might kill the process.
pub(crate) const IS_LISTED_SYSTEM: bool = cfg!(any(target_os = "linux", target_os = "macos"));

/// This processor, as an ELF file and a jitdump name it.
#[cfg(target_os = "linux")]
const ELF_MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
