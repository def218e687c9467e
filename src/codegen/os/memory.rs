//! Executable memory. A page is writable or executable, never both, and is unmapped with its code.

use std::io;

use memmap2::{Mmap, MmapMut, MmapOptions};

use crate::codegen::Assembled;
use crate::runtime::{Header, Status};

/// An emitted function. Only a row's reads its second argument.
pub(crate) type Entry = unsafe extern "C" fn(*mut Header, u64) -> Status;

pub(crate) struct Mapping {
    /// Dropped before the memory, so that the fault handler never claims an address that was reused.
    #[cfg(target_os = "linux")]
    _registration: Option<super::fault::Registration>,
    memory: Mmap,
}

/// Whether the system grants executable memory now.
pub(crate) fn probe() -> io::Result<()> {
    MmapMut::map_anon(1)?.make_exec().map(drop)
}

/// Whether the fault handler is installed, so that code which is emitted now should be ready for it.
pub(crate) fn handles_faults() -> bool {
    #[cfg(target_os = "linux")]
    return super::fault::is_installed();
    #[cfg(not(target_os = "linux"))]
    return false;
}

impl Mapping {
    /// The fault handler covers the code, if that was assembled for it.
    pub fn new(assembled: &Assembled) -> io::Result<Self> {
        let code = &assembled.bytes;
        // Populating the pages in the same call saves a fault for each.
        let mut memory = MmapOptions::new().len(code.len()).populate().map_anon()?;
        memory.copy_from_slice(code);
        dynasmrt::cache_control::synchronize_icache(&memory);
        let memory = memory.make_exec()?;
        Ok(Self {
            #[cfg(target_os = "linux")]
            _registration: super::fault::register(memory.as_ptr_range(), assembled),
            memory,
        })
    }

    /// # Safety
    /// A function for this machine, with the signature of `Entry`, starts at this offset.
    pub unsafe fn entry(&self, offset: usize) -> Entry {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr().add(offset)) }
    }

    /// The address after the last byte.
    pub fn end(&self) -> usize {
        self.memory.as_ptr_range().end.addr()
    }

    /// Lets this thread run the code, which another may have written.
    pub fn enter_on_this_thread(&self) {
        dynasmrt::cache_control::prepare_for_execution(&self.memory);
    }
}
