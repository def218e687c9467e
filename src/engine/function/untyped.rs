//! Calls whose types are checked as they are made.

use std::fmt;

use super::caller::Caller;
use crate::engine::cell::coerced;
use crate::engine::column::{Column, InputColumn};
use crate::engine::prepared::Hosted;
use crate::engine::signature::{Parameter, Word, refused};
use crate::nodes::Arguments;
use crate::plan::EvalError;
use crate::runtime::Status;
use crate::value::{PortType, ValueRef};

pub(crate) struct UntypedCaller<O: 'static> {
    caller: Caller<O>,
    block: Box<[Word]>,
}

/// The results of one call of an [`UntypedFunction`](crate::UntypedFunction), borrowed from it and from its arguments.
#[derive(Clone, Copy)]
pub struct CallResults<'a> {
    slots: Arguments<'a>,
    count: usize,
    /// The first, if it has come in a register.
    first: Option<(PortType, u64)>,
}

impl<'a> CallResults<'a> {
    /// The result at a place, or `None` past the last.
    #[inline]
    pub fn get(self, place: usize) -> ValueRef<'a> {
        match self.first {
            Some((port, word)) if place == 0 => port.value_of(word),
            _ => self.slots.slot(place).map_or(ValueRef::None, |slot| slot.get()),
        }
    }

    /// The results in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = ValueRef<'a>> {
        (0..self.count).map(move |place| self.get(place))
    }
}

impl fmt::Debug for CallResults<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A value in the form of a parameter's type.
fn admitted<'a>(parameter: &Parameter, value: ValueRef<'a>) -> Result<ValueRef<'a>, EvalError> {
    let refusal = |why: &str| refused(format_args!("`{}` {why}", parameter.name));
    if value.is_none() && !parameter.given.is_optional {
        return Err(refusal("cannot be None"));
    }
    if parameter.port.is_boxed() {
        parameter.check_size(value.size())?;
    }
    coerced(parameter.given.port, value).map_err(|why| refusal(&why))
}

impl<O> UntypedCaller<O> {
    pub fn new(caller: Caller<O>) -> Self {
        Self { block: Box::new_uninit_slice(caller.signature.floats.len()), caller }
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

    pub fn call<'a>(&'a mut self, arguments: &[ValueRef<'a>]) -> Result<CallResults<'a>, EvalError> {
        let expected = self.caller.signature.parameters.len();
        if arguments.len() != expected {
            return Err(refused(format_args!("expected {expected} arguments, found {}", arguments.len())));
        }
        for (place, argument) in arguments.iter().enumerate() {
            let Parameter { given, first_word, .. } = self.caller.signature.parameters[place];
            let words = match (argument, given.port) {
                _ if !given.is_optional => None,
                (&ValueRef::F64(float), PortType::F64) => Some([1, float.to_bits()]),
                (&ValueRef::U64(word), PortType::U64) => Some([1, word]),
                (&ValueRef::I64(number), PortType::I64) => Some([1, number as u64]),
                (ValueRef::None, PortType::F64 | PortType::U64 | PortType::I64) => Some([0, 0]),
                _ => None,
            };
            match words {
                Some(words) => self.block[first_word..first_word + 2].copy_from_slice(&words.map(Word::new)),
                None => self.pass(place, *argument)?,
            }
        }
        let block = self.block.as_mut_ptr();
        // SAFETY: each argument is of its parameter's type, and is in the block or in its slot. What the results borrow is
        // the frame's or the arguments', and both are borrowed for as long.
        unsafe {
            let (status, mut answer) = self.caller.enter_with(block);
            if status != Status::OK {
                answer = self.caller.conclude(status, block)?;
            }
            let outputs = self.caller.outputs();
            let first = self.caller.signature.answer().map(|_| (outputs.ports[0], answer.assume_init()));
            let slots = Arguments::new(self.caller.outcomes(0).frame, &outputs.offsets);
            Ok(CallResults { slots, count: outputs.offsets.len(), first })
        }
    }

    #[inline(never)]
    fn pass(&mut self, place: usize, argument: ValueRef) -> Result<(), EvalError> {
        let parameter = &self.caller.signature.parameters[place];
        let value = admitted(parameter, argument)?;
        if parameter.port.is_boxed() {
            self.caller.write_boxed(place, value);
            return Ok(());
        }
        let mut next = parameter.first_word;
        parameter.given.lay_out(value.parts(), |word, _| {
            self.block[next] = word;
            next += 1;
        });
        Ok(())
    }
}
