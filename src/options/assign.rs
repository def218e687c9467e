//! Reads the text of an assignment.

use crate::nodes::parse_scalar;
use crate::syntax::scaled_integer;
use crate::value::{PortType, Type, Value, ValueRef};

/// The value that `text` gives an input of this type, if it gives one. Text is taken as it is. A number or a `bool`
/// may have spaces around it, and an integer a suffix such as `K` or `Mi`.
pub(crate) fn assigned_value(text: &str, Type { port, logical }: Type) -> Option<Value> {
    if let Some(logical) = logical {
        return logical.parse(text).ok().map(Value::I64);
    }
    if matches!(port, PortType::Str | PortType::Dyn) {
        return Some(text.into());
    }
    if !port.is_numeric() && port != PortType::Bool {
        return None;
    }
    let text = text.trim();
    let (sign, magnitude) = text.strip_prefix('-').map_or(("", text), |magnitude| ("-", magnitude));
    let scaled = scaled_integer(magnitude).filter(|_| port != PortType::Bool).map(|number| format!("{sign}{number}"));
    parse_scalar(scaled.as_deref().unwrap_or(text), port).ok().map(ValueRef::to_value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_type_takes_its_own_values_and_no_other() {
        let cases = [
            ("10K", PortType::U64, Some(Value::U64(10_000))),
            (" -2Ki ", PortType::I32, Some(Value::I64(-2048))),
            ("255", PortType::U8, Some(Value::U64(255))),
            ("0.5", PortType::F32, Some(Value::U64(0.5f32.to_bits().into()))),
            ("1e3", PortType::F64, Some(Value::F64(1000.0))),
            ("18446744073709551616", PortType::U128, Some(Value::U128(1 << 64))),
            ("true", PortType::Bool, Some(Value::Bool(true))),
            (" a ", PortType::Str, Some(" a ".into())),
            ("256", PortType::U8, None),
            ("-1", PortType::U64, None),
            ("1.5", PortType::I64, None),
            ("00", PortType::Bytes, None),
        ];
        for (text, port, expected) in cases {
            assert_eq!(assigned_value(text, port.into()), expected, "{text:?} as {port}");
        }
    }
}
