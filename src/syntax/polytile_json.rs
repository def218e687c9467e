//! Turns the JSON document given to `polytile_json` into a template.

use std::borrow::Cow;

use super::ast::Part;
use super::comprehension::Header;
use super::parser::{Excerpt, Parsed, Parser, Text};
use super::template::Delimiters;
use crate::diagnostic::{Code, Fault, Offset};
use crate::map::Set;
use crate::value::{JsonReader, JsonToken, PortType, write_json_escaped, write_json_number};

type Parts<'a> = Vec<Part<'a>>;

type Members<'j> = [(Cow<'j, str>, Json<'j>)];

/// A document that keeps every member and every digit.
enum Json<'j> {
    /// The text of a number, a boolean or `null`.
    Scalar(String),
    String(Cow<'j, str>),
    Array(Vec<Self>),
    Object(Box<Members<'j>>),
}

impl<'j> Json<'j> {
    fn read(reader: &mut JsonReader<'j>) -> Result<Self, &'static str> {
        Ok(match reader.token()? {
            JsonToken::Null => Self::Scalar("null".into()),
            JsonToken::Bool(truth) => Self::Scalar(truth.to_string()),
            JsonToken::Number(written) => {
                let mut text = String::new();
                write_json_number(written, &mut text);
                Self::Scalar(text)
            }
            JsonToken::Text(text) => Self::String(text),
            JsonToken::Array => {
                let mut items = Vec::new();
                while reader.has_item()? {
                    items.push(Self::read(reader)?);
                }
                Self::Array(items)
            }
            JsonToken::Object => {
                let mut members = Vec::new();
                while let Some(key) = reader.key()? {
                    members.push((key, Self::read(reader)?));
                }
                Self::Object(members.into())
            }
        })
    }

    fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}

enum Directive<'j> {
    For(&'j str),
    If(&'j str),
    Else,
}

struct Converter<'p, 'a> {
    parser: &'p mut Parser<'a>,
    delimiters: Delimiters<'a>,
    /// Every fault is put here, since a `Json` keeps no places.
    at: Offset,
}

impl<'a> Parser<'a> {
    pub(super) fn json_template(&mut self, body: &Excerpt<'a>, delimiters: Delimiters<'a>) -> Parsed<&'a [Part<'a>]> {
        let mut reader = JsonReader::new(body.as_str(), self.nesting_limit);
        let mut converter = Converter { parser: self, delimiters, at: body.offset() };
        let document = Json::read(&mut reader).and_then(|document| reader.finish().map(|()| document));
        let document = document.map_err(|cause| {
            let read = &body.as_str()[..reader.offset()];
            let (line, column) = (read.split('\n').count(), read.chars().rev().take_while(|&c| c != '\n').count() + 1);
            converter.fault(&format!("expected a JSON document: {cause} at its line {line}, column {column}"))
        })?;
        let mut parts = Vec::new();
        converter.value(&document, &mut parts)?;
        Ok(self.arena.alloc_slice_copy(&parts))
    }
}

impl<'a> Converter<'_, 'a> {
    fn fault(&self, message: &str) -> Box<Fault> {
        Fault::new(Code::Template, self.at, message).into()
    }

    fn misplaced(&self) -> Box<Fault> {
        let hint = "a directive is the first item of an array, or the key of an object of plain members";
        self.fault("expected a value, found a directive").hint(hint).into()
    }

    fn excerpt(&self, text: &str) -> Excerpt<'a> {
        let arena = self.parser.arena;
        let text = Text { content: arena.alloc_str(text), origins: arena.alloc([(0, self.at)]) };
        Excerpt { text, range: 0..text.content.len() }
    }

    fn keep(&self, parts: &[Part<'a>]) -> &'a [Part<'a>] {
        self.parser.arena.alloc_slice_copy(parts)
    }

    fn directive<'j>(&self, text: &'j str) -> Option<Directive<'j>> {
        let text = text.trim();
        if text.strip_prefix(self.delimiters.sigil) == Some("else") {
            return Some(Directive::Else);
        }
        let header = |word| self.delimiters.directive(text, word).map(str::trim_start);
        header("for").map(Directive::For).or_else(|| header("if").map(Directive::If))
    }

    fn is_else(&self, text: &str) -> bool {
        matches!(self.directive(text), Some(Directive::Else))
    }

    fn projection_header(&self, header: &str) -> Parsed<(&'a Header<'a>, Option<&'a str>)> {
        self.parser.projection_header(&self.excerpt(header))
    }

    fn branch(&self, condition: &str, then: &[Part<'a>], otherwise: &[Part<'a>]) -> Parsed<Part<'a>> {
        let condition = self.parser.expression_in(&self.excerpt(condition))?;
        Ok(Part::If { condition, then: self.keep(then), otherwise: self.keep(otherwise) })
    }

    fn value(&mut self, value: &Json, out: &mut Parts<'a>) -> Parsed<()> {
        match value {
            Json::String(text) => self.string(text, false, out),
            Json::Array(items) => self.array(items, out),
            Json::Object(members) => self.object(members, out),
            Json::Scalar(text) => {
                out.push(Part::Text(self.parser.arena.alloc_str(text)));
                Ok(())
            }
        }
    }

    fn string(&mut self, text: &str, is_key: bool, out: &mut Parts<'a>) -> Parsed<()> {
        if self.directive(text).is_some() {
            return Err(self.misplaced());
        }
        let parts = self.parser.template(&self.excerpt(text), self.delimiters)?;
        if let [Part::Hole(hole)] = parts
            && !is_key
            && hole.declared != Some(PortType::Str.into())
        {
            out.push(Part::Hole(*hole));
            return Ok(());
        }
        out.push(Part::Text("\""));
        for &part in parts {
            out.push(match part {
                Part::Text(literal) => {
                    let mut escaped = String::new();
                    write_json_escaped(literal, &mut escaped);
                    Part::Text(self.parser.arena.alloc_str(&escaped))
                }
                Part::Hole(_) => part,
                _ => return Err(self.misplaced()),
            });
        }
        out.push(Part::Text("\""));
        Ok(())
    }

    fn items(&mut self, items: &[Json]) -> Parsed<Parts<'a>> {
        let mut parts = Vec::new();
        for (index, item) in items.iter().enumerate() {
            parts.extend((index > 0).then_some(Part::Text(", ")));
            self.value(item, &mut parts)?;
        }
        Ok(parts)
    }

    fn array(&mut self, items: &[Json], out: &mut Parts<'a>) -> Parsed<()> {
        out.push(Part::Text("["));
        match items.first().and_then(Json::as_str).and_then(|first| self.directive(first)) {
            Some(Directive::For(header)) => {
                let ((header, separator), body) = (self.projection_header(header)?, self.items(&items[1..])?);
                out.push(Part::For { header, separator, body: self.keep(&body) });
            }
            Some(Directive::If(condition)) => {
                let cut = items.iter().position(|item| item.as_str().is_some_and(|text| self.is_else(text)));
                let then = self.items(&items[1..cut.unwrap_or(items.len())])?;
                let otherwise = self.items(cut.map_or(&[], |cut| &items[cut + 1..]))?;
                out.push(self.branch(condition, &then, &otherwise)?);
            }
            _ => out.extend(self.items(items)?),
        }
        out.push(Part::Text("]"));
        Ok(())
    }

    fn member(&mut self, key: &str, value: &Json, out: &mut Parts<'a>) -> Parsed<()> {
        self.string(key, true, out)?;
        out.push(Part::Text(": "));
        self.value(value, out)
    }

    /// The members under a directive's key, between the commas that join them to their neighbours.
    fn member_block(&mut self, value: &Json, (before, after): (&'a str, &'a str)) -> Parsed<Parts<'a>> {
        let Json::Object(members) = value else {
            return Err(self.fault("expected an object as the value of a directive"));
        };
        self.check_keys(members)?;
        let mut parts = Vec::new();
        for (index, (key, value)) in members.iter().enumerate() {
            parts.push(Part::Text(if index == 0 { before } else { ", " }));
            self.member(key, value, &mut parts)?;
        }
        parts.extend((!members.is_empty()).then_some(Part::Text(after)));
        Ok(parts)
    }

    fn check_keys(&self, members: &Members) -> Parsed<()> {
        let mut seen = Set::default();
        match members.iter().find(|(key, _)| self.directive(key).is_none() && !seen.insert(key)) {
            Some((key, _)) => Err(self.fault(&format!("the key {key:?} is repeated")).hint("remove one").into()),
            None => Ok(()),
        }
    }

    fn object(&mut self, members: &Members, out: &mut Parts<'a>) -> Parsed<()> {
        self.check_keys(members)?;
        out.push(Part::Text("{"));
        let (mut members, mut after_plain) = (members.iter().peekable(), false);
        while let Some((key, value)) = members.next() {
            let Some(directive) = self.directive(key) else {
                out.extend(after_plain.then_some(Part::Text(", ")));
                self.member(key, value, out)?;
                after_plain = true;
                continue;
            };
            let otherwise = members.next_if(|(key, _)| matches!(directive, Directive::If(_)) && self.is_else(key));
            let commas = match (after_plain, members.peek()) {
                (true, _) => (", ", ""),
                (false, Some(_)) => ("", ","),
                (false, None) => ("", ""),
            };
            let body = self.member_block(value, commas)?;
            out.push(match directive {
                Directive::Else => return Err(self.fault("expected an `if` key directly before this `else` key")),
                Directive::If(condition) => {
                    let otherwise = otherwise.map(|(_, value)| self.member_block(value, commas)).transpose()?;
                    self.branch(condition, &body, &otherwise.unwrap_or_default())?
                }
                Directive::For(header) => {
                    let (header, separator) = self.projection_header(header)?;
                    let separator = if commas == ("", "") { separator } else { Some("") };
                    Part::For { header, separator, body: self.keep(&body) }
                }
            });
        }
        out.push(Part::Text("}"));
        Ok(())
    }
}
