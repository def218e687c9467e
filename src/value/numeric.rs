//! Arithmetic that nodes, partitions and traversal orders share.

use std::ops;

/// The increment of SplitMix64.
pub(crate) const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;

/// SplitMix64.
#[inline]
pub(crate) fn mix(input: u64) -> u64 {
    finish(input.wrapping_add(GOLDEN_GAMMA))
}

/// SplitMix64's finalizer.
#[inline]
pub(crate) fn finish(z: u64) -> u64 {
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// Up to eight bytes as a word, with the first in its lowest place.
#[inline(always)]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The operators that `u64` and `Int` share, so that a formula that never overflows is written once for both.
pub(crate) trait Arithmetic:
    Copy
    + ops::Add<Output = Self>
    + ops::Sub<Output = Self>
    + ops::BitOr<Output = Self>
    + ops::Add<u64, Output = Self>
    + ops::Mul<u64, Output = Self>
    + ops::Div<u64, Output = Self>
    + ops::Rem<u64, Output = Self>
    + ops::Shl<u64, Output = Self>
    + ops::Shr<u64, Output = Self>
    + ops::BitAnd<u64, Output = Self>
    + ops::BitOr<u64, Output = Self>
{
}

impl Arithmetic for u64 {}

/// The PCG-RXS-M-XS 64/64 generator.
pub(crate) struct Pcg {
    state: u64,
    increment: u64,
}

impl Pcg {
    pub const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
    pub const OUTPUT_MULTIPLIER: u64 = 12_605_985_483_714_917_081;

    pub fn new(seed: u64, stream: u64) -> Self {
        Self { state: seed, increment: stream << 1 | 1 }
    }

    /// Gives the output at the current position, and moves on by one.
    #[inline]
    pub fn draw(&mut self) -> u64 {
        let state = self.state;
        self.state = state.wrapping_mul(Self::MULTIPLIER).wrapping_add(self.increment);
        let word = (state ^ (state >> ((state >> 59) + 5))).wrapping_mul(Self::OUTPUT_MULTIPLIER);
        word ^ (word >> 43)
    }
}

/// The output of [`Pcg`] at `position`, reached by squaring the step.
#[inline]
pub(crate) fn pcg(seed: u64, stream: u64, mut position: u64) -> u64 {
    let mut generator = Pcg::new(seed, stream);
    let (mut multiplier, mut increment) = (Pcg::MULTIPLIER, generator.increment);
    while position != 0 {
        if position & 1 == 1 {
            generator.state = generator.state.wrapping_mul(multiplier).wrapping_add(increment);
        }
        increment = multiplier.wrapping_add(1).wrapping_mul(increment);
        multiplier = multiplier.wrapping_mul(multiplier);
        position >>= 1;
    }
    generator.draw()
}

/// The standard normal quantile, by Abramowitz and Stegun 26.2.23.
pub(crate) fn normal_quantile(p: f64) -> f64 {
    if p <= 0.0 {
        return f64::NEG_INFINITY;
    }
    if p >= 1.0 {
        return f64::INFINITY;
    }
    let t = (-2.0 * if p < 0.5 { p } else { 1.0 - p }.ln()).sqrt();
    let z = t
        - (2.515517 + 0.802853 * t + 0.010328 * t * t) / (1.0 + 1.432788 * t + 0.189269 * t * t + 0.001308 * t * t * t);
    if p < 0.5 { -z } else { z }
}
