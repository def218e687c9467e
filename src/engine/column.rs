//! Where a batch's rows go: to the host's columns, or to text.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::nodes::{Arguments, RowFormat, Template, panic_text};
use crate::plan::{EvalError, EvalErrorKind};
use crate::runtime::Slot;
use crate::value::{PortType, Value};

/// Where a batch's rows go.
pub(crate) enum Destination<'a, 'c> {
    Columns(&'a mut [Column<'c>]),
    Text(RowFormat, &'a mut String),
}

#[allow(clippy::large_enum_variant, reason = "boxing would allocate on the failure path")]
pub(super) enum Undelivered {
    /// The output at this place is `None`, and its column has no mask to say so.
    Unmasked {
        place: usize,
    },
    Failed(EvalError),
}

impl Destination<'_, '_> {
    pub(super) fn format(&self) -> Option<RowFormat> {
        if let Self::Text(format, _) = self { Some(*format) } else { None }
    }

    /// Delivers the next row from its slots, whole or not at all. `template` is that of the format.
    pub(super) fn deliver(
        &mut self,
        row: usize,
        outputs: Arguments,
        template: Option<&Template>,
    ) -> Result<(), Undelivered> {
        match self {
            Self::Text(_, out) => {
                // A host's value writes its own text, and may panic.
                let (start, template) = (out.len(), template.expect("text has a template"));
                catch_unwind(AssertUnwindSafe(|| template.render(outputs, out))).map_err(|payload| {
                    out.truncate(start);
                    let refused = |text: &str| {
                        EvalError::new(EvalErrorKind::Refused, format_args!("writing a row panicked: {text}"))
                    };
                    Undelivered::Failed(panic_text(payload, refused))
                })
            }
            Self::Columns(columns) => {
                let slots = || (0..).map_while(|place| outputs.slot(place));
                if let Some(place) =
                    slots().zip(&**columns).position(|(slot, column)| slot.none && !column.takes_none())
                {
                    return Err(Undelivered::Unmasked { place });
                }
                for (slot, column) in slots().zip(&mut **columns) {
                    column.put(row, slot);
                }
                Ok(())
            }
        }
    }
}

/// The strings of one output, end to end in one buffer that is reused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextColumn {
    pub(super) text: String,
    pub(super) ends: Vec<u64>,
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

#[derive(Debug)]
pub(super) enum Cells<'a> {
    Words(PortType, &'a mut [u64]),
    Text(&'a mut TextColumn),
    Values(&'a mut [Value]),
}

/// Where a batch puts one output. It is made `from` one of these:
///
/// | Column | Takes |
/// |---|---|
/// | `&mut [u64]` | unsigned integers of up to 64 bits, `bool` as 1 or 0, and the bits of `f16` and `f32` |
/// | `&mut [i64]`, `&mut [f64]` | signed integers of up to 64 bits; `f64` |
/// | `&mut TextColumn` | `str`; the batch empties it first |
/// | `&mut [Value]` | any type; numbers and `str` go faster in the columns above |
#[derive(Debug)]
pub struct Column<'a> {
    pub(super) cells: Cells<'a>,
    pub(super) validity: Option<&'a mut [bool]>,
}

macro_rules! columns {
    ($($type:ty, |$source:ident| $cells:expr;)*) => {$(
        impl<'a> From<&'a mut $type> for Column<'a> {
            fn from($source: &'a mut $type) -> Self {
                Self { cells: $cells, validity: None }
            }
        }
    )*};
}

columns! {
    [u64], |words| Cells::Words(PortType::U64, words);
    [i64], |words| Cells::Words(PortType::I64, bytemuck::cast_slice_mut(words));
    [f64], |words| Cells::Words(PortType::F64, bytemuck::cast_slice_mut(words));
    TextColumn, |text| Cells::Text(text);
    [Value], |values| Cells::Values(values);
}

