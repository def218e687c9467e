//! Checks contenders against the interpreter, times them, and prints a line for each.

use std::hint::black_box;

use measure::clock::{Contender, race};
use measure::{Failure, cell};

use super::requests::{REQUESTS, Requests};

/// Contenders by name. The first is ours.
pub type Entrants<'a> = Vec<(&'static str, Contender<'a>)>;

pub struct Table {
    rounds: u32,
    /// Measures; all, if there are none.
    only: Vec<String>,
}

fn line([rule, measure, contender, figure, ratio]: [&str; 5]) {
    println!("{rule:<8} {measure:<14} {contender:<24} {figure:>13} {ratio:>11}");
}

impl Table {
    pub fn new(rounds: u32, only: Vec<String>) -> Self {
        line(["rule", "measure", "contender", "ns", "over first"]);
        Self { rounds, only }
    }

    pub fn wants(&self, measure: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == measure)
    }

    /// `others` have been timed elsewhere.
    pub fn add(&self, rule: &str, measure: &str, entrants: Entrants, others: Vec<(String, f64)>) {
        if !self.wants(measure) {
            return;
        }
        let (names, mut contenders): (Vec<_>, Vec<_>) = entrants.into_iter().unzip();
        let figures = race(&mut contenders, self.rounds);
        let ours = figures[0];
        for (name, figure) in names.into_iter().map(String::from).zip(figures).chain(others) {
            line([rule, measure, &name, &format!("{figure:.3}"), &cell(Some(figure / ours))]);
        }
    }
}

/// Holds results against the interpreter's, which repeat with the requests.
pub fn check(name: &str, requests: &Requests, results: impl Iterator<Item = f64>) -> Result<(), Failure> {
    match results.zip(requests.results.iter().cycle()).position(|(found, expected)| found != *expected) {
        Some(place) => {
            Err(format!("{name} differs from the interpreter on request {place} of `{}`", requests.rule).into())
        }
        None => Ok(()),
    }
}

/// Checks and enters what answers the request at a place.
pub fn entrant<'a, T: Into<f64>>(
    name: &'static str,
    requests: &Requests,
    mut answer: impl FnMut(usize) -> T + 'a,
) -> Result<(&'static str, Contender<'a>), Failure> {
    check(name, requests, (0..REQUESTS).map(|place| answer(place).into()))?;
    Ok(unchecked(name, answer))
}

pub fn unchecked<'a, T>(name: &'static str, mut answer: impl FnMut(usize) -> T + 'a) -> (&'static str, Contender<'a>) {
    (name, Contender::new(move |call| _ = black_box(answer(call as usize % REQUESTS))))
}

/// Enters something whose result is dropped.
pub fn build<'a, T>(name: &'static str, mut make: impl FnMut() -> T + 'a) -> (&'static str, Contender<'a>) {
    (name, Contender::new(move |_| drop(black_box(make()))))
}
