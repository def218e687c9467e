//! The memory that a selection keeps between batches, so that a later one allocates nothing.

use crate::plan::EvalError;
use crate::runtime::{ChunkShape, OwnColumn};

/// Words in a cache line, which is also the widest vector.
const LINE: usize = 8;

#[derive(Default)]
pub(in crate::engine) struct Scratch {
    words: Vec<u64>,
    /// A buffer for each column call that gives text.
    texts: Vec<String>,
    pub failure: Option<EvalError>,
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

impl Scratch {
    pub fn reserve(&mut self, shape: ChunkShape, texts: usize) {
        let words = shape.start(OwnColumn(shape.columns)) + LINE;
        if self.words.len() < words || self.texts.len() < texts {
            self.words.resize(self.words.len().max(words), 0);
            self.texts.resize(self.texts.len().max(texts), String::new());
        }
    }

    /// Room for this shape has been reserved.
    pub fn block(&mut self, shape: ChunkShape) -> ColumnBlock<'_> {
        let start = self.words.as_ptr().addr().wrapping_neg() / 8 % LINE;
        assert!(start + shape.start(OwnColumn(shape.columns)) <= self.words.len());
        ColumnBlock {
            shape,
            words: self.words.as_mut_ptr().wrapping_add(start),
            texts: &mut self.texts,
            failure: &mut self.failure,
        }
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
