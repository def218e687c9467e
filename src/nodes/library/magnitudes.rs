//! `abs`, `sign`, `min` and `max`, on every type that has them.

use super::integers::{no_wires, reduction};
use super::selection::identity;
use super::signed::{IntWire, NO_I64, int_of};
use crate::codegen::micro::Float;
use crate::nodes::{Body, Call, Carries, Facts, Node, Refusal};
use crate::value::{PortType, ValueRef};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        magnitude("abs_f64(input: f64) -> f64"),
        abs(),
        sign(),
        with_forms(reduction("min", "The least.", None, u64::min, |a, b| a.min(b), Carries::least_of), End::Least),
        with_forms(
            reduction("max", "The greatest.", None, u64::max, |a, b| a.max(b), Carries::greatest_of),
            End::Greatest,
        ),
    ]);
}

fn magnitude(signature: &str) -> Node {
    let body = Body::new(f64::abs).expand(|e| e.give(e.float(0).abs()));
    Node::with_body(signature, "The magnitude.", body).giving(|facts| match facts.wires[0].floats() {
        Some((low, high)) => Carries::spanning([low.abs(), high.abs(), 0f64.clamp(low, high).abs()]),
        None => facts.wires[0],
    })
}

fn abs() -> Node {
    let unsigned =
        Node::with_body("abs(x: u64) -> u64", "`x`.", identity(PortType::U64)).giving(|facts| facts.wires[0]);
    let signed = Node::new("abs(x: i64) -> i64", "The magnitude. Fails on the least `i64`.", |call| {
        let wire = IntWire::of(call.facts(), 0);
        let body = Body::new(|x: i64| x.checked_abs().ok_or(NO_I64)).expand(move |e| {
            e.fail_if(e.int(0).eq(1 << 63));
            e.give(wire.magnitude(e));
        });
        Ok(body.unfailing_if(wire.ends().0 > i64::MIN.into()))
    });
    let signed = signed.giving(|facts| Carries::integer(PortType::I64, 0, IntWire::of(facts, 0).greatest_magnitude()));
    magnitude("abs(x: f64) -> f64").ours().or(unsigned.ours()).or(signed.ours())
}

fn sign() -> Node {
    let of_float = Body::new(|x: f64| if x == 0.0 { 0.0 } else { x.signum() }).expand(|e| {
        let x = e.float(0);
        e.give(x.gt(0.0).select_float(1.0, x.lt(0.0).select_float(-1.0, x.abs())));
    });
    let unsigned = Body::new(|x: u64| x.min(1)).expand(|e| e.give(e.int(0).ne(0)));
    let signed = Body::new(i64::signum).expand(|e| e.give(e.int(0).signed_shr(63) | e.int(0).ne(0)));
    Node::with_body("sign(x: f64) -> f64", "-1.0, 0.0 or 1.0; NaN stays.", of_float)
        .ours()
        .giving(|facts| facts.wires[0].through(f64::signum).join(Carries::spanning([0.0])))
        .or(Node::with_body("sign(x: u64) -> u64", "0 or 1.", unsigned).ours().giving(|_| Carries::unsigned(0, 1)))
        .or(Node::with_body("sign(x: i64) -> i64", "-1, 0 or 1.", signed)
            .ours()
            .giving(|_| Carries::integer(PortType::I64, -1, 1)))
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Greatest,
}

impl End {
    fn of<T: Ord>(self, values: impl Iterator<Item = T>) -> Option<T> {
        if self == Self::Least { values.min() } else { values.max() }
    }

    /// A NaN counts as the greatest float, as in SQL.
    fn of_floats(self, a: f64, b: f64) -> f64 {
        let (low, high) = if self == Self::Least { (b, a) } else { (a, b) };
        if low < high || high.is_nan() { b } else { a }
    }

    fn of_floats_inline<'b>(self, a: Float<'b>, b: Float<'b>) -> Float<'b> {
        let (low, high) = if self == Self::Least { (b, a) } else { (a, b) };
        (low.lt(high) | high.ne(high)).select_float(b, a)
    }

