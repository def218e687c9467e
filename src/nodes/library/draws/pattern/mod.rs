//! `draw.pattern`: text that matches a regular expression.

mod inline;
mod parser;
mod plan;

use std::sync::Arc;

use crate::diagnostic::Cost;
use crate::nodes::library::primitives::TextLimit;
use crate::nodes::{Bill, Body, Call, Node, Refusal};
use plan::Plan;

pub(super) fn add(nodes: &mut Vec<Node>) {
    const DOC: &str = "Text that matches a regular expression such as `[A-Z]{3}-[0-9]{4}`, which never interpolates.";
    nodes.push(Node::checked("draw.pattern(word: u64, #pattern: str) -> str", DOC, pattern).verbatim());
}

fn pattern(call: &Call) -> Result<Body, Refusal> {
    // A class of a few bytes is negated by going through ASCII, and so is each place's for its extent.
    call.spend(Cost::new(600.0, 100.0) * call.str(0).len() as f64)?;
    let plan = Arc::new(Plan::new(&parser::parse(call.str(0))?)?);
    let places = plan.places as f64;
    call.spend(Cost::new(600.0, 200.0) * places)?;
    let extent = plan::extent_of(&plan.parts);
    let longest = TextLimit::of(call).size(extent.longest.map_or(u64::MAX, |longest| longest as u64))?;
    call.cost(move |_| Bill::new(30.0 * places, longest as f64));
    let held = plan.clone();
    let body = Body::writer(move |out: &mut String, word: u64| held.write(word, out)).of_extent(extent);
    let Some(weight) = inline::weight_of(&plan) else { return Ok(body) };
    call.weigh(weight);
    Ok(body.expand(move |e| e.give(inline::rope(e.int(0), &plan.parts))))
}
