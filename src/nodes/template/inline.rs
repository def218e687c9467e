//! The holes that native code writes itself. For any other it calls `Style::write`.

use std::sync::Arc;

use super::cell::quoted_at_build;
use super::hole::{JsonRow, Style};
use super::insert;
use crate::codegen::micro::{Float, Int, Rope};
use crate::nodes::Expansion;
use crate::value::float::Notation;
use crate::value::{
    CsvDialect, Encoding, HAS_LOGICAL_TYPES, HoleFormat, HoleStyle, Layout, LogicalType, PortType, Spelling, ValueRef,
    write_json_escaped, write_tile_escaped,
};

pub(super) fn has_inline_truth(port: PortType) -> bool {
    port.is_word() && port != PortType::F16
}

pub(super) fn is_true<'b>(e: &Expansion<'b>, wire: usize) -> Int<'b> {
    match e.port(wire) {
        PortType::F64 => e.float(wire).ne(0.0),
        PortType::F32 => e.int(wire).widen_f32().ne(0.0),
        _ => e.int(wire),
    }
}

#[derive(Clone)]
enum Held<'b> {
    Unsigned(Int<'b>),
    Signed(Int<'b>),
    Float(Float<'b>),
    Bool(Int<'b>),
    Text(Rope),
}

fn quoted(rope: Rope) -> Rope {
    Rope::from("\"") + rope + "\""
}

fn null_unless_finite(x: Float, rope: Rope) -> Rope {
    Rope::choice(x.abs().le(f64::MAX), rope, "null".into())
}

impl<'b> Held<'b> {
    fn of(e: &Expansion<'b>, wire: usize) -> Option<Self> {
        Some(match e.port(wire).kind() {
            _ if e.port(wire) == PortType::F16 => return None,
            _ if e.port(wire) == PortType::F32 => Self::Float(e.int(wire).widen_f32()),
            PortType::U64 => Self::Unsigned(e.int(wire)),
            PortType::I64 => Self::Signed(e.int(wire)),
            PortType::F64 => Self::Float(e.float(wire)),
            PortType::Bool => Self::Bool(e.int(wire)),
            PortType::Str => Self::Text(e.text(wire)),
            _ => return None,
        })
    }

    fn display(self) -> Rope {
        match self {
            Self::Unsigned(n) => Rope::decimal(n, 0),
            Self::Signed(n) => Rope::signed_decimal(n),
            Self::Float(x) => Rope::debug_float(x),
            Self::Bool(truth) => Rope::boolean(truth),
            Self::Text(rope) => rope,
        }
    }

    fn laid_out(self, layout: Layout) -> Option<Rope> {
        let width = u16::try_from(layout.width).ok().filter(|_| layout.is_only_digits())?;
        Some(match (self, layout.radix, layout.precision) {
            (Self::Unsigned(n), Some(case @ ('x' | 'X')), _) => Rope::hex(n, width, case == 'X'),
            (_, Some(_), _) => return None,
            (Self::Unsigned(n), _, None) => Rope::decimal(n, width),
            _ if width > 0 => return None,
            (Self::Float(x), _, Some(decimals)) => Rope::fixed(x, decimals),
            (number @ (Self::Unsigned(_) | Self::Signed(_)), _, Some(decimals @ 1..)) => {
                number.display() + "." + "0".repeat(decimals.into()).as_str()
            }
            (other, ..) => other.display(),
        })
    }

    fn in_tile(self, style: HoleStyle, port: PortType) -> Option<Rope> {
        if let (HoleFormat::Logical(logical), Self::Signed(stored)) = (style.format, &self) {
            return HAS_LOGICAL_TYPES.then(|| super::logical::rope(logical, style.encoding, *stored));
        }
        let (held, layout) = (self, style.format.layout());
        let text = || held.clone().laid_out(layout);
        match style.encoding {
            Encoding::Raw => text(),
            Encoding::Csv => quoted_at_build(&text()?, CsvDialect::TILE),
            Encoding::JsonString => text()?.escaped(write_tile_escaped, true),
            Encoding::Sql => match &held {
                Self::Bool(truth) => Some(Rope::choice(*truth, "TRUE".into(), "FALSE".into())),
                _ if !style.format.is_json_number() => None,
                Self::Float(x) => Some(Rope::choice(x.abs().le(f64::MAX), text()?, "NULL".into())),
                Self::Unsigned(_) | Self::Signed(_) => text(),
                Self::Text(_) => None,
            },
            Encoding::JsonValue => match (JsonRow::of(port, ValueRef::None), &held) {
                (JsonRow::Own, _) => Some(held.display()),
                (JsonRow::Bare, Self::Float(x)) => Some(null_unless_finite(*x, text()?)),
                (JsonRow::Bare, _) => text(),
                (JsonRow::Quoted, _) => text()?.escaped(write_tile_escaped, true).map(quoted),
            },
        }
    }

    fn inserted(self, logical: Option<LogicalType>, port: PortType) -> Option<Rope> {
        Some(match (self, logical) {
            (_, Some(_)) if !HAS_LOGICAL_TYPES => return None,
            (Self::Signed(stored), Some(logical)) => {
                let text = Rope::logical(logical, stored, Spelling::Iso);
                if logical.is_decimal() { text } else { insert::quoted(text) }
            }
            (Self::Bool(truth), _) => Rope::choice(truth, "TRUE".into(), "FALSE".into()),
            (Self::Text(text), _) => insert::quoted(insert::escaped_at_build(&text)?),
            (held @ Self::Float(x), _) => {
                Rope::choice(x.abs().le(f64::MAX), Style::Display.inline(held, port)?, "NULL".into())
            }
            (integer, _) => integer.display(),
        })
    }
}

impl Style {
    fn inline(self, held: Held, port: PortType) -> Option<Rope> {
        match (self, held) {
            // The shortest digits of an `f32` are not those of its `f64`.
            (Self::Display, Held::Float(x)) if port == PortType::F32 => Some(Rope::single_float(x, Notation::Debug)),
            (Self::Joined, Held::Float(x)) if port == PortType::F32 => Some(Rope::single_float(x, Notation::Plain)),
            (Self::Printf(_), _) if port == PortType::F32 => None,
            (Self::Joined, Held::Float(x)) => Some(Rope::plain_float(x)),
            (Self::Display | Self::Joined, held) => Some(held.display()),
            (Self::Printf(layout), held) => held.laid_out(layout),
            (Self::Tile(style), held) => held.in_tile(style, port),
            (Self::Json, Held::Float(x)) => Some(null_unless_finite(x, Rope::json_float(x))),
            (Self::Json, Held::Text(rope)) => rope.escaped(write_json_escaped, true).map(quoted),
            (Self::Json, held) => Some(held.display()),
            (Self::Base64Json, _) => None,
            (Self::Insert(logical), held) => held.inserted(logical, port),
        }
    }

    /// The text of a wire that is not `None`, if native code can write it with no call.
    pub(super) fn inline_rope(self, e: &Expansion, wire: usize) -> Option<Rope> {
        self.inline(Held::of(e, wire)?, e.port(wire))
    }

    pub(super) fn rope(self, e: &Expansion, wire: usize, sees_none: bool) -> Rope {
        let port = e.port(wire);
        match self.inline_rope(e, wire) {
            Some(rope) if sees_none => {
                let mut absent = String::new();
                self.write_any(port, ValueRef::None, &mut absent);
                Rope::choice(e.is_none(wire), absent.as_str().into(), rope)
            }
            Some(rope) => rope,
            None => e.appended(wire, Arc::new(move |value, out| self.write_any(port, value, out))),
        }
    }
}
