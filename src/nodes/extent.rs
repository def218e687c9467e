//! What is known at build of a string's, or a byte string's, length and characters.

use std::sync::Arc;

use super::Body;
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

/// A body's extent, from those of its wires.
pub(crate) struct Measure {
    rule: Box<dyn Fn(&[Extent]) -> Extent + Send + Sync>,
    /// If the body fails only where its result would be longer than some limit, that limit.
    limit: Option<usize>,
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

impl Body {
    /// Declares the extent of its one result, from those of its wires.
    pub(crate) fn measuring(self, rule: impl Fn(&[Extent]) -> Extent + Send + Sync + 'static) -> Self {
        Self { measure: Some(Arc::new(Measure { rule: Box::new(rule), limit: None })), ..self }
    }

    /// The same for a body that fails only where its result would be longer than `limit`.
    pub(crate) fn measuring_within(
        self,
        limit: usize,
        rule: impl Fn(&[Extent]) -> Extent + Send + Sync + 'static,
    ) -> Self {
        Self { measure: Some(Arc::new(Measure { rule: Box::new(rule), limit: Some(limit) })), ..self }
    }

    /// Declares an extent that its wires do not change.
    pub(crate) fn of_extent(mut self, extent: Extent) -> Self {
        self.traits.extent = extent;
        self
    }

    /// Works out its extent, and drops a check of length that this rules out.
    pub(crate) fn measured(mut self, wires: impl Iterator<Item = Extent>) -> Self {
        let Some(measure) = self.measure.take() else { return self };
        let extent = (measure.rule)(&wires.collect::<smallvec::SmallVec<[_; 8]>>());
        let fits = extent.longest.zip(measure.limit).is_some_and(|(longest, limit)| longest <= limit);
        self.of_extent(extent).unfailing_if(fits)
    }
}
