//! Differential testing: random well-typed programs, scripts of host calls, and a comparison of every engine with the
//! interpreter. It needs the `fuzzing` feature.
//!
//! ```
//! use dynadat::fuzzing::{Breadth, Dialect, Workshop};
//!
//! let workshop = Workshop::new()?;
//! let case = workshop.case_from_seed(7, Dialect::Full);
//! workshop.compare(&case, Breadth::Exhaustive)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activations;
#[cfg(test)]
mod bounds;
mod buffer;
mod case;
mod census;
mod choices;
mod compare;
mod culprit;
mod enclosure;
mod expression;
mod grammar;
mod host;
mod layouts;
mod nesting;
mod notation;
mod program;
mod rehearsal;
mod relations;
mod requests;
mod script;
mod shrink;
mod tables;
#[cfg(feature = "jit")]
mod tally;

use std::sync::OnceLock;
use std::{fs, io};

pub use case::{Case, ParseCaseError};
#[doc(hidden)]
pub use census::Census;
use choices::Choices;
pub use compare::{Agreement, Breadth, CompareError, Difference, compare, round_trip};
use compare::{Comparison, guarded, setups};
pub use culprit::Culprit;
use grammar::{Grammar, THEMES};
use parking_lot::Mutex;
pub use script::{HostCall, script};
use tempfile::TempDir;

use crate::diagnostic::BuildError;
use crate::engine::Engine;
use crate::engine::{Column, TextColumn};
use crate::ir::Module;
use crate::kernel::Compiler;
use crate::nodes::Registry;
use crate::options::Options;
use crate::value::{PortType, Value, ValueRef};

/// What generated programs may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Every node, type and construct.
    Full,
    /// Those on which Polydat 0.7.0 is meant to give the same values.
    Polydat,
}

/// Generates cases and runs them. It owns a temporary folder, outside which they touch no file.
#[derive(Debug)]
pub struct Workshop {
    folder: TempDir,
    options: Options,
    /// The source that was lowered last, since making a case and running it both need that.
    lowered: Mutex<Option<(String, Module)>>,
    /// For each theme and dialect.
    grammars: [[OnceLock<Grammar>; 2]; THEMES.len()],
}

impl Workshop {
    /// The files that generated programs read, by name.
    #[doc(hidden)]
    pub const FILES: [(&str, &str); 3] = [
        ("rows.csv", "id,name\n1,Ada\n2,\"Lovelace, \"\"A\"\"\"\n3,Émile\n"),
        ("rows.jsonl", "{\"a\":{\"b\":1.5},\"n\":7}\n{\"a\":\"text\",\"b\":[1,null]}\n"),
        ("twice.polydat", "twice(n: u64) -> (doubled: u64) := { doubled := n * 2 }\n"),
    ];

    /// Makes the folder and its files.
    ///
    /// # Errors
    /// If they cannot be written.
    pub fn new() -> io::Result<Self> {
        Self::with_registry(Registry::default())
    }

    /// A workshop whose programs may call a host's nodes too. Those of [`Dialect::Full`] are generated with such calls.
    ///
    /// # Errors
    /// If its files cannot be written.
    pub fn with_registry(registry: Registry) -> io::Result<Self> {
        let folder = TempDir::new()?;
        for (name, text) in Self::FILES {
            fs::write(folder.path().join(name), text)?;
        }
        let mut options = Options { source_dir: Some(folder.path().into()), registry, ..Options::default() };
        options.grants.environment = true;
        options.grants.write.push(folder.path().into());
        Ok(Self { folder, options, lowered: Mutex::default(), grammars: Default::default() })
    }

    /// The options that cases are built with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// A case's source, with the folder in place of `$DIR`.
    pub fn source(&self, case: &Case) -> String {
        case.source.replace("$DIR", &self.folder.path().to_string_lossy())
    }

    /// A case's program as IR.
    ///
    /// # Errors
    /// If it is not well formed.
    pub fn lower(&self, case: &Case) -> Result<Module, BuildError> {
        let mut lowered = self.lowered.lock();
        if let Some((_, module)) = lowered.as_ref().filter(|(source, _)| *source == case.source) {
            return Ok(module.clone());
        }
        let module = Case::new(self.source(case), Vec::new()).lower(&self.options)?;
        Ok(lowered.insert((case.source.clone(), module)).1.clone())
    }

    fn case(&self, mut choices: Choices, seed: u64, dialect: Dialect) -> Case {
        let theme = *choices.pick(&[0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 5, 5]);
        let grammar = &self.grammars[theme][dialect as usize];
        let grammar = grammar.get_or_init(|| Grammar::new(THEMES[theme], dialect, &self.options.registry));
        let mut source = program::source(choices, grammar, dialect);
        if dialect == Dialect::Full && seed % 4 == 3 {
            source += &format!("\n{TIGHT}{}\n", seed / 4 % 64);
        }
        if seed % 2 == 1 && (source.contains("draw.") || source.contains("fake.")) {
            source += &format!("\n{SEED}{seed}\n");
        }
        let case = Case::new(source, Vec::new());
        // What goes wrong in lowering is for the comparison to report.
        let module = guarded("", || self.lower(&case).ok()).ok().flatten();
        Case { calls: module.map_or_else(Vec::new, |module| script(&module, seed)), ..case }
    }

