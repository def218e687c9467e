//! One value as a CSV cell, in Rust and as a rope.

use std::sync::Arc;

use super::hole::{Style, write_shown};
use crate::codegen::micro::{Piece, Rope};
use crate::nodes::Expansion;
use crate::value::{
    CsvDialect, END_OF_DATA, Encoding, LogicalType, PortType, Spelling, ValueRef, float, has_part, write_csv_escaped,
    write_decimal, write_hex,
};

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub wire: usize,
    port: PortType,
    logical: Option<LogicalType>,
    dialect: CsvDialect,
    /// Whether a word is an integer, and none is spelt as `None` is.
    integers_are_bare: bool,
}

impl Cell {
    pub fn new(wire: usize, port: PortType, logical: Option<LogicalType>, dialect: CsvDialect) -> Self {
        let holds_bits = matches!(port, PortType::F16 | PortType::F32);
        Self { wire, port, logical, integers_are_bare: !holds_bits && dialect.null().parse::<u64>().is_err(), dialect }
    }

    #[inline(always)]
    pub fn write(&self, value: ValueRef, out: &mut String) {
        match value {
            ValueRef::U64(n) if self.integers_are_bare => write_decimal(n, 0, out),
            ValueRef::Str(text) => self.dialect.write_cell(text, out),
            ValueRef::None => out.push_str(self.dialect.null()),
            // No delimiter is part of a number, or of hex.
            ValueRef::F64(x) if self.dialect.null().is_empty() => float::write_debug(x, out),
            ValueRef::Bytes(bytes @ [_, ..]) if self.dialect.null().is_empty() => write_hex(bytes, out),
            _ if self.dialect.delimiter() == ',' && value.has_several_elements() => {
                out.push('"');
                value.write_display(out);
                out.push('"');
            }
            _ => {
                let start = out.len();
                match (self.logical, value) {
                    (Some(logical), ValueRef::I64(stored)) => logical.write(stored, Spelling::Iso, out),
                    _ => write_shown(self.port, value, out),
                }
                self.dialect.quote_tail(out, start);
            }
        }
    }

    /// That of its text before any quotes.
    fn style(&self) -> Style {
        self.logical.map_or(Style::Display, |logical| Style::logical(logical, Encoding::Raw))
    }

    pub fn rate(&self) -> super::Rate {
        let rate = super::rate_in_row(self.port);
        super::Rate {
            base: rate.base + crate::diagnostic::Cost::new(1.0, 1.0) * self.dialect.null().len() as f64,
            ..rate
        }
    }

    pub fn rope(&self, e: &Expansion) -> Rope {
        let text = self.style().inline_rope(e, self.wire);
        match text.and_then(|text| quoted_at_build(&text, &self.dialect).or_else(|| self.plain_text(e, text))) {
            Some(rope) => Rope::choice(e.is_none(self.wire), self.dialect.null().into(), rope),
            None => {
                let cell = self.clone();
                e.appended(self.wire, Arc::new(move |value, out| cell.write(value, out)))
            }
        }
    }

    /// In the default dialect, a slot's plain text needs quotes only when it is empty.
    fn plain_text(&self, e: &Expansion, text: Rope) -> Option<Rope> {
        if self.dialect != CsvDialect::default() || !text.is_plain() {
            return None;
        }
        let length = e.stored_length(&text)?;
        Some(text + Rope::choice(length, Rope::default(), "\"\"".into()))
    }
}

/// The text as a cell, if it is known at build where that needs quotes.
pub(super) fn quoted_at_build(text: &Rope, dialect: &CsvDialect) -> Option<Rope> {
    let cell = |text: &str| {
        let mut cell = String::new();
        dialect.write_cell(text, &mut cell);
        cell
    };
    let is_special = |piece: &Piece| matches!(piece, Piece::Literal(text) if dialect.holds_special(text));
    match &text.0[..] {
        _ if never_needs_quotes(text, dialect) => Some(text.clone()),
        [] => Some(cell("").as_str().into()),
        [Piece::Literal(text)] => Some(cell(text).as_str().into()),
        [Piece::Entry { index, strings }] => {
            Some(Piece::Entry { index: *index, strings: strings.iter().map(|text| cell(text)).collect() }.into())
        }
        [Piece::Choice { condition, yes, no }] => {
            let (yes, no) = (quoted_at_build(yes, dialect)?, quoted_at_build(no, dialect)?);
            Some(Piece::Choice { condition: *condition, yes, no }.into())
        }
        pieces if pieces.iter().any(is_special) => {
            Some(Rope::from("\"") + text.escaped(write_csv_escaped, true)? + "\"")
        }
        _ => None,
    }
}

fn never_needs_quotes(text: &Rope, dialect: &CsvDialect) -> bool {
    // Plain text has no backslash.
    let may_end_data = !text.is_plain() && may_lie_in(text, END_OF_DATA);
    let may_be_reserved = ["", dialect.null()].iter().any(|word| dialect.needs_quotes(word) && may_lie_in(text, word));
    !(may_end_data || may_be_reserved || may_hold_special(text, dialect))
}

fn may_hold_special(text: &Rope, dialect: &CsvDialect) -> bool {
    text.0.iter().any(|piece| match piece {
        Piece::Literal(text) => dialect.holds_special(text),
        Piece::Entry { strings, .. } => strings.iter().any(|text| dialect.holds_special(text)),
        Piece::Choice { yes, no, .. } => may_hold_special(yes, dialect) || may_hold_special(no, dialect),
        Piece::Stored { plain, .. } | Piece::Borrowed { plain, .. } => !plain || dialect.delimiter() != ',',
        Piece::Appended { .. } => true,
        Piece::Digits { .. } | Piece::LeadingDigits { .. } => matches!(dialect.delimiter(), '/' | ':' | ' '),
        Piece::Decimal { .. } | Piece::Hex { .. } | Piece::Uuid { .. } | Piece::Fixed { .. } => false,
        Piece::Shortest { .. } | Piece::Pointed { .. } => false,
    })
}

/// Whether each piece can be part of `word`, as it must if the text is to be that word.
fn may_lie_in(text: &Rope, word: &str) -> bool {
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    text.0.iter().all(|piece| match piece {
        Piece::Literal(text) => has_part(word, text),
        Piece::Entry { strings, .. } => strings.iter().any(|text| has_part(word, text)),
        Piece::Choice { yes, no, .. } => may_lie_in(yes, word) || may_lie_in(no, word),
        Piece::Decimal { .. } | Piece::Pointed { .. } => has_digit,
        Piece::Digits { length, .. } => word.len() >= usize::from(*length),
        Piece::Hex { .. } | Piece::Uuid { .. } => word.contains(|c: char| c.is_ascii_hexdigit()),
        Piece::Fixed { .. } | Piece::Shortest { .. } => has_digit || has_part(word, "NaN") || has_part(word, "inf"),
        Piece::LeadingDigits { .. } | Piece::Stored { .. } | Piece::Borrowed { .. } | Piece::Appended { .. } => true,
    })
}
