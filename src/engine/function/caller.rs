//! A state that takes calls. A call equals a write of each argument and of every coordinate, and then a pull of each result.
//!
//! While it takes calls, each argument's own slot is *set aside*. The one that stands in for a buffer is lent: it points
//! at the host's elements, and dangles between calls. Each call writes it before it is read, and `hosted_mut`, the only
//! other way to the state, puts the own slots back first.

use std::sync::Arc;

use super::entry::FunctionEntry;
use super::fields::{Outcomes, Outgoing};
use crate::engine::column::{Column, InputColumn, Passed};
use crate::engine::outputs::Outputs;
use crate::engine::prepared::{Holder, Hosted};
use crate::engine::session::Session;
use crate::engine::signature::{Signature, Word};
use crate::plan::EvalError;
use crate::runtime::{Header, Slot, Status};
use crate::value::{PortType, ValueRef};

pub(crate) struct Caller<O: 'static> {
    /// Emitted code while nothing need be done before it. Every step that an argument reaches is stale meanwhile.
    entry: FunctionEntry,
    frame: *mut Header,
    /// Those of the results.
    offsets: *const u32,
    pub(super) signature: Arc<Signature>,
    session: Session<'static, O>,
    /// For each argument, its own slot if those are set aside, and otherwise its stand-in.
    aside: Box<[Slot]>,
    is_set_aside: bool,
}

// SAFETY: the pointers lead only into the frame and the outputs, which the session keeps, and a lent slot is read only
// during the call that has written it.
unsafe impl<O: Send> Send for Caller<O> {}
// SAFETY: nothing is written through a shared reference.
unsafe impl<O: Sync> Sync for Caller<O> {}

impl<O> Caller<O> {
    /// A function of the outputs at these places, whose results `signature` has checked. All its code is emitted now.
    pub fn new(hosted: Box<Hosted<O>>, signature: Signature, places: &[usize]) -> Self {
        let outputs = Arc::new(hosted.state.runner().function(signature, places));
        Self::of(hosted, outputs)
    }

    fn of(hosted: Box<Hosted<O>>, outputs: Arc<Outputs>) -> Self {
        let signature = outputs.signature().expect("the outputs are a function's").clone();
        let stand_in = |slot: &Slot| if slot.port().is_buffer() { Slot::lent(slot.port()) } else { slot.clone() };
        let aside =
            signature.parameters.iter().map(|parameter| stand_in(hosted.state.input(parameter.input))).collect();
        let (offsets, mut session) = (outputs.offsets.as_ptr(), Session::sharing(Holder::Owned(hosted), outputs));
        let frame = session.hosted_mut().state.frame().as_ptr();
        let entry = FunctionEntry::declining(signature.answer() == Some(PortType::F64));
        let mut caller = Self { entry, frame, offsets, signature, session, aside, is_set_aside: false };
        caller.set_aside(true);
        caller.session.prepare_calls();
        caller.arm();
        caller
    }

    /// A copy that shares its code and its cells.
    pub fn fork(&self) -> Self
    where
        O: Clone,
    {
        let Hosted { state, owner } = self.session.hosted();
        let mut state = state.fork();
        if self.is_set_aside {
            for (parameter, own) in self.signature.parameters.iter().zip(&self.aside) {
                state.exchange(parameter.input, &mut own.clone());
            }
        }
        Self::of(Box::new(Hosted { state, owner: owner.clone() }), self.session.shared_outputs().clone())
    }

    pub fn outputs(&self) -> &Outputs {
        self.session.outputs()
    }

    pub fn owner(&self) -> &O {
        &self.session.hosted().owner
    }

