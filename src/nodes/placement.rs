//! What a running body knows of its step: its closure, and where its operands and results are in a frame.

use std::mem::ManuallyDrop;

use smallvec::SmallVec;

use super::Arguments;
use crate::runtime::{Cause, Header, Slot, Status};

/// Its functions are for the body that a [`Site`] bound it with.
///
/// [`Site`]: super::Site
#[derive(Clone)]
pub(crate) struct Placement {
    /// The body's `callable`, without its vtable.
    pub(super) state: *const (),
    /// Frame offsets. A typed body's operands are also kept inline, which saves it a load.
    pub(super) first_operands: [u32; 6],
    pub(super) first_result: u32,
    /// With the scratch slot, if there is one.
    pub(super) result_count: u32,
    pub(super) failure: Status,
    pub(super) takes_none: bool,
    pub(super) is_proved: bool,
    pub(super) operands: SmallVec<[u32; 4]>,
}

impl Placement {
    /// Runs a body that takes any number of wires, and gives whether it succeeded.
    ///
    /// # Safety
    /// As for `Site::call`.
    #[inline(always)]
    pub(super) unsafe fn run_variadic(
        &self,
        frame: *mut Header,
        body: impl FnOnce(Arguments, &mut [Slot], &mut Cause) -> bool,
    ) -> Status {
        // SAFETY: `bind` checked that these are slots, and that operands and results are apart.
        unsafe {
            if !self.takes_none && self.has_none(frame) {
                return self.skip(frame);
            }
            let arguments = Arguments::new(frame, &self.operands);
            let results = std::slice::from_raw_parts_mut(self.first_result(frame), self.result_count as usize);
            self.status(body(arguments, results, &mut (*frame).cause))
        }
    }

    /// # Safety
    /// As for `Site::call`.
    #[inline(always)]
    pub(super) unsafe fn has_none(&self, frame: *mut Header) -> bool {
        // SAFETY: the caller's promise.
        self.operands.iter().any(|&offset| unsafe { (*frame.byte_add(offset as usize).cast::<Slot>()).none })
    }

    /// # Safety
    /// `T` is the type of this site's callable.
    #[inline(always)]
    pub(super) unsafe fn callable<T>(&self) -> &T {
        // SAFETY: the caller's promise; `body` keeps it alive.
        unsafe { &*self.state.cast() }
    }

    /// The same step, for a body that another holds.
    ///
    /// # Safety
    /// The result is not used after this or `callable` is gone.
    #[inline(always)]
    pub(super) unsafe fn with_callable<T: ?Sized>(&self, callable: &T) -> ManuallyDrop<Self> {
        // SAFETY: the copy is only read, and is never dropped.
        let mut copy = ManuallyDrop::new(unsafe { std::ptr::read(self) });
        copy.state = std::ptr::from_ref(callable).cast();
        copy
    }

    /// # Safety
    /// As for `Site::call`, and the site has that many operands.
    #[inline(always)]
    pub(super) unsafe fn operand<'a>(&self, frame: *mut Header, index: usize) -> &'a Slot {
        // SAFETY: the caller's promise.
        unsafe { &*frame.byte_add(self.first_operands[index] as usize).cast() }
    }

    #[inline(always)]
    pub(super) fn first_result(&self, frame: *mut Header) -> *mut Slot {
        frame.wrapping_byte_add(self.first_result as usize).cast()
    }

    /// Makes every result `None`.
    ///
    /// # Safety
    /// As for `Site::call`.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn skip(&self, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        for result in unsafe { std::slice::from_raw_parts_mut(self.first_result(frame), self.result_count as usize) } {
            result.none = true;
        }
        Status::OK
    }

    #[inline(always)]
    pub(super) fn status(&self, succeeded: bool) -> Status {
        // A quiet step may run on operands that nothing needs, of which its proof says nothing.
        if succeeded || self.is_proved { Status::OK } else { self.failure }
    }
}
