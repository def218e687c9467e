//! A tile's template: literal text, holes and directives.

use bumpalo::collections::Vec;

use super::ast::{Hole, Part, Word};
use super::comprehension::Header;
use super::lexer::{braced_name_end, continues_name, quote_end, run_end};
use super::parser::{Excerpt, Parsed, Parser};
use super::string::Rewriter;
use crate::diagnostic::{Code, Fault};
use crate::value::HoleFormat;

/// How far a `{` is looked for after `@if(`, which keeps reading a template linear.
const LONGEST_GLUED_HEADER: usize = 256;

/// What marks holes and directives. None of the three is empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delimiters<'a> {
    pub open: &'a str,
    pub close: &'a str,
    pub sigil: &'a str,
}

impl Default for Delimiters<'_> {
    fn default() -> Self {
        Self { open: "${", close: "}", sigil: "@" }
    }
}

impl Delimiters<'_> {
    /// What follows the directive `word` at the start of `text`, if it stands there.
    pub(super) fn directive<'t>(self, text: &'t str, word: &str) -> Option<&'t str> {
        text.strip_prefix(self.sigil)?.strip_prefix(word).filter(|rest| rest.starts_with(char::is_whitespace))
    }
}

/// A template, and how far it has been read.
struct Reader<'a> {
    body: Excerpt<'a>,
    delimiters: Delimiters<'a>,
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.body.as_str()[self.at..]
    }

    fn skip_to(&mut self, rest: &str) {
        self.at = self.body.range.len() - rest.len();
    }

    fn fault(&self, at: usize, message: impl Into<String>) -> Box<Fault> {
        Fault::new(Code::Template, self.body.slice(at..at).offset(), message).into()
    }

    /// Refuses a directive that would be written out as text: one glued to its bracket, or an `else` with no `if`.
    fn refuse_stray_directive(&self) -> Parsed<()> {
        let sigil = self.delimiters.sigil;
        let Some(rest) = self.rest().strip_prefix(sigil) else { return Ok(()) };
        let opens_block = |text: &str| text.trim_start().starts_with('{');
        if rest.strip_prefix("else").is_some_and(opens_block) {
            let fault =
                self.fault(self.at, format!("expected an `{sigil}if` block directly before this `{sigil}else`"));
            return Err(fault.hint(format!("put `{sigil}else` right after the `}}` of its block")).into());
        }
        for word in ["if", "for"] {
            let Some(header) = rest.strip_prefix(word).filter(|header| header.starts_with('(')) else { continue };
            if header
                .bytes()
                .take_while(|&byte| byte != b'\n' && byte != b'}')
                .take(LONGEST_GLUED_HEADER)
                .any(|byte| byte == b'{')
            {
                let fault = self.fault(self.at, format!("expected a space after `{sigil}{word}`, found `(`"));
                return Err(fault.hint(format!("write `{sigil}{word} (…)`")).into());
            }
        }
        Ok(())
    }

    /// Reads a hole, and gives what lies between its delimiters.
    fn hole(&mut self) -> Parsed<Excerpt<'a>> {
        let Delimiters { open, close, .. } = self.delimiters;
        let start = self.at + open.len();
        let inside = &self.body.as_str().as_bytes()[start..];
        let Some(length) = top_level(inside).find(|&at| is_at(inside, at, close)) else {
            return Err(
                self.fault(self.at, format!("expected `{close}` to close this hole, found the end of the tile"))
            );
        };
        self.at = start + length + close.len();
        Ok(self.body.slice(start..start + length))
    }

    /// Reads a directive's header, and stops at the `{` of its block.
    fn header(&mut self, is_for: bool) -> Parsed<Excerpt<'a>> {
        let (text, start) = (self.body.as_str(), self.at);
        let bytes = text.as_bytes();
        let (mut at, mut depth, mut quote) = (start, 0usize, None);
        while let Some(&byte) = bytes.get(at) {
            match byte {
                _ if quote.is_some() => quote = quote.filter(|&quote| quote != byte),
                _ if is_at(bytes, at, self.delimiters.open) => {
                    return Err(self.fault(at, "expected a directive's block, found a hole in its header"));
                }
                b'"' | b'\'' => quote = Some(byte),
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.saturating_sub(1),
                b'{' if depth == 0 => match braced_name_end(bytes, at) {
                    Some(end) if is_for && awaits_operand(&text[start..at]) => at = end - 1,
                    _ => {
                        self.at = at;
                        return Ok(self.body.slice(start..at).trim());
                    }
                },
                _ => {}
            }
            at += 1;
        }
        Err(self.fault(start, "expected `{` and this directive's block, found the end of the tile"))
    }
}

