//! Cuts a header at its brackets and quotes. Its bare lists, such as `load, dry run`, are not made of tokens.

use crate::value::has_part;

/// Each byte that lies outside quotes, with its offset and the number of brackets around it. A bracket counts as
/// lying outside its own pair, and quote marks are left out.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, u8, isize)> {
    let (mut quote, mut depth) = (None, 0);
    text.bytes().enumerate().filter_map(move |(offset, byte)| {
        match (quote, byte) {
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => {
                depth += 1;
                return Some((offset, byte, depth - 1));
            }
            (None, _) => {
                depth -= isize::from(matches!(byte, b')' | b']' | b'}'));
                return Some((offset, byte, depth));
            }
        }
        None
    })
}

/// The offsets of the ASCII characters that lie outside all brackets and quotes.
pub(crate) fn top_level(text: &str) -> impl Iterator<Item = usize> {
    unquoted(text).filter(|&(_, byte, depth)| depth == 0 && byte.is_ascii()).map(|(offset, ..)| offset)
}

/// Splits at the first `separator` outside brackets and quotes.
pub(crate) fn split_once<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let offset = top_level(text).find(|&offset| text[offset..].starts_with(separator))?;
    Some((&text[..offset], &text[offset + separator.len()..]))
}

/// Splits at every `separator` outside brackets and quotes, and trims the pieces.
pub(crate) fn split<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let (piece, after) = split_once(text, separator).map_or((text, None), |(piece, after)| (piece, Some(after)));
        rest = after;
        Some(piece.trim())
    })
}

/// The pieces between commas that are not empty.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    split(text, ",").filter(|item| !item.is_empty())
}

/// What lies inside, if all of `text` is one pair of these brackets.
pub(crate) fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    let inner = text.strip_prefix(open)?.strip_suffix(close)?;
    (top_level(text).nth(1) == Some(text.len() - 1)).then_some(inner)
}

/// The contents, if all of `text` is one quoted string.
pub(crate) fn quoted(text: &str) -> Option<&str> {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    inside('"').or_else(|| inside('\''))
}

/// The name and the arguments, if all of `text` is one call.
pub(crate) fn call(text: &str) -> Option<(&str, Vec<&str>)> {
    let (name, rest) = text.split_at(text.find('(')?);
    let name = Some(name.trim_end()).filter(|name| is_identifier(name))?;
    Some((name, items(enclosed(rest, '(', ')')?).collect()))
}

pub(crate) fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_word_character)
}

/// Whether the text is a name or a dotted path.
pub(super) fn is_path(text: &str) -> bool {
    text.split('.').all(is_identifier)
}

/// Whether the text is one `{name}`.
pub(super) fn is_placeholder(text: &str) -> bool {
    text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).is_some_and(is_path)
}

/// The pieces between commas, semicolons and ASCII white space.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c == ';' || c.is_ascii_whitespace()).filter(|token| !token.is_empty())
}

/// Whether the text has none of the characters that a bare list may not hold.
pub(crate) fn is_bare(text: &str) -> bool {
    !text.contains(|character| "()[]{}'\"+*/%=<>!&|~^?".contains(character)) && !has_part(text, "..")
}
