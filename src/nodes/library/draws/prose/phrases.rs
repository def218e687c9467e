//! The phrases that prose is made of, laid out so that one of any length is found with no table.

use crate::codegen::micro::Excerpts;
use crate::nodes::library::primitives::Arithmetic;
use crate::runtime::Lazy;

/// How many phrases a kind has of each length.
pub(super) const VARIETY: u64 = 64;

/// A prime above any number of phrases, so that its multiples reach each of them in turn.
const STRIDE: u64 = 2_654_435_761;

/// The phrases that can stand at one place in a sentence.
pub(super) struct Kind {
    /// Each is the names of some lists of `words.txt`.
    forms: &'static [&'static str],
    is_capitalized: bool,
    ending: &'static str,
    pub shortest: u64,
    pub longest: u64,
    /// Where its phrases of length 0 would lie in the text.
    start: u64,
}

/// The whole of a text that is too short for a sentence.
pub(super) const REMARK: Kind = Kind {
    forms: &["letter", "pronoun", "name", "did", "do", "thing", "quality", "noun", "nouns", "when"],
    is_capitalized: true,
    ending: "",
    shortest: 1,
    longest: 8,
    start: 0,
};

pub(super) const SUBJECT: Kind = Kind {
    forms: &["pronoun", "name", "the person", "the trait person"],
    is_capitalized: true,
    ending: " ",
    shortest: 3,
    longest: 26,
    start: REMARK.end(),
};

pub(super) const VERB: Kind = Kind {
    forms: &["did", "adverb did", "modal do", "modal adverb do"],
    is_capitalized: false,
    ending: " ",
    shortest: 4,
    longest: 22,
    start: SUBJECT.end(),
};

pub(super) const OBJECT: Kind = Kind {
    forms: &[
        "thing",
        "nouns",
        "the noun",
        "quality nouns",
        "the quality noun",
        "the quality noun when",
        "nouns where the place",
    ],
    is_capitalized: false,
    ending: "",
    shortest: 2,
    longest: 39,
    start: VERB.end(),
};

pub(super) static PHRASES: Lazy<Excerpts> = Lazy::new(|| {
    let (lists, mut text) = (lists(), String::with_capacity(OBJECT.end() as usize));
    for kind in [REMARK, SUBJECT, VERB, OBJECT] {
        kind.write_all(&lists, &mut text);
    }
    Excerpts::new(text)
});

impl Kind {
    const fn end(&self) -> u64 {
        self.start + VARIETY / 2 * self.longest * (self.longest + 1)
    }

    /// Where a phrase lies. Those of each length follow those of all shorter ones.
    #[inline]
    pub fn offset<N: Arithmetic + std::ops::Mul<Output = N>>(&self, length: N, which: N) -> N {
        length * (length * (VARIETY / 2) + which) - length * (VARIETY / 2) + self.start
    }

    fn write_all(&self, lists: &[List], text: &mut String) {
        let forms = Vec::from_iter(self.forms.iter().map(|form| Form::new(form, lists)));
        for length in 1..=self.longest as usize {
            if length < self.shortest as usize {
                text.extend(std::iter::repeat_n(' ', length * VARIETY as usize));
                continue;
            }
            // Each word is counted with a space after it.
            let spaced = length + 1 - self.ending.len();
            let counts = Vec::from_iter(forms.iter().map(|form| form.counts[0][spaced]));
            for which in 0..VARIETY {
                let (start, mut rank) = (text.len(), which * STRIDE % counts.iter().sum::<u64>());
                let form = take_share(&mut rank, counts.iter().copied());
                forms[form].write(spaced, rank, text);
                text.pop();
                text.push_str(self.ending);
                if self.is_capitalized {
                    text[start..=start].make_ascii_uppercase();
                }
            }
        }
    }
}

/// The place of the share that `rank` falls in. It becomes the rank within that share.
fn take_share(rank: &mut u64, mut shares: impl Iterator<Item = u64>) -> usize {
    shares.position(|share| rank.checked_sub(share).map(|rest| *rank = rest).is_none()).expect("the rank is in a share")
}

/// A list's name, and its words by their length with a space.
type List = (&'static str, Vec<Vec<String>>);

fn lists() -> Vec<List> {
    let mut lists = Vec::<List>::new();
    let lines = include_str!("words.txt").lines().filter(|line| !line.starts_with('#'));
    for word in lines.flat_map(str::split_ascii_whitespace) {
        match (word.strip_suffix(':'), lists.last_mut()) {
            (None, Some((_, by_length))) => {
                by_length.resize(by_length.len().max(word.len() + 2), Vec::new());
                by_length[word.len() + 1].push(word.replace('_', " ") + " ");
            }
            (name, _) => lists.push((name.expect("a name comes first"), Vec::new())),
        }
    }
    lists
}

/// A word from each of some lists.
struct Form<'a> {
    lists: Vec<&'a [Vec<String>]>,
    /// In how many ways the lists from each one on give each length.
    counts: Vec<[u64; OBJECT.longest as usize + 2]>,
}

impl<'a> Form<'a> {
    fn new(names: &str, all: &'a [List]) -> Self {
        let named = |name| &all.iter().find(|list| list.0 == name).expect("`words.txt` has it").1[..];
        let lists = Vec::from_iter(names.split(' ').map(named));
        let mut form = Self { counts: vec![[0; _]; lists.len() + 1], lists };
        form.counts[form.lists.len()][0] = 1;
        for place in (0..form.lists.len()).rev() {
            form.counts[place] = std::array::from_fn(|length| form.shares(place, length).sum());
        }
        form
    }

    /// The ways to give `length` from the list at `place` on, for each length of that list's word.
    fn shares(&self, place: usize, length: usize) -> impl Iterator<Item = u64> {
        let rests = self.counts[place + 1][..=length].iter().rev();
        self.lists[place].iter().zip(rests).map(|(words, rests)| words.len() as u64 * rests)
    }

    /// Writes the phrase of that rank among those of its length.
    fn write(&self, mut length: usize, mut rank: u64, text: &mut String) {
        for (place, list) in self.lists.iter().enumerate() {
            let words = &list[take_share(&mut rank, self.shares(place, length))];
            let word = &words[(rank % words.len() as u64) as usize];
            text.push_str(word);
            (length, rank) = (length - word.len(), rank / words.len() as u64);
        }
    }
}
