//! `cargo footprint`: what 10,000 small programs cost a Linux process, each with a warm selection or a typed function.
//!
//! Each kind of program is measured in a process of its own, so that none reuses what another has freed.

use std::any::Any;
use std::error::Error;
use std::process::Command;
use std::{env, fs};

use dynadat::{Compiler, Engine, Options, Target};

const PROGRAMS: usize = 10_000;
const KINDS: [&str; 5] = ["key", "text", "rule", "function", "realtime"];

type Outcome<T> = Result<T, Box<dyn Error>>;

/// No two are the same program.
fn source(kind: &str, number: usize) -> String {
    match kind {
        "key" | "realtime" => format!("input n: u64\ny := hash(n + {number}) % 1000"),
        "text" => format!("input n: u64\nid := hash(n + {number}) % 1000000\ny := \"user:{{id}}\""),
        _ => format!(
            "extern bid: f64 = 1.0\nextern ask: f64 = 2.0\nextern size: u64 = 3\nextern risk: f64 = 0.5\n\
             mid := (bid + ask) / 2.0\ny := if(size > {number}, mid * (1.0 + risk), mid)"
        ),
    }
}

fn warm_program(kind: &str, number: usize) -> Outcome<Box<dyn Any>> {
    let mut options = Options::default();
    if kind == "realtime" {
        options.target = Target::default().realtime();
    }
    let program = Compiler::new(&source(kind, number)).options(options).program(Engine::Native)?;
    if kind == "function" {
        let mut rule = program.function::<(f64, f64, u64, f64), f64>(&["bid", "ask", "size", "risk"], &["y"])?;
        rule.call((1.0, 2.0, 3, 0.5))?;
        return Ok(Box::new(rule));
    }
    let mut selection = program.create_selection(&["y"])?;
    selection.row(1)?;
    Ok(Box::new(selection))
}

/// The resident megabytes and the mappings of this process.
fn usage() -> Outcome<(f64, usize)> {
    let status = fs::read_to_string("/proc/self/status")?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    let kibibytes: f64 = resident.trim_end_matches("kB").trim().parse()?;
    Ok((kibibytes * 1024.0 / 1e6, fs::read_to_string("/proc/self/maps")?.lines().count()))
}

fn measure(kind: &str) -> Outcome<()> {
    // What a process pays once is not counted.
    drop(warm_program(kind, 0)?);
    let (start_megabytes, start_mappings) = usage()?;
    let mut programs = Vec::with_capacity(PROGRAMS);
    for number in 0..PROGRAMS {
        programs.push(Some(warm_program(kind, number)?));
    }
    print!("| {kind} ");
    let report = || -> Outcome<()> {
        let (megabytes, mappings) = usage()?;
        print!("| {:.1} MB, {} mappings ", megabytes - start_megabytes, mappings.saturating_sub(start_mappings));
        Ok(())
    };
    report()?;
    for program in programs.iter_mut().step_by(2) {
        *program = None;
    }
    report()?;
    for (number, program) in programs.iter_mut().enumerate().step_by(2) {
        *program = Some(warm_program(kind, PROGRAMS + number)?);
    }
    report()?;
    println!("|");
    Ok(())
}

fn main() -> Outcome<()> {
    match env::args().nth(1) {
        Some(kind) if KINDS.contains(&&*kind) => return measure(&kind),
        Some(other) => return Err(format!("expected one of {KINDS:?} or no argument, found `{other}`").into()),
        None => {}
    }
    println!("| {PROGRAMS} programs | Warm | Every other dropped | Those replaced |\n|---|---|---|---|");
    for kind in KINDS {
        if !Command::new(env::current_exe()?).arg(kind).status()?.success() {
            return Err(format!("the measure of `{kind}` failed").into());
        }
    }
    Ok(())
}
