//! One selection's rows and batches. Each runs as emitted code if it can, and otherwise as what it is defined to equal:
//! a row as its pulls, and a batch as its rows.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::column::{BatchRows, Destination};
#[cfg(feature = "jit")]
use super::native::batch::run::{Ending, PreparedBatch, Scratch};
use super::outputs::Outputs;
use super::prepared::{Holder, Hosted, PreparedRows};
use super::state::At;
use crate::nodes::{Arguments, RowFormat, panic_text};
use crate::plan::{EvalError, EvalErrorKind};
use crate::runtime::{Slot, Status};

/// So many outputs are read with no bounds check.
const FIRST_SLOTS: usize = 16;

static NO_OUTPUT: Slot = Slot::NO_WORD;

pub(crate) struct Session<'k, O> {
    rows: PreparedRows<'k, O>,
    /// The slots of the first outputs while they can be read, and otherwise `NO_OUTPUT`.
    first_slots: [*const Slot; FIRST_SLOTS],
    /// Whether the last thing computed was a row, and it succeeded. No code is prepared while it is not, so the row
    /// that changes this cannot take the direct way, and one that does take it pays nothing.
    is_readable: bool,
    #[cfg(feature = "jit")]
    scratch: Scratch,
}

// SAFETY: the pointers lead only into the frame that `rows` holds.
unsafe impl<O: Send> Send for Session<'_, O> {}

/// Why a direct row did not succeed.
pub(crate) struct Stopped(Status);

impl Stopped {
    /// Whether it has yet to be computed, with [`Session::row`]. If not, [`Session::conclude`] finishes it.
    pub fn has_not_run(&self) -> bool {
        self.0 == Status::NOT_RUN
    }
}

fn refused(why: fmt::Arguments) -> EvalError {
    EvalError::new(EvalErrorKind::Refused, why)
}

impl<'k, O> Session<'k, O> {
    /// Selects the outputs at these places.
    pub fn new(holder: Holder<'k, O>, places: Vec<usize>) -> Self {
        Self {
            rows: PreparedRows::new(holder, places),
            first_slots: [&raw const NO_OUTPUT; FIRST_SLOTS],
            is_readable: false,
            #[cfg(feature = "jit")]
            scratch: Scratch::default(),
        }
    }

    pub fn outputs(&self) -> &Outputs {
        self.rows.outputs()
    }

    #[inline(always)]
    pub fn hosted(&self) -> &Hosted<O> {
        self.rows.hosted()
    }

    #[inline]
    pub fn hosted_mut(&mut self) -> &mut Hosted<O> {
        self.rows.hosted_mut().0
    }

    /// Computes the row of a cycle, if that takes one call of emitted code and no more.
    #[inline(always)]
    pub fn direct_row(&mut self, cycle: u64) -> Result<(), Stopped> {
        match self.rows.run_directly(cycle) {
            Status::OK => Ok(()),
            status => Err(Stopped(status)),
        }
    }

    #[inline(always)]
    pub fn row(&mut self, at: At) -> Result<(), EvalError> {
        let outcome = match self.rows.run(at) {
            Status::OK => Ok(()),
            Status::NOT_RUN => self.pull_each(),
            status => return self.conclude(Stopped(status)),
        };
        if outcome.is_ok() != self.is_readable {
            self.set_readable(outcome.is_ok());
        }
        outcome
    }

    fn pull_each(&mut self) -> Result<(), EvalError> {
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        state.start_pull()?;
        for &wanted in &outputs.wanted {
            // SAFETY: the outputs are of the state's runner.
            unsafe { state.bring_up(wanted)? };
        }
        Ok(())
    }

    /// Finishes a row whose code has stopped.
    #[cold]
    pub fn conclude(&mut self, Stopped(status): Stopped) -> Result<(), EvalError> {
        let outcome = self.find_failure(status);
        self.set_readable(outcome.is_ok());
        outcome
    }

    /// Code with guards does not know which failure comes first, or even that there is one, so its row is replayed.
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    fn find_failure(&mut self, status: Status) -> Result<(), EvalError> {
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        #[cfg(feature = "jit")]
        if outputs.cone.guards.is_some() && !status.is_fatal() {
            state.start_pull()?;
            for &wanted in &outputs.wanted {
                // SAFETY: the outputs are of the state's runner.
                unsafe { state.replay(wanted)? };
            }
            return Ok(());
        }
        Err(state.error(status))
    }

    #[cold]
    fn set_readable(&mut self, is_readable: bool) {
        self.is_readable = is_readable;
        if !is_readable {
            self.rows.hosted_mut();
        }
        let frame = self.rows.frame();
        for (slot, &offset) in self.first_slots.iter_mut().zip(&self.rows.outputs().offsets) {
            *slot = if is_readable { frame.wrapping_byte_add(offset as usize).cast() } else { &raw const NO_OUTPUT };
        }
    }

