//! `run`.

mod columns;
mod cursors;
mod request;
mod rows;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use columns::{Block, Columns, Shown};
use cursors::Narrowing;
use dynadat::{Kernel, Outline, Program, drain_emitted_rows};
use parking_lot::Mutex;
use request::Request;

use crate::arguments::{Columnar, Format, Run};
use crate::columnar::Rows;
use crate::destination::{Destination, is_file};
use crate::inspect;
use crate::load::Loaded;
use crate::pace::Pace;
use crate::progress::Progress;
use crate::report::{Failure, Outcome, print, tell};
use crate::schedule::{Outlet, Schedule, Stream};

struct Runner<'a> {
    arguments: &'a Run,
    request: Request<'a>,
    program: Program,
}

/// How many rows a run gave, and how long that took.
type Tally = (u64, Duration);

pub fn run(arguments: &Run) -> Outcome {
    let started = Instant::now();
    let assignments: Vec<_> = arguments.assignments.iter().chain(&arguments.set).collect();
    let mut loaded = Loaded::new(&arguments.source, &assignments)?;
    // A warning may be why there is nothing to write.
    let request = Request::new(arguments, &mut loaded).inspect_err(|_| loaded.show_warnings(loaded.module.log()))?;
    loaded.options.dry_run = false;
    let program = loaded.program(&arguments.tuning)?;
    let compile_time = started.elapsed();

    note_unset_externs(&loaded, loaded.module.outline());
    if !request.writes_rows() && arguments.timing.is_none() {
        loaded.note("the rows are computed but not written; add `--emit csv`, or another format");
    }
    let runner = Runner { arguments, request, program };
    let tally = match &runner.request.root {
        Block::Rows(columns) => runner.cycles(columns, &mut loaded)?,
        Block::Bodies(bodies) => runner.traversals(bodies)?,
    };
    arguments.timing.map_or(Ok(()), |format| runner.report(&runner.timing(format, compile_time, tally)))
}

fn note_unset_externs(loaded: &Loaded, outline: Outline) {
    for name in outline.unset_externs() {
        loaded.note(&format!("the extern `{name}` is None; `{name}=VALUE` gives it a value"));
    }
    for body in outline.bodies() {
        note_unset_externs(loaded, body);
    }
}

