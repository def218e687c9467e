//! Tokens, read one at a time, since the parser takes tile bodies and the text after `for` as they are.

use std::borrow::Cow;

use super::ast::Operator;
use super::number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Name,
    Keyword,
    Integer(u64),
    Float(f64),
    /// A quoted string or a heredoc.
    String,
    Operator(Operator),
    Bind,
    Arrow,
    Bang,
    Equals,
    Colon,
    Comma,
    Dot,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    End,
    /// Text that is no token. It is an error only once the parser wants a token there.
    Invalid(Flaw),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Character,
    Unclosed,
    UnclosedComment,
    TooLarge,
    MissingDigits,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

pub(super) fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

pub(super) fn continues_name(byte: u8) -> bool {
    static CONTINUES: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    CONTINUES[usize::from(byte)]
}

/// The end of the run of bytes from `start` that pass the test.
pub(super) fn run_end(bytes: &[u8], start: usize, test: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < bytes.len() && test(bytes[end]) {
        end += 1;
    }
    end
}

fn line_end(bytes: &[u8], start: usize) -> usize {
    let is_inside = |byte: u8| (byte != b'\n') & (byte != b'\r');
    // With no early exit, the test of a block is one vector comparison.
    let is_all_inside = |block: &&[u8; 16]| block.iter().fold(true, |all, &byte| all & is_inside(byte));
    let blocks = bytes[start..].as_chunks().0.iter().take_while(is_all_inside).count();
    run_end(bytes, start + blocks * 16, is_inside)
}

/// The end of the comment that starts at `start`, if one does and is closed. A line comment leaves its line end.
pub(super) fn comment_end(text: &str, start: usize) -> Option<usize> {
    match text.as_bytes()[start..] {
        [b'#', ..] | [b'/', b'/', ..] => Some(line_end(text.as_bytes(), start)),
        [b'/', b'*', ..] => text[start + 2..].find("*/").map(|length| start + length + 4),
        _ => None,
    }
}

/// The text with LF for its line ends, so that how a file was saved changes no value.
pub(crate) fn with_plain_line_ends(text: &str) -> Cow<'_, str> {
    if !text.contains('\r') {
        return text.into();
    }
    let text = text.replace("\r\n", "\n");
    let is_one_line = !text.trim_end().contains('\n');
    if is_one_line && has_cr_between_tokens(&text) { text.replace('\r', "\n").into() } else { text.into() }
}

fn has_cr_between_tokens(text: &str) -> bool {
    let mut end = 0;
    loop {
        let token = token_at(text, end);
        if text[end..token.start].contains('\r') {
            return true;
        }
        if token.kind == Kind::End {
            return false;
        }
        end = token.end;
    }
}

/// The place after the quote that closes the one at `start`. A backslash hides the byte after it.
pub(super) fn quote_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    while *bytes.get(at)? != bytes[start] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

/// The place after `{name}`, if that is what starts at `start`. The name may be dotted.
pub(super) fn braced_name_end(bytes: &[u8], start: usize) -> Option<usize> {
    let end = run_end(bytes, start + 1, |byte| continues_name(byte) || byte == b'.');
    (bytes.get(end) == Some(&b'}') && starts_name(bytes[start + 1])).then_some(end + 1)
}

/// Where the first token at or after `from` starts.
#[inline(always)]
pub(super) fn token_start(text: &str, mut from: usize) -> usize {
    loop {
        from = match text.as_bytes().get(from) {
            Some(b'#' | b'/') => match comment_end(text, from) {
                Some(end) => end,
                None => return from,
            },
            Some(byte) if byte.is_ascii_whitespace() => from + 1,
            _ => return from,
        };
    }
}

