//! What each adapter does, for a value of any type.

use data_encoding::HEXLOWER_PERMISSIVE;
#[cfg(feature = "json")]
use serde_json::Value as Tree;

use super::number::{Check, IntegerType, Number, width, word_of};
use super::{converts, vector};
use crate::nodes::Results;
use crate::nodes::library::nan::one_wide_nan;
use crate::nodes::library::primitives::TextLimit;
use crate::value::{PortType, ValueRef, float};

pub(super) type Converted<T = ()> = Result<T, &'static str>;

pub(super) const NO_ADAPTER: &str = "no adapter converts this kind of value to the type that is needed";
const NOT_FINITE: &str = "JSON has no NaN or infinity";

/// Sets the first result to `value`, which is of type `from`, as a value of type `to`.
pub(in crate::nodes::library) fn convert(
    value: ValueRef,
    from: PortType,
    to: PortType,
    limit: TextLimit,
    results: &mut Results,
) -> Converted {
    match to {
        _ if from == to || to == PortType::Dyn => results.set(0, value),
        _ if !converts(from, to) => return Err(NO_ADAPTER),
        _ if to.is_register() => results.set(0, value),
        _ if to.is_vector() => return vector::convert(value, to, results),
        PortType::Str => {
            return results.fill(0, |out| write_text(value, from, out).and_then(|()| limit.check(String::len(out))));
        }
        PortType::Bytes => {
            return results.fill(0, |out| write_bytes(value, from, out).and_then(|()| limit.check(Vec::len(out))));
        }
        #[cfg(feature = "json")]
        PortType::Json => results.set_tree(0, to_tree(value, from, limit)?),
        #[cfg(not(feature = "json"))]
        PortType::Json => return Err(NO_ADAPTER),
        _ => results.set(0, to_scalar(value, from, to)?),
    }
    Ok(())
}

fn to_scalar(value: ValueRef, from: PortType, to: PortType) -> Converted<ValueRef<'static>> {
    match value {
        ValueRef::Str(text) => parse(text, to),
        ValueRef::Bytes(bytes) => from_bytes(bytes, to),
        #[cfg(feature = "json")]
        ValueRef::Json(tree) => from_tree(tree, to),
        _ => Number::read(value, from).convert(to, Check::between(from, to)),
    }
}

/// The number that a value of type `port` is, or that its text spells. An integer stays one.
#[inline]
pub(in crate::nodes::library) fn number_of(value: ValueRef, port: PortType) -> Converted<Number> {
    match value.kind() {
        Some(kind) if kind <= PortType::Bool => {
            Ok(Number::read(value, if port == PortType::Dyn { kind } else { port }))
        }
        Some(kind @ (PortType::Str | PortType::Json)) => {
            let mut readings = [PortType::U128, PortType::I128, PortType::F64].into_iter();
            let number = readings.find_map(|to| Some(Number::read(to_scalar(value, kind, to).ok()?, to)));
            number.map(Number::narrowed).ok_or("expected a number, found text or JSON that is none")
        }
        _ => Err("expected a number, found another kind of value"),
    }
}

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
    let word = || bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let bits = bytes.try_into().map_or_else(|_| word().into(), u128::from_le_bytes);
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

fn check_finite(value: ValueRef) -> Converted {
    let is_finite = match value {
        ValueRef::VecF16(elements) => elements.iter().all(|x| x.is_finite()),
        ValueRef::VecF32(elements) => elements.iter().all(|x| x.is_finite()),
        ValueRef::VecF64(elements) => elements.iter().all(|x| x.is_finite()),
        _ => true,
    };
    if is_finite { Ok(()) } else { Err(NOT_FINITE) }
}

#[cfg(feature = "json")]
#[inline(always)]
fn to_tree(value: ValueRef, from: PortType, limit: TextLimit) -> Converted<Tree> {
    match (value, Number::read(value, from)) {
        (ValueRef::Str(text), _) => crate::value::read_json(text, limit.of_tree.0, limit.of_tree.1),
        (_, Number::Float(x)) => serde_json::Number::from_f64(x).map(Tree::Number).ok_or(NOT_FINITE),
        _ => check_finite(value).map(|()| value.to_json()),
    }
}

/// Appends the text of a value that is not a vector.
#[inline]
pub(super) fn write_scalar(value: ValueRef, from: PortType, out: &mut String) {
    match (Number::read(value, from), from) {
        (Number::Float(x), PortType::F16) => float::write_debug(x as f32, out),
        (Number::Float(x), PortType::F32) => float::write_plain(x as f32, out),
        (Number::Float(x), _) => float::write_plain(x, out),
        _ => value.write_display(out),
    }
}

fn write_text(value: ValueRef, from: PortType, out: &mut String) -> Converted {
    check_finite(value)?;
    if from.is_vector() {
        value.write_json(out)
    } else {
        write_scalar(value, from, out)
    }
    Ok(())
}

fn write_bytes(value: ValueRef, from: PortType, out: &mut Vec<u8>) -> Converted {
    let bits = match value {
        ValueRef::Str(text) => return decode_hex(text.trim(), out),
        #[cfg(feature = "json")]
        ValueRef::Json(tree) => return decode_hex(tree.as_str().ok_or("expected a JSON string of hex digits")?, out),
        _ if from.is_vector() => {
            out.extend_from_slice(vector::bytes_of(value));
            return Ok(());
        }
        ValueRef::U128(n) => n,
        ValueRef::I128(n) => n as u128,
        _ => word_of(value).into(),
    };
    write_number_bytes(bits, from, out);
    Ok(())
}

/// Appends a number or `bool` that a slot holds as `bits`.
#[inline(always)]
pub(super) fn write_number_bytes(bits: u128, from: PortType, out: &mut Vec<u8>) {
    let bits = if from == PortType::F64 { one_wide_nan(f64::from_bits(bits as u64)).to_bits().into() } else { bits };
    let end = out.len() + width(from);
    out.extend_from_slice(&bits.to_le_bytes());
    out.truncate(end);
}

fn decode_hex(text: &str, out: &mut Vec<u8>) -> Converted {
    out.resize(HEXLOWER_PERMISSIVE.decode_len(text.len()).map_err(|_| "expected an even number of hex digits")?, 0);
    HEXLOWER_PERMISSIVE.decode_mut(text.as_bytes(), out).map(drop).map_err(|_| "expected only hex digits")
}
