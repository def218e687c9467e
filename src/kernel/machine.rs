//! The one implementation of `Kernel`. Engines differ only in how `visit` runs a segment.

use std::fmt;
use std::ptr::NonNull;

use super::cell::{Attached, coerced};
use super::program::{Program, Wanted};
use super::selection::Holder;
use super::{Kernel, Selection, SharedCell, Traversal, sealed};
use crate::engine::Engine;
use crate::ir::{Initializer, InputKind, Wire};
use crate::runtime::{Frame, Slot, Status};
use crate::options::Provenance;
use crate::plan::{Currency, EvalError, EvalErrorKind, Life};
use crate::value::{Partition, PortType, Value, ValueRef};

pub(super) struct Machine {
    pub frame: Frame,
    pub currency: Currency,
    #[cfg(feature = "jit")]
    pub warmth: crate::engine::Warmth,
    /// The number of coordinates, if writing them all only starts a new epoch; else more than any slice holds.
    epoch_coordinates: usize,
    /// The program's outputs, or none if a pull has anything to do first.
    unwatched: NonNull<[Wanted]>,
    pub faulted: bool,
    pub cells: Vec<Attached>,
    /// Under `Provenance::Pull`, the inputs written since the last pull. It never grows past its first capacity.
    written: Vec<u32>,
    /// In an activation, the input that is the driving cursor's ordinal, and where its slice starts.
    pub slice: Option<(u32, u64)>,
    pub program: Program,
}

// SAFETY: `unwatched` only reads what the machine's program keeps, and that is `Sync`.
unsafe impl Send for Machine {}

#[cold]
pub(super) fn unknown(kind: &str, name: impl fmt::Display) -> EvalError {
    EvalError::new(EvalErrorKind::Unknown, format_args!("the program has no {kind} `{name}`"))
}

/// The commonest types are built where they are returned. Through `get` they would be copied there.
#[inline(never)]
fn read_other(slot: &Slot) -> Result<ValueRef<'_>, EvalError> {
    match () {
        _ if slot.holds_a(PortType::F64) => Ok(ValueRef::F64(f64::from_bits(slot.word()))),
        // SAFETY: the type is checked.
        _ if slot.holds_a(PortType::Str) => Ok(ValueRef::Str(unsafe { slot.text() })),
        _ => Ok(slot.get()),
    }
}

impl Machine {
    /// A machine that is not yet initialized.
    pub fn new(program: Program) -> Self {
        let (graph, compiled) = (program.graph(), &*program.compiled);
        let cells =
            compiled.shared_inputs.iter().map(|&input| Attached::fresh(input, graph.start_slot(input))).collect();
        Self::with(Frame::new(graph.start.slots()), Currency::new(&compiled.runner.schedule), cells, program)
    }

    fn with(frame: Frame, currency: Currency, cells: Vec<Attached>, program: Program) -> Self {
        let (provenance, graph) = (program.compiled.provenance, program.graph());
        let defers = provenance == Provenance::Pull;
        let watchful = defers || program.compiled.is_volatile || !cells.is_empty();
        Self {
            frame,
            currency,
            #[cfg(feature = "jit")]
            warmth: Default::default(),
            epoch_coordinates: if provenance == Provenance::PushPull { graph.coordinates as usize } else { usize::MAX },
            unwatched: if watchful { &[][..] } else { &program.compiled.outputs }.into(),
            faulted: false,
            cells,
            written: Vec::with_capacity(if defers { graph.inputs as usize } else { 0 }),
            slice: None,
            program,
        }
    }

    #[inline(always)]
    pub fn slot(&self, slot: u32) -> &Slot {
        &self.frame.slots()[slot as usize]
    }

    /// Records a write to an input.
    pub fn touch(&mut self, input: u32) {
        match self.program.compiled.provenance {
            Provenance::Raw => self.currency.expire_all(),
            Provenance::Pull if self.written.len() < self.written.capacity() => self.written.push(input),
            _ => self.currency.expire_readers(&self.program.compiled.runner.schedule, input),
        }
    }

