//! Checks contenders against the interpreter, and enters them.

use std::hint::black_box;

use measure::Failure;
use measure::clock::Contender;

use super::requests::{REQUESTS, Requests};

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
