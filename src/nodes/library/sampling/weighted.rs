//! Choice by weight.

use std::ops::Range;
use std::str::FromStr;

use super::alias_table::{AliasTable, Columns, is_weight};
use super::pieces;
use crate::codegen::micro::{LookupTable, Strings};
use crate::nodes::library::primitives::{count_below, count_below_inline, listed, mix, mix_inline, unit, unit_inline};
use crate::nodes::{Bill, Body, Call, Carries, Facts, Node, Refusal};

const SEPARATORS: &[char] = &[';', ','];
const SEPARATORS_AND_SPACE: &[char] = &[' ', ';', ','];

/// A value with its weight.
type Pairs<T> = Result<Vec<(T, f64)>, Refusal>;

/// A choice among the numbers that `$pairs` reads from the constants.
macro_rules! numbers {
    ($signature:literal, $doc:literal, $pairs:ident) => {
        Node::checked($signature, $doc, |call| labelled($pairs(call.facts())?))
            .weighing(30)
            .excusing(|facts| takes_turns($pairs(facts)))
            .giving(|facts| Carries::among($pairs(facts).into_iter().flatten().map(|(number, _)| number)))
    };
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        numbers!(
            "alias_sample(input: u64 @hash, #weights: f64...) -> u64",
            "The index of one of the weights, each as often as its share.",
            indexed_weights
        ),
        numbers!(
            "weighted_u64(input: u64 @hash, #spec: str) -> u64",
            "One of the numbers of `\"10:3;20:1\"`, each as often as the weight after its colon.",
            number_pairs
        ),
        numbers!(
            "weighted_pick(input: u64 @hash, #spec: str) -> u64",
            "As `weighted_u64`, but spaces may stand around a colon, and each weight must be above 0.",
            picked_pairs
        ),
        numbers!(
            "histribution(input: u64 @hash, #spec: str) -> u64",
            "A position in `\"5 3 2\"`, or a label of `\"10:5 20:3\"`, each as often as its weight.",
            histogram
        ),
        Node::checked(
            "weighted_strings(input: u64 @hash, #spec: str) -> str",
            "One of the strings of `\"a:3;b:1\"`, each as often as the weight after its colon.",
            weighted_strings,
        )
        .weighing(30)
        .excusing(|facts| takes_turns(string_pairs(facts))),
        Node::with_body(
            "dynamic_weighted_select(selector: u64 @hash, weights_spec: str) -> str",
            "As `weighted_strings`, with the spec on a wire. Fails if that is empty or malformed.",
            Body::with_scratch(|last: &mut LastSpec, arguments, results| {
                let (hash, spec) = (arguments.get(0).as_u64(), arguments.get(1).as_str());
                last.draw(hash.unwrap_or(0), spec.unwrap_or(""))
                    .map(|value| results.fill(0, |out: &mut String| out.push_str(value)))
            }),
        )
        .costing(|sizes| Bill::new(300.0 + 70.0 * sizes.of(1), sizes.of(1)).with_scratch(40.0 * sizes.of(1)))
        .with_table_wire()
        .excusing(|facts| !facts.constants.is_empty() && takes_turns(string_pairs(facts))),
        Node::checked(
            "one_of_weighted(input: u64 @counter, #spec: str) -> str",
            "One of the strings of `\"a:3;b:1\"`, by weight. It hashes its input, which `weighted_strings` does not.",
            one_of_weighted,
        )
        .weighing(90),
    ]);
}

/// With equal weights a counter needs no hashing, since the values take turns. Weights that are wrong in themselves
/// are left to the refusal that says so.
fn takes_turns<T>(pairs: Pairs<T>) -> bool {
    let Ok(pairs) = pairs else { return true };
    pairs.windows(2).all(|two| two[0].1 == two[1].1) || !pairs.iter().all(|&(_, weight)| is_weight(weight))
}

fn pairs<T: FromStr>(spec: &str, separators: &'static [char], tidy: fn(&str) -> &str) -> Pairs<T> {
    let pair = |piece: &str| {
        let (value, weight) =
            piece.split_once(':').ok_or_else(|| format!("expected `value:weight`, found `{piece}`"))?;
        let value =
            tidy(value).parse().map_err(|_| format!("expected a whole number before the colon of `{piece}`"))?;
        let weight =
            tidy(weight).parse().map_err(|_| format!("expected a number right after the colon of `{piece}`"))?;
        Ok((value, weight))
    };
    pieces(spec, separators).map(pair).collect()
}

fn all_above_zero<T>(pairs: Vec<(T, f64)>) -> Pairs<T> {
    match pairs.iter().find(|(_, weight)| !(*weight > 0.0 && weight.is_finite())) {
        Some((_, weight)) => Err(format!("expected each weight to be finite and above 0, found {weight:?}").into()),
        None => Ok(pairs),
    }
}

