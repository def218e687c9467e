//! Where a wire's value lives in a kernel, in a layout that emitted code knows.

use std::mem::{ManuallyDrop, offset_of};

use half::f16;

use crate::value::{PortType, Value, ValueRef};

/// The storage of one wire. Its type never changes, and says what the three words mean:
///
/// | Type | `low` | `high` | `pointer` |
/// |---|---|---|---|
/// | up to 64 bits | the value, zero- or sign-extended | | |
/// | 128 bits | the low half | the high half | |
/// | text, bytes, vectors | the length | the capacity | the elements, as a `Vec` owns them |
/// | JSON, `ext`, `handle`, `dyn` | | | a `Box<Value>` |
///
/// `None` is a flag beside the words, so a buffer outlives it and is reused.
#[repr(C)]
pub struct Slot {
    low: u64,
    high: u64,
    pointer: *mut u8,
    pub(crate) none: bool,
    port: PortType,
    /// Whether it is a buffer that only points at a host's elements. It has no capacity, and takes no `set` or `edit`.
    is_lent: bool,
}

// SAFETY: a slot owns what its pointer leads to, a `Vec` of numbers or a `Value`, and both are `Send` and `Sync`.
unsafe impl Send for Slot {}
// SAFETY: as for `Send`; nothing is written through a shared reference.
unsafe impl Sync for Slot {}

/// Evaluates `$buffer` with `$element` bound to the element type of a text, bytes or vector port.
macro_rules! by_element {
    ($port:expr, $element:ident => $buffer:expr, else $other:expr) => {
        by_element!(@arms $port, $element, $buffer, $other,
            Str u8, Bytes u8, VecI8 i8, VecI16 i16, VecI32 i32, VecI64 i64, VecF16 f16, VecF32 f32, VecF64 f64)
    };
    (@arms $port:expr, $element:ident, $buffer:expr, $other:expr, $($name:ident $type:ty),*) => {
        match $port {
            $(PortType::$name => {
                type $element = $type;
                $buffer
            })*
            _ => $other,
        }
    };
}

impl Slot {
    pub(crate) const LOW: u32 = offset_of!(Slot, low) as u32;
    pub(crate) const CAPACITY: u32 = offset_of!(Slot, high) as u32;
    pub(crate) const POINTER: u32 = offset_of!(Slot, pointer) as u32;
    pub(crate) const NONE: u32 = offset_of!(Slot, none) as u32;

    /// A `u64` slot that holds `None`.
    pub(crate) const NO_WORD: Self =
        Self { low: 0, high: 0, pointer: std::ptr::null_mut(), none: true, port: PortType::U64, is_lent: false };

