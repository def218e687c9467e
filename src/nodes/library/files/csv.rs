//! CSV as spreadsheets and people write it: any separator, padded quotes, blank rows and a title.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

/// Stands in for a separator outside ASCII, since the parser takes one byte. No UTF-8 text holds it.
const WIDE_SEPARATOR: u8 = 0xff;

/// One record.
pub(super) struct Record {
    /// The record as written, without its line ending.
    pub written: String,
    /// Its fields, unquoted and trimmed.
    pub fields: Vec<String>,
}

/// A whole file.
#[derive(Default)]
pub(super) struct Sheet<'a> {
    /// The line above the header that was dropped.
    pub title: Option<&'a str>,
    pub header: Vec<String>,
    pub records: Vec<Record>,
    /// The first line on which text follows a closing quote.
    pub stray_text: Option<usize>,
}

impl<'a> Sheet<'a> {
    pub fn read(text: &'a str) -> Result<Self, String> {
        let (title, table) = split_title(text).map_or((None, text), |(title, table)| (Some(title), table));
        let (separator, body) = split_separator(table);
        let lines_above = text[..text.len() - body.len()].matches('\n').count();
        let mut sheet = Self { title, ..Self::default() };
        let mut records = Records::new(body, separator);
        while let Some(record) = records.next_record().map_err(|offset| {
            format!("the quote opened on line {} is never closed", lines_above + records.line_at(offset))
        })? {
            if record.written.chars().all(|c| c.is_whitespace() || c == separator) {
                continue;
            }
            if sheet.header.is_empty() { sheet.header = record.fields } else { sheet.records.push(record) }
        }
        sheet.stray_text = records.stray_text.map(|offset| lines_above + records.line_at(offset));
        Ok(sheet)
    }

    /// A sign that a line which is read as the header or as data is neither, with the fix.
    pub fn oddity(&self) -> Option<String> {
        let [first, .., last] = &self.records[..] else { return None };
        let (others, columns) = (&self.records[1..], self.header.len());
        let label = last.fields[0].trim_end_matches(':').to_lowercase();
        let holds_a_unit = |(column, field): (usize, &String)| {
            !field.is_empty()
                && others.iter().all(|other| other.fields.get(column).is_some_and(|field| is_number(field)))
        };
        if others.iter().all(|record| record.fields.iter().skip(columns).any(|field| !field.is_empty())) {
            Some(format!(
                "the records have more fields than the header {:?}; delete any lines above the names",
                self.header
            ))
        } else if ["total", "totals", "grand total", "sum"].contains(&&*label) {
            Some(format!("the last record, `{}`, looks like a sum but is read as data; delete it", last.written))
        } else if others.len() > 1
            && !first.fields.iter().any(|field| is_number(field))
            && first.fields.iter().enumerate().any(holds_a_unit)
        {
            Some(format!("the first record, `{}`, looks like units but is read as data; delete it", first.written))
        } else {
            None
        }
    }

    /// The position of the column that `column` names or numbers.
    pub fn column(&self, column: &str) -> Option<usize> {
        let index = column.parse::<usize>().ok();
        let folded = column.trim().to_lowercase();
        let mut alike = (0..self.header.len()).filter(|&i| self.header[i].to_lowercase() == folded);
        (index.filter(|&i| i < self.header.len()))
            .or_else(|| self.header.iter().position(|name| name == column))
            .or_else(|| index.filter(|&i| self.records.iter().any(|record| i < record.fields.len())))
            .or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }
}

fn is_number(field: &str) -> bool {
    field.parse::<f64>().is_ok_and(f64::is_finite)
}

/// The first line that `skip` does not pass over, the text from it on, and the text after it.
fn first_line(text: &str, skip: impl Fn(char) -> bool) -> Option<(&str, &str, &str)> {
    let start = text[..text.find(|c| !skip(c))?].rfind('\n').map_or(0, |end| end + 1);
    let from = &text[start..];
    let after = from.split_once('\n').map_or("", |(_, after)| after);
    Some((from.lines().next()?, from, after))
}

fn split_title(text: &str) -> Option<(&str, &str)> {
    let is_filler = |c: char| c.is_whitespace() || c == ',' || c == ';';
    let (first, _, after) = first_line(text, is_filler)?;
    let title = first.trim_end_matches(is_filler);
    if first.starts_with("sep=") || title.contains([',', ';', '\t']) {
        return None;
    }
    let (_, table, _) = first_line(after, is_filler)?;
    let (separator, body) = split_separator(table);
    let names = Records::new(body, separator).next_record().ok()??.fields;
    (names.len() >= 2 && names.iter().all(|name| !name.is_empty() && !is_number(name))).then_some((title, table))
}

