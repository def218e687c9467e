//! What emitted code needs of the operating system: executable memory, names for a profiler, and signals.

#[cfg(target_os = "linux")]
mod fault;
mod memory;
mod perf_map;

#[cfg(target_os = "linux")]
pub use fault::install_fault_handler;
pub(crate) use memory::{Entry, Mapping, handles_faults, probe};
pub(crate) use perf_map::write_perf_map;
