//! Rows by their numbers: a table's, or the program's own.

use std::ffi::c_char;
use std::ops::Range;

use library::{Column, EvalError, Program, Selection, TableReader};

use crate::columns::{Outputs, dynadat_column};
use crate::fields::{Named, dynadat_field};
use crate::handles::{self, Held};
use crate::pointers::{answer, name, optional_name, room};
use crate::program::dynadat_program;
use crate::status::{dynadat_status, guarded, misuse};

/// Goes through a range of rows, in order.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct dynadat_reader {
    /// Zero is no reader.
    pub number: u64,
}

#[allow(clippy::large_enum_variant, reason = "it is boxed whole")]
enum Rows {
    Table(TableReader),
    /// With the cycles that are left.
    Cycles(Selection<'static>, Range<u64>),
}

struct Reader {
    rows: Rows,
    outputs: Outputs,
}

impl Held for Reader {
    const KIND: u64 = 3;
    const NAME: &str = "reader";
}

impl Rows {
    /// Sets `filled` even if a row fails.
    fn fill(&mut self, most: usize, columns: &mut [Column], filled: &mut usize) -> Result<(), EvalError> {
        match self {
            Self::Table(reader) => {
                let (before, outcome) = (reader.position(), reader.fill(most, columns));
                *filled = (reader.position() - before) as usize;
                outcome.map(drop)
            }
            Self::Cycles(selection, left) => {
                let rows = (left.end - left.start).min(most as u64);
                let outcome = selection.fill(left.start, rows as usize, columns);
                let end =
                    outcome.as_ref().map_or_else(|error| error.cycle().unwrap_or(left.start), |()| left.start + rows);
                (*filled, left.start) = ((end - left.start) as usize, end);
                outcome
            }
        }
    }
}

/// How many rows a table is addressed by: its own or, for a child, those of its top ancestor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_top_rows(
    program: dynadat_program,
    table: *const c_char,
    rows: *mut u64,
) -> dynadat_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let (rows, table) = unsafe { (answer(rows, "`rows`")?, name(table, "`table`")?) };
        *rows = handles::copy::<Program>(program.number)?.table(table)?.top_rows().end;
        Ok(())
    })
}

/// Starts to read the rows that descend from a table's top rows `first` up to `end`. If `table` is null, it reads the
/// program's own outputs at those cycles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_reader_new(
    program: dynadat_program,
    table: *const c_char,
    columns: *const dynadat_field,
    column_count: usize,
    first: u64,
    end: u64,
    reader: *mut dynadat_reader,
) -> dynadat_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let (handle, table, columns) = unsafe {
            let handle = answer(reader, "`reader`")?;
            (handle, optional_name(table, "`table`")?, Named::read(columns, column_count, "`columns`")?)
        };
        let program = handles::copy::<Program>(program.number)?;
        if first > end {
            return Err(misuse(format_args!("`first` is {first}, which is after `end`, {end}")));
        }
        let rows = if let Some(table) = table {
            let table = program.table(table)?;
            let reader = table.read(&columns.names(), first..end)?;
            let described = columns.fields.iter().filter_map(|(name, _)| table.column(name).ok());
            columns.check(described.map(|column| column.port), true)?;
            Rows::Table(reader)
        } else {
            let selection = program.create_selection(&columns.names())?;
            columns.check(selection.types().iter().copied(), true)?;
            Rows::Cycles(selection, first..end)
        };
        handle.number = handles::insert(Reader { rows, outputs: Outputs::new(columns.kinds) })?;
        Ok(())
    })
}

/// Fills the columns with up to `most` more rows. `filled` says how many: 0 at the end, or those before a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_fill(
    reader: dynadat_reader,
    columns: *mut dynadat_column,
    column_count: usize,
    most: usize,
    filled: *mut usize,
) -> dynadat_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        let (filled, columns) = (answer(filled, "`filled`")?, room(columns, column_count, "`columns`")?);
        handles::with(reader.number, |Reader { rows, outputs }| {
            Ok(outputs.fill(columns, most, |columns| rows.fill(most, columns, filled))??)
        })
    })
}

/// Frees a reader. A zero handle is left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_reader_free(reader: dynadat_reader) -> dynadat_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { handles::free::<Reader>(reader.number) })
}
