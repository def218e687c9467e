//! A value's *size*: the bytes that budgets count for it. They are the same on every machine.

use super::{PortType, ValueRef};

/// The size of a partition, and the least of any extension value.
pub(crate) const OPAQUE_SIZE: usize = 64;

/// The size of a JSON value, and of an object's member, beside their text.
pub(crate) const JSON_NODE_SIZE: usize = 80;
pub(crate) const JSON_MEMBER_SIZE: usize = 128;

impl PortType {
    /// Whether its values differ in size.
    #[inline]
    pub(crate) fn is_sized(self) -> bool {
        (Self::Str..=Self::VecF64).contains(&self) || matches!(self, Self::Ext | Self::Dyn)
    }

    /// The bytes of each element of a vector, and 1 of any other type.
    pub(crate) fn element_size(self) -> usize {
        match self {
            Self::VecI16 | Self::VecF16 => 2,
            Self::VecI32 | Self::VecF32 => 4,
            Self::VecI64 | Self::VecF64 => 8,
            _ => 1,
        }
    }
}

impl ValueRef<'_> {
    /// It is 0 for what a slot holds by itself.
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Str(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::VecI8(vector) => size_of_val(vector),
            Self::VecI16(vector) => size_of_val(vector),
            Self::VecI32(vector) => size_of_val(vector),
            Self::VecI64(vector) => size_of_val(vector),
            Self::VecF16(vector) => size_of_val(vector),
            Self::VecF32(vector) => size_of_val(vector),
            Self::VecF64(vector) => size_of_val(vector),
            #[cfg(feature = "json")]
            Self::Json(tree) => size_of_tree(tree),
            Self::Ext(value) => value.counted_bytes().max(OPAQUE_SIZE),
            _ => 0,
        }
    }
}

#[cfg(feature = "json")]
fn size_of_tree(tree: &serde_json::Value) -> usize {
    use serde_json::Value as Tree;
    let inside = match tree {
        Tree::String(text) => text.len(),
        Tree::Array(items) => items.iter().map(size_of_tree).sum(),
        Tree::Object(members) => members.iter().map(|(key, it)| JSON_MEMBER_SIZE + key.len() + size_of_tree(it)).sum(),
        _ => 0,
    };
    JSON_NODE_SIZE + inside
}
