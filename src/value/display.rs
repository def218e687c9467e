//! The display text of a value.

use std::fmt::{self, Write};

use half::f16;

use super::append::write_signed;
use super::{PortType, Value, ValueRef, float};

/// One element of a vector or lane of a register. An `f16` counts as its `f32`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Element {
    Integer(i64),
    Single(f32),
    Double(f64),
}

impl Element {
    /// The element as an `i64` or `f64` value.
    pub fn widened(self) -> ValueRef<'static> {
        match self {
            Self::Integer(n) => ValueRef::I64(n),
            Self::Single(x) => ValueRef::F64(x.into()),
            Self::Double(x) => ValueRef::F64(x),
        }
    }
}

fn lane<const N: usize>(bytes: &[u8; 16], index: usize) -> Option<[u8; N]> {
    bytes.as_chunks().0.get(index).copied()
}

impl ValueRef<'_> {
    /// The elements of a vector, or the lanes of a register other than `reg128`.
    pub(crate) fn elements(self) -> Option<impl Iterator<Item = Element>> {
        let has_elements = self.kind().is_some_and(|kind| (PortType::VecI8..=PortType::RegF64x2).contains(&kind));
        (has_elements && self.kind() != Some(PortType::Reg128)).then(|| (0..).map_while(move |i| self.element(i)))
    }

    #[inline(always)]
    fn element(self, i: usize) -> Option<Element> {
        use Element::{Double, Integer, Single};
        Some(match self {
            Self::VecI8(all) => Integer((*all.get(i)?).into()),
            Self::VecI16(all) => Integer((*all.get(i)?).into()),
            Self::VecI32(all) => Integer((*all.get(i)?).into()),
            Self::VecI64(all) => Integer(*all.get(i)?),
            Self::VecF16(all) => Single(all.get(i)?.to_f32()),
            Self::VecF32(all) => Single(*all.get(i)?),
            Self::VecF64(all) => Double(*all.get(i)?),
            Self::Reg(PortType::RegI8x16, bytes) => Integer(i8::from_le_bytes(lane(&bytes, i)?).into()),
            Self::Reg(PortType::RegI16x8, bytes) => Integer(i16::from_le_bytes(lane(&bytes, i)?).into()),
            Self::Reg(PortType::RegI32x4, bytes) => Integer(i32::from_le_bytes(lane(&bytes, i)?).into()),
            Self::Reg(PortType::RegI64x2, bytes) => Integer(i64::from_le_bytes(lane(&bytes, i)?)),
            Self::Reg(PortType::RegF16x8, bytes) => Single(f16::from_le_bytes(lane(&bytes, i)?).to_f32()),
            Self::Reg(PortType::RegF32x4, bytes) => Single(f32::from_le_bytes(lane(&bytes, i)?)),
            Self::Reg(PortType::RegF64x2, bytes) => Double(f64::from_le_bytes(lane(&bytes, i)?)),
            _ => return None,
        })
    }

    /// Appends the value's display text, which is what `Display` gives, without allocating.
    #[inline(always)]
    pub fn write_display(self, out: &mut String) {
        match self {
            Self::U64(n) => super::write_decimal(n, 0, out),
            Self::F64(x) => float::write_debug(x, out),
            Self::Str(text) => out.push_str(text),
            _ => self.write_rarer_display(out),
        }
    }

    fn write_rarer_display(self, out: &mut String) {
        match self {
            Self::I64(n) => write_signed(n, out),
            Self::U128(n) if n >> 64 == 0 => super::write_decimal(n as u64, 0, out),
            Self::I128(n) if n == i128::from(n as i64) => write_signed(n as i64, out),
            Self::U128(n) => out.push_str(itoa::Buffer::new().format(n)),
            Self::I128(n) => out.push_str(itoa::Buffer::new().format(n)),
            Self::Bool(truth) => out.push_str(if truth { "true" } else { "false" }),
            Self::Bytes(bytes) => write_hex(bytes, out),
            #[cfg(feature = "json")]
            Self::Json(tree) => super::write_json_tree(tree, out),
            Self::Reg(PortType::Reg128, bytes) => write_hex(&u128::from_le_bytes(bytes).to_be_bytes(), out),
            // A host's `Display` that fails leaves what it has written.
            Self::Ext(extension) => super::write_extension(&**extension, out),
            Self::Handle(_) => out.push_str("<handle>"),
            _ => {
                let Some(elements) = self.elements() else { return };
                let separator = if matches!(self, Self::Reg(..)) { ", " } else { "," };
                write_list(elements, separator, out, |element, out| match element {
                    Element::Single(x) => float::write_debug(x, out),
                    Element::Double(x) => float::write_debug(x, out),
                    Element::Integer(n) => write_signed(n, out),
                });
            }
        }
    }
}

/// Appends `items` between square brackets.
#[inline(always)]
pub(super) fn write_list<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    out: &mut String,
    write_item: impl Fn(T, &mut String),
) {
    out.push('[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(separator);
        }
        write_item(item, out);
    }
    out.push(']');
}

/// Appends `bytes` as lower-case hex.
pub(crate) fn write_hex(bytes: &[u8], out: &mut String) {
    data_encoding::HEXLOWER.encode_append(bytes, out);
}

impl fmt::Display for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Ext(extension) => {
                let mut text = String::new();
                write!(text, "{extension}")?;
                f.pad(&text)
            }
            Self::Str(text) => f.pad(text),
            Self::U64(n) => f.pad(itoa::Buffer::new().format(n)),
            other => {
                let mut text = String::new();
                other.write_display(&mut text);
                f.pad(&text)
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_text() {
        let lanes = 0x3f80_0000_0000_0001_u128.to_le_bytes();
        for (value, text) in [
            (Value::None, ""),
            (Value::I128(-7), "-7"),
            (Value::F64(1e16), "1e16"),
            (Value::Bytes(vec![0, 255]), "00ff"),
            (Value::VecF32(vec![1.0, 0.1, f32::NAN]), "[1.0,0.1,NaN]"),
            (Value::VecF16(vec![f16::from_f32(0.1)]), "[0.099975586]"),
            (Value::VecI8(vec![]), "[]"),
            (Value::Reg(PortType::RegF32x4, lanes), "[1e-45, 1.0, 0.0, 0.0]"),
            (Value::Reg(PortType::Reg128, lanes), "00000000000000003f80000000000001"),
        ] {
            assert_eq!(value.to_string(), text);
        }
    }
}
