//! The one NaN. Processors disagree on the bits of the NaNs that they make, so whatever shows a float's bits shows these.

use crate::codegen::micro::{Float, Int};

const SINGLE: u32 = 0x7fc0_0000;
const DOUBLE: u64 = 0x7ff8 << 48;

#[inline]
pub(super) fn one_nan(x: f32) -> f32 {
    if x.is_nan() { f32::from_bits(SINGLE) } else { x }
}

#[inline]
pub(super) fn one_wide_nan(x: f64) -> f64 {
    if x.is_nan() { f64::from_bits(DOUBLE) } else { x }
}

/// `x` rounded to `f32`.
#[inline]
pub(super) fn narrow(x: f64) -> f32 {
    one_nan(x as f32)
}

/// The bits of `narrow(x)`.
pub(super) fn narrow_inline(x: Float) -> Int {
    x.ne(x).select(u64::from(SINGLE), x.narrow_to_f32())
}

/// The bits of `one_wide_nan(x)`.
pub(super) fn one_wide_nan_inline(x: Float) -> Int {
    x.ne(x).select(DOUBLE, x.bits())
}
