//! One selection's rows and batches. Each runs as emitted code, or in stages, if it can, and otherwise as what it is defined to equal:
//! a row as its pulls, and a batch as its rows.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::ahead;
use super::batch::{ClosureRun, Ending, Scratch, StackRoom};
use super::column::{Column, Destination, Passed, TextColumn, Undelivered};
use super::feed::{At, BatchRows};
use super::gathered::{Gathered, GatheredColumn};
#[cfg(feature = "jit")]
use super::native::{
    batch::{in_place::run_in_place, run::PreparedBatch},
    translation::{Coordinates, Variant},
};
use super::outputs::Outputs;
use super::prepared::{Holder, Hosted, PreparedRows};
use super::selections::UsedSelections;
use super::state::State;
use super::tier::Engine;
use crate::ir::Name;
use crate::nodes::{Arguments, RowFormat};
use crate::plan::{EvalError, Wanted};
use crate::runtime::{InputId, Slot, SlotId, Status};
use crate::value::{PortType, ValueRef};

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
    /// Whether a pull may have made a step of a function current, since they were last all made stale.
    has_pulled: bool,
    scratch: Scratch,
}

// SAFETY: the pointers lead only into the frame that `rows` holds, or are set anew by each batch that follows them.
unsafe impl<O: Send> Send for Session<'_, O> {}

/// Why a direct row did not succeed.
pub(crate) struct Stopped(Status);

impl Stopped {
    /// Whether it has yet to be computed, with [`Session::row`]. If not, [`Session::conclude`] finishes it.
    pub fn has_not_run(&self) -> bool {
        self.0 == Status::NOT_RUN
    }
}

impl<'k, O> Session<'k, O> {
    /// Selects the outputs at these places.
    pub fn new(holder: Holder<'k, O>, places: Vec<usize>) -> Self {
        Self::of(PreparedRows::new(holder, |state| state.runner().outputs_varying(places, state.driven_inputs())))
    }

    /// Selects slots that the graph exposes, for batches over tables with the inputs of `like`.
    pub fn gathering(holder: Holder<'k, O>, slots: Vec<(Name, SlotId)>, like: &Gathered) -> Self {
        Self::of(PreparedRows::new(holder, |state| {
            state.runner().slots_varying(slots, like.externs(state.runner().graph()))
        }))
    }

    /// The same for the outputs at these places.
    pub fn over(holder: Holder<'k, O>, places: Vec<usize>, like: &Gathered) -> Self {
        Self::of(PreparedRows::new(holder, |state| {
            state.runner().outputs_varying(places, like.externs(state.runner().graph()))
        }))
    }

    /// For the outputs of a function. They are of the state's runner.
    pub(super) fn sharing(holder: Holder<'k, O>, outputs: Arc<Outputs>) -> Self {
        Self { scratch: Scratch::borrowing(), ..Self::of(PreparedRows::new(holder, |_| outputs)) }
    }

    fn of(rows: PreparedRows<'k, O>) -> Self {
        Self {
            rows,
            first_slots: [&raw const NO_OUTPUT; FIRST_SLOTS],
            is_readable: false,
            has_pulled: true,
            scratch: Scratch::default(),
        }
    }

    pub fn outputs(&self) -> &Outputs {
        self.rows.outputs()
    }

    pub(super) fn shared_outputs(&self) -> &Arc<Outputs> {
        self.rows.outputs()
    }

    /// Emits the code of each way to run a selection, and makes room for it.
    pub fn prepare(&mut self) {
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        ahead::prepare_rows(state, outputs);
        ahead::prepare_batches(state, outputs, &mut self.scratch, None);
        let written = outputs.as_text.as_deref().unwrap_or(outputs);
        ahead::prepare_rows(state, written);
        for format in RowFormat::ALL {
            outputs.template(format);
            ahead::prepare_batches(state, written, &mut self.scratch, Some(format));
        }
    }

    /// The same for a function.
    pub(super) fn prepare_calls(&mut self) {
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        let can_have_gaps = outputs.signature().is_some_and(|signature| signature.has_gaps());
        ahead::prepare_calls(state, outputs, &mut self.scratch, can_have_gaps);
    }

