//! Reads JSON text (RFC 8259) a token at a time.
//!
//! `serde_json` reads a tenth of all floats one step off unless a feature is on that would change a host's own values
//! too, stops at a depth of 127, and does not show the digits of a number.

use std::borrow::Cow;

use serde_json::{Map, Number, Value as Tree};

use super::write_json_tree;

type Read<T> = Result<T, &'static str>;

pub(crate) const JSON_TOO_DEEP: &str = "the JSON is nested deeper than the limit `nesting`";
pub(crate) const JSON_TOO_LARGE: &str = "the JSON is larger than the limit `json_bytes`";

/// The shortest text of a float has at most this many digits.
const FLOAT_DIGITS: usize = 17;

/// A scalar, or the start of a container.
pub(crate) enum JsonToken<'a> {
    Null,
    Bool(bool),
    /// As it is written.
    Number(&'a str),
    Text(Cow<'a, str>),
    /// [`JsonReader::has_item`] comes next.
    Array,
    /// [`JsonReader::key`] comes next.
    Object,
}

pub(crate) struct JsonReader<'a> {
    text: &'a str,
    at: usize,
    /// How many more containers may be open.
    depth: usize,
    has_just_opened: bool,
}

impl<'a> JsonReader<'a> {
    pub fn new(text: &'a str, depth: usize) -> Self {
        Self { text, at: 0, depth, has_just_opened: false }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, wanted: &str) -> bool {
        let is_next = self.rest().starts_with(wanted);
        if is_next {
            self.at += wanted.len();
        }
        is_next
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn skip_space(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    /// The start of the next value.
    pub fn token(&mut self) -> Read<JsonToken<'a>> {
        self.skip_space();
        match self.rest().bytes().next() {
            Some(b'"') => self.string().map(JsonToken::Text),
            Some(b'-' | b'0'..=b'9') => self.number().map(JsonToken::Number),
            Some(b'[') => self.open().map(|()| JsonToken::Array),
            Some(b'{') => self.open().map(|()| JsonToken::Object),
            _ if self.take("null") => Ok(JsonToken::Null),
            _ if self.take("true") => Ok(JsonToken::Bool(true)),
            _ if self.take("false") => Ok(JsonToken::Bool(false)),
            _ => Err("expected a JSON value"),
        }
    }

    fn open(&mut self) -> Read<()> {
        self.depth = self.depth.checked_sub(1).ok_or(JSON_TOO_DEEP)?;
        self.at += 1;
        self.has_just_opened = true;
        Ok(())
    }

    /// Passes the comma before the next entry of a container, or else its closing bracket.
    fn has_entry(&mut self, closing: &str, fault: &'static str) -> Read<bool> {
        let is_first = std::mem::take(&mut self.has_just_opened);
        self.skip_space();
        if self.take(closing) {
            self.depth += 1;
            return Ok(false);
        }
        if is_first || self.take(",") { Ok(true) } else { Err(fault) }
    }

    /// Whether a value of the open array comes next. If not, the array is closed.
    pub fn has_item(&mut self) -> Read<bool> {
        self.has_entry("]", "expected `,` or `]` in a JSON array")
    }

    /// The key of the open object's next value. If there is none, the object is closed.
    pub fn key(&mut self) -> Read<Option<Cow<'a, str>>> {
        if !self.has_entry("}", "expected `,` or `}` in a JSON object")? {
            return Ok(None);
        }
        self.skip_space();
        if !self.rest().starts_with('"') {
            return Err("expected a JSON key in double quotes");
        }
        let key = self.string()?;
        self.skip_space();
        if self.take(":") { Ok(Some(key)) } else { Err("expected `:` after a JSON key") }
    }

    /// Checks that only white space is left.
    pub fn finish(&mut self) -> Read<()> {
        self.skip_space();
        if self.rest().is_empty() { Ok(()) } else { Err("expected nothing after the JSON value") }
    }

