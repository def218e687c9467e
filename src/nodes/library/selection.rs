//! Constants, choices among wires, defaults and assertions.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::adapters::{convert, wire_or_kind};
use super::bills;
use super::comparisons::are_equal;
use super::primitives::{Divisor, TextLimit, constant_word, cycled_strings};
use crate::codegen::micro::LookupTable;
use crate::nodes::control::is_inline;
use crate::nodes::members::is_among;
use crate::nodes::{Bill, Body, Call, Carries, Expansion, Facts, Node, Refusal, Shape, Word};
use crate::value::{PortType, ValueRef};

pub(super) fn add(nodes: &mut Vec<Node>) {
    let of_word = Body::new(|word: Option<Word>| word.is_none());
    let of_other = Body::new(|value: Option<ValueRef>| value.is_none());
    let [of_word, of_other] = [of_word, of_other].map(|body| body.expand(|e| e.give(e.is_none(0))));
    let is_none = move |call: &Call| Ok(if call.wires()[0].is_word() { of_word.clone() } else { of_other.clone() });
    nodes.push(Node::new("is_none(value: any) -> bool", "Whether the value is `None`.", is_none).ours().of_any_size());
    const SELECT: &str = "`a` unless `cond` is 0, then `b`. Both are evaluated.";
    let select = |e: &Expansion| e.give(e.select(e.int(0), e.wire(1), e.wire(2)));
    let select_word = Body::new(|cond: u64, a: Word, b: Word| select_unpredictable(cond != 0, a, b)).expand(select);
    let either = |facts: Facts| facts.wires[1].join(facts.wires[2]);
    let first_or_second = |facts: Facts| facts.wires[0].join(facts.wires[1]);
    nodes.extend([
        Node::with_body("select_u64(cond: u64 @bits, a: u64 @bits, b: u64 @bits) -> u64", SELECT, select_word.clone())
            .giving(either),
        Node::with_body("select_f64(cond: u64 @bits, a: f64, b: f64) -> f64", SELECT, select_word.clone())
            .giving(either),
        Node::with_body(
            "select(cond: u64 @bits, if_true: u64 @bits, if_false: u64 @bits) -> u64",
            "`if_true` unless `cond` is 0, then `if_false`. Both are evaluated.",
            select_word.clone(),
        )
        .giving(either),
        Node::with_body(
            "select_str(cond: u64 @bits, a: str, b: str) -> str",
            SELECT,
            Body::writer(|out: &mut String, cond: u64, a: &str, b: &str| out.push_str(if cond != 0 { a } else { b }))
                .expand(select)
                .measuring(|wires| wires[1].or(wires[2]))
                .shaped(Shape::Selected { of_words: select_word }),
        )
        .passing_on()
        .rendering(),
        Node::new(
            "pick(selectors: bool..., values: any...) -> same",
            "The value whose selector is true. Fails unless exactly one is, and the values are of one type.",
            |call| {
                call.weigh(15.0 * call.wires().len() as f32);
                Ok(pick(call.wires()))
            },
        )
        .passing_on(),
        Node::with_body(
            "set_or_get(current: u64, fallback: u64) -> u64",
            "`current` unless it is 0, then `fallback`.",
            Body::new(|current: u64, fallback: u64| if current == 0 { fallback } else { current })
                .expand(|e| e.give(e.int(0).select(e.int(0), e.int(1)))),
        )
        .giving(first_or_second),
        Node::with_body(
            "this_or(primary: u64, default: u64) -> u64",
            "`primary` unless it is `None`, then `default`.",
            first_present_word(),
        )
        .giving(first_or_second),
        Node::new(
            "default_or(value: any, fallback: any) -> same",
            "`value` unless it is `None`, then `fallback`, converted to the type of `value`.",
            default_or,
        )
        .costing(|sizes| {
            let fallback = bills::of_conversion(sizes, 1, sizes.port(0));
            Bill::new(fallback.work + sizes.bytes(0), fallback.size.max(sizes.bytes(0)))
        })
        .giving(first_or_second),
        Node::new("nullif(value: any, other: any) -> same", "`None` if the two are equal, else `value`.", nullif)
            .costing(|sizes| Bill::new(bills::of_comparison(sizes).work + sizes.bytes(0), sizes.bytes(0)))
            .ours()
            .giving(|facts| facts.wires[0]),
        Node::new("identity(input: any @bits) -> same", "The input.", |call| Ok(identity(call.wires()[0])))
            .passing_on()
            .rendering()
            .giving(|facts| facts.wires[0]),
        Node::checked(
            "limit(input: u64, #max_items: u64) -> u64",
            "Refused, since in Polydat it limits nothing.",
            |_| Err(Refusal::new("it limits nothing").fix("use `min`, `in_range` or `--cycles`")),
        ),
    ]);
    add_assertions(nodes);
    add_constants(nodes);
}

