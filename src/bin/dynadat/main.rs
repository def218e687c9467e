//! The command line. It uses only the library's public API.
//!
//! `bindings/python` has this file as a module, and so needs to see the others.

pub(crate) mod arguments;
pub(crate) mod columnar;
pub(crate) mod destination;
pub(crate) mod diff;
#[cfg(feature = "disasm")]
pub(crate) mod disasm;
pub(crate) mod inspect;
pub(crate) mod load;
pub(crate) mod pace;
pub(crate) mod progress;
pub(crate) mod replacement;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod schedule;
pub(crate) mod store;
pub(crate) mod tables;

use std::ffi::OsString;
use std::process::ExitCode;

use arguments::{Check, Command, Format, Verify};
use clap::{CommandFactory, Parser};
use report::{Failure, Outcome};

fn main() -> ExitCode {
    ExitCode::from(status_of(std::env::args_os().collect()))
}

/// Runs a command, whose first argument is its own name.
pub(crate) fn status_of(arguments: Vec<OsString>) -> u8 {
    let command = Command::parse_from(arguments);
    let as_json = matches!(
        command,
        Command::Check(Check { format: Format::Json, .. })
            | Command::Verify(Verify { format: Format::Json, .. })
            | Command::Diff(diff::Diff { format: Format::Json, .. })
    );
    match execute(&command) {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(Failure::Difference) => 3,
        Err(failure) => {
            failure.show(as_json);
            1
        }
    }
}

fn execute(command: &Command) -> Outcome {
    match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Generate(arguments) => tables::generate(arguments),
        Command::Schema(arguments) => tables::schema(arguments),
        Command::Preview(arguments) => tables::preview(arguments),
        Command::Check(arguments) => inspect::check(arguments),
        Command::Compile(arguments) => store::compile(arguments),
        Command::Verify(arguments) => store::verify(arguments),
        Command::Diff(arguments) => diff::diff(arguments),
        Command::Explain(arguments) => inspect::explain(arguments),
        Command::Viz(arguments) => inspect::viz(arguments),
        #[cfg(feature = "disasm")]
        Command::Disasm(arguments) => disasm::disasm(arguments),
        Command::Nodes { word } => inspect::nodes(word.as_deref().unwrap_or("")),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Command::command(), "dynadat", &mut script);
            report::print(script)
        }
    }
}
