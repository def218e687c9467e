//! Lists written as text, such as `[1,2,3]`. Nesting and quotes mean nothing here.

use crate::nodes::library::primitives::{TextLimit, unit, xx_chain};
use crate::nodes::{Body, Node};
use crate::value::{ValueRef, float};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::function(
            "array_len(input: str) -> u64",
            "How many items `[a,b]` has; 0 for other text.",
            |text: &str| inside(text).filter(|items| !items.is_empty()).map_or(0, count),
        ),
        Node::with_body(
            "array_at(array: str, index: u64) -> str",
            "Item `index % count` of `[a,b]`, trimmed; `\"\"` for other text.",
            Body::writer(|out: &mut String, text: &str, index: u64| {
                let item = inside(text).and_then(|items| items.split(',').nth((index % count(items)) as usize));
                out.push_str(item.unwrap_or("").trim());
            }),
        ),
        Node::new(
            "normalize_vector(vector: str) -> str",
            "The numbers of `[3,4]` scaled to length 1. Other text, and a zero vector, stay as they are.",
            |call| {
                let limit = TextLimit::of(call);
                Ok(Body::with_scratch(move |numbers: &mut Vec<f64>, arguments, results| {
                    let text = arguments.get(0).as_str().unwrap_or("");
                    numbers.clear();
                    numbers.extend(
                        inside(text).unwrap_or("").split(',').filter_map(|item| item.trim().parse::<f64>().ok()),
                    );
                    let length = numbers.iter().map(|x| x * x).sum::<f64>().sqrt();
                    if length < 1e-15 {
                        results.set(0, ValueRef::Str(text));
                        return Ok(());
                    }
                    results.fill(0, |out| write_list(numbers.iter().map(|x| x / length), limit, out))
                }))
            },
        ),
        Node::new(
            "random_vector(seed: u64 @counter, dim: u64, #min: f64 = 0, #max: f64 = 1) -> str",
            "`dim` floats from `min` to `max`, as `[a,b]`. The seed decides them.",
            |call| {
                let (min, span, limit) = (call.f64(0), call.f64(1) - call.f64(0), TextLimit::of(call));
                Ok(Body::writer(move |out: &mut String, seed: u64, dim: u64| {
                    write_list(xx_chain(seed).take(limit.size(dim)?).map(|hash| min + span * unit(hash)), limit, out)
                }))
            },
        ),
    ]);
}

fn inside(text: &str) -> Option<&str> {
    text.trim().strip_prefix('[')?.strip_suffix(']')
}

fn count(items: &str) -> u64 {
    items.bytes().filter(|&byte| byte == b',').count() as u64 + 1
}

fn write_list(numbers: impl Iterator<Item = f64>, limit: TextLimit, out: &mut String) -> Result<(), &'static str> {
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
