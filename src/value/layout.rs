//! How a value is laid out as text: the part of Rust's formats that `printf` and a tile's holes share.

use std::fmt::{self, Write};

use super::{LogicalType, PortType, ValueRef, float, write_decimal};

/// `[[fill]align][+][#][0][width][.precision][x|X|b|o]`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// The fill, and `<`, `^` or `>`. Without one, text of every type stands to the right.
    pub alignment: Option<(char, char)>,
    pub plus: bool,
    /// Whether `0x`, `0b` or `0o` stands before the digits.
    pub prefixed: bool,
    pub zeros: bool,
    pub width: u32,
    pub precision: Option<u16>,
    pub radix: Option<char>,
}

/// Takes `mark` off the start of `text`, if it is there.
fn take(text: &mut &str, mark: impl Fn(char) -> bool) -> Option<char> {
    let first = text.chars().next().filter(|&first| mark(first))?;
    *text = &text[first.len_utf8()..];
    Some(first)
}

/// Takes the leading digits off `text`. It is an error if their number does not fit.
fn number<T: std::str::FromStr>(text: &mut &str) -> Result<Option<T>, String> {
    let (digits, rest) = text.split_at(text.find(|each: char| !each.is_ascii_digit()).unwrap_or(text.len()));
    *text = rest;
    if digits.is_empty() {
        return Ok(None);
    }
    digits.parse().map(Some).map_err(|_| format!("{digits} is too great for a `width` or a `precision`"))
}

impl Layout {
    /// Reads a layout from the start of `text`, and gives the rest.
    pub fn parse(mut text: &str) -> Result<(Self, &str), String> {
        let is_side = |each| matches!(each, '<' | '^' | '>');
        let fill = if text.chars().nth(1).is_some_and(is_side) { take(&mut text, |_| true) } else { None };
        let layout = Self {
            alignment: take(&mut text, is_side).map(|side| (fill.unwrap_or(' '), side)),
            plus: take(&mut text, |each| each == '+').is_some(),
            prefixed: take(&mut text, |each| each == '#').is_some(),
            zeros: matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]),
            width: number(&mut text)?.unwrap_or(0),
            precision: if take(&mut text, |each| each == '.').is_some() { number(&mut text)? } else { None },
            radix: take(&mut text, |each| matches!(each, 'x' | 'X' | 'b' | 'o')),
        };
        Ok((layout, text))
    }

    /// Whether each part of it does something to a value of this type.
    pub fn fits(self, port: PortType) -> bool {
        let is_dynamic = port == PortType::Dyn;
        let needs_number = self.plus || self.zeros || self.precision.is_some();
        let takes_radix = (port <= PortType::U128 || is_dynamic) && self.precision.is_none();
        (port.is_numeric() || is_dynamic || !needs_number)
            && if self.radix.is_some() { takes_radix } else { !self.prefixed }
    }

    /// The same for a logical type. A decimal is laid out as a float is, and any other as text.
    pub fn suits(self, logical: LogicalType) -> bool {
        self.fits(if logical.is_decimal() { PortType::F64 } else { PortType::Str })
    }

    /// Whether all that it asks for is a width of zeros, a precision and a radix.
    pub fn is_only_digits(self) -> bool {
        !self.plus && !self.prefixed && (self.zeros || self.width == 0)
    }

    /// Appends the value, with `plain` for its text where neither a radix nor a precision applies.
    pub fn write(self, value: ValueRef, out: &mut String, plain: impl FnOnce(&mut String)) {
        let start = out.len();
        let is_number = value.kind().is_some_and(PortType::is_numeric);
        match (value, self.radix, self.precision) {
            (ValueRef::U64(n), None, None) if self.is_only_digits() => {
                return write_decimal(n, self.width as usize, out);
            }
            (ValueRef::U64(n), Some(radix), _) => self.write_in_radix(n.into(), radix, out),
            (ValueRef::U128(n), Some(radix), _) => self.write_in_radix(n, radix, out),
            (ValueRef::F64(x), _, Some(decimals)) => float::write_fixed(x, decimals.into(), out),
            (_, _, Some(decimals @ 1..)) if is_number => {
                plain(out);
                out.push('.');
                out.extend(std::iter::repeat_n('0', decimals.into()));
            }
            _ => plain(out),
        }
        if is_number && self.plus && !out[start..].starts_with(['-', 'N']) {
            out.insert(start, '+');
        }
        let missing =
            if self.width == 0 { 0 } else { (self.width as usize).saturating_sub(out[start..].chars().count()) };
        if self.zeros {
            let sign = usize::from(is_number && out[start..].starts_with(['-', '+']));
            let has_prefix = self.prefixed && matches!(value, ValueRef::U64(_) | ValueRef::U128(_));
            return fill_at(out, start + sign + if has_prefix { 2 } else { 0 }, '0', missing);
        }
        let (fill, side) = self.alignment.unwrap_or((' ', '>'));
        let before = match side {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        };
        fill_at(out, start, fill, before);
        out.extend(std::iter::repeat_n(fill, missing - before));
    }

    fn write_in_radix(self, n: u128, radix: char, out: &mut String) {
        if self.prefixed {
            out.extend(['0', radix.to_ascii_lowercase()]);
        }
        // Writing to a `String` cannot fail.
        _ = match radix {
            'x' => write!(out, "{n:x}"),
            'X' => write!(out, "{n:X}"),
            'b' => write!(out, "{n:b}"),
            _ => write!(out, "{n:o}"),
        };
    }
}

