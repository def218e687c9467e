//! The compile log.

use std::fmt;

use super::Position;

/// What an entry of the compile log is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// The program builds, but probably does not mean what it says.
    Warning,
    /// An extern has no default, and so starts as `None`.
    ExternWithoutDefault,
    /// An implicit conversion was inserted.
    Adapter,
    /// A binding was computed at build.
    Folded,
    /// What a tile compiles to.
    Tile,
    /// Native code is not available, so the default engine is the closure tier.
    Fallback,
    /// The program has no `input` statement, and this is one of several names that became coordinates.
    InferredCoordinate,
}

/// One entry of the compile log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// What the entry is about.
    pub kind: EventKind,
    /// What happened and, for a warning, the fix.
    pub message: String,
    /// The place in the source, if there is one.
    pub position: Option<Position>,
}

impl Event {
    pub(crate) fn new(kind: EventKind, message: impl Into<String>, position: Option<Position>) -> Self {
        Self { kind, message: message.into(), position }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.position.iter().try_for_each(|position| write!(f, "{position}: "))?;
        f.write_str(&self.message)
    }
}
