//! What each adapter does, for a value of any type.

#[cfg(feature = "json")]
use serde_json::Value as Tree;

use super::number::{Check, Number, width, word_of};
#[cfg(feature = "json")]
use super::scalar::from_tree;
use super::scalar::{Converted, NO_ADAPTER, from_bytes, parse};
use super::vector;
use crate::nodes::Results;
use crate::nodes::conversion::converts;
use crate::nodes::library::nan::one_wide_nan;
use crate::nodes::library::primitives::TextLimit;
use crate::value::{PortType, ValueRef, float, read_hex};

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
    if text.len() % 2 == 1 {
        return Err("expected an even number of hex digits");
    }
    read_hex(text, out).ok_or("expected only hex digits")
}

/// The type that `value` is converted from, on a wire of type `port`.
pub(in crate::nodes::library) fn wire_or_kind(port: PortType, value: ValueRef) -> PortType {
    if port == PortType::Dyn { value.kind().unwrap_or(port) } else { port }
}
