//! How batches become a Parquet file: which encoding each column gets, and row groups that any thread can make.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterPropertiesPtr};
use parquet::file::writer::{SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::{ColumnPath, SchemaDescPtr};
use rustc_hash::FxHashSet;

use super::batches::Batches;
use super::footer::{Footer, MAGIC};
use super::results::BatchMaker;
use crate::plan::EvalError;

/// So a row group has 262,144 rows, or about 128 MiB before it is encoded.
pub(super) const BATCHES_A_GROUP: usize = 32;

pub(super) struct ParquetFile<W: Write + Send> {
    out: TrackedWrite<W>,
    schema: SchemaDescPtr,
    properties: WriterPropertiesPtr,
    footer: Footer,
}

pub(super) struct GroupEncoder {
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
}

/// Batches in the types that are quickest to encode. The file's own types are the usual ones.
pub(super) fn for_parquet(batches: Batches) -> Result<Batches, EvalError> {
    let mut batches = batches.with_dictionaries()?;
    for wanted in &mut batches.maker.wanted {
        wanted.is_narrow = true;
    }
    batches.maker = BatchMaker::new(batches.maker.wanted);
    Ok(batches)
}

/// A full disk should be known as one.
fn arrow_error(error: ParquetError) -> ArrowError {
    match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(cause) => (*cause).into(),
            Err(cause) => ArrowError::ExternalError(cause),
        },
        other => other.into(),
    }
}

/// Whether some of a column's first values come twice, which makes a dictionary likely to pay for its hashing.
fn repeats(sample: &ArrayRef) -> bool {
    let data = sample.to_data();
    let value = |row: usize| match sample.data_type() {
        DataType::Utf8 => Some(sample.as_string::<i32>().value(row).as_bytes()),
        DataType::Binary => Some(sample.as_binary::<i32>().value(row)),
        other => other.primitive_width().map(|width| &data.buffers()[0][row * width..][..width]),
    };
    let present = Vec::from_iter((0..sample.len()).filter(|&row| sample.is_valid(row)).filter_map(value));
    FxHashSet::from_iter(&present).len() < present.len()
}

fn with_encoding(properties: WriterPropertiesBuilder, name: &str, sample: &ArrayRef) -> WriterPropertiesBuilder {
    let (path, data_type) = (ColumnPath::new(vec![name.into()]), sample.data_type());
    let is_whole = data_type.is_integer() || data_type.is_temporal() || matches!(data_type, DataType::Decimal64(..));
    let properties = properties.set_column_dictionary_enabled(
        path.clone(),
        matches!(data_type, DataType::Dictionary(..)) || !is_whole && repeats(sample),
    );
    // It takes about the bits of a number's range, or of its steps, and hashes nothing.
    if is_whole { properties.set_column_encoding(path, Encoding::DELTA_BINARY_PACKED) } else { properties }
}

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(out: W, batches: &Batches, sample: Option<&RecordBatch>) -> Result<(Self, GroupEncoder), ArrowError> {
        // What is kept for each page would grow with the file.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(8192);
        let schema = batches.schema();
        for (field, sample) in schema.fields().iter().zip(sample.map_or(&[][..], RecordBatch::columns)) {
            properties = with_encoding(properties, field.name(), sample);
        }
        let mut properties = properties.build();
        add_encoded_arrow_schema_to_metadata(&batches.maker.plain_schema(), &mut properties);
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        // A file with no rows has all of ours that does not depend on them.
        let writer = ArrowWriter::try_new_with_options(io::sink(), schema.clone(), options)?;
        let (empty, factory) = writer.into_serialized_writer()?;
        let (properties, described) = (empty.properties().clone(), empty.close()?.file_metadata().clone());
        let mut out = TrackedWrite::new(out);
        out.write_all(MAGIC)?;
        let file = Self { out, schema: described.schema_descr_ptr(), properties, footer: Footer::new(described)? };
        Ok((file, GroupEncoder { factory, schema }))
    }

    pub fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<(), ArrowError> {
        let number = i32::try_from(self.footer.groups()).map_err(ParquetError::from)?;
        let mut group =
            SerializedRowGroupWriter::new(self.schema.clone(), self.properties.clone(), &mut self.out, number, None);
        for chunk in chunks {
            chunk.append_to_row_group(&mut group).map_err(arrow_error)?;
        }
        Ok(self.footer.add(Arc::unwrap_or_clone(group.close()?))?)
    }

    pub fn finish(mut self) -> Result<(), ArrowError> {
        self.footer.write(&mut self.out).map_err(arrow_error)?;
        Ok(self.out.flush()?)
    }
}

impl GroupEncoder {
    pub fn row_group(
        &self,
        batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
    ) -> Result<Vec<ArrowColumnChunk>, ArrowError> {
        // Only encryption needs the group's number.
        let mut writers = self.factory.create_column_writers(0)?;
        for batch in batches {
            // Each of our types has one leaf.
            for ((field, array), writer) in self.schema.fields().iter().zip(batch?.columns()).zip(&mut writers) {
                compute_leaves(field, array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
            }
        }
        writers.into_iter().map(|writer| Ok(writer.close()?)).collect()
    }
}
