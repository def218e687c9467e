//! The string functions of SQL, as PostgreSQL has them. Places count characters, from 1.

use std::ops::Range;

use super::characters;
use crate::nodes::library::alias;
use crate::nodes::library::primitives::TextLimit;
use crate::nodes::library::signed::{IntWire, int_of};
use crate::nodes::{Bill, Body, Call, Carries, Extent, Node, Word};
use crate::value::{PortType, ValueRef};

type Outcome = Result<(), &'static str>;

const BYTES: &str = "How many bytes it has.";

pub(super) fn add(nodes: &mut Vec<Node>) {
    let strings = [
        length(),
        size("octet_length(text: str) -> u64", BYTES, Body::new(|text: &str| text.len() as u64))
            .or(length_in_bytes("octet_length")),
        trimmer("trim", "both ends", |text, set| text.trim_matches(|each| set.contains(each))),
        trimmer("ltrim", "the start", |text, set| text.trim_start_matches(|each| set.contains(each))),
        trimmer("rtrim", "the end", |text, set| text.trim_end_matches(|each| set.contains(each))),
        padder("lpad", true),
        padder("rpad", false),
        substring(),
        cutter("left", "The first `count` characters; below 0, all but so many of the last.", |count, length| {
            0..if count < 0 { length + count } else { count }
        }),
        cutter("right", "The last `count` characters; below 0, all but so many of the first.", |count, length| {
            (if count < 0 { -count } else { length - count })..length
        }),
        Node::with_body(
            "reverse(text: str) -> str",
            "The characters, from the last to the first.",
            Body::writer(|out: &mut String, text: &str| out.extend(text.chars().rev())).measuring(part_of_first),
        ),
        Node::new("repeat(text: str, count: int) -> str", "The text, `count` times.", |call| Ok(repeat(call))),
        Node::new(
            "split_part(text: str, delimiter: str, place: int) -> str",
            "The field at `place`, counted from the end if that is below 0; `\"\"` past the last. Fails on 0.",
            |call| Ok(split_part(call)),
        ),
        Node::function("strpos(text: str, part: str) -> u64", "Where `part` first starts; 0 if nowhere.", position)
            .linear(8.0, 0.0)
            .giving(|_| any_length()),
        Node::function(
            "position(part: str, text: str) -> u64",
            "As `strpos`, with `part` first.",
            |part: &str, text: &str| position(text, part),
        )
        .linear(8.0, 0.0)
        .giving(|_| any_length()),
        Node::with_body(
            "starts_with(text: str, part: str) -> bool",
            "Whether it starts so.",
            Body::new(|text: &str, part: &str| text.starts_with(part))
                .reading_bytes(|e| e.give(e.view(0).starts_with(e.needle(1)))),
        )
        .weighing(40)
        .costing(|sizes| Bill::of_work(sizes.of(1) / 4.0)),
        Node::with_body(
            "ends_with(text: str, part: str) -> bool",
            "Whether it ends so.",
            Body::new(|text: &str, part: &str| text.ends_with(part))
                .reading_bytes(|e| e.give(e.view(0).ends_with(e.needle(1)))),
        )
        .weighing(40)
        .costing(|sizes| Bill::of_work(sizes.of(1) / 4.0)),
        Node::with_body(
            "contains(text: str, part: str) -> bool",
            "Whether it holds `part`.",
            Body::new(|text: &str, part: &str| text.contains(part))
                // SAFETY: both wires are text.
                .scanning(|e| e.give(e.is_wanted().then_or_zero(|| unsafe { e.view(0).contains(e.needle(1)) }))),
        )
        .weighing(150)
        .linear(8.0, 0.0),
        Node::function("ascii(text: str) -> u64", "The code point of the first character; 0 of none.", |text: &str| {
            text.chars().next().map_or(0, u64::from)
        })
        .of_any_size()
        .giving(|_| Carries::unsigned(0, char::MAX.into())),
        Node::with_body(
            "chr(code: u64) -> str",
            "The character of a code point. Fails on 0, and if there is none.",
            Body::writer(|out: &mut String, code: u64| {
                let character = u32::try_from(code).ok().and_then(char::from_u32).filter(|_| code != 0);
                character.map(|character| out.push(character)).ok_or("no character has that code point")
            }),
        )
        .giving_bytes(4),
    ];
    nodes.extend(strings.map(Node::ours));
    alias(nodes, "substring", &["substr"]);
    alias(nodes, "trim", &["btrim"]);
}

