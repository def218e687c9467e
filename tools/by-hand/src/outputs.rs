//! Where rows and batches leave their outputs.

pub const BATCH_ROWS: usize = 1024;

/// More than any text takes, with the whole words that its last append writes.
pub(crate) const TEXT_ROOM: usize = 512;

pub struct Text {
    pub length: usize,
    pub(crate) bytes: [u8; TEXT_ROOM],
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

pub struct Row {
    pub ints: [u64; 4],
    pub floats: [f64; 3],
    pub texts: [Text; 4],
}

impl Default for Row {
    fn default() -> Self {
        Self { ints: [0; 4], floats: [0.0; 3], texts: [const { Text { length: 0, bytes: [0; TEXT_ROOM] } }; 4] }
    }
}

/// Texts end to end, and where each ends.
pub struct TextColumn {
    pub(crate) ends: [usize; BATCH_ROWS],
    /// `TEXT_ROOM` for each row.
    pub(crate) bytes: Box<[u8]>,
}

impl TextColumn {
    pub fn get(&self, row: usize) -> &[u8] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.bytes[start..self.ends[row]]
    }
}

#[repr(C, align(64))]
pub struct Columns {
    pub ints: [[u64; BATCH_ROWS]; 4],
    pub floats: [[f64; BATCH_ROWS]; 3],
    pub texts: [TextColumn; 4],
}

impl Default for Columns {
    fn default() -> Self {
        let text = |_| TextColumn { ends: [0; BATCH_ROWS], bytes: vec![0; BATCH_ROWS * TEXT_ROOM].into() };
        Self { ints: [[0; BATCH_ROWS]; 4], floats: [[0.0; BATCH_ROWS]; 3], texts: std::array::from_fn(text) }
    }
}
