//! Spreads a run over threads and joins their text in order, in bounded memory.
//!
//! There is no writer thread. Whoever finishes the unit that is due writes it, and then any later ones that were
//! parked meanwhile. A thread waits only when too many are parked, or when its own unit outgrows its buffer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::destination::Destination;
use crate::pace::Pace;
use crate::progress::Progress;
use crate::report::{Failure, Outcome};

/// A thread takes more chunks at once until its unit is this large or this slow, so that threads rarely meet.
const UNIT_BYTES: usize = 128 << 10;
const UNIT_TIME: Duration = Duration::from_millis(2);

/// A unit that grows past this waits for its turn, and is then written as it goes.
const BUFFER_BYTES: usize = 1 << 20;

/// One call of a row writer aims at this much text, and at most this many rows.
const CALL_BYTES: u64 = 32 << 10;
const CALL_ROWS: u64 = 4096;

const MAX_THREADS: u64 = 256;

/// A run is a list of segments, each of some items: the cycles of one narrowing, or the activations of one traversal.
pub struct Schedule<'a> {
    pub segments: &'a [u64],
    /// Which of how many nearly equal parts of all the items to run.
    pub shard: (u64, u64),
    pub threads: u64,
    /// The fewest items in a unit of work.
    pub chunk: u64,
    pub ordered: bool,
}

/// Where a run's text goes, and how fast.
pub struct Outlet<'a> {
    pub destination: &'a mut Destination,
    pub progress: Option<&'a mut Progress>,
    pub pace: Option<&'a mut Pace>,
}

impl Outlet<'_> {
    fn write(&mut self, text: &str, items: u64, rows: u64) -> Outcome {
        if let Some(progress) = &mut self.progress {
            progress.advance(items, rows, text.len());
        }
        let written = self.destination.write(text);
        if let Some(pace) = &mut self.pace {
            pace.count(rows);
        }
        written
    }
}

/// The items that no thread has taken yet, numbered through all segments.
struct Backlog {
    items: Range<u128>,
    next_unit: u64,
}

struct Finished {
    text: String,
    items: u64,
    rows: u64,
    outcome: Outcome,
}

struct Joiner {
    ordered: bool,
    /// The only unit that may write. Without order there is one only while a unit is partly written.
    due: Option<u64>,
    parked: BTreeMap<u64, Finished>,
    spare_buffers: Vec<String>,
    rows: u64,
    outcome: Outcome,
}

struct Shared<'d> {
    backlog: Mutex<Backlog>,
    joiner: Mutex<Joiner>,
    /// Only the unit that is due takes it, so the others can be parked meanwhile.
    outlet: Mutex<Outlet<'d>>,
    is_paced: bool,
    progressed: Condvar,
    most_parked: usize,
}

/// The text of the unit that one thread is working on.
pub struct Stream<'a, 'd> {
    shared: &'a Shared<'d>,
    unit: u64,
    text: String,
    /// The rows of that text.
    rows: u64,
    /// How many of the unit's items are yet to count as progress. Rows stand in for them until it is whole.
    items: u64,
    rows_a_call: u64,
}

pub fn cores() -> u64 {
    std::thread::available_parallelism().map_or(1, std::num::NonZero::get) as u64
}

impl Schedule<'_> {
    /// The shard's items, numbered through all segments.
    pub fn items(&self) -> Range<u128> {
        let total: u128 = self.segments.iter().map(|&length| u128::from(length)).sum();
        let (shard, shards) = (u128::from(self.shard.0), u128::from(self.shard.1));
        let boundary = |shard: u128| total / shards * shard + total % shards * shard / shards;
        boundary(shard)..boundary(shard + 1)
    }

    /// Those items, as a range of each segment.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let (items, mut start, mut ranges) = (self.items(), 0, Vec::new());
        for &length in self.segments {
            let within = |item: u128| item.saturating_sub(start).min(length.into()) as u64;
            ranges.push(within(items.start)..within(items.end));
            start += u128::from(length);
        }
        ranges
    }

    pub fn item_count(&self) -> u64 {
        u64::try_from(self.items().end - self.items().start).unwrap_or(u64::MAX)
    }

    /// Each thread makes a worker, which appends the text of some items of one segment. Gives the number of rows.
    pub fn run<Worker>(&self, outlet: Outlet, worker: impl Fn() -> Worker + Sync) -> Outcome<u64>
    where
        Worker: FnMut(usize, Range<u64>, &mut Stream) -> Outcome,
    {
        let (items, is_paced) = (self.items(), outlet.pace.is_some());
        let threads = if is_paced { 1 } else { self.threads.min(MAX_THREADS).min(self.item_count()).max(1) };
        let joiner = Joiner {
            ordered: self.ordered,
            due: self.ordered.then_some(0),
            parked: BTreeMap::new(),
            spare_buffers: Vec::new(),
            rows: 0,
            outcome: Ok(()),
        };
        let shared = Shared {
            backlog: Mutex::new(Backlog { items, next_unit: 0 }),
            joiner: Mutex::new(joiner),
            outlet: Mutex::new(outlet),
            is_paced,
            progressed: Condvar::new(),
            most_parked: 4 * threads as usize,
        };
        let work = || self.work(&shared, worker());
        std::thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            for _ in 1..threads {
                _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let Joiner { rows, outcome, .. } = shared.joiner.into_inner();
        outcome.map(|()| rows)
    }

    fn work(&self, shared: &Shared, mut worker: impl FnMut(usize, Range<u64>, &mut Stream) -> Outcome) {
        let mut stream = Stream { shared, unit: 0, text: String::new(), rows: 0, items: 0, rows_a_call: 8 };
        let least = self.chunk.max(1);
        let mut wanted = least;
        while let Some((unit, segment, items)) = self.claim(&shared.backlog, wanted) {
            let (started, count) = (Instant::now(), items.end - items.start);
            (stream.unit, stream.rows, stream.items) = (unit, 0, count);
            let outcome = worker(segment, items, &mut stream);
            let (bytes, time) = (stream.text.len(), started.elapsed());
            if bytes < UNIT_BYTES && time < UNIT_TIME {
                wanted = count.saturating_mul(2).div_ceil(least).saturating_mul(least);
            } else if bytes > 4 * UNIT_BYTES || time > 4 * UNIT_TIME {
                wanted = (wanted / least / 2).max(1) * least;
            }
            let finished =
                Finished { text: std::mem::take(&mut stream.text), items: stream.items, rows: stream.rows, outcome };
            let Some(buffer) = shared.finish(unit, finished) else { return };
            stream.text = buffer;
        }
    }

    /// The next unit: its number, its segment, and up to `wanted` items of that.
    fn claim(&self, backlog: &Mutex<Backlog>, wanted: u64) -> Option<(u64, usize, Range<u64>)> {
        let mut backlog = backlog.lock();
        let mut first = backlog.items.clone().next()?;
        let holds_first = |&length: &u64| first.checked_sub(length.into()).map(|later| first = later).is_none();
        let segment = self.segments.iter().position(holds_first)?;
        let left = (u128::from(self.segments[segment]) - first).min(backlog.items.end - backlog.items.start);
        let count = left.min(wanted.into());
        backlog.items.start += count;
        backlog.next_unit += 1;
        Some((backlog.next_unit - 1, segment, first as u64..(first + count) as u64))
    }
}

