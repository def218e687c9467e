//! One output of a batch, in the host's buffers.

use std::fmt::Debug;
use std::mem::MaybeUninit;
use std::ops::Range;

use half::f16;

use super::bitmap::{pack, set, set_all};
use super::lists::{ListElements, Lists};
use crate::arch::VectorUnit;
use crate::engine::field::{Field, FieldType, takes};
use crate::runtime::Slot;
use crate::value::{PortType, Value};

/// The strings of one output, end to end in one buffer that is reused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextColumn {
    text: String,
    ends: Vec<u64>,
}

impl TextColumn {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The string of a row.
    pub fn get(&self, row: usize) -> Option<&str> {
        let end = *self.ends.get(row)?;
        self.text.get(row.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..end as usize)
    }

    /// The strings in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|row| self.get(row))
    }
}

/// A slice of numbers whose type only `write` knows.
#[derive(Debug)]
struct Numbers<'a> {
    held: FieldType,
    rows: usize,
    bytes: &'a mut [MaybeUninit<u8>],
    write: unsafe fn(&mut Numbers, usize, Computed),
}

/// Some rows of an output: a word for each, which is 0 where it is `None`, and gaps of 1 there if it can be.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Computed<'a> {
    pub words: &'a [u64],
    pub gaps: Option<&'a [u64]>,
    pub unit: VectorUnit,
}

/// # Safety
/// The numbers are of `T`, which takes the words.
unsafe fn write_numbers<T: for<'a> Field<Of<'a> = T>>(numbers: &mut Numbers, row: usize, computed: Computed) {
    // SAFETY: the caller's promise.
    let all = unsafe { std::slice::from_raw_parts_mut(numbers.bytes.as_mut_ptr().cast::<T>(), numbers.rows) };
    let (rows, Computed { words, gaps, unit }) = (&mut all[row..], computed);
    unit.run(
        #[inline(always)]
        || {
            for (number, &word) in rows.iter_mut().zip(words) {
                // SAFETY: the caller's promise.
                *number = unsafe { T::of_parts(Some([word, 0])) };
            }
        },
    );
    for (number, _) in rows.iter_mut().zip(gaps.unwrap_or(&[])).filter(|&(_, &gap)| T::TYPE.is_optional && gap != 0) {
        // SAFETY: it is an `Option`.
        *number = unsafe { T::of_parts(None) };
    }
}

