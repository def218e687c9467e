//! One piece of mapped code. Its place is free for other code once it is dropped.

use std::io;

use super::request::{Entry, Neighbours, SPARE_BYTES, Symbol};
use super::tracts::Lease;
use super::{pages, tracts};
use crate::codegen::Assembled;

pub(crate) struct Mapping {
    /// These two are dropped before the lease, so that neither ever describes an address that was reused.
    #[cfg(target_os = "linux")]
    _fault: Option<Box<super::fault::Registration>>,
    #[cfg(all(feature = "unwind", target_os = "linux"))]
    _names: Option<super::debugger::Announcement>,
    lease: Lease,
}

/// Whether the system grants executable memory now.
pub(crate) fn probe() -> io::Result<()> {
    // A hardened process is promised only one region for code, so a tract is the probe.
    if cfg!(target_os = "macos") {
        return tracts::place(&[0], Neighbours::Allowed, false).map(drop);
    }
    pages::probe()
}

/// Whether the fault handler is installed, so that code which is emitted now should be ready for it.
pub(crate) fn handles_faults() -> bool {
    #[cfg(target_os = "linux")]
    return super::fault::is_installed();
    #[cfg(not(target_os = "linux"))]
    return false;
}

impl Mapping {
    /// Any thread may run the code once this returns. The fault handler covers it, if it was assembled for that. A debugger
    /// is told of `symbols`, if there are any.
    pub fn new(assembled: &Assembled, neighbours: Neighbours, symbols: &[Symbol]) -> io::Result<Self> {
        let lease = match symbols {
            [] => tracts::place(&assembled.bytes, neighbours, false)?,
            _ => tracts::place(&[&assembled.bytes[..], &[0; SPARE_BYTES]].concat(), neighbours, true)?,
        };
        pages::synchronize_threads()?;
        Ok(Self {
            #[cfg(target_os = "linux")]
            _fault: super::fault::register(lease.bytes().as_ptr_range(), assembled).map(Box::new),
            #[cfg(all(feature = "unwind", target_os = "linux"))]
            _names: super::debugger::announce(lease.addresses(), symbols),
            lease,
        })
    }

    /// # Safety
    /// A function for this machine, with the signature of `Entry`, starts at this offset.
    pub unsafe fn entry(&self, offset: usize) -> Entry {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.bytes().as_ptr().add(offset)) }
    }

    pub fn bytes(&self) -> &[u8] {
        self.lease.bytes()
    }
}
