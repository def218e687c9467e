//! One argument of a function, for many rows.

use std::marker::PhantomData;
use std::ops::Range;

use super::bitmap::{Bitmap, ChunkBits};
use crate::arch::{Cpu, VectorUnit};
use crate::engine::cell::coerced;
use crate::engine::field::{Field, FieldType, Parts, is_widened_float, no_parts, widen_float};
use crate::plan::EvalError;
use crate::value::{PortType, Value, ValueRef};

/// Where the parts of some rows go. There are no second ones for a number.
pub(super) struct Staged<'a> {
    pub first: &'a mut [u64],
    pub second: &'a mut [u64],
    pub unit: VectorUnit,
}

/// A slice whose type only its functions know.
#[derive(Clone, Copy, Debug)]
struct Items<'a> {
    start: *const (),
    /// For offsets, the address that they count from.
    elements: u64,
    /// Gives the parts of the rows from this one on, which the slice has.
    read: unsafe fn(Items, usize, Staged),
    /// Whether a row that it has is `None`, if one can be.
    is_none: Option<unsafe fn(Items, usize) -> bool>,
    borrowed: PhantomData<&'a ()>,
}

// SAFETY: it stands for shared slices of fields, which are `Sync`.
unsafe impl Send for Items<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Items<'_> {}

impl<'a> Items<'a> {
    fn of<T>(slice: &'a [T], read: unsafe fn(Items, usize, Staged)) -> Self {
        Self { start: slice.as_ptr().cast(), elements: 0, read, is_none: None, borrowed: PhantomData }
    }

    /// # Safety
    /// It was made of a slice of `T` that has these items.
    #[inline(always)]
    unsafe fn get<T>(&self, first: usize, count: usize) -> &[T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.start.cast::<T>().add(first), count) }
    }
}

/// # Safety
/// The items are of `T`, and have the rows.
unsafe fn read_fields<T: Field>(items: Items, row: usize, Staged { first, second, unit }: Staged) {
    // SAFETY: the caller's promise.
    let fields = unsafe { items.get::<T>(row, first.len()) };
    let parts = |field: &T| field.parts().unwrap_or(no_parts(T::TYPE.port));
    unit.run(
        #[inline(always)]
        || {
            for (first, field) in first.iter_mut().zip(fields) {
                *first = parts(field)[0];
            }
            for (second, field) in second.iter_mut().zip(fields).filter(|_| !T::TYPE.port.is_word()) {
                *second = parts(field)[1];
            }
        },
    );
}

/// # Safety
/// The items are of `T`, and have the row.
unsafe fn is_none<T: Field>(items: Items, row: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { items.get::<T>(row, 1)[0] }.parts().is_none()
}

/// # Safety
/// The items are of `O`, and have the rows and one more.
unsafe fn read_offsets<O: Copy + Into<i64>, E>(items: Items, row: usize, Staged { first, second, unit }: Staged) {
    // SAFETY: the caller's promise.
    let offsets = unsafe { items.get::<O>(row, first.len() + 1) };
    unit.run(
        #[inline(always)]
        || {
            for ((address, length), (&start, &end)) in
                first.iter_mut().zip(second).zip(offsets.iter().zip(&offsets[1..]))
            {
                *address = items.elements + start.into() as u64 * size_of::<E>() as u64;
                *length = (end.into() - start.into()) as u64;
            }
        },
    );
}

