//! The names and types that a host states once.

use std::ffi::c_char;

use library::PortType;

use crate::pointers::{items, name};
use crate::status::{Outcome, misuse};

/// An unsigned integer of up to 64 bits.
pub const DYNADAT_U64: u32 = 1;
/// A signed one, or what a decimal, a date or a timestamp is stored as.
pub const DYNADAT_I64: u32 = 2;
/// An `f64`.
pub const DYNADAT_F64: u32 = 3;
/// A `bool`. As an output it also takes a `u64`, such as a comparison's, which holds unless it is 0.
pub const DYNADAT_BOOL: u32 = 4;
/// UTF-8, with no NUL after it.
pub const DYNADAT_STR: u32 = 5;
/// Bytes.
pub const DYNADAT_BYTES: u32 = 6;
/// `float`s.
pub const DYNADAT_VEC_F32: u32 = 7;
/// `double`s.
pub const DYNADAT_VEC_F64: u32 = 8;

/// An input or an output, and the type that the host takes it for.
#[repr(C)]
pub struct dynadat_field {
    /// Its name in the program.
    pub name: *const c_char,
    /// One of `DYNADAT_U64` to `DYNADAT_VEC_F64`.
    pub type_id: u32,
    /// In a call, whether it can have no value. Columns say that by their `validity`.
    pub is_optional: bool,
}

/// A type that C can have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    U64,
    I64,
    F64,
    Bool,
    Str,
    Bytes,
    VecF32,
    VecF64,
}

pub(crate) struct Named<'a> {
    pub kinds: Vec<Kind>,
    /// Each name, with whether it is optional.
    pub fields: Vec<(&'a str, bool)>,
}

impl Named<'_> {
    /// # Safety
    /// As the header says.
    pub unsafe fn read(fields: *const dynadat_field, count: usize, what: &str) -> Outcome<Self> {
        let (mut kinds, mut named) = (Vec::new(), Vec::new());
        // SAFETY: the caller's promise.
        for field in unsafe { items(fields, count, what) }? {
            // SAFETY: the caller's promise.
            let name = unsafe { name(field.name, "a field's name") }?;
            named.push((name, field.is_optional));
            kinds.push(match field.type_id {
                DYNADAT_U64 => Kind::U64,
                DYNADAT_I64 => Kind::I64,
                DYNADAT_F64 => Kind::F64,
                DYNADAT_BOOL => Kind::Bool,
                DYNADAT_STR => Kind::Str,
                DYNADAT_BYTES => Kind::Bytes,
                DYNADAT_VEC_F32 => Kind::VecF32,
                DYNADAT_VEC_F64 => Kind::VecF64,
                other => return Err(misuse(format_args!("{other}, the type of `{name}`, is no type"))),
            });
        }
        Ok(Self { kinds, fields: named })
    }

    pub fn names(&self) -> Vec<&str> {
        self.fields.iter().map(|&(name, _)| name).collect()
    }

    /// Refuses a type that is not the program's.
    pub fn check(&self, ports: impl IntoIterator<Item = PortType>, are_outputs: bool) -> Outcome {
        use PortType::*;
        for (((name, _), &kind), port) in self.fields.iter().zip(&self.kinds).zip(ports) {
            let (own, spelt) = match port {
                U8 | U16 | U32 | U64 => (Kind::U64, "U64"),
                I8 | I16 | I32 | I64 => (Kind::I64, "I64"),
                F64 => (Kind::F64, "F64"),
                Bool => (Kind::Bool, "BOOL"),
                Str => (Kind::Str, "STR"),
                Bytes => (Kind::Bytes, "BYTES"),
                VecF32 => (Kind::VecF32, "VEC_F32"),
                VecF64 => (Kind::VecF64, "VEC_F64"),
                _ => {
                    return Err(misuse(format_args!(
                        "`{name}` is {port}, which C has no type for; convert it with `as`"
                    )));
                }
            };
            if kind != own && !(are_outputs && kind == Kind::Bool && port == U64) {
                return Err(misuse(format_args!("`{name}` is {port}, so its type is DYNADAT_{spelt}")));
            }
        }
        Ok(())
    }
}
