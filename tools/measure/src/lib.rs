//! What `cargo compare` and `cargo cliffs` share: the clock, the programs, and dynadat's side of each measure.

#[path = "../../../src/fuzzing/buffer.rs"]
mod buffer;
pub mod clock;
pub mod ours;
pub mod process;
mod silence;
mod workload;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dynadat::{Column, PortType, TextColumn, Value, ValueRef};

pub use buffer::Buffer;
pub use silence::Silence;
pub use workload::Workload;

pub type Failure = Box<dyn std::error::Error>;

/// Two figures whose ratio is within this count as level.
pub const NOISE: f64 = 1.05;

/// The repository's folder.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn exit_code(outcome: Result<(), Failure>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

/// A figure as a table shows it.
pub fn cell(figure: Option<f64>) -> String {
    figure.map_or("-".into(), |figure| format!("{figure:.2}"))
}
