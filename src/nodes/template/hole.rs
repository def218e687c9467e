//! The text of one value in a template.

use half::f16;

use crate::nodes::Extent;
use crate::value::{
    CsvDialect, Encoding, HoleFormat, HoleStyle, Layout, LogicalType, PortType, Spelling, ValueRef, check_sql_text,
    float, needs_json_escapes, push_text, write_base64, write_decimal, write_sql_escaped, write_sql_string,
    write_tile_escaped,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    Display,
    /// An operand of `str_concat`.
    Joined,
    Printf(Layout),
    Tile(HoleStyle),
    /// The compact text of the JSON form.
    Json,
    /// The same, but with bytes as base64.
    Base64Json,
    /// A value of an `INSERT` statement.
    Insert(Option<LogicalType>),
}

/// An `f16` or `f32` as the `f64` of its value, where a wire holds its bits.
#[inline(always)]
pub(crate) fn widened(port: PortType, value: ValueRef) -> ValueRef {
    match (port, value) {
        (PortType::F32, ValueRef::U64(bits)) => ValueRef::F64(f32::from_bits(bits as u32).into()),
        (PortType::F16, ValueRef::U64(bits)) => ValueRef::F64(half_of(bits)),
        _ => value,
    }
}

#[inline(never)]
fn half_of(bits: u64) -> f64 {
    f16::from_bits(bits as u16).into()
}

/// Appends the display text of a wire. A narrow float has the fewest digits that tell it from other `f32`s.
#[inline(always)]
pub(super) fn write_shown(port: PortType, value: ValueRef, out: &mut String) {
    match widened(port, value) {
        ValueRef::F64(x) if matches!(port, PortType::F16 | PortType::F32) => float::write_debug(x as f32, out),
        _ => value.write_display(out),
    }
}

/// Whether a value of this type can be a tile's condition.
pub(crate) fn has_truth(port: PortType) -> bool {
    !(port == PortType::Bytes || port.is_vector() || port.is_register())
}

/// The truth of a tile's condition.
pub(crate) fn is_true(port: PortType, value: ValueRef) -> bool {
    match widened(port, value) {
        ValueRef::None | ValueRef::Bool(false) | ValueRef::Str("" | "0" | "false") => false,
        ValueRef::U64(0) | ValueRef::I64(0) | ValueRef::U128(0) | ValueRef::I128(0) => false,
        ValueRef::F64(float) => float != 0.0,
        #[cfg(feature = "json")]
        ValueRef::Json(tree) => match &**tree {
            serde_json::Value::Null => false,
            serde_json::Value::Bool(truth) => *truth,
            serde_json::Value::Number(number) => number.as_f64() != Some(0.0),
            serde_json::Value::String(text) => is_true(PortType::Str, ValueRef::Str(text)),
            _ => true,
        },
        _ => true,
    }
}

/// Replaces what `out` holds from `start` on by what `rewrite` makes of it, using only `out`'s own spare room.
#[cold]
fn rewrite_tail(out: &mut String, start: usize, mut rewrite: impl FnMut(&str, &mut String)) {
    let end = out.len();
    let mut next = start;
    while let Some(character) = out[next..end].chars().next() {
        next += character.len_utf8();
        rewrite(character.encode_utf8(&mut [0; 4]), out);
    }
    out.drain(start..end);
}

fn escape_tail(out: &mut String, start: usize) {
    if needs_json_escapes(&out[start..]) {
        rewrite_tail(out, start, write_tile_escaped);
    }
}

impl Style {
    /// That of a decimal, a date or a time.
    pub(super) fn logical(logical: LogicalType, encoding: Encoding) -> Self {
        Self::Tile(HoleStyle { format: HoleFormat::Logical(logical), encoding, required: false })
    }

    /// Whether some value of this type makes `check` fail.
    pub fn may_fail(self, port: PortType) -> bool {
        match self {
            Self::Joined => matches!(port, PortType::Bytes | PortType::Dyn),
            Self::Tile(style) => style.encoding == Encoding::Sql && matches!(port, PortType::Str | PortType::Dyn),
            Self::Display | Self::Printf(_) | Self::Json | Self::Base64Json | Self::Insert(_) => false,
        }
    }

