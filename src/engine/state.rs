//! One kernel's frame, which of its segments are current, and the pull that runs the others.
//!
//! A state owns its frame and a share of the runner that the frame, the currency and the code of its pulls were all
//! made for, and none of them is ever replaced. That is what each unchecked access here rests on.

use std::ptr::NonNull;
use std::sync::Arc;

use super::cell::{AttachedCells, SharedCell};
use super::column::Passed;
use super::feed::{At, BatchRows, Feeding};
use super::gathered::Gathered;
#[cfg(feature = "jit")]
use super::native::executable::Prepared;
use super::outputs::Outputs;
use super::runner::Runner;
use super::tier::Engine;
use super::{closures, interpreter};
use crate::options::Provenance;
use crate::plan::{Cone, Currency, EvalError, Life, Wanted};
use crate::runtime::{Frame, InputId, Slot, SlotId, Status};
use crate::value::{PortType, ValueRef};

pub(crate) struct State {
    frame: Frame,
    currency: Currency,
    /// The function of each segment, once there is one and the frame has been prepared for it.
    #[cfg(feature = "jit")]
    pulls: Option<Prepared>,
    /// The number of coordinates, if writing them all only starts a new epoch; else more than any slice holds.
    epoch_coordinates: usize,
    /// The function's outputs, or none if a pull has anything to do first.
    quick_outputs: NonNull<[Wanted]>,
    has_faulted: bool,
    /// Under `Provenance::Pull`, the inputs written since the last pull. It never grows past its first capacity.
    written: Vec<InputId>,
    /// In an activation, the input that is the driving cursor's ordinal, and where its slice starts.
    driven: Option<(InputId, u64)>,
    cells: AttachedCells,
    runner: Arc<Runner>,
}

// SAFETY: the pointers lead only into the frame, and into what the runner keeps, which is `Sync`.
unsafe impl Send for State {}

/// The commonest types are built where they are returned. Through `get` they would be copied there.
#[inline(never)]
fn read_other(slot: &Slot) -> Result<ValueRef<'_>, EvalError> {
    if slot.holds_a(PortType::F64) {
        return Ok(ValueRef::F64(f64::from_bits(slot.word())));
    }
    match slot.as_str() {
        Some(text) => Ok(ValueRef::Str(text)),
        None => Ok(slot.get()),
    }
}

impl State {
    /// A state whose inputs are at their defaults, and in which nothing is current.
    pub fn new(runner: Arc<Runner>) -> Self {
        let frame = Frame::new(&runner.graph().start);
        let cells = AttachedCells::new(runner.graph(), runner.cells.iter().map(|&input| (input, &frame[input.slot()])));
        Self::with(frame, Currency::new(&runner.schedule), cells, runner)
    }

    fn with(mut frame: Frame, currency: Currency, cells: AttachedCells, runner: Arc<Runner>) -> Self {
        let (provenance, graph) = (runner.provenance, runner.graph());
        let defers = provenance == Provenance::Pull;
        let is_watchful = defers || runner.is_volatile || runner.has_cells();
        frame.header().watches = cells.watches(true);
        #[cfg_attr(not(feature = "jit"), expect(unused_mut))]
        let mut state = Self {
            frame,
            currency,
            #[cfg(feature = "jit")]
            pulls: None,
            epoch_coordinates: if provenance == Provenance::PushPull { graph.coordinates.len() } else { usize::MAX },
            quick_outputs: if is_watchful { &[][..] } else { &runner.wanted }.into(),
            has_faulted: false,
            written: Vec::with_capacity(if defers { graph.inputs.len() } else { 0 }),
            driven: None,
            cells,
            runner,
        };
        #[cfg(feature = "jit")]
        if state.runner.is_realtime {
            state.prepare_pulls();
        }
        state
    }

    /// A copy with the same inputs, cells and current steps.
    pub fn fork(&self) -> Self {
        let mut fork = Self::with(self.frame.fork(), self.currency.clone(), self.cells.clone(), self.runner.clone());
        fork.written.extend(&self.written);
        (fork.driven, fork.has_faulted, fork.quick_outputs) = (self.driven, self.has_faulted, self.quick_outputs);
        fork
    }

    pub(super) fn runner(&self) -> &Arc<Runner> {
        &self.runner
    }

    /// The frame, for code of this state's graph to be prepared on, or run on.
    pub(super) fn frame(&mut self) -> &mut Frame {
        &mut self.frame
    }

    #[inline(always)]
    pub fn input(&self, input: InputId) -> &Slot {
        &self.frame[input.slot()]
    }

