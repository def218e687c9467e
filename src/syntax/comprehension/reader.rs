//! Reads a header. Its outline is cut out of the text, and each expression in it goes to the language's parser.

use super::{Base, Clause, Header, MAX_DEPTH, Source, ZipMode, order, scan};
use crate::diagnostic::{Code, Fault, Offset};
use crate::sorting;
use crate::syntax::ast::{Expr, Word};
use crate::syntax::lexer::comment_end;
use crate::syntax::parser::{Excerpt, InHeader, Parsed, Parser};
use crate::syntax::string::Rewriter;

/// Each `&str` that a method takes is a slice of `flat`, which is how it knows its place.
pub(super) struct Reader<'p, 'a> {
    pub parser: &'p Parser<'a>,
    flat: Excerpt<'a>,
    /// In a tile, a source may be any expression over wires, with no braces.
    pub in_tile: bool,
}

impl<'a> Parser<'a> {
    /// Reads the text after the `for` at `at`.
    pub(in crate::syntax) fn comprehension(
        &self,
        text: &Excerpt<'a>,
        at: Offset,
        in_tile: bool,
    ) -> Parsed<&'a Header<'a>> {
        let reader = Reader::new(self, text, in_tile)?;
        Ok(self.arena.alloc(Header { at, ..reader.header(reader.flat.as_str(), 0)? }))
    }

    fn whole_text(&self) -> Excerpt<'a> {
        Excerpt { text: self.text, range: 0..self.text.content.len() }
    }

    /// Reads the whole text as what follows `for`.
    pub fn whole_header(&self) -> Result<&'a Header<'a>, Box<Fault>> {
        self.comprehension(&self.whole_text(), self.text.offset(0), false)
    }

    /// Reads the whole text as what follows `in`.
    pub fn whole_source(&self) -> Result<Source<'a>, Box<Fault>> {
        let reader = Reader::new(self, &self.whole_text(), false)?;
        reader.source(reader.flat.as_str().trim())
    }

    /// Reads the whole text as what follows `where`.
    pub fn whole_predicate(&self) -> Result<&'a Expr<'a>, Box<Fault>> {
        let reader = Reader::new(self, &self.whole_text(), false)?;
        reader.expression(reader.flat.as_str())
    }
}

impl<'p, 'a> Reader<'p, 'a> {
    /// Puts the text on one line: outside quotes, each comment and each white space becomes a space.
    fn new(parser: &'p Parser<'a>, text: &Excerpt<'a>, in_tile: bool) -> Parsed<Self> {
        let content = &text.text.content[..text.range.end];
        let mut flat = Rewriter::new(parser.arena, text.text);
        let (mut copied, mut at) = (text.range.start, text.range.start);
        while let Some(first) = content[at..].chars().next() {
            let next = at + first.len_utf8();
            let blank_end = match first {
                '"' | '\'' => {
                    at = content[next..].find(first).map_or(content.len(), |length| next + length + 1);
                    continue;
                }
                '#' | '/' => comment_end(content, at).map(|end| end + usize::from(content[end..].starts_with('\n'))),
                '\t' | '\n' | '\r' | '\x0C' => Some(next),
                _ if !first.is_ascii() && first.is_whitespace() => {
                    let message = format!("expected a plain space, found the special space U+{:04X}", u32::from(first));
                    let fault = Fault::new(Code::Comprehension, text.text.offset(at), message);
                    return Err(fault.hint("delete it, and type a space").into());
                }
                _ => None,
            };
            if let Some(end) = blank_end {
                flat.copy(copied..at);
                flat.push(' ');
                copied = end;
            }
            at = blank_end.unwrap_or(next);
        }
        flat.copy(copied..content.len());
        Ok(Self { parser, flat: flat.finish(), in_tile })
    }

