//! Expressions. Operators and `else if` are read in loops, so only brackets deepen the stack.

use smallvec::SmallVec;

use super::ast::{Argument, Expr, ExprKind, Operator};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use super::statement::is_half_reserved;
use crate::diagnostic::Offset;

impl<'a> Parser<'a> {
    pub(super) fn node(&self, kind: ExprKind<'a>, at: Offset) -> &'a Expr<'a> {
        self.arena.alloc(Expr { kind, at })
    }

    pub(super) fn expression(&mut self) -> Parsed<&'a Expr<'a>> {
        self.nested(self.offset(), Self::operators)
    }

    fn operators(&mut self) -> Parsed<&'a Expr<'a>> {
        let mut waiting = SmallVec::<[(&'a Expr<'a>, Operator, Offset); 4]>::new();
        loop {
            let mut right = self.operand()?;
            let next = if let Kind::Operator(operator) = self.token.kind { Some(operator) } else { None };
            while let Some(&(left, operator, at)) = waiting.last() {
                if next.is_some_and(|next| next == Operator::Power || next.precedence() > operator.precedence()) {
                    break;
                }
                right = self.node(ExprKind::Binary(operator, left, right), at);
                waiting.pop();
            }
            let Some(operator) = next else { return Ok(right) };
            waiting.push((right, operator, self.advance().at));
        }
    }

    fn operand(&mut self) -> Parsed<&'a Expr<'a>> {
        let mut prefixes = SmallVec::<[(bool, Offset); 2]>::new();
        while matches!(self.token.kind, Kind::Bang | Kind::Operator(Operator::Subtract)) {
            prefixes.push((self.token.kind == Kind::Bang, self.advance().at));
        }
        let mut operand = self.primary()?;
        while let Some((is_not, at)) = prefixes.pop() {
            operand = self.node(if is_not { ExprKind::Not(operand) } else { ExprKind::Negate(operand) }, at);
        }
        self.casts(operand)
    }

    fn casts(&mut self, mut operand: &'a Expr<'a>) -> Parsed<&'a Expr<'a>> {
        while self.spelling(self.token) == "as" {
            let at = self.advance().at;
            let target = self.type_keyword()?;
            operand = self.node(ExprKind::Cast(operand, target), at);
        }
        Ok(operand)
    }

    fn primary(&mut self) -> Parsed<&'a Expr<'a>> {
        match (self.token.kind, self.spelling(self.token)) {
            (Kind::Integer(value), _) => Ok(self.number(ExprKind::Integer(value))),
            (Kind::Float(value), _) => Ok(self.number(ExprKind::Float(value))),
            (Kind::String, _) => self.string_expression(),
            (Kind::OpenParen, _) => self.enclosed(Kind::OpenParen, Kind::CloseParen, "an operator or `)`"),
            (Kind::OpenBracket, _) => self.list(),
            (Kind::Keyword, "for") => self.producer(),
            (Kind::Name, _) => self.named(),
            _ => Err(self.unexpected("an expression")),
        }
    }

    fn number(&mut self, kind: ExprKind<'a>) -> &'a Expr<'a> {
        let at = self.advance().at;
        self.node(kind, at)
    }

    fn producer(&mut self) -> Parsed<&'a Expr<'a>> {
        let header = self.for_text()?;
        Ok(self.node(ExprKind::Producer(header.text), header.at))
    }

    fn enclosed(&mut self, opener: Kind, closer: Kind, expected: &str) -> Parsed<&'a Expr<'a>> {
        self.expect(opener, "`{` and a branch")?;
        let inner = self.expression()?;
        self.close(closer, expected)?;
        Ok(inner)
    }

    fn close(&mut self, closer: Kind, expected: &str) -> Parsed<()> {
        match self.number_hint() {
            Some(hint) => Err(self.unexpected(expected).hint(hint).into()),
            None => self.expect(closer, expected),
        }
    }

    fn list(&mut self) -> Parsed<&'a Expr<'a>> {
        let at = self.advance().at;
        let elements = if self.token.kind == Kind::CloseBracket { &[] } else { self.separated(Self::expression)? };
        self.close(Kind::CloseBracket, "`,` or `]`")?;
        Ok(self.node(ExprKind::List(elements), at))
    }

    fn named(&mut self) -> Parsed<&'a Expr<'a>> {
        let name = self.advance();
        match self.token.kind {
            Kind::OpenParen if !is_half_reserved(name.text) => self.call(name.text, name.at),
            _ if name.text == "if" => self.branches(name.at),
            Kind::Dot => self.path(name.text, name.at),
            _ => Ok(self.node(ExprKind::Name(name.text), name.at)),
        }
    }

    fn path(&mut self, first: &str, at: Offset) -> Parsed<&'a Expr<'a>> {
        let mut path = bumpalo::collections::String::from_str_in(first, self.arena);
        while self.eat(Kind::Dot) {
            path.push_str("__");
            path.push_str(self.name("a name after `.`")?.text);
        }
        Ok(self.node(ExprKind::Path(path.into_bump_str()), at))
    }

    fn call(&mut self, name: &'a str, at: Offset) -> Parsed<&'a Expr<'a>> {
        self.advance();
        let arguments = if self.token.kind == Kind::CloseParen { &[] } else { self.separated(Self::argument)? };
        self.close(Kind::CloseParen, "`,` or `)`")?;
        Ok(self.node(ExprKind::Call(name, arguments), at))
    }

    fn argument(&mut self) -> Parsed<Argument<'a>> {
        let can_label = self.token.kind == Kind::Name && !matches!(self.spelling(self.token), "cursor" | "over");
        let label = (can_label && self.peek().kind == Kind::Colon).then(|| self.advance());
        if label.is_some() {
            self.advance();
        }
        Ok(Argument { label, value: self.expression()? })
    }

    fn branch(&mut self) -> Parsed<&'a Expr<'a>> {
        self.enclosed(Kind::OpenBrace, Kind::CloseBrace, "an operator or `}`")
    }

    /// Reads what follows the word `if` at `at`.
    fn branches(&mut self, mut at: Offset) -> Parsed<&'a Expr<'a>> {
        let mut arms = Vec::new();
        loop {
            arms.push((at, self.expression()?, self.branch()?));
            if !self.eat_word("else") {
                return Err(self.unexpected("`else`, which every `if` needs"));
            }
            at = self.offset();
            if !self.eat_word("if") {
                break;
            }
        }
        let last = self.branch()?;
        Ok(arms.into_iter().rfold(last, |otherwise, (at, condition, then)| {
            let arguments = self.arena.alloc([condition, then, otherwise].map(Argument::from));
            self.node(ExprKind::Call("if", arguments), at)
        }))
    }
}
