//! Searches for the programs that take the most time and memory under `Limits::untrusted()`, and fails if one breaks
//! what that promises. It takes its nodes from the registry, so a new one is searched too, and fails on one that it
//! cannot call.

#![allow(clippy::result_large_err, reason = "a failure is of fixed size, so that failing allocates nothing")]

mod constructs;
#[path = "../../../tests/process/heap.rs"]
#[expect(dead_code, reason = "the tests count more")]
mod heap;
mod nodes;
mod tally;
mod trial;
mod values;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use measure::Failure;

use tally::Tally;
use trial::Bench;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Subjects {
    /// Every form of every node, with random constants and awkward values
    Nodes,
    /// Each program of constructs.txt, at the greatest size that is accepted, and beyond
    Constructs,
}

#[derive(Parser)]
struct Arguments {
    subjects: Subjects,
    /// Only those whose name holds one of these
    words: Vec<String>,
    /// Search nodes under one of so many parts of the budgets, and scale up what is found
    #[arg(long, default_value_t = 4)]
    parts: u32,
    /// Only one of so many runs of the subjects, such as 0/4
    #[arg(long, default_value = "0/1")]
    shard: String,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many of the worst to list
    #[arg(long, default_value_t = 5)]
    worst: usize,
}

fn search(arguments: Arguments) -> Result<(), Failure> {
    let (shard, shards) = arguments.shard.split_once('/').ok_or("expected a shard such as 0/4")?;
    let (shard, shards): (usize, usize) = (shard.parse()?, shards.parse()?);
    let is_wanted = |place: usize, name: &str| {
        place % shards == shard
            && (arguments.words.is_empty() || arguments.words.iter().any(|word| name.contains(word)))
    };
    std::env::set_current_dir(measure::root())?;
    let mut tally = Tally::default();
    match arguments.subjects {
        Subjects::Nodes => nodes::search(&Bench::new(arguments.parts)?, &is_wanted, arguments.seed, &mut tally)?,
        Subjects::Constructs => constructs::search(&Bench::new(1)?, &is_wanted, &mut tally)?,
    }
    tally.report(arguments.worst)
}

fn main() -> ExitCode {
    measure::exit_code(search(Arguments::parse()))
}
