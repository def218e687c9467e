//! The text of one value in a template.

use std::fmt::Write;

use half::f16;

use crate::value::{
    CsvDialect, Encoding, HoleFormat, HoleStyle, PortType, ValueRef, float, needs_json_escapes, write_csv_escaped,
    write_decimal,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    Display,
    /// An operand of `str_concat`.
    Joined,
    Printf(Placeholder),
    Tile(HoleStyle),
    /// The compact text of the JSON form.
    Json,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placeholder {
    pub zeros: bool,
    pub width: u64,
    pub precision: Option<u64>,
    pub conversion: Option<char>,
}

/// The widest padding of a string, and the most decimals of a float.
const WIDEST: u64 = u16::MAX as u64;

/// An `f16` or `f32` as the `f64` of its value, where a wire holds its bits.
#[inline(always)]
pub(super) fn widened(port: PortType, value: ValueRef) -> ValueRef {
    match (port, value) {
        (PortType::F32, ValueRef::U64(bits)) => ValueRef::F64(f32::from_bits(bits as u32).into()),
        (PortType::F16, ValueRef::U64(bits)) => ValueRef::F64(f16::from_bits(bits as u16).into()),
        _ => value,
    }
}

/// The truth of a tile's condition.
pub(crate) fn is_true(port: PortType, value: ValueRef) -> bool {
    match widened(port, value) {
        ValueRef::None | ValueRef::Bool(false) | ValueRef::U64(0) | ValueRef::Str("" | "0" | "false") => false,
        ValueRef::F64(float) => float != 0.0,
        _ => true,
    }
}

/// A tile's escapes differ from compact JSON's in spelling U+0008 and U+000C in hex.
pub(super) fn write_tile_escaped(text: &str, out: &mut String) {
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            ..' ' => _ = write!(out, "\\u{:04x}", character as u32),
            _ => out.push(character),
        }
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

pub(super) fn quote_tail(dialect: &CsvDialect, out: &mut String, start: usize) {
    if dialect.needs_quotes(&out[start..]) {
        rewrite_tail(out, start, write_csv_escaped);
        out.insert(start, '"');
        out.push('"');
    }
}

/// Pads what `out` holds from `start` on to `width` characters.
fn pad_tail(out: &mut String, start: usize, width: usize, fill: char, on_the_left: bool) {
    let end = out.len();
    let missing = if width == 0 { 0 } else { width.saturating_sub(out[start..].chars().count()) };
    out.extend(std::iter::repeat_n(fill, missing));
    if on_the_left && missing > 0 {
        out.extend_from_within(start..end);
        out.drain(start..end);
    }
}

impl Style {
    /// Whether some value makes `fault` give a cause.
    pub(super) fn may_fault(self, limit: usize) -> bool {
        [ValueRef::Str(""), ValueRef::F64(0.0)].iter().any(|&value| self.fault(value, limit).is_some())
    }

    pub(super) fn fault(self, value: ValueRef, limit: usize) -> Option<&'static str> {
        let Self::Printf(Placeholder { width, precision, .. }) = self else { return None };
        match value {
            ValueRef::Str(_) if width > WIDEST => Some("the width of a string is above 65535"),
            ValueRef::F64(_) if precision.is_some_and(|digits| digits > WIDEST) => Some("the precision is above 65535"),
            ValueRef::U64(_) | ValueRef::F64(_) if width > limit as u64 => Some(super::TOO_LONG),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn write(self, port: PortType, value: ValueRef, out: &mut String) {
        match (self, value) {
            (Self::Joined, ValueRef::F64(x)) => float::write_plain(x, out),
            (Self::Joined, ValueRef::Bytes(bytes)) => bytes.utf8_chunks().for_each(|chunk| {
                out.push_str(chunk.valid());
                out.extend((!chunk.invalid().is_empty()).then_some(char::REPLACEMENT_CHARACTER));
            }),
            (Self::Display | Self::Joined, _) => value.write_display(out),
            (Self::Printf(placeholder), _) => placeholder.write(value, out),
            (Self::Tile(style), ValueRef::None) => {
                write_hole(HoleStyle { format: HoleFormat::Base, ..style }, port, value, out);
            }
            (Self::Tile(style), _) => write_hole(style, port, widened(port, value), out),
            (Self::Json, _) => value.write_json(out),
        }
    }
}

impl Placeholder {
    fn write(self, value: ValueRef, out: &mut String) {
        let start = out.len();
        match (value, self.conversion, self.precision) {
            (ValueRef::U64(n), Some('x'), _) => _ = write!(out, "{n:x}"),
            (ValueRef::U64(n), Some('X'), _) => _ = write!(out, "{n:X}"),
            (ValueRef::U64(n), Some('b'), _) => _ = write!(out, "{n:b}"),
            (ValueRef::U64(n), Some('o'), _) => _ = write!(out, "{n:o}"),
            (ValueRef::U64(n), ..) if self.zeros => return write_decimal(n, self.width as usize, out),
            (ValueRef::F64(x), _, Some(decimals)) => float::write_fixed(x, decimals as usize, out),
            _ => value.write_display(out),
        }
        let fill = match value {
            ValueRef::U64(_) | ValueRef::F64(_) if self.zeros => '0',
            ValueRef::U64(_) | ValueRef::F64(_) | ValueRef::Str(_) => ' ',
            _ => return,
        };
        pad_tail(out, start, self.width as usize, fill, true);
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
            (PortType::Dyn, Some(PortType::U64 | PortType::F64)) => Self::Bare,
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
        (HoleFormat::Base, ValueRef::Str(text)) => out.push_str(text),
        (HoleFormat::Decimals(decimals), ValueRef::F64(x)) => float::write_fixed(x, decimals.into(), out),
        _ => write_rarer_format(format, value, out),
    }
}

fn write_rarer_format(format: HoleFormat, value: ValueRef, out: &mut String) {
    let start = out.len();
    match (format, value) {
        (HoleFormat::Decimals(decimals), ValueRef::U64(n)) => float::write_fixed(n as f64, decimals.into(), out),
        (HoleFormat::ZeroPadded(width), ValueRef::U64(n)) => return write_decimal(n, width.into(), out),
        (HoleFormat::LowerHex, ValueRef::U64(n)) => _ = write!(out, "{n:x}"),
        (HoleFormat::UpperHex, ValueRef::U64(n)) => _ = write!(out, "{n:X}"),
        #[cfg(feature = "json")]
        (_, ValueRef::Json(tree)) if tree.is_string() => out.push_str(tree.as_str().unwrap_or_default()),
        _ => value.write_display(out),
    }
    match format {
        HoleFormat::ZeroPadded(width) => pad_tail(out, start, width.into(), '0', true),
        HoleFormat::RightAligned(width) => pad_tail(out, start, width.into(), ' ', true),
        HoleFormat::LeftAligned(width) => pad_tail(out, start, width.into(), ' ', false),
        _ => {}
    }
}

#[inline(always)]
pub(super) fn write_hole(style: HoleStyle, port: PortType, value: ValueRef, out: &mut String) {
    let start = out.len();
    if style.encoding != Encoding::JsonValue {
        write_formatted(style.format, value, out);
    }
    match style.encoding {
        Encoding::Raw => {}
        Encoding::Csv => quote_tail(CsvDialect::TILE, out, start),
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
