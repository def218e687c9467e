//! Compares any text with a short constant, a word at a time.

use std::sync::Arc;

use super::{Body, Expansion};
use crate::codegen::micro::Int;
use crate::value::numeric::little_endian;

/// No longer constant is compared inline.
const LONGEST: usize = 32;

/// 1 where it is `is_equal` that the one wire is `constant`, and otherwise 0. There is none for a long constant.
pub(crate) fn equality_body(constant: &str, is_equal: bool) -> Option<Body> {
    if constant.len() > LONGEST {
        return None;
    }
    let (held, inline) = (Arc::<str>::from(constant), Arc::<str>::from(constant));
    let mut body = Body::new(move |text: &str| u64::from((text == &*held) == is_equal));
    body.traits.reads_bytes = true;
    Some(body.expand(move |e| {
        let difference = difference(e, &inline);
        e.give(if is_equal { difference.eq(0) } else { difference.ne(0) });
    }))
}

/// A word that is 0 only where the wire is `constant`.
fn difference<'b>(e: &Expansion<'b>, constant: &str) -> Int<'b> {
    static NOTHING: [u64; LONGEST / 8] = [0; _];
    let (bytes, text) = (constant.as_bytes(), e.text(0));
    if let Some(known) = text.literal() {
        return e.word((known != constant).into());
    }
    let (start, length) = e.bytes(&text);
    let other_length = length ^ bytes.len() as u64;
    // Text of another length may be too short to read.
    let start = other_length.select(e.address_of(&NOTHING), start);
    match bytes.len() {
        0 => other_length,
        count @ 1..8 => {
            // An aligned word that holds a byte of the text lies in its page. Shifts take their count modulo 64.
            let [low, high] = [start, start + (count as u64 - 1)].map(|address| e.word_at(address & !7));
            let word = low >> (start << 3) | high << (0 - (start << 3));
            other_length | ((word & (u64::MAX >> (64 - 8 * count))) ^ little_endian(bytes))
        }
        count => (0..count).step_by(8).map(|at| at.min(count - 8)).fold(other_length, |difference, at| {
            difference | (e.word_at(start + at as u64) ^ little_endian(&bytes[at..at + 8]))
        }),
    }
}
