//! CSV as spreadsheets and people write it: one pass gives the columns that a program asks for, and refuses what is
//! probably not data.

mod reading;
mod records;

use reading::{Reading, numeric_columns};
use records::{Field, Record, Records};

use super::texts::Texts;
use super::{Column, listed};

const SUM_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

const IF_DATA: &str = "delete the line, or quote the cell if it is data";

/// What was asked of one file.
pub(super) struct Table {
    pub count: usize,
    /// The records as they are written, if they were asked for.
    pub rows: Texts,
    pub columns: Vec<Column>,
}

/// What the pass notes, for judging each column afterwards.
#[derive(Default)]
struct Survey {
    narrowest: Option<usize>,
    widest: usize,
    /// The first line with more fields than the header, and the first where one of those holds text.
    longer: Option<usize>,
    overflowing: Option<usize>,
    stray_text: Option<usize>,
}

/// Where a column is.
#[derive(Clone, Copy)]
struct Position {
    index: usize,
    is_named: bool,
}

pub(super) fn table(text: &str, columns: &[&str], wants_rows: bool) -> Result<Table, String> {
    // The first would pass for a title, and the last for a short record.
    if text.trim_start().starts_with("```") {
        return Err("it is inside a Markdown code block; delete the lines of backticks".into());
    }
    let Some(reading) = Reading::of(text, columns)? else {
        let columns = columns.iter().map(|_| Ok(Texts::default())).collect();
        return Ok(Table { count: 0, rows: Texts::default(), columns });
    };
    let (mut survey, mut rows, mut count) = (Survey::default(), Texts::default(), 0);
    check_top(&reading)?;
    survey.stray_text = reading.header.has_stray_text.then_some(reading.header.line);
    let mut found: Vec<_> = columns.iter().map(|column| (position(&reading, column), Texts::default())).collect();
    let mut records = Records::new(reading.body, reading.separator);
    let (mut record, mut last) = (Record::default(), Record::default());
    while records.read(&mut record)? {
        check_record(&reading, &record)?;
        survey.note(&record, reading.header.width());
        for (position, texts) in &mut found {
            if let Ok(position) = position {
                texts.push(record.field(position.index).text);
            }
        }
        if wants_rows {
            rows.push(record.written);
        }
        count += 1;
        std::mem::swap(&mut record, &mut last);
    }
    if count > 1 && is_sum(&last) {
        return Err(format!("line {} looks like a sum of the records above it; {IF_DATA}", last.line));
    }
    let judged = |(position, texts): (Result<Position, String>, Texts)| {
        survey.check_column(&reading, position?, count).map(|()| texts)
    };
    Ok(Table { count, rows, columns: found.into_iter().map(judged).collect() })
}

fn check_top(reading: &Reading) -> Result<(), String> {
    let header = &reading.header;
    if header.fields().any(|field| !field.is_quoted && field.text.contains('\r')) {
        return Err(format!(
            "line {} holds a CR, but the file also has LFs; save it with one kind of line ending",
            header.line
        ));
    }
    check_quotes(reading, header)?;
    let [first, others @ ..] = &reading.sample[..] else { return Ok(()) };
    let is_unit = |position| !first.field(position).text.is_empty() && !first.field(position).is_quoted;
    if others.len() > 1 && !first.fields().any(Field::is_number) && numeric_columns(others).into_iter().any(is_unit) {
        return Err(format!("line {} has text above a column of numbers, as units or names do; {IF_DATA}", first.line));
    }
    Ok(())
}

fn check_record(reading: &Reading, record: &Record) -> Result<(), String> {
    // Files that are joined keep their byte order marks.
    if record.written.trim_start_matches('\u{feff}') == reading.header.written {
        return Err(format!("line {} repeats the header; {IF_DATA}", record.line));
    }
    check_quotes(reading, record)
}

/// Refuses a quote that has probably swallowed the records below it. Most tab-separated files quote nothing.
fn check_quotes(reading: &Reading, record: &Record) -> Result<(), String> {
    if !record.written.contains('\n') {
        return Ok(());
    }
    let holds_records = |field: Field| field.text.contains('\n') && field.text.contains('\t');
    if record.has_stray_text || reading.separator == '\t' && !reading.is_stated && record.fields().any(holds_records) {
        return Err(format!(
            "a quote opened on line {} takes in the lines below it; if it is text, put the field in quotes and write \
             it as `\"\"`",
            record.line
        ));
    }
    Ok(())
}

