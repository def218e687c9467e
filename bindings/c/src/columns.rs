//! A host's columns, in Arrow's layouts.

use std::ffi::c_void;

use library::{Column, EvalError, InputColumn};
use smallvec::SmallVec;

use crate::fields::Kind;
use crate::pointers::{items, room, utf8};
use crate::status::{Failure, Outcome, misuse};

/// Up to so many columns, a call allocates nothing.
pub type Few<T> = SmallVec<[T; 16]>;

/// One argument for many rows, as Arrow lays it out.
#[repr(C)]
pub struct dynadat_input_column {
    /// A number or a bit for each row, or the elements of all rows.
    pub values: *const c_void,
    /// For text, bytes and vectors: row `n` is the elements from `offsets[n]` to `offsets[n + 1]`.
    pub offsets: *const i64,
    /// Null, or a bit for each row, which is 0 where there is no value. The lowest bit of a byte comes first.
    pub validity: *const u8,
}

/// One output for many rows, in the same layout.
#[repr(C)]
pub struct dynadat_column {
    /// For numbers and bits, the host's room. For text, bytes and vectors the call sets it, and `offsets`, to memory of the
    /// handle's, which lasts until that is next used or freed.
    pub values: *mut c_void,
    /// Set by the call.
    pub offsets: *const i64,
    /// Room for a bit for each row. If it is null, a row with no value fails.
    pub validity: *mut u8,
}

impl dynadat_input_column {
    /// # Safety
    /// It has so many rows of that kind, as the header says.
    pub(crate) unsafe fn read(&self, kind: Kind, rows: usize) -> Outcome<InputColumn<'_>> {
        // SAFETY: the caller's promise.
        unsafe {
            let column = match kind {
                Kind::U64 => self.values::<u64>(rows)?.into(),
                Kind::I64 => self.values::<i64>(rows)?.into(),
                Kind::F64 => self.values::<f64>(rows)?.into(),
                Kind::Bool => InputColumn::bits(self.values(rows.div_ceil(8))?, 0, rows),
                Kind::Str => {
                    let (offsets, bytes) = self.lists(rows)?;
                    InputColumn::texts(offsets, utf8(bytes, "a column's text")?)?
                }
                Kind::Bytes => {
                    self.lists::<u8>(rows).and_then(|(offsets, all)| Ok(InputColumn::lists(offsets, all)?))?
                }
                Kind::VecF32 => {
                    self.lists::<f32>(rows).and_then(|(offsets, all)| Ok(InputColumn::lists(offsets, all)?))?
                }
                Kind::VecF64 => {
                    self.lists::<f64>(rows).and_then(|(offsets, all)| Ok(InputColumn::lists(offsets, all)?))?
                }
            };
            Ok(match self.validity.is_null() {
                true => column,
                false => column.with_validity(items(self.validity, rows.div_ceil(8), "`validity`")?, 0),
            })
        }
    }

    /// # Safety
    /// It has so many such values.
    unsafe fn values<T>(&self, count: usize) -> Outcome<&[T]> {
        // SAFETY: the caller's promise.
        unsafe { items(self.values.cast(), count, "a column's `values`") }
    }

    /// # Safety
    /// It has so many rows of such elements.
    unsafe fn lists<T>(&self, rows: usize) -> Outcome<(&[i64], &[T])> {
        // SAFETY: the caller's promise. An end below 0 is too long a count, and is refused.
        unsafe {
            let offsets = items(self.offsets, rows.saturating_add(1), "a column's `offsets`")?;
            Ok((offsets, self.values(offsets[rows] as usize)?))
        }
    }
}

/// What a handle keeps for an output whose rows differ in length.
#[derive(Clone, Default)]
struct Kept {
    offsets: Vec<i64>,
    text: String,
    bytes: Vec<u8>,
    singles: Vec<f32>,
    doubles: Vec<f64>,
}

/// The outputs of a function or a reader.
pub struct Outputs {
    pub kinds: Vec<Kind>,
    kept: Vec<Kept>,
}

/// # Safety
/// As for [`room`].
unsafe fn cleared_bits<'a>(start: *mut u8, rows: usize, what: &str) -> Outcome<&'a mut [u8]> {
    // SAFETY: the caller's promise.
    let bits = unsafe { room(start, rows.div_ceil(8), what) }?;
    // A batch leaves the bits after its last row as they are, and C may not have set them.
    bits.fill(0);
    Ok(bits)
}

#[inline(always)]
pub fn check_count(expected: usize, found: usize, what: &str) -> Outcome {
    #[cold]
    fn refusal(expected: usize, found: usize, what: &str) -> Failure {
        misuse(format_args!("expected {expected} {what}, found {found}"))
    }
    if expected == found { Ok(()) } else { Err(refusal(expected, found, what)) }
}

impl Outputs {
    pub fn new(kinds: Vec<Kind>) -> Self {
        Self { kept: vec![Kept::default(); kinds.len()], kinds }
    }

    /// Has `fill` fill the host's columns.
    ///
    /// # Safety
    /// They have room for so many rows, as the header says.
    pub unsafe fn fill<T>(
        &mut self,
        given: &mut [dynadat_column],
        rows: usize,
        fill: impl FnOnce(&mut [Column]) -> Result<T, EvalError>,
    ) -> Outcome<Result<T, EvalError>> {
        check_count(self.kinds.len(), given.len(), "output columns")?;
        let (mut columns, what) = (Few::new(), "a column's `values`");
        for ((kind, kept), given) in self.kinds.iter().zip(&mut self.kept).zip(&*given) {
            // SAFETY: the caller's promise.
            unsafe {
                let column = match kind {
                    Kind::U64 => room::<u64>(given.values.cast(), rows, what)?.into(),
                    Kind::I64 => room::<i64>(given.values.cast(), rows, what)?.into(),
                    Kind::F64 => room::<f64>(given.values.cast(), rows, what)?.into(),
                    Kind::Bool => Column::bits(cleared_bits(given.values.cast(), rows, what)?),
                    Kind::Str => Column::texts(&mut kept.offsets, &mut kept.text),
                    Kind::Bytes => Column::lists(&mut kept.offsets, &mut kept.bytes),
                    Kind::VecF32 => Column::lists(&mut kept.offsets, &mut kept.singles),
                    Kind::VecF64 => Column::lists(&mut kept.offsets, &mut kept.doubles),
                };
                columns.push(match given.validity.is_null() {
                    true => column,
                    false => column.with_validity_bits(cleared_bits(given.validity, rows, "`validity`")?),
                });
            }
        }
        let filled = fill(&mut columns);
        drop(columns);
        for ((kind, kept), given) in self.kinds.iter().zip(&mut self.kept).zip(given) {
            given.values = match kind {
                Kind::U64 | Kind::I64 | Kind::F64 | Kind::Bool => continue,
                Kind::Str => kept.text.as_ptr().cast_mut().cast(),
                Kind::Bytes => kept.bytes.as_mut_ptr().cast(),
                Kind::VecF32 => kept.singles.as_mut_ptr().cast(),
                Kind::VecF64 => kept.doubles.as_mut_ptr().cast(),
            };
            kept.offsets.resize(kept.offsets.len().max(1), 0);
            given.offsets = kept.offsets.as_ptr();
        }
        Ok(filled)
    }
}
