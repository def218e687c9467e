//! Pages of code. No thread can both write and run one, and a page that holds live code is never made writable.
//!
//! | The pages | Get their code |
//! |---|---|
//! | hold no other code | while they are writable and not executable |
//! | hold other code, on Linux | as copies, which are filled, sealed and then moved over them by one `mremap` |
//! | are on Apple silicon | under `MAP_JIT`, while this thread alone may write them and may not run them |
//!
//! All are private and anonymous. So there is no writable alias and no file, a forked child has copies of its own, and an
//! emulator or Valgrind sees each change as a change of the mapping. A thread that runs in a page as it is replaced finds the
//! same bytes at the same addresses, and at worst waits in a page fault for the end of that one system call.

use std::ffi::c_int;
use std::ops::Range;
use std::{io, ptr, slice};

use dynasmrt::cache_control::synchronize_icache;
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};

const WRITABLE: c_int = PROT_READ | PROT_WRITE;
const EXECUTABLE: c_int = PROT_READ | PROT_EXEC;

/// Whether each thread switches between writing and running code, and the pages' own permissions stay as they are.
pub(super) const SWITCHES_BY_THREAD: bool = cfg!(all(target_os = "macos", target_arch = "aarch64"));

pub(super) fn page_size() -> usize {
    // SAFETY: this only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The whole pages that hold these offsets.
pub(super) fn pages_around(offsets: &Range<usize>) -> Range<usize> {
    let page = page_size();
    offsets.start / page * page..offsets.end.next_multiple_of(page)
}

fn outcome(result: c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Whether the system lets written pages become executable, and lets other threads be told.
pub(super) fn probe() -> io::Result<()> {
    // SAFETY: nothing else uses the page.
    unsafe { Pages::map(page_size(), WRITABLE, 0)?.protect(0..page_size(), EXECUTABLE)? };
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE)?;
    Ok(())
}

/// Makes every running thread fetch its instructions anew, since code that one thread prepares may be handed to any other.
///
/// x86-64 keeps its fetches coherent, and new code is always in a page whose mapping has just changed. Apple asks only for
/// `sys_icache_invalidate`.
pub(super) fn synchronize_threads() -> io::Result<()> {
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)?;
    Ok(())
}

#[cfg(all(target_os = "linux", target_arch = "aarch64"))]
fn membarrier(command: c_int) -> io::Result<()> {
    // SAFETY: the call takes no memory.
    let result = outcome(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } as c_int);
    result.map_err(|error| io::Error::new(error.kind(), format!("membarrier: {error}")))
}

/// A mapping of whole pages.
pub(super) struct Pages {
    start: *mut u8,
    length: usize,
}

// SAFETY: it owns the mapping, which any thread may change or unmap.
unsafe impl Send for Pages {}

impl Pages {
    fn map(length: usize, protection: c_int, flags: c_int) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new mapping disturbs nothing.
        match unsafe { libc::mmap(ptr::null_mut(), length, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start.cast(), length }),
        }
    }

    /// Pages that are filled and those that are not have the same permissions, so the kernel counts them as one mapping.
    #[cfg(target_os = "linux")]
    pub fn for_code(length: usize) -> io::Result<Self> {
        Self::map(length, EXECUTABLE, 0)
    }

    #[cfg(target_os = "macos")]
    pub fn for_code(length: usize) -> io::Result<Self> {
        Self::map(length, if SWITCHES_BY_THREAD { WRITABLE | PROT_EXEC } else { WRITABLE }, libc::MAP_JIT)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.length
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// The address of a range, which must lie inside.
    pub fn at(&self, offsets: &Range<usize>) -> *mut u8 {
        assert!(offsets.start <= offsets.end && offsets.end <= self.length);
        self.start.wrapping_add(offsets.start)
    }

    /// # Safety
    /// Nothing uses these pages in a way that the new permissions forbid.
    unsafe fn protect(&self, pages: Range<usize>, protection: c_int) -> io::Result<()> {
        // SAFETY: the pages are this mapping's, and the caller's promise.
        outcome(unsafe { libc::mprotect(self.at(&pages).cast(), pages.len(), protection) })
    }

    /// # Safety
    /// The place is writable, and nothing else uses it.
    unsafe fn copy_in(&self, offset: usize, code: &[u8]) {
        // SAFETY: `at` checks the bounds, and the caller's promise.
        unsafe { self.at(&(offset..offset + code.len())).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
    }

    fn flush(&self, offsets: &Range<usize>) {
        // SAFETY: `at` checks the bounds. The pages are always readable, and only this thread writes them.
        synchronize_icache(unsafe { slice::from_raw_parts(self.at(offsets), offsets.len()) });
    }

    /// # Safety
    /// Nothing uses the place, nor, unless `SWITCHES_BY_THREAD`, the pages around it.
    pub unsafe fn write(&mut self, offset: usize, code: &[u8]) -> io::Result<()> {
        let place = offset..offset + code.len();
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
        // SAFETY: the caller's promise. This thread runs no emitted code between the two switches.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            self.copy_in(offset, code);
            libc::pthread_jit_write_protect_np(1);
        }
        #[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
        // SAFETY: the caller's promise.
        unsafe {
            self.protect(pages_around(&place), WRITABLE)?;
            self.copy_in(offset, code);
            self.protect(pages_around(&place), EXECUTABLE)?;
        }
        self.flush(&place);
        Ok(())
    }

    /// Puts one new mapping in the place of some pages. It has their bytes in the ranges that are `kept`, then the `new`
    /// code at its offset, and zeros elsewhere. If this fails, the pages are as they were.
    ///
    /// # Safety
    /// Nothing uses a byte of these pages that is not kept, or that the new code lies over.
    #[cfg(target_os = "linux")]
    pub unsafe fn replace(
        &mut self,
        pages: Range<usize>,
        kept: impl Iterator<Item = Range<usize>>,
        new: Option<(usize, &[u8])>,
    ) -> io::Result<()> {
        // Populating in the same call saves a fault, but would fill a whole tract's free pages too.
        let copy = Self::map(pages.len(), WRITABLE, if new.is_some() { libc::MAP_POPULATE } else { 0 })?;
        // SAFETY: only this function knows of the copy until it is moved. The move is atomic for other threads: the kernel
        // holds the lock on the address space, for which their page faults wait. The rest is the caller's promise.
        unsafe {
            for range in kept {
                copy.copy_in(range.start - pages.start, slice::from_raw_parts(self.at(&range), range.len()));
            }
            if let Some((offset, code)) = new {
                copy.copy_in(offset - pages.start, code);
            }
            copy.flush(&(0..copy.length));
            copy.protect(0..copy.length, EXECUTABLE)?;
            let (flags, target) = (libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, self.at(&pages));
            if libc::mremap(copy.start.cast(), copy.length, copy.length, flags, target) == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
        }
        // Its old addresses may already be another thread's.
        std::mem::forget(copy);
        self.flush(&pages);
        Ok(())
    }

    /// Gives the memory of some pages back to the system, and leaves the mapping whole.
    ///
    /// # Safety
    /// Nothing uses them.
    pub unsafe fn discard(&mut self, pages: Range<usize>) {
        let advice = if cfg!(target_os = "linux") { libc::MADV_DONTNEED } else { libc::MADV_FREE };
        // SAFETY: the pages are this mapping's, and the caller's promise. A refusal, as for locked memory, only costs memory.
        unsafe { libc::madvise(self.at(&pages).cast(), pages.len(), advice) };
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's, and its owner has seen to it that no code in it is used.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}
