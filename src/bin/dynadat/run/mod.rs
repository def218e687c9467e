//! `run`.

mod columns;
mod destination;
mod rows;
mod schedule;

use std::io::IsTerminal;
use std::ops::Range;
use std::time::{Duration, Instant};

use columns::Block;
use destination::Destination;
use dynadat::{Kernel, Program, RowFormat, Selection};
use rows::{RowWriter, borrowed};
use schedule::{Schedule, Stream};

use crate::arguments::{Emit, Format, Run};
use crate::inspect;
use crate::load::Loaded;
use crate::report::{Failure, Outcome, print};

struct Runner<'a> {
    arguments: &'a Run,
    program: Program,
    writer: RowWriter,
}

/// How many rows a run gave, and how long that took.
type Tally = (u64, Duration);

pub fn run(arguments: &Run) -> Outcome {
    let started = Instant::now();
    let assignments: Vec<_> = arguments.assignments.iter().chain(&arguments.set).collect();
    let mut loaded = Loaded::new(&arguments.source, &assignments)?;
    check_nesting(&loaded, arguments)?;
    // A warning may be why there is nothing to write.
    let root = Block::of_root(loaded.module.outline(), arguments)
        .inspect_err(|_| loaded.show_warnings(loaded.module.log()))?;
    if let (Block::Bodies(_), Some(names)) = (&root, columns::requested(arguments)) {
        loaded.module = loaded.module.cascading(&names);
    }
    let program = loaded.program(&arguments.tuning)?;
    let compile_time = started.elapsed();

    let shows_nothing = matches!(root, Block::Rows(_)) && arguments.emit.is_none() && arguments.timing.is_none();
    if shows_nothing && std::io::stderr().is_terminal() {
        loaded.warn("the rows are computed but not written; add `--emit csv`, or another format", None);
    }
    let format = arguments.emit.as_ref().map(|emit| match emit {
        Emit::Map => RowFormat::Map,
        Emit::Csv => RowFormat::Csv,
        Emit::Jsonl => RowFormat::JsonLines,
        Emit::Tile(_) => RowFormat::Text,
    });
    let writer =
        RowWriter { format, has_own_rows: loaded.module.calls("emit_row"), most_cycles: arguments.cycles.max(1) };
    let runner = Runner { arguments, program, writer };
    let tally = match &root {
        Block::Rows(names) => runner.cycles(names)?,
        Block::Bodies(bodies) => runner.traversals(bodies)?,
    };
    arguments.timing.map_or(Ok(()), |format| print(runner.timing(format, compile_time, tally)))
}

fn check_nesting(loaded: &Loaded, arguments: &Run) -> Outcome {
    let message = "a `for` inside a `for` gives no rows; add `--nested` to run it";
    for inner in loaded.module.outline().bodies().flat_map(|body| body.bodies()).filter(|_| !arguments.nested) {
        if arguments.source.deny_warnings {
            let place = inner.position().map_or_else(String::new, |position| format!(":{position}"));
            return Err(Failure::of(format!("{}{place}: {message}", loaded.module.label())));
        }
        loaded.warn(message, inner.position());
    }
    Ok(())
}

impl Runner<'_> {
    /// Runs a program that has no `for`.
    fn cycles(&self, names: &[String]) -> Outcome<Tally> {
        let (Run { start, cycles, warmup, fibers, chunk, shard, .. }, writer) = (self.arguments, self.writer);
        let narrowed = |fiber| -> Outcome<(Selection, bool)> {
            let mut selection = self.program.create_selection(&borrowed(names))?;
            let is_spread = self.narrow(selection.kernel(), fiber)?;
            writer.drop_own_rows();
            Ok((selection, is_spread))
        };
        let (mut spare, is_spread) = narrowed(0)?;
        RowWriter { format: None, ..writer }.cycles(&mut spare, *start, *warmup, &mut String::new())?;

        let mut header = String::new();
        if shard.0 == 0 {
            writer.header(names, &mut header);
        }
        let segments = vec![*cycles; if is_spread { *fibers as usize } else { 1 }];
        self.schedule(&header, &segments, *chunk, || {
            let mut current: Option<(usize, Selection)> = None;
            move |fiber, offsets: Range<u64>, stream: &mut Stream| {
                let selection = match &mut current {
                    Some((known, selection)) if *known == fiber => selection,
                    other => &mut other.insert((fiber, narrowed(fiber)?.0)).1,
                };
                stream.rows(offsets, |offsets, text| {
                    writer.cycles(selection, start.wrapping_add(offsets.start), offsets.end - offsets.start, text)
                })
            }
        })
    }

    /// Narrows each cursor that has `over`, and tells whether any is spread over the fibers.
    fn narrow(&self, kernel: &mut dyn Kernel, fiber: usize) -> Outcome<bool> {
        let schemas = kernel.cursor_schemas();
        let cursors: Vec<_> =
            schemas.iter().filter(|cursor| cursor.has_over).map(|cursor| cursor.name.to_owned()).collect();
        let mut is_spread = false;
        for name in cursors {
            let partitions = kernel.cursor_partitions(&name)?;
            let count = partitions.len();
            let refusal = |remedy: &str| Failure::of(format!("the cursor `{name}` has {count} partitions: {remedy}"));
            let index = match self.arguments.partition {
                _ if count == 0 => continue,
                _ if count == 1 => 0,
                Some(index) => index,
                None if count as u64 == self.arguments.fibers => {
                    is_spread = true;
                    fiber
                }
                None => return Err(refusal(&format!("choose one with `--partition`, or give `--fibers {count}`"))),
            };
            let partition = partitions.get(index).ok_or_else(|| refusal(&format!("there is no partition {index}")))?;
            kernel.set_cursor(&name, partition)?;
        }
        Ok(is_spread)
    }

    fn traversals(&self, bodies: &[Block]) -> Outcome<Tally> {
        let mut root = self.program.create_kernel()?;
        root.set_inputs(&[self.arguments.start]);
        let traversals: Vec<_> = (0..bodies.len()).map(|index| root.traverse(index)).collect::<Result<_, _>>()?;
        let segments: Vec<_> = traversals.iter().map(|traversal| traversal.len()).collect();
        let (traversals, writer) = (&traversals, self.writer);
        self.schedule("", &segments, 1, || {
            move |number: usize, indices: Range<u64>, stream: &mut Stream| {
                if let (0, Some(names)) = (indices.start, bodies[number].only_columns()) {
                    writer.header(names, &mut stream.text);
                }
                writer.activations(&traversals[number], &bodies[number], indices, &number.to_string(), stream)
            }
        })
    }

    /// Everything that can be checked has been by now, so output may start.
    fn schedule<Worker>(
        &self,
        header: &str,
        segments: &[u64],
        chunk: u64,
        worker: impl Fn() -> Worker + Sync,
    ) -> Outcome<Tally>
    where
        Worker: FnMut(usize, Range<u64>, &mut Stream) -> Outcome,
    {
        let Run { out, source, reports, shard, fibers, unordered, .. } = self.arguments;
        let mut destination = Destination::open(out.as_deref(), source.quiet)?;
        print(inspect::reports(&self.program, reports))?;
        destination.write(header)?;
        // An `emit_row` that no coordinate reaches fires once a kernel, so a second kernel would repeat its row.
        let threads = if self.writer.has_own_rows { 1 } else { *fibers };
        let started = Instant::now();
        let rows =
            Schedule { segments, shard: *shard, threads, chunk, ordered: !unordered }.run(destination, worker)?;
        Ok((rows, started.elapsed()))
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
