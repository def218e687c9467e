//! The Rust types that a body gives, and how each is stored.

use std::fmt::Display;
use std::sync::Arc;

use half::f16;

use crate::runtime::{Cause, Slot};
use crate::value::{Extension, PortType, Value, ValueRef};

/// The word of any type of up to 64 bits, as a slot holds it, so that one body can serve a family of types.
#[derive(Clone, Copy)]
pub(crate) struct Word(pub u64);

/// A type that a node's body can give: a number, `bool`, `[u8; 16]` for a register, `String`, `serde_json::Value`,
/// `Arc<dyn Extension>`, a [`Value`] of the declared type, or a pair of these for two results. An `Option` may give
/// `None`, and a `Result` may fail with any error that has a `Display`.
pub trait Returned: Store {}

impl<T: Store> Returned for T {}

/// Seals `Returned`.
pub trait Store: 'static {
    const FAILS: bool = false;
    const MAY_BE_NONE: bool = false;
    /// Whether `store` sets only one slot's word and its flag.
    const IS_WORD: bool = false;

    fn fits(ports: &[PortType]) -> bool;

    /// Gives whether the body succeeded.
    ///
    /// # Safety
    /// `slots` points to slots of which `fits` holds, and which nothing else borrows.
    unsafe fn store(self, slots: *mut Slot, cause: &mut Cause) -> bool;
}

macro_rules! store {
    ($is_word:literal; $($type:ty, |$port:ident| $fits:expr, |$value:ident, $slot:ident| $store:expr;)*) => {$(
        impl Store for $type {
            const IS_WORD: bool = $is_word;

            fn fits(ports: &[PortType]) -> bool {
                matches!(*ports, [$port] if $fits)
            }

            #[inline(always)]
            unsafe fn store(self, slots: *mut Slot, _: &mut Cause) -> bool {
                // SAFETY: the caller promises a slot of this type.
                unsafe {
                    let ($value, $slot) = (self, &mut *slots);
                    $store;
                }
                true
            }
        }
    )*};
}

use PortType as P;

store! { true;
    u8, |port| port == P::U8, |n, slot| slot.set_word(n.into());
    u16, |port| port == P::U16, |n, slot| slot.set_word(n.into());
    u32, |port| port == P::U32, |n, slot| slot.set_word(n.into());
    u64, |port| port == P::U64, |n, slot| slot.set_word(n);
    i8, |port| port == P::I8, |n, slot| slot.set_word(n as u64);
    i16, |port| port == P::I16, |n, slot| slot.set_word(n as u64);
    i32, |port| port == P::I32, |n, slot| slot.set_word(n as u64);
    i64, |port| port == P::I64, |n, slot| slot.set_word(n as u64);
    f16, |port| port == P::F16, |x, slot| slot.set_word(x.to_bits().into());
    f32, |port| port == P::F32, |x, slot| slot.set_word(x.to_bits().into());
    f64, |port| port == P::F64, |x, slot| slot.set_word(x.to_bits());
    bool, |port| port == P::Bool, |truth, slot| slot.set_word(truth.into());
    Word, |port| port.is_word(), |word, slot| slot.set_word(word.0);
}

store! { false;
    u128, |port| port == P::U128, |n, slot| slot.set_double_word(n);
    i128, |port| port == P::I128, |n, slot| slot.set_double_word(n as u128);
    [u8; 16], |port| port.is_register(), |bytes, slot| slot.set_double_word(u128::from_le_bytes(bytes));
    String, |port| port == P::Str, |text, slot| _ = slot.set(ValueRef::Str(&text));
    Arc<dyn Extension>, |port| port == P::Ext, |value, slot| _ = slot.set(ValueRef::Ext(&value));
}

#[cfg(feature = "json")]
store! { false;
    serde_json::Value, |port| port == P::Json, |tree, slot| _ = slot.set_tree(tree);
}

const WRONG_TYPE: &str = "the node gave a value that is not of its declared type";

impl Store for Value {
    const FAILS: bool = true;
    const MAY_BE_NONE: bool = true;

    fn fits(ports: &[PortType]) -> bool {
        ports.len() == 1
    }

    unsafe fn store(self, slots: *mut Slot, cause: &mut Cause) -> bool {
        // SAFETY: the caller promises one slot.
        let fits = unsafe { &mut *slots }.set(self.as_ref());
        if fits { Ok(()) } else { Err(WRONG_TYPE) }.report(cause)
    }
}

impl<A: Store, B: Store> Store for (A, B) {
    const FAILS: bool = A::FAILS || B::FAILS;
    const MAY_BE_NONE: bool = A::MAY_BE_NONE || B::MAY_BE_NONE;

    fn fits(ports: &[PortType]) -> bool {
        ports.len() == 2 && A::fits(&ports[..1]) && B::fits(&ports[1..])
    }

    #[inline(always)]
    unsafe fn store(self, slots: *mut Slot, cause: &mut Cause) -> bool {
        // SAFETY: the caller promises two slots, of these types.
        unsafe { self.0.store(slots, cause) && self.1.store(slots.add(1), cause) }
    }
}

