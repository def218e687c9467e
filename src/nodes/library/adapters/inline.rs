//! The expansions of the adapters among numbers, and from those of up to 64 bits to text.

use super::number::{Check, IntegerType};
use crate::codegen::micro::{Float, Int, Rope};
use crate::nodes::Expansion;
use crate::nodes::library::nan::narrow_inline;
use crate::value::PortType;
use crate::value::float::Notation;

const HALF_INFINITY: u64 = 0x7c00;
const HALF_NAN: u64 = 0x7e00;
/// How many more fraction bits an `f64` has than an `f16`, and how much greater its exponent's bias is.
const HALF_SHIFT: u64 = 42;
const HALF_REBIAS: u64 = 1023 - 15;

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

fn widen_half(bits: Int) -> Float {
    let magnitude = bits & 0x7fff;
    let subnormal = (magnitude.to_float() * power_of_two(-24)).bits();
    let exponent = magnitude.lt(HALF_INFINITY).select(HALF_REBIAS << 52, (0x7ff - 31) << 52);
    let unsigned = magnitude.lt(0x400).select(subnormal, (magnitude << HALF_SHIFT) + exponent);
    (unsigned | (bits >> 15) << 63).bits_as_float()
}

fn narrow_to_half(x: Float) -> Int {
    let (magnitude, bits) = (x.abs(), x.abs().bits());
    // The last place of 2^28 is that of a subnormal `f16`, so adding it rounds to one.
    let subnormal = (magnitude + power_of_two(28)).bits() - power_of_two(28).to_bits();
    let rounded = (bits + ((1 << (HALF_SHIFT - 1)) - 1) + ((bits >> HALF_SHIFT) & 1)) >> HALF_SHIFT;
    let unsigned = magnitude.lt(power_of_two(-14)).select(subnormal, rounded - (HALF_REBIAS << 10));
    x.ne(x).select(HALF_NAN, unsigned.min(HALF_INFINITY) | (x.bits() >> 63) << 15)
}

/// The wire as an `f64`, if its type is a float.
fn float_wire<'b>(e: &Expansion<'b>, port: PortType) -> Option<Float<'b>> {
    match port {
        PortType::F16 => Some(widen_half(e.int(0))),
        PortType::F32 => Some(e.int(0).widen_f32()),
        PortType::F64 => Some(e.float(0)),
        _ => None,
    }
}

/// Folds the bits that an `f64` would round away into the last that it keeps, so that `f32` is rounded to only once.
fn exact_for_f64(n: Int, signed: bool) -> Int {
    let is_long = if signed { (n + (1 << 53)) >> 54 } else { n >> 53 };
    is_long.select((n | ((n & 0x7ff) + 0x7ff)) & !0x7ff, n)
}

pub(super) fn between_words(e: &Expansion, from: PortType, to: PortType) {
    let source = IntegerType::of(from).unwrap_or(IntegerType { signed: false, bits: 1 });
    let x = match (float_wire(e, from), IntegerType::of(to)) {
        (Some(x), Some(target)) => return float_to_integer(e, x, target, Check::between(from, to)),
        (Some(x), None) if to == PortType::Bool => return e.give(x.abs().gt(0.0)),
        (Some(x), None) => x,
        (None, Some(target)) => return between_integers(e, source, target),
        (None, None) if to == PortType::Bool => return e.give(e.int(0).ne(0)),
        (None, None) => {
            let rounds_twice = to != PortType::F64 && source.bits > 53;
            let n = if rounds_twice { exact_for_f64(e.int(0), source.signed) } else { e.int(0) };
            if source.signed { n.signed_to_float() } else { n.to_float() }
        }
    };
    let (bits, infinity) = match to {
        PortType::F16 if from == PortType::F32 => (narrow_to_half(x), HALF_INFINITY),
        PortType::F16 => (narrow_to_half(x.narrow_to_f32().widen_f32()), HALF_INFINITY),
        PortType::F32 => (narrow_inline(x), f32::INFINITY.to_bits().into()),
        _ => return e.give(x),
    };
    e.fail_if((bits & (to.greatest_word() >> 1)).eq(infinity) & x.abs().le(f64::MAX));
    e.give(bits);
}

fn between_integers(e: &Expansion, source: IntegerType, target: IntegerType) {
    if !target.contains(source) {
        let least = source.least().max(target.least()) as u64;
        let greatest = source.greatest().min(target.greatest()) as u64;
        e.fail_if((e.int(0) - least).gt(greatest.wrapping_sub(least)));
    }
    e.give(e.int(0));
}

/// Between two integer types or `bool`, of which one or both have 128 bits.
pub(super) fn with_wide(e: &Expansion, from: PortType, to: PortType) {
    let source = IntegerType::of(from).unwrap_or(IntegerType { signed: false, bits: 1 });
    let (low, high) = match (from.is_word(), source.signed) {
        (true, true) => (e.int(0), e.int(0).signed_shr(63)),
        (true, false) => (e.int(0), e.word(0)),
        (false, _) => (e.lanes(0).low_half(), e.lanes(0).high_half()),
    };
    let Some(target) = IntegerType::of(to) else { return e.give((low | high).ne(0)) };
    if !to.is_word() {
        if source.signed != target.signed {
            e.fail_if(high >> 63);
        }
        return e.give(low.join(high));
    }
    let least = source.least().max(target.least()) as u64;
    e.fail_if(high.ne(if least == 0 { e.word(0) } else { low.signed_shr(63) }));
    e.fail_if((low - least).gt((target.greatest() as u64).wrapping_sub(least)));
    e.give(low);
}

fn float_to_integer<'b>(e: &Expansion<'b>, x: Float<'b>, target: IntegerType, check: Check) {
    let ((least, greatest), most) = (target.float_range(check), target.greatest() as u64);
    e.fail_if((x.ge(least) & x.le(greatest)).eq(0));
    e.give(match target.bits {
        64 => x.to_unsigned(),
        // Rounding the bound up has let in a float that is one too great.
        _ if greatest as u64 > most => x.ge(most as f64).select(most, x.to_signed()),
        _ => x.to_signed(),
    });
}

pub(super) fn text(e: &Expansion, from: PortType) -> Rope {
    match (float_wire(e, from), from) {
        (Some(x), PortType::F16) => Rope::single_float(x, Notation::Debug),
        (Some(x), PortType::F32) => Rope::single_float(x, Notation::Plain),
        (Some(x), _) => Rope::plain_float(x),
        (None, PortType::Bool) => Rope::boolean(e.int(0)),
        (None, _) if from.kind() == PortType::I64 => Rope::signed_decimal(e.int(0)),
        (None, _) => Rope::decimal(e.int(0), 0),
    }
}