    fn excerpt(&self, part: &str) -> Excerpt<'a> {
        let start = part.as_ptr().addr() - self.flat.as_str().as_ptr().addr();
        self.flat.slice(start..start + part.len())
    }

    pub fn place(&self, part: &str) -> Offset {
        self.excerpt(part).offset()
    }

    fn word(&self, text: &'a str) -> Word<'a> {
        Word { text, at: self.place(text) }
    }

    pub fn fault(&self, part: &str, message: impl Into<String>) -> Box<Fault> {
        Fault::new(Code::Comprehension, self.place(part), message).into()
    }

    /// An expression, and the first name in it that has no braces.
    pub fn expression_with_words(&self, text: &str) -> Parsed<(&'a Expr<'a>, Option<Word<'a>>)> {
        let mut parser = self.parser.parser_of(&self.excerpt(text));
        parser.header = Some(InHeader::default());
        let expression = parser.whole_expression()?;
        Ok((expression, parser.header.and_then(|header| header.bare_word)))
    }

    /// An expression whose names are all in braces.
    pub fn expression(&self, text: &str) -> Parsed<&'a Expr<'a>> {
        match self.expression_with_words(text)? {
            (expression, None) => Ok(expression),
            (_, Some(Word { text, at })) => {
                let fault =
                    Fault::new(Code::Comprehension, at, format!("expected a value, found the bare word `{text}`"));
                Err(fault.hint(format!("write `{{{text}}}` to read that name, or quote the word")).into())
            }
        }
    }

    fn header(&self, text: &'a str, depth: usize) -> Parsed<Header<'a>> {
        if depth > MAX_DEPTH {
            return Err(self.fault(text, format!("unions nest deeper than the limit of {MAX_DEPTH}")));
        }
        let cut = |text, keyword| match scan::split_once(text, keyword) {
            Some((head, tail)) => (head, Some(tail.trim())),
            None => (text, None),
        };
        let whole = text.trim();
        let (text, order) = cut(whole, " order ");
        let (text, predicate) = cut(text, " where ");
        let text = text.trim();
        let base = match scan::enclosed(text, '[', ']') {
            Some(members) => self.union(members.trim(), depth)?,
            None if depth == 0 && scan::is_identifier(text) => Base::Producer(self.word(text)),
            None => self.clauses(text)?,
        };
        let predicate = match predicate {
            Some(text) => Some((self.expression(text)?, text)),
            None => None,
        };
        let order = match order {
            Some(text) => Some((order::parse(text).map_err(|why| self.fault(text, why))?, text)),
            None => None,
        };
        Ok(Header { at: self.place(whole), length: whole.len(), base, predicate, order })
    }

    fn union(&self, text: &'a str, depth: usize) -> Parsed<Base<'a>> {
        let starts_member = |&offset: &usize| {
            (offset == 0 || text[..offset].ends_with([' ', ',']))
                && text[offset..].strip_prefix("for").is_some_and(|rest| rest.starts_with([' ', '[', '(']))
        };
        let starts: Vec<_> = scan::top_level(text).filter(starts_member).collect();
        if starts.first() != Some(&0) {
            return Err(self.fault(text, format!("expected `for` to start each member of a union, found `{text}`")));
        }
        let mut members = Vec::new();
        for (index, start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(text.len());
            members.push(self.header(text[start + "for".len()..end].trim_end_matches([' ', ',']), depth + 1)?);
        }
        Ok(Base::Union(self.parser.arena.alloc_slice_copy(&members)))
    }

    /// A product or, if a name comes twice, a union.
    fn clauses(&self, text: &'a str) -> Parsed<Base<'a>> {
        let starts_clause = |&offset: &usize| text[offset..].strip_prefix(',').and_then(clause_head).is_some();
        let (mut clauses, mut start) = (Vec::new(), 0);
        for end in scan::top_level(text).filter(starts_clause).chain([text.len()]) {
            clauses.push(self.clause(text[start..end].trim())?);
            start = end + 1;
        }
        let mut names: Vec<_> = clauses.iter().flat_map(Clause::names).collect();
        let count = names.len();
        sorting::sort(&mut names);
        names.dedup();
        let clauses = self.parser.arena.alloc_slice_copy(&clauses);
        if names.len() == count {
            return Ok(Base::Product(clauses));
        }
        let member = |clause: &'a Clause<'a>| Header {
            at: clause.sources[0].0.at,
            length: 0,
            base: Base::Product(std::slice::from_ref(clause)),
            predicate: None,
            order: None,
        };
        Ok(Base::Union(self.parser.arena.alloc_slice_fill_iter(clauses.iter().map(member))))
    }

    fn clause(&self, text: &'a str) -> Parsed<Clause<'a>> {
        let Some((names, rest)) = clause_head(text) else {
            return Err(self.fault(text, format!("expected `NAME in SOURCE`, found `{text}`")));
        };
        let rest = rest.trim();
        match scan::enclosed(names, '(', ')') {
            Some(names) => self.zip(names, rest),
            None => {
                Ok(Clause { zip: None, sources: self.parser.arena.alloc([(self.word(names), self.source(rest)?)]) })
            }
        }
    }

    fn zip(&self, names: &'a str, text: &'a str) -> Parsed<Clause<'a>> {
        let (mode, sources) = text.split_at(text.find('(').unwrap_or(0));
        let (Some(mode), Some(sources)) = (ZipMode::from_keyword(mode.trim()), scan::enclosed(sources, '(', ')'))
        else {
            let message =
                format!("expected `(…)`, `zip_truncate(…)` or `zip_cycle(…)` after the names, found `{text}`");
            return Err(self.fault(text, message));
        };
        let (names, sources): (Vec<_>, Vec<_>) = (scan::items(names).collect(), scan::items(sources).collect());
        if names.len() < 2 || names.len() != sources.len() {
            let (names, sources) = (names.len(), sources.len());
            let message =
                format!("expected two or more names and as many sources in a zip, found {names} and {sources}");
            return Err(self.fault(text, message));
        }
        let mut zipped = Vec::new();
        for (name, source) in names.into_iter().zip(sources) {
            if !scan::is_identifier(name) {
                return Err(self.fault(name, format!("expected a name in the zip, found `{name}`")));
            }
            zipped.push((self.word(name), self.source(source)?));
        }
        Ok(Clause { zip: Some(mode), sources: self.parser.arena.alloc_slice_copy(&zipped) })
    }
}

/// The names and the rest, if the text starts as a clause does.
fn clause_head(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let length = match text.starts_with('(') {
        true => scan::top_level(text).nth(1)? + 1,
        false => text.find(|character| !scan::is_word_character(character))?,
    };
    let (names, rest) = text.split_at(length);
    let source = rest.strip_prefix(' ')?.trim_start().strip_prefix("in")?;
    let is_head =
        (names.starts_with('(') || scan::is_identifier(names)) && (source.is_empty() || source.starts_with(' '));
    is_head.then_some((names, source))
}
