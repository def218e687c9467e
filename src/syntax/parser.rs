//! The parser's state, its entry points, and the steps that every rule uses.

use std::ops::Range;

use bumpalo::Bump;

use super::ast::{Expr, Statement, Word};
use super::lexer::{Flaw, Kind, Token, token_at, token_start};
use super::template::Delimiters;
use crate::diagnostic::{Code, Fault, Offset, lacking};
use crate::value::{HAS_LOGICAL_TYPES, LogicalType, PortType, Type};

/// The fault is boxed to keep the frames of the recursive rules small.
pub(super) type Parsed<T> = Result<T, Box<Fault>>;

/// A text that is parsed: a file, or what a string or tile body in it holds once escapes and indentation are gone.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub content: &'a str,
    /// From each index on, up to the next, the content is a copy of the source at that offset. The first index is 0.
    pub origins: &'a [(usize, Offset)],
}

impl Text<'_> {
    pub fn offset(self, index: usize) -> Offset {
        let (from, origin) = match *self.origins {
            [only] => only,
            _ => self.origins[self.origins.partition_point(|&(from, _)| from <= index) - 1],
        };
        Offset(origin.0 + (index - from) as u32)
    }
}

/// A part of a text.
#[derive(Clone)]
pub(super) struct Excerpt<'a> {
    pub text: Text<'a>,
    pub range: Range<usize>,
}

impl<'a> Excerpt<'a> {
    pub fn as_str(&self) -> &'a str {
        &self.text.content[self.range.clone()]
    }

    pub fn offset(&self) -> Offset {
        self.text.offset(self.range.start)
    }

    /// The part at `range`, counted from this excerpt's start.
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self { text: self.text, range: self.range.start + range.start..self.range.start + range.end }
    }

    pub fn trim(&self) -> Self {
        let end = self.as_str().trim_end().len();
        self.slice(end - self.as_str().trim().len()..end)
    }
}

/// What is noted while an expression after `for` is read.
#[derive(Clone, Copy, Default)]
pub(super) struct InHeader<'a> {
    /// The first name that has no braces around it.
    pub bare_word: Option<Word<'a>>,
}

pub(crate) struct Parser<'a> {
    pub(super) arena: &'a Bump,
    pub(super) text: Text<'a>,
    pub(super) token: Token,
    /// The token before `token`, which hints look at.
    pub(super) previous: Token,
    pub(super) delimiters: Delimiters<'a>,
    pub(super) faults: Vec<Fault>,
    pub(super) header: Option<InHeader<'a>>,
    /// The calls whose arguments are being read.
    pub(super) open_calls: usize,
    depth: usize,
    pub(super) nesting_limit: usize,
}

impl<'a> Parser<'a> {
    /// A parser of `source`, whose first byte is at `start`. Tiles use `delimiters` unless they name their own.
    pub fn new(arena: &'a Bump, source: &'a str, start: Offset, delimiters: Delimiters<'a>, nesting: usize) -> Self {
        Self {
            arena,
            text: Text { content: source, origins: arena.alloc([(0, start)]) },
            token: token_at(source, 0),
            previous: Token { kind: Kind::End, start: 0, end: 0 },
            delimiters,
            faults: Vec::new(),
            header: None,
            open_calls: 0,
            depth: 0,
            nesting_limit: nesting,
        }
    }

