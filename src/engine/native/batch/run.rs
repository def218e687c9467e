//! Takes the host's rows through a batch's stages, a chunk at a time.
//!
//! The loops check nothing. They stay inside the columns because each address is that of a slice of the rows that they
//! are told to run, and inside the sinks because each is given the plan's room before each call.

use std::ops::Range;

use super::in_place::{call_loop, run_passes};
use super::plan::{BatchPlan, BatchStage, ColumnRole, Duty, MOST_ROWS_A_CALL, Room};
use crate::arch::VectorUnit;
use crate::engine::batch::{ColumnBlock, ColumnStep, Ending, Scratch};
use crate::engine::column::{Column, Computed, Destination, Passed};
use crate::engine::feed::{BatchRows, Feeding};
use crate::engine::native::executable::Prepared;
use crate::engine::native::translation::{Coordinates, Variant};
use crate::engine::outputs::Outputs;
use crate::engine::state::State;
use crate::plan::{EvalError, Graph};
use crate::runtime::{Frame, OwnColumn, Status};

/// A batch's code, with a frame that is prepared for it and columns that fit it. It borrows them all.
pub(in crate::engine) struct PreparedBatch<'a, 'd, 'c> {
    graph: &'a Graph,
    plan: &'a BatchPlan,
    code: Prepared,
    frame: &'a mut Frame,
    scratch: &'a mut Scratch,
    feeding: Feeding<'a>,
    unit: VectorUnit,
    /// Whether the loops read and write all the host's columns where they lie.
    is_in_place: bool,
    /// The function after each row of which outputs are taken from their slots.
    gives_values: Option<usize>,
    /// The first row, and the output in it, that has been `None` with no mask.
    unmasked: Option<(usize, usize)>,
    destination: &'a mut Destination<'d, 'c>,
}

/// The rows of one chunk.
#[derive(Clone, Copy)]
struct Chunk {
    /// The first one's place in the batch.
    start: usize,
    rows: usize,
    /// How many the pure stages run. It is more than `rows` if those are fewer than a pass: spare columns then stand
    /// in for the host's, and each column repeats its last row.
    padded: usize,
    is_short: bool,
}

impl Chunk {
    /// Whether the loops write its rows where the host's column has them.
    fn fills(self, column: &Column) -> bool {
        !self.is_short && column.is_in_place()
    }

    /// Repeats its last row through a column of `padded` words.
    fn pad(self, column: &mut [u64]) {
        if self.rows < self.padded {
            let (words, padding) = column.split_at_mut(self.rows);
            padding.fill(words[self.rows - 1]);
        }
    }
}

