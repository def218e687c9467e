//! Emits code and makes room ahead of its first use, so that the first row, batch or call is as warm as any later one.

use super::batch::Scratch;
#[cfg(feature = "jit")]
use super::native::translation::{Coordinates, Variant};
use super::outputs::Outputs;
use super::state::State;
use super::tier::Engine;
use crate::nodes::RowFormat;

/// Each variant that the externs can call for.
#[cfg(feature = "jit")]
fn variants(outputs: &Outputs, coordinates: Coordinates) -> impl Iterator<Item = Variant> {
    let presences: &[bool] = if outputs.cone.reads_externs() { &[true, false] } else { &[true] };
    presences.iter().map(move |&all_present| Variant { coordinates, all_present })
}

#[cfg(feature = "jit")]
fn native_rows(state: &mut State, outputs: &Outputs, ways: &[Coordinates]) {
    let runner = state.runner().clone();
    let Some(generator) = &runner.generator else { return };
    match outputs.settling_code(&runner.schedule, generator) {
        Some(code) => code.reserve(state.frame()),
        None if outputs.cone.settled.is_empty() => {}
        None => state.prepare_pulls(),
    }
    if outputs.cone.obstacle.is_some() {
        return state.prepare_pulls();
    }
    for variant in ways.iter().flat_map(|&coordinates| variants(outputs, coordinates)) {
        if let Some(code) = outputs.row_code(generator, variant) {
            code.reserve(state.frame());
        }
    }
}

/// Gives whether every variant has loops of its own.
#[cfg(feature = "jit")]
fn native_batches(
    state: &mut State,
    outputs: &Outputs,
    scratch: &mut Scratch,
    format: Option<RowFormat>,
    coordinates: Coordinates,
) -> bool {
    let runner = state.runner().clone();
    let Some(generator) = &runner.generator else { return true };
    let mut have_loops = true;
    for variant in variants(outputs, coordinates) {
        match outputs.batch_code(generator, format, variant) {
            Some(batch) => batch.reserve(state.frame(), scratch),
            None => have_loops = false,
        }
    }
    have_loops
}

/// For closures' columns, whether or not an extern is `None`.
pub(super) fn closure_batches(state: &State, outputs: &Outputs, scratch: &mut Scratch) {
    for all_present in [true, false].into_iter().filter(|_| state.runner().engine() == Engine::Closures) {
        if let Ok(batch) = outputs.closure_batch(all_present) {
            batch.reserve(scratch);
        }
    }
}

/// For a selection's rows.
#[cfg_attr(not(feature = "jit"), expect(unused_variables))]
pub(super) fn prepare_rows(state: &mut State, outputs: &Outputs) {
    #[cfg(feature = "jit")]
    native_rows(state, outputs, &[Coordinates::Cycle, Coordinates::Given]);
}

/// For its columns, or its text in one format.
pub(super) fn prepare_batches(state: &mut State, outputs: &Outputs, scratch: &mut Scratch, format: Option<RowFormat>) {
    if let Some(format) = format {
        outputs.template(format);
    }
    closure_batches(state, outputs, scratch);
    #[cfg(feature = "jit")]
    {
        native_batches(state, outputs, scratch, format, Coordinates::Cycle);
        if format.is_none() {
            native_batches(state, outputs, scratch, format, Coordinates::Given);
        }
    }
}

/// For a function's calls and columns.
#[cfg_attr(not(feature = "jit"), expect(unused_variables))]
pub(super) fn prepare_calls(state: &mut State, outputs: &Outputs, scratch: &mut Scratch, can_have_gaps: bool) {
    closure_batches(state, outputs, scratch);
    #[cfg(feature = "jit")]
    {
        native_rows(state, outputs, &[Coordinates::CALL]);
        for has_gaps in [false, true].into_iter().filter(|&has_gaps| can_have_gaps || !has_gaps) {
            if !native_batches(state, outputs, scratch, None, Coordinates::Passed { has_gaps }) {
                state.prepare_pulls();
            }
        }
    }
}
