//! Strings drawn from sets of characters such as `a-z0-9`.

use crate::value::has_part;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::chains::Chains;
use crate::codegen::micro::Rope;
use crate::diagnostic::Cost;
use crate::nodes::library::primitives::{Divisor, LONGEST_INLINE_LIST, TextLimit, mix, window, xx_chain};
use crate::nodes::{Accepted, Bill, Body, Call, Declined, Extent, Facts, Node, Purity, Refusal};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::checked(
            "char_buf(seed: u64 @counter, #charset: str, length: u64) -> str",
            "`length` characters of a set such as `A-Z0-9`, decided by the seed. An empty set means `a-z`.",
            char_buf,
        ),
        Node::checked(
            "random_string(#charset: str = \"A-Za-z0-9\", #length: u64 = 8) -> str",
            "`length` fresh characters of the set.",
            |call| {
                let (alphabet, length) = (Alphabet::required(call)?, TextLimit::of(call).size(call.u64(1))?);
                let (extent, width) = (alphabet.extent(length as u64), alphabet.width());
                call.cost(move |_| of_drawing(length as f64, width));
                let draw = call.world().draw;
                Ok(Body::writer(move |out: &mut String| alphabet.write(hashes(draw(), 0..length), out))
                    .of_extent(extent))
            },
        )
        .with_purity(Purity::Nondeterministic),
        Node::checked(
            "combinations(input: u64 @counter, #pattern: str) -> str",
            "One character from each set of `A-Z;0-9`, counting through them all with the first place fastest.",
            combinations,
        )
        .accepting(every_place_varies),
        Node::checked(
            "char_image_extract(input: u64 @counter, #charset: str, #image_size: u64 in 1.., #slice_size: u64, \
             #seed: u64 = 0) -> str",
            "A slice, placed by the input, of one text of `image_size` characters of the set.",
            char_image_extract,
        ),
    ]);
}

/// To keep a character of a set. No set has more than `table_entries`, so it is paid for once it is read.
const CHARACTER: Cost = Cost::new(25.0, 8.0);

/// The bill for so many characters of up to `width` bytes.
fn of_drawing(count: f64, width: f64) -> Bill {
    Bill { sure_size: count, ..Bill::new((7.0 + width) * count, width * count) }
}

fn ranges_of(set: &str) -> Result<Vec<RangeInclusive<char>>, Refusal> {
    refuse_regex_habits(set)?;
    let (written, mut ranges) = (Vec::from_iter(set.chars()), Vec::new());
    let mut rest = &written[..];
    while let [first, '-', last, after @ ..] | [first @ last, after @ ..] = rest {
        if first > last {
            let fix = format!("write `{last}-{first}`, or put a plain `-` last");
            return Err(Refusal::new(format!("the range `{first}-{last}` falls, and so is empty")).fix(fix));
        }
        ranges.push(*first..=*last);
        rest = after;
    }
    Ok(ranges)
}

fn count_of(ranges: &[RangeInclusive<char>]) -> usize {
    ranges.iter().map(|range| range.clone().count()).fold(0, usize::saturating_add)
}

/// One or more characters, which may repeat.
struct Alphabet {
    characters: Vec<char>,
    count: Divisor,
}

impl Alphabet {
    /// The characters of `set`, if it has any. They are taken out of `room`.
    fn read(set: &str, room: &mut usize) -> Result<Option<Self>, Refusal> {
        let ranges = ranges_of(set)?;
        *room =
            room.checked_sub(count_of(&ranges)).ok_or("there are more characters than the limit `table_entries`")?;
        let characters: Vec<_> = ranges.into_iter().flatten().collect();
        Ok(Divisor::length_of(&characters).map(|count| Self { characters, count }))
    }

    /// The characters of the call's first constant, which must have some.
    fn required(call: &Call) -> Result<Self, Refusal> {
        let alphabet = Self::read(call.str(0), &mut { call.limits().table_entries })?;
        let alphabet = alphabet.ok_or("expected a set of at least one character")?;
        call.spend(CHARACTER * alphabet.characters.len() as f64)?;
        Ok(alphabet)
    }

    /// The bytes of its longest character.
    fn width(&self) -> f64 {
        self.characters.iter().max().map_or(1, |character| character.len_utf8()) as f64
    }

    /// That of up to `length` of its characters.
    fn extent(&self, length: u64) -> Extent {
        let one = self.characters.iter().map(|character| Extent::of(character.encode_utf8(&mut [0; 4])));
        one.fold(Extent::plain(0), Extent::or).times(usize::try_from(length).unwrap_or(usize::MAX))
    }

    #[inline]
    fn write(&self, hashes: impl Iterator<Item = u64>, out: &mut String) {
        out.extend(hashes.map(|hash| self.characters[self.count.index(hash)]));
    }
}

