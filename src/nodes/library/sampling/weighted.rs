//! Choice by weight.

use std::ops::Range;
use std::str::FromStr;

use super::alias_table::{AliasTable, Columns};
use super::pieces;
use crate::micro::{Rope, Strings, Table};
use crate::nodes::library::primitives::{
    always_failing, count_below, count_below_inline, mix, mix_inline, unit, unit_inline,
};
use crate::nodes::{Body, Call, Node};

const SEPARATORS: &[char] = &[';', ','];
const SEPARATORS_AND_SPACE: &[char] = &[' ', ';', ','];

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "alias_sample(input: u64 @hash, #weights: f64...) -> u64",
            "The index of one of the weights, each as often as its share.",
            |call| labelled(call, (0..).zip(call.f64_constants()).collect()),
        ),
        Node::new(
            "weighted_u64(input: u64 @hash, #spec: str) -> u64",
            "One of the numbers of `\"10:3;20:1\"`, each as often as the weight after its colon.",
            |call| labelled(call, pairs(call.str(0), SEPARATORS, |half| half)?),
        ),
        Node::new(
            "weighted_pick(input: u64 @hash, #spec: str) -> u64",
            "As `weighted_u64`, but spaces may stand around a colon, and each weight must be finite and above 0.",
            |call| {
                let pairs = pairs(call.str(0), SEPARATORS, str::trim)?;
                check_weights(&pairs, "finite and above 0", |weight| weight > 0.0 && weight.is_finite())?;
                labelled(call, pairs)
            },
        ),
        Node::new(
            "histribution(input: u64 @hash, #spec: str) -> u64",
            "A position in `\"5 3 2\"`, or a label of `\"10:5 20:3\"`, each as often as its weight.",
            histribution,
        ),
        Node::new(
            "weighted_strings(input: u64 @hash, #spec: str) -> str",
            "One of the strings of `\"a:3;b:1\"`, each as often as the weight after its colon.",
            weighted_strings,
        ),
        Node::with_body(
            "dynamic_weighted_select(selector: u64 @hash, weights_spec: str) -> str",
            "As `weighted_strings`, with the spec on a wire. An empty spec gives `\"\"`, and a malformed one fails.",
            Body::with_scratch(|last: &mut LastSpec, arguments, results| {
                let (hash, spec) = (arguments.get(0).as_u64(), arguments.get(1).as_str());
                last.draw(hash.unwrap_or(0), spec.unwrap_or(""))
                    .map(|value| results.fill(0, |out: &mut String| out.push_str(value)))
            }),
        ),
        Node::new(
            "one_of_weighted(input: u64 @counter, #spec: str) -> str",
            "One of the strings of `\"a:3;b:1\"`, by weight. It hashes its input, which `weighted_strings` does not.",
            one_of_weighted,
        ),
    ]);
}

