//! Text as a literal of standard SQL.

/// No literal can hold a NUL, and clients lose rows at one.
pub(crate) fn check_sql_text(text: &str) -> Result<(), &'static str> {
    if text.contains('\0') { Err("an SQL string cannot hold a NUL") } else { Ok(()) }
}

/// Appends `text` in single quotes, with each inside doubled.
pub(crate) fn write_sql_string(text: &str, out: &mut String) {
    // Quoting each piece between the quotes doubles them.
    for piece in text.split('\'') {
        out.extend(["'", piece, "'"]);
    }
}