    #[inline]
    fn readable(&self) -> Arguments<'_> {
        let offsets = if self.is_readable { &*self.outputs().offsets } else { &[] };
        // SAFETY: the offsets are those of slots of the frame, which is written only through `&mut self`.
        unsafe { Arguments::new(self.rows.frame(), offsets) }
    }

    /// An output of the last row. It is `None` past the last output, and unless that row succeeded.
    #[inline(always)]
    pub fn slot(&self, place: usize) -> &Slot {
        match self.first_slots.get(place) {
            // SAFETY: as for `readable`.
            Some(&slot) => unsafe { &*slot },
            None => self.readable().slot(place).unwrap_or(&NO_OUTPUT),
        }
    }

    /// Appends the last row, if it succeeded.
    pub fn write_row(&self, format: RowFormat, out: &mut String) {
        if self.is_readable {
            self.outputs().template(format).render(self.readable(), out);
        }
    }

    /// Delivers `count` rows, up to the first that fails.
    pub fn batch(&mut self, rows: BatchRows, count: usize, destination: Destination) -> Result<(), EvalError> {
        let (Destination::Text(..), Some(as_text)) = (&destination, self.outputs().as_text.clone()) else {
            return self.batch_of_outputs(rows, count, destination);
        };
        self.set_readable(false);
        let own = self.rows.exchange_outputs(as_text);
        let outcome = self.batch_of_outputs(rows, count, destination);
        self.rows.exchange_outputs(own);
        outcome
    }

    fn batch_of_outputs(
        &mut self,
        rows: BatchRows,
        count: usize,
        mut destination: Destination,
    ) -> Result<(), EvalError> {
        let outcome =
            self.check(rows, count, &mut destination).and_then(|()| self.deliver_all(rows, count, destination));
        if self.is_readable {
            self.set_readable(false);
        }
        outcome
    }

    /// Refuses slices and columns that do not fit, and empties the columns of text.
    fn check(&self, rows: BatchRows, count: usize, destination: &mut Destination) -> Result<(), EvalError> {
        let expected = self.hosted().state.runner().graph().coordinates.len();
        if let BatchRows::At(slices) = rows
            && (slices.len() != expected || slices.iter().any(|slice| slice.len() != count))
        {
            return Err(refused(format_args!("expected {expected} slices of coordinates, all of one length")));
        }
        let Destination::Columns(columns) = destination else { return Ok(()) };
        let Outputs { names, ports, .. } = self.outputs();
        if columns.len() != ports.len() {
            return Err(refused(format_args!("expected {} columns, found {}", ports.len(), columns.len())));
        }
        for ((column, &port), name) in columns.iter_mut().zip(ports).zip(names) {
            if !column.takes(port, count) {
                return Err(refused(format_args!("expected a column with room for {count} of {port} for `{name}`")));
            }
            column.truncate(0);
        }
        Ok(())
    }

    fn deliver_all(&mut self, rows: BatchRows, count: usize, mut destination: Destination) -> Result<(), EvalError> {
        // What keeps the emitted loops from the first row may be gone after it.
        #[cfg(feature = "jit")]
        let mut tries_left = 2;
        let mut row = 0;
        while row < count {
            #[cfg(feature = "jit")]
            if tries_left > 0 {
                match self.emitted_loops(rows, row..count, &mut destination) {
                    Some(next) => {
                        row = next?;
                        continue;
                    }
                    None => tries_left -= 1,
                }
            }
            let outcome = self.row(rows.at(row)).and_then(|()| self.deliver(row, &mut destination));
            outcome.map_err(|error| rows.blame(row, error))?;
            row += 1;
        }
        Ok(())
    }

    /// Runs rows in emitted loops if it can, and gives the first that is still to be delivered.
    #[cfg(feature = "jit")]
    fn emitted_loops(
        &mut self,
        rows: BatchRows,
        range: std::ops::Range<usize>,
        destination: &mut Destination,
    ) -> Option<Result<usize, EvalError>> {
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        let batch = PreparedBatch::new(state, outputs, &mut self.scratch, rows, range.len(), destination)?;
        let (row, ending) = batch.run(range.clone());
        state.go(rows.at(row.min(range.end - 1)));
        state.expire_guarded(&outputs.cone);
        let outcome = match ending {
            Ending::Finished => return Some(Ok(row)),
            Ending::Unmasked { place } => Err(self.unmasked(place)),
            Ending::Stopped(status) => self.conclude(Stopped(status)).and_then(|()| self.deliver(row, destination)),
        };
        Some(outcome.map(|()| row + 1).map_err(|error| rows.blame(row, error)))
    }

    fn deliver(&self, row: usize, destination: &mut Destination) -> Result<(), EvalError> {
        match destination {
            Destination::Text(format, out) => {
                // A host's value writes its own text, and may panic.
                let start = out.len();
                catch_unwind(AssertUnwindSafe(|| self.write_row(*format, out))).map_err(|payload| {
                    out.truncate(start);
                    panic_text(payload, |text| refused(format_args!("writing a row panicked: {text}")))
                })
            }
            Destination::Columns(columns) => {
                let is_lost = |&place: &usize| self.slot(place).none && !columns[place].takes_none();
                if let Some(place) = (0..columns.len()).find(is_lost) {
                    return Err(self.unmasked(place));
                }
                for (place, column) in columns.iter_mut().enumerate() {
                    column.put(row, self.slot(place));
                }
                Ok(())
            }
        }
    }

    fn unmasked(&self, place: usize) -> EvalError {
        refused(format_args!("`{}` is None, and its column has no validity mask", self.outputs().names[place]))
    }
}