    /// Writes an input, if the value is of its type. A coordinate is never `None`.
    #[must_use]
    pub fn write(&mut self, input: InputId, value: ValueRef) -> bool {
        let graph = self.runner.graph();
        let is_allowed = graph.inputs.contains(input) && !(value.is_none() && graph.coordinates.contains(input));
        if !is_allowed || !self.frame[input.slot()].set(value) {
            return false;
        }
        self.note_write(input);
        true
    }

    pub(super) fn slot(&self, slot: SlotId) -> &Slot {
        &self.frame[slot]
    }

    /// Has `write` give an input's slot a value.
    pub(super) fn write_with(&mut self, input: InputId, write: impl FnOnce(&mut Slot)) {
        write(&mut self.frame[input.slot()]);
        self.note_write(input);
    }

    /// Writes an input by exchanging its slot with another of its type.
    pub(super) fn exchange(&mut self, input: InputId, other: &mut Slot) {
        assert_eq!(self.input(input).port(), other.port());
        self.write_with(input, |slot| std::mem::swap(slot, other));
    }

    /// Counts each coordinate as written.
    #[inline(always)]
    pub(super) fn rewrite_coordinates(&mut self) {
        self.currency.expire(Life::Row);
    }

    /// Writes the input at this place if it is an extern, and the value is a `u64` or an `f64` of its type.
    #[inline(always)]
    #[must_use]
    pub fn write_number(&mut self, index: usize, value: &ValueRef) -> bool {
        let (port, word) = match *value {
            ValueRef::U64(word) => (PortType::U64, word),
            ValueRef::F64(float) => (PortType::F64, float.to_bits()),
            _ => return false,
        };
        if self.runner.is_extern.get(index) != Some(&true) {
            return false;
        }
        // SAFETY: each input has the slot of its place.
        let slot = unsafe { self.frame.slots_mut().get_unchecked_mut(index) };
        if slot.port() != port {
            return false;
        }
        // SAFETY: the word is of the slot's type.
        unsafe { slot.set_word(word) };
        self.note_write(InputId(index as u32));
        true
    }

    /// Makes stale what an input reaches, now or at the next pull.
    #[inline(always)]
    fn note_write(&mut self, input: InputId) {
        if !self.currency.is_blank() {
            self.expire_readers(input);
        }
    }

    #[inline(never)]
    fn expire_readers(&mut self, input: InputId) {
        match self.runner.provenance {
            Provenance::Raw => self.currency.expire_all(),
            Provenance::Pull if self.written.len() < self.written.capacity() => self.written.push(input),
            _ => self.currency.expire_readers(&self.runner.schedule, input),
        }
    }

    /// Writes the first `count` coordinates, or all of them.
    #[inline(always)]
    fn write_coordinates(&mut self, count: usize, coordinate: impl Fn(usize) -> u64) {
        if count < self.epoch_coordinates {
            return self.write_each_coordinate(count, coordinate);
        }
        // SAFETY: the verifier makes the first inputs the coordinates, all `u64`.
        let mut write =
            |index: usize| unsafe { self.frame.slots_mut().get_unchecked_mut(index).set_word(coordinate(index)) };
        if self.epoch_coordinates == 1 {
            write(0);
        } else {
            for index in 0..self.epoch_coordinates {
                write(index);
            }
        }
        self.currency.expire(Life::Row);
    }

    #[inline(never)]
    fn write_each_coordinate(&mut self, count: usize, coordinate: impl Fn(usize) -> u64) {
        for input in self.runner.graph().coordinates.iter().take(count) {
            _ = self.write(input, ValueRef::U64(coordinate(input.index())));
        }
    }

    /// Writes the first coordinates. With too few the rest keep their values, and extra ones are ignored.
    #[inline(always)]
    pub fn set_coordinates(&mut self, coordinates: &[u64]) {
        match *coordinates {
            [only] if self.epoch_coordinates == 1 => self.write_coordinates(1, move |_| only),
            _ => self.set_several(coordinates),
        }
    }

    #[inline(never)]
    fn set_several(&mut self, coordinates: &[u64]) {
        self.write_coordinates(coordinates.len(), move |index| coordinates[index]);
    }

    /// Has each move to a cycle also write this input, as `start` plus the cycle.
    pub fn drive(&mut self, ordinal: InputId, start: u64) {
        self.driven = Some((ordinal, start));
    }

    pub(super) fn driven_inputs(&self) -> Vec<InputId> {
        self.driven.iter().map(|&(ordinal, _)| ordinal).collect()
    }

