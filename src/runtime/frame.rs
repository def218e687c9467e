//! A kernel's working memory: a header and then its slots, in one allocation that emitted code addresses.

use std::alloc::{self, Layout};
use std::fmt;
use std::ptr::NonNull;

use crate::runtime::{Slot};

/// Text of a fixed size, cut short where it does not fit, so that failing allocates nothing.
#[derive(Clone, Copy)]
pub struct ShortText<const N: usize> {
    length: u8,
    cut: bool,
    bytes: [u8; N],
}

/// Why a body failed.
pub type Cause = ShortText<158>;

impl<const N: usize> ShortText<N> {
    pub(crate) const EMPTY: Self = Self { length: 0, cut: false, bytes: [0; N] };

    /// Replaces the text.
    #[cold]
    pub(crate) fn set(&mut self, text: &dyn fmt::Display) {
        use fmt::Write;
        (self.length, self.cut) = (0, false);
        // An error only says that the text was cut, which is recorded.
        _ = write!(self, "{text}");
    }
}

impl<const N: usize> fmt::Write for ShortText<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const { assert!(N <= u8::MAX as usize) };
        let start = usize::from(self.length);
        let kept = if self.cut { "" } else { &text[..text.floor_char_boundary(N - start)] };
        self.bytes[start..start + kept.len()].copy_from_slice(kept.as_bytes());
        self.length += kept.len() as u8;
        self.cut |= kept.len() < text.len();
        if self.cut { Err(fmt::Error) } else { Ok(()) }
    }
}

impl<const N: usize> fmt::Display for ShortText<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.bytes[..self.length.into()]))?;
        f.write_str(if self.cut { "…" } else { "" })
    }
}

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

/// The start of a frame.
#[repr(C, align(32))]
pub struct Header {
    /// The emitted `setjmp`'s buffer: the stack pointer, the resume address, then callee-saved registers.
    pub(crate) jump: [u64; 22],
    /// Where emitted code spills registers. It is not the stack, so no function's size can overflow that.
    pub(crate) spill: *mut u8,
    /// For a batch: the address of each column, the index of its first row and of the one after its last, and the
    /// cycle of row 0.
    pub(crate) columns: *const *mut u8,
    pub(crate) first_row: u64,
    pub(crate) row_end: u64,
    pub(crate) first_cycle: u64,
    /// After a hardware fault: the step whose code it hit, or `u32::MAX`. The cause is then the name of the signal.
    pub(crate) faulted_step: u32,
    pub(crate) cause: Cause,
    pub(crate) dialogue: Dialogue,
}

/// Owns a header and its slots.
pub(crate) struct Frame {
    header: NonNull<Header>,
    length: usize,
}

// SAFETY: slots are `Send`, and the header's pointers are followed only during a call that has just set them or
// whose kernel owns what they point to.
unsafe impl Send for Frame {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for Frame {}

impl Frame {
    /// How far a slot lies from the start of its frame.
    pub const fn offset(slot: u32) -> u32 {
        (size_of::<Header>() + slot as usize * size_of::<Slot>()) as u32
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
            Self { header, length: slots.len() }
        }
    }

    /// A frame that holds copies of these slots, and the record of any hardware fault.
    pub fn fork(&self) -> Self {
        // SAFETY: the frame owns its header.
        let (mut fork, header) = (Self::new(self.slots()), unsafe { self.header.as_ref() });
        (fork.header().faulted_step, fork.header().cause) = (header.faulted_step, header.cause);
        fork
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

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: this undoes `new`, and the frame is not used again.
        unsafe {
            std::ptr::drop_in_place(self.slots_mut());
            alloc::dealloc(self.header.as_ptr().cast(), Self::layout(self.length));
        }
    }
}
