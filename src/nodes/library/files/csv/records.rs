//! The records of a CSV text, under one separator.
//!
//! The `csv` crate splits and unquotes each record. It does not say which fields were in quotes, takes a bad quote in
//! silence, reads a quote after a space as text, and wants a separator of one byte. So each record is tidied on its way
//! there, with bytes that no UTF-8 text holds.

use std::collections::VecDeque;

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

/// Starts the text of a field that was in quotes.
const QUOTED: u8 = 0xff;

/// Stands in for a separator outside ASCII.
const WIDE_SEPARATOR: u8 = 0xfe;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Field<'a> {
    /// Trimmed, unless it was in quotes.
    pub text: &'a str,
    pub is_quoted: bool,
}

#[derive(Clone, Default)]
pub(super) struct Record<'a> {
    /// The line that it starts on.
    pub line: usize,
    /// Without its line ending.
    pub written: &'a str,
    /// Whether text follows a closing quote.
    pub has_stray_text: bool,
    fields: ByteRecord,
}

impl<'a> Field<'a> {
    fn of(bytes: &'a [u8]) -> Self {
        let text = |bytes| str::from_utf8(bytes).expect("a record is split between characters");
        match bytes {
            [QUOTED, inside @ ..] => Self { text: text(inside), is_quoted: true },
            _ => Self { text: text(bytes).trim(), is_quoted: false },
        }
    }

    /// Whether it is a number, with a decimal point or a decimal comma.
    pub fn is_number(self) -> bool {
        self.text.replacen(',', ".", 1).parse().is_ok_and(f64::is_finite)
    }
}

impl Record<'_> {
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    /// Past the last field, an empty one.
    pub fn field(&self, position: usize) -> Field<'_> {
        self.fields.get(position).map(Field::of).unwrap_or_default()
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        self.fields.iter().map(Field::of)
    }

    /// Whether a field from `position` on holds text.
    pub fn is_filled_from(&self, position: usize) -> bool {
        (position..self.width()).any(|position| !self.field(position).text.is_empty())
    }
}

/// Where a record starts.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub rest: &'a str,
    pub line: usize,
}

pub(super) struct Records<'a> {
    pub next: Place<'a>,
    separator: char,
    /// It is given one record at a time.
    parser: Reader<VecDeque<u8>>,
}

impl<'a> Records<'a> {
    pub fn new(start: Place<'a>, separator: char) -> Self {
        let parser = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(if separator.is_ascii() { separator as u8 } else { WIDE_SEPARATOR })
            .terminator(Terminator::Any(b'\n'))
            .from_reader(VecDeque::new());
        Self { next: start, separator, parser }
    }

    /// Reads the next record that holds more than separators and white space, and tells whether there is one.
    pub fn read(&mut self, record: &mut Record<'a>) -> Result<bool, String> {
        while !self.next.rest.is_empty() {
            let Place { rest, line } = self.next;
            record.has_stray_text = false;
            let end = self.tidy(&mut record.has_stray_text)?;
            (record.line, record.written) = (line, rest[..end].strip_suffix('\r').unwrap_or(&rest[..end]));
            let lines = 1 + record.written.bytes().filter(|&byte| byte == b'\n').count();
            self.next = Place { rest: rest.get(end + 1..).unwrap_or(""), line: line + lines };
            if record.written.chars().all(|c| c.is_whitespace() || c == self.separator) {
                self.parser.get_mut().clear();
                continue;
            }
            self.parser.get_mut().push_back(b'\n');
            return self.parser.read_byte_record(&mut record.fields).map_err(|error| error.to_string());
        }
        Ok(false)
    }

    /// Hands the parser the next record, with each quoted field marked and unpadded. Gives the record's length.
    fn tidy(&mut self, has_stray_text: &mut bool) -> Result<usize, String> {
        let (text, separator) = (self.next.rest, self.separator);
        let is_padding = |c: char| c == ' ' && c != separator;
        let mut at = 0;
        loop {
            let stop = text[at..].bytes().position(|byte| byte == b'"' || byte == b'\n').map(|length| at + length);
            let stop = stop.unwrap_or(text.len());
            if !text[stop..].starts_with('"') {
                self.pass(text[at..stop].strip_suffix('\r').unwrap_or(&text[at..stop]));
                return Ok(stop);
            }
            let before = text[at..stop].trim_end_matches(is_padding);
            if !(before.ends_with(separator) || at == 0 && before.is_empty()) {
                self.pass(&text[at..=stop]);
                at = stop + 1;
                continue;
            }
            at = after_closing_quote(text, stop).ok_or_else(|| {
                format!(
                    "the quote opened on line {} is never closed",
                    self.next.line + text[..stop].matches('\n').count()
                )
            })?;
            self.pass(before);
            self.parser.get_mut().extend([b'"', QUOTED]);
            self.parser.get_mut().extend(&text.as_bytes()[stop + 1..at]);
            let after = text[at..].trim_start_matches(is_padding);
            if after.is_empty() || after.starts_with([separator, '\n']) || after.starts_with("\r\n") {
                at = text.len() - after.len();
            } else {
                *has_stray_text = true;
            }
        }
    }

    /// Hands the parser text that is outside quotes.
    fn pass(&mut self, text: &str) {
        let input = self.parser.get_mut();
        if self.separator.is_ascii() {
            return input.extend(text.as_bytes());
        }
        for (place, piece) in text.split(self.separator).enumerate() {
            input.extend((place > 0).then_some(WIDE_SEPARATOR));
            input.extend(piece.as_bytes());
        }
    }
}

fn after_closing_quote(text: &str, opening: usize) -> Option<usize> {
    let mut at = opening;
    loop {
        at += 2 + text[at + 1..].find('"')?;
        if !text[at..].starts_with('"') {
            return Some(at);
        }
    }
}
