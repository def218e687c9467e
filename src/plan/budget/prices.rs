//! What each part of a program costs, beside what its nodes declare. `tools/costs` holds these against real time and
//! memory.

use crate::diagnostic::Cost;

/// To build, with the front end's part and all the code that one selection needs: a function; an input, an output or
/// a literal; a step, and each of its operands and results; and each micro-op of an expansion.
pub(super) const FUNCTION: Cost = Cost::new(400_000.0, 48_000.0);
pub(super) const WIRE: Cost = Cost::new(3000.0, 500.0);
pub(super) const STEP: Cost = Cost::new(6000.0, 1000.0);
pub(super) const OPERAND: Cost = Cost::new(2600.0, 150.0);
pub(super) const MICRO_OP: Cost = Cost::new(2000.0, 150.0);

/// To set up each constant of a call, and each byte of one that is text, such as a spec.
pub(super) const CONSTANT: Cost = Cost::new(300.0, 150.0);
pub(super) const CONSTANT_BYTE: Cost = Cost::new(60.0, 30.0);

/// The micro-ops that each constant of an inline call counts as, and each byte of one. Each translation of the call may
/// make a table of them.
pub(super) const CONSTANT_WEIGHT: f32 = 1.0;
pub(super) const CONSTANT_BYTE_WEIGHT: f32 = 0.125;

/// To keep a byte of a literal, or of a folded value.
pub(super) const KEPT_BYTE: Cost = Cost::new(3.0, 4.0);

/// The micro-ops that call a body; that make room for a text and end it; and that write an output in a row.
pub(super) const CALL_WEIGHT: f32 = 10.0;
pub(super) const TEXT_WEIGHT: f32 = 30.0;
pub(super) const OUTPUT_WEIGHT: f32 = 20.0;

/// To run a step, and for each of its operands and results, and each micro-op that it would have.
pub(super) const RUN: f64 = 20.0;
pub(super) const RUN_AN_OPERAND: f64 = 6.0;
pub(super) const RUN_A_MICRO_OP: f64 = 1.5;

/// To give a projection's element its next value, or to turn its loop.
pub(super) const ELEMENT: f64 = 25.0;

/// A kernel's bytes: its header and its batches' chunks; and for each wire its slot, its stamps and its columns.
pub(super) const KERNEL: f64 = 65536.0;
pub(super) const SLOT: f64 = 64.0;
pub(super) const COLUMN: f64 = 1024.0;

/// What compiling a batch of text holds for each output, beside its micro-ops.
pub(super) const OUTPUT_SKETCH: Cost = Cost::new(0.0, 5000.0);

/// The columns in which a batch finds the digits of an output.
pub(super) const OUTPUT_COLUMNS: f64 = 4096.0;

/// A buffer doubles as it grows.
pub(super) const CAPACITY: f64 = 2.0;

/// What no step is metered for.
pub(super) const SMALL: Cost = Cost::new(16384.0, 1024.0);

/// One string or tuple that a shortcut tabulates.
pub(in crate::plan) const SHORTCUT_ITEM: Cost = Cost::new(500.0, 300.0);

/// How many items a shortcut counts a run of so much work as.
pub(in crate::plan) fn shortcut_items(work: f64) -> usize {
    (1.0 + work / SHORTCUT_ITEM.work) as usize
}
