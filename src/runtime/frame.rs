//! A kernel's working memory: a header and then its slots, in one allocation that emitted code addresses and that never
//! moves.

use std::alloc::{self, Layout};
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use super::index::{SlotId, StepId};
use super::short_text::Cause;
use super::slot::Slot;

/// What the scheduler tells a step that asks for its operands, as it runs it. The step puts the default back.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Dialogue {
    /// Every operand is up to date, so there is nothing to ask for.
    #[default]
    AllAtHand = 0,
    Start,
    /// What the step asked for is up to date.
    Resume,
}

/// How many words, besides the frame's address, and how many floats C passes in registers on both architectures.
pub(crate) const WORDS_IN_REGISTERS: usize = 5;
pub(crate) const FLOATS_IN_REGISTERS: usize = 8;

/// A shared cell as emitted code sees it. It has news if its version is not the one that the kernel has seen.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Watch {
    pub version: *const AtomicU64,
    pub seen: u64,
}

pub(crate) const JUMP_WORDS: usize = 22;

/// The start of a frame. What code reads most comes first, where an offset of one byte reaches it.
#[repr(C, align(32))]
pub struct Header {
    /// Where emitted code spills registers. It is not the stack, so no function's size can overflow that.
    pub(crate) spill: *mut u8,
    /// For a batch: the address of each column, the index of its first row and of the one after its last, and the
    /// cycle of row 0; and the ordinal that a cursor has at cycle 0.
    pub(crate) columns: *const *mut u64,
    pub(crate) first_row: u64,
    pub(crate) row_end: u64,
    pub(crate) first_cycle: u64,
    pub(crate) first_ordinal: u64,
    /// One for each of the kernel's cells.
    pub(crate) watches: *const Watch,
    /// The emitted `setjmp`'s buffer: the stack pointer, the resume address, then callee-saved registers. x86-64 has
    /// few of those, and spills to the rest.
    pub(crate) jump: [u64; JUMP_WORDS],
    /// After a fatal status: the step whose code it came from, plus 1, or 0. The cause then names the signal.
    faulted_step: u32,
    pub(crate) cause: Cause,
    pub(crate) dialogue: Dialogue,
}

impl Header {
    /// Records where a fatal status came from, and why. It is signal-safe.
    pub(crate) fn record_fault(&mut self, step: Option<StepId>, cause: &str) {
        self.faulted_step = step.map_or(0, |step| step.0 + 1);
        self.cause.set(&cause);
    }

    pub(crate) fn faulted_step(&self) -> Option<StepId> {
        self.faulted_step.checked_sub(1).map(StepId)
    }
}

/// A line of the spill area, aligned for the widest vector.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct SpillLine(#[expect(dead_code, reason = "only emitted code uses it")] [u8; 64]);

/// Owns a header, its slots and its spill area.
pub(crate) struct Frame {
    header: NonNull<Header>,
    length: usize,
    spill_area: Vec<SpillLine>,
}

// SAFETY: slots are `Send`, and the header's pointers are followed only during a call that has just set them or
// whose frame owns what they point to.
unsafe impl Send for Frame {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for Frame {}

impl Frame {
    /// How far a slot lies from the start of its frame.
    #[inline(always)]
    pub fn offset(slot: SlotId) -> u32 {
        (size_of::<Header>() + slot.index() * size_of::<Slot>()) as u32
    }

    fn layout(length: usize) -> Layout {
        Layout::new::<Header>().extend(Layout::array::<Slot>(length).expect("a slice fits")).expect("and a header").0
    }

    /// A frame that holds copies of `slots`.
    pub fn new(slots: &[Slot]) -> Self {
        let layout = Self::layout(slots.len());
        // SAFETY: the layout is not empty, zeros are a valid header, and each slot is written before it is read.
        unsafe {
            let header = NonNull::new(alloc::alloc(layout).cast::<Header>());
            let header = header.unwrap_or_else(|| alloc::handle_alloc_error(layout));
            header.write_bytes(0, 1);
            for (index, slot) in slots.iter().enumerate() {
                header.add(1).cast::<Slot>().add(index).write(slot.clone());
            }
            Self { header, length: slots.len(), spill_area: Vec::new() }
        }
    }

    /// A frame that holds copies of these slots, and the record of any hardware fault.
    pub fn fork(&self) -> Self {
        // SAFETY: the frame owns its header.
        let (mut fork, header) = (Self::new(self.slots()), unsafe { self.header.as_ref() });
        (fork.header().faulted_step, fork.header().cause) = (header.faulted_step, header.cause);
        fork
    }

    /// Gives emitted code at least this much room to spill registers to.
    pub fn reserve_spill_area(&mut self, bytes: usize) {
        let lines = bytes.div_ceil(size_of::<SpillLine>());
        if self.spill_area.len() < lines {
            self.spill_area.resize(lines, SpillLine([0; 64]));
            self.header().spill = self.spill_area.as_mut_ptr().cast();
        }
    }

    #[inline(always)]
    pub fn as_ptr(&mut self) -> *mut Header {
        self.header.as_ptr()
    }

    #[inline(always)]
    pub fn header(&mut self) -> &mut Header {
        // SAFETY: the frame owns its header.
        unsafe { self.header.as_mut() }
    }

    #[inline(always)]
    pub fn slots(&self) -> &[Slot] {
        // SAFETY: the frame owns this many slots after its header.
        unsafe { std::slice::from_raw_parts(self.header.as_ptr().add(1).cast(), self.length) }
    }

    /// # Safety
    /// `offset` is that of one of this frame's slots.
    #[inline(always)]
    pub unsafe fn slot_at(&self, offset: u32) -> &Slot {
        // SAFETY: the caller's promise.
        unsafe { self.header.byte_add(offset as usize).cast().as_ref() }
    }

    #[inline(always)]
    pub fn slots_mut(&mut self) -> &mut [Slot] {
        // SAFETY: as for `slots`.
        unsafe { std::slice::from_raw_parts_mut(self.header.as_ptr().add(1).cast(), self.length) }
    }
}

impl Index<SlotId> for Frame {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, slot: SlotId) -> &Slot {
        &self.slots()[slot.index()]
    }
}

impl IndexMut<SlotId> for Frame {
    #[inline(always)]
    fn index_mut(&mut self, slot: SlotId) -> &mut Slot {
        &mut self.slots_mut()[slot.index()]
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: this undoes `new`, and the frame is not used again.
        unsafe {
            std::ptr::drop_in_place(self.slots_mut());
            alloc::dealloc(self.header.as_ptr().cast(), Self::layout(self.length));
        }
    }
}
