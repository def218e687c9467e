//! Runs a selection's own native code: the function for a row, and the loops of a batch.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Selection;
use super::batch::{Destination, Rows};
use super::column::{Cells, Column};
use super::program::Wanted;
use super::selection::At;
use crate::engine::{Fused, FusedKey, Purpose};
use crate::codegen::{CHUNK, Coordinates, Entry};
use crate::runtime::{Frame, Status};
use crate::plan::{EvalError, EvalErrorKind};

/// The code made so far. `None` stands for a cone that has no such code.
type Variants = Vec<(FusedKey, Option<Arc<Fused>>)>;

pub(super) type SharedCode = Mutex<Variants>;

/// What one selection keeps, so that it takes no lock and allocates nothing when it runs again.
#[derive(Default)]
pub(super) struct LocalCode {
    variants: Variants,
    /// The functions of a row, by where its coordinates come from, while the frame is prepared for them.
    rows: [Option<NonNull<[Entry]>>; 2],
    addresses: Vec<*mut u8>,
    temporaries: Vec<[u64; CHUNK]>,
    /// Stand in for the host's columns in a batch that is shorter than one pass of the wide loop.
    stand_ins: Vec<[u64; CHUNK]>,
}

impl LocalCode {
    pub fn forget_readiness(&mut self) {
        self.rows = [None; 2];
    }
}

fn find(variants: &Variants, key: FusedKey) -> Option<usize> {
    variants.iter().position(|(known, _)| *known == key)
}

/// Exchanges the host's text buffers with the frame's sinks.
fn swap_sinks(frame: &mut Frame, sinks: Range<u32>, destination: &mut Destination) {
    let mut sinks = frame.slots_mut()[sinks.start as usize..sinks.end as usize].iter_mut();
    let mut swap =
        |text: &mut String| _ = sinks.next().map(|sink| sink.try_edit_text(|held| std::mem::swap(held, text)));
    match destination {
        Destination::Text(_, out) => swap(out),
        Destination::Columns(columns) => columns.iter_mut().for_each(|column| {
            if let Cells::Text(column) = &mut column.cells {
                swap(&mut column.text);
            }
        }),
    }
}