fn pairs<T: FromStr>(spec: &str, separators: &'static [char], tidy: fn(&str) -> &str) -> Result<Vec<(T, f64)>, String> {
    let pair = |(_, piece): (usize, &str)| {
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

fn check_weights<T>(pairs: &[(T, f64)], expected: &str, allowed: fn(f64) -> bool) -> Result<(), String> {
    match pairs.iter().find(|(_, weight)| !allowed(*weight)) {
        Some((_, weight)) => Err(format!("expected each weight to be {expected}, found {weight:?}")),
        None => Ok(()),
    }
}

/// An alias table takes any weights whose sum is above 0, but only shares of it mean anything.
fn warn_of_weights<T>(call: &Call, pairs: &[(T, f64)]) {
    if let Err(why) = check_weights(pairs, "finite and at least 0", |weight| weight >= 0.0 && weight.is_finite()) {
        call.warn(format!("{why}, which skews the others; write 0 for a value that never comes"));
    }
}

fn labelled(call: &Call, pairs: Vec<(u64, f64)>) -> Result<Body, String> {
    warn_of_weights(call, &pairs);
    let table = AliasTable::new(pairs)?;
    let inline = table.clone();
    Ok(Body::new(move |hash: u64| table.draw(hash)).expand(move |e| e.give(inline.draw_inline(e.int(0)))))
}

fn histribution(call: &Call) -> Result<Body, String> {
    let spec = call.str(0);
    if spec.contains(':') {
        return labelled(call, pairs(spec, SEPARATORS_AND_SPACE, |half| half)?);
    }
    let weight = |(position, piece): (usize, &str)| {
        piece.parse().map(|weight| (position as u64, weight)).map_err(|_| format!("expected a weight, found `{piece}`"))
    };
    let pairs: Vec<_> = pieces(spec, SEPARATORS_AND_SPACE).map(weight).collect::<Result<_, _>>()?;
    if let Some(&(last, _)) = pairs.last().filter(|&&(last, _)| last >= pairs.len() as u64) {
        call.warn(format!("each separator counts, so the last position is {last}; put just one between the weights"));
    }
    labelled(call, pairs)
}

fn weighted_strings(call: &Call) -> Result<Body, String> {
    let pairs = pairs::<String>(call.str(0), SEPARATORS, |half| half)?;
    warn_of_weights(call, &pairs);
    let table = AliasTable::new((0..).zip(pairs.iter().map(|&(_, weight)| weight)))?;
    let strings: Strings = pairs.into_iter().map(|(value, _)| value).collect();
    let inline = (table.clone(), strings.clone());
    Ok(Body::writer(move |out: &mut String, hash: u64| out.push_str(&strings[table.draw(hash) as usize]))
        .expand(move |e| e.give(Rope::entry(&inline.1, inline.0.draw_inline(e.int(0))))))
}

fn one_of_weighted(call: &Call) -> Result<Body, String> {
    let pairs = pairs::<String>(call.str(0), SEPARATORS, |half| half)?;
    check_weights(&pairs, "above 0", |weight| weight > 0.0)?;
    let (_, leading) = pairs.split_last().ok_or("expected at least one `value:weight`")?;
    let sum: f64 = pairs.iter().map(|&(_, weight)| weight).sum();
    let mut running = 0.0;
    let mut ends = Vec::from_iter(leading.iter().map(|&(_, weight)| {
        running += weight / sum;
        running.min(1.0)
    }));
    if running.is_nan() {
        return Ok(always_failing("a weight before the last is infinite"));
    }
    // A draw that equals several ends goes to the last of them, so the others must lie just below it.
    for index in 0..ends.len() {
        if ends[index] == ends.get(index + 1).copied().unwrap_or(1.0) {
            ends[index] = ends[index].next_down();
        }
    }
    let (ends, strings): (Table<f64>, Strings) = (ends.into(), pairs.into_iter().map(|(value, _)| value).collect());
    let inline = (ends.clone(), strings.clone());
    let body = Body::writer(move |out: &mut String, n: u64| out.push_str(&strings[count_below(&ends, unit(mix(n)))]));
    Ok(body.expand(move |e| {
        e.give(Rope::entry(&inline.1, count_below_inline(&inline.0, unit_inline(mix_inline(e.int(0))), e.word(0))));
    }))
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
        if self.spec != spec {
            self.spec.clear();
            self.read(spec).inspect_err(|_| self.values.clear())?;
            self.spec.push_str(spec);
        }
        Ok(if self.values.is_empty() { "" } else { &self.spec[self.values[self.columns.draw(hash)].clone()] })
    }

    fn read(&mut self, spec: &str) -> Result<(), &'static str> {
        const MALFORMED: &str = "expected each piece of the spec to be `value:weight`";
        self.values.clear();
        self.columns.weights.clear();
        for (_, piece) in pieces(spec, SEPARATORS) {
            let (value, weight) = piece.split_once(':').ok_or(MALFORMED)?;
            let start = value.as_ptr().addr() - spec.as_ptr().addr();
            self.values.push(start..start + value.len());
            self.columns.weights.push(weight.parse().map_err(|_| MALFORMED)?);
        }
        if self.values.is_empty() { Ok(()) } else { self.columns.build() }
    }
}
