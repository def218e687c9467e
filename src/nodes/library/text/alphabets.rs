//! Strings drawn from sets of characters such as `a-z0-9`.

use std::sync::Arc;

use crate::micro::Rope;
use crate::nodes::library::context::random_word;
use crate::nodes::library::primitives::{
    Divisor, LONGEST_INLINE_LIST, TextLimit, always_failing, mix, window, xx_chain,
};
use crate::nodes::{Body, Call, Node, Purity};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "char_buf(seed: u64 @counter, #charset: str, length: u64) -> str",
            "`length` characters of a set such as `A-Z0-9`, decided by the seed. An empty set means `a-z`.",
            |call| {
                let mut room = call.limits().table_entries;
                let alphabet = Alphabet::read(call.str(0), &mut room)?.or(Alphabet::read("a-z", &mut 26)?);
                let limit = TextLimit::of(call);
                Ok(Body::writer(move |out: &mut String, seed: u64, length: u64| {
                    limit.size(length).map(|length| {
                        alphabet.iter().for_each(|alphabet| alphabet.write(xx_chain(seed).take(length), out));
                    })
                }))
            },
        ),
        Node::new(
            "random_string(#charset: str = \"A-Za-z0-9\", #length: u64 = 8) -> str",
            "`length` fresh characters of the set.",
            |call| {
                let alphabet = Alphabet::read(call.str(0), &mut { call.limits().table_entries })?;
                let length = TextLimit::of(call).size(call.u64(1));
                Ok(Body::writer(move |out: &mut String| {
                    length
                        .map(|length| alphabet.iter().for_each(|set| set.write(hashes(random_word(), 0..length), out)))
                }))
            },
        )
        .with_purity(Purity::Nondeterministic),
        Node::new(
            "combinations(input: u64 @counter, #pattern: str) -> str",
            "One character from each set of `A-Z;0-9`, counting through them all with the first place fastest.",
            combinations,
        ),
        Node::new(
            "char_image_extract(input: u64 @counter, #charset: str, #image_size: u64, #slice_size: u64, \
             #seed: u64 = 0) -> str",
            "A slice, placed by the input, of one text of `image_size` characters of the set. Fails if that is 0.",
            char_image_extract,
        ),
    ]);
}

/// One or more characters, which may repeat.
struct Alphabet {
    characters: Vec<char>,
    count: Divisor,
}

impl Alphabet {
    /// The characters of `set`, if it has any. They are taken out of `room`.
    fn read(set: &str, room: &mut usize) -> Result<Option<Self>, &'static str> {
        let (written, mut characters) = (Vec::from_iter(set.chars()), Vec::new());
        let mut rest = &written[..];
        while let [first, '-', last, after @ ..] | [first @ last, after @ ..] = rest {
            characters.extend(*first..=*last);
            room.checked_sub(characters.len()).ok_or("there are more characters than the limit `table_entries`")?;
            rest = after;
        }
        *room -= characters.len();
        Ok(Divisor::length_of(&characters).map(|count| Self { characters, count }))
    }

    #[inline]
    fn write(&self, hashes: impl Iterator<Item = u64>, out: &mut String) {
        out.extend(hashes.map(|hash| self.characters[self.count.index(hash)]));
    }
}

fn hashes(seed: u64, places: std::ops::Range<usize>) -> impl Iterator<Item = u64> {
    places.map(move |place| mix(seed.wrapping_add(place as u64)))
}

fn char_image_extract(call: &Call) -> Result<Body, String> {
    let alphabet = Alphabet::read(call.str(0), &mut { call.limits().table_entries })?;
    let alphabet = alphabet.ok_or("expected a set of at least one character")?;
    let (size, wanted, seed) = (TextLimit::of(call).size(call.u64(1))?, call.u64(2), call.u64(3));
    if size == 0 {
        return Ok(always_failing("`image_size` is 0"));
    }
    if !alphabet.characters.iter().all(char::is_ascii) {
        // Characters of several widths cannot be found by position, so each slice is drawn afresh.
        return Ok(Body::writer(move |out: &mut String, n: u64| {
            alphabet.write(hashes(seed, window(size, n, wanted)), out)
        }));
    }
    let mut image = String::with_capacity(size);
    alphabet.write(hashes(seed, 0..size), &mut image);
    Ok(Body::writer(move |out: &mut String, n: u64| out.push_str(&image[window(size, n, wanted)])))
}

fn combinations(call: &Call) -> Result<Body, String> {
    const MOST_INLINE_PLACES: usize = 64;
    let mut room = call.limits().table_entries;
    // A part with no characters stands for itself.
    let place = |part: &str| Alphabet::read(part, &mut room).map(|alphabet| alphabet.ok_or_else(|| part.to_owned()));
    let places: Arc<[Result<Alphabet, String>]> = call.str(0).split(';').map(place).collect::<Result<_, _>>()?;
    // Polydat counts modulo the number of combinations, which it saturates. That shows only at the greatest input.
    let saturates =
        places.iter().flatten().try_fold(1u64, |product, set| product.checked_mul(set.count.get())).is_none();
    let inline = places.clone();
    let body = Body::writer(move |out: &mut String, n: u64| {
        let mut rest = if saturates && n == u64::MAX { 0 } else { n };
        for place in &*places {
            match place {
                Ok(alphabet) => {
                    let digit;
                    (rest, digit) = alphabet.count.divide(rest);
                    out.push(alphabet.characters[digit as usize]);
                }
                Err(text) => out.push_str(text),
            }
        }
    });
    if inline.len() > MOST_INLINE_PLACES || call.limits().table_entries - room > LONGEST_INLINE_LIST {
        return Ok(body);
    }
    Ok(body.expand(move |e| {
        let mut rest = if saturates { e.int(0).eq(u64::MAX).select(0, e.int(0)) } else { e.int(0) };
        e.give(inline.iter().fold(Rope::default(), |rope, place| match place {
            Ok(Alphabet { characters, count }) => {
                let digit;
                (rest, digit) = (rest / count.get(), rest % count.get());
                rope + Rope::entry(&characters.iter().map(char::to_string).collect(), digit)
            }
            Err(text) => rope + text.as_str(),
        }));
    }))
}
