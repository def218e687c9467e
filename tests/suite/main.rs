//! The integration tests, in one binary to keep link time down.

mod bytecode;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod cli_folder;
#[cfg(feature = "cli")]
mod cli_transcripts;
mod common;
mod comprehensions;
#[cfg(feature = "fuzzing")]
mod differential;
mod ir;
mod options;
mod parser;
mod source;
mod source_limits;
#[cfg(all(feature = "regex", feature = "data-files"))]
mod targets;
mod warnings;
