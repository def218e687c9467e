//! Constants, choices among wires, defaults and assertions.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::adapters::{convert, wire_or_kind};
use super::primitives::{Divisor, TextLimit, always_failing, constant_text, constant_word, cycled_strings};
use crate::micro::Table;
use crate::nodes::{Body, Call, Expansion, Node, Word};
use crate::value::{PortType, ValueRef};

/// Whether an expansion can hold a value of this type, and so pass it on.
pub(in crate::nodes) fn is_inline(port: PortType) -> bool {
    port <= PortType::Str || port.is_register()
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    const SELECT: &str = "`a` unless `cond` is 0, then `b`. Both are evaluated.";
    let select = |e: &Expansion| e.give(e.select(e.int(0), e.wire(1), e.wire(2)));
    let select_word = Body::new(|cond: u64, a: Word, b: Word| select_unpredictable(cond != 0, a, b)).expand(select);
    nodes.extend([
        Node::with_body("select_u64(cond: u64, a: u64, b: u64) -> u64", SELECT, select_word.clone()),
        Node::with_body("select_f64(cond: u64, a: f64, b: f64) -> f64", SELECT, select_word.clone()),
        Node::with_body(
            "select(cond: u64, if_true: u64, if_false: u64) -> u64",
            "`if_true` unless `cond` is 0, then `if_false`. Both are evaluated.",
            select_word,
        ),
        Node::with_body(
            "select_str(cond: u64, a: str, b: str) -> str",
            SELECT,
            Body::writer(|out: &mut String, cond: u64, a: &str, b: &str| out.push_str(if cond != 0 { a } else { b }))
                .expand(select),
        ),
        Node::new(
            "pick(selectors: bool..., values: any...) -> same",
            "The value whose selector is true. Fails unless exactly one is, and the values are of one type.",
            |call| Ok(pick(call.wires())),
        ),
        Node::with_body(
            "set_or_get(current: u64, fallback: u64) -> u64",
            "`current` unless it is 0, then `fallback`.",
            Body::new(|current: u64, fallback: u64| if current == 0 { fallback } else { current })
                .expand(|e| e.give(e.int(0).select(e.int(0), e.int(1)))),
        ),
        Node::with_body(
            "this_or(primary: u64, default: u64) -> u64",
            "`primary` unless it is `None`, then `default`.",
            first_present().expand(first_present_inline),
        ),
        Node::new(
            "default_or(value: any, fallback: any) -> same",
            "`value` unless it is `None`, then `fallback`, converted to the type of `value`.",
            default_or,
        ),
        Node::new("identity(input: any) -> same", "The input.", |call| Ok(identity(call.wires()[0]))),
        Node::with_body(
            "limit(input: u64, #max_items: u64) -> u64",
            "The input. `max_items` has no effect on it.",
            identity(PortType::U64),
        ),
    ]);
    add_assertions(nodes);
    add_constants(nodes);
}

pub(super) fn identity(port: PortType) -> Body {
    let body = match port.is_word() {
        true => Body::new(|word: Word| word),
        false => Body::variadic(|arguments, results| results.set(0, arguments.get(0))),
    };
    if is_inline(port) { body.expand(|e| e.give(e.wire(0))) } else { body }
}

fn first_present() -> Body {
    Body::variadic(|arguments, results| results.set(0, arguments.get(arguments.get(0).is_none().into()))).taking_none()
}

fn first_present_inline(e: &Expansion) {
    e.give(e.select(e.is_none(0), e.wire(1), e.wire(0)));
    e.none_if(e.is_none(0) & e.is_none(1));
}

fn default_or(call: &Call) -> Result<Body, String> {
    let (port, fallback_port, limit) = (call.wires()[0], call.wires()[1], TextLimit::of(call));
    Ok(match port {
        _ if port == fallback_port && is_inline(port) => first_present().expand(first_present_inline),
        _ if port == fallback_port || port == PortType::Dyn => first_present(),
        _ => Body::variadic(move |arguments, results| match (arguments.get(0), arguments.get(1)) {
            (ValueRef::None, ValueRef::None) => Ok(()),
            (ValueRef::None, fallback) => {
                convert(fallback, wire_or_kind(fallback_port, fallback), port, limit, results)
            }
            (value, _) => convert(value, port, port, limit, results),
        })
        .taking_none(),
    })
}

fn pick(wires: &[PortType]) -> Body {
    let count = wires.len() / 2;
    let body = Body::variadic(move |arguments, results| {
        let mut chosen = (0..count).filter(|&index| arguments.get(index) == ValueRef::Bool(true));
        let index = chosen.next().ok_or("no selector is true")?;
        if chosen.next().is_some() {
            return Err("more than one selector is true");
        }
        let value = arguments.get(count + index);
        if arguments.iter().skip(count).any(|other| other.kind() != value.kind()) {
            return Err("the values are not all of one type");
        }
        results.set(0, value);
        Ok(())
    });
    // A choice among strings nests as deep as it is long.
    if count > 16 || !wires[count..].iter().all(|&port| port == wires[count] && is_inline(port)) {
        return body;
    }
    body.expand(move |e| {
        e.fail_if((0..count).fold(e.word(0), |trues, index| trues + e.int(index)).ne(1));
        e.give((1..count).fold(e.wire(count), |other, index| e.select(e.int(index), e.wire(count + index), other)));
    })
}

