//! Nodes that draw values: permutations, coins, weighted choices, distributions and noise.

mod alias_table;
mod coins;
mod distributions;
mod latencies;
mod laws;
mod noise;
mod permutations;
mod weighted;
mod zipf;

use crate::codegen::micro::Float;
use crate::diagnostic::Cost;
use crate::nodes::{Body, Call, Expansion, Node};

pub(super) fn add(nodes: &mut Vec<Node>) {
    for add in [coins::add, distributions::add, latencies::add, laws::add, noise::add, permutations::add, weighted::add]
    {
        add(nodes);
    }
}

/// The trimmed pieces of a spec that are not empty.
fn pieces<'a>(spec: &'a str, separators: &'static [char]) -> impl Iterator<Item = &'a str> {
    spec.split(separators).map(str::trim).filter(|piece| !piece.is_empty())
}

/// The body of a quantile function, which fails unless its wire is from 0 to 1.
fn unit_checked(
    call: &Call,
    quantile: impl Fn(f64) -> f64 + Send + Sync + 'static,
    inline: impl for<'b> Fn(&Expansion<'b>) -> Float<'b> + Send + Sync + 'static,
) -> Body {
    const NO_UNIT: &str = "the input is not from 0 to 1 (use `unit_interval` or `clamp_f64`)";
    // Each has a table of about a thousand points, and a tail that needs logarithms and powers.
    call.owe(Cost::new(50_000.0, 25_000.0));
    call.weigh(70.0);
    call.work(800.0);
    let body = Body::new(move |p: f64| if (0.0..=1.0).contains(&p) { Ok(quantile(p)) } else { Err(NO_UNIT) });
    let body = body.expand(move |e| {
        e.fail_if((e.float(0).ge(0.0) & e.float(0).le(1.0)).eq(0));
        e.give(inline(e));
    });
    body.unfailing_if(call.carries[0].is_within(0.0, 1.0))
}

/// A hash as a float strictly between 0 and 1.
#[inline]
fn open_unit(hash: u64) -> f64 {
    ((hash >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}
