//! What is known at build of a string's, or a byte string's, length and characters.

use super::callback::callback;
use crate::value::is_plain;

/// Native code copies a short text in whole blocks, and a plain one with no search for what to escape. So an extent
/// must hold of all that a body can write, even from numbers that no row needs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    /// The most bytes.
    pub longest: Option<usize>,
    /// Whether it holds nothing that CSV or JSON escapes.
    pub plain: bool,
}

callback!(pub(super) trait ExtentRule(wires: &[Extent]) -> Extent);

/// A body's extent, from those of its wires.
pub(crate) struct Measure {
    pub(super) rule: Box<dyn ExtentRule>,
    /// If the body fails only where its result would be longer than some limit, that limit.
    pub(super) limit: Option<usize>,
}

impl Extent {
    pub fn at_most(longest: usize) -> Self {
        Self { longest: Some(longest), plain: false }
    }

    pub fn plain(longest: usize) -> Self {
        Self { longest: Some(longest), plain: true }
    }

    pub fn of(text: &str) -> Self {
        Self { longest: Some(text.len()), plain: is_plain(text) }
    }

    /// That of any one of `texts`.
    pub fn among<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        texts.into_iter().map(Self::of).fold(Self::plain(0), Self::or)
    }

    /// That of either.
    pub fn or(self, other: Self) -> Self {
        Self { longest: self.longest.zip(other.longest).map(|(a, b)| a.max(b)), plain: self.plain && other.plain }
    }

    /// That of the two joined.
    pub fn then(self, other: Self) -> Self {
        let longest = self.longest.zip(other.longest).and_then(|(a, b)| a.checked_add(b));
        Self { longest, plain: self.plain && other.plain }
    }

    /// With up to `factor` bytes for each.
    pub fn times(self, factor: usize) -> Self {
        Self { longest: self.longest.and_then(|longest| longest.checked_mul(factor)), ..self }
    }
}

/// Strings up to this long are not counted against the limit on text, so that native code, which knows only a
/// bound on a short string's length, fails exactly when the other engines do.
pub(crate) const UNCOUNTED_LENGTH: usize = 4096;
