//! A body bound to the slots of one step.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::Body;
use super::body::Run;
use super::placement::Placement;
use crate::runtime::{Frame, Header, Ids, Slot, SlotId, Status, StepId};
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
    /// It comes first, so that a body is given the address that its caller has.
    pub placement: Placement,
    run: Run,
    pub body: Body,
}

// SAFETY: the placement points into `body`, which is `Send` and `Sync`.
unsafe impl Send for Site {}
// SAFETY: as for `Send`.
unsafe impl Sync for Site {}

impl Site {
    /// Binds `body` as step `step`, unless its Rust types are not those of the slots. A stateful body's scratch slot
    /// is the one after its results.
    #[inline]
    pub fn bind(body: Body, step: StepId, slots: &[Slot], operands: &[SlotId], results: Ids<SlotId>) -> Option<Self> {
        let written = Ids::from(results.start, results.len() + usize::from(body.traits.stateful));
        assert!(written.end.index() <= slots.len() && !operands.iter().any(|&slot| written.contains(slot)));
        let (mut ports, mut offsets) = (SmallVec::<[PortType; 16]>::new(), SmallVec::new());
        for &slot in operands {
            ports.push(slots[slot.index()].port());
            offsets.push(Frame::offset(slot));
        }
        for slot in results.iter() {
            ports.push(slots[slot.index()].port());
        }
        let (wire_ports, result_ports) = ports.split_at(operands.len());
        if !(body.fits)(wire_ports, result_ports) {
            return None;
        }
        let mut first_operands = [0; 6];
        for (first, &offset) in first_operands.iter_mut().zip(&offsets) {
            *first = offset;
        }
        let placement = Placement {
            state: Arc::as_ptr(&body.callable).cast(),
            first_operands,
            first_result: Frame::offset(results.start),
            result_count: written.len() as u32,
            failure: Status::failed(step),
            takes_none: body.traits.takes_none,
            is_proved: body.traits.proved,
            operands: offsets,
        };
        Some(Self { placement, run: body.run, body })
    }

    /// Runs the body over slots: the entry of the interpreter and of closures, and the thunk that emitted code calls. A
    /// panic becomes a failure of this step, so that it never unwinds into emitted code.
    ///
    /// # Safety
    /// `frame` has the layout that this was bound to, and nothing else borrows it.
    #[inline(always)]
    pub unsafe extern "C" fn call(frame: *mut Header, site: &Self) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            let run = AssertUnwindSafe(|| (site.run)(frame, &site.placement));
            catch_unwind(run).unwrap_or_else(|payload| site.panicked(frame, payload))
        }
    }

    #[cold]
    unsafe fn panicked(&self, frame: *mut Header, payload: Box<dyn Any + Send>) -> Status {
        // SAFETY: the caller's promise; the body that borrowed the frame has ended.
        panic_text(payload, |text| unsafe { (*frame).cause.set(&format_args!("panicked: {text}")) });
        self.placement.failure
    }
}
