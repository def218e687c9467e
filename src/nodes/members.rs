//! Whether a word, or a text, is one of a set that is known at build.
//!
//! | Members | Native code |
//! |---|---|
//! | words in a row | a subtraction and a comparison |
//! | words within 63 of each other | a bit of a mask |
//! | a few words; texts of a few lengths | comparisons, which share the reads of a length |
//! | more | a [perfect hash](super::perfect_hash) finds the one member that it can be |

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::body::Body;
use super::expansion::Expansion;
use super::perfect_hash::PerfectHash;
use super::returned::Word;
use crate::codegen::micro::{Int, LookupTable, Needle, View, key_words};
use crate::sorting;
use crate::value::numeric::little_endian;

/// So many comparisons cost no more than a table: in a row, and in lanes, which load from one slowly.
const MOST_COMPARED: usize = 3;
const MOST_COMPARED_IN_LANES: usize = 8;

/// A set with a longer text is looked up in Rust.
const LONGEST_TABULATED: usize = 48;

/// 1 where it is `is_member` that its one wire is among `members`, and otherwise 0.
pub(crate) fn among_words(members: impl IntoIterator<Item = u64>, is_member: bool) -> Body {
    let set: Arc<FxHashSet<u64>> = Arc::new(members.into_iter().collect());
    let held = set.clone();
    Body::new(move |word: Word| u64::from(held.contains(&word.0) == is_member))
        .expand(move |e| e.give(is_among(e, e.int(0), set.iter().copied().collect()) ^ u64::from(!is_member)))
}

/// The same of a text.
pub(crate) fn among_texts<'a>(members: impl IntoIterator<Item = &'a str>, is_member: bool) -> Body {
    let set: Arc<FxHashSet<Box<[u8]>>> = Arc::new(members.into_iter().map(|text| text.as_bytes().into()).collect());
    let held = set.clone();
    Body::new(move |text: &str| u64::from(held.contains(text.as_bytes()) == is_member))
        .reading_bytes(move |e| e.give(text_is_among(e, &set) ^ u64::from(!is_member)))
}

/// 1 where `word` is one of `members`.
pub(super) fn is_among<'b>(e: &Expansion<'b>, word: Int<'b>, mut members: Vec<u64>) -> Int<'b> {
    // In this order small negative numbers lie beside small positive ones.
    sorting::sort_by_key(&mut members, |&member| member as i64);
    members.dedup();
    let compared = || members.iter().fold(e.word(0), |found, &member| found | word.eq(member));
    let &[least, .., greatest] = &members[..] else { return compared() };
    let span = greatest.wrapping_sub(least);
    if span == members.len() as u64 - 1 {
        return (word - least).le(span);
    }
    if span < 63 && members.len() > 2 {
        let base = if least < 63 && greatest < 63 { 0 } else { least };
        let mask = members.iter().fold(0, |mask, member| mask | 1 << member.wrapping_sub(base));
        return (mask >> (word - base).min(63)) & 1;
    }
    if members.len() <= if e.is_for_lanes() { MOST_COMPARED_IN_LANES } else { MOST_COMPARED } {
        return compared();
    }
    let Some(hash) = PerfectHash::of(&members) else { return compared() };
    hash.table(|member| members[member]).at(hash.place(word)).eq(word)
}

fn text_is_among<'b>(e: &Expansion<'b>, set: &Arc<FxHashSet<Box<[u8]>>>) -> Int<'b> {
    let mut members: Vec<&[u8]> = set.iter().map(|member| &**member).collect();
    sorting::sort(&mut members);
    let text = e.view(0);
    by_length(e, text, &members).or_else(|| by_table(text, &members)).unwrap_or_else(|| {
        let set = set.clone();
        text.call("the lookup in a set of texts", e.word(0), move |text, _| set.contains(text).into()) & 1
    })
}

/// The members of each length of up to a word are a set of words. There is none if that takes many reads.
fn by_length<'b>(e: &Expansion<'b>, text: View<'b>, members: &[&[u8]]) -> Option<Int<'b>> {
    let (mut words, mut others) = ([const { Vec::new() }; 9], Vec::new());
    for &member in members {
        // A text of another length is read as 0.
        if member.len() <= 8 && little_endian(member) != 0 {
            words[member.len()].push(little_endian(member));
        } else {
            others.push(member);
        }
    }
    let words: Vec<_> = words.into_iter().enumerate().filter(|(_, members)| !members.is_empty()).collect();
    if words.len() + others.len() > MOST_COMPARED {
        return None;
    }
    let mut found = e.word(0);
    for (length, members) in words {
        found = found | is_among(e, text.number_if_of(length), members);
    }
    for member in others {
        found = found | text.equals(Needle::Known(str::from_utf8(member).ok()?));
    }
    Some(found)
}

/// Hashes a text's length and words, and compares them with those of the member at that place.
fn by_table<'b>(text: View<'b>, members: &[&[u8]]) -> Option<Int<'b>> {
    const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
    let longest = members.iter().map(|member| member.len()).max().filter(|&longest| longest <= LONGEST_TABULATED)?;
    let count = longest.div_ceil(8).max(1);
    let keys: Vec<_> = members.iter().map(|member| key_words(member, count)).collect();
    let mut fingerprints = Vec::with_capacity(members.len());
    for (member, words) in members.iter().zip(&keys) {
        let mix = |mixed: u64, word| mixed.wrapping_mul(MIXER).rotate_left(32) ^ word;
        fingerprints.push(words.iter().fold(member.len() as u64, mix));
    }
    let hash = PerfectHash::of(&fingerprints)?;

    let words = text.key_words(count);
    let place = hash.place(words.iter().fold(text.length(), |mixed, &word| (mixed * MIXER).rotate_left(32) ^ word));
    let differs = |table: LookupTable<u64>, word: Int<'b>| table.at(place) ^ word;
    let mut difference = differs(hash.table(|member| members[member].len() as u64), text.length());
    for (index, &word) in words.iter().enumerate() {
        difference = difference | differs(hash.table(|member| keys[member][index]), word);
    }
    Some(difference.eq(0))
}