#[derive(Clone, Copy, Debug)]
enum Layout<'a> {
    Words(&'a [u64]),
    Items(Items<'a>),
    Bits(Bitmap<'a>),
    /// Each row is `width` elements of `size` bytes.
    Chunks {
        bytes: &'a [u8],
        width: usize,
        size: usize,
    },
    Values(&'a [Value]),
}

/// One argument of a function, for many rows. It borrows the host's buffers, and can have each of Arrow's layouts.
///
/// | Made | Holds |
/// |---|---|
/// | `from` a slice of any [`Field`] | numbers of any width, `bool`s, `&str`s, `Option`s |
/// | `from` a slice of [`Value`]s | any type; the others go faster |
/// | [`bits`](Self::bits) | `bool`s, a bit each |
/// | [`texts`](Self::texts), [`lists`](Self::lists) | text, bytes or vectors, end to end between offsets |
/// | [`chunks`](Self::chunks) | bytes or vectors of one length |
///
/// ```
/// use dynadat::{Compiler, Engine, InputColumn};
///
/// let source = "extern city: str\nextern age: i64\nscore := default_or(age, -1) + (city == \"Oslo\") as i64";
/// let program = Compiler::new(source).program(Engine::Auto)?;
/// let mut score = program.function::<(&str, Option<i64>), i64>(&["city", "age"], &["score"])?;
///
/// let cities = InputColumn::texts(&[0, 4, 8, 12], "OsloLimaOslo")?;
/// let ages = InputColumn::from(&[30i16, 40, 0][..]).with_validity(&[0b011], 0);
/// let mut scores = [0i64; 3];
/// score.call_columns((cities, ages), &mut scores[..])?;
/// assert_eq!(scores, [31, 40, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct InputColumn<'a> {
    layout: Layout<'a>,
    /// That of `Value`s is `dyn`.
    pub(super) held: FieldType,
    pub(super) rows: usize,
    validity: Option<Bitmap<'a>>,
    /// No row is longer.
    pub(super) longest: usize,
}

impl<'a, T: Field> From<&'a [T]> for InputColumn<'a> {
    #[inline]
    fn from(fields: &'a [T]) -> Self {
        let FieldType { port, is_optional } = T::TYPE;
        let layout = if !is_optional && port.is_word() && size_of::<T>() == 8 && align_of::<T>() == align_of::<u64>() {
            // SAFETY: such a field is a `u64`, an `i64` or an `f64`.
            Layout::Words(unsafe { std::slice::from_raw_parts(fields.as_ptr().cast(), fields.len()) })
        } else {
            Layout::Items(Items { is_none: is_optional.then_some(is_none::<T>), ..Items::of(fields, read_fields::<T>) })
        };
        let lengths = fields.iter().filter_map(|field| field.parts()).map(|[_, length]| length as usize);
        let longest = if port.is_buffer() { lengths.max().unwrap_or(0) } else { 0 };
        Self { longest, ..Self::new(layout, T::TYPE, fields.len()) }
    }
}

impl<'a> From<&'a [Value]> for InputColumn<'a> {
    fn from(values: &'a [Value]) -> Self {
        let is_optional = values.iter().any(|value| value.as_ref().is_none());
        Self::new(Layout::Values(values), FieldType::new(PortType::Dyn, is_optional), values.len())
    }
}

/// Refuses offsets that fall, or that leave `0..=end`. Gives the greatest length.
fn check_offsets<O: Copy + Into<i64>>(offsets: &[O], end: usize) -> Result<usize, EvalError> {
    let (signs, longest) = VectorUnit::new(Cpu::default()).run(
        #[inline(always)]
        move || {
            let (mut signs, mut longest) = (0, 0);
            for (&start, &next) in offsets.iter().zip(offsets.get(1..).unwrap_or(&[])) {
                let length = next.into().wrapping_sub(start.into());
                (signs, longest) = (signs | start.into() | length, length.max(longest));
            }
            (signs, longest)
        },
    );
    let is_inside = |&offset: &O| usize::try_from(offset.into()).is_ok_and(|offset| offset <= end);
    if signs >= 0 && offsets.last().is_none_or(is_inside) {
        return Ok(longest as usize);
    }
    let falls = |place: usize| place > 0 && offsets[place].into() < offsets[place - 1].into();
    let place = (0..offsets.len()).find(|&place| falls(place) || !is_inside(&offsets[place])).unwrap_or_default();
    let found = offsets[place].into();
    Err(EvalError::refused(format_args!(
        "expected offsets that rise from 0 to at most {end}, found {found} at place {place}"
    )))
}

