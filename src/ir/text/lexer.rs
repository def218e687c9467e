//! The tokens of IR text.

use std::fmt;

use crate::diagnostic::{Code, Diagnostic, Position};
use crate::syntax::comprehension::scan::is_word_character;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// `%name`
    Wire(&'a str),
    /// `@name`
    Function(&'a str),
    Integer(i128),
    Float(f64),
    Text(String),
    Mark(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word}`"),
            Self::Wire(name) => write!(f, "`%{name}`"),
            Self::Function(name) => write!(f, "`@{name}`"),
            Self::Integer(number) => write!(f, "`{number}`"),
            Self::Float(number) => write!(f, "`{number:?}`"),
            Self::Text(_) => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "`{mark}`"),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    position: Position,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.strip_prefix('\u{feff}').unwrap_or(text), position: Position { line: 1, column: 1 } }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        for character in taken.chars() {
            let Position { line, column } = self.position;
            self.position = match character {
                '\n' => Position { line: line.saturating_add(1), column: 1 },
                _ => Position { line, column: column.saturating_add(1) },
            };
        }
        taken
    }

    fn take_while(&mut self, keeps: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|character| !keeps(character)).unwrap_or(self.rest.len()))
    }

    pub fn next(&mut self) -> Result<(Token<'a>, Position), Diagnostic> {
        self.take_while(|character| character.is_ascii_whitespace());
        while self.rest.starts_with('#') {
            self.take_while(|character| character != '\n');
            self.take_while(|character| character.is_ascii_whitespace());
        }
        let start = self.position;
        let token = self.token().map_err(|message| Diagnostic::new(Code::Syntax, message).at(start))?;
        Ok((token, start))
    }

    fn token(&mut self) -> Result<Token<'a>, String> {
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        Ok(match first {
            '"' => Token::Text(self.string()?),
            '%' | '@' => {
                self.take(1);
                match self.take_while(is_word_character) {
                    "" => return Err(format!("expected a name after `{first}`")),
                    name if first == '%' => Token::Wire(name),
                    name => Token::Function(name),
                }
            }
            '-' | '0'..='9' => {
                let text = self.take_while(|character| is_word_character(character) || ".+-".contains(character));
                let whole = text.parse::<i128>().ok().filter(|number| number.unsigned_abs() >> 65 == 0);
                let float = || text.parse().ok().filter(|_| text.contains(['.', 'e']) || text == "-inf");
                (whole.map(Token::Integer).or_else(|| float().map(Token::Float)))
                    .ok_or_else(|| format!("expected a number, found `{text}`"))?
            }
            '(' | ')' | '{' | '}' | ',' | ':' | '=' => {
                self.take(1);
                Token::Mark(first)
            }
            _ if is_word_character(first) => {
                Token::Word(self.take_while(|character| is_word_character(character) || character == '.'))
            }
            _ => return Err(format!("expected a token, found {first:?}")),
        })
    }

    /// A string, with the escapes of JSON but for surrogates.
    fn string(&mut self) -> Result<String, String> {
        self.take(1);
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|character| !matches!(character, '"' | '\\' | '\n')));
            let (character, length) = match self.rest.as_bytes() {
                [b'"', ..] => {
                    self.take(1);
                    return Ok(text);
                }
                [b'\\', b'u', ..] => {
                    let code = self.rest.get(2..6).and_then(|digits| u32::from_str_radix(digits, 16).ok());
                    (code.and_then(char::from_u32), 6)
                }
                [b'\\', letter, ..] => {
                    let place = b"\"\\/bfnrt".iter().position(|known| known == letter);
                    (place.map(|place| b"\"\\/\x08\x0c\n\r\t"[place].into()), 2)
                }
                _ => return Err("expected `\"` to close the string on its line".into()),
            };
            text.push(character.ok_or("expected an escape of JSON after `\\`")?);
            self.take(length);
        }
    }
}
