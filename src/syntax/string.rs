//! The contents of strings and heredocs, and their placeholders.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::{String, Vec};

use super::ast::{Expr, ExprKind, Interpolation};
use super::lexer::{Kind, continues_name, quote_end, starts_name};
use super::parser::{Excerpt, Parsed, Parser, Text};
use crate::diagnostic::{Code, Offset};

/// Builds a text from pieces of another, and remembers where each came from.
pub(super) struct Rewriter<'a> {
    from: Text<'a>,
    content: String<'a>,
    origins: Vec<'a, (usize, Offset)>,
}

impl<'a> Rewriter<'a> {
    pub fn new(arena: &'a Bump, from: Text<'a>) -> Self {
        Self { from, content: String::new_in(arena), origins: Vec::new_in(arena) }
    }

    /// Adds a character that the other text spells differently.
    pub fn push(&mut self, character: char) {
        self.content.push(character);
    }

    pub fn copy(&mut self, range: Range<usize>) {
        self.origins.push((self.content.len(), self.from.offset(range.start)));
        self.content.push_str(&self.from.content[range]);
    }

    pub fn finish(self) -> Excerpt<'a> {
        let text = Text { content: self.content.into_bump_str(), origins: self.origins.into_bump_slice() };
        Excerpt { text, range: 0..text.content.len() }
    }
}

impl<'a> Parser<'a> {
    /// Reads a string or heredoc, and gives what it holds.
    pub(super) fn string(&mut self, expected: &str) -> Parsed<Excerpt<'a>> {
        let token = self.token;
        self.expect(Kind::String, expected)?;
        let bytes = self.text.content.as_bytes();
        let quote = bytes[token.start];
        if quote == b'<' {
            let (mut start, mut end) = (token.start + 3, token.end - 3);
            start += usize::from(bytes[start..end].starts_with(b"\n"));
            end -= usize::from(bytes[start..end].ends_with(b"\n"));
            return Ok(Excerpt { text: self.text, range: start..end });
        }
        let (mut start, end) = (token.start + 1, token.end - 1);
        // A header's lists have no escapes, so neither have the strings that it compares with their items.
        let is_raw = self.header.is_some() && self.open_calls == 0;
        if is_raw || !bytes[start..end].contains(&b'\\') {
            return Ok(Excerpt { text: self.text, range: start..end });
        }
        let mut resolved = Rewriter::new(self.arena, self.text);
        let mut at = start;
        while at < end {
            let escaped = match bytes[at..end] {
                [b'\\', b'n', ..] => Some('\n'),
                [b'\\', b't', ..] => Some('\t'),
                [b'\\', next, ..] if next == b'\\' || next == quote => Some(char::from(next)),
                _ => None,
            };
            if let Some(character) = escaped {
                resolved.copy(start..at);
                resolved.push(character);
                start = at + 2;
            }
            at = start.max(at + 1);
        }
        resolved.copy(start..end);
        Ok(resolved.finish())
    }

    pub(super) fn string_expression(&mut self) -> Parsed<&'a Expr<'a>> {
        let at = self.offset();
        let string = self.string("a string")?;
        let kind = match self.interpolation(&string)? {
            Some(interpolation) => ExprKind::Interpolation(self.arena.alloc(interpolation)),
            None => ExprKind::Text(string.as_str()),
        };
        Ok(self.node(kind, at))
    }

    /// The format and the expressions of a string, if it interpolates.
    fn interpolation(&self, string: &Excerpt<'a>) -> Parsed<Option<Interpolation<'a>>> {
        let written = string.as_str();
        let (mut values, mut format) = (Vec::new_in(self.arena), String::new_in(self.arena));
        let (mut copied, mut next, mut doubtful_name) = (0, 0, None);
        while let Some(open) = written[next..].find('{').map(|distance| next + distance) {
            if written[open..].starts_with("{{") {
                next = open + 2;
                continue;
            }
            let Some(close) = placeholder_close(written.as_bytes(), open + 1) else { return Ok(None) };
            let inside = &written[open + 1..close];
            let (value, value_format) = split_format(inside).unwrap_or((inside, ""));
            if !value_format.is_empty() && !is_surely_format(value_format) {
                doubtful_name.get_or_insert(leading_name(value));
            }
            let value_end = open + 1 + value.len();
            match self.expression_in(&string.slice(open + 1..value_end).trim()) {
                Ok(value) => values.push(value),
                Err(fault) if fault.code == Code::Limit => return Err(fault),
                Err(_) => return Ok(None),
            }
            format.push_str(&written[copied..=open]);
            (copied, next) = (value_end, close + 1);
        }
        if values.is_empty() {
            return Ok(None);
        }
        format.push_str(&written[copied..]);
        Ok(Some(Interpolation {
            written,
            format: format.into_bump_str(),
            values: values.into_bump_slice(),
            doubtful_name,
        }))
    }
}

/// The name that a text starts with, or nothing.
pub(crate) fn leading_name(text: &str) -> &str {
    let length = text.bytes().take_while(|&byte| continues_name(byte)).count();
    if text.bytes().next().is_some_and(starts_name) { &text[..length] } else { "" }
}

/// Cuts a placeholder such as `n:05` at its colon. Members of JSON, such as `"k": 1`, are none.
fn split_format(inside: &str) -> Option<(&str, &str)> {
    let (value, format) = inside.rsplit_once(':')?;
    let is_format = |byte: u8| byte.is_ascii_alphanumeric() || b".<>^+#,?".contains(&byte);
    let starts_well = value.starts_with('(') || !leading_name(value).is_empty();
    (starts_well && !format.is_empty() && format.bytes().all(is_format)).then_some((value, format))
}

/// Whether a format could be nothing else, unlike the `100` of `{width:100}`.
fn is_surely_format(format: &str) -> bool {
    matches!(format.as_bytes(), [b'0' | b'.' | b'<' | b'>' | b'^', b'0'..=b'9', ..] | b"x" | b"X")
}

fn placeholder_close(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0isize;
    loop {
        match bytes.get(at)? {
            b'}' if depth == 0 => return Some(at),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b'"' => at = quote_end(bytes, at)? - 1,
            _ => {}
        }
        at += 1;
    }
}