impl Runner<'_> {
    /// Runs a program that has no `for`.
    fn cycles(&self, columns: &Columns, loaded: &mut Loaded) -> Outcome<Tally> {
        let mut first = self.program.create_kernel()?;
        let narrowing = &Narrowing::new(&mut *first, self.arguments, |_| true)?;
        if self.arguments.warmup > 0 {
            let mut spare = if self.request.is_impure { self.silent_kernel(loaded)? } else { first.fork() };
            narrowing.apply(&mut *spare, 0)?;
            self.warm_up(&mut *spare, columns)?;
        }
        if let Shown::InColumns(format) = columns.shown {
            return self.in_columns(format, first, narrowing, columns);
        }
        // Each thread forks this kernel, so that all have the consts that it captured.
        let (first, names, start) = (&Mutex::new(first), &columns.names(), self.arguments.start);
        self.schedule(&vec![self.request.cycles; narrowing.passes()], self.arguments.chunk, || {
            let (mut kernel, mut narrowed_for) = (first.lock().fork(), None);
            move |pass, offsets: Range<u64>, stream: &mut Stream| {
                if narrowed_for.replace(pass) != Some(pass) {
                    narrowing.apply(&mut *kernel, pass)?;
                }
                let mut selection = kernel.select(names)?;
                stream.rows(offsets, |offsets, text| columns.write(&mut selection, start, offsets, "", text))
            }
        })
    }

    fn in_columns(
        &self,
        format: Columnar,
        mut first: Box<dyn Kernel>,
        narrowing: &Narrowing,
        columns: &Columns,
    ) -> Outcome<Tally> {
        if narrowing.passes() > 1 {
            return Err(Failure::of(format!("{format} takes one partition of a cursor; choose with `--partition`")));
        }
        narrowing.apply(&mut *first, 0)?;
        let (first, names, segments) = (Mutex::new(first), columns.names(), [self.request.cycles]);
        let schedule = self.schedule_of(&segments, 1);
        let select = || first.lock().fork().into_selection(&names);
        let start = self.arguments.start.wrapping_add(schedule.items().start as u64);
        let rows = Rows::Cycles { select: &select, first: start, count: schedule.item_count() };
        self.deliver(&schedule, |outlet| format.write(rows, schedule.threads, outlet))
    }

    /// A kernel of a second build, which has counters of its own and no effects.
    fn silent_kernel(&self, loaded: &mut Loaded) -> Outcome<Box<dyn Kernel>> {
        loaded.options.dry_run = true;
        loaded.compiler().compile_with(self.program.engine()).map_err(|error| loaded.refusal(error))
    }

    fn warm_up(&self, kernel: &mut dyn Kernel, columns: &Columns) -> Outcome {
        let mut selection = kernel.select(&columns.names())?;
        for cycle in (self.arguments.start..=u64::MAX).take(self.arguments.warmup as usize) {
            selection.row(cycle).map_err(|error| Failure::of_row(&error, Some(cycle)))?;
            drain_emitted_rows(|_| ());
        }
        Ok(())
    }

    fn traversals(&self, bodies: &[Block]) -> Outcome<Tally> {
        let Request { cycles, ref read_cursors, .. } = self.request;
        let mut root = self.program.create_kernel()?;
        root.set_inputs(&[self.arguments.start]);
        let narrowing =
            Narrowing::new(&mut *root, self.arguments, |name| read_cursors.iter().any(|read| read == name))?;
        let mut traversals = Vec::new();
        for pass in 0..narrowing.passes() {
            narrowing.apply(&mut *root, pass)?;
            for number in 0..bodies.len() {
                traversals.push(Arc::new(root.traverse(number)?));
            }
        }
        let segments: Vec<_> =
            traversals.iter().map(|traversal| if cycles == 0 { 0 } else { traversal.len() }).collect();
        if let Some(columns @ &Columns { shown: Shown::InColumns(format), .. }) = self.request.root.file_columns()? {
            let (schedule, names) = (self.schedule_of(&segments, 1), &columns.names());
            let traversals = traversals.into_iter().zip(schedule.ranges()).collect();
            let rows = Rows::Activations { program: &self.program, traversals, names, cycles };
            return self.deliver(&schedule, |outlet| format.write(rows, schedule.threads, outlet));
        }
        let traversals = &traversals;
        self.schedule(&segments, 1, || {
            let mut walkers = rows::Walker::each_of(&self.program, bodies);
            move |segment: usize, indices: Range<u64>, stream: &mut Stream| {
                let number = segment % bodies.len();
                walkers[number].write(&traversals[segment], indices, cycles, &number.to_string(), stream)
            }
        })
    }

    fn schedule_of<'s>(&self, segments: &'s [u64], chunk: u64) -> Schedule<'s> {
        let Run { shard, unordered, .. } = *self.arguments;
        Schedule { segments, shard, threads: self.request.threads, chunk, ordered: !unordered }
    }

    fn schedule<Worker>(&self, segments: &[u64], chunk: u64, worker: impl Fn() -> Worker + Sync) -> Outcome<Tally>
    where
        Worker: FnMut(usize, Range<u64>, &mut Stream) -> Outcome,
    {
        let schedule = self.schedule_of(segments, chunk);
        self.deliver(&schedule, |outlet| {
            outlet.destination.write(&self.request.header)?;
            schedule.run(outlet, worker)
        })
    }

    /// Everything that can be checked has been by now, so output may start.
    fn deliver(&self, schedule: &Schedule, write: impl FnOnce(Outlet) -> Outcome<u64>) -> Outcome<Tally> {
        let Run { source, reports, .. } = self.arguments;
        self.report(&inspect::reports(&self.program, reports))?;
        let mut destination = Destination::open(self.request.out)?;
        let started = Instant::now();
        let mut progress = Progress::new().filter(|_| !source.quiet && is_file(self.request.out));
        if let Some(progress) = &progress {
            progress.expect(schedule.item_count());
        }
        let mut pace = self.arguments.rate.map(Pace::new);
        let rows = write(Outlet { destination: &mut destination, progress: progress.as_mut(), pace: pace.as_mut() });
        Ok((destination.close(rows)?, started.elapsed()))
    }

    /// Shows a report where it cannot be taken for rows.
    fn report(&self, text: &str) -> Outcome {
        let is_beside_rows = self.request.out.is_none_or(|out| out == "/dev/stdout") && self.request.writes_rows();
        match text.strip_suffix('\n') {
            Some(lines) if is_beside_rows => tell(lines),
            _ => print(text)?,
        }
        Ok(())
    }

    fn timing(&self, format: Format, compile_time: Duration, (rows, run_time): Tally) -> String {
        let (compile_ms, run_ms) = (compile_time.as_secs_f64() * 1e3, run_time.as_secs_f64() * 1e3);
        let (rate, plan) = ((rows as f64 / run_time.as_secs_f64().max(1e-9)).round(), self.program.plan());
        match format {
            Format::Text => {
                format!("{plan}\ncompiled in {compile_ms:.3} ms; {rows} rows in {run_ms:.3} ms, {rate} a second\n")
            }
            Format::Json => {
                let report = serde_json::json!({
                    "engine": plan.engine.to_string(),
                    "plan": plan.to_string(),
                    "compile_ms": compile_ms,
                    "run_ms": run_ms,
                    "rows": rows,
                    "rows_per_second": rate,
                });
                format!("{report}\n")
            }
        }
    }
}
