//! The nodes that are templates.

use super::hole::{Placeholder, widened, write_hole};
use super::{Part, Style, Template, is_true};
use crate::nodes::{Body, Call, Node};
use crate::value::{Encoding, HoleFormat, HoleStyle, PortType, ValueRef};

/// Takes the leading digits off `text`, and gives their number if there are any.
fn number(text: &mut &str) -> Result<Option<u64>, String> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    *text = rest;
    let parsed = (!digits.is_empty()).then(|| digits.parse());
    parsed.transpose().map_err(|_| format!("expected a width or precision that fits u64, found {digits}"))
}

fn placeholder(call: &Call, body: &str, port: PortType) -> Result<Style, String> {
    let mut rest = body.strip_prefix(':').unwrap_or(body);
    let zeros = matches!(rest.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let width = number(&mut rest)?.unwrap_or(0);
    let mut precision = None;
    if let Some(after) = rest.strip_prefix('.') {
        rest = after;
        precision = number(&mut rest)?;
    }
    let is_kept = match (rest, port.kind()) {
        ("" | "d" | "f" | "s" | "?" | "x" | "X" | "b" | "o", PortType::Dyn) => true,
        ("" | "d" | "?" | "x" | "X" | "b" | "o", PortType::U64) => precision.is_none(),
        ("" | "f" | "?", PortType::F64) => true,
        ("" | "s", PortType::Str) => precision.is_none() && !zeros,
        ("" | "d" | "s" | "?", _) => precision.is_none() && width == 0,
        _ => false,
    };
    if !is_kept {
        call.warn(format!(
            "part of `{{{body}}}` does nothing to a value of type {port}; `printf` takes a width, `.N` for a float \
             and `x`, `X`, `b` or `o` for an unsigned integer, and a tile's holes can align"
        ));
    }
    Ok(match (width, precision, rest.chars().next()) {
        (0, None, None) => Style::Display,
        (_, _, conversion) => Style::Printf(Placeholder { zeros, width, precision, conversion }),
    })
}

fn printf(call: &Call) -> Result<Body, String> {
    let (mut template, mut rest, mut wire) = (Template::default(), call.str(0), 0);
    while let Some(brace) = rest.find(['{', '}']) {
        template.literal(&rest[..brace]);
        let (mark, after) = rest[brace..].split_at(1);
        if mark == "}" || after.starts_with('{') {
            template.literal(mark);
            rest = after.strip_prefix(mark).unwrap_or(after);
            continue;
        }
        let body;
        (body, rest) = after.split_once('}').unwrap_or((after, ""));
        let port = call.wires().get(wire).copied().unwrap_or(PortType::Dyn);
        template.push(Part::Hole { wire, port, style: placeholder(call, body, port)? });
        wire += 1;
    }
    template.literal(rest);
    if wire < call.wires().len() {
        call.warn("there are more values than placeholders, so the last are dropped; write `{}` for each");
    }
    if wire > call.wires().len() {
        return Ok(Body::variadic(|_, _| Err("the format has more placeholders than there are values")));
    }
    Ok(template.into_body(call.wires(), call.limits().text_bytes))
}

fn concatenation(call: &Call) -> Result<Body, String> {
    let hole = |(wire, &port)| Part::Hole { wire, port, style: Style::Joined };
    Ok(Template(call.wires().iter().enumerate().map(hole).collect()).into_body(call.wires(), call.limits().text_bytes))
}

fn tile_encode(call: &Call) -> Result<Body, String> {
    let mut parts = call.str(0).splitn(5, '|');
    let [encoding, position, keyword, format, flags] = std::array::from_fn(|_| parts.next().unwrap_or(""));
    let encoding = match (encoding, position) {
        _ if flags.contains('r') => Encoding::Raw,
        ("csv", _) => Encoding::Csv,
        ("json", "value") => Encoding::JsonValue,
        ("json", "string") => Encoding::JsonString,
        _ => Encoding::Raw,
    };
    let style = HoleStyle { format: HoleFormat::parse(format)?, encoding, required: false };
    let row = match PortType::from_keyword(keyword) {
        Some(port) if port.is_numeric() || matches!(port, PortType::Bool | PortType::Str) => Some(port),
        _ => (!keyword.is_empty()).then_some(PortType::Dyn),
    };
    let (port, as_condition) = (call.wires()[0], flags.contains('c'));
    Ok(Body::writer(move |out: &mut String, value: Option<ValueRef>| {
        let value = value.unwrap_or(ValueRef::None);
        let truth = is_true(port, value);
        if as_condition {
            return out.push(if truth { '1' } else { '0' });
        }
        let as_truth = row == Some(PortType::Bool) && !(value.is_none() && encoding == Encoding::JsonValue);
        let value = if as_truth { ValueRef::Bool(truth) } else { widened(port, value) };
        write_hole(style, row.or(value.kind()).unwrap_or(PortType::Dyn), value, out);
    }))
}

pub(in crate::nodes) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "printf(#format: str, values: any...) -> str",
            "The format, with each `{:[0][width][.precision][x|X|b|o]}` replaced by the next value. \
             `{{` and `}}` give single braces. Fails if the values run out.",
            printf,
        )
        .rendering(),
        Node::new(
            "str_concat(values: any...) -> str",
            "The values joined: floats with no exponent, bytes as lossy UTF-8, and the rest as display text.",
            concatenation,
        )
        .rendering(),
        Node::new(
            "tile_encode(value: any, #spec: str) -> str",
            "The value as a tile's hole would write it, by `ENCODING|POSITION|TYPE|FORMAT|FLAGS`. Takes None.",
            tile_encode,
        ),
        Node::with_body(
            "without_final_comma(text: str) -> str",
            "The text, less one comma at its end. `polytile_json` closes an object of directives with it.",
            Body::writer(|out: &mut String, text: &str| out.push_str(text.strip_suffix(',').unwrap_or(text))),
        )
        .ours(),
    ]);
}