/// Inserts `count` of `fill` at `at`, using only `out`'s own spare room.
fn fill_at(out: &mut String, at: usize, fill: char, count: usize) {
    if count > 0 {
        let end = out.len();
        out.extend(std::iter::repeat_n(fill, count));
        out.extend_from_within(at..end);
        out.drain(at..end);
    }
}

/// The text that `parse` reads back.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.alignment {
            Some((' ', side)) => write!(f, "{side}")?,
            Some((fill, side)) => write!(f, "{fill}{side}")?,
            None => {}
        }
        for (is_set, mark) in [(self.plus, "+"), (self.prefixed, "#"), (self.zeros, "0")] {
            f.write_str(if is_set { mark } else { "" })?;
        }
        write!(f, "{}", self.width)?;
        if let Some(precision) = self.precision {
            write!(f, ".{precision}")?;
        }
        self.radix.map_or(Ok(()), |radix| f.write_char(radix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! as_in_rust {
        ($($format:literal: $($value:expr),*;)*) => {$($({
            let (layout, rest) = Layout::parse(&$format[2..$format.len() - 1]).unwrap();
            let (value, mut text) = (crate::value::Value::from($value), String::from("é"));
            layout.write(value.as_ref(), &mut text, |out| value.as_ref().write_display(out));
            assert_eq!((rest, text), ("", String::from("é") + &format!($format, $value)));
            assert_eq!(Layout::parse(&layout.to_string()), Ok((layout, "")));
        })*)*};
    }

    #[test]
    fn a_layout_writes_what_rust_does() {
        as_in_rust! {
            "{:>8}": 42u64, -42i64, 1.5, "é", true;
            "{:<8}": 42u64, -42i64, 1.5, "é", true;
            "{:é^8}": 42u64, -42i64, 1.5, "a";
            "{:+}": 42u64, -42i64, 0i64, 1.5, f64::NAN, f64::INFINITY;
            "{:+06}": 42u64, -42i64, -1.5, -7i128;
            "{:08.2}": -1.5, 1.005, 1e9;
            "{:#x}": 255u64, u128::MAX;
            "{:#010X}": 255u64;
            "{:<#10b}": 5u64;
            "{:06o}": 64u64;
        }
    }
}
