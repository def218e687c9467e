//! Tables that a node builds once, and that both its body and its expansion read.

use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;

use super::bounds::Bounds;
use super::{Float, Id, Int, IntOp, Op, RegClass};
use crate::runtime::Once;
use crate::value::is_plain;

/// Borrowed text is copied in whole blocks, which read up to this many bytes past its end.
pub(crate) const BORROWED_OVERRUN: usize = 64;

/// Wide code loads a short table whole, as two registers of eight words, and any other entry with the one after it.
const PADDING: usize = 16;

/// A shared slice of `u64` or `f64`, of at least one and fewer than 2^28 entries.
#[derive(Clone)]
pub(crate) struct LookupTable<T> {
    padded: Arc<Vec<T>>,
    length: usize,
}

impl<T: Pod> FromIterator<T> for LookupTable<T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        entries.into_iter().collect::<Vec<_>>().into()
    }
}

impl<T: Pod> From<Vec<T>> for LookupTable<T> {
    fn from(mut entries: Vec<T>) -> Self {
        let length = entries.len();
        entries.resize(length.max(PADDING) + 1, T::zeroed());
        Self { padded: Arc::new(entries), length }
    }
}

impl<T> Deref for LookupTable<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.padded[..self.length]
    }
}

impl<T: Send + Sync + 'static> LookupTable<T> {
    /// An index that is not known to lie inside the table is clamped, so no lookup can read outside it.
    fn lookup(&self, index: Int, skip: u32, class: RegClass, bounds: Bounds) -> Id {
        let builder = index.builder;
        assert!((skip as usize) < PADDING);
        let last = self.length.saturating_sub(1 + skip as usize) as u64;
        let index = builder.minimum(index.id, builder.word(last));
        builder.check_at_most(index, builder.word(last));
        let base = builder.address_in(self.padded.clone(), Vec::as_slice);
        builder.push(Op::Lookup { skip, length: self.length as u32 }, class, &[base, index], bounds)
    }
}

impl LookupTable<u64> {
    /// The entry at `index`, or the last one.
    #[inline(never)]
    pub fn at<'b>(&self, index: Int<'b>) -> Int<'b> {
        let greatest = self.iter().copied().max().unwrap_or(0);
        index.sibling(self.lookup(index, 0, RegClass::Int, Bounds::AtMost(greatest)))
    }
}

impl LookupTable<f64> {
    /// The entry at `index`, or the last one.
    #[inline(never)]
    pub fn at<'b>(&self, index: Int<'b>) -> Float<'b> {
        index.builder.as_float(self.lookup(index, 0, RegClass::Float, Bounds::spanning(self.iter().copied())))
    }

    /// The entries at `index` and after it, or the last two.
    pub fn pair_at<'b>(&self, index: Int<'b>) -> (Float<'b>, Float<'b>) {
        let bounds = Bounds::spanning(self.iter().copied());
        [0, 1].map(|skip| index.builder.as_float(self.lookup(index, skip, RegClass::Float, bounds))).into()
    }
}

/// ASCII text, for [`super::Rope::excerpt`].
#[derive(Clone)]
pub(crate) struct Excerpts {
    padded: Arc<String>,
    is_plain: bool,
}

impl Excerpts {
    /// Only ASCII is UTF-8 wherever it is cut.
    pub fn new(mut text: String) -> Self {
        assert!(text.is_ascii());
        let is_plain = is_plain(&text);
        text.extend(std::iter::repeat_n(' ', BORROWED_OVERRUN));
        Self { padded: Arc::new(text), is_plain }
    }

    /// Appends `length` bytes from `start`, which are at most `BLOCK`. It copies a whole block, so it has no branch on them.
    #[inline(always)]
    pub fn push<const BLOCK: usize>(&self, start: u64, length: u64, out: &mut String) {
        const { assert!(BLOCK <= BORROWED_OVERRUN) };
        let end = out.len() + length as usize;
        out.push_str(&self.padded[start as usize..][..BLOCK]);
        out.truncate(end);
    }

    pub(super) fn is_plain(&self) -> bool {
        self.is_plain
    }

    pub(super) fn address<'b>(&self, start: Int<'b>) -> Int<'b> {
        start + start.sibling(start.builder.address_in(self.padded.clone(), String::as_str))
    }
}

impl Deref for Excerpts {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.padded[..self.padded.len() - BORROWED_OVERRUN]
    }
}

/// A shared list of strings, for [`super::Rope::entry`].
#[derive(Clone)]
pub(crate) struct Strings {
    texts: Arc<[Box<str>]>,
    /// All code that copies from the list reads this one table, which so takes its room in the cache once.
    packed: Arc<Once<LookupTable<u64>>>,
}

impl<S: Into<Box<str>>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(strings: I) -> Self {
        Self { texts: strings.into_iter().map(Into::into).collect(), packed: Arc::default() }
    }
}

impl Deref for Strings {
    type Target = [Box<str>];

    #[inline]
    fn deref(&self) -> &[Box<str>] {
        &self.texts
    }
}

impl Strings {
    #[inline(never)]
    pub(super) fn longest(&self) -> usize {
        self.iter().map(|string| string.len()).max().unwrap_or(0)
    }

    /// The bytes that each string has in the packed table. The last of them is its length.
    pub(super) fn stride(&self) -> usize {
        (self.longest() + 1).next_power_of_two().max(8)
    }

    /// The address of a string in the packed table.
    pub(super) fn packed_at<'b>(&self, index: Int<'b>) -> Int<'b> {
        let builder = index.builder;
        let (table, stride) = (self.packed(), self.stride());
        let last = builder.word(self.len().saturating_sub(1) as u64);
        let index = builder.minimum(index.id, last);
        builder.check_at_most(index, last);
        let base = builder.address_in(table.padded.clone(), Vec::as_slice);
        builder.as_int(builder.int_op(IntOp::Add, builder.int_with(IntOp::Mul, index, stride as u64), base))
    }

    pub(super) fn packed(&self) -> &LookupTable<u64> {
        self.packed.get_or_init(|| self.pack(self.stride()))
    }

    fn pack(&self, stride: usize) -> LookupTable<u64> {
        let mut words = vec![0u64; self.len() * stride / 8];
        for (cell, string) in bytemuck::cast_slice_mut::<_, u8>(&mut words).chunks_mut(stride).zip(self.iter()) {
            cell[..string.len()].copy_from_slice(string.as_bytes());
            cell[stride - 1] = string.len() as u8;
        }
        words.into()
    }
}
