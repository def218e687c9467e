//! When a CSV cell is quoted, and how.

use std::borrow::Cow;

use super::append::{push_wrapped, reserve_long};
use super::block::Block;
use super::scan::finds;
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

    /// Whether `text` holds a delimiter or a line ending, and whether it holds a quote.
    #[inline(always)]
    fn search(&self, text: &str) -> [bool; 2] {
        let delimiter = self.delimiter;
        finds(
            text,
            #[inline(always)]
            |block: Block| [block.equal(delimiter).or(block.equal(b'\n')).or(block.equal(b'\r')), block.equal(b'"')],
        )
    }

    /// Whether any cell that holds `text` is quoted.
    pub(crate) fn holds_special(&self, text: &str) -> bool {
        self.search(text) != [false; 2]
    }

    /// Whether a cell of just this text would be read as something else.
    #[inline(always)]
    fn is_reserved(&self, cell: &str) -> bool {
        if cell.is_empty() { self.quotes_empty } else { cell == END_OF_DATA || cell == self.null }
    }

    pub(crate) fn needs_quotes(&self, cell: &str) -> bool {
        self.holds_special(cell) || self.is_reserved(cell)
    }

    #[inline]
    pub(crate) fn write_cell(&self, text: &str, out: &mut String) {
        let [has_separator, has_quote] = self.search(text);
        if !has_quote {
            return push_wrapped(text, has_separator | self.is_reserved(text), out);
        }
        out.push('"');
        write_csv_escaped(text, out);
        out.push('"');
    }

    /// Makes a cell of what `out` holds from `start` on.
    pub(crate) fn quote_tail(&self, out: &mut String, start: usize) {
        let ([has_separator, has_quote], end) = (self.search(&out[start..]), out.len());
        if !has_separator && !has_quote && !self.is_reserved(&out[start..]) {
            return;
        }
        if !has_quote {
            out.insert(start, '"');
            return out.push('"');
        }
        reserve_long(out, 2 * (end - start) + 2);
        out.reserve(2 * (end - start) + 2);
        out.push('"');
        // SAFETY: the text lies before the room, which is twice as long. What is written there is as much UTF-8 as it is.
        unsafe {
            let bytes = out.as_mut_vec();
            let base = bytes.as_mut_ptr();
            let length = double_quotes(std::slice::from_raw_parts(base.add(start), end - start), base.add(end + 1));
            bytes.set_len(end + 1 + length);
        }
        out.push('"');
        out.drain(start..end);
    }
}

/// Appends `text` as it stands between the quotes of a CSV cell.
pub(crate) fn write_csv_escaped(text: &str, out: &mut String) {
    out.reserve(2 * text.len());
    // SAFETY: there is that room, and this copies whole UTF-8 and only repeats some of its ASCII bytes.
    unsafe {
        let bytes = out.as_mut_vec();
        let length = double_quotes(text.as_bytes(), bytes.spare_capacity_mut().as_mut_ptr().cast());
        bytes.set_len(bytes.len() + length);
    }
}

/// Copies `text` with each quote twice, and gives the length of the copy.
///
/// # Safety
/// `room` has twice the text's bytes, apart from the text.
unsafe fn double_quotes(text: &[u8], room: *mut u8) -> usize {
    /// How many bytes each becomes.
    static STEPS: [u8; 256] = {
        let mut steps = [1; 256];
        steps[b'"' as usize] = 2;
        steps
    };
    let mut end = 0;
    // Where quotes are common, putting one after every byte beats searching for them.
    for &byte in text {
        // SAFETY: each byte moves the end on by at most two.
        unsafe { room.add(end).cast::<[u8; 2]>().write([byte, b'"']) };
        end += usize::from(STEPS[usize::from(byte)]);
    }
    end
}
