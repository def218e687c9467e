//! The commands and their flags.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgAction, Args, Parser, ValueEnum};
use dynadat::{CsvDialect, RowFormat};

use crate::report::{Failure, Outcome};

/// Generates deterministic data from Polydat programs.
#[derive(Parser)]
#[command(name = "dynadat", version)]
pub enum Command {
    /// Run a program and write its rows
    Run(Box<Run>),
    /// Write a program's tables, a file each
    Generate(Box<crate::tables::Generate>),
    /// Print the SQL that creates a program's tables
    Schema(crate::tables::Tables),
    /// Show the first rows of a program's tables
    Preview(crate::tables::Preview),
    /// Build a program without running it
    Check(Check),
    /// Store a program as bytecode or IR text
    Compile(Compile),
    /// Check that a program is well formed, and legal on a target
    Verify(Verify),
    /// Run a program on every engine, and report the first difference from the interpreter
    Diff(crate::diff::Diff),
    /// Show how a program is compiled
    Explain(Explain),
    /// Draw a program's graph
    Viz(Viz),
    /// Show the machine code of a program, for any supported processor
    #[cfg(feature = "disasm")]
    Disasm(crate::disasm::Disasm),
    /// List the nodes, or those whose signature or description holds a word
    Nodes {
        /// The word to look for, in any letter case
        word: Option<String>,
    },
    /// Write a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// What to read, and how to lower it.
#[derive(Args, Clone)]
pub struct Source {
    /// Source, IR text or bytecode; `-` is standard input
    pub file: PathBuf,
    /// A folder of modules, searched after FILE's own
    #[arg(long = "lib", value_name = "DIR")]
    pub libraries: Vec<PathBuf>,
    /// What every draw depends on [default: 0, or the seed that FILE was compiled with]
    #[arg(long, value_name = "N", value_parser = count)]
    pub seed: Option<u64>,
    /// Refuse implicit conversions and other loose forms
    #[arg(long)]
    pub strict: bool,
    /// Treat warnings as errors
    #[arg(long)]
    pub deny_warnings: bool,
    /// Compile only this output and what it needs
    #[arg(long = "output", value_name = "NAME")]
    pub required_outputs: Vec<String>,
    /// The default delimiters of a tile's holes
    #[arg(long, num_args = 2, action = ArgAction::Set, value_names = ["OPEN", "CLOSE"], allow_hyphen_values = true,
        value_parser = NonEmptyStringValueParser::new())]
    pub tile_delims: Option<Vec<String>>,
    /// The default prefix of a tile's directives
    #[arg(long, value_name = "S", value_parser = NonEmptyStringValueParser::new())]
    pub tile_sigil: Option<String>,
    /// Refuse what this target forbids
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',')]
    pub targets: Vec<TargetName>,
    /// `untrusted`, for programs that others wrote; or a limit to change, such as `row_work=10M`. Later ones win
    #[arg(long, value_name = "LIMITS", value_delimiter = ',')]
    pub limits: Vec<String>,
    /// Pass over optional parts of bytecode that this release does not know
    #[arg(long)]
    pub compat: bool,
    /// Show no warnings or notes
    #[arg(short, long)]
    pub quiet: bool,
}

/// Stand-ins for a host's nodes, for the commands that run no row.
#[derive(Args)]
pub struct HostNodes {
    /// Declare a node of the host's, such as 'twice(x: u64) -> u64'. It is taken to be pure, and gives None
    #[arg(long = "host-node", value_name = "SIGNATURE")]
    pub signatures: Vec<String>,
}

/// Choices that never change a row.
#[derive(Args)]
pub struct Tuning {
    /// What runs the program; `auto` is the fastest there is
    #[arg(long, default_value = "auto")]
    pub engine: EngineName,
    /// How much bookkeeping is done to skip steps that are current
    #[arg(long, default_value = "auto")]
    pub provenance: ProvenanceName,
    /// Name emitted functions in /tmp/perf-PID.map, for `perf report`
    #[arg(long)]
    pub perf_map: bool,
    /// Write FOLDER/jit-PID.dump, which gives `perf inject --jit` the binding and the line of emitted code
    #[arg(long, value_name = "FOLDER")]
    pub jitdump: Option<PathBuf>,
    /// Accepted for scripts written for Polydat
    #[arg(long, value_parser = ["auto", "off", "force"], hide = true)]
    pub cones: Option<String>,
}

