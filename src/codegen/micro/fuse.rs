//! Makes fewer appends of a rope, by putting its neighbours into an entry's table. A row of text is bound by its stores.

use super::text::LONGEST_PACKED;
use super::{Piece, Rope, Strings};

/// A longer list may serve other pieces too, and a second copy of it would cost the cache more than a store saves.
const MOST_COPIED: usize = 64;

/// No longer list is joined to another.
const MOST_JOINED: usize = 4096;

/// How many stores an entry takes, and whether it is a single word.
fn shape_of(longest: usize) -> (usize, bool) {
    (longest.div_ceil(16), longest < 8)
}

impl Rope {
    /// The same text. Entries at one index are one entry, and a short list takes in a literal that needs no further store.
    pub(super) fn fused(&self) -> Self {
        let mut pieces = Vec::<Piece>::with_capacity(self.0.len());
        for piece in &self.0 {
            pieces.push(piece.clone());
            while let Some((count, fused)) = fused_ending(&pieces) {
                pieces.truncate(pieces.len() - count);
                pieces.push(fused);
            }
        }
        Self(pieces)
    }
}

/// One piece for the last few, and how many those are.
fn fused_ending(pieces: &[Piece]) -> Option<(usize, Piece)> {
    let (count, index, strings) = match pieces {
        [.., Piece::Entry { index, strings: first }, Piece::Entry { index: other, strings: second }]
            if index == other =>
        {
            (2, index, joined(first, "", second)?)
        }
        [
            ..,
            Piece::Entry { index, strings: first },
            Piece::Literal(between),
            Piece::Entry { index: other, strings: second },
        ] if index == other => (3, index, joined(first, between, second)?),
        [.., Piece::Entry { index, strings }, Piece::Literal(after)] => (2, index, wrapped("", strings, after)?),
        [.., Piece::Literal(before), Piece::Entry { index, strings }] => (2, index, wrapped(before, strings, "")?),
        _ => return None,
    };
    Some((count, Piece::Entry { index: *index, strings }))
}

fn joined(first: &Strings, between: &str, second: &Strings) -> Option<Strings> {
    let pairs = || first.iter().zip(second.iter());
    let fits = first.len() == second.len()
        && first.len() <= MOST_JOINED
        && pairs().all(|(a, b)| a.len() + between.len() + b.len() <= LONGEST_PACKED);
    fits.then(|| pairs().map(|(a, b)| [a, between, b].concat()).collect())
}

fn wrapped(before: &str, strings: &Strings, after: &str) -> Option<Strings> {
    let longest = (strings.len() <= MOST_COPIED).then(|| strings.longest())?;
    let grown = before.len() + longest + after.len();
    let is_free = grown <= LONGEST_PACKED && shape_of(grown) == shape_of(longest);
    is_free.then(|| strings.iter().map(|text| [before, text, after].concat()).collect())
}
