//! Finds the separator and the header.
//!
//! A *reading* is a separator, and a line to take as the header: the first, the first below any `#` lines, or the first
//! below a title. The first records are parsed under each. The names that the program asks for choose among the readings,
//! and then the records do. If more than one is left the file is refused, since a guess could be wrong in silence.

use super::records::{Field, Place, Record, Records};

const SEPARATORS: [char; 3] = [',', ';', '\t'];

/// Records that a reading is judged by: this many, or fewer that hold this much text.
const SAMPLE_RECORDS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;

const MOST_TITLE_LINES: usize = 20;

pub(super) struct Reading<'a> {
    pub separator: char,
    /// Whether a `sep=` line names it.
    pub is_stated: bool,
    pub header: Record<'a>,
    /// The first records below the header.
    pub sample: Vec<Record<'a>>,
    pub body: Place<'a>,
    has_open_quote: bool,
    is_below_title: bool,
}

impl<'a> Reading<'a> {
    /// The one reading of a text in which a program looks for these columns. There is none if the text has no record.
    pub fn of(text: &'a str, columns: &[&str]) -> Result<Option<Self>, String> {
        let mut readings = all_readings(text)?;
        let most_found = readings.iter().map(|reading| reading.names_found(columns)).max().unwrap_or(0);
        readings.retain(|reading| reading.names_found(columns) == most_found);
        if most_found > 0 {
            // A title or a comment can hold a column's name too.
            let lowest = readings.iter().map(|reading| reading.header.line).max();
            readings.retain(|reading| Some(reading.header.line) == lowest);
        }
        prefer(&mut readings, |reading, _| reading.splits_its_records());
        prefer(&mut readings, |reading, all| !all.iter().any(|other| other.has_better_separator_than(reading)));
        prefer(&mut readings, |reading, _| !reading.takes_a_comment_for_its_header());
        prefer(&mut readings, |reading, _| reading.has_names_above_numbers());
        prefer(&mut readings, |reading, _| reading.has_a_marked_header());
        match &readings[..] {
            [] | [_] => Ok(readings.pop()),
            [one, other, ..] if one.header.line == other.header.line => Err(format!(
                "its fields could be separated by {:?} or by {:?}; add a first line such as `sep={}`",
                one.separator, other.separator, one.separator
            )),
            [one, other, ..] => Err(format!(
                "its header could be line {} or line {}; name a column, or delete any lines above the header. If it \
                 has one column, quote each field that holds {:?}",
                one.header.line, other.header.line, other.separator
            )),
        }
    }

    /// The reading whose header is the first record from `start` on, or with `skips_title` the first below a title.
    fn at(start: Place<'a>, separator: char, skips_title: bool) -> Result<Option<Self>, String> {
        let (mut records, mut header, mut titles) = (Records::new(start, separator), Record::default(), 0);
        loop {
            if !records.read(&mut header)? || titles > MOST_TITLE_LINES {
                return Ok(None);
            }
            if !skips_title || header.is_filled_from(1) {
                break;
            }
            titles += 1;
        }
        if skips_title && titles == 0 {
            return Ok(None);
        }
        let (body, mut sample, mut has_open_quote) = (records.next, Vec::new(), false);
        while sample.len() < SAMPLE_RECORDS && body.rest.len() - records.next.rest.len() < SAMPLE_BYTES {
            let mut record = Record::default();
            let outcome = records.read(&mut record);
            has_open_quote = outcome.is_err();
            if outcome != Ok(true) {
                break;
            }
            sample.push(record);
        }
        Ok(Some(Self {
            separator,
            is_stated: false,
            header,
            sample,
            body,
            has_open_quote,
            is_below_title: skips_title,
        }))
    }

