//! Runs a batch's loops over the host's columns, a chunk at a time.
//!
//! The loops check nothing. They stay inside the columns because each address is that of a slice of just the chunk's
//! rows, and inside the sinks because each is given the plan's room before each chunk.

use std::ops::Range;

use super::plan::{BatchPlan, CHUNK, ColumnRole, WideLoop};
use crate::engine::column::{BatchRows, Cells, Destination};
use crate::engine::native::executable::Prepared;
use crate::engine::native::translation::{Coordinates, Variant};
use crate::engine::outputs::Outputs;
use crate::engine::state::State;
use crate::runtime::{Frame, Ids, SlotId, Status};

/// What one selection keeps between batches, so that a later one allocates nothing.
#[derive(Default)]
pub(in crate::engine) struct Scratch {
    /// The table that the code reads: an address for each column of the plan.
    addresses: Vec<*mut u8>,
    /// A column of our own for each. That of a host's column stands in for it in a chunk shorter than a pass.
    columns: Vec<[u64; CHUNK]>,
}

impl Scratch {
    fn reserve(&mut self, plan: &BatchPlan) {
        let count = self.columns.len().max(plan.columns.len());
        self.addresses.resize(count, std::ptr::null_mut());
        self.columns.resize(count, [0; CHUNK]);
    }
}

/// How the loops ended.
pub(in crate::engine) enum Ending {
    Finished,
    Stopped(Status),
    /// The output at this place is `None`, and its column has no mask to say so.
    Unmasked {
        place: usize,
    },
}

