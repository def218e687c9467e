//! The Poisson and the binomial law. The first is the second's limit, so they share both methods.
//!
//! A narrow law gives each count its share of the 2^64 words. A wide one proposes a count from a normal draw that is bent
//! to the law's skew, and corrects that by rejection. The proposal is so close that lanes settle all but about one row
//! in twice the variance.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::allowed::{Allowed, accept};
use super::elementary::{exp, exp_m1, inverted_normal, ln, ln_1p, saturating_exp};
use super::generic::{AnyFloat, AnyWord, Wrapped, nearest_whole, share};
use super::words::{MOST_ATTEMPTS, attempts};
use crate::codegen::micro::{Float, Int, LookupTable};
use crate::diagnostic::Cost;
use crate::nodes::{Body, Call, Carries, Expansion, Facts, Node};

/// A law of less variance is narrow.
const WIDE: f64 = 32.0;

/// The law's density is at most `1 + ENVELOPE / variance` times the proposal's.
const ENVELOPE: f64 = 0.1875;

/// A law by its first three cumulants. A binomial one counts the rarer outcome.
#[derive(Clone, Copy)]
struct Cumulants<F: AnyFloat> {
    mean: F,
    /// Of the outcome that is counted, so at most a half. It is 0 for Poisson's law.
    probability: F,
    variance: F,
    /// The trials, and whether the failures are counted.
    binomial: Option<(F::Word, F::Word)>,
}

/// A count that may yet be refused.
struct Proposal<F: AnyFloat> {
    count: F::Word,
    /// The standard normal draw, and how far from the count it landed.
    z: F,
    offset: F,
    /// A uniform float. The count is kept if this is below the ratio of the densities.
    height: F,
}

impl<F: AnyFloat> Cumulants<F> {
    #[inline(always)]
    fn poisson(mean: F) -> Self {
        Self { mean, probability: mean.float(0.0), variance: mean, binomial: None }
    }

    #[inline(always)]
    fn binomial(trials: F::Word, success: F) -> Self {
        let (one, counts_failures) = (success.float(1.0), success.float(0.5).is_below(success));
        let probability = counts_failures.choose_float(one - success, success);
        let mean = trials.nearest_float() * probability;
        Self { mean, probability, variance: mean * (one - probability), binomial: Some((trials, counts_failures)) }
    }

    #[inline(always)]
    fn successes(&self, count: F::Word) -> F::Word {
        self.binomial.map_or(count, |(trials, counts_failures)| counts_failures.choose(trials - count, count))
    }

    /// The coefficient of `z^2 - 1` in Cornish and Fisher's expansion of the quantile.
    #[inline(always)]
    fn bend(&self) -> F {
        (self.mean.float(0.5) - self.probability) * (1.0 / 3.0)
    }

    #[inline(always)]
    fn propose(&self, word: F::Word) -> Proposal<F> {
        // A great mean has no bits to spare for a fraction, so its whole part stays apart.
        let (base, z) = (self.mean.truncated(), inverted_normal(word));
        let place = (self.mean - base.nearest_float() - self.bend()) + z * (self.variance.root() + self.bend() * z);
        let (steps, whole) = nearest_whole(place);
        Proposal { count: base + steps, z, offset: place - whole, height: share(word.further(1)) }
    }

    /// The ratio of the densities, over its envelope, is at least `1 - (10 + z^4) / (32 variance)`.
    #[inline(always)]
    fn is_unsure(&self, Proposal { z, height, .. }: &Proposal<F>) -> F::Word {
        let square = *z * *z;
        (z.float(1.0) - *height).is_below((square * square + 10.0) * (z.float(1.0 / 32.0) / self.variance))
    }
}

/// The logarithm of Poisson's probability of `count`, which is `excess` above the mean.
fn ln_poisson(count: u64, mean: f64, excess: f64) -> f64 {
    let k = count as f64;
    if count < 16 {
        return k * ln(mean) - mean - ln((1..=count).product::<u64>() as f64);
    }
    // By Stirling's series, in a form in which no great terms cancel.
    let square = 1.0 / (k * k);
    let series = (1.0 / 12.0 - (1.0 / 360.0 - (1.0 / 1260.0 - square / 1680.0) * square) * square) / k;
    excess - k * ln_1p(excess / mean) - 0.5 * ln(TAU * k) - series
}

