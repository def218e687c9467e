//! The command line. It uses only the library's public API.

mod arguments;
mod columnar;
mod destination;
mod diff;
#[cfg(feature = "disasm")]
mod disasm;
mod inspect;
mod load;
mod pace;
mod progress;
mod replacement;
mod report;
mod run;
mod schedule;
mod store;
mod tables;

use std::process::ExitCode;

use arguments::{Check, Command, Format, Verify};
use clap::{CommandFactory, Parser};
use report::{Failure, Outcome};

fn main() -> ExitCode {
    let command = Command::parse();
    let as_json = matches!(
        command,
        Command::Check(Check { format: Format::Json, .. })
            | Command::Verify(Verify { format: Format::Json, .. })
            | Command::Diff(diff::Diff { format: Format::Json, .. })
    );
    match execute(&command) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Difference) => ExitCode::from(3),
        Err(failure) => {
            failure.show(as_json);
            ExitCode::FAILURE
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