/// The separator, and the text without any `sep=` line.
fn split_separator(text: &str) -> (char, &str) {
    let Some((line, _, after)) = first_line(text, char::is_whitespace) else { return (',', text) };
    if let Some(Ok(named)) = line.strip_prefix("sep=").map(str::parse) {
        return (named, after);
    }
    let count = |separator| line.split('"').step_by(2).map(|outside| outside.matches(separator).count()).sum::<usize>();
    match (count(','), count(';')) {
        (commas, semicolons) if semicolons > commas => (';', text),
        (0, 0) if count('\t') > 0 => ('\t', text),
        _ => (',', text),
    }
}

/// Drives the parser a field at a time, because it neither skips padding before a quote nor reports a bad quote.
struct Records<'a> {
    parser: csv_core::Reader,
    separator: char,
    input: Cow<'a, [u8]>,
    at: usize,
    field: Vec<u8>,
    stray_text: Option<usize>,
}

impl<'a> Records<'a> {
    fn new(text: &'a str, separator: char) -> Self {
        let (delimiter, input) = if separator.is_ascii() {
            (separator as u8, text.as_bytes().into())
        } else {
            let pieces: Vec<_> = text.split(separator).map(str::as_bytes).collect();
            (WIDE_SEPARATOR, pieces.join(&WIDE_SEPARATOR).into())
        };
        let parser = ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build();
        Self { parser, separator, input, at: 0, field: vec![0; text.len() + 1], stray_text: None }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.input[..offset].split(|&byte| byte == b'\n').count()
    }

    fn restore(&self, bytes: &[u8]) -> String {
        let pieces: Vec<_> = bytes.split(|&byte| byte == WIDE_SEPARATOR).map(String::from_utf8_lossy).collect();
        pieces.join(self.separator.encode_utf8(&mut [0; 4]))
    }

    fn run_of(&self, byte: u8) -> usize {
        self.input[self.at..].iter().take_while(|&&next| next == byte).count()
    }

    /// The next record, or as the error the offset of a quote that is never closed.
    fn next_record(&mut self) -> Result<Option<Record>, usize> {
        self.at += self.run_of(b'\n');
        let start = self.at;
        if start == self.input.len() {
            return Ok(None);
        }
        let mut fields = Vec::new();
        loop {
            let padding = if self.separator == ' ' { 0 } else { self.run_of(b' ') };
            let is_quoted = self.input.get(self.at + padding) == Some(&b'"');
            let from = self.at + if is_quoted { padding } else { 0 };
            let (result, read, length) = self.parser.read_field(&self.input[from..], &mut self.field);
            self.at = from + read;
            fields.push(self.restore(&self.field[..length]).trim().to_owned());
            let is_last = result != ReadFieldResult::Field { record_end: false };
            let end = if is_last { without_line_ending(&self.input[..self.at]).len() } else { self.at - 1 };
            if is_quoted && after_closing_quote(&self.input[from + 1..end]).ok_or(from)?.iter().any(|&b| b != b' ') {
                self.stray_text.get_or_insert(from);
            }
            if is_last {
                return Ok(Some(Record { written: self.restore(&self.input[start..end]), fields }));
            }
        }
    }
}

fn without_line_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

fn after_closing_quote(mut inside: &[u8]) -> Option<&[u8]> {
    loop {
        match &inside[inside.iter().position(|&byte| byte == b'"')? + 1..] {
            [b'"', rest @ ..] => inside = rest,
            rest => return Some(rest),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_separator_outside_ascii_is_kept_inside_quotes() {
        let sheet = Sheet::read("sep=§\na§b\nç§ \"x§\"\"y\"\" \"").unwrap();
        assert_eq!(sheet.records[0].fields, ["ç", "x§\"y\""]);
        assert_eq!(sheet.records[0].written, "ç§ \"x§\"\"y\"\" \"");
    }

    #[test]
    fn bad_quotes_are_placed_by_their_line_in_the_file() {
        let open = Sheet::read("Title\n\na,b\n1,2\n3,\"x\n").err();
        assert_eq!(open.as_deref(), Some("the quote opened on line 5 is never closed"));
        assert_eq!(Sheet::read("a,b\r\n\"1\" ,\"2\"\r\n\"3\"x,4").unwrap().stray_text, Some(3));
    }
}
