//! `generate`. No file gets its name until all are whole, so a folder never has tables of two runs that do not join.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use dynadat::{Node, RowFormat, Table, TableReader};
use indicatif::{HumanBytes, HumanCount};

use super::{Tables, column_names};
use crate::arguments::{Columnar, CsvForm, Layout, Tuning, count, rate, shard};
use crate::columnar::Rows;
use crate::destination::{Destination, is_file};
use crate::load::Loaded;
use crate::pace::Pace;
use crate::progress::Progress;
use crate::report::{Failure, Outcome, tell};
use crate::schedule::{Outlet, Schedule, Stream, cores};

/// A child's rows are estimated from those of so many rows of its top ancestor.
const SAMPLED_ROWS: u64 = 1 << 16;

#[derive(Args)]
pub struct Generate {
    #[command(flatten)]
    tables: Tables,
    /// The folder to write to. With one `--table` and none, the rows go to standard output
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The format, which is also the extension of each file
    #[arg(long, default_value = "csv", ignore_case = true)]
    format: FileFormat,
    /// Write only part I, from 0, of N, as TABLE.I.FORMAT
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(u64, u64)>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count)]
    fibers: Option<u64>,
    /// Write so many rows a second, on one thread
    #[arg(long, value_name = "N", value_parser = rate)]
    rate: Option<f64>,
    #[command(flatten)]
    csv: CsvForm,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FileFormat {
    Csv,
    #[value(alias = "json")]
    Jsonl,
    Sql,
    Parquet,
    Arrow,
}

impl FileFormat {
    fn extension(self) -> String {
        self.to_possible_value().expect("no format is hidden").get_name().into()
    }

    fn layout(self) -> Layout {
        match self {
            Self::Csv => Layout::Lines(RowFormat::Csv),
            Self::Jsonl => Layout::Lines(RowFormat::JsonLines),
            Self::Sql => Layout::Lines(RowFormat::Sql),
            Self::Parquet => Layout::Columns(Columnar::Parquet),
            Self::Arrow => Layout::Columns(Columnar::Arrow),
        }
    }
}

/// One table's part of the work.
struct Job {
    table: Table,
    top_rows: Range<u64>,
    path: Option<PathBuf>,
    threads: u64,
}

/// What was written of one table.
struct Tally {
    rows: u64,
    bytes: u64,
    time: Duration,
}

pub fn generate(arguments: &Generate) -> Outcome {
    let mut loaded = arguments.tables.load()?;
    loaded.options.csv = arguments.csv.dialect(arguments.format == FileFormat::Csv, "--format csv")?;
    loaded.options.dry_run = false;
    let tables = arguments.tables.chosen(&loaded.program(&arguments.tuning)?)?;
    let folder = arguments.out.as_deref().filter(|&out| out != Path::new("-"));
    if folder.is_none() && arguments.tables.names.len() != 1 {
        return Err(Failure::of(
            "name a folder with `--out DIR`, or one table for standard output with `--table NAME`",
        ));
    }
    if let Layout::Columns(format) = arguments.format.layout() {
        format.check(arguments.rate, folder)?;
    }
    let jobs: Vec<_> =
        tables.into_iter().map(|table| job(arguments, &loaded, table, folder)).collect::<Outcome<_>>()?;
    if let Some(folder) = folder {
        fs::create_dir_all(folder)
            .map_err(|error| Failure::of(format!("cannot make the folder {}: {error}", folder.display())))?;
    }

    let is_quiet = arguments.tables.source.quiet;
    let mut destinations = Vec::new();
    let tallies = match write_all(arguments, &jobs, !is_quiet && is_file(folder), &mut destinations) {
        Ok(tallies) => tallies,
        Err(failure) => {
            for destination in destinations {
                destination.discard();
            }
            return Err(failure);
        }
    };
    destinations.into_iter().try_for_each(Destination::commit)?;
    if folder.is_some() && !is_quiet {
        summarize(&jobs, &tallies);
    }
    Ok(())
}

fn job(arguments: &Generate, loaded: &Loaded, table: Table, folder: Option<&Path>) -> Outcome<Job> {
    let (part, parts) = arguments.shard.unwrap_or((0, 1));
    let calls = table.program().module().outline().needs(&column_names(&table)).calls;
    let calling = |has: fn(&Node) -> bool| {
        calls.iter().map(|&(node, _)| node).find(|node| loaded.options.registry.get(node).is_some_and(has))
    };
    if let Some(node) = calling(Node::emits_rows) {
        return Err(Failure::of(format!(
            "`{node}` in the table `{}` has nowhere to write; make its values columns",
            table.name()
        )));
    }
    let threads = match (calling(Node::counts_rows), arguments.fibers) {
        (Some(node), _) if parts > 1 => {
            let why = "counts the rows of one process, so every shard would start afresh";
            return Err(Failure::of(format!("`{node}` {why}; use `row`, or leave out `--shard`")));
        }
        (Some(_), _) => 1,
        (None, Some(fibers)) => fibers,
        (None, None) => cores(),
    };
    let infix = arguments.shard.map_or(String::new(), |(part, _)| format!(".{part}"));
    let path = folder.map(|folder| folder.join(format!("{}{infix}.{}", table.name(), arguments.format.extension())));
    if let Some(path) = &path {
        // A link, or a device, would take the rows out of the folder.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Failure::of(format!("{} is there and is no plain file; remove it", path.display())));
        }
        loaded.check_spared(path)?;
    }
    Ok(Job { top_rows: table.shard(part, parts), table, path, threads })
}

