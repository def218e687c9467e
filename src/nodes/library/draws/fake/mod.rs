//! `fake.*`, and Polydat's nodes that read lists. Each text is an entry of a list, or a few of them joined.

mod lists;
mod mailbox;

use std::sync::Arc;

use super::words::{further, further_inline};
use crate::codegen::micro::{Int, Rope};
use crate::diagnostic::Cost;
use crate::nodes::library::primitives::{listed, mix, mix_inline};
use crate::nodes::shape::extent_of;
use crate::nodes::{Body, Call, Expansion, Extent, Node};
use crate::runtime::Lazy;
use crate::value::{ValueRef, push_text};
use lists::*;

/// Lists, each with what stands before its entry. The first takes the word, and each other a further one.
type Parts = &'static [(&'static str, &'static Lazy<List>)];

pub(in crate::nodes::library) fn add(nodes: &mut Vec<Node>) {
    static DRAWS: [(&str, &str, Parts); 7] = [
        ("first_name", "A first name, as often as in the United States.", &[("", &FIRST_NAMES)]),
        ("last_name", "A last name, as often as in the United States.", &[("", &LAST_NAMES)]),
        ("street", "Such as `12 Oak Avenue`.", &[("", &HOUSE_NUMBERS), (" ", &STREETS), (" ", &STREET_KINDS)]),
        ("company", "Such as `Baker Foods Ltd.`", &[("", &LAST_NAMES), (" ", &TRADES), (" ", &COMPANY_FORMS)]),
        (
            "phone",
            "Such as `+1-212-555-0142`, which is kept for fiction.",
            &[("", &AREA_CODES), ("-555-", &PHONE_LINES)],
        ),
        ("ipv4", "An address that is kept for documentation.", &[("", &ADDRESSES)]),
        ("user_agent", "What a web browser calls itself.", &[("", &USER_AGENTS)]),
    ];
    for &(name, doc, parts) in &DRAWS {
        let body = move |call: &Call| Ok(joined(call, parts, |word| word, |word| word));
        nodes.push(Node::new(&format!("fake.{name}(word: u64) -> str"), doc, body).ours());
    }
    nodes.extend([
        Node::new(
            "fake.email(word: u64, first: str, last: str) -> str",
            "Such as `jose.muller@example.com` for `José` and `Müller`. Any texts give a valid address.",
            |call| Ok(email(call)),
        )
        .ours(),
        Node::new(
            "fake.place(word: u64) -> (city: str, region: str, country: str)",
            "A large city, as often as its people, with its region and its country.",
            |call| Ok(place(call)),
        )
        .ours(),
    ]);

    // A country's name goes with its code. Any other two lists are independent of each other.
    static OF_POLYDAT: [(&str, &str, u64, Parts); 7] = [
        ("first_names", "A woman's first name, by frequency.", 1, &[("", &FEMALE_NAMES)]),
        ("first_names_male", "A man's first name, by frequency.", 2, &[("", &MALE_NAMES)]),
        ("full_names", "A first and a last name, by frequency.", 3, &[("", &FIRST_NAMES), (" ", &LAST_NAMES)]),
        ("state_codes", "The two letters of a US state, or `DC`.", 4, &[("", &STATE_CODES)]),
        ("country_names", "The name of a country or territory of ISO 3166-1.", 5, &[("", &COUNTRY_NAMES)]),
        ("country_codes", "The two letters of the same.", 5, &[("", &COUNTRY_CODES)]),
        ("nationalities", "Such as `Kenyan`.", 6, &[("", &NATIONALITIES)]),
    ];
    for &(name, doc, salt, parts) in &OF_POLYDAT {
        let body = move |call: &Call| {
            Ok(joined(call, parts, move |n| mix(n ^ salt << 56), move |n| mix_inline(n ^ (salt << 56))))
        };
        nodes.push(
            Node::new(&format!("{name}(input: u64 @counter) -> str"), doc, body).akin("the list is not Polydat's"),
        );
    }
}

impl Call<'_> {
    /// Pays for a pick among so many texts, and for the table that native code copies them from. The list itself is
    /// shared by all programs.
    fn picks_among(&self, count: usize) {
        self.weigh(30.0);
        self.owe(Cost::new(20.0, 0.0) * count as f64);
        self.tariff.borrow_mut().table_weight += count as f32 / 4.0;
    }
}

/// The text of `parts`, for the word that `word_of` makes of the wire.
fn joined(
    call: &Call,
    parts: Parts,
    word_of: impl Fn(u64) -> u64 + Copy + Send + Sync + 'static,
    word_of_inline: impl Fn(Int) -> Int + Copy + Send + Sync + 'static,
) -> Body {
    let parts: Arc<[(&str, &List)]> = parts.iter().map(|&(before, list)| (before, &**list)).collect();
    let mut extent = Extent::plain(0);
    for (before, list) in &*parts {
        call.picks_among(list.texts.len());
        extent = extent.then(Extent::of(before)).then(list.extent);
    }
    if let [("", List { texts, weights, .. })] = parts[..] {
        return listed(
            texts.clone(),
            move |n| weights.place(word_of(n)),
            move |n| weights.place_inline(word_of_inline(n)),
        );
    }
    let inline = parts.clone();
    let body = Body::writer(move |out: &mut String, n: u64| {
        let word = word_of(n);
        for (index, (before, list)) in (0..).zip(&*parts) {
            push_text(before, out);
            push_text(list.text(if index == 0 { word } else { further(word, index) }), out);
        }
    });
    body.of_extent(extent).expand(move |e| {
        let (word, mut rope) = (word_of_inline(e.int(0)), Rope::default());
        for (index, &(before, list)) in (0..).zip(&*inline) {
            rope = rope + before + list.rope(if index == 0 { word } else { further_inline(word, index) });
        }
        e.give(rope);
    })
}

fn place(call: &Call) -> Body {
    let (cities, [regions, countries]) = &*PLACES;
    let lists = [&cities.texts, regions, countries];
    call.picks_among(3 * cities.texts.len());
    let body = Body::variadic(move |wires, results| {
        let place = cities.weights.place(wires.get(0).as_u64().unwrap_or(0)) as usize;
        for (result, texts) in lists.iter().enumerate() {
            results.set(result, ValueRef::Str(&texts[place]));
        }
    });
    body.of_extent(cities.extent.or(extent_of(regions)).or(extent_of(countries))).expand(move |e| {
        let place = cities.weights.place_inline(e.int(0));
        for texts in lists {
            e.give(Rope::entry(texts, place));
        }
    })
}

fn email(call: &Call) -> Body {
    let domains = &*DOMAINS;
    call.picks_among(2 * mailbox::MOST_TABULATED);
    call.work(2000.0);
    let extent = Extent::plain(2 * mailbox::LONGEST + 2).then(domains.extent);
    let body = Body::writer(move |out: &mut String, word: u64, first: &str, last: &str| {
        mailbox::write(first, out);
        out.push('.');
        mailbox::write(last, out);
        out.push('@');
        push_text(domains.text(word), out);
    });
    body.of_extent(extent).expand(move |e| e.give(spelt(e, 1) + "." + spelt(e, 2) + "@" + domains.rope(e.int(0))))
}

/// A wire as an address spells it. An entry of a list becomes the same entry of another.
fn spelt(e: &Expansion, wire: usize) -> Rope {
    e.text(wire)
        .tabulated(mailbox::write, mailbox::MOST_TABULATED)
        .unwrap_or_else(|| e.appended(wire, Arc::new(|name, out| mailbox::write(name.as_str().unwrap_or(""), out))))
}
