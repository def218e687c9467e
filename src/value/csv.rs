//! When a CSV cell is quoted, and how.

use std::borrow::Cow;

use crate::diagnostic::{BuildError, Code, Diagnostic};

/// Before version 18, PostgreSQL's `COPY` stops in silence at a line of only this.
pub(crate) const END_OF_DATA: &str = "\\.";

/// The delimiter of CSV rows, and their text for `None`. The default is a comma and an empty field.
///
/// A cell is quoted if it holds the delimiter, a quote or a line ending, if it is `\.`, or if its text is that for
/// `None`. So a loader that reads only an unquoted field as null, as PostgreSQL does, gets every value back.
///
/// ```
/// use dynadat::{Compiler, CsvDialect, Engine, Options, RowFormat};
///
/// let mut options = Options::default();
/// options.csv = CsvDialect::new('\t', "NULL")?;
/// let program = Compiler::new("extern unset: str\nword := 'NULL'").options(options).program(Engine::Auto)?;
/// let mut text = String::new();
/// program.create_selection(&["unset", "word"])?.write_rows(RowFormat::Csv, 0, 1, &mut text)?;
/// assert_eq!(text, "NULL\t\"NULL\"\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsvDialect {
    delimiter: u8,
    null: Cow<'static, str>,
    quotes_empty: bool,
}

impl Default for CsvDialect {
    fn default() -> Self {
        Self { delimiter: b',', null: Cow::Borrowed(""), quotes_empty: true }
    }
}

impl CsvDialect {
    /// The holes of a `csv` tile, which write empty text as nothing.
    pub(crate) const TILE: &Self = &Self { delimiter: b',', null: Cow::Borrowed(""), quotes_empty: false };

    /// A dialect with this delimiter and this text for `None`.
    ///
    /// # Errors
    /// Unless the delimiter is an ASCII character that is no letter, digit, line ending, NUL or one of `" \ . + -`, and
    /// `null` can stand without quotes.
    pub fn new(delimiter: char, null: &str) -> Result<Self, BuildError> {
        let refuse = |message| Err(Diagnostic::new(Code::Default, message).into());
        // No number holds what is left, and no two cells can spell `END_OF_DATA`.
        if !delimiter.is_ascii() || delimiter.is_ascii_alphanumeric() || "\"\\.+-\r\n\0".contains(delimiter) {
            return refuse(format!("expected a delimiter such as `,`, `;`, `|` or a tab, found {delimiter:?}"));
        }
        let dialect = Self { delimiter: delimiter as u8, null: null.to_owned().into(), quotes_empty: null.is_empty() };
        if dialect.holds_special(null) || null == END_OF_DATA {
            return refuse(format!("expected a text for None that needs no quotes, found {null:?}"));
        }
        Ok(dialect)
    }

    /// For the only cell of a row, where empty text would make a blank line, which readers skip.
    pub(crate) fn for_lone_cell(&self) -> Self {
        Self { quotes_empty: true, ..self.clone() }
    }

    pub(crate) fn delimiter(&self) -> char {
        self.delimiter.into()
    }

    pub(crate) fn null(&self) -> &str {
        &self.null
    }

    /// Whether any cell that holds `text` is quoted.
    #[inline]
    pub(crate) fn holds_special(&self, text: &str) -> bool {
        let is_special = |byte| (byte == self.delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        // A fold with no early exit vectorizes.
        text.bytes().fold(false, |found, byte| found | is_special(byte))
    }

    #[inline]
    pub(crate) fn needs_quotes(&self, cell: &str) -> bool {
        if cell.is_empty() {
            return self.quotes_empty;
        }
        self.holds_special(cell) || cell == END_OF_DATA || cell == self.null
    }

    #[inline]
    pub(crate) fn write_cell(&self, text: &str, out: &mut String) {
        if !self.needs_quotes(text) {
            return out.push_str(text);
        }
        out.push('"');
        write_csv_escaped(text, out);
        out.push('"');
    }
}

/// Appends `text` as it stands between the quotes of a CSV cell.
pub(crate) fn write_csv_escaped(text: &str, out: &mut String) {
    // SAFETY: this copies whole UTF-8, and only repeats some of its ASCII bytes.
    let bytes = unsafe { out.as_mut_vec() };
    let mut end = bytes.len();
    bytes.resize(end + 2 * text.len(), 0);
    // Where quotes are common, writing every byte twice beats searching for them.
    for byte in text.bytes() {
        bytes[end..end + 2].fill(byte);
        end += 1 + usize::from(byte == b'"');
    }
    bytes.truncate(end);
}