/// A batch's code, with a frame that is prepared for it and columns that fit it. It borrows them all.
pub(in crate::engine) struct PreparedBatch<'a, 'd, 'c> {
    plan: &'a BatchPlan,
    code: Prepared,
    frame: &'a mut Frame,
    sinks: Ids<SlotId>,
    scratch: &'a mut Scratch,
    rows: BatchRows<'a>,
    destination: &'a mut Destination<'d, 'c>,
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
        let coordinates = if let BatchRows::From(_) = rows { Coordinates::Cycle } else { Coordinates::Given };
        let variant = Variant { coordinates, all_present: state.settle(&outputs.cone)? };
        let generator = state.runner().generator.as_ref()?;
        let batch = outputs.batch_code(generator, format, variant)?;
        if state.runner().is_realtime
            && outputs.cone.reads_externs()
            && let Some(other) =
                outputs.batch_code(generator, format, Variant { all_present: !variant.all_present, ..variant })
        {
            other.code.reserve(state.frame());
            scratch.reserve(&other.plan);
        }
        scratch.reserve(&batch.plan);
        // Lanes are not so much faster than rows that a pass which is nearly all waste would pay.
        if batch.plan.wide_loop.is_some_and(|wide| count < wide.rows_a_pass / 8) {
            return None;
        }
        let frame = state.frame();
        let code = batch.code.prepare(frame);
        Some(Self { plan: &batch.plan, code, frame, sinks: outputs.graph.sinks, scratch, rows, destination })
    }

    /// Gives the first row that was not delivered, and why.
    pub fn run(mut self, rows: Range<usize>) -> (usize, Ending) {
        let pass = self.plan.wide_loop.map_or(1, |wide| wide.rows_a_pass);
        // Only our own columns, and the sinks' room, limit a chunk.
        let has_own_columns = self.plan.columns.iter().any(|role| matches!(role, ColumnRole::Violations));
        let is_chunked = has_own_columns || self.plan.row_loop.is_some();
        let mut start = rows.start;
        while start < rows.end {
            let left = rows.end - start;
            // Only a batch of one chunk may be shorter than one pass.
            let length = if is_chunked && left > CHUNK { CHUNK.min(left - pass) } else { left };
            let (delivered, ending) = self.run_chunk(start..start + length);
            start += delivered;
            if !matches!(ending, Ending::Finished) {
                return (start, ending);
            }
        }
        (start, Ending::Finished)
    }

    /// Gives how many rows were delivered.
    fn run_chunk(&mut self, chunk: Range<usize>) -> (usize, Ending) {
        let mut status = match self.plan.wide_loop {
            Some(wide) if chunk.len() < wide.rows_a_pass => self.run_short_pass(wide, &chunk),
            Some(wide) => self.run_passes(wide, &chunk),
            None => Status::OK,
        };
        if status == Status::OK && self.found_violation(chunk.len()) {
            status = Status::wrong_bound(None);
        }
        let mut delivered = chunk.len();
        if let (Some(function), Status::OK) = (self.plan.row_loop, status) {
            (status, delivered) = self.run_row_loop(function, &chunk);
        }
        if status.is_fatal() {
            delivered = 0;
        }
        let mut ending = if status == Status::OK { Ending::Finished } else { Ending::Stopped(status) };
        if let Some((row, place)) = self.apply_masks(chunk.start, delivered) {
            (delivered, ending) = (row, Ending::Unmasked { place });
        }
        if let Destination::Columns(columns) = self.destination {
            for column in columns.iter_mut() {
                column.truncate(chunk.start + delivered);
            }
        }
        (delivered, ending)
    }

    /// Points the table at each column's first row of a chunk.
    fn aim(&mut self, chunk: &Range<usize>) {
        let Scratch { addresses, columns: own } = &mut *self.scratch;
        for ((&role, address), own) in self.plan.columns.iter().zip(addresses.iter_mut()).zip(own) {
            *address = match (role, &mut *self.destination, self.rows) {
                (ColumnRole::Output(place), Destination::Columns(columns), _) => {
                    columns[place].words(chunk.clone()).as_mut_ptr().cast()
                }
                (ColumnRole::Coordinate(input), _, BatchRows::At(slices)) => {
                    slices[input.index()][chunk.clone()].as_ptr().cast_mut().cast()
                }
                // The code does not use these.
                (ColumnRole::Output(_) | ColumnRole::Coordinate(_), ..) => std::ptr::null_mut(),
                (ColumnRole::Handed(_) | ColumnRole::Mask(_) | ColumnRole::Violations, ..) => {
                    own[..chunk.len()].as_mut_ptr().cast()
                }
            };
        }
        self.start_at(chunk.start);
    }

    fn start_at(&mut self, row: usize) {
        self.frame.header().columns = self.scratch.addresses.as_ptr();
        if let BatchRows::From(first) = self.rows {
            self.frame.header().first_cycle = first.wrapping_add(row as u64);
        }
    }

    /// # Safety
    /// The table is aimed at columns that hold `rows`, which is a whole number of the function's passes and at least
    /// one. For the row loop it is at most a chunk, and the sinks have their room.
    unsafe fn call(&mut self, function: usize, rows: Range<usize>) -> Status {
        let header = self.frame.header();
        (header.first_row, header.row_end) = (rows.start as u64, rows.end as u64);
        // SAFETY: the caller's promise. `new` chose the variant whose assumptions hold, and this has borrowed the
        // frame since.
        unsafe { self.code.call(function, 0) }
    }

    fn run_passes(&mut self, WideLoop { function, rows_a_pass }: WideLoop, chunk: &Range<usize>) -> Status {
        assert!(chunk.len() >= rows_a_pass);
        self.aim(chunk);
        let (length, rest) = (chunk.len(), chunk.len() % rows_a_pass);
        // SAFETY: these are whole passes within the chunk.
        let status = unsafe { self.call(function, 0..length - rest) };
        if rest == 0 || status != Status::OK {
            return status;
        }
        // SAFETY: the last rows are covered by a pass that overlaps the one before, which pure steps allow.
        unsafe { self.call(function, length - rows_a_pass..length) }
    }

    /// Runs one pass on our own columns, which are long enough for it, and copies what the host wants.
    fn run_short_pass(&mut self, WideLoop { function, rows_a_pass }: WideLoop, chunk: &Range<usize>) -> Status {
        let Scratch { addresses, columns: own } = &mut *self.scratch;
        for ((&role, address), own) in self.plan.columns.iter().zip(addresses.iter_mut()).zip(own) {
            if let (ColumnRole::Coordinate(input), BatchRows::At(slices)) = (role, self.rows) {
                own[..chunk.len()].copy_from_slice(&slices[input.index()][chunk.clone()]);
            }
            *address = own[..rows_a_pass].as_mut_ptr().cast();
        }
        self.start_at(chunk.start);
        // SAFETY: each column holds one pass.
        let status = unsafe { self.call(function, 0..rows_a_pass) };
        // What the wide loop did not write, the row loop then overwrites.
        for (&role, own) in self.plan.columns.iter().zip(&self.scratch.columns) {
            if let (ColumnRole::Output(place), Destination::Columns(columns)) = (role, &mut *self.destination)
                && let Cells::Words(_, words) = &mut columns[place].cells
            {
                words[chunk.clone()].copy_from_slice(&own[..chunk.len()]);
            }
        }
        status
    }

    fn found_violation(&self, rows: usize) -> bool {
        let mut columns = self.plan.columns.iter().zip(&self.scratch.columns);
        columns.any(|(role, own)| matches!(role, ColumnRole::Violations) && own[..rows].iter().any(|&found| found != 0))
    }

    /// Gives how many rows it finished, too.
    fn run_row_loop(&mut self, function: usize, chunk: &Range<usize>) -> (Status, usize) {
        assert!((1..=CHUNK).contains(&chunk.len()));
        self.aim(chunk);
        self.swap_sinks();
        for (sink, &room) in self.sinks.iter().zip(&self.plan.rooms) {
            self.frame[sink].try_edit_text(|text| text.reserve(room));
        }
        // SAFETY: the table is aimed at the chunk, and each sink has its room.
        let status = unsafe { self.call(function, 0..chunk.len()) };
        self.swap_sinks();
        (status, self.frame.header().first_row as usize)
    }

    /// Exchanges the host's text buffers with the frame's sinks.
    fn swap_sinks(&mut self) {
        let mut sinks = self.frame.slots_mut()[self.sinks.places()].iter_mut();
        let mut swap = |text: &mut String| {
            if let Some(sink) = sinks.next() {
                sink.try_edit_text(|held| std::mem::swap(held, text));
            }
        };
        match self.destination {
            Destination::Text(_, out) => swap(out),
            Destination::Columns(columns) => {
                for column in columns.iter_mut() {
                    if let Cells::Text(column) = &mut column.cells {
                        swap(&mut column.text);
                    }
                }
            }
        }
    }

    /// Fills the host's validity masks. Gives the first row, and the output in it, that is `None` with no mask.
    fn apply_masks(&mut self, start: usize, rows: usize) -> Option<(usize, usize)> {
        let Destination::Columns(columns) = self.destination else { return None };
        for validity in columns.iter_mut().filter_map(|column| column.validity.as_mut()) {
            validity[start..start + rows].fill(true);
        }
        let mut first_unmasked = None;
        for (&role, mask) in self.plan.columns.iter().zip(&self.scratch.columns) {
            let ColumnRole::Mask(place) = role else { continue };
            for row in (0..rows).filter(|&row| mask[row] != 0) {
                if !columns[place].mark_none(start + row) {
                    first_unmasked = Some(first_unmasked.map_or((row, place), |first: (_, _)| first.min((row, place))));
                    break;
                }
            }
        }
        first_unmasked
    }
}
