//! Nodes that read a data file, at build.
//!
//! The calls of a program are announced before any is set up. The first set-up on a file then reads it, and answers
//! every call on it in one pass. Only what was asked for is kept.

mod csv;
mod jsonl;
mod nodes;
mod text;
mod texts;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use nodes::add;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::text::filled_lines;
use self::texts::Texts;
use crate::access::real_path;
use crate::diagnostic::{Cost, Limits, Purse};
use crate::value::Value;

/// A message lists at most this many names, and this much of each.
const LISTED_NAMES: usize = 40;
const LISTED_LENGTH: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Line,
    JsonRow,
    JsonCount,
    JsonField,
    CsvRow,
    CsvCount,
    CsvField,
}

const NODES: [(Kind, &str, &str); 7] = [
    (Kind::Line, "file_line_at(index: u64 @counter, #filename: str) -> str", "Line `index % count`."),
    (
        Kind::JsonRow,
        "jsonl_row(ordinal: u64 @counter, #filename: str) -> str",
        "Line `ordinal % count` of those that are not blank, as written.",
    ),
    (Kind::JsonCount, "jsonl_row_count(#filename: str) -> u64", "How many lines are not blank."),
    (
        Kind::JsonField,
        "jsonl_field(ordinal: u64 @counter, #filename: str, #path: str) -> str",
        "The value at a path such as `user.tags.0` in record `ordinal % count`; `\"\"` if there is none.",
    ),
    (
        Kind::CsvRow,
        "csv_row(ordinal: u64 @counter, #filename: str) -> str",
        "Record `ordinal % count` below the header, as written.",
    ),
    (Kind::CsvCount, "csv_row_count(#filename: str) -> u64", "How many records lie below the header."),
    (
        Kind::CsvField,
        "csv_field(ordinal: u64 @counter, #filename: str, #column: str) -> str",
        "The field of record `ordinal % count` in a column, given by its name or as `\"0\"`, `\"1\"` and so on.",
    ),
];

/// What a call asks of its file: its kind, and its column or path.
type Request = (Kind, String);

/// The values of one column or path, or why it has none.
type Column = Result<Texts, String>;

#[derive(Clone)]
enum Answer {
    Count(u64),
    Entries(Arc<Texts>),
}

#[derive(Default)]
struct DataFile {
    waiting: BTreeSet<Request>,
    answers: BTreeMap<Request, Result<Answer, String>>,
}

/// The files of one build, by their real paths.
#[derive(Default)]
pub(crate) struct DataFiles(Mutex<FxHashMap<PathBuf, DataFile>>);

fn request(kind: Kind, constants: &[Value]) -> Request {
    (kind, constants.get(1).and_then(|part| part.as_ref().as_str()).unwrap_or("").into())
}

fn identity(path: &Path) -> PathBuf {
    real_path(path).unwrap_or_else(|| path.into())
}

impl DataFiles {
    /// Says that a call of `node` on a file will be set up.
    pub fn announce(&self, path: &Path, node: &str, constants: &[Value]) {
        if let Some((kind, ..)) = NODES.iter().find(|(_, signature, _)| signature.split('(').next() == Some(node)) {
            self.0.lock().entry(identity(path)).or_default().waiting.insert(request(*kind, constants));
        }
    }

    fn answer_to(&self, path: &Path, request: Request, limits: &Limits, purse: &Purse) -> Result<Answer, String> {
        let mut files = self.0.lock();
        let file = files.entry(identity(path)).or_default();
        if !file.answers.contains_key(&request) {
            file.waiting.insert(request.clone());
            // No file is longer than `text_bytes`, so each is paid for once it is read.
            let text = text::read(path, limits)?;
            let (bytes, lines, requests) = (text.len() as f64, text.lines().count() as f64, file.waiting.len() as f64);
            // Two requests may want the same bytes. Those that the answers do not keep are given back.
            let most = 1.25 * bytes * requests.min(file.overlap()) + 3.0 * lines * requests;
            let work = 30.0 * bytes + 60.0 * lines * (1.0 + requests);
            purse.spend(Cost::new(work, bytes + most)).map_err(|budget| budget.to_string())?;
            let kept = file.bytes();
            file.answer_all(&text, limits);
            purse.release(bytes + most - (file.bytes() - kept));
        }
        file.answers[&request].clone()
    }
}

