//! A body's *column form*: the same meaning for all the rows of a chunk in one call, in a loop that rustc can vectorize.
//!
//! A closure from numbers to a number gets one for nothing. A node writes its own where working across rows changes the
//! algorithm, as when each row is a long serial chain.

use std::sync::Arc;

use crate::runtime::Slot;

/// The bits of a *gap*, which says why a row of a column has no value.
pub(crate) const NONE: u64 = 1;
pub(crate) const FAILED: u64 = 2;

/// One wire over a chunk.
#[derive(Clone, Copy, Default)]
pub(crate) struct WireColumn<'a> {
    pub words: &'a [u64],
    pub gaps: &'a [u64],
}

impl WireColumn<'_> {
    /// # Safety
    /// It has at least so many words and gaps.
    #[inline(always)]
    pub(super) unsafe fn first_rows(&self, rows: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self { words: self.words.get_unchecked(..rows), gaps: self.gaps.get_unchecked(..rows) } }
    }
}

/// Fills a result's words, from any words of the wires' types. It cannot fail.
pub(crate) type WordColumns = dyn Fn(&[WireColumn], &mut [u64]) + Send + Sync;

/// Appends each row's text to an empty buffer, and records where it ends. It may decline, and the rows then run by
/// themselves.
pub(crate) type TextColumns = dyn Fn(&[WireColumn], &mut String, &mut [u64]) -> Result<(), Declined> + Send + Sync;

/// Fills a result's words and its gaps, with the scratch slot of its step. It heeds the gaps of its wires.
pub(crate) type StatefulColumns = dyn Fn(&mut Slot, &[WireColumn], &mut [u64], &mut [u64]) + Send + Sync;

pub(crate) struct Declined;

#[derive(Clone)]
pub(crate) enum ColumnForm {
    Words(Arc<WordColumns>),
    Text(Arc<TextColumns>),
    Stateful(Arc<StatefulColumns>),
}