    /// The positions of the header's fields that are `name`: exactly, or else in any letter case and padding.
    pub fn positions_of(&self, name: &str) -> Vec<usize> {
        let positions = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
            self.header.fields().enumerate().filter(|(_, field)| is_it(field.text)).map(|(at, _)| at).collect()
        };
        let (exact, folded) = (positions(&|text| text == name), name.trim().to_lowercase());
        if exact.is_empty() { positions(&|text| text.trim().to_lowercase() == folded) } else { exact }
    }

    fn names_found(&self, columns: &[&str]) -> usize {
        let is_position = |column: &str| column.parse().is_ok_and(|position: usize| position < self.header.width());
        columns.iter().filter(|column| !is_position(column) && !self.positions_of(column).is_empty()).count()
    }

    /// Whether no record has more fields than the header, or a bad quote.
    fn fits(&self) -> bool {
        let fits = |record: &Record| !record.has_stray_text && !record.is_filled_from(self.header.width());
        !self.has_open_quote && fits(&self.header) && self.sample.iter().all(fits)
    }

    fn fits_exactly(&self) -> bool {
        self.fits() && self.sample.iter().all(|record| record.width() == self.header.width())
    }

    /// Whether the separator does in the records what it does in the header. Below a title it must do so in most.
    fn splits_its_records(&self) -> bool {
        let split = self.sample.iter().filter(|record| record.width() > 1);
        match self.is_below_title {
            true => 2 * split.filter(|record| !record.is_filled_from(self.header.width())).count() > self.sample.len(),
            false => self.header.width() == 1 || self.sample.is_empty() || split.count() > 0,
        }
    }

    fn has_better_separator_than(&self, other: &Self) -> bool {
        let is_neater = self.fits_exactly() && !other.fits_exactly() && self.header.width() >= other.header.width();
        self.header.line == other.header.line && (is_neater || self.fits() && !other.fits())
    }

    /// A header may start with `#` too, as in `#,name`.
    fn takes_a_comment_for_its_header(&self) -> bool {
        let could_be_names = if self.header.written.starts_with("# ") { self.fits_exactly() } else { self.fits() };
        self.header.written.starts_with('#') && !(could_be_names && self.header.width() > 1)
    }

    /// As in `#id,name`, where a comment would have a space.
    fn has_a_marked_header(&self) -> bool {
        self.header.written.starts_with('#') && !self.header.written.starts_with("# ")
    }

    fn has_names_above_numbers(&self) -> bool {
        let is_named = |position| !self.header.field(position).text.is_empty();
        !self.header.fields().any(Field::is_number) && numeric_columns(&self.sample).into_iter().any(is_named)
    }
}

/// The columns in which each of `records` has a number.
pub(super) fn numeric_columns(records: &[Record]) -> Vec<usize> {
    let is_numeric = |&position: &usize| records.iter().all(|record| record.field(position).is_number());
    (0..records.first().map_or(0, Record::width)).filter(is_numeric).collect()
}

/// Keeps the readings that pass a test, unless none does.
fn prefer<'a>(readings: &mut Vec<Reading<'a>>, test: impl Fn(&Reading<'a>, &[Reading<'a>]) -> bool) {
    if readings.len() < 2 {
        return;
    }
    let verdicts: Vec<_> = readings.iter().map(|reading| test(reading, readings)).collect();
    if verdicts.contains(&true) {
        let mut verdicts = verdicts.into_iter();
        readings.retain(|_| verdicts.next() == Some(true));
    }
}

/// The first line from `start` on that is not to be skipped.
fn below<'a>(start: Place<'a>, is_skipped: impl Fn(&str) -> bool) -> Place<'a> {
    let mut place = start;
    for line in start.rest.split_inclusive('\n').take_while(|line| line.trim().is_empty() || is_skipped(line)) {
        place = Place { rest: &place.rest[line.len()..], line: place.line + 1 };
    }
    place
}

fn stated_separator(line: &str) -> Option<char> {
    line.trim_end_matches(['\r', '\n']).strip_prefix("sep=")?.parse().ok().filter(|&separator| separator != '"')
}

/// In the order of their headers.
fn all_readings(text: &str) -> Result<Vec<Reading<'_>>, String> {
    let mut top = below(Place { rest: text, line: 1 }, |_| false);
    let past_comments = |top| below(top, |line| line.starts_with('#'));
    let stated = past_comments(top).rest.lines().next().and_then(stated_separator);
    if stated.is_some() {
        top = below(past_comments(top), |line| stated_separator(line).is_some());
    }
    let mut starts = vec![(top, false), (past_comments(top), false), (past_comments(top), true)];
    starts.dedup_by_key(|(start, skips_title)| (start.line, *skips_title));
    let separators = stated.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let (mut readings, mut first_fault) = (Vec::new(), None);
    for (start, skips_title) in starts {
        let mut here = Vec::new();
        for &separator in separators.iter().filter(|&&sign| sign == separators[0] || text.contains(sign)) {
            match Reading::at(start, separator, skips_title) {
                Ok(reading) => here.extend(reading.map(|reading| Reading { is_stated: stated.is_some(), ..reading })),
                Err(fault) => _ = first_fault.get_or_insert(fault),
            }
        }
        // A file has one column only if no separator splits its header, and it is then read under the first.
        let is_split = here.iter().any(|reading| reading.header.width() > 1);
        here.retain(|reading| if is_split { reading.header.width() > 1 } else { reading.separator == separators[0] });
        readings.extend(here);
    }
    readings.sort_by_key(|reading| reading.header.line);
    match first_fault {
        Some(fault) if readings.is_empty() => Err(fault),
        _ => Ok(readings),
    }
}
