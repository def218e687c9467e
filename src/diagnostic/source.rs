//! The texts of one build, and faults at places in them.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use super::{Code, Diagnostic, Position};

/// A build stops looking for faults once it has found this many.
pub(crate) const MOST_FAULTS: usize = 20;

/// Each diagnostic copies its line, and a generated program may be all one line.
const LONGEST_QUOTED_LINE: usize = 1 << 16;

/// A byte of one of the texts of a build. The texts lie end to end, so an offset also tells the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Offset(pub u32);

/// A diagnostic whose place is not yet turned into a file, a line and a column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub code: Code,
    pub at: Offset,
    pub message: String,
    pub hint: Option<String>,
}

impl Fault {
    #[cold]
    #[inline(never)]
    pub fn new(code: Code, at: Offset, message: impl Into<String>) -> Self {
        Self { code, at, message: message.into(), hint: None }
    }

    /// A refusal that names the field of `Limits` that was exceeded.
    pub fn limit(at: Offset, what: &str, name: &str, limit: usize) -> Self {
        Self::new(Code::Limit, at, format!("{what}: the limit `{name}` is {limit}")).hint(super::how_to_raise(name))
    }

    #[cold]
    #[inline(never)]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Hints at the candidate that `name` is most likely a misspelling of, if any is near enough.
    pub fn suggest<'c>(self, name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Self {
        self.suggesting(nearest(name, candidates))
    }

    #[inline(never)]
    fn suggesting(self, near: Option<&str>) -> Self {
        match near {
            Some(near) => self.hint(format!("did you mean `{near}`?")),
            None => self,
        }
    }
}

/// The candidate that is fewest edits from `name`, within a third of its length. A tie goes to byte order.
pub(crate) fn nearest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    nearest_of(name, &mut candidates.into_iter())
}

#[cold]
fn nearest_of<'c>(name: &str, candidates: &mut dyn Iterator<Item = &'c str>) -> Option<&'c str> {
    const LONGEST: usize = 64;
    const MOST_COMPARED: usize = 1 << 18;
    let reach = (name.len() / 3).max(1);
    let lower = name.to_ascii_lowercase();
    let comparable =
        |other: &&str| name.len() <= LONGEST && *other != name && other.len().abs_diff(name.len()) <= reach;
    // Each comparison takes the product of the lengths, so among very many names only the first are looked at.
    let scored = candidates.filter(comparable).take(MOST_COMPARED / name.len().pow(2).max(64)).map(|other| {
        let edits = strsim::osa_distance(&lower, &other.to_ascii_lowercase());
        (edits, other)
    });
    scored.filter(|&(edits, _)| edits <= reach && edits < name.len()).min().map(|(_, other)| other)
}

/// Every text that a build has read. The program's own comes first.
#[derive(Default)]
pub(crate) struct Sources<'a> {
    files: Vec<File<'a>>,
}

struct File<'a> {
    name: Arc<str>,
    text: &'a str,
    start: u32,
    index: OnceCell<LineIndex>,
}

/// Makes finding a position logarithmic, however long a line is.
struct LineIndex {
    line_starts: Vec<u32>,
    /// Where the bytes that continue a UTF-8 character are.
    continuations: Vec<u32>,
    /// The line that was found last, from 1. The next is mostly the same.
    last_line: Cell<usize>,
}

impl<'a> Sources<'a> {
    /// Adds a text and gives the offset of its first byte, unless offsets have run out.
    pub fn add(&mut self, name: Arc<str>, text: &'a str) -> Option<Offset> {
        // One spare offset after each text stands for its end.
        let start = self.files.last().map_or(0, |file| file.start + file.text.len() as u32 + 1);
        u32::try_from(start as usize + text.len() + 1).ok()?;
        self.files.push(File { name, text, start, index: OnceCell::new() });
        Some(Offset(start))
    }

    /// Whether the place lies in the program's own text.
    pub fn is_main(&self, at: Offset) -> bool {
        self.files.get(1).is_none_or(|second| at.0 < second.start)
    }

    fn file(&self, at: Offset) -> &File<'a> {
        &self.files[self.files.partition_point(|file| file.start <= at.0) - 1]
    }

    pub fn name(&self, at: Offset) -> &Arc<str> {
        &self.file(at).name
    }

    /// The rest of the file that `at` lies in.
    pub fn text_from(&self, at: Offset) -> &'a str {
        let file = self.file(at);
        file.text.get((at.0 - file.start) as usize..).unwrap_or_default()
    }

    pub fn position(&self, at: Offset) -> Position {
        let file = self.file(at);
        let index = file.index.get_or_init(|| LineIndex::new(file.text));
        let offset = at.0 - file.start;
        let line = index.line_of(offset);
        let characters_before = |end: u32| end - index.continuations.partition_point(|&byte| byte < end) as u32;
        let column = characters_before(offset) - characters_before(index.line_starts[line - 1]) + 1;
        Position { line: line as u32, column }
    }

    pub fn diagnostic(&self, fault: Fault) -> Diagnostic {
        let (file, position) = (self.file(fault.at), self.position(fault.at));
        let line = file.text.lines().nth(position.line as usize - 1).unwrap_or_default();
        Diagnostic {
            file: Some(file.name.clone()),
            source_line: (line.len() <= LONGEST_QUOTED_LINE).then(|| line.into()),
            hint: fault.hint,
            ..Diagnostic::new(fault.code, fault.message).at(position)
        }
    }
}

impl LineIndex {
    fn new(text: &str) -> Self {
        let after_line_ends = text.match_indices('\n').map(|(end, _)| end as u32 + 1);
        let mut continuations = Vec::new();
        if !text.is_ascii() {
            continuations.extend((0..text.len() as u32).filter(|&byte| !text.is_char_boundary(byte as usize)));
        }
        Self {
            line_starts: std::iter::once(0).chain(after_line_ends).collect(),
            continuations,
            last_line: Cell::new(1),
        }
    }

    fn line_of(&self, offset: u32) -> usize {
        let last = self.last_line.get();
        if offset < self.line_starts[last - 1] || self.line_starts.get(last).is_some_and(|&next| offset >= next) {
            self.last_line.set(self.line_starts.partition_point(|&start| start <= offset));
        }
        self.last_line.get()
    }
}