    /// The extent of the text of a wire, for the commonest styles.
    pub(super) fn extent(self, port: PortType, wire: Extent) -> Extent {
        const LONGEST_INTEGER: usize = 20;
        let is_integer = port.is_word() && !matches!(port, PortType::F16 | PortType::F32 | PortType::F64);
        match self {
            Self::Display | Self::Joined if port == PortType::Str => wire,
            Self::Display | Self::Joined if is_integer => Extent::plain(LONGEST_INTEGER),
            _ => Extent::default(),
        }
    }

    /// Whether the value can be written.
    pub fn check(self, value: ValueRef) -> Result<(), &'static str> {
        match (self, value) {
            (Self::Joined, ValueRef::Bytes(bytes)) => {
                str::from_utf8(bytes).map(drop).map_err(|_| "the bytes are not UTF-8 (use `to_hex`)")
            }
            (Self::Tile(HoleStyle { encoding: Encoding::Sql, .. }), ValueRef::Str(text)) => check_sql_text(text),
            _ => Ok(()),
        }
    }

    /// As `write`, where the caller knows nothing that would shorten it.
    #[inline(never)]
    pub fn write_any(self, port: PortType, value: ValueRef, out: &mut String) {
        match self {
            Self::Tile(style) if !value.is_none() => write_any_hole(style, port, widened(port, value), out),
            _ => self.write(port, value, out),
        }
    }

    #[inline(always)]
    pub fn write(self, port: PortType, value: ValueRef, out: &mut String) {
        match (self, widened(port, value)) {
            (Self::Joined, ValueRef::F64(x)) if matches!(port, PortType::F16 | PortType::F32) => {
                float::write_plain(x as f32, out)
            }
            (Self::Joined, ValueRef::F64(x)) => float::write_plain(x, out),
            (Self::Joined, ValueRef::Bytes(bytes)) => out.push_str(str::from_utf8(bytes).unwrap_or_default()),
            (Self::Display | Self::Joined, _) => write_shown(port, value, out),
            (Self::Printf(layout), number) => layout.write(number, out, |out| write_shown(port, value, out)),
            (Self::Tile(style), ValueRef::None) => {
                write_any_hole(HoleStyle { format: HoleFormat::Base, ..style }, port, value, out);
            }
            (Self::Tile(style), number) => write_hole(style, port, number, out),
            (Self::Base64Json, ValueRef::Bytes(bytes)) => {
                out.push('"');
                write_base64(bytes, out);
                out.push('"');
            }
            (Self::Insert(logical), _) => write_inserted(logical, port, value, out),
            (Self::Json | Self::Base64Json, number) => number.write_json(out),
        }
    }
}

/// How a value stands as a JSON value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum JsonRow {
    Bare,
    /// In its own JSON form, whatever the format.
    Own,
    Quoted,
}

impl JsonRow {
    #[inline(always)]
    pub fn of(port: PortType, value: ValueRef) -> Self {
        match (port, value.kind()) {
            (PortType::Dyn, Some(kind)) if kind.is_numeric() => Self::Bare,
            (PortType::Dyn, Some(kind)) if kind.is_vector() => Self::Own,
            _ if port.is_vector() => Self::Own,
            (PortType::Dyn, Some(PortType::Bool | PortType::Json)) | (PortType::Bool | PortType::Json, _) => Self::Own,
            _ if port.is_numeric() => Self::Bare,
            _ => Self::Quoted,
        }
    }
}

#[inline(always)]
fn write_formatted(format: HoleFormat, value: ValueRef, out: &mut String) {
    match (format, value) {
        (HoleFormat::Base, ValueRef::U64(n)) => write_decimal(n, 0, out),
        (HoleFormat::Base, ValueRef::Str(text)) => push_text(text, out),
        (HoleFormat::Decimals(decimals), ValueRef::F64(x)) => float::write_fixed(x, decimals.into(), out),
        _ => write_rarer_format(format, value, out),
    }
}