impl<'a, 'd, 'c> PreparedBatch<'a, 'd, 'c> {
    /// Gives nothing if `count` rows are better run one at a time, or can only be.
    pub fn new(
        state: &'a mut State,
        outputs: &'a Outputs,
        scratch: &'a mut Scratch,
        rows: BatchRows<'a>,
        count: usize,
        destination: &'a mut Destination<'d, 'c>,
    ) -> Option<Self> {
        assert!(std::ptr::eq(state.runner().graph(), &*outputs.graph), "the outputs are of the state's graph");
        let format = match destination {
            Destination::Text(format, _) => Some(*format),
            Destination::Columns(columns) => {
                let mut each = columns.iter().zip(&outputs.ports);
                if columns.len() != outputs.ports.len() || !each.all(|(column, &port)| column.takes_directly(port)) {
                    return None;
                }
                None
            }
        };
        let coordinates = match rows {
            BatchRows::From(_) => Coordinates::Cycle,
            BatchRows::At(_) => Coordinates::Given,
            BatchRows::Gathered(_) => Coordinates::Gathered,
            BatchRows::Passed(arguments) => Coordinates::Passed { has_gaps: arguments.has_gaps },
        };
        let variant = Variant { coordinates, all_present: state.settle(outputs)? };
        let generator = state.runner().generator.as_ref()?;
        let batch = outputs.batch_code(generator, format, variant)?;
        if state.runner().is_realtime
            && outputs.cone.reads_externs()
            && let Some(other) =
                outputs.batch_code(generator, format, Variant { all_present: !variant.all_present, ..variant })
        {
            other.reserve(state.frame(), scratch);
        }
        batch.reserve_columns(scratch);
        // Lanes are not so much faster than rows that a pass which is nearly all waste would pay. A function's rows are its pulls.
        if count < batch.plan.longest_pass / 8 && !matches!(rows, BatchRows::Passed(_)) {
            return None;
        }
        // A `None` with no mask fails its row, and the rows after it must not have drawn.
        if let (Destination::Columns(columns), true) = (&*destination, outputs.cone.has_effects) {
            let is_unmasked = |&role| matches!(role, ColumnRole::Mask(place) if !columns[place].takes_none());
            let BatchPlan { columns: roles, by_value, .. } = &batch.plan;
            if roles.iter().any(is_unmasked) || by_value.iter().any(|&(place, _)| !columns[place].takes_none()) {
                return None;
            }
        }
        let (feeding, unit) = (state.feeding(rows)?, state.runner().vector_unit);
        let is_in_place = !matches!(rows, BatchRows::Passed(arguments) if !arguments.is_in_place)
            && !matches!(destination, Destination::Columns(columns) if !columns.iter().all(Column::is_in_place));
        let frame = state.frame();
        let code = batch.code.prepare(frame);
        let row_loop =
            |stage: &BatchStage| if let Duty::Rows { function, .. } = stage.duty { Some(function) } else { None };
        let gives_values = batch.plan.by_value.first().and_then(|_| batch.plan.stages.iter().rev().find_map(row_loop));
        Some(Self {
            graph: &outputs.graph,
            plan: &batch.plan,
            code,
            frame,
            scratch,
            feeding,
            unit,
            is_in_place,
            gives_values,
            unmasked: None,
            destination,
        })
    }

    /// Gives the first row that was not delivered, and why.
    pub fn run(mut self, rows: Range<usize>) -> (usize, Ending) {
        self.swap_sinks();
        let (row, ending) = self.run_chunks(rows);
        self.swap_sinks();
        if self.plan.has_sinks {
            self.destination.truncate(row);
        }
        (row, ending)
    }

    fn run_chunks(&mut self, rows: Range<usize>) -> (usize, Ending) {
        let most = if self.plan.is_one_loop && self.is_in_place { MOST_ROWS_A_CALL } else { self.plan.chunk.rows };
        let pass = self.plan.longest_pass;
        let mut start = rows.start;
        while start < rows.end {
            let mut left = rows.end - start;
            if let BatchRows::From(first) = self.feeding.rows {
                let before_wrap = (!first.wrapping_add(start as u64)).saturating_add(1);
                left = before_wrap.min(left as u64) as usize;
            }
            let length = match left {
                _ if left <= most => left,
                // The last chunk takes a whole pass, if that leaves this one a pass too.
                _ if left >= 2 * pass => most.min(left - pass),
                _ => most,
            };
            let chunk = Chunk { start, rows: length, padded: length.max(pass), is_short: length < pass };
            let (delivered, ending) = self.run_chunk(chunk);
            start += delivered;
            if !matches!(ending, Ending::Finished) {
                return (start, ending);
            }
        }
        (start, Ending::Finished)
    }

    /// Gives how many rows were delivered.
    fn run_chunk(&mut self, mut chunk: Chunk) -> (usize, Ending) {
        let first_sink = self.graph.sinks.start;
        let text_before = self.frame[first_sink].word() as usize;
        let mut ending = Ending::Finished;
        self.aim(chunk);
        for (place, stage) in self.plan.stages.iter().enumerate() {
            let Err((finished, why)) = self.run_stage(stage, chunk) else { continue };
            let is_last = place + 1 == self.plan.stages.len();
            // After a draw has failed, no later stage can, and they finish the rows before it.
            let goes_on = matches!(why, Ending::Failed);
            chunk.rows = if goes_on || is_last { finished.min(chunk.rows) } else { 0 };
            ending = why;
            if !goes_on || chunk.rows == 0 {
                break;
            }
            self.pad(&stage.writes, chunk);
        }
        // With no such loop, those outputs are the same in every row.
        if self.gives_values.is_none() && !self.plan.by_value.is_empty() {
            for row in chunk.start..chunk.start + chunk.rows {
                self.put_values(row);
            }
        }
        if let (Destination::Text(..), 0) = (&*self.destination, chunk.rows) {
            self.frame[first_sink].try_edit_text(|text| text.truncate(text_before));
        }
        if let Some((row, place)) = self.finish_columns(chunk) {
            return (row - chunk.start, Ending::Unmasked { place });
        }
        (chunk.rows, ending)
    }

