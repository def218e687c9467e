//! An output of text, bytes or vectors in Arrow's layout: the elements end to end, between offsets.

use std::fmt::Debug;

use crate::runtime::Slot;
use crate::value::PortType;

/// A `Vec` of offsets.
pub(super) trait Offsets: Debug + Send + Sync {
    /// Keeps so many offsets. The first is 0.
    fn keep(&mut self, count: usize);

    /// One that does not fit becomes the greatest that does.
    fn extend(&mut self, ends: &[u64]);

    /// The offset at a place, unless it is the greatest of its type.
    fn get(&self, place: usize) -> Option<usize>;

    fn count(&self) -> usize;
}

/// The greatest offset of a type.
fn greatest<O: TryFrom<u64>>() -> u64 {
    let all_ones = u64::MAX >> (64 - 8 * size_of::<O>());
    if O::try_from(all_ones).is_ok() { all_ones } else { all_ones >> 1 }
}

impl<O: Copy + Debug + Default + Into<i64> + TryFrom<u64> + Send + Sync> Offsets for Vec<O> {
    fn keep(&mut self, count: usize) {
        self.truncate(if count == 1 { 0 } else { count });
        self.resize(self.len().max(1), O::default());
    }

    fn extend(&mut self, ends: &[u64]) {
        Extend::extend(self, ends.iter().map(|&end| O::try_from(end.min(greatest::<O>())).unwrap_or_default()));
    }

    fn get(&self, place: usize) -> Option<usize> {
        let offset = self[place].into() as u64;
        (offset < greatest::<O>()).then_some(offset as usize)
    }

    fn count(&self) -> usize {
        self.len()
    }
}

/// A `Vec` of `u8`s, `f32`s or `f64`s.
pub(super) trait ListBuffer: Debug + Send + Sync {
    fn keep(&mut self, count: usize);

    /// Gives how many it then has.
    ///
    /// # Safety
    /// The slot is a buffer of the same elements.
    unsafe fn append(&mut self, slot: &Slot) -> usize;
}

impl<E: Copy + Debug + Send + Sync> ListBuffer for Vec<E> {
    fn keep(&mut self, count: usize) {
        self.truncate(count);
    }

    unsafe fn append(&mut self, slot: &Slot) -> usize {
        if !slot.none {
            // SAFETY: the caller's promise.
            self.extend_from_slice(unsafe { slot.elements() });
        }
        self.len()
    }
}

#[derive(Debug)]
pub(super) enum ListElements<'a> {
    Text(&'a mut String),
    /// With the type of output whose elements they are.
    Numbers(PortType, &'a mut dyn ListBuffer),
}

#[derive(Debug)]
pub(super) struct Lists<'a> {
    pub offsets: &'a mut dyn Offsets,
    pub elements: ListElements<'a>,
}

impl Lists<'_> {
    pub fn port(&self) -> PortType {
        if let ListElements::Numbers(port, _) = self.elements { port } else { PortType::Str }
    }

    pub fn truncate(&mut self, rows: usize) {
        self.offsets.keep(rows + 1);
        match (&mut self.elements, self.offsets.get(self.offsets.count() - 1)) {
            (_, None) => {}
            (ListElements::Text(text), Some(end)) => text.truncate(end),
            (ListElements::Numbers(_, numbers), Some(end)) => numbers.keep(end),
        }
    }

    pub fn push(&mut self, slot: &Slot) {
        assert_eq!(slot.port(), self.port());
        let end = match &mut self.elements {
            ListElements::Text(text) => {
                text.push_str(slot.as_str().unwrap_or(""));
                text.len()
            }
            // SAFETY: the slot is of the type whose elements these are.
            ListElements::Numbers(_, numbers) => unsafe { numbers.append(slot) },
        };
        self.offsets.extend(&[end as u64]);
    }

    /// The first row that ends past what an offset can say.
    pub fn first_overflow(&self) -> Option<usize> {
        (1..self.offsets.count()).rev().take_while(|&place| self.offsets.get(place).is_none()).last().map(|end| end - 1)
    }
}
