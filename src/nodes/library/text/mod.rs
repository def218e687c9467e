//! Nodes that make and read strings.

mod alphabets;
mod escapes;
mod lists;
mod numbers;
mod prose;
mod words;

use super::primitives::{cycled_strings, window, xx};
use crate::nodes::{Body, Need, Node};

pub(super) fn add(nodes: &mut Vec<Node>) {
    for add in [alphabets::add, escapes::add, lists::add, numbers::add] {
        add(nodes);
    }
    nodes.extend([
        Node::function("str_eq(a: str, b: str) -> u64", "1 if they are the same, else 0.", |a: &str, b: &str| {
            u64::from(a == b)
        }),
        Node::function("str_ne(a: str, b: str) -> u64", "1 if they differ, else 0.", |a: &str, b: &str| {
            u64::from(a != b)
        }),
        Node::with_body("str_upper(input: str) -> str", "Upper case, by Unicode's rules.", Body::writer(write_upper)),
        Node::with_body("str_lower(input: str) -> str", "Lower case, by Unicode's rules.", Body::writer(write_lower))
            .needs(Need::Allocation),
        Node::new(
            "hashed_line_to_string(input: u64 @counter, #source: str) -> str",
            "Line `input % count` of the text `source`, leaving out empty lines. It does not hash.",
            |call| {
                let lines = call.str(0).lines().filter(|line| !line.is_empty());
                cycled_strings(lines.collect()).ok_or_else(|| "expected at least one line that is not empty".into())
            },
        )
        .doubting(|call| {
            let why = "`source` is the text itself, and has one line; to read a file, call `file_line_at`";
            call.str(0).lines().nth(1).is_none().then(|| why.into())
        }),
        Node::new(
            "hashed_lorem_extract(input: u64 @counter, #min_len: u64, #max_len: u64) -> str",
            "From `min_len` to `max_len` bytes of filler prose, and at most 92,818.",
            |call| {
                let (shortest, prose) = (call.u64(0), prose::PROSE.as_str());
                let lengths = call.u64(1).saturating_sub(shortest).wrapping_add(1);
                Ok(Body::writer(move |out: &mut String, n: u64| {
                    let length = shortest + n.checked_rem(lengths).unwrap_or(n);
                    out.push_str(&prose[window(prose.len(), xx(n), length)]);
                }))
            },
        ),
    ]);
}

fn write_upper(out: &mut String, text: &str) {
    if text.is_ascii() {
        out.push_str(text);
        out.make_ascii_uppercase();
    } else {
        out.extend(text.chars().flat_map(char::to_uppercase));
    }
}

fn write_lower(out: &mut String, text: &str) {
    if text.is_ascii() {
        out.push_str(text);
        out.make_ascii_lowercase();
    } else if text.contains('Σ') {
        // Only this method knows where a word ends, which decides the form of a sigma. It allocates.
        out.push_str(&text.to_lowercase());
    } else {
        out.extend(text.chars().flat_map(char::to_lowercase));
    }
}
