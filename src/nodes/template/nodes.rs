//! The nodes that are templates.

use super::hole::{widened, write_any_hole};
use super::{Part, Rates, Style, Template, is_true};
use crate::nodes::{Bill, Body, Call, Node, Refusal};
use crate::value::{Encoding, HoleFormat, HoleStyle, Layout, PortType, ValueRef};

const FORMATS: &str = "a placeholder is `{:[[fill]<|^|>][+][#][0][width][.precision][x|X|b|o]}`; `+`, `0` and a \
                       precision need a number, and a radix an unsigned integer";

impl Rates {
    /// Makes these the cost of a call that gives the text.
    pub fn declare(self, call: &Call) {
        call.weigh(self.weight);
        call.cost(move |sizes| {
            let text = self.at(sizes);
            // The text of a JSON value may be made apart first.
            Bill::new(text.work, text.bytes).with_scratch(self.of_trees(sizes))
        });
    }
}

/// The style of what stands between a placeholder's braces.
fn placeholder(call: &Call, written: &str, port: PortType) -> Result<Style, Refusal> {
    let (layout, rest) = Layout::parse(written.strip_prefix(':').unwrap_or(written))?;
    let is_float = matches!(port, PortType::F16 | PortType::F32 | PortType::F64);
    // These letters change nothing, and are kept where they say what happens anyway.
    let has_no_more = match rest {
        "" => true,
        _ if layout.radix.is_some() => false,
        "d" => !is_float && port != PortType::Str && layout.precision.is_none(),
        "f" => is_float || port == PortType::Dyn || layout.precision.is_some(),
        "s" => !matches!(port.kind(), PortType::U64 | PortType::F64),
        _ => rest == "?" && port != PortType::Str,
    };
    if !has_no_more || !layout.fits(port) {
        return Err(Refusal::new(format!("`{{{written}}}` is no format for a value of type {port}")).fix(FORMATS));
    }
    if layout.width as usize > call.limits().text_bytes {
        return Err(super::TOO_LONG.into());
    }
    if layout.width > u16::MAX.into() && !port.is_numeric() {
        return Err(format!("expected a `width` of at most 65535 for a value of type {port}").into());
    }
    Ok(if layout == Layout::default() { Style::Display } else { Style::Printf(layout) })
}

fn printf(call: &Call) -> Result<Body, Refusal> {
    let (mut template, mut rest, mut wire) = (Template::default(), call.str(0), 0);
    while let Some(brace) = rest.find(['{', '}']) {
        template.literal(&rest[..brace]);
        let (mark, after) = rest[brace..].split_at(1);
        if mark == "}" || after.starts_with('{') {
            template.literal(mark);
            rest = after.strip_prefix(mark).unwrap_or(after);
            continue;
        }
        let unclosed = || Refusal::new("a `{` of the format is not closed").fix("write `{{` for a plain brace");
        let written;
        (written, rest) = after.split_once('}').ok_or_else(unclosed)?;
        if let Some(&port) = call.wires().get(wire) {
            template.push(Part::Hole { wire, port, style: placeholder(call, written, port)? });
        }
        wire += 1;
    }
    template.literal(rest);
    if wire != call.wires().len() {
        let cause = format!("expected as many placeholders as values, found {wire} and {}", call.wires().len());
        return Err(Refusal::new(cause).fix("write `{}` for each value"));
    }
    template.rates().declare(call);
    Ok(template.into_body(call.wires(), call.limits().text_bytes))
}

/// As `str_concat`, but `None` is empty text.
fn sql_concatenation(call: &Call) -> Result<Body, String> {
    let (ports, limit) = (call.wires().to_vec(), call.limits().text_bytes);
    Rates::of_each(&ports, Style::Joined).declare(call);
    let body = Body::variadic(move |values, results| {
        results.fill(0, |out: &mut String| {
            for (value, &port) in values.iter().zip(&ports) {
                Style::Joined.check(value)?;
                Style::Joined.write_any(port, value, out);
                if out.len() > limit {
                    return Err(super::TOO_LONG);
                }
            }
            Ok(())
        })
    });
    Ok(body.taking_none())
}