impl Cumulants<f64> {
    fn trials(&self) -> Option<u64> {
        self.binomial.map(|(trials, _)| trials.0)
    }

    /// The law's density at a proposal, over the proposal's own.
    ///
    /// A count's probability is spread over its unit interval along the law's own slope. That leaves the interval's total
    /// as it is, and smooths away the steps, which would otherwise cause most rejections.
    fn density_ratio(&self, &Proposal { count: Wrapped(count), z, offset, .. }: &Proposal<f64>) -> f64 {
        // A count below 0 has wrapped.
        if z < 0.0 && (count as i64) < 0 || self.trials().is_some_and(|trials| count > trials) {
            return 0.0;
        }
        let base = self.mean as u64;
        let excess = count.wrapping_sub(base) as i64 as f64 - (self.mean - base as f64);
        let (mut ln_mass, mut step) = (ln_poisson(count, self.mean, excess), self.mean / (count as f64 + 0.5));
        if let Some(trials) = self.trials() {
            let rest = trials as f64 - self.mean;
            ln_mass += ln_poisson(trials - count, rest, -excess) - ln_poisson(trials, trials as f64, 0.0);
            step *= ((trials - count) as f64 + 0.5) / rest;
        }
        let slope = ln(step) + 1e-30;
        let stretch = TAU.sqrt() * (self.variance.sqrt() + 2.0 * self.bend() * z);
        saturating_exp(ln_mass + slope * (offset + 0.5) + 0.5 * z * z) * stretch * slope / exp_m1(slope)
    }

    fn draw_wide(&self, word: u64) -> u64 {
        for word in attempts(word) {
            let proposal = self.propose(Wrapped(word));
            let height = proposal.height * (1.0 + ENVELOPE / self.variance);
            if self.is_unsure(&proposal).0 == 0 || height < self.density_ratio(&proposal) {
                return proposal.count.0;
            }
        }
        self.mean as u64
    }

    /// For each count of a narrow law, the first word that gives a greater one.
    ///
    /// The shares fall 2^-40 short of the whole, which is more than rounding can add. So the far tail keeps its words, and
    /// those that are left over are drawn again.
    fn thresholds(&self) -> impl Iterator<Item = u64> {
        const WORDS: f64 = (u64::MAX - (u64::MAX >> 40)) as f64;
        let (mean, trials) = (self.mean, self.trials().map(|trials| trials as f64));
        let odds = self.probability / (1.0 - self.probability);
        let mut words = WORDS * exp(trials.map_or(-mean, |trials| trials * ln_1p(-self.probability)));
        let (mut count, mut total) = (0.0, 0u64);
        std::iter::from_fn(move || {
            if count > mean && words < 1.0 {
                return None;
            }
            total += words as u64;
            words *= trials.map_or(mean, |trials| (trials - count) * odds) / (count + 1.0);
            count += 1.0;
            Some(total)
        })
    }

    fn draw_narrow(&self, word: u64, find: impl Fn(u64) -> Option<usize>) -> u64 {
        attempts(word).find_map(find).map_or(self.mean as u64, |count| count as u64)
    }

    fn draw(&self, word: u64, guide: Option<&CountGuide>) -> u64 {
        let count = match guide {
            _ if self.variance >= WIDE => self.draw_wide(word),
            Some(guide) => self.draw_narrow(word, |word| guide.find(word)),
            None => self.draw_narrow(word, |word| self.thresholds().position(|threshold| word < threshold)),
        };
        self.successes(Wrapped(count)).0
    }
}

/// The thresholds of a narrow law that is known at build, and a way to a word's count in one load.
struct CountGuide {
    thresholds: Vec<u64>,
    /// For each value of a word's highest bits, the count at its start. Adding the other bits carries at a threshold.
    cells: LookupTable<u64>,
}

impl CountGuide {
    const LOW_BITS: u64 = 54;
    const LOW: u64 = (1 << Self::LOW_BITS) - 1;
    /// The count in a cell that has several thresholds, or words that are left over. No narrow law reaches it.
    const CROWDED: u64 = 512;