    /// Writes an input that is not shared, if the value is of its type.
    pub fn write(&mut self, input: u32, value: ValueRef) -> bool {
        let fits = self.frame.slots_mut()[input as usize].set(value);
        if fits {
            self.touch(input);
        }
        fits
    }

    /// Writes the first `count` coordinates, or all of them.
    #[inline(always)]
    pub fn write_coordinates(&mut self, count: usize, coordinate: impl Fn(usize) -> u64) {
        if count < self.epoch_coordinates {
            return self.write_each_coordinate(count, coordinate);
        }
        // SAFETY: the verifier makes the first inputs the coordinates, all `u64`.
        let mut write =
            |index: usize| unsafe { self.frame.slots_mut().get_unchecked_mut(index).set_word(coordinate(index)) };
        match self.epoch_coordinates {
            1 => write(0),
            count => (0..count).for_each(write),
        }
        self.currency.expire(Life::Row);
    }

    #[inline(never)]
    fn write_each_coordinate(&mut self, count: usize, coordinate: impl Fn(usize) -> u64) {
        for input in 0..count.min(self.program.graph().coordinates as usize) {
            self.write(input as u32, ValueRef::U64(coordinate(input)));
        }
    }

    #[inline(never)]
    fn set_several(&mut self, coordinates: &[u64]) {
        self.write_coordinates(coordinates.len(), move |index| coordinates[index]);
    }

    /// Sets every coordinate to `cycle` and, in an activation, moves the driving cursor with it.
    #[inline]
    pub fn move_to(&mut self, cycle: u64) {
        self.write_coordinates(usize::MAX - 1, |_| cycle);
        if let Some((ordinal, start)) = self.slice {
            self.write(ordinal, ValueRef::U64(start.saturating_add(cycle)));
        }
    }

    /// Takes up what was written to the cells, and gives whether there was any. That locks only a cell whose revision
    /// has changed.
    pub fn poll_cells(&mut self) -> bool {
        let mut changed = false;
        for index in 0..self.cells.len() {
            let input = self.cells[index].input;
            if self.cells[index].refresh(&mut self.frame.slots_mut()[input as usize]) {
                self.touch(input);
                changed = true;
            }
        }
        changed
    }

    /// Makes the stamps say what is stale for a pull that starts now.
    pub fn start_pull(&mut self) -> Result<(), EvalError> {
        if self.faulted {
            return Err(self.error(Status::FAULT));
        }
        while let Some(input) = self.written.pop() {
            self.currency.expire_readers(&self.program.compiled.runner.schedule, input);
        }
        self.currency.expire(Life::Volatile);
        Ok(())
    }

    #[inline(never)]
    fn watch(&mut self) -> Result<(), EvalError> {
        self.poll_cells();
        self.start_pull()
    }

    /// Runs a stale segment, after the stale ones that it needs.
    #[inline(always)]
    fn visit(&mut self, wanted: &Wanted) -> Status {
        #[cfg(feature = "jit")]
        if let (Some(entries), true) = (self.warmth.entries, wanted.needs_nothing) {
            // SAFETY: these are the functions of this schedule's segments, the frame is prepared for them, and the
            // currency is of that schedule.
            return unsafe {
                let status = entries.get_unchecked(wanted.segment as usize)(self.frame.as_ptr(), 0);
                self.currency.record(wanted.segment, wanted.life, status)
            };
        }
        self.walk(wanted.segment)
    }

