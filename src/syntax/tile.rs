//! The `tile` statement, and the bindings to `polytile` and `polytile_json` that stand for one.

use super::ast::{Statement, Tile, TileEncoding, Word};
use super::lexer::{Kind, quote_end};
use super::parser::{Excerpt, Parsed, Parser};
use super::string::Rewriter;
use super::template::Delimiters;
use crate::diagnostic::{Code, Fault};

struct TileOptions<'a> {
    delimiters: Delimiters<'a>,
    strict: bool,
    in_string: bool,
}

fn encoding(word: Word<'_>) -> Parsed<TileEncoding> {
    match word.text {
        "text" => Ok(TileEncoding::Text),
        "json" => Ok(TileEncoding::Json),
        "csv" => Ok(TileEncoding::Csv),
        "sql" => Ok(TileEncoding::Sql),
        _ => Err(not_one_of(word, "the encoding", &["text", "json", "csv", "sql"])),
    }
}

fn not_one_of(word: Word<'_>, what: &str, known: &[&str]) -> Box<Fault> {
    let message = format!("expected {what} `{}`, found `{}`", known.join("` or `"), word.text);
    Fault::new(Code::Template, word.at, message).suggest(word.text, known.iter().copied()).into()
}

impl<'a> Parser<'a> {
    pub(super) fn tile(&mut self) -> Parsed<Statement<'a>> {
        let start = self.token.start;
        self.statement_word()?;
        let name = self.name("the tile's name")?;
        let encoding = if self.eat(Kind::Colon) { encoding(self.name("an encoding")?)? } else { TileEncoding::Text };
        let options = self.tile_options()?;
        let head = &self.text.content[start..self.token.start];
        self.expect(Kind::Bind, "`:=`")?;
        let body = match self.token.kind {
            Kind::OpenBrace | Kind::OpenBracket if head.contains('\n') => {
                let message = "expected `tile` and `:=` on one line before a block, found a line break";
                return Err(Fault::new(Code::Template, name.at, message).into());
            }
            Kind::OpenBrace | Kind::OpenBracket => self.block_body()?,
            _ => self.string("a string, a heredoc or a block")?,
        };
        let template = self.template(&body, options.delimiters)?;
        let tile = Tile { name, encoding, strict: options.strict, in_string: options.in_string, template };
        Ok(Statement::Tile(self.arena.alloc(tile)))
    }

    fn tile_options(&mut self) -> Parsed<TileOptions<'a>> {
        let mut options = TileOptions { delimiters: self.delimiters, strict: false, in_string: false };
        if !self.eat(Kind::OpenParen) {
            return Ok(options);
        }
        while !self.eat(Kind::CloseParen) {
            let option = self.name("an option or `)`")?;
            match option.text {
                "delims" => (options.delimiters.open, options.delimiters.close) = (self.marker()?, self.marker()?),
                "sigil" => options.delimiters.sigil = self.marker()?,
                "strict" => options.strict = true,
                "instring" => options.in_string = true,
                _ => return Err(not_one_of(option, "the option", &["delims", "sigil", "strict", "instring"])),
            }
            self.eat(Kind::Comma);
        }
        Ok(options)
    }

    /// Reads a delimiter or a sigil.
    fn marker(&mut self) -> Parsed<&'a str> {
        let at = self.offset();
        match self.string("a string")?.as_str() {
            "" => Err(Fault::new(Code::Template, at, "expected a delimiter or sigil, found an empty string").into()),
            marker => Ok(marker),
        }
    }

    fn flag(&mut self) -> Parsed<bool> {
        let Ok(value) = self.spelling(self.token).parse() else { return Err(self.unexpected("`true` or `false`")) };
        self.advance();
        Ok(value)
    }

    /// Reads from a bracket through the one that matches it, and takes the common indentation off.
    fn block_body(&mut self) -> Parsed<Excerpt<'a>> {
        let (content, start) = (self.text.content, self.token.start);
        let Some(end) = block_end(content.as_bytes(), start) else {
            let message = "expected the bracket that closes this tile's body, found the end of the text";
            let fault = Fault::new(Code::Template, self.offset(), message);
            self.resume_at(content.len());
            return Err(fault.into());
        };
        self.token.end = end;
        self.resume_at(end);

        let body = &content[start..end];
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let common = body.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
        if common == 0 {
            return Ok(Excerpt { text: self.text, range: start..end });
        }
        let mut dedented = Rewriter::new(self.arena, self.text);
        let mut at = start;
        for line in body.split_inclusive('\n') {
            dedented.copy(at + indent(line).min(common)..at + line.len());
            at += line.len();
        }
        Ok(dedented.finish())
    }

    /// Reads the right side of a plain binding, if it is a call of `polytile` or `polytile_json`.
    pub(super) fn polytile(&mut self, name: Word<'a>) -> Parsed<Option<Statement<'a>>> {
        let called = self.spelling(self.token);
        if !matches!(called, "polytile" | "polytile_json") || self.peek().kind != Kind::OpenParen {
            return Ok(None);
        }
        self.advance();
        self.advance();
        let mut tile_encoding = TileEncoding::Json;
        if called == "polytile" {
            let word = self.string("the encoding, as a string literal")?;
            tile_encoding = encoding(Word { text: word.as_str(), at: word.offset() })?;
            self.expect(Kind::Comma, "`,` and the template")?;
        }
        let body = self.string("the template, as a string literal or heredoc")?;
        let TileOptions { delimiters, strict, in_string } = self.polytile_options()?;
        let template = match called {
            "polytile" => self.template(&body, delimiters)?,
            #[cfg(feature = "json")]
            _ => self.json_template(&body, delimiters)?,
            #[cfg(not(feature = "json"))]
            _ => return Err(Fault::new(Code::Unavailable, name.at, "`polytile_json` needs the feature `json`").into()),
        };
        let tile = Tile { name, encoding: tile_encoding, strict, in_string, template };
        Ok(Some(Statement::Tile(self.arena.alloc(tile))))
    }

    fn polytile_options(&mut self) -> Parsed<TileOptions<'a>> {
        let mut options = TileOptions { delimiters: self.delimiters, strict: false, in_string: false };
        while self.eat(Kind::Comma) && self.token.kind != Kind::CloseParen {
            let option = self.name("an option or `)`")?;
            self.expect(Kind::Colon, "`:` and the option's value")?;
            match option.text {
                "open" => options.delimiters.open = self.marker()?,
                "close" => options.delimiters.close = self.marker()?,
                "sigil" => options.delimiters.sigil = self.marker()?,
                "strict" => options.strict = self.flag()?,
                "instring" => options.in_string = self.flag()?,
                _ => return Err(not_one_of(option, "the option", &["open", "close", "sigil", "strict", "instring"])),
            }
        }
        self.expect(Kind::CloseParen, "`,` or `)`")?;
        Ok(options)
    }
}

fn block_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match bytes.get(at)? {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            b'"' => at = quote_end(bytes, at)? - 1,
            _ => {}
        }
        at += 1;
    }
}