/// The first bytes mostly differ, which spares a call.
fn is_at(bytes: &[u8], at: usize, mark: &str) -> bool {
    bytes.get(at) == mark.as_bytes().first() && bytes[at..].starts_with(mark.as_bytes())
}

fn awaits_operand(header: &str) -> bool {
    let header = header.trim_end();
    let word = &header[header.trim_end_matches(|c| u8::try_from(c).is_ok_and(continues_name)).len()..];
    matches!(word, "in" | "where") || header.ends_with(|c| "<>=!+-*/%&|,.".contains(c))
}

/// The places that lie outside brackets and quotes, an opening bracket or quote included.
fn top_level(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let (mut next, mut depth) = (0, 0usize);
    std::iter::from_fn(move || {
        loop {
            let (at, outside) = (next, depth == 0);
            next += 1;
            match bytes.get(at)? {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b'"' | b'\'' => next = quote_end(bytes, at).unwrap_or(bytes.len()),
                _ => {}
            }
            if outside {
                return Some(at);
            }
        }
    })
}

/// Cuts at the last top-level `separator`, and gives what precedes it and, trimmed, what follows.
fn split_last(text: &str, separator: u8) -> Option<(&str, &str)> {
    if !text.as_bytes().contains(&separator) {
        return None;
    }
    let at = top_level(text.as_bytes()).filter(|&at| text.as_bytes()[at] == separator).last()?;
    Some((&text[..at], text[at + 1..].trim()))
}

/// Cuts `sep "TEXT"` off the end of a `@for` header.
fn split_separator(header: &str) -> Option<(&str, &str)> {
    let (before, separator) = header.strip_suffix('"')?.rsplit_once('"')?;
    let source = before.trim_end().strip_suffix("sep")?;
    source.ends_with(char::is_whitespace).then_some((source.trim_end(), separator))
}