#[derive(Args)]
pub struct Reports {
    /// Print the program's size, engine, plan and worst costs
    #[arg(long)]
    pub stats: bool,
    /// Print the compiler's log
    #[arg(long)]
    pub events: bool,
}

#[derive(Args)]
pub struct CsvForm {
    /// What separates CSV fields; `\t` is a tab [default: ,]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    pub delimiter: Option<char>,
    /// What CSV has for None; a value with this text is quoted [default: an empty field]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Option<String>,
    /// Write no CSV header
    #[arg(long)]
    pub no_header: bool,
}

impl CsvForm {
    /// Refuses its flags unless the rows are CSV, which `flag` asks for.
    pub fn dialect(&self, is_csv: bool, flag: &str) -> Outcome<CsvDialect> {
        let Self { delimiter, null, no_header } = self;
        let flags = [("--delimiter", delimiter.is_some()), ("--null", null.is_some()), ("--no-header", *no_header)];
        if let Some((given, _)) = flags.iter().find(|&&(_, is_given)| is_given && !is_csv) {
            return Err(Failure::of(format!("`{given}` is for CSV rows; add `{flag}`, or leave it out")));
        }
        let dialect = CsvDialect::new(delimiter.unwrap_or(','), null.as_deref().unwrap_or(""));
        dialect.map_err(|error| Failure::of(&error.diagnostics()[0].message))
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub source: Source,
    /// Give an extern or an input a value
    #[arg(value_name = "NAME=VALUE")]
    pub assignments: Vec<String>,
    /// The same, applied afterwards
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// How many cycles to run; suffixes such as 10M and 4Ki work [default: 10, or all of each activation]
    #[arg(long, value_name = "N", value_parser = count)]
    pub cycles: Option<u64>,
    /// The first cycle
    #[arg(long, value_name = "N", default_value = "0", value_parser = count)]
    pub start: u64,
    /// Write only part I, from 0, of N nearly equal parts of the run
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = shard)]
    pub shard: (u64, u64),
    /// The format of rows: map, csv, jsonl, sql, parquet, arrow or tile:NAME
    #[arg(long, value_name = "FORMAT", value_parser = emit)]
    pub emit: Option<Emit>,
    /// The outputs to write, in order [default: every binding and tile]
    #[arg(long, value_name = "A,B")]
    pub outputs: Option<String>,
    /// Write the rows to this file; without `--emit`, a name in .csv, .jsonl, .sql, .parquet or .arrow gives the format
    #[arg(long, value_name = "PATH")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub csv: CsvForm,
    /// Write so many rows a second, on one thread
    #[arg(long, value_name = "N", value_parser = rate)]
    pub rate: Option<f64>,
    /// How many threads to use [default: 1, or one for each core for Parquet and Arrow]
    #[arg(long, value_name = "N", value_parser = count)]
    pub fibers: Option<u64>,
    /// The fewest cycles in a unit of work
    #[arg(long, value_name = "N", default_value = "1024", value_parser = count)]
    pub chunk: u64,
    /// Write units of work as they finish
    #[arg(long)]
    pub unordered: bool,
    /// Narrow each cursor to this partition, from 0
    #[arg(long, value_name = "I")]
    pub partition: Option<usize>,
    /// First run this many cycles, writing nothing
    #[arg(long, value_name = "N", default_value = "0", value_parser = count)]
    pub warmup: u64,
    /// After the rows, report compile time and throughput
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, default_missing_value = "text")]
    pub timing: Option<Format>,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten)]
    pub reports: Reports,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub source: Source,
    /// The form of the result, and of diagnostics on standard error
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// List each output's name, type and modifiers
    #[arg(long)]
    pub manifest: bool,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten)]
    pub reports: Reports,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub source: Source,
    /// The file to replace; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    pub out: PathBuf,
    /// Write IR text in place of bytecode
    #[arg(long)]
    pub text: bool,
    /// Leave out source positions
    #[arg(long)]
    pub strip: bool,
    /// Give an extern or an input a value
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub host_nodes: HostNodes,
    /// The form of the result, and of diagnostics on standard error
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub host_nodes: HostNodes,
    /// What to show [default: ir, log and plan]
    #[arg(value_name = "PHASE")]
    pub phases: Vec<Phase>,
    /// The outputs of the root whose rows and batches are shown [default: every binding and tile, and then those of
    /// each `for` body]
    #[arg(long, value_name = "A,B")]
    pub outputs: Option<String>,
    /// The newest x86-64 instructions to use. A plan uses none that this machine lacks
    #[arg(long, default_value = "avx512")]
    pub cpu: CpuName,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CpuName {
    Baseline,
    Avx2,
    Avx512,
}

