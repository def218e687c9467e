//! Whole Zipf ranks, in constant time and memory. Both ways rest on the curve `x^-s`, whose integral inverts in
//! closed form.

use super::{open_unit, unit_checked};
use crate::codegen::micro::{Float, LookupTable};
use crate::nodes::library::primitives::{count_below, count_below_inline, mix};
use crate::nodes::{Body, Call, Expansion};

pub(super) extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

/// The integral of `t^(rise - 1)` from 1 to `x`, in a form that stays accurate where `rise` is near 0.
fn area(x: f64, rise: f64) -> f64 {
    if rise == 0.0 { x.ln() } else { (rise * x.ln()).exp_m1() / rise }
}

/// The inverse of `area`.
extern "C" fn point(area: f64, rise: f64) -> f64 {
    if rise == 0.0 { area.exp() } else { ((rise * area).max(-1.0).ln_1p() / rise).exp() }
}

/// The ranks whose shares are summed one by one. Past them, what the integral leaves out is below 10^-9 of a rank.
const SUMMED_RANKS: u64 = 1024;

/// Where the integral takes over.
const SEAM: f64 = SUMMED_RANKS as f64 + 0.5;

/// The inverse of the distribution function.
///
/// By Euler and Maclaurin, the weights past the seam `a` up to the rank `x - 1/2` add up to
/// `∫ t^-s dt + s/24 (x^(-s-1) - a^(-s-1))`. The term in `x` only moves the integral's inverse back by `s / 24x`.
#[derive(Clone)]
pub(super) struct ZipfQuantiles {
    /// The share of the law up to each summed rank.
    shares: LookupTable<f64>,
    ranks: f64,
    exponent: f64,
    /// An input `p` past the seam lies at `area(x / SEAM) = p * slope - start`.
    slope: f64,
    start: f64,
}

impl ZipfQuantiles {
    pub fn new(ranks: u64, exponent: f64) -> Self {
        let mut summed = 0.0;
        let mut sums = Vec::new();
        for rank in 1..=ranks.min(SUMMED_RANKS) {
            summed += (rank as f64).powf(-exponent);
            sums.push(summed);
        }
        let (end, rise) = (ranks as f64 + 0.5, 1.0 - exponent);
        let (scale, bend) = (SEAM.powf(rise), |x: f64| exponent / 24.0 * x.powf(-exponent - 1.0));
        let rest = if end > SEAM { scale * area(end / SEAM, rise) + bend(end) - bend(SEAM) } else { 0.0 };
        let total = summed + rest;
        // However little the later ranks weigh, only the last reaches 1.
        let share = |(rank, sum): (u64, f64)| if rank == ranks { 1.0 } else { (sum / total).min(1f64.next_down()) };
        Self {
            shares: (1..).zip(sums).map(share).collect(),
            ranks: ranks as f64,
            exponent,
            slope: total / scale,
            start: (summed - bend(SEAM)) / scale,
        }
    }

    fn summed_share(&self) -> f64 {
        self.shares[self.shares.len() - 1]
    }

    fn at(&self, p: f64) -> f64 {
        if p <= self.summed_share() {
            return (count_below(&self.shares, p) + 1) as f64;
        }
        let x = point(p * self.slope - self.start, 1.0 - self.exponent) * SEAM;
        let rank = if p == 1.0 { self.ranks } else { (x - self.exponent / 24.0 / x - 0.5).ceil() };
        rank.max(SEAM + 0.5).min(self.ranks)
    }

    fn at_inline<'b>(&self, e: &Expansion<'b>) -> Float<'b> {
        let p = e.float(0);
        let summed = (count_below_inline(&self.shares, p, e.word(0)) + 1).to_float();
        if self.summed_share() >= 1.0 {
            return summed;
        }
        summed.unless_rarely(p.gt(self.summed_share()), (SEAM + 0.5, self.ranks), || {
            let x = (p * self.slope - self.start).call(point, 1.0 - self.exponent) * SEAM;
            p.eq(1.0).select_float(self.ranks, (x - self.exponent / 24.0 / x - 0.5).ceil())
        })
    }

    pub fn body(self, call: &Call) -> Body {
        // The search among the summed ranks.
        call.weigh(60.0);
        let inline = self.clone();
        unit_checked(call, move |p| self.at(p), move |e| inline.at_inline(e))
    }
}

/// Nine draws in ten or more are kept, so this many rejections in a row do not happen; the bound keeps time constant.
const MAX_DRAWS: usize = 32;

/// Draws by rejection-inversion (Hörmann and Derflinger, 1996). A point is drawn under the curve, and is kept if it
/// falls in the part of its rank's strip whose area is `rank^-s`.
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

    fn area(&self, x: f64) -> f64 {
        area(x, 1.0 - self.exponent)
    }

    fn point(&self, area: f64) -> f64 {
        point(area, 1.0 - self.exponent)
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
