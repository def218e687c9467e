//! Text as a literal of standard SQL.

use super::block::Block;
use super::push_text;
use super::scan::finds;

/// No literal can hold a NUL, and clients lose rows at one.
pub(crate) fn check_sql_text(text: &str) -> Result<(), &'static str> {
    if text.contains('\0') { Err("an SQL string cannot hold a NUL") } else { Ok(()) }
}

/// Appends `text` in single quotes, with each inside doubled.
pub(crate) fn write_sql_string(text: &str, out: &mut String) {
    out.push('\'');
    write_sql_escaped(text, out);
    out.push('\'');
}

/// Appends `text` as it stands between the quotes. A NUL becomes a call, which a database either understands or refuses.
pub(crate) fn write_sql_escaped(text: &str, out: &mut String) {
    if finds(text, |block: Block| [block.equal(b'\'').or(block.equal(0))]) == [false] {
        return push_text(text, out);
    }
    for piece in text.split_inclusive(['\'', '\0']) {
        match piece.strip_suffix('\0') {
            Some(before) => out.extend([before, "' || chr(0) || '"]),
            None => out.extend([piece, if piece.ends_with('\'') { "'" } else { "" }]),
        }
    }
}
