//! Whole Zipf ranks by rejection-inversion (Hörmann and Derflinger, 1996), in constant time and memory.
//!
//! A point is drawn under the curve `x^-s`, whose integral inverts in closed form. It is kept if it falls in the part
//! of its rank's strip whose area is `rank^-s`.

use super::open_unit;
use crate::nodes::library::primitives::mix;

/// Past this, neighbouring ranks would share a draw.
pub(super) const MAX_RANKS: u64 = 1_000_000_000_000;

/// Nine draws in ten or more are kept, so this many rejections in a row do not happen; the bound keeps time constant.
const MAX_DRAWS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Zipf {
    ranks: f64,
    exponent: f64,
    area_start: f64,
    area_end: f64,
    /// A point no further than this below its rank is kept without the exact test.
    sure: f64,
}

impl Zipf {
    pub fn new(ranks: u64, exponent: f64) -> Self {
        let curve = Self { ranks: ranks as f64, exponent, area_start: 0.0, area_end: 0.0, sure: 0.0 };
        Self {
            area_start: curve.area(1.5) - 1.0,
            area_end: curve.area(curve.ranks + 0.5),
            sure: 2.0 - curve.point(curve.area(2.5) - 2f64.powf(-exponent)),
            ..curve
        }
    }

    /// The integral of `t^-s` from 1 to `x`, in a form that stays accurate near `s` = 1.
    fn area(&self, x: f64) -> f64 {
        let rise = 1.0 - self.exponent;
        if rise == 0.0 { x.ln() } else { (rise * x.ln()).exp_m1() / rise }
    }

    /// The inverse of `area`.
    fn point(&self, area: f64) -> f64 {
        let rise = 1.0 - self.exponent;
        if rise == 0.0 { area.exp() } else { ((rise * area).max(-1.0).ln_1p() / rise).exp() }
    }

    pub fn rank(&self, mut hash: u64) -> u64 {
        for _ in 0..MAX_DRAWS {
            let area = self.area_start + open_unit(hash) * (self.area_end - self.area_start);
            let x = self.point(area);
            let rank = (x + 0.5).floor().max(1.0).min(self.ranks);
            if rank - x <= self.sure || area >= self.area(rank + 0.5) - rank.powf(-self.exponent) {
                return rank as u64;
            }
            hash = mix(hash);
        }
        1
    }
}
