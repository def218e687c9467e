//! The filler prose that `hashed_lorem_extract` cuts from.

use crate::codegen::micro::{Excerpts, Rope};
use crate::nodes::library::primitives::{Divisor, mix, window, xx, xx_inline};
use crate::nodes::{Body, Extent};
use crate::runtime::Lazy;

/// The length that Polydat's text has, which decides where windows start and how long the longest is.
const LENGTH: usize = 92_818;

const WORDS: &str = "\
    a ad agrum alta amnis ante aqua arbor aura autem bene brevis caelum campus cantat clara colles cum currit de \
    densa diu dormit dum enim et ex fertur flumen folia fons frigida herba hiems hortus iam ibi in inter iter \
    lapis lata lente levis litus longa luna lux manet mare mons mox murus navis nebula nix non nova nox nubes nunc \
    olim per pluvia pons porta post procul quies quoque ramus ripa rursus saepe saxum sed semita semper silva sine \
    sol sonat stella sub super surgit tacet tamen tectum terra trans turris ubi umbra unda vallis venit ventus \
    vesper vetus via videt villa viridis volat";

static PROSE: Lazy<Excerpts> = Lazy::new(|| {
    let words: Vec<&str> = WORDS.split(' ').collect();
    let mut text = String::with_capacity(LENGTH + 256);
    let mut state = 0;
    let mut draw = |count: usize| {
        state += 1;
        (mix(state) % count as u64) as usize
    };
    while text.len() < LENGTH {
        let start = text.len();
        for left in (0..5 + draw(12)).rev() {
            text.push_str(words[draw(words.len())]);
            text.push_str(match (left, draw(9)) {
                (0, _) => ". ",
                (2.., 0) => ", ",
                _ => " ",
            });
        }
        text[start..=start].make_ascii_uppercase();
    }
    text.truncate(LENGTH);
    Excerpts::new(text)
});

/// From `shortest` to `longest` bytes, as far as the prose has them.
pub(super) fn extract(shortest: u64, longest: u64) -> Body {
    // There is no divisor for all 2^64 lengths.
    let (prose, lengths) = (&*PROSE, Divisor::new((longest - shortest).wrapping_add(1)));
    let body = Body::writer(move |out: &mut String, n: u64| {
        let length = shortest + lengths.map_or(n, |lengths| lengths.remainder(n));
        out.push_str(&prose[window(LENGTH, xx(n), length)]);
    });
    body.of_extent(Extent::at_most(longest.min(LENGTH as u64) as usize)).expand(move |e| {
        let n = e.int(0);
        let length = (shortest + lengths.map_or(n, |lengths| n % lengths.get())).min(LENGTH as u64);
        e.give(Rope::excerpt(prose, xx_inline(n) % (LENGTH as u64 + 1 - length), length));
    })
}
