//! The clamps of the standard modules, which refuse constants that would clamp most samples.

use crate::nodes::Node;
use crate::nodes::library::floats::{clamped, clamped_carries};

const SHORTEST: f64 = 0.1;
const LONGEST: f64 = 999_999.0;

pub(super) fn add(nodes: &mut Vec<Node>) {
    let latency = |constant: &str, doc: &str, fix| {
        Node::new(&format!("clamp_{constant}) -> f64"), doc, |_| Ok(clamped(SHORTEST, LONGEST)))
            .with_fix(fix)
            .giving(|facts| clamped_carries(facts.wires[0], SHORTEST, LONGEST))
    };
    let clamps = [
        latency(
            &format!("latency(input: f64, #mean: f64 in {SHORTEST}..={LONGEST}"),
            "The nearest latency from 0.1 to 999999, for a sample of that mean.",
            "a latency is held to that range; use `sample_normal`",
        ),
        latency(
            &format!("latency_at_rate(input: f64, #rate: f64 in {}..={}", 1.0 / LONGEST, 1.0 / SHORTEST),
            "The same for a sample whose mean is `1 / rate`.",
            "a latency is held to 0.1 to 999999, and its mean is `1 / rate`; use `sample_exponential`",
        ),
        Node::checked(
            "clamp_count(input: f64, #min: f64 in 0.., #max: f64) -> f64",
            "As `clamp_f64`, for a sample that becomes a `u64`.",
            |call| call.in_order(0, 1, ["min", "max"]).map(|()| clamped(call.f64(0), call.f64(1))),
        )
        .with_fix("the result is a `u64`; for negative samples write `round(sample_normal(…)) as i64`")
        .giving(|facts| clamped_carries(facts.wires[0], facts.f64(0), facts.f64(1))),
    ];
    nodes.extend(clamps.map(Node::ours));
}
