//! Counts and cuts characters in native code. ASCII, where a character is a byte, is inline, and other text calls Rust.

use crate::codegen::micro::{Int, View};
use crate::nodes::Expansion;
use crate::nodes::library::signed::IntWire;

fn starts_a_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

pub(super) fn count(text: View) -> Int {
    let count = |text: &[u8], _| text.iter().filter(|&&byte| starts_a_character(byte)).count() as u64;
    let in_rust = || [text.call("the count of characters", text.length().constant(0), count)];
    text.high_bits().rarely_replaces([text.length()], in_rust)[0]
}

/// How many bytes the first `count` characters have, as far as there are any.
fn size_of_first<'b>(text: View<'b>, count: Int<'b>) -> Int<'b> {
    text.call("the search for a character", count, |text, count| {
        let mut starts = text.iter().enumerate().filter(|&(_, &byte)| starts_a_character(byte));
        starts.nth(count as usize).map_or(text.len(), |(offset, _)| offset) as u64
    })
}

/// Gives the `substring` of the first wire as a view of it, with no copy.
pub(super) fn substring(e: &Expansion, start: IntWire, count: Option<IntWire>) {
    // Places before the first use up some of the count.
    let is_early = start.sign(e) | e.int(1).eq(0);
    let (skipped, before) = (is_early.select(0, e.int(1) - 1), is_early.select(1 - e.int(1), 0));
    let taken = match count {
        Some(count) => {
            e.fail_if(count.sign(e));
            // The clamp changes no count that is needed, and bounds the result.
            (e.int(2) - before.min(e.int(2))).min(count.ends().1.max(0) as u64)
        }
        None => e.word(u64::MAX),
    };

    let text = e.view(0).part(e.word(0), e.is_wanted().select(u64::MAX, 0));
    let from = skipped.min(text.length());
    let size = taken.min(text.length() - from);
    // SAFETY: `from` and `size` are held to the text, and so is what Rust gives in their place.
    let part = unsafe {
        let looked_at = if count.is_some() { from + size } else { from };
        let [from, size] = text.part_unchecked(e.word(0), looked_at).high_bits().rarely_replaces([from, size], || {
            let from = size_of_first(text, skipped);
            let rest = text.part_unchecked(from, text.length() - from);
            [from, if count.is_some() { size_of_first(rest, taken) } else { rest.length() }]
        });
        text.part_unchecked(from, size)
    };

    let whole = e.text(0);
    // A character has at most four bytes.
    let most_taken = usize::try_from(taken.greatest()).ok().and_then(|taken| taken.checked_mul(4));
    let longest = whole.longest().into_iter().chain(most_taken).min();
    // SAFETY: it is some of the characters of the whole: both cuts follow ASCII, or were found by Rust.
    e.give(unsafe { part.text(longest, whole.is_plain()) });
}
