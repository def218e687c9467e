//! Batches that are large enough to repay their crossing into another library, which takes about 25 µs.

use std::hint::black_box;

use arrow_array::{RecordBatch, RecordBatchReader};
use dynadat::arrow::Batches;
use dynadat::arrow::schema::{ArrowError, SchemaRef};

/// The library gives so many rows only if they are small.
const FULL_ROWS: usize = 8192;
/// More than a batch takes, and less than the 32 MiB above which glibc does not adapt.
const HEAP_TO_KEEP: usize = 16 << 20;

/// Doubles the size of the batches once one is full.
pub struct Doubling(Option<Batches>);

impl Doubling {
    pub fn new(batches: Batches) -> Self {
        // glibc gives back free heap above twice the largest block that it has seen freed. Without this block, it would do so
        // after each batch, and the page faults of the next would cost more than its rows.
        drop(black_box(Vec::<u8>::with_capacity(HEAP_TO_KEEP)));
        Self(Some(batches))
    }
}

impl Iterator for Doubling {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.0.as_mut()?.next()?;
        if batch.as_ref().is_ok_and(|batch| batch.num_rows() == FULL_ROWS) {
            self.0 = self.0.take().map(|batches| batches.with_batch_rows(2 * FULL_ROWS));
        }
        Some(batch)
    }
}

impl RecordBatchReader for Doubling {
    fn schema(&self) -> SchemaRef {
        self.0.as_ref().expect("it is put back at once").schema()
    }
}
