//! Unwind tables for `perf record --call-graph dwarf`, which reads none from the process.
//!
//! `perf inject` makes a file of each symbol: its code, then its table, then that table's index. A `perf` that is built with
//! libdw reads both from the file. One that is built with libunwind reads them at the addresses that they would have if the
//! file were mapped whole, where the next symbol's code is. So room is left after all the code, and `perf` is told that a
//! *shared table* lies there. Each symbol's own table is padded until its index falls on an index of the shared one.

use std::ops::Range;

use super::request::SPARE_BYTES;
use super::unwind::{RELATIVE, cover, description_offset};

pub(super) const INDEX_BYTES: usize = 20;

/// Padding grows with the square of the code's length, so a symbol that is further than this from the end gets none.
const MOST_PADDING: usize = 16 << 10;

pub(super) struct SharedTable {
    pub address: usize,
    pub bytes: Vec<u8>,
    /// The address of an index for each remainder by 4, since a symbol's index keeps the remainder of the symbol's start.
    indexes: [usize; 4],
}

/// Appends a table that will lie at the address `at`, and covers this code.
fn put_table(out: &mut Vec<u8>, at: usize, code: &Range<usize>) {
    let start = out.len();
    out.extend_from_slice(&RELATIVE);
    cover(&mut out[start..], at, code);
}

/// Appends an `.eh_frame_hdr` that will lie at the address `at`, for the table at `table_at`, which covers from `code` on.
fn put_index(out: &mut Vec<u8>, at: usize, table_at: usize, code: usize) {
    // The version, then the encodings: a signed offset from the field, a count, and signed offsets from the index.
    out.extend([1, 0x1b, 0x03, 0x3b]);
    let description = table_at + description_offset(&RELATIVE);
    let fields = [table_at.wrapping_sub(at + 4), 1, code.wrapping_sub(at), description.wrapping_sub(at)];
    out.extend(fields.map(|field| (field as u32).to_le_bytes()).as_flattened());
}

impl SharedTable {
    pub fn after(code: Range<usize>) -> Self {
        // libunwind reads aligned words, each from one file.
        let address = code.end.next_multiple_of(8);
        let (mut bytes, mut indexes) = (Vec::with_capacity(SPARE_BYTES), [0; 4]);
        put_table(&mut bytes, address, &code);
        // A symbol's own table may start a little later than this one.
        bytes.extend([0; 8]);
        for _ in 0..indexes.len() {
            let at = address + bytes.len();
            indexes[at % 4] = at;
            put_index(&mut bytes, at, address, code.start);
            bytes.push(0);
        }
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        assert!(address + bytes.len() <= code.end + SPARE_BYTES);
        Self { address, bytes, indexes }
    }

    /// Appends the table and the index of the symbol at these addresses.
    pub fn put_for_symbol(&self, out: &mut Vec<u8>, symbol: Range<usize>) {
        let (start, table_at) = (out.len(), symbol.start + symbol.len().next_multiple_of(8));
        put_table(out, table_at, &symbol);
        let distance = self.indexes[symbol.start % 4] - table_at;
        if distance <= MOST_PADDING {
            out.resize(start + distance, 0);
        }
        put_index(out, table_at + out.len() - start, table_at, symbol.start);
    }
}