#[derive(Debug)]
enum Cells<'a> {
    Words(PortType, &'a mut [u64]),
    Numbers(Numbers<'a>),
    Bits(&'a mut [u8]),
    Indices(&'a mut Vec<u32>),
    Text(&'a mut TextColumn),
    Lists(Lists<'a>),
    Values(&'a mut [Value]),
}

#[derive(Debug)]
enum Validity<'a> {
    Absent,
    Flags(&'a mut [bool]),
    Bits(&'a mut [u8]),
}

/// Where a batch puts one output. It can have each of Arrow's layouts.
///
/// | Made | Takes |
/// |---|---|
/// | `from` a `&mut [u64]` | unsigned integers of up to 64 bits, `bool` as 1 or 0, and the bits of `f16` and `f32` |
/// | `from` a slice of any other number of up to 64 bits or `bool`, or of `Option`s of one | what that [`Field`] does |
/// | `from` a `&mut TextColumn` | `str`; the batch empties it first |
/// | `from` a `&mut [Value]` | any type; numbers and `str` go faster in the other columns |
/// | [`bits`](Self::bits), [`indices`](Self::indices) | a predicate: `bool`, or a `u64` as `if` takes it |
/// | [`texts`](Self::texts), [`lists`](Self::lists) | text, bytes or vectors, end to end between offsets |
#[derive(Debug)]
pub struct Column<'a> {
    cells: Cells<'a>,
    validity: Validity<'a>,
}

macro_rules! columns {
    ($($type:ty, |$source:ident| $cells:expr;)*) => {$(
        impl<'a> From<&'a mut $type> for Column<'a> {
            #[inline]
            fn from($source: &'a mut $type) -> Self {
                Self::new($cells)
            }
        }
    )*};
    (numbers: $($type:ty),*) => {
        columns! { $([$type], |numbers| Cells::numbers(numbers);)* }
    };
}

columns! {
    [u64], |words| Cells::Words(PortType::U64, words);
    [i64], |words| Cells::Words(PortType::I64, bytemuck::cast_slice_mut(words));
    [f64], |words| Cells::Words(PortType::F64, bytemuck::cast_slice_mut(words));
    TextColumn, |text| Cells::Text(text);
    [Value], |values| Cells::Values(values);
}
columns!(numbers: u8, u16, u32, i8, i16, i32, f16, f32, bool);
columns!(numbers: Option<u8>, Option<u16>, Option<u32>, Option<u64>, Option<f16>, Option<f32>, Option<f64>);
columns!(numbers: Option<i8>, Option<i16>, Option<i32>, Option<i64>, Option<bool>);

impl<'a> Cells<'a> {
    fn numbers<T: for<'b> Field<Of<'b> = T>>(numbers: &'a mut [T]) -> Self {
        let (rows, size) = (numbers.len(), size_of_val(numbers));
        // SAFETY: these are the slice's own bytes, and only `write_numbers` of the same type writes them.
        let bytes = unsafe { std::slice::from_raw_parts_mut(numbers.as_mut_ptr().cast(), size) };
        Self::Numbers(Numbers { held: T::TYPE, rows, bytes, write: write_numbers::<T> })
    }

    /// Takes the rows from `row` on. For text, each word is where the row ends.
    fn take(&mut self, row: usize, computed: Computed) {
        let Computed { words, unit, .. } = computed;
        match self {
            Self::Words(_, all) => all[row..row + words.len()].copy_from_slice(words),
            // SAFETY: the function is that of the numbers' type, and makes a value of it of any word.
            Self::Numbers(numbers) => unsafe { (numbers.write)(numbers, row, computed) },
            Self::Bits(bitmap) => unit.run(
                #[inline(always)]
                || pack(bitmap, row, words, |word| word != 0),
            ),
            Self::Indices(indices) => {
                // Each row is written, and the next overwrites it unless it has passed.
                let mut passed = indices.len();
                indices.resize(passed + words.len(), 0);
                for (row, &word) in (row..).zip(words) {
                    indices[passed] = row as u32;
                    passed += usize::from(word != 0);
                }
                indices.truncate(passed);
            }
            Self::Text(column) => column.ends.extend_from_slice(words),
            Self::Lists(lists) => lists.offsets.extend(words),
            Self::Values(_) => unreachable!("values are delivered a row at a time"),
        }
    }
}

impl<'a> Column<'a> {
    #[inline]
    fn new(cells: Cells<'a>) -> Self {
        Self { cells, validity: Validity::Absent }
    }

    /// A bit for each row, the lowest bit of a byte first. The bits after the last row are left as they are.
    pub fn bits(bitmap: &'a mut [u8]) -> Self {
        Self::new(Cells::Bits(bitmap))
    }

    /// The places of the rows that pass, in order. A `None` does not pass. The batch empties it first.
    pub fn indices(indices: &'a mut Vec<u32>) -> Self {
        Self::new(Cells::Indices(indices))
    }

    /// Row `n` will be the text from `offsets[n]` to `offsets[n + 1]`. The batch empties both first, and fails at a row that
    /// ends at or past the greatest offset.
    pub fn texts<O>(offsets: &'a mut Vec<O>, text: &'a mut String) -> Self
    where
        O: Field + Debug + Default + Into<i64> + TryFrom<u64>,
    {
        Self::new(Cells::Lists(Lists { offsets, elements: ListElements::Text(text) }))
    }

    /// The same for the `u8`s of `bytes`, or the floats of a `vec_f32` or a `vec_f64`.
    pub fn lists<O, E: Field + Debug>(offsets: &'a mut Vec<O>, elements: &'a mut Vec<E>) -> Self
    where
        O: Field + Debug + Default + Into<i64> + TryFrom<u64>,
        &'a [E]: Field,
    {
        Self::new(Cells::Lists(Lists { offsets, elements: ListElements::Numbers(<&[E]>::TYPE.port, elements) }))
    }

    /// Adds a mask that is `false` where the output is `None`, and the column then holds 0 or nothing. A `None` fails the
    /// batch unless there is a mask, or the column is of `Option`s, `Value`s or indices.
    #[must_use]
    pub fn with_validity(self, validity: &'a mut [bool]) -> Self {
        Self { validity: Validity::Flags(validity), ..self }
    }

    /// The same with a bit for each row, as in [`Column::bits`].
    #[must_use]
    pub fn with_validity_bits(self, bitmap: &'a mut [u8]) -> Self {
        Self { validity: Validity::Bits(bitmap), ..self }
    }

    pub(crate) fn of_words(port: PortType, words: &'a mut [u64]) -> Self {
        Self::new(Cells::Words(port.kind(), words))
    }

    /// Whether this has room for `rows` values of type `port`.
    #[inline]
    pub(in crate::engine) fn takes(&self, port: PortType, rows: usize) -> bool {
        let fits = match &self.cells {
            Cells::Words(kind, words) => {
                let is_of_kind = *kind == port.kind() || (*kind, port) == (PortType::U64, PortType::Bool);
                words.len() >= rows && (is_of_kind || takes(*kind, port))
            }
            Cells::Numbers(numbers) => numbers.rows >= rows && takes(numbers.held.port, port),
            Cells::Bits(bitmap) => bitmap.len() >= rows.div_ceil(8) && takes(PortType::Bool, port),
            Cells::Indices(_) => u32::try_from(rows).is_ok() && takes(PortType::Bool, port),
            Cells::Text(_) => port == PortType::Str,
            Cells::Lists(lists) => port == lists.port(),
            Cells::Values(values) => values.len() >= rows,
        };
        fits && match &self.validity {
            Validity::Absent => true,
            Validity::Flags(flags) => flags.len() >= rows,
            Validity::Bits(bitmap) => bitmap.len() >= rows.div_ceil(8),
        }
    }

    pub(in crate::engine) fn takes_none(&self) -> bool {
        !matches!(self.validity, Validity::Absent)
            || match &self.cells {
                Cells::Numbers(numbers) => numbers.held.is_optional,
                cells => matches!(cells, Cells::Values(_) | Cells::Indices(_)),
            }
    }

    /// Whether emitted loops can fill it with values of type `port`.
    #[inline]
    pub(in crate::engine) fn takes_directly(&self, port: PortType) -> bool {
        !(matches!(self.cells, Cells::Values(_)) && port.has_column())
    }

    /// Whether it takes a number for each row.
    pub(in crate::engine) fn is_of_numbers(&self) -> bool {
        !matches!(self.cells, Cells::Text(_) | Cells::Lists(_) | Cells::Values(_))
    }

    /// Whether emitted code can write its words where they lie.
    #[inline]
    pub(in crate::engine) fn is_in_place(&self) -> bool {
        matches!(self.cells, Cells::Words(..) | Cells::Text(_))
    }

    /// Those words for some rows: the numbers, or where each text ends.
    #[inline]
    pub(in crate::engine) fn words(&mut self, rows: Range<usize>) -> &mut [u64] {
        match &mut self.cells {
            Cells::Words(_, words) => &mut words[rows],
            Cells::Text(text) => {
                text.ends.resize(rows.end, 0);
                &mut text.ends[rows]
            }
            _ => unreachable!("it is not in place"),
        }
    }

    /// Its words, if they are all that it has, and hold so many rows of type `port`.
    #[cfg(feature = "jit")]
    #[inline]
    pub(in crate::engine) fn bare_words(&mut self, port: PortType, rows: usize) -> Option<&mut [u64]> {
        match self {
            Self { cells: Cells::Words(kind, words), validity: Validity::Absent } if *kind == port => {
                words.get_mut(..rows)
            }
            _ => None,
        }
    }

    /// The buffer that its rows' text is appended to.
    pub(in crate::engine) fn sink(&mut self) -> Option<&mut String> {
        match &mut self.cells {
            Cells::Text(column) => Some(&mut column.text),
            Cells::Lists(Lists { elements: ListElements::Text(text), .. }) => Some(text),
            _ => None,
        }
    }

    /// Takes some rows, whose words are in it already if none are given. If one is `None` and it cannot say so, gives the first.
    #[inline]
    pub(in crate::engine) fn take(&mut self, rows: Range<usize>, computed: Computed) -> Option<usize> {
        if !computed.words.is_empty() {
            self.cells.take(rows.start, computed);
        }
        self.mark_gaps(rows, computed)
    }

    #[inline]
    fn mark_gaps(&mut self, rows: Range<usize>, Computed { gaps, unit, .. }: Computed) -> Option<usize> {
        let takes_none = gaps.is_none() || self.takes_none();
        match (&mut self.validity, gaps) {
            (Validity::Absent, _) if takes_none => {}
            (Validity::Absent, _) => {
                let gaps = gaps?;
                // Nearly always there is none, and rustc finds that out in vectors.
                let any = gaps.iter().fold(0, |any, gap| any | gap);
                return gaps.iter().take_while(|_| any != 0).position(|&gap| gap != 0).map(|place| rows.start + place);
            }
            (Validity::Flags(flags), None) => flags[rows].fill(true),
            (Validity::Flags(flags), Some(gaps)) => {
                // A gap is 0 or 1 by now. Eight are packed into a word, which rustc then stores whole.
                let ((groups, rest), (gaps, other_gaps)) = (flags[rows].as_chunks_mut::<8>(), gaps.as_chunks::<8>());
                for (group, gaps) in groups.iter_mut().zip(gaps) {
                    let packed = gaps.iter().rev().fold(0, |packed, gap| packed << 8 | gap);
                    *group = (!packed).to_le_bytes().map(|byte| byte & 1 == 1);
                }
                for (is_valid, &gap) in rest.iter_mut().zip(other_gaps) {
                    *is_valid = gap == 0;
                }
            }
            (Validity::Bits(bitmap), None) => set_all(bitmap, rows),
            (Validity::Bits(bitmap), Some(gaps)) => unit.run(
                #[inline(always)]
                || pack(bitmap, rows.start, gaps, |gap| gap == 0),
            ),
        }
        None
    }

    /// Drops the rows from `row` on, if it is one that grows.
    #[inline]
    pub(in crate::engine) fn truncate(&mut self, row: usize) {
        match &mut self.cells {
            Cells::Text(column) => {
                column.ends.truncate(row);
                column.text.truncate(column.ends.last().map_or(0, |&end| end as usize));
            }
            Cells::Lists(lists) => lists.truncate(row),
            Cells::Indices(indices) => indices.truncate(indices.partition_point(|&index| (index as usize) < row)),
            Cells::Words(..) | Cells::Numbers(_) | Cells::Bits(_) | Cells::Values(_) => {}
        }
    }

    /// The first row that ends past what its offsets can say.
    #[inline]
    pub(in crate::engine) fn first_overflow(&self) -> Option<usize> {
        if let Cells::Lists(lists) = &self.cells { lists.first_overflow() } else { None }
    }

    /// Delivers the next row.
    #[inline]
    pub(in crate::engine) fn put(&mut self, row: usize, slot: &Slot) {
        let (word, gap) = (if slot.none { 0 } else { slot.word() }, u64::from(slot.none));
        match &mut self.cells {
            Cells::Words(_, words) => words[row] = word,
            Cells::Values(values) => values[row].assign(slot.get()),
            Cells::Text(column) => {
                column.text.push_str(slot.get().as_str().unwrap_or(""));
                column.ends.push(column.text.len() as u64);
            }
            Cells::Lists(lists) => lists.push(slot),
            cells => cells.take(row, Computed { words: &[word], gaps: Some(&[gap]), unit: VectorUnit::NONE }),
        }
        match &mut self.validity {
            Validity::Absent => {}
            Validity::Flags(flags) => flags[row] = !slot.none,
            Validity::Bits(bitmap) => set(bitmap, row, !slot.none),
        }
    }
}
