//! IR text, which prints and parses back. `docs/ir.md` has the grammar.

mod lexer;
mod parser;
mod printer;

pub(super) use parser::parse;
pub(super) use printer::print;

/// Whether the text starts as IR text does, which no source can.
pub(super) fn is_ir_text(text: &str) -> bool {
    let mut lexer = lexer::Lexer::new(text);
    ["dynadat", "ir"]
        .into_iter()
        .all(|word| matches!(lexer.next(), Ok((lexer::Token::Word(found), _)) if found == word))
}