fn is_sum(record: &Record) -> bool {
    let mut filled = record.fields().filter(|field| !field.text.is_empty());
    let is_label =
        |field: Field| !field.is_quoted && SUM_LABELS.contains(&&*field.text.trim_end_matches(':').to_lowercase());
    filled.next().is_some_and(is_label) && filled.any(|field| field.text.contains(|c: char| c.is_ascii_digit()))
}

fn position(reading: &Reading, column: &str) -> Result<Position, String> {
    let header = &reading.header;
    let (index, named) = (column.parse::<usize>().ok(), reading.positions_of(column));
    if named.is_empty() && is_separated_by_bars(reading) {
        return Err("each line has as many `|`; add a first line `sep=|`, or name the column if there is one".into());
    }
    match (&named[..], index) {
        ([], Some(_)) if has_no_header(reading) => Err(format!(
            "line {} has numbers wherever the records below it do, so it may be data and not a header; add a header, \
             or name the column",
            header.line
        )),
        ([], Some(index)) => Ok(Position { index, is_named: false }),
        ([], None) => Err(no_column(reading, column)),
        (&[place], Some(index)) if place != index && index < header.width() => Err(format!(
            "`{column}` is both the position of the column {:?} and the name of the column at position {place}; \
             rename that column, or use another name or position",
            header.field(index).text
        )),
        (&[index], _) => Ok(Position { index, is_named: true }),
        ([first, second, ..], _) => {
            Err(format!("several columns are named `{column}`; use a position, such as \"{first}\" or \"{second}\""))
        }
    }
}

fn no_column(reading: &Reading, column: &str) -> String {
    let names = listed(reading.header.fields().map(|field| field.text));
    format!("there is no column `{column}`; the header, on line {}, has {names}", reading.header.line)
}

fn has_no_header(reading: &Reading) -> bool {
    let (numeric, Some(first)) = (numeric_columns(&reading.sample), reading.sample.first()) else { return false };
    // Quotes make a number a name, unless the data has them too.
    let is_like_data = |&position: &usize| {
        let field = reading.header.field(position);
        field.is_number() && field.is_quoted == first.field(position).is_quoted
    };
    !numeric.is_empty() && numeric.iter().all(is_like_data)
}

fn is_separated_by_bars(reading: &Reading) -> bool {
    let bars = |record: &Record| record.written.matches('|').count();
    let Reading { header, sample, .. } = reading;
    header.width() == 1
        && !reading.is_stated
        && bars(header) > 0
        && sample.iter().all(|record| bars(record) == bars(header))
}

impl Survey {
    fn note(&mut self, record: &Record, header_width: usize) {
        self.narrowest = Some(self.narrowest.unwrap_or(usize::MAX).min(record.width()));
        self.widest = self.widest.max(record.width());
        if record.width() > header_width {
            self.longer.get_or_insert(record.line);
            self.overflowing = self.overflowing.or(record.is_filled_from(header_width).then_some(record.line));
        }
        self.stray_text = self.stray_text.or(record.has_stray_text.then_some(record.line));
    }

    fn check_column(&self, reading: &Reading, position: Position, count: usize) -> Result<(), String> {
        let width = reading.header.width();
        if let Some(line) = self.stray_text {
            return Err(format!("text follows a closing quote on line {line}; write a quote inside a field as `\"\"`"));
        }
        // Some programs end every record with a separator. In only some records, an empty field may have been pushed out.
        let is_uniform = count > 1 && self.narrowest == Some(self.widest);
        let longer = if is_uniform { self.overflowing } else { self.longer };
        if let Some(line) = longer.filter(|_| position.is_named || width == 1) {
            return Err(format!(
                "line {line} has more fields than the {width} of the header on line {}; quote each field that holds {:?}",
                reading.header.line, reading.separator
            ));
        }
        if position.index >= width.max(self.widest) {
            return Err(no_column(reading, &position.index.to_string()));
        }
        Ok(())
    }
}