fn add_assertions(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new("required(input: u64, #name: str = \"value\") -> u64", "The input. Fails on `None`.", |call| {
            let cause = Arc::<str>::from(format!("`{}` is required, and has no value", call.str(0)));
            Ok(Body::new(move |n: Option<u64>| n.ok_or_else(|| cause.clone())).expand(|e| {
                e.fail_if(e.is_none(0));
                e.give(e.int(0));
            }))
        }),
        Node::new("is_positive(input: u64, #name: str = \"value\") -> u64", "The input. Fails on 0.", |call| {
            Ok(within(1, u64::MAX, format!("`{}` must be above 0", call.str(0))))
        }),
        Node::new(
            "in_range(input: u64, #lo: u64 = 0, #hi: u64 = 18446744073709551615) -> u64",
            "The input. Fails unless it is from `lo` to `hi`.",
            |call| match (call.u64(0), call.u64(1)) {
                (low, high) if low > high => Err(format!("expected `lo` to be at most `hi`, found {low} and {high}")),
                (low, high) => Ok(within(low, high, format!("the value is not from {low} to {high}"))),
            },
        ),
        Node::new("is_one_of(input: u64, #allowed: u64...) -> u64", "The input. Fails unless it is listed.", |call| {
            let allowed: Arc<[u64]> = call.u64_constants().collect();
            if allowed.is_empty() {
                return Err("expected at least one allowed value".into());
            }
            let (cause, inline) = (Arc::<str>::from(format!("the value is not one of {allowed:?}")), allowed.clone());
            Ok(Body::new(move |n: u64| if allowed.contains(&n) { Ok(n) } else { Err(cause.clone()) }).expand(
                move |e| {
                    e.fail_if(inline.iter().fold(e.word(0), |found, &value| found | e.int(0).eq(value)).eq(0));
                    e.give(e.int(0));
                },
            ))
        }),
    ]);
}

fn within(low: u64, high: u64, cause: String) -> Body {
    let cause = Arc::<str>::from(cause);
    Body::new(move |n: u64| if (low..=high).contains(&n) { Ok(n) } else { Err(cause.clone()) }).expand(move |e| {
        e.fail_if((e.int(0) - low).gt(high - low));
        e.give(e.int(0));
    })
}

pub(super) const NO_VALUES: &str = "there are no values to choose from";

fn add_constants(nodes: &mut Vec<Node>) {
    const CYCLED: &str = "The value at `input % count`. Fails if there are none.";
    nodes.extend([
        Node::new("const_u64(#value: u64) -> u64", "The value.", |call| Ok(constant_word(call.u64(0)))),
        Node::new("const_f64(#value: f64 = 0) -> f64", "The value.", |call| {
            let value = call.f64(0);
            Ok(Body::new(move || value).expand(move |e| e.give(e.word(value.to_bits()).bits_as_float())))
        }),
        Node::new("const_str(#value: str = \"\") -> str", "The value.", |call| Ok(constant_text(call.str(0)))),
        Node::new("const_bool(#value: u64 = 0) -> bool", "Whether the value is other than 0.", |call| {
            let value = call.u64(0) != 0;
            Ok(Body::new(move || value).expand(move |e| e.give(e.word(value.into()))))
        }),
        Node::new("fixed_values_u64(input: u64 @counter, #values: u64...) -> u64", CYCLED, |call| {
            let values: Table<u64> = call.u64_constants().collect();
            let Some(count) = Divisor::length_of(&values) else { return Ok(always_failing(NO_VALUES)) };
            let inline = values.clone();
            Ok(Body::new(move |n: u64| values[count.index(n)])
                .expand(move |e| e.give(inline.at(e.int(0) % count.get()))))
        }),
        Node::new("fixed_values_f64(input: u64 @counter, #values: f64...) -> f64", CYCLED, |call| {
            let values: Table<f64> = call.f64_constants().collect();
            let Some(count) = Divisor::length_of(&values) else { return Ok(always_failing(NO_VALUES)) };
            let inline = values.clone();
            Ok(Body::new(move |n: u64| values[count.index(n)])
                .expand(move |e| e.give(inline.at(e.int(0) % count.get()))))
        }),
        Node::new("fixed_values_str(input: u64 @counter, #values: str...) -> str", CYCLED, |call| {
            Ok(cycled_strings(call.str_constants().collect()).unwrap_or_else(|| always_failing(NO_VALUES)))
        }),
    ]);
}