/// The extent of some of the first wire's characters.
fn part_of_first(wires: &[Extent]) -> Extent {
    wires[0]
}

/// No allocation is longer.
fn any_length() -> Carries {
    Carries::unsigned(0, i64::MAX as u64)
}

/// A node that gives how many bytes or elements its one wire has.
fn size(signature: &str, doc: &str, body: Body) -> Node {
    Node::with_body(signature, doc, body.reading_bytes(|e| e.give(e.view(0).length())))
        .giving(|_| any_length())
        .of_any_size()
}

fn length_in_bytes(name: &str) -> Node {
    size(&format!("{name}(bytes: bytes) -> u64"), BYTES, Body::new(|bytes: &[u8]| bytes.len() as u64))
}

fn length() -> Node {
    let of_text = Body::new(|text: &str| text.chars().count() as u64)
        .scanning(|e| e.give(e.is_wanted().then_or_zero(|| characters::count(e.view(0)))));
    let mut node = Node::with_body("length(text: str) -> u64", "How many characters it has.", of_text)
        .weighing(50)
        .giving(|_| any_length())
        .or(length_in_bytes("length"));
    for port in PortType::ALL.iter().filter(|port| port.is_vector()) {
        let elements = Body::new(|vector: ValueRef| vector.elements().map_or(0, Iterator::count) as u64);
        node = node.or(size(&format!("length(vector: {port}) -> u64"), "How many elements it has.", elements));
    }
    node
}

fn trimmer(name: &str, ends: &str, trim: for<'a> fn(&'a str, &str) -> &'a str) -> Node {
    let spaces =
        Body::writer(move |out: &mut String, text: &str| out.push_str(trim(text, " "))).measuring(part_of_first);
    let chosen = Body::writer(move |out: &mut String, text: &str, set: &str| out.push_str(trim(text, set)))
        .measuring(part_of_first);
    Node::with_body(&format!("{name}(text: str) -> str"), &format!("The text without the spaces at {ends}."), spaces)
        .or(Node::with_body(&format!("{name}(text: str, characters: str) -> str"), "The same of any of these.", chosen)
            // Each character is looked for in the whole set.
            .costing(|sizes| Bill::new(sizes.of(0) * (20.0 + sizes.of(1) / 2.0), sizes.of(0))))
}

/// The part of a range that lies from 0 to `length`.
fn within(range: Range<i128>, length: usize) -> Range<usize> {
    let start = range.start.clamp(0, length as i128);
    start as usize..range.end.clamp(start, length as i128) as usize
}

/// The characters of a range that is counted from 0, as far as the text has them.
fn characters(text: &str, range: Range<i128>) -> &str {
    let range = within(range, text.len());
    let offset = |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset);
    let rest = &text[offset(text, range.start)..];
    &rest[..offset(rest, range.len())]
}

/// `range` is given the count and the text's length.
fn cutter(name: &str, doc: &str, range: fn(i128, i128) -> Range<i128>) -> Node {
    Node::new(&format!("{name}(text: str, count: int) -> str"), doc, move |call| {
        let wire = IntWire::of(call.facts(), 1);
        Ok(Body::writer(move |out: &mut String, text: &str, count: Word| {
            out.push_str(characters(text, range(wire.read(count), text.chars().count() as i128)));
        })
        .measuring(part_of_first))
    })
}

fn substring() -> Node {
    let form = |port: PortType, count: &str, doc: &str| {
        Node::new(&format!("substring(text: {port}, start: int{count}) -> {port}"), doc, |call| Ok(slicer(call)))
            .weighing(120)
    };
    form(PortType::Str, "", "The characters from place `start` on. The first is at 1.")
        .or(form(PortType::Str, ", count: int", "Those at `count` places from `start`. Fails if `count` is negative."))
        .or(form(PortType::Bytes, "", "The same of bytes."))
        .or(form(PortType::Bytes, ", count: int", "The same of bytes."))
}

