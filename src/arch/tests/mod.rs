//! Tests of the templates and the ABI that need to choose registers, or callees, for themselves.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod abi;
mod cases;
mod registers;

use memmap2::{Mmap, MmapMut};

/// Copies code to the start of `memory`, and makes that executable.
fn executable(mut memory: MmapMut, code: &[u8]) -> Mmap {
    memory[..code.len()].copy_from_slice(code);
    dynasmrt::cache_control::synchronize_icache(&memory);
    memory.make_exec().unwrap()
}

pub(super) fn bytes_of(templates: impl crate::codegen::Templates) -> Vec<u8> {
    let mut assembled = Default::default();
    templates.finish(&mut assembled).unwrap();
    assembled.bytes
}