    /// Points the table at each column's first row of a chunk.
    fn aim(&mut self, chunk: Chunk) {
        let rows = chunk.start..chunk.start + chunk.rows;
        let (mut block, addresses) = self.scratch.block_and_addresses(self.plan.chunk);
        let (roles, aimed) = (&self.plan.columns, 1 + self.plan.argument_columns);
        addresses[0] = block.address(OwnColumn(0));
        if let BatchRows::Passed(arguments) = self.feeding.rows {
            aim_at_arguments(self.plan, arguments, chunk, &mut block, &mut addresses[..aimed]);
        }
        for (place, (address, &role)) in addresses.iter_mut().zip(roles).enumerate().skip(aimed) {
            let spare = self.plan.spare_column(place);
            *address = match (role, &mut *self.destination, self.feeding.rows) {
                (ColumnRole::Output(output), Destination::Columns(columns), _) if chunk.fills(&columns[output]) => {
                    columns[output].words(rows.clone()).as_mut_ptr()
                }
                (ColumnRole::Input(input), ..) => {
                    let words = self.feeding.column(input).expect("the variant is that of the rows");
                    given(words, chunk, &mut block, spare)
                }
                (ColumnRole::Lengths(input), _, BatchRows::Gathered(inputs)) => {
                    given(inputs.column(input).lengths(), chunk, &mut block, spare)
                }
                (ColumnRole::Buffer(input), _, BatchRows::Gathered(inputs)) => {
                    inputs.column(input).text().as_ptr().cast_mut().cast()
                }
                _ => block.address(spare),
            };
        }
        let header = self.frame.header();
        header.columns = self.scratch.addresses.as_ptr();
        header.first_ordinal = self.feeding.driven.map_or(0, |(_, start)| start);
        if let BatchRows::From(first) = self.feeding.rows {
            header.first_cycle = first.wrapping_add(chunk.start as u64);
        }
    }

    /// If the stage stops, gives how many rows it had finished.
    fn run_stage(&mut self, stage: &BatchStage, chunk: Chunk) -> Result<(), (usize, Ending)> {
        let status = match stage.duty {
            Duty::Lanes { function, rows_a_pass, .. } => {
                // SAFETY: as for `call`, of the chunk's rows.
                unsafe { run_passes(&self.code, self.frame, function, rows_a_pass, chunk.padded) }
            }
            Duty::RareRows { function, flags } => self.run_rare_rows(function, flags, chunk.padded),
            Duty::Rows { function, .. } if self.gives_values == Some(function) => {
                self.run_rows_to_values(function, &stage.rooms, chunk)
            }
            Duty::Rows { function, .. } => self.run_rows(function, &stage.rooms, 0..chunk.rows),
            Duty::Column(ref step) => {
                self.run_column(step, chunk)?;
                Status::OK
            }
        };
        if status == Status::OK {
            if matches!(stage.duty, Duty::Rows { .. } | Duty::Column(_)) {
                self.pad(&stage.writes, chunk);
            }
            return Ok(());
        }
        let reached = self.frame.header().first_row as usize;
        Err(match stage.duty {
            _ if status.is_fatal() => (0, Ending::Fatal(status)),
            Duty::Rows { draws: true, .. } => {
                // SAFETY: `new` checked that the frame is one of this graph's.
                *self.scratch.failure() = Some(unsafe { EvalError::from_status(self.graph, self.frame, status) });
                (reached, Ending::Failed)
            }
            _ => (reached, Ending::Replay { until: chunk.start + chunk.rows.min(reached + self.plan.longest_pass) }),
        })
    }