fn slicer(call: &Call) -> Body {
    let body = Body::variadic(move |wires, results| {
        let start = int_of(wires.get(1)).unwrap_or(1) - 1;
        let end = match int_of(wires.get(2)) {
            Some(..0) => return Err("the count is negative"),
            Some(count) => start + count,
            None => i128::MAX,
        };
        match wires.get(0) {
            ValueRef::Bytes(bytes) => results.set(0, ValueRef::Bytes(&bytes[within(start..end, bytes.len())])),
            text => results.set(0, ValueRef::Str(characters(text.as_str().unwrap_or(""), start..end))),
        }
        Ok(())
    });
    let (start, count) = (IntWire::of(call.facts(), 1), (call.wires().len() > 2).then(|| IntWire::of(call.facts(), 2)));
    let is_text = call.wires()[0] == PortType::Str;
    let body = if is_text { body.scanning(move |e| characters::substring(e, start, count)) } else { body };
    body.measuring(part_of_first)
        .unfailing_if(call.carries.get(2).is_none_or(|count| count.is_within(0.0, f64::INFINITY)))
}

fn padder(name: &str, is_in_front: bool) -> Node {
    let form = |fill: &str, doc: &str| {
        Node::new(&format!("{name}(text: str, length: int{fill}) -> str"), doc, move |call| {
            let (wire, limit) = (IntWire::of(call.facts(), 1), TextLimit::of(call));
            let most = limit.most() as f64;
            call.cost(move |sizes| {
                let padding = sizes.of(1).min(most) * if sizes.count() == 2 { 1.0 } else { 4.0 };
                Bill::new(4.0 * sizes.of(0) + 8.0 * sizes.of(1).min(most), sizes.of(0) + padding)
            });
            let pad = move |out: &mut String, text: &str, length: Word, fill: &str| {
                pad(text, wire.read(length), fill, is_in_front, limit, out)
            };
            let body = match call.wires().len() {
                2 => Body::writer(move |out: &mut String, text: &str, length: Word| pad(out, text, length, " ")),
                _ => Body::writer(pad),
            };
            // A character has at most four bytes.
            Ok(body.unfailing_if(limit.size((4 * wire.ends().1).clamp(0, u64::MAX.into()) as u64).is_ok()))
        })
    };
    let side = if is_in_front { "in front" } else { "behind" };
    form("", &format!("The text with spaces {side} up to `length` characters, or cut to that many."))
        .or(form(", fill: str", "The same with `fill`, repeated."))
}

fn pad(text: &str, length: i128, fill: &str, is_in_front: bool, limit: TextLimit, out: &mut String) -> Outcome {
    let text = characters(text, 0..length);
    let missing = if fill.is_empty() { 0 } else { (length - text.chars().count() as i128).max(0) as u64 };
    let missing = limit.size(missing)?;
    out.push_str(if is_in_front { "" } else { text });
    out.extend(fill.chars().cycle().take(missing));
    out.push_str(if is_in_front { text } else { "" });
    limit.check(out.len())
}

fn repeat(call: &Call) -> Body {
    let (wire, limit) = (IntWire::of(call.facts(), 1), TextLimit::of(call));
    call.cost(move |sizes| {
        let [size, count] = [sizes.of(0) * sizes.of(1), sizes.of(1)].map(|amount| amount.min(limit.most() as f64));
        Bill { sure_size: size, ..Bill::new(size + 8.0 * count.min(size), size) }
    });
    Body::writer(move |out: &mut String, text: &str, count: Word| -> Outcome {
        let size = limit.size((wire.read(count).max(0) as u64).saturating_mul(text.len() as u64))?;
        out.reserve_exact(size);
        while out.len() < size {
            out.push_str(text);
        }
        Ok(())
    })
}

fn split_part(call: &Call) -> Body {
    let wire = IntWire::of(call.facts(), 2);
    call.cost(|sizes| Bill::new(40.0 * sizes.total(), sizes.of(0)));
    let body = Body::writer(move |out: &mut String, text: &str, delimiter: &str, place: Word| {
        // With no delimiter the text is one field.
        let fields = || text.splitn(if delimiter.is_empty() { 1 } else { usize::MAX }, delimiter);
        let index = match wire.read(place) {
            0 => return Err("fields are counted from 1, or from -1 at the end"),
            place @ ..0 => fields().count() as i128 + place,
            place => place - 1,
        };
        out.push_str(usize::try_from(index).ok().and_then(|index| fields().nth(index)).unwrap_or(""));
        Ok(())
    });
    body.measuring(part_of_first).unfailing_if(call.carries[2].is_never_zero())
}

fn position(text: &str, part: &str) -> u64 {
    text.find(part).map_or(0, |offset| text[..offset].chars().count() as u64 + 1)
}
