//! Runs random programs for a time or a count, shrinks each difference, and prints it as a conformance case.

mod coverage;
#[cfg(feature = "polydat")]
mod peer;
#[path = "../../../tests/conformance/spelling.rs"]
#[allow(dead_code, reason = "cases are written here, and never read")]
mod spelling;
mod steps;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use dynadat::fuzzing::{Breadth, Case, Census, CompareError, Dialect, Difference, Workshop, script};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// What came of one case.
enum Verdict {
    /// No difference showed but of these kinds, which are meant.
    Agrees {
        results: usize,
        failures: usize,
        kinds: BTreeSet<&'static str>,
    },
    Refused(String),
    /// The report, and the difference if it is between our own engines.
    Differs(String, Option<Box<Difference>>),
}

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

    fn run(&self, workshop: &Workshop, case: &Case, seed: u64) -> Verdict {
        #[cfg(feature = "polydat")]
        if self.polydat {
            return peer::compare(workshop, case);
        }
        let breadth = match (self.exhaustive, self.native) {
            (true, _) => Breadth::Exhaustive,
            (_, true) => Breadth::Native(seed),
            _ => Breadth::Covering(seed),
        };
        match workshop.compare(case, breadth) {
            Ok(agreement) => Verdict::Agrees {
                results: agreement.observations,
                failures: agreement.failures,
                kinds: BTreeSet::new(),
            },
            Err(CompareError::Differs(difference)) => Verdict::Differs(difference.to_string(), Some(difference)),
            Err(CompareError::Refused(error)) => Verdict::Refused(error.diagnostics()[0].message.clone()),
            Err(other) => Verdict::Refused(other.to_string()),
        }
    }
}

#[derive(Default)]
struct Totals {
    programs: u64,
    differences: u64,
    results: usize,
    failures: usize,
    /// The programs that show each kind of difference from Polydat, and one of their seeds.
    kinds: BTreeMap<&'static str, (u64, u64)>,
    /// The same for each kind of refusal, by its text without digits.
    refusals: BTreeMap<String, (u64, u64)>,
}

fn report(
    arguments: &Arguments,
    workshop: &Workshop,
    mut case: Case,
    seed: u64,
    mut found: (String, Option<Box<Difference>>),
) {
    // Shrinking would undo the naming of each operation, by which a difference from Polydat is traced. Its report
    // names one binding and its operands anyway.
    if !arguments.no_shrink && arguments.dialect() == Dialect::Full {
        case = case.shrunk(|case| {
            watch::begin(seed);
            let Verdict::Differs(text, difference) = arguments.run(workshop, case, seed) else { return false };
            found = (text, difference);
            true
        });
    }
    println!("case seed_{seed}");
    for line in found.0.lines() {
        println!("# {line}");
    }
    if let Some(culprit) = found.1.and_then(|difference| workshop.culprit(&case, &difference)) {
        println!("#   step     {culprit}");
    }
    println!("{}", steps::case_file(workshop, &case));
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
            Verdict::Refused(why) => {
                let kind = why.chars().filter(|letter| !letter.is_ascii_digit() && *letter != '\n').take(120).collect();
                totals.refusals.entry(kind).or_insert((0, seed)).0 += 1;
            }
            Verdict::Agrees { results, failures, kinds } => {
                totals.results += results;
                totals.failures += failures;
                for kind in kinds {
                    totals.kinds.entry(kind).or_insert((0, seed)).0 += 1;
                }
            }
            Verdict::Differs(text, difference) => {
                totals.differences += 1;
                report(arguments, workshop, case, seed, (text, difference));
            }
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
    let Totals { programs, differences, results, failures, kinds, refusals } = totals;
    let refused =
        |by: &str| refusals.iter().filter(|(why, _)| why.starts_with(by)).map(|(_, (count, _))| count).sum::<u64>();
    let built = programs - refused("");
    println!("# {programs} programs from seed {} on {}: {differences} differ", arguments.seed, std::env::consts::ARCH);
    println!("# {built} built ({:.1}%)", built as f64 * 100.0 / programs.max(1) as f64);
    println!("# {results} results compared on each set-up, {failures} of them failures");
    if arguments.dialect() == Dialect::Polydat {
        println!("# {} are refused by Polydat alone, and {} by us alone", refused("by Polydat"), refused("by us"));
        for (kind, (count, seed)) in kinds {
            println!("# {count} differ as listed, as seed {seed}: {kind}");
        }
    }
    if arguments.dialect() == Dialect::Full && arguments.source.is_none() {
        coverage::print(&census, arguments.verbose);
    }
    let mut refusals = Vec::from_iter(refusals);
    refusals.sort_by_key(|&(_, (count, _))| std::cmp::Reverse(count));
    for (kind, (count, seed)) in refusals.iter().take(if arguments.verbose { 50 } else { 0 }) {
        println!("# refused {count} times, as seed {seed}: {kind}");
    }
    Ok(if differences == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
