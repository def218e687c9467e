//! `replace`. Every build has it, since a `csv` tile doubles its quotes with it.

use crate::nodes::library::primitives::TextLimit;
use crate::nodes::{Bill, Body, Call, Node};

pub(super) fn add(nodes: &mut Vec<Node>) {
    let node =
        Node::new("replace(text: str, from: str, to: str) -> str", "The text with `to` for each `from`.", |call| {
            let limit = TextLimit::of(call);
            declare_cost(call);
            Ok(Body::writer(move |out: &mut String, text: &str, from: &str, to: &str| {
                replace(text, from, to, limit, out)
            }))
        });
    nodes.push(node.ours());
}

fn declare_cost(call: &Call) {
    /// Each search first studies what it looks for.
    fn bill([text, from, to]: [f64; 3], matches: f64) -> Bill {
        Bill::new(20.0 * (text + from) + matches * (60.0 + to), text + matches * to)
    }
    call.cost(|sizes| {
        let sizes = [0, 1, 2].map(|wire| sizes.of(wire));
        bill(sizes, sizes[0]).sure_of(bill(sizes, 0.0).work)
    });
    call.cost_closely(|wires, _| {
        let [text, from, to] = [0, 1, 2].map(|wire| wires.get(wire).as_str().unwrap_or(""));
        let matches = if from.is_empty() { 0 } else { text.matches(from).count() };
        bill([text, from, to].map(|text| text.len() as f64), matches as f64)
    });
}

fn replace(text: &str, from: &str, to: &str, limit: TextLimit, out: &mut String) -> Result<(), &'static str> {
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(from).filter(|_| !from.is_empty()) {
        limit.check(out.len() + before.len() + to.len())?;
        out.extend([before, to]);
        rest = after;
    }
    out.push_str(rest);
    limit.check(out.len())
}
