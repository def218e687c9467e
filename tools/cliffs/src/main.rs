//! `cargo cliffs`: looks for programs that run much slower than their neighbours. See `docs/performance.md`.

mod samples;
mod sweep;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use dynadat::Cpu;
use measure::Failure;

/// Times ordinary programs as rows, batches and CSV, and fails if one falls off a cliff.
#[derive(Parser)]
struct Arguments {
    /// Programs, each with a `# outputs: NAME...` line [default: those in benches/cliffs]
    #[arg(conflicts_with = "sweep")]
    files: Vec<PathBuf>,
    /// Put each construct and each node in the middle of a vector program instead
    #[arg(long)]
    sweep: bool,
    /// Time only the programs whose names hold one of these
    #[arg(long, value_name = "WORD,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Time only one of N equal shares of the programs
    #[arg(long, value_name = "K/N", default_value = "1/1", value_parser = share)]
    part: (usize, usize),
    /// Emit no instruction newer than AVX2
    #[arg(long)]
    avx2: bool,
    /// Turns that each contender gets in a program that is flagged; any other gets a fifth of them
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

fn share(text: &str) -> Result<(usize, usize), String> {
    let numbers = text.split_once('/').and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    numbers.filter(|&(part, parts)| (1..=parts).contains(&part)).ok_or("expected a share such as 2/4".into())
}

fn run(arguments: Arguments) -> Result<(), Failure> {
    let mut programs = if arguments.sweep { sweep::programs()? } else { samples::programs(&arguments.files)? };
    if !arguments.only.is_empty() {
        programs.retain(|program| arguments.only.iter().any(|word| program.name.contains(word)));
    }
    let (part, parts) = arguments.part;
    let programs: Vec<_> = programs.into_iter().skip(part - 1).step_by(parts).collect();
    if programs.is_empty() {
        return Err("no program is chosen".into());
    }
    let cpu = if arguments.avx2 { Cpu::Avx2 } else { Cpu::default() };
    match arguments.sweep {
        true => sweep::run(&programs, cpu, arguments.rounds),
        false => samples::run(&programs, cpu, arguments.rounds),
    }
}

fn main() -> ExitCode {
    measure::exit_code(run(Arguments::parse()))
}