impl From<CpuName> for dynadat::Cpu {
    fn from(name: CpuName) -> Self {
        match name {
            CpuName::Baseline => Self::Baseline,
            CpuName::Avx2 => Self::Avx2,
            CpuName::Avx512 => Self::Avx512,
        }
    }
}

#[derive(Args)]
pub struct Viz {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub host_nodes: HostNodes,
    /// `svg` needs Graphviz's `dot` on the PATH
    #[arg(long, default_value = "dot")]
    pub format: Drawing,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TargetName {
    /// No files, environment or clock
    Sandbox,
    /// No allocation, lock or system call in a warm row
    Realtime,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum EngineName {
    Auto,
    Interpreter,
    Closures,
    #[value(alias = "pure-native")]
    Native,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ProvenanceName {
    Auto,
    Raw,
    Push,
    Pull,
    PushPull,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Phase {
    /// The IR, as lowered
    Ir,
    /// The compiler's log
    Log,
    /// What each engine does with each step, and how rows and batches run
    Plan,
    /// The native engine's micro-ops, for a row and for a batch
    #[cfg(feature = "jit")]
    Micro,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Drawing {
    Dot,
    Mermaid,
    Svg,
}

#[derive(Clone, PartialEq)]
pub enum Emit {
    Map,
    Csv,
    Jsonl,
    Sql,
    Tile(String),
    Columnar(Columnar),
}

/// The formats that hold columns, and not lines.
#[derive(Clone, Copy, PartialEq)]
pub enum Columnar {
    Arrow,
    Parquet,
}

/// What a format's rows are written as.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Lines(RowFormat),
    Columns(Columnar),
}

impl Emit {
    pub fn layout(&self) -> Layout {
        match self {
            Self::Map => Layout::Lines(RowFormat::Map),
            Self::Csv => Layout::Lines(RowFormat::Csv),
            Self::Jsonl => Layout::Lines(RowFormat::JsonLines),
            Self::Sql => Layout::Lines(RowFormat::Sql),
            Self::Tile(_) => Layout::Lines(RowFormat::Text),
            &Self::Columnar(format) => Layout::Columns(format),
        }
    }
}

/// The names in the value of `--outputs`.
pub fn names(list: &str) -> Vec<&str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect()
}

fn emit(text: &str) -> Result<Emit, &'static str> {
    match (text.to_ascii_lowercase().as_str(), text.strip_prefix("tile:")) {
        ("map", _) => Ok(Emit::Map),
        ("csv", _) => Ok(Emit::Csv),
        ("jsonl" | "json", _) => Ok(Emit::Jsonl),
        ("sql", _) => Ok(Emit::Sql),
        ("parquet", _) => Ok(Emit::Columnar(Columnar::Parquet)),
        ("arrow", _) => Ok(Emit::Columnar(Columnar::Arrow)),
        (_, Some(name)) if !name.is_empty() => Ok(Emit::Tile(name.into())),
        _ => Err("expected map, csv, jsonl, sql, parquet, arrow or tile:NAME"),
    }
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    if matches!(text, "\\t" | "tab") { Ok('\t') } else { text.parse().map_err(|_| "expected one character, or \\t") }
}

pub fn count(text: &str) -> Result<u64, &'static str> {
    dynadat::scaled_integer(text).ok_or("expected decimal digits, with at most a suffix such as K, M or Ki")
}

pub fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = dynadat::scaled_integer(text).map(|rate| rate as f64).or_else(|| text.parse().ok());
    rate.filter(|&rate| rate > 0.0 && rate.is_finite()).ok_or("expected rows a second, above 0, such as 0.5 or 10K")
}

pub fn shard(text: &str) -> Result<(u64, u64), &'static str> {
    let parts = text.split_once('/').and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    parts.filter(|(part, parts)| part < parts).ok_or("expected I/N, with I from 0 and below N")
}
