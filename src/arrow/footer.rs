//! The footer of a Parquet file, which lists its row groups.
//!
//! `parquet`'s file writer keeps 2.6 kB for each column of each group until the file ends. Here each group's entry is encoded
//! as the group ends, to about 100 bytes a column, and the entries are put into the footer of a file that has none.

use std::io::Write;

use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};

pub(super) const MAGIC: &[u8] = b"PAR1";

pub(super) struct Footer {
    file: FileMetaData,
    /// What comes before the counts, and what after the entries.
    head: Vec<u8>,
    tail: Vec<u8>,
    entries: Vec<u8>,
    groups: u64,
    rows: u64,
}

/// The footer's length and the magic.
const TRAILER: usize = 8;

fn push_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// The number of rows and the head of the list of groups: the footer's third and fourth fields, in Thrift's compact protocol.
fn counts(rows: u64, groups: u64) -> Vec<u8> {
    const NEXT_FIELD: u8 = 1 << 4;
    const I64: u8 = 6;
    const LIST: u8 = 9;
    const STRUCT: u8 = 12;
    const LONG_LIST: u64 = 15;
    let mut bytes = vec![NEXT_FIELD | I64];
    push_varint(2 * rows, &mut bytes);
    bytes.extend([NEXT_FIELD | LIST, (groups.min(LONG_LIST) as u8) << 4 | STRUCT]);
    if groups >= LONG_LIST {
        push_varint(groups, &mut bytes);
    }
    bytes
}

/// The footer of a file of just these groups, without its trailer.
fn encoded(file: &FileMetaData, groups: Vec<RowGroupMetaData>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file.clone(), groups)).finish()?;
    bytes.truncate(bytes.len() - TRAILER);
    Ok(bytes)
}

impl Footer {
    pub fn new(file: FileMetaData) -> Result<Self> {
        let schema = file.schema_descr_ptr();
        let columns = schema.columns().iter().map(|column| ColumnChunkMetaData::builder(column.clone()).build());
        let columns = columns.collect::<Result<_>>()?;
        let one_row = RowGroupMetaData::builder(schema).set_column_metadata(columns).set_num_rows(1).build()?;
        let (empty, other) = (encoded(&file, Vec::new())?, encoded(&file, vec![one_row])?);
        // The first byte that a row changes is the second of the counts.
        let start = empty.iter().zip(&other).take_while(|(a, b)| a == b).count() - 1;
        let (head, tail) = (empty[..start].to_vec(), empty[start + counts(0, 0).len()..].to_vec());
        Ok(Self { file, head, tail, entries: Vec::new(), groups: 0, rows: 0 })
    }

    pub fn groups(&self) -> u64 {
        self.groups
    }

    pub fn add(&mut self, group: RowGroupMetaData) -> Result<()> {
        let rows = group.num_rows() as u64;
        let alone = encoded(&self.file, vec![group])?;
        let entry = alone.strip_prefix(&self.head[..]).and_then(|rest| rest.strip_prefix(&counts(rows, 1)[..]));
        let entry = entry.and_then(|rest| rest.strip_suffix(&self.tail[..]));
        self.entries.extend(entry.ok_or_else(|| ParquetError::General("the footer has an unknown layout".into()))?);
        (self.groups, self.rows) = (self.groups + 1, self.rows + rows);
        Ok(())
    }

    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let parts = [&self.head, &counts(self.rows, self.groups), &self.entries, &self.tail];
        let length = u32::try_from(parts.iter().map(|part| part.len()).sum::<usize>())?;
        for part in parts {
            out.write_all(part)?;
        }
        out.write_all(&length.to_le_bytes())?;
        Ok(out.write_all(MAGIC)?)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Int64Array, RecordBatch};
    use parquet::arrow::ArrowWriter;
    use parquet::file::properties::{EnabledStatistics, WriterProperties};

    use super::*;

    #[test]
    fn it_is_the_footer_that_the_library_writes() {
        for groups in [1, 14, 15, 200] {
            let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(0..70));
            let batch = RecordBatch::try_from_iter([("n", numbers)]).unwrap();
            let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::Chunk);
            let (properties, mut file) = (properties.set_offset_index_disabled(true).build(), Vec::new());
            let mut writer = ArrowWriter::try_new(&mut file, batch.schema(), Some(properties)).unwrap();
            for _ in 0..groups {
                writer.write(&batch).and_then(|()| writer.flush()).unwrap();
            }
            let written = writer.close().unwrap();

            let (mut footer, mut ours) = (Footer::new(written.file_metadata().clone()).unwrap(), Vec::new());
            for group in written.row_groups() {
                footer.add(group.clone()).unwrap();
            }
            footer.write(&mut ours).unwrap();
            assert!(file.ends_with(&ours), "{groups} groups");
        }
    }
}
