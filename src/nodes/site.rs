//! A body bound to the slots of one step.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::body::Run;
use super::{Arguments, Body};
use crate::runtime::{Cause, Frame, Header, Ids, Slot, SlotId, Status, StepId};
use crate::value::PortType;

/// Gives `use_text` the message of a panic that was caught, and drops its payload.
#[cold]
pub(crate) fn panic_text<R>(payload: Box<dyn Any + Send>, use_text: impl FnOnce(&str) -> R) -> R {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let result = use_text(text.unwrap_or("no message"));
    // A payload's destructor may panic in its turn.
    catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(std::mem::forget);
    result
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
    pub fn bind(body: Body, step: StepId, slots: &[Slot], operands: &[SlotId], results: Ids<SlotId>) -> Option<Self> {
        let ports = |ids: &mut dyn Iterator<Item = SlotId>| -> SmallVec<[PortType; 8]> {
            ids.map(|id| slots[id.index()].port()).collect()
        };
        let written = Ids::from(results.start, results.len() + usize::from(body.traits.stateful));
        assert!(written.end.index() <= slots.len() && !operands.iter().any(|&slot| written.contains(slot)));
        if !body.callable.fits(&ports(&mut operands.iter().copied()), &ports(&mut results.iter())) {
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
        // SAFETY: the caller's promise; the body that borrowed the frame has ended.
        panic_text(payload, |text| unsafe { (*frame).cause.set(&format_args!("panicked: {text}")) });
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
        for result in unsafe { std::slice::from_raw_parts_mut(self.first_result(frame), self.result_count as usize) } {
            result.none = true;
        }
        Status::OK
    }

    #[inline(always)]
    pub(super) fn status(&self, succeeded: bool) -> Status {
        // A quiet step may run on operands that nothing needs, of which its proof says nothing.
        if succeeded || self.body.traits.proved { Status::OK } else { self.failure }
    }
}