impl Shared<'_> {
    /// Hands over a unit and gives an empty buffer, unless the run has ended.
    fn finish(&self, unit: u64, finished: Finished) -> Option<String> {
        let mut joiner = self.joiner.lock();
        let has_failed = finished.outcome.is_err();
        joiner.parked.insert(unit, finished);
        self.write_what_is_due(&mut joiner);
        self.progressed
            .wait_while(&mut joiner, |joiner| joiner.outcome.is_ok() && joiner.parked.len() > self.most_parked);
        (joiner.outcome.is_ok() && !has_failed).then(|| joiner.spare_buffers.pop().unwrap_or_default())
    }

    fn write_what_is_due(&self, joiner: &mut MutexGuard<Joiner>) {
        while joiner.outcome.is_ok() {
            let Some(unit) = joiner.due.or_else(|| joiner.parked.keys().next().copied()) else { return };
            let Some(Finished { mut text, items, rows, outcome }) = joiner.parked.remove(&unit) else { return };
            joiner.due = Some(unit);
            let written = MutexGuard::unlocked(joiner, || self.outlet.lock().write(&text, items, rows));
            joiner.outcome = written.and(outcome);
            joiner.rows += rows;
            joiner.due = joiner.ordered.then_some(unit + 1);
            text.clear();
            joiner.spare_buffers.push(text);
            self.progressed.notify_all();
        }
    }
}

impl Stream<'_, '_> {
    /// Has `write` append the rows of `cycles`, a few at a time, so that the text never piles up.
    pub fn rows(
        &mut self,
        mut cycles: Range<u64>,
        mut write: impl FnMut(Range<u64>, &mut String) -> Outcome,
    ) -> Outcome {
        while !cycles.is_empty() {
            self.some_rows(|most, text| {
                let count = most.min(cycles.end - cycles.start);
                cycles.start += count;
                write(cycles.start - count..cycles.start, text).map(|()| count)
            })?;
        }
        Ok(())
    }

    /// Has `write` append no more rows than it is told, and say how many.
    pub fn some_rows(&mut self, write: impl FnOnce(u64, &mut String) -> Outcome<u64>) -> Outcome {
        let before = self.text.len();
        let due = if self.shared.is_paced { self.shared.outlet.lock().pace.as_deref().map(Pace::wait) } else { None };
        let count = write(due.map_or(self.rows_a_call, |due| due.min(self.rows_a_call)), &mut self.text)?;
        self.rows += count;
        if count > 0 {
            let fitting = CALL_BYTES * count / (self.text.len() - before).max(1) as u64;
            self.rows_a_call = (1 << fitting.max(1).ilog2()).min(4 * self.rows_a_call).min(CALL_ROWS);
        }
        if self.text.len() > BUFFER_BYTES || self.shared.is_paced {
            self.write_in_turn()?;
        }
        Ok(())
    }

    /// Says that there are no items after those of this unit, nor all of those.
    pub fn end_run(&mut self) {
        self.shared.backlog.lock().items = 0..0;
        self.items = self.items.min(self.rows);
    }

    fn write_in_turn(&mut self) -> Outcome {
        let mut joiner = self.shared.joiner.lock();
        let is_early = |joiner: &mut Joiner| joiner.outcome.is_ok() && joiner.due.is_some_and(|due| due != self.unit);
        self.shared.progressed.wait_while(&mut joiner, is_early);
        if joiner.outcome.is_err() {
            // The run has ended, for a reason that is already kept.
            return Err(Failure::ClosedPipe);
        }
        joiner.due = Some(self.unit);
        joiner.rows += self.rows;
        drop(joiner);
        let (items, rows) = (self.items.min(self.rows), std::mem::take(&mut self.rows));
        self.items -= items;
        let written = self.shared.outlet.lock().write(&self.text, items, rows);
        self.text.clear();
        written
    }
}
