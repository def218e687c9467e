//! Calls whose host lays out the words itself. The code reads them where they lie.

use std::mem::MaybeUninit;

use super::caller::Caller;
use super::fields::Outgoing;
use crate::engine::column::{Column, InputColumn};
use crate::engine::field::FieldType;
use crate::engine::prepared::Hosted;
use crate::nodes::Arguments;
use crate::plan::EvalError;
use crate::runtime::Status;
use crate::value::PortType;

pub(crate) struct PackedCaller<O: 'static> {
    caller: Caller<O>,
    answers_float: bool,
    /// Whether its one result comes back in a register.
    is_answered_whole: bool,
}

impl<O> PackedCaller<O> {
    /// Its signature passes words through memory, and has no type that is boxed.
    pub fn new(caller: Caller<O>) -> Self {
        let signature = &caller.signature;
        let given = signature.parameters.iter().map(|parameter| &parameter.given);
        assert!(!signature.in_registers && given.chain(&signature.results).all(|field| !field.port.is_boxed()));
        let answers_float = signature.answer() == Some(PortType::F64);
        let is_answered_whole = signature.answer().is_some() && signature.results.len() == 1;
        Self { caller, answers_float, is_answered_whole }
    }

    pub fn fork(&self) -> Self
    where
        O: Clone,
    {
        Self::new(self.caller.fork())
    }

    pub fn caller(&self) -> &Caller<O> {
        &self.caller
    }

    pub fn hosted_mut(&mut self) -> &mut Hosted<O> {
        self.caller.hosted_mut()
    }

    pub fn call_columns(&mut self, inputs: &[InputColumn], outputs: &mut [Column]) -> Result<(), EvalError> {
        self.caller.call_columns(inputs, outputs)
    }

    /// Of a request, and of an answer.
    pub fn word_counts(&self) -> (usize, usize) {
        (self.caller.signature.floats.len(), FieldType::word_counts(&self.caller.signature.results).0)
    }

    /// # Safety
    /// `request` is a block of its signature, and `answer` has room for the words of its results.
    #[inline(always)]
    pub unsafe fn call(&mut self, request: *const u64, answer: *mut u64) -> Result<(), EvalError> {
        // Only words that go in registers are ever written back.
        let block = request.cast_mut().cast();
        // SAFETY: the caller's promise.
        unsafe {
            let (status, first) = self.caller.enter(self.answers_float, &Outgoing::new(block, false));
            if status != Status::OK {
                return self.conclude(status, block, answer);
            }
            if self.is_answered_whole { answer.write(first.assume_init()) } else { self.lay_out(first, answer.cast()) }
        }
        Ok(())
    }

    /// All that is left of a call whose code has not finished it, so that `call` keeps no register for any of that.
    ///
    /// # Safety
    /// As for `call`.
    #[cold]
    #[inline(never)]
    unsafe fn conclude(
        &mut self,
        status: Status,
        block: *mut MaybeUninit<u64>,
        answer: *mut u64,
    ) -> Result<(), EvalError> {
        // SAFETY: the caller's promise.
        unsafe { self.caller.conclude(status, block).map(|first| self.lay_out(first, answer.cast())) }
    }

    /// # Safety
    /// A call has just given `first`, and `next` has room for the words of the results.
    #[inline(never)]
    unsafe fn lay_out(&self, first: MaybeUninit<u64>, mut next: *mut MaybeUninit<u64>) {
        // SAFETY: the caller's promise.
        unsafe {
            let slots = Arguments::new(self.caller.outcomes(0).frame, &self.caller.outputs().offsets);
            let mut put = |word, _| {
                next.write(word);
                next = next.add(1);
            };
            for (place, result) in self.caller.signature.results.iter().enumerate() {
                match place == 0 && result.is_answered() {
                    true => put(first, false),
                    false => result.lay_out(slots.slot(place).and_then(|slot| slot.get().parts()), &mut put),
                }
            }
        }
    }
}
