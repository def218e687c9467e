//! A keyed permutation of any range, which gives each row a number of its own.
//!
//! It is a Feistel network on a rectangle whose width is a power of two and whose height is whatever covers the range.
//! Less than one line of it lies outside, so a number seldom needs a second pass to come back in. Every product is of
//! 32-bit halves, which all vector units have.

use std::sync::Arc;

use super::allowed::{USED_UP, in_order};
use super::generic::{AnyWord, Wrapped};
use super::uniform::IntBounds;
use crate::nodes::library::primitives::GOLDEN_GAMMA;
use crate::nodes::{Body, Call, Node, Word};

const LOW_HALF: u64 = u32::MAX as u64;

/// A small range is walked in a square of this many bits a side, since narrower halves mix too slowly.
const LEAST_BITS: u64 = 4;

#[derive(Clone, Copy)]
struct Rectangle<W> {
    width_bits: W,
    height: W,
    /// For each pair of rounds.
    keys: [[W; 2]; 4],
}

/// 32 bits, of which the highest are the best mixed.
#[inline(always)]
fn scrambled<W: AnyWord>(half: W, key: W) -> W {
    let product = ((half ^ key) & LOW_HALF) * 0x9E37_79B1;
    (((product ^ product >> 32) & LOW_HALF) * 0x85EB_CA6B) & LOW_HALF
}

impl<W: AnyWord> Rectangle<W> {
    #[inline(always)]
    fn new(mut key: W, last: W) -> Self {
        let width_bits = ((last.word(64) - last.zeros_above()) >> 1).greater(last.word(LEAST_BITS));
        let height = ((last >> width_bits) + 1).greater(last.word(1 << LEAST_BITS));
        let mut keys = [[key; 2]; 4];
        for round_key in keys.as_flattened_mut() {
            key = (key + 1) * GOLDEN_GAMMA;
            *round_key = key >> 32;
        }
        Self { width_bits, height, keys }
    }

    #[inline(always)]
    fn pass(&self, number: W) -> W {
        let one = number.word(1);
        let (mut column, mut line) = (number & ((one << self.width_bits) - 1), number >> self.width_bits);
        for [across, down] in self.keys {
            column = column ^ scrambled(line, across) >> (one.word(32) - self.width_bits);
            let sum = line + ((scrambled(column, down) * self.height) >> 32);
            line = sum.lesser(sum - self.height);
        }
        line << self.width_bits | column
    }
}

/// The number of a row from 0 to `last`. The walk ends, since at the latest it comes back to the row.
#[inline]
fn permuted(row: u64, key: u64, last: u64) -> Option<u64> {
    if row > last {
        return None;
    }
    let rectangle = Rectangle::new(Wrapped(key), Wrapped(last));
    let mut number = rectangle.pass(Wrapped(row));
    while number.0 > last {
        number = rectangle.pass(number);
    }
    Some(number.0)
}

fn body(call: &Call) -> Body {
    let bounds = IntBounds::of(call.facts(), 2);
    let body = Body::new(move |row: u64, key: u64, min: Word, max: Word| {
        let number = permuted(row, key, bounds.distance(min, max)?).ok_or(USED_UP);
        number.map(|number| Word(min.0.wrapping_add(number)))
    });
    let settle = Arc::new(|[row, key, last]: [u64; 3]| permuted(row, key, last).unwrap_or(0));
    let body = body.expand(move |e| {
        let (row, key, last) = (e.int(0), e.int(1), bounds.distance_inline(e));
        e.fail_if(row.gt(last));
        let number = Rectangle::new(key, last).pass(row);
        let is_outside = number.gt(last) & row.le(last);
        e.give(e.int(2) + number.unless_rarely(is_outside, last.greatest(), [row, key, last], &settle));
    });
    body.unfailing_if(bounds.least_distance() >= call.carries[0].greatest().into())
}

fn node(port: &str) -> Node {
    let signature = format!("draw.unique(row: u64, key: u64, min: {port}, max: {port}) -> {port}");
    let doc = "An integer from `min` to `max` that no other row has. Fails once they are used up.";
    // The longest walk is through the least square.
    let node = Node::new(&signature, doc, |call| Ok(body(call))).weighing(150).working(100 << (2 * LEAST_BITS));
    node.accepting(|facts| in_order(facts, 2)).giving(|facts| IntBounds::of(facts, 2).carries())
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.push(node("u64").or(node("i64").ours()));
}
