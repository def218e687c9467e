//! Zipf's law, by rejection-inversion (Hörmann and Derflinger, 1996), in constant time and memory.
//!
//! A point is drawn under the curve `x^-s` and rounded to a rank. The rank's strip has a little more area than
//! `rank^-s`, so a point in the sliver at its left is drawn again. Lanes settle all but about a row in a hundred.

use std::sync::Arc;

use super::allowed::{Allowed, accept};
use super::elementary::{exp, exp_m1, ln, ln_1p};
use super::generic::{AnyFloat, AnyWord, Wrapped, at_most, tail_share};
use super::words::{MOST_ATTEMPTS, attempts};
use crate::nodes::{Body, Call, Carries, Node};

/// From here on no word gives any rank but the first.
const STEEPEST: f64 = 128.0;

/// A float places a point to within 2^-46 of its size, so a rank's bits after this many come from another word.
const PLACED_BITS: u64 = 32;

#[derive(Clone, Copy)]
struct ZipfCurve<F: AnyFloat> {
    ranks: F::Word,
    exponent: F,
    /// `1 - exponent`, but never 0. The area under the curve is linear in `x^rise`.
    rise: F,
    /// The end where `x^rise` is least. That is the unlikely end, which small shares resolve best.
    anchor: F,
    /// `x^rise` at the other end, over that at the anchor, less 1.
    growth: F,
    /// The sliver of rank 2, which is the widest.
    widest_sliver: F,
}

impl<F: AnyFloat> ZipfCurve<F> {
    #[inline(always)]
    fn new(ranks: F::Word, exponent: F) -> Self {
        let (exponent, zero) = (at_most(exponent, STEEPEST), exponent.float(0.0));
        let rise = exponent.float(1.0) - exponent + 1e-30;
        let curve = Self { ranks, exponent, rise, anchor: zero, growth: zero, widest_sliver: zero };
        let (first, rises) = (curve.least_point(zero + 1.0), zero.is_below(rise));
        // No word reaches what a steep curve has beyond a factor of e^100.
        let reach = at_most(rises.choose_float(rise, zero - rise) * ln((ranks.nearest_float() + 0.5) / first), 100.0);
        let anchor = rises.choose_float(first, first * exp(reach / (zero - rise)));
        Self { anchor, growth: exp_m1(reach), widest_sliver: curve.least_point(zero + 2.0) - 1.5, ..curve }
    }

    /// The point from which the area up to `rank + 1/2` is `rank^-s`.
    #[inline(always)]
    fn least_point(&self, rank: F) -> F {
        let end = rank + 0.5;
        let weight = exp(self.exponent * ln_1p(rank.float(0.5) / rank)) / end;
        end * exp(ln_1p(rank.float(0.0) - self.rise * weight) / self.rise)
    }

    /// A point, its rank, and whether it may lie in that rank's sliver.
    #[inline(always)]
    fn attempt(&self, word: F::Word) -> (F, F::Word, F::Word) {
        let point = self.anchor * exp(ln_1p(tail_share(word) * self.growth) * (self.rise.float(1.0) / self.rise));
        let rank = (point + 0.5).truncated().greater(word.word(1)).lesser(self.ranks);
        let start = rank.nearest_float() - 0.5;
        let depth = point - start;
        // The sliver's area is below `s (s + 1) / 24 * start^(-s - 2)`, so it is narrower than `s (s + 1) / 8 / start^2`.
        let is_shallow = (depth * start * start).is_below(self.exponent * (self.exponent + 1.0) * 0.125);
        let has_sliver = (rank - 2).below(word.word(1 << PLACED_BITS));
        (point, rank, depth.is_below(self.widest_sliver) & is_shallow & has_sliver)
    }

    #[inline(always)]
    fn with_low_bits(&self, rank: F::Word, word: F::Word) -> F::Word {
        if !self.ranks.may_exceed(u64::MAX >> PLACED_BITS) {
            return rank;
        }
        let mask = word.word(u64::MAX >> PLACED_BITS) >> rank.zeros_above();
        let filled = rank ^ (word.further(1) & mask);
        self.ranks.below(filled).choose(rank, filled)
    }
}

impl ZipfCurve<f64> {
    fn draw(&self, word: u64) -> u64 {
        for word in attempts(word).map(Wrapped) {
            let (point, rank, is_unsure) = self.attempt(word);
            if is_unsure.0 == 0 || point >= self.least_point(rank.0 as f64) {
                return self.with_low_bits(rank, word).0;
            }
        }
        1
    }
}

static RANKS: Allowed =
    Allowed { wire: 1, ends: (1.0, f64::MAX), expected: "an `n` of at least 1", fix: "ranks run from 1 to `n`" };

static EXPONENT: Allowed = Allowed {
    wire: 2,
    ends: (0.0, f64::MAX),
    expected: "a finite `exponent` of at least 0",
    fix: "0 is uniform, and a greater one favours the first ranks",
};

fn body(call: &Call) -> Body {
    let known = call.carries[1].exact().zip(call.carries[2].exact_float());
    let known = known.map(|(ranks, exponent)| ZipfCurve::new(Wrapped(ranks as u64), exponent));
    let draw = move |word: u64, ranks: u64, exponent: f64| {
        RANKS.check(ranks as f64)?;
        EXPONENT.check(exponent)?;
        Ok::<_, &Allowed>(known.unwrap_or_else(|| ZipfCurve::new(Wrapped(ranks), exponent)).draw(word))
    };
    let settle =
        Arc::new(move |[word, ranks, exponent]: [u64; 3]| draw(word, ranks, f64::from_bits(exponent)).unwrap_or(1));
    let greatest = call.carries[1].greatest();
    let body = Body::new(draw).expand(move |e| {
        let (word, ranks) = (e.int(0), e.int(1).min(greatest));
        e.fail_if(ranks.eq(0) | EXPONENT.is_broken(e));
        let curve = ZipfCurve::new(ranks, e.float(2));
        let (_, rank, is_unsure) = curve.attempt(word);
        let operands = [word, ranks, e.float(2).bits()];
        e.give(curve.with_low_bits(rank, word).unless_rarely(is_unsure, greatest, operands, &settle));
    });
    body.unfailing_if(RANKS.is_proved(call) && EXPONENT.is_proved(call))
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let node = Node::new(
        "draw.zipf(word: u64, n: u64, exponent: f64) -> u64",
        "A rank from 1 to `n`, as often as `1 / rank ** exponent`.",
        |call| Ok(body(call)),
    );
    let node = node.weighing(450).working(MOST_ATTEMPTS * 100).accepting(|facts| accept(&[RANKS, EXPONENT], facts));
    nodes.push(node.giving(|facts| Carries::unsigned(1, facts.wires[1].greatest().max(1))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sliver_is_wider_than_lanes_assume() {
        for exponent in [1e-3, 0.3, 0.99, 1.0, 1.01, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 64.0, STEEPEST] {
            let curve = ZipfCurve::new(Wrapped(1000), exponent);
            for rank in (2..1000).map(f64::from) {
                let start = rank - 0.5;
                let assumed = curve.widest_sliver.min(exponent * (exponent + 1.0) / 8.0 / (start * start));
                assert!(curve.least_point(rank) - start <= assumed, "rank {rank} at {exponent}");
            }
        }
    }
}
