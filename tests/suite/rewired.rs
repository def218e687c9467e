//! Whatever the verifier passes builds or is refused, and runs alike on every engine, though no source lowers to it.

use std::fs::read_to_string;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dynadat::{Compiler, Engine, LoadOptions, Module, Options, RowFormat, Target};

use crate::common::{behaviour, engines, files};
use crate::random::Random;

/// The IR text of each conformance program.
fn texts() -> Vec<String> {
    let program = |case: &str| case.lines().filter_map(|line| line.strip_prefix("| ")).collect::<Vec<_>>().join("\n");
    let cases = files("tests/conformance/cases", "case").into_iter().map(|file| read_to_string(file).unwrap());
    let sources: Vec<_> = cases.flat_map(|cases| cases.split("\ncase ").map(program).collect::<Vec<_>>()).collect();
    sources.iter().filter_map(|source| Compiler::new(source).lower().ok()?.to_text().ok()).collect()
}

/// Where each wire is named in a line.
fn wires(line: &str) -> Vec<std::ops::Range<usize>> {
    let digits = |start: usize| line[start..].bytes().take_while(u8::is_ascii_digit).count();
    line.match_indices('%').map(|(at, _)| at..at + 1 + digits(at + 1)).filter(|wire| wire.len() > 1).collect()
}

/// Moves, drops or repeats a line, or has it name another wire.
fn rewire(lines: &mut Vec<String>, random: &mut Random) {
    let [from, to] = [(); 2].map(|()| 3 + random.below(lines.len() as u64 - 4) as usize);
    match random.below(8) {
        0 => drop(lines.remove(from)),
        1 => lines.insert(to, lines[from].clone()),
        2 | 3 => {
            let line = lines.remove(from);
            lines.insert(to, line);
        }
        _ => {
            let (old, new) = (wires(&lines[to]), wires(&lines[from]));
            if !old.is_empty() && !new.is_empty() {
                let name = lines[from][random.pick(&new)].to_owned();
                lines[to].replace_range(random.pick(&old), &name);
            }
        }
    }
}

/// What pulls give, and a batch of all the outputs.
fn run(module: &Module, engine: Engine) -> Option<String> {
    let mut options = Options::default();
    (options.limits.table_entries, options.limits.partitions, options.limits.tile_repeats) = (256, 64, 256);
    (options.target, options.dry_run, options.checked) = (Target::default().sandbox(), true, true);
    let mut kernel = Compiler::from_module(module.clone()).options(options).compile_with(engine).ok()?;
    let mut text = behaviour(&mut *kernel);
    let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
    let mut selection = kernel.select(&names.iter().map(String::as_str).collect::<Vec<_>>()).ok()?;
    let failure = selection.write_rows(RowFormat::Csv, 0, 20, &mut text).err();
    Some(text + &failure.map(|error| error.to_string()).unwrap_or_default())
}

/// `DYNADAT_REWIRINGS` asks for a longer run.
#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "this is slow under QEMU")]
fn rewired_programs_that_verify_run_alike() {
    let tries = std::env::var("DYNADAT_REWIRINGS").map_or(8_000, |count| count.parse().unwrap());
    let (texts, engines, mut ran, mut wrong) = (texts(), engines(), 0, Vec::new());
    let with_regions: Vec<_> = texts.iter().filter(|text| text.matches('{').count() > 1).collect();
    for seed in 0..tries {
        let mut random = Random::new(seed);
        let original =
            if seed % 4 == 0 { &texts[random.below(texts.len() as u64) as usize] } else { random.pick(&with_regions) };
        let mut lines: Vec<_> = original.lines().map(String::from).collect();
        for _ in 0..=random.below(2).min(lines.len() as u64 / 8) {
            rewire(&mut lines, &mut random);
        }
        let text = lines.join("\n") + "\n";
        let Some(module) = Module::from_text(&text, &LoadOptions::default()).ok().filter(|_| text != *original) else {
            continue;
        };
        let on = |&engine| catch_unwind(AssertUnwindSafe(|| run(&module, engine))).ok();
        let outcomes: Vec<_> = engines.iter().map(on).collect();
        let is_random = text.contains("call random_") || text.contains("call thread_id");
        if outcomes.iter().any(|outcome| outcome.is_none() || *outcome != outcomes[0] && !is_random) {
            wrong.push(format!("seed {seed}: {outcomes:#?}\n{text}"));
        }
        ran += 1;
    }
    assert!(wrong.is_empty(), "{} of {ran} panic or differ. The first:\n{}", wrong.len(), wrong[0]);
    assert!(ran > tries / 20, "only {ran} verified");
    println!("{ran} of {tries} verified");
}
