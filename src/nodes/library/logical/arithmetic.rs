//! Exact `+`, `-`, `*` and `%`.

use super::exact::{Exact, Inexact, ROOMY, Scaled, Standing, carries_of, power, scale_of, standings};
use crate::nodes::library::primitives::DIVISION_BY_ZERO;
use crate::nodes::library::signed::{Operation, with_sign};
use crate::nodes::{Body, Call, Expansion, Facts, Node, Word};

#[derive(Clone, Copy)]
struct Computation {
    operation: Operation,
    operands: [Standing; 2],
    a: Scaled,
    b: Scaled,
    result: Exact,
}

impl Computation {
    fn of(operation: Operation, facts: Facts) -> Result<Self, String> {
        let [first, second, to] = standings(facts)?;
        let scales = [first, second].map(scale_of);
        let scale = if operation == Operation::Multiply { scales[0] + scales[1] } else { scales[0].max(scales[1]) };
        if scale != scale_of(to) || to.is_none() && operation != Operation::Subtract {
            return Err(format!("expected a logical type with {scale} decimals for the result"));
        }
        let factor = |index: usize| if operation == Operation::Multiply { 1 } else { power(scale - scales[index]) };
        let [a, b] = [0, 1].map(|index| Scaled::of(facts, index, factor(index)));
        let ends = match operation {
            Operation::Add | Operation::Subtract => operation.ends(a.ends(), b.ends()),
            _ => operation.ends(unheld_ends(a), unheld_ends(b)),
        };
        Ok(Self { operation, operands: [first, second], a, b, result: Exact::new(to, ends) })
    }

    fn body(self, call: &Call) -> Body {
        let body = match self.operation {
            Operation::Multiply => self.product(),
            Operation::Remainder => self.remainder(call),
            _ => self.sum(),
        };
        body.showing(self.operands)
    }

    fn sum(self) -> Body {
        let Self { a, b, result, .. } = self;
        let adds = self.operation == Operation::Add;
        let body = Body::new(move |first: Word, second: Word| {
            result.checked(a.read(first).zip(b.read(second)).map(|(a, b)| if adds { a + b } else { a - b }))
        });
        let body = body
            .expand(move |e| result.give(e, if adds { a.inline(e) + b.inline(e) } else { a.inline(e) - b.inline(e) }));
        body.unfailing_if(a.is_roomy() && b.is_roomy() && result.always_fits())
    }

    fn product(self) -> Body {
        let Self { a, b, result, .. } = self;
        let body = Body::new(move |first: Word, second: Word| {
            result.checked(a.wire.read(first).saturating_mul(b.wire.read(second)).try_into().ok())
        });
        let may_wrap = a.wire.greatest_magnitude().saturating_mul(b.wire.greatest_magnitude()) > i64::MAX.into();
        let body = body.expand(move |e| {
            // Lanes have no high multiply. A product of floats tells one that has wrapped from one that may fit.
            if may_wrap {
                e.fail_if((a.wire.to_float(e) * b.wire.to_float(e)).abs().gt(ROOMY as f64));
            }
            result.give(e, e.int(0) * e.int(1));
        });
        body.unfailing_if(result.always_fits())
    }

    fn remainder(self, call: &Call) -> Body {
        let Self { a, b, result, .. } = self;
        let body = Body::new(move |first: Word, second: Word| {
            let (first, second) =
                (a.wire.read(first) * i128::from(a.factor), b.wire.read(second) * i128::from(b.factor));
            let rest = first.checked_rem(second).ok_or(Inexact::Because(DIVISION_BY_ZERO))?;
            result.checked(rest.try_into().ok())
        });
        let fits_a_word = |operand: Scaled| operand.wire.greatest_magnitude() * i128::from(operand.factor) <= 1 << 63;
        let inline = move |e: &Expansion| {
            let [dividend, divisor] = [a, b].map(|operand| operand.wire.magnitude(e) * operand.factor as u64);
            e.fail_if(e.int(1).eq(0));
            result.give(e, with_sign(dividend % divisor, a.wire.sign(e)));
        };
        let body = if fits_a_word(a) && fits_a_word(b) { body.expand(inline) } else { body };
        body.unfailing_if(result.always_fits() && call.carries[1].is_never_zero())
    }
}

fn unheld_ends(operand: Scaled) -> (i128, i128) {
    let (low, high) = operand.wire.ends();
    (low * i128::from(operand.factor), high * i128::from(operand.factor))
}

fn node(operation: Operation, name: &str, what: &str) -> Node {
    let signature = format!("{name}(a: int, b: int, #of_a: str, #of_b: str, #of_result: str) -> i64");
    let doc = format!("{what}, for wires of the types that are named. Fails if that is outside its type.");
    Node::new(&signature, &doc, move |call| Ok(Computation::of(operation, call.facts())?.body(call)))
        .weighing(28)
        .giving(move |facts| carries_of(Computation::of(operation, facts).map(|computation| computation.result)))
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        node(Operation::Add, "__logical_add", "`a + b`"),
        node(Operation::Subtract, "__logical_sub", "`a - b`"),
        node(Operation::Multiply, "__logical_mul", "`a * b`"),
        node(Operation::Remainder, "__logical_mod", "`a % b`").working(100),
    ]);
}
