//! A body bound to the slots of one step.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::body::Run;
use crate::runtime::{Cause, Frame, Header, Slot};
use super::{Arguments, Body};
use crate::value::{PortType};

/// How running steps ended: well, or with the failure of one step. Emitted code returns the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Status(pub u32);

impl Status {
    pub const OK: Self = Self(0);
    /// A hardware fault in emitted code.
    pub const FAULT: Self = Self(u32::MAX);
    /// No step has run, since a selection's code is not ready.
    pub const NOT_RUN: Self = Self(u32::MAX - 1);
    /// Marks a failure that inline code found. Running the step's body gives its cause.
    pub const UNEXPLAINED: u32 = 1 << 30;

    pub fn failed(step: u32) -> Self {
        Self(step + 1)
    }

    /// The step that is running waits for its later operand at `place`.
    pub fn asking(place: u32) -> Self {
        Self(1 << 31 | place)
    }

    /// The place that `asking` was given.
    pub fn asked(self) -> Option<u32> {
        (self.0 >> 30 == 0b10).then_some(self.0 & !(1 << 31))
    }

    pub fn step(self) -> usize {
        (self.0 & !Self::UNEXPLAINED) as usize - 1
    }
}

/// Sites are bound to one list of slot types, and run only on frames of that layout.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct Site {
    run: Run,
    interpret: Run,
    /// The body's `callable`, without its vtable.
    state: *const (),
    /// Frame offsets. A typed body's operands are also kept inline, which saves it a load.
    first_operands: [u32; 6],
    first_result: u32,
    /// With the scratch slot, if there is one.
    result_count: u32,
    failure: Status,
    operands: SmallVec<[u32; 4]>,
    pub body: Body,
}

// SAFETY: `state` points into `body`, which is `Send` and `Sync`.
unsafe impl Send for Site {}
// SAFETY: as for `Send`.
unsafe impl Sync for Site {}

impl Site {
    /// Binds `body` as step `step`, unless its Rust types are not those of the slots. A stateful body's scratch slot
    /// is the one after its results.
    pub fn bind(body: Body, step: u32, slots: &[Slot], operands: &[u32], results: Range<u32>) -> Option<Self> {
        let ports = |indices: &mut dyn Iterator<Item = u32>| -> SmallVec<[PortType; 8]> {
            indices.map(|index| slots[index as usize].port()).collect()
        };
        let written = results.start..results.end + u32::from(body.traits.stateful);
        assert!(written.end as usize <= slots.len() && !operands.iter().any(|slot| written.contains(slot)));
        if !body.callable.fits(&ports(&mut operands.iter().copied()), &ports(&mut results.clone())) {
            return None;
        }
        let operands: SmallVec<_> = operands.iter().map(|&slot| Frame::offset(slot)).collect();
        Some(Self {
            run: body.run,
            interpret: body.interpret,
            state: Arc::as_ptr(&body.callable).cast(),
            first_operands: std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0)),
            first_result: Frame::offset(results.start),
            result_count: written.len() as u32,
            failure: Status::failed(step),
            operands,
            body,
        })
    }

    /// Runs the body over slots: the closure tier's entry, and the thunk that emitted code calls.
    ///
    /// # Safety
    /// `frame` has the layout that this was bound to, and nothing else borrows it.
    #[inline(always)]
    pub unsafe extern "C" fn call(frame: *mut Header, site: &Self) -> Status {
        // SAFETY: the caller's promise.
        unsafe { site.guarded(frame, || (site.run)(frame, site)) }
    }

    /// Runs the body over values: the interpreter's entry.
    ///
    /// # Safety
    /// As for `call`.
    #[inline(always)]
    pub unsafe fn interpret(&self, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.guarded(frame, || (self.interpret)(frame, self)) }
    }

    /// Turns a panic into a failure of this step, so that it never unwinds into emitted code.
    #[inline(always)]
    unsafe fn guarded(&self, frame: *mut Header, run: impl FnOnce() -> Status) -> Status {
        // SAFETY: the caller's promise.
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| unsafe { self.panicked(frame, payload) })
    }

    #[cold]
    unsafe fn panicked(&self, frame: *mut Header, payload: Box<dyn Any + Send>) -> Status {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        // SAFETY: the caller's promise; the body that borrowed the frame has ended.
        unsafe { (*frame).cause.set(&format_args!("panicked: {}", text.unwrap_or("no message"))) };
        // A payload's destructor may panic in its turn.
        catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(std::mem::forget);
        self.failure
    }

    /// Runs a body that takes any number of wires, and gives whether it succeeded.
    ///
    /// # Safety
    /// As for `call`.
    #[inline(always)]
    pub(super) unsafe fn run_variadic(
        &self,
        frame: *mut Header,
        body: impl FnOnce(Arguments, &mut [Slot], &mut Cause) -> bool,
    ) -> Status {
        // SAFETY: `bind` checked that these are slots, and that operands and results are apart.
        unsafe {
            if !self.body.traits.takes_none && self.has_none(frame) {
                return self.skip(frame);
            }
            let arguments = Arguments::new(frame, &self.operands);
            let results = std::slice::from_raw_parts_mut(self.first_result(frame), self.result_count as usize);
            self.status(body(arguments, results, &mut (*frame).cause))
        }
    }

    /// # Safety
    /// As for `call`.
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

    /// # Safety
    /// As for `call`, and the site has that many operands.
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
    /// As for `call`.
    #[cold]
    pub(super) unsafe fn skip(&self, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        (0..self.result_count as usize).for_each(|index| unsafe { (*self.first_result(frame).add(index)).none = true });
        Status::OK
    }

    #[inline(always)]
    pub(super) fn status(&self, succeeded: bool) -> Status {
        // A quiet step may run on operands that nothing needs, of which its proof says nothing.
        if succeeded || self.body.traits.proved { Status::OK } else { self.failure }
    }
}
