//! The point sequences behind `halton`, `sobol`, `shuffle` and `lhs`.

use crate::map::{Map, Set};
use crate::syntax::comprehension::{Order, OrderKind};
use crate::value::numeric::Pcg;

const PRIMES: [u64; 16] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53];

/// Joe and Kuo's polynomial and first direction numbers, for each axis after the first.
const JOE_KUO: [(u32, &[u32]); 12] = [
    (0, &[1]),
    (1, &[1, 3]),
    (1, &[1, 3, 1]),
    (2, &[1, 1, 1]),
    (1, &[1, 1, 3, 3]),
    (4, &[1, 3, 5, 13]),
    (2, &[1, 1, 5, 5, 17]),
    (4, &[1, 1, 5, 5, 5]),
    (7, &[1, 1, 7, 11, 19]),
    (11, &[1, 1, 5, 1, 1]),
    (13, &[1, 1, 1, 3, 11]),
    (14, &[1, 3, 5, 5, 31]),
];

pub(super) const SOBOL_AXES: usize = JOE_KUO.len() + 1;

static SOBOL_DIRECTIONS: [[u32; 32]; SOBOL_AXES] = {
    let mut table = [[0; 32]; SOBOL_AXES];
    let mut cell = 0;
    while cell < SOBOL_AXES * 32 {
        let (axis, bit) = (cell / 32, cell % 32);
        table[axis][bit] = if axis == 0 { 1 << (31 - bit) } else { direction(JOE_KUO[axis - 1], &table[axis], bit) };
        cell += 1;
    }
    table
};

const fn direction((polynomial, first): (u32, &[u32]), earlier: &[u32; 32], bit: usize) -> u32 {
    let degree = first.len();
    if bit < degree {
        return first[bit] << (31 - bit);
    }
    let mut number = earlier[bit - degree] ^ (earlier[bit - degree] >> degree);
    let mut back = 1;
    while back < degree {
        number ^= earlier[bit - back] * (polynomial >> (degree - 1 - back) & 1);
        back += 1;
    }
    number
}

/// Coordinate `axis` of point `index` of the Halton or the Sobol sequence, from 0 to 1.
fn low_discrepancy(kind: OrderKind, axis: usize, mut index: u64) -> f64 {
    if kind == OrderKind::Sobol {
        let (directions, gray) = (&SOBOL_DIRECTIONS[axis.min(SOBOL_AXES - 1)], index ^ (index >> 1));
        let bits = (0..32).filter(|bit| gray >> bit & 1 == 1).fold(0, |bits, bit| bits ^ directions[bit]);
        return f64::from(bits) / (1u64 << 32) as f64;
    }
    let base = PRIMES[axis.min(PRIMES.len() - 1)];
    let (mut unit, mut weight) = (0.0, 1.0 / base as f64);
    while index > 0 {
        unit += (index % base) as f64 * weight;
        weight /= base as f64;
        index /= base;
    }
    unit
}

fn scaled(unit: f64, size: u64) -> u64 {
    ((unit * size as f64) as u64).min(size - 1)
}

/// The coordinate of a stratum, out of `strata`, of a Latin hypercube.
fn stratified(stratum: u64, strata: u64, size: u64) -> u64 {
    if size >= strata { (u128::from(stratum) * u128::from(size) / u128::from(strata)) as u64 } else { stratum % size }
}

struct Draws(Pcg);

impl Draws {
    fn new(order: Order, offset: u64) -> Self {
        let default = if order.kind == OrderKind::Lhs { 0x1A50_4577_3EED_BEEF } else { 0xD1CE_5EED_C0FF_EE42 };
        Self(Pcg::new(order.seed.unwrap_or(default).wrapping_add(offset), 0))
    }

    fn below(&mut self, bound: u64) -> u64 {
        let biased = bound.wrapping_neg() % bound;
        loop {
            let draw = self.0.draw();
            if draw >= biased {
                return draw % bound;
            }
        }
    }

    fn unit(&mut self) -> f64 {
        (self.0.draw() >> 11) as f64 / UNIT_STEPS
    }

    fn permutation(&mut self, count: u64) -> Vec<u64> {
        let mut items: Vec<_> = (0..count).collect();
        (1..count).rev().for_each(|last| items.swap(last as usize, self.below(last + 1) as usize));
        items
    }
}

/// The positions that a sampling order takes from a grid of `total` tuples. `count` is from 1 to `total`.
pub(super) fn positions(order: Order, sizes: &[u64], total: u64, count: u64) -> Vec<u64> {
    match order.kind {
        OrderKind::Shuffle if count == total => Draws::new(order, total).permutation(total),
        OrderKind::Shuffle => {
            let (mut draws, mut moved) = (Draws::new(order, total), Map::default());
            let take = |taken| {
                let (place, last) = (draws.below(total - taken), total - 1 - taken);
                moved.insert(place, moved.get(&last).copied().unwrap_or(last)).unwrap_or(place)
            };
            (0..count).map(take).collect()
        }
        OrderKind::Lhs => {
            let (mut draws, mut positions) = (Draws::new(order, count), vec![0; count as usize]);
            for &size in sizes {
                for (position, stratum) in positions.iter_mut().zip(draws.permutation(count)) {
                    *position = *position * size + stratified(stratum, count, size);
                }
            }
            positions
        }
        kind => {
            let position = |index| {
                let axes = sizes.iter().enumerate();
                axes.fold(0, |position, (axis, &size)| {
                    position * size + scaled(low_discrepancy(kind, axis, index), size)
                })
            };
            let mut seen = Set::default();
            let points = (1..=count.saturating_mul(8).max(256)).map(position);
            points.filter(|&position| seen.insert(position)).take(count as usize).collect()
        }
    }
}

/// A continuous axis is cut into 2^53 steps.
const UNIT_STEPS: f64 = (1u64 << 53) as f64;

/// Draws the samples of a grid with continuous axes, one after another. The discrete axes are numbered first.
pub(super) struct Sampler {
    kind: OrderKind,
    count: u64,
    draws: Draws,
    /// For `lhs`, the strata of each axis.
    strata: Vec<Vec<u64>>,
}

impl Sampler {
    pub fn new(order: Order, axes: usize, count: u64) -> Self {
        let mut draws = Draws::new(order, count);
        let permuted_axes = if order.kind == OrderKind::Lhs { axes } else { 0 };
        let strata = (0..permuted_axes).map(|_| draws.permutation(count)).collect();
        Self { kind: order.kind, count, draws, strata }
    }

    pub fn coordinate(&mut self, sample: u64, axis: usize, size: u64) -> u64 {
        match self.kind {
            OrderKind::Shuffle => self.draws.below(size),
            OrderKind::Lhs => stratified(self.strata[axis][sample as usize], self.count, size),
            kind => scaled(low_discrepancy(kind, axis, sample + 1), size),
        }
    }

    pub fn unit(&mut self, sample: u64, axis: usize) -> f64 {
        let unit = match self.kind {
            OrderKind::Shuffle => self.draws.unit(),
            OrderKind::Lhs => (self.strata[axis][sample as usize] as f64 + self.draws.unit()) / self.count as f64,
            kind => low_discrepancy(kind, axis, sample + 1),
        };
        (unit * UNIT_STEPS).trunc() / UNIT_STEPS
    }
}