fn char_buf(call: &Call) -> Result<Body, Refusal> {
    let mut room = call.limits().table_entries;
    let alphabet = match Alphabet::read(call.str(0), &mut room)? {
        Some(alphabet) => alphabet,
        None => Alphabet::read("a-z", &mut 26)?.expect("it has letters"),
    };
    let (limit, most) = (TextLimit::of(call), call.carries[1].greatest());
    call.spend(CHARACTER * alphabet.characters.len() as f64)?;
    let width = alphabet.width();
    call.cost(move |sizes| of_drawing(sizes.of(1).min(limit.most() as f64), width));
    let (extent, chains) = (alphabet.extent(most), Chains::new(&alphabet.characters, call.build.vector_unit));
    // No length that a row needs is above `most`, and the extent must hold of the others too.
    let body = Body::writer(move |out: &mut String, seed: u64, length: u64| {
        limit.size(length.min(most)).map(|length| alphabet.write(xx_chain(seed).take(length), out))
    });
    let body = body.of_extent(extent).unfailing_if(limit.size(most).is_ok());
    let Some(chains) = chains else { return Ok(body) };
    Ok(body.by_text_columns(move |wires, out, ends| {
        /// A chunk's texts are all held at once.
        const MOST_BYTES: u64 = 1 << 24;
        let mut total = 0u64;
        for (end, &length) in ends.iter_mut().zip(wires[1].words) {
            total += limit.size(length.min(most)).map_err(|_| Declined)? as u64;
            if total > MOST_BYTES {
                return Err(Declined);
            }
            *end = total;
        }
        chains.write(wires[0].words, ends, out);
        Ok(())
    }))
}

/// A set is no regex, so the brackets of `[a-c]` and the backslash of `\d` would be drawn too.
fn refuse_regex_habits(set: &str) -> Result<(), Refusal> {
    let inside = set.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    if let Some(inside) = inside.filter(|inside| inside.contains(char::is_alphanumeric)) {
        return Err(Refusal::new("the brackets would be among the characters").fix(format!("write `{inside}`")));
    }
    match [("\\d", "0-9"), ("\\w", "A-Za-z0-9_")].into_iter().find(|(class, _)| has_part(set, class)) {
        Some((class, range)) => {
            Err(Refusal::new(format!("`{class}` is no class here")).fix(format!("write `{range}`")))
        }
        None => Ok(()),
    }
}

/// A counter gets to the later places in time, but a hash is expected to fill them, and has only 64 bits.
fn every_place_varies(facts: Facts) -> Accepted {
    if !facts.wires[0].is_hash() {
        return Ok(());
    }
    let mut before = Some(1u64);
    for part in facts.str(0).split(';') {
        let count = ranges_of(part).map_or(1, |ranges| count_of(&ranges).max(1) as u64);
        if before.is_none() && count > 1 {
            let cause = "the pattern of `combinations` has more than a hash can fill, so its last places never vary";
            return Err((Some(0), Refusal::new(cause).fix("use `char_buf`")));
        }
        before = before.and_then(|product| product.checked_mul(count));
    }
    Ok(())
}

fn hashes(seed: u64, places: std::ops::Range<usize>) -> impl Iterator<Item = u64> {
    places.map(move |place| mix(seed.wrapping_add(place as u64)))
}

fn char_image_extract(call: &Call) -> Result<Body, Refusal> {
    call.slice_fits_image(1)?;
    let alphabet = Alphabet::required(call)?;
    let (size, wanted, seed) = (TextLimit::of(call).size(call.u64(1))?, call.u64(2), call.u64(3));
    let width = alphabet.width();
    if width > 1.0 {
        call.cost(move |_| of_drawing(wanted as f64, width));
        // Characters of several widths cannot be found by position, so each slice is drawn afresh.
        return Ok(Body::writer(move |out: &mut String, n: u64| {
            alphabet.write(hashes(seed, window(size, n, wanted)), out)
        }));
    }
    call.spend(Cost::new(5.0, 1.0) * size as f64)?;
    call.cost(move |_| Bill::exactly(wanted as f64, 1.0));
    let mut image = String::with_capacity(size);
    alphabet.write(hashes(seed, 0..size), &mut image);
    Ok(Body::writer(move |out: &mut String, n: u64| out.push_str(&image[window(size, n, wanted)])))
}

fn combinations(call: &Call) -> Result<Body, Refusal> {
    const MOST_INLINE_PLACES: usize = 64;
    let mut room = call.limits().table_entries;
    let places = call.str(0).split(';').filter_map(|part| Alphabet::read(part, &mut room).transpose());
    let places: Arc<[Alphabet]> = places.collect::<Result<_, _>>()?;
    // Polydat counts modulo the number of combinations, which it saturates. That shows only at the greatest input.
    let saturates = places.iter().try_fold(1u64, |product, set| product.checked_mul(set.count.get())).is_none();
    let (inline, characters) = (places.clone(), call.limits().table_entries - room);
    let longest = places.iter().map(Alphabet::width).sum::<f64>();
    call.spend(CHARACTER * characters as f64)?;
    call.cost(move |_| Bill::new(12.0 * longest, longest));
    let body = Body::writer(move |out: &mut String, n: u64| {
        let mut rest = if saturates && n == u64::MAX { 0 } else { n };
        for alphabet in &*places {
            let digit;
            (rest, digit) = alphabet.count.divide(rest);
            out.push(alphabet.characters[digit as usize]);
        }
    });
    if inline.len() > MOST_INLINE_PLACES || characters > LONGEST_INLINE_LIST {
        return Ok(body);
    }
    // Each translation makes a table of strings for each place.
    call.weigh(20.0 * inline.len() as f32 + characters as f32 / 2.0);
    Ok(body.expand(move |e| {
        let mut rest = if saturates { e.int(0).eq(u64::MAX).select(0, e.int(0)) } else { e.int(0) };
        e.give(inline.iter().fold(Rope::default(), |rope, Alphabet { characters, count }| {
            let digit;
            (rest, digit) = (rest / count.get(), rest % count.get());
            rope + Rope::entry(&characters.iter().map(char::to_string).collect(), digit)
        }));
    }))
}
