//! How a tile's hole writes its value.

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// A raw hole, or one of a `text` tile.
    Raw,
    Csv,
    /// Inside a JSON string or key.
    JsonString,
    JsonValue,
}

impl HoleFormat {
    /// Reads the text after a hole's `|`. A format that means nothing is `Base`; one that is too wide is an error.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (make, digits): (fn(u16) -> Self, _) = match text.as_bytes() {
            b"x" => return Ok(Self::LowerHex),
            b"X" => return Ok(Self::UpperHex),
            [b'.', ..] => (Self::Decimals, &text[1..]),
            [b'0', _, ..] => (Self::ZeroPadded, &text[1..]),
            [b'>', ..] => (Self::RightAligned, &text[1..]),
            [b'<', ..] => (Self::LeftAligned, &text[1..]),
            _ => (Self::RightAligned, text),
        };
        let Ok(number) = digits.parse::<u64>() else { return Ok(Self::Base) };
        u16::try_from(number).map(make).map_err(|_| format!("expected at most 65535 in a format, found `{text}`"))
    }
}
