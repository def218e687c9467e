//! Comparisons. Numbers compare by value whatever their types, and strings by their bytes.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::adapters::{Number, number_of};
use super::primitives::TWO_TO_64;
use crate::codegen::micro::{Float, Int};
use crate::nodes::{Accepted, Body, Call, Carries, Expansion, Facts, Node, Refusal, Shape};
use crate::value::{PortType, ValueRef};

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

use Relation::*;

impl Relation {
    /// `None` is the order of a NaN.
    #[inline(always)]
    fn holds(self, order: Option<Ordering>) -> u64 {
        u64::from(match self {
            Equal => order == Some(Ordering::Equal),
            NotEqual => order != Some(Ordering::Equal),
            Less => order == Some(Ordering::Less),
            LessOrEqual => order.is_some_and(Ordering::is_le),
            Greater => order == Some(Ordering::Greater),
            GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        })
    }

    /// The relation that holds of `b, a` when this one holds of `a, b`.
    fn mirrored(self) -> Self {
        match self {
            Equal | NotEqual => self,
            Less => Greater,
            LessOrEqual => GreaterOrEqual,
            Greater => Less,
            GreaterOrEqual => LessOrEqual,
        }
    }

    /// Gives `body`, which compares two words by this, the shape that it has.
    fn shaping(self, body: Body) -> Body {
        match self {
            Equal | NotEqual => body.shaped(Shape::Equality { is_equal: self == Equal }),
            _ => body,
        }
    }

    fn of_unsigned<'b>(self, a: Int<'b>, b: Int<'b>) -> Int<'b> {
        match self {
            Equal => a.eq(b),
            NotEqual => a.ne(b),
            Less => a.lt(b),
            LessOrEqual => a.le(b),
            Greater => a.gt(b),
            GreaterOrEqual => a.ge(b),
        }
    }

    fn of_signed<'b>(self, a: Int<'b>, b: Int<'b>) -> Int<'b> {
        match self {
            Equal | NotEqual => self.of_unsigned(a, b),
            Less => a.signed_lt(b),
            LessOrEqual => b.signed_lt(a) ^ 1,
            Greater | GreaterOrEqual => self.mirrored().of_signed(b, a),
        }
    }

    fn of_floats<'b>(self, a: Float<'b>, b: Float<'b>) -> Int<'b> {
        match self {
            Equal => a.eq(b),
            NotEqual => a.ne(b),
            Less => a.lt(b),
            LessOrEqual => a.le(b),
            Greater => a.gt(b),
            GreaterOrEqual => a.ge(b),
        }
    }
}

/// The nodes of one relation. Each has closures of its own, so that the relation is a constant in them.
macro_rules! relations {
    ($nodes:ident, $($suffix:literal $sign:literal $relation:ident,)*) => {$({
        let unsigned = Body::new(|a: u64, b: u64| $relation.holds(Some(a.cmp(&b))));
        let unsigned = unsigned.expand(|e| e.give($relation.of_unsigned(e.int(0), e.int(1))));
        let floats = Body::new(|a: f64, b: f64| $relation.holds(a.partial_cmp(&b)));
        let floats = floats.expand(|e| e.give($relation.of_floats(e.float(0), e.float(1))));
        $nodes.extend(declare($suffix, $sign, $relation, unsigned, floats));
    })*};
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    relations! { nodes,
        "eq" "==" Equal, "ne" "!=" NotEqual,
        "lt" "<" Less, "le" "<=" LessOrEqual, "gt" ">" Greater, "ge" ">=" GreaterOrEqual,
    }
}

fn declare(suffix: &str, sign: &str, relation: Relation, unsigned: Body, floats: Body) -> [Node; 3] {
    let doc = format!("1 if `a {sign} b`, else 0.");
    let float_doc = if relation == NotEqual { "1 if `a != b` or either is NaN, else 0." } else { &doc };
    let value_doc = format!("{doc} Numbers of any types compare by value, and strings by bytes.");
    let any = format!("value_{suffix}(a: any @bits, b: any @bits) -> u64");
    let nodes = [
        Node::with_body(&format!("u64_{suffix}(a: u64 @bits, b: u64 @bits) -> u64"), &doc, relation.shaping(unsigned)),
        Node::with_body(&format!("f64_{suffix}(a: f64, b: f64) -> u64"), float_doc, floats),
        Node::checked(&any, &value_doc, move |call| by_value(call, relation))
            .ours()
            .costing(super::bills::of_comparison),
    ];
    nodes.map(|node| node.giving(|_| Carries::truth()).accepting(chance_only_beside_zero))
}

/// Comparing the word of a `chance` with 0, or with another such word, tests it as a condition does.
fn chance_only_beside_zero(facts: Facts) -> Accepted {
    for (index, (wire, other)) in facts.wires.iter().zip(facts.wires.iter().rev()).enumerate() {
        if !other.is_zero() && other.as_number().is_ok() {
            wire.as_number().map_err(|refusal| (Some(index), refusal))?;
        }
    }
    Ok(())
}

