//! A decimal, a date or a time in a template. Its text holds nothing that a tile's encodings escape.

use crate::codegen::micro::{Int, Rope};
use crate::value::{Encoding, LogicalType, Spelling};

/// What stands before the text, how that is spelt, and what stands after it.
fn framing(logical: LogicalType, encoding: Encoding) -> (&'static str, Spelling, &'static str) {
    match (encoding, logical) {
        (Encoding::Raw | Encoding::Csv | Encoding::JsonString, _) | (_, LogicalType::Decimal { .. }) => {
            ("", Spelling::Iso, "")
        }
        (Encoding::JsonValue, _) => ("\"", Spelling::Iso, "\""),
        (Encoding::Sql, LogicalType::Date) => ("DATE '", Spelling::Sql, "'"),
        (Encoding::Sql, LogicalType::Timestamp) => ("TIMESTAMP '", Spelling::Sql, "'"),
        (Encoding::Sql, LogicalType::Interval) => ("INTERVAL '", Spelling::Sql, "'"),
    }
}

/// The most bytes of what `framing` adds.
pub(super) const LONGEST_FRAMING: usize = 12;

pub(super) fn write(logical: LogicalType, encoding: Encoding, stored: i64, out: &mut String) {
    let (before, spelling, after) = framing(logical, encoding);
    out.push_str(before);
    logical.write(stored, spelling, out);
    out.push_str(after);
}

pub(super) fn rope(logical: LogicalType, encoding: Encoding, stored: Int) -> Rope {
    let (before, spelling, after) = framing(logical, encoding);
    Rope::from(before) + Rope::logical(logical, stored, spelling) + after
}