pub(super) fn identity(port: PortType) -> Body {
    first_wire(port, Body::new(|word: Word| word))
}

/// The same with a second wire, a `u64` that is needed and not read.
pub(super) fn passing_first(port: PortType) -> Body {
    first_wire(port, Body::new(|word: Word, _: u64| word))
}

fn first_wire(port: PortType, of_word: Body) -> Body {
    let body = match port.is_word() {
        true => of_word,
        false => Body::variadic(|arguments, results| results.set(0, arguments.get(0))).measuring(|wires| wires[0]),
    };
    if is_inline(port) { body.expand(|e| e.give(e.wire(0))) } else { body }
}

fn nullif(call: &Call) -> Result<Body, String> {
    let ports = [call.wires()[0], call.wires()[1]];
    let is_number = |port| port <= PortType::Bool;
    if ports[0] != ports[1] && !ports.contains(&PortType::Dyn) && !ports.into_iter().all(is_number) {
        return Err(format!("expected two values that can be compared, found {} and {}", ports[0], ports[1]));
    }
    let body = Body::variadic(move |wires, results| {
        if !are_equal(wires.get(0), wires.get(1), ports) {
            results.set(0, wires.get(0));
        }
    });
    let body = match ports {
        [PortType::U64, PortType::U64] | [PortType::I64, PortType::I64] => {
            Body::new(|a: Option<Word>, b: Option<Word>| a.filter(|a| b.is_none_or(|b| a.0 != b.0)))
        }
        [PortType::F64, PortType::F64] => Body::new(|a: Option<f64>, b: Option<f64>| a.filter(|&a| Some(a) != b)),
        _ => return Ok(body.taking_none().giving_none()),
    };
    Ok(body.expand(move |e| {
        let is_equal = if ports[0] == PortType::F64 { e.float(0).eq(e.float(1)) } else { e.int(0).eq(e.int(1)) };
        e.none_if(e.is_none(0) | e.is_none(1).select(0, is_equal));
        e.give(e.wire(0));
    }))
}

fn first_present() -> Body {
    Body::variadic(|arguments, results| results.set(0, arguments.get(arguments.get(0).is_none().into()))).taking_none()
}

fn first_present_word() -> Body {
    Body::new(|value: Option<Word>, fallback: Option<Word>| value.or(fallback)).expand(first_present_inline)
}

fn first_present_inline(e: &Expansion) {
    e.give(e.select(e.is_none(0), e.wire(1), e.wire(0)));
    e.none_if(e.is_none(0) & e.is_none(1));
}

