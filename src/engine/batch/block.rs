//! The memory that a selection keeps between batches, so that a later one allocates nothing.

use std::mem::MaybeUninit;

use crate::plan::EvalError;
use crate::runtime::{ChunkShape, OwnColumn};

/// Words in a cache line, which is also the widest vector.
const LINE: usize = 8;

/// A function borrows a block of up to so many words from its caller's stack. A host may hold thousands of small functions,
/// and most never need one.
const MOST_WORDS_ON_STACK: usize = 2304;

/// Room on a stack for a block.
pub(in crate::engine) type StackRoom = [MaybeUninit<u64>; MOST_WORDS_ON_STACK];

#[derive(Default)]
pub(in crate::engine) struct Scratch {
    words: Vec<u64>,
    /// For a function, the most words that a block on the stack has needed, and where the current batch has those.
    on_stack: Option<(usize, *mut u64)>,
    /// A buffer for each column call that gives text.
    texts: Vec<String>,
    /// It is boxed since it is large, and is there once anything is reserved.
    failure: Option<Box<Option<EvalError>>>,
    /// The table that emitted code reads: an address for each column of its plan.
    #[cfg(feature = "jit")]
    pub addresses: Vec<*mut u64>,
}

/// Columns of one shape. Each has at least a chunk's rows.
pub(in crate::engine) struct ColumnBlock<'a> {
    shape: ChunkShape,
    /// Each column is borrowed from this, so that an address stays valid while others are used.
    words: *mut u64,
    pub texts: &'a mut [String],
    pub failure: &'a mut Option<EvalError>,
}

/// With room to start on a line.
#[inline]
fn words_of(shape: ChunkShape) -> usize {
    shape.start(OwnColumn(shape.columns)) + LINE
}

impl Scratch {
    /// One whose small blocks lie on the stack. Each batch calls `borrow` first.
    pub fn borrowing() -> Self {
        Self { on_stack: Some((0, std::ptr::null_mut())), ..Self::default() }
    }

    /// # Safety
    /// The room outlives each use of a block until the next call of this. Every shape has been reserved.
    pub unsafe fn borrow(&mut self, room: &mut StackRoom) {
        if let Some((words, start)) = &mut self.on_stack {
            room[..*words].fill(MaybeUninit::new(0));
            *start = room.as_mut_ptr().cast();
        }
    }

    #[inline]
    pub fn reserve(&mut self, shape: ChunkShape, texts: usize) {
        match (words_of(shape), &mut self.on_stack) {
            (words @ ..=MOST_WORDS_ON_STACK, Some((most, _))) => *most = words.max(*most),
            (words, _) if self.words.len() < words => self.words.resize(words, 0),
            _ => {}
        }
        if self.texts.len() < texts {
            self.texts.resize(texts, String::new());
        }
        self.failure.get_or_insert_default();
    }

    /// Where a stage leaves its error.
    pub fn failure(&mut self) -> &mut Option<EvalError> {
        self.failure.get_or_insert_default()
    }

    /// As `block`, with the table.
    #[cfg(feature = "jit")]
    #[inline]
    pub fn block_and_addresses(&mut self, shape: ChunkShape) -> (ColumnBlock<'_>, &mut [*mut u64]) {
        let words = self.block(shape).words;
        (
            ColumnBlock { shape, words, texts: &mut self.texts, failure: self.failure.get_or_insert_default() },
            &mut self.addresses,
        )
    }

    /// Room for this shape has been reserved.
    #[inline]
    pub fn block(&mut self, shape: ChunkShape) -> ColumnBlock<'_> {
        let (length, words) = match self.on_stack {
            Some(borrowed) if words_of(shape) <= MOST_WORDS_ON_STACK => borrowed,
            _ => (self.words.len(), self.words.as_mut_ptr()),
        };
        assert!(words_of(shape) <= length && !words.is_null());
        let words = words.wrapping_add(words.addr().wrapping_neg() / 8 % LINE);
        ColumnBlock { shape, words, texts: &mut self.texts, failure: self.failure.get_or_insert_default() }
    }
}

impl ColumnBlock<'_> {
    pub fn column(&self, column: OwnColumn, rows: usize) -> &[u64] {
        assert!(self.holds(column, rows));
        // SAFETY: the block borrows the words of all its columns.
        unsafe { std::slice::from_raw_parts(self.address(column), rows) }
    }

    pub fn column_mut(&mut self, column: OwnColumn, rows: usize) -> &mut [u64] {
        assert!(self.holds(column, rows));
        // SAFETY: as for `column`.
        unsafe { std::slice::from_raw_parts_mut(self.address(column), rows) }
    }

    pub fn two_columns(&mut self, columns: [OwnColumn; 2], rows: usize) -> [&mut [u64]; 2] {
        assert!(columns[0] != columns[1] && columns.iter().all(|&column| self.holds(column, rows)));
        // SAFETY: as for `column`, and no two columns overlap.
        columns.map(|column| unsafe { std::slice::from_raw_parts_mut(self.address(column), rows) })
    }

    /// The address of a column, from which the whole block may be reached.
    pub fn address(&self, column: OwnColumn) -> *mut u64 {
        self.words.wrapping_add(self.shape.start(column))
    }

    pub fn holds(&self, column: OwnColumn, rows: usize) -> bool {
        column.0 < self.shape.columns && rows <= self.shape.rows
    }
}