impl Selection<'_> {
    /// Brings up to date what only externs reach, and gives whether none of that is `None`; or gives nothing if the
    /// row must run as its pulls.
    fn settle(&mut self) -> Option<bool> {
        let (machine, cone) = (self.machine.get(), &self.selected.cone);
        // An activation's cursor is an extern that moves with each row, so little would be left to fuse.
        if !cone.fuses || machine.slice.is_some() || machine.program.compiled.runner.native.is_none() {
            return None;
        }
        machine.start_pull().ok()?;
        for &slot in &cone.settled {
            let wanted = Wanted::new(&machine.program.compiled.runner, slot);
            if !machine.currency.is_current(wanted.segment, wanted.life) {
                // A failure may not be the row's first, which its pulls will find.
                cone.settles_quietly.then(|| machine.bring_up(wanted).ok())??;
            }
        }
        Some(cone.externs.iter().chain(&cone.settled).all(|&slot| !machine.slot(slot).none))
    }

    /// Readies the frame for code of one purpose, and gives that code's place among the local variants.
    fn ready(&mut self, purpose: Purpose, coordinates: Coordinates, format: Option<super::RowFormat>) -> Option<usize> {
        let key = FusedKey { purpose, coordinates, present: self.settle()? };
        let (machine, selected, variants) = (self.machine.get(), &self.selected, &mut self.local.variants);
        let place = find(variants, key).unwrap_or_else(|| {
            let (runner, mut shared) = (&machine.program.compiled.runner, selected.code.lock());
            let place = find(&shared, key).unwrap_or_else(|| {
                let template = format.map(|format| selected.template(format));
                let fused =
                    runner.native.as_ref().and_then(|native| native.fuse(runner, &selected.cone, key, template));
                shared.push((key, fused.map(Arc::new)));
                shared.len() - 1
            });
            variants.push(shared[place].clone());
            variants.len() - 1
        });
        variants[place].1.as_ref()?.code.prepare(&mut machine.frame, &mut machine.warmth.spill);
        Some(place)
    }

    #[inline(never)]
    fn ready_for_rows(&mut self, coordinates: Coordinates) -> Option<NonNull<[Entry]>> {
        let place = self.ready(Purpose::Row, coordinates, None)?;
        let entries = &*self.local.variants[place].1.as_ref()?.code.entries;
        if let (&[row], Coordinates::Cycle, true) = (entries, coordinates, self.machine.get().cells.is_empty()) {
            self.direct = row;
        }
        Some(*self.local.rows[coordinates as usize].insert(entries.into()))
    }

    /// Runs the row whose coordinates were just written, if it has code.
    #[inline(always)]
    pub(super) fn run_fused(&mut self, at: At) -> Option<Status> {
        let (coordinates, cycle) =
            if let At::Cycle(cycle) = at { (Coordinates::Cycle, cycle) } else { (Coordinates::Given, 0) };
        // Code with guards leaves any value in a step that it does not need, so all that it writes must be stale.
        if let (At::Coordinates(written), Some(_)) = (at, &self.selected.cone.guards)
            && written.len() < self.machine.get().program.graph().coordinates as usize
        {
            return None;
        }
        let parts = self.local.rows[coordinates as usize].or_else(|| self.ready_for_rows(coordinates))?;
        let frame = self.machine.get().frame.as_ptr();
        // SAFETY: the local variants keep the functions, which are this graph's. `ready` prepared the frame and checked
        // what they assume, and whatever could change that makes the selection forget them.
        let mut statuses = unsafe { parts.as_ref().iter().map(|part| part(frame, cycle)) };
        Some(statuses.find(|&status| status != Status::OK).unwrap_or(Status::OK))
    }

    /// Runs the rest of a batch in emitted loops, and gives whether it could.
    pub(super) fn batch_fused(
        &mut self,
        rows: Rows,
        range: Range<usize>,
        destination: &mut Destination,
    ) -> Result<bool, EvalError> {
        let (purpose, format) = match destination {
            Destination::Text(format, _) => (Purpose::Text(*format as usize), Some(*format)),
            Destination::Columns(columns) if columns.iter().any(|column| matches!(column.cells, Cells::Values(_))) => {
                return Ok(false);
            }
            Destination::Columns(_) => (Purpose::Columns, None),
        };
        let coordinates = if let Rows::From(_) = rows { Coordinates::Cycle } else { Coordinates::Given };
        let Some(place) = self.ready(purpose, coordinates, format) else { return Ok(false) };
        let Some(fused) = self.local.variants[place].1.clone() else { return Ok(false) };
        let pass = fused.batch.wide.map_or(1, |(_, rows)| rows);
        // Lanes are not so much faster than rows that a pass which is nearly all waste would pay.
        if range.len() < pass / 8 {
            return Ok(false);
        }
        let (mut start, mut outcome) = (range.start, Ok(()));
        while start < range.end && outcome.is_ok() {
            let left = range.end - start;
            // Only a batch of one chunk may be shorter than one pass of the wide loop.
            let length = if fused.batch.looping.is_none() || left <= CHUNK { left } else { CHUNK.min(left - pass) };
            let (done, result) = self.run_chunk(&fused, rows, start..start + length, destination);
            (start, outcome) = (start + done, result);
            if outcome.as_ref().is_err_and(|error| error.kind() == EvalErrorKind::Step)
                && self.selected.cone.guards.is_some()
            {
                self.machine.get().go(rows.at(start));
                outcome = self.explain(Status::failed(0)).and_then(|()| self.deliver(start, destination));
                if outcome.is_ok() {
                    start += 1;
                    self.ready(purpose, coordinates, format);
                }
            }
        }
        self.machine.get().go(rows.at(start.min(range.end - 1)));
        outcome.map(|()| true).map_err(|error| rows.blame(start, error))
    }

    /// Points the frame at each column's first row of a chunk.
    fn aim(&mut self, fused: &Fused, rows: Rows, chunk: &Range<usize>, destination: &mut Destination) {
        let LocalCode { addresses, temporaries, stand_ins, .. } = &mut self.local;
        let machine = self.machine.get();
        addresses.clear();
        if let Destination::Columns(columns) = destination {
            addresses.extend(columns.iter_mut().map(|column| match &mut column.cells {
                Cells::Words(_, words) => words[chunk.clone()].as_mut_ptr().cast(),
                Cells::Text(text) => {
                    text.ends.resize(chunk.end, 0);
                    text.ends[chunk.clone()].as_mut_ptr().cast()
                }
                Cells::Values(_) => unreachable!("values are delivered a row at a time"),
            }));
        }
        addresses.resize(self.selected.names.len(), std::ptr::null_mut());
        match rows {
            Rows::At(slices) => {
                addresses.extend(slices.iter().map(|slice| slice[chunk.clone()].as_ptr().cast_mut().cast()))
            }
            Rows::From(first) => machine.frame.header().first_cycle = first.wrapping_add(chunk.start as u64),
        }
        addresses
            .resize(self.selected.names.len() + machine.program.graph().coordinates as usize, std::ptr::null_mut());
        // Made with the first batch, so that a later, shorter one allocates nothing.
        stand_ins.resize(addresses.len(), [0; CHUNK]);
        temporaries.resize(temporaries.len().max(fused.batch.temporaries), [0; CHUNK]);
        addresses.extend(temporaries.iter_mut().map(|column| column.as_mut_ptr().cast()));
        machine.frame.header().columns = addresses.as_ptr();
    }

    /// Points the frame at columns of our own, which are long enough for a whole pass, in place of the host's.
    fn aim_at_stand_ins(&mut self, rows: Rows, chunk: &Range<usize>) {
        let LocalCode { addresses, stand_ins, .. } = &mut self.local;
        if let Rows::At(slices) = rows {
            for (stand_in, slice) in stand_ins[self.selected.names.len()..].iter_mut().zip(slices) {
                stand_in[..chunk.len()].copy_from_slice(&slice[chunk.clone()]);
            }
        }
        addresses.iter_mut().zip(stand_ins).for_each(|(address, column)| *address = column.as_mut_ptr().cast());
        self.machine.get().frame.header().columns = addresses.as_ptr();
    }

    /// What the wide function did not write, the looping one then overwrites.
    fn copy_from_stand_ins(&self, chunk: &Range<usize>, destination: &mut Destination) {
        let Destination::Columns(columns) = destination else { return };
        for (column, stand_in) in columns.iter_mut().zip(&self.local.stand_ins) {
            if let Cells::Words(_, words) = &mut column.cells {
                words[chunk.clone()].copy_from_slice(&stand_in[..chunk.len()]);
            }
        }
    }

    /// Gives how many rows were delivered.
    fn run_chunk(
        &mut self,
        fused: &Fused,
        rows: Rows,
        chunk: Range<usize>,
        destination: &mut Destination,
    ) -> (usize, Result<(), EvalError>) {
        let run = |frame: &mut Frame, function: usize, rows: Range<usize>| {
            (frame.header().first_row, frame.header().row_end) = (rows.start as u64, rows.end as u64);
            // SAFETY: `ready` prepared the frame, which is aimed at columns that hold `rows`, and that is a whole
            // number of passes. A chunk that needs temporaries is at most as long as they are, and each sink
            // has room for one.
            unsafe { fused.code.entries[function](frame.as_ptr(), 0) }
        };
        let (length, mut status) = (chunk.len(), Status::OK);
        if let Some((wide, pass)) = fused.batch.wide.filter(|&(_, pass)| length < pass) {
            self.aim(fused, rows, &chunk, destination);
            self.aim_at_stand_ins(rows, &chunk);
            status = run(&mut self.machine.get().frame, wide, 0..pass);
            self.copy_from_stand_ins(&chunk, destination);
        }
        self.aim(fused, rows, &chunk, destination);
        let machine = self.machine.get();
        let (sinks, frame, mut done) = (machine.program.graph().sinks.clone(), &mut machine.frame, length);
        if let Some((wide, pass)) = fused.batch.wide.filter(|&(_, pass)| length >= pass) {
            status = run(frame, wide, 0..length - length % pass);
            // The last rows are covered by a pass that overlaps the one before, which pure steps allow.
            if length % pass != 0 && status == Status::OK {
                status = run(frame, wide, length - pass..length);
            }
        }
        if let (Some(looping), Status::OK) = (fused.batch.looping, status) {
            swap_sinks(frame, sinks.clone(), destination);
            let sink_slots = &mut frame.slots_mut()[sinks.start as usize..];
            sink_slots
                .iter_mut()
                .zip(&fused.batch.rooms)
                .for_each(|(sink, &room)| _ = sink.try_edit_text(|text| text.reserve(room)));
            status = run(frame, looping, 0..length);
            done = frame.header().first_row as usize;
            swap_sinks(frame, sinks, destination);
        }
        let mut outcome = if status == Status::OK { Ok(()) } else { Err(self.error(status)) };
        done *= usize::from(status != Status::FAULT);
        if let Destination::Columns(columns) = destination {
            if let Some((row, place)) = self.apply_masks(fused, chunk.start, done, columns) {
                (done, outcome) = (row, Err(self.unmasked(place)));
            }
            columns.iter_mut().for_each(|column| column.truncate(chunk.start + done));
        }
        (done, outcome)
    }

    /// Fills the validity masks, and gives the first row, and the output in it, that is `None` with no mask to say so.
    fn apply_masks(&self, fused: &Fused, start: usize, rows: usize, columns: &mut [Column]) -> Option<(usize, usize)> {
        let first_temporary = self.local.addresses.len() - self.local.temporaries.len();
        let unmasked = columns.iter_mut().zip(&fused.batch.masks).enumerate().filter_map(|(place, (column, mask))| {
            let nones = mask.map(|mask| &self.local.temporaries[mask - first_temporary][..rows]);
            let Some(validity) = &mut column.validity else {
                return Some((nones?.iter().position(|&none| none != 0)?, place));
            };
            validity[start..start + rows].fill(true);
            for row in (start..).zip(nones?).filter(|&(_, &none)| none != 0).map(|(row, _)| row) {
                validity[row] = false;
                if let Cells::Words(_, words) = &mut column.cells {
                    words[row] = 0;
                }
            }
            None
        });
        unmasked.min()
    }
}
