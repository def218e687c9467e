//! Uniform integers and floats, and coins.

use super::allowed::{Allowed, BadBounds, REVERSED, TOO_FAR, accept, in_order};
use super::generic::{AnyFloat, AnyWord, Wrapped, share};
use crate::codegen::micro::Int;
use crate::nodes::{Body, Call, Carries, Expansion, Facts, Node, Word};
use crate::value::PortType;

/// A uniform number from 0 to `last`, with both ends: the whole part of `(last + 1) * word / 2^64`.
///
/// That shares out the 2^64 words as evenly as can be. Past 2^32 numbers, one word more or less could start to show, so a
/// second word then continues the fraction.
#[inline(always)]
fn scaled<W: AnyWord>(word: W, last: W) -> W {
    const SHORT: u64 = u32::MAX as u64;
    let count = last + 1;
    let whole = word.high_product(count);
    if !last.may_exceed(SHORT) {
        return whole;
    }
    let rest = last.word(SHORT).below(last).choose(word.further(1).high_product(count), last.word(0));
    count.is_zero().choose(word, whole + (word * count + rest).below(rest))
}

/// A uniform number from 0 to `last`, with both ends. Past 2^32 numbers it reads `further(word, 1)` too.
#[inline]
pub(super) fn up_to(word: u64, last: u64) -> u64 {
    scaled(Wrapped(word), Wrapped(last)).0
}

pub(super) fn up_to_inline<'b>(word: Int<'b>, last: Int<'b>) -> Int<'b> {
    // This costs nothing where the product's own bound says as much.
    scaled(word, last).min(last.greatest())
}

/// What set-up knows of the two wires that bound an integer, which are of one type.
#[derive(Clone, Copy)]
pub(super) struct IntBounds {
    wire: usize,
    port: PortType,
    min: (i128, i128),
    max: (i128, i128),
}

impl IntBounds {
    pub fn of(facts: Facts, wire: usize) -> Self {
        let ends = |wire: usize| facts.wires[wire].integers().unwrap_or((i64::MIN.into(), u64::MAX.into()));
        Self { wire, port: facts.wires[wire].port(), min: ends(wire), max: ends(wire + 1) }
    }

    pub fn carries(self) -> Carries {
        Carries::integer(self.port, self.min.0, self.max.1.max(self.min.0))
    }

    /// The least that `max - min` can be. It is negative if the bounds can be reversed.
    pub fn least_distance(self) -> i128 {
        self.max.0 - self.min.1
    }

    /// `max - min`.
    #[inline]
    pub fn distance(self, Word(min): Word, Word(max): Word) -> Result<u64, &'static BadBounds> {
        let is_reversed = if self.port == PortType::I64 { (max as i64) < min as i64 } else { max < min };
        if is_reversed { Err(REVERSED) } else { Ok(max.wrapping_sub(min)) }
    }

    pub fn distance_inline<'b>(self, e: &Expansion<'b>) -> Int<'b> {
        let (min, max) = (e.int(self.wire), e.int(self.wire + 1));
        e.fail_if(if self.port == PortType::I64 { max.signed_lt(min) } else { max.lt(min) });
        // The mask changes no row that is needed, and shortens the product.
        let greatest = (self.max.1 - self.min.0).clamp(1, u64::MAX.into()) as u64;
        (max - min) & (u64::MAX >> greatest.leading_zeros())
    }
}

/// The draw of the integer that stands for a value of a logical type. The checker converts its bounds.
fn logical(name: &str, doc: &str) -> Node {
    let node = between_integers(&format!("draw.{name}"), "i64", doc);
    node.written_as(&format!("draw.{name}(min: {name}, max: {name}) -> {name}"))
}

fn integer(port: &str) -> Node {
    let node = between_integers("draw.int", port, "A uniform integer from `min` to `max`, with both.");
    node.accepting(|facts| in_order(facts, 1))
}

fn between_integers(name: &str, port: &str, doc: &str) -> Node {
    let signature = format!("{name}(word: u64, min: {port}, max: {port}) -> {port}");
    let node = Node::new(&signature, doc, |call| {
        let bounds = IntBounds::of(call.facts(), 1);
        let body = Body::new(move |word: u64, min: Word, max: Word| {
            bounds.distance(min, max).map(|last| Word(min.0.wrapping_add(up_to(word, last))))
        });
        let body = body.expand(move |e| e.give(e.int(1) + up_to_inline(e.int(0), bounds.distance_inline(e))));
        Ok(body.unfailing_if(bounds.least_distance() >= 0))
    });
    node.weighing(40).giving(|facts| IntBounds::of(facts, 1).carries())
}

/// A sum that rounds up to `max` becomes `min`, which rounding had given only half a share.
#[inline(always)]
fn between<F: AnyFloat>(word: F::Word, min: F, max: F) -> F {
    let x = min + share(word) * (max - min);
    x.is_below(max).choose_float(x, min)
}

fn float(call: &Call) -> Body {
    let body = Body::new(|word: u64, min: f64, max: f64| match max - min {
        0.0..=f64::MAX => Ok(between(Wrapped(word), min, max)),
        ..0.0 => Err(REVERSED),
        _ => Err(TOO_FAR),
    });
    let body = body.expand(|e| {
        let distance = e.float(2) - e.float(1);
        e.fail_if((distance.ge(0.0) & distance.le(f64::MAX)).eq(0));
        e.give(between(e.int(0), e.float(1), e.float(2)));
    });
    body.unfailing_if(call.carries[2].with(call.carries[1], |max, min| max - min).is_within(0.0, f64::MAX))
}

fn float_carries(facts: Facts) -> Carries {
    let ends = |wire: usize| facts.wires[wire].finite().unwrap_or((f64::MIN, f64::MAX));
    Carries::spanning([ends(1).0, ends(2).1])
}

#[inline(always)]
fn happens<F: AnyFloat>(word: F::Word, probability: F) -> F::Word {
    (word >> 1).below((probability * (1u64 << 63) as f64).truncated())
}

static CHANCE: [Allowed; 1] = [Allowed::probability(1)];

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        logical("decimal", "A uniform decimal from `min` to `max`, with both, and with the digits that they show."),
        logical("date", "A uniform date from `min` to `max`, with both. Either may be a string literal."),
        logical("timestamp", "A uniform timestamp from `min` to `max`, with both. A date means its midnight."),
        integer("u64").or(integer("i64").ours()),
        Node::new(
            "draw.float(word: u64, min: f64, max: f64) -> f64",
            "A uniform float from `min` up to, but not including, `max`.",
            |call| Ok(float(call)),
        )
        .weighing(24)
        .accepting(|facts| in_order(facts, 1))
        .giving(float_carries),
        Node::new("draw.chance(word: u64, probability: f64) -> bool", "True with that probability.", |call| {
            let body = Body::new(|word: u64, p: f64| CHANCE[0].check(p).map(|p| happens(Wrapped(word), p).0 != 0));
            Ok(body.expand_allowing(call, &CHANCE, |e| e.give(happens(e.int(0), e.float(1)))))
        })
        .accepting(|facts| accept(&CHANCE, facts)),
    ]);
}
