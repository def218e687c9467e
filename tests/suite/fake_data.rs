//! `fake.*`, and Polydat's nodes that read lists.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use dynadat::Options;

use crate::common::{engines, kernel, path};
use crate::text_draws::{assert_frequencies, digest, sample};

fn list(name: &str) -> Vec<Vec<String>> {
    let file = std::fs::read_to_string(path(&format!("src/nodes/library/draws/fake/lists/{name}.tsv"))).unwrap();
    file.lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').map(String::from).collect())
        .collect()
}

fn weights(name: &str, fields: &[usize]) -> Vec<(String, f64)> {
    let weight = |row: &[String]| fields.iter().map(|&field| row[field].parse::<f64>().unwrap()).sum();
    list(name).iter().map(|row| (row[0].clone(), weight(row))).collect()
}

#[test]
fn the_values_never_change() {
    let draws = "first := fake.first_name()\nlast := fake.last_name()\nemail := fake.email(first, last)
        (city, region, country) := fake.place()\nstreet := fake.street()\ncompany := fake.company()
        phone := fake.phone()\nip := fake.ipv4()\nagent := fake.user_agent()\nother := fake.email(city + last, 'Ñ')";
    let nodes = "input n: u64\na := first_names(n)\nb := first_names_male(n)\nc := full_names(n)\nd := state_codes(n)
        e := country_names(n)\nf := country_codes(n)\ng := nationalities(n)";
    // Rows show only some entries, so the files are pinned too.
    let files = crate::common::files("src/nodes/library/draws/fake/lists", "tsv");
    let entries: String = files
        .iter()
        .flat_map(|file| list(file.file_stem().unwrap().to_str().unwrap()))
        .map(|row| row.join("\t"))
        .collect();
    let found = format!("{} {} {:016x}", digest(draws), digest(nodes), xxhash_rust::xxh3::xxh3_64(entries.as_bytes()));
    expect_test::expect!["91c4e867bd5162e5 08eebae34a84b892 585d3f5f4497bed5"].assert_eq(&found);
}

#[test]
fn names_come_as_often_as_their_lists_say() {
    for (call, name, fields) in [
        ("fake.first_name()", "first_names", &[1, 2][..]),
        ("fake.last_name()", "last_names", &[1]),
        ("first_names(n)", "first_names", &[1]),
        ("first_names_male(n)", "first_names", &[2]),
    ] {
        let weights = weights(name, fields);
        assert!(HashSet::<_>::from_iter(weights.iter().map(|(name, _)| name)).len() >= 1000);
        assert!(weights.iter().any(|(name, _)| !name.is_ascii()));
        assert_frequencies(&sample(call, 100_000), weights);
    }
    assert_frequencies(&sample("state_codes(n)", 20_000), list("state_codes").iter().map(|row| (&row[0], 1.0)));
    let countries = sample(r#""{country_codes(n)} {country_names(n)}""#, 20_000);
    assert_frequencies(&countries, list("countries").iter().map(|row| (row[..2].join(" "), 1.0)));
}

#[test]
fn a_city_lies_in_its_region_and_country() {
    let places = list("places");
    assert!(places.len() >= 500 && HashSet::<_>::from_iter(places.iter().map(|row| &row[2])).len() >= 20);
    let found = sample("\"{a}/{b}/{c}\"\n(a, b, c) := fake.place()", 100_000);
    assert_frequencies(&found, places.iter().map(|row| (row[..3].join("/"), row[3].parse().unwrap())));
}

#[test]
fn an_address_follows_its_name() {
    let long = "x".repeat(200);
    for (first, last, mailbox) in [
        ("José", "Müller", "jose.muller"),
        ("Mary Ann", "O'Neil-Weiß 2", "maryann.oneilweiss2"),
        ("İpek", "Łoś Ærø", "ipek.losaero"),
        ("Zoe\u{308}", "Nguyễn", "zoe.nguyen"),
        ("Дмитрий", "Παπάς", "dmitrii.papas"),
        ("", "李 @.", "user.user"),
        (&long, "a", &format!("{}.a", &long[..31])),
    ] {
        for engine in engines() {
            let source = format!("input n: u64\nextern last: str = \"{last}\"\ny := fake.email(\"{first}\", last)");
            let mut kernel = kernel(&source, &Options::default(), engine);
            assert_eq!(kernel.pull("y").unwrap().to_string().split_once("@example.").unwrap().0, mailbox);
        }
    }
}

#[test]
fn any_text_gives_a_valid_address() {
    let is_name = |name: &str| {
        (1..32).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    for address in sample("fake.email(chr(n + 1), fake.last_name())", 0x2200) {
        let (mailbox, domain) = address.split_once('@').unwrap();
        assert!(mailbox.split_once('.').is_some_and(|(first, last)| is_name(first) && is_name(last)), "{address}");
        assert!(["example.com", "example.net", "example.org"].contains(&domain), "{address}");
    }
}

#[test]
fn numbers_lie_in_the_ranges_kept_for_examples() {
    for address in sample("fake.ipv4()", 5000) {
        assert!(address.parse::<Ipv4Addr>().unwrap().is_documentation(), "{address}");
    }
    for phone in sample("fake.phone()", 5000) {
        assert!(phone.len() == 15 && phone.starts_with("+1-") && &phone[6..13] == "-555-01", "{phone}");
    }
}
