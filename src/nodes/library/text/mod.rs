//! Nodes that make and read strings.

mod alphabets;
mod chains;
#[cfg(feature = "sql")]
mod characters;
mod escapes;
mod lists;
mod numbers;
mod prose;
mod replacing;
#[cfg(feature = "sql")]
mod strings;
mod words;

#[cfg(feature = "draws")]
pub(super) use numbers::uuid_of_halves;

use super::our_alias;
use super::primitives::cycled_strings;
use crate::nodes::{Body, Carries, Need, Node, Refusal, Shape};
use crate::value::push_text;

pub(super) fn add(nodes: &mut Vec<Node>) {
    for add in [alphabets::add, escapes::add, lists::add, numbers::add, replacing::add] {
        add(nodes);
    }
    #[cfg(feature = "sql")]
    super::add_of_feature(nodes, strings::add, "sql");
    nodes.extend([
        Node::with_body("str_eq(a: str, b: str) -> u64", "1 if they are the same, else 0.", equality(true))
            .weighing(40)
            .linear(0.25, 0.0)
            .giving(|_| Carries::truth()),
        Node::with_body("str_ne(a: str, b: str) -> u64", "1 if they differ, else 0.", equality(false))
            .weighing(40)
            .linear(0.25, 0.0)
            .giving(|_| Carries::truth()),
        Node::with_body("str_upper(input: str) -> str", "Upper case, by Unicode's rules.", recased(write_upper))
            .linear(30.0, 3.0),
        Node::with_body("str_lower(input: str) -> str", "Lower case, by Unicode's rules.", recased(write_lower))
            .linear(80.0, 3.0)
            .needs(Need::Allocation),
        Node::checked(
            "hashed_line_to_string(input: u64 @counter, #source: str) -> str",
            "Line `input % count` of the text `source`, leaving out empty lines. It does not hash.",
            |call| {
                if is_file_name(call.str(0)) {
                    let cause = "expected the lines themselves for `source`, found the name of a file";
                    return Err(Refusal::new(cause).fix("use `file_line_at`"));
                }
                let lines = call.str(0).lines().filter(|line| !line.is_empty());
                cycled_strings(call, lines.collect())
                    .ok_or_else(|| "expected at least one line that is not empty".into())
            },
        ),
        Node::checked(
            "hashed_lorem_extract(input: u64 @counter, #min_len: u64, #max_len: u64) -> str",
            "From `min_len` to `max_len` bytes of filler prose, and at most 92,818.",
            |call| {
                call.in_order(0, 1, ["min_len", "max_len"])?;
                Ok(prose::extract(call.u64(0), call.u64(1)))
            },
        )
        .weighing(50),
    ]);
    our_alias(nodes, "str_upper", "upper");
    our_alias(nodes, "str_lower", "lower");
}

fn equality(is_equal: bool) -> Body {
    let body = Body::new(move |a: &str, b: &str| u64::from((a == b) == is_equal)).reading_bytes(move |e| {
        let [text, other] = if e.text(0).literal().is_some() { [1, 0] } else { [0, 1] };
        e.give(e.view(text).equals(e.needle(other)) ^ u64::from(!is_equal));
    });
    body.shaped(Shape::Equality { is_equal })
}

/// Whether the text is one line that has a slash, or that ends in an extension.
fn is_file_name(text: &str) -> bool {
    let is_extension =
        |last: &str| (1..=5).contains(&last.len()) && last.bytes().all(|byte| byte.is_ascii_alphabetic());
    !text.contains('\n') && (text.contains('/') || text.rsplit_once('.').is_some_and(|(_, last)| is_extension(last)))
}

/// No character's other case has more than three times its bytes.
fn recased(write: impl Fn(&mut String, &str) + Send + Sync + 'static) -> Body {
    Body::writer(move |out: &mut String, text: &str| write(out, text)).measuring(|wires| wires[0].times(3))
}

fn write_upper(out: &mut String, text: &str) {
    write_recased(text, char::to_uppercase, out);
    out.make_ascii_uppercase();
}

fn write_lower(out: &mut String, text: &str) {
    if !text.is_ascii() && text.contains('Σ') {
        // Only this method knows where a word ends, which decides the form of a sigma. It allocates.
        return out.push_str(&text.to_lowercase());
    }
    write_recased(text, char::to_lowercase, out);
    out.make_ascii_lowercase();
}

/// Appends `text`, with what `recase` makes of each character that is not ASCII.
fn write_recased<I: Iterator<Item = char>>(text: &str, recase: impl Fn(char) -> I, out: &mut String) {
    let mut copied = 0;
    if !text.is_ascii() {
        for (at, character) in text.char_indices().filter(|(_, character)| !character.is_ascii()) {
            push_text(&text[copied..at], out);
            out.extend(recase(character));
            copied = at + character.len_utf8();
        }
    }
    push_text(&text[copied..], out);
}
