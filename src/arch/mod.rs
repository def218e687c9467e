//! A dynasm template for each micro-op, on each architecture. The two folders mirror each other, and both build on
//! any host: only running their bytes depends on the machine.

#![allow(clippy::useless_conversion, reason = "dynasm converts each register number")]

mod aarch64;
#[cfg(all(test, feature = "disasm", target_os = "linux"))]
mod tests;
mod x86_64;

pub(crate) use aarch64::Aarch64;
pub(crate) use x86_64::X86_64;

use crate::codegen::Backend;
use crate::codegen::micro::Lane;
use crate::options::Cpu;

/// The back end of this machine, if it has one, using no instructions newer than `cap`.
pub(crate) fn host(cap: Cpu) -> Option<&'static dyn Backend> {
    match cfg!(all(unix, target_endian = "little", target_pointer_width = "64")) {
        true if cfg!(target_arch = "x86_64") => Some(X86_64::at(cap.min(x86_64::detect()))),
        true if cfg!(target_arch = "aarch64") => Some(&Aarch64),
        _ => None,
    }
}

/// A word of positive quiet NaNs, if the lanes are floats. Other nodes show a lane's bits, and which NaN an operation
/// gives depends on the processor and the order of the operands.
fn quiet_nans(lane: Lane) -> Option<u64> {
    match lane {
        Lane::F32 => Some(0x7fc0_0000_7fc0_0000),
        Lane::F64 => Some(0x7ff8 << 48),
        _ => None,
    }
}

/// One round of splitting decimal digits. Each lane of a word becomes two of half the width: its quotient by a power
/// of ten, `((lane * multiplier) >> shift) & mask`, in the low one, and its remainder in the high one.
struct DigitSplit {
    multiplier: i32,
    shift: u32,
    mask: Option<u64>,
    half_width: u32,
    divisor: u64,
}

/// The rounds for eight digits. Four digits need only the last two.
const DIGIT_SPLITS: [DigitSplit; 3] = [
    DigitSplit { multiplier: 109_951_163, shift: 40, mask: None, half_width: 32, divisor: 10_000 },
    DigitSplit { multiplier: 10_486, shift: 20, mask: Some(0x7f_0000_007f), half_width: 16, divisor: 100 },
    DigitSplit { multiplier: 103, shift: 10, mask: Some(0x000f_000f_000f_000f), half_width: 8, divisor: 10 },
];

/// Where the dashes of a UUID go.
const UUID_DASHES: [u32; 4] = [8, 13, 18, 23];