    fn digits(&mut self) -> Read<&'a str> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        if digits.is_empty() { Err("expected a digit in a JSON number") } else { Ok(digits) }
    }

    fn number(&mut self) -> Read<&'a str> {
        let start = self.at;
        self.take("-");
        if let [b'0', _, ..] = self.digits()?.as_bytes() {
            return Err("a JSON number has no leading zero");
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            _ = self.take("+") || self.take("-");
            self.digits()?;
        }
        Ok(&self.text[start..self.at])
    }

    fn string(&mut self) -> Read<Cow<'a, str>> {
        let is_plain = |byte| byte >= b' ' && byte != b'"' && byte != b'\\';
        self.at += 1;
        let mut text = Cow::Borrowed(self.take_while(is_plain));
        while self.take("\\") {
            text.to_mut().push(self.escape()?);
            text.to_mut().push_str(self.take_while(is_plain));
        }
        match self.take("\"") {
            true => Ok(text),
            false if self.rest().is_empty() => Err("a JSON string is never closed"),
            false => Err("a JSON string holds a control character that is not escaped"),
        }
    }

    fn escape(&mut self) -> Read<char> {
        let character = match self.rest().bytes().next() {
            Some(byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err("a JSON string holds an unknown escape"),
        };
        self.at += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Read<char> {
        self.at += 1;
        let first = self.code_unit()?;
        let is_pair = (0xd800..0xdc00).contains(&first) && self.take("\\u");
        let second = if is_pair { self.code_unit()? } else { 0 };
        let character = char::decode_utf16([first, second]).next().and_then(Result::ok);
        character.ok_or("a JSON string holds half of a surrogate pair")
    }

    fn code_unit(&mut self) -> Read<u16> {
        let digits = self.rest().get(..4).filter(|digits| !digits.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or("expected four hex digits after `\\u` in a JSON string")?;
        self.at += 4;
        Ok(unit)
    }

    /// The next value. `room` is how many more bytes of memory it may take.
    fn tree(&mut self, room: &mut usize) -> Read<Tree> {
        let spend = |room: &mut usize, bytes: usize| -> Read<()> {
            *room = room.checked_sub(size_of::<Tree>() + bytes).ok_or(JSON_TOO_LARGE)?;
            Ok(())
        };
        let token = self.token()?;
        spend(room, if let JsonToken::Text(text) = &token { text.len() } else { 0 })?;
        Ok(match token {
            JsonToken::Null => Tree::Null,
            JsonToken::Bool(truth) => truth.into(),
            JsonToken::Number(written) => exact_number(written)?.into(),
            JsonToken::Text(text) => text.into(),
            JsonToken::Array => {
                let mut items = Vec::new();
                while self.has_item()? {
                    items.push(self.tree(room)?);
                }
                items.into()
            }
            JsonToken::Object => {
                let mut members = Map::new();
                while let Some(key) = self.key()? {
                    spend(room, key.len())?;
                    members.insert(key.into_owned(), self.tree(room)?);
                }
                members.into()
            }
        })
    }
}

/// The tree of a whole text, if it is at most `depth` deep and takes at most `bytes` of memory.
pub(crate) fn read_json(text: &str, depth: usize, mut bytes: usize) -> Read<Tree> {
    let mut reader = JsonReader::new(text, depth);
    let tree = reader.tree(&mut bytes)?;
    reader.finish().map(|()| tree)
}

/// The value of a [`JsonToken::Number`]: an integer where that fits, and otherwise the nearest float.
pub(crate) fn json_number(written: &str) -> Read<Number> {
    if let Ok(natural) = written.parse::<u64>() {
        return Ok(natural.into());
    }
    // Only a float keeps the sign of `-0`.
    if let Ok(negative @ ..0) = written.parse::<i64>() {
        return Ok(negative.into());
    }
    written.parse().ok().and_then(Number::from_f64).ok_or("a JSON number is too large for a float")
}

/// Appends a [`JsonToken::Number`] in our notation. An integer, and a number that no float can stand for, stay as
/// they are written.
pub(crate) fn write_json_number(written: &str, out: &mut String) {
    let mantissa = written.split(['e', 'E']).next().unwrap_or(written);
    let digits = mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let is_integer = !written.contains(['.', 'e', 'E']) && written != "-0";
    match json_number(written) {
        Ok(number) if !is_integer && digits <= FLOAT_DIGITS => write_json_tree(&Tree::Number(number), out),
        _ => out.push_str(written),
    }
}

fn exact_number(written: &str) -> Read<Number> {
    let number = json_number(written)?;
    let is_wide_integer = number.is_f64() && !written.contains(['.', 'e', 'E']);
    if is_wide_integer && number.as_f64().is_some_and(|nearest| nearest.to_string() != written) {
        return Err("a JSON integer has more digits than 64 bits hold; put it in quotes");
    }
    Ok(number)
}

#[cfg(test)]
mod tests {
    use quickcheck::{Arbitrary, Gen};

    use super::*;

    fn read(text: &str) -> Read<Tree> {
        read_json(text, 256, 1 << 20)
    }

    #[test]
    fn every_float_is_read_back() {
        let mut bits = 0u64;
        for _ in 0..20_000 {
            bits = bits.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            for x in [f64::from_bits(bits), (bits >> 11) as f64 / 1e14].into_iter().filter(|x| x.is_finite()) {
                assert_eq!(read(&format!("{x:e}")).unwrap().as_f64().map(f64::to_bits), Some(x.to_bits()));
            }
        }
    }

    #[test]
    fn it_accepts_what_serde_json_does() {
        let pieces = [
            "[", "]", "{", "}", ",", ":", " ", "\n", "\"", "\"a\"", "\"k\":", "\\", "\\u", "d83d", "\\ude00", "00e9",
            "é", "0", "1", "-", "+", ".5", "e1", "null", "true", "n",
        ];
        let (mut random, mut accepted) = (Gen::from_size_and_seed(8, 1), 0);
        for _ in 0..100_000 {
            let text: String = (0..=u8::arbitrary(&mut random) % 6).map(|_| *random.choose(&pieces).unwrap()).collect();
            for text in [format!("[{text}]"), format!("\"{text}\""), format!("{{{text}}}"), text] {
                let expected = serde_json::from_str::<Tree>(&text).ok();
                accepted += usize::from(expected.is_some());
                match (read(&text).ok(), expected) {
                    // It may be a step off with an exponent.
                    (Some(_), Some(_)) if text.contains("e1") || text.contains("e9") => {}
                    (found, expected) => assert_eq!(found, expected, "{text}"),
                }
            }
        }
        assert!(accepted > 10_000);
    }

    #[test]
    fn depth_and_size_have_limits() {
        let nested = |depth| read(&("[".repeat(depth) + &"]".repeat(depth))).err();
        assert_eq!((nested(256), nested(257), nested(1 << 20)), (None, Some(JSON_TOO_DEEP), Some(JSON_TOO_DEEP)));
        assert_eq!(read(&format!("[{}0]", "0,".repeat(1 << 16))), Err(JSON_TOO_LARGE));
    }
}
