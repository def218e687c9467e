//! `cargo compare`: times dynadat, Polydat 0.7.0 and hand-written Rust in one process. See `docs/performance.md`.

// `build.rs` builds it.
extern crate by_hand;

mod chart;
mod check;
mod commands;
mod draws;
mod hand;
mod measures;
mod nodes;
mod peer;
mod report;
mod rules;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use measure::{Failure, Workload, root};

use report::Report;

const WORKLOADS: [&str; 6] = ["routing", "sensors", "sparse", "keys", "document", "traversal"];

/// Times dynadat, Polydat 0.7.0 and hand-written Rust, after checking that all give the same values.
#[derive(Parser)]
struct Arguments {
    /// Programs, each with a `# outputs: NAME...` line [default: those in benches/workloads, and two long chains]
    files: Vec<PathBuf>,
    /// Print `workload measure dynadat_ns polydat_ns rust_ns`, separated by tabs
    #[arg(long)]
    tsv: bool,
    /// Time each node's program instead, or those of the nodes whose names hold WORD
    #[arg(long, value_name = "WORD", num_args = 0..=1, default_missing_value = "", conflicts_with = "files")]
    nodes: Option<String>,
    /// Time the two command lines instead, and measure our peak memory
    #[arg(long, conflicts_with = "nodes")]
    commands: bool,
    /// Time typed functions instead, beside Rust, expression crates, Cranelift, Polars and numexpr
    #[arg(long, conflicts_with_all = ["files", "nodes", "commands", "tsv", "chart"])]
    rules: bool,
    /// Time draws instead, beside NumPy and `rand_distr`
    #[arg(long, conflicts_with_all = ["files", "nodes", "commands", "rules", "tsv", "chart"])]
    draws: bool,
    /// Time `generate` instead, beside `tpchgen-cli`; also Arrow batches, calls from C, Python and Spark
    #[arg(long, conflicts_with_all = ["files", "nodes", "commands", "rules", "draws", "tsv", "chart", "only"])]
    tables: bool,
    /// Time rows of fake data as CSV instead, beside the `fake` crate and Mimesis; or the FILES, alone
    #[arg(long, conflicts_with_all = ["nodes", "commands", "rules", "draws", "tables", "tsv", "chart"])]
    people: bool,
    /// Time only these measures
    #[arg(long, value_name = "MEASURE,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Turns that each contender gets, of two rounds each; its best round counts
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(4..))]
    rounds: u32,
    /// Also draw `row` and `batch` into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

fn run(arguments: Arguments) -> Result<(), Failure> {
    if let Some(word) = arguments.nodes {
        return nodes::all(&word, arguments.tsv, arguments.rounds);
    }
    if arguments.rules {
        return rules::all(arguments.rounds, arguments.only);
    }
    if arguments.draws {
        return draws::all(arguments.rounds, arguments.only);
    }
    if arguments.tables {
        return commands::tables(arguments.rounds);
    }
    if arguments.people {
        return draws::people::time(&arguments.files, arguments.rounds, arguments.only);
    }
    let mut report = Report::new(arguments.tsv, arguments.rounds, arguments.only);
    let standard = WORKLOADS.map(|name| root().join(format!("benches/workloads/{name}.polydat")));
    let commands = arguments.commands.then(commands::Commands::build).transpose()?;
    for path in if arguments.files.is_empty() { &standard[..] } else { &arguments.files } {
        let workload = Workload::read(path)?;
        match (dynadat::compile(&workload.source)?.traversal_count(), &commands) {
            (0, None) => measures::workload(&workload, &mut report)?,
            (0, Some(commands)) => commands.time(path, &workload, &mut report)?,
            (_, None) => measures::traversal(&workload, &mut report)?,
            (_, Some(_)) => {}
        }
    }
    if arguments.files.is_empty() && commands.is_none() {
        measures::scaling(&mut report)?;
    }
    arguments.chart.map_or(Ok(()), |path| chart::draw(&report.lines, &path))
}

fn main() -> ExitCode {
    measure::exit_code(run(Arguments::parse()))
}
