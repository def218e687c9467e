//! How a tile's hole writes its value.

use super::{Layout, LogicalType, PortType};

/// How a hole writes its value. The hole's type is that of its wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HoleStyle {
    pub format: HoleFormat,
    pub encoding: Encoding,
    /// Whether `None` here makes the whole tile `None`.
    pub required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HoleFormat {
    Base,
    /// `.N`
    Decimals(u16),
    /// `x`
    LowerHex,
    /// `X`
    UpperHex,
    /// `0N`
    ZeroPadded(u16),
    /// `>N` or `N`
    RightAligned(u16),
    /// `<N`
    LeftAligned(u16),
    /// A width together with `.N`, `x` or `X`.
    Compound(Layout),
    /// The text of what an `i64` stands for.
    Logical(LogicalType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// A raw hole, or one of a `text` tile.
    Raw,
    Csv,
    /// Inside a JSON string or key.
    JsonString,
    JsonValue,
    /// A literal of standard SQL.
    Sql,
}

impl HoleFormat {
    /// The formats, for a hint.
    pub const LIST: &str = "the formats are a width (`N`, `0N`, `>N` or `<N`), `.N` for a number, `x` or `X` for an \
                            unsigned integer, and a width before one of those";

    /// Reads the text after a hole's `|`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (layout, rest) = Layout::parse(text)?;
        let is_aligned_plainly = matches!(layout.alignment, None | Some((' ', '<' | '>'))) && !text.starts_with(' ');
        let is_of_holes =
            is_aligned_plainly && !layout.plus && !layout.prefixed && !matches!(layout.radix, Some('b' | 'o'));
        let says_nothing = !text.contains(|each: char| each.is_ascii_alphanumeric()) && !text.is_empty();
        if !rest.is_empty() || !is_of_holes || says_nothing || text.ends_with('.') {
            return Err(format!("expected a format, found `{text}`"));
        }
        let width =
            u16::try_from(layout.width).map_err(|_| format!("expected at most 65535 in a format, found `{text}`"))?;
        Ok(match (width, layout.precision, layout.radix) {
            _ if text.is_empty() => Self::Base,
            (0, Some(decimals), None) => Self::Decimals(decimals),
            (0, None, Some('x')) => Self::LowerHex,
            (0, None, Some(_)) => Self::UpperHex,
            (_, None, None) if layout.alignment == Some((' ', '<')) => Self::LeftAligned(width),
            (_, None, None) if layout.zeros && layout.alignment.is_none() => Self::ZeroPadded(width),
            (_, None, None) => Self::RightAligned(width),
            _ => Self::Compound(layout),
        })
    }

    #[inline]
    pub fn layout(self) -> Layout {
        let plain = Layout::default();
        match self {
            Self::Base | Self::Logical(_) => plain,
            Self::Decimals(decimals) => Layout { precision: Some(decimals), ..plain },
            Self::LowerHex => Layout { radix: Some('x'), ..plain },
            Self::UpperHex => Layout { radix: Some('X'), ..plain },
            Self::ZeroPadded(width) => Layout { zeros: true, width: width.into(), ..plain },
            Self::RightAligned(width) => Layout { width: width.into(), ..plain },
            Self::LeftAligned(width) => Layout { alignment: Some((' ', '<')), width: width.into(), ..plain },
            Self::Compound(layout) => layout,
        }
    }

    /// Whether it does something to a value of this type. A hole pads any text with zeros, as it does with spaces.
    pub fn fits(self, port: PortType) -> bool {
        Layout { zeros: false, ..self.layout() }.fits(port)
    }

    /// Whether a number is still one in JSON, or in SQL.
    pub fn is_json_number(self) -> bool {
        let layout = self.layout();
        layout.radix.is_none() && !(layout.zeros && layout.width > 1)
    }
}
