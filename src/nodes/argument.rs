//! The Rust types that a body takes, and how each is read from a slot.

use std::marker::PhantomData;

use half::f16;

use super::Word;
use crate::runtime::{Header, Slot};
use crate::value::{Extension, PortType, ValueRef};

/// A type that a node's body can take.
///
/// | Wire | Rust |
/// |---|---|
/// | integers, floats, `bool` | the type of that name; `half::f16` |
/// | `str`, `bytes`, vectors | `&str`, `&[u8]`, `&[f32]` and so on |
/// | any register | `[u8; 16]` |
/// | `json`; `ext` | `&serde_json::Value`; `&dyn Extension` |
/// | any | [`ValueRef`] |
///
/// A body with an `Option` among its arguments runs even when that wire is `None`.
pub trait Argument: Read {}

impl<T: Read> Argument for T {}

/// Seals `Argument`.
pub trait Read: 'static {
    type Item<'a>;
    const TAKES_NONE: bool = false;
    /// Whether `from_slot` needs only the slot's word and its flag.
    const IS_WORD: bool = false;

    fn accepts(port: PortType) -> bool;

    /// # Safety
    /// `accepts` holds of the slot's type, and the slot is not `None` unless this takes that.
    unsafe fn from_slot(slot: &Slot) -> Self::Item<'_>;
}

macro_rules! read {
    ($is_word:literal; $($type:ty, $item:ty, $ports:pat, |$slot:ident| $read:expr;)*) => {$(
        impl Read for $type {
            type Item<'a> = $item;
            const IS_WORD: bool = $is_word;

            fn accepts(port: PortType) -> bool {
                matches!(port, $ports)
            }

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_slot($slot: &Slot) -> Self::Item<'_> {
                // SAFETY: the caller promises that the slot has this type.
                unsafe { $read }
            }
        }
    )*};
}

#[cold]
fn misfit() -> ! {
    panic!("the type was checked at set-up")
}

use PortType as P;
use ValueRef as V;

read! { true;
    u8, u8, P::U8, |slot| slot.word() as u8;
    u16, u16, P::U16, |slot| slot.word() as u16;
    u32, u32, P::U32, |slot| slot.word() as u32;
    u64, u64, P::U8 | P::U16 | P::U32 | P::U64, |slot| slot.word();
    i8, i8, P::I8, |slot| slot.word() as i8;
    i16, i16, P::I16, |slot| slot.word() as i16;
    i32, i32, P::I32, |slot| slot.word() as i32;
    i64, i64, P::I8 | P::I16 | P::I32 | P::I64, |slot| slot.word() as i64;
    f16, f16, P::F16, |slot| f16::from_bits(slot.word() as u16);
    f32, f32, P::F32, |slot| f32::from_bits(slot.word() as u32);
    f64, f64, P::F64, |slot| f64::from_bits(slot.word());
    bool, bool, P::Bool, |slot| slot.word() != 0;
}

read! { false;
    u128, u128, P::U128, |slot| slot.double_word();
    i128, i128, P::I128, |slot| slot.double_word() as i128;
    [u8; 16], [u8; 16],
        P::Reg128 | P::RegI8x16 | P::RegI16x8 | P::RegI32x4 | P::RegI64x2 | P::RegF16x8 | P::RegF32x4 | P::RegF64x2,
        |slot| slot.double_word().to_le_bytes();
    &'static str, &'a str, P::Str, |slot| slot.text();
    &'static [u8], &'a [u8], P::Bytes, |slot| slot.elements();
    &'static [i8], &'a [i8], P::VecI8, |slot| slot.elements();
    &'static [i16], &'a [i16], P::VecI16, |slot| slot.elements();
    &'static [i32], &'a [i32], P::VecI32, |slot| slot.elements();
    &'static [i64], &'a [i64], P::VecI64, |slot| slot.elements();
    &'static [f16], &'a [f16], P::VecF16, |slot| slot.elements();
    &'static [f32], &'a [f32], P::VecF32, |slot| slot.elements();
    &'static [f64], &'a [f64], P::VecF64, |slot| slot.elements();
    &'static dyn Extension, &'a dyn Extension, P::Ext, |slot| if let V::Ext(value) = slot.get() { &**value } else { misfit() };
}

#[cfg(feature = "json")]
read! { false;
    &'static serde_json::Value, &'a serde_json::Value, P::Json, |slot| if let V::Json(tree) = slot.get() { &**tree } else { misfit() };
}

impl Read for ValueRef<'static> {
    type Item<'a> = ValueRef<'a>;

    fn accepts(_: PortType) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn from_slot(slot: &Slot) -> ValueRef<'_> {
        let value = slot.get();
        if value.is_none() { misfit() } else { value }
    }
}

impl Read for Word {
    type Item<'a> = Word;
    const IS_WORD: bool = true;

    fn accepts(port: PortType) -> bool {
        port.is_word()
    }

    #[inline(always)]
    unsafe fn from_slot(slot: &Slot) -> Word {
        Word(slot.word())
    }
}

impl<T: Read> Read for Option<T> {
    type Item<'a> = Option<T::Item<'a>>;
    const TAKES_NONE: bool = true;
    const IS_WORD: bool = T::IS_WORD;

    fn accepts(port: PortType) -> bool {
        T::accepts(port)
    }

    #[inline(always)]
    unsafe fn from_slot(slot: &Slot) -> Self::Item<'_> {
        // SAFETY: the caller checked the type, and `None` is checked here.
        (!slot.none).then(|| unsafe { T::from_slot(slot) })
    }
}

/// The wires of a call, for a body that takes any number of them.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    frame: *const Header,
    offsets: &'a [u32],
    slots: PhantomData<&'a Slot>,
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// Each offset is that of a slot of `frame`, which nothing writes during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn new(frame: *const Header, offsets: &'a [u32]) -> Self {
        Self { frame, offsets, slots: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn slot(self, index: usize) -> Option<&'a Slot> {
        // SAFETY: promised to `new`.
        self.offsets.get(index).map(|&offset| unsafe { &*self.frame.byte_add(offset as usize).cast() })
    }

    /// The number of wires.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.offsets.len()
    }

    /// Whether there are no wires.
    pub fn is_empty(self) -> bool {
        self.offsets.is_empty()
    }

    /// The value of a wire, or `None` past the last.
    #[inline(always)]
    pub fn get(self, index: usize) -> ValueRef<'a> {
        self.slot(index).map_or(ValueRef::None, Slot::get)
    }

    /// The values in order.
    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = ValueRef<'a>> + Clone {
        (0..self.len()).map(move |index| self.get(index))
    }
}
