//! A pattern with its repeats written out, and with the bits of each pick fixed at build.
//!
//! The picks are the digits of a word read as a fraction, in mixed radix. A pick has its digit whether or not a row
//! reaches it, so no pick waits for another, and all can be made in lanes.

use std::sync::Arc;

use super::parser::{Alternatives, Atom, Class, Repeated};
use crate::nodes::library::draws::choices::place_among;
use crate::nodes::library::draws::words::further;
use crate::nodes::{Extent, Refusal};
use crate::value::push_text;

/// The most characters and groups, once repeats are written out.
const MOST_PLACES: usize = 1 << 16;

/// The most outcomes that are taken from one word, so that their chances agree to 1 part in 2^24.
const OUTCOMES_A_WORD: u64 = 1 << 40;

/// A number below `count`: the whole part of `count` times the fraction `word * scale / 2^64`.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    /// Which word: 0 for the draw's own.
    pub word: u64,
    /// The product of the counts of the picks that the word has given before.
    pub scale: u64,
    pub count: u64,
}

pub(super) enum Part {
    Literal(String),
    Character(Arc<Class>, Pick),
    /// One of the sequences.
    Either(Vec<Vec<Part>>, Pick),
    /// The first of the sequences, as many as are picked.
    Leading(Vec<Vec<Part>>, Pick),
}

pub(super) struct Plan {
    pub parts: Vec<Part>,
    pub places: usize,
}

impl Plan {
    pub fn new(alternatives: &Alternatives) -> Result<Self, Refusal> {
        let (mut planner, mut parts) = (Planner { word: 0, scale: 1, places: 0 }, Vec::new());
        planner.alternatives(alternatives, &mut parts)?;
        Ok(Self { parts, places: planner.places })
    }

    pub fn write(&self, word: u64, out: &mut String) {
        Words { first: word, index: 0, current: word }.write(&self.parts, out);
    }
}

pub(super) fn extent_of(parts: &[Part]) -> Extent {
    let of_part = |part: &Part| match part {
        Part::Literal(text) => Extent::of(text),
        Part::Character(class, _) => {
            // Only ASCII is ever escaped, and the last character is the longest.
            let telling = class.characters().take_while(char::is_ascii).chain([class.at(class.count() - 1)]);
            telling.map(|character| Extent::of(character.encode_utf8(&mut [0; 4]))).fold(Extent::plain(0), Extent::or)
        }
        Part::Either(sequences, _) => sequences.iter().map(|parts| extent_of(parts)).fold(Extent::plain(0), Extent::or),
        Part::Leading(sequences, _) => {
            sequences.iter().map(|parts| extent_of(parts)).fold(Extent::plain(0), Extent::then)
        }
    };
    parts.iter().map(of_part).fold(Extent::plain(0), Extent::then)
}

struct Planner {
    word: u64,
    scale: u64,
    places: usize,
}

impl Planner {
    fn pick(&mut self, count: u64) -> Pick {
        if self.scale.saturating_mul(count) > OUTCOMES_A_WORD {
            (self.word, self.scale) = (self.word + 1, 1);
        }
        let pick = Pick { word: self.word, scale: self.scale, count };
        self.scale *= count;
        pick
    }

    fn take_place(&mut self) -> Result<(), Refusal> {
        self.places += 1;
        if self.places <= MOST_PLACES {
            return Ok(());
        }
        let cause =
            format!("the pattern has more than {MOST_PLACES} characters and groups once its repeats are written out");
        Err(Refusal::new(cause).fix("for a long text use `draw.text`, `draw.bytes` or `char_buf`"))
    }

    fn alternatives(&mut self, alternatives: &Alternatives, parts: &mut Vec<Part>) -> Result<(), Refusal> {
        if let [only] = &alternatives[..] {
            return self.sequence(only, parts);
        }
        let (pick, mut sequences) = (self.pick(alternatives.len() as u64), Vec::new());
        for alternative in alternatives {
            self.take_place()?;
            let mut sequence = Vec::new();
            self.sequence(alternative, &mut sequence)?;
            sequences.push(sequence);
        }
        parts.push(Part::Either(sequences, pick));
        Ok(())
    }

    fn sequence(&mut self, sequence: &[Repeated], parts: &mut Vec<Part>) -> Result<(), Refusal> {
        for &Repeated { ref atom, fewest, most } in sequence {
            if most == 0 {
                self.take_place()?;
            }
            for _ in 0..fewest {
                self.atom(atom, parts)?;
            }
            if fewest < most {
                let (pick, mut sequences) = (self.pick(u64::from(most - fewest) + 1), Vec::new());
                for _ in fewest..most {
                    let mut sequence = Vec::new();
                    self.atom(atom, &mut sequence)?;
                    sequences.push(sequence);
                }
                parts.push(Part::Leading(sequences, pick));
            }
        }
        Ok(())
    }

    fn atom(&mut self, atom: &Atom, parts: &mut Vec<Part>) -> Result<(), Refusal> {
        self.take_place()?;
        let class = match atom {
            Atom::Group(alternatives) => return self.alternatives(alternatives, parts),
            Atom::Class(class) => class,
        };
        match (class.only(), parts.last_mut()) {
            (Some(character), Some(Part::Literal(text))) => text.push(character),
            (Some(character), _) => parts.push(Part::Literal(character.into())),
            (None, _) => parts.push(Part::Character(class.clone(), self.pick(class.count()))),
        }
        Ok(())
    }
}

/// A row's words, of which the one last used is kept.
struct Words {
    first: u64,
    index: u64,
    current: u64,
}

impl Words {
    #[inline]
    fn picked(&mut self, pick: Pick) -> usize {
        // Picks come in rising order of their words.
        if pick.word != self.index {
            (self.index, self.current) = (pick.word, further(self.first, pick.word));
        }
        place_among(self.current.wrapping_mul(pick.scale), pick.count) as usize
    }

    fn write(&mut self, parts: &[Part], out: &mut String) {
        for part in parts {
            match part {
                Part::Literal(text) => push_text(text, out),
                Part::Character(class, pick) => out.push(class.at(self.picked(*pick) as u64)),
                Part::Either(sequences, pick) => {
                    let place = self.picked(*pick);
                    self.write(&sequences[place], out);
                }
                Part::Leading(sequences, pick) => {
                    for sequence in &sequences[..self.picked(*pick)] {
                        self.write(sequence, out);
                    }
                }
            }
        }
    }
}
