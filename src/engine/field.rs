//! The Rust types that a function takes and gives, each as up to two words: its *parts*.

use half::f16;

use crate::value::{PortType, span};

/// What a host passes or expects. It is public only so that a trait can name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldType {
    pub(crate) port: PortType,
    pub(crate) is_optional: bool,
}

/// A number's word, its two halves, or a buffer's address and length.
pub(crate) type Parts = [u64; 2];

mod sealed {
    pub trait Sealed {}
}

/// One argument or result of a [`TypedFunction`](crate::TypedFunction).
///
/// | Rust | The language |
/// |---|---|
/// | `u8` to `u128`, `i8` to `i128`, `half::f16`, `f32`, `f64`, `bool` | the same names |
/// | `&str`, `&[u8]` | `str`, `bytes` |
/// | `&[f32]`, `&[f64]` | `vec_f32`, `vec_f64` |
/// | an `Option` of one of those | the same, or `None` |
///
/// An integer of up to 64 bits may stand for a wider one that holds all its values, and an `f32` argument for an `f64`. A
/// `bool` result takes a `u64`, such as a comparison's, as `if` does.
pub trait Field: Copy + Send + Sync + sealed::Sealed {
    /// The same type, borrowing for `'a`.
    type Of<'a>: Field;

    #[doc(hidden)]
    const TYPE: FieldType;

    #[doc(hidden)]
    fn parts(self) -> Option<Parts>;

    /// Where its value lies within it.
    #[doc(hidden)]
    #[inline(always)]
    fn value_offset() -> usize {
        0
    }

    /// # Safety
    /// The parts are those of a value that this type takes, and which lives for `'a`. Only an `Option` is given none.
    #[doc(hidden)]
    unsafe fn of_parts<'a>(parts: Option<Parts>) -> Self::Of<'a>;
}

macro_rules! fields {
    ($($port:ident: $type:ty, $of:ty, |$value:ident| $parts:expr, |$low:pat_param, $high:pat_param| $made:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Field for $type {
            type Of<'a> = $of;

            const TYPE: FieldType = FieldType { port: PortType::$port, is_optional: false };

            #[inline(always)]
            fn parts(self) -> Option<Parts> {
                let $value = self;
                Some($parts)
            }

            #[inline(always)]
            unsafe fn of_parts<'a>(parts: Option<Parts>) -> Self::Of<'a> {
                let [$low, $high] = parts.unwrap_or_default();
                $made
            }
        }
    )*};
}

/// # Safety
/// These are the address and the length of elements that live for `'a`.
#[inline(always)]
unsafe fn elements<'a, T>(address: u64, length: u64) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address as usize), length as usize) }
}

fields! {
    U8: u8, u8, |n| [n.into(), 0], |word, _| word as u8;
    U16: u16, u16, |n| [n.into(), 0], |word, _| word as u16;
    U32: u32, u32, |n| [n.into(), 0], |word, _| word as u32;
    U64: u64, u64, |n| [n, 0], |word, _| word;
    U128: u128, u128, |n| [n as u64, (n >> 64) as u64], |low, high| u128::from(high) << 64 | u128::from(low);
    I8: i8, i8, |n| [n as u64, 0], |word, _| word as i8;
    I16: i16, i16, |n| [n as u64, 0], |word, _| word as i16;
    I32: i32, i32, |n| [n as u64, 0], |word, _| word as i32;
    I64: i64, i64, |n| [n as u64, 0], |word, _| word as i64;
    I128: i128, i128, |n| [n as u64, (n >> 64) as u64], |low, high| i128::from(high) << 64 | i128::from(low);
    F16: f16, f16, |x| [x.to_bits().into(), 0], |word, _| f16::from_bits(word as u16);
    F32: f32, f32, |x| [x.to_bits().into(), 0], |word, _| f32::from_bits(word as u32);
    F64: f64, f64, |x| [x.to_bits(), 0], |word, _| f64::from_bits(word);
    Bool: bool, bool, |truth| [truth.into(), 0], |word, _| word != 0;
    // SAFETY: the promise of `of_parts`, here and below.
    Str: &str, &'a str, |text| span(text.as_bytes()), |at, n| unsafe { str::from_utf8_unchecked(elements(at, n)) };
    // SAFETY: as above.
    Bytes: &[u8], &'a [u8], |bytes| span(bytes), |at, n| unsafe { elements(at, n) };
    // SAFETY: as above.
    VecF32: &[f32], &'a [f32], |floats| span(floats), |at, n| unsafe { elements(at, n) };
    // SAFETY: as above.
    VecF64: &[f64], &'a [f64], |floats| span(floats), |at, n| unsafe { elements(at, n) };
}

impl<T: Field> sealed::Sealed for Option<T> {}

impl<T: Field> Field for Option<T> {
    type Of<'a> = Option<T::Of<'a>>;

    const TYPE: FieldType = {
        assert!(!T::TYPE.is_optional, "an `Option` of an `Option` is no field");
        FieldType { is_optional: true, ..T::TYPE }
    };

    #[inline(always)]
    fn parts(self) -> Option<Parts> {
        self?.parts()
    }

    #[inline(always)]
    fn value_offset() -> usize {
        // SAFETY: zeros, or an empty buffer, are a value of any field, and live for ever.
        let some = Some(unsafe { T::of_parts(Some(no_parts(T::TYPE.port))) });
        some.as_slice().as_ptr().addr() - (&raw const some).addr()
    }

    #[inline(always)]
    unsafe fn of_parts<'a>(parts: Option<Parts>) -> Self::Of<'a> {
        // SAFETY: the caller's promise.
        parts.map(|parts| unsafe { T::of_parts(Some(parts)) })
    }
}

/// The parts that stand beside a `None`: zero, or an empty buffer.
#[inline(always)]
pub(super) fn no_parts(port: PortType) -> Parts {
    if port.is_buffer() { span::<u64>(&[]) } else { [0; 2] }
}

/// Whether every value of one integer type is one of another, of up to 64 bits, or the types are the same.
fn widens(from: PortType, to: PortType) -> bool {
    use PortType::*;
    let shape = |port| match port {
        U8 | U16 | U32 | U64 => Some((false, port as u8 - U8 as u8)),
        I8 | I16 | I32 | I64 => Some((true, port as u8 - I8 as u8)),
        _ => None,
    };
    match (shape(from), shape(to)) {
        (Some((is_signed, size)), Some((to_signed, to_size))) => size < to_size && to_signed >= is_signed || from == to,
        _ => from == to,
    }
}

/// Whether a host's type can be passed to an input.
#[inline]
pub(super) fn passes(given: PortType, input: PortType) -> bool {
    given == input || widens(given, input) || is_widened_float(given, input)
}

/// It is the one case in which an input's word is not the one that was given.
pub(super) fn is_widened_float(given: PortType, input: PortType) -> bool {
    (given, input) == (PortType::F32, PortType::F64)
}

#[inline(always)]
pub(super) fn widen_float(bits: u64) -> u64 {
    f64::from(f32::from_bits(bits as u32)).to_bits()
}

/// Whether a host's type can take an output.
pub(super) fn takes(expected: PortType, output: PortType) -> bool {
    widens(output, expected) || (expected, output) == (PortType::Bool, PortType::U64)
}
