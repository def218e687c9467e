//! The display text of a value.

use std::fmt::{self, Write};

use super::append::write_signed;
use super::extension::write_extension;
use super::{Element, PortType, Value, ValueRef, float, write_hex};

impl ValueRef<'_> {
    /// Appends the value's display text, which is what `Display` gives, without allocating.
    #[inline(always)]
    pub fn write_display(self, out: &mut String) {
        match self {
            Self::U64(n) => super::write_decimal(n, 0, out),
            Self::F64(x) => float::write_debug(x, out),
            Self::Str(text) => super::push_text(text, out),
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
            Self::Ext(extension) => write_extension(&**extension, out),
            Self::Handle(_) => out.push_str("<handle>"),
            Self::None => {}
            _ => {
                self.write_elements(
                    ", ",
                    out,
                    #[inline(always)]
                    |element, out| match element {
                        Element::Single(x) => float::write_debug(x, out),
                        Element::Double(x) => float::write_debug(x, out),
                        Element::Integer(n) => write_signed(n, out),
                    },
                );
            }
        }
    }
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
    use half::f16;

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