impl<'a> Parser<'a> {
    pub(super) fn template(&mut self, body: &Excerpt<'a>, delimiters: Delimiters<'a>) -> Parsed<&'a [Part<'a>]> {
        self.parts(&mut Reader { body: body.clone(), delimiters, at: 0 }, false)
    }

    /// Reads to the end of the template or, in a block, through the block's `}`.
    fn parts(&mut self, reader: &mut Reader<'a>, in_block: bool) -> Parsed<&'a [Part<'a>]> {
        let (text, delimiters, block_start) = (reader.body.as_str(), reader.delimiters, reader.at);
        let mut parts = Vec::new_in(self.arena);
        if in_block {
            reader.skip_to(reader.rest()[1..].trim_start());
        }
        let (mut literal_start, mut open_braces) = (reader.at, 0usize);
        let (open, sigil) = (delimiters.open.as_bytes()[0], delimiters.sigil.as_bytes()[0]);
        let is_plain = |byte| byte != open && byte != sigil && byte != b'{' && byte != b'}';
        loop {
            reader.at = run_end(text.as_bytes(), reader.at, is_plain);
            let (literal, rest) = (&text[literal_start..reader.at], reader.rest());
            let part = if let Some(after) = rest.strip_prefix(delimiters.open) {
                match after.strip_prefix(delimiters.open) {
                    Some(after) => {
                        reader.skip_to(after);
                        Part::Text(delimiters.open)
                    }
                    None => self.hole(&reader.hole()?)?,
                }
            } else if let Some(header) = delimiters.directive(rest, "if") {
                reader.skip_to(header);
                self.branch_directive(reader)?
            } else if let Some(header) = delimiters.directive(rest, "for") {
                reader.skip_to(header);
                let (header, separator) = self.projection_header(&reader.header(true)?)?;
                Part::For { header, separator, body: self.directive_block(reader)? }
            } else {
                reader.refuse_stray_directive()?;
                let next = rest.chars().next();
                reader.at += next.map_or(0, char::len_utf8);
                let last = match next {
                    None if in_block => {
                        return Err(
                            reader.fault(block_start, "expected `}` to close this block, found the end of the tile")
                        );
                    }
                    None => literal,
                    Some('}') if in_block && open_braces == 0 => literal.trim_end(),
                    Some(character) => {
                        open_braces += usize::from(character == '{');
                        open_braces = open_braces.saturating_sub(usize::from(character == '}'));
                        continue;
                    }
                };
                parts.extend((!last.is_empty()).then_some(Part::Text(last)));
                return Ok(parts.into_bump_slice());
            };
            parts.extend((!literal.is_empty()).then_some(Part::Text(literal)));
            parts.push(part);
            literal_start = reader.at;
        }
    }

    fn directive_block(&mut self, reader: &mut Reader<'a>) -> Parsed<&'a [Part<'a>]> {
        let at = reader.body.slice(reader.at..reader.at).offset();
        self.nested(at, |parser| parser.parts(reader, true))
    }

    fn branch_directive(&mut self, reader: &mut Reader<'a>) -> Parsed<Part<'a>> {
        let condition = self.expression_in(&reader.header(false)?)?;
        let then = self.directive_block(reader)?;
        let after_else = reader.rest().trim_start().strip_prefix(reader.delimiters.sigil);
        let Some(block) = after_else.and_then(|rest| rest.strip_prefix("else")).map(str::trim_start) else {
            return Ok(Part::If { condition, then, otherwise: &[] });
        };
        reader.skip_to(block);
        if !block.starts_with('{') {
            let fault = reader.fault(reader.at, "expected `{` and a block after `else`, found other text");
            return Err(fault.hint("put a further branch inside the block").into());
        }
        Ok(Part::If { condition, then, otherwise: self.directive_block(reader)? })
    }

    /// Splits a `@for` header into its source and its separator.
    pub(super) fn projection_header(&self, header: &Excerpt<'a>) -> Parsed<(&'a Header<'a>, Option<&'a str>)> {
        // In a block's JSON string, the header's quotes are escaped.
        let (mut unescaped, mut start) = (Rewriter::new(self.arena, header.text), header.range.start);
        for (backslash, _) in header.as_str().match_indices("\\\"") {
            unescaped.copy(start..header.range.start + backslash);
            start = header.range.start + backslash + 1;
        }
        unescaped.copy(start..header.range.end);
        let text = unescaped.finish();
        let (source, separator) = match split_separator(text.as_str()) {
            Some((source, separator)) => (text.slice(0..source.len()), Some(separator)),
            None => (text, None),
        };
        Ok((self.comprehension(&source, header.offset(), true)?, separator))
    }

    fn hole(&self, inside: &Excerpt<'a>) -> Parsed<Part<'a>> {
        let inside = inside.trim();
        let fault = |message: String| Fault::new(Code::Template, inside.offset(), message);
        let (mut rest, raw) = inside.as_str().strip_suffix('!').map_or((inside.as_str(), false), |rest| (rest, true));
        let (mut format, mut declared) = (None, None);

        let is_format = |byte: u8| continues_name(byte) || b".<>^+-#".contains(&byte);
        if let Some((before, text)) = split_last(rest, b'|')
            && !before.ends_with('|')
            && !text.is_empty()
            && text.bytes().all(is_format)
        {
            (rest, format) = (before, Some((text, HoleFormat::parse(text).map_err(fault)?)));
        }
        if let Some((before, word)) = split_last(rest, b':')
            && !word.is_empty()
            && (word.bytes().all(continues_name) || word.starts_with("decimal("))
        {
            let known = Word { text: word, at: inside.slice(before.len()..rest.len()).offset() }.named_type()?;
            (rest, declared) = (before, Some(known));
        }
        if rest.trim().is_empty() {
            return Err(fault("expected an expression, found an empty hole".into()).into());
        }
        let value = self.expression_in(&inside.slice(0..rest.len()).trim())?;
        Ok(Part::Hole(Hole { value, declared, format, raw }))
    }
}
