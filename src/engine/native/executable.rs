//! Mapped code, with all that its addresses point into; and the proof that a frame has been prepared for it.

use std::any::Any;
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;

use super::profilers::{Emitted, Profilers};
use super::translation::{Preparation, Translation};
use crate::codegen::Backend;
use crate::codegen::os::{self, Entry, Mapping, Neighbours};
use crate::plan::Graph;
use crate::runtime::{Frame, Header, Slot, SlotId, Status};

pub(in crate::engine) struct Executable {
    entries: Box<[Entry]>,
    preparation: Preparation,
    spill_bytes: usize,
    mapping: Mapping,
    /// The code holds the addresses of tables and literals, and of the graph's steps.
    _data: Vec<Arc<dyn Any + Send + Sync>>,
    graph: Arc<Graph>,
}

/// Code, and a frame that has the room and the flags that it assumes. A frame never loses room, and only a step that
/// can fail or be passed over gets a flag that its code does not expect, so that code stores the flag itself.
#[derive(Clone)]
pub(in crate::engine) struct Prepared {
    present: NonNull<[SlotId]>,
    entries: NonNull<[Entry]>,
    frame: *mut Header,
}

impl Executable {
    /// `translation` is of `graph`, and `backend` is this machine's.
    pub(super) fn new(
        translation: Translation,
        graph: Arc<Graph>,
        backend: &dyn Backend,
        neighbours: Neighbours,
        profilers: &Profilers,
    ) -> io::Result<Self> {
        let Translation { functions, purposes, preparation } = translation;
        let assembled = backend.assemble(&functions, os::handles_faults()).map_err(io::Error::other)?;
        let emitted = Emitted { graph: &graph, purposes: &purposes, assembled: &assembled };
        let symbols = profilers.symbols(emitted);
        let mapping = Mapping::new(&assembled, neighbours, &symbols)?;
        profilers.publish(emitted, mapping.bytes(), &symbols);
        Ok(Self {
            // SAFETY: each start is that of a function for this machine.
            entries: assembled.functions.iter().map(|function| unsafe { mapping.entry(function.start) }).collect(),
            preparation,
            spill_bytes: assembled.spill_bytes,
            mapping,
            _data: functions.into_iter().flat_map(|function| function.keep).collect(),
            graph,
        })
    }

    /// Gives a frame of this code's graph the room that the code needs.
    pub fn reserve(&self, frame: &mut Frame) {
        assert_eq!(frame.slots().len(), self.graph.start.len(), "the frame is of the code's graph");
        for &(slot, capacity) in &self.preparation.capacities {
            frame[slot].reserve(capacity);
        }
        frame.reserve_spill_area(self.spill_bytes);
    }

    pub fn prepare(&self, frame: &mut Frame) -> Prepared {
        self.reserve(frame);
        for &slot in &self.preparation.present {
            frame[slot].none = false;
        }
        dynasmrt::cache_control::prepare_for_execution(self.mapping.bytes());
        Prepared {
            present: self.preparation.present[..].into(),
            entries: NonNull::from(&*self.entries),
            frame: frame.as_ptr(),
        }
    }
}

impl Prepared {
    /// Clears the flags again, which other code may have raised since.
    ///
    /// # Safety
    /// The executable and the frame live, and nothing borrows the frame.
    #[inline(always)]
    pub unsafe fn renew(&self) -> &Self {
        // SAFETY: the caller's promise, and `prepare` has found each slot in the frame.
        unsafe {
            for &slot in self.present.as_ref() {
                (*self.frame.byte_add(Frame::offset(slot) as usize).cast::<Slot>()).none = false;
            }
        }
        self
    }

    /// The number of functions.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The function, if there is just one. Calling it on the frame is as unsafe as `call`.
    pub fn only_function(&self) -> Option<Entry> {
        // SAFETY: a `Prepared` is dropped before its executable: each of its three holders keeps a share of both.
        match *unsafe { self.entries.as_ref() } {
            [only] => Some(only),
            _ => None,
        }
    }

    /// # Safety
    /// There is such a function. The executable and the frame live, the frame is of the executable's graph, and nothing
    /// borrows it. What the function's translation took for granted of the frame's values holds.
    #[inline(always)]
    pub unsafe fn call(&self, function: usize, argument: u64) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.entries.as_ref().get_unchecked(function)(self.frame, argument) }
    }
}
