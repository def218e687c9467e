//! A program with a script, and its text.

use std::fmt;
use std::str::FromStr;

use super::HostCall;
use super::notation::{quoted, read_call};
use crate::diagnostic::BuildError;
use crate::ir::{Form, LoadOptions, Module};
use crate::kernel::Compiler;
use crate::options::Options;

/// A program, and a script of calls on it. It prints as lines that parse back:
///
/// ```
/// use dynadat::fuzzing::{Case, HostCall};
///
/// let text = "| y := hash(n)\nat 7\npull y\n";
/// let case: Case = text.parse()?;
/// assert_eq!(case.calls[0], HostCall::At(vec![7]));
/// assert_eq!(case.to_string(), text);
/// # Ok::<(), dynadat::fuzzing::ParseCaseError>(())
/// ```
///
/// A host's own extension values are the exception: they print, and do not parse.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Case {
    /// Source or IR text, in which `$DIR` stands for a workshop's folder.
    pub source: String,
    /// The calls.
    pub calls: Vec<HostCall>,
}

impl Case {
    /// A case of these parts.
    pub fn new(source: impl Into<String>, calls: Vec<HostCall>) -> Self {
        Self { source: source.into(), calls }
    }

    /// Its program as IR.
    ///
    /// # Errors
    /// If that is not well formed.
    pub fn lower(&self, options: &Options) -> Result<Module, BuildError> {
        match Form::of(self.source.as_bytes()) {
            Form::Text => Module::from_text(&self.source, &loading(options))?.adjusted(options),
            _ => Compiler::new(&self.source).options(options.clone()).lower(),
        }
    }
}

pub(super) fn loading(options: &Options) -> LoadOptions {
    LoadOptions { registry: options.registry.clone(), limits: options.limits, compatibility: false }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.source.split_inclusive('\n') {
            match line.strip_suffix('\n').filter(|plain| !plain.contains('\r')) {
                Some("") => writeln!(f, "|")?,
                Some(plain) => writeln!(f, "| {plain}")?,
                None => writeln!(f, "source {}", quoted(line))?,
            }
        }
        for call in &self.calls {
            writeln!(f, "{call}")?;
        }
        Ok(())
    }
}

/// A line that is no part of a [`Case`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseCaseError {
    line: usize,
    start: String,
}

impl fmt::Display for ParseCaseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, start } = self;
        write!(f, "line {line}: expected `|` and a line of the program, or a host call such as `at 7`, found `{start}`")
    }
}

impl std::error::Error for ParseCaseError {}

impl FromStr for Case {
    type Err = ParseCaseError;

    fn from_str(text: &str) -> Result<Self, ParseCaseError> {
        let mut case = Self::new("", Vec::new());
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let unread = || ParseCaseError { line: index + 1, start: line.chars().take(60).collect() };
            if let Some(plain) = line.strip_prefix('|') {
                case.source.extend([plain.strip_prefix(' ').unwrap_or(plain), "\n"]);
            } else if let Some(escaped) = line.strip_prefix("source ") {
                case.source += &serde_json::from_str::<String>(escaped).map_err(|_| unread())?;
            } else if !line.trim().is_empty() && !line.starts_with('#') {
                case.calls.push(read_call(line.trim()).ok_or_else(unread)?);
            }
        }
        Ok(case)
    }
}
