//! Runs random programs for a time or a count, shrinks each difference, and prints it as a conformance case.

mod coverage;
#[cfg(feature = "polydat")]
mod peer;
#[path = "../../../tests/conformance/spelling.rs"]
#[allow(dead_code, reason = "cases are written here, and never read")]
mod spelling;
mod steps;
mod watch;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use dynadat::fuzzing::{Agreement, Breadth, Case, Census, Dialect, Workshop, script};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Holds every engine against the interpreter on random programs.
#[derive(Parser)]
struct Arguments {
    /// The first seed
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Stop after this many programs [default: 10000, or no limit with --seconds]
    #[arg(long)]
    programs: Option<u64>,
    /// Stop after this many seconds
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop after this many differences
    #[arg(long, default_value = "1")]
    differences: u64,
    /// Run every combination of engine, provenance mode and route, not five that cover them
    #[arg(long)]
    exhaustive: bool,
    /// Run only native code against the interpreter, as suits an emulator
    #[arg(long, conflicts_with = "exhaustive")]
    native: bool,
    /// Hold the interpreter against Polydat's instead
    #[cfg(feature = "polydat")]
    #[arg(long, conflicts_with_all = ["exhaustive", "native"])]
    polydat: bool,
    /// Run this program's source in place of generated ones, with a script for each seed
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Write each program's source, IR text and bytecode below this folder, to start `cargo fuzz` from
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Print each case before running it
    #[arg(long)]
    show: bool,
    /// Print differences as they were found
    #[arg(long)]
    no_shrink: bool,
    /// List the count of every template, and the commonest reasons for not building
    #[arg(long)]
    verbose: bool,
}

impl Arguments {
    fn dialect(&self) -> Dialect {
        #[cfg(feature = "polydat")]
        if self.polydat {
            return Dialect::Polydat;
        }
        Dialect::Full
    }

    fn run(&self, workshop: &Workshop, case: &Case, seed: u64) -> Result<Agreement, String> {
        #[cfg(feature = "polydat")]
        if self.polydat {
            return peer::compare(workshop, case);
        }
        let breadth = match (self.exhaustive, self.native) {
            (true, _) => Breadth::Exhaustive,
            (_, true) => Breadth::Native(seed),
            _ => Breadth::Covering(seed),
        };
        workshop.compare(case, breadth).map_err(|difference| difference.to_string())
    }
}

#[derive(Default)]
struct Totals {
    programs: u64,
    differences: u64,
    nan_bits: u64,
    observations: usize,
    failures: usize,
    /// The count and one seed of each kind of refusal, by its text without digits.
    refusals: BTreeMap<String, (u64, u64)>,
}

/// Prints a difference, unless it turns out to be one that is allowed. Gives whether it did.
fn report(arguments: &Arguments, workshop: &Workshop, mut case: Case, seed: u64, mut difference: String) -> bool {
    // A wrong value must not shrink into a program that only one side builds.
    let is_refusal = |difference: &str| difference.starts_with("Polydat builds");
    if !arguments.no_shrink {
        case = case.shrunk(|case| {
            watch::begin(seed);
            let smaller = arguments.run(workshop, case, seed).err();
            let smaller = smaller.filter(|smaller| is_refusal(smaller) == is_refusal(&difference));
            smaller.map(|smaller| difference = smaller).is_some()
        });
    }
    #[cfg(feature = "polydat")]
    if difference == peer::NAN_BITS {
        return false;
    }
    println!("case seed_{seed}");
    difference.lines().for_each(|line| println!("# {line}"));
    println!("{}", steps::case_file(workshop, &case));
    true
}

fn add_to_corpus(folder: &Path, workshop: &Workshop, case: &Case, seed: u64) -> Outcome {
    let Ok(module) = workshop.lower(case) else { return Ok(()) };
    let (source, text) = (case.source.clone().into_bytes(), module.to_text()?.into_bytes());
    for (target, contents) in [("source", source), ("ir_text", text), ("bytecode", module.to_bytecode()?)] {
        fs::create_dir_all(folder.join(target))?;
        fs::write(folder.join(target).join(format!("seed-{seed}")), contents)?;
    }
    Ok(())
}

fn fuzz(arguments: &Arguments, workshop: &Workshop, totals: &mut Totals) -> Outcome {
    let source = arguments.source.as_ref().map(fs::read_to_string).transpose()?;
    let given = source.map(|source| Case::new(source, Vec::new()));
    let given = given.map(|case| workshop.lower(&case).map(|module| (case.source, module))).transpose()?;
    let started = Instant::now();
    let programs = arguments.programs.unwrap_or(if arguments.seconds.is_some() { u64::MAX } else { 10_000 });
    while totals.programs < programs
        && totals.differences < arguments.differences
        && arguments.seconds.is_none_or(|seconds| started.elapsed().as_secs() < seconds)
    {
        let seed = arguments.seed.wrapping_add(totals.programs);
        watch::begin(seed);
        let case = match &given {
            Some((source, module)) => Case::new(source, script(module, seed)),
            None => workshop.case_from_seed(seed, arguments.dialect()),
        };
        arguments.corpus.iter().try_for_each(|folder| add_to_corpus(folder, workshop, &case, seed))?;
        if arguments.show {
            println!("seed {seed}\n{case}");
        }
        totals.programs += 1;
        match arguments.run(workshop, &case, seed) {
            Ok(Agreement { refusal: Some(why), .. }) => {
                let kind = why.chars().filter(|letter| !letter.is_ascii_digit() && *letter != '\n').take(120).collect();
                totals.refusals.entry(kind).or_insert((0, seed)).0 += 1;
            }
            Ok(agreement) => {
                totals.observations += agreement.observations;
                totals.failures += agreement.failures;
            }
            Err(difference) => match report(arguments, workshop, case, seed, difference) {
                true => totals.differences += 1,
                false => totals.nan_bits += 1,
            },
        }
        if totals.programs.is_multiple_of(50_000) {
            eprintln!("{} programs, {} differences", totals.programs, totals.differences);
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(arguments: &Arguments) -> Outcome<ExitCode> {
    let (workshop, mut totals, mut outcome) = (Workshop::new()?, Totals::default(), Ok(()));
    let census = watch::watching(|| Census::of(|| outcome = fuzz(arguments, &workshop, &mut totals)))?;
    outcome?;
    let Totals { programs, differences, nan_bits, observations, failures, refusals } = totals;
    let built = programs - refusals.values().map(|(count, _)| count).sum::<u64>();
    let alone: u64 =
        refusals.iter().filter(|(why, _)| why.starts_with("by Polydat")).map(|(_, (count, _))| count).sum();
    println!("# {programs} programs from seed {} on {}: {differences} differ", arguments.seed, std::env::consts::ARCH);
    println!("# {built} built ({:.1}%)", built as f64 * 100.0 / programs.max(1) as f64);
    println!("# {observations} results compared on each set-up, {failures} of them failures");
    if arguments.dialect() == Dialect::Polydat {
        println!("# {alone} are refused by Polydat alone, and {nan_bits} differ in the bits of a NaN");
    }
    if arguments.dialect() == Dialect::Full && arguments.source.is_none() {
        coverage::print(&census, arguments.verbose);
    }
    let mut refusals = Vec::from_iter(refusals);
    refusals.sort_by_key(|&(_, (count, _))| std::cmp::Reverse(count));
    for (kind, (count, seed)) in refusals.iter().take(if arguments.verbose { 30 } else { 0 }) {
        println!("# refused {count} times, as seed {seed}: {kind}");
    }
    Ok(if differences == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
