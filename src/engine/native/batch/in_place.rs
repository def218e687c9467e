//! The commonest batch of a function, with none of the others' set-up: one loop of lanes, from words to words.

use std::ops::Range;

use super::plan::{BatchStage, ColumnRole, Duty, MOST_ROWS_A_CALL};
use crate::engine::batch::Scratch;
use crate::engine::column::{Column, Passed};
use crate::engine::native::executable::Prepared;
use crate::engine::native::translation::{Coordinates, Variant};
use crate::engine::outputs::Outputs;
use crate::engine::state::State;
use crate::runtime::{Frame, Status};

/// # Safety
/// The frame is prepared for the code, and its table is aimed at columns that hold `rows`, which is a whole number of the
/// function's passes and at least one. Earlier stages have run on those rows, and the sinks have room for them.
#[inline(always)]
pub(super) unsafe fn call_loop(code: &Prepared, frame: &mut Frame, function: usize, rows: Range<usize>) -> Status {
    let header = frame.header();
    (header.first_row, header.row_end) = (rows.start as u64, rows.end as u64);
    // SAFETY: the caller's promise.
    unsafe { code.call(function, 0) }
}

/// Runs a loop of lanes on the first `rows`.
///
/// # Safety
/// As for `call_loop`, of any number of rows.
#[inline(always)]
pub(super) unsafe fn run_passes(
    code: &Prepared,
    frame: &mut Frame,
    function: usize,
    rows_a_pass: usize,
    rows: usize,
) -> Status {
    assert!(rows >= rows_a_pass && rows_a_pass.is_power_of_two());
    let rest = rows & (rows_a_pass - 1);
    // SAFETY: the caller's promise, and these are whole passes.
    let status = unsafe { call_loop(code, frame, function, 0..rows - rest) };
    if rest == 0 || status != Status::OK {
        return status;
    }
    // SAFETY: the last rows are covered by a pass that overlaps the one before, which pure steps allow.
    unsafe { call_loop(code, frame, function, rows - rows_a_pass..rows) }
}

/// Gives nothing unless it has delivered every row. The loop is pure and writes no slot, so any batch can then start afresh.
#[inline]
pub(in crate::engine) fn run_in_place(
    state: &mut State,
    outputs: &Outputs,
    scratch: &mut Scratch,
    arguments: &Passed,
    columns: &mut [Column],
) -> Option<()> {
    let rows = arguments.rows;
    if arguments.has_gaps || !arguments.is_in_place || columns.len() != outputs.ports.len() {
        return None;
    }
    let variant = Variant { coordinates: Coordinates::Passed { has_gaps: false }, all_present: state.settle(outputs)? };
    let batch = outputs.batch_code(state.runner().generator.as_ref()?, None, variant)?;
    let [BatchStage { duty: Duty::Lanes { function, rows_a_pass, .. }, .. }] = batch.plan.stages[..] else {
        return None;
    };
    if !(batch.plan.is_one_loop && batch.plan.by_value.is_empty() && (rows_a_pass..=MOST_ROWS_A_CALL).contains(&rows)) {
        return None;
    }
    let addresses = scratch.addresses.get_mut(..batch.plan.columns.len())?;
    for (address, &role) in addresses.iter_mut().zip(&batch.plan.columns).skip(1) {
        *address = match role {
            ColumnRole::Argument(place) => arguments.words(place)?.as_ptr().cast_mut(),
            ColumnRole::Output(place) => columns[place].bare_words(outputs.ports[place], rows)?.as_mut_ptr(),
            _ => return None,
        };
    }
    let frame = state.frame();
    let code = batch.code.prepare(frame);
    frame.header().columns = addresses.as_ptr();
    // SAFETY: the variant's assumptions hold, each address is that of a slice with the rows, and the one stage has no columns
    // of its own.
    (unsafe { run_passes(&code, frame, function, rows_a_pass, rows) } == Status::OK).then_some(())
}
