//! Calls whose types Rust knows.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::caller::Caller;
use super::fields::{Fields, Outgoing};
use crate::engine::column::{Column, InputColumn};
use crate::engine::field::FieldType;
use crate::engine::prepared::Hosted;
use crate::engine::signature::fit_registers;
use crate::plan::EvalError;
use crate::runtime::Status;
use crate::value::PortType;

/// A caller whose signature is that of `A` and `R`.
pub(crate) struct TypedCaller<O: 'static, A, R> {
    caller: Caller<O>,
    types: PhantomData<fn(A) -> R>,
}

impl<O, A: Fields, R: Fields> TypedCaller<O, A, R> {
    const IN_REGISTERS: bool = fit_registers(FieldType::word_counts(A::TYPES));

    pub fn new(caller: Caller<O>) -> Self {
        assert_eq!(caller.signature.in_registers, Self::IN_REGISTERS);
        let given = caller.signature.parameters.iter().map(|parameter| parameter.given);
        assert!(
            given.eq(A::TYPES.iter().copied()) && caller.signature.results == R::TYPES,
            "the signature was made of these types"
        );
        Self { caller, types: PhantomData }
    }

    #[inline(always)]
    pub fn call<'a>(&'a mut self, arguments: A::Of<'a>) -> Result<R::Of<'a>, EvalError> {
        let is_answered = R::TYPES.first().is_some_and(|first| first.is_answered());
        let answers_float = is_answered && R::TYPES.first().is_some_and(|first| first.port == PortType::F64);
        let mut block = MaybeUninit::<A::Block>::uninit();
        let block = block.as_mut_ptr().cast();
        // SAFETY: `new` checked the types, and no field is without parts. What the results borrow is the frame's or the
        // arguments', and both are borrowed for as long.
        unsafe {
            let mut outgoing = Outgoing::new(block, Self::IN_REGISTERS);
            A::pass(&arguments, &mut outgoing);
            let (status, mut answer) = self.caller.enter(answers_float, &outgoing);
            if status != Status::OK {
                answer = self.caller.conclude(status, block)?;
            }
            Ok(R::take(&self.caller.outcomes(if is_answered { answer.assume_init() } else { 0 })))
        }
    }
}

impl<O, A, R> TypedCaller<O, A, R> {
    pub fn fork(&self) -> Self
    where
        O: Clone,
    {
        Self { caller: self.caller.fork(), types: PhantomData }
    }

    pub fn caller(&self) -> &Caller<O> {
        &self.caller
    }

    pub fn hosted_mut(&mut self) -> &mut Hosted<O> {
        self.caller.hosted_mut()
    }

    #[inline]
    pub fn call_columns(&mut self, inputs: &[InputColumn], outputs: &mut [Column]) -> Result<(), EvalError> {
        self.caller.call_columns(inputs, outputs)
    }
}