fn indexed_weights(facts: Facts) -> Pairs<u64> {
    Ok((0..facts.constants.len()).map(|index| (index as u64, facts.f64(index))).collect())
}

fn number_pairs(facts: Facts) -> Pairs<u64> {
    pairs(facts.str(0), SEPARATORS, |half| half)
}

fn picked_pairs(facts: Facts) -> Pairs<u64> {
    all_above_zero(pairs(facts.str(0), SEPARATORS, str::trim)?)
}

fn string_pairs(facts: Facts) -> Pairs<String> {
    pairs(facts.str(0), SEPARATORS, str::trim_end)
}

/// A position with nothing between its commas is counted, and never comes.
fn histogram(facts: Facts) -> Pairs<u64> {
    let spec = facts.str(0);
    if spec.contains(':') {
        return pairs(spec, SEPARATORS_AND_SPACE, |half| half);
    }
    let (mut pairs, mut position) = (Vec::new(), 0);
    for cell in spec.split(SEPARATORS) {
        position += u64::from(cell.trim().is_empty());
        for word in pieces(cell, &[' ']) {
            pairs.push((position, word.parse().map_err(|_| format!("expected a weight, found `{word}`"))?));
            position += 1;
        }
    }
    Ok(pairs)
}

fn labelled(pairs: Vec<(u64, f64)>) -> Result<Body, Refusal> {
    let table = AliasTable::new(pairs)?;
    let inline = table.clone();
    Ok(Body::new(move |hash: u64| table.draw(hash)).expand(move |e| e.give(inline.draw_inline(e.int(0)))))
}

fn weighted_strings(call: &Call) -> Result<Body, Refusal> {
    let pairs = string_pairs(call.facts())?;
    let table = AliasTable::new((0..).zip(pairs.iter().map(|&(_, weight)| weight)))?;
    let strings: Strings = pairs.into_iter().map(|(value, _)| value).collect();
    let inline = table.clone();
    Ok(listed(strings, move |hash| table.draw(hash), move |hash| inline.draw_inline(hash)))
}

fn one_of_weighted(call: &Call) -> Result<Body, Refusal> {
    let pairs = all_above_zero(string_pairs(call.facts())?)?;
    let (_, leading) = pairs.split_last().ok_or("expected at least one `value:weight`")?;
    let sum: f64 = pairs.iter().map(|&(_, weight)| weight).sum();
    if sum.is_infinite() {
        return Err("expected weights whose sum is finite".into());
    }
    let mut running = 0.0;
    let mut ends = Vec::from_iter(leading.iter().map(|&(_, weight)| {
        running += weight / sum;
        running.min(1.0)
    }));
    // A draw that equals several ends goes to the last of them, so the others must lie just below it.
    for index in 0..ends.len() {
        if ends[index] == ends.get(index + 1).copied().unwrap_or(1.0) {
            ends[index] = ends[index].next_down();
        }
    }
    let (ends, strings): (LookupTable<f64>, Strings) =
        (ends.into(), pairs.into_iter().map(|(value, _)| value).collect());
    let inline = ends.clone();
    Ok(listed(
        strings,
        move |n| count_below(&ends, unit(mix(n))) as u64,
        move |n| count_below_inline(&inline, unit_inline(mix_inline(n)), n.constant(0)),
    ))
}

/// The table of the spec that a kernel last saw.
#[derive(Default)]
struct LastSpec {
    spec: String,
    /// Where each value lies in `spec`.
    values: Vec<Range<usize>>,
    columns: Columns,
}

impl LastSpec {
    fn draw(&mut self, hash: u64, spec: &str) -> Result<&str, &'static str> {
        if self.spec != spec || self.values.is_empty() {
            self.spec.clear();
            self.read(spec).inspect_err(|_| self.values.clear())?;
            self.spec.push_str(spec);
        }
        Ok(&self.spec[self.values[self.columns.draw(hash)].clone()])
    }

    fn read(&mut self, spec: &str) -> Result<(), &'static str> {
        const MALFORMED: &str = "expected each piece of the spec to be `value:weight`";
        self.values.clear();
        self.columns.weights.clear();
        for piece in pieces(spec, SEPARATORS) {
            let (value, weight) = piece.split_once(':').ok_or(MALFORMED)?;
            let start = value.as_ptr().addr() - spec.as_ptr().addr();
            self.values.push(start..start + value.trim_end().len());
            self.columns.weights.push(weight.parse().map_err(|_| MALFORMED)?);
        }
        if self.values.is_empty() { Err("the spec has no `value:weight`") } else { self.columns.build() }
    }
}