    /// Whether only pulls may run a row at given coordinates. Such a row does not move a cursor, so a side channel that
    /// reads only its ordinal must stay current, and code would run it again or make it stale.
    pub(super) fn pulls_given_rows(&self) -> bool {
        self.driven.is_some() && self.runner.has_side_channel
    }

    /// Where a batch's inputs come from. Gives nothing if its rows must run by themselves.
    pub(super) fn feeding<'a>(&self, rows: BatchRows<'a>) -> Option<Feeding<'a>> {
        let driven = match (self.driven, rows) {
            (_, BatchRows::At(_)) if self.pulls_given_rows() => return None,
            (Some((ordinal, _)), BatchRows::At(_)) => Some((ordinal, self.input(ordinal).get().as_u64()?)),
            (driven, _) => driven,
        };
        Some(Feeding { rows, coordinates: self.runner.graph().coordinates, driven })
    }

    /// Ends a batch of this cone at a row. Its stages have left other rows' values in its slots, and have written inputs.
    pub(super) fn leave_batch(&mut self, cone: &Cone, at: At) {
        self.go(at);
        self.expire_rows(cone);
    }

    /// Makes stale every step that can differ from one row of this cone to the next.
    pub(super) fn expire_rows(&mut self, cone: &Cone) {
        self.currency.expire(Life::Row);
        self.expire_varying(cone);
    }

    fn expire_varying(&mut self, cone: &Cone) {
        self.currency.expire_all_readers(&self.runner.schedule, &cone.varying);
    }

    #[inline(always)]
    pub fn go(&mut self, at: At) {
        match at {
            At::Cycle(cycle) => {
                self.write_coordinates(usize::MAX - 1, |_| cycle);
                if let Some((ordinal, start)) = self.driven {
                    _ = self.write(ordinal, ValueRef::U64(start.saturating_add(cycle)));
                }
            }
            At::Coordinates(coordinates) => self.set_coordinates(coordinates),
            At::Place(columns, row) => self.write_coordinates(columns.len(), |index| columns[index][row]),
            At::Gathered(inputs, row) => self.write_all(inputs, row),
            At::Passed(arguments, row) => self.pass(arguments, row),
        }
    }

    #[inline(never)]
    fn pass(&mut self, arguments: &Passed, row: usize) {
        for (place, input) in arguments.inputs().enumerate() {
            // SAFETY: only a `Caller` passes columns, and it has set the own slots aside.
            self.write_with(input, |slot| unsafe { arguments.write(place, row, slot) });
        }
        self.rewrite_coordinates();
    }

    #[inline(never)]
    fn write_all(&mut self, inputs: &Gathered, row: usize) {
        for (input, value) in inputs.row(row) {
            _ = self.write(input, value);
        }
    }

    /// For emitted rows of this cone, which write every input that varies. Code with guards leaves any value in a step that it
    /// does not need. A write alone may not make that step stale, since the walk stops at an arm that was not taken.
    #[cfg(feature = "jit")]
    pub(super) fn leave_to_rows(&mut self, cone: &Cone) {
        if cone.guards.is_some() {
            self.currency.expire(Life::Row);
        }
        self.expire_varying(cone);
        self.frame.header().first_ordinal = self.driven.map_or(0, |(_, start)| start);
    }

    pub fn invalidate_all(&mut self) {
        self.currency.expire_all();
    }

    /// Makes the stamps say what is stale for a pull, or a row, that starts now.
    pub(super) fn start_pull(&mut self) -> Result<(), EvalError> {
        if self.has_faulted {
            return Err(self.error(Status::FAULT));
        }
        while let Some(input) = self.written.pop() {
            self.currency.expire_readers(&self.runner.schedule, input);
        }
        self.currency.expire(Life::Volatile);
        Ok(())
    }

    /// The number of outputs that `pull_quickly` takes: all, or none if a pull has anything to do first.
    #[inline(always)]
    pub fn quick_outputs(&self) -> usize {
        self.quick_outputs.len()
    }

    #[inline(always)]
    pub fn pull_quickly(&mut self, output: usize) -> Result<ValueRef<'_>, EvalError> {
        // SAFETY: the runner keeps its outputs, whose segments and slots are this state's.
        unsafe {
            let wanted = &self.quick_outputs.as_ref()[output];
            if !self.currency.is_current_unchecked(wanted.segment, wanted.life) {
                let status = self.visit(wanted);
                if status != Status::OK {
                    return Err(self.error(status));
                }
            }
            let slot = self.frame.slot_at(wanted.offset);
            if slot.holds_a(PortType::U64) { Ok(ValueRef::U64(slot.word())) } else { read_other(slot) }
        }
    }

    /// Pulls the function's output at this place.
    pub fn pull_output(&mut self, output: usize) -> Result<ValueRef<'_>, EvalError> {
        match self.runner.wanted.get(output) {
            Some(&wanted) => self.pull_wanted(wanted),
            None => Err(EvalError::unknown("output", output)),
        }
    }

    /// Pulls a slot that the graph exposes.
    pub fn pull(&mut self, slot: SlotId) -> Result<ValueRef<'_>, EvalError> {
        self.pull_wanted(self.runner.schedule.wanted(slot))
    }

    fn pull_wanted(&mut self, wanted: Wanted) -> Result<ValueRef<'_>, EvalError> {
        self.start_pull()?;
        // SAFETY: both callers take it from this state's schedule.
        unsafe { self.bring_up(wanted)? };
        Ok(self.frame[wanted.slot].get())
    }

    /// Brings every output up to date, in order, as one pull.
    pub fn pull_all(&mut self) -> Result<(), EvalError> {
        self.start_pull()?;
        for output in 0..self.runner.wanted.len() {
            // SAFETY: it is of this state's schedule.
            unsafe { self.bring_up(self.runner.wanted[output])? };
        }
        Ok(())
    }

    /// Makes a slot current, within the pull that was last started.
    ///
    /// # Safety
    /// `wanted` is of this state's schedule.
    #[inline(always)]
    pub(super) unsafe fn bring_up(&mut self, wanted: Wanted) -> Result<(), EvalError> {
        if self.currency.is_current(wanted.segment, wanted.life) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        match unsafe { self.visit(&wanted) } {
            Status::OK => Ok(()),
            failed => Err(self.error(failed)),
        }
    }

    /// Runs a stale segment, after the stale ones that it needs.
    ///
    /// # Safety
    /// As for `bring_up`.
    #[inline(always)]
    unsafe fn visit(&mut self, wanted: &Wanted) -> Status {
        #[cfg(feature = "jit")]
        if let (Some(pulls), true) = (&self.pulls, wanted.needs_nothing) {
            // SAFETY: the caller's promise. The code of a pull assumes only that what it needs is current.
            return unsafe {
                let status = pulls.call(wanted.segment.index(), 0);
                self.currency.record(wanted.segment, wanted.life, status)
            };
        }
        // SAFETY: the caller's promise.
        unsafe { self.walk(wanted) }
    }

    /// # Safety
    /// As for `bring_up`.
    #[inline(never)]
    unsafe fn walk(&mut self, wanted: &Wanted) -> Status {
        #[cfg(feature = "jit")]
        if self.pulls.is_none() && self.runner.generator.is_some() {
            self.prepare_pulls();
        }
        let (frame, schedule, target) = (self.frame.as_ptr(), &self.runner.schedule, wanted.segment);
        // SAFETY: the caller's promise. `visit` runs a segment only once what it needs is current.
        unsafe {
            #[cfg(feature = "jit")]
            if let Some(pulls) = &self.pulls {
                return self.currency.visit(schedule, target, frame, |segment, _| pulls.call(segment.index(), 0));
            }
            if self.runner.engine == Engine::Interpreter {
                self.currency.visit(schedule, target, frame, |_, segment| interpreter::run(schedule, segment, frame))
            } else {
                self.currency.visit(schedule, target, frame, |_, segment| closures::run(schedule, segment, frame))
            }
        }
    }

    /// The error that a status of this state's steps stands for. After a fatal one the state refuses further work.
    #[cold]
    #[inline(never)]
    pub(super) fn error(&mut self, status: Status) -> EvalError {
        if status.is_fatal() && !self.has_faulted {
            (self.has_faulted, self.quick_outputs) = (true, (&[][..]).into());
            // The code may have stopped in the middle of a character.
            for slot in &mut self.frame.slots_mut()[self.runner.graph().inputs.len()..] {
                slot.try_edit_text(String::clear);
            }
        }
        // SAFETY: the frame is one of this graph's.
        unsafe { EvalError::from_status(self.runner.graph(), &mut self.frame, status) }
    }
}

