//! `diff`.

use std::path::PathBuf;

use clap::Args;
use dynadat::fuzzing::{Breadth, Case, CompareError, Culprit, Difference, compare, script};
use dynadat::{Module, Options};
use serde_json::json;

use crate::arguments::{Format, Source};
use crate::load::{Loaded, contents};
use crate::report::{Failure, Outcome, print, tell};

#[derive(Args)]
#[command(mut_arg("seed", |seed| seed.help("The seed of the first script [default: 0]")))]
pub struct Diff {
    #[command(flatten)]
    source: Source,
    /// Give an extern or an input a value
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// How many random scripts of host calls to run
    #[arg(long, value_name = "N", default_value = "8", value_parser = clap::value_parser!(u64).range(1..))]
    scripts: u64,
    /// Make the program and the script as small as still shows a difference
    #[arg(long)]
    shrink: bool,
    /// Write the program and the script that show a difference to this file
    #[arg(long, value_name = "OUT")]
    save: Option<PathBuf>,
    /// FILE is a saved case: run its script in place of random ones
    #[arg(long, conflicts_with_all = ["scripts", "seed"])]
    replay: bool,
    /// The form of the result, and of diagnostics on standard error
    #[arg(long, default_value = "text")]
    pub format: Format,
}

/// A difference, and what shows it.
struct Finding {
    /// Of the script, unless that was replayed.
    seed: Option<u64>,
    case: Case,
    module: Module,
    difference: Box<Difference>,
}

impl Finding {
    fn shrink(&mut self, options: &Options) {
        self.case = self.case.clone().shrunk(|case| {
            let Ok(module) = case.lower(options) else { return false };
            let outcome = compare(&module, options, &case.calls, Breadth::Exhaustive);
            let Err(CompareError::Differs(difference)) = outcome else { return false };
            (self.module, self.difference) = (module, difference);
            true
        });
    }

    fn text(&self, culprit: Option<&Culprit>) -> String {
        let script = self.seed.map_or("the saved script".into(), |seed| format!("the script of seed {seed}"));
        let step = culprit.map_or("none differs when it is read alone".into(), Culprit::to_string);
        format!("{script} shows a difference {}\n  step     {step}", self.difference)
    }

    fn json(&self, culprit: Option<&Culprit>) -> serde_json::Value {
        let Difference { place, call, expected, found, .. } = &*self.difference;
        let step = culprit.map(|Culprit { node, binding, position, .. }| {
            let (line, column) = position.map(|position| (position.line, position.column)).unzip();
            json!({ "node": node, "binding": binding, "line": line, "column": column })
        });
        let (call, case) = (call.as_ref().map(ToString::to_string), self.case.to_string());
        json!({ "ok": false, "difference": {
            "seed": self.seed, "place": place, "call": call, "expected": expected, "found": found, "step": step, "case": case,
        } })
    }
}

fn report(arguments: &Diff, options: &Options, mut finding: Finding) -> Outcome {
    if arguments.shrink {
        finding.shrink(options);
    }
    let culprit = finding.difference.culprit(&finding.module, options, &finding.case.calls);
    let text = finding.text(culprit.as_ref());
    // A reader that has gone must not turn the status into a success.
    match arguments.format {
        Format::Json => _ = print(format!("{}\n", finding.json(culprit.as_ref()))),
        Format::Text if arguments.shrink => tell(&format!("error: {text}\n{}", finding.case.to_string().trim_end())),
        Format::Text => tell(&format!("error: {text}")),
    }
    if let Some(path) = &arguments.save {
        let remarks: String = text.lines().map(|line| format!("# {line}\n")).collect();
        if let Err(error) = std::fs::write(path, format!("{remarks}{}", finding.case)) {
            tell(&format!("error: cannot write to {}: {error}", path.display()));
        }
    }
    Err(Failure::Difference)
}

fn saved_case(source: &Source) -> Outcome<Case> {
    let unreadable =
        |why: &dyn std::fmt::Display| Failure::of(format!("{} is no saved case: {why}", source.file.display()));
    let text = String::from_utf8(contents(source)?).map_err(|error| unreadable(&error))?;
    let case: Case = text.parse().map_err(|error| unreadable(&error))?;
    if case.source.is_empty() { Err(unreadable(&"it holds no program")) } else { Ok(case) }
}

pub fn diff(arguments: &Diff) -> Outcome {
    let saved = if arguments.replay { Some(saved_case(&arguments.source)?) } else { None };
    let assignments: Vec<_> = arguments.set.iter().collect();
    // Here the seed is that of the scripts, and the draws keep their own.
    let source = &Source { seed: None, ..arguments.source.clone() };
    let loaded = match &saved {
        Some(case) => Loaded::of(case.source.as_bytes(), source, &assignments)?,
        None => Loaded::new(source, &assignments)?,
    };
    if let Some(path) = &arguments.save {
        loaded.check_spared(path)?;
    }
    loaded.show_warnings(loaded.module.log());
    let (mut setups, mut results, mut failures) = (0, 0, 0);
    for offset in 0..if arguments.replay { 1 } else { arguments.scripts } {
        let seed = arguments.source.seed.unwrap_or(0).wrapping_add(offset);
        let calls = saved.as_ref().map_or_else(|| script(&loaded.module, seed), |case| case.calls.clone());
        let agreement = match compare(&loaded.module, &loaded.options, &calls, Breadth::Exhaustive) {
            Ok(agreement) => agreement,
            Err(CompareError::Differs(difference)) => {
                let case = Case::new(loaded.text.clone().map_or_else(|| loaded.module.to_text(), Ok)?, calls);
                let seed = Some(seed).filter(|_| !arguments.replay);
                return report(arguments, &loaded.options, Finding { seed, case, module: loaded.module, difference });
            }
            Err(CompareError::Refused(error)) => return Err(loaded.refusal(error)),
            Err(other) => return Err(Failure::of(other)),
        };
        setups = agreement.setups;
        results += agreement.observations;
        failures += agreement.failures;
    }
    print(match arguments.format {
        Format::Json => {
            format!("{}\n", json!({ "ok": true, "setups": setups, "results": results, "failures": failures }))
        }
        Format::Text => {
            format!(
                "ok: {setups} set-ups agree with the interpreter on {results} results, {failures} of them failures\n"
            )
        }
    })
}