fn write_rarer_format(format: HoleFormat, value: ValueRef, out: &mut String) {
    format.layout().write(value, out, |out| match value {
        #[cfg(feature = "json")]
        ValueRef::Json(tree) if tree.is_string() => out.push_str(tree.as_str().unwrap_or_default()),
        _ => value.write_display(out),
    });
}

/// SQL has no literal for NaN or an infinity, so they are `NULL`, as they are `null` in JSON.
fn write_sql_literal(format: HoleFormat, value: ValueRef, out: &mut String) {
    let is_number = value.kind().is_some_and(PortType::is_numeric);
    match (value, format) {
        (ValueRef::None | ValueRef::Handle(_), _) => out.push_str("NULL"),
        (ValueRef::F64(x), _) if !x.is_finite() => out.push_str("NULL"),
        _ if is_number && format.is_json_number() => write_formatted(format, value, out),
        (ValueRef::Bool(truth), _) => out.push_str(if truth { "TRUE" } else { "FALSE" }),
        (ValueRef::Str(text), HoleFormat::Base) => write_sql_string(text, out),
        (ValueRef::Bytes(_), _) => {
            out.push_str("X'");
            value.write_display(out);
            out.push('\'');
        }
        _ => {
            out.push('\'');
            let start = out.len();
            format.layout().write(value, out, |out| value.write_display(out));
            if out[start..].contains('\'') {
                rewrite_tail(out, start, |each, out| out.push_str(if each == "'" { "''" } else { each }));
            }
            out.push('\'');
        }
    }
}

/// PostgreSQL, DuckDB and SQLite share no literal for dates or bytes, so whatever is no number or truth is its text in quotes.
fn write_inserted(logical: Option<LogicalType>, port: PortType, value: ValueRef, out: &mut String) {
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
                rewrite_tail(out, start, write_sql_escaped);
            }
        }
    }
    out.push_str(quote);
}

#[inline(never)]
pub(super) fn write_any_hole(style: HoleStyle, port: PortType, value: ValueRef, out: &mut String) {
    write_hole(style, port, value, out);
}

#[inline(always)]
fn write_hole(style: HoleStyle, port: PortType, value: ValueRef, out: &mut String) {
    // Text is escaped as it is copied. Any other value is written first, and then mended where it lies.
    match (style.encoding, style.format, value) {
        (Encoding::Csv, HoleFormat::Base, ValueRef::Str(text)) => return CsvDialect::TILE.write_cell(text, out),
        (Encoding::JsonString, HoleFormat::Base, ValueRef::Str(text)) => return write_tile_escaped(text, out),
        (Encoding::JsonValue, HoleFormat::Base, ValueRef::Str(text)) if port == PortType::Str => {
            out.push('"');
            write_tile_escaped(text, out);
            return out.push('"');
        }
        (encoding, HoleFormat::Logical(logical), ValueRef::I64(stored)) => {
            return super::logical::write(logical, encoding, stored, out);
        }
        _ => {}
    }
    let start = out.len();
    if !matches!(style.encoding, Encoding::JsonValue | Encoding::Sql) {
        write_formatted(style.format, value, out);
    }
    match style.encoding {
        Encoding::Raw => {}
        Encoding::Sql => write_sql_literal(style.format, value, out),
        Encoding::Csv => CsvDialect::TILE.quote_tail(out, start),
        Encoding::JsonString => escape_tail(out, start),
        Encoding::JsonValue => match (JsonRow::of(port, value), value) {
            (_, ValueRef::None) | (JsonRow::Own, _) => value.write_json(out),
            (JsonRow::Bare, ValueRef::F64(x)) if !x.is_finite() => out.push_str("null"),
            (JsonRow::Bare, _) => write_formatted(style.format, value, out),
            (JsonRow::Quoted, _) => {
                out.push('"');
                write_formatted(style.format, value, out);
                escape_tail(out, start + 1);
                out.push('"');
            }
        },
    }
}