    #[inline(never)]
    fn walk(&mut self, target: u32) -> Status {
        let runner = &self.program.compiled.runner;
        #[cfg(feature = "jit")]
        if let (Some(native), None) = (&runner.native, self.warmth.entries) {
            // SAFETY: this machine owns both the warmth and a share of the runner.
            unsafe { native.warm(runner, &mut self.frame, &mut self.warmth) };
        }
        let (frame, schedule, currency) = (self.frame.as_ptr(), &runner.schedule, &mut self.currency);
        // SAFETY: the frame and the currency are of this runner's graph and schedule, and the frame is prepared for the
        // functions of its segments if there are any.
        unsafe {
            #[cfg(feature = "jit")]
            if let Some(entries) = self.warmth.entries {
                return currency
                    .visit(schedule, target, frame, |index, _| entries.get_unchecked(index as usize)(frame, 0));
            }
            match runner.engine {
                Engine::Interpreter => {
                    currency.visit(schedule, target, frame, |_, segment| runner.interpret(segment, frame))
                }
                _ => currency.visit(schedule, target, frame, |_, segment| runner.call(segment, frame)),
            }
        }
    }

    #[cold]
    #[inline(never)]
    pub fn error(&mut self, status: Status) -> EvalError {
        if status == Status::FAULT && !self.faulted {
            (self.faulted, self.unwatched) = (true, (&[][..]).into());
            // The fault may have cut a string short in the middle of a character.
            let inputs = self.program.graph().inputs as usize;
            self.frame.slots_mut()[inputs..].iter_mut().for_each(|slot| _ = slot.try_edit_text(String::clear));
        }
        // SAFETY: the frame is one of this graph's.
        unsafe { EvalError::from_status(&self.program.compiled.runner.graph, &mut self.frame, status) }
    }

    #[inline(always)]
    pub fn bring_up(&mut self, wanted: Wanted) -> Result<(), EvalError> {
        if self.currency.is_current(wanted.segment, wanted.life) {
            return Ok(());
        }
        match self.visit(&wanted) {
            Status::OK => Ok(()),
            failed => Err(self.error(failed)),
        }
    }

    /// As `bring_up`, on the closures, which need no code to be emitted.
    #[cfg(feature = "jit")]
    pub fn replay(&mut self, wanted: Wanted) -> Result<(), EvalError> {
        if self.currency.is_current(wanted.segment, wanted.life) {
            return Ok(());
        }
        let (runner, frame) = (&self.program.compiled.runner, self.frame.as_ptr());
        // SAFETY: the frame and the currency are of this runner's graph and schedule.
        match unsafe { self.currency.visit(&runner.schedule, wanted.segment, frame, |_, at| runner.call(at, frame)) } {
            Status::OK => Ok(()),
            failed => Err(self.error(failed)),
        }
    }

    fn pull_wanted(&mut self, wanted: Wanted) -> Result<ValueRef<'_>, EvalError> {
        self.watch()?;
        self.bring_up(wanted)?;
        Ok(self.slot(wanted.slot).get())
    }

    #[inline(never)]
    fn pull_watched(&mut self, index: usize) -> Result<ValueRef<'_>, EvalError> {
        match self.program.compiled.outputs.get(index) {
            Some(&wanted) => self.pull_wanted(wanted),
            None => Err(unknown("output", index)),
        }
    }

    /// Pulls a wire that the graph exposes.
    pub fn pull_wire(&mut self, wire: Wire) -> Result<ValueRef<'_>, EvalError> {
        self.pull_wanted(Wanted::new(&self.program.compiled.runner, self.program.graph().slot(wire)))
    }

    fn cell(&self, input: u32) -> Option<&SharedCell> {
        self.cells.binary_search_by_key(&input, |cell| cell.input).ok().map(|index| &self.cells[index].cell)
    }

    pub fn initialize(&mut self, initializer: &Initializer) -> Result<(), EvalError> {
        let cell = self.cell(initializer.input).cloned();
        if cell.as_ref().is_some_and(|cell| cell.revision() != 0) {
            return Ok(());
        }
        let value = self.pull_wire(initializer.value).map_err(|error| error.while_initializing(&initializer.name))?;
        let value = match (value, initializer.fallback) {
            (ValueRef::None, Some(fallback)) => self.slot(fallback).get().to_value(),
            (value, _) => value.to_value(),
        };
        match cell {
            Some(cell) => cell.start(value.as_ref()),
            None => _ = self.write(initializer.input, value.as_ref()),
        }
        Ok(())
    }
}

