//! The one call of a function's code.

use std::mem::MaybeUninit;

use super::fields::Outgoing;
use crate::engine::signature::Word;
use crate::runtime::{Header, Status};

/// C returns the two in registers.
#[repr(C)]
struct Reply<T> {
    status: Status,
    answer: MaybeUninit<T>,
}

type FloatWord = MaybeUninit<f64>;

/// It has every register that can bring an argument. A call leaves the unused ones as they are.
#[rustfmt::skip]
type Code<T> = unsafe extern "C" fn(
    *mut Header, Word, Word, Word, Word, Word,
    FloatWord, FloatWord, FloatWord, FloatWord, FloatWord, FloatWord, FloatWord, FloatWord,
) -> Reply<T>;

#[rustfmt::skip]
extern "C" fn declines<T>(
    _: *mut Header, _: Word, _: Word, _: Word, _: Word, _: Word,
    _: FloatWord, _: FloatWord, _: FloatWord, _: FloatWord, _: FloatWord, _: FloatWord, _: FloatWord, _: FloatWord,
) -> Reply<T> {
    Reply { status: Status::NOT_RUN, answer: MaybeUninit::uninit() }
}

/// The address of a `Code<f64>` if the function answers with an `f64`, and otherwise of a `Code<u64>`.
#[derive(Clone, Copy)]
pub(super) struct FunctionEntry(pub *const ());

impl FunctionEntry {
    /// One that runs nothing, and says so.
    pub fn declining(answers_float: bool) -> Self {
        let (float, word): (Code<f64>, Code<u64>) = (declines, declines);
        Self(if answers_float { float as *const () } else { word as *const () })
    }

    /// Gives the status and, if that is `OK` and there is one, the bits of the answer.
    ///
    /// # Safety
    /// `answers_float` is as for the entry. If that is emitted code, it is prepared on `frame`, which nothing borrows, and
    /// `outgoing` holds arguments of its signature.
    #[inline(always)]
    pub unsafe fn call(self, answers_float: bool, frame: *mut Header, outgoing: &Outgoing) -> (Status, Word) {
        // SAFETY: the caller's promise. Either kind of answer may hold any bits, or none.
        unsafe {
            if answers_float {
                let Reply { status, answer } = self.call_as::<f64>(frame, outgoing);
                return (status, std::mem::transmute::<FloatWord, Word>(answer));
            }
            let Reply { status, answer } = self.call_as::<u64>(frame, outgoing);
            (status, answer)
        }
    }

    /// # Safety
    /// As for `call`, and it is a `Code<T>`.
    #[inline(always)]
    unsafe fn call_as<T>(self, frame: *mut Header, outgoing: &Outgoing) -> Reply<T> {
        let ([a, b, c, d, e], [p, q, r, s, t, u, v, w]) = (outgoing.words, outgoing.floats);
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<*const (), Code<T>>(self.0)(frame, a, b, c, d, e, p, q, r, s, t, u, v, w) }
    }
}
