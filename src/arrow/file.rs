//! Writes batches as one file, on several threads.
//!
//! The rows are cut into *parts* of one length, which the first rows decide. The threads take the parts in turn, and each
//! holds at most two. So the rows take flat memory, and the bytes do not depend on the number of threads.

use std::io::Write;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::writer::FileWriter;
use arrow_schema::ArrowError;

use super::batches::{Batches, FIRST_ROWS, rows_like};
use crate::plan::EvalError;

const MOST_THREADS: usize = 256;

/// What [`write_file`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileFormat {
    /// Arrow's IPC file, which is also Feather 2. It is not compressed, so a reader can map it.
    Arrow,
    /// Parquet, with Snappy.
    #[cfg(feature = "parquet")]
    Parquet,
}

/// Writes all rows of what `open` gives, and says how many there were.
///
/// Each thread calls `open` once, and each call must give the same rows. `progress` is told of the rows as they are written.
///
/// # Errors
/// The first row that fails, or what `out` says. The file then lacks its footer, so no reader takes it for whole.
pub fn write_file(
    format: FileFormat,
    open: impl Fn() -> Result<Batches, EvalError> + Sync,
    threads: usize,
    out: impl Write + Send,
    mut progress: impl FnMut(u64),
) -> Result<u64, ArrowError> {
    match format {
        FileFormat::Arrow => {
            let cut = Cut::new(&open, threads, 1)?;
            let mut file = FileWriter::try_new(out, &cut.first.schema())?;
            let rows = cut.run(
                |batches| batches.collect::<Result<Vec<_>, _>>(),
                |batches| batches.iter().try_for_each(|batch| file.write(batch)),
                &mut progress,
            )?;
            file.finish().map(|()| rows)
        }
        #[cfg(feature = "parquet")]
        FileFormat::Parquet => {
            use super::parquet::{BATCHES_A_GROUP, ParquetFile, for_parquet};
            let open = || for_parquet(open()?);
            let cut = Cut::new(&open, threads, BATCHES_A_GROUP)?;
            let (mut file, encoder) = ParquetFile::new(out, &cut.first, cut.sample.as_ref())?;
            let rows = cut.run(|batches| encoder.row_group(batches), |group| file.append(group), &mut progress)?;
            file.finish().map(|()| rows)
        }
    }
}

/// How the rows are cut.
struct Cut<'a> {
    open: &'a (dyn Fn() -> Result<Batches, EvalError> + Sync),
    /// What the first thread reads, of which `sample` has been read.
    first: Batches,
    sample: Option<RecordBatch>,
    turns: Turns,
}

#[derive(Clone, Copy)]
struct Turns {
    threads: usize,
    batch_rows: usize,
    part_rows: usize,
}

/// A part's rows, and what was made of them.
type Encoded<P> = Result<(usize, P), ArrowError>;

type PartBatches<'b> = &'b mut dyn Iterator<Item = Result<RecordBatch, ArrowError>>;

impl<'a> Cut<'a> {
    fn new(
        open: &'a (dyn Fn() -> Result<Batches, EvalError> + Sync),
        threads: usize,
        batches_a_part: usize,
    ) -> Result<Self, ArrowError> {
        let mut first = open()?;
        let sample = first.take_rows(FIRST_ROWS)?;
        let batch_rows = sample.as_ref().map_or(1, rows_like);
        let part_rows = (batch_rows * batches_a_part).max(FIRST_ROWS);
        Ok(Self {
            open,
            first,
            sample,
            turns: Turns { threads: threads.clamp(1, MOST_THREADS), batch_rows, part_rows },
        })
    }

    fn run<P: Send>(
        self,
        encode: impl Fn(PartBatches) -> Result<P, ArrowError> + Sync,
        mut append: impl FnMut(P) -> Result<(), ArrowError>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<u64, ArrowError> {
        let (Self { open, first, sample, turns }, encode) = (self, &encode);
        let mut started = Some((first, sample));
        std::thread::scope(|scope| {
            // A thread ends when its queue is dropped.
            let mut queues: Vec<Receiver<Encoded<P>>> = Vec::new();
            for thread in 0..turns.threads {
                let ((sender, queue), started) = (sync_channel(1), started.take());
                queues.push(queue);
                std::thread::Builder::new().spawn_scoped(scope, move || {
                    let opened = started.map_or_else(|| open().map(|batches| (batches, None)), Ok);
                    let worked = opened
                        .map_err(ArrowError::from)
                        .and_then(|(batches, sample)| turns.work(thread, batches, sample, encode, &sender));
                    if let Err(error) = worked {
                        _ = sender.send(Err(error));
                    }
                })?;
            }
            let mut all_rows = 0;
            // A queue closes after the last part, or on a panic, which the scope passes on.
            for part in queues.iter().cycle().map_while(|queue| queue.recv().ok()) {
                let (rows, part) = part?;
                append(part)?;
                all_rows += rows as u64;
                progress(rows as u64);
            }
            Ok(all_rows)
        })
    }
}

impl Turns {
    fn work<P>(
        self,
        thread: usize,
        mut batches: Batches,
        mut sample: Option<RecordBatch>,
        encode: &impl Fn(PartBatches) -> Result<P, ArrowError>,
        sender: &SyncSender<Encoded<P>>,
    ) -> Result<(), ArrowError> {
        let mut others_parts = thread;
        loop {
            batches.skip_rows((others_parts * self.part_rows) as u64)?;
            let mut rows = 0;
            let part = encode(&mut std::iter::from_fn(|| {
                let most = Some((self.part_rows - rows).min(self.batch_rows)).filter(|&most| most > 0)?;
                let batch = sample.take().map(Ok).or_else(|| batches.take_rows(most).transpose())?;
                rows += batch.as_ref().map_or(0, RecordBatch::num_rows);
                Some(batch)
            }))?;
            if rows == 0 || sender.send(Ok((rows, part))).is_err() {
                return Ok(());
            }
            others_parts = self.threads - 1;
        }
    }
}
