//! Lists of arguments, of results and of columns, as Rust types. All of this is inlined into the host's call, where it
//! leaves only the moves of a C call.

use std::mem::MaybeUninit;

use crate::engine::column::{Column, InputColumn, TextColumn};
use crate::engine::field::{Field, FieldType};
use crate::engine::signature::Word;
use crate::runtime::{FLOATS_IN_REGISTERS, Header, Slot, WORDS_IN_REGISTERS};
use crate::value::Value;

/// Arguments on their way to a call. It is public only so that a trait can name it.
pub struct Outgoing {
    /// In the block.
    next: *mut Word,
    in_registers: bool,
    pub(super) words: [Word; WORDS_IN_REGISTERS],
    pub(super) floats: [MaybeUninit<f64>; FLOATS_IN_REGISTERS],
    word_count: usize,
    float_count: usize,
}

impl Outgoing {
    /// If they are not `in_registers`, the first of those has the block's address.
    ///
    /// # Safety
    /// `block` has room for every word that will be put.
    #[inline(always)]
    pub(super) unsafe fn new(block: *mut Word, in_registers: bool) -> Self {
        let (mut words, floats) = ([Word::uninit(); _], [MaybeUninit::uninit(); _]);
        if !in_registers {
            words[0] = Word::new(block.expose_provenance() as u64);
        }
        Self { next: block, in_registers, words, floats, word_count: 0, float_count: 0 }
    }

    #[inline(always)]
    pub(super) fn put(&mut self, word: Word, is_float: bool) {
        // SAFETY: the promise of `new`.
        unsafe {
            self.next.write(word);
            self.next = self.next.add(1);
        }
        match (self.in_registers, is_float) {
            (false, _) => {}
            (true, true) => {
                // SAFETY: either may hold any bits, or none.
                self.floats[self.float_count] = unsafe { std::mem::transmute::<Word, MaybeUninit<f64>>(word) };
                self.float_count += 1;
            }
            (true, false) => {
                self.words[self.word_count] = word;
                self.word_count += 1;
            }
        }
    }

    #[inline(always)]
    fn pass<T: Field>(&mut self, field: &T) {
        if !T::TYPE.takes_any_word() {
            return T::TYPE.lay_out(
                field.parts(),
                #[inline(always)]
                |word, is_float| self.put(word, is_float),
            );
        }
        // Taking the number out of an `Option` would cost a branch, which missing values make hard to predict.
        // SAFETY: the number's eight bytes lie there, and a `Word` may hold nothing.
        let word = unsafe { std::ptr::from_ref(field).byte_add(T::value_offset()).cast::<Word>().read_unaligned() };
        T::TYPE.lay_out_words(
            field.parts().is_some(),
            [word; 2],
            #[inline(always)]
            |word, is_float| self.put(word, is_float),
        );
    }
}

/// The results of a call that has succeeded. It is public only so that a trait can name it.
pub struct Outcomes {
    pub(super) answer: u64,
    pub(super) frame: *const Header,
    pub(super) offsets: *const u32,
}

impl Outcomes {
    /// # Safety
    /// The call's result at this place was checked to be a `T`, and nothing changes it during `'a`.
    #[inline(always)]
    unsafe fn take<'a, T: Field>(&self, place: usize) -> T::Of<'a> {
        // SAFETY: the caller's promise. The offsets are those of slots, and only an optional result is `None`.
        unsafe {
            if place == 0 && T::TYPE.is_answered() {
                return T::of_parts(Some([self.answer, 0]));
            }
            let slot = &*self.frame.byte_add(*self.offsets.add(place) as usize).cast::<Slot>();
            T::of_parts((!(T::TYPE.is_optional && slot.none)).then_some(slot.parts_as(T::TYPE.port)))
        }
    }
}

mod sealed {
    pub trait Fields {}
    pub trait Inputs {}
    pub trait Outputs {}
}

/// The arguments or the results of a [`TypedFunction`](crate::TypedFunction): one [`Field`], a tuple of up to 32, or an array.
pub trait Fields: sealed::Fields {
    /// The same type, borrowing for `'a`.
    type Of<'a>;

    /// Room for the words of its arguments.
    #[doc(hidden)]
    type Block;

    #[doc(hidden)]
    const TYPES: &[FieldType];

    /// # Safety
    /// `outgoing` is new, and its block is a `Block`.
    #[doc(hidden)]
    unsafe fn pass(fields: &Self::Of<'_>, outgoing: &mut Outgoing);

    /// # Safety
    /// The results were checked to be of these types, and nothing changes them during `'a`.
    #[doc(hidden)]
    unsafe fn take<'a>(outcomes: &Outcomes) -> Self::Of<'a>;
}

/// A flag and two parts.
type MostWords = [u64; 3];

impl<T: Field> sealed::Fields for T {}

impl<T: Field> Fields for T {
    type Of<'a> = <T as Field>::Of<'a>;
    type Block = MostWords;

    const TYPES: &[FieldType] = &[T::TYPE];

    #[inline(always)]
    unsafe fn pass(field: &Self::Of<'_>, outgoing: &mut Outgoing) {
        outgoing.pass(field);
    }

    #[inline(always)]
    unsafe fn take<'a>(outcomes: &Outcomes) -> Self::Of<'a> {
        // SAFETY: the caller's promise.
        unsafe { outcomes.take::<T>(0) }
    }
}

impl<T: Field, const N: usize> sealed::Fields for [T; N] {}

impl<T: Field, const N: usize> Fields for [T; N] {
    type Of<'a> = [<T as Field>::Of<'a>; N];
    type Block = [MostWords; N];

