//! Rows as Arrow's record batches, and as Arrow and Parquet files. It uses only what the rest of the crate makes public.
//!
//! | To | Start at |
//! |---|---|
//! | read a table, a selection or a `for` as batches | [`Batches`] |
//! | run a rule over a batch | [`BatchFunction`], or [`input_columns`] with a typed function |
//! | write a file on several threads | [`write_file`] |
//!
//! `docs/arrow.md` has examples, and says which Arrow type each of ours is.

mod activations;
mod arguments;
mod batches;
mod file;
#[cfg(feature = "parquet")]
mod footer;
mod function;
#[cfg(feature = "parquet")]
mod parquet;
mod results;

pub use arguments::input_columns;
pub use batches::Batches;
pub use file::{FileFormat, write_file};
pub use function::BatchFunction;
pub use {arrow_array as array, arrow_schema as schema};

use crate::plan::EvalError;

/// The host can downcast it again.
impl From<EvalError> for arrow_schema::ArrowError {
    fn from(error: EvalError) -> Self {
        Self::ExternalError(Box::new(error))
    }
}
