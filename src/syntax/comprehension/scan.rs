//! Cuts a comprehension's text, which is not made of the language's tokens, at its brackets and quotes.

/// Each byte that lies outside quotes, with its offset and the number of brackets around it. A bracket counts as
/// lying outside its own pair, and quote marks are left out.
pub(crate) fn unquoted(text: &str) -> impl Iterator<Item = (usize, u8, isize)> {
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

/// The wire that a name or a dotted path stands for.
pub(crate) fn wire_name(text: &str) -> Option<String> {
    text.split('.').all(is_identifier).then(|| text.replace('.', "__"))
}

/// The wire of a text that is one `{name}`.
pub(crate) fn placeholder(text: &str) -> Option<String> {
    wire_name(text.strip_prefix('{')?.strip_suffix('}')?)
}

fn path_length(text: &str) -> usize {
    text.find(|character| !is_word_character(character) && character != '.').unwrap_or(text.len())
}

/// The place and the wire of each `{name}`, those inside quotes too.
pub(crate) fn placeholders(text: &str) -> impl Iterator<Item = (std::ops::Range<usize>, String)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let place = start..start + path_length(&text[start + 1..]) + 2;
        Some((place.clone(), placeholder(text.get(place)?)?))
    })
}

/// The words and numbers outside quotes and placeholders, each with the text that follows it.
pub(crate) fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut next = 0;
    unquoted(text).filter_map(move |(start, byte, _)| {
        if start < next || !is_word_character(byte.into()) {
            return None;
        }
        let run = &text[start..start + path_length(&text[start..])];
        let word = run.split("..").next().unwrap_or(run);
        next = start + word.len();
        let is_placeholder = text[..start].ends_with('{') && text[next..].starts_with('}');
        (!is_placeholder).then(|| (word, text[next..].trim_start()))
    })
}

/// The wires that an expression names without braces.
pub(crate) fn bare_names(text: &str) -> impl Iterator<Item = String> {
    let mut previous = "";
    words(text).filter_map(move |(word, after)| {
        let is_type = std::mem::replace(&mut previous, word) == "as";
        let is_keyword = matches!(word, "as" | "in" | "if" | "else" | "true" | "false");
        if is_type || is_keyword || after.starts_with(['(', ':']) { None } else { wire_name(word) }
    })
}

/// The pieces between commas, semicolons and ASCII white space.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c == ';' || c.is_ascii_whitespace()).filter(|token| !token.is_empty())
}

/// Whether the text has none of the characters that a bare list may not hold.
pub(crate) fn is_bare(text: &str) -> bool {
    !text.contains(|character| "()[]{}'\"+*/%=<>!&|~^?".contains(character)) && !text.contains("..")
}

/// The text on one line: outside quotes, comments are dropped and all white space is spaces.
pub(super) fn flattened(text: &str) -> String {
    let mut flat = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let through = |skip: usize, end: &str| rest[skip..].find(end).map_or(rest.len(), |at| skip + at + end.len());
        let (length, kept) = match first {
            '"' | '\'' => (through(1, &rest[..1]), true),
            '/' if rest.starts_with("/*") => (through(2, "*/"), false),
            _ if first == '#' || rest.starts_with("//") => (through(1, "\n"), false),
            '\r' if rest.starts_with("\r\n") => (2, false),
            _ => (first.len_utf8(), !first.is_ascii_whitespace()),
        };
        flat.push_str(if kept { &rest[..length] } else { " " });
        rest = &rest[length..];
    }
    flat
}
