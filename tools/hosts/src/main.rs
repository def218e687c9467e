//! What `cargo compare --tables` runs. It takes the number of rounds, and needs the command line beside it.

mod batches;
mod calls;
mod generate;

use std::process::ExitCode;

use measure::{Failure, exit_code};

fn all() -> Result<(), Failure> {
    let rounds = std::env::args().nth(1).ok_or("expected the number of rounds")?.parse()?;
    calls::quote()?;
    calls::review()?;
    batches::all()?;
    generate::all(rounds)
}

fn main() -> ExitCode {
    exit_code(all())
}
