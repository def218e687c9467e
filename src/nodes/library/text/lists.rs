//! Lists written as text, such as `[1,2,3]`.

use crate::nodes::library::primitives::{TextLimit, unit, xx_chain};
use crate::nodes::{Bill, Body, Node};
use crate::value::{ValueRef, float};

type Outcome<T = ()> = Result<T, &'static str>;

const NO_LIST: &str = "expected a list in square brackets, such as `[1,2]`";

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::function(
            "array_len(input: str) -> u64",
            "How many items `[a,b]` has. Quotes and brackets protect commas. Fails on other text.",
            |text: &str| each_item(text, |_, _| Ok(())),
        )
        .linear(15.0, 0.0)
        .taking_lists(),
        Node::with_body(
            "array_at(array: str, index: u64) -> str",
            "Item `index % count` of `[a,b]`, as it is written. Fails on an empty list, and on other text.",
            Body::writer(item_at),
        )
        .linear(30.0, 1.0)
        .taking_lists(),
        Node::new(
            "normalize_vector(vector: str) -> str",
            "The numbers of `[3,4]` scaled to length 1; a zero vector stays. Fails on other text.",
            |call| {
                let limit = TextLimit::of(call);
                Ok(Body::with_scratch(move |numbers: &mut Vec<f64>, arguments, results| {
                    let text = arguments.get(0).as_str().unwrap_or("");
                    numbers.clear();
                    each_item(text, |_, item| {
                        numbers.push(item.parse().map_err(|_| "expected each item to be a number")?);
                        Ok(())
                    })?;
                    let length = numbers.iter().map(|x| x * x).sum::<f64>().sqrt();
                    if length < 1e-15 {
                        results.set(0, ValueRef::Str(text));
                        return Ok(());
                    }
                    results.fill(0, |out| write_list(numbers.iter().map(|x| x / length), limit, out))
                }))
            },
        )
        .costing(|sizes| of_floats(sizes.of(0) / 2.0).with_scratch(8.0 * sizes.of(0)))
        .taking_lists(),
        Node::new(
            "random_vector(seed: u64 @counter, dim: u64, #min: f64 = 0, #max: f64 = 1) -> str",
            "`dim` floats from `min` to `max`, as `[a,b]`. The seed decides them.",
            |call| {
                let (min, span, limit) = (call.f64(0), call.f64(1) - call.f64(0), TextLimit::of(call));
                // Each float takes at least two bytes, and the list stops at the limit.
                let most = limit.most() as f64;
                call.cost(move |sizes| {
                    let bill = of_floats(sizes.of(1).min(most / 2.0 + 1.0));
                    Bill { size: bill.size.min(most + LONGEST_FLOAT), ..bill }
                });
                Ok(Body::writer(move |out: &mut String, seed: u64, dim: u64| {
                    write_list(xx_chain(seed).take(limit.size(dim)?).map(|hash| min + span * unit(hash)), limit, out)
                }))
            },
        ),
    ]);
}

/// With no exponent.
const LONGEST_FLOAT: f64 = 330.0;

fn of_floats(count: f64) -> Bill {
    Bill::new(700.0 * count, 2.0 + LONGEST_FLOAT * count)
}

fn item_at(out: &mut String, text: &str, index: u64) -> Outcome {
    let wanted = index.checked_rem(each_item(text, |_, _| Ok(()))?).ok_or("the list is empty")?;
    let write = |place, item: &str| {
        out.push_str(if place == wanted { item } else { "" });
        Ok(())
    };
    each_item(text, write).map(drop)
}

/// Visits each trimmed item with its place, and gives how many there are.
fn each_item(text: &str, mut visit: impl FnMut(u64, &str) -> Outcome) -> Outcome<u64> {
    let mut rest = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).ok_or(NO_LIST)?.trim();
    if rest.is_empty() {
        return Ok(0);
    }
    let mut count = 0;
    loop {
        let (item, after) = rest.split_at(item_length(rest)?);
        visit(count, item.trim_end())?;
        count += 1;
        let Some(after) = after.strip_prefix(',') else { return Ok(count) };
        rest = after.trim_start();
    }
}

/// The bytes up to the first comma outside quotes and brackets. A quote in the middle of a word is plain text.
fn item_length(text: &str) -> Outcome<usize> {
    const UNBALANCED: &str = "a quote or a bracket in the list is not closed";
    let (mut depth, mut is_quoted, mut is_escaped) = (0usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if is_quoted => is_escaped = true,
            b'"' if is_quoted || at == 0 || depth > 0 => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.checked_sub(1).ok_or(UNBALANCED)?,
            b',' if depth == 0 => return Ok(at),
            _ => {}
        }
    }
    if depth == 0 && !is_quoted { Ok(text.len()) } else { Err(UNBALANCED) }
}

fn write_list(numbers: impl Iterator<Item = f64>, limit: TextLimit, out: &mut String) -> Outcome {
    out.push('[');
    for (index, number) in numbers.enumerate() {
        if index > 0 {
            out.push(',');
        }
        float::write_plain(number, out);
        limit.check(out.len())?;
    }
    out.push(']');
    Ok(())
}
