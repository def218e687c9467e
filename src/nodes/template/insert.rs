//! The text and the names of an `INSERT` statement, as far as they are known at build.

use crate::codegen::micro::{Piece, Rope};
use crate::value::write_sql_escaped;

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