    /// Counts levels that its caller has already used against the limit.
    pub fn at_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Reads the text as a program, or gives a fault for each statement that is malformed.
    pub fn program(mut self) -> Result<&'a [Statement<'a>], Vec<Fault>> {
        match self.statements(Kind::End) {
            Ok(statements) if self.faults.is_empty() => Ok(statements),
            last => Err(self.faults.into_iter().chain(last.err().map(|fault| *fault)).collect()),
        }
    }

    /// Reads the text as exactly one expression.
    pub(super) fn whole_expression(&mut self) -> Result<&'a Expr<'a>, Box<Fault>> {
        let expression = self.expression()?;
        self.expect(Kind::End, "an operator or the end of the expression")?;
        Ok(expression)
    }

    /// Reads a placeholder, a hole or a condition.
    pub(super) fn expression_in(&self, excerpt: &Excerpt<'a>) -> Parsed<&'a Expr<'a>> {
        self.parser_of(excerpt).whole_expression()
    }

    /// A text that is no copy of the source, and so has only the one place `at`.
    pub(super) fn text_at(&self, content: &'a str, at: Offset) -> Excerpt<'a> {
        Excerpt { text: Text { content, origins: self.arena.alloc([(0, at)]) }, range: 0..content.len() }
    }

    pub(super) fn parser_of(&self, excerpt: &Excerpt<'a>) -> Self {
        let content = &excerpt.text.content[..excerpt.range.end];
        let start = excerpt.range.start;
        Parser {
            text: Text { content, ..excerpt.text },
            token: token_at(content, start),
            previous: Token { kind: Kind::End, start, end: start },
            faults: Vec::new(),
            header: None,
            open_calls: 0,
            // The inner parser's frames count as a level of their own.
            depth: self.depth + 1,
            ..*self
        }
    }

    /// Runs a rule one level deeper.
    pub(super) fn nested<T>(&mut self, at: Offset, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth > self.nesting_limit {
            return Err(self.too_deep(at));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&self, at: Offset) -> Box<Fault> {
        Fault::limit(at, "this is nested too deeply", "nesting", self.nesting_limit).into()
    }

    pub(super) fn offset(&self) -> Offset {
        self.text.offset(self.token.start)
    }

    pub(super) fn spelling(&self, token: Token) -> &'a str {
        &self.text.content[token.start..token.end]
    }

    pub(super) fn peek(&self) -> Token {
        token_at(self.text.content, self.token.end)
    }

    /// The first byte of the token that `peek` would give. It costs much less.
    pub(super) fn peek_byte(&self) -> Option<u8> {
        self.text.content.as_bytes().get(token_start(self.text.content, self.token.end)).copied()
    }

    /// Goes on with the first token at or after `index`.
    pub(super) fn resume_at(&mut self, index: usize) {
        self.previous = self.token;
        self.token = token_at(self.text.content, index);
    }

    pub(super) fn advance(&mut self) -> Word<'a> {
        let word = Word { text: self.spelling(self.token), at: self.offset() };
        self.resume_at(self.token.end);
        word
    }

    #[inline]
    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.token.kind == kind;
        if found {
            self.resume_at(self.token.end);
        }
        found
    }

    /// Steps over the name or keyword `word`, if it is next.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.spelling(self.token) == word && self.eat(self.token.kind)
    }

    pub(super) fn expect(&mut self, kind: Kind, expected: &str) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    pub(super) fn name(&mut self, expected: &str) -> Parsed<Word<'a>> {
        if self.token.kind == Kind::Name { Ok(self.advance()) } else { Err(self.unexpected(expected)) }
    }

    /// Every type that a program spells is read here.
    pub(super) fn type_keyword(&mut self) -> Parsed<Type> {
        let mut word = self.name("a type")?;
        if word.text == "decimal" && self.eat(Kind::OpenParen) {
            let numbers = self.separated(|parser| match parser.token.kind {
                Kind::Integer(_) => Ok(parser.advance().text),
                _ => Err(parser.unexpected("a count of digits, as in `decimal(15, 2)`")),
            })?;
            self.expect(Kind::CloseParen, "`,` or `)`")?;
            word.text = self.arena.alloc_str(&format!("decimal({})", numbers.join(", ")));
        }
        Ok(word.named_type()?)
    }

    /// Reads `item { "," item }`.
    pub(super) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        let mut items = bumpalo::collections::Vec::with_capacity_in(2, self.arena);
        loop {
            items.push(item(self)?);
            if !self.eat(Kind::Comma) {
                return Ok(items.into_bump_slice());
            }
        }
    }

    /// The fault of finding the current token in place of what was expected.
    pub(super) fn unexpected(&self, expected: &str) -> Box<Fault> {
        let spelling = self.spelling(self.token);
        let shown = &spelling[..spelling.floor_char_boundary(40)];
        let (code, message) = match self.token.kind {
            Kind::Invalid(Flaw::Character) => {
                let point = u32::from(spelling.chars().next().unwrap_or_default());
                let character = spelling.escape_debug();
                (Code::Token, format!("expected {expected}, found the character `{character}` (U+{point:04X})"))
            }
            Kind::Invalid(Flaw::Unclosed) => {
                let closer = if spelling.starts_with('<') { ">>>" } else { &spelling[..1] };
                (Code::Token, format!("expected `{closer}` to close this string, found the end of the text"))
            }
            Kind::Invalid(Flaw::UnclosedComment) => {
                (Code::Token, "expected `*/` to close this comment, found the end of the text".into())
            }
            Kind::Invalid(Flaw::TooLarge) => (Code::Token, format!("expected an integer below 2^64, found `{shown}`")),
            Kind::Invalid(Flaw::MissingDigits) => (Code::Token, format!("expected digits after `{shown}`")),
            Kind::End => (Code::Syntax, format!("expected {expected}, found the end of the text")),
            Kind::String => (Code::Syntax, format!("expected {expected}, found a string")),
            Kind::Keyword => (Code::Syntax, format!("expected {expected}, found the reserved word `{shown}`")),
            _ => (Code::Syntax, format!("expected {expected}, found `{shown}`")),
        };
        // The end of the text may be many comments further down than what is left unfinished.
        let index = if self.token.kind == Kind::End { self.previous.end } else { self.token.start };
        Box::new(Fault { code, at: self.text.offset(index), message, hint: self.hint() })
    }
}

impl Word<'_> {
    /// The type that the word names.
    pub fn named_type(self) -> Result<Type, Fault> {
        let known = PortType::from_keyword(self.text).map(Type::from);
        let logical = LogicalType::from_name(self.text);
        if logical.is_some() && !HAS_LOGICAL_TYPES {
            let message = lacking(&format!("the type `{}`", self.text), "sql");
            return Err(Fault::new(Code::Unavailable, self.at, message));
        }
        known.or(logical.map(Type::from)).ok_or_else(|| {
            let fault = Fault::new(Code::UnknownType, self.at, format!("expected a type, found `{}`", self.text));
            match self.text {
                "int" | "integer" | "long" | "usize" => fault.hint("did you mean `u64`?"),
                "float" | "double" => fault.hint("did you mean `f64`?"),
                "string" | "text" => fault.hint("did you mean `str`?"),
                "datetime" => fault.hint("did you mean `timestamp`?"),
                word if word.starts_with("decimal") || word == "numeric" => {
                    fault.hint("write `decimal(15, 2)`: from 1 to 18 digits, and how many of them follow the point")
                }
                "boolean" => fault.hint("did you mean `bool`?"),
                word => fault.suggest(word, PortType::ALL.iter().map(|known| known.keyword())),
            }
        })
    }
}
