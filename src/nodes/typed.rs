//! A body from a closure whose types say what it takes and gives: its entry for a row, and its loop over columns.

use std::sync::Arc;

use super::argument::Read;
use super::body::{Body, Callable, Fits, Function, Run, Traits, TypedColumns, Writer};
use super::callback::shared;
use super::columns::{FAILED, WireColumn};
use super::placement::Placement;
use super::returned::{Buffer, Report, Store};
use crate::runtime::{Cause, Header, Slot, Status};
use crate::value::PortType;

/// What a closure's type shows.
struct Typing {
    fits: Fits,
    fails: bool,
    may_be_none: bool,
    optional_wires: u8,
}

impl Body {
    #[inline(never)]
    fn typed(callable: Arc<Callable>, run: Run, typed_columns: Option<TypedColumns>, typing: &Typing) -> Self {
        let &Typing { fits, fails, may_be_none, optional_wires } = typing;
        let takes_none = optional_wires != 0;
        let traits = Traits { fails, takes_none, optional_wires, may_be_none, typed: true, ..Traits::default() };
        let mut body = Self::of(callable, run, fits, traits);
        body.typed_columns = typed_columns;
        body
    }
}

/// Implements `Function` and `Writer` for the closures of one arity.
macro_rules! arity {
    ($($A:ident $value:ident $index:tt)*) => {
        arity! { @kind Function<R: Store>(), R::MAY_BE_NONE, R::fits,
            |function, slots, cause| function($($value),*).store(slots, cause),
            {
                #[allow(unused_variables)]
                unsafe fn columns<F, R: Store, $($A: Read),*>(
                    site: &Placement, wires: &[WireColumn], words: &mut [u64], gaps: &mut [u64], cause: &mut Cause,
                ) where
                    F: for<'a> Fn($($A::Item<'a>),*) -> R,
                {
                    let (rows, has_gaps) = (words.len(), R::FAILS || R::MAY_BE_NONE);
                    // SAFETY: the caller's promise.
                    let (function, gaps, $($value),*) = unsafe {
                        let gaps = gaps.get_unchecked_mut(..if has_gaps { rows } else { 0 });
                        (site.callable::<F>(), gaps, $(wires.get_unchecked($index).first_rows(rows)),*)
                    };
                    let failed = if site.is_proved { 0 } else { FAILED };
                    for row in 0..rows {
                        $(let $value = Slot::of_word($value.words[row], $A::TAKES_NONE && $value.gaps[row] != 0);)*
                        let mut result = Slot::of_word(0, false);
                        // SAFETY: these types use only a slot's word and its flag, and any word will do.
                        let has_succeeded = unsafe { function($($A::from_slot(&$value)),*).store(&mut *result, cause) };
                        words[row] = result.word();
                        if has_gaps {
                            gaps[row] = if has_succeeded { result.none.into() } else { failed };
                        }
                    }
                }
                if const { R::IS_WORD $(&& $A::IS_WORD)* } { Some(columns::<F, R, $($A),*> as TypedColumns) } else { None }
            },
            $($A $value $index)*
        }
        arity! { @kind Writer<B: Buffer, R: Report>(&mut B), false, |results| results == [B::PORT],
            |function, slots, cause| B::refill(&mut *slots, |buffer| function(buffer, $($value),*)).report(cause),
            None,
            $($A $value $index)*
        }
    };
    (
        @kind $trait:ident<$($G:ident: $bound:ident),*>($($lead:ty)?), $may_be_none:expr, $fits:expr,
        |$function:ident, $slots:ident, $cause:ident| $finish:expr, $columns:expr, $($A:ident $value:ident $index:tt)*
    ) => {
        // The first bound on `F` lets the compiler infer the argument types, and the second lets them borrow.
        impl<F, $($G: $bound,)* $($A: Read),*> $trait<(($($G,)*), ($($A,)*))> for F
        where
            F: Fn($($lead,)? $($A),*) -> R + for<'a> Fn($($lead,)? $($A::Item<'a>),*) -> R + Send + Sync + 'static,
        {
            fn into_body(self) -> Body {
                unsafe fn run<F, $($G: $bound,)* $($A: Read),*>(frame: *mut Header, site: &Placement) -> Status
                where
                    F: for<'a> Fn($($lead,)? $($A::Item<'a>),*) -> R,
                {
                    // SAFETY: binding the site checked its types against this closure's, and that its results are
                    // none of its operands.
                    unsafe {
                        $(let $value = site.operand(frame, $index);)*
                        if false $(| (!$A::TAKES_NONE & $value.none))* {
                            return site.skip(frame);
                        }
                        $(let $value = $A::from_slot($value);)*
                        let $function = site.callable::<F>();
                        let ($slots, $cause) = (site.first_result(frame), &mut (*frame).cause);
                        site.status($finish)
                    }
                }

                fn fits<$($G: $bound,)* $($A: Read),*>(wires: &[PortType], results: &[PortType]) -> bool {
                    let fits: fn(&[PortType]) -> bool = $fits;
                    matches!(*wires, [$($value),*] if fits(results) $(&& $A::accepts($value))*)
                }

                let typing = const {
                    let optional_wires = 0 $(| ($A::TAKES_NONE as u8) << $index)*;
                    &Typing { fits: fits::<$($G,)* $($A),*>, fails: R::FAILS, may_be_none: $may_be_none, optional_wires }
                };
                Body::typed(shared(self), run::<F, $($G,)* $($A),*>, $columns, typing)
            }
        }
    };
}

arity!();
arity!(A0 a0 0);
arity!(A0 a0 0 A1 a1 1);
arity!(A0 a0 0 A1 a1 1 A2 a2 2);
arity!(A0 a0 0 A1 a1 1 A2 a2 2 A3 a3 3);
arity!(A0 a0 0 A1 a1 1 A2 a2 2 A3 a3 3 A4 a4 4);
arity!(A0 a0 0 A1 a1 1 A2 a2 2 A3 a3 3 A4 a4 4 A5 a5 5);
