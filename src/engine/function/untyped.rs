//! Calls whose types are checked as they are made.

use std::fmt;

use super::caller::Caller;
use crate::engine::cell::coerced;
use crate::engine::column::{Column, InputColumn};
use crate::engine::prepared::Hosted;
use crate::engine::signature::{Parameter, Word};
use crate::nodes::Arguments;
use crate::plan::EvalError;
use crate::runtime::Status;
use crate::value::{PortType, ValueRef, span};

pub(crate) struct UntypedCaller<O: 'static> {
    caller: Caller<O>,
    block: Box<[Word]>,
    /// For each parameter, where its words start, and its type if it is optional.
    plain: Box<[(u32, Option<PortType>)]>,
}

/// Lays out arguments while each is a number or a text of its parameter's type. Gives the place of any other.
#[inline]
fn lay_out_plain(plain: &[(u32, Option<PortType>)], arguments: &[ValueRef], block: &mut [Word]) -> Option<usize> {
    for (place, (&(first_word, port), argument)) in plain.iter().zip(arguments).enumerate() {
        let words = &mut block[first_word as usize..];
        // The type is tested first. It is the same in each call, so only a `None` is left to chance, and that takes no branch.
        let number = match (port, argument) {
            (Some(PortType::F64), _) => argument.as_f64().map(f64::to_bits),
            (Some(PortType::U64), _) => argument.as_u64(),
            (Some(PortType::Str), ValueRef::Str(text)) => {
                let [address, length] = span(text.as_bytes());
                words[..3].copy_from_slice(&[1, address, length].map(Word::new));
                continue;
            }
            (Some(port), _) if port.is_word() && port.holds(*argument) => argument.word(),
            _ => return Some(place),
        };
        if number.is_some() == argument.is_none() {
            return Some(place);
        }
        words[..2].copy_from_slice(&[number.is_some().into(), number.unwrap_or(0)].map(Word::new));
    }
    None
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
    let refusal = |why: &str| EvalError::refused(format_args!("`{}` {why}", parameter.name));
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
        let parameters = caller.signature.parameters.iter();
        let plain =
            parameters.map(|it| (it.first_word as u32, it.given.is_optional.then_some(it.given.port))).collect();
        Self { block: Box::new_uninit_slice(caller.signature.floats.len()), plain, caller }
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

    #[inline]
    pub fn call<'a>(&'a mut self, arguments: &[ValueRef<'a>]) -> Result<CallResults<'a>, EvalError> {
        let expected = self.caller.signature.parameters.len();
        if arguments.len() != expected {
            return Err(EvalError::refused(format_args!("expected {expected} arguments, found {}", arguments.len())));
        }
        let mut next = 0;
        while let Some(place) = lay_out_plain(&self.plain[next..], &arguments[next..], &mut self.block) {
            self.pass(next + place, arguments[next + place])?;
            next += place + 1;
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
        let is_plain = !argument.is_none() && !parameter.port.is_boxed() && parameter.given.port.holds(argument);
        let value = if is_plain { argument } else { admitted(parameter, argument)? };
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