impl DataFile {
    /// How many of the waiting requests one byte of the file can answer. Paths of JSON may lie inside each other.
    fn overlap(&self) -> f64 {
        let kinds: BTreeSet<_> = self.waiting.iter().map(|(kind, _)| kind).collect();
        let depths =
            self.waiting.iter().filter(|(kind, _)| *kind == Kind::JsonField).map(|(_, path)| path.split('.').count());
        (kinds.len() + depths.max().map_or(0, |deepest| deepest - 1)) as f64
    }

    /// What its answers hold.
    fn bytes(&self) -> f64 {
        let bytes = |answer: &Result<Answer, String>| match answer {
            Ok(Answer::Entries(texts)) => 1.25 * texts.bytes() as f64 + 3.0 * texts.len() as f64,
            _ => 0.0,
        };
        self.answers.values().map(bytes).sum()
    }

    fn answer_all(&mut self, text: &str, limits: &Limits) {
        let requests = std::mem::take(&mut self.waiting);
        let parts = |wanted| requests.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, part)| part.as_str());
        let is_asked = |kind| parts(kind).next().is_some();
        if is_asked(Kind::Line) {
            self.answer(Kind::Line, "", Ok(entries(text.lines().collect())));
        }
        if is_asked(Kind::JsonRow) {
            self.answer(Kind::JsonRow, "", Ok(entries(filled_lines(text).map(|(_, line)| line).collect())));
        }
        if is_asked(Kind::JsonCount) {
            self.answer(Kind::JsonCount, "", Ok(Answer::Count(filled_lines(text).count() as u64)));
        }
        if is_asked(Kind::JsonField) {
            let paths: Vec<_> = parts(Kind::JsonField).collect();
            self.answer_columns(Kind::JsonField, &paths, jsonl::columns(text, &paths, limits.nesting));
        }
        if [Kind::CsvRow, Kind::CsvCount, Kind::CsvField].into_iter().any(is_asked) {
            self.answer_csv(text, &parts(Kind::CsvField).collect::<Vec<_>>(), is_asked(Kind::CsvRow));
        }
    }

    fn answer_csv(&mut self, text: &str, names: &[&str], wants_rows: bool) {
        let (count, rows, columns) = match csv::table(text, names, wants_rows) {
            Ok(table) => (Ok(Answer::Count(table.count as u64)), Ok(entries(table.rows)), Ok(table.columns)),
            Err(fault) => (Err(fault.clone()), Err(fault.clone()), Err(fault)),
        };
        self.answer(Kind::CsvCount, "", count);
        if wants_rows {
            self.answer(Kind::CsvRow, "", rows);
        }
        self.answer_columns(Kind::CsvField, names, columns);
    }

    fn answer_columns(&mut self, kind: Kind, parts: &[&str], columns: Result<Vec<Column>, String>) {
        let columns = columns.unwrap_or_else(|fault| parts.iter().map(|_| Err(fault.clone())).collect());
        for (part, column) in parts.iter().zip(columns) {
            self.answer(kind, part, column.map(entries));
        }
    }

    fn answer(&mut self, kind: Kind, part: &str, answer: Result<Answer, String>) {
        self.answers.insert((kind, part.into()), answer);
    }
}

impl fmt::Debug for DataFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.lock().keys()).finish()
    }
}

fn entries(texts: Texts) -> Answer {
    Answer::Entries(texts.into())
}

/// Names for a message.
fn listed<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let shown = |name: &str| format!("{:?}", &name[..name.floor_char_boundary(LISTED_LENGTH)]);
    let list = names.by_ref().take(LISTED_NAMES).map(shown).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
