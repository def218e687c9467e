//! Where a draw's word comes from.
//!
//! A row's *state* starts as 0, and each number of its tuple makes it `(state + x + 1) * G`. Since `G / 2^64` is the golden
//! ratio, no two rows of a parent and its children share a state until parents times children pass 2^62. The word is
//! SplitMix64's finalizer of `state ^ key`. A key hashes the seed with the draw's label, so no seed is another one shifted.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::codegen::micro::Int;
use crate::nodes::library::nan::{one_wide_nan, one_wide_nan_inline};
use crate::nodes::library::primitives::{GOLDEN_GAMMA, finish_inline};
use crate::nodes::library::xxh3;
use crate::nodes::{Body, Carries, KEY_NODE, Node};
use crate::value::numeric::finish;

/// One more word for a draw that needs several. `index` counts from 1.
#[inline]
pub(super) fn further(word: u64, index: u64) -> u64 {
    finish(word.wrapping_add(index.wrapping_mul(GOLDEN_GAMMA)))
}

pub(super) fn further_inline(word: Int, index: u64) -> Int {
    finish_inline(word + index.wrapping_mul(GOLDEN_GAMMA))
}

/// Nineteen attempts in twenty or more are kept, so this many rejections in a row do not happen.
pub(super) const MOST_ATTEMPTS: u16 = 24;

/// The words that a draw by rejection tries in turn. Each attempt has `further(word, 1)` to itself.
#[inline]
pub(super) fn attempts(word: u64) -> impl Iterator<Item = u64> {
    (0..MOST_ATTEMPTS.into()).map(move |attempt| if attempt == 0 { word } else { further(word, attempt + 1) })
}

#[inline]
fn absorb(state: u64, part: u64) -> u64 {
    state.wrapping_add(part).wrapping_add(1).wrapping_mul(GOLDEN_GAMMA)
}

fn absorb_inline<'b>(state: Int<'b>, part: Int<'b>) -> Int<'b> {
    (state + part + 1) * GOLDEN_GAMMA
}

fn row_state() -> Node {
    let form = |port: &str, body: Body| {
        let signature = format!("__draw_row(state: u64, part: {port}) -> u64");
        Node::with_body(&signature, "A row's state, with one more part of its tuple.", body)
    };
    let of_word = |body: Body| body.expand(|e| e.give(absorb_inline(e.int(0), e.int(1))));
    // Adding 0 gives both zeros the same bits.
    let of_float = Body::new(|state: u64, x: f64| absorb(state, one_wide_nan(x + 0.0).to_bits()))
        .expand(|e| e.give(absorb_inline(e.int(0), one_wide_nan_inline(e.float(1) + 0.0))));
    let of_text = Body::new(|state: u64, text: &str| absorb(state, xxh3_64(text.as_bytes())))
        .scanning(|e| e.give(absorb_inline(e.int(0), e.is_wanted().then_or_zero(|| xxh3::of_view(e.view(1))))));
    form("u64", of_word(Body::new(|state: u64, part: u64| absorb(state, part))))
        .or(form("i64", of_word(Body::new(|state: u64, part: i64| absorb(state, part as u64)))))
        .or(form("f64", of_float))
        .or(form("str", of_text).weighing(120).linear(0.5, 0.0))
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let word = Body::new(|state: u64, key: u64| finish(state ^ key));
    nodes.extend([
        row_state(),
        Node::new(&format!("{KEY_NODE}(#seed: u64, #label: str) -> u64"), "The key of a draw.", |call| {
            let key = xxh3_64_with_seed(call.str(1).as_bytes(), call.u64(0));
            Ok(Body::new(move || key).expand(move |e| e.give(e.word(key))))
        }),
        Node::with_body(
            "__draw_word(state: u64, key: u64) -> u64",
            "The random bits of a draw in a row.",
            word.expand(|e| e.give(finish_inline(e.int(0) ^ e.int(1)))),
        )
        .weighing(16)
        .giving(|_| Carries::hash()),
    ]);
}