    fn new(law: &Cumulants<f64>) -> Option<Self> {
        if law.variance >= WIDE {
            return None;
        }
        let (thresholds, mut count) = (law.thresholds().collect::<Vec<_>>(), 0);
        let cells = (0..=u64::MAX >> Self::LOW_BITS).map(|cell| {
            let start = cell << Self::LOW_BITS;
            while thresholds.get(count).is_some_and(|&threshold| threshold <= start) {
                count += 1;
            }
            let first = (count as u64) << Self::LOW_BITS;
            match thresholds[count..] {
                [next, ..] if next > start | Self::LOW => first,
                [next, later, ..] if later > start | Self::LOW => first + (Self::LOW + 1 - (next - start)),
                _ => Self::CROWDED << Self::LOW_BITS,
            }
        });
        Some(Self { cells: cells.collect(), thresholds })
    }

    #[inline]
    fn find(&self, word: u64) -> Option<usize> {
        let count = (self.cells[(word >> Self::LOW_BITS) as usize] + (word & Self::LOW)) >> Self::LOW_BITS;
        if count < Self::CROWDED {
            return Some(count as usize);
        }
        Some(self.thresholds.partition_point(|&threshold| threshold <= word)).filter(|&at| at < self.thresholds.len())
    }

    fn find_inline<'b>(&self, word: Int<'b>) -> Int<'b> {
        (self.cells.at(word >> Self::LOW_BITS) + (word & Self::LOW)) >> Self::LOW_BITS
    }
}

static MEAN: [Allowed; 1] =
    [Allowed { wire: 1, ends: (0.0, 1e18), expected: "a `mean` from 0 to 1e18", fix: "it is the usual count" }];

static SUCCESS: [Allowed; 1] = [Allowed::probability(2)];

/// One call of either law. Its float is the mean, or else the probability, which comes after the trials.
struct CountDraw {
    float: &'static Allowed,
    known: Option<Cumulants<f64>>,
    guide: Option<CountGuide>,
}

impl CountDraw {
    fn new(float: &'static Allowed, trials: Option<u64>, x: Option<f64>) -> Self {
        let unknown = Self { float, known: None, guide: None };
        let known = trials.zip(x).and_then(|(trials, x)| unknown.law(trials, x).ok());
        Self { float, known, guide: known.as_ref().and_then(CountGuide::new) }
    }

    fn has_trials(&self) -> bool {
        self.float.wire == 2
    }

    #[inline]
    fn law(&self, trials: u64, x: f64) -> Result<Cumulants<f64>, &'static Allowed> {
        let x = self.float.check(x)?;
        Ok(if self.has_trials() { Cumulants::binomial(Wrapped(trials), x) } else { Cumulants::poisson(x) })
    }

    #[inline]
    fn draw(&self, word: u64, trials: u64, x: f64) -> Result<u64, &'static Allowed> {
        Ok(self.known.map_or_else(|| self.law(trials, x), Ok)?.draw(word, self.guide.as_ref()))
    }

    fn draw_inline<'b>(self: &Arc<Self>, e: &Expansion<'b>, greatest: u64) -> Int<'b> {
        let (word, x) = (e.int(0), e.float(self.float.wire));
        let trials = if self.has_trials() { e.int(1) } else { e.word(0) };
        // Folding may have found an argument since set-up.
        let draw = match x.bounds().filter(|(low, high)| low == high && self.known.is_none()) {
            Some((x, _)) => Arc::new(Self::new(self.float, trials.known(), Some(x))),
            None => self.clone(),
        };
        let law = if self.has_trials() { Cumulants::<Float>::binomial(trials, x) } else { Cumulants::poisson(x) };
        let (count, is_unsure) = match &draw.guide {
            Some(guide) => (guide.find_inline(word), guide.find_inline(word).ge(CountGuide::CROWDED)),
            None => {
                let proposal = law.propose(word);
                (proposal.count, law.is_unsure(&proposal) | law.variance.lt(WIDE))
            }
        };
        let settle =
            Arc::new(move |[word, trials, x]: [u64; 3]| draw.draw(word, trials, f64::from_bits(x)).unwrap_or(0));
        law.successes(count).unless_rarely(is_unsure, greatest, [word, trials, x.bits()], &settle)
    }
}

