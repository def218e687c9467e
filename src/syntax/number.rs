//! Number literals and their suffixes.

use std::borrow::Cow;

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

/// The end of the run of digits from `start`. An `_` may stand between two of them.
fn digits_end(bytes: &[u8], start: usize, is_digit: fn(&u8) -> bool) -> usize {
    let mut end = run_end(bytes, start, |byte| is_digit(&byte));
    while end > start && bytes.get(end) == Some(&b'_') && bytes.get(end + 1).is_some_and(is_digit) {
        end = run_end(bytes, end + 1, |byte| is_digit(&byte));
    }
    end
}

fn without_separators(digits: &str) -> Cow<'_, str> {
    if digits.contains('_') { digits.replace('_', "").into() } else { digits.into() }
}

/// Reads the number that starts with the digit at `start`, and gives its end.
#[inline(never)]
pub(super) fn read(text: &str, start: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let end = run_end(bytes, start, |byte| byte.is_ascii_digit());
    let goes_on = bytes.get(end).is_some_and(|&next| next == b'.' || continues_name(next));
    match text[start..end].parse() {
        Ok(value) if !goes_on => (Kind::Integer(value), end),
        _ => read_any(text, start),
    }
}

fn read_any(text: &str, start: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let decimals_end = |from| digits_end(bytes, from, u8::is_ascii_digit);
    let integer = |value: Option<u64>| value.map_or(Kind::Invalid(Flaw::TooLarge), Kind::Integer);
    if let [b'0', b'x' | b'X', ..] = bytes[start..] {
        return match digits_end(bytes, start + 2, u8::is_ascii_hexdigit) {
            end if end == start + 2 => (Kind::Invalid(Flaw::MissingDigits), end),
            end => (integer(u64::from_str_radix(&without_separators(&text[start + 2..end]), 16).ok()), end),
        };
    }

    let whole_end = decimals_end(start);
    let mut end = whole_end;
    if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
        end = decimals_end(end + 1);
    }
    if let [b'e' | b'E', ..] = bytes[end..] {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        end = decimals_end(exponent);
        if end == exponent {
            return (Kind::Invalid(Flaw::MissingDigits), end);
        }
    }

    let word_end = run_end(bytes, end, continues_name);
    let (digits, suffix) = (without_separators(&text[start..end]), Suffix::parse(&text[end..word_end]));
    let kind = if end == whole_end {
        match (digits.parse::<u64>().ok(), suffix) {
            (Some(value), Some(Suffix::Times(factor))) => integer(value.checked_mul(factor)),
            (Some(value), Some(Suffix::Over(factor))) => Kind::Float(value as f64 / factor),
            (value, _) => integer(value),
        }
    } else {
        match (digits.parse::<f64>(), suffix) {
            (Ok(value), Some(Suffix::Times(factor))) => {
                exact_product(&digits, factor).unwrap_or_else(|| whole_or_float(value * factor as f64))
            }
            (Ok(value), Some(Suffix::Over(factor))) => whole_or_float(value / factor),
            (value, _) => value.map_or(Kind::Invalid(Flaw::MissingDigits), Kind::Float),
        }
    };
    (kind, if suffix.is_some() { word_end } else { end })
}

/// The digits and the exponent of the literal that `text` starts with, if its value is `expected`.
pub(crate) fn written_number(text: &str, expected: f64) -> Option<String> {
    let (kind, end) = text.starts_with(|first: char| first.is_ascii_digit()).then(|| read(text, 0))?;
    let written = without_separators(&text[..end]);
    let (digits, suffix) = written.split_at(written.trim_end_matches(char::is_alphabetic).len());
    let exponent = match Suffix::parse(suffix) {
        None => String::new(),
        Some(Suffix::Over(factor)) if !digits.contains(['e', 'E']) => format!("e-{}", (factor as u64).ilog10()),
        Some(_) => return None,
    };
    (kind == Kind::Float(expected)).then(|| format!("{digits}{exponent}"))
}

/// A decimal as written, times a factor, rounded at most once: `1.001K` is 1001, though 1.001 is no float.
fn exact_product(decimal: &str, factor: u64) -> Option<Kind> {
    let (mantissa, exponent) = decimal.split_once(['e', 'E']).unwrap_or((decimal, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let product = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(factor.into())?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let power = 10u128.checked_pow(exponent.unsigned_abs())?;
    let whole = match exponent {
        0.. => product.checked_mul(power),
        _ => product.is_multiple_of(power).then(|| product / power),
    };
    match whole.and_then(|whole| u64::try_from(whole).ok()) {
        Some(whole) => Some(Kind::Integer(whole)),
        None => format!("{product}e{exponent}").parse().ok().map(whole_or_float),
    }
}

fn whole_or_float(value: f64) -> Kind {
    if value.fract() == 0.0 && value <= u64::MAX as f64 { Kind::Integer(value as u64) } else { Kind::Float(value) }
}

/// The text of a number without the `_` between its digits, unless one stands elsewhere.
pub(super) fn plain_digits(text: &str) -> Option<Cow<'_, str>> {
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let separates = |(at, _): (usize, &str)| at > 0 && is_digit(at - 1) && is_digit(at + 1);
    text.match_indices('_').all(separates).then(|| without_separators(text))
}

/// Reads decimal digits, after an optional `+` and before an optional suffix that multiplies.
pub fn scaled_integer(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let value = plain_digits(digits)?.parse::<u64>().ok()?;
    match Suffix::parse(suffix) {
        Some(Suffix::Times(factor)) => value.checked_mul(factor),
        _ => suffix.is_empty().then_some(value),
    }
}