fn order_of_numbers(a: Number, b: Number) -> Option<Ordering> {
    match (a.sign_and_magnitude(), b.sign_and_magnitude()) {
        (Some((false, a)), Some((false, b))) => Some(a.cmp(&b)),
        (Some((true, a)), Some((true, b))) => Some(b.cmp(&a)),
        (Some((is_negative, _)), Some(_)) => Some(if is_negative { Ordering::Less } else { Ordering::Greater }),
        (None, Some(_)) => order_of_numbers(b, a).map(Ordering::reverse),
        // Rounding keeps the order, except that it may make the two equal. The float is then whole.
        (Some((is_negative, magnitude)), None) if a.to_f64() == b.to_f64() => {
            let whole = b.to_f64().abs();
            let order = if whole < TWO_TO_64 * TWO_TO_64 { magnitude.cmp(&(whole as u128)) } else { Ordering::Less };
            Some(if is_negative { order.reverse() } else { order })
        }
        (_, None) => a.to_f64().partial_cmp(&b.to_f64()),
    }
}

/// A `dyn` that holds the text of a number counts as that number, as it does for every numeric reader.
fn order_of_values(a: ValueRef, b: ValueRef, ports: [PortType; 2]) -> Result<Option<Ordering>, &'static str> {
    match (number_of(a, ports[0]), number_of(b, ports[1]), a, b) {
        (Ok(a), Ok(b), ..) => Ok(order_of_numbers(a, b)),
        (.., ValueRef::Str(a), ValueRef::Str(b)) => Ok(Some(a.cmp(b))),
        (Err(cause), ..) | (_, Err(cause), ..) => Err(cause),
    }
}

/// Whether two values are equal, numbers by value. `None` equals nothing.
pub(super) fn are_equal(a: ValueRef, b: ValueRef, ports: [PortType; 2]) -> bool {
    match order_of_values(a, b, ports) {
        Ok(order) if !ports.contains(&PortType::Str) => order == Some(Ordering::Equal),
        _ => !a.is_none() && a == b,
    }
}

fn by_value(call: &Call, relation: Relation) -> Result<Body, Refusal> {
    let ports = [call.wires()[0], call.wires()[1]];
    if ports == [PortType::Str; 2] {
        return Ok(Body::new(move |a: &str, b: &str| relation.holds(Some(a.cmp(b)))));
    }
    if ports.iter().any(|&port| port > PortType::Bool && port != PortType::Dyn) {
        let cause = format!("expected two numbers or two strings, found {} and {}", ports[0], ports[1]);
        return Err(Refusal::new(cause).fix("convert one side with `as`"));
    }
    let body =
        Body::new(move |a: ValueRef, b: ValueRef| order_of_values(a, b, ports).map(|order| relation.holds(order)));
    let body = body.unfailing_if(!ports.contains(&PortType::Dyn));
    let wires = [call.carries[0], call.carries[1]];
    if !wires.iter().all(|wire| wire.integers().is_some() || wire.port() == PortType::F64) {
        return Ok(body);
    }
    let are_within = |range: RangeInclusive<i128>| {
        wires
            .iter()
            .all(|wire| wire.integers().is_some_and(|(low, high)| range.contains(&low) && range.contains(&high)))
    };
    let words_tell = are_within(0..=u64::MAX.into()) || are_within(i64::MIN.into()..=i64::MAX.into());
    let body = if words_tell { relation.shaping(body) } else { body };
    Ok(body.expand(move |e| {
        let (a, b) = (Side::of(e, 0, wires), Side::of(e, 1, wires));
        e.give(a.against(relation, b));
    }))
}

/// An operand in native code, read in the cheapest way that keeps the order.
#[derive(Clone, Copy)]
enum Side<'b> {
    Unsigned(Int<'b>),
    Signed(Int<'b>),
    Float(Float<'b>),
}

impl<'b> Side<'b> {
    fn of(e: &Expansion<'b>, index: usize, wires: [Carries; 2]) -> Self {
        // Every integer up to here is a float, so no rounding makes a greater one equal to a number within it.
        const EXACT: f64 = ((1u64 << 53) - 1) as f64;
        let Some((low, high)) = wires[index].integers() else { return Self::Float(e.float(index)) };
        let (n, other) = (e.int(index), wires[1 - index]);
        match other.integers() {
            None if wires.iter().any(|wire| wire.is_within(-EXACT, EXACT)) => {
                Self::Float(if low < 0 { n.signed_to_float() } else { n.to_float() })
            }
            Some((..0, _)) if high <= i64::MAX.into() => Self::Signed(n),
            _ if low < 0 => Self::Signed(n),
            _ => Self::Unsigned(n),
        }
    }

    fn against(self, relation: Relation, other: Self) -> Int<'b> {
        let if_less = relation.holds(Some(Ordering::Less));
        match (self, other) {
            (Self::Unsigned(a), Self::Unsigned(b)) => relation.of_unsigned(a, b),
            (Self::Signed(a), Self::Signed(b)) => relation.of_signed(a, b),
            (Self::Float(a), Self::Float(b)) => relation.of_floats(a, b),
            (Self::Signed(a), Self::Unsigned(b)) => a.signed_lt(0).select(if_less, relation.of_unsigned(a, b)),
            (Self::Unsigned(n), Self::Float(x)) => {
                let tie = x.ge(TWO_TO_64).select(if_less, relation.of_unsigned(n, x.to_unsigned()));
                n.to_float().eq(x).select(tie, relation.of_floats(n.to_float(), x))
            }
            (Self::Signed(n), Self::Float(x)) => {
                let tie = x.ge(TWO_TO_64 / 2.0).select(if_less, relation.of_signed(n, x.to_signed()));
                n.signed_to_float().eq(x).select(tie, relation.of_floats(n.signed_to_float(), x))
            }
            (Self::Unsigned(_), Self::Signed(_)) | (Self::Float(_), _) => other.against(relation.mirrored(), self),
        }
    }
}
