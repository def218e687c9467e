//! A value, owned and borrowed.

use std::any::Any;
use std::sync::Arc;

use half::f16;

use super::PortType;
use super::extension::{Extension, extension_text};

/// Declares the owned and the borrowed value from one list of kinds.
macro_rules! values {
    (
        copied { $($(#[$copied_doc:meta])* $copied:ident($copied_type:ty),)* }
        borrowed { $($(#[doc = $doc:literal] $(#[cfg($gate:meta)])?)? $name:ident($owned:ty, $target:ty),)* }
    ) => {
        /// An owned value. Narrow integers are held as `U64` or `I64`, and `f16` and `f32` as the `U64` of their bits.
        ///
        /// Two values are equal when they are the same value: floats compare by bits, and every NaN is one value.
        #[derive(Debug, Default)]
        #[non_exhaustive]
        pub enum Value {
            /// No value.
            #[default]
            None,
            $($(#[$copied_doc])* $copied($copied_type),)*
            /// Sixteen bytes, under one of the register types.
            Reg(PortType, [u8; 16]),
            $($(#[doc = $doc] $(#[cfg($gate)])?)? $name($owned),)*
        }

        /// A value borrowed from a kernel or from a [`Value`].
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub enum ValueRef<'a> {
            /// No value.
            None,
            $($(#[$copied_doc])* $copied($copied_type),)*
            /// Sixteen bytes, under one of the register types.
            Reg(PortType, [u8; 16]),
            $($(#[doc = $doc] $(#[cfg($gate)])?)? $name(&'a $target),)*
        }

        impl Value {
            /// Borrows the value.
            // Inline, each use is a jump table over all kinds.
            #[inline(never)]
            pub fn as_ref(&self) -> ValueRef<'_> {
                match self {
                    Value::None => ValueRef::None,
                    $(Value::$copied(value) => ValueRef::$copied(*value),)*
                    Value::Reg(view, bytes) => ValueRef::Reg(*view, *bytes),
                    $($($(#[cfg($gate)])?)? Value::$name(value) => ValueRef::$name(value),)*
                }
            }
        }

        impl Clone for Value {
            #[inline(never)]
            fn clone(&self) -> Self {
                self.as_ref().to_value()
            }
        }

        impl Value {
            /// Becomes a copy of `value`, in the buffer that it has if that is of the same kind.
            pub(crate) fn assign(&mut self, value: ValueRef) {
                match (self, value) {
                    $($($(#[cfg($gate)])?)? (Value::$name(held), ValueRef::$name(value)) => value.clone_into(held),)*
                    (held, _) => *held = value.to_value(),
                }
            }
        }

        impl ValueRef<'_> {
            /// Copies the value, so that it outlives what it was borrowed from.
            #[inline]
            pub fn to_value(self) -> Value {
                match self {
                    $(ValueRef::$copied(value) => Value::$copied(value),)*
                    _ => self.to_any_value(),
                }
            }

            #[inline(never)]
            fn to_any_value(self) -> Value {
                match self {
                    ValueRef::None => Value::None,
                    $(ValueRef::$copied(value) => Value::$copied(value),)*
                    ValueRef::Reg(view, bytes) => Value::Reg(view, bytes),
                    $($($(#[cfg($gate)])?)? ValueRef::$name(value) => Value::$name(value.to_owned()),)*
                }
            }

            /// The type that stands for the value's kind, unless it is `None`.
            pub fn kind(self) -> Option<PortType> {
                match self {
                    ValueRef::None => None,
                    $(ValueRef::$copied(_) => Some(PortType::$copied),)*
                    ValueRef::Reg(view, _) => Some(view),
                    $($($(#[cfg($gate)])?)? ValueRef::$name(_) => Some(PortType::$name),)*
                }
            }
        }

        $(impl From<$copied_type> for Value {
            fn from(value: $copied_type) -> Self {
                Value::$copied(value)
            }
        })*

        $($($(#[cfg($gate)])?)? impl From<$owned> for Value {
            fn from(value: $owned) -> Self {
                Value::$name(value)
            }
        })*
    };
}

values! {
    copied {
        /// An unsigned integer of up to 64 bits, or the bits of an `f16` or `f32`.
        U64(u64),
        /// A signed integer of up to 64 bits.
        I64(i64),
        /// A `u128`.
        U128(u128),
        /// An `i128`.
        I128(i128),
        /// An `f64`.
        F64(f64),
        /// A `bool`.
        Bool(bool),
    }
    borrowed {
        /// Text.
        Str(String, str),
        /// A byte string.
        Bytes(Vec<u8>, [u8]),
        /// A JSON tree.
        #[cfg(feature = "json")]
        Json(Arc<serde_json::Value>, Arc<serde_json::Value>),
        /// A `vec_i8`.
        VecI8(Vec<i8>, [i8]),
        /// A `vec_i16`.
        VecI16(Vec<i16>, [i16]),
        /// A `vec_i32`.
        VecI32(Vec<i32>, [i32]),
        /// A `vec_i64`.
        VecI64(Vec<i64>, [i64]),
        /// A `vec_f16`.
        VecF16(Vec<f16>, [f16]),
        /// A `vec_f32`.
        VecF32(Vec<f32>, [f32]),
        /// A `vec_f64`.
        VecF64(Vec<f64>, [f64]),
        /// An extension value.
        Ext(Arc<dyn Extension>, Arc<dyn Extension>),
        /// An opaque resource.
        Handle(Arc<dyn Any + Send + Sync>, Arc<dyn Any + Send + Sync>),
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Str(text.into())
    }
}

impl<'a> ValueRef<'a> {
    /// Whether this is `None`.
    #[inline]
    pub fn is_none(self) -> bool {
        matches!(self, Self::None)
    }

    /// The number, if this is an unsigned integer of up to 64 bits.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        if let Self::U64(value) = self { Some(value) } else { None }
    }

    /// The word that a slot holds for it, if it is a `bool` or a number of up to 64 bits.
    #[inline]
    pub(crate) fn word(self) -> Option<u64> {
        match self {
            Self::U64(word) => Some(word),
            Self::I64(number) => Some(number as u64),
            Self::F64(float) => Some(float.to_bits()),
            Self::Bool(truth) => Some(truth.into()),
            _ => None,
        }
    }

    /// A number's word, its two halves, or the address and the length of a buffer. A boxed value has none.
    pub(crate) fn parts(self) -> Option<[u64; 2]> {
        let halves = |number: u128| [number as u64, (number >> 64) as u64];
        Some(match self {
            Self::U128(number) => halves(number),
            Self::I128(number) => halves(number as u128),
            Self::Reg(_, bytes) => halves(u128::from_le_bytes(bytes)),
            Self::Str(text) => span(text.as_bytes()),
            Self::Bytes(bytes) => span(bytes),
            Self::VecI8(vector) => span(vector),
            Self::VecI16(vector) => span(vector),
            Self::VecI32(vector) => span(vector),
            Self::VecI64(vector) => span(vector),
            Self::VecF16(vector) => span(vector),
            Self::VecF32(vector) => span(vector),
            Self::VecF64(vector) => span(vector),
            other => [other.word()?, 0],
        })
    }

    /// The number, if this is an `f64`.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        if let Self::F64(value) = self { Some(value) } else { None }
    }

    /// The text, if this is a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }
}

/// The address and the length of some elements.
#[inline(always)]
pub(crate) fn span<T>(elements: &[T]) -> [u64; 2] {
    [elements.as_ptr().expose_provenance() as u64, elements.len() as u64]
}

fn same_float(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

fn same_floats<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| same_float(a.into(), b.into()))
}

impl PartialEq for ValueRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::None, Self::None) => true,
            (Self::U64(a), Self::U64(b)) => a == b,
            (Self::I64(a), Self::I64(b)) => a == b,
            (Self::U128(a), Self::U128(b)) => a == b,
            (Self::I128(a), Self::I128(b)) => a == b,
            (Self::F64(a), Self::F64(b)) => same_float(a, b),
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Reg(view, a), Self::Reg(other_view, b)) => view == other_view && a == b,
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            #[cfg(feature = "json")]
            (Self::Json(a), Self::Json(b)) => a == b,
            (Self::VecI8(a), Self::VecI8(b)) => a == b,
            (Self::VecI16(a), Self::VecI16(b)) => a == b,
            (Self::VecI32(a), Self::VecI32(b)) => a == b,
            (Self::VecI64(a), Self::VecI64(b)) => a == b,
            (Self::VecF16(a), Self::VecF16(b)) => same_floats(a, b),
            (Self::VecF32(a), Self::VecF32(b)) => same_floats(a, b),
            (Self::VecF64(a), Self::VecF64(b)) => same_floats(a, b),
            (Self::Ext(a), Self::Ext(b)) => Arc::ptr_eq(a, b) || extension_text(&**a) == extension_text(&**b),
            (Self::Handle(a), Self::Handle(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.as_ref() == other.as_ref()
    }
}

impl PortType {
    /// Whether a wire of this type can hold `value`. Any register view holds any other's bytes.
    #[inline]
    pub(crate) fn holds(self, value: ValueRef) -> bool {
        match value {
            ValueRef::None => true,
            ValueRef::Reg(view, _) => view.is_register() && (self.is_register() || self == Self::Dyn),
            _ if self == Self::Dyn => true,
            ValueRef::U64(word) => self.kind() == Self::U64 && word <= self.greatest_word(),
            ValueRef::I64(word) => match self {
                Self::I8 => i8::try_from(word).is_ok(),
                Self::I16 => i16::try_from(word).is_ok(),
                Self::I32 => i32::try_from(word).is_ok(),
                other => other == Self::I64,
            },
            other => other.kind() == Some(self),
        }
    }

    /// The value that a word stands for, in a type of up to 64 bits.
    #[inline]
    pub(crate) fn value_of(self, word: u64) -> ValueRef<'static> {
        match self.kind() {
            Self::I64 => ValueRef::I64(word as i64),
            Self::F64 => ValueRef::F64(f64::from_bits(word)),
            Self::Bool => ValueRef::Bool(word != 0),
            _ => ValueRef::U64(word),
        }
    }

    /// Whether a value of this type can be a host's own, whose `Display` or `to_json` may panic. Emitted code must not
    /// call those.
    pub(crate) fn may_hold_host_code(self) -> bool {
        matches!(self, Self::Ext | Self::Dyn)
    }
}