impl State {
    /// Each `shared` input, with its cell.
    pub fn cells(&self) -> &[(InputId, SharedCell)] {
        self.cells.all()
    }

    pub fn cell(&self, input: InputId) -> Option<&SharedCell> {
        Some(&self.cells()[self.cells.place(input)?].1)
    }

    /// Has a `shared` input use another cell of its type.
    pub fn attach(&mut self, input: InputId, cell: SharedCell) {
        self.cells.replace(self.cells.place(input).expect("it is shared"), cell);
    }

    /// Whether a cell has been written since it was last taken up.
    #[inline(always)]
    pub fn has_news(&self) -> bool {
        (0..self.cells().len()).any(|place| self.cells.has_news(place))
    }

    /// Takes up what was written to the cells.
    pub fn poll_cells(&mut self) {
        for place in 0..self.cells().len() {
            self.poll_cell(self.cells()[place].0, place);
        }
    }

    /// The same for the cell of one input, if it has one.
    pub fn poll_cell_of(&mut self, input: InputId) {
        if let Some(place) = self.cells.place(input) {
            self.poll_cell(input, place);
        }
    }

    #[inline]
    fn poll_cell(&mut self, input: InputId, place: usize) {
        if self.cells.has_news(place) {
            self.cells
                .take_up(place, |value| assert!(self.frame[input.slot()].set(value), "a cell is of its input's type"));
            self.note_write(input);
        }
    }