impl sealed::Sealed for Machine {}

impl Kernel for Machine {
    fn program(&self) -> &Program {
        &self.program
    }

    #[inline]
    fn set_inputs(&mut self, coordinates: &[u64]) {
        match *coordinates {
            [only] if self.epoch_coordinates == 1 => self.write_coordinates(1, move |_| only),
            _ => self.set_several(coordinates),
        }
    }

    fn set_input_at(&mut self, index: usize, value: ValueRef) -> Result<(), EvalError> {
        let input = self.program.function().inputs.get(index).ok_or_else(|| unknown("input", index))?;
        let refused =
            |why: &dyn fmt::Display| EvalError::new(EvalErrorKind::Refused, format_args!("`{}` {why}", input.name));
        let port = self.slot(index as u32).port();
        let value = match input.kind {
            InputKind::Coordinate => return Err(refused(&"is a coordinate, which only `set_inputs` writes")),
            InputKind::ConstSlot => return Err(refused(&"is a const's slot, which only initialization writes")),
            _ => coerced(port, value).map_err(|why| refused(&why))?,
        };
        match self.cell(index as u32) {
            Some(cell) => cell.set(value)?,
            None => _ = self.write(index as u32, value),
        }
        Ok(())
    }

    fn pull_at(&mut self, index: usize) -> Result<ValueRef<'_>, EvalError> {
        // SAFETY: the machine's program keeps its outputs, whose segments and slots are this machine's.
        unsafe {
            let Some(wanted) = self.unwatched.as_ref().get(index) else { return self.pull_watched(index) };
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

    fn eval(&mut self) -> Result<(), EvalError> {
        self.watch()?;
        (0..self.program.compiled.outputs.len())
            .try_for_each(|index| self.bring_up(self.program.compiled.outputs[index]))
    }

    fn invalidate_all(&mut self) {
        self.currency.expire_all();
    }

    fn init(&mut self) -> Result<(), EvalError> {
        for index in 0..self.program.function().initializers.len() {
            self.initialize(&self.program.function().initializers[index].clone())?;
        }
        Ok(())
    }

    fn input_value(&self, name: &str) -> Option<Value> {
        let input = self.input_index(name)? as u32;
        Some(self.cell(input).map_or_else(|| self.slot(input).get().to_value(), SharedCell::get))
    }

    fn select(&mut self, names: &[&str]) -> Result<Selection<'_>, EvalError> {
        Selection::new(Holder::Borrowed(self), names)
    }

    fn fork(&self) -> Box<dyn Kernel> {
        let frame = self.frame.fork();
        let mut fork = Self::with(frame, self.currency.clone(), self.cells.clone(), self.program.clone());
        fork.written.extend(&self.written);
        (fork.slice, fork.faulted, fork.unwatched) = (self.slice, self.faulted, self.unwatched);
        Box::new(fork)
    }

    fn shared_cells(&self) -> Vec<(&str, SharedCell)> {
        let inputs = &self.program.function().inputs;
        self.cells.iter().map(|attached| (&*inputs[attached.input as usize].name, attached.cell.clone())).collect()
    }

    fn attach_shared_cell(&mut self, name: &str, cell: SharedCell) -> Result<(), EvalError> {
        let input = self.input_index(name);
        let attached = self.cells.iter_mut().find(|attached| Some(attached.input as usize) == input);
        attached.ok_or_else(|| unknown("shared binding", name))?.replace(name, cell)
    }

    fn cursor_partitions(&mut self, name: &str) -> Result<Vec<Partition>, EvalError> {
        self.partitions(&self.find_cursor(name)?)
    }

    fn set_cursor(&mut self, name: &str, partition: &Partition) -> Result<(), EvalError> {
        self.narrow(&self.find_cursor(name)?, partition)
    }

    fn traverse(&mut self, index: usize) -> Result<Traversal, EvalError> {
        Traversal::open(self, index)
    }
}

impl fmt::Debug for dyn Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?})", self.program())
    }
}
