//! The memory that a selection keeps between batches, so that a later one allocates nothing.

use crate::runtime::{ChunkShape, OwnColumn};

/// Words in a cache line, which is also the widest vector.
const LINE: usize = 8;

#[derive(Default)]
pub(in crate::engine) struct Scratch {
    words: Vec<u64>,
    /// A buffer for each column call that gives text.
    texts: Vec<String>,
    /// The table that emitted code reads: an address for each column of its plan.
    #[cfg(feature = "jit")]
    pub addresses: Vec<*mut u64>,
}

/// Columns of one shape. Each has at least a chunk's rows.
pub(in crate::engine) struct ColumnBlock<'a> {
    shape: ChunkShape,
    words: &'a mut [u64],
    pub texts: &'a mut [String],
}

impl Scratch {
    pub fn reserve(&mut self, shape: ChunkShape, texts: usize) {
        self.words.resize(self.words.len().max(shape.start(OwnColumn(shape.columns)) + LINE), 0);
        self.texts.resize(self.texts.len().max(texts), String::new());
    }

    /// Room for this shape has been reserved.
    pub fn block(&mut self, shape: ChunkShape) -> ColumnBlock<'_> {
        let start = self.words.as_ptr().addr().wrapping_neg() / 8 % LINE;
        let words = &mut self.words[start..start + shape.start(OwnColumn(shape.columns))];
        ColumnBlock { shape, words, texts: &mut self.texts }
    }
}

impl ColumnBlock<'_> {
    pub fn column(&self, column: OwnColumn, rows: usize) -> &[u64] {
        &self.words[self.shape.start(column)..][..self.shape.rows][..rows]
    }

    pub fn column_mut(&mut self, column: OwnColumn, rows: usize) -> &mut [u64] {
        &mut self.words[self.shape.start(column)..][..self.shape.rows][..rows]
    }

    /// The address of a column, from which the whole block may be reached.
    pub fn address(&mut self, column: OwnColumn) -> *mut u64 {
        assert!(column.0 <= self.shape.columns);
        self.words.as_mut_ptr().wrapping_add(self.shape.start(column))
    }

    pub fn holds(&self, column: OwnColumn, rows: usize) -> bool {
        column.0 < self.shape.columns && rows <= self.shape.rows
    }
}
