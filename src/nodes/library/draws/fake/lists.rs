//! The lists in `lists/`, each read when a program first needs it. A file says where its entries come from.
//!
//! Users store what is drawn from them, so no entry, weight or order may change.

use crate::codegen::micro::{Int, Rope, Strings};
use crate::nodes::Extent;
use crate::nodes::library::draws::choices::Weights;
use crate::nodes::shape::extent_of;
use crate::runtime::Lazy;

/// Texts, each with a weight.
pub(super) struct List {
    pub texts: Strings,
    pub weights: Weights,
    pub extent: Extent,
}

impl List {
    fn new<T: Into<Box<str>>>(entries: impl IntoIterator<Item = (T, f64)>) -> Self {
        let (texts, weights): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let texts = Strings::from_iter(texts);
        Self { extent: extent_of(&texts), texts, weights: Weights::new(&weights).expect("a list has weights") }
    }

    fn even<T: Into<Box<str>>>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::new(texts.into_iter().map(|text| (text, 1.0)))
    }

    /// The first field of each row, by the sum of the fields at `weights`.
    fn weighted(file: &'static str, weights: &[usize]) -> Self {
        Self::new(rows(file).map(|row| (row[0], weights.iter().map(|&field| number(row[field])).sum())))
    }

    #[inline]
    pub fn text(&self, word: u64) -> &str {
        &self.texts[self.weights.place(word) as usize]
    }

    pub fn rope(&self, word: Int) -> Rope {
        Rope::entry(&self.texts, self.weights.place_inline(word))
    }
}

/// The fields of each line that is no comment. One that a line lacks is empty.
fn rows(file: &'static str) -> impl Iterator<Item = [&'static str; 4]> {
    file.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let mut fields = line.split('\t');
        std::array::from_fn(|_| fields.next().unwrap_or(""))
    })
}

fn number(field: &str) -> f64 {
    field.parse().expect("a weight is a number")
}

const GIVEN_NAMES: &str = include_str!("lists/first_names.tsv");
const COUNTRIES: &str = include_str!("lists/countries.tsv");

pub(super) static FIRST_NAMES: Lazy<List> = Lazy::new(|| List::weighted(GIVEN_NAMES, &[1, 2]));
pub(super) static FEMALE_NAMES: Lazy<List> = Lazy::new(|| List::weighted(GIVEN_NAMES, &[1]));
pub(super) static MALE_NAMES: Lazy<List> = Lazy::new(|| List::weighted(GIVEN_NAMES, &[2]));
pub(super) static LAST_NAMES: Lazy<List> = Lazy::new(|| List::weighted(include_str!("lists/last_names.tsv"), &[1]));

/// The cities, and the region and the country of each.
pub(super) static PLACES: Lazy<(List, [Strings; 2])> = Lazy::new(|| {
    let file = include_str!("lists/places.tsv");
    (List::weighted(file, &[3]), [1, 2].map(|field| rows(file).map(|row| row[field]).collect()))
});

pub(super) static COUNTRY_CODES: Lazy<List> = Lazy::new(|| List::even(rows(COUNTRIES).map(|row| row[0])));
pub(super) static COUNTRY_NAMES: Lazy<List> = Lazy::new(|| List::even(rows(COUNTRIES).map(|row| row[1])));
pub(super) static NATIONALITIES: Lazy<List> =
    Lazy::new(|| List::even(rows(COUNTRIES).map(|row| row[2]).filter(|name| !name.is_empty())));
pub(super) static STATE_CODES: Lazy<List> =
    Lazy::new(|| List::even(rows(include_str!("lists/state_codes.tsv")).map(|row| row[0])));

/// Most streets are short.
pub(super) static HOUSE_NUMBERS: Lazy<List> =
    Lazy::new(|| List::new((1..=2000).map(|number| (number.to_string(), 1.0 / f64::from(number + 20)))));
pub(super) static STREETS: Lazy<List> = Lazy::new(|| List::weighted(include_str!("lists/streets.tsv"), &[1]));
pub(super) static STREET_KINDS: Lazy<List> = Lazy::new(|| List::weighted(include_str!("lists/street_kinds.tsv"), &[1]));

pub(super) static TRADES: Lazy<List> = Lazy::new(|| List::weighted(include_str!("lists/trades.tsv"), &[1]));
pub(super) static COMPANY_FORMS: Lazy<List> =
    Lazy::new(|| List::weighted(include_str!("lists/company_forms.tsv"), &[1]));

pub(super) static AREA_CODES: Lazy<List> =
    Lazy::new(|| List::even(rows(include_str!("lists/area_codes.tsv")).map(|row| format!("+1-{}", row[0]))));

/// The lines from 555-0100 to 555-0199 are kept for fiction in every area.
pub(super) static PHONE_LINES: Lazy<List> = Lazy::new(|| List::even((100..200).map(|line| format!("{line:04}"))));

/// The hosts of the three networks that RFC 5737 keeps for documentation.
pub(super) static ADDRESSES: Lazy<List> = Lazy::new(|| {
    let hosts = |network| (1..=254).map(move |host| format!("{network}.{host}"));
    List::even(["192.0.2", "198.51.100", "203.0.113"].into_iter().flat_map(hosts))
});

/// RFC 2606 keeps them for examples.
pub(super) static DOMAINS: Lazy<List> =
    Lazy::new(|| List::new([("example.com", 6.0), ("example.net", 2.0), ("example.org", 2.0)]));

/// Each version of a browser is a third commoner than the one before.
pub(super) static USER_AGENTS: Lazy<List> = Lazy::new(|| {
    let mut agents = Vec::new();
    for [text, oldest, newest, weight] in rows(include_str!("lists/user_agents.tsv")) {
        let mut weight = number(weight);
        for version in (number(oldest) as u32..=number(newest) as u32).rev() {
            agents.push((text.replace("{}", &version.to_string()), weight));
            weight *= 0.75;
        }
    }
    List::new(agents)
});
