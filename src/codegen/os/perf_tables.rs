//! Unwind tables for `perf record --call-graph dwarf`, which reads none from the process.
//!
//! `perf inject` makes a file of each symbol: its code, then its table, then that table's index. A `perf` that is built with
//! libdw reads both from the file. One that is built with libunwind reads them at the addresses that they would have if the
//! file were mapped whole, where the next symbol's code is. So room is left after all the code, and `perf` is told that a
//! *shared table* lies there. Each symbol's own table is padded until its index falls on an index of the shared one.

use std::ops::Range;

use super::request::SPARE_BYTES;
use super::unwind::{cover, description_offset, relative_eh_frame};

pub(super) const INDEX_BYTES: usize = 20;

/// Padding grows with the square of the code's length, so a symbol that is further than this from the end gets none.
const MOST_PADDING: usize = 16 << 10;

pub(super) struct SharedTable {
    /// The addresses of the code that it covers, which it follows.
    code: Range<usize>,
    pub bytes: Vec<u8>,
    /// What each symbol's own table is a copy of.
    table: Vec<u8>,
    /// The address of an index for each remainder by 4, since a symbol's index keeps the remainder of the symbol's start.
    indexes: [usize; 4],
}

/// An `.eh_frame_hdr` at the address `at`, for `table` at `table_at`, whose one description starts at `code`.
fn index(at: usize, table: &[u8], table_at: usize, code: usize) -> Vec<u8> {
    // The version, then the encodings: a signed offset from the field, a count, and signed offsets from the index.
    let mut index = vec![1, 0x1b, 0x03, 0x3b];
    let description = table_at + description_offset(table);
    for field in [table_at.wrapping_sub(at + 4), 1, code.wrapping_sub(at), description.wrapping_sub(at)] {
        index.extend((field as u32).to_le_bytes());
    }
    index
}

impl SharedTable {
    pub fn after(code: Range<usize>) -> Self {
        // libunwind reads aligned words, each from one file.
        let code = code.start..code.end.next_multiple_of(8);
        let mut table = relative_eh_frame(&code);
        cover(&mut table, code.end, &code);
        // A symbol's own table may start a little later than this one.
        let (mut bytes, mut indexes) = ([&table[..], &[0; 8]].concat(), [0; 4]);
        for _ in 0..indexes.len() {
            let at = code.end + bytes.len();
            indexes[at % 4] = at;
            bytes.extend(index(at, &table, code.end, code.start));
            bytes.push(0);
        }
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        assert!(bytes.len() + 8 <= SPARE_BYTES);
        Self { code, bytes, table, indexes }
    }

    pub fn address(&self) -> usize {
        self.code.end
    }

    /// The table and the index of the symbol at these addresses.
    pub fn of_symbol(&self, symbol: Range<usize>) -> Vec<u8> {
        let table_at = symbol.start + symbol.len().next_multiple_of(8);
        let mut bytes = self.table.clone();
        cover(&mut bytes, table_at, &symbol);
        let distance = self.indexes[symbol.start % 4] - table_at;
        if distance <= MOST_PADDING {
            bytes.resize(distance, 0);
        }
        bytes.extend(index(table_at + bytes.len(), &bytes, table_at, symbol.start));
        bytes
    }
}