fn body(call: &Call, allowed: &'static [Allowed; 1], greatest: u64) -> Body {
    let trials = if allowed[0].wire == 1 { Some(0) } else { call.carries[1].exact().map(|trials| trials as u64) };
    call.owe(Cost::new(20_000.0, 10_000.0));
    let draw = Arc::new(CountDraw::new(&allowed[0], trials, call.carries[allowed[0].wire].exact_float()));
    let inline = draw.clone();
    let body = match draw.has_trials() {
        true => Body::new(move |word: u64, trials: u64, success: f64| draw.draw(word, trials, success)),
        false => Body::new(move |word: u64, mean: f64| draw.draw(word, 0, mean)),
    };
    body.expand_allowing(call, allowed, move |e| e.give(inline.draw_inline(e, greatest)))
}

fn greatest_poisson(facts: Facts) -> u64 {
    let mean = MEAN[0].bounds(facts).1;
    (mean + 10.0 * mean.sqrt() + 40.0) as u64
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let laws = [
        Node::new(
            "draw.poisson(word: u64, mean: f64) -> u64",
            "How many independent events happen, where `mean` are expected.",
            |call| Ok(body(call, &MEAN, greatest_poisson(call.facts()))),
        )
        .accepting(|facts| accept(&MEAN, facts))
        .giving(|facts| Carries::unsigned(0, greatest_poisson(facts))),
        Node::new(
            "draw.binomial(word: u64, trials: u64, probability: f64) -> u64",
            "How many of `trials` succeed, each with that probability.",
            |call| Ok(body(call, &SUCCESS, call.carries[1].greatest())),
        )
        .accepting(|facts| accept(&SUCCESS, facts))
        .giving(|facts| Carries::unsigned(0, facts.wires[1].greatest())),
    ];
    nodes.extend(laws.map(|node| node.weighing(150).working(MOST_ATTEMPTS * 100)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodes::library::primitives::mix;

    fn laws(variance: f64) -> impl Iterator<Item = Cumulants<f64>> {
        let binomial = move |p: f64| Cumulants::binomial(Wrapped((variance / p / (1.0 - p)).ceil() as u64), p);
        [1e-9, 0.01, 0.1, 0.25, 0.4, 0.5].map(binomial).into_iter().chain([Cumulants::poisson(variance)])
    }

    /// Words of every size, and so from every part of a tail.
    fn words() -> impl Iterator<Item = u64> {
        (0..1500).map(|round| mix(round) >> if round % 3 == 0 { round % 64 } else { 0 })
    }

    #[test]
    fn the_ratio_of_the_densities_lies_between_its_squeeze_and_its_envelope() {
        for law in [WIDE, 32.4, 35.7, 64.0, 1e3, 1e6].into_iter().flat_map(laws) {
            for proposal in words().map(|word| law.propose(Wrapped(word))) {
                let ratio = law.density_ratio(&proposal) / (1.0 + ENVELOPE / law.variance);
                let is_unsure = law.is_unsure(&Proposal { height: ratio, ..proposal });
                assert!(ratio < 1.0 && is_unsure.0 == 1, "{ratio} at {} of the mean {}", proposal.z, law.mean);
            }
        }
    }

    #[test]
    fn a_guide_finds_what_a_search_does() {
        for law in [0.0, 1e-9, 0.3, 4.0, 17.5, 31.7].into_iter().flat_map(laws) {
            let guide = CountGuide::new(&law).unwrap();
            let left_over = u64::MAX - guide.thresholds.last().unwrap();
            assert!((1 << 23..1 << 25).contains(&left_over), "{left_over} at the mean {}", law.mean);
            let edges = guide.thresholds.iter().flat_map(|&threshold| [threshold, threshold.wrapping_sub(1)]);
            for word in edges.chain(words().take(100)) {
                assert_eq!(law.draw(word, Some(&guide)), law.draw(word, None));
            }
        }
    }
}
