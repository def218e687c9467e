//! Which of several values a row takes. The checker turns that place into the value.

use std::hint::select_unpredictable;

use crate::codegen::micro::{Int, LookupTable};
use crate::diagnostic::Cost;
use crate::nodes::library::selection::no_values;
use crate::nodes::{Body, Carries, Facts, Node, Refusal, lookup_body};
use crate::value::PortType;

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "draw.choice(word: u64, #count: u64 in 1..) -> u64",
            "One of any values of one type, each as often as the others.",
            |call| {
                let count = call.u64(0);
                Ok(Body::new(move |word: u64| place_among(word, count))
                    .expand(move |e| e.give(e.int(0).mul_high(count))))
            },
        )
        .written_as("draw.choice(values: any...) -> same")
        .giving(|facts| Carries::unsigned(0, facts.u64(0).saturating_sub(1))),
        Node::checked(
            "draw.weighted(word: u64, #weights: f64...) -> u64",
            "One of any values of one type, each as often as the weight after its colon.",
            |call| {
                call.spend(Cost::new(60.0, 16.0) * call.constants.len() as f64)?;
                let weights = Weights::new(&Vec::from_iter(call.f64_constants()))?;
                let inline = weights.clone();
                Ok(Body::new(move |word: u64| weights.place(word))
                    .expand(move |e| e.give(inline.place_inline(e.int(0)))))
            },
        )
        .written_as("draw.weighted(value: weight...) -> same")
        .giving(|facts| Carries::unsigned(0, facts.constants.len().saturating_sub(1) as u64)),
        Node::checked(
            "__listed_i64(place: u64, #words: u64...) -> i64",
            "The signed number whose bits are listed at that place, or last.",
            |call| match Vec::from_iter(call.u64_constants()) {
                words if words.is_empty() => Err(no_values()),
                words => Ok(lookup_body(words, PortType::I64)),
            },
        )
        .giving(signed_words),
    ]);
}

fn signed_words(facts: Facts) -> Carries {
    let numbers = || (0..facts.constants.len()).map(|index| i128::from(facts.u64(index) as i64));
    Carries::integer(PortType::I64, numbers().min().unwrap_or(0), numbers().max().unwrap_or(0))
}

/// A place below `count`. No two differ in their chances by more than 2^-64.
#[inline]
pub(super) fn place_among(word: u64, count: u64) -> u64 {
    ((u128::from(word) * u128::from(count)) >> 64) as u64
}

/// Walker's alias table in whole numbers, with one word for each column, so that a pick is one load and no product.
///
/// The number of columns is a power of two. A word's low bits name its column, and its other bits are held against that
/// column's high bits. Below them the column's own place is picked, and otherwise the one in the column's low bits.
#[derive(Clone)]
pub(super) struct Weights {
    columns: LookupTable<u64>,
    mask: u64,
    last: u64,
}

impl Weights {
    pub fn new(weights: &[f64]) -> Result<Self, Refusal> {
        let count = weights.len().next_power_of_two().max(2);
        let mut shares = shares_of(weights)?;
        shares.resize(count, 0);
        let (full, bits) = ((1u128 << 64) / count as u128, count.ilog2());
        let (mut light, mut heavy): (Vec<_>, Vec<_>) = (0..count).partition(|&place| shares[place] < full);
        // A column that is never filled up has just its own share, and is its own alias.
        let mut columns = Vec::from_iter(0..count as u64);
        while let (Some(taker), Some(giver)) = (light.pop(), heavy.pop()) {
            columns[taker] = (shares[taker] as u64) << bits | giver as u64;
            shares[giver] -= full - shares[taker];
            if shares[giver] < full { light.push(giver) } else { heavy.push(giver) }
        }
        Ok(Self { columns: columns.into(), mask: count as u64 - 1, last: weights.len() as u64 - 1 })
    }

    #[inline]
    pub fn place(&self, word: u64) -> u64 {
        let column = self.columns[(word & self.mask) as usize];
        select_unpredictable(word | self.mask < column, word, column) & self.mask
    }

    pub fn place_inline<'b>(&self, word: Int<'b>) -> Int<'b> {
        let column = self.columns.at(word & self.mask);
        // The bound changes nothing, and spares each reader of the place its own.
        ((word | self.mask).lt(column).select(word, column) & self.mask).min(self.last)
    }
}

/// How many of the 2^64 words each weight gets. The first of the greatest takes what rounding leaves over.
fn shares_of(weights: &[f64]) -> Result<Vec<u128>, Refusal> {
    const WORDS: u128 = 1 << 64;
    if let Some(weight) = weights.iter().find(|weight| !(weight.is_finite() && **weight >= 0.0)) {
        let cause = format!("expected each weight to be finite and at least 0, found {weight:?}");
        return Err(Refusal::new(cause).fix("a value of weight 0 never comes"));
    }
    let sum: f64 = weights.iter().sum();
    if sum == 0.0 || sum.is_infinite() {
        let cause = format!("expected weights whose sum is finite and above 0, found {:?}", sum.abs());
        return Err(Refusal::new(cause).fix("only their ratios count, as in `\"a\": 70, \"b\": 30`"));
    }
    let mut shares = Vec::from_iter(weights.iter().map(|weight| (weight / sum * WORDS as f64) as u128));
    let greatest = (0..shares.len()).rev().max_by_key(|&place| shares[place]).unwrap_or(0);
    shares[greatest] = shares[greatest] + WORDS - shares.iter().sum::<u128>();
    Ok(shares)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::numeric::mix;

    /// Counts, from the columns, the words that give each place.
    #[test]
    fn each_place_gets_exactly_its_share_of_the_words() {
        for count in 1..70 {
            let weight =
                |place: u64| (mix(count * 100 + place) % 5).pow(7) as f64 / 3.0 + f64::from(place == count / 2);
            let weights = Vec::from_iter((0..count).map(weight));
            let table = Weights::new(&weights).unwrap();
            let (bits, mut words) = (table.mask.count_ones(), vec![0u128; table.columns.len()]);
            for (own, &column) in table.columns.iter().enumerate() {
                words[own] += u128::from(column >> bits);
                words[(column & table.mask) as usize] += (1 << (64 - bits)) - u128::from(column >> bits);
            }
            assert_eq!(words[..weights.len()], shares_of(&weights).unwrap());
        }
    }
}
