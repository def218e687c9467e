//! `table NAME in PARENT rows COUNT { … }`, and `NAME[ROW].COLUMN`.

use super::ast::{Cell, Expr, ExprKind, Statement, Table, Word};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};

impl<'a> Parser<'a> {
    pub(super) fn table(&mut self) -> Parsed<Statement<'a>> {
        const FORM: &str = "a table is written `table name rows 1000 { … }` or `table name in parent rows 3 { … }`";
        const NAME: &str = "a table's name is also that of its file, so it is made of ASCII letters, digits and `_`";
        self.advance();
        if self.token.kind != Kind::Name {
            return Err(self.unexpected("the table's name").hint(NAME).into());
        }
        let name = self.advance();
        let parent = if self.eat_word("in") { Some(self.name("the name of its parent")?) } else { None };
        if !self.eat_word("rows") {
            let is_in_name = self.previous.end == self.token.start && self.token.kind != Kind::OpenBrace;
            return Err(self.unexpected("`rows` and a count").hint(if is_in_name { NAME } else { FORM }).into());
        }
        let table = Table { name, parent, rows: self.expression()?, body: self.block()? };
        Ok(Statement::Table(self.arena.alloc(table)))
    }

    /// Reads what follows the name of the table.
    pub(super) fn cell(&mut self, table: Word<'a>) -> Parsed<&'a Expr<'a>> {
        let row = self.enclosed(Kind::OpenBracket, Kind::CloseBracket, "an operator or `]`")?;
        if !self.eat(Kind::Dot) {
            return Err(self
                .unexpected("`.` and a column")
                .hint("a row of a table is read as `table[n].column`")
                .into());
        }
        let cell = Cell { table, row, column: self.name("a column")? };
        Ok(self.node(ExprKind::Cell(self.arena.alloc(cell)), table.at))
    }
}
