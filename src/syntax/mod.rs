//! Text to syntax tree: statements, expressions, tiles and comprehensions.

pub(crate) mod ast;
pub(crate) mod comprehension;
mod expression;
mod lexer;
mod number;
mod parser;
#[cfg(feature = "json")]
mod polytile_json;
mod recovery;
mod statement;
mod string;
mod template;
mod tile;

pub use number::scaled_integer;
pub(crate) use parser::Parser;
pub(crate) use template::Delimiters;