    /// The case of a seed. It is the same on every machine, but may change with the release.
    pub fn case_from_seed(&self, seed: u64, dialect: Dialect) -> Case {
        self.case(Choices::Seeded(seed), seed, dialect)
    }

    /// The case that any bytes stand for. The first eight seed the script, and the rest are the program's decisions.
    pub fn case_from_bytes(&self, bytes: &[u8], dialect: Dialect) -> Case {
        let mut choices = Choices::Bytes(bytes);
        let seed = choices.bits();
        self.case(choices, seed, dialect)
    }

    /// Runs a case as [`compare()`] does, and also compares the file that it may write. Each pull of a `json` tile
    /// that is outside a module and has no raw hole must give valid JSON.
    ///
    /// # Errors
    /// The first difference, or else why no call could be made.
    pub fn compare(&self, case: &Case, breadth: Breadth) -> Result<Agreement, CompareError> {
        let output = case.source.contains("spectrum.jsonl").then(|| self.folder.path().join("spectrum.jsonl"));
        let module = guarded("the way from source to IR", || self.lower(case))?.map_err(CompareError::Refused)?;
        let (options, mut survey) = (self.options_for(case), nesting::survey(&case.source, &self.options.limits));
        // In a body an outer tile is an input, to which a script may write any text.
        let is_written =
            |name: &String| case.calls.iter().any(|call| matches!(call, HostCall::Set(set, _) if set == name));
        survey.documents.retain(|name| !is_written(name));
        let comparison = Comparison {
            options: &options,
            calls: &case.calls,
            output: output.as_deref(),
            documents: &survey.documents,
        };
        let agreement = comparison.run(&module, &setups(breadth))?;
        census::count_pairs(&survey.pairs);
        Ok(agreement)
    }

    /// The first step of a case that shows a difference by itself. See [`Difference::culprit`].
    pub fn culprit(&self, case: &Case, difference: &Difference) -> Option<Culprit> {
        let module = guarded("", || self.lower(case).ok()).ok()??;
        difference.culprit(&module, &self.options_for(case), &case.calls)
    }

    fn options_for(&self, case: &Case) -> Options {
        let mut options = Options { csv: dialect_of(case), ..self.options.clone() };
        // Nested projections multiply, and a rare program would take minutes. Past this limit its tile fails instead.
        options.limits.tile_repeats = 1 << 15;
        options.seed = case.source.lines().find_map(|line| line.strip_prefix(SEED)?.parse().ok());
        if let Some(slack) = case.source.lines().find_map(|line| line.strip_prefix(TIGHT)?.parse().ok()) {
            self.tighten(case, &mut options, slack);
        }
        options
    }

    /// Leaves a case little more than the least budgets that it builds under, so that its steps get meters and fail.
    fn tighten(&self, case: &Case, options: &mut Options, slack: u64) {
        let Ok(module) = self.lower(case) else { return };
        let builds = |options: &Options| {
            let options = Options { dry_run: true, ..options.clone() };
            Compiler::from_module(module.clone()).options(options).program(Engine::Interpreter).is_ok()
        };
        for (budget, least, slack) in [("kernel_bytes", 1 << 16, slack % 8), ("row_work", 1 << 10, slack / 8)] {
            let (mut tried, mut amount) = (options.clone(), least);
            while tried.limits.set(budget, amount) && !builds(&tried) {
                if amount > 1 << 26 {
                    return;
                }
                amount += amount / 2;
            }
            // With no slack it may just be refused.
            _ = options.limits.set(budget, amount * (7 + slack) / 8);
        }
    }
}

/// Starts a line that makes a case run under tight budgets. The number after it says how tight.
const TIGHT: &str = "# tight budgets ";

/// Starts a line that gives a case's draws another seed, once it is lowered.
const SEED: &str = "# seed ";

/// The first batch of CSV rows picks it, so that it stays the same while the program is shrunk.
fn dialect_of(case: &Case) -> crate::value::CsvDialect {
    let dialects = [(',', ""), (',', ""), (';', "0"), ('\t', "\\N"), (' ', "true"), (',', "NaN")];
    let rows = case.calls.iter().find_map(|call| match call {
        HostCall::Write(crate::nodes::RowFormat::Csv, _, rows) => Some(*rows),
        _ => None,
    });
    let (delimiter, null) = dialects[rows.unwrap_or(0) % dialects.len()];
    crate::value::CsvDialect::new(delimiter, null).expect("each is valid")
}
