//! The contents of strings and heredocs, and their placeholders.

use std::ops::Range;

use bumpalo::collections::{String, Vec};

use super::ast::{Argument, Expr, ExprKind};
use super::lexer::{Kind, quote_end};
use super::parser::{Excerpt, Parsed, Parser, Text};
use crate::diagnostic::{Code, Offset};

/// Builds a text from pieces of another, and remembers where each came from.
pub(super) struct Rewriter<'a> {
    from: Text<'a>,
    content: String<'a>,
    origins: Vec<'a, (usize, Offset)>,
}

impl<'a> Rewriter<'a> {
    pub fn new(parser: &Parser<'a>) -> Self {
        Self { from: parser.text, content: String::new_in(parser.arena), origins: Vec::new_in(parser.arena) }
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
        if !bytes[start..end].contains(&b'\\') {
            return Ok(Excerpt { text: self.text, range: start..end });
        }
        let mut resolved = Rewriter::new(self);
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
                resolved.content.push(character);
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
        let kind = match self.printf_arguments(&string, at)? {
            Some(arguments) => ExprKind::Interpolation(string.as_str(), arguments),
            None => ExprKind::Text(string.as_str()),
        };
        Ok(self.node(kind, at))
    }

    /// The format and the expressions of a string, if it interpolates.
    fn printf_arguments(&self, string: &Excerpt<'a>, at: Offset) -> Parsed<Option<&'a [Argument<'a>]>> {
        let text = string.as_str();
        let mut arguments = Vec::new_in(self.arena);
        let mut format = String::new_in(self.arena);
        let (mut copied, mut next) = (0, 0);
        while let Some(open) = text[next..].find('{').map(|distance| next + distance) {
            if text[open..].starts_with("{{") {
                next = open + 2;
                continue;
            }
            let Some(close) = placeholder_close(text.as_bytes(), open + 1) else { return Ok(None) };
            match self.expression_in(&string.slice(open + 1..close).trim()) {
                Ok(value) => arguments.push(value.into()),
                Err(fault) if fault.code == Code::Limit => return Err(fault),
                Err(_) => return Ok(None),
            }
            format.push_str(&text[copied..=open]);
            (copied, next) = (close, close + 1);
        }
        if arguments.is_empty() {
            return Ok(None);
        }
        format.push_str(&text[copied..]);
        arguments.insert(0, self.node(ExprKind::Text(format.into_bump_str()), at).into());
        Ok(Some(arguments.into_bump_slice()))
    }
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
