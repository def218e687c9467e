//! Quoting in a `csv` tile. What is quoted is a field, however many texts and holes it is made of.

use super::Piece;
use super::checker::{Checked, Checker};
use super::typed::Typed;
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::{Tile, TileEncoding};
use crate::value::{Encoding, HoleFormat, HoleStyle, PortType};

/// Where in a field the literal text so far has arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Start,
    Bare,
    /// Between quotes that the template itself has.
    Quoted,
    /// After a quote in such a field, which closes it unless another follows.
    Closed,
}

impl Field {
    pub fn after(self, byte: u8) -> Self {
        match (self, byte) {
            (Self::Quoted, b'"') => Self::Closed,
            (Self::Quoted, _) | (Self::Start | Self::Closed, b'"') => Self::Quoted,
            (_, b',' | b'\n' | b'\r') => Self::Start,
            _ => Self::Bare,
        }
    }
}

/// Whether the text of such a value may hold a comma, a quote or a line end.
fn may_need_quotes(port: PortType) -> bool {
    !(port.is_numeric() || matches!(port, PortType::Bool | PortType::Bytes))
}

/// The signs that a template has between its fields.
#[derive(Clone, Copy, Default)]
pub(super) struct Separators {
    has_comma: bool,
    other: Option<char>,
    has_text_hole: bool,
}

impl Separators {
    pub fn note(&mut self, text: &str, mut field: Field) {
        for byte in text.bytes() {
            self.has_comma |= byte == b',' && field != Field::Quoted;
            if matches!(byte, b';' | b'\t') && field != Field::Quoted {
                self.other = Some(byte.into());
            }
            field = field.after(byte);
        }
    }

    pub fn note_hole(&mut self, encoding: Encoding, port: PortType) {
        self.has_text_hole |= encoding == Encoding::Csv && may_need_quotes(port);
    }
}

/// What some pieces hold, their blocks included.
#[derive(Default)]
struct Contents {
    /// A separator, a quote or a raw hole: then it is not simply one field.
    has_structure: bool,
    has_text_hole: bool,
}

impl<'a> Checker<'a> {
    pub fn refuse_other_separator(&mut self, tile: &Tile<'a>, separators: Separators) -> Checked<()> {
        let Separators { has_comma: false, other: Some(other), has_text_hole: true } = separators else {
            return Ok(());
        };
        let message = format!("a `csv` tile quotes for commas, but this one separates its fields with {other:?}");
        Err(self.refuse(Code::Shape, tile.name.at, message, "use commas, or make it a `text` tile"))
    }

    /// A value between the template's own quotes has each of its quotes doubled.
    pub fn inside_quotes(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        if !may_need_quotes(value.port) || value.port.is_vector() {
            return Ok(value);
        }
        let text = if value.port == PortType::Str { value } else { self.apply("str_concat", &[value], at)? };
        let [quote, doubled] = [self.constant("\"".into(), at)?, self.constant("\"\"".into(), at)?];
        self.apply("replace", &[text, quote, doubled], at)
    }

    /// Makes each field of several parts that may need quotes one hole.
    pub fn quoted_fields(&mut self, pieces: Vec<Piece<'a>>, mut state: Field, at: Offset) -> Checked<Vec<Piece<'a>>> {
        let (mut quoted, mut field) = (Vec::with_capacity(pieces.len()), Vec::new());
        for piece in pieces {
            let Piece::Text(mut text) = piece else {
                let is_boundary =
                    !matches!(piece, Piece::Hole { .. }) && self.contents(std::slice::from_ref(&piece)).has_structure;
                if is_boundary {
                    self.close_field(&mut field, &mut quoted, at)?;
                    quoted.push(piece);
                } else {
                    state = state.after(b'0');
                    field.push(piece);
                }
                continue;
            };
            while let Some(end) = text.bytes().position(|byte| {
                state = state.after(byte);
                state == Field::Start
            }) {
                field.push(Piece::Text(&text[..end]));
                self.close_field(&mut field, &mut quoted, at)?;
                quoted.push(Piece::Text(&text[end..=end]));
                text = &text[end + 1..];
            }
            field.push(Piece::Text(text));
        }
        self.close_field(&mut field, &mut quoted, at)?;
        Ok(quoted)
    }

    fn close_field(&mut self, field: &mut Vec<Piece<'a>>, quoted: &mut Vec<Piece<'a>>, at: Offset) -> Checked<()> {
        field.retain(|piece| !matches!(piece, Piece::Text("")));
        let is_compound = field.len() > 1 || matches!(field[..], [Piece::For(_)]);
        let has_raw_hole =
            |piece: &Piece| matches!(piece, Piece::Hole { style, .. } if style.encoding == Encoding::Raw);
        if !is_compound || field.iter().any(has_raw_hole) || !self.contents(field).has_text_hole {
            quoted.append(field);
            return Ok(());
        }
        unquote(field);
        let pieces = self.settled(std::mem::take(field), TileEncoding::Csv, at)?;
        let value = self.tile_term(pieces, at)?.term;
        let style = HoleStyle { format: HoleFormat::Base, encoding: Encoding::Csv, required: false };
        quoted.push(Piece::Hole { value, style, position: self.position(at) });
        Ok(())
    }

    fn contents(&self, pieces: &[Piece<'a>]) -> Contents {
        let is_structure = |text: &str| text.contains([',', '\n', '\r', '"']);
        let (mut contents, mut waiting) = (Contents::default(), vec![pieces]);
        while let Some(block) = waiting.pop() {
            for piece in block {
                match piece {
                    Piece::Text(text) => contents.has_structure |= is_structure(text),
                    Piece::Hole { style, .. } if style.encoding == Encoding::Raw => contents.has_structure = true,
                    Piece::Hole { value, .. } => contents.has_text_hole |= may_need_quotes(self.program[*value].port),
                    Piece::If { then, otherwise, .. } => waiting.extend([&then[..], otherwise]),
                    Piece::For(projection) => {
                        contents.has_structure |= is_structure(projection.separator);
                        waiting.push(&projection.body);
                    }
                }
            }
        }
        contents
    }
}

fn unquote(pieces: &mut [Piece]) {
    for piece in pieces {
        match piece {
            Piece::Text(_) => {}
            Piece::Hole { style, .. } => style.encoding = Encoding::Raw,
            Piece::If { then, otherwise, .. } => {
                unquote(then);
                unquote(otherwise);
            }
            Piece::For(projection) => unquote(&mut projection.body),
        }
    }
}
