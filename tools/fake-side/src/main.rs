//! Writes the columns of `benches/draws/people.polydat` as CSV with the `fake` crate, and prints `[nanoseconds, bytes]` for
//! a row, as JSON. The argument is the turns.
//!
//! It is given every advantage: the fastest generator, borrowed names, no formatting machinery, no search for what to
//! quote, and an account that may repeat.

#[expect(dead_code)]
#[path = "../../measure/src/clock.rs"]
mod clock;

use std::error::Error;
use std::hint::black_box;

use clock::{Contender, race};
use fake::Fake;
use fake::faker::address::en::{CityName, CountryName, StateName};
use fake::faker::name::en::{FirstName, LastName};
use fake::faker::number::en::NumberWithFormat;
use fake::rand::rngs::SmallRng;
use fake::rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Normal, Zipf};

const BATCH: usize = 1024;

struct People {
    generator: SmallRng,
    heights: Normal<f64>,
    favorites: Zipf<f64>,
}

fn push_number(number: u64, out: &mut String) {
    out.push_str(itoa::Buffer::new().format(number));
}

fn push_two_digits(before: char, number: u8, out: &mut String) {
    out.extend([before, char::from(b'0' + number / 10), char::from(b'0' + number % 10)]);
}

fn push_cents(cents: i64, out: &mut String) {
    out.push_str(if cents < 0 { "-" } else { "" });
    push_number(cents.unsigned_abs() / 100, out);
    push_two_digits('.', (cents.unsigned_abs() % 100) as u8, out);
}

impl People {
    fn write(&mut self, out: &mut String) {
        let generator = &mut self.generator;
        let (first, last): (&str, &str) = (FirstName().fake_with_rng(generator), LastName().fake_with_rng(generator));
        out.extend([first, ",", last, ","]);
        let start = out.len();
        out.extend([first, ".", last]);
        out[start..].make_ascii_lowercase();
        out.push_str(["@example.com,", "@example.net,", "@example.org,"][generator.random_range(0..3)]);

        let city: String = CityName().fake_with_rng(generator);
        out.extend([
            &city,
            ",",
            StateName().fake_with_rng(generator),
            ",",
            CountryName().fake_with_rng(generator),
            ",",
        ]);
        push_number((1..=10_000_000u64).fake_with_rng(generator), out);
        out.push(',');
        push_number((1940..=2005u64).fake_with_rng(generator), out);
        push_two_digits('-', (1..=12u8).fake_with_rng(generator), out);
        push_two_digits('-', (1..=28u8).fake_with_rng(generator), out);

        let has_phone = generator.random_bool(0.9);
        let phone: Option<String> = has_phone.then(|| NumberWithFormat("+1-^##-555-01##").fake_with_rng(generator));
        out.extend([",", phone.as_deref().unwrap_or(""), ","]);
        let height = (self.heights.sample(generator) * 10.0).round() as u64;
        push_number(height / 10, out);
        out.extend(['.', char::from(b'0' + (height % 10) as u8), ',']);
        let balance: i64 = (-99_999..=999_999).fake_with_rng(generator);
        push_cents(balance, out);
        out.push(',');
        push_number(self.favorites.sample(generator) as u64, out);

        out.extend([r#","{""name"": """#, first, " ", last, r#""", ""phone"": "#]);
        out.extend(phone.as_deref().map_or(["null", "", ""], |phone| ["\"\"", phone, "\"\""]));
        out.push_str(r#", ""balance"": "#);
        push_cents(balance, out);
        out.push_str("}\"\n");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let turns = std::env::args().nth(1).ok_or("expected the number of turns")?.parse()?;
    let (heights, favorites) = (Normal::new(170.0, 9.0)?, Zipf::new(1e6, 0.99)?);
    let (mut people, mut text) = (People { generator: SmallRng::seed_from_u64(7), heights, favorites }, String::new());
    let contender = Contender::of_rows::<BATCH>(|_| {
        text.clear();
        for _ in 0..BATCH {
            people.write(black_box(&mut text));
        }
    });
    let figure = race(&mut [contender], turns)[0];
    println!("[{figure}, {}]", text.len() as f64 / BATCH as f64);
    Ok(())
}
