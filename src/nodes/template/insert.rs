//! One value in an `INSERT` statement, as a literal that PostgreSQL, DuckDB and SQLite all read.
//!
//! They share none for dates or bytes, so whatever is no number or truth is its text in quotes.

use super::hole::{widened, write_shown};
use crate::codegen::micro::{Piece, Rope};
use crate::value::{LogicalType, PortType, Spelling, ValueRef, write_sql_escaped};

pub(super) fn write(logical: Option<LogicalType>, port: PortType, value: ValueRef, out: &mut String) {
    let is_bare = logical.map_or(value.kind().is_some_and(PortType::is_numeric), LogicalType::is_decimal);
    let quote = if is_bare { "" } else { "'" };
    match (widened(port, value), logical) {
        (ValueRef::None | ValueRef::Handle(_), _) => return out.push_str("NULL"),
        (ValueRef::F64(x), _) if !x.is_finite() => return out.push_str("NULL"),
        (ValueRef::Bool(truth), _) => return out.push_str(if truth { "TRUE" } else { "FALSE" }),
        _ => out.push_str(quote),
    }
    match (value, logical) {
        (ValueRef::Str(text), _) => write_sql_escaped(text, out),
        (ValueRef::I64(stored), Some(logical)) => logical.write(stored, Spelling::Iso, out),
        _ => {
            let start = out.len();
            write_shown(port, value, out);
            if out[start..].contains(['\'', '\0']) {
                super::hole::rewrite_tail(out, start, write_sql_escaped);
            }
        }
    }
    out.push_str(quote);
}

pub(super) fn quoted(text: Rope) -> Rope {
    Rope::from("'") + text + "'"
}

/// The text as it stands between quotes, if every piece that could hold one is known at build.
pub(super) fn escaped_at_build(text: &Rope) -> Option<Rope> {
    let escaped = |text: &str| {
        let mut escaped = String::new();
        write_sql_escaped(text, &mut escaped);
        escaped
    };
    let piece = |piece: &Piece| match piece {
        Piece::Literal(text) => Some(Piece::Literal(escaped(text))),
        Piece::Entry { index, strings } => {
            Some(Piece::Entry { index: *index, strings: strings.iter().map(|text| escaped(text)).collect() })
        }
        Piece::Choice { condition, yes, no } => {
            Some(Piece::Choice { condition: *condition, yes: escaped_at_build(yes)?, no: escaped_at_build(no)? })
        }
        Piece::Decimal { .. } | Piece::Pointed { .. } | Piece::Hex { .. } | Piece::Uuid { .. } => Some(piece.clone()),
        Piece::Digits { .. } | Piece::LeadingDigits { .. } | Piece::Fixed { .. } | Piece::Shortest { .. } => {
            Some(piece.clone())
        }
        _ => None,
    };
    text.0.iter().map(piece).collect::<Option<_>>().map(Rope)
}

/// A name in double quotes.
pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