/// The first token at or after `from`.
pub(super) fn token_at(text: &str, from: usize) -> Token {
    let (bytes, start) = (text.as_bytes(), token_start(text, from));
    let unclosed = (Kind::Invalid(Flaw::Unclosed), text.len());
    let (kind, end) = match bytes[start..] {
        [] => (Kind::End, start),
        [first, ..] if starts_name(first) => {
            let end = run_end(bytes, start + 1, continues_name);
            let reserved = matches!(
                &bytes[start..end],
                b"const" | b"shared" | b"volatile" | b"extern" | b"pragma" | b"for" | b"tile"
            );
            (if reserved { Kind::Keyword } else { Kind::Name }, end)
        }
        [b'/', b'*', ..] => (Kind::Invalid(Flaw::UnclosedComment), text.len()),
        [b'0'..=b'9', ..] => number::read(text, start),
        [b'"' | b'\'', ..] => quote_end(bytes, start).map_or(unclosed, |end| (Kind::String, end)),
        [b'<', b'<', b'<', ..] => text[start..].find(">>>").map_or(unclosed, |at| (Kind::String, start + at + 3)),
        _ => match punctuation(&bytes[start..]) {
            Some((kind, length)) => (kind, start + length),
            None => (Kind::Invalid(Flaw::Character), text.ceil_char_boundary(start + 1)),
        },
    };
    Token { kind, start, end }
}

#[inline(always)]
fn punctuation(rest: &[u8]) -> Option<(Kind, usize)> {
    use Operator::*;
    Some(match rest {
        [b':', b'=', ..] => (Kind::Bind, 2),
        [b'-', b'>', ..] => (Kind::Arrow, 2),
        [b'*', b'*', ..] => (Kind::Operator(Power), 2),
        [b'<', b'<', ..] => (Kind::Operator(ShiftLeft), 2),
        [b'>', b'>', ..] => (Kind::Operator(ShiftRight), 2),
        [b'<', b'=', ..] => (Kind::Operator(LessOrEqual), 2),
        [b'>', b'=', ..] => (Kind::Operator(GreaterOrEqual), 2),
        [b'=', b'=', ..] => (Kind::Operator(Equal), 2),
        [b'!', b'=', ..] => (Kind::Operator(NotEqual), 2),
        [b'&', b'&', ..] => (Kind::Operator(And), 2),
        [b'|', b'|', ..] => (Kind::Operator(Or), 2),
        [b'?', b'?', ..] => (Kind::Operator(Coalesce), 2),
        [b'+', ..] => (Kind::Operator(Add), 1),
        [b'-', ..] => (Kind::Operator(Subtract), 1),
        [b'*', ..] => (Kind::Operator(Multiply), 1),
        [b'/', ..] => (Kind::Operator(Divide), 1),
        [b'%', ..] => (Kind::Operator(Remainder), 1),
        [b'^', ..] => (Kind::Operator(BitXor), 1),
        [b'&', ..] => (Kind::Operator(BitAnd), 1),
        [b'|', ..] => (Kind::Operator(BitOr), 1),
        [b'<', ..] => (Kind::Operator(Less), 1),
        [b'>', ..] => (Kind::Operator(Greater), 1),
        [b'!', ..] => (Kind::Bang, 1),
        [b'=', ..] => (Kind::Equals, 1),
        [b':', ..] => (Kind::Colon, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b'.', ..] => (Kind::Dot, 1),
        [b'(', ..] => (Kind::OpenParen, 1),
        [b')', ..] => (Kind::CloseParen, 1),
        [b'[', ..] => (Kind::OpenBracket, 1),
        [b']', ..] => (Kind::CloseBracket, 1),
        [b'{', ..] => (Kind::OpenBrace, 1),
        [b'}', ..] => (Kind::CloseBrace, 1),
        _ => return None,
    })
}

/// The end of the text that follows the keyword `for`: a line end, a comment or a body, outside brackets and quotes.
pub(super) fn for_text_end(text: &str, start: usize) -> usize {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (start, 0usize);
    while let Some(&byte) = bytes.get(at) {
        let next = match (byte, comment_end(text, at)) {
            (b'\n' | b'\r', _) | (_, Some(_)) if depth == 0 => break,
            (_, Some(end)) => Some(end),
            (b'{', _) if depth == 0 => braced_name_end(bytes, at),
            (b'"' | b'\'', _) => Some(quote_end(bytes, at).unwrap_or(text.len())),
            _ => {
                depth += usize::from(matches!(byte, b'(' | b'['));
                depth = depth.saturating_sub(usize::from(matches!(byte, b')' | b']')));
                Some(at + 1)
            }
        };
        let Some(next) = next else { break };
        at = next;
    }
    at
}
