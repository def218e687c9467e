//! Nodes that describe a value of any type.

use std::fmt::Write;

use super::adapters::wire_or_kind;
use super::bills;
use super::primitives::{TextLimit, only};
use crate::nodes::template::widened;
use crate::nodes::{Body, Node, Style};
use crate::value::{PortType, ValueRef};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "type_of(input: any) -> str",
            "The keyword of the wire's type, or of the value's on a `dyn` wire; but `String` for text.",
            |call| {
                let port = call.wires()[0];
                Ok(Body::writer(move |out: &mut String, value: Option<ValueRef>| {
                    out.push_str(type_name(wire_or_kind(port, value.unwrap_or(ValueRef::None))));
                }))
            },
        )
        .giving_bytes(16),
        Node::new("debug_repr(input: any) -> str", "The value with its kind, such as `U64(7)` or `None`.", |call| {
            let (limit, port) = (TextLimit::of(call), call.wires()[0]);
            Ok(Body::writer(move |out: &mut String, value: Option<ValueRef>| {
                if let Some(ValueRef::Str(text)) = value {
                    limit.reserve_escaped(out, text, |piece, out| write_debug(ValueRef::Str(piece), out))?;
                }
                write_debug(widened(port, value.unwrap_or(ValueRef::None)), out);
                limit.check(out.len())
            }))
        })
        .costing(|sizes| bills::of_debug_text(sizes, 0)),
        Node::new(
            "exactly_one_value(body: any) -> str",
            "The text of the one value in a vector, or in a JSON result of one row and one column. Fails on any other.",
            |call| {
                let port = call.wires()[0];
                Ok(Body::writer(move |out: &mut String, value: Option<ValueRef>| {
                    only_value(value.ok_or("there is no value")?)
                        .map(|value| Style::Display.write_any(port, value, out))
                }))
            },
        )
        .costing(|sizes| bills::of_text(sizes, 0)),
        Node::new(
            "json_text(input: any) -> str",
            "The strings, numbers and booleans of a JSON value, one a line; the display text of any other.",
            |call| {
                let port = call.wires()[0];
                Ok(Body::writer(move |out: &mut String, value: Option<ValueRef>| match value {
                    #[cfg(feature = "json")]
                    Some(ValueRef::Json(tree)) => super::json::write_leaves(tree, out),
                    Some(value) => Style::Display.write_any(port, value, out),
                    None => {}
                }))
            },
        )
        .costing(|sizes| bills::of_text(sizes, 0)),
    ]);
}

fn type_name(port: PortType) -> &'static str {
    if port == PortType::Str { "String" } else { port.keyword() }
}

pub(super) fn write_debug(value: ValueRef, out: &mut String) {
    out.push_str(match value {
        ValueRef::None => return out.push_str("None"),
        ValueRef::U64(_) => "U64",
        ValueRef::I64(_) => "I64",
        ValueRef::F64(_) => "F64",
        ValueRef::Bool(_) => "Bool",
        ValueRef::Str(_) => "Str",
        ValueRef::Bytes(_) => "Bytes",
        _ => value.kind().map_or("", type_name),
    });
    out.push('(');
    match value {
        ValueRef::Str(text) => _ = write!(out, "{text:?}"),
        ValueRef::Bytes(bytes) => _ = write!(out, "{bytes:?}"),
        _ => value.write_display(out),
    }
    out.push(')');
}

fn only_value(value: ValueRef<'_>) -> Result<ValueRef<'_>, &'static str> {
    match (value, value.elements()) {
        #[cfg(feature = "json")]
        (ValueRef::Json(tree), _) => super::json::only_leaf(tree),
        (ValueRef::Reg(..), _) | (_, None) => Ok(value),
        (_, Some(elements)) => Ok(only(elements).ok_or("expected a vector of one element")?.widened()),
    }
}
