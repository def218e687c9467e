//! The one NaN. Processors disagree on the bits of the NaNs that they make, so whatever shows a float's bits shows these.

use crate::codegen::micro::{Float, Int};
use crate::value::float::{F32_NAN, F64_NAN};

#[inline]
pub(super) fn one_nan(x: f32) -> f32 {
    if x.is_nan() { f32::from_bits(F32_NAN) } else { x }
}

#[inline]
pub(super) fn one_wide_nan(x: f64) -> f64 {
    if x.is_nan() { f64::from_bits(F64_NAN) } else { x }
}

/// `x` rounded to `f32`.
#[inline]
pub(super) fn narrow(x: f64) -> f32 {
    one_nan(x as f32)
}

/// The bits of `narrow(x)`.
pub(super) fn narrow_inline(x: Float) -> Int {
    x.ne(x).select(u64::from(F32_NAN), x.narrow_to_f32())
}

/// The bits of `one_wide_nan(x)`.
pub(super) fn one_wide_nan_inline(x: Float) -> Int {
    x.ne(x).select(F64_NAN, x.bits())
}
