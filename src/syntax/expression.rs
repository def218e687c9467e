//! Expressions. Operators and `else if` are read in loops, so only brackets deepen the stack.

use smallvec::SmallVec;

use super::ast::{Argument, Branches, Expr, ExprKind, Operator, Word};
use super::is_draw_family;
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use super::statement::is_half_reserved;
use crate::diagnostic::Offset;

/// Left operands whose operators still lack the right one.
type Waiting<'a> = SmallVec<[(&'a Expr<'a>, Operator, Offset); 4]>;

impl<'a> Parser<'a> {
    #[inline(never)]
    pub(super) fn node(&self, kind: ExprKind<'a>, at: Offset) -> &'a Expr<'a> {
        self.arena.alloc(Expr { kind, at, is_bracketed: false })
    }

    pub(super) fn expression(&mut self) -> Parsed<&'a Expr<'a>> {
        self.nested(self.offset(), Self::operators)
    }

    fn operators(&mut self) -> Parsed<&'a Expr<'a>> {
        let mut waiting = Waiting::new();
        loop {
            let mut right = self.operand()?;
            while self.header.is_some() && self.spelling(self.token) == "in" {
                right = self.among(right, &mut waiting)?;
            }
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

    /// Reads `in [a, b]`, which binds as `<` does.
    fn among(&mut self, mut value: &'a Expr<'a>, waiting: &mut Waiting<'a>) -> Parsed<&'a Expr<'a>> {
        while let Some(&(left, operator, at)) = waiting.last()
            && operator.precedence() >= Operator::Less.precedence()
        {
            value = self.node(ExprKind::Binary(operator, left, value), at);
            waiting.pop();
        }
        let at = self.advance().at;
        if self.token.kind != Kind::OpenBracket {
            return Err(self.unexpected("`[` and a list after `in`"));
        }
        let items = self.items()?;
        Ok(self.node(ExprKind::Among(value, items), at))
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
        while self.token.kind == Kind::Name && self.spelling(self.token) == "as" {
            let at = self.advance().at;
            let target = self.type_keyword()?;
            operand = self.node(ExprKind::Cast(operand, target), at);
        }
        Ok(operand)
    }

    fn primary(&mut self) -> Parsed<&'a Expr<'a>> {
        match self.token.kind {
            Kind::Integer(value) => Ok(self.number(ExprKind::Integer(value))),
            Kind::Float(value) => Ok(self.number(ExprKind::Float(value))),
            Kind::String => self.string_expression(),
            Kind::OpenParen => self.bracketed(),
            Kind::OpenBrace if self.header.is_some() => self.placeholder(),
            Kind::OpenBracket => self.list(),
            Kind::Keyword if self.spelling(self.token) == "for" => self.producer(),
            Kind::Name => self.named(),
            _ => Err(self.unexpected("an expression")),
        }
    }

    fn number(&mut self, kind: ExprKind<'a>) -> &'a Expr<'a> {
        let at = self.advance().at;
        self.node(kind, at)
    }

    fn producer(&mut self) -> Parsed<&'a Expr<'a>> {
        let header = self.for_text()?;
        Ok(self.node(ExprKind::Producer(header), header.at))
    }

    fn bracketed(&mut self) -> Parsed<&'a Expr<'a>> {
        let inner = self.enclosed(Kind::OpenParen, Kind::CloseParen, "an operator or `)`")?;
        Ok(self.arena.alloc(Expr { is_bracketed: true, ..*inner }))
    }

    /// Reads `{name}`, which is how a header names a wire or an element.
    fn placeholder(&mut self) -> Parsed<&'a Expr<'a>> {
        self.advance();
        let name = self.name("a name after `{`")?;
        let read = self.name_or_path(name)?;
        self.expect(Kind::CloseBrace, "`}`")?;
        Ok(read)
    }

    pub(super) fn enclosed(&mut self, opener: Kind, closer: Kind, expected: &str) -> Parsed<&'a Expr<'a>> {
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
        let at = self.offset();
        let items = self.items()?;
        Ok(self.node(ExprKind::List(items), at))
    }

    fn items(&mut self) -> Parsed<&'a [&'a Expr<'a>]> {
        self.advance();
        let items = if self.token.kind == Kind::CloseBracket { &[] } else { self.separated(Self::expression)? };
        self.close(Kind::CloseBracket, "`,` or `]`")?;
        Ok(items)
    }

    fn named(&mut self) -> Parsed<&'a Expr<'a>> {
        let name = self.advance();
        if self.token.kind == Kind::OpenParen && !is_half_reserved(name.text) {
            return self.call(name.text, name.at);
        }
        if name.text == "if" {
            return self.branches(name.at);
        }
        if self.token.kind == Kind::Dot && is_draw_family(name.text) && self.is_before_dotted_call() {
            self.advance();
            let dotted = bumpalo::format!(in self.arena, "{}.{}", name.text, self.advance().text);
            return self.call(dotted.into_bump_str(), name.at);
        }
        if self.token.kind == Kind::OpenBracket && self.previous.end == self.token.start {
            return self.cell(name);
        }
        if let Some(header) = &mut self.header
            && !matches!(name.text, "true" | "false" | "none")
        {
            header.bare_word.get_or_insert(name);
        }
        self.name_or_path(name)
    }

    /// Whether `.name(` comes next. A bracket on a later line starts a tuple binding.
    fn is_before_dotted_call(&self) -> bool {
        let member = self.peek();
        member.kind == Kind::Name && self.text.content[member.end..].trim_start_matches([' ', '\t']).starts_with('(')
    }

    fn name_or_path(&mut self, name: Word<'a>) -> Parsed<&'a Expr<'a>> {
        match self.token.kind {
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
        self.open_calls += 1;
        let arguments = match name {
            _ if self.token.kind == Kind::CloseParen => Ok(&[][..]),
            "draw.weighted" => self.weighted_values(),
            _ => self.separated(Self::argument),
        };
        self.open_calls -= 1;
        let arguments = arguments?;
        self.close(Kind::CloseParen, "`,` or `)`")?;
        Ok(self.node(ExprKind::Call(name, arguments), at))
    }

    fn argument(&mut self) -> Parsed<Argument<'a>> {
        let has_label = self.token.kind == Kind::Name
            && self.peek_byte() == Some(b':')
            && self.peek().kind == Kind::Colon
            && !matches!(self.spelling(self.token), "cursor" | "over");
        let label = has_label.then(|| self.advance());
        if label.is_some() {
            self.advance();
        }
        Ok(Argument { label, value: self.expression()? })
    }

    /// Reads each `value: weight` as two arguments. Only `per` is a label here.
    fn weighted_values(&mut self) -> Parsed<&'a [Argument<'a>]> {
        let mut arguments = Vec::new();
        self.separated(|parser| {
            if parser.spelling(parser.token) == "per" && parser.peek().kind == Kind::Colon {
                return parser.argument().map(|per| arguments.push(per));
            }
            let value = parser.expression()?;
            if !parser.eat(Kind::Colon) {
                let hint = "write `draw.weighted(\"a\": 70, \"b\": 30)`; `draw.choice` takes no weights";
                return Err(parser.unexpected("`:` and a weight").hint(hint).into());
            }
            arguments.extend([value, parser.expression()?].map(|value| Argument { label: None, value }));
            Ok(())
        })?;
        Ok(self.arena.alloc_slice_copy(&arguments))
    }

    fn branch(&mut self) -> Parsed<&'a Expr<'a>> {
        self.enclosed(Kind::OpenBrace, Kind::CloseBrace, "an operator or `}`")
    }

    /// Reads what follows the word `if` at `at`.
    fn branches(&mut self, mut at: Offset) -> Parsed<&'a Expr<'a>> {
        let mut arms = Vec::new();
        let mut otherwise = loop {
            arms.push((at, self.expression()?, self.branch()?));
            // A name `else` may start the next statement.
            if self.peek().kind == Kind::Bind || !self.eat_word("else") {
                break None;
            }
            at = self.offset();
            if !self.eat_word("if") {
                break Some(self.branch()?);
            }
        };
        loop {
            let (at, condition, then) = arms.pop().expect("an `if` has an arm");
            let choice = self.node(ExprKind::If(self.arena.alloc(Branches { condition, then, otherwise })), at);
            if arms.is_empty() {
                return Ok(choice);
            }
            otherwise = Some(choice);
        }
    }
}