    /// The address of a function's code, prepared on the frame for the externs as they are, if it has any. It is good
    /// until something else changes the state.
    pub(super) fn call_code(&mut self) -> Option<*const ()> {
        #[cfg(feature = "jit")]
        {
            let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
            if outputs.cone.obstacle.is_some() || state.runner().generator.is_none() {
                return None;
            }
            let variant = Variant { coordinates: Coordinates::CALL, all_present: state.settle(outputs)? };
            let code = outputs.row_code(state.runner().generator.as_ref()?, variant)?.prepare(state.frame());
            self.forget_pulls();
            code.only_function().map(|entry| entry as *const ())
        }
        #[cfg(not(feature = "jit"))]
        None
    }

    /// A batch of a function.
    #[inline]
    pub(super) fn call_columns(&mut self, arguments: &Passed, columns: &mut [Column]) -> Result<(), EvalError> {
        #[cfg(feature = "jit")]
        {
            let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
            if run_in_place(state, outputs, &mut self.scratch, arguments, columns).is_some() {
                return Ok(());
            }
        }
        self.call_in_stages(arguments, columns)
    }

    #[inline(never)]
    fn call_in_stages(&mut self, arguments: &Passed, columns: &mut [Column]) -> Result<(), EvalError> {
        let mut room: StackRoom = [MaybeUninit::uninit(); _];
        // SAFETY: this is a function's only way to a block, and `prepare_calls` has reserved each that it can need.
        unsafe { self.scratch.borrow(&mut room) };
        self.batch_of_outputs(BatchRows::Passed(arguments), arguments.rows, Destination::Columns(columns))
    }

    pub(super) fn note_pulls(&mut self) {
        self.has_pulled = true;
    }

    /// Makes stale all that a function's arguments reach. It then stays so, however often code writes their slots.
    fn forget_pulls(&mut self) {
        if std::mem::take(&mut self.has_pulled) {
            let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
            state.expire_rows(&outputs.cone);
        }
    }

    /// Has the code outlive this session.
    pub fn keep_in(&self, used: &UsedSelections) {
        used.keep(self.rows.outputs());
    }

    pub fn has_effects(&self) -> bool {
        let cone = &self.outputs().cone;
        cone.has_effects || cone.settles_with_effects
    }

    pub fn has_side_channel(&self) -> bool {
        let cone = &self.outputs().cone;
        cone.has_side_channel || cone.settles_with_effects
    }

    /// Whether a slot that the outputs need may hold another value in each row.
    pub fn varies(&self, slot: SlotId) -> bool {
        self.outputs().cone.varies(&self.outputs().graph, slot)
    }

