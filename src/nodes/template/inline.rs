//! The holes that native code writes itself. For any other it calls `Style::write`.

use std::sync::Arc;

use super::cell::quoted_at_build;
use super::hole::{JsonRow, Placeholder, Style, write_tile_escaped};
use crate::micro::{Float, Int, Rope};
use crate::nodes::Expansion;
use crate::value::{CsvDialect, Encoding, HoleFormat, HoleStyle, PortType, ValueRef, write_json_escaped};

pub(super) fn has_truth(port: PortType) -> bool {
    port.is_word() && port != PortType::F16
}

pub(super) fn is_true<'b>(e: &Expansion<'b>, wire: usize) -> Int<'b> {
    match e.port(wire) {
        PortType::F64 => e.float(wire).ne(0.0),
        PortType::F32 => e.int(wire).widen_f32().ne(0.0),
        port if port.kind() == PortType::I64 => e.word(1),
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

    fn printed(self, placeholder: Placeholder) -> Option<Rope> {
        let width = u16::try_from(placeholder.width).ok()?;
        Some(match (self, placeholder.conversion, placeholder.precision) {
            (Self::Unsigned(_), Some('b' | 'o'), _) => return None,
            (Self::Unsigned(n), conversion, _) if placeholder.zeros || width == 0 => match conversion {
                Some(case @ ('x' | 'X')) => Rope::hex(n, width, case == 'X'),
                _ => Rope::decimal(n, width),
            },
            _ if width > 0 => return None,
            (Self::Float(x), _, Some(decimals)) => Rope::fixed(x, decimals.try_into().ok()?),
            (other, ..) => other.display(),
        })
    }

    fn formatted(self, format: HoleFormat) -> Option<Rope> {
        Some(match (format, self) {
            (HoleFormat::Decimals(decimals), Self::Float(x)) => Rope::fixed(x, decimals),
            (HoleFormat::Decimals(decimals), Self::Unsigned(n)) => Rope::fixed(n.to_float(), decimals),
            (HoleFormat::LowerHex | HoleFormat::UpperHex, Self::Unsigned(n)) => {
                Rope::hex(n, 0, format == HoleFormat::UpperHex)
            }
            (HoleFormat::ZeroPadded(width), Self::Unsigned(n)) => Rope::decimal(n, width),
            (HoleFormat::ZeroPadded(_) | HoleFormat::RightAligned(_) | HoleFormat::LeftAligned(_), _) => return None,
            (_, other) => other.display(),
        })
    }

    fn in_tile(self, style: HoleStyle, port: PortType) -> Option<Rope> {
        let held = match (port, self) {
            (PortType::F16, _) => return None,
            (PortType::F32, Self::Unsigned(bits)) => Self::Float(bits.widen_f32()),
            (_, held) => held,
        };
        let text = || held.clone().formatted(style.format);
        match style.encoding {
            Encoding::Raw => text(),
            Encoding::Csv => quoted_at_build(&text()?, CsvDialect::TILE),
            Encoding::JsonString => text()?.escaped(write_tile_escaped, true),
            Encoding::JsonValue => match (JsonRow::of(port, ValueRef::None), &held) {
                (JsonRow::Own, _) => Some(held.display()),
                (JsonRow::Bare, Self::Float(x)) => Some(null_unless_finite(*x, text()?)),
                (JsonRow::Bare, _) => text(),
                (JsonRow::Quoted, _) => text()?.escaped(write_tile_escaped, true).map(quoted),
            },
        }
    }
}

impl Style {
    fn inline(self, held: Held, port: PortType) -> Option<Rope> {
        match (self, held) {
            (Self::Joined, Held::Float(x)) => Some(Rope::plain_float(x)),
            (Self::Display | Self::Joined, held) => Some(held.display()),
            (Self::Printf(placeholder), held) => held.printed(placeholder),
            (Self::Tile(style), held) => held.in_tile(style, port),
            (Self::Json, Held::Float(x)) => Some(null_unless_finite(x, Rope::json_float(x))),
            (Self::Json, Held::Text(rope)) => rope.escaped(write_json_escaped, true).map(quoted),
            (Self::Json, held) => Some(held.display()),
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
                self.write(port, ValueRef::None, &mut absent);
                Rope::choice(e.is_none(wire), absent.as_str().into(), rope)
            }
            Some(rope) => rope,
            None => e.appended(wire, Arc::new(move |value, out| self.write(port, value, out))),
        }
    }
}
