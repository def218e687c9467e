//! The standard normal law, by Marsaglia and Tsang's ziggurat (2000).
//!
//! Layers of equal area cover the curve `e^(-x^2 / 2)`. A word picks a layer and a point across it, and the point is kept
//! at once if the layer above is as wide. That takes one load and one product: with AVX2, half the time of inversion.
//! One point in 230 needs a closer look.

use std::sync::Arc;

use super::elementary::{exp, ln, standard_exponential};
use super::generic::{AnyWord, Wrapped, share};
use super::words::{attempts, further};
use crate::codegen::micro::{Float, Int, LookupTable};
use crate::diagnostic::Cost;
use crate::nodes::Call;
use crate::runtime::Lazy;

const LAYERS: usize = 1024;

/// Where the tail starts, and the area of a layer. With these the last layer ends at the top of the curve.
const TAIL: f64 = 4.038849846109504;
const AREA: f64 = 0.001226324646353088;

/// No draw is this far from 0.
pub(super) const NORMAL_REACH: f64 = 13.5;

/// Half of each layer's width, from the bottom up, and then 0. The bottom one is as much wider as holds the tail's area.
static WIDTHS: Lazy<LookupTable<f64>> = Lazy::new(|| {
    let mut height = curve(TAIL);
    let mut widths = vec![AREA / height, TAIL];
    while widths.len() < LAYERS {
        height += AREA / widths[widths.len() - 1];
        widths.push((-2.0 * ln(height)).sqrt());
    }
    widths.push(0.0);
    widths.into()
});

fn curve(x: f64) -> f64 {
    exp(-0.5 * x * x)
}

/// The layer, from the lowest bits, and a float from -1 up to 1, from the highest 52.
#[inline(always)]
fn place<W: AnyWord>(word: W) -> (W, W::Float) {
    (word & (LAYERS as u64 - 1), (word >> 12 | 2f64.to_bits()).float_of_bits() - 3.0)
}

/// By Marsaglia's rejection from an exponential law (1964).
fn in_tail(word: u64) -> f64 {
    let beyond = |word| {
        let excess = standard_exponential(Wrapped(word)) / TAIL;
        (excess * excess < 2.0 * standard_exponential(Wrapped(further(word, 1)))).then_some(excess)
    };
    TAIL + attempts(word).find_map(beyond).unwrap_or(0.0)
}

#[inline]
pub(super) fn standard_normal(word: u64) -> f64 {
    let (widths, (Wrapped(layer), across)) = (&**WIDTHS, place(Wrapped(word)));
    let x = across * widths[layer as usize];
    if x.abs() < widths[layer as usize + 1] { x } else { by_rejection(word, widths) }
}

#[cold]
fn by_rejection(word: u64, widths: &[f64]) -> f64 {
    for word in attempts(word) {
        let (Wrapped(layer), across) = place(Wrapped(word));
        let (width, above) = (widths[layer as usize], widths[layer as usize + 1]);
        let x = across * width;
        if x.abs() < above {
            return x;
        }
        if layer == 0 {
            return in_tail(further(word, 1)).copysign(x);
        }
        // The layer reaches from the curve's height at its own width up to that at the next.
        if curve(width) + share(Wrapped(further(word, 1))) * (AREA / width) < curve(x) {
            return x;
        }
    }
    0.0
}

/// The bits of each word's draw.
#[inline(always)]
pub(super) fn standard_normals(words: &[u64], draws: &mut [u64]) {
    const GROUP: usize = 8;
    let widths: &[f64; LAYERS + 1] = WIDTHS.first_chunk().expect("it has so many");
    let one_by_one = |words: &[u64], draws: &mut [u64]| {
        for (draw, &word) in draws.iter_mut().zip(words) {
            *draw = standard_normal(word).to_bits();
        }
    };
    let ((groups, rest), (draws, rest_of_draws)) =
        (words[..draws.len()].as_chunks::<GROUP>(), draws.as_chunks_mut::<GROUP>());
    for (words, draws) in groups.iter().zip(draws) {
        let mut are_kept = true;
        for lane in 0..GROUP {
            let (Wrapped(layer), across) = place(Wrapped(words[lane]));
            let x = across * widths[layer as usize];
            are_kept &= x.abs() < widths[layer as usize + 1];
            draws[lane] = x.to_bits();
        }
        if !are_kept {
            one_by_one(words, draws);
        }
    }
    one_by_one(rest, rest_of_draws);
}

pub(super) fn standard_normal_inline(word: Int) -> Float {
    let (layer, across) = place(word);
    let (width, above) = WIDTHS.pair_at(layer);
    let x = across * width;
    let settle = Arc::new(|[word, ..]: [u64; 3]| standard_normal(word).to_bits());
    let operands = [word, word.constant(0), word.constant(0)];
    // Lanes would load the widths one by one too, and then have to search for the rows that they had flagged.
    let [bits] = above.le(x.abs()).rarely_replaces([x.bits()], || [Int::in_rust(operands, &settle)]);
    bits.bits_as_float()
}

/// Makes the table, so that no row has to.
pub(super) fn prepare(call: &Call) {
    call.owe(Cost::new(50_000.0, 10_000.0));
    _ = WIDTHS.len();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodes::library::draws::elementary::EXPONENTIAL_REACH;

    /// The tail's area over the curve's height.
    fn mills_ratio(z: f64) -> f64 {
        1.0 / (1..=60).rev().fold(z, |rest, term| z + f64::from(term) / rest)
    }

    #[test]
    fn the_tail_follows_the_law_past_where_samples_reach() {
        const DRAWS: usize = 40_000;
        // The far end of the bottom layer.
        let words = (0..DRAWS as u64).map(|index| (further(0, index) | 0xff << 56) & !(LAYERS as u64 - 1));
        let draws: Vec<_> = words.map(standard_normal).collect();
        for z in [TAIL, 4.1, 4.25, 4.5, 5.0, 5.5] {
            let share = curve(z) * mills_ratio(z) / (curve(TAIL) * mills_ratio(TAIL));
            let (found, expected) = (draws.iter().filter(|&&draw| draw >= z).count() as f64, share * DRAWS as f64);
            assert!((found - expected).abs() <= 4.0 * (expected * (1.0 - share)).sqrt(), "{found} beyond {z}");
        }
    }

    #[test]
    fn the_layers_close_at_the_top_of_the_curve_and_hold_its_tail() {
        let last = WIDTHS[LAYERS - 1];
        assert!((curve(last) + AREA / last - 1.0).abs() < 1e-12);
        assert!((WIDTHS[0] - TAIL - mills_ratio(TAIL)).abs() < 1e-13);
        assert!(TAIL + (2.0 * EXPONENTIAL_REACH).sqrt() < NORMAL_REACH);
    }
}