    const TYPES: &[FieldType] = &[T::TYPE; N];

    #[inline(always)]
    unsafe fn pass(fields: &Self::Of<'_>, outgoing: &mut Outgoing) {
        for field in fields {
            outgoing.pass(field);
        }
    }

    #[inline(always)]
    unsafe fn take<'a>(outcomes: &Outcomes) -> Self::Of<'a> {
        // SAFETY: the caller's promise.
        std::array::from_fn(|place| unsafe { outcomes.take::<T>(place) })
    }
}

/// The columns that a function reads: one slice or [`InputColumn`], a tuple or an array of those, or a slice of
/// `InputColumn`s.
pub trait InputColumns<'a>: sealed::Inputs {
    #[doc(hidden)]
    fn into_columns(self) -> impl AsRef<[InputColumn<'a>]>;
}

/// The columns that a function fills: one [`Column`] or what that is made from, a tuple or an array of those, or a slice of
/// `Column`s.
pub trait OutputColumns<'a>: sealed::Outputs {
    #[doc(hidden)]
    fn into_columns(self) -> impl AsMut<[Column<'a>]>;
}

/// Implements one of the two traits of columns, for a type that gives them by `$columns`.
macro_rules! column_list {
    (in [$($generics:tt)*] $type:ty, |$list:pat_param| $columns:expr) => {
        column_list!(InputColumns Inputs AsRef InputColumn [$($generics)*] $type, |$list| $columns);
    };
    (out [$($generics:tt)*] $type:ty, |$list:pat_param| $columns:expr) => {
        column_list!(OutputColumns Outputs AsMut Column [$($generics)*] $type, |$list| $columns);
    };
    ($trait:ident $seal:ident $as:ident $column:ident [$($generics:tt)*] $type:ty, |$list:pat_param| $columns:expr) => {
        #[allow(clippy::extra_unused_lifetimes, reason = "only some of the types name it")]
        impl<'a, $($generics)*> sealed::$seal for $type {}

        impl<'a, $($generics)*> $trait<'a> for $type {
            #[inline(always)]
            fn into_columns(self) -> impl $as<[$column<'a>]> {
                let $list = self;
                $columns
            }
        }
    };
}

column_list!(in [] InputColumn<'a>, |column| [column]);
column_list!(in [T: Field] &'a [T], |slice| [slice.into()]);
column_list!(in [] &'a [Value], |slice| [slice.into()]);
column_list!(in [] &[InputColumn<'a>], |columns| columns);
column_list!(in [C: Into<InputColumn<'a>>, const N: usize] [C; N], |columns| columns.map(C::into));
column_list!(out [] Column<'a>, |column| [column]);
column_list!(out [] &'a mut TextColumn, |text| [text.into()]);
column_list!(out [] &'a mut [Value], |slice| [slice.into()]);
column_list!(out [] &mut [Column<'a>], |columns| columns);
column_list!(out [C: Into<Column<'a>>, const N: usize] [C; N], |columns| columns.map(C::into));

impl<T: Field> sealed::Outputs for &mut [T] {}

impl<'a, T: Field> OutputColumns<'a> for &'a mut [T]
where
    Self: Into<Column<'a>>,
{
    #[inline(always)]
    fn into_columns(self) -> impl AsMut<[Column<'a>]> {
        [self.into()]
    }
}

macro_rules! tuple {
    ($($name:ident $place:tt)*) => {
        impl<$($name: Field),*> sealed::Fields for ($($name,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple has no fields")]
        impl<$($name: Field),*> Fields for ($($name,)*) {
            type Of<'a> = ($(<$name as Field>::Of<'a>,)*);
            type Block = [MostWords; <[u8]>::len(&[$($place),*])];

            const TYPES: &[FieldType] = &[$($name::TYPE),*];

            #[inline(always)]
            unsafe fn pass(fields: &Self::Of<'_>, outgoing: &mut Outgoing) {
                $(outgoing.pass(&fields.$place);)*
            }

            #[inline(always)]
            unsafe fn take<'a>(outcomes: &Outcomes) -> Self::Of<'a> {
                ($(
                    // SAFETY: the caller's promise.
                    unsafe { outcomes.take::<$name>($place) },
                )*)
            }
        }

        column_list!(in [$($name: Into<InputColumn<'a>>),*] ($($name,)*), |_columns| [$(_columns.$place.into()),*]);
        column_list!(out [$($name: Into<Column<'a>>),*] ($($name,)*), |_columns| [$(_columns.$place.into()),*]);
    };
}

/// Each tuple from that of the fields in brackets to that of them all.
macro_rules! tuples {
    ([$($done:tt)*]) => {
        tuple!($($done)*);
    };
    ([$($done:tt)*] $name:ident $place:tt $($rest:tt)*) => {
        tuple!($($done)*);
        tuples!([$($done)* $name $place] $($rest)*);
    };
}

tuples! {
    []
    T0 0 T1 1 T2 2 T3 3 T4 4 T5 5 T6 6 T7 7 T8 8 T9 9 T10 10 T11 11 T12 12 T13 13 T14 14 T15 15 T16 16 T17 17 T18 18 T19 19
    T20 20 T21 21 T22 22 T23 23 T24 24 T25 25 T26 26 T27 27 T28 28 T29 29 T30 30 T31 31
}
