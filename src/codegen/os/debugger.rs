//! Tells `gdb` of emitted code, through its JIT interface: a list of object files in memory, and a function that it breaks on.
//!
//! Each file has only a section that stands for the code, its unwind table and its symbols. The list is kept whether or not
//! a debugger is there, so one that attaches later, or reads a core dump, finds it.

use std::ops::Range;
use std::ptr::{self, NonNull};

use super::elf::object_file;
use super::request::Symbol;
use super::unwind::eh_frame;
use crate::runtime::Locked;

/// The interface's `jit_code_entry`.
#[repr(C)]
struct ListEntry {
    next: *mut ListEntry,
    previous: *mut ListEntry,
    file: *const u8,
    length: u64,
    /// The debugger reads only the fields above.
    bytes: Vec<u8>,
}

/// The interface's `jit_descriptor`.
#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut ListEntry,
    first: *mut ListEntry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, relevant: ptr::null_mut(), first: ptr::null_mut() };

/// Guards `DESCRIPTOR` and every link.
static LIST: Locked<()> = Locked::new(());

/// The debugger breaks here. The names that it looks for are weak aliases, so a host may link another JIT that defines them.
#[inline(never)]
extern "C" fn notify() {
    // SAFETY: this is no instruction. It counts as reading memory, so the descriptor is written before it.
    unsafe {
        std::arch::asm!(
            ".weak __jit_debug_register_code",
            ".set __jit_debug_register_code, {notify}",
            ".weak __jit_debug_descriptor",
            ".set __jit_debug_descriptor, {descriptor}",
            notify = sym notify,
            descriptor = sym DESCRIPTOR,
        );
    }
}

/// An object file that is in the list while this lives.
pub(super) struct Announcement(NonNull<ListEntry>);

// SAFETY: it owns its link, which is touched only under the lock.
unsafe impl Send for Announcement {}
// SAFETY: a shared one can do nothing.
unsafe impl Sync for Announcement {}

/// For code whose pieces have no names.
pub(super) fn announce_tract(code: Range<usize>) -> Option<Announcement> {
    let whole = Symbol { name: "dynadat emitted code".into(), offsets: 0..code.len(), lines: Default::default() };
    announce(code, &[whole])
}

/// Gives nothing if there are no symbols.
pub(super) fn announce(code: Range<usize>, symbols: &[Symbol]) -> Option<Announcement> {
    if symbols.is_empty() {
        return None;
    }
    let bytes = object_file(&code, symbols, &eh_frame(&code));
    let (file, length) = (bytes.as_ptr(), bytes.len() as u64);
    let link =
        Box::into_raw(Box::new(ListEntry { next: ptr::null_mut(), previous: ptr::null_mut(), file, length, bytes }));
    // SAFETY: the lock is held, and each link in the list lives.
    LIST.with(|()| unsafe {
        (*link).next = DESCRIPTOR.first;
        if let Some(next) = (*link).next.as_mut() {
            next.previous = link;
        }
        (DESCRIPTOR.first, DESCRIPTOR.relevant, DESCRIPTOR.action) = (link, link, REGISTER);
        notify();
    });
    NonNull::new(link).map(Announcement)
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let link = self.0.as_ptr();
        // SAFETY: as in `announce`, whose box this is.
        LIST.with(|()| unsafe {
            let ListEntry { next, previous, .. } = *link;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            (DESCRIPTOR.relevant, DESCRIPTOR.action) = (link, UNREGISTER);
            notify();
            drop(Box::from_raw(link));
        });
    }
}
