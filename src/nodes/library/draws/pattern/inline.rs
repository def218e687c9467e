//! A plan as a rope. Letters and digits are put together in words, in lanes, and each word is one append.

use super::parser::Class;
use super::plan::{Part, Pick, Plan};
use crate::codegen::micro::{Int, Piece, Rope, Strings};
use crate::nodes::library::draws::words::further_inline;

/// A larger plan is left to Rust.
const MOST_PLACES: usize = 200;

/// The most characters, of all its classes together, that become tables.
const MOST_TABULATED: u64 = 4096;

/// A class of more ranges is a table.
const MOST_RANGES: usize = 4;

/// About how many micro-ops the plan takes, if it is small enough to be inline.
pub(super) fn weight_of(plan: &Plan) -> Option<f32> {
    let tabulated = tabulated(&plan.parts);
    (plan.places <= MOST_PLACES && tabulated <= MOST_TABULATED).then_some(20.0 * plan.places as f32 + tabulated as f32)
}

fn tabulated(parts: &[Part]) -> u64 {
    let of_part = |part: &Part| match part {
        Part::Character(class, _) if !is_computed(class) => class.count(),
        Part::Either(sequences, _) | Part::Leading(sequences, _) => {
            sequences.iter().map(|parts| tabulated(parts)).sum()
        }
        Part::Literal(_) | Part::Character(..) => 0,
    };
    parts.iter().map(of_part).sum()
}

/// Whether a character is found by sums, and is one that no format escapes.
fn is_computed(class: &Class) -> bool {
    class.ranges.len() <= MOST_RANGES && class.characters().all(|character| character.is_ascii_alphanumeric())
}

fn picked(word: Int, pick: Pick) -> Int {
    let word = if pick.word == 0 { word } else { further_inline(word, pick.word) };
    (word * pick.scale).mul_high(pick.count)
}

pub(super) fn rope(word: Int, mut parts: &[Part]) -> Rope {
    let mut rope = Rope::default();
    while let Some(part) = parts.first() {
        let (digits, letters) = (digit_run(parts), letter_run(parts.iter()));
        let (piece, taken) = match part {
            &Part::Character(_, first) if digits >= 2 => {
                // Successive decimal digits of a fraction are those of one number.
                let number = picked(word, Pick { count: 10u64.pow(digits as u32), ..first });
                (Rope::decimal(number, digits as u16), digits)
            }
            Part::Character(..) if !letters.is_empty() => {
                (Piece::Digits { word: packed(word, &letters).id, length: letters.len() as u8 }.into(), letters.len())
            }
            Part::Character(class, pick) => {
                (Rope::entry(&class.characters().map(String::from).collect(), picked(word, *pick)), 1)
            }
            Part::Literal(text) => (text.as_str().into(), 1),
            Part::Either(sequences, pick) => (either(word, sequences, picked(word, *pick)), 1),
            Part::Leading(sequences, pick) => (leading(word, sequences, picked(word, *pick)), 1),
        };
        (rope, parts) = (rope + piece, &parts[taken..]);
    }
    rope
}

/// How many of the first parts, up to eight, are decimal digits from one word.
fn digit_run(parts: &[Part]) -> usize {
    let word_of_digit = |part: &Part| match part {
        Part::Character(class, pick) if class.ranges == [('0'.into(), '9'.into())] => Some(pick.word),
        _ => None,
    };
    let Some(first) = word_of_digit(&parts[0]) else { return 0 };
    parts.iter().take(8).take_while(|part| word_of_digit(part) == Some(first)).count()
}

/// The first parts, up to eight, that are computed characters.
fn letter_run<'a>(parts: impl Iterator<Item = &'a Part>) -> Vec<(&'a Class, Pick)> {
    let letter = |part: &'a Part| match part {
        Part::Character(class, pick) if is_computed(class) => Some((&**class, *pick)),
        _ => None,
    };
    parts.take(8).map_while(letter).collect()
}

/// The bytes of some computed characters, the first lowest.
fn packed<'b>(word: Int<'b>, letters: &[(&Class, Pick)]) -> Int<'b> {
    let (mut bytes, mut firsts) = (word.constant(0), 0);
    for (shift, &(class, pick)) in (0u64..).step_by(8).zip(letters) {
        let place = picked(word, pick);
        let (mut offset, mut before) = (place, 0);
        for (&(first, last), &(next, _)) in class.ranges.iter().zip(&class.ranges[1..]) {
            before += u64::from(last - first + 1);
            offset = place.ge(before).select(place + (u64::from(next - class.ranges[0].0) - before), offset);
        }
        bytes = bytes | offset << shift;
        firsts |= u64::from(class.ranges[0].0) << shift;
    }
    bytes + firsts
}

fn either<'b>(word: Int<'b>, sequences: &[Vec<Part>], place: Int<'b>) -> Rope {
    let ropes = Vec::from_iter(sequences.iter().map(|parts| rope(word, parts)));
    match ropes.iter().map(Rope::literal).collect::<Option<Strings>>() {
        Some(strings) => Rope::entry(&strings, place),
        None => halved(&ropes, 0, place),
    }
}

/// The rope at `place`, of some that start at the place `first`.
fn halved(ropes: &[Rope], first: u64, place: Int) -> Rope {
    if let [only] = ropes {
        return only.clone();
    }
    let (low, high) = ropes.split_at(ropes.len() / 2);
    let middle = first + low.len() as u64;
    Rope::choice(place.lt(middle), halved(low, first, place), halved(high, middle, place))
}

fn leading<'b>(word: Int<'b>, sequences: &[Vec<Part>], count: Int<'b>) -> Rope {
    let mut rope = Rope::default();
    // All are alike. Those that are one computed character each are written whether they count or not.
    if matches!(&sequences[0][..], [Part::Character(class, _)] if is_computed(class)) {
        for (before, eight) in (0u64..).step_by(8).zip(sequences.chunks(8)) {
            let bytes = packed(word, &letter_run(eight.iter().flatten()));
            rope = rope + Rope::leading_digits(bytes, (count - count.min(before)).min(eight.len() as u64));
        }
        return rope;
    }
    for (before, parts) in (0u64..).zip(sequences) {
        rope = rope + Rope::choice(count.gt(before), self::rope(word, parts), Rope::default());
    }
    rope
}
