//! `--rules`: times typed functions beside Rust, expression crates, Cranelift and data frames.

mod cranelift;
mod expressions;
mod frames;
mod race;
mod requests;
mod service;
mod typed;

use dynadat::{Compiler, Engine, Program};
use measure::{Failure, root};

use crate::table::Table;

fn source_of(rule: &str) -> Result<String, Failure> {
    Ok(std::fs::read_to_string(root().join(format!("benches/rules/{rule}.polydat")))?)
}

fn program_of(source: &str) -> Result<Program, Failure> {
    Ok(Compiler::new(source).program(Engine::Native)?)
}

pub fn all(rounds: u32, only: Vec<String>) -> Result<(), Failure> {
    let table = Table::new("rule", rounds, only);
    typed::quote(&table)?;
    typed::review(&table)?;
    typed::score(&table)?;
    service::written_externs(&table)?;
    service::shared_cell(&table)
}
