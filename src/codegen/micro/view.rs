//! Reads the bytes of a text where they lie, which may be in a host's own string.
//!
//! No byte outside a view is ever read, and the address of an empty one may dangle. So a length that is no whole number
//! of words is covered by reads that overlap, and a view that is too short is swapped for zeros, or branched around.
//! Checked mode tests each read.

use std::sync::Arc;

use super::bounds::Bounds;
use super::builder::Builder;
use super::function::{Instruction, RegClass};
use super::handle::Int;
use super::op::{IntOp, Op};
use super::rope::{Piece, Rope};

/// What [`View::part_or_zeros`] can stand in for.
pub(super) const MOST_ZEROS: usize = 32;

/// Bytes that stay readable, and unchanged, for the rest of a row.
#[derive(Clone, Copy)]
pub(crate) struct View<'b> {
    start: Int<'b>,
    length: Int<'b>,
    /// What is known at build of the length.
    longest: Option<usize>,
}

/// # Safety
/// The two words are those of a view.
unsafe fn viewed<'a>(start: usize, length: usize) -> &'a [u8] {
    match length {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), length) },
    }
}

impl Builder {
    /// A view of a copy of `text`, which the code keeps.
    pub fn view_of(&self, text: &str) -> View<'_> {
        let start = self.as_int(self.address_in(Arc::new(text.to_owned()), String::as_str));
        View { start, length: start.constant(text.len() as u64), longest: Some(text.len()) }
    }
}

impl<'b> View<'b> {
    /// # Safety
    /// On any operands, `length` bytes from `start` are as [`View`] says, and are no more than `longest`.
    pub unsafe fn new(start: Int<'b>, length: Int<'b>, longest: Option<usize>) -> Self {
        Self { start, length, longest }
    }

    pub fn length(self) -> Int<'b> {
        self.length
    }

    /// 1 where it has at least `count` bytes.
    pub fn has(self, count: usize) -> Int<'b> {
        match self.longest {
            Some(longest) if longest < count => self.length.constant(0),
            _ => self.length.ge(count as u64),
        }
    }

    /// This unless `condition` is 0, and then `other`.
    pub fn or_else(self, condition: Int<'b>, other: Self) -> Self {
        Self {
            start: condition.select(self.start, other.start),
            length: condition.select(self.length, other.length),
            longest: self.longest.zip(other.longest).map(|(a, b)| a.max(b)),
        }
    }

    /// Up to `count` bytes after the first `skipped`, as far as there are any.
    pub fn part(self, skipped: Int<'b>, count: Int<'b>) -> Self {
        let skipped = skipped.min(self.length);
        // SAFETY: both are held to what there is.
        unsafe { self.part_unchecked(skipped, count.min(self.length - skipped)) }
    }

    /// # Safety
    /// Wherever the result is read, `skipped + count` is at most the length.
    pub unsafe fn part_unchecked(self, skipped: Int<'b>, count: Int<'b>) -> Self {
        Self { start: self.start + skipped, length: count, ..self }
    }

    /// `count` bytes from `at` on unless `condition` is 0, and otherwise as many zeros. It takes no branch.
    ///
    /// # Safety
    /// Where the condition holds, the view has those bytes.
    pub(super) unsafe fn part_or_zeros(self, condition: Int<'b>, at: Int<'b>, count: usize) -> Self {
        static ZEROS: [u8; MOST_ZEROS] = [0; _];
        assert!(count <= MOST_ZEROS);
        let zeros = self.start.sibling(self.start.builder.address_of_static(&ZEROS));
        Self {
            start: condition.select(self.start + at, zeros),
            length: at.constant(count as u64),
            longest: Some(count),
        }
    }

    /// Itself if it has at least `count` bytes, and otherwise as many zeros.
    pub(super) fn at_least(self, count: usize) -> Self {
        // SAFETY: the condition says so.
        let first = unsafe { self.part_or_zeros(self.has(count), self.length.constant(0), count) };
        Self { start: first.start, length: self.has(count).select(self.length, count as u64), longest: None }
    }

    /// The little-endian number in 1, 2, 4 or 8 `bytes` from `at` on.
    ///
    /// # Safety
    /// The view has those bytes wherever this runs.
    pub unsafe fn read(self, at: Int<'b>, bytes: u8) -> Int<'b> {
        let builder = at.builder;
        if builder.dialect.checked {
            builder.check_at_most(at.id, self.length.id);
            builder.check_at_most((at + u64::from(bytes)).id, self.length.id);
        }
        let short = |id| builder.constant(id).and_then(|word| i8::try_from(word as i64).ok());
        let (index, offset) = match (short(at.id), builder.instruction(at.id)) {
            (Some(offset), _) => (builder.word(0), offset),
            (_, Instruction { op: Op::Int(IntOp::Add), operands: [index, addend, ..], .. }) => {
                short(addend).map_or((at.id, 0), |offset| (index, offset))
            }
            _ => (at.id, 0),
        };
        let bounds = Bounds::AtMost(u64::MAX >> (64 - 8 * bytes));
        at.sibling(builder.push(Op::Read { bytes, offset }, RegClass::Int, &[self.start.id, index], bounds))
    }

    /// What `routine` gives of the bytes and a word. It runs in Rust, where nothing catches a panic.
    pub fn call<F>(self, name: &'static str, word: Int<'b>, routine: F) -> Int<'b>
    where
        F: Fn(&[u8], u64) -> u64 + Send + Sync + 'static,
    {
        unsafe extern "C" fn entry<F: Fn(&[u8], u64) -> u64>(start: usize, length: usize, word: u64, run: &F) -> u64 {
            // SAFETY: the code passes a view.
            run(unsafe { viewed(start, length) }, word)
        }
        let routine = word.sibling(word.builder.address_in(Arc::new(routine), |routine| routine));
        self.call_entry(entry::<F> as *const (), name, [word, routine])
    }

    /// 1 where `relation`, which captures nothing, holds of the bytes of this and of `other`. It runs in Rust.
    pub(super) fn call_with<F: Fn(&[u8], &[u8]) -> bool + Copy>(
        self,
        name: &'static str,
        other: Self,
        _: F,
    ) -> Int<'b> {
        unsafe extern "C" fn entry<F: Fn(&[u8], &[u8]) -> bool>(a: usize, in_a: usize, b: usize, in_b: usize) -> u64 {
            const { assert!(size_of::<F>() == 0) };
            // SAFETY: the code passes two views. The caller had an `F`, which is `Copy` and has no bytes.
            unsafe { (*std::ptr::dangling::<F>())(viewed(a, in_a), viewed(b, in_b)).into() }
        }
        let holds = self.call_entry(entry::<F> as *const (), name, [other.start, other.length]);
        holds.sibling(holds.builder.limit(holds.id, 1))
    }

    fn call_entry(self, entry: *const (), name: &'static str, [third, fourth]: [Int; 2]) -> Int<'b> {
        let (builder, operands) = (self.start.builder, [self.start.id, self.length.id, third.id, fourth.id]);
        builder.as_int(builder.call(Op::CallWords(builder.address_word(entry)), RegClass::Int, &operands, name))
    }

    /// The bytes as a text of at most `longest`, which is `plain` if it holds nothing that CSV or JSON escapes.
    ///
    /// # Safety
    /// On any operands they are UTF-8, and both of those hold.
    pub unsafe fn text(self, longest: Option<usize>, plain: bool) -> Rope {
        Piece::Borrowed { address: self.start.id, length: self.length.id, longest, plain, is_padded: false }.into()
    }
}