fn concatenation(call: &Call) -> Result<Body, String> {
    Rates::of_each(call.wires(), Style::Joined).declare(call);
    let hole = |(wire, &port)| Part::Hole { wire, port, style: Style::Joined };
    Ok(Template(call.wires().iter().enumerate().map(hole).collect()).into_body(call.wires(), call.limits().text_bytes))
}

fn tile_encode(call: &Call) -> Result<Body, Refusal> {
    const SPECS: &str =
        "a spec starts with `text`, `csv`, `sql`, `json|value` or `json|string`, and its flags are `r` and `c`";
    let mut parts = call.str(0).splitn(5, '|');
    let [encoding, position, keyword, format, flags] = std::array::from_fn(|_| parts.next().unwrap_or(""));
    let encoding = match (encoding, position) {
        _ if flags.contains(|flag| flag != 'r' && flag != 'c') => None,
        ("text" | "", "" | "value" | "string") => Some(Encoding::Raw),
        ("csv", "" | "value" | "string") => Some(Encoding::Csv),
        ("sql", "" | "value") => Some(Encoding::Sql),
        ("json", "value") => Some(Encoding::JsonValue),
        ("json", "string") => Some(Encoding::JsonString),
        _ => None,
    };
    let encoding = encoding.ok_or_else(|| Refusal::new(format!("`{}` is no spec", call.str(0))).fix(SPECS))?;
    let encoding = if flags.contains('r') { Encoding::Raw } else { encoding };
    let misfit = |cause: String| Refusal::new(cause).fix(HoleFormat::LIST);
    let (written, format) = (format, HoleFormat::parse(format).map_err(misfit)?);
    if !format.fits(call.wires()[0]) {
        return Err(misfit(format!("`{written}` is no format for a value of type {}", call.wires()[0])));
    }
    let style = HoleStyle { format, encoding, required: false };
    let row = match PortType::from_keyword(keyword) {
        Some(port) if port.is_numeric() || matches!(port, PortType::Bool | PortType::Str) => Some(port),
        _ => (!keyword.is_empty()).then_some(PortType::Dyn),
    };
    let (port, as_condition) = (call.wires()[0], flags.contains('c'));
    // The spec may ask for the quotes of a string around any value.
    let text = Style::Tile(style).rate(port);
    call.cost(move |sizes| {
        let text = text.at(sizes.bytes(0));
        Bill::new(2.0 * text.work, 2.0 * text.bytes)
    });
    let body = Body::writer(move |out: &mut String, value: Option<ValueRef>| -> Result<(), &'static str> {
        let value = value.unwrap_or(ValueRef::None);
        let truth = is_true(port, value);
        if as_condition {
            out.push(if truth { '1' } else { '0' });
            return Ok(());
        }
        let as_truth = row == Some(PortType::Bool) && !(value.is_none() && encoding == Encoding::JsonValue);
        let value = if as_truth { ValueRef::Bool(truth) } else { widened(port, value) };
        Style::Tile(style).check(value)?;
        write_any_hole(style, row.or(value.kind()).unwrap_or(PortType::Dyn), value, out);
        Ok(())
    });
    Ok(body.unfailing_if(!Style::Tile(style).may_fail(port)))
}

pub(in crate::nodes) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::checked(
            "printf(#format: str, values: any...) -> str",
            "The format, with each `{:[[fill]<|^|>][+][#][0][width][.precision][x|X|b|o]}` replaced by the next value. \
             `{{` and `}}` give single braces.",
            printf,
        )
        .rendering(),
        Node::new(
            "str_concat(values: any...) -> str",
            "The values joined: floats with no exponent, bytes as UTF-8, and the rest as display text. Fails on other bytes.",
            concatenation,
        )
        .rendering(),
        Node::new("concat(values: any...) -> str", "As `str_concat`, but `None` counts as empty text.", sql_concatenation)
            .ours()
            .rendering(),
        Node::checked(
            "tile_encode(value: any, #spec: str) -> str",
            "The value as a tile's hole would write it, by `ENCODING|POSITION|TYPE|FORMAT|FLAGS`. Takes None.",
            tile_encode,
        ),
        Node::with_body(
            "without_final_comma(text: str) -> str",
            "The text, less one comma at its end. `polytile_json` closes an object of directives with it.",
            Body::writer(|out: &mut String, text: &str| out.push_str(text.strip_suffix(',').unwrap_or(text))),
        ).linear(1.0, 1.0)
        .ours(),
    ]);
}
