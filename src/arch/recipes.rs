//! The constants behind the templates that both architectures make in the same way.

use crate::codegen::micro::Lane;
use crate::value::float::{F32_NAN, F64_NAN};

/// A word of positive quiet NaNs, if the lanes are floats. Other nodes show a lane's bits.
pub(super) fn quiet_nans(lane: Lane) -> Option<u64> {
    match lane {
        Lane::F32 => Some(u64::from(F32_NAN) << 32 | u64::from(F32_NAN)),
        Lane::F64 => Some(F64_NAN),
        Lane::I8 | Lane::I16 | Lane::I32 | Lane::I64 => None,
    }
}

/// One round of splitting decimal digits. Each lane of a word becomes two of half the width: its quotient by a power
/// of ten, `((lane * multiplier) >> shift) & mask`, in the low one, and its remainder in the high one.
pub(super) struct DigitSplit {
    pub multiplier: i32,
    pub shift: u32,
    pub mask: Option<u64>,
    pub half_width: u32,
    pub divisor: u64,
}

/// The rounds for eight digits. Four digits need only the last two.
pub(super) const DIGIT_SPLITS: [DigitSplit; 3] = [
    DigitSplit { multiplier: 109_951_163, shift: 40, mask: None, half_width: 32, divisor: 10_000 },
    DigitSplit { multiplier: 10_486, shift: 20, mask: Some(0x7f_0000_007f), half_width: 16, divisor: 100 },
    DigitSplit { multiplier: 103, shift: 10, mask: Some(0x000f_000f_000f_000f), half_width: 8, divisor: 10 },
];

/// Where the dashes of a UUID go.
pub(super) const UUID_DASHES: [u32; 4] = [8, 13, 18, 23];
