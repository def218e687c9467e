//! Seeded numbers, about half of which lie at or beside an edge.

use quickcheck::{Arbitrary, Gen};

pub struct Random(Gen);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Gen::from_size_and_seed(100, seed))
    }

    /// Uniform bits. quickcheck's own words favour the extremes, so they are scrambled.
    pub fn bits(&mut self) -> u64 {
        let [a, b, c] = <[u64; 3]>::arbitrary(&mut self.0);
        (a ^ b.rotate_left(21) ^ c.rotate_left(43)).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.bits() % bound
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        self.0.choose(items).unwrap().clone()
    }

    pub fn word(&mut self) -> u64 {
        let edge = match self.below(8) {
            0 => return self.below(20),
            1 | 2 => return self.bits(),
            3 | 4 => return self.bits() >> self.below(64),
            5 => 10u64.pow(self.below(20) as u32),
            6 => 1 << self.below(64),
            _ => self.pick(&[0, 1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 52, 1 << 53, 1 << 63]),
        };
        edge.wrapping_add(self.below(3)).wrapping_sub(1)
    }

    pub fn float(&mut self) -> f64 {
        const LIMITS: &[f64] = &[
            0.0,
            0.5,
            1.0,
            65504.0,
            65520.0,
            f32::MAX as f64,
            f32::MIN_POSITIVE as f64,
            f64::MIN_POSITIVE,
            f64::MAX,
            f64::INFINITY,
            f64::NAN,
        ];
        let magnitude = match self.below(10) {
            0 => return f64::from_bits(self.bits()),
            1 | 2 => return self.bits() as f64 / u64::MAX as f64,
            // Short binary and decimal fractions are the ties, and the near ties, of every kind of rounding.
            3 => (self.bits() >> self.below(64)) as f64 / (1u64 << self.below(12)) as f64,
            4 => (self.below(100_000) * 10 + 5) as f64 / 10f64.powi(self.below(9) as i32),
            5 => self.word() as f64,
            6 => 2f64.powi(self.below(140) as i32 - 70),
            7 => 10f64.powi(self.below(50) as i32 - 25),
            _ => self.pick(LIMITS),
        };
        let nudged = self.pick(&[magnitude, magnitude, magnitude, magnitude.next_up(), magnitude.next_down()]);
        self.pick(&[nudged, nudged, -nudged])
    }
}
