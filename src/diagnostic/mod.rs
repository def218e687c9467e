//! Places, error classes and codes, limits and budgets, and the compile log.

mod budget;
mod code;
mod limits;
mod log;
mod source;

use std::fmt;
use std::sync::Arc;

pub use budget::Cost;
pub(crate) use budget::{Budget, Purse, tallied, tally, untallied};
pub use code::{Class, Code};
pub use limits::Limits;
pub(crate) use limits::how_to_raise;
pub use log::{Event, EventKind};
pub(crate) use source::{Fault, MOST_FAULTS, Offset, Sources, nearest};

/// A place in a text, counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// One reason why a program was refused.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The stable code of this kind of fault.
    pub code: Code,
    /// The cause: what was expected, and what was found.
    pub message: String,
    /// The file or context label.
    pub file: Option<Arc<str>>,
    /// The place in source or IR text.
    pub position: Option<Position>,
    /// The place in bytecode.
    pub offset: Option<u64>,
    /// The text of the line at `position`.
    pub source_line: Option<String>,
    /// A likely fix.
    pub hint: Option<String>,
}

/// Why something that is compiled out is refused.
#[cold]
pub(crate) fn lacking(what: &str, feature: &str) -> String {
    format!("{what} needs the `{feature}` feature, which this build lacks")
}

impl Diagnostic {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), file: None, position: None, offset: None, source_line: None, hint: None }
    }

    pub(crate) fn at(self, position: impl Into<Option<Position>>) -> Self {
        Self { position: position.into(), ..self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{file}:")?;
        }
        match (self.position, self.offset) {
            (Some(position), _) => write!(f, "{position}: ")?,
            (None, Some(offset)) => write!(f, "byte {offset}: ")?,
            (None, None) if self.file.is_some() => f.write_str(" ")?,
            (None, None) => {}
        }
        write!(f, "[{}] {}", self.code, self.message)?;
        if let Some(line) = &self.source_line {
            write_excerpt(f, line, self.position.map(|position| position.column))?;
        }
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

/// Writes the line, or of a long one the part around the column, and a caret under the column.
fn write_excerpt(f: &mut fmt::Formatter<'_>, line: &str, column: Option<u32>) -> fmt::Result {
    const WIDTH: usize = 160;
    let before = column.map_or(0, |column| column.saturating_sub(1) as usize);
    let skipped = if before < WIDTH { 0 } else { before - WIDTH / 2 };
    let shown = line.chars().skip(skipped).take(WIDTH).map(|c| if c.is_control() { ' ' } else { c });
    let lead = if skipped > 0 { "..." } else { "" };
    let trail = if line.chars().nth(skipped + WIDTH).is_some() { "..." } else { "" };
    write!(f, "\n  | {lead}{}{trail}", shown.collect::<String>())?;
    column.iter().try_for_each(|_| write!(f, "\n  | {:>1$}", "^", lead.len() + before - skipped + 1))
}

/// Why a program could not be built, loaded or stored: one diagnostic or more.
///
/// ```
/// let error = dynadat::compile("key := hsah(cycle)").err().unwrap();
/// let diagnostic = &error.diagnostics()[0];
/// assert_eq!((diagnostic.code.as_str(), diagnostic.position.unwrap().column), ("V202", 8));
/// assert_eq!(diagnostic.hint.as_deref(), Some("did you mean `hash`?"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct BuildError {
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl BuildError {
    /// Every fault found, in the order of their places.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Fills in the file, and the source line where `source` is at hand, of diagnostics that name no file yet.
    pub(crate) fn located(mut self, file: &Arc<str>, source: Option<&str>) -> Self {
        for diagnostic in self.diagnostics.iter_mut().filter(|diagnostic| diagnostic.file.is_none()) {
            diagnostic.file = Some(file.clone());
            let line = source.zip(diagnostic.position).and_then(|(text, at)| text.lines().nth(at.line as usize - 1));
            diagnostic.source_line = line.map(Into::into);
        }
        self
    }
}

impl From<Diagnostic> for BuildError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl std::error::Error for BuildError {}