    fn run_column(&mut self, step: &ColumnStep, chunk: Chunk) -> Result<(), (usize, Ending)> {
        let mut block = self.scratch.block(self.plan.chunk);
        // SAFETY: the sketch calls only such steps by columns, and earlier stages have filled their operands'.
        unsafe { step.run(self.graph, self.frame, &mut block, chunk.rows) }
            .map_err(|trouble| (0, trouble.ending(chunk.start + chunk.rows)))
    }

    /// Repeats the last row of some columns, so that lanes find only values within the bounds that they trust.
    fn pad(&mut self, columns: &[OwnColumn], chunk: Chunk) {
        if chunk.rows == chunk.padded {
            return;
        }
        let mut block = self.scratch.block(self.plan.chunk);
        for &column in columns {
            chunk.pad(block.column_mut(column, chunk.padded));
        }
    }

    /// # Safety
    /// The table is aimed at columns that hold `rows`, which is a whole number of the function's passes and at least
    /// one. Earlier stages have run on those rows, and the sinks have room for them.
    unsafe fn call(&mut self, function: usize, rows: Range<usize>) -> Status {
        // SAFETY: the caller's promise. `new` chose the variant whose assumptions hold, and this has borrowed the
        // frame since.
        unsafe { call_loop(&self.code, self.frame, function, rows) }
    }

    fn run_rare_rows(&mut self, function: usize, flags: OwnColumn, rows: usize) -> Status {
        let mut next = 0;
        while let Some(run) = first_flagged(self.scratch.block(self.plan.chunk).column(flags, rows), next) {
            next = run.end;
            // SAFETY: these are rows of the chunk.
            let status = unsafe { self.call(function, run) };
            if status != Status::OK {
                return status;
            }
        }
        Status::OK
    }

    #[inline]
    fn make_room(&mut self, rooms: &[Room]) {
        for room in rooms {
            self.frame[room.sink].try_edit_text(|text| text.reserve(room.bytes));
        }
    }

    fn run_rows(&mut self, function: usize, rooms: &[Room], rows: Range<usize>) -> Status {
        let most = rooms.iter().map(|room| room.rows).min().unwrap_or(rows.len());
        let mut start = rows.start;
        while start < rows.end {
            self.make_room(rooms);
            // SAFETY: these are rows of the chunk, and each sink has room for so many.
            let status = unsafe { self.call(function, start..rows.end.min(start + most)) };
            if status != Status::OK {
                return status;
            }
            start += most;
        }
        Status::OK
    }

    fn run_rows_to_values(&mut self, function: usize, rooms: &[Room], chunk: Chunk) -> Status {
        for row in 0..chunk.rows {
            self.make_room(rooms);
            // SAFETY: this is a row of the chunk, and each sink has room for at least one.
            let status = unsafe { self.call(function, row..row + 1) };
            if status != Status::OK {
                return status;
            }
            self.put_values(chunk.start + row);
        }
        Status::OK
    }

    #[inline]
    fn put_values(&mut self, row: usize) {
        let Destination::Columns(columns) = self.destination else { return };
        for &(place, slot) in &self.plan.by_value {
            if self.frame[slot].none && !columns[place].takes_none() {
                self.unmasked.get_or_insert((row, place));
            }
            columns[place].put(row, &self.frame[slot]);
        }
    }

    /// Exchanges the host's text buffers with the frame's sinks.
    fn swap_sinks(&mut self) {
        if !self.plan.has_sinks {
            return;
        }
        let mut sinks = self.frame.slots_mut()[self.graph.sinks.places()].iter_mut();
        let mut swap = |text: &mut String| {
            if let Some(sink) = sinks.next() {
                sink.try_edit_text(|held| std::mem::swap(held, text));
            }
        };
        match self.destination {
            Destination::Text(_, out) => swap(out),
            Destination::Columns(columns) => {
                for text in columns.iter_mut().filter_map(Column::sink) {
                    swap(text);
                }
            }
        }
    }