fn default_or(call: &Call) -> Result<Body, String> {
    let (port, fallback_port, limit) = (call.wires()[0], call.wires()[1], TextLimit::of(call));
    Ok(match port {
        _ if port == fallback_port && port.is_word() => first_present_word(),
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
        })
        .giving(|facts| facts.wires[0]),
        Node::new("is_positive(input: u64, #name: str = \"value\") -> u64", "The input. Fails on 0.", |call| {
            Ok(within(1, u64::MAX, format!("`{}` must be above 0", call.str(0))))
        })
        .giving(|facts| facts.wires[0].greatest_of(Carries::unsigned(1, 1))),
        Node::new(
            "in_range(input: u64, #lo: u64 = 0, #hi: u64 = 18446744073709551615) -> u64",
            "The input. Fails unless it is from `lo` to `hi`.",
            |call| match (call.u64(0), call.u64(1)) {
                (low, high) if low > high => Err(format!("expected `lo` to be at most `hi`, found {low} and {high}")),
                (low, high) => Ok(within(low, high, format!("the value is not from {low} to {high}"))),
            },
        )
        .giving(|facts| facts.wires[0].greatest_of(facts.word(0)).least_of(facts.word(1))),
        Node::new("is_one_of(input: u64, #allowed: u64...) -> u64", "The input. Fails unless it is listed.", |call| {
            let allowed: Arc<[u64]> = call.u64_constants().collect();
            if allowed.is_empty() {
                return Err("expected at least one allowed value".into());
            }
            call.weigh(3.0 * allowed.len() as f32);
            let (cause, inline) = (Arc::<str>::from(format!("the value is not one of {allowed:?}")), allowed.clone());
            Ok(Body::new(move |n: u64| if allowed.contains(&n) { Ok(n) } else { Err(cause.clone()) }).expand(
                move |e| {
                    e.fail_if(is_among(e, e.int(0), inline.iter().copied().collect()).eq(0));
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

pub(super) fn no_values() -> Refusal {
    Refusal::new("expected at least one value to choose from, found none").fix("list the values after the input")
}

fn add_constants(nodes: &mut Vec<Node>) {
    const CYCLED: &str = "The value at `input % count`.";
    nodes.extend([
        Node::new("const_u64(#value: u64) -> u64", "The value.", |call| Ok(constant_word(call.u64(0))))
            .giving(|facts| facts.word(0)),
        Node::new("const_f64(#value: f64 = 0) -> f64", "The value.", |call| {
            let value = call.f64(0);
            Ok(Body::new(move || value).expand(move |e| e.give(e.word(value.to_bits()).bits_as_float())))
        })
        .giving(|facts| Carries::spanning([facts.f64(0)])),
        Node::new("const_str(#value: str = \"\") -> str", "The value.", |call| call.constant_text(call.str(0))),
        Node::new("const_bool(#value: u64 = 0) -> bool", "Whether the value is other than 0.", |call| {
            let value = call.u64(0) != 0;
            Ok(Body::new(move || value).expand(move |e| e.give(e.word(value.into()))))
        }),
        Node::checked("fixed_values_u64(input: u64 @counter, #values: u64...) -> u64", CYCLED, |call| {
            let values: LookupTable<u64> = call.u64_constants().collect();
            let count = Divisor::length_of(&values).ok_or_else(no_values)?;
            let inline = values.clone();
            Ok(Body::new(move |n: u64| values[count.index(n)])
                .expand(move |e| e.give(inline.at(e.int(0) % count.get()))))
        })
        .giving(|facts| Carries::among((0..facts.constants.len()).map(|index| facts.u64(index)))),
        Node::checked("fixed_values_f64(input: u64 @counter, #values: f64...) -> f64", CYCLED, |call| {
            let values: LookupTable<f64> = call.f64_constants().collect();
            let count = Divisor::length_of(&values).ok_or_else(no_values)?;
            let inline = values.clone();
            Ok(Body::new(move |n: u64| values[count.index(n)])
                .expand(move |e| e.give(inline.at(e.int(0) % count.get()))))
        })
        .giving(|facts| Carries::spanning((0..facts.constants.len()).map(|index| facts.f64(index)))),
        Node::checked("fixed_values_str(input: u64 @counter, #values: str...) -> str", CYCLED, |call| {
            cycled_strings(call, call.str_constants().collect()).ok_or_else(no_values)
        }),
    ]);
}
