//! `--draws`: times draws beside other generators.

mod numeric;
mod others;
pub mod people;

use measure::Failure;

use crate::table::Table;

pub fn all(rounds: u32, only: Vec<String>) -> Result<(), Failure> {
    let table = Table::new("family", rounds, only);
    numeric::time(&table, rounds)
}
