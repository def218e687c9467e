//! Number literals and their suffixes.

use super::lexer::{Flaw, Kind, continues_name, run_end};

#[derive(Clone, Copy)]
enum Suffix {
    Times(u64),
    Over(f64),
}

impl Suffix {
    fn parse(word: &str) -> Option<Self> {
        let power = |letter| b"KMGTP".iter().position(|&known| known == letter).map(|index| index as u32 + 1);
        match *word.as_bytes() {
            [b'm'] => Some(Self::Over(1e3)),
            [b'u'] => Some(Self::Over(1e6)),
            [b'n'] => Some(Self::Over(1e9)),
            [letter] => Some(Self::Times(1000u64.pow(power(letter)?))),
            [letter, b'i'] => Some(Self::Times(1024u64.pow(power(letter)?))),
            _ => None,
        }
    }
}

/// Reads the number that starts with the digit at `start`, and gives its end.
pub(super) fn read(text: &str, start: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let digits_end = |from| run_end(bytes, from, |byte| byte.is_ascii_digit());
    let integer = |value: Option<u64>| value.map_or(Kind::Invalid(Flaw::TooLarge), Kind::Integer);
    if let [b'0', b'x' | b'X', ..] = bytes[start..] {
        return match run_end(bytes, start + 2, |byte| byte.is_ascii_hexdigit()) {
            end if end == start + 2 => (Kind::Invalid(Flaw::MissingDigits), end),
            end => (integer(u64::from_str_radix(&text[start + 2..end], 16).ok()), end),
        };
    }

    let whole_end = digits_end(start);
    let mut end = whole_end;
    if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
        end = digits_end(end + 1);
    }
    if let [b'e' | b'E', ..] = bytes[end..] {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        end = digits_end(exponent);
        if end == exponent {
            return (Kind::Invalid(Flaw::MissingDigits), end);
        }
    }

    let word_end = run_end(bytes, end, continues_name);
    let suffix = Suffix::parse(&text[end..word_end]);
    let kind = if end == whole_end {
        match (text[start..end].parse::<u64>().ok(), suffix) {
            (Some(value), Some(Suffix::Times(factor))) => integer(value.checked_mul(factor)),
            (Some(value), Some(Suffix::Over(factor))) => Kind::Float(value as f64 / factor),
            (value, _) => integer(value),
        }
    } else {
        match (text[start..end].parse::<f64>(), suffix) {
            (Ok(value), Some(Suffix::Times(factor))) => whole_or_float(value * factor as f64),
            (Ok(value), Some(Suffix::Over(factor))) => whole_or_float(value / factor),
            (value, _) => value.map_or(Kind::Invalid(Flaw::MissingDigits), Kind::Float),
        }
    };
    (kind, if suffix.is_some() { word_end } else { end })
}

fn whole_or_float(value: f64) -> Kind {
    if value.fract() == 0.0 && value <= u64::MAX as f64 { Kind::Integer(value as u64) } else { Kind::Float(value) }
}

/// Reads decimal digits, after an optional `+` and before an optional suffix that multiplies.
pub fn scaled_integer(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let value = digits.parse::<u64>().ok()?;
    match Suffix::parse(suffix) {
        Some(Suffix::Times(factor)) => value.checked_mul(factor),
        _ => suffix.is_empty().then_some(value),
    }
}