impl<'a> InputColumn<'a> {
    #[inline]
    fn new(layout: Layout<'a>, held: FieldType, rows: usize) -> Self {
        Self { layout, held, rows, validity: None, longest: usize::MAX }
    }

    /// `rows` `bool`s from the bit `first` on, the lowest bit of a byte first.
    pub fn bits(bitmap: &'a [u8], first: usize, rows: usize) -> Self {
        Self::new(Layout::Bits(Bitmap { bytes: bitmap, first }), <bool>::TYPE, rows)
    }

    fn between<O: Field + Into<i64>, E>(
        offsets: &'a [O],
        elements: &'a [E],
        held: FieldType,
    ) -> Result<Self, EvalError> {
        let longest = check_offsets(offsets, elements.len())?;
        let elements = elements.as_ptr().expose_provenance() as u64;
        let items = Items { elements, ..Items::of(offsets, read_offsets::<O, E>) };
        Ok(Self { longest, ..Self::new(Layout::Items(items), held, offsets.len().saturating_sub(1)) })
    }

    /// Row `n` is the text from `offsets[n]` to `offsets[n + 1]`.
    ///
    /// # Errors
    /// If the offsets fall, leave the text, or cut a character.
    pub fn texts<O: Field + Into<i64>>(offsets: &'a [O], text: &'a str) -> Result<Self, EvalError> {
        let column = Self::between(offsets, text.as_bytes(), <&str>::TYPE)?;
        // Short rows are quicker to read whole, and no offset can cut ASCII.
        let is_ascii = || text.as_bytes().iter().fold(0, |any, byte| any | byte).is_ascii();
        if text.len() / 64 <= offsets.len() && VectorUnit::new(Cpu::default()).run(is_ascii) {
            return Ok(column);
        }
        match offsets.iter().position(|&offset| !text.is_char_boundary(offset.into() as usize)) {
            Some(place) => Err(EvalError::refused(format_args!("the offset at place {place} lies inside a character"))),
            None => Ok(column),
        }
    }

    /// Row `n` is the `u8`s, `f32`s or `f64`s from `offsets[n]` to `offsets[n + 1]`.
    ///
    /// # Errors
    /// If the offsets fall, or leave the elements.
    pub fn lists<O: Field + Into<i64>, E>(offsets: &'a [O], elements: &'a [E]) -> Result<Self, EvalError>
    where
        &'a [E]: Field,
    {
        Self::between(offsets, elements, <&[E]>::TYPE)
    }

