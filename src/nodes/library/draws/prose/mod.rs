//! `draw.text`: sentences of an exact number of bytes.
//!
//! A sentence is a subject, a verb, an object and a full stop. Its length is shared out among the three, and each is then
//! one of the phrases that have just its share. So a sentence is a few products, in lanes, and three short copies.

mod phrases;

use std::ops::Mul;

use super::choices::place_among;
use super::words::further;
use crate::codegen::micro::{Excerpts, Int, Rope};
use crate::nodes::library::primitives::{Arithmetic, TextLimit};
use crate::nodes::{Accepted, Bill, Body, Call, Extent, Facts, Node, Refusal};
use phrases::{Kind, OBJECT, PHRASES, REMARK, SUBJECT, VARIETY, VERB};

const SHORTEST_SENTENCE: u64 = SUBJECT.shortest + VERB.shortest + OBJECT.shortest + 1;
const LONGEST_SENTENCE: u64 = 64;

const REVERSED: &str = "`min` is above `max`";

pub(super) fn add(nodes: &mut Vec<Node>) {
    const DOC: &str =
        "Plain English sentences, of `min` to `max` bytes in all. Each length is as likely as the others.";
    let node = Node::checked("draw.text(word: u64, min: u64, max: u64) -> str", DOC, text);
    nodes.push(node.accepting(bounds_rise).weighing(110));
}

fn bounds_rise(facts: Facts) -> Accepted {
    let (least, most) = (facts.wires[1].words().0, facts.wires[2].greatest());
    if least <= most {
        return Ok(());
    }
    let cause = format!("expected `min` of `draw.text` to be at most `max`, found {least} and {most}");
    Err((Some(1), Refusal::new(cause).fix("the bounds are reversed; swap them")))
}

fn text(call: &Call) -> Result<Body, Refusal> {
    let (limit, [min, max]) = (TextLimit::of(call), [1, 2].map(|wire| call.carries[wire].words()));
    limit.size(max.0)?;
    call.cost(move |sizes| {
        let longest = sizes.of(2).min(limit.most() as f64);
        Bill::new(2.0 * longest, longest)
    });
    // No length that a row needs is outside these, and the extent must hold of the others too.
    let (most, phrases) = (max.1, &*PHRASES);
    let least = min.0.min(most);
    let body = Body::writer(move |out: &mut String, word: u64, min: u64, max: u64| {
        let span = max.checked_sub(min).ok_or(REVERSED)?;
        limit.size(max)?;
        write_text(phrases, word, (min + place_among(word, span.saturating_add(1))).min(most), out);
        Ok::<_, &str>(())
    });
    let mut body = body.of_extent(Extent::plain(most.min(limit.most() as u64) as usize));
    if most <= LONGEST_SENTENCE {
        body = body.expand(move |e| {
            let (word, min, max) = (e.int(0), e.int(1), e.int(2));
            e.fail_if(min.gt(max) | max.gt(limit.most() as u64));
            let length = (min + word.mul_high((max - min + 1).min(most + 1))).min(most);
            e.give(text_inline(word, length, least));
        });
    }
    Ok(body.unfailing_if(min.1 <= max.0 && limit.size(most).is_ok()))
}

/// The bytes that the subject and the verb have beyond their shortest, out of `spare`. Each takes a drawn part of what is
/// left, rounded up or down at random.
#[inline]
fn shares<N: Arithmetic + Mul<Output = N>>(word: N, spare: N) -> (N, N) {
    let subject = (spare * ((word & 15) + 12) + ((word >> 4) & 63)) >> 6;
    let verb = (((spare - subject) & 63) * (((word >> 10) & 15) + 11) + ((word >> 14) & 63)) >> 6;
    (subject, verb)
}

/// Which phrase of its length the one at `place` in a sentence is.
#[inline]
fn which<N: Arithmetic>(word: N, place: u64) -> N {
    (word >> (20 + 6 * place)) & (VARIETY - 1)
}

#[inline(always)]
fn write_phrase(phrases: &Excerpts, kind: &Kind, length: u64, which: u64, out: &mut String) {
    match kind.longest {
        ..=32 => phrases.push::<32>(kind.offset(length, which), length, out),
        _ => phrases.push::<48>(kind.offset(length, which), length, out),
    }
}

fn write_text(phrases: &Excerpts, first: u64, mut left: u64, out: &mut String) {
    if (1..SHORTEST_SENTENCE).contains(&left) {
        write_phrase(phrases, &REMARK, left - 1, which(first, 0), out);
        return out.push('.');
    }
    let (mut word, mut index) = (first, 0);
    while left > 0 {
        // A sentence that is not the last leaves room for a space and another.
        let is_last = left <= LONGEST_SENTENCE;
        let length = if is_last { left } else { (33 + ((word >> 38) & 31)).min(left - 1 - SHORTEST_SENTENCE) };
        let spare = length - SHORTEST_SENTENCE;
        let (subject, verb) = shares(word, spare);
        write_phrase(phrases, &SUBJECT, SUBJECT.shortest + subject, which(word, 0), out);
        write_phrase(phrases, &VERB, VERB.shortest + verb, which(word, 1), out);
        write_phrase(phrases, &OBJECT, OBJECT.shortest + spare - subject - verb, which(word, 2), out);
        out.push_str(". ");
        (left, index) = (left.saturating_sub(length + 1), index + 1);
        word = further(first, index);
    }
    if index > 0 {
        out.pop();
    }
}

/// A text of at most one sentence. Where it is needed, it has at least `least` bytes.
fn text_inline<'b>(word: Int<'b>, length: Int<'b>, least: u64) -> Rope {
    let phrase = |kind: &Kind, length: Int<'b>, place| {
        let length = length.min(kind.longest);
        Rope::excerpt(&PHRASES, kind.offset(length, which(word, place)), length)
    };
    let most_spare = length.greatest().saturating_sub(SHORTEST_SENTENCE);
    let spare = (length - SHORTEST_SENTENCE).min(most_spare);
    let (subject, verb) = shares(word, spare);
    // These bounds change nothing, but for how many blocks are copied.
    let outcomes = |word| (0..=most_spare).map(move |spare| (spare, shares(word, spare)));
    let most_verb = outcomes(u64::MAX << 10).map(|(_, (_, verb))| verb).max().unwrap_or(0);
    let most_object = outcomes(0).map(|(spare, (subject, verb))| spare - subject - verb).max().unwrap_or(0);
    let sentence = phrase(&SUBJECT, subject + SUBJECT.shortest, 0)
        + phrase(&VERB, verb.min(most_verb) + VERB.shortest, 1)
        + phrase(&OBJECT, (spare - subject - verb).min(most_object) + OBJECT.shortest, 2);
    let is_at_least = |bytes| if least >= bytes { word.constant(1) } else { length.ge(bytes) };
    let remark = phrase(&REMARK, length - length.min(1), 0);
    Rope::choice(is_at_least(SHORTEST_SENTENCE), sentence, remark) + Rope::choice(is_at_least(1), ".".into(), "".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_share_is_a_length_that_its_kind_has() {
        for spare in 0..=LONGEST_SENTENCE - SHORTEST_SENTENCE {
            for word in [0, (1 << 10) - 1, u64::MAX << 10, u64::MAX] {
                let (subject, verb) = shares(word, spare);
                for (kind, share) in [(SUBJECT, subject), (VERB, verb), (OBJECT, spare - subject - verb)] {
                    assert!(kind.shortest + share <= kind.longest, "{spare} {word:x}: {share}");
                }
            }
        }
    }
}
