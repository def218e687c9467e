//! Hints for common slips, and finding the next statement after a malformed one.

use super::ast::Operator;
use super::lexer::{Flaw, Kind, Token, token_at};
use super::parser::Parser;

impl Parser<'_> {
    /// A likely fix for the current token being out of place.
    pub(super) fn hint(&self) -> Option<String> {
        let spelling = self.spelling(self.token);
        let hint = match (self.previous.kind, self.token.kind) {
            (_, Kind::Invalid(Flaw::Character)) => match spelling.chars().next()? {
                '“' | '”' | '„' | '‘' | '’' | '«' | '»' | '`' => {
                    "write strings in plain quotes: `\"` or `'`"
                }
                '–' | '—' | '−' => "write a plain `-`",
                ';' => "statements need no `;`",
                '?' => "a choice is written `if c { a } else { b }`, and a fallback `a ?? b`",
                '\u{200B}' | '\u{FEFF}' => "this character is invisible: delete it",
                c if c.is_whitespace() => "this is a no-break or other special space: write a plain space",
                c if c.is_alphabetic() => "names are made of ASCII letters, digits and `_`",
                _ => return None,
            },
            (Kind::Name, Kind::Equals) => "a binding is written `name := value`, and a comparison `a == b`",
            (Kind::Integer(_), Kind::Dot) => "a float has digits on both sides of its point: `1.0`",
            (_, Kind::Dot) if matches!(self.peek().kind, Kind::Integer(_)) => "write a digit before the point: `0.5`",
            (Kind::Comma, Kind::CloseParen | Kind::CloseBracket) => "remove the comma after the last item",
            (Kind::CloseParen, Kind::OpenBrace) => {
                "after `if`, `(` starts the call `if(c, a, b)`: drop the parentheses"
            }
            (Kind::CloseParen, Kind::Bind) => {
                "a `(` after a name is read as a call, even on the next line: put that name in parentheses, or move \
                 the tuple binding"
            }
            (Kind::Name, Kind::Bind) => "the statement before this one is not complete",
            (_, Kind::Operator(Operator::Add)) => "there is no prefix `+`",
            _ => return None,
        };
        Some(hint.into())
    }

    /// A fix for a number that runs straight into a name, as in `1_` or `5k`.
    pub(super) fn number_hint(&self) -> Option<&'static str> {
        let glued = self.previous.end == self.token.start && self.token.kind == Kind::Name;
        if !glued || !matches!(self.previous.kind, Kind::Integer(_) | Kind::Float(_)) {
            return None;
        }
        Some(if self.spelling(self.token).starts_with('_') {
            "an `_` stands only between two digits"
        } else {
            "the suffixes of a decimal number are K M G T P, Ki Mi Gi Ti Pi, and m u n"
        })
    }

    /// Moves to the next line that starts a statement as far left as the malformed one at `start` did, or that
    /// closes its block. Tells whether there is one.
    pub(super) fn recover(&mut self, start: usize, in_block: bool) -> bool {
        let text = self.text.content;
        let margin = &text[text[..start].rfind('\n').map_or(0, |end| end + 1)..start];
        let runs_to_the_end = matches!(self.token.kind, Kind::Invalid(Flaw::Unclosed | Flaw::UnclosedComment));
        if in_block && !margin.trim_ascii().is_empty() || runs_to_the_end {
            return false;
        }
        let indent = margin.len() - margin.trim_ascii_start().len();
        let mut next = self.token;
        let mut previous_end = if next.start == start { start } else { self.previous.end.min(next.start) };
        while next.kind != Kind::End {
            if let Some(line_end) = text[previous_end..next.start].rfind('\n') {
                let column = next.start - (previous_end + line_end + 1);
                let closes = in_block && next.kind == Kind::CloseBrace && column < indent;
                if closes || column <= indent && self.starts_statement(next) {
                    self.resume_at(next.start);
                    return true;
                }
            }
            previous_end = next.end;
            next = token_at(text, next.end);
        }
        false
    }

    fn starts_statement(&self, token: Token) -> bool {
        let second = token_at(self.text.content, token.end).kind;
        match token.kind {
            Kind::Keyword => true,
            Kind::Name
                if matches!(self.spelling(token), "input" | "cursor" | "param" | "table" | "key")
                    && second == Kind::Name =>
            {
                true
            }
            Kind::Name => matches!(second, Kind::Bind | Kind::Equals),
            _ => false,
        }
    }
}
