//! The layout of the columns that a batch's stages pass values in. They lie in one block, so that a loop reaches them all
//! from one register.

/// A column's place in the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OwnColumn(pub usize);

/// A *chunk* is the rows that go through all stages together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChunkShape {
    pub rows: usize,
    pub columns: usize,
}

impl ChunkShape {
    /// No loop takes more rows in a pass.
    pub const FEWEST_ROWS: usize = 64;
    pub const MOST_ROWS: usize = 256;

    /// The longest chunk whose columns stay in the first-level cache. The host's columns are only passed through, and
    /// count for less.
    pub fn new(columns: usize, host_columns: usize) -> Self {
        const WORDS_IN_CACHE: usize = 4096;
        let rows = (WORDS_IN_CACHE / (columns + host_columns / 64).max(1)).clamp(Self::FEWEST_ROWS, Self::MOST_ROWS);
        Self { rows: 1 << rows.ilog2(), columns }
    }

    /// The place of a column's first word. A spare cache line after each keeps one row's words out of one set.
    pub fn start(self, column: OwnColumn) -> usize {
        column.0 * (self.rows + 8)
    }
}
