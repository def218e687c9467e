//! Statements.

use bumpalo::collections::Vec;

use super::ast::{Binding, Cursor, Declaration, Expr, Modifiers, Module, Operator, Statement, Word};
use super::comprehension::Header;
use super::lexer::{Kind, for_text_end, token_at};
use super::parser::{Excerpt, Parsed, Parser};
use crate::diagnostic::{Code, Fault, MOST_FAULTS};

/// The names that can be read, but not called or bound by a plain binding.
pub(super) fn is_half_reserved(name: &str) -> bool {
    matches!(name, "input" | "cursor" | "over")
}

impl<'a> Parser<'a> {
    /// Reads statements up to `closer`. After a malformed one it goes on where it can, and keeps the fault.
    pub(super) fn statements(&mut self, closer: Kind) -> Parsed<&'a [Statement<'a>]> {
        let mut statements = Vec::new_in(self.arena);
        while self.token.kind != closer && self.token.kind != Kind::End {
            let start = self.token.start;
            match self.statement() {
                Ok(statement) => statements.push(statement),
                Err(fault) => {
                    let worth_going_on = fault.code != Code::Limit && self.faults.len() + 1 < MOST_FAULTS;
                    if !(worth_going_on && self.recover(start, closer != Kind::End)) {
                        return Err(fault);
                    }
                    self.faults.push(*fault);
                }
            }
        }
        self.expect(closer, "a statement or `}`")?;
        Ok(statements.into_bump_slice())
    }

    pub(super) fn block(&mut self) -> Parsed<&'a [Statement<'a>]> {
        let at = self.offset();
        self.expect(Kind::OpenBrace, "`{` and a body")?;
        self.nested(at, |parser| parser.statements(Kind::CloseBrace))
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        match (self.token.kind, self.spelling(self.token)) {
            (Kind::Name, "input") => self.input(),
            (Kind::Name, "cursor") => self.cursor(),
            (Kind::Name, "param") if self.peek().kind == Kind::Name => self.param(),
            (Kind::Name, "table") if matches!(self.peek().kind, Kind::Name | Kind::String) => self.table(),
            (Kind::Name, "key") if self.peek().kind == Kind::Name => self.key(),
            (Kind::Keyword, "extern") => self.external(),
            (Kind::Keyword, "pragma") => self.pragma(),
            (Kind::Keyword, "tile") => self.tile(),
            (Kind::Keyword, "for") => self.traversal(),
            (Kind::Keyword, _) => self.binding(),
            (Kind::Name, "over") => Err(self.unexpected("a statement")),
            (Kind::Name, _) if self.peek_byte() == Some(b'(') => self.module(),
            (Kind::Name, _) => self.binding(),
            (Kind::OpenParen, _) => self.tuple_binding(),
            _ => Err(self.unexpected("a statement")),
        }
    }

    /// Steps over the word that starts a statement, which a user may have meant as a binding's name.
    pub(super) fn statement_word(&mut self) -> Parsed<()> {
        let word = self.advance();
        if self.token.kind != Kind::Bind {
            return Ok(());
        }
        let message = format!("expected a name to bind, found the word `{}`, which starts a statement", word.text);
        Err(Fault::new(Code::Syntax, word.at, message).hint("choose another name").into())
    }

    fn pragma(&mut self) -> Parsed<Statement<'a>> {
        self.statement_word()?;
        self.name("the pragma's name").map(Statement::Pragma)
    }

    fn input(&mut self) -> Parsed<Statement<'a>> {
        self.statement_word()?;
        if !self.eat(Kind::OpenParen) {
            return Ok(Statement::Input(self.arena.alloc([self.declaration()?])));
        }
        let declarations = self.separated(Self::declaration)?;
        self.expect(Kind::CloseParen, "`,` or `)`")?;
        Ok(Statement::Input(declarations))
    }

    fn declaration(&mut self) -> Parsed<Declaration<'a>> {
        let name = self.name("an input's name")?;
        let declared = if self.eat(Kind::Colon) { Some(self.type_keyword()?) } else { None };
        Ok(Declaration { name, declared })
    }

    fn external(&mut self) -> Parsed<Statement<'a>> {
        self.statement_word()?;
        let name = self.name("the extern's name")?;
        if !self.eat(Kind::Colon) {
            return Err(self.unexpected("`:` and a type").hint("an extern is written `extern name: u64 = 1`").into());
        }
        let declared = self.type_keyword()?;
        Ok(Statement::Extern { name, declared, default: self.default()? })
    }

    fn param(&mut self) -> Parsed<Statement<'a>> {
        self.advance();
        let declaration = self.declaration()?;
        let default = self.default()?;
        if declaration.declared.is_none() && default.is_none() {
            return Err(self.unexpected("`:` and a type").hint("a param is written `param name: u64 = 1`").into());
        }
        Ok(Statement::Param { declaration, default })
    }

    fn default(&mut self) -> Parsed<Option<&'a Expr<'a>>> {
        if self.token.kind == Kind::Bind {
            return Err(self.unexpected("`=`").hint("a default follows a plain `=`").into());
        }
        if !self.eat(Kind::Equals) {
            return Ok(None);
        }
        // A default may have either sign.
        if matches!(self.peek().kind, Kind::Integer(_) | Kind::Float(_)) {
            self.eat(Kind::Operator(Operator::Add));
        }
        self.expression().map(Some)
    }

    fn cursor(&mut self) -> Parsed<Statement<'a>> {
        self.statement_word()?;
        let name = self.name("the cursor's name")?;
        if !self.eat(Kind::Equals) {
            return Err(self.unexpected("`=`").hint("a cursor is written `cursor name = range(0, 100)`").into());
        }
        let constructor = self.expression()?;
        let over = if self.eat_word("over") { Some(self.expression()?) } else { None };
        Ok(Statement::Cursor(self.arena.alloc(Cursor { name, constructor, over })))
    }

    fn traversal(&mut self) -> Parsed<Statement<'a>> {
        let header = self.for_text()?;
        Ok(Statement::Traversal { header, body: self.block()? })
    }

    /// Reads the keyword `for` and the text that belongs to it.
    pub(super) fn for_text(&mut self) -> Parsed<&'a Header<'a>> {
        let (at, end) = (self.offset(), for_text_end(self.text.content, self.token.end));
        let text = Excerpt { text: self.text, range: self.token.end..end };
        self.token.end = end;
        self.resume_at(end);
        self.comprehension(&text, at, false)
    }

    fn modifiers(&mut self) -> Parsed<Modifiers> {
        let mut modifiers = Modifiers::default();
        while self.token.kind == Kind::Keyword {
            let is_first = modifiers == Modifiers::default();
            match self.spelling(self.token) {
                "const" => modifiers.constant = true,
                "shared" => modifiers.shared = true,
                "volatile" => modifiers.volatile = true,
                _ => break,
            }
            if !is_first {
                let hint = "a binding is `const`, `shared` or `volatile`, and only one of them";
                return Err(self.unexpected("a name to bind").hint(hint).into());
            }
            self.statement_word()?;
        }
        Ok(modifiers)
    }

    fn binding(&mut self) -> Parsed<Statement<'a>> {
        let modifiers = self.modifiers()?;
        if let Some(hint) = self.number_hint().filter(|_| self.peek().kind != Kind::Bind) {
            return Err(self.unexpected("an operator or the next statement").hint(hint).into());
        }
        let name = self.name("a name to bind")?;
        let declared = match self.token.kind {
            Kind::Colon if modifiers.shared => {
                self.advance();
                Some(self.type_keyword()?)
            }
            Kind::Colon => {
                let hint = "only a `shared` binding states its type; convert a value with `as`";
                return Err(self.unexpected("`:=`").hint(hint).into());
            }
            _ => None,
        };
        self.expect(Kind::Bind, "`:=`")?;
        if modifiers == Modifiers::default()
            && let Some(tile) = self.polytile(name)?
        {
            return Ok(tile);
        }
        let binding = Binding {
            targets: self.arena.alloc([name]),
            modifiers,
            is_key: false,
            declared,
            value: self.expression()?,
        };
        Ok(Statement::Binding(self.arena.alloc(binding)))
    }

    fn key(&mut self) -> Parsed<Statement<'a>> {
        let at = self.advance().at;
        match self.binding()? {
            Statement::Binding(&binding) => {
                Ok(Statement::Binding(self.arena.alloc(Binding { is_key: true, ..binding })))
            }
            _ => Err(Fault::new(Code::Syntax, at, "expected a plain binding after `key`, found a tile").into()),
        }
    }

    fn tuple_binding(&mut self) -> Parsed<Statement<'a>> {
        self.advance();
        let targets = self.separated(|parser| parser.name("a name to bind"))?;
        self.expect(Kind::CloseParen, "`,` or `)`")?;
        if !self.eat(Kind::Bind) {
            return Err(self.unexpected("`:=`").hint("a tuple binding is written `(a, b) := call(…)`").into());
        }
        let binding = Binding {
            targets,
            modifiers: Modifiers::default(),
            is_key: false,
            declared: None,
            value: self.expression()?,
        };
        Ok(Statement::Binding(self.arena.alloc(binding)))
    }

    fn module(&mut self) -> Parsed<Statement<'a>> {
        let (name, parameters, results) = self.module_head()?;
        let module = Module { name, parameters, results, body: self.block()? };
        Ok(Statement::Module(self.arena.alloc(module)))
    }

    fn module_head(&mut self) -> Parsed<(Word<'a>, &'a [Declaration<'a>], &'a [Declaration<'a>])> {
        let name = self.advance();
        let first = self.peek();
        let typed = token_at(self.text.content, first.end).kind == Kind::Colon;
        if !typed || matches!(self.spelling(first), "cursor" | "over") {
            let message = format!("expected a statement, found the call of `{}`", name.text);
            let hint = "bind a call with `name := …`; a module is written `name(a: u64) -> (r: u64) := { … }`";
            return Err(Fault::new(Code::Syntax, name.at, message).hint(hint).into());
        }
        let parameters = self.fields()?;
        self.expect(Kind::Arrow, "`->` and the module's results")?;
        let results = self.fields()?;
        self.expect(Kind::Bind, "`:=`")?;
        Ok((name, parameters, results))
    }

    fn fields(&mut self) -> Parsed<&'a [Declaration<'a>]> {
        self.expect(Kind::OpenParen, "`(`")?;
        let mut fields = Vec::new_in(self.arena);
        while !self.eat(Kind::CloseParen) {
            let name = self.name("a name or `)`")?;
            self.expect(Kind::Colon, "`:` and a type")?;
            fields.push(Declaration { name, declared: Some(self.type_keyword()?) });
            self.eat(Kind::Comma);
        }
        Ok(fields.into_bump_slice())
    }
}