    /// Each row is the next `width` `u8`s, `f32`s or `f64`s.
    ///
    /// # Errors
    /// If the elements are no whole number of rows, or the width is 0.
    pub fn chunks<E>(elements: &'a [E], width: usize) -> Result<Self, EvalError>
    where
        &'a [E]: Field,
    {
        if elements.len().checked_rem(width) != Some(0) {
            return Err(EvalError::refused(format_args!(
                "{} elements are no whole number of rows of {width}",
                elements.len()
            )));
        }
        // SAFETY: a slice that is a field holds numbers, which have no padding.
        let bytes = unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) };
        let layout = Layout::Chunks { bytes, width, size: size_of::<E>() };
        Ok(Self { longest: width, ..Self::new(layout, <&[E]>::TYPE, elements.len() / width) })
    }

    /// Makes the rows `None` whose bits, from the bit `first` on, are 0. The argument must be an `Option`.
    #[must_use]
    #[inline]
    pub fn with_validity(self, bitmap: &'a [u8], first: usize) -> Self {
        Self { validity: Some(Bitmap { bytes: bitmap, first }), ..self }
    }

    #[inline]
    pub(super) fn has_gaps(&self) -> bool {
        self.validity.is_some() || self.held.is_optional
    }

    /// Whether each of its bitmaps has a bit for each row.
    #[inline]
    pub(super) fn has_every_bit(&self) -> bool {
        self.validity.is_none_or(|bitmap| bitmap.holds(self.rows))
            && !matches!(self.layout, Layout::Bits(bitmap) if !bitmap.holds(self.rows))
    }

    #[inline]
    pub(super) fn values(&self) -> Option<&'a [Value]> {
        if let Layout::Values(values) = self.layout { Some(values) } else { None }
    }

    /// Its words, if loops can read them where they lie.
    #[inline]
    pub(super) fn words(&self) -> Option<&'a [u64]> {
        if let Layout::Words(words) = self.layout { Some(words) } else { None }
    }

    /// A row of a column of `Value`s, as an input of this type holds it.
    pub(super) fn value(&self, port: PortType, row: usize) -> ValueRef<'a> {
        let value = self.values().filter(|_| !self.is_gap(row)).map(|values| coerced(port, values[row].as_ref()));
        value.and_then(Result::ok).unwrap_or(ValueRef::None)
    }

    /// Gives the parts of the rows from `row` on, as an input of this type holds them.
    pub(super) fn stage(&self, port: PortType, row: usize, Staged { first, second, unit }: Staged) {
        let rows = row..row + first.len();
        assert!(rows.end <= self.rows && (port.is_word() || second.len() == first.len()));
        match self.layout {
            Layout::Words(words) => first.copy_from_slice(&words[rows]),
            // SAFETY: the function is that of the items' type, and they have the column's rows.
            Layout::Items(items) => unsafe { (items.read)(items, row, Staged { first, second, unit }) },
            Layout::Bits(bitmap) => unit.run(
                #[inline(always)]
                || {
                    for (words, bits) in first.chunks_mut(64).zip(bitmap.chunk(row)) {
                        for (place, word) in words.iter_mut().enumerate() {
                            *word = bits >> place & 1;
                        }
                    }
                },
            ),
            Layout::Chunks { bytes, width, size } => {
                for (address, row) in first.iter_mut().zip(rows) {
                    *address = bytes[row * width * size..].as_ptr().expose_provenance() as u64;
                }
                second.fill(width as u64);
            }
            Layout::Values(_) => {
                for (place, row) in rows.enumerate() {
                    let [low, high] = self.value(port, row).parts().unwrap_or(no_parts(port));
                    first[place] = low;
                    if let Some(second) = second.get_mut(place) {
                        *second = high;
                    }
                }
            }
        }
        if is_widened_float(self.held.port, port) {
            unit.run(
                #[inline(always)]
                || {
                    for word in first {
                        *word = widen_float(*word);
                    }
                },
            );
        }
    }

    /// One row's parts.
    pub(super) fn parts(&self, port: PortType, row: usize) -> Option<Parts> {
        let (mut first, mut second) = ([0], [0]);
        self.stage(port, row, Staged { first: &mut first, second: &mut second, unit: VectorUnit::NONE });
        (!self.is_gap(row)).then_some([first[0], second[0]])
    }

    pub(super) fn is_gap(&self, row: usize) -> bool {
        assert!(row < self.rows);
        self.validity.is_some_and(|validity| !validity.get(row))
            || match self.layout {
                // SAFETY: as in `stage`.
                Layout::Items(items) => items.is_none.is_some_and(|is_none| unsafe { is_none(items, row) }),
                Layout::Values(values) => values[row].as_ref().is_none(),
                Layout::Words(_) | Layout::Bits(_) | Layout::Chunks { .. } => false,
            }
    }

    /// A bit for each of some rows, which is set where it is `None`. The bits after those mean nothing.
    #[inline(always)]
    pub(super) fn gaps(&self, rows: Range<usize>) -> ChunkBits {
        match self.validity {
            _ if self.held.is_optional => self.gaps_one_by_one(rows),
            Some(validity) => validity.chunk(rows.start).map(|valid| !valid),
            None => ChunkBits::default(),
        }
    }

    fn gaps_one_by_one(&self, rows: Range<usize>) -> ChunkBits {
        let mut gaps = ChunkBits::default();
        for (place, row) in rows.enumerate() {
            gaps[place / 64] |= u64::from(self.is_gap(row)) << (place % 64);
        }
        gaps
    }
}
