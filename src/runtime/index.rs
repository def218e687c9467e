//! A type for each kind of index, so that a slot cannot be passed as a step.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

pub(crate) trait Numbered: Copy {
    fn numbered(number: u32) -> Self;
    fn number(self) -> u32;
}

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(pub u32);

        impl $name {
            #[inline(always)]
            #[allow(dead_code, reason = "not every kind indexes a plain slice")]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Numbered for $name {
            #[inline(always)]
            fn numbered(number: u32) -> Self {
                Self(number)
            }

            #[inline(always)]
            fn number(self) -> u32 {
                self.0
            }
        }
    )*};
}

indices! {
    /// A slot of a frame.
    SlotId,
    /// A step of a graph.
    StepId,
    /// A segment of a schedule.
    SegmentId,
    /// An input of a function.
    InputId,
}

impl InputId {
    /// The inputs have the first slots, in order.
    #[inline(always)]
    pub fn slot(self) -> SlotId {
        SlotId(self.0)
    }
}

/// Consecutive indices, from `start` up to `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ids<I> {
    pub start: I,
    pub end: I,
}

impl<I: Numbered> Ids<I> {
    pub fn first(count: usize) -> Self {
        Self::from(I::numbered(0), count)
    }

    pub fn from(start: I, count: usize) -> Self {
        Self { start, end: I::numbered(start.number() + count as u32) }
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone {
        (self.start.number()..self.end.number()).map(I::numbered)
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end.number() - self.start.number()) as usize
    }

    #[inline]
    pub fn contains(self, id: I) -> bool {
        (self.start.number()..self.end.number()).contains(&id.number())
    }

    pub fn places(self) -> std::ops::Range<usize> {
        self.start.number() as usize..self.end.number() as usize
    }
}

/// A `T` for each index of type `I`.
#[derive(Clone)]
pub(crate) struct Per<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: Numbered, T> Per<I, T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity), PhantomData)
    }

    /// The same value for each index that `other` has.
    pub fn like<U>(other: &Per<I, U>, value: T) -> Self
    where
        T: Clone,
    {
        Self(vec![value; other.len()], PhantomData)
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    /// The index that the next `push` gives.
    pub fn next_id(&self) -> I {
        I::numbered(self.len() as u32)
    }

    pub fn push(&mut self, value: T) -> I {
        let id = self.next_id();
        self.0.push(value);
        id
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        Ids::first(self.len()).iter()
    }

    pub fn enumerated(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }
}

impl<I: Numbered> Per<I, bool> {
    /// Sets a flag, and gives whether it was clear.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        !std::mem::replace(&mut self[id], true)
    }
}

impl<I, T> Deref for Per<I, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for Per<I, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Numbered, T> Index<I> for Per<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        self.0.get(id.number() as usize).unwrap_or_else(|| past_the_end())
    }
}

impl<I: Numbered, T> IndexMut<I> for Per<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.0.get_mut(id.number() as usize).unwrap_or_else(|| past_the_end())
    }
}

/// One panic for all uses of an id. That of a slice takes code and a record of its place at each.
#[cold]
#[inline(never)]
pub(crate) fn past_the_end() -> ! {
    panic!("an id is past the end of its list")
}