impl Job {
    fn top_row_count(&self) -> u64 {
        self.top_rows.end - self.top_rows.start
    }

    fn estimated_rows(&self) -> u64 {
        let sampled = self.top_row_count().min(SAMPLED_ROWS);
        let found = self.table.count_rows(self.top_rows.start..self.top_rows.start + sampled).unwrap_or(sampled);
        (found as f64 * self.top_row_count() as f64 / sampled.max(1) as f64) as u64
    }

    fn reader(&self) -> Outcome<TableReader> {
        Ok(self.table.read(&column_names(&self.table), self.top_rows.clone())?)
    }
}

/// Leaves in `destinations` each that it has opened.
fn write_all(
    arguments: &Generate,
    jobs: &[Job],
    shows_progress: bool,
    destinations: &mut Vec<Destination>,
) -> Outcome<Vec<Tally>> {
    // A file that cannot be written should not show only after hours of the others.
    for job in jobs {
        destinations.push(Destination::open(job.path.as_deref())?);
    }
    let (mut pace, mut progress) = (arguments.rate.map(Pace::new), Progress::new().filter(|_| shows_progress));
    if let Some(progress) = &progress {
        progress.expect(jobs.iter().map(Job::estimated_rows).fold(0, u64::saturating_add));
    }
    let mut tallies = Vec::new();
    for (job, destination) in jobs.iter().zip(destinations) {
        if let Some(progress) = &progress {
            progress.name(job.table.name());
        }
        let started = Instant::now();
        let outlet = Outlet { destination, progress: progress.as_mut(), pace: pace.as_mut() };
        let rows = match arguments.format.layout() {
            Layout::Lines(format) => write_text(arguments, format, job, outlet)?,
            Layout::Columns(format) => {
                format.write(Rows::Table(&job.table, job.top_rows.clone()), job.threads, outlet)?
            }
        };
        tallies.push(Tally { rows, bytes: destination.bytes, time: started.elapsed() });
    }
    Ok(tallies)
}

/// The threads share out rows, and not parents, so that a few large families are split as evenly as many small ones.
fn write_text(arguments: &Generate, format: RowFormat, job: &Job, outlet: Outlet) -> Outcome<u64> {
    let mut first = String::new();
    let (Outlet { destination, progress, pace }, is_sql) = (outlet, format == RowFormat::Sql);
    if is_sql {
        first += "BEGIN;\n";
    } else if !arguments.csv.no_header {
        job.reader()?.write_header(format, &mut first);
    }
    destination.write(first)?;
    let most_rows = if job.table.parent().is_some() { u64::MAX } else { job.top_row_count() };
    let schedule = Schedule { segments: &[most_rows], shard: (0, 1), threads: job.threads, chunk: 1024, ordered: true };
    let rows = schedule.run(Outlet { destination, progress, pace }, || {
        let mut reader = None;
        move |_, wanted: Range<u64>, stream: &mut Stream| {
            let reader = match &mut reader {
                Some(reader) => reader,
                None => reader.insert(job.reader()?),
            };
            write_unit(reader, format, wanted, stream)
        }
    })?;
    destination.write(if is_sql { "COMMIT;\n" } else { "" })?;
    Ok(rows)
}

fn write_unit(reader: &mut TableReader, format: RowFormat, wanted: Range<u64>, stream: &mut Stream) -> Outcome {
    reader.skip(wanted.start - reader.position()).map_err(Failure::of_table_row)?;
    while reader.position() < wanted.end {
        if reader.is_at_end().map_err(Failure::of_table_row)? {
            stream.end_run();
            break;
        }
        let left = wanted.end - reader.position();
        stream.some_rows(|most, text| {
            reader
                .write_rows(format, most.min(left) as usize, text)
                .map(|rows| rows as u64)
                .map_err(Failure::of_table_row)
        })?;
    }
    Ok(())
}

fn summarize(jobs: &[Job], tallies: &[Tally]) {
    let paths: Vec<_> = jobs.iter().flat_map(|job| &job.path).map(|path| path.display().to_string()).collect();
    let width = paths.iter().map(|path| path.chars().count()).max().unwrap_or(0);
    for (path, Tally { rows, bytes, time }) in paths.iter().zip(tallies) {
        let (rows, bytes) = (HumanCount(*rows).to_string(), HumanBytes(*bytes).to_string());
        tell(&format!("{path:width$}  {rows:>13} rows  {bytes:>10}  {:.2} s", time.as_secs_f64()));
    }
}
