//! Escaping text for HTML, URLs, JSON and SQL.

use crate::nodes::library::bytes::hex_pair;
use crate::nodes::library::primitives::TextLimit;
use crate::nodes::{Bill, Body, Node};
use crate::value::{check_sql_text, write_json_escaped, write_sql_string};

/// Where a character has two entities, the first is written.
const ENTITIES: [(u8, &str); 6] =
    [(b'&', "&amp;"), (b'<', "&lt;"), (b'>', "&gt;"), (b'"', "&quot;"), (b'\'', "&#x27;"), (b'\'', "&#39;")];

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        escaper("html_encode", "Writes `&`, `<`, `>` and both quotes as entities.", html_encode),
        escaper("url_encode", "Writes each byte but letters, digits and `-_.~` as `%XX`.", url_encode),
        escaper("escape_json", "The text as it stands between the quotes of a JSON string.", write_json_escaped),
        Node::with_body("html_decode(input: str) -> str", "The inverse of `html_encode`.", Body::writer(html_decode))
            .linear(30.0, 1.0),
        Node::with_body(
            "url_decode(input: str) -> str",
            "Reads each `%XX` as a byte. A `+` stays. Fails if the result is not UTF-8.",
            Body::with_scratch(|bytes: &mut Vec<u8>, arguments, results| {
                results.fill(0, |out| url_decode(arguments.get(0).as_str().unwrap_or(""), bytes, out))
            }),
        )
        .costing(|sizes| Bill::new(8.0 * sizes.of(0), sizes.of(0)).with_scratch(2.0 * sizes.of(0))),
        Node::new(
            "sql_string(input: str) -> str",
            "A standard SQL literal: in single quotes, with each inside doubled; `NULL` for `None`. Backslashes stay, \
             so MySQL needs `NO_BACKSLASH_ESCAPES`. Fails on a NUL.",
            |call| {
                let limit = TextLimit::of(call);
                Ok(Body::writer(move |out: &mut String, text: Option<&str>| {
                    if let Some(text) = text {
                        check_sql_text(text)?;
                        limit.reserve_escaped(out, text, |piece, out| out.push_str(&piece.replace('\'', "''")))?;
                        write_sql_string(text, out)
                    } else {
                        out.push_str("NULL")
                    }
                    limit.check(out.len())
                }))
            },
        )
        .costing(|sizes| Bill::new(25.0 * sizes.of(0), 4.0 + 2.0 * sizes.of(0)))
        .ours(),
    ]);
}

fn escaper(name: &str, doc: &str, escape: fn(&str, &mut String)) -> Node {
    Node::new(&format!("{name}(input: str) -> str"), doc, move |call| {
        let limit = TextLimit::of(call);
        Ok(Body::writer(move |out: &mut String, text: &str| {
            limit.reserve_escaped(out, text, escape)?;
            escape(text, out);
            limit.check(out.len())
        }))
    })
    .linear(25.0, 6.0)
}

fn html_encode(text: &str, out: &mut String) {
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        if let Some((_, entity)) = ENTITIES.iter().find(|&&(character, _)| character == byte) {
            out.extend([&text[copied..at], entity]);
            copied = at + 1;
        }
    }
    out.push_str(&text[copied..]);
}

fn html_decode(out: &mut String, mut text: &str) {
    while let Some(at) = text.find('&') {
        let (character, entity) =
            ENTITIES.into_iter().find(|(_, name)| text[at..].starts_with(name)).unwrap_or((b'&', "&"));
        out.push_str(&text[..at]);
        out.push(character.into());
        text = &text[at + entity.len()..];
    }
    out.push_str(text);
}

fn url_encode(text: &str, out: &mut String) {
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'~') {
            out.push(byte.into());
        } else {
            out.extend(['%', digit(byte >> 4), digit(byte & 15)]);
        }
    }
}

fn url_decode(text: &str, bytes: &mut Vec<u8>, out: &mut String) -> Result<(), &'static str> {
    bytes.clear();
    let mut rest = text.as_bytes();
    while let [byte, after @ ..] = rest {
        let escaped = after.first_chunk().filter(|_| *byte == b'%').and_then(|&pair| hex_pair(pair));
        bytes.push(escaped.unwrap_or(*byte));
        rest = &after[if escaped.is_some() { 2 } else { 0 }..];
    }
    out.push_str(str::from_utf8(bytes).map_err(|_| "the decoded bytes are not UTF-8")?);
    Ok(())
}
