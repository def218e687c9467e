//! The distributions of the hand-written side: a table of quantiles, and the law itself past the table's ends.

use std::cell::Cell;

use crate::arithmetic::unit;

#[derive(Clone, Copy)]
pub enum Law {
    Normal { mean: f64, deviation: f64 },
    Exponential { rate: f64 },
}

pub struct Quantiles {
    law: Law,
    /// Taken from the peer, so that only the lookup is written here.
    points: [f64; 1001],
    /// Set by a read in a tail, which Polydat cuts off.
    pub reached_tail: Cell<bool>,
}

/// Where a fraction falls in the table.
struct Place {
    step: u64,
    share: f64,
}

impl Place {
    #[inline(always)]
    fn of(hash: u64) -> Self {
        // Scaling by a power of two is exact, so one product does for both.
        let place = hash as f64 * (unit(1) * 1000.0);
        // SAFETY: it is from 0 to 1000.
        let step: i64 = unsafe { place.to_int_unchecked() };
        Self { step: step as u64, share: place - step as f64 }
    }

    #[inline(always)]
    fn is_in_tail<const FIRST: u64>(&self) -> bool {
        !(FIRST..999).contains(&self.step)
    }

    #[inline(always)]
    fn between(&self, low: f64, high: f64) -> f64 {
        low * (1.0 - self.share) + high * self.share
    }
}

impl Quantiles {
    pub fn new(law: Law, points_of: impl Fn(&str) -> [f64; 1001]) -> Self {
        let call = match law {
            Law::Normal { mean, deviation } => format!("dist_normal(p, {mean:?}, {deviation:?})"),
            Law::Exponential { rate } => format!("dist_exponential(p, {rate:?})"),
        };
        Self { law, points: points_of(&call), reached_tail: Cell::new(false) }
    }

    /// The quantile at a hash's fraction. `FIRST` is the first step that is in no tail.
    #[inline(always)]
    pub fn read<const FIRST: u64>(&self, hash: u64) -> f64 {
        let place = Place::of(hash);
        if place.is_in_tail::<FIRST>() {
            return self.tail(unit(hash));
        }
        place.between(self.points[place.step as usize], self.points[place.step as usize + 1])
    }

    /// The same for many hashes, in three loops of which only the second, a copy of two points, is not vectorized.
    #[inline(always)]
    pub fn read_all<const FIRST: u64, const N: usize>(&self, hashes: &[u64; N], quantiles: &mut [f64; N]) {
        let mut steps = [0; N];
        let mut has_tail = false;
        for row in 0..N {
            let place = Place::of(hashes[row]);
            has_tail |= place.is_in_tail::<FIRST>();
            steps[row] = place.step.min(999);
        }
        let mut pairs = [[0.0; 2]; N];
        for row in 0..N {
            // SAFETY: a step is at most 999.
            pairs[row] = unsafe { self.points.as_ptr().add(steps[row] as usize).cast::<[f64; 2]>().read() };
        }
        for row in 0..N {
            quantiles[row] = Place::of(hashes[row]).between(pairs[row][0], pairs[row][1]);
        }
        if has_tail {
            for row in 0..N {
                if !(FIRST..999).contains(&steps[row]) {
                    quantiles[row] = self.tail(unit(hashes[row]));
                }
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn tail(&self, p: f64) -> f64 {
        self.reached_tail.set(true);
        let above = (1.0 - p).max(f64::EPSILON / 4.0);
        match self.law {
            Law::Normal { mean, deviation } if p < 0.5 => (mean - deviation * deviations(p)).min(self.points[1]),
            Law::Normal { mean, deviation } => (mean + deviation * deviations(above)).max(self.points[999]),
            Law::Exponential { rate } => (-above.ln() / rate).max(self.points[999]),
        }
    }
}

/// How many deviations out a normal tail of this share starts, by Wichura's algorithm AS 241.
fn deviations(share: f64) -> f64 {
    let root = (-share.max(f64::MIN_POSITIVE).ln()).sqrt();
    let (x, [numerator, denominator]) = if root <= 5.0 { (root - 1.6, NEAR) } else { (root - 5.0, FAR) };
    let polynomial = |coefficients: [f64; 8]| coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient);
    polynomial(numerator) / polynomial(denominator)
}

const NEAR: [[f64; 8]; 2] = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-9,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR: [[f64; 8]; 2] = [
    [
        2.0103343992922881e-7,
        2.7115555687434876e-5,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-7,
        1.8463183175100548e-5,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];