    /// A `u64` slot, which is read as whatever type its word is of. It owns nothing, and a loop with no drop in it
    /// can be vectorized.
    #[inline(always)]
    pub(crate) fn of_word(word: u64, none: bool) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self {
            low: word,
            high: 0,
            pointer: std::ptr::null_mut(),
            none,
            port: PortType::U64,
            is_lent: false,
        })
    }

    /// A slot that holds `None`.
    pub(crate) fn new(port: PortType) -> Self {
        let pointer = match port.is_boxed() {
            true => Box::into_raw(Box::new(Value::None)).cast(),
            false => std::ptr::dangling_mut::<u64>().cast(),
        };
        Self { low: 0, high: 0, pointer, none: true, port, is_lent: false }
    }

    /// A buffer that holds `None` until it is lent some elements.
    pub(crate) fn lent(port: PortType) -> Self {
        assert!(port.is_buffer());
        let mut slot = Self::new(port);
        slot.is_lent = true;
        slot
    }

    /// Takes a number's word, its two halves, or the address and the length of elements that it is lent; or `None`.
    ///
    /// # Safety
    /// They are of the slot's type, which is not boxed. A buffer is a lent one, and is not read once the elements have gone.
    #[inline]
    pub(crate) unsafe fn receive(&mut self, parts: Option<[u64; 2]>) {
        self.none = parts.is_none();
        if self.is_lent {
            let [address, length] = parts.unwrap_or([align_of::<u64>() as u64, 0]);
            (self.pointer, self.low) = (std::ptr::with_exposed_provenance_mut(address as usize), length);
        } else {
            [self.low, self.high] = parts.unwrap_or_default();
        }
    }

    /// The same parts, where `port` is its type, or another number of up to 64 bits if it is one.
    #[inline(always)]
    pub(crate) fn parts_as(&self, port: PortType) -> [u64; 2] {
        if port.is_buffer() { [self.pointer.expose_provenance() as u64, self.low] } else { [self.low, self.high] }
    }

    #[inline(always)]
    pub(crate) fn port(&self) -> PortType {
        self.port
    }

    /// Whether the slot is of this type and is not `None`.
    #[inline(always)]
    pub(crate) fn holds_a(&self, port: PortType) -> bool {
        // The two bytes are neighbours, so this is one comparison.
        u16::from_le_bytes([self.none.into(), self.port as u8]) == u16::from_le_bytes([0, port as u8])
    }

    /// The value of a type of up to 64 bits; for a buffer, its length.
    #[inline(always)]
    pub(crate) fn word(&self) -> u64 {
        self.low
    }

    #[inline(always)]
    pub(crate) fn double_word(&self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    /// # Safety
    /// The slot's type is one of up to 64 bits, and `word` is a value of that type.
    #[inline(always)]
    pub(crate) unsafe fn set_word(&mut self, word: u64) {
        (self.low, self.none) = (word, false);
    }

    /// # Safety
    /// The slot's type is a 128-bit integer or a register.
    #[inline(always)]
    pub(crate) unsafe fn set_double_word(&mut self, words: u128) {
        (self.low, self.high, self.none) = (words as u64, (words >> 64) as u64, false);
    }

    /// # Safety
    /// The slot is a buffer of `T`.
    #[inline(always)]
    pub(crate) unsafe fn elements<T>(&self) -> &[T] {
        // SAFETY: the words are the parts of a `Vec<T>` that the slot owns.
        unsafe { std::slice::from_raw_parts(self.pointer.cast(), self.low as usize) }
    }

    /// # Safety
    /// The slot's type is `str`.
    #[inline(always)]
    pub(crate) unsafe fn text(&self) -> &str {
        // SAFETY: whoever fills a `str` slot writes UTF-8.
        unsafe { std::str::from_utf8_unchecked(self.elements()) }
    }

    /// The text, if the slot is of type `str` and is not `None`.
    #[inline(always)]
    pub(crate) fn as_str(&self) -> Option<&str> {
        // SAFETY: the type is checked.
        self.holds_a(PortType::Str).then(|| unsafe { self.text() })
    }

    /// Lends the buffer to `edit`. If that panics, the slot is left empty.
    ///
    /// # Safety
    /// The slot is a buffer of `T` that is not lent and, if its type is `str`, `edit` leaves UTF-8.
    #[inline(always)]
    pub(crate) unsafe fn edit<T, R>(&mut self, edit: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let (length, capacity) = (std::mem::take(&mut self.low), std::mem::take(&mut self.high));
        // SAFETY: these are the parts of a `Vec<T>`, and with no capacity the slot no longer owns them.
        let mut buffer = unsafe { Vec::from_raw_parts(self.pointer.cast(), length as usize, capacity as usize) };
        let result = edit(&mut buffer);
        (self.low, self.high) = (buffer.len() as u64, buffer.capacity() as u64);
        self.pointer = buffer.as_mut_ptr().cast();
        std::mem::forget(buffer);
        result
    }

    /// Lends the text to `edit`.
    ///
    /// # Safety
    /// The slot's type is `str`.
    #[inline(always)]
    pub(crate) unsafe fn edit_text<R>(&mut self, edit: impl FnOnce(&mut String) -> R) -> R {
        let (length, capacity) = (std::mem::take(&mut self.low), std::mem::take(&mut self.high));
        // SAFETY: these are the parts of a `String`, and with no capacity the slot no longer owns them.
        let mut text = unsafe { String::from_raw_parts(self.pointer, length as usize, capacity as usize) };
        let result = edit(&mut text);
        // The parts are read where they lie. A move would read two at once, and so wait for both to reach the cache.
        (self.low, self.high) = (text.len() as u64, text.capacity() as u64);
        // SAFETY: nothing is written. Unlike that of the `str`, this pointer reaches the whole buffer.
        self.pointer = unsafe { text.as_mut_vec() }.as_mut_ptr();
        std::mem::forget(text);
        result
    }

    /// Lends the text to `edit`, if this slot holds text.
    #[inline]
    pub(crate) fn try_edit_text<R>(&mut self, edit: impl FnOnce(&mut String) -> R) -> Option<R> {
        // SAFETY: the type is checked.
        (self.port == PortType::Str && !self.is_lent).then(|| unsafe { self.edit_text(edit) })
    }

    /// Gives a buffer room for `capacity` elements in all.
    pub(crate) fn reserve(&mut self, capacity: usize) {
        if self.is_lent {
            return;
        }
        let more = capacity.saturating_sub(self.low as usize);
        // SAFETY: the type says what the buffer holds, and its elements stay as they are.
        by_element!(self.port, T => unsafe { self.edit(|buffer: &mut Vec<T>| buffer.reserve(more)) }, else ())
    }

    /// Sets the length of the text to end at `end`, and gives the slot a value.
    ///
    /// # Safety
    /// The slot's type is `str`, and its buffer holds UTF-8 up to `end`, which lies within its capacity.
    #[inline(always)]
    pub(crate) unsafe fn end_text_at(&mut self, end: *mut u8) {
        self.low = (end.addr() - self.pointer.addr()) as u64;
    }

    /// The value of a JSON, `ext`, `handle` or `dyn` slot, whatever the `None` flag says.
    pub(crate) fn boxed(&mut self) -> Option<&mut Value> {
        // SAFETY: a slot of these types owns a `Box<Value>`.
        self.port.is_boxed().then(|| unsafe { &mut *self.pointer.cast() })
    }

    /// Stores a tree and gives whether the slot takes one. The last one's allocation is reused unless a host still shares it.
    #[cfg(feature = "json")]
    #[inline]
    pub(crate) fn set_tree(&mut self, tree: serde_json::Value) -> bool {
        let takes_trees = matches!(self.port, PortType::Json | PortType::Dyn);
        let Some(held) = self.boxed().filter(|_| takes_trees) else { return false };
        match if let Value::Json(shared) = held { std::sync::Arc::get_mut(shared) } else { None } {
            Some(unshared) => *unshared = tree,
            None => *held = Value::Json(tree.into()),
        }
        self.none = false;
        true
    }

    /// Borrows the value.
    #[inline(always)]
    pub(crate) fn get(&self) -> ValueRef<'_> {
        // The commonest types are tested directly, which predicts better than a jump table.
        match self.port {
            _ if self.none => ValueRef::None,
            PortType::U64 => ValueRef::U64(self.low),
            PortType::F64 => ValueRef::F64(f64::from_bits(self.low)),
            // SAFETY: the type is `str`.
            PortType::Str => ValueRef::Str(unsafe { self.text() }),
            _ => self.get_other(),
        }
    }

    fn get_other(&self) -> ValueRef<'_> {
        // SAFETY: each arm reads the words as the slot's type lays them out.
        unsafe {
            match self.port.kind() {
                PortType::U64 => ValueRef::U64(self.low),
                PortType::I64 => ValueRef::I64(self.low as i64),
                PortType::Bool => ValueRef::Bool(self.low != 0),
                PortType::U128 => ValueRef::U128(self.double_word()),
                PortType::I128 => ValueRef::I128(self.double_word() as i128),
                PortType::Bytes => ValueRef::Bytes(self.elements()),
                PortType::VecI8 => ValueRef::VecI8(self.elements()),
                PortType::VecI16 => ValueRef::VecI16(self.elements()),
                PortType::VecI32 => ValueRef::VecI32(self.elements()),
                PortType::VecI64 => ValueRef::VecI64(self.elements()),
                PortType::VecF16 => ValueRef::VecF16(self.elements()),
                PortType::VecF32 => ValueRef::VecF32(self.elements()),
                PortType::VecF64 => ValueRef::VecF64(self.elements()),
                port if port.is_boxed() => (*self.pointer.cast::<Value>()).as_ref(),
                view => ValueRef::Reg(view, self.double_word().to_le_bytes()),
            }
        }
    }

    /// Stores a copy of `value` and gives `true`, or leaves the slot alone if the value is not of its type.
    #[inline]
    #[must_use]
    pub(crate) fn set(&mut self, value: ValueRef) -> bool {
        match (value, self.port) {
            (ValueRef::U64(word), PortType::U64) => (self.low, self.none) = (word, false),
            (ValueRef::F64(float), PortType::F64) => (self.low, self.none) = (float.to_bits(), false),
            _ => return self.set_other(value),
        }
        true
    }

    fn set_other(&mut self, value: ValueRef) -> bool {
        if !self.port.holds(value) || self.is_lent {
            return false;
        }
        self.none = value.is_none();
        if let Some(boxed) = self.boxed() {
            boxed.assign(value);
            return true;
        }
        // SAFETY: the value's kind is the slot's, so each arm writes the layout that the slot has.
        unsafe {
            match value {
                ValueRef::U64(word) => self.set_word(word),
                ValueRef::I64(word) => self.set_word(word as u64),
                ValueRef::Bool(truth) => self.set_word(truth.into()),
                ValueRef::U128(words) => self.set_double_word(words),
                ValueRef::I128(words) => self.set_double_word(words as u128),
                ValueRef::Reg(_, bytes) => self.set_double_word(u128::from_le_bytes(bytes)),
                ValueRef::Str(text) => self.fill(text.as_bytes()),
                ValueRef::Bytes(elements) => self.fill(elements),
                ValueRef::VecI8(elements) => self.fill(elements),
                ValueRef::VecI16(elements) => self.fill(elements),
                ValueRef::VecI32(elements) => self.fill(elements),
                ValueRef::VecI64(elements) => self.fill(elements),
                ValueRef::VecF16(elements) => self.fill(elements),
                ValueRef::VecF32(elements) => self.fill(elements),
                ValueRef::VecF64(elements) => self.fill(elements),
                _ => {}
            }
        }
        true
    }

    /// # Safety
    /// As for `edit`.
    unsafe fn fill<T: Copy>(&mut self, elements: &[T]) {
        // SAFETY: the caller's promise.
        unsafe { self.edit(|buffer| elements.clone_into(buffer)) }
    }
}

impl Clone for Slot {
    #[inline]
    fn clone(&self) -> Self {
        if self.port <= PortType::Bool {
            return Self { ..*self };
        }
        let mut copy = Self::new(self.port);
        if self.is_lent {
            return copy;
        }
        // A realtime program's texts keep the room that they were given at build.
        copy.try_edit_text(|text| text.reserve(self.high as usize));
        let fits = copy.set(self.get());
        debug_assert!(fits);
        copy
    }
}

impl Drop for Slot {
    #[inline]
    fn drop(&mut self) {
        if self.port <= PortType::Bool {
            return;
        }
        // SAFETY: the type says which of the two the slot owns, and it is not used again.
        unsafe {
            by_element!(self.port, T => drop(Vec::from_raw_parts(self.pointer.cast::<T>(), 0, self.high as usize)),
                else if self.port.is_boxed() {
                    drop(Box::from_raw(self.pointer.cast::<Value>()));
                }
            )
        }
    }
}
