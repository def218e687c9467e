//! Numbers and `bool`s from text, bytes and JSON.

#[cfg(feature = "json")]
use serde_json::Value as Tree;

use super::number::{Check, IntegerType, Number, width};
use crate::value::numeric::little_endian;
use crate::value::{PortType, ValueRef};

pub(super) type Converted<T = ()> = Result<T, &'static str>;

pub(super) const NO_ADAPTER: &str = "no adapter converts this kind of value to the type that is needed";

pub(crate) fn parse(text: &str, to: PortType) -> Converted<ValueRef<'static>> {
    let text = text.trim();
    let number = match to {
        PortType::Bool if text == "1" || text.eq_ignore_ascii_case("true") => return Ok(ValueRef::Bool(true)),
        PortType::Bool if text == "0" || text.eq_ignore_ascii_case("false") => return Ok(ValueRef::Bool(false)),
        PortType::Bool => return Err("expected `true`, `false`, `1` or `0`"),
        PortType::F16 | PortType::F32 => match text.parse::<f32>() {
            // Whether the text is out of range, or is infinite itself, shows in its `f64`.
            Ok(x) if x.is_infinite() => text.parse().ok().map(Number::Float),
            single => single.ok().map(|x| Number::Float(x.into())),
        },
        PortType::F64 => text.parse().ok().map(Number::Float),
        PortType::U128 => text.parse().ok().map(Number::WideUnsigned),
        PortType::I128 => text.parse().ok().map(Number::WideSigned),
        _ if to.kind() == PortType::I64 => text.parse().ok().map(Number::Signed),
        _ => text.parse().ok().map(Number::Unsigned),
    };
    number.ok_or("the text is not a number of the target type")?.convert(to, Check::Truncated)
}

#[inline(always)]
pub(super) fn from_bytes(bytes: &[u8], to: PortType) -> Converted<ValueRef<'static>> {
    if bytes.len() != width(to) {
        return Err("the number of bytes is not the width of the target type");
    }
    let bits = bytes.try_into().map_or_else(|_| little_endian(bytes).into(), u128::from_le_bytes);
    Ok(match (IntegerType::of(to), to) {
        (Some(integer), _) if integer.signed => {
            let unused = 127 - integer.bits;
            integer.value((((bits << unused) as i128) >> unused) as u128)
        }
        (Some(integer), _) => integer.value(bits),
        (_, PortType::Bool) => ValueRef::Bool(bits != 0),
        (_, PortType::F64) => ValueRef::F64(f64::from_bits(bits as u64)),
        _ => ValueRef::U64(bits as u64),
    })
}

#[cfg(feature = "json")]
#[inline(always)]
pub(super) fn from_tree(tree: &Tree, to: PortType) -> Converted<ValueRef<'static>> {
    let number = match (tree, to) {
        (_, PortType::Bool) => return tree.as_bool().map(ValueRef::Bool).ok_or("expected a JSON boolean"),
        (Tree::String(text), PortType::U128 | PortType::I128) => return parse(text, to),
        (_, PortType::F16 | PortType::F32 | PortType::F64) => {
            tree.as_f64().map(Number::Float).ok_or("expected a JSON number")
        }
        _ => tree.as_u64().map(Number::Unsigned).or(tree.as_i64().map(Number::Signed)).ok_or("expected a JSON integer"),
    };
    number?.convert(to, Check::Truncated)
}
