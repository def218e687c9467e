//! Text to syntax tree: statements, expressions, tiles and comprehensions.

pub(crate) mod ast;
pub(crate) mod comprehension;
mod definitions;
mod expression;
mod lexer;
mod number;
mod parser;
#[cfg(feature = "json")]
mod polytile_json;
mod recovery;
mod statement;
mod string;
mod table;
mod template;
mod tile;

pub(crate) use definitions::defined_names;
pub(crate) use lexer::with_plain_line_ends;
pub use number::scaled_integer;
pub(crate) use number::written_number;
pub(crate) use parser::Parser;
pub(crate) use string::leading_name;
pub(crate) use template::Delimiters;

/// Whether `name.x(…)` is a call of a draw.
pub(crate) fn is_draw_family(name: &str) -> bool {
    matches!(name, "draw" | "fake")
}
