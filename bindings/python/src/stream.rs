//! Arrow's C streams, in the capsules through which Python's libraries pass them.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader};
use dynadat::arrow::schema::{ArrowError, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors;
use crate::interrupt::Watch;

const STREAM: &CStr = c"arrow_array_stream";
const SCHEMA: &CStr = c"arrow_schema";

/// A reader that C can call: it obeys Ctrl-C, and ends in a message and never in a panic.
struct Guarded<R> {
    batches: R,
    watch: Option<Watch>,
    /// It is repeated, so that a reader that goes on cannot take the rows so far for all of them.
    failure: Option<String>,
}

impl<R: RecordBatchReader> Guarded<R> {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>, String> {
        if self.watch.as_mut().is_some_and(Watch::is_interrupted) {
            return Err("the read was interrupted".into());
        }
        match catch_unwind(AssertUnwindSafe(|| self.batches.next())) {
            // The message becomes a C string.
            Ok(batch) => batch.transpose().map_err(|error| errors::message_of(&error).replace('\0', "\\0")),
            Err(_) => Err("dynadat panicked, which is a bug; standard error has the message".into()),
        }
    }
}

impl<R: RecordBatchReader> Iterator for Guarded<R> {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.failure.clone().map_or_else(|| self.next_batch(), Err);
        self.failure = batch.as_ref().err().cloned();
        batch.map_err(|message| ArrowError::ExternalError(message.into())).transpose()
    }
}

impl<R: RecordBatchReader> RecordBatchReader for Guarded<R> {
    fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }
}

pub fn export(py: Python<'_>, batches: impl RecordBatchReader + Send + 'static) -> PyResult<Bound<'_, PyCapsule>> {
    let guarded = Guarded { batches, watch: Watch::for_this_thread(py)?, failure: None };
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(guarded)), STREAM)
}

pub fn export_schema<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(schema).map_err(errors::of_arrow)?, SCHEMA)
}

pub fn import(capsule: &Bound<'_, PyCapsule>) -> PyResult<RecordBatchStreamReader> {
    let pointer = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: a capsule of this name holds a stream. It is moved out, and leaves a released one for the capsule to drop.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    capsule.py().detach(|| RecordBatchStreamReader::try_new(stream)).map_err(errors::of_arrow)
}