    /// Copies out what stood in for the host's columns, and fills its validity masks. Gives the first row, and the
    /// output in it, that is `None` with no mask.
    fn finish_columns(&mut self, chunk: Chunk) -> Option<(usize, usize)> {
        let Destination::Columns(columns) = self.destination else { return None };
        let (block, rows) = (self.scratch.block(self.plan.chunk), chunk.start..chunk.start + chunk.rows);
        let mut first_unmasked = self.unmasked;
        for (place, &role) in self.plan.columns.iter().enumerate().skip(self.plan.argument_columns) {
            let ColumnRole::Output(output) = role else { continue };
            let spare = |place| block.column(self.plan.spare_column(place), chunk.rows);
            let words = if chunk.fills(&columns[output]) { &[] } else { spare(place) };
            let gaps = matches!(self.plan.columns.get(place + 1), Some(ColumnRole::Mask(_))).then(|| spare(place + 1));
            if let Some(row) = columns[output].take(rows.clone(), Computed { words, gaps, unit: self.unit }) {
                first_unmasked = Some(first_unmasked.map_or((row, output), |first: (_, _)| first.min((row, output))));
            }
        }
        first_unmasked
    }
}

/// Points each of a function's columns of arguments at a chunk's words, which it converts if it must.
#[inline]
fn aim_at_arguments(
    plan: &BatchPlan,
    arguments: &Passed,
    chunk: Chunk,
    block: &mut ColumnBlock,
    addresses: &mut [*mut u64],
) {
    for (place, (address, &role)) in addresses.iter_mut().zip(&plan.columns).enumerate().skip(1) {
        let words = if let ColumnRole::Argument(argument) = role { arguments.words(argument) } else { None };
        *address = match words {
            Some(words) if !chunk.is_short => words[chunk.start..chunk.start + chunk.rows].as_ptr().cast_mut(),
            _ => convert_argument(plan, place, arguments, chunk, block),
        };
    }
}

/// Puts a chunk of the column at a place in its spare one, and gives the address of that.
#[inline(never)]
fn convert_argument(
    plan: &BatchPlan,
    place: usize,
    arguments: &Passed,
    chunk: Chunk,
    block: &mut ColumnBlock,
) -> *mut u64 {
    let (spare, rows) = (plan.spare_column(place), chunk.start..chunk.start + chunk.rows);
    match plan.columns[place..] {
        [ColumnRole::Argument(argument), ColumnRole::ArgumentLengths, ..] => {
            let [words, lengths] = block.two_columns([spare, plan.spare_column(place + 1)], chunk.padded);
            arguments.stage(argument, chunk.start, &mut words[..chunk.rows], &mut lengths[..chunk.rows]);
            chunk.pad(words);
            chunk.pad(lengths);
            block.address(spare)
        }
        [ColumnRole::Argument(argument), ..] => {
            staged(chunk, block, spare, |words| arguments.stage(argument, chunk.start, words, &mut []))
        }
        [ColumnRole::Gaps(group), ..] => staged(chunk, block, spare, |words| arguments.stage_gaps(group, rows, words)),
        _ => block.address(spare),
    }
}

/// The address of a chunk's words of an input: the host's own, or a padded copy in `spare`.
fn given(words: &[u64], chunk: Chunk, block: &mut ColumnBlock, spare: OwnColumn) -> *mut u64 {
    let words = &words[chunk.start..chunk.start + chunk.rows];
    if !chunk.is_short {
        return words.as_ptr().cast_mut();
    }
    staged(chunk, block, spare, |copy| copy.copy_from_slice(words))
}

/// Has `fill` put a chunk's words in `spare`, pads them, and gives their address.
fn staged(chunk: Chunk, block: &mut ColumnBlock, spare: OwnColumn, fill: impl FnOnce(&mut [u64])) -> *mut u64 {
    let column = block.column_mut(spare, chunk.padded);
    fill(&mut column[..chunk.rows]);
    chunk.pad(column);
    block.address(spare)
}

/// The first run of rows, from `start` on, whose flags are not 0.
fn first_flagged(flags: &[u64], start: usize) -> Option<Range<usize>> {
    // Nearly all are 0, and rustc tests a group of them with no branch.
    let is_clear = |group: &&[u64; 32]| group.iter().fold(0, |any, flag| any | flag) == 0;
    let start = start + 32 * flags[start..].as_chunks().0.iter().take_while(is_clear).count();
    let start = start + flags[start..].iter().position(|&flag| flag != 0)?;
    Some(start..start + flags[start..].iter().take_while(|&&flag| flag != 0).count())
}