    /// The name and the type of each argument.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = (&str, PortType)> {
        self.signature.parameters.iter().map(|parameter| (&*parameter.name, parameter.port))
    }

    /// Each argument's input holds what it did before any call.
    pub fn hosted_mut(&mut self) -> &mut Hosted<O> {
        self.set_aside(false);
        self.session.hosted_mut()
    }

    #[inline]
    fn answers_float(&self) -> bool {
        self.signature.answer() == Some(PortType::F64)
    }

    /// Gives up the code, and has the arguments' own slots set aside, or put back.
    #[inline]
    fn set_aside(&mut self, is_set_aside: bool) {
        self.entry = FunctionEntry::declining(self.answers_float());
        if self.is_set_aside != is_set_aside {
            self.exchange_slots();
        }
    }

    #[inline(never)]
    fn exchange_slots(&mut self) {
        let state = &mut self.session.hosted_mut().state;
        for (parameter, slot) in self.signature.parameters.iter().zip(&mut self.aside) {
            state.exchange(parameter.input, slot);
        }
        state.rewrite_coordinates();
        self.session.note_pulls();
        self.is_set_aside = !self.is_set_aside;
    }

    /// Makes the entry emitted code, if there is some for the externs as they are. The own slots are set aside.
    fn arm(&mut self) -> bool {
        self.session.call_code().map(|code| self.entry = FunctionEntry(code)).is_some()
    }

    /// Runs the code, or finds that there is none at hand.
    ///
    /// # Safety
    /// `answers_float` is as for the signature, and `outgoing` holds arguments of that. Those that have no
    /// parts are in their slots.
    #[inline(always)]
    pub(super) unsafe fn enter(&mut self, answers_float: bool, outgoing: &Outgoing) -> (Status, Word) {
        // SAFETY: the caller's promise. The entry is emitted code only while that is prepared on the frame.
        unsafe { self.entry.call(answers_float, self.frame, outgoing) }
    }

    /// # Safety
    /// As for `enter`, of the arguments in `block`.
    #[inline(always)]
    pub(super) unsafe fn enter_with(&mut self, block: *mut Word) -> (Status, Word) {
        // SAFETY: the caller's promise. Each word is put back where it was.
        unsafe {
            let mut outgoing = Outgoing::new(block, self.signature.in_registers);
            for (place, &is_float) in
                self.signature.floats.iter().enumerate().take_while(|_| self.signature.in_registers)
            {
                outgoing.put(block.add(place).read(), is_float);
            }
            self.enter(self.answers_float(), &outgoing)
        }
    }

    /// Finishes a call that `enter` has not, and gives its answer.
    ///
    /// # Safety
    /// As for `enter_with`.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn conclude(&mut self, mut status: Status, block: *mut Word) -> Result<Word, EvalError> {
        if status == Status::NOT_RUN {
            self.set_aside(true);
            for parameter in self.signature.parameters.iter().filter(|parameter| parameter.longest.is_some()) {
                // SAFETY: the caller's promise.
                parameter.check_length(unsafe { parameter.parts(block) }.map_or(0, |[_, length]| length as usize))?;
            }
            self.session.hosted_mut().state.poll_cells();
            if self.arm() {
                let answer;
                self.session.hosted_mut().state.stop_for_news(false);
                // SAFETY: the caller's promise.
                (status, answer) = unsafe { self.enter_with(block) };
                self.session.hosted_mut().state.stop_for_news(true);
                if status == Status::OK {
                    return Ok(answer);
                }
            }
        }
        if let Some(place) = status.asked() {
            return Err(self.absent(place as usize));
        }
        self.set_aside(true);
        if status != Status::NOT_RUN && (status.is_fatal() || self.outputs().cone.has_effects) {
            return Err(self.session.hosted_mut().state.error(status));
        }
        // SAFETY: the caller's promise.
        unsafe { self.pull(block, status != Status::NOT_RUN) }
    }

    /// Makes a call as it is defined. One that `is_replayed` takes no emitted code.
    ///
    /// # Safety
    /// As for `enter_with`, and the own slots are set aside.
    unsafe fn pull(&mut self, block: *mut Word, is_replayed: bool) -> Result<Word, EvalError> {
        let state = &mut self.session.hosted_mut().state;
        for parameter in self.signature.parameters.iter().filter(|parameter| !parameter.port.is_boxed()) {
            // SAFETY: the caller's promise. The slot of a buffer is lent, and the parts are of its type.
            state.write_with(parameter.input, |slot| unsafe { slot.receive(parameter.parts(block)) });
        }
        state.rewrite_coordinates();
        if is_replayed { self.session.replay() } else { self.session.pull_each() }?;
        let mut results = self.signature.results.iter().enumerate();
        match results.find(|&(place, expected)| !expected.is_optional && self.result(place).none) {
            Some((place, _)) => Err(self.absent(place)),
            None => Ok(Word::new(self.signature.answer().map_or(0, |_| self.result(0).word()))),
        }
    }

    fn result(&self, place: usize) -> &Slot {
        self.session.hosted().state.slot(self.outputs().wanted[place].slot)
    }

    fn absent(&self, place: usize) -> EvalError {
        EvalError::absent(&self.outputs().names[place])
    }

    /// Writes the argument at a place, which has no parts, to its slot. That leaves the code as it is.
    pub(super) fn write_boxed(&mut self, place: usize, value: ValueRef) {
        if !self.is_set_aside {
            self.set_aside(true);
        }
        let input = self.signature.parameters[place].input;
        assert!(self.session.hosted_mut().state.write(input, value), "it has been coerced");
    }

    #[inline(always)]
    pub(super) fn outcomes(&self, answer: u64) -> Outcomes {
        Outcomes { answer, frame: self.frame, offsets: self.offsets }
    }

    /// A call for each row, up to the first that fails.
    pub fn call_columns(&mut self, inputs: &[InputColumn], outputs: &mut [Column]) -> Result<(), EvalError> {
        self.set_aside(true);
        let state = &mut self.session.hosted_mut().state;
        let passed = Passed::new(&self.signature, inputs, state.runner().vector_unit)?;
        if state.has_news() {
            state.poll_cells();
        }
        self.session.call_columns(&passed, outputs)
    }
}