impl<T: Store> Store for Option<T> {
    const IS_WORD: bool = T::IS_WORD;
    const FAILS: bool = T::FAILS;
    const MAY_BE_NONE: bool = true;

    fn fits(ports: &[PortType]) -> bool {
        ports.len() == 1 && T::fits(ports)
    }

    #[inline(always)]
    unsafe fn store(self, slots: *mut Slot, cause: &mut Cause) -> bool {
        // SAFETY: the caller promises one slot, of this type.
        unsafe {
            (*slots).none = true;
            self.is_none_or(|value| value.store(slots, cause))
        }
    }
}

impl<T: Store, E: Display + 'static> Store for Result<T, E> {
    const IS_WORD: bool = T::IS_WORD;
    const FAILS: bool = true;
    const MAY_BE_NONE: bool = T::MAY_BE_NONE;

    fn fits(ports: &[PortType]) -> bool {
        T::fits(ports)
    }

    #[inline(always)]
    unsafe fn store(self, slots: *mut Slot, cause: &mut Cause) -> bool {
        match self {
            // SAFETY: the caller's promise.
            Ok(value) => unsafe { value.store(slots, cause) },
            Err(error) => Err(error).report(cause),
        }
    }
}

/// What a body that writes its results returns: `()`, or a `Result<(), E>` if it can fail.
pub trait Outcome: Report {}

impl<T: Report> Outcome for T {}

/// Seals `Outcome`.
pub trait Report: 'static {
    const FAILS: bool;

    /// Gives whether the body succeeded.
    fn report(self, cause: &mut Cause) -> bool;
}

impl Report for () {
    const FAILS: bool = false;

    #[inline(always)]
    fn report(self, _: &mut Cause) -> bool {
        true
    }
}

impl<E: Display + 'static> Report for Result<(), E> {
    const FAILS: bool = true;

    #[inline(always)]
    fn report(self, cause: &mut Cause) -> bool {
        self.map_err(|error| cause.set(&error)).is_ok()
    }
}

/// A buffer that a body fills: `String`, or a `Vec` of `u8` or of a vector's elements.
pub trait Buffer: 'static {
    const PORT: PortType;

    /// Empties the slot's buffer and lends it to `fill`.
    ///
    /// # Safety
    /// The slot's type is `PORT`.
    unsafe fn refill<R>(slot: &mut Slot, fill: impl FnOnce(&mut Self) -> R) -> R;
}

macro_rules! buffers {
    ($($type:ty, $port:ident, $edit:ident;)*) => {$(
        impl Buffer for $type {
            const PORT: PortType = PortType::$port;

            #[inline(always)]
            unsafe fn refill<R>(slot: &mut Slot, fill: impl FnOnce(&mut Self) -> R) -> R {
                slot.none = false;
                // SAFETY: the caller promises the type.
                unsafe {
                    slot.$edit(|buffer: &mut Self| {
                        buffer.clear();
                        fill(buffer)
                    })
                }
            }
        }
    )*};
}

buffers! {
    String, Str, edit_text; Vec<u8>, Bytes, edit;
    Vec<i8>, VecI8, edit; Vec<i16>, VecI16, edit; Vec<i32>, VecI32, edit; Vec<i64>, VecI64, edit;
    Vec<f16>, VecF16, edit; Vec<f32>, VecF32, edit; Vec<f64>, VecF64, edit;
}

/// The results of a call, for a body that sets them one by one. Each is `None` until it is set, and setting one
/// that does not exist or is of another type fails the call.
pub struct Results<'a> {
    pub(crate) slots: &'a mut [Slot],
    misfit: bool,
}

impl<'a> Results<'a> {
    /// Runs `body` on results that start as `None`, and gives whether it succeeded.
    #[inline(always)]
    pub(crate) fn gather<R: Report>(
        slots: &'a mut [Slot],
        cause: &mut Cause,
        body: impl FnOnce(&mut Self) -> R,
    ) -> bool {
        slots.iter_mut().for_each(|slot| slot.none = true);
        let mut results = Self { slots, misfit: false };
        body(&mut results).report(cause) && if results.misfit { Err(WRONG_TYPE) } else { Ok(()) }.report(cause)
    }

    /// Sets a result to a copy of `value`.
    #[inline(always)]
    pub fn set(&mut self, index: usize, value: ValueRef) {
        self.misfit |= !self.slots.get_mut(index).is_some_and(|slot| slot.set(value));
    }

    #[cfg(feature = "json")]
    #[inline(always)]
    pub(crate) fn set_tree(&mut self, index: usize, tree: serde_json::Value) {
        self.misfit |= !self.slots.get_mut(index).is_some_and(|slot| slot.set_tree(tree));
    }

    /// Sets a result of type `str`, `bytes` or a vector to what `fill` appends to an empty, reused buffer.
    #[inline(always)]
    pub fn fill<B: Buffer + Default, R>(&mut self, index: usize, fill: impl FnOnce(&mut B) -> R) -> R {
        match self.slots.get_mut(index).filter(|slot| slot.port() == B::PORT) {
            // SAFETY: the type is checked.
            Some(slot) => unsafe { B::refill(slot, fill) },
            None => {
                self.misfit = true;
                fill(&mut B::default())
            }
        }
    }
}
