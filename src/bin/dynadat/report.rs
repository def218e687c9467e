//! Errors and warnings, as standard error shows them.

use std::io::{self, IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use dynadat::{BuildError, Diagnostic, EvalError, Position};

/// Why a command ended early.
#[derive(Debug)]
pub enum Failure {
    Build(Vec<Diagnostic>),
    Message(String),
    /// `diff` found a difference, and has reported it.
    Difference,
    /// The reader has gone, which is no error.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn of(error: impl ToString) -> Self {
        Self::Message(error.to_string())
    }

    pub fn of_row(error: &EvalError, cycle: Option<u64>) -> Self {
        // A step's message ends in the program's name.
        let place = error.position().map_or_else(String::new, |position| format!(":{position}"));
        let cycle = cycle.map_or_else(String::new, |cycle| format!(", at cycle {cycle}"));
        Self::Message(format!("{error}{place}{cycle}"))
    }

    /// The error of a table says its row itself.
    pub fn of_table_row(error: EvalError) -> Self {
        Self::of_row(&error, None)
    }

    pub fn of_write(error: io::Error, destination: &str) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Message(format!("cannot write to {destination}: {error}")),
        }
    }

    pub fn show(&self, as_json: bool) {
        match self {
            Self::ClosedPipe | Self::Difference => {}
            Self::Message(message) => tell(&format!("error: {message}")),
            Self::Build(diagnostics) if as_json => {
                let list = diagnostics.iter().map(Diagnostic::to_json).collect::<Vec<_>>().join(",");
                tell(&format!(r#"{{"ok":false,"diagnostics":[{list}]}}"#));
            }
            Self::Build(diagnostics) => diagnostics.iter().for_each(show_diagnostic),
        }
    }
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        Self::Build(error.diagnostics().to_vec())
    }
}

impl From<EvalError> for Failure {
    fn from(error: EvalError) -> Self {
        Self::of_row(&error, error.cycle())
    }
}

/// Writes text to standard output.
pub fn print(text: impl AsRef<[u8]>) -> Outcome {
    let mut out = io::stdout().lock();
    out.write_all(text.as_ref()).and_then(|()| out.flush()).map_err(|error| Failure::of_write(error, "standard output"))
}

/// Writes a line to standard error. If even that fails, there is nowhere left to say so.
pub fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn show_diagnostic(diagnostic: &Diagnostic) {
    let Diagnostic { code, message, file, position, offset, source_line, hint, .. } = diagnostic;
    let offset = offset.map_or_else(String::new, |offset| format!("at byte {offset}: "));
    let title = format!("{offset}{message} [{code}]");
    show(Level::ERROR, &title, file.as_deref(), *position, source_line.as_deref(), hint.as_deref());
}

/// `line` is the text of the line at `position`, where the source is at hand.
pub fn show_warning(message: &str, file: &str, position: Option<Position>, line: Option<&str>) {
    show(Level::WARNING, message, Some(file), position, line, None);
}

fn show(
    level: Level,
    title: &str,
    file: Option<&str>,
    position: Option<Position>,
    line: Option<&str>,
    hint: Option<&str>,
) {
    let mut group = Group::with_title(level.primary_title(title));
    match (position, line, file) {
        (Some(position), Some(line), _) => {
            let snippet = Snippet::source(line).line_start(position.line as usize).path(file);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(word_at(line, position.column))));
        }
        (Some(position), None, Some(file)) => {
            let origin = annotate_snippets::Origin::path(file);
            group = group.element(origin.line(position.line as usize).char_column(position.column as usize));
        }
        (None, _, Some(file)) => group = group.element(annotate_snippets::Origin::path(file)),
        _ => {}
    }
    group = group.elements(hint.map(|hint| Level::HELP.message(hint)));
    let has_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tell(&if has_colour { Renderer::styled() } else { Renderer::plain() }.render(&[group]));
}

/// The bytes of the word, or else the one character, at a column.
fn word_at(line: &str, column: u32) -> std::ops::Range<usize> {
    let start = line.char_indices().nth(column.saturating_sub(1) as usize).map_or(line.len(), |(start, _)| start);
    let rest = &line[start..];
    let word = rest.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(rest.len());
    start..start + word.max(rest.chars().next().map_or(0, char::len_utf8))
}