    /// Says whether emitted code is to stop for a cell's news. A caller that has just polled the cells wants it to go on.
    #[inline(always)]
    pub(super) fn stop_for_news(&mut self, stops: bool) {
        self.frame.header().watches = self.cells.watches(stops);
    }
}

impl State {
    /// Where the system refuses memory, the closures go on running the pulls.
    #[cfg(feature = "jit")]
    #[cold]
    pub(super) fn prepare_pulls(&mut self) {
        let Some(generator) = &self.runner.generator else { return };
        self.pulls =
            self.runner.pull_code.get(&self.runner.schedule, generator).map(|code| code.prepare(&mut self.frame));
    }

    /// Brings up to date what a cone reads that only externs reach, and gives whether none of that, and no extern that
    /// it reads, is `None`. Gives nothing if the row must run as its pulls.
    #[inline]
    pub(super) fn settle(&mut self, outputs: &Outputs) -> Option<bool> {
        self.start_pull().ok()?;
        let cone = &outputs.cone;
        if !cone.settled.is_empty() {
            self.bring_up_settled(outputs)?;
        }
        Some(self.has_all_present(cone))
    }

    /// Whether no extern that a cone reads, and nothing that it settles, is `None`.
    #[inline(always)]
    pub(super) fn has_all_present(&self, cone: &Cone) -> bool {
        let is_present = |&slot: &SlotId| !self.frame[slot].none;
        cone.externs.iter().all(is_present) && cone.settled.iter().all(is_present)
    }

    #[cfg(feature = "jit")]
    #[inline(always)]
    pub(super) fn has_faulted(&self) -> bool {
        self.has_faulted
    }

    #[inline]
    fn bring_up_settled(&mut self, outputs: &Outputs) -> Option<()> {
        #[cfg(feature = "jit")]
        if let Some(generator) = &self.runner.generator
            && let Some(code) = outputs.settling_code(&self.runner.schedule, generator)
        {
            // SAFETY: `prepare` checks the frame, and this one function assumes nothing of its values.
            let status = unsafe { code.prepare(&mut self.frame).call(0, 0) };
            if status.is_fatal() {
                self.error(status);
            }
            return (status == Status::OK).then_some(());
        }
        self.pull_settled(&outputs.cone)
    }

    fn pull_settled(&mut self, cone: &Cone) -> Option<()> {
        for &slot in &cone.settled {
            let wanted = self.runner.schedule.wanted(slot);
            if self.currency.is_current(wanted.segment, wanted.life) {
                continue;
            }
            // A failure may not be the row's first, which its pulls will find.
            // SAFETY: it is of this state's schedule.
            if !cone.settles_quietly || unsafe { self.bring_up(wanted) }.is_err() {
                return None;
            }
        }
        Some(())
    }

    /// As `bring_up`, on the closures, which need no code to be emitted.
    ///
    /// # Safety
    /// As for `bring_up`.
    pub(super) unsafe fn replay(&mut self, wanted: Wanted) -> Result<(), EvalError> {
        if self.currency.is_current(wanted.segment, wanted.life) {
            return Ok(());
        }
        let (frame, schedule) = (self.frame.as_ptr(), &self.runner.schedule);
        // SAFETY: the caller's promise.
        let status = unsafe {
            self.currency.visit(schedule, wanted.segment, frame, |_, segment| closures::run(schedule, segment, frame))
        };
        if status == Status::OK { Ok(()) } else { Err(self.error(status)) }
    }
}