    fn integer_ends(self, facts: Facts) -> (i128, i128) {
        let ends = || (0..facts.wires.len()).map(|index| IntWire::of(facts, index).ends());
        (self.of(ends().map(|(low, _)| low)).unwrap_or(0), self.of(ends().map(|(_, high)| high)).unwrap_or(0))
    }

    fn float_carries(self, a: Carries, b: Carries) -> Carries {
        match (a.floats(), b.floats()) {
            (Some((a, b)), Some((c, d))) => Carries::spanning([self.of_floats(a, c), self.of_floats(b, d)]),
            _ => Carries::unknown(PortType::F64),
        }
    }

    fn integers(self, call: &Call) -> Body {
        let wires: Vec<_> = (0..call.wires().len()).map(|index| IntWire::of(call.facts(), index)).collect();
        let body = Body::variadic(move |values, results| {
            let end = i64::try_from(self.of(values.iter().filter_map(int_of)).unwrap_or(0));
            end.map(|end| results.set(0, ValueRef::I64(end))).map_err(|_| NO_I64)
        });
        let body = body.expand(move |e| {
            // A `u64` past the greatest `i64` is held there, and fails the step if it is the result.
            let (mut end, mut is_past) = (None, e.word((self == Self::Least).into()));
            for (index, wire) in wires.iter().enumerate() {
                let (n, past) = match wire.fits_i64() {
                    true => (e.int(index), e.word(0)),
                    false => (e.int(index).min(i64::MAX as u64), e.int(index) >> 63),
                };
                is_past = if self == Self::Least { is_past & past } else { is_past | past };
                let other = end.unwrap_or(n);
                end = Some(if self == Self::Least { n.signed_lt(other) } else { other.signed_lt(n) }.select(n, other));
            }
            e.fail_if(is_past);
            e.give(end.unwrap_or(e.word(0)));
        });
        body.unfailing_if(self.integer_ends(call.facts()).1 <= i64::MAX.into())
    }

    fn floats(self) -> Body {
        let body = Body::variadic(move |values, results| {
            let end = values.iter().filter_map(ValueRef::as_f64).reduce(|a, b| self.of_floats(a, b));
            results.set(0, ValueRef::F64(end.unwrap_or(0.0)));
        });
        body.expand(move |e| {
            e.give((1..e.wire_count()).fold(e.float(0), |end, wire| self.of_floats_inline(end, e.float(wire))));
        })
    }

    fn strings(self) -> Body {
        Body::variadic(move |values, results| {
            results.set(0, ValueRef::Str(self.of(values.iter().filter_map(ValueRef::as_str)).unwrap_or("")));
        })
    }
}

fn with_forms(node: Node, end: End) -> Node {
    let name = node.name().to_owned();
    let form = |types: &str, doc: &str, body: fn(End, &Call) -> Body| {
        let set_up = move |call: &Call| -> Result<_, Refusal> {
            call.weigh(4.0 * call.wires().len() as f32);
            if call.wires().is_empty() { Err(no_wires()) } else { Ok(body(end, call)) }
        };
        let node = Node::checked(&format!("{name}(values: {types}"), doc, set_up).ours();
        if types.starts_with("str") { node.passing_on() } else { node }
    };
    let integers = form("int...) -> i64", "The same of signed integers.", End::integers).giving(move |facts| {
        let (low, high) = end.integer_ends(facts);
        Carries::integer(PortType::I64, low, high)
    });
    let floats = form("f64...) -> f64", "The same of floats, of which NaN is the greatest.", |end, _| end.floats());
    let floats = floats.giving(move |facts| {
        facts.wires.iter().copied().reduce(|a, b| end.float_carries(a, b)).unwrap_or(Carries::unknown(PortType::F64))
    });
    node.or(integers)
        .or(floats)
        .or(form("str...) -> str", "The same of strings, by their bytes.", |end, _| end.strings()))
}
