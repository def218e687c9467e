//! The text of JSON strings and trees.

#[cfg(feature = "json")]
use serde_json::Value as Tree;

use super::append::{push_text, push_wrapped};
#[cfg(feature = "json")]
use super::append::{write_decimal, write_list, write_signed};
use super::block::Block;
#[cfg(feature = "json")]
use super::float;
use super::scan::finds;
use super::write_hex;

/// Appends the compact text of `tree`.
#[cfg(feature = "json")]
pub(crate) fn write_json_tree(tree: &Tree, out: &mut String) {
    match tree {
        Tree::Null => out.push_str("null"),
        Tree::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
        Tree::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(n), _) => write_decimal(n, 0, out),
            (_, Some(n)) => write_signed(n, out),
            _ => float::write_json(number.as_f64().unwrap_or(f64::NAN), out),
        },
        Tree::String(text) => write_json_string(text, out),
        Tree::Array(items) => write_list(items, ",", out, write_json_tree),
        Tree::Object(members) => {
            out.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                write_json_string(key, out);
                out.push(':');
                write_json_tree(member, out);
            }
            out.push('}');
        }
    }
}

#[inline]
pub(super) fn write_json_string(text: &str, out: &mut String) {
    if !needs_json_escapes(text) {
        return push_wrapped(text, true, out);
    }
    out.push('"');
    write_with_escapes(text, true, out);
    out.push('"');
}

/// Whether `text` changes between the quotes of a JSON string.
#[inline]
pub(crate) fn needs_json_escapes(text: &str) -> bool {
    finds(
        text,
        #[inline(always)]
        |block: Block| [block.controls().or(block.equal(b'"')).or(block.equal(b'\\'))],
    )[0]
}

#[inline(always)]
fn needs_escape(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// Appends `text` as it stands between the quotes of a JSON string.
#[inline(never)]
pub(crate) fn write_json_escaped(text: &str, out: &mut String) {
    if needs_json_escapes(text) { write_with_escapes(text, true, out) } else { push_text(text, out) }
}

/// The same for a tile, which spells U+0008 and U+000C in hex.
#[inline(never)]
pub(crate) fn write_tile_escaped(text: &str, out: &mut String) {
    if needs_json_escapes(text) { write_with_escapes(text, false, out) } else { push_text(text, out) }
}

fn write_with_escapes(mut text: &str, has_rare_letters: bool, out: &mut String) {
    while let Some(at) = text.bytes().position(needs_escape) {
        push_text(&text[..at], out);
        out.push('\\');
        match text.as_bytes()[at] {
            byte @ (b'"' | b'\\') => out.push(byte.into()),
            b'\t' => out.push('t'),
            b'\n' => out.push('n'),
            b'\r' => out.push('r'),
            0x08 if has_rare_letters => out.push('b'),
            0x0c if has_rare_letters => out.push('f'),
            control => {
                out.push_str("u00");
                write_hex(&[control], out);
            }
        }
        text = &text[at + 1..];
    }
    push_text(text, out);
}