    /// Whether the outputs need an input that varies.
    pub fn reads(&self, input: InputId) -> bool {
        self.outputs().cone.reads(&self.outputs().graph).any(|slot| slot == input.slot())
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

    /// The same after a write, if no more need be done than to settle the externs again.
    #[inline(always)]
    pub fn resumed_row(&mut self, cycle: u64) -> Result<(), Stopped> {
        if self.is_readable && self.rows.resume() { self.direct_row(cycle) } else { Err(Stopped(Status::NOT_RUN)) }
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

    pub(super) fn pull_each(&mut self) -> Result<(), EvalError> {
        self.pull_each_by(State::bring_up)
    }

    /// `bring_up` is one of the state's ways to make a slot current.
    #[inline(always)]
    fn pull_each_by(
        &mut self,
        bring_up: unsafe fn(&mut State, Wanted) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        self.has_pulled = true;
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        state.start_pull()?;
        for &wanted in &outputs.wanted {
            // SAFETY: the outputs are of the state's runner.
            unsafe { bring_up(state, wanted)? };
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

    fn find_failure(&mut self, status: Status) -> Result<(), EvalError> {
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        if outputs.cone.replays_failures() && !status.is_fatal() {
            return self.replay();
        }
        Err(state.error(status))
    }

    /// Runs the row where the kernel is by its pulls, with no emitted code.
    pub(super) fn replay(&mut self) -> Result<(), EvalError> {
        self.pull_each_by(State::replay)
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
    #[inline]
    pub fn batch(&mut self, rows: BatchRows, count: usize, destination: Destination) -> Result<(), EvalError> {
        let Some(as_text) = self.outputs().as_text.as_ref().filter(|_| destination.format().is_some()).cloned() else {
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
        if let Err(refusal) = self.check(rows, count, &mut destination) {
            self.forget_row();
            return Err(refusal);
        }
        let outcome = self.deliver_all(rows, count, &mut destination);
        self.forget_row();
        self.check_offsets(rows, &mut destination)?;
        // An error is large, and returning the outcome whole would copy one's worth of bytes.
        outcome?;
        Ok(())
    }

    #[inline]
    fn forget_row(&mut self) {
        if self.is_readable {
            self.set_readable(false);
        }
    }

    /// Fills a column for each output, up to the first row that fails or has a `None`. `texts` is scratch.
    pub fn fill_gathered(
        &mut self,
        inputs: &Gathered,
        count: usize,
        results: &mut [GatheredColumn],
        texts: &mut Vec<TextColumn>,
    ) -> Result<(), EvalError> {
        assert!(results.iter().map(GatheredColumn::port).eq(self.outputs().ports.iter().copied()));
        texts.resize(results.len(), TextColumn::default());
        let mut columns = SmallVec::<[Column; 8]>::new();
        for (result, text) in results.iter_mut().zip(texts.iter_mut()) {
            columns.push(match result.port() {
                PortType::Str => text.into(),
                port => Column::of_words(port, result.words_mut(count)),
            });
        }
        let outcome = self.batch(BatchRows::Gathered(inputs), count, Destination::Columns(&mut columns));
        drop(columns);
        // From a row that failed on, the words may be of no type.
        let delivered = outcome.as_ref().map_or_else(|error| error.cycle().unwrap_or(0) as usize, |()| count);
        for (result, text) in results.iter_mut().zip(&*texts) {
            result.truncate(if result.port() == PortType::Str { 0 } else { delivered });
            for text in text.iter().take(delivered) {
                _ = result.push(ValueRef::Str(text));
            }
        }
        outcome
    }

    /// Refuses slices and columns that do not fit, and empties the columns of text.
    fn check(&self, rows: BatchRows, count: usize, destination: &mut Destination) -> Result<(), EvalError> {
        let expected = self.hosted().state.runner().graph().coordinates.len();
        if let BatchRows::At(slices) = rows
            && (slices.len() != expected || slices.iter().any(|slice| slice.len() != count))
        {
            return Err(EvalError::refused(format_args!(
                "expected {expected} slices of coordinates, all of one length"
            )));
        }
        if let BatchRows::Gathered(inputs) = rows {
            let Outputs { graph, cone, .. } = self.outputs();
            let fits = |(input, column): (&InputId, &GatheredColumn)| {
                column.port() == graph.port(input.slot()) && column.words().len() == count
            };
            assert!(graph.coordinates.iter().chain(cone.varying.iter().copied()).eq(inputs.inputs().iter().copied()));
            assert!(
                inputs.columns.len() == inputs.inputs().len() && inputs.inputs().iter().zip(&inputs.columns).all(fits)
            );
        }
        let Destination::Columns(columns) = destination else { return Ok(()) };
        let Outputs { names, ports, .. } = self.outputs();
        if columns.len() != ports.len() {
            return Err(EvalError::refused(format_args!("expected {} columns, found {}", ports.len(), columns.len())));
        }
        for ((column, &port), name) in columns.iter_mut().zip(ports).zip(names) {
            if !column.takes(port, count) {
                return Err(EvalError::refused(format_args!(
                    "expected a column with room for {count} of {port} for `{name}`"
                )));
            }
            column.truncate(0);
        }
        Ok(())
    }

    /// Fails at the first row that ends past what its column's offsets can say.
    #[inline]
    fn check_offsets(&self, rows: BatchRows, destination: &mut Destination) -> Result<(), EvalError> {
        let Destination::Columns(columns) = destination else { return Ok(()) };
        let overflows =
            columns.iter().enumerate().filter_map(|(place, column)| Some((column.first_overflow()?, place)));
        let Some((row, place)) = overflows.min() else { return Ok(()) };
        destination.truncate(row);
        Err(rows.blame(row, EvalError::about(&self.outputs().names[place], &"is too long for its column's offsets")))
    }

    fn deliver_all(&mut self, rows: BatchRows, count: usize, destination: &mut Destination) -> Result<(), EvalError> {
        // What keeps the stages from the first row may be gone after it.
        let mut tries_left = 2;
        // The last row's side channels must be left current.
        let staged_end = count.saturating_sub(self.outputs().cone.has_side_channel.into());
        let mut row = 0;
        while row < count {
            if tries_left > 0 && row < staged_end {
                match self.run_stages(rows, row..staged_end, destination) {
                    None => tries_left -= 1,
                    Some((next, Ending::Declined)) => (row, tries_left) = (next, 0),
                    Some((next, Ending::Finished)) => {
                        row = next;
                        continue;
                    }
                    Some((next, ending)) => {
                        row = self.follow(ending, rows, next, destination)?;
                        continue;
                    }
                }
            }
            let outcome = self.row_of_batch(rows.at(row)).and_then(|()| self.deliver(row, destination));
            outcome.map_err(|error| rows.blame(row, error))?;
            row += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn row_of_batch(&mut self, at: At) -> Result<(), EvalError> {
        let At::Cycle(cycle) = at else { return self.row(at) };
        match self.direct_row(cycle) {
            Err(stopped) if stopped.has_not_run() => self.row(at),
            outcome => outcome.or_else(|stopped| self.conclude(stopped)),
        }
    }

    /// Runs rows in the engine's stages, if it has any for them. Gives the first that was not delivered, and why.
    fn run_stages(
        &mut self,
        rows: BatchRows,
        range: Range<usize>,
        destination: &mut Destination,
    ) -> Option<(usize, Ending)> {
        /// Setting columns up costs about as much as so many rows.
        const FEWEST_ROWS_BY_COLUMNS: usize = 3;
        let passed = if let BatchRows::Passed(arguments) = rows { Some(arguments) } else { None };
        if passed.is_some() {
            self.forget_pulls();
        }
        let (Hosted { state, .. }, outputs) = self.rows.hosted_mut();
        let (row, ending) = match state.runner().engine() {
            _ if outputs.cone.batch_obstacle.is_some() => return None,
            #[cfg(feature = "jit")]
            Engine::Native => PreparedBatch::new(state, outputs, &mut self.scratch, rows, range.len(), destination)?
                .run(range.clone()),
            Engine::Closures => {
                let batch = outputs
                    .closure_batch(state.settle(outputs)? && passed.is_none_or(|passed| !passed.has_gaps))
                    .ok()?;
                if state.runner().is_realtime && outputs.cone.reads_externs() {
                    ahead::closure_batches(state, outputs, &mut self.scratch);
                }
                batch.reserve(&mut self.scratch);
                if range.len() < FEWEST_ROWS_BY_COLUMNS || !batch.suits(&outputs.cone, destination) {
                    return None;
                }
                let (feeding, template) =
                    (state.feeding(rows)?, destination.format().map(|format| outputs.template(format)));
                let Outputs { graph, cone, offsets, .. } = outputs;
                let (unit, frame) = (state.runner().vector_unit, state.frame());
                let run = ClosureRun { graph, cone, offsets, template, frame, feeding, unit, destination };
                // SAFETY: the outputs are of the state's runner, and the plan is that for what `settle` found.
                unsafe { batch.run(run, &mut self.scratch, range.clone()) }
            }
            _ => return None,
        };
        if passed.is_none() {
            state.leave_batch(&outputs.cone, rows.at(row.min(range.end - 1)));
        }
        Some((row, ending))
    }

    /// Does what the stages' ending asks, at `row`, and gives the next row to run.
    #[cold]
    fn follow(
        &mut self,
        ending: Ending,
        rows: BatchRows,
        row: usize,
        destination: &mut Destination,
    ) -> Result<usize, EvalError> {
        destination.truncate(row);
        let error = match ending {
            Ending::Finished | Ending::Declined => return Ok(row),
            Ending::Replay { until } => {
                for row in row..until {
                    self.hosted_mut().state.go(rows.at(row));
                    let outcome = self.replay().and_then(|()| self.deliver(row, destination));
                    outcome.map_err(|error| rows.blame(row, error))?;
                }
                return Ok(until);
            }
            Ending::Failed => self.scratch.failure().take().expect("the stage has left its error"),
            #[cfg(feature = "jit")]
            Ending::Fatal(status) => self.hosted_mut().state.error(status),
            Ending::Unmasked { place } => self.unmasked(place),
        };
        Err(rows.blame(row, error))
    }

    /// Delivers the row that has just been computed.
    fn deliver(&self, row: usize, destination: &mut Destination) -> Result<(), EvalError> {
        // SAFETY: as for `readable`.
        let slots = unsafe { Arguments::new(self.rows.frame(), &self.outputs().offsets) };
        let template = destination.format().map(|format| self.outputs().template(format));
        destination.deliver(row, slots, template).map_err(|undelivered| match undelivered {
            Undelivered::Unmasked { place } => self.unmasked(place),
            Undelivered::Failed(error) => error,
        })
    }

    fn unmasked(&self, place: usize) -> EvalError {
        EvalError::about(&self.outputs().names[place], &"is None, and its column has no validity mask")
    }
}
