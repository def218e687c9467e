//! Hashes of one word.

use std::fmt::Write;

use crate::micro::{Int, Rope};
use crate::nodes::{Body, Node};
use crate::value::ValueRef;

fn mix_inline(n: Int) -> Int {
    let z = n + 0x9E37_79B9_7F4A_7C15;
    let z = (z ^ (z >> 30)) * 0xBF58_476D_1CE4_E5B9;
    let z = (z ^ (z >> 27)) * 0x94D0_49BB_1331_11EB;
    z ^ (z >> 31)
}

fn mix(n: u64) -> u64 {
    let z = n.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::with_body(
            "hash(input: u64 @counter) -> u64",
            "SplitMix64 of the input.",
            Body::new(mix).expand(|e| e.give(mix_inline(e.int(0)))),
        ),
        Node::with_body(
            "div_wire(input: u64, divisor: u64) -> u64",
            "The quotient. Fails if the divisor is 0.",
            Body::new(|a: u64, b: u64| a.checked_div(b).ok_or("division by zero")).expand(|e| {
                e.fail_if(e.int(1).eq(0));
                e.give(e.int(0) / e.int(1));
            }),
        ),
        Node::new("zero_pad_u64(input: u64, #width: u64 = 10) -> str", "Decimal, padded with zeros.", |call| {
            let width = u16::try_from(call.u64(0)).map_err(|_| "the width is above 65535")?;
            Ok(Body::writer(move |text: &mut String, n: u64| _ = write!(text, "{n:0w$}", w = width.into()))
                .expand(move |e| e.give(Rope::decimal(e.int(0), width))))
        }),
        Node::function("str_eq(a: str, b: str) -> u64", "1 if equal.", |a: &str, b: &str| u64::from(a == b)),
        Node::with_body(
            "identity(input: any) -> same",
            "The input.",
            Body::variadic(|arguments, results| results.set(0, arguments.get(0))).taking_none(),
        ),
        Node::function("is_none(a: any) -> bool", "Example.", |a: Option<ValueRef>| a.is_none()),
    ]);
}