impl<'a> Column<'a> {
    pub(super) fn of_words(port: PortType, words: &'a mut [u64]) -> Self {
        Self { cells: Cells::Words(port.kind(), words), validity: None }
    }

    /// Adds a mask that is `false` where the output is `None`, and the column then holds 0 or the empty string. A
    /// `None` for a typed column with no mask fails the batch.
    #[must_use]
    pub fn with_validity(self, validity: &'a mut [bool]) -> Self {
        Self { validity: Some(validity), ..self }
    }

    /// Whether this has room for `rows` values of type `port`.
    pub(super) fn takes(&self, port: PortType, rows: usize) -> bool {
        let fits = match &self.cells {
            Cells::Words(kind, words) => {
                words.len() >= rows && (*kind == port.kind() || (*kind, port) == (PortType::U64, PortType::Bool))
            }
            Cells::Text(_) => port == PortType::Str,
            Cells::Values(values) => values.len() >= rows,
        };
        fits && self.validity.as_ref().is_none_or(|mask| mask.len() >= rows)
    }

    pub(super) fn takes_none(&self) -> bool {
        self.validity.is_some() || matches!(self.cells, Cells::Values(_))
    }

    /// Whether emitted loops can fill it with values of type `port`.
    pub(super) fn takes_directly(&self, port: PortType) -> bool {
        match self.cells {
            Cells::Words(..) => port.is_word(),
            Cells::Text(_) => port == PortType::Str,
            Cells::Values(_) => !port.has_column(),
        }
    }

    /// The words that emitted code writes for some rows: the numbers, or where each text ends.
    pub(super) fn words(&mut self, rows: Range<usize>) -> &mut [u64] {
        match &mut self.cells {
            Cells::Words(_, words) => &mut words[rows],
            Cells::Text(text) => {
                text.ends.resize(rows.end, 0);
                &mut text.ends[rows]
            }
            Cells::Values(_) => unreachable!("values are delivered a row at a time"),
        }
    }

    /// Says which of some rows are `None`: those whose gaps are not 0. With no mask to say it in, gives the first.
    pub(super) fn mark_gaps(&mut self, rows: Range<usize>, gaps: Option<&[u64]>) -> Option<usize> {
        match (&mut self.validity, gaps) {
            (None, _) => return gaps?.iter().position(|&gap| gap != 0).map(|place| rows.start + place),
            (Some(validity), None) => validity[rows].fill(true),
            (Some(validity), Some(gaps)) => {
                // A gap is 0 or 1 by now. Eight are packed into a word, which rustc then stores whole.
                let ((groups, rest), (gaps, other_gaps)) = (validity[rows].as_chunks_mut::<8>(), gaps.as_chunks::<8>());
                for (group, gaps) in groups.iter_mut().zip(gaps) {
                    let packed = gaps.iter().rev().fold(0, |packed, gap| packed << 8 | gap);
                    *group = (!packed).to_le_bytes().map(|byte| byte & 1 == 1);
                }
                for (is_valid, &gap) in rest.iter_mut().zip(other_gaps) {
                    *is_valid = gap == 0;
                }
            }
        }
        None
    }

    /// Drops the strings from `row` on.
    pub(super) fn truncate(&mut self, row: usize) {
        if let Cells::Text(column) = &mut self.cells {
            column.ends.truncate(row);
            column.text.truncate(column.ends.last().map_or(0, |&end| end as usize));
        }
    }

    /// Delivers the next row.
    #[inline]
    pub(super) fn put(&mut self, row: usize, slot: &Slot) {
        match &mut self.cells {
            Cells::Words(_, words) => words[row] = if slot.none { 0 } else { slot.word() },
            Cells::Values(values) => values[row].assign(slot.get()),
            Cells::Text(column) => {
                column.text.push_str(slot.get().as_str().unwrap_or(""));
                column.ends.push(column.text.len() as u64);
            }
        }
        if let Some(mask) = &mut self.validity {
            mask[row] = !slot.none;
        }
    }
}
