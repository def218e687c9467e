//! Conversions to vectors.

use bytemuck::Pod;
use half::f16;

use super::number::{Check, Number, word_of};
use super::scalar::{Converted, NO_ADAPTER};
use crate::nodes::Results;
use crate::value::{PortType, ValueRef};

/// The element of a vector.
trait Scalar: Pod {
    const PORT: PortType;

    fn number(self) -> Number;

    /// From the word that a slot of this type holds.
    fn from_word(word: u64) -> Self;
}

macro_rules! scalars {
    ($($type:ty, $port:ident, $vector:ident, $kind:ident, $from_word:expr;)*) => {
        $(impl Scalar for $type {
            const PORT: PortType = PortType::$port;

            #[inline]
            fn number(self) -> Number {
                Number::$kind(self.into())
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                $from_word(word)
            }
        })*

        /// Sets the first result to `value` as a vector of type `to`.
        pub(super) fn convert(value: ValueRef, to: PortType, results: &mut Results) -> Converted {
            match to {
                $(PortType::$vector => results.fill(0, |out| fill::<$type>(value, out)),)*
                _ => Err(NO_ADAPTER),
            }
        }

        fn from_vector<T: Scalar>(value: ValueRef, out: &mut Vec<T>) -> Converted {
            match value {
                $(ValueRef::$vector(elements) => from_elements(elements, zeroed(out, elements.len())),)*
                _ => Err(NO_ADAPTER),
            }
        }

        /// The bytes of a vector. Both supported architectures are little-endian.
        pub(super) fn bytes_of(value: ValueRef<'_>) -> &[u8] {
            match value {
                $(ValueRef::$vector(elements) => bytemuck::cast_slice(elements),)*
                _ => &[],
            }
        }
    };
}

scalars! {
    i8, I8, VecI8, Signed, |word| word as i8;
    i16, I16, VecI16, Signed, |word| word as i16;
    i32, I32, VecI32, Signed, |word| word as i32;
    i64, I64, VecI64, Signed, |word| word as i64;
    f16, F16, VecF16, Float, |word| f16::from_bits(word as u16);
    f32, F32, VecF32, Float, |word| f32::from_bits(word as u32);
    f64, F64, VecF64, Float, f64::from_bits;
}

fn fill<T: Scalar>(value: ValueRef, out: &mut Vec<T>) -> Converted {
    match value {
        ValueRef::Bytes(bytes) if bytes.len().is_multiple_of(size_of::<T>()) => {
            out.extend(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>));
            Ok(())
        }
        ValueRef::Bytes(_) => Err("the number of bytes is not a multiple of the element's width"),
        #[cfg(feature = "json")]
        ValueRef::Json(tree) => tree.as_array().ok_or(NOT_AN_ARRAY)?.iter().try_for_each(|item| push_tree(item, out)),
        #[cfg(feature = "json")]
        ValueRef::Str(text) => from_text(text, out),
        _ => from_vector(value, out),
    }
}

#[cfg(feature = "json")]
const NOT_AN_ARRAY: &str = "expected a JSON array of numbers";

/// Only numbers convert, so the array needs no tree.
#[cfg(feature = "json")]
fn from_text<T: Scalar>(text: &str, out: &mut Vec<T>) -> Converted {
    use crate::value::{JsonReader, JsonToken, json_number};

    let mut reader = JsonReader::new(text.trim(), 1);
    let Ok(JsonToken::Array) = reader.token() else { return Err(NOT_AN_ARRAY) };
    while reader.has_item()? {
        let Ok(JsonToken::Number(written)) = reader.token() else { return Err(NOT_AN_ARRAY) };
        push_tree(&json_number(written)?.into(), out)?;
    }
    reader.finish()
}

#[cfg(feature = "json")]
fn push_tree<T: Scalar>(item: &serde_json::Value, out: &mut Vec<T>) -> Converted {
    out.push(T::from_word(word_of(super::scalar::from_tree(item, T::PORT)?)));
    Ok(())
}

#[inline(never)]
fn zeroed<T: Scalar>(out: &mut Vec<T>, length: usize) -> &mut [T] {
    out.resize(length, T::zeroed());
    out
}

fn from_elements<S: Scalar, T: Scalar>(elements: &[S], out: &mut [T]) -> Converted {
    for (place, element) in out.iter_mut().zip(elements) {
        let (number, check) = match (element.number(), S::PORT, T::PORT) {
            // Polydat rounds this one pair, and truncates every other. No `f32` is so near a half that the sum rounds over.
            (Number::Float(x), PortType::F32, PortType::I32) => {
                (Number::Float(x + 0.5f64.copysign(x)), Check::TruncatedSingle)
            }
            (number, ..) => (number, Check::BeforeTruncating),
        };
        *place = T::from_word(word_of(number.convert(T::PORT, check)?));
    }
    Ok(())
}
